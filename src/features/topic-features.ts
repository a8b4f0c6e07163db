// Evidence that a reply, or a span of it, is about something other than its discussion.
import { mean } from "../utils/arrays.ts";
import { addScaled, dot } from "../utils/vector-math.ts";
import { containsWord, type HolderText } from "./holder-text.ts";
import { getSentenceWeight, type ReplyContext, type TextContext } from "./reply-features.ts";
import { getIndexedSummary } from "./text-summary.ts";
import { createMark, type Word } from "./vocabulary.ts";

/** A shared word is evidence of a shared topic by the amount that its IDF exceeds this. */
const MIN_TOPICAL_IDF = 0.5;
/** A shorter post shares fewer words with its replies, but that allowance is not extrapolated below this length. */
const MIN_POST_WORD_COUNT = 200;
/** Without this lower bound, one barely topical word would be all the content of a reply that has only common words. */
const MIN_TOTAL_INFORMATION = 1;

/** A part of a reply that a classifier judges. */
export interface Span {
  /** The span's fraction of the reply's content. */
  fraction: number;
  features: number[];
}

interface TopicSpan extends Span {
  /** Sentence indices. `end` is exclusive. */
  start: number;
  end: number;
}

const getTopicWeight = ({ idf }: Word): number => Math.max(0, idf - MIN_TOPICAL_IDF);
const getHolderTexts = ({ post, reply }: TextContext): HolderText[] =>
  reply.holderTurn ? [post, reply.holderTurn] : [post];
const computeTurnCosine = ({ embedding, reply }: TextContext): number =>
  reply.holderTurn ? dot(embedding, reply.holderTurn.topic) : Number.NEGATIVE_INFINITY;

/** Each similarity is also multiplied by the log of the total topic weight, since more rare words give stronger evidence. */
function crossWithInformation(similarities: number[], information: number): number[] {
  const logInformation = Math.log1p(information);
  const features = [logInformation];
  for (const similarity of similarities) features.push(similarity, similarity * logInformation);
  return features;
}

export function computeTopicFeatures(context: ReplyContext): number[] {
  const { summary, maxCosines, reply, postSummary } = context;
  const holderTexts = getHolderTexts(context);
  const earlierWords = (reply.earlierTurns ?? []).map((turn) => getIndexedSummary(turn).wordSet);
  let [sharedWeight, information] = [0, 0];
  for (const word of summary.words) {
    if (word.idf <= MIN_TOPICAL_IDF) continue;
    information += getTopicWeight(word);
    if (containsWord(holderTexts, word) || earlierWords.some((words) => words.has(word)))
      sharedWeight += getTopicWeight(word);
  }
  const similarities = [
    Math.max(context.topicCosine, computeTurnCosine(context)),
    context.titleCosine,
    maxCosines.reduce((a, b) => Math.max(a, b)),
    mean(maxCosines),
    Math.log1p(sharedWeight),
  ];
  return [
    ...crossWithInformation(similarities, information),
    Math.log1p(summary.wordTerms.length),
    Math.log(Math.max(MIN_POST_WORD_COUNT, postSummary.wordTerms.length)),
    Number((reply.depth ?? 1) > 1),
  ];
}

/** Cumulative sums over the first k sentences, for k from 0 to the sentence count. */
interface PrefixSums {
  wordCount: number[];
  /** The topic weight of words that the holder used. */
  holderWeight: number[];
  /** The topic weight of all words. */
  information: number[];
  /** The inner products of the weighted embedding sum with the holder's topic and with the whole reply's sum. */
  topicProduct: number[];
  totalProduct: number[];
  squaredNorm: number[];
}

/**
 * Returns every proper prefix and suffix of the reply and every inner paragraph, each with its similarities to the
 * holder's texts and to the rest of the reply. The time is linear in the reply's length.
 */
