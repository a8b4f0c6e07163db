// A class-based bigram language model. Each frequent word is a class, and other words are grouped by their suffix.
import { sum } from "../utils/arrays.ts";
import { INT8_MAX } from "../utils/quantize.ts";
import { TokenStore } from "../utils/token-store.ts";

const MAX_WORD_CLASS_COUNT = 400;
const MAX_SUFFIX_CLASS_COUNT = 80;
/** A class with fewer occurrences has no reliable bigram counts. */
const MIN_CLASS_FREQUENCY = 20;
const SUFFIX_LENGTH = 2;
/** Added to the observed and the expected count of every bigram. */
const PSEUDOCOUNT = 2;
/** The stored integers are the log-ratios times this. */
const QUANTIZATION_SCALE = 20;

/** The class of the sentence boundary. */
export const BOUNDARY_CLASS = 0;
const UNKNOWN_CLASS = 1;
const RESERVED_CLASS_COUNT = 2;

const getSuffixKey = (word: string): string => `-${word.slice(-SUFFIX_LENGTH)}`;

export class BigramModel {
  /** The frequent words, then the suffixes with a leading hyphen. */
  readonly classNames: string[];
  /** A square matrix of quantized pointwise mutual information, with a row for the first class of the bigram. */
  readonly table: Int8Array;
  readonly classCount: number;
  readonly #classes: Map<string, number>;

  constructor(classNames: string[], createTable = (length: number): Int8Array => new Int8Array(length)) {
    this.classNames = classNames;
    this.classCount = classNames.length + RESERVED_CLASS_COUNT;
    this.table = createTable(this.classCount ** 2);
    this.#classes = new Map(classNames.map((name, index) => [name, index + RESERVED_CLASS_COUNT]));
  }

  getClass(word: string): number {
    return this.#classes.get(word) ?? this.#classes.get(getSuffixKey(word)) ?? UNKNOWN_CLASS;
  }

  /** log P(second | first) − log P(second): the evidence that two words are in a natural order rather than shuffled. */
  getLogRatio(firstClass: number, secondClass: number): number {
    return this.table[firstClass * this.classCount + secondClass] / QUANTIZATION_SCALE;
  }
}

function selectMostFrequent(counts: Iterable<[string, number]>, maxCount: number): string[] {
  const candidates = [...counts].filter(([, count]) => count >= MIN_CLASS_FREQUENCY);
  return candidates
    .sort(([, a], [, b]) => b - a)
    .slice(0, maxCount)
    .map(([name]) => name);
}

export class BigramCounter {
  readonly #store = new TokenStore();

  /** Adds the words of one sentence. */
  add(words: readonly string[]): void {
    this.#store.add(words);
  }

  fit(): BigramModel {
    const { words, counts } = this.#store;
    const frequentWords = new Set(
      selectMostFrequent(
        words.map((word, index) => [word, counts[index]]),
        MAX_WORD_CLASS_COUNT,
      ),
    );
    const suffixCounts = new Map<string, number>();
    for (const [index, word] of words.entries()) {
      if (!frequentWords.has(word))
        suffixCounts.set(getSuffixKey(word), (suffixCounts.get(getSuffixKey(word)) ?? 0) + counts[index]);
    }
    const model = new BigramModel([...frequentWords, ...selectMostFrequent(suffixCounts, MAX_SUFFIX_CLASS_COUNT)]);

    const { classCount, table } = model;
    const [bigramCounts, classCounts] = [new Float64Array(table.length), new Float64Array(classCount)];
    this.#store.forEachDocument(
      (word) => model.getClass(word),
      (classes) => {
        for (let i = 0; i <= classes.length; i++) {
          const first = classes[i - 1] ?? BOUNDARY_CLASS;
          bigramCounts[first * classCount + (classes[i] ?? BOUNDARY_CLASS)]++;
          classCounts[first]++;
        }
      },
    );
    const total = sum(classCounts) || 1;
    for (const [index, count] of bigramCounts.entries()) {
      const expectedCount = (classCounts[Math.floor(index / classCount)] * classCounts[index % classCount]) / total;
      const logRatio = Math.log((count + PSEUDOCOUNT) / (expectedCount + PSEUDOCOUNT));
      table[index] = Math.max(-INT8_MAX, Math.min(INT8_MAX, Math.round(logRatio * QUANTIZATION_SCALE)));
    }
    return model;
  }
}
