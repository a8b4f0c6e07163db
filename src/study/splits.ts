// Section 5.1 and Table 1: the training and test periods, and the four splits.
import type { Comment, Discussion } from "../corpus/discussion.ts";
import { getChallengerReplies } from "../corpus/thread.ts";
import { range, sum } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { createRandom, shuffle } from "../utils/random.ts";
import {
  type PeriodSplitMethod,
  SPLITS,
  type Split,
  type SplitAssignment,
  type SplitCounts,
  type StudyResults,
  type Topic,
  UNUSED_REASONS,
  type UnusedReason,
} from "./results.ts";

/** The fields of a discussion that splitting requires. It omits the text, so that a whole corpus fits in memory. */
export interface DiscussionSummary extends Pick<Discussion, "id" | "created" | "meta"> {
  /** Equal for copies of a post. */
  postId: number;
  labelledCount: number;
  deltaCount: number;
}

interface PeriodSplit extends PeriodSplitMethod {
  /** For each discussion, whether it is in the test period. */
  isTest: boolean[];
}

const PAPER_SPLIT_DATE = "2015-05-08";
/** The fraction of discussions in the test period if neither a date nor the corpus's metadata defines it. */
const FALLBACK_TEST_FRACTION = 0.2;
const VALIDATION_FRACTION = 0.1;

/** Returns the labelled replies in the order in which `Model.scoreEach` scores them. */
export function getLabelledReplies(discussion: Discussion): Comment[] {
  return getChallengerReplies(discussion).flatMap(({ comment }) => (comment.delta === undefined ? [] : [comment]));
}

export function summarizeDiscussion(discussion: Discussion, postId: number): DiscussionSummary {
  const { id, created, meta } = discussion;
  const replies = getLabelledReplies(discussion);
  return {
    id,
    created,
    meta,
    postId,
    labelledCount: replies.length,
    deltaCount: replies.filter(({ delta }) => delta).length,
  };
}

/** Partitions `indices` into groups of discussions that have the same post, and preserves their order. */
export function groupByPost(indices: number[], summaries: Pick<DiscussionSummary, "postId">[]): number[][] {
  return [...Map.groupBy(indices, (index) => summaries[index].postId).values()];
}

/** Returns the members of the first `fraction` of `groups`. */
function selectLeadingGroups(groups: number[][], fraction: number): number[] {
  return groups.slice(0, Math.round(fraction * groups.length)).flat();
}

const hasBothValues = (flags: boolean[]): boolean => flags.includes(true) && flags.includes(false);

/**
 * Assigns each discussion to the training or test period. Uses the first method that leaves both periods nonempty:
 * the split date, `meta.split`, the most recent discussions, or a random sample of posts. An explicit `splitDate`
 * disables the other methods.
 */
export function splitPeriods(
  discussions: Pick<DiscussionSummary, "created" | "meta" | "postId">[],
  splitDate: string | undefined,
  seed: number,
): PeriodSplit {
  const timestamps = discussions.flatMap(({ created }) => created ?? []);
  const undatedCount = discussions.length - timestamps.length;
  const date = splitDate ?? PAPER_SPLIT_DATE;
  const isOnOrAfterDate = timestamps.map((seconds) => seconds >= Date.parse(date) / 1000);
  if (undatedCount === 0 && hasBothValues(isOnOrAfterDate)) {
    const description = `Discussions from ${date} on (UTC) are the test period.`;
    return { isTest: isOnOrAfterDate, method: "date", description };
  }
  const fallbackReason =
    undatedCount > 0
      ? `${timestamps.length > 0 ? `${undatedCount} of the` : "The"} discussions have no date`
      : `Every discussion is from ${isOnOrAfterDate[0] ? `${date} or later` : `before ${date}`}`;
  if (splitDate) {
    throw new ViewshiftError(
      `${fallbackReason}, so --split-date ${splitDate} cannot split the corpus. Change or omit the option.`,
    );
  }

  const isHeldOut = discussions.map(({ meta }) => meta?.split === "heldout");
  if (hasBothValues(isHeldOut)) {
    const description = `${fallbackReason}, so the corpus's own held-out part is the test set.`;
    return { isTest: isHeldOut, method: "marked", description };
  }

  const method = undatedCount === 0 && timestamps.some((seconds) => seconds !== timestamps[0]) ? "latest" : "random";
  const groups = shuffle(groupByPost(range(discussions.length), discussions), createRandom(seed));
  // A period must be contiguous in time, so copies of a post are not grouped. `assignSplits` omits the later copies.
  const candidates =
    method === "latest"
      ? groups
          .flat()
          .sort((a, b) => timestamps[b] - timestamps[a])
          .map((index) => [index])
      : groups;
  const testIndices = new Set(selectLeadingGroups(candidates, FALLBACK_TEST_FRACTION));
  const methodDescription =
    method === "latest"
      ? `the latest ${100 * FALLBACK_TEST_FRACTION}% are the test period`
      : `they are split at random by discussion, with ${100 * FALLBACK_TEST_FRACTION}% for testing`;
  return {
    isTest: discussions.map((_, index) => testIndices.has(index)),
    method,
    description: `${fallbackReason}, so ${methodDescription}.`,
  };
}

