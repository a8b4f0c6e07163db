import type { Sentence } from "../text/sentences.ts";
import type { Term, Word } from "./vocabulary.ts";

export interface TokenizedSentence extends Sentence {
  tokens: string[];
}

/** A sentence with everything that features are computed from. */
export interface EncodedSentence extends TokenizedSentence {
  /** Parallel to `tokens`. */
  terms: Term[];
  /** The stems of the word tokens in order, including repetitions. */
  words: Word[];
  distinctWords: Word[];
  /** The union of the terms' category masks. */
  categoryMask: number;
  /** The sentence embedding: a unit vector, or zero. */
  vector: Float32Array;
}

/** Returns the argument of `Tfidf.transformNodes` for a text. */
export function listNgramNodes(sentences: readonly EncodedSentence[]): number[] {
  const nodes: number[] = [];
  for (const { terms } of sentences) for (const { ngramNode } of terms) nodes.push(ngramNode);
  return nodes;
}

/** Named feature functions. Their order is the column order of the model's weights. */
export type FeatureFunctions<Context> = Record<string, (context: Context) => number | boolean>;

export function computeFeatures<Context>(functions: FeatureFunctions<Context>, context: Context): number[] {
  return Object.values(functions).map((computeFeature) => Number(computeFeature(context)));
}
