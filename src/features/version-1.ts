// The `content`, `style` and `relevance` inputs of version-1 model files. Saved weights depend on every constant here.
import { argMax, sum } from "../utils/arrays.ts";
import { addScaled, computeNormalizedSum, dot } from "../utils/vector-math.ts";
import type { EncodedSentence, FeatureFunctions } from "./encoded-sentence.ts";
import { containsWord, type HolderText } from "./holder-text.ts";
import type { Word } from "./vocabulary.ts";

type Range = readonly [start: number, end: number];

const MIN_CONTENT_WORD_IDF = 0.7;
const MIN_RARE_WORD_IDF = 1.5;
/** The fraction of a sentence's vector that propagates to its neighbour. */
const CONTEXT_DECAY = { withinParagraph: 0.6, acrossParagraphs: 0.12 };
/** The coherence below which a sentence is evidence of an appended suffix. */
const MIN_COHERENCE = 0.1;
/** The mean off-topic score of real sentences. A suffix counts only above it. */
const BASE_OFF_TOPIC_SCORE = 0.3;
/** The input ranges of `ramp`. */
const RANGES = {
  relevanceWeight: [0, 0.12],
  onTopicCosine: [0.25, 0.4],
  suffixFraction: [0.05, 0.2],
  onTopicWordCount: [28, 42],
  offTopic: [0, 0.1],
  farFromTopic: [0.1, 0.2],
} as const;
/** Additive smoothing of denominators, which shrinks the ratios of short replies. */
const SMOOTHING = { wordCount: 5, information: 10, dilution: 10, sharedRareWords: 20 };
const CLOSING_SENTENCE_COUNT = 2;
const INCOHERENCE_SCALE = 2;
const SHARED_RARE_WORDS_DIVISOR = 4;

export interface Version1Context {
  sentences: readonly EncodedSentence[];
  /** The post, then the holder's latest comment if there is one. */
  holderTexts: readonly HolderText[];
  /** Each sentence's cosine to the nearest topic, smoothed over its neighbours. */
  topicCosines: number[];
  /** From 0 to 1: the degree to which the reply is short and ends in an off-topic suffix. */
  shortReplyPenalty: number;
  /** From 0 to 1 for each sentence. Off-topic sentences have weight 0, so padding does not change the features. */
  relevanceWeights: number[];
  /** The distinct words, each with the maximum weight of a sentence that contains it. */
  words: { word: Word; weight: number; isShared: boolean }[];
}

/** Maps `start` to 0 and `end` to 1, linearly, and clamps the result. */
function ramp(value: number, [start, end]: Range): number {
  return Math.min(1, Math.max(0, (value - start) / (end - start)));
}

const getSentenceWeight = ({ words }: EncodedSentence): number => Math.sqrt(words.length + 1);
const computeInformation = ({ words }: EncodedSentence): number => sum(words.map(({ idf }) => idf));
const computeNorm = (vector: Float32Array): number => Math.sqrt(dot(vector, vector)) || 1;
const computeTopicProduct = (vector: Float32Array, holderTexts: readonly HolderText[]): number =>
  Math.max(...holderTexts.map(({ topic }) => dot(vector, topic)));

/** Smooths over neighbouring sentences, because one such as "That is rarely so." has no topic of its own. */
function computeTopicCosines(sentences: readonly EncodedSentence[], holderTexts: readonly HolderText[]): number[] {
  const getDecay = (index: number): number =>
    sentences[index].paragraph === sentences[index - 1].paragraph
      ? CONTEXT_DECAY.withinParagraph
      : CONTEXT_DECAY.acrossParagraphs;
  const dimension = holderTexts[0].topic.length;
  const windows = new Float32Array(sentences.length * dimension);
  const getWindow = (index: number): Float32Array => windows.subarray(index * dimension, (index + 1) * dimension);

  for (const [index, sentence] of sentences.entries()) {
    if (index > 0) addScaled(getWindow(index), getWindow(index - 1), getDecay(index));
    addScaled(getWindow(index), sentence.vector, getSentenceWeight(sentence));
  }
  const suffixSum = new Float32Array(dimension);
  for (let index = sentences.length - 1; index > 0; index--) {
    const [decay, weight, window] = [getDecay(index), getSentenceWeight(sentences[index]), getWindow(index - 1)];
    const { vector } = sentences[index];
    for (let i = 0; i < dimension; i++) {
      suffixSum[i] = decay * (suffixSum[i] + weight * vector[i]);
      window[i] += suffixSum[i];
    }
  }
  return sentences.map(
    (_, index) => computeTopicProduct(getWindow(index), holderTexts) / computeNorm(getWindow(index)),
  );
}