/**
 * Assigns each discussion to a split, with validation posts sampled from each topic separately. Copies of a post, which
 * must have the same topic, are never in different splits. If `discussionTopics` is undefined, all are in-domain.
 */
export function assignSplits(
  summaries: DiscussionSummary[],
  isTest: boolean[],
  discussionTopics: Topic[] | undefined,
  seed: number,
): SplitAssignment[] {
  const trainingPostIds = new Set(
    summaries.flatMap(({ postId, labelledCount }, index) => (labelledCount > 0 && !isTest[index] ? postId : [])),
  );
  const assignments = summaries.map(({ id, postId, labelledCount }, index): SplitAssignment => {
    const { topic = null, inDomain = true } = discussionTopics?.[index] ?? {};
    const assignment = { discussion: id, topic, part: null };
    if (labelledCount === 0) return { ...assignment, unused: "unlabelled" };
    if (!isTest[index]) return { ...assignment, ...(inDomain ? { part: "train" } : { unused: "crossDomainTraining" }) };
    if (trainingPostIds.has(postId)) return { ...assignment, unused: "duplicate" };
    return { ...assignment, part: inDomain ? "inDomain" : "crossDomain" };
  });
  const random = createRandom(seed);
  const trainingIndices = range(assignments.length).filter((index) => assignments[index].part === "train");
  for (const stratum of Map.groupBy(trainingIndices, (index) => assignments[index].topic).values()) {
    const groups = shuffle(groupByPost(stratum, summaries), random);
    for (const index of selectLeadingGroups(groups, VALIDATION_FRACTION)) assignments[index].part = "validation";
  }
  return assignments;
}

/** Counts every discussion once: in its split, or under the reason that it is unused. */
export function countSplits(
  summaries: DiscussionSummary[],
  assignments: SplitAssignment[],
): Pick<StudyResults, "table1" | "unused"> {
  const summariesByName = Map.groupBy(summaries, (_, index) => assignments[index].part ?? assignments[index].unused);
  const countMembers = (members: DiscussionSummary[] = []): SplitCounts => ({
    discussions: members.length,
    pairs: sum(members.map(({ labelledCount }) => labelledCount)),
    positives: sum(members.map(({ deltaCount }) => deltaCount)),
    withWinner: members.filter(({ deltaCount }) => deltaCount > 0).length,
    withLoser: members.filter(({ deltaCount, labelledCount }) => deltaCount < labelledCount).length,
  });
  const countByName = <Name extends Split | UnusedReason>(names: readonly Name[]): Record<Name, SplitCounts> => {
    const entries = names.map((name) => [name, countMembers(summariesByName.get(name))]);
    return Object.fromEntries(entries);
  };
  return { table1: countByName(SPLITS), unused: countByName(UNUSED_REASONS) };
}
