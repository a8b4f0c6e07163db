import { sum } from "../utils/arrays.ts";
import { computeFeatures, type EncodedSentence, type FeatureFunctions } from "./encoded-sentence.ts";
import type { Word } from "./vocabulary.ts";

interface SentenceContext {
  sentence: EncodedSentence;
  index: number;
  sentences: readonly EncodedSentence[];
  /** The words that occur in no earlier sentence. */
  newWords: Word[];
}

const NEGATION = /^(?:not?|never|nothing|none|nobody|cannot|\w+n't)$/;
const TYPICAL_LOG_WORD_COUNT = 2.8;
const MAX_SQUARED_DEVIATION = 4;

/** Position and form features of a holder's sentence. Attention reads them in addition to the sentence's embedding. */
export const SENTENCE_FEATURES: FeatureFunctions<SentenceContext> = {
  heading: ({ sentence }) => sentence.kind === "heading",
  length: ({ sentence }) => Math.log1p(sentence.words.length),
  oddLength: ({ sentence }) =>
    Math.min(MAX_SQUARED_DEVIATION, (Math.log1p(sentence.words.length) - TYPICAL_LOG_WORD_COUNT) ** 2),
  position: ({ index, sentences }) => index / sentences.length,
  offCentre: ({ index, sentences }) => (index / sentences.length - 0.5) ** 2,
  opening: ({ index }) => 1 / (1 + index),
  listItem: ({ sentence }) => sentence.kind === "item",
  quoted: ({ sentence }) => sentence.quoted,
  leadIn: ({ sentence }) => sentence.text.endsWith(":"),
  newContent: ({ newWords }) => Math.log1p(sum(newWords.map(({ idf }) => idf))),
  negation: ({ sentence }) => sentence.tokens.some((token) => NEGATION.test(token)),
  lastParagraph: ({ sentence, sentences }) => sentence.paragraph === sentences[sentences.length - 1].paragraph,
  opensParagraph: ({ sentence, index, sentences }) => sentence.paragraph !== sentences[index - 1]?.paragraph,
  closesParagraph: ({ sentence, index, sentences }) => sentence.paragraph !== sentences[index + 1]?.paragraph,
};

/** Returns one row of `SENTENCE_FEATURES` per sentence. */
export function computeSentenceFeatures(sentences: readonly EncodedSentence[]): number[][] {
  const seen = new Set<Word>();
  return sentences.map((sentence, index) => {
    const newWords = sentence.words.filter((word) => !seen.has(word) && seen.add(word));
    return computeFeatures(SENTENCE_FEATURES, { sentence, index, sentences, newWords });
  });
}
