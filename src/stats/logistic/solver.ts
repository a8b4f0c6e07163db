// Logistic regression with liblinear's objective and stopping criterion, which are the defaults of scikit-learn 0.19:
// penalty(w) + C Σ classWeight(yᵢ) log(1 + exp(-yᵢ w·xᵢ)). The bias is penalized like any other weight.
import { sum } from "../../utils/arrays.ts";
import { sigmoid, softplus } from "../calibration.ts";
import { dotRow, getRowCount } from "../sparse.ts";
import { buildQuadraticModel, PENALTIES, type WeightsAndLogits } from "./newton-step.ts";
import type { LogisticProblem } from "./problem.ts";

export interface LogisticSettings {
  penalty: "l1" | "l2";
  /** The C of the objective. A larger value means weaker regularization. */
  strength: number;
  /** The class weight of positive examples. Negative examples have weight 1. */
  positiveWeight: number;
}

export interface LogisticFit {
  settings: LogisticSettings;
  /** The last entry is the bias. */
  weights: Float64Array;
  objective: number;
}

/** A tenth of liblinear's tolerance, because its final iterate is usually well within that tolerance. */
const RELATIVE_TOLERANCE = 1e-5;
const MAX_NEWTON_ITERATIONS = 200;
/** Each inexact Newton step reduces the violation to about this fraction of its current value. */
const FORCING_TERM = 0.1;
const MIN_STEP_SIZE = 1e-9;

/** Runs the proximal Newton method from `iterate`, and updates `iterate` to the solution. */
function minimizeObjective(
  { features, labels }: LogisticProblem,
  settings: LogisticSettings,
  iterate: WeightsAndLogits,
): LogisticFit {
  const penalty = PENALTIES[settings.penalty];
  const classCosts = [settings.strength, settings.strength * settings.positiveWeight];
  const computeObjective = ({ weights, logits }: WeightsAndLogits): number => {
    let total = penalty.computeValue(weights);
    for (let i = 0; i < labels.length; i++)
      total += classCosts[labels[i]] * softplus(labels[i] ? -logits[i] : logits[i]);
    return total;
  };

  // As in liblinear, the tolerance is relative to the violation at w = 0 and to the size of the minority class.
  const logitGradients = Float64Array.from(labels, (label) => classCosts[label] * (0.5 - label));
  const zeroWeights = new Float64Array(iterate.weights.length);
  const gradientAtZero = zeroWeights.map((_, feature) => dotRow(features, feature, logitGradients));
  const minorityFraction = Math.max(1, Math.min(sum(labels), labels.length - sum(labels))) / labels.length;
  const tolerance = RELATIVE_TOLERANCE * minorityFraction * penalty.computeViolation(gradientAtZero, zeroWeights);

  const curvatures = new Float64Array(labels.length);
  let objective = computeObjective(iterate);
  for (let iteration = 0; iteration < MAX_NEWTON_ITERATIONS; iteration++) {
    for (let i = 0; i < labels.length; i++) {
      const probability = sigmoid(iterate.logits[i]);
      logitGradients[i] = classCosts[labels[i]] * (probability - labels[i]);
      curvatures[i] = classCosts[labels[i]] * probability * (1 - probability);
    }
    const model = buildQuadraticModel(features, logitGradients, curvatures);
    const violation = penalty.computeViolation(model.gradient, iterate.weights);
    if (!(violation > tolerance)) break;

    const step = penalty.computeStep(model, iterate.weights, Math.max(FORCING_TERM * violation, tolerance / 2));
    // Backtracking line search, which accepts the first step size that decreases the objective.
    const previousObjective = objective;
    for (let stepSize = 1; stepSize > MIN_STEP_SIZE && objective === previousObjective; stepSize /= 2) {
      const candidate = {
        weights: iterate.weights.map((weight, i) => weight + stepSize * step.weights[i]),
        logits: iterate.logits.map((logit, i) => logit + stepSize * step.logits[i]),
      };
      const candidateObjective = computeObjective(candidate);
      if (!(candidateObjective < previousObjective)) continue;
      objective = candidateObjective;
      Object.assign(iterate, candidate);
    }
    if (objective === previousObjective) break;
  }
  return { settings, weights: iterate.weights, objective };
}

/**
 * Fits a regularization path. Each fit is warm-started from the previous one, so `path` should be ordered.
 * `offsets` are fixed terms of the examples' logits.
 */
export function fitPath(
  problem: LogisticProblem,
  path: readonly LogisticSettings[],
  offsets?: ArrayLike<number>,
): LogisticFit[] {
  const iterate = {
    weights: new Float64Array(getRowCount(problem.features)),
    logits: Float64Array.from(problem.labels, (_, index) => offsets?.[index] ?? 0),
  };
  return path.map((settings) => minimizeObjective(problem, settings, iterate));
}
