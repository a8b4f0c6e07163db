// Section 3, Appendix A.1 and Figure 1: the topics of discussions, ranked by how often views change in each.
import type { Discussion } from "../corpus/discussion.ts";
import { groupDuplicates, hashPost } from "../corpus/duplicates.ts";
import { getExclusionReason } from "../corpus/forum.ts";
import { quantile, standardDeviation } from "../stats/descriptive.ts";
import { selectRows } from "../stats/sparse.ts";
import { buildDocumentTermMatrix, type DocumentTermMatrix } from "../stats/topics/document-term-matrix.ts";
import { fitLda, getTopWords, inferTopicProbabilities } from "../stats/topics/lda.ts";
import { argMax, mean, range } from "../utils/arrays.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { createRandom, shuffle } from "../utils/random.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { SplitAssignment, StudyResults, Topic } from "./results.ts";
import { checkSampleSize } from "./sample-size.ts";
import { PAPER_TOPIC_COUNT, type TopicSettings } from "./settings.ts";
import {
  assignSplits,
  countSplits,
  type DiscussionSummary,
  groupByPost,
  splitPeriods,
  summarizeDiscussion,
} from "./splits.ts";

export interface TopicAnalysis extends Pick<StudyResults, "split" | "topics" | "table1" | "unused"> {
  /** The reason that `topics` is null. In that case, every discussion is in-domain. */
  reason?: string;
  /** One entry per discussion, in corpus order. */
  assignments: SplitAssignment[];
}

export const MIN_DOCUMENTS_PER_TOPIC = 10;
/** The paper trains on its seven highest-ranked topics. */
const IN_DOMAIN_FRACTION = 7 / PAPER_TOPIC_COUNT;
/** A delta ratio from fewer labelled discussions is too noisy, so its topic ranks below all others. */
export const MIN_DISCUSSIONS_TO_RANK = 5;
const TOP_WORD_COUNT = 12;
const QUARTILES = [0.25, 0.5, 0.75];

/** Returns the text of the post and of each comment that is not excluded, for example as deleted or automated. */
export function getDiscussionTexts({ title = "", text, comments }: Discussion): string[] {
  return [
    `${title}\n${text}`,
    ...comments.filter((comment) => !getExclusionReason(comment)).map((comment) => comment.text),
  ];
}

/** Assigns each document to the topic whose probability has the highest z-score among the training documents. */
export function assignTopics(probabilities: Float64Array[], trainingIndices: number[]): number[] {
  const columns = range(probabilities[0].length).map((topic) =>
    trainingIndices.map((index) => probabilities[index][topic]),
  );
  const means = columns.map(mean);
  const deviations = columns.map(standardDeviation);
  const computeZScore = (probability: number, topic: number): number =>
    deviations[topic] > 0 ? (probability - means[topic]) / deviations[topic] : -Infinity;
  return probabilities.map((row) => argMax(row.map(computeZScore)));
}

/** Returns the delta ratio of each discussion that has a labelled reply, in ascending order. */
function computeDeltaRatios(summaries: DiscussionSummary[]): Float64Array {
  return Float64Array.from(
    summaries.filter(({ labelledCount }) => labelledCount > 0),
    ({ deltaCount, labelledCount }) => deltaCount / labelledCount,
  ).sort();
}

/** Returns the topics in descending order of delta ratio, and the topic of each discussion. */
async function fitRankedTopics(
  { vocabulary, counts }: DocumentTermMatrix,
  summaries: DiscussionSummary[],
  isTest: boolean[],
  settings: TopicSettings,
  reporter: Reporter,
): Promise<{ topics: Topic[]; discussionTopics: Topic[] }> {
  const trainingIndices = range(summaries.length).filter((index) => !isTest[index]);
  const sampleIndices = shuffle(trainingIndices, createRandom(settings.seed)).slice(0, settings.sample);
  const lda = await fitLda(selectRows(counts, sampleIndices), settings, reporter);
  const topicIds = assignTopics(inferTopicProbabilities(lda, counts), trainingIndices);
  // Copies of a post may have different comments. All take the first copy's topic, so that they are in one domain.
  const testIndices = range(summaries.length).filter((index) => isTest[index]);
  for (const group of groupByPost([...trainingIndices, ...testIndices], summaries))
    for (const index of group) topicIds[index] = topicIds[group[0]];
  const indicesByTopicId = Map.groupBy(range(summaries.length), (index) => topicIds[index]);

  const entries = getTopWords(lda, vocabulary, TOP_WORD_COUNT).map((words, topicId) => {
    const indices = indicesByTopicId.get(topicId) ?? [];
    const trainingSummaries = indices.filter((index) => !isTest[index]).map((index) => summaries[index]);
    const ratios = computeDeltaRatios(trainingSummaries);
    // The `topic` and `inDomain` fields are set below, after sorting.
    const topic: Topic = {
      topic: 0,
      words,
      inDomain: false,
      training: trainingSummaries.length,
      test: indices.length - trainingSummaries.length,
      deltaRatio:
        ratios.length > 0
          ? { mean: mean(ratios), quartiles: QUARTILES.map((probability) => quantile(ratios, probability)) }
          : null,
    };
    return { topic, isRankable: ratios.length >= MIN_DISCUSSIONS_TO_RANK, meanRatio: topic.deltaRatio?.mean ?? -1 };
  });
  const topics = entries
    .toSorted((a, b) => Number(b.isRankable) - Number(a.isRankable) || b.meanRatio - a.meanRatio)
    .map(({ topic }) => topic);
  const inDomainCount = Math.round(IN_DOMAIN_FRACTION * topics.length);
  for (const [index, topic] of topics.entries())
    Object.assign(topic, { topic: index + 1, inDomain: index < inDomainCount });
  return { topics, discussionTopics: topicIds.map((topicId) => entries[topicId].topic) };
}

/** Fits and ranks topics on the training period only, and derives the splits. Iterates `discussions` once. */
export async function analyzeTopics(
  discussions: AnyIterable<Discussion>,
  settings: TopicSettings,
  reporter: Reporter,
): Promise<TopicAnalysis> {
  const summaries: DiscussionSummary[] = [];
  const postHashes: number[][] = [];
  async function* streamDocuments(): AsyncGenerator<string> {
    for await (const discussion of discussions) {
      summaries.push(summarizeDiscussion(discussion, summaries.length));
      postHashes.push(hashPost(discussion));
      reporter.progress("Counting words in discussions", summaries.length);
      yield getDiscussionTexts(discussion).join("\n");
    }
  }
  const matrix = await buildDocumentTermMatrix(streamDocuments());
  for (const group of groupDuplicates(postHashes)) for (const index of group) summaries[index].postId = group[0];
  const { isTest, ...split } = splitPeriods(summaries, settings.splitDate, settings.seed);
  const skipped =
    checkSampleSize(
      `training discussions for ${settings.topics} topics`,
      isTest.filter((flag) => !flag).length,
      MIN_DOCUMENTS_PER_TOPIC * settings.topics,
    ) ?? checkSampleSize("words that tell discussions apart", matrix.vocabulary.length, settings.topics);
  const fit = skipped ? undefined : await fitRankedTopics(matrix, summaries, isTest, settings, reporter);
  const assignments = assignSplits(summaries, isTest, fit?.discussionTopics, settings.seed);
  return { split, topics: fit?.topics ?? null, ...skipped, ...countSplits(summaries, assignments), assignments };
}
