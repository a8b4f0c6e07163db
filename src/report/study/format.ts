// The labels and number formats that the study's HTML report and terminal output have in common.
import {
  type Domain,
  SPLITS,
  type Split,
  type StudyResults,
  type Table2Cell,
  type Table2Row,
  type Topic,
  UNUSED_REASONS,
  type UnusedReason,
} from "../../study/results.ts";
import { sum } from "../../utils/arrays.ts";

export const SPLIT_NAMES: Record<Split, string> = {
  train: "Train",
  validation: "Validation",
  inDomain: "In-domain",
  crossDomain: "Cross-domain",
};

const UNUSED_NAMES: Record<UnusedReason, string> = {
  crossDomainTraining: "Unused: cross-domain topic, training period",
  unlabelled: "Unused: no labelled reply",
  duplicate: "Unused: repeats a training-period post",
};

export const COUNT_COLUMNS = [
  { field: "discussions", heading: "Discussions" },
  { field: "pairs", heading: "Pairs" },
  { field: "positives", heading: "Positives" },
] as const;

export type Table1Counts = Record<(typeof COUNT_COLUMNS)[number]["field"], number>;

export interface Table1Row extends Table1Counts {
  name: string;
  /** Absent for the rows that the paper's table does not have. */
  split?: Split;
}

export const SIGNIFICANCE_LEVEL = 0.05;
export const SIGNIFICANCE_LEGEND = `* above, † below logistic regression on TF-IDF (p < ${SIGNIFICANCE_LEVEL} by DeLong's test, or by resampling for a mean over seeds).`;
/** A smaller p-value is shown as an upper bound. */
export const MIN_EXACT_P_VALUE = 0.001;
/** Shown in a table cell that has no value. */
export const MISSING_VALUE = "–";
const TOPIC_LABEL_WORD_COUNT = 3;

export function formatInteger(value: number): string {
  return value.toLocaleString("en");
}

/** Formats a fraction on a scale of 0 to 100 with one decimal and no percent sign, as the paper does for an AUC. */
export function formatPoints(fraction: number): string {
  return (100 * fraction).toFixed(1);
}

export function formatPValue(p: number): string {
  return p < MIN_EXACT_P_VALUE ? `< ${MIN_EXACT_P_VALUE}` : p.toFixed(3);
}

export function formatRowLabel({ model, inputs }: Table2Row): string {
  return `${model}: ${inputs}`;
}

export function formatTopicLabel({ topic, words }: Topic): string {
  return `${topic}. ${words.slice(0, TOPIC_LABEL_WORD_COUNT).join(", ")}`;
}

export function formatDeltaRatio({ deltaRatio }: Topic): string {
  return deltaRatio ? `${formatPoints(deltaRatio.mean)}%` : "";
}

export function formatAucInterval({ interval }: Table2Cell): string {
  return interval?.map(formatPoints).join("–") ?? "";
}

export function formatPaperAuc({ paper }: Table2Row, domain: Domain): string {
  return paper ? formatPoints(paper[domain]) : "";
}

/** Returns the symbol from `SIGNIFICANCE_LEGEND`, or an empty string if the difference is not significant. */
export function getSignificanceMarker({ bySeed, delong, againstTfidf }: Table2Cell): string {
  // DeLong's test is of the first seed alone, whose difference may have the opposite sign to that of the mean.
  const comparison = bySeed.length > 1 ? againstTfidf : delong;
  if (!comparison || (comparison.p ?? 1) >= SIGNIFICANCE_LEVEL) return "";
  return (comparison.difference ?? 0) > 0 ? "*" : "†";
}

/** Returns the splits, each nonempty group of unused discussions, and the total, which equals the corpus's counts. */
export function buildTable1Rows({ table1, unused }: Pick<StudyResults, "table1" | "unused">): Table1Row[] {
  const rows = [
    ...SPLITS.map((split) => ({ name: SPLIT_NAMES[split], split, ...table1[split] })),
    ...UNUSED_REASONS.map((reason) => ({ name: UNUSED_NAMES[reason], ...unused[reason] })).filter(
      ({ discussions }) => discussions > 0,
    ),
  ];
  const totals = COUNT_COLUMNS.map(({ field }) => [field, sum(rows.map((row) => row[field]))]);
  return [...rows, { name: "Total", ...Object.fromEntries(totals) }];
}

/** Returns the distinct reasons for the null cells of `rows`. */
export function getEmptyCellReasons(rows: Table2Row[]): string[] {
  return [...new Set(rows.flatMap(({ reasons }) => Object.values(reasons)))];
}
