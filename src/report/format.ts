// Number formats and text that the terminal, the HTML report and the web page share. This module also runs in browsers.

import { convertBaseRate } from "../stats/calibration.ts";

export const MEGABYTE = 2 ** 20;

/** A base rate between these bounds is close to that of r/changemyview, so `describeScore` omits the comparison. */
const FORUM_BASE_RATE = { min: 0.03, max: 0.12 };

export const VULNERABILITY_DESCRIPTION = "Vulnerable sentences are those that the model thinks most worth answering.";
export const COVERAGE_DESCRIPTION = "Coverage is the share of the post's vulnerability that a reply answers.";

/** Formats a value from 0 to 1 as a percentage, with one decimal near the ends. Only 0 and 1 give "0%" and "100%". */
export function formatPercent(fraction: number): string {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction < 1 && fraction > 0.999) return ">99.9%";
  const decimalCount = fraction < 0.1 || fraction > 0.99 ? 1 : 0;
  return `${Number((100 * fraction).toFixed(decimalCount))}%`;
}

/** Formats `value` with an explicit sign, unless it rounds to zero. */
export function formatSigned(value: number, decimalCount: number): string {
  const magnitude = Math.abs(value).toFixed(decimalCount);
  return Number(magnitude) === 0 ? magnitude : `${value > 0 ? "+" : "−"}${magnitude}`;
}

/** Formats a difference of two fractions in percentage points: 0.034 gives "+3.4". */
export function formatPointChange(difference: number): string {
  return formatSigned(100 * difference, 1);
}

export function formatLogOdds(logOdds: number): string {
  return formatSigned(logOdds, 2);
}

export function formatCount(count: number, singular: string, plural: string = `${singular}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

export function formatMegabytes(byteCount: number): string {
  return `${Number((byteCount / MEGABYTE).toPrecision(3))} MB`;
}

/** Formats a reply's label. An unlabelled reply gives the empty string. */
export function formatDeltaLabel(delta: boolean | undefined): string {
  if (delta === undefined) return "";
  return delta ? "Δ won a delta" : "no delta";
}

/** Explains a score in terms of `baseRate`. Every human-readable output with scores includes this text. */
export function describeScore(baseRate: number): string {
  const description = `A score is a reply's chance of changing the holder's view, where the average reply has ${formatPercent(baseRate)}.`;
  if (baseRate > FORUM_BASE_RATE.min && baseRate < FORUM_BASE_RATE.max) return description;
  return `${description} On r/changemyview, fewer than 10% of the replies that a holder answers win.`;
}

/** Rounds down and stops at 99, so that it never claims that a reply beats all others. */
export function roundPercentile(percentile: number): number {
  return Math.min(99, Math.floor(percentile));
}

export function describePercentile(percentile: number): string {
  if (percentile < 1) return "lower than nearly all real replies";
  return `higher than ${roundPercentile(percentile)}% of real replies`;
}

/** Returns the length of a score's bar, from 0 to 1. The base rate is at 0.5, so small probabilities stay distinct. */
export function getScoreBarFraction({ probability, baseRate }: { probability: number; baseRate: number }): number {
  return convertBaseRate(probability, baseRate, 0.5);
}
