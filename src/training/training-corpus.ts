import type { Discussion } from "../corpus/discussion.ts";
import { groupDuplicates, hashPost } from "../corpus/duplicates.ts";
import { type SegmentedDiscussion, segmentDiscussion } from "../corpus/segmentation.ts";
import { getChallengerReplies } from "../corpus/thread.ts";
import type { Settings } from "../model/settings.ts";
import { sum } from "../utils/arrays.ts";
import { DiskBackedArray } from "../utils/disk-backed-array.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { type Reporter, silentReporter } from "../utils/reporter.ts";
import { sampleValidationSplit } from "./splits.ts";

export interface CorpusOptions {
  settings: Settings;
  /** Validation discussions, used instead of a random split of the training discussions. */
  validation?: AnyIterable<Discussion>;
  reporter?: Reporter;
}

/** A `validation` discussion is sampled from the training input, and a refit uses it. An `external` one is never trained on. */
export type Split = "train" | "validation" | "external";

export interface TrainingDiscussion extends SegmentedDiscussion {
  /** The matched pairs, as `[winner, loser]` indices into the labelled replies. */
  pairs: number[][];
}

/** Segmented discussions in a temporary file. */
export interface TrainingCorpus extends Disposable {
  discussions: DiskBackedArray<TrainingDiscussion>;
  /** Parallel to `discussions`. */
  splits: Split[];
  /** The hashes of all posts that are not `external`. */
  postHashes: number[];
}

const QUOTE_LINE = /^[ \t]*(?:>|&gt;)/m;

/** Keeps the replies that have a label, or a quote if a loss uses those. Returns undefined if there are none. */
function toTrainingDiscussion(discussion: Discussion, settings: Settings): TrainingDiscussion | undefined {
  const usesQuotes = settings.quoteLoss > 0 || settings.answerLoss > 0;
  const replies = getChallengerReplies(discussion).filter(
    ({ comment }) => comment.delta !== undefined || (usesQuotes && QUOTE_LINE.test(comment.text)),
  );
  if (replies.length === 0) return undefined;
  const rows = new Map(
    replies.filter(({ comment }) => comment.delta !== undefined).map(({ comment }, row) => [comment.id, row]),
  );
  const pairs = (discussion.pairs ?? [])
    .map((pair) => pair.flatMap((id) => rows.get(id) ?? []))
    .filter(({ length }) => length === 2);
  return { ...segmentDiscussion(discussion, replies, settings), pairs };
}

/** Segments and splits the input. Copies of a post are in the same split. */
export async function bufferCorpus(
  input: AnyIterable<Discussion>,
  { settings, validation, reporter = silentReporter }: CorpusOptions,
): Promise<TrainingCorpus> {
  using cleanup = new DisposableStack();
  const discussions = cleanup.use(new DiskBackedArray<TrainingDiscussion>());
  const externalHashes = new Set<number>();
  const appendDiscussion = (discussion: Discussion): TrainingDiscussion | undefined => {
    const segmented = toTrainingDiscussion(discussion, settings);
    if (segmented) discussions.push(segmented);
    reporter.progress("Reading discussions", discussions.length);
    return segmented;
  };
  for await (const discussion of validation ?? []) {
    if (appendDiscussion(discussion)) for (const hash of hashPost(discussion)) externalHashes.add(hash);
  }
  const externalCount = discussions.length;

  const postHashes: number[][] = [];
  const hasDelta: (boolean | undefined)[] = [];
  let overlapCount = 0;
  for await (const discussion of input) {
    const hashes = hashPost(discussion);
    const isExternal = hashes.some((hash) => externalHashes.has(hash));
    overlapCount += Number(isExternal);
    const labels = isExternal ? undefined : appendDiscussion(discussion)?.replies.flatMap(({ delta }) => delta ?? []);
    if (!labels) continue;
    postHashes.push(hashes);
    hasDelta.push(labels.length > 0 ? labels.includes(true) : undefined);
  }
  if (overlapCount > 0)
    reporter.note(`Excluded ${overlapCount} training discussions whose posts are also in the validation input.`);

  const validationIndices = sampleValidationSplit(
    groupDuplicates(postHashes),
    hasDelta,
    validation ? 0 : settings.validation,
    settings.seed,
  );
  const splits = [
    ...new Array<Split>(externalCount).fill("external"),
    ...hasDelta.map((_, index): Split => (validationIndices.has(index) ? "validation" : "train")),
  ];
  const resources = cleanup.move();
  return { discussions, splits, postHashes: postHashes.flat(), [Symbol.dispose]: () => resources.dispose() };
}

export function checkBothClasses(labels: readonly number[]): void {
  const positiveCount = sum(labels);
  if (positiveCount > 0 && positiveCount < labels.length) return;
  throw new ViewshiftError(
    `Training requires both classes, but the training split has ${positiveCount} replies with delta=true and ${labels.length - positiveCount} with delta=false. Run "viewshift prepare" to see the input's labels.`,
  );
}
