// The handcrafted features of a reply. docs/outputs.md defines them, and saved weights depend on their order.
import { mean, sum } from "../utils/arrays.ts";
import { addScaled, dot, normalizeL2 } from "../utils/vector-math.ts";
import type { EncodedSentence, FeatureFunctions } from "./encoded-sentence.ts";
import type { EncodedReply } from "./featurizer.ts";
import type { HolderText } from "./holder-text.ts";
import { computeOverlapMeasures, countShared } from "./overlap.ts";
import {
  countCategory,
  getIndexedSummary,
  type IndexedSummary,
  summarizeText,
  type TextSummary,
  toRate,
} from "./text-summary.ts";
import { createMark, type Word } from "./vocabulary.ts";
import type { WordCategory } from "./word-lists.ts";

/** Added to the number of distinct words in every mean over them. */
const MEAN_PSEUDOCOUNT = 5;
/** Added to a length before its logarithm, because among very short replies the longer ones do not win more often. */
const LENGTH_OFFSET = 20;
/** The cosine from which two sentences count as making the same point. */
const SIMILAR_COSINE = 0.5;
/** The mean cosine of adjacent sentences, used for a reply of one sentence. */
const TYPICAL_ADJACENT_COSINE = 0.3;
const NO_SENTENCES: EncodedSentence[] = [];

/** A reply and its post, each summarized as a whole. */
export interface TextContext {
  reply: EncodedReply;
  /** The reply's sentences, or the empty sentence if it has none. */
  sentences: readonly EncodedSentence[];
  post: HolderText;
  summary: TextSummary;
  postSummary: IndexedSummary;
  turnSummary: IndexedSummary;
  /** The sum of the sentence embeddings weighted by `getSentenceWeight`, normalized, and its former norm. */
  embedding: Float32Array;
  embeddingNorm: number;
  /** The cosines of `embedding` to the post's topic and to its first sentence. */
  topicCosine: number;
  titleCosine: number;
  overlaps: Record<"all" | "stop" | "content" | "turn", number[]>;
}

/** A reply with the intermediate values that its features and validators share. */
export interface ReplyContext extends TextContext {
  /** The total IDF of the reply's distinct words that are absent from the post. */
  novelty: number;
  /** Each reply sentence's maximum cosine to a post sentence. */
  maxCosines: number[];
  /** Each post sentence's maximum cosine to a reply sentence. */
  postMaxCosines: Float32Array;
}

export const getSentenceWeight = ({ words }: EncodedSentence): number => Math.sqrt(words.length + 1);

function computeOverlaps(reply: TextSummary, source: IndexedSummary): Record<"all" | "stop" | "content", number[]> {
  const [stop, content] = (["stopTerms", "contentTerms"] as const).map((terms) => [
    countShared(reply[terms], source.termSet),
    reply[terms].length,
    source[terms].length,
  ]);
  return {
    all: computeOverlapMeasures(stop[0] + content[0], stop[1] + content[1], stop[2] + content[2]),
    stop: computeOverlapMeasures(stop[0], stop[1], stop[2]),
    content: computeOverlapMeasures(content[0], content[1], content[2]),
  };
}

export function buildTextContext(reply: EncodedReply, post: HolderText, emptySentence: EncodedSentence): TextContext {
  const sentences = reply.sentences.length > 0 ? reply.sentences : [emptySentence];
  const summary = summarizeText(sentences);
  const postSummary = getIndexedSummary(post.sentences);
  const turnSummary = getIndexedSummary(reply.holderTurn?.sentences ?? NO_SENTENCES);
  const embedding = new Float32Array(post.topic.length);
  for (const sentence of sentences) addScaled(embedding, sentence.vector, getSentenceWeight(sentence));
  const embeddingNorm = Math.sqrt(dot(embedding, embedding));
  normalizeL2(embedding);
  const { all, stop, content } = computeOverlaps(summary, postSummary);
  return {
    reply,
    sentences,
    post,
    summary,
    postSummary,
    turnSummary,
    embedding,
    embeddingNorm,
    topicCosine: dot(embedding, post.topic),
    titleCosine: dot(embedding, post.sentences[0].vector),
    overlaps: { all, stop, content, turn: computeOverlaps(summary, turnSummary).all },
  };
}

