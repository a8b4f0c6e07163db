import { isWord } from "./document-frequency.ts";
import type { TokenizedSentence } from "./encoded-sentence.ts";

/** A block quote of the post, and the paragraph that follows it. */
export interface Quote<S> {
  /** Indices into the post's sentences. */
  quotedIndices: number[];
  answer: S[];
}

/** Quotes are often trimmed or retyped, so a match needs only this fraction of the shorter sentence's trigrams. */
const MIN_SHARED_FRACTION = 0.6;
const MIN_SHARED_COUNT = 2;
/** A sentence is a copy if at most this fraction of its trigrams is absent from the post. */
export const MAX_NEW_FRACTION = 0.25;
/** A frequent trigram identifies no sentence, and an unbounded postings list would make matching quadratic. */
const MAX_POSTINGS = 8;
/** Three ids in this range fit in a double. Beyond it ids wrap around, which very rarely matches a wrong trigram. */
const WORD_ID_RANGE = 2 ** 17;

/** Matches reply sentences to a post's sentences by their word trigrams. */
export class QuoteFinder {
  readonly #trigramCounts: number[];
  readonly #postings = new Map<number, number[]>();
  /** Words are numbered as they are seen, so that a trigram is a number and not a string. */
  readonly #wordIds = new Map<string, number>();

  constructor(post: readonly TokenizedSentence[]) {
    this.#trigramCounts = post.map((sentence, index) => {
      const trigrams = this.#extractTrigrams(sentence);
      for (const trigram of trigrams) {
        const indices = this.#postings.getOrInsert(trigram, []);
        if (indices.length < MAX_POSTINGS) indices.push(index);
      }
      return trigrams.size;
    });
  }

  #extractTrigrams({ tokens }: TokenizedSentence): Set<number> {
    const ids = tokens
      .filter(isWord)
      .map((word) => this.#wordIds.getOrInsert(word, this.#wordIds.size) % WORD_ID_RANGE);
    const trigrams = new Set<number>();
    for (let i = 2; i < ids.length; i++)
      trigrams.add((ids[i - 2] * WORD_ID_RANGE + ids[i - 1]) * WORD_ID_RANGE + ids[i]);
    return trigrams;
  }

  /** The indices of the post sentences that contain most of `sentence`, or most of which it contains. */
  findSources(sentence: TokenizedSentence): number[] {
    const trigrams = this.#extractTrigrams(sentence);
    const sharedCounts = new Map<number, number>();
    for (const trigram of trigrams) {
      for (const index of this.#postings.get(trigram) ?? [])
        sharedCounts.set(index, (sharedCounts.get(index) ?? 0) + 1);
    }
    const getThreshold = (count: number): number =>
      Math.max(
        MIN_SHARED_FRACTION * Math.min(count, trigrams.size),
        Math.min(MIN_SHARED_COUNT, Math.max(count, trigrams.size)),
      );
    return [...sharedCounts].flatMap(([index, count]) =>
      count >= getThreshold(this.#trigramCounts[index]) ? index : [],
    );
  }

  /** Whether `sentence` is copied from the post, with or without quote markup. */
  isCopy(sentence: TokenizedSentence): boolean {
    const trigrams = this.#extractTrigrams(sentence);
    let newCount = 0;
    for (const trigram of trigrams) {
      if (!this.#postings.has(trigram) && ++newCount > MAX_NEW_FRACTION * trigrams.size) return false;
    }
    return trigrams.size > 0;
  }

  findQuotes<S extends TokenizedSentence>(reply: readonly S[]): Quote<S>[] {
    const quotes: Quote<S>[] = [];
    for (let index = 0; index < reply.length;) {
      const quotedIndices = new Set<number>();
      for (; reply[index]?.quoted; index++)
        for (const source of this.findSources(reply[index])) quotedIndices.add(source);
      const start = index;
      while (index < reply.length && !reply[index].quoted && reply[index].paragraph === reply[start].paragraph) index++;
      if (quotedIndices.size > 0) quotes.push({ quotedIndices: [...quotedIndices], answer: reply.slice(start, index) });
    }
    return quotes;
  }
}
