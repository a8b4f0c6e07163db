import type { BigramModel } from "./bigram-model.ts";
import { type DocumentFrequencies, isWord, stemToken } from "./document-frequency.ts";
import type { Tfidf } from "./tfidf.ts";
import { getCategoryMask } from "./word-lists.ts";

/** All inflections of a stem share one `Word`, so words compare by identity. */
export interface Word {
  /** Inverse document frequency: 0 if every training discussion has the word, about 7 if none of 1,000 has it. */
  idf: number;
  /** Scratch space for `createMark`. */
  mark: number;
}

/** An interned token with its entries in the vocabulary's tables. Terms compare by identity. */
export interface Term {
  text: string;
  id: number;
  isWord: boolean;
  /** Undefined for punctuation and URLs. */
  word: Word | undefined;
  ngramNode: number;
  bigramClass: number;
  categoryMask: number;
  /** Scratch space for `createMark`. */
  mark: number;
}

export type TermLookup = (token: string) => Term;

let lastMark = 0;

/**
 * Returns a value that no `mark` field has. A synchronous loop writes it to the terms or words that it visits, which
 * detects repetitions several times faster than a `Set`.
 */
export const createMark = (): number => ++lastMark;

/** A larger table is replaced before the next discussion, which bounds memory on an unbounded stream. */
const MAX_INTERNED_TERMS = 200_000;

interface InternTable {
  terms: Map<string, Term>;
  words: Map<string, Word>;
}

/** The unsupervised statistics of a model's training text. */
export class Vocabulary {
  readonly tfidf: Tfidf;
  readonly documentFrequencies: DocumentFrequencies;
  /** Subtracted from every embedding, so that unrelated sentences have a cosine near 0 with any encoder. */
  readonly meanVector: Float32Array;
  readonly bigrams: BigramModel;
  /** One table for each value of `isCounted`. */
  readonly #internTables = new Map<boolean, InternTable>();

  constructor(tfidf: Tfidf, documentFrequencies: DocumentFrequencies, meanVector: Float32Array, bigrams: BigramModel) {
    this.tfidf = tfidf;
    this.documentFrequencies = documentFrequencies;
    this.meanVector = meanVector;
    this.bigrams = bigrams;
  }

  /**
   * Returns the token lookup for one discussion. If that discussion `isCounted` in `documentFrequencies`, its counts
   * are subtracted (leave-one-out), so that IDF has the same distribution in training as on unseen discussions.
   */
  createLookup(isCounted: boolean): TermLookup {
    if ((this.#internTables.get(isCounted)?.terms.size ?? 0) > MAX_INTERNED_TERMS) this.#internTables.delete(isCounted);
    const table = this.#internTables.getOrInsertComputed(isCounted, () => ({ terms: new Map(), words: new Map() }));
    return (token) => table.terms.get(token) ?? this.#internToken(token, table, Number(isCounted));
  }

  #internToken(text: string, { terms, words }: InternTable, excludedCount: number): Term {
    const { counts, discussionCount } = this.documentFrequencies;
    const createWord = (stem: string): Word => {
      const frequency = Math.max(0, (counts.get(stem) ?? 0) - excludedCount);
      return { idf: Math.log((discussionCount - excludedCount + 1) / (frequency + 1)), mark: 0 };
    };
    const term = {
      text,
      id: terms.size,
      isWord: isWord(text),
      // A URL would otherwise count as a word with a high IDF.
      word: isWord(text) && !text.includes("/") ? words.getOrInsertComputed(stemToken(text), createWord) : undefined,
      ngramNode: this.tfidf.getWordNode(text),
      bigramClass: this.bigrams.getClass(text),
      categoryMask: getCategoryMask(text),
      mark: 0,
    };
    terms.set(text, term);
    return term;
  }
}
