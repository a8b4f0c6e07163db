// The study's figures. Each function returns undefined if there is nothing to draw, and a legend lists only what is drawn.
import { isDeepStrictEqual } from "node:util";
import * as Plot from "@observablehq/plot";
import {
  DOMAINS,
  type Domain,
  type ReplyPair,
  type StudyResults,
  type Table2Row,
  type Topic,
  type Trial,
  type VulnerabilityAnalysis,
} from "../../study/results.ts";
import { ANALYZED_ROW_ID, DEFAULT_ROW_ID, LENGTH_ROW_ID, TFIDF_ROW_ID } from "../../study/search-space.ts";
import { EXAMPLE_COUNT } from "../../study/vulnerability.ts";
import { range } from "../../utils/arrays.ts";
import { type Chart, type ChartColor, createRowLayout, type LegendEntry, renderChartFile } from "../chart.tsx";
import { formatRowLabel, formatTopicLabel, SPLIT_NAMES } from "./format.ts";

const CHANCE_AUC = 0.5;
const SQUARE_HEIGHT_RATIO = 0.9;
const TRAINING_CURVE_HEIGHT = 160;
const FAINT_OPACITY = 0.35;
const REFERENCE_LINE = { symbol: "line", color: "muted", dashArray: "3 3" } as const;
/** The line style of each row whose ROC curve is drawn. */
const ROC_STYLES: Record<string, Pick<LegendEntry, "color" | "dashArray">> = {
  [LENGTH_ROW_ID]: { color: "muted", dashArray: "2 4" },
  [TFIDF_ROW_ID]: { color: "amber" },
  [ANALYZED_ROW_ID]: { color: "blue" },
  [DEFAULT_ROW_ID]: { color: "text", dashArray: "7 3" },
};

/** Returns the legend entry of a mark, unless the mark has no `data`. */
function describeMark(data: readonly unknown[], entry: LegendEntry): LegendEntry[] {
  return data.length > 0 ? [entry] : [];
}

/** Returns the line y = x from 0 to `max`. */
function createDiagonal(max: number, options: Plot.LineOptions): Plot.Line {
  return Plot.line([0, max], { x: Plot.identity, y: Plot.identity, ...options });
}

const getDomainColor = ({ inDomain }: Topic): ChartColor => (inDomain ? "blue" : "muted");

export function createTopicSizeChart(topics: Topic[] | null): Chart | undefined {
  if (!topics) return undefined;
  return {
    title: "Discussions by topic",
    legend: [
      { label: "In-domain topic, training period", symbol: "bar", color: "blue" },
      { label: "Cross-domain topic, training period", symbol: "bar", color: "muted" },
      { label: "Test period (the faint part)", symbol: "bar", color: "muted", opacity: FAINT_OPACITY },
    ],
    getPlotOptions(width, palette) {
      const barOptions = { y: formatTopicLabel, fill: (topic: Topic) => palette[getDomainColor(topic)] };
      const getTotal = ({ training, test }: Topic): number => training + test;
      return {
        x: { label: "Discussions", grid: true, ticks: 5 },
        ...createRowLayout(topics.map(formatTopicLabel), width, [
          Plot.barX(topics, { ...barOptions, x1: 0, x2: "training" }),
          Plot.barX(topics, { ...barOptions, x1: "training", x2: getTotal, fillOpacity: FAINT_OPACITY }),
        ]),
      };
    },
  };
}

export function createDeltaRatioChart(topics: Topic[] | null): Chart | undefined {
  const ratios = (topics ?? []).flatMap((topic) =>
    topic.deltaRatio ? { label: formatTopicLabel(topic), color: getDomainColor(topic), ...topic.deltaRatio } : [],
  );
  if (!topics || ratios.length === 0) return undefined;
  const varyingRatios = ratios.filter(({ quartiles }) => quartiles[2] > quartiles[0]);
  const describeMean = (color: ChartColor, label: string): LegendEntry[] =>
    describeMark(
      ratios.filter((ratio) => ratio.color === color),
      { label, symbol: "dot", color },
    );
  return {
    title: "Delta ratio by topic, in the training period",
    legend: [
      ...describeMean("blue", "Mean of an in-domain topic"),
      ...describeMean("muted", "Mean of a cross-domain topic"),
      ...describeMark(varyingRatios, {
        label: "Middle half of the discussions",
        symbol: "bar",
        color: "muted",
        opacity: FAINT_OPACITY,
      }),
    ],
    getPlotOptions(width, palette) {
      const markOptions = { y: "label", fill: ({ color }: { color: ChartColor }) => palette[color] };
      return {
        x: { label: "Delta ratio (%)", percent: true, zero: true, nice: true, grid: true, ticks: 5 },
        ...createRowLayout(topics.map(formatTopicLabel), width, [
          Plot.barX(varyingRatios, {
            ...markOptions,
            x1: ({ quartiles }) => quartiles[0],
            x2: ({ quartiles }) => quartiles[2],
            fillOpacity: FAINT_OPACITY,
          }),
          Plot.dot(ratios, { ...markOptions, x: "mean", r: 4 }),
        ]),
      };
    },
  };
}