export function listTopicSpans(context: TextContext): TopicSpan[] {
  const { sentences, embedding, embeddingNorm } = context;
  const sentenceCount = sentences.length;
  if (sentenceCount < 2) return [];
  const holderTexts = getHolderTexts(context);
  const closestText = holderTexts[Number(computeTurnCosine(context) > context.topicCosine)];

  const sums: PrefixSums = {
    wordCount: [0],
    holderWeight: [0],
    information: [0],
    topicProduct: [0],
    totalProduct: [0],
    squaredNorm: [0],
  };
  const innerParagraphs: { start: number; end: number; squaredNorm: number }[] = [];
  const prefixVector = new Float32Array(embedding.length);
  let paragraphStart = 0;
  let vectorAtParagraphStart = prefixVector;
  const occurrences = new Map<Word, { first: number; last: number }>();
  for (let index = 0; index < sentenceCount; index++) {
    const sentence = sentences[index];
    if (index > 0 && sentence.paragraph !== sentences[index - 1].paragraph) {
      if (paragraphStart > 0) {
        const product = dot(prefixVector, vectorAtParagraphStart);
        const squaredNorm = sums.squaredNorm[index] + sums.squaredNorm[paragraphStart] - 2 * product;
        innerParagraphs.push({ start: paragraphStart, end: index, squaredNorm });
      }
      paragraphStart = index;
      vectorAtParagraphStart = prefixVector.slice();
    }
    const weight = getSentenceWeight(sentence);
    addScaled(prefixVector, sentence.vector, weight);
    let holderWeight = 0;
    let information = 0;
    for (const word of sentence.distinctWords) {
      if (word.idf <= MIN_TOPICAL_IDF) continue;
      information += getTopicWeight(word);
      if (containsWord(holderTexts, word)) holderWeight += getTopicWeight(word);
      else occurrences.getOrInsert(word, { first: index, last: index }).last = index;
    }
    sums.wordCount.push(sums.wordCount[index] + sentence.words.length);
    sums.holderWeight.push(sums.holderWeight[index] + holderWeight);
    sums.information.push(sums.information[index] + information);
    sums.topicProduct.push(sums.topicProduct[index] + weight * closestText.getTopicCosine(sentence));
    sums.totalProduct.push(dot(prefixVector, embedding) * embeddingNorm);
    sums.squaredNorm.push(dot(prefixVector, prefixVector));
  }

  const totalSquaredNorm = embeddingNorm ** 2;
  const createSpan = (start: number, end: number, squaredNorm: number, restWeight: number): TopicSpan => {
    const getSum = (values: number[]): number => values[end] - values[start];
    const [wordCount, totalProduct] = [getSum(sums.wordCount), getSum(sums.totalProduct)];
    const norm = Math.sqrt(Math.max(squaredNorm, 1e-6));
    const restNorm = Math.sqrt(Math.max(totalSquaredNorm - 2 * totalProduct + squaredNorm, 1e-6));
    const similarities = [
      getSum(sums.topicProduct) / norm,
      (totalProduct - squaredNorm) / (norm * restNorm),
      Math.log1p(getSum(sums.holderWeight) + restWeight),
    ];
    const totalWordCount = sums.wordCount[sentenceCount];
    const features = crossWithInformation(similarities, getSum(sums.information));
    features.push(Math.log1p(wordCount), Math.log1p(totalWordCount - wordCount));
    const fraction = getSum(sums.information) / Math.max(MIN_TOTAL_INFORMATION, sums.information[sentenceCount]);
    return { start, end, fraction, features };
  };

  // `weightChanges` is the difference array of the topic weight of the words that occur on both sides of a boundary.
  const weightChanges = new Array<number>(sentenceCount + 1).fill(0);
  for (const [word, { first, last }] of occurrences) {
    weightChanges[first + 1] += getTopicWeight(word);
    weightChanges[last + 1] -= getTopicWeight(word);
  }
  const spans: TopicSpan[] = [];
  for (let boundary = 1, crossingWeight = 0; boundary < sentenceCount; boundary++) {
    crossingWeight += weightChanges[boundary];
    const prefixSquaredNorm = sums.squaredNorm[boundary];
    const suffixSquaredNorm = totalSquaredNorm - 2 * sums.totalProduct[boundary] + prefixSquaredNorm;
    spans.push(
      createSpan(0, boundary, prefixSquaredNorm, crossingWeight),
      createSpan(boundary, sentenceCount, suffixSquaredNorm, crossingWeight),
    );
  }
  for (const { start, end, squaredNorm } of innerParagraphs) {
    let restWeight = 0;
    const mark = createMark();
    for (let index = start; index < end; index++) {
      for (const word of sentences[index].distinctWords) {
        if (word.idf <= MIN_TOPICAL_IDF || word.mark === mark) continue;
        word.mark = mark;
        const range = occurrences.get(word);
        if (range && (range.first < start || range.last >= end)) restWeight += getTopicWeight(word);
      }
    }
    spans.push(createSpan(start, end, squaredNorm, restWeight));
  }
  return spans;
}
