import { matmul } from "../autodiff/arithmetic.ts";
import { type CompiledGraph, compileGraph } from "../autodiff/compile.ts";
import { transpose } from "../autodiff/shapes.ts";
import { createInputFactory } from "../autodiff/tensor.ts";
import { listDocuments, type SegmentedDiscussion, type SegmentedReply } from "../corpus/segmentation.ts";
import type { Encoder } from "../encoders/encoder.ts";
import type { IgnoredSpan } from "../text/ignored-spans.ts";
import type { Sentence } from "../text/sentences.ts";
import { tokenize } from "../text/tokens.ts";
import { centreAndNormalize, getRow } from "../utils/vector-math.ts";
import type { EncodedSentence } from "./encoded-sentence.ts";
import { HolderText } from "./holder-text.ts";
import { MAX_NEW_FRACTION, type Quote, QuoteFinder } from "./quotes.ts";
import { getIndexedSummary } from "./text-summary.ts";
import { createMark, type Term, type TermLookup, type Word } from "./vocabulary.ts";
import { hasCategory } from "./word-lists.ts";

export interface EncodedReply extends Pick<SegmentedReply, "delta" | "depth" | "covariates"> {
  sentences: readonly EncodedSentence[];
  holderTurn?: HolderText;
  earlierTurns?: readonly (readonly EncodedSentence[])[];
  quotes?: readonly Quote<EncodedSentence>[];
  /** The sentences that deduplication dropped. */
  ignored?: readonly IgnoredSpan[];
}

export type VectorLookup = (text: string) => Float32Array;

/** Sentences per `encode` call: enough to use every core with a transformer, and few enough to bound memory. */
export const ENCODE_BATCH_SIZE = 4000;
/** The maximum size of the matrix of products between a post and its replies that is computed in one call. */
const MAX_PRODUCT_COUNT = 2 ** 24;

/** Embeds the distinct sentences of `discussions` in one call. Any other text maps to the zero vector. */
export async function embedDiscussions(
  discussions: readonly SegmentedDiscussion[],
  encoder: Encoder,
  meanVector?: Float32Array,
): Promise<VectorLookup> {
  const rowIndices = new Map<string, number>();
  for (const document of discussions.flatMap(listDocuments)) {
    for (const { text } of document) rowIndices.getOrInsert(text, rowIndices.size);
  }
  const matrix = await encoder.encode([...rowIndices.keys()]);
  const dimension = encoder.identity.width;
  if (meanVector?.some(Boolean)) {
    for (const index of rowIndices.values()) {
      centreAndNormalize(getRow(matrix, index, dimension), meanVector);
    }
  }
  return (text) => {
    const index = rowIndices.get(text);
    return index === undefined ? new Float32Array(dimension) : getRow(matrix, index, dimension);
  };
}

let productGraph: Promise<CompiledGraph> | undefined;

/** Returns the inner product of every vector of `left` with every vector of `right`, as a row-major matrix. */
async function multiplyVectors(left: Float32Array[], right: Float32Array[]): Promise<Float32Array> {
  if (!productGraph) {
    const createInput = createInputFactory();
    const [a, b] = ["left", "right"].map((name) => createInput(name, "float32", name, "dimension"));
    productGraph = compileGraph({ outputs: { products: matmul(a, transpose(b)) } });
  }
  const dimension = right[0].length;
  const stackRows = (rows: Float32Array[]): { data: Float32Array; dims: number[] } => {
    const data = new Float32Array(rows.length * dimension);
    for (let index = 0; index < rows.length; index++) data.set(rows[index], index * dimension);
    return { data, dims: [rows.length, dimension] };
  };
  return (await (await productGraph).run({ left: stackRows(left), right: stackRows(right) })).products.data;
}

/** The placeholder for an empty text, because max and softmax are undefined over zero sentences. */
const EMPTY_SENTENCE: Sentence = {
  text: "",
  start: 0,
  end: 0,
  quoted: false,
  paragraph: 0,
  kind: "prose",
  links: [],
  bold: false,
  italic: false,
};

/** A 52-bit hash of a sentence's words. The multipliers are arbitrary odd numbers. */
function hashWords({ terms }: EncodedSentence): number {
  let high = 0;
  let low = 0;
  for (const { isWord, id } of terms) {
    if (!isWord) continue;
    high = Math.imul(high ^ (high >>> 15), 0x9e3779b1) + id + 1;
    low = Math.imul(low ^ (low >>> 13) ^ (id + 1), 0x85ebca6b);
  }
  return (high & 0xfffff) * 2 ** 32 + (low >>> 0);
}

const countNegations = ({ terms }: EncodedSentence): number =>
  terms.filter(({ categoryMask }) => hasCategory(categoryMask, "negations")).length;

interface DeduplicatedText {
  sentences: EncodedSentence[];
  ignored: IgnoredSpan[];
}

/** Encodes the texts of one discussion. Each text is tokenized once. */
export class DiscussionFeaturizer {
  readonly post: HolderText;
  readonly emptySentence: EncodedSentence;
  readonly #textCache = new Map<readonly Sentence[], EncodedSentence[]>();
  readonly #commentCache = new Map<readonly Sentence[], DeduplicatedText>();
  readonly #holderTurnCache = new Map<readonly Sentence[], HolderText | undefined>();
  readonly #getVector: VectorLookup;
  readonly #getTerm: TermLookup;
  readonly #deduplicates: boolean;
  readonly #postHashes: Set<number>;
  readonly #postTerms: Set<Term>;
  #quoteFinderCache?: QuoteFinder;

