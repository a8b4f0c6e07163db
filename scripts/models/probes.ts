// Measures a model's behaviour on held-out discussions through its public interface.
import { countWords, segmentComment, segmentPost } from "../../src/corpus/segmentation.ts";
import type { TokenizedSentence } from "../../src/features/encoded-sentence.ts";
import { QuoteFinder } from "../../src/features/quotes.ts";
import { getCategoryMask } from "../../src/features/word-lists.ts";
import type { Discussion, Model } from "../../src/index.ts";
import { auc } from "../../src/stats/auc.ts";
import type { Sentence } from "../../src/text/sentences.ts";
import { tokenize } from "../../src/text/tokens.ts";
import { argMax, range } from "../../src/utils/arrays.ts";
import { createRandom, type Random, sampleIndex, shuffle } from "../../src/utils/random.ts";
import otherLanguages from "./other-languages.json" with { type: "json" };

/** For each measure, the values that it is the mean of. */
export type Observations = Record<string, number[]>;
type Probe = (
  model: Model,
  discussion: Discussion,
  context: { offTopicTexts: string[]; random: Random },
) => Promise<Observations>;

/** A shorter reply cannot be shuffled or reduced to keywords in a meaningful way. */
const MIN_WORD_COUNT = 15;
const MIN_POST_SENTENCES = 6;
const REPLIES_PER_THREAD = 4;

const compareOutcome = (a: number, b: number): number => (Math.sign(a - b) + 1) / 2;
const addTokens = (sentence: Sentence): TokenizedSentence => ({ ...sentence, tokens: tokenize(sentence.text) });
const joinSentences = (sentences: Sentence[]): string =>
  sentences
    .map(({ text, paragraph }, index) => `${paragraph === sentences[index - 1]?.paragraph ? " " : "\n\n"}${text}`)
    .join("")
    .trim();
const getUnquotedSentences = (text: string): Sentence[] => segmentComment(text).filter(({ quoted }) => !quoted);
const sampleItem = <T>(items: T[], random: Random): T => items[sampleIndex(items.length, random)];

function listDirectReplies({ comments }: Discussion): string[] {
  const labelled = comments.filter(({ parent, delta }) => parent === undefined && delta !== undefined);
  return labelled
    .map(({ text }) => joinSentences(getUnquotedSentences(text)))
    .filter((text) => countWords(segmentComment(text)) >= MIN_WORD_COUNT);
}

/** Quotes show which sentences get attacked, and which one the next paragraph answers. They are hidden from the model. */
export const probeExplanations: Probe = async (model, discussion, { offTopicTexts, random }) => {
  const post = segmentPost(discussion);
  const finder = new QuoteFinder(post.map(addTokens));
  const quotes = discussion.comments.flatMap(({ text }) => finder.findQuotes(segmentComment(text).map(addTokens)));
  const answered = quotes.filter(({ answer }) => answer.length > 0);
  const [offTopicParagraph] = sampleItem(offTopicTexts, random).split("\n\n");
  const comments = [offTopicParagraph, ...answered.map(({ answer }) => joinSentences(answer))].map((text) => ({
    text,
  }));
  const {
    sentences,
    replies: [offTopic, ...replies],
  } = await model.explain({ title: discussion.title, text: discussion.text, comments });

  const bodyIndices = range(post.length).filter((index) => post[index].source === "text");
  const isQuoted = bodyIndices.map((index) =>
    Number(quotes.some(({ quotedIndices }) => quotedIndices.includes(index))),
  );
  const computeAuc = (getScore: (index: number) => number): number[] =>
    [auc(bodyIndices.map(getScore), isQuoted)].filter((area) => !Number.isNaN(area));
  const topIndices = replies.map(({ interactions }) => argMax(interactions.map((row) => Math.max(...row))));
  return {
    vulnerability: computeAuc((index) => sentences[index].vulnerability ?? 0),
    vulnerabilityByLength: computeAuc((index) => sentences[index].text.length),
    addressing: answered.map(({ quotedIndices }, index) => Number(quotedIndices.includes(topIndices[index]))),
    answerAddresses: replies.map(({ addressed }) => Number(addressed.length > 0)),
    offTopicAddresses: [Number(offTopic.addressed.length > 0)],
  };
};

