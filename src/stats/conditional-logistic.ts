// Conditional logistic regression with the exact likelihood, which eliminates each stratum's intercept.
import { range, sum } from "../utils/arrays.ts";

const MAX_ITERATION_COUNT = 100;
const MAX_HALVING_COUNT = 40;
/** Keeps the ratio of any two odds within the range of a double. */
const MAX_LOGIT = 300;
/** Bounds the squared Newton decrement, so an estimate is within 1e-6 standard errors of the maximum. */
const DECREMENT_TOLERANCE = 1e-12;
/** A pivot counts as zero below this fraction of its column's information at zero coefficients. */
const PIVOT_TOLERANCE = 1e-9;
/** A column takes part in a linear dependency if its standardized coefficient in it is above this. */
const DEPENDENCY_TOLERANCE = 1e-3;
/** The relative rounding error that is allowed when two log-likelihoods are compared. */
const LIKELIHOOD_TOLERANCE = 1e-12;

/** Row indices, by outcome. Both arrays are nonempty. */
export interface Stratum {
  positives: readonly number[];
  negatives: readonly number[];
}

/** Why a coefficient has no finite maximum likelihood estimate. */
export type FitFailure = "constant" | "collinear" | "separated" | "notConverged";
export type Coefficient = { value: number; standardError: number } | { failure: FitFailure };

interface Design {
  columnCount: number;
  /** Row-major, with each stratum's rows together and its `caseCount` cases first. */
  values: Float64Array;
  strata: { start: number; end: number; caseCount: number }[];
}

interface Likelihood {
  logLikelihood: number;
  gradient: Float64Array;
  /** The negative Hessian, row-major. Only its lower triangle is set. */
  information: Float64Array;
}

/** Subtracts each stratum's first row, and makes the rarer outcome its cases. Neither changes the likelihood. */
function buildDesign(columns: readonly ArrayLike<number>[], strata: readonly Stratum[]): Design {
  const rowCount = sum(strata.map(({ positives, negatives }) => positives.length + negatives.length));
  const values = new Float64Array(rowCount * columns.length);
  let [offset, end] = [0, 0];
  const ranges = strata.map(({ positives, negatives }) => {
    const sign = positives.length <= negatives.length ? 1 : -1;
    const rows = sign > 0 ? positives.concat(negatives) : negatives.concat(positives);
    for (const row of rows) for (const column of columns) values[offset++] = sign * (column[row] - column[rows[0]]);
    end += rows.length;
    return { start: end - rows.length, end, caseCount: Math.min(positives.length, negatives.length) };
  });
  return { columnCount: columns.length, values, strata: ranges };
}

/**
 * A stratum's denominator is B[caseCount], where B[k] sums the product of the odds over every subset of k rows. Adding
 * a row updates B[k] += odds * B[k - 1]. B overflows, so this tracks `ratios[k]` = B[k] / B[k - 1], and the mean and
 * covariance of a subset's column sums, which are the derivatives of log B[k].
 */
function computeLikelihood({ columnCount, values, strata }: Design, coefficients: Float64Array): Likelihood {
  const matrixSize = columnCount ** 2;
  const levelCount = 1 + strata.reduce((max, { caseCount }) => Math.max(max, caseCount), 0);
  const ratios = new Float64Array(levelCount);
  const means = new Float64Array(levelCount * columnCount);
  const covariances = new Float64Array(levelCount * matrixSize);
  const differences = new Float64Array(columnCount);
  const gradient = new Float64Array(columnCount);
  const information = new Float64Array(matrixSize);
  let logLikelihood = 0;

  for (const { start, end, caseCount } of strata) {
    for (let k = 1; k <= caseCount; k++) ratios[k] = 0;
    for (let row = start; row < end; row++) {
      const offset = row * columnCount;
      let logit = 0;
      for (let i = 0; i < columnCount; i++) logit += coefficients[i] * values[offset + i];
      logit = Math.max(-MAX_LOGIT, Math.min(MAX_LOGIT, logit));
      if (row - start < caseCount) {
        logLikelihood += logit;
        for (let i = 0; i < columnCount; i++) gradient[i] += values[offset + i];
      }
      const odds = Math.exp(logit);
      for (let k = Math.min(caseCount, row - start + 1); k > 0; k--) {
        // The probabilities that a subset of k rows includes and excludes this row. A new level has `excluded` 0.
        const total = ratios[k] + odds;
        const included = odds / total;
        const excluded = ratios[k] / total;
        ratios[k] = k > 1 ? total * (ratios[k - 1] / (ratios[k - 1] + odds)) : total;
        for (let i = 0; i < columnCount; i++) {
          const meanIndex = k * columnCount + i;
          const includedMean = means[meanIndex - columnCount] + values[offset + i];
          differences[i] = includedMean - means[meanIndex];
          means[meanIndex] = excluded * means[meanIndex] + included * includedMean;
          const scale = included * excluded * differences[i];
          for (let j = 0, index = meanIndex * columnCount; j <= i; j++, index++) {
            covariances[index] =
              excluded * covariances[index] + included * covariances[index - matrixSize] + scale * differences[j];
          }
        }
      }
    }
    for (let k = 1; k <= caseCount; k++) logLikelihood -= Math.log(ratios[k]);
    for (let i = 0; i < columnCount; i++) gradient[i] -= means[caseCount * columnCount + i];
    for (let i = 0; i < matrixSize; i++) information[i] += covariances[caseCount * matrixSize + i];
  }
  return { logLikelihood, gradient, information };
}

