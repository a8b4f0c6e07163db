// The text and the row layout that the analysis's terminal output, HTML report and figures have in common.
import type { Analysis } from "../../analysis/analyze.ts";
import type { Effect } from "../../analysis/effects.ts";
import { formatCount } from "../format.ts";
import { formatPValue, MISSING_VALUE, SIGNIFICANCE_LEVEL } from "../study/format.ts";

/** Odds ratios beyond these are shown as bounds. */
const [MIN_SHOWN_RATIO, MAX_SHOWN_RATIO] = [0.01, 100];

export const ASSOCIATION_NOTICE =
  "These are associations, not causes: adding a feature to a reply need not change its chance of winning.";
export const READING_GUIDE = `An odds ratio is the factor by which the odds of winning change when a feature rises by one standard deviation. Above 1, winners have more of it. The 95% interval is in brackets. The p-values are Holm-corrected for multiple tests, and * marks those below ${SIGNIFICANCE_LEVEL}.`;

/** One feature's raw effect, followed by its adjusted effect if there are controls. */
export type EffectRow = Effect[];

export interface EffectGroup {
  /** Empty without `by`. */
  title: string;
  rowsByCategory: Map<string, EffectRow[]>;
}

export function groupEffects({ effects, by }: Analysis): EffectGroup[] {
  return Array.from(
    Map.groupBy(effects, ({ group }) => group),
    ([group, groupEffects]) => ({
      title: by === undefined ? "" : group === null ? `${by} is missing` : `${by} = ${group}`,
      rowsByCategory: Map.groupBy(
        Map.groupBy(groupEffects, ({ feature }) => feature).values(),
        ([{ category }]) => category,
      ),
    }),
  );
}

/** The headings of the effects in an `EffectRow`. */
export const listEffectHeadings = ({ controls }: Analysis): string[] =>
  controls.length > 0 ? ["Raw", "Adjusted"] : ["Raw"];

export function describeSample({ counts, controls, hasPairs }: Analysis): string {
  const { labelled, compared, deltas, strata } = counts;
  const unit = hasPairs ? "a listed pair, or a discussion without any" : "a discussion";
  return [
    `Compared ${compared.toLocaleString("en")} of ${formatCount(labelled, "labelled reply", "labelled replies")}, with ${formatCount(deltas, "delta")}, within ${formatCount(strata, "stratum", "strata")}.`,
    `A stratum is ${unit} that has both a winner and a loser.`,
    ...(controls.length > 0 ? [`Adjusted estimates control for ${controls.join(", ")}.`] : []),
  ].join(" ");
}

export function describeGroupSize({ rowsByCategory }: EffectGroup): string {
  const [[[{ replies, strata }]]] = rowsByCategory.values();
  return `${formatCount(replies, "reply", "replies")} in ${formatCount(strata, "stratum", "strata")}`;
}

export const isSignificant = ({ correctedP }: Effect): boolean => (correctedP ?? 1) < SIGNIFICANCE_LEVEL;

function formatRatio(ratio: number): string {
  if (ratio < MIN_SHOWN_RATIO) return `<${MIN_SHOWN_RATIO}`;
  return ratio > MAX_SHOWN_RATIO ? `>${MAX_SHOWN_RATIO}` : ratio.toFixed(2);
}

export const formatOddsRatio = ({ oddsRatio }: Effect): string =>
  oddsRatio === null ? MISSING_VALUE : formatRatio(oddsRatio);

export const formatInterval = ({ lower, upper }: Effect): string =>
  lower === null || upper === null ? "" : `[${formatRatio(lower)}, ${formatRatio(upper)}]`;

export const formatCorrectedP = ({ correctedP }: Effect): string =>
  correctedP === null ? "" : formatPValue(correctedP);

/** Returns one sentence for each reason why some of `rows` have no estimate. */
export function describeFailures(rows: EffectRow[], getName: (effect: Effect) => string): string[] {
  const failures = rows.flatMap(([raw, adjusted]) => [
    ...(raw.reason ? [raw] : []),
    ...(adjusted?.reason && adjusted.reason !== raw.reason ? [adjusted] : []),
  ]);
  return Array.from(
    Map.groupBy(failures, ({ adjusted, reason }) => `No ${adjusted ? "adjusted " : ""}estimate (${reason})`),
    ([heading, effects]) => `${heading}: ${effects.map(getName).join(", ")}.`,
  );
}
