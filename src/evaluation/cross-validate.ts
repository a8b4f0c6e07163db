import type { DiscussionInput } from "../corpus/discussion.ts";
import { markValidated, validateDiscussions } from "../corpus/schema.ts";
import type { Score } from "../model/results.ts";
import type { Comparison, Evaluation } from "../stats/evaluation.ts";
import { assignFolds, type FoldUnit } from "../training/splits.ts";
import { type TrainOptions, train } from "../training/train.ts";
import { range } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { silentReporter } from "../utils/reporter.ts";
import { evaluateScores, scoreLabelled, toScoredDiscussion } from "./evaluate.ts";

export interface CrossValidation {
  evaluation: Evaluation & { againstFirst?: Comparison };
  /** The out-of-fold scores of each discussion's labelled replies. Folds are numbered from 1. */
  scores: (Score & { fold: number })[][];
}

export interface CrossValidateOptions extends Omit<TrainOptions, "validateOn" | "checkpoint" | "resume"> {
  /** The number of folds. The default is 5. */
  folds?: number;
  /** The unit that is never split across folds. The default is `discussion`. */
  by?: FoldUnit;
}

/**
 * Scores each discussion's labelled replies with a model trained on the other folds.
 *
 * @param inputs The labelled discussions, which are held in memory.
 * @param options The fold count, the grouping unit, and `train`'s options.
 * @throws {ViewshiftError} In the same cases as `train`, and if there are fewer groups than folds.
 * @example
 * const { evaluation, scores } = await crossValidate(discussions, { folds: 5, encoder: "static" });
 */
export async function crossValidate(
  inputs: AnyIterable<DiscussionInput>,
  options: CrossValidateOptions = {},
): Promise<CrossValidation> {
  const [result] = await compareCrossValidated([{}], inputs, options);
  return result;
}

/**
 * Cross-validates several configurations on the same folds, and tests each later one against the first.
 *
 * @param variants For each configuration, the options that override `options`.
 * @param inputs The labelled discussions, which are held in memory.
 * @param options The same as for `crossValidate`.
 * @throws {ViewshiftError} In the same cases as `crossValidate`.
 * @example
 * const [, baseline] = await compareCrossValidated([{}, { preset: "baseline" }], discussions, { encoder: "static" });
 * console.log(baseline.evaluation.againstFirst?.auc.interval);
 */
export async function compareCrossValidated(
  variants: readonly Omit<CrossValidateOptions, "folds" | "by">[],
  inputs: AnyIterable<DiscussionInput>,
  options: CrossValidateOptions = {},
): Promise<CrossValidation[]> {
  const { folds: foldCount = 5, by = "discussion", reporter = silentReporter, ...trainOptions } = options;
  if (!Number.isInteger(foldCount) || foldCount < 2)
    throw new ViewshiftError(`folds is ${foldCount}. Use an integer of 2 or more.`);
  const discussions = await Array.fromAsync(validateDiscussions(inputs));
  const folds = assignFolds(discussions, foldCount, by, options.seed ?? 0);
  const variantScores = variants.map((): CrossValidation["scores"] => new Array(discussions.length));
  for (const fold of range(foldCount)) {
    reporter.note(`Fold ${fold + 1} of ${foldCount}`);
    const trainingDiscussions = markValidated(discussions.filter((_, index) => folds[index] !== fold));
    const testIndices = range(discussions.length).filter((index) => folds[index] === fold);
    for (const [variantIndex, variant] of variants.entries()) {
      await using model = await train(trainingDiscussions, { ...trainOptions, ...variant, reporter });
      const foldScores = await scoreLabelled(
        model,
        testIndices.map((index) => discussions[index]),
      );
      for (const [position, index] of testIndices.entries())
        variantScores[variantIndex][index] = foldScores[position].map((score) => ({ ...score, fold: fold + 1 }));
    }
  }
  const scored = variantScores.map((scores) =>
    discussions.map((discussion, index) => toScoredDiscussion(scores[index], discussion)),
  );
  const evaluations = await evaluateScores(scored, { seed: options.seed });
  return evaluations.map((evaluation, index) => ({ evaluation, scores: variantScores[index] }));
}
