import { addScaled, computeNormalizedSum, dot, normalizeL2 } from "../utils/vector-math.ts";
import type { EncodedSentence } from "./encoded-sentence.ts";
import type { Word } from "./vocabulary.ts";

/** The similarity features of a sentence pair, in column order. */
export const SIMILARITY_NAMES = ["cosine", "cosineApartFromTopic", "sharedWords"] as const;

// Saved models depend on these constants.
/** Scales cosines to the range of the other features. */
const COSINE_SCALE = 5;
/** The fraction of the text's mean vector that `cosineApartFromTopic` subtracts from both sentences. */
const MEAN_VECTOR_FRACTION = 0.7;
/** The extra weight of the first sentence, usually the title, in the topic vector. */
const FIRST_SENTENCE_WEIGHT = 0.4;
/** Added to a shared word's IDF, so that frequent words contribute too. */
const SHARED_WORD_BASE_WEIGHT = 0.3;

/** The post or one of the holder's comments, indexed for comparison with reply sentences. */
export class HolderText {
  readonly sentences: readonly EncodedSentence[];
  /** An inverted index: the indices of the sentences that contain each word. */
  readonly postings = new Map<Word, number[]>();
  /** A unit vector. */
  readonly topic: Float32Array;
  /** The vectors that reply sentences are multiplied with: each sentence's, then `topic`, then the scaled mean. */
  readonly basis: Float32Array[];
  /** The inner products of a sentence with `basis`. The featurizer fills this in bulk for the post. */
  readonly productCache = new Map<EncodedSentence, Float32Array>();
  readonly #meanProducts: Float64Array;
  readonly #squaredMeanNorm: number;
  /** The reciprocal norm of each sentence's vector minus the scaled mean. */
  readonly #inverseNorms: Float64Array;
  readonly #sharedWeights: Float32Array;

  constructor(sentences: readonly EncodedSentence[]) {
    this.sentences = sentences;
    const vectors = sentences.map(({ vector }) => vector);
    this.topic = computeNormalizedSum(vectors);
    addScaled(this.topic, vectors[0], FIRST_SENTENCE_WEIGHT);
    normalizeL2(this.topic);

    const meanVector = new Float32Array(this.topic.length);
    for (const vector of vectors) addScaled(meanVector, vector, MEAN_VECTOR_FRACTION / vectors.length);
    this.basis = [...vectors, this.topic, meanVector];
    this.#squaredMeanNorm = dot(meanVector, meanVector);
    this.#meanProducts = Float64Array.from(vectors, (vector) => dot(vector, meanVector));
    this.#inverseNorms = this.#meanProducts.map((product) => this.#getInverseNorm(product));
    this.#sharedWeights = new Float32Array(sentences.length);
    for (const [index, { distinctWords }] of sentences.entries()) {
      for (const word of distinctWords) this.postings.getOrInsert(word, []).push(index);
    }
  }

  /** The inner products of `other` with `basis`. The first `sentences.length` are its cosines to the sentences. */
  getProducts(other: EncodedSentence): Float32Array {
    let products = this.productCache.get(other);
    if (products) return products;
    products = new Float32Array(this.basis.length);
    for (let i = 0; i < products.length; i++) products[i] = dot(this.basis[i], other.vector);
    this.productCache.set(other, products);
    return products;
  }

  getTopicCosine(other: EncodedSentence): number {
    return this.productCache.get(other)?.[this.sentences.length] ?? Math.fround(dot(this.topic, other.vector));
  }

  /** Writes the `SIMILARITY_NAMES` of `other` and sentence `i` to `output` at `offset + i * stride`. */
  writeSimilarities(other: EncodedSentence, output: Float32Array, offset: number, stride: number): void {
    const sharedWeights = this.#sharedWeights.fill(0);
    for (const word of other.distinctWords) {
      // A word identifies a sentence better when it is rare both in the corpus and in this text.
      const indices = this.postings.get(word);
      if (!indices) continue;
      const weight = (word.idf + SHARED_WORD_BASE_WEIGHT) / indices.length;
      for (let i = 0; i < indices.length; i++) sharedWeights[indices[i]] += weight;
    }
    const products = this.getProducts(other);
    const meanProduct = products[products.length - 1];
    const scale = COSINE_SCALE * this.#getInverseNorm(meanProduct);
    const shift = this.#squaredMeanNorm - meanProduct;
    for (let i = 0; i < sharedWeights.length; i++, offset += stride) {
      output[offset] = COSINE_SCALE * products[i];
      output[offset + 1] = (products[i] - this.#meanProducts[i] + shift) * scale * this.#inverseNorms[i];
      output[offset + 2] = sharedWeights[i] === 0 ? 0 : Math.log1p(sharedWeights[i]);
    }
  }

  #getInverseNorm(meanProduct: number): number {
    return 1 / Math.sqrt(1 - 2 * meanProduct + this.#squaredMeanNorm);
  }
}

export function containsWord(texts: readonly HolderText[], word: Word): boolean {
  for (const { postings } of texts) if (postings.has(word)) return true;
  return false;
}
