import type { Discussion, DiscussionInput } from "../corpus/discussion.ts";
import { omitNullish } from "../corpus/fields.ts";
import { validateDiscussions } from "../corpus/schema.ts";
import { getSourceLocation } from "../corpus/source-location.ts";
import { type ChallengerReply, getChallengerReplies } from "../corpus/thread.ts";
import type { Encoder } from "../encoders/encoder.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { type AnyIterable, batchByWeight } from "../utils/iterables.ts";
import { AimPredictor } from "./aim/predictor.ts";
import { Calibrator } from "./calibrator.ts";
import type { Predictor } from "./predictor.ts";
import type { Explanation, Score } from "./results.ts";
import type { ModelHeader } from "./serialization.ts";
import {
  countCharacters,
  createJob,
  type Failure,
  type Job,
  type ReplyResult,
  type TaskContext,
  type TaskName,
  type TaskOptions,
  type TaskResult,
  type TaskScheduler,
} from "./tasks.ts";

/** A longer thread is split into several jobs, which bounds memory and lets threads share it. */
export const MAX_REPLIES_PER_JOB = 400;
/** The fixed cost of a job, in characters. */
const JOB_OVERHEAD = 500;
/** Features are reported with six decimal places. */
const FEATURE_PRECISION = 1e6;

export interface ScoreOptions {
  /** The fraction of replies that win in the target population. The default is `info.baseRate`. */
  baseRate?: number;
  /** Add each reply's `text`, `parent` and `created` to its score. */
  withText?: boolean;
  /**
   * Receives the error for a reply that the model cannot score, such as one above the size limit, or for a discussion
   * that it cannot explain. That item is then skipped. By default the error is thrown.
   */
  onError?: (error: ViewshiftError) => void;
}

export interface StreamOptions extends ScoreOptions {
  /** Skip unlabelled replies. */
  labelledOnly?: boolean;
}

export interface ModelInfo extends ModelHeader {
  /** The bundled model's name, or the file's path. */
  name: string;
}

/** A job, with the caller's objects that its results are joined to. */
interface JobSource {
  discussion: Discussion;
  replies: ChallengerReply[];
  job: Job;
  isLastOfDiscussion: boolean;
}

/** A model that scores and explains. It uses no Node API. */
export class ScoringModel implements AsyncDisposable {
  /** A copy of the model's settings, encoder identity, calibration, base rate and training record. */
  readonly info: ModelInfo;
  /** @internal */
  readonly predictor: Predictor;
  readonly #header: ModelHeader;
  readonly #scheduler: TaskScheduler;
  readonly #ownedEncoder?: Encoder;

  /** @internal */
  constructor({ name, header, predictor }: TaskContext, scheduler: TaskScheduler, ownedEncoder?: Encoder) {
    this.info = { name, ...structuredClone(header) };
    this.predictor = predictor;
    this.#header = header;
    this.#scheduler = scheduler;
    this.#ownedEncoder = ownedEncoder;
  }

  /**
   * Scores every challenger's comment, in input order.
   *
   * @param discussions One discussion, or an iterable or async iterable of them.
   * @param options The base rate of the probabilities.
   * @throws {ViewshiftError} If a discussion is malformed or above a size limit, or `baseRate` is not in (0, 1).
   * @example
   * const [{ probability }] = await model.score({ text: "Trams are quiet.", comments: [{ text: "They screech." }] });
   */
  async score(
    discussions: DiscussionInput | AnyIterable<DiscussionInput>,
    options: ScoreOptions = {},
  ): Promise<Score[]> {
    const isIterable = Symbol.iterator in Object(discussions) || Symbol.asyncIterator in Object(discussions);
    const inputs = (isIterable ? discussions : [discussions]) as AnyIterable<DiscussionInput>;
    return (await Array.fromAsync(this.scoreEach(inputs, options))).flat();
  }