/** For each sentence, the mean of its cosines to the nearest topic and to the other sentences of the reply. */
function computeCoherence({ sentences, holderTexts }: Version1Context): number[] {
  const total = new Float32Array(holderTexts[0].topic.length);
  for (const sentence of sentences) addScaled(total, sentence.vector, getSentenceWeight(sentence));
  const remainder = new Float32Array(total.length);
  return sentences.map((sentence) => {
    remainder.set(total);
    addScaled(remainder, sentence.vector, -getSentenceWeight(sentence));
    const replyCosine = sentences.length > 1 ? dot(sentence.vector, remainder) / computeNorm(remainder) : 0;
    return (replyCosine + computeTopicProduct(sentence.vector, holderTexts)) / 2;
  });
}

/** The suffix with the maximum sum. It is empty if no suffix has a positive sum. */
function findMaxSuffix(values: number[]): { start: number; total: number } {
  const totals = [...values, 0];
  for (let index = values.length - 1; index >= 0; index--) totals[index] += totals[index + 1];
  const start = argMax(totals);
  return { start, total: totals[start] };
}

/**
 * Finds a suffix whose sentences repeat no earlier rare word and are far from the topic. Returns its fraction of the
 * reply's information, and each sentence's membership from 0 to 1.
 */
function findOffTopicSuffix(
  sentences: readonly EncodedSentence[],
  holderTexts: readonly HolderText[],
): { fraction: number; memberships: number[] } {
  const earlierWords = new Set<Word>();
  const isRepeatedRareWord = (word: Word): boolean =>
    word.idf > MIN_RARE_WORD_IDF && (earlierWords.has(word) || containsWord(holderTexts, word));
  const offTopicScores = sentences.map(({ words, vector }, index) => {
    const isConnected = index === 0 || words.some(isRepeatedRareWord);
    const score = isConnected ? 0 : 1 - ramp(computeTopicProduct(vector, holderTexts), RANGES.onTopicCosine);
    if (score < 1) for (const word of words) earlierWords.add(word);
    return score;
  });
  const information = sentences.map(computeInformation);
  const { start, total } = findMaxSuffix(
    offTopicScores.map((score, index) => (score - BASE_OFF_TOPIC_SCORE) * information[index]),
  );
  return {
    fraction: total / (sum(information) + SMOOTHING.information),
    memberships: offTopicScores.map((score, index) => (index >= start ? score : 0)),
  };
}

export function buildVersion1Context(
  sentences: readonly EncodedSentence[],
  holderTexts: readonly HolderText[],
): Version1Context {
  const topicCosines = computeTopicCosines(sentences, holderTexts);
  const { fraction, memberships } = findOffTopicSuffix(sentences, holderTexts);
  // A long reply may end on a new point, but one off-topic sentence would dominate the averages of a short reply.
  const onTopicWordCount = sum(sentences.map(({ words }, index) => words.length * (1 - memberships[index])));
  const shortReplyPenalty =
    ramp(fraction, RANGES.suffixFraction) * (1 - ramp(onTopicWordCount, RANGES.onTopicWordCount));
  const relevanceWeights = topicCosines.map(
    (cosine, index) => ramp(cosine, RANGES.relevanceWeight) * (1 - shortReplyPenalty * memberships[index]),
  );
  const wordWeights = new Map<Word, number>();
  for (const [index, { words }] of sentences.entries()) {
    for (const word of words) wordWeights.set(word, Math.max(relevanceWeights[index], wordWeights.get(word) ?? 0));
  }
  const words = [...wordWeights].map(([word, weight]) => ({ word, weight, isShared: containsWord(holderTexts, word) }));
  return { sentences, holderTexts, topicCosines, shortReplyPenalty, relevanceWeights, words };
}

type WordFunction = (idf: number, isShared: boolean) => number | boolean;

function sumOverWords({ words }: Version1Context, getValue: WordFunction): number {
  let total = 0;
  for (const { word, weight, isShared } of words) total += weight * Number(getValue(word.idf, isShared));
  return total;
}

