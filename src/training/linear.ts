import { fitCovariate } from "../features/covariates.ts";
import { REPLY_FEATURE_COLUMNS } from "../features/reply-features.ts";
import {
  computeLinearTerms,
  getDenseValues,
  getMatchedWeight,
  type LinearHead,
  type LinearInputs,
  type LinearState,
  type MatchedGate,
  standardizeInputs,
} from "../model/linear.ts";
import type { ModelSettings } from "../model/settings.ts";
import { logOdds } from "../stats/calibration.ts";
import { buildLogisticProblem, type FeatureBlock } from "../stats/logistic/problem.ts";
import { fitPath } from "../stats/logistic/solver.ts";
import { mean, range, sum } from "../utils/arrays.ts";
import type { Dataset } from "./dataset.ts";

/** The standard deviation of the Gaussian prior on each block's weights, chosen by cross-validation. 0 omits a block. */
const PRIOR_DEVIATIONS = {
  general: { features: 0.025, overlap: 0, covariates: 1, tfidf: 0.5, embedding: 0 },
  matched: { features: 0.07, overlap: 0.07, covariates: 1, tfidf: 0.5, embedding: 0.35 },
};
type PriorDeviations = typeof PRIOR_DEVIATIONS.general;
/** The matched head's weight for replies like those of the pairs. A higher one trades thread AUC for pair accuracy. */
const MATCHED_WEIGHT = 0.8;
/** The gate is fully open at this quantile of the paired replies' word counts, and closed at a fraction of that count. */
const GATE_QUANTILE = 0.05;
const GATE_START_FRACTION = 0.4;
const MIN_PAIR_COUNT = 100;
/** Larger corpora are subsampled for each head, which bounds the memory of the design matrix. */
const MAX_ROW_COUNT = 40_000;
const MIN_STANDARD_DEVIATION = 1e-6;

interface Row {
  inputs: LinearInputs;
  label: number;
}

type Standardization = Omit<LinearState, "general" | "matched">;

/** A systematic sample of `indices` with at most about `MAX_ROW_COUNT` labelled replies. */
function subsample({ metadata }: Dataset, indices: readonly number[]): number[] {
  const stride = Math.ceil(sum(indices.map((index) => metadata[index].labels.length)) / MAX_ROW_COUNT);
  return indices.filter((_, position) => position % stride === 0);
}

function fitStandardization(rows: Row[], { covariates: names }: ModelSettings): Standardization {
  const covariates = names.map((name, index) =>
    fitCovariate(
      name,
      rows.map(({ inputs }) => inputs.covariates[index]),
    ),
  );
  const matrix = rows.map(({ inputs }) => getDenseValues(inputs, covariates));
  const means = Float32Array.from(matrix[0], (_, column) => mean(matrix.map((row) => row[column])));
  const scales = means.map((columnMean, column) => {
    const deviation = Math.sqrt(mean(matrix.map((row) => (row[column] - columnMean) ** 2)));
    return deviation > MIN_STANDARD_DEVIATION * (1 + Math.abs(columnMean)) ? 1 / deviation : 0;
  });
  return { covariates, means, scales };
}

const computeHeadLogit = (inputs: LinearInputs, standardization: Standardization, general: LinearHead): number =>
  sum(computeLinearTerms(inputs, { ...standardization, general, matched: undefined }));

function addHeads(a: LinearHead, b: LinearHead): LinearHead {
  const [dense, tfidf, embedding] = (["dense", "tfidf", "embedding"] as const).map((name) =>
    a[name].map((weight, i) => weight + b[name][i]),
  );
  return { dense, tfidf, embedding, bias: Math.fround(a.bias + b.bias) };
}

/**
 * Fits a change to the weights of `prior`. An example is one reply, or two whose difference is classified.
 * Scaling each block by its prior deviation lets one L2 penalty serve all blocks.
 */
function fitHeadUpdate(
  examples: Row[][],
  prior: LinearHead,
  standardization: Standardization,
  deviations: PriorDeviations,
  { inputs: inputNames }: ModelSettings,
): LinearHead {
  const featureCount = examples[0][0].inputs.features.length;
  const scales = {
    dense: Array.from(
      prior.dense,
      (_, i) =>
        deviations[
          i >= featureCount ? "covariates" : REPLY_FEATURE_COLUMNS[i].group === "word overlap" ? "overlap" : "features"
        ],
    ),
    tfidf: inputNames.includes("tfidf") ? deviations.tfidf : 0,
    embedding: inputNames.includes("embedding") ? deviations.embedding : 0,
  };
  const getSign = (position: number): number => (position === 0 ? 1 : -1);
  const combine = ([first, second]: ArrayLike<number>[], getScale: (i: number) => number): FeatureBlock => {
    const values = new Float32Array(first.length);
    for (let i = 0; i < values.length; i++) values[i] = (second ? first[i] - second[i] : first[i]) * getScale(i);
    return { values };
  };
  const toBlocks = (rows: Row[]): FeatureBlock[] => [
    combine(
      rows.map(({ inputs }) => standardizeInputs(inputs, standardization)),
      (i) => scales.dense[i],
    ),
    scales.tfidf > 0
      ? concatenateSparse(
          rows.map(({ inputs }) => inputs.tfidf),
          (position) => getSign(position) * scales.tfidf,
        )
      : { values: [] },
    scales.embedding > 0
      ? combine(
          rows.map(({ inputs }) => inputs.embedding),
          () => scales.embedding,
        )
      : { values: [] },
  ];
  const blockSizes = [prior.dense.length, prior.tfidf.length, prior.embedding.length];
  const problem = buildLogisticProblem(
    examples.map(toBlocks),
    blockSizes,
    examples.map(([{ label }]) => label),
  );
  const offsets = examples.map((rows) =>
    sum(rows.map(({ inputs }, position) => getSign(position) * computeHeadLogit(inputs, standardization, prior))),
  );
  const [{ weights }] = fitPath(problem, [{ penalty: "l2", strength: 1, positiveWeight: 1 }], offsets);
  const getBlock = (index: number): Float32Array =>
    Float32Array.from(weights.subarray(sum(blockSizes.slice(0, index)), sum(blockSizes.slice(0, index + 1))));
  return {
    dense: getBlock(0).map((weight, i) => weight * scales.dense[i]),
    tfidf: getBlock(1).map((weight) => weight * scales.tfidf),
    embedding: getBlock(2).map((weight) => weight * scales.embedding),
    bias: weights[weights.length - 1],
  };
}

