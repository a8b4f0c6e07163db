// The linear part of the default model. The network is trained on its residual.
import { z } from "zod";
import { type CovariateEncoding, encodeCovariate, getCovariateColumnNames } from "../features/covariates.ts";
import { listNgramNodes } from "../features/encoded-sentence.ts";
import { REPLY_FEATURE_COLUMNS, type ReplyContext } from "../features/reply-features.ts";
import { dotSparse, type SparseVector, type Tfidf } from "../features/tfidf.ts";
import { dot } from "../utils/vector-math.ts";
import { type TensorReader, type Tensors, toFloatTensor, toJsonTensor } from "./serialization.ts";
import type { ModelSettings } from "./settings.ts";

/** Bounds standardized features, so that an outlier gets no more credit than the extremes of the training data. */
const MAX_STANDARD_SCORE = 4;
const EMPTY_VECTOR: SparseVector = { ids: new Int32Array(), values: new Float32Array() };

export interface LinearInputs {
  /** The values of `REPLY_FEATURE_COLUMNS`, or empty without the `features` input. */
  features: number[];
  covariates: readonly unknown[];
  tfidf: SparseVector;
  embedding: Float32Array;
  wordCount: number;
  depth: number;
}

export interface LinearHead {
  /** The weights of the standardized features, then of the covariates' columns. */
  dense: Float32Array;
  tfidf: Float32Array;
  embedding: Float32Array;
  bias: number;
}

/** Selects the replies that resemble those of the matched pairs. */
export interface MatchedGate {
  /** The matched head's weight rises linearly from 0 at `minWordCount` to `weight` at `fullWordCount`. */
  minWordCount: number;
  fullWordCount: number;
  weight: number;
  maxDepth: number;
}

/**
 * A mixture of two logistic regressions. The `general` head is fitted to single replies. The `matched` head is fitted
 * to matched pairs, which say what distinguishes two similar replies but nothing about the rest of a thread.
 */
export interface LinearState {
  covariates: CovariateEncoding[];
  means: Float32Array;
  scales: Float32Array;
  general: LinearHead;
  matched?: LinearHead & { gate: MatchedGate };
}

export function extractLinearInputs(
  context: ReplyContext,
  { inputs, validators }: ModelSettings,
  tfidf: Tfidf,
): LinearInputs {
  const { reply, sentences, summary, embedding } = context;
  return {
    features: inputs.includes("features") ? REPLY_FEATURE_COLUMNS.map(({ compute }) => Number(compute(context))) : [],
    covariates: reply.covariates ?? [],
    tfidf: inputs.includes("tfidf") || validators ? tfidf.transformNodes(listNgramNodes(sentences)) : EMPTY_VECTOR,
    embedding,
    wordCount: summary.wordTerms.length,
    depth: reply.depth ?? 1,
  };
}

export function getDenseValues({ features, covariates }: LinearInputs, encodings: CovariateEncoding[]): number[] {
  if (encodings.length === 0) return features;
  return [...features, ...encodings.flatMap((encoding, index) => encodeCovariate(encoding, covariates[index]))];
}

export function standardizeInputs(
  inputs: LinearInputs,
  { covariates, means, scales }: Omit<LinearState, "general">,
): number[] {
  return getDenseValues(inputs, covariates).map((value, index) =>
    Math.max(-MAX_STANDARD_SCORE, Math.min(MAX_STANDARD_SCORE, (value - means[index]) * scales[index])),
  );
}

export function getMatchedWeight({ wordCount, depth }: LinearInputs, gate: MatchedGate): number {
  if (depth > gate.maxDepth) return 0;
  const fraction = (wordCount - gate.minWordCount) / (gate.fullWordCount - gate.minWordCount);
  return gate.weight * Math.max(0, Math.min(1, fraction));
}

