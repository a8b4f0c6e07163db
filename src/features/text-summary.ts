import type { EncodedSentence } from "./encoded-sentence.ts";
import { createMark, type Term, type Word } from "./vocabulary.ts";
import { CATEGORY_INDICES, type WordCategory } from "./word-lists.ts";

/** Added to the word count in every rate, so that the rates of a very short text are near 0. */
const RATE_PSEUDOCOUNT = 10;
const CATEGORY_COUNT = Object.keys(CATEGORY_INDICES).length;
const STOP_WORD_MASK = 1 << CATEGORY_INDICES.stopWords;

/** The token counts of a text. */
export interface TextSummary {
  /** The word tokens in order, without URLs. */
  wordTerms: Term[];
  /** These three have no repetitions. */
  stopTerms: Term[];
  contentTerms: Term[];
  words: Word[];
  categoryCounts: number[];
  paragraphCount: number;
}

/** The summary of a text that replies are compared with. */
export interface IndexedSummary extends TextSummary {
  termSet: Set<Term>;
  wordSet: Set<Word>;
}

const summaryCache = new WeakMap<readonly EncodedSentence[], IndexedSummary>();

/** Summarizes a post or a turn. The result is cached, because it is the context of many replies. */
export function getIndexedSummary(sentences: readonly EncodedSentence[]): IndexedSummary {
  return summaryCache.getOrInsertComputed(sentences, () => {
    const summary = summarizeText(sentences);
    return {
      ...summary,
      termSet: new Set(summary.stopTerms.concat(summary.contentTerms)),
      wordSet: new Set(summary.words),
    };
  });
}

export function summarizeText(sentences: readonly EncodedSentence[]): TextSummary {
  const wordTerms: Term[] = [];
  const stopTerms: Term[] = [];
  const contentTerms: Term[] = [];
  const words: Word[] = [];
  const categoryCounts = new Array<number>(CATEGORY_COUNT).fill(0);
  const mark = createMark();
  let paragraphCount = 0;
  for (let index = 0; index < sentences.length; index++) {
    if (index === 0 || sentences[index].paragraph !== sentences[index - 1].paragraph) paragraphCount++;
    for (const term of sentences[index].terms) {
      const { categoryMask, word } = term;
      for (let mask = categoryMask; mask !== 0; mask &= mask - 1) categoryCounts[31 - Math.clz32(mask & -mask)]++;
      if (!word) continue;
      wordTerms.push(term);
      if (term.mark === mark) continue;
      term.mark = mark;
      (categoryMask & STOP_WORD_MASK ? stopTerms : contentTerms).push(term);
      if (word.mark !== mark) words.push(word);
      word.mark = mark;
    }
  }
  return { wordTerms, stopTerms, contentTerms, words, categoryCounts, paragraphCount };
}

export function countCategory({ categoryCounts }: TextSummary, category: WordCategory): number {
  return categoryCounts[CATEGORY_INDICES[category]];
}

/** Divides `count` by the text's smoothed word count. */
export function toRate(count: number, { wordTerms }: TextSummary): number {
  return count / (wordTerms.length + RATE_PSEUDOCOUNT);
}
