import { PairTable } from "../utils/pair-table.ts";
import { TokenStore } from "../utils/token-store.ts";
import { NgramIndex, UNKNOWN } from "./ngram-index.ts";

/** `ids` has no repetitions, and is in no particular order. */
export interface SparseVector {
  ids: Int32Array;
  values: Float32Array;
}

/** The inner product of a sparse vector and a dense one. */
export function dotSparse({ ids, values }: SparseVector, weights: Float32Array): number {
  let total = 0;
  for (let i = 0; i < ids.length; i++) total += values[i] * weights[ids[i]];
  return total;
}

/** scikit-learn's default weighting: term frequency times smoothed IDF, L2-normalized. */
export class Tfidf {
  /** Tokens joined by a space. */
  readonly terms: string[];
  readonly idf: Float32Array;
  #index: NgramIndex | undefined;

  constructor(terms: string[], idf: Float32Array) {
    this.terms = terms;
    this.idf = idf;
  }

  get #trie(): NgramIndex {
    this.#index ??= new NgramIndex(this.terms);
    return this.#index;
  }

  /** The key of `token` for `transformNodes`. Callers can cache it. */
  getWordNode(token: string): number {
    return this.#trie.getWordNode(token);
  }

  transform(tokens: readonly string[]): SparseVector {
    return this.transformNodes(tokens.map((token) => this.#trie.getWordNode(token)));
  }

  transformNodes(wordNodes: ArrayLike<number>): SparseVector {
    const ids = this.#trie.countTerms(wordNodes).slice();
    const { counts } = this.#trie;
    const values = new Float32Array(ids.length);
    let squaredNorm = 0;
    for (let i = 0; i < ids.length; i++) squaredNorm += (counts[ids[i]] * this.idf[ids[i]]) ** 2;
    const scale = 1 / Math.sqrt(squaredNorm);
    for (let i = 0; i < ids.length; i++) values[i] = counts[ids[i]] * this.idf[ids[i]] * scale;
    return { ids, values };
  }
}

interface TermCount {
  term: string;
  count: number;
}

const MAX_NGRAM_LENGTH = 3;

function compareByFrequency(a: TermCount, b: TermCount): number {
  return b.count - a.count || (a.term < b.term ? -1 : 1);
}

/** Learns a `Tfidf` from training documents. The result does not depend on their order. */
export class NgramCounter {
  readonly #store = new TokenStore();

  /** Adds one document. Tokens must not contain spaces. */
  add(tokens: readonly string[]): void {
    this.#store.add(tokens);
  }

  /** Keeps the `ngrams` most frequent 1-3-grams of the `words` most frequent words. Ties go to the shorter, then the earlier in code-unit order. */
  fit({ words = 40_000, ngrams = 40_000 }: { words?: number; ngrams?: number } = {}): Tfidf {
    const store = this.#store;
    let selected = store.words.map((term, word) => ({ term, count: store.counts[word] }));
    selected = selected.sort(compareByFrequency).slice(0, Math.min(words, ngrams));
    for (let length = 2; length <= MAX_NGRAM_LENGTH; length++) {
      // The sort is stable, so the shorter terms precede longer terms of equal frequency.
      selected = [...selected, ...this.#countNgrams(selected, length, ngrams)]
        .sort((a, b) => b.count - a.count)
        .slice(0, ngrams);
    }

    const terms = selected.map(({ term }) => term);
    const index = new NgramIndex(terms);
    const documentFrequencies = new Float64Array(terms.length);
    store.forEachDocument(
      (word) => index.getWordNode(word),
      (document) => {
        for (const term of index.countTerms(document)) documentFrequencies[term]++;
      },
    );
    const idf = Float32Array.from(
      documentFrequencies,
      (count) => Math.log((1 + store.documentCount) / (1 + count)) + 1,
    );
    return new Tfidf(terms, idf);
  }

  /** The most frequent n-grams of one length. Only those whose prefix and suffix are `selected` can qualify. */
  #countNgrams(selected: TermCount[], length: number, maxCount: number): TermCount[] {
    const index = new NgramIndex(selected.map(({ term }) => term));
    const counts = new PairTable();
    this.#store.forEachDocument(
      (word) => index.getWordNode(word),
      (words) => {
        let prefix = UNKNOWN;
        for (let last = length - 2; last < words.length; last++) {
          let suffix = words[last - length + 2];
          for (let i = last - length + 3; i <= last; i++) suffix = index.getNextNode(suffix, words[i]);
          if (prefix !== UNKNOWN && suffix !== UNKNOWN) counts.add(prefix, words[last], 1);
          prefix = suffix;
        }
      },
    );

    // A histogram finds the frequency threshold, so that only candidates above it are converted to strings.
    const histogram = new Uint32Array(1 << 16);
    const addToHistogram = (count: number): number => histogram[Math.min(count, histogram.length - 1)]++;
    for (const { count } of selected) addToHistogram(count);
    counts.forEachEntry((_prefix, _word, count) => addToHistogram(count));
    let minFrequency = histogram.length;
    for (let cumulativeCount = 0; minFrequency > 1 && cumulativeCount < maxCount;)
      cumulativeCount += histogram[--minFrequency];

    const candidates: TermCount[] = [];
    const getTerm = (node: number): string => selected[index.getTermId(node)].term;
    counts.forEachEntry((prefix, word, count) => {
      if (count >= minFrequency) candidates.push({ term: `${getTerm(prefix)} ${getTerm(word)}`, count });
    });
    return candidates.sort(compareByFrequency);
  }
}