const FEATURE_GROUPS = [...new Set(REPLY_FEATURE_COLUMNS.map(({ group }) => group))];
const FEATURE_GROUP_INDICES = REPLY_FEATURE_COLUMNS.map(({ group }) => FEATURE_GROUPS.indexOf(group));
/** The names of the values that `computeLinearTerms` returns. The biases count as `length`, which controls the gate. */
export const LINEAR_TERM_NAMES = [...FEATURE_GROUPS, "covariates", "wording", "meaning"];
const [BIAS_TERM, COVARIATE_TERM, TFIDF_TERM, EMBEDDING_TERM] = ["length", "covariates", "wording", "meaning"].map(
  (name) => LINEAR_TERM_NAMES.indexOf(name),
);

/** Whether a model with these settings has the term `name`. */
export function hasLinearTerm(name: string, { inputs, covariates }: ModelSettings): boolean {
  if (name === "covariates") return covariates.length > 0;
  return inputs.includes(name === "wording" ? "tfidf" : name === "meaning" ? "embedding" : "features");
}

/** Returns the additive terms of the linear logit. */
export function computeLinearTerms(inputs: LinearInputs, state: LinearState): number[] {
  const terms = new Array<number>(LINEAR_TERM_NAMES.length).fill(0);
  const values = standardizeInputs(inputs, state);
  const addHead = ({ dense, tfidf, embedding, bias }: LinearHead, weight: number): void => {
    for (let i = 0; i < values.length; i++)
      terms[i < inputs.features.length ? FEATURE_GROUP_INDICES[i] : COVARIATE_TERM] += weight * dense[i] * values[i];
    terms[TFIDF_TERM] += weight * dotSparse(inputs.tfidf, tfidf);
    terms[EMBEDDING_TERM] += weight * dot(embedding, inputs.embedding);
    terms[BIAS_TERM] += weight * bias;
  };
  const matchedWeight = state.matched ? getMatchedWeight(inputs, state.matched.gate) : 0;
  addHead(state.general, 1 - matchedWeight);
  if (state.matched && matchedWeight > 0) addHead(state.matched, matchedWeight);
  return terms;
}

const layoutSchema = z.object({
  covariates: z.array(
    z.object({
      name: z.string(),
      mean: z.number().optional(),
      categories: z.array(z.string()).optional(),
      hasMissing: z.boolean(),
    }),
  ),
  gate: z
    .object({ minWordCount: z.number(), fullWordCount: z.number(), weight: z.number(), maxDepth: z.number() })
    .optional(),
});

export function serializeLinear({ covariates, means, scales, general, matched }: LinearState): Tensors {
  const serializeHead = (name: string, { dense, tfidf, embedding, bias }: LinearHead): Tensors => ({
    [`linear.${name}.dense`]: toFloatTensor(dense),
    [`linear.${name}.tfidf`]: toFloatTensor(tfidf),
    [`linear.${name}.embedding`]: toFloatTensor(embedding),
    [`linear.${name}.bias`]: toFloatTensor(Float32Array.of(bias)),
  });
  return {
    "linear.layout": toJsonTensor({ covariates, gate: matched?.gate }),
    "linear.means": toFloatTensor(means),
    "linear.scales": toFloatTensor(scales),
    ...serializeHead("general", general),
    ...(matched && serializeHead("matched", matched)),
  };
}

export function deserializeLinear(
  reader: TensorReader,
  { inputs }: ModelSettings,
  termCount: number,
  encoderDimension: number,
): LinearState {
  const { covariates, gate } = reader.readJson("linear.layout", layoutSchema);
  const denseCount =
    (inputs.includes("features") ? REPLY_FEATURE_COLUMNS.length : 0) +
    covariates.flatMap(getCovariateColumnNames).length;
  const readHead = (name: string): LinearHead => ({
    dense: reader.readFloats(`linear.${name}.dense`, denseCount),
    tfidf: reader.readFloats(`linear.${name}.tfidf`, termCount),
    embedding: reader.readFloats(`linear.${name}.embedding`, encoderDimension),
    bias: reader.readFloats(`linear.${name}.bias`, 1)[0],
  });
  return {
    covariates,
    means: reader.readFloats("linear.means", denseCount),
    scales: reader.readFloats("linear.scales", denseCount),
    general: readHead("general"),
    matched: gate && { ...readHead("matched"), gate },
  };
}
