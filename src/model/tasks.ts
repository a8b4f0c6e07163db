// The work that a model does per discussion. Its inputs and outputs are plain data, so any thread can run it.
import type { Comment, Discussion } from "../corpus/discussion.ts";
import { countWords, type SegmentedReply, segmentDiscussion } from "../corpus/segmentation.ts";
import type { ChallengerReply } from "../corpus/thread.ts";
import type { Lexicon } from "../features/lexicon.ts";
import { sum } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { explainDiscussion, type ReplyDetails } from "./aim/explanations.ts";
import type { AimPredictor } from "./aim/predictor.ts";
import { Calibrator } from "./calibrator.ts";
import type { Prediction, Predictor } from "./predictor.ts";
import type { Explanation, IgnoredSpan } from "./results.ts";
import type { ModelHeader } from "./serialization.ts";

/** A post and some of its replies, with only the fields that a model reads. */
export interface Job {
  post: Discussion;
  replies: ChallengerReply[];
}

export interface TaskContext {
  name: string;
  header: ModelHeader;
  predictor: Predictor;
}

export interface TaskOptions {
  baseRate?: number;
  /** The user's word categories, for `measure`. */
  lexicon?: Lexicon;
}

/** A reply or a discussion that the model rejected. The caller knows its id and location. */
export interface Failure {
  error: string;
}

export interface ReplyResult extends Omit<Prediction, "ignored"> {
  wordCount: number;
  ignored: IgnoredSpan[];
}

interface ExplanationResult extends Pick<Explanation, "sentences" | "ignored" | "flags"> {
  replies: { result: ReplyResult; details: Omit<ReplyDetails, "prediction"> }[];
}

/** Copies the texts and the named `covariates`. Other `meta` values may be large, or impossible to clone. */
export function createJob(discussion: Discussion, replies: ChallengerReply[], covariates: readonly string[] = []): Job {
  const pickMeta = ({ meta }: Comment | Discussion): Discussion["meta"] =>
    meta && covariates.length > 0
      ? Object.fromEntries(Object.entries(meta).filter(([name]) => covariates.includes(name)))
      : undefined;
  const copies = new Map<Comment, Comment>();
  const copyComment = (comment: Comment): Comment =>
    copies.getOrInsertComputed(comment, () => ({ id: "", text: comment.text, meta: pickMeta(comment) }));
  return {
    post: { id: "", title: discussion.title, text: discussion.text, comments: [], meta: pickMeta(discussion) },
    replies: replies.map(({ comment, depth, holderTurn, earlierTurns }) => ({
      comment: copyComment(comment),
      depth,
      holderTurn: holderTurn && copyComment(holderTurn),
      earlierTurns: earlierTurns.map(copyComment),
    })),
  };
}

export function countCharacters({ post, replies }: Job): number {
  return (
    post.text.length +
    sum(replies.map(({ comment, holderTurn }) => comment.text.length + (holderTurn?.text.length ?? 0)))
  );
}

function toReplyResult({ sentences, ignored = [] }: SegmentedReply, prediction: Prediction): ReplyResult {
  return {
    ...prediction,
    wordCount: countWords(sentences),
    ignored: [...ignored, ...prediction.ignored].sort((a, b) => a.start - b.start),
  };
}

/** Each task returns one result per job. */
export const TASKS = {
  async score({ predictor }: TaskContext, jobs: Job[]): Promise<(ReplyResult | Failure)[][]> {
    const discussions = jobs.map(({ post, replies }) => segmentDiscussion(post, replies, predictor.settings));
    return (await predictor.predict(discussions)).map((predictions, jobIndex) =>
      predictions.map((prediction, index) =>
        "error" in prediction ? prediction : toReplyResult(discussions[jobIndex].replies[index], prediction),
      ),
    );
  },

  explain(
    { name, header, predictor }: TaskContext,
    jobs: Job[],
    { baseRate }: TaskOptions,
  ): Promise<(ExplanationResult | Failure)[]> {
    const calibrator = new Calibrator(name, header, baseRate);
    return Array.fromAsync(jobs, async (job) => {
      const discussion = segmentDiscussion(job.post, job.replies, predictor.settings);
      try {
        const { sentences, flags, replies } = await explainDiscussion(
          predictor as AimPredictor,
          discussion,
          calibrator,
        );
        return {
          sentences,
          ignored: discussion.ignored ?? [],
          flags,
          replies: replies.map(({ prediction, ...details }, index) => ({
            result: toReplyResult(discussion.replies[index], prediction),
            details,
          })),
        };
      } catch (error) {
        if (error instanceof ViewshiftError) return { error: error.message };
        throw error;
      }
    });
  },

  async measure({ predictor }: TaskContext, jobs: Job[], { lexicon }: TaskOptions): Promise<(number[] | Failure)[][]> {
    // The politeness phrases are compiled on import, which scoring should not pay for.
    const { measureReplies } = await import("./aim/measurements.ts");
    return Array.fromAsync(jobs, ({ post, replies }) =>
      measureReplies(predictor as AimPredictor, segmentDiscussion(post, replies, predictor.settings), lexicon),
    );
  },
};

export type TaskName = keyof typeof TASKS;
export type TaskResult<Name extends TaskName> = Awaited<ReturnType<(typeof TASKS)[Name]>>[number];
export type TaskRunner = (name: TaskName, jobs: Job[], options: TaskOptions) => Promise<unknown[]>;

/** Runs the batches of one call, in this thread or others. */
export interface TaskScheduler extends AsyncDisposable {
  /** The number of characters to put in one batch. */
  readonly batchCharacters: number;
  /** Yields each batch with its result, in the order of `batches`. */
  map<Batch>(
    batches: AsyncIterable<Batch>,
    start: (batch: Batch, run: TaskRunner) => Promise<unknown[]>,
  ): AsyncGenerator<[Batch, unknown[]]>;
}

/** About 4,000 sentences, which is enough to use every core with a transformer, and few enough to bound memory. */
const SERIAL_BATCH_CHARACTERS = 400_000;

export const createLocalRunner =
  (context: TaskContext): TaskRunner =>
  (name, jobs, options) =>
    TASKS[name](context, jobs, options);

export function createSerialScheduler(context: TaskContext): TaskScheduler {
  return {
    batchCharacters: SERIAL_BATCH_CHARACTERS,
    async *map(batches, start) {
      for await (const batch of batches) yield [batch, await start(batch, createLocalRunner(context))];
    },
    async [Symbol.asyncDispose]() {},
  };
}
