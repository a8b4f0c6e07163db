import { describe, expect, test } from "vitest";
import { add, reduceSum, softplus } from "../../src/autodiff/arithmetic.ts";
import { parseDiscussion } from "../../src/corpus/schema.ts";
import { collateBatch } from "../../src/model/aim/collation.ts";
import { buildNetwork } from "../../src/model/aim/extensions.ts";
import { FIELD_NAMES } from "../../src/model/aim/inputs.ts";
import { buildAuxiliaryLoss, buildPaperLoss } from "../../src/model/aim/loss.ts";
import { getParameterSlices } from "../../src/model/aim/weights.ts";
import { overrideSettings, PRESETS, VERSION_1_DEFAULTS } from "../../src/model/settings.ts";
import { buildDataset } from "../../src/training/dataset.ts";
import { createRandom, sampleNormal } from "../../src/utils/random.ts";
import { normalizeL2 } from "../../src/utils/vector-math.ts";
import { expectGradients, RUNTIMES } from "../support/derivatives.ts";
import { generateThreadCorpus } from "../support/synthetic.ts";

const DIMENSION = 6;
const SMALL_SETTINGS = { hidden: 3, interactionWidth: 4, headWidth: 3, ngrams: 30, validation: 0 };

const PAPER_INPUTS = ["max", "hsent", "tfidf", "wdo"];
const subsets = Array.from({ length: 15 }, (_, index) => PAPER_INPUTS.filter((_, bit) => ((index + 1) >> bit) & 1));
const CONFIGURATIONS = [
  ...subsets.flatMap((inputs) =>
    // Only MAX reads attention and the interaction.
    (inputs.includes("max") ? [true, false] : [true]).flatMap((attention) =>
      (inputs.includes("max") ? ["feed-forward", "inner-product"] : ["feed-forward"]).map((interaction) => [
        "paper",
        { inputs, attention, interaction },
      ]),
    ),
  ),
  ["default", { hidden: 0 }],
  ["default", {}],
  ["version 1", { hidden: 0 }],
  ["default", { interaction: "inner-product" }],
  ["default", { cues: false, context: false }],
  ["default", { attention: false, inputs: ["max", "hsent", "wdo"] }],
];

const random = createRandom(2);
const encoder = {
  identity: { name: "random", fingerprint: "", width: DIMENSION },
  async encode(texts) {
    const rows = Float32Array.from({ length: texts.length * DIMENSION }, () => 1 + sampleNormal(random));
    for (let offset = 0; offset < rows.length; offset += DIMENSION)
      normalizeL2(rows.subarray(offset, offset + DIMENSION));
    return rows;
  },
};
const discussions = generateThreadCorpus(2, 0, "holder's turn").map((discussion) => {
  discussion.comments[2].text += `\n\n> ${discussion.text.split(". ")[0]}.\n\nThat is **hardly** so.`;
  return parseDiscussion(discussion);
});

async function buildProblem(preset, overrides) {
  const settings = overrideSettings(PRESETS[preset] ?? VERSION_1_DEFAULTS, { ...SMALL_SETTINGS, ...overrides });
  using dataset = await buildDataset(discussions, { settings, encoder });
  const examples = [...dataset.examples].map((example) => ({
    ...example,
    offset: example.label.map(() => sampleNormal(random)),
  }));
  const batchFeeds = collateBatch(examples, [...FIELD_NAMES, "continues"]);
  const network = buildNetwork(settings, DIMENSION);
  const slices = getParameterSlices(network.layers);
  const sampleWeights = ({ name, shape, start, end, initMean, trainable }) => {
    const data = Float32Array.from(
      { length: end - start },
      () => initMean + (trainable ? 0.5 * sampleNormal(random) : 0),
    );
    return [name, { data, dims: shape }];
  };
  const auxiliaryLoss = buildAuxiliaryLoss(network, settings);
  expect(auxiliaryLoss !== undefined).toBe(preset !== "paper");
  return {
    loss: add(reduceSum(softplus(network.logit)), auxiliaryLoss ?? 0),
    parameters: Object.fromEntries(
      slices.filter(({ trainable }) => trainable).map(({ name, tensor }) => [name, tensor]),
    ),
    sampleFeeds: () => ({ ...batchFeeds, ...Object.fromEntries(slices.map(sampleWeights)) }),
  };
}

test.each([
  ["paper", { inputs: PAPER_INPUTS }],
  ["default", { hidden: 0 }],
])("the check of %s fails if any one parameter's gradient is zeroed or scaled", async (preset, overrides) => {
  const { loss, parameters, sampleFeeds } = await buildProblem(preset, overrides);
  const checkScaledGradients = (selectedParameters, factor) =>
    expectGradients(loss, selectedParameters, sampleFeeds, "native", (_, gradient) =>
      gradient.map((value) => factor * value),
    );
  // Each parameter is checked independently, and the error lists all those that never had a nonzero gradient.
  await expect(checkScaledGradients(parameters, 0)).rejects.toMatchObject({ actual: Object.keys(parameters) });
  for (const [name, tensor] of Object.entries(parameters))
    await expect(checkScaledGradients({ [name]: tensor }, 1.5), name).rejects.toThrow("analytic");
});

describe.each(RUNTIMES)("on the %s runtime", (runtime) => {
  test.each(CONFIGURATIONS)("the gradients of %s with %j pass finite differences", async (preset, overrides) => {
    const { loss, parameters, sampleFeeds } = await buildProblem(preset, overrides);
    await expectGradients(loss, parameters, sampleFeeds, runtime);
  });

  test("the gradient of the paper's loss passes finite differences", async () => {
    const { logit, loss } = buildPaperLoss(PRESETS.paper);
    const toColumn = (...values) => ({ data: Float32Array.from(values), dims: [values.length, 1] });
    const toIndices = (...values) => ({ data: Int32Array.from(values), dims: [values.length] });
    const feeds = {
      logit: toColumn(2, -2, 0.3, 0.5),
      label: toColumn(1, 0, 1, 0),
      labelWeight: toColumn(1, 1 / 3, 1 / 3, 1 / 3),
      positives: toIndices(0, 2),
      negatives: toIndices(1, 3),
      discussionCount: toColumn(2),
      pairCount: toColumn(4),
    };
    await expectGradients(loss, { logit }, () => feeds, runtime);
  });
});