  constructor(
    post: readonly Sentence[],
    getVector: VectorLookup,
    getTerm: TermLookup,
    { distinct }: { distinct: boolean },
  ) {
    this.#getVector = getVector;
    this.#getTerm = getTerm;
    this.#deduplicates = distinct;
    [this.emptySentence] = this.encodeText([EMPTY_SENTENCE]);
    this.post = new HolderText(post.length > 0 ? this.encodeText(post) : [this.emptySentence]);
    this.#postHashes = new Set(this.post.sentences.map(hashWords));
    this.#postTerms = getIndexedSummary(this.post.sentences).termSet;
  }

  encodeText(text: readonly Sentence[]): EncodedSentence[] {
    return this.#textCache.getOrInsertComputed(text, () =>
      text.map((sentence) => this.encodeSentence(sentence, this.#getVector(sentence.text))),
    );
  }

  encodeSentence(
    { text, start, end, quoted, paragraph, kind, links, bold, italic }: Sentence,
    vector: Float32Array,
    tokens: string[] = tokenize(text),
  ): EncodedSentence {
    const terms: Term[] = [];
    const words: Word[] = [];
    const distinctWords: Word[] = [];
    const mark = createMark();
    let categoryMask = 0;
    for (const token of tokens) {
      const term = this.#getTerm(token);
      const { word } = term;
      terms.push(term);
      categoryMask |= term.categoryMask;
      if (!word) continue;
      words.push(word);
      if (word.mark !== mark) distinctWords.push(word);
      word.mark = mark;
    }
    return {
      text,
      start,
      end,
      quoted,
      paragraph,
      kind,
      links,
      bold,
      italic,
      tokens,
      terms,
      words,
      distinctWords,
      categoryMask,
      vector,
    };
  }

  /** Encodes `replies`, and computes their cosines to the post's sentences in one matrix product. */
  async encodeReplies(replies: readonly SegmentedReply[]): Promise<EncodedReply[]> {
    const encodedReplies = replies.map((reply) => this.#encodeReply(reply));
    const texts = new Set(encodedReplies.flatMap(({ sentences, earlierTurns = [] }) => [sentences, ...earlierTurns]));
    const { basis, productCache } = this.post;
    const sentences = [...texts].flat().slice(0, MAX_PRODUCT_COUNT / basis.length);
    if (sentences.length === 0) return encodedReplies;
    const products = await multiplyVectors(
      sentences.map(({ vector }) => vector),
      basis,
    );
    for (const [index, sentence] of sentences.entries())
      productCache.set(sentence, getRow(products, index, basis.length));
    return encodedReplies;
  }

  #encodeReply({ sentences, delta, depth, holderTurn, earlierTurns, covariates }: SegmentedReply): EncodedReply {
    const { sentences: distinctSentences, ignored } = this.#encodeComment(sentences);
    return {
      sentences: distinctSentences,
      ignored,
      delta,
      depth,
      covariates,
      holderTurn: holderTurn && this.#encodeHolderTurn(holderTurn),
      earlierTurns: earlierTurns.map((turn) => this.#encodeComment(turn).sentences).filter((turn) => turn.length > 0),
      quotes: sentences.some(({ quoted }) => quoted) ? this.#quoteFinder.findQuotes(this.encodeText(sentences)) : [],
    };
  }

  get #quoteFinder(): QuoteFinder {
    this.#quoteFinderCache ??= new QuoteFinder(this.post.sentences);
    return this.#quoteFinderCache;
  }

  /** With `distinct`, drops quotes, copies of the post and repeated sentences. */
  #encodeComment(text: readonly Sentence[]): DeduplicatedText {
    return this.#commentCache.getOrInsertComputed(text, () => {
      if (!this.#deduplicates) return { sentences: this.encodeText(text), ignored: [] };
      const result: DeduplicatedText = { sentences: [], ignored: [] };
      const seenHashes = new Set<number>();
      let previousSpan: IgnoredSpan | undefined;
      for (const sentence of this.encodeText(text)) {
        const reason = this.#getIgnoreReason(sentence, seenHashes);
        if (!reason) result.sentences.push(sentence);
        else if (previousSpan?.reason === reason) previousSpan.end = sentence.end;
        else result.ignored.push({ reason, start: sentence.start, end: sentence.end });
        previousSpan = reason && result.ignored.at(-1);
      }
      return result;
    });
  }

  #getIgnoreReason(sentence: EncodedSentence, seenHashes: Set<number>): IgnoredSpan["reason"] | undefined {
    if (sentence.quoted) return "quote";
    const hash = hashWords(sentence);
    if (this.#postHashes.has(hash) || this.#isNearCopy(sentence)) return "copy";
    if (seenHashes.has(hash)) return "repeat";
    seenHashes.add(hash);
    return undefined;
  }

  /** A sentence that negates the post's, or replaces one of its content words, is a rebuttal and not a copy. */
  #isNearCopy(sentence: EncodedSentence): boolean {
    let newWordCount = 0;
    for (const term of sentence.terms) {
      if (!term.word || this.#postTerms.has(term)) continue;
      if (!hasCategory(term.categoryMask, "stopWords") || ++newWordCount > MAX_NEW_FRACTION * sentence.words.length)
        return false;
    }
    if (!this.#quoteFinder.isCopy(sentence)) return false;
    const sources = this.#quoteFinder.findSources(sentence).map((index) => this.post.sentences[index]);
    return sources.length !== 1 || countNegations(sources[0]) === countNegations(sentence);
  }

  #encodeHolderTurn(text: readonly Sentence[]): HolderText | undefined {
    return this.#holderTurnCache.getOrInsertComputed(text, () => {
      const { sentences } = this.#encodeComment(text);
      return sentences.length > 0 ? new HolderText(sentences) : undefined;
    });
  }
}