export function buildReplyContext(reply: EncodedReply, post: HolderText, emptySentence: EncodedSentence): ReplyContext {
  const context = buildTextContext(reply, post, emptySentence);
  const postMaxCosines = new Float32Array(post.sentences.length).fill(-1);
  const maxCosines = context.sentences.map((sentence) => {
    const cosines = post.getProducts(sentence);
    let maxCosine = -1;
    for (let i = 0; i < postMaxCosines.length; i++) {
      if (cosines[i] > maxCosine) maxCosine = cosines[i];
      if (cosines[i] > postMaxCosines[i]) postMaxCosines[i] = cosines[i];
    }
    return maxCosine;
  });
  return Object.assign(context, {
    maxCosines,
    postMaxCosines,
    novelty: sumNovelty(context.summary.words, context.postSummary),
  });
}

/** The total IDF of the `words` that are absent from the post. */
function sumNovelty(words: Word[], { wordSet }: IndexedSummary): number {
  let total = 0;
  for (const word of words) if (!wordSet.has(word)) total += word.idf;
  return total;
}

/** The novelty per distinct word between two fractions of the reply's length. */
function computeSectionNovelty(context: ReplyContext, startFraction: number, endFraction: number): number {
  const { wordTerms } = context.summary;
  const words: Word[] = [];
  const mark = createMark();
  const end = Math.floor(endFraction * wordTerms.length);
  for (let i = Math.floor(startFraction * wordTerms.length); i < end; i++) {
    const word = wordTerms[i].word as Word;
    if (word.mark !== mark) words.push(word);
    word.mark = mark;
  }
  return sumNovelty(words, context.postSummary) / (words.length + MEAN_PSEUDOCOUNT);
}

function computeAdjacentCosine({ sentences }: ReplyContext): number {
  if (sentences.length < 2) return TYPICAL_ADJACENT_COSINE;
  return mean(sentences.slice(1).map(({ vector }, index) => dot(vector, sentences[index].vector)));
}

type ReplyFeature = FeatureFunctions<ReplyContext>[string];

const defineRate =
  (category: WordCategory, text: "summary" | "postSummary" | "turnSummary" = "summary"): ReplyFeature =>
  (context) =>
    toRate(countCategory(context[text], category), context[text]);

/** Tan et al.'s four measures. The count is on a log scale. */
const defineOverlaps = (
  name: string,
  key: keyof ReplyContext["overlaps"],
  source: string,
): FeatureFunctions<ReplyContext> => ({
  [`logShared${name}`]: ({ overlaps }) => Math.log1p(overlaps[key][0]),
  [`shared${name}OfReply`]: ({ overlaps }) => overlaps[key][1],
  [`shared${name}Of${source}`]: ({ overlaps }) => overlaps[key][2],
  [`shared${name}Jaccard`]: ({ overlaps }) => overlaps[key][3],
});

