// Hypothesis tests. Every test is two-sided, and returns null if its statistic is undefined for the sample.
import normalCdf from "@stdlib/stats-base-dists-normal-cdf";
import studentCdf from "@stdlib/stats-base-dists-t-cdf";
import { mean } from "../utils/arrays.ts";
import { rankExamples } from "./auc.ts";
import { covariance, variance } from "./descriptive.ts";

export function computeNormalPValue(z: number): number {
  return 2 * normalCdf(-Math.abs(z), 0, 1);
}

/** Holm's step-down correction, which bounds the family-wise error rate under any dependence between the tests. */
export function correctPValues(pValues: readonly number[]): number[] {
  const corrected = new Array<number>(pValues.length);
  let runningMax = 0;
  for (const [rank, [index, p]] of [...pValues.entries()].sort(([, a], [, b]) => a - b).entries()) {
    runningMax = Math.max(runningMax, Math.min(1, p * (pValues.length - rank)));
    corrected[index] = runningMax;
  }
  return corrected;
}

function computeStudentPValue(t: number, degreesOfFreedom: number): number {
  return 2 * studentCdf(-Math.abs(t), degreesOfFreedom);
}

export interface TTestResult {
  /** The number of paired observations. */
  pairs: number;
  meanDifference: number;
  t: number;
  p: number;
}

export function runPairedTTest(first: ArrayLike<number>, second: ArrayLike<number>): TTestResult | null {
  const differences = Float64Array.from(first, (value, i) => value - second[i]);
  const pairCount = differences.length;
  const meanDifference = mean(differences);
  const t = meanDifference / Math.sqrt(variance(differences) / pairCount);
  return Number.isFinite(t) ? { pairs: pairCount, meanDifference, t, p: computeStudentPValue(t, pairCount - 1) } : null;
}

export interface Correlation {
  r: number;
  p: number;
}

function isConstant(values: ArrayLike<number>): boolean {
  return Array.prototype.every.call(values, (value) => value === values[0]);
}

export function computePearsonCorrelation(xs: ArrayLike<number>, ys: ArrayLike<number>): Correlation | null {
  const degreesOfFreedom = xs.length - 2;
  if (degreesOfFreedom < 1 || isConstant(xs) || isConstant(ys)) return null;
  const r = Math.max(-1, Math.min(1, covariance(xs, ys) / Math.sqrt(variance(xs) * variance(ys))));
  return { r, p: computeStudentPValue(r * Math.sqrt(degreesOfFreedom / (1 - r * r)), degreesOfFreedom) };
}

export interface DeLongResult {
  /** The first AUC minus the second. */
  difference: number;
  z: number;
  p: number;
}

/**
 * Returns each positive's placement value under `secondScores` minus its value under `firstScores`. A placement value
 * is the fraction of negatives that score higher, with ties counted as 0.5.
 */
function computePlacementDifferences(
  firstScores: ArrayLike<number>,
  secondScores: ArrayLike<number>,
  labels: ArrayLike<number>,
): Float64Array {
  const differences = new Float64Array(labels.length);
  const addPlacementValues = (scores: ArrayLike<number>, sign: number): Int32Array => {
    const { positives, negatives, negativesAbove, falsePositiveCounts } = rankExamples(scores, labels);
    positives.forEach((index, rank) => {
      differences[index] += (sign * (negativesAbove[rank] + falsePositiveCounts[rank])) / 2 / negatives.length;
    });
    return positives;
  };
  const positives = addPlacementValues(firstScores, -1);
  addPlacementValues(secondScores, 1);
  return Float64Array.from(positives, (index) => differences[index]);
}

/** Runs DeLong's test of two AUCs on the same examples. The test assumes that the examples are independent. */
export function runDeLongTest(
  firstScores: ArrayLike<number>,
  secondScores: ArrayLike<number>,
  labels: ArrayLike<number>,
): DeLongResult | null {
  const invertedLabels = Uint8Array.from(labels, (label) => (label ? 0 : 1));
  const positiveTerms = computePlacementDifferences(firstScores, secondScores, labels);
  const negativeTerms = computePlacementDifferences(firstScores, secondScores, invertedLabels);
  if (positiveTerms.length < 2 || negativeTerms.length < 2) return null;
  const difference = mean(positiveTerms);
  const standardError = Math.sqrt(
    variance(positiveTerms) / positiveTerms.length + variance(negativeTerms) / negativeTerms.length,
  );
  const z = difference === 0 ? 0 : difference / standardError;
  return Number.isFinite(z) ? { difference, z, p: computeNormalPValue(z) } : null;
}