export function createAucChart(rows: Table2Row[], domain: Domain): Chart | undefined {
  const cells = rows.flatMap((row) =>
    row[domain] ? { label: formatRowLabel(row), paperAuc: row.paper?.[domain], ...row[domain] } : [],
  );
  if (cells.length === 0) return undefined;
  const cellsWithInterval = cells.filter(({ interval }) => interval);
  const cellsInPaper = cells.filter(({ paperAuc }) => paperAuc);
  return {
    title: `${SPLIT_NAMES[domain]} AUC`,
    legend: [
      { label: "This run", symbol: "dot", color: "blue" },
      ...describeMark(cellsWithInterval, { label: "95% interval", symbol: "line", color: "blue" }),
      ...describeMark(cellsInPaper, { label: "The paper, on its own corpus", symbol: "diamond", color: "amber" }),
      { label: "Chance", ...REFERENCE_LINE },
    ],
    getPlotOptions: (width, { blue, amber, muted }) => ({
      x: { label: "AUC", percent: true, grid: true, nice: true, ticks: 5 },
      ...createRowLayout(
        cells.map(({ label }) => label),
        width,
        [
          Plot.ruleX([CHANCE_AUC], { stroke: muted, strokeDasharray: REFERENCE_LINE.dashArray }),
          Plot.ruleY(cellsWithInterval, {
            y: "label",
            x1: ({ interval }) => interval[0],
            x2: ({ interval }) => interval[1],
            stroke: blue,
            strokeWidth: 2,
          }),
          Plot.dot(cells, { y: "label", x: "auc", fill: blue, r: 4 }),
          Plot.dot(cellsInPaper, { y: "label", x: "paperAuc", stroke: amber, symbol: "diamond2", r: 4 }),
        ],
      ),
    }),
  };
}

export function createRocChart(rows: Table2Row[], domain: Domain): Chart | undefined {
  const curves = rows.flatMap((row) =>
    row.id in ROC_STYLES && row[domain]
      ? { label: formatRowLabel(row), points: row[domain].roc, ...ROC_STYLES[row.id] }
      : [],
  );
  if (curves.length === 0) return undefined;
  const axisOptions = { domain: [0, 1], grid: true, ticks: 5 };
  return {
    title: `${SPLIT_NAMES[domain]} ROC curves`,
    legend: [
      ...curves.map((curve): LegendEntry => ({ ...curve, symbol: "line" })),
      { label: "Chance", symbol: "line", color: "muted", opacity: FAINT_OPACITY },
    ],
    getPlotOptions: (width, palette) => ({
      height: SQUARE_HEIGHT_RATIO * width,
      x: { ...axisOptions, label: "False positive rate" },
      y: { ...axisOptions, label: "True positive rate" },
      marks: [
        createDiagonal(1, { stroke: palette.muted, strokeOpacity: FAINT_OPACITY }),
        ...curves.map(({ points, color, dashArray }) =>
          Plot.line(points, { stroke: palette[color], strokeDasharray: dashArray, strokeWidth: 2 }),
        ),
      ],
    }),
  };
}

/** Returns the record of the epoch whose validation AUC the trial reports. */
function findKeptEpoch({ history, validationAuc }: Trial): Trial["history"] {
  return history.filter((record) => record.validationAuc === validationAuc).slice(-1);
}

/** Plots `metric` by epoch for every trial of `row`, and emphasizes the selected trials. */
export function createTrainingChart(row: Table2Row, metric: "loss" | "validationAuc"): Chart | undefined {
  const { search, chosen } = row;
  const epochCount = Math.max(0, ...search.map(({ history }) => history.length));
  if (epochCount === 0) return undefined;
  const [label, color] =
    metric === "loss" ? (["Training loss", "amber"] as const) : (["Validation AUC", "blue"] as const);
  const keptEpochs = chosen.flatMap(findKeptEpoch);
  const otherTrials = search.filter((trial) => !chosen.some((other) => isDeepStrictEqual(trial, other)));
  return {
    title: `${formatRowLabel(row)}, ${metric === "loss" ? "loss" : "validation AUC"}`,
    legend: [
      { label: `Chosen configuration${chosen.length > 1 ? " of each seed" : ""}`, symbol: "line", color },
      ...describeMark(otherTrials, { label: "Other configurations", symbol: "line", color, opacity: FAINT_OPACITY }),
      ...describeMark(keptEpochs, { label: "Epoch that was kept", symbol: "dot", color }),
    ],
    getPlotOptions(_, palette) {
      const position = { x: "epoch", y: metric };
      const lineOptions = { ...position, stroke: palette[color] };
      return {
        height: TRAINING_CURVE_HEIGHT,
        x: { label: "Epoch", ticks: Math.min(5, epochCount - 1), tickFormat: "d" },
        y: { label, percent: metric !== "loss", grid: true, nice: true, ticks: 3, tickFormat: ".4~r" },
        marks: [
          ...otherTrials.map(({ history }) =>
            Plot.line(history, { ...lineOptions, strokeOpacity: FAINT_OPACITY, strokeWidth: 1 }),
          ),
          ...chosen.map(({ history }) => Plot.line(history, { ...lineOptions, strokeWidth: 2 })),
          Plot.dot(keptEpochs, { ...position, fill: palette[color], r: 4 }),
        ],
      };
    },
  };
}