/** The groups are the names in `ReplyExplanation.inputs`. */
const REPLY_FEATURES = {
  length: {
    logWords: ({ summary }) => Math.log(summary.wordTerms.length + LENGTH_OFFSET),
    logSentences: ({ reply }) => Math.log1p(reply.sentences.length),
    logParagraphs: ({ summary }) => Math.log1p(summary.paragraphCount),
    logDistinctStopWords: ({ summary }) => Math.log(summary.stopTerms.length + LENGTH_OFFSET),
    logDistinctContentWords: ({ summary }) => Math.log(summary.contentTerms.length + LENGTH_OFFSET),
    typeTokenRatio: ({ summary }) => toRate(summary.stopTerms.length + summary.contentTerms.length, summary),
  },
  "new content": {
    logNovelty: (context) => Math.log(context.novelty + LENGTH_OFFSET),
    noveltyPerWord: (context) => context.novelty / (context.summary.words.length + MEAN_PSEUDOCOUNT),
    openingNovelty: (context) => computeSectionNovelty(context, 0, 0.25),
    closingNovelty: (context) => computeSectionNovelty(context, 0.75, 1),
    meanIdf: ({ summary: { words } }) =>
      words.reduce((total, { idf }) => total + idf, 0) / (words.length + MEAN_PSEUDOCOUNT),
  },
  "word overlap": {
    ...defineOverlaps("Words", "all", "Post"),
    ...defineOverlaps("StopWords", "stop", "Post"),
    ...defineOverlaps("ContentWords", "content", "Post"),
    sharedOfTitle: ({ summary, post }) => {
      const { contentTerms, termSet } = getIndexedSummary(getTitle(post));
      return countShared(summary.contentTerms, termSet) / (contentTerms.length + 1);
    },
  },
  style: {
    firstPersonSingularRate: defineRate("firstPersonSingular"),
    firstPersonPluralRate: defineRate("firstPersonPlural"),
    secondPersonRate: defineRate("secondPerson"),
    indefiniteArticleRate: defineRate("indefiniteArticles"),
    definiteArticleRate: defineRate("definiteArticles"),
    hedgeRate: defineRate("hedges"),
    exampleRate: defineRate("examples"),
    negationRate: defineRate("negations"),
    questionRate: defineRate("questionMarks"),
    exclamationRate: defineRate("exclamationMarks"),
    commaRate: defineRate("commas"),
    parenthesisRate: defineRate("parentheses"),
    logListItems: ({ sentences }) => Math.log1p(sentences.filter(({ kind }) => kind === "item").length),
  },
  similarity: {
    topicCosine: ({ topicCosine }) => topicCosine,
    titleCosine: ({ titleCosine }) => titleCosine,
    openingTopicCosine: ({ sentences, post }) => post.getTopicCosine(sentences[0]),
    closingTopicCosine: ({ sentences, post }) => post.getTopicCosine(sentences[sentences.length - 1]),
    meanMaxCosine: ({ maxCosines }) => mean(maxCosines),
    postMeanMaxCosine: ({ postMaxCosines }) => mean(postMaxCosines),
    logSimilarSentences: ({ maxCosines }) => Math.log1p(maxCosines.filter((cosine) => cosine > SIMILAR_COSINE).length),
    adjacentCosine: computeAdjacentCosine,
  },
  context: {
    isDirectReply: ({ reply: { depth = 1 } }) => depth === 1,
    logDepth: ({ reply: { depth = 1 } }) => Math.log(depth),
    logTurnWords: ({ turnSummary }) => Math.log1p(turnSummary.wordTerms.length),
    turnQuestionRate: defineRate("questionMarks", "turnSummary"),
    turnConcessionRate: defineRate("concessions", "turnSummary"),
    turnFirstPersonRate: defineRate("firstPersonSingular", "turnSummary"),
    turnSecondPersonRate: defineRate("secondPerson", "turnSummary"),
    ...defineOverlaps("TurnWords", "turn", "Turn"),
    earlierTurns: ({ reply }) => reply.earlierTurns?.length ?? 0,
    logEarlierWords: ({ reply: { earlierTurns = [] } }) =>
      Math.log1p(sum(earlierTurns.flat().map(({ words }) => words.length))),
  },
  post: {
    logPostWords: ({ postSummary }) => Math.log1p(postSummary.wordTerms.length),
    logPostParagraphs: ({ postSummary }) => Math.log1p(postSummary.paragraphCount),
    postFirstPersonSingularRate: defineRate("firstPersonSingular", "postSummary"),
    postFirstPersonPluralRate: defineRate("firstPersonPlural", "postSummary"),
    postSecondPersonRate: defineRate("secondPerson", "postSummary"),
    postHedgeRate: defineRate("hedges", "postSummary"),
    postQuestionRate: defineRate("questionMarks", "postSummary"),
  },
} satisfies Record<string, FeatureFunctions<ReplyContext>>;

const titleCache = new WeakMap<HolderText, EncodedSentence[]>();
const getTitle = (post: HolderText): EncodedSentence[] =>
  titleCache.getOrInsertComputed(post, () => post.sentences.slice(0, 1));

/** All reply features in column order. */
export const REPLY_FEATURE_COLUMNS = Object.entries<FeatureFunctions<ReplyContext>>(REPLY_FEATURES).flatMap(
  ([group, features]) => Object.entries(features).map(([name, compute]) => ({ group, name, compute })),
);
