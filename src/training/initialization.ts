import { compileGraph } from "../autodiff/compile.ts";
import { collateBatch } from "../model/aim/collation.ts";
import type { Network } from "../model/aim/extensions.ts";
import { type Example, FIELD_NAMES, FIELDS } from "../model/aim/inputs.ts";
import { getContributionOutputs } from "../model/aim/predictor.ts";
import { getParameterSlices, sampleInitialWeights, unflattenWeights, type Weights } from "../model/aim/weights.ts";
import { computeLinearTerms, type LinearState } from "../model/linear.ts";
import type { Settings } from "../model/settings.ts";
import { logOdds } from "../stats/calibration.ts";
import { mean, sum } from "../utils/arrays.ts";
import { createRandom } from "../utils/random.ts";
import type { Dataset } from "./dataset.ts";

/** Means and variances are estimated from this many discussions. */
const SAMPLE_SIZE = 400;
/** Bounds the scale of a feature that is nearly constant in training, in case it varies later. */
const MIN_STANDARD_DEVIATION = 0.02;

/** A systematic sample of the labelled examples among `indices`. */
function sampleIndices({ metadata }: Dataset, indices: readonly number[]): number[] {
  const labelledIndices = indices.filter((index) => metadata[index].labels.length > 0);
  const stride = Math.ceil(labelledIndices.length / SAMPLE_SIZE);
  return labelledIndices.filter((_, position) => position % stride === 0);
}

function* sampleExamples(dataset: Dataset, indices: readonly number[]): Generator<Example> {
  for (const index of sampleIndices(dataset, indices)) yield dataset.examples.at(index);
}

/** The mean of each of `network.contributions` over labelled replies, then of each linear term. */
export async function computeMeanContributions(
  dataset: Dataset,
  indices: readonly number[],
  network: Network,
  weights: Weights,
  linear?: LinearState,
): Promise<Float32Array> {
  const outputs = getContributionOutputs(network);
  await using graph = await compileGraph({ outputs: { logit: network.logit, ...outputs }, weights });
  const samples = new Map(Object.keys(outputs).map((name) => [name, [] as number[]]));
  for (const example of sampleExamples(dataset, indices)) {
    const results = await graph.run(collateBatch([example], graph.inputNames));
    for (const [name, values] of samples) {
      for (const [row, value] of results[name].data.entries()) if (example.labelWeight[row] > 0) values.push(value);
    }
  }
  const linearTerms = linear
    ? sampleIndices(dataset, indices).flatMap((index) =>
        dataset.replyInputs.at(index).map((inputs) => computeLinearTerms(inputs.linear, linear)),
      )
    : [];
  const linearColumns = linearTerms[0]?.map((_, column) => linearTerms.map((terms) => terms[column])) ?? [];
  return Float32Array.from([...samples.values(), ...linearColumns], mean);
}

/** Sets the mean and scale of each standardized field. Unlabelled replies are excluded. */
function fitStandardization(examples: Iterable<Example>, weights: Weights): void {
  const names = FIELD_NAMES.filter((name) => `${name}.mean` in weights);
  const samples = new Map(names.map((name) => [name, Array.from(weights[`${name}.mean`], (): number[] => [])]));
  for (const example of names.length > 0 ? examples : []) {
    for (const [name, columns] of samples) {
      for (const [index, value] of example[name].entries()) {
        if (FIELDS[name].axis !== "reply" || example.labelWeight[Math.floor(index / columns.length)] > 0)
          columns[index % columns.length].push(value);
      }
    }
  }
  for (const [name, columns] of samples) {
    for (const [column, values] of columns.entries()) {
      const columnMean = values.length > 0 ? mean(values) : 0;
      const deviation = Math.sqrt(mean(values.map((value) => (value - columnMean) ** 2))) || 1;
      weights[`${name}.mean`][column] = columnMean;
      weights[`${name}.scale`][column] = 1 / Math.max(MIN_STANDARD_DEVIATION, deviation);
    }
  }
}

/** Returns random weights, or `pretrained`, with the output bias set so that the mean logit matches the base rate. A residual starts at 0. */
export async function initializeWeights(
  dataset: Dataset,
  indices: readonly number[],
  network: Network,
  { seed, residual }: Settings,
  pretrained?: Weights,
): Promise<Float32Array> {
  const slices = getParameterSlices(network.layers);
  const flatWeights = sampleInitialWeights(slices, createRandom(seed));
  const weights = unflattenWeights(flatWeights, slices);
  if (pretrained) for (const { name } of slices) weights[name].set(pretrained[name]);
  else fitStandardization(sampleExamples(dataset, indices), weights);

  // Without this, the first gradients push all units the same way to fit the base rate, which deactivates ReLUs.
  const baseRate = mean(indices.flatMap((index) => dataset.metadata[index].labels));
  weights["output.bias"][0] =
    (residual ? 0 : logOdds(baseRate)) - sum(await computeMeanContributions(dataset, indices, network, weights));
  return flatWeights;
}
