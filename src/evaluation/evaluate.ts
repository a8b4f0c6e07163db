import type { Discussion, DiscussionInput } from "../corpus/discussion.ts";
import { hashPost } from "../corpus/duplicates.ts";
import { markValidated, validateDiscussions } from "../corpus/schema.ts";
import type { Model } from "../model/model.ts";
import type { Score } from "../model/results.ts";
import type { ScoreOptions } from "../model/scoring-model.ts";
import type { BootstrapOptions, Comparison, Evaluation, ScoredDiscussion } from "../stats/evaluation.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { type AnyIterable, batchByWeight } from "../utils/iterables.ts";
import type { Reporter } from "../utils/reporter.ts";

export interface EvaluateOptions extends Omit<ScoreOptions, "withText">, BootstrapOptions {
  /** Also evaluate on posts that a model was trained on. By default they are excluded, since they inflate every metric. */
  includeTrainingPosts?: boolean;
  reporter?: Reporter;
}

export interface ModelEvaluation extends Evaluation {
  /** The number of discussions that were excluded because a model was trained on their posts. */
  excludedDiscussions: number;
  /** For every model but the first: its differences from the first. */
  againstFirst?: Comparison;
}

const REPLIES_PER_BATCH = 10_000;

// The significance tests are slow to import, and most programs only score.
const importStatistics = (): Promise<typeof import("../stats/evaluation.ts")> => import("../stats/evaluation.ts");

export function toScoredDiscussion(scores: Score[], { pairs }: Discussion): ScoredDiscussion {
  return {
    pairs,
    replies: scores.map(({ comment, probability, delta, words }) => ({
      id: comment,
      probability,
      delta: delta === true,
      words,
    })),
  };
}

export function scoreLabelled(
  model: Model,
  discussions: Discussion[],
  { baseRate, onError }: ScoreOptions = {},
): Promise<Score[][]> {
  return Array.fromAsync(model.scoreEach(markValidated(discussions), { baseRate, onError, labelledOnly: true }));
}

/** Scores the labelled replies with every model in one pass, since `discussions` may be a stream. */
async function scoreWithModels(
  models: readonly Model[],
  discussions: AnyIterable<DiscussionInput>,
  options: EvaluateOptions,
): Promise<{ results: ScoredDiscussion[][]; excludedCount: number }> {
  const trainingHashes = new Set(options.includeTrainingPosts ? [] : models.flatMap(({ postHashes }) => postHashes));
  const isUnseen = (discussion: Discussion): boolean =>
    trainingHashes.size === 0 || !hashPost(discussion).some((hash) => trainingHashes.has(hash));
  const results = models.map((): ScoredDiscussion[] => []);
  let excludedCount = 0;
  for await (const candidates of batchByWeight(
    validateDiscussions(discussions),
    REPLIES_PER_BATCH,
    ({ comments }) => comments.length + 1,
  )) {
    const batch = candidates.filter(isUnseen);
    excludedCount += candidates.length - batch.length;
    for (const [modelIndex, model] of models.entries()) {
      const scores = await scoreLabelled(model, batch, options);
      results[modelIndex].push(...batch.map((discussion, index) => toScoredDiscussion(scores[index], discussion)));
    }
    options.reporter?.progress("Scoring discussions", results[0].length);
  }
  const exclusionMessage = `Excluded ${excludedCount} of ${excludedCount + results[0].length} discussions, because a model was trained on their posts.`;
  if (!results[0].some(({ replies }) => replies.length > 0)) {
    throw new ViewshiftError(
      excludedCount > 0
        ? `${exclusionMessage} No labelled reply is left. Evaluate on other data, cross-validate, or set includeTrainingPosts (--include-training-posts).`
        : 'No reply has a label, so there is nothing to evaluate. Run "viewshift prepare" to see the input\'s labels.',
    );
  }
  if (excludedCount > 0) options.reporter?.note(exclusionMessage);
  return { results, excludedCount };
}

/** Evaluates each model's scores of the same replies, and tests each later model against the first. */
export async function evaluateScores(
  results: ScoredDiscussion[][],
  options: BootstrapOptions,
): Promise<(Evaluation & { againstFirst?: Comparison })[]> {
  const { computeEvaluation, compareScores } = await importStatistics();
  return results.map((scores, index) => ({
    ...computeEvaluation(scores, options),
    ...(index > 0 && { againstFirst: compareScores(scores, results[0], options) }),
  }));
}

/**
 * Measures how well a model ranks labelled replies, with 95% intervals and the length baseline.
 *
 * @param model The model to evaluate.
 * @param discussions An iterable or async iterable, which is read once.
 * @param options The base rate, and the bootstrap's seed and resample count.
 * @throws {ViewshiftError} If a discussion is invalid or no labelled reply is outside the training posts.
 * @example
 * const { auc, intervals } = await evaluate(model, readDiscussions("test.jsonl", { purpose: "evaluate" }));
 */
export async function evaluate(
  model: Model,
  discussions: AnyIterable<DiscussionInput>,
  options: EvaluateOptions = {},
): Promise<ModelEvaluation> {
  const [evaluation] = await compare([model], discussions, options);
  return evaluation;
}

/**
 * Evaluates several models on the same replies, and tests each later model against the first.
 *
 * @param models The reference model, then the others.
 * @param discussions An iterable or async iterable, which is read once.
 * @param options The same as for `evaluate`.
 * @throws {ViewshiftError} In the same cases as `evaluate`.
 * @example
 * const [, mine] = await compare([bundledModel, myModel], discussions);
 * console.log(mine.againstFirst?.auc.p);
 */
export async function compare(
  models: readonly Model[],
  discussions: AnyIterable<DiscussionInput>,
  options: EvaluateOptions = {},
): Promise<ModelEvaluation[]> {
  const { results, excludedCount } = await scoreWithModels(models, discussions, options);
  return (await evaluateScores(results, options)).map((evaluation) => ({
    ...evaluation,
    excludedDiscussions: excludedCount,
  }));
}