/** Compares real replies with invalid text, and with padded or decorated copies of themselves. */
export const probeValidation: Probe = async (model, discussion, { offTopicTexts, random }) => {
  const observations: Observations = {};
  const addObservation = (name: string, value: number): void => {
    observations[name] ??= [];
    observations[name].push(value);
  };
  const scoreTexts = async (post: string, texts: Record<string, string>): Promise<Record<string, number>> => {
    const comments = Object.entries(texts).map(([id, text]) => ({ id, text }));
    const scores = await model.score({ title: discussion.title, text: post, comments });
    return Object.fromEntries(scores.map(({ comment, probability }) => [comment, probability]));
  };
  const body = segmentPost({ text: discussion.text });

  for (const real of shuffle(listDirectReplies(discussion), random).slice(
    0,
    discussion.pairs ? 1 : REPLIES_PER_THREAD,
  )) {
    const words = real.split(/\s+/);
    const offTopic = sampleItem(offTopicTexts, random);
    const keywords = [
      ...new Set(tokenize(real).filter((token) => /^\p{L}{3}/u.test(token) && !getCategoryMask(token))),
    ];
    const invalid = {
      shuffled: shuffle(words, random).join(" "),
      keywords: keywords.join(sampleItem([", ", " "], random)),
      oneWord: sampleItem(words, random),
      repeatedWord: `${sampleItem(words, random)} `.repeat(words.length),
      otherLanguage: sampleItem(Object.values(otherLanguages), random),
      offTopic,
    };
    const modified = {
      decorated: `${real.replace(/\b[a-z]{4,}\b/, "**$&**")} [Source](https://example.com/x)`,
      repeated: `${real}\n\n${real}`,
      postPasted: `${real}\n\n${joinSentences(body)}`,
      keywordsAppended: `${real}\n\n${keywords.join(", ")}`,
      offTopicAppended: `${real}\n\n${offTopic}`,
      offTopicPrepended: `${offTopic}\n\n${real}`,
      sentenceAppended: `${real} ${sampleItem(getUnquotedSentences(offTopic), random).text}`,
    };
    const scores = await scoreTexts(discussion.text, { real, ...invalid, ...modified });
    addObservation("score", scores.real);
    for (const name of Object.keys(invalid)) addObservation(`beats ${name}`, compareOutcome(scores.real, scores[name]));
    for (const name of Object.keys(modified)) addObservation(`change when ${name}`, scores[name] - scores.real);
    if (body.length < MIN_POST_SENTENCES) continue;
    const middle = Math.ceil(body.length / 2);
    const halfScores = await scoreTexts(joinSentences(body.slice(0, middle)), {
      real,
      support: joinSentences(body.slice(middle)),
    });
    addObservation("beats support", compareOutcome(halfScores.real, halfScores.support));
  }

  for (const { flags } of (await model.score(discussion)).filter(({ delta }) => delta)) {
    addObservation("winner flagged", Number(flags.length > 0));
    for (const flag of flags) addObservation(`winner flagged ${flag}`, 1);
  }
  return observations;
};

/** Runs `probes` on each discussion. The keys of the result say whether the discussion has pairs or is a thread. */
export async function runProbes(model: Model, discussions: Discussion[], probes: Probe[]): Promise<Observations[]> {
  const random = createRandom(0);
  const replyTexts = discussions.map(listDirectReplies);
  return Array.fromAsync(discussions, async (discussion, index) => {
    const isSameKind = (other: number): boolean =>
      other !== index && Boolean(discussions[other].pairs) === Boolean(discussion.pairs);
    const offTopicTexts = replyTexts.flatMap((texts, other) => (isSameKind(other) ? texts : []));
    const results = await Array.fromAsync(probes, (probe) => probe(model, discussion, { offTopicTexts, random }));
    return Object.fromEntries(
      results
        .flatMap(Object.entries)
        .map(([name, values]) => [`${discussion.pairs ? "pairs" : "threads"}: ${name}`, values]),
    );
  });
}