interface Inverse {
  /** A generalized inverse, whose rows and columns are 0 for the pivots that were skipped. */
  covariance: number[][];
  /** Whether each coefficient is the same in every solution. */
  isEstimable: boolean[];
}

/** Inverts by Gauss-Jordan elimination, skipping each pivot that is negligible relative to `scales`. */
function invertInformation(information: Float64Array, scales: number[]): Inverse {
  const indices = range(scales.length);
  const matrix = indices.map((i) => indices.map((j) => information[Math.max(i, j) * scales.length + Math.min(i, j)]));
  const isPivoted = indices.map((k) => {
    const pivot = matrix[k][k];
    if (!(pivot > PIVOT_TOLERANCE * scales[k])) return false;
    matrix[k][k] = 1;
    for (const j of indices) matrix[k][j] /= pivot;
    for (const row of matrix.toSpliced(k, 1)) {
      const factor = row[k];
      row[k] = 0;
      for (const j of indices) row[j] -= factor * matrix[k][j];
    }
    return true;
  });
  // A skipped column now holds the coefficients of its regression on the pivoted columns.
  const isIndependent = (i: number, j: number): boolean =>
    isPivoted[j] || Math.abs(matrix[i][j]) * Math.sqrt(scales[i]) <= DEPENDENCY_TOLERANCE * Math.sqrt(scales[j]);
  return {
    covariance: matrix.map((row, i) => row.map((value, j) => (isPivoted[i] && isPivoted[j] ? value : 0))),
    isEstimable: indices.map((i) => isPivoted[i] && indices.every((j) => isIndependent(i, j))),
  };
}

/**
 * Maximizes the likelihood by Newton's method with step halving, and returns one coefficient per column. Under
 * separation, the information in the diverging direction vanishes, and the coefficients outside it still converge.
 */
export function fitConditionalLogistic(
  columns: readonly ArrayLike<number>[],
  strata: readonly Stratum[],
): Coefficient[] {
  const design = buildDesign(columns, strata);
  let coefficients = new Float64Array(columns.length);
  let likelihood = computeLikelihood(design, coefficients);
  const scales = columns.map((_, i) => likelihood.information[i * (columns.length + 1)]);
  const initialInverse = invertInformation(likelihood.information, scales);
  let [inverse, hasConverged] = [initialInverse, false];

  for (let iteration = 0; iteration < MAX_ITERATION_COUNT; iteration++) {
    const { gradient, logLikelihood } = likelihood;
    const step = inverse.covariance.map((row) => sum(row.map((value, j) => value * gradient[j])));
    hasConverged = sum(step.map((value, i) => value * gradient[i])) < DECREMENT_TOLERANCE;
    if (hasConverged) break;
    const [previous, minLogLikelihood] = [coefficients, logLikelihood - LIKELIHOOD_TOLERANCE * (1 - logLikelihood)];
    for (let halvingCount = 0; halvingCount < MAX_HALVING_COUNT; halvingCount++) {
      coefficients = previous.map((value, i) => value + step[i] / 2 ** halvingCount);
      likelihood = computeLikelihood(design, coefficients);
      if (likelihood.logLikelihood >= minLogLikelihood) break;
    }
    inverse = invertInformation(likelihood.information, scales);
  }

  return columns.map((_, i) => {
    if (scales[i] === 0) return { failure: "constant" };
    if (!initialInverse.isEstimable[i]) return { failure: "collinear" };
    if (!inverse.isEstimable[i]) return { failure: "separated" };
    if (!hasConverged) return { failure: "notConverged" };
    return { value: coefficients[i], standardError: Math.sqrt(inverse.covariance[i][i]) };
  });
}
