import * as Plot from "@observablehq/plot";
import type { Analysis } from "../../analysis/analyze.ts";
import type { Effect } from "../../analysis/effects.ts";
import { type Chart, createRowLayout, type LegendEntry, type Palette, renderChartFile } from "../chart.tsx";
import { truncateText } from "../terminal/style.ts";
import { type EffectRow, groupEffects } from "./format.ts";

/** The axis runs from 1 / limit to limit, for the first limit that contains every interval, or else the last. */
const AXIS_LIMITS = [1.25, 1.5, 2, 3, 4, 9];
/** From this limit on, the square roots are integers, and get ticks too. */
const MIN_LIMIT_WITH_INNER_TICKS = 4;
const STRIPE_OPACITY = 0.1;
/** The vertical distance of the raw and the adjusted estimate from the middle of their row, in CSS pixels. */
const ESTIMATE_OFFSET = 4;
const MAX_TITLE_WIDTH = 42;
const MAX_FILE_NAME_PART_LENGTH = 40;

function getAxisLimit(rows: EffectRow[]): number {
  const isWithin = (limit: number): boolean =>
    rows.flat().every(({ lower, upper }) => (lower ?? 1) >= 1 / limit && (upper ?? 1) <= limit);
  return AXIS_LIMITS.find(isWithin) ?? Math.max(...AXIS_LIMITS);
}

/** An interval that exceeds the axis ends at its edge, and an estimate beyond the axis has no symbol. */
function createMarks(rows: EffectRow[], labels: string[], limit: number, palette: Palette): Plot.Markish[] {
  const clamp = (ratio: number | null): number => Math.max(1 / limit, Math.min(limit, ratio ?? 1));
  const hasAdjusted = rows[0].length > 1;
  const estimateMarks = rows[0].flatMap(({ adjusted }, index) => {
    const effects = rows.flatMap((row, rowIndex) => (row[index].reason ? [] : { ...row[index], y: labels[rowIndex] }));
    const color = adjusted ? palette.blue : palette.amber;
    const options = { y: "y", dy: hasAdjusted ? (adjusted ? 1 : -1) * ESTIMATE_OFFSET : 0, stroke: color };
    return [
      Plot.ruleY(effects, {
        ...options,
        x1: ({ lower }: Effect) => clamp(lower),
        x2: ({ upper }: Effect) => clamp(upper),
        strokeWidth: 1.5,
      }),
      Plot.dot(
        effects.filter(({ oddsRatio }) => clamp(oddsRatio) === oddsRatio),
        { ...options, x: "oddsRatio", r: 2.75, ...(adjusted ? { fill: color } : { symbol: "diamond2" }) },
      ),
    ];
  });
  const emptyLabels = labels.filter((_, index) => rows[index].every(({ reason }) => reason));
  return [
    Plot.barX(
      labels.filter((_, index) => index % 2 === 0),
      {
        y: Plot.identity,
        x1: 1 / limit,
        x2: limit,
        insetTop: -2,
        insetBottom: -2,
        fill: palette.muted,
        fillOpacity: STRIPE_OPACITY,
      },
    ),
    Plot.ruleX([1], { stroke: palette.muted, strokeDasharray: "3 3" }),
    ...estimateMarks,
    Plot.text(emptyLabels, {
      y: Plot.identity,
      text: () => "no estimate",
      frameAnchor: "right",
      fill: palette.muted,
    }),
  ];
}

/** `comparedRows` are those of every plot that must have the same axis. */
export function createForestPlot(title: string, rows: EffectRow[], comparedRows: EffectRow[]): Chart {
  const limit = getAxisLimit(comparedRows);
  const rowsByLabel = Map.groupBy(rows, ([{ label }]) => label);
  const labels = rows.map(([{ label, feature }]) =>
    rowsByLabel.get(label)?.length === 1 ? label : `${label} (${feature})`,
  );
  const legend: LegendEntry[] = [
    { label: "Raw association, with 95% interval", symbol: "diamond", color: "amber" },
    { label: "Adjusted for the controls", symbol: "dot", color: "blue" },
  ];
  return {
    title: truncateText(title, MAX_TITLE_WIDTH),
    legend: legend.slice(0, rows[0].length),
    getPlotOptions: (width, palette) => ({
      x: {
        type: "log",
        domain: [1 / limit, limit],
        ticks:
          limit < MIN_LIMIT_WITH_INNER_TICKS
            ? [1 / limit, 1, limit]
            : [-1, -0.5, 0, 0.5, 1].map((power) => limit ** power),
        tickFormat: (ratio: number) => String(Number(ratio.toFixed(2))),
        label: "Odds ratio per standard deviation",
        labelArrow: false,
        grid: true,
      },
      ...createRowLayout(labels, width, createMarks(rows, labels, limit, palette)),
    }),
  };
}

const toFileNamePart = (text: string): string =>
  (text.toLowerCase().match(/[a-z\d]+/g) ?? []).join("-").slice(0, MAX_FILE_NAME_PART_LENGTH);

/** Yields the name and content of an SVG file for each group: one with all features, and one for each category. */
export function* renderForestPlotFiles(analysis: Analysis): Generator<[string, string]> {
  const groups = groupEffects(analysis);
  for (const [groupIndex, { title, rowsByCategory }] of groups.entries()) {
    for (const category of [undefined, ...rowsByCategory.keys()]) {
      const rowsByGroup = groups.map(({ rowsByCategory }) =>
        [...rowsByCategory].flatMap(([name, rows]) => (name === (category ?? name) ? rows : [])),
      );
      const chartTitle = [title, category ?? "All features"].filter(Boolean).join(": ");
      // The index keeps the names distinct if two titles differ only in case or in non-ASCII characters.
      const nameParts = ["forest", title && `${groupIndex + 1} ${title}`, category ?? ""].filter(Boolean);
      const chart = createForestPlot(chartTitle, rowsByGroup[groupIndex], rowsByGroup.flat());
      yield [`${nameParts.map(toFileNamePart).join("-")}.svg`, renderChartFile(chart)];
    }
  }
}
