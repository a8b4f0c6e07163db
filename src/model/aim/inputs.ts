import { createInputFactory, type Indices, type Tensor } from "../../autodiff/tensor.ts";
import { SIMILARITY_NAMES } from "../../features/holder-text.ts";
import { OVERLAP_NAMES } from "../../features/overlap.ts";
import { SENTENCE_FEATURES } from "../../features/sentence-features.ts";
import { VERSION_1_FEATURES } from "../../features/version-1.ts";

/**
 * The ragged axes of a batch, which has no padding.
 * - A `target` is a `sentence` by the holder, and an `answer` is a `sentence` by a challenger.
 * - A `cell` is a (reply, target) combination, and a `pair` is a (cell, answer) combination.
 * - An `ngram` is a nonzero entry of the (reply, `term`) TF-IDF matrix. All examples share the `term` axis.
 * - A `ranking` is a pair of replies, of which the first should score higher.
 */
export type Axis = "sentence" | "text" | "target" | "answer" | "reply" | "cell" | "pair" | "ngram" | "term" | "ranking";

type ValueField = { axis: Axis; columns: readonly string[] };
type IndexField = { axis: Axis; indexes: Axis };

const defineValues = (axis: Axis, columns: readonly string[] = ["value"]): ValueField => ({ axis, columns });
const defineIndices = (axis: Axis, indexes: Axis): IndexField => ({ axis, indexes });

/** Every array that the network reads, apart from the embeddings. Exported graphs use these names. */
export const FIELDS = {
  /** 1 for the holder's latest comment, 0 for the post. */
  textIsTurn: defineValues("text"),
  targetSentence: defineIndices("target", "sentence"),
  targetText: defineIndices("target", "text"),
  targetCues: defineValues("target", Object.keys(SENTENCE_FEATURES)),
  answerSentence: defineIndices("answer", "sentence"),

  lastSentence: defineIndices("reply", "sentence"),
  wdo: defineValues("reply", OVERLAP_NAMES),
  content: defineValues("reply", Object.keys(VERSION_1_FEATURES.content)),
  style: defineValues("reply", Object.keys(VERSION_1_FEATURES.style)),
  relevance: defineValues("reply", Object.keys(VERSION_1_FEATURES.relevance)),
  ngramReply: defineIndices("ngram", "reply"),
  ngramTerm: defineIndices("ngram", "term"),
  ngramWeight: defineValues("ngram"),

  cellReply: defineIndices("cell", "reply"),
  cellTarget: defineIndices("cell", "target"),
  pairCell: defineIndices("pair", "cell"),
  pairTarget: defineIndices("pair", "target"),
  pairAnswer: defineIndices("pair", "answer"),
  pairCues: defineValues("pair", [...SIMILARITY_NAMES, "fromEarlierTurn"]),
  /** 1 if the answer's paragraph follows a quote of the target. */
  pairFollowsQuote: defineValues("pair"),

  // Only the losses and exported graphs read the remaining fields.
  logValidity: defineValues("reply"),
  /** The linear model's logit, which the network's logit is added to. */
  offset: defineValues("reply"),
  label: defineValues("reply"),
  /** The reciprocal of the discussion's labelled reply count, or 0 for an unlabelled reply. */
  labelWeight: defineValues("reply"),
  rankingPositive: defineIndices("ranking", "reply"),
  rankingNegative: defineIndices("ranking", "reply"),
  rankingWeights: defineValues("ranking", ["pairLoss", "decoyLoss"]),
  quoteWeight: defineValues("target"),
  /** The reply's weight in the addressing loss. Its labels are `cellQuoted` and `answersNothing`. */
  answerWeight: defineValues("reply"),
  answersNothing: defineValues("reply"),
  cellQuoted: defineValues("cell"),
};

export type FieldName = keyof typeof FIELDS;
export const FIELD_NAMES = Object.keys(FIELDS) as FieldName[];

type FieldMap<Index, Value> = { [Name in FieldName]: (typeof FIELDS)[Name] extends IndexField ? Index : Value };

/** One discussion as flat arrays. Fields that the model does not read are empty. */
export interface Example extends FieldMap<Int32Array, Float32Array> {
  counts: Record<Axis, number>;
  /** The sentence count of each text that the GRU reads, in order. */
  lengths: Int32Array;
  /** Quantized embeddings. Row i is dequantized by multiplying it by `scales[i]`. */
  vectors: Int8Array;
  scales: Float32Array;
}

export interface BatchInputs extends FieldMap<Indices, Tensor> {
  vectors: Tensor<"int8">;
  scales: Tensor;
  /** A `[step, lane]` mask over the packed sentences: 0 at the first sentence of a text, otherwise 1. */
  continues: Tensor;
}

/** Rounds up to a multiple of 4, because collation and dropout process embeddings as 32-bit words. */
export function padDimension(dimension: number): number {
  return Math.ceil(dimension / 4) * 4;
}

export function declareInputs(encoderDimension: number): BatchInputs {
  const createInput = createInputFactory();
  const sentenceInputs = {
    vectors: createInput("vectors", "int8", "sentence", padDimension(encoderDimension)),
    scales: createInput("scales", "float32", "sentence", 1),
    continues: createInput("continues", "float32", "step", "lane"),
  };
  const fieldInputs = Object.entries(FIELDS).map(([name, field]) => [
    name,
    "indexes" in field
      ? createInput(name, "int32", field.axis)
      : createInput(name, "float32", field.axis, field.columns.length),
  ]);
  return { ...sentenceInputs, ...Object.fromEntries(fieldInputs) };
}