/** The result repeats the indices that the vectors share. The solver sums repeated entries. */
function concatenateSparse(vectors: LinearInputs["tfidf"][], getScale: (position: number) => number): FeatureBlock {
  const length = sum(vectors.map(({ ids }) => ids.length));
  const [ids, values] = [new Int32Array(length), new Float32Array(length)];
  let offset = 0;
  for (const [position, vector] of vectors.entries()) {
    ids.set(vector.ids, offset);
    for (const value of vector.values) values[offset++] = value * getScale(position);
  }
  return { ids, values };
}

function fitGate(pairs: Row[][]): MatchedGate {
  const replies = pairs.flat().map(({ inputs }) => inputs);
  const getQuantile = (values: number[], fraction: number): number =>
    values.sort((a, b) => a - b)[Math.floor(fraction * values.length)];
  const fullWordCount = Math.max(
    1,
    getQuantile(
      replies.map(({ wordCount }) => wordCount),
      GATE_QUANTILE,
    ),
  );
  const maxDepth = getQuantile(
    replies.map(({ depth }) => depth),
    1 - GATE_QUANTILE,
  );
  return { minWordCount: GATE_START_FRACTION * fullWordCount, fullWordCount, weight: MATCHED_WEIGHT, maxDepth };
}

/** Fits both heads to the examples at `indices`. With `pretrained`, the priors are centred on its weights. */
export function fitLinearModel(
  dataset: Dataset,
  indices: readonly number[],
  settings: ModelSettings,
  pretrained?: LinearState,
): LinearState {
  const { metadata, replyInputs, vocabulary, encoder } = dataset;
  const readRows = (index: number): Row[] =>
    replyInputs.at(index).map(({ linear }, row) => ({ inputs: linear, label: metadata[index].labels[row] }));
  const rows = subsample(
    dataset,
    indices.filter((index) => !metadata[index].isPairwiseOnly),
  ).flatMap(readRows);
  const pairs = subsample(
    dataset,
    indices.filter((index) => metadata[index].pairs.length > 0),
  ).flatMap((index) => {
    const discussionRows = readRows(index);
    return metadata[index].pairs.map((pair) => pair.map((row) => discussionRows[row]));
  });

  const { covariates, means, scales } = pretrained ?? fitStandardization([...rows, ...pairs.flat()], settings);
  const standardization = { covariates, means, scales };
  const [dense, tfidf, embedding] = [means.length, vocabulary.tfidf.terms.length, encoder.width].map(
    (length) => new Float32Array(length),
  );
  const zeroHead = { dense, tfidf, embedding, bias: 0 };
  const prior = pretrained?.general ?? {
    ...zeroHead,
    bias: logOdds((sum(rows.map(({ label }) => label)) + 1) / (rows.length + 2)),
  };
  const update = fitHeadUpdate(
    rows.map((row) => [row]),
    prior,
    standardization,
    PRIOR_DEVIATIONS.general,
    settings,
  );
  const general = addHeads(prior, update);
  const matchedPrior = pretrained?.matched && {
    ...addHeads(pretrained.matched, update),
    gate: pretrained.matched.gate,
  };
  if (pairs.length < MIN_PAIR_COUNT) return { ...standardization, general, matched: matchedPrior };

  // Alternating the order within the pairs gives both classes, and keeps the solver's bias at 0.
  const examples = range(pairs.length).map((index) => (index % 2 === 0 ? pairs[index] : pairs[index].toReversed()));
  const head = addHeads(
    matchedPrior ?? zeroHead,
    fitHeadUpdate(examples, matchedPrior ?? zeroHead, standardization, PRIOR_DEVIATIONS.matched, settings),
  );
  // Differences do not determine a bias. Choose the one that leaves the mean logit of the gated replies unchanged.
  const gate = fitGate(pairs);
  const gated = rows.map(({ inputs }) => inputs).filter((inputs) => getMatchedWeight(inputs, gate) > 0);
  const gaps = gated.map(
    (inputs) => computeHeadLogit(inputs, standardization, general) - computeHeadLogit(inputs, standardization, head),
  );
  return { ...standardization, general, matched: { ...head, bias: Math.fround(head.bias + (mean(gaps) || 0)), gate } };
}