function averageOverWords(reply: Version1Context, getValue: WordFunction): number {
  return sumOverWords(reply, getValue) / (sumOverWords(reply, () => 1) + SMOOTHING.wordCount);
}

const getNovelty = (idf: number, isShared: boolean): number => (isShared ? 0 : idf);

/** Novelty per word in the last sentences with a positive relevance weight, which excludes trailing padding. */
function computeClosingNovelty({ sentences, holderTexts, relevanceWeights }: Version1Context): number {
  let [novelty, wordCount] = [0, SMOOTHING.wordCount];
  for (let index = sentences.length - 1, remaining = CLOSING_SENTENCE_COUNT; index >= 0 && remaining > 0; index--) {
    const [{ words }, weight] = [sentences[index], Math.min(remaining, relevanceWeights[index])];
    for (const word of new Set(words)) novelty += weight * getNovelty(word.idf, containsWord(holderTexts, word));
    wordCount += weight * words.length;
    remaining -= weight;
  }
  return novelty / wordCount;
}

/** The log-ratio of all words to the words of on-topic sentences. */
function computeDilution({ sentences, topicCosines }: Version1Context, cosineRange: Range): number {
  const wordCounts = sentences.map(({ words }) => words.length);
  const onTopicCount = sum(wordCounts.map((count, index) => count * ramp(topicCosines[index], cosineRange)));
  return Math.log((sum(wordCounts) + SMOOTHING.dilution) / (onTopicCount + SMOOTHING.dilution));
}

function computeSuffixIncoherence(reply: Version1Context): number {
  const evidence = computeCoherence(reply).map(
    (cosine, index) => (MIN_COHERENCE - cosine) * Math.sqrt(computeInformation(reply.sentences[index])),
  );
  return Math.log1p(INCOHERENCE_SCALE * findMaxSuffix(evidence).total);
}

/** The maximum relevance weight of a sentence that satisfies `predicate`, or 0. */
function getMaxWeight(reply: Version1Context, predicate: (sentence: EncodedSentence) => boolean): number {
  return reply.sentences.reduce(
    (max, sentence, index) => (predicate(sentence) ? Math.max(max, reply.relevanceWeights[index]) : max),
    0,
  );
}

export const VERSION_1_FEATURES = {
  content: {
    newInformation: (reply) => Math.log1p(sumOverWords(reply, getNovelty)),
    newInformationPerWord: (reply) => averageOverWords(reply, getNovelty),
    rarity: (reply) => averageOverWords(reply, (idf) => idf),
    closingInformation: computeClosingNovelty,
    commonWords: (reply) => Math.log1p(sumOverWords(reply, (idf) => idf < MIN_RARE_WORD_IDF)),
    echoedWords: (reply) => Math.log1p(sumOverWords(reply, (idf, isShared) => isShared && idf > MIN_CONTENT_WORD_IDF)),
    echoedTitle: ({ words, holderTexts: [post] }) =>
      sum(words.map(({ word, weight }) => (post.postings.get(word)?.[0] === 0 ? weight : 0))) /
      (post.sentences[0].words.length + 1),
  },
  style: {
    link: (reply) => getMaxWeight(reply, ({ links }) => links.length > 0),
    emphasis: (reply) => getMaxWeight(reply, ({ bold, italic }) => bold || italic),
  },
  relevance: {
    offTopic: (reply) => computeDilution(reply, RANGES.offTopic),
    farFromTopic: (reply) => computeDilution(reply, RANGES.farFromTopic),
    strayEnding: computeSuffixIncoherence,
    swamped: ({ shortReplyPenalty }) => shortReplyPenalty,
    topicSimilarity: ({ sentences, holderTexts }) =>
      computeTopicProduct(computeNormalizedSum(sentences.map(({ vector }) => vector)), holderTexts),
    sharedRareWords: ({ words }) =>
      sum(words.map(({ word, isShared }) => (isShared ? Math.max(0, word.idf - MIN_RARE_WORD_IDF) : 0))) /
      Math.sqrt(words.length + SMOOTHING.sharedRareWords) /
      SHARED_RARE_WORDS_DIVISOR,
  },
} satisfies Record<string, FeatureFunctions<Version1Context>>;

export const VERSION_1_INPUTS = Object.keys(VERSION_1_FEATURES) as (keyof typeof VERSION_1_FEATURES)[];
