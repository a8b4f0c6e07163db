// docs/model.md quotes the bounds that these tests assert. The verbose reporter prints the measured values.
import { describe, expect, test } from "vitest";
import { evaluate, train } from "../../src/index.ts";
import { argMax, mean } from "../../src/utils/arrays.ts";
import { generateAppealCorpus, generateThreadCorpus, generateWeakSentenceCorpus } from "../support/synthetic.ts";

const CHANCE_MARGIN = 0.08;

/** Trains on one sample of a synthetic corpus, and evaluates on another. */
async function trainAndEvaluate({ annotate }, generateCorpus, discussionCount, options) {
  await using model = await train(generateCorpus(discussionCount, 1), { encoder: "static", threads: 1, ...options });
  const testCorpus = generateCorpus(150, 2);
  // The generators have few distinct posts, so the two samples overlap.
  const { auc } = await evaluate(model, testCorpus, { resamples: 0, includeTrainingPosts: true });
  const attentionHits = [];
  const usesAttention = model.info.settings.attention && model.info.settings.inputs.includes("max");
  for (const { text, meta } of testCorpus.filter(({ meta }) => meta && usesAttention)) {
    const { sentences } = await model.explain({ text });
    attentionHits.push(Number(argMax(sentences.map(({ vulnerability }) => vulnerability)) === meta.weakIndex));
  }
  const metrics = { auc, attentionAccuracy: mean(attentionHits) };
  await annotate(JSON.stringify({ discussionCount, ...options, ...metrics }));
  return metrics;
}

describe("when a reply wins by answering the hedged sentence", () => {
  const smallPaperOptions = { preset: "paper", hidden: 32, ngrams: 500, dropout: 0, epochs: 10 };

  test("the paper's model learns the rule, and needs attention for it", async (context) => {
    const full = await trainAndEvaluate(context, generateWeakSentenceCorpus, 1000, smallPaperOptions);
    const ablated = await trainAndEvaluate(context, generateWeakSentenceCorpus, 1000, {
      ...smallPaperOptions,
      attention: false,
    });
    expect(full.auc).toBeGreaterThan(0.9);
    expect(full.attentionAccuracy).toBeGreaterThan(0.9);
    expect(ablated.auc).toBeLessThan(0.75);
  });

  test("a model that reads only the comment is at chance", async (context) => {
    const { auc } = await trainAndEvaluate(context, generateWeakSentenceCorpus, 1000, {
      ...smallPaperOptions,
      inputs: ["hsent", "tfidf"],
    });
    expect(Math.abs(auc - 0.5)).toBeLessThan(CHANCE_MARGIN);
  });

  test.for([
    ["the inner product with seed 0", { ...smallPaperOptions, interaction: "inner-product", seed: 0 }],
    ["the inner product with seed 1", { ...smallPaperOptions, interaction: "inner-product", seed: 1 }],
    ["the default model", { validation: 0 }],
  ])("%s attends to the hedged sentence", async ([, options], context) => {
    const { auc, attentionAccuracy } = await trainAndEvaluate(context, generateWeakSentenceCorpus, 600, options);
    expect(auc).toBeGreaterThan(0.9);
    expect(attentionAccuracy).toBeGreaterThan(0.9);
  });
});

test.for(["holder's turn", "earlier turn"])(
  "a label that depends on the %s requires context",
  async (cause, context) => {
    const generateCorpus = (discussionCount, seed) => generateThreadCorpus(discussionCount, seed, cause);
    const full = await trainAndEvaluate(context, generateCorpus, 600, { validation: 0 });
    const ablated = await trainAndEvaluate(context, generateCorpus, 600, { validation: 0, context: false });
    expect(full.auc).toBeGreaterThan(0.9);
    expect(Math.abs(ablated.auc - 0.5)).toBeLessThan(CHANCE_MARGIN);
  },
);

test("the default model learns an arbitrary interaction from a corpus of the paper's size", async (context) => {
  const small = await trainAndEvaluate(context, generateAppealCorpus, 300, { validation: 0 });
  const large = await trainAndEvaluate(context, generateAppealCorpus, 4357, { validation: 0 });
  expect(large.auc).toBeGreaterThan(0.8);
  expect(large.auc - small.auc).toBeGreaterThan(0.25);
});