  /**
   * Streams one array of scores per discussion, in input order and in constant memory.
   *
   * @param discussions An iterable or async iterable of discussions.
   * @param options The base rate of the probabilities, and whether to skip unlabelled replies.
   * @throws {ViewshiftError} In the same cases as `score`.
   * @example
   * for await (const scores of model.scoreEach(readDiscussions("dump.jsonl.zst"))) console.log(scores.length);
   */
  async *scoreEach(discussions: AnyIterable<DiscussionInput>, options: StreamOptions = {}): AsyncGenerator<Score[]> {
    const calibrator = new Calibrator(this.info.name, this.#header, options.baseRate);
    let scores: Score[] = [];
    for await (const [{ discussion, replies, isLastOfDiscussion }, results] of this.runTask(
      "score",
      discussions,
      options,
      MAX_REPLIES_PER_JOB,
    )) {
      for (const [index, result] of results.entries()) {
        if ("error" in result) handleFailure(result, options, discussion, replies[index]);
        else scores.push(toScore(this.predictor.featureNames, discussion, replies[index], result, calibrator, options));
      }
      if (!isLastOfDiscussion) continue;
      yield scores;
      scores = [];
    }
  }

  /**
   * Finds the post's vulnerable sentences, the ones that each reply addresses, and each reply sentence's effect.
   *
   * @param discussion One discussion. It may have no comments.
   * @param options The base rate of the probabilities.
   * @throws {ViewshiftError} In the same cases as `score`, and if the model is a logistic baseline.
   * @example
   * const { sentences, flags, replies } = await model.explain(discussion);
   * for (const { sentence } of replies[0].addressed) console.log(sentences[sentence].text);
   */
  async explain(discussion: DiscussionInput, options: Omit<ScoreOptions, "onError"> = {}): Promise<Explanation> {
    const [explanation] = await Array.fromAsync(this.explainEach([discussion], { ...options, onError: undefined }));
    return explanation;
  }

  /**
   * Streams one explanation per discussion, in input order and in constant memory.
   *
   * @param discussions An iterable or async iterable of discussions.
   * @param options The same as for `scoreEach`.
   * @throws {ViewshiftError} In the same cases as `explain`.
   * @example
   * for await (const { replies } of model.explainEach(readDiscussions("corpus.csv"))) console.log(replies[0].coverage);
   */
  async *explainEach(
    discussions: AnyIterable<DiscussionInput>,
    options: StreamOptions = {},
  ): AsyncGenerator<Explanation> {
    for await (const [, explanation] of this.explainWithInputs(discussions, options)) yield explanation;
  }

  /** @internal Like `explainEach`, with the discussion that each explanation is of. */
  async *explainWithInputs(
    discussions: AnyIterable<DiscussionInput>,
    options: StreamOptions,
  ): AsyncGenerator<[Discussion, Explanation]> {
    this.getAimPredictor("explain");
    const calibrator = new Calibrator(this.info.name, this.#header, options.baseRate);
    for await (const [{ discussion, replies }, explanation] of this.runTask("explain", discussions, options)) {
      if ("error" in explanation) {
        handleFailure(explanation, options, discussion);
        continue;
      }
      const { id, title, text, meta } = discussion;
      yield [
        discussion,
        {
          discussion: id,
          ...(title !== undefined && { title }),
          text,
          baseRate: calibrator.baseRate,
          ...explanation,
          replies: explanation.replies.map(({ result, details }, index) => ({
            ...toScore(this.predictor.featureNames, discussion, replies[index], result, calibrator, options),
            text: replies[index].comment.text,
            ignored: result.ignored,
            ...details,
          })),
          ...(meta && { meta }),
        },
      ];
    }
  }

  /** Releases the model's memory and threads. An idle model does not keep the process alive. */
  async close(): Promise<void> {
    await this.#scheduler[Symbol.asyncDispose]();
    await this.predictor.close();
    await this.#ownedEncoder?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal `action` names the operation in the error for a baseline. */
  getAimPredictor(action: string): AimPredictor {
    if (this.predictor instanceof AimPredictor) return this.predictor;
    throw new ViewshiftError(
      `Cannot ${action} with ${this.info.name}: it is a logistic baseline. Use an attentive model, such as the default.`,
    );
  }

  /** @internal Yields each job of at most `maxReplyCount` replies with its result, in input order. */
  async *runTask<Name extends TaskName>(
    name: Name,
    discussions: AnyIterable<DiscussionInput>,
    { baseRate, lexicon, labelledOnly }: StreamOptions & TaskOptions,
    maxReplyCount: number = Number.POSITIVE_INFINITY,
  ): AsyncGenerator<[JobSource, TaskResult<Name>]> {
    const { covariates } = this.predictor.settings;
    async function* generateJobs(): AsyncGenerator<JobSource> {
      for await (const discussion of validateDiscussions(discussions)) {
        const allReplies = getChallengerReplies(discussion).filter(
          ({ comment }) => !labelledOnly || comment.delta !== undefined,
        );
        for (let start = 0; start === 0 || start < allReplies.length; start += maxReplyCount) {
          const replies = allReplies.slice(start, start + maxReplyCount);
          yield {
            discussion,
            replies,
            job: createJob(discussion, replies, covariates),
            isLastOfDiscussion: start + maxReplyCount >= allReplies.length,
          };
        }
      }
    }
    const batches = batchByWeight(
      generateJobs(),
      this.#scheduler.batchCharacters,
      ({ job }) => countCharacters(job) + JOB_OVERHEAD,
    );
    const results = this.#scheduler.map(batches, (batch, run) =>
      run(
        name,
        batch.map(({ job }) => job),
        { baseRate, lexicon },
      ),
    );
    for await (const [batch, batchResults] of results) {
      for (const [index, source] of batch.entries()) yield [source, batchResults[index] as TaskResult<Name>];
    }
  }
}

const featureTemplates = new WeakMap<readonly string[], Record<string, number>>();

/** Rounding halves the size of a score in JSON, and the time to write it. */
function toFeatureRecord(names: readonly string[], values: number[]): Record<string, number> {
  // V8 copies an object's layout quickly, whereas adding this many properties one by one would make a hash table.
  const record = {
    ...featureTemplates.getOrInsertComputed(names, () => Object.fromEntries(names.map((name) => [name, Number.NaN]))),
  };
  for (let i = 0; i < names.length; i++)
    record[names[i]] = Math.round(values[i] * FEATURE_PRECISION) / FEATURE_PRECISION;
  return record;
}

export function handleFailure(
  { error }: Failure,
  { onError }: ScoreOptions,
  discussion: Discussion,
  reply?: ChallengerReply,
): void {
  const location = [
    getSourceLocation(discussion),
    `discussion "${discussion.id}"`,
    reply && `reply "${reply.comment.id}"`,
  ];
  const failure = new ViewshiftError(`${location.filter(Boolean).join(", ")}: ${error}`);
  if (!onError) throw failure;
  onError(failure);
}

function toScore(
  featureNames: readonly string[],
  discussion: Discussion,
  { comment, depth, order }: ChallengerReply,
  result: ReplyResult,
  calibrator: Calibrator,
  { withText }: ScoreOptions,
): Score {
  const [percentile, { tieMargin }] = [calibrator.getPercentile(result), calibrator.calibration];
  return {
    discussion: discussion.id,
    comment: comment.id,
    probability: calibrator.getProbability(result),
    baseRate: calibrator.baseRate,
    ...(percentile !== undefined && { percentile }),
    ...(tieMargin !== undefined && { tieMargin }),
    flags: result.flags,
    ...(comment.delta !== undefined && { delta: comment.delta }),
    ...(comment.author !== undefined && { author: comment.author }),
    depth,
    ...(order !== undefined && { order }),
    words: result.wordCount,
    ignoredSpans: result.ignored.length,
    features: toFeatureRecord(featureNames, result.features),
    ...(withText && omitNullish({ text: comment.text, parent: comment.parent, created: comment.created })),
    ...(comment.meta && { meta: comment.meta }),
    ...(discussion.meta && { discussionMeta: discussion.meta }),
  };
}