export function createAttentionChart(rq2: VulnerabilityAnalysis | null): Chart | undefined {
  if (!rq2) return undefined;
  const maxAttention = Math.max(...rq2.posts.flatMap(({ winner, loser }) => [winner, loser]));
  const axisOptions = { domain: [0, 100 * maxAttention], percent: true, nice: true, grid: true, ticks: 5 };
  return {
    title: "Attention on the addressed sentences",
    legend: [
      { label: "One post", symbol: "dot", color: "blue" },
      { label: "Above this line, attention favours the winner", ...REFERENCE_LINE },
    ],
    getPlotOptions: (width, { blue, muted }) => ({
      height: SQUARE_HEIGHT_RATIO * width,
      x: { ...axisOptions, label: "Addressed by the loser (%)" },
      y: { ...axisOptions, label: "Addressed by the winner (%)" },
      marks: [
        createDiagonal(maxAttention, { stroke: muted, strokeDasharray: REFERENCE_LINE.dashArray }),
        Plot.dot(rq2.posts, { x: "loser", y: "winner", fill: blue, fillOpacity: 0.55, r: 3.5 }),
      ],
    }),
  };
}

/** Figures 4 to 6 as a bar for each sentence of the post. The report shows the same data as highlighted text. */
function createExampleChart(pair: ReplyPair | undefined): Chart | undefined {
  if (!pair) return undefined;
  const { sentences, attention, winner, loser } = pair;
  const roles = [
    { label: "Addressed by neither reply", color: "muted", opacity: FAINT_OPACITY },
    { label: "Addressed by the winner", color: "blue" },
    { label: "Addressed by the loser", color: "amber" },
    { label: "Addressed by both", color: "text" },
  ] as const;
  const bars = sentences.map((sentence, index) => ({
    label: `${index}. ${sentence.replace(/\s+/g, " ")}`,
    weight: attention[index],
    role: roles[Number(winner.addresses.includes(index)) + 2 * Number(loser.addresses.includes(index))],
  }));
  return {
    title: "Attention on each sentence of a post",
    legend: roles.flatMap((role) => (bars.some((bar) => bar.role === role) ? { ...role, symbol: "bar" } : [])),
    getPlotOptions: (width, palette) => ({
      x: { label: "Attention (%)", percent: true, grid: true, ticks: 5 },
      ...createRowLayout(
        bars.map(({ label }) => label),
        width,
        [
          Plot.barX(bars, {
            y: "label",
            x: "weight",
            fill: ({ role }: (typeof bars)[0]) => palette[role.color],
            fillOpacity: ({ role }) => role.opacity ?? 1,
          }),
        ],
      ),
    }),
  };
}

/**
 * Returns the SVG document of each figure by file name. Every study has the same names, and the document is undefined
 * for a figure that this study lacks, so that the caller can remove one that an earlier run wrote.
 */
export function renderFigureFiles({ topics, table2, rq2 }: StudyResults): Map<string, string | undefined> {
  const charts: [name: string, chart: Chart | undefined][] = [
    ["topic-sizes", createTopicSizeChart(topics)],
    ["topic-delta-ratios", createDeltaRatioChart(topics)],
    ["attention", createAttentionChart(rq2)],
  ];
  for (const domain of DOMAINS) {
    const suffix = SPLIT_NAMES[domain].toLowerCase();
    charts.push([`auc-${suffix}`, createAucChart(table2, domain)], [`roc-${suffix}`, createRocChart(table2, domain)]);
  }
  for (const row of table2) {
    charts.push(
      [`training-${row.id}-auc`, createTrainingChart(row, "validationAuc")],
      [`training-${row.id}-loss`, createTrainingChart(row, "loss")],
    );
  }
  for (const index of range(EXAMPLE_COUNT)) {
    charts.push(
      [`attention-favours-winner-${index + 1}`, createExampleChart(rq2?.good[index])],
      [`attention-favours-loser-${index + 1}`, createExampleChart(rq2?.bad[index])],
    );
  }
  return new Map(charts.map(([name, chart]) => [`${name}.svg`, chart && renderChartFile(chart)]));
}
