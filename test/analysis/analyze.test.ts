import { afterAll, describe, expect, test } from "vitest";
import { analyze, loadModel, readDiscussions, train } from "../../src/index.ts";
import { range } from "../../src/utils/arrays.ts";
import { createRandom, sampleNormal } from "../../src/utils/random.ts";
import samples from "../fixtures/analysis.json";
import { createDiscussions, generatePlantedCorpus, POST } from "./support.ts";

const model = await loadModel(undefined, { threads: 1 });
afterAll(() => model.close());

const findEffect = ({ effects }, feature, adjusted, group = null) =>
  effects.find((effect) => effect.feature === feature && effect.adjusted === adjusted && effect.group === group);

function analyzeMeta(discussions, covariates, options = {}) {
  return analyze(model, discussions, { covariates, features: covariates, controls: [], ...options });
}

/** Returns each feature's values for `texts`, as replies to one post. */
async function measureTexts(texts, options = {}) {
  const comments = texts.map((text, index) => ({ text, delta: index === 0 }));
  const { table } = await analyze(model, [{ text: POST, comments }], { features: [], ...options });
  return Object.fromEntries(table.features);
}

test.each(samples)("estimates, intervals and p-values match statsmodels on $name", async (sample) => {
  const covariates = Object.keys(sample.meta);
  const comments = sample.deltas.map((delta, row) => ({
    id: `c${row}`,
    text: "Rails cost more.",
    delta: delta === 1,
    meta: Object.fromEntries(covariates.map((name) => [name, sample.meta[name][row]])),
  }));
  const strata = [...Map.groupBy(comments, (_, row) => sample.strata[row]).values()];
  const toPair = (stratum) => stratum.toSorted((a, b) => b.delta - a.delta).map(({ id }) => id);
  const discussions =
    sample.name === "pairs"
      ? [{ text: POST, comments, pairs: strata.map(toPair) }]
      : strata.map((comments) => ({ text: POST, comments }));
  const analysis = await analyzeMeta(discussions, covariates, { controls: sample.controls });

  expect(analysis.effects).toHaveLength(sample.effects.length);
  for (const { feature, adjusted, ...values } of sample.effects) {
    const matchers = Object.entries(values).map(([name, value]) => [name, expect.closeTo(value, 4)]);
    expect(findEffect(analysis, feature, adjusted)).toMatchObject(Object.fromEntries(matchers));
  }
});

describe("on a corpus with planted effects", async () => {
  const analysis = await analyze(model, generatePlantedCorpus(250, 1), { covariates: ["dose", "proxy"] });

  test("a planted effect of the text is found", () => {
    const { lower, correctedP } = findEffect(analysis, "hedgeRate", true);
    expect(lower).toBeGreaterThan(1.5);
    expect(correctedP).toBeLessThan(0.001);
  });

  test("the interval of a planted covariate contains its true odds ratio", () => {
    const { lower, upper, standardDeviation } = findEffect(analysis, "dose", true);
    expect(lower).toBeGreaterThan(1.5);
    expect(lower).toBeLessThan(Math.exp(0.7 * standardDeviation));
    expect(upper).toBeGreaterThan(Math.exp(0.7 * standardDeviation));
  });

  test.each(["logParagraphs", "proxy"])("%s only tracks length, and vanishes after adjustment", (feature) => {
    expect(findEffect(analysis, feature, false).correctedP).toBeLessThan(0.001);
    const { lower, upper } = findEffect(analysis, feature, true);
    expect(lower).toBeLessThan(1);
    expect(upper).toBeGreaterThan(1);
  });

  test("a constant control leaves the estimates unchanged, and has a reason itself", () => {
    expect(findEffect(analysis, "logWords", true).oddsRatio).toBeCloseTo(
      findEffect(analysis, "logWords", false).oddsRatio,
      9,
    );
    expect(findEffect(analysis, "logDepth", true)).toMatchObject({
      oddsRatio: null,
      reason: "constant",
    });
    expect(findEffect(analysis, "logOrder", false).reason).toBe("missing");
  });
});

describe("a feature without a finite estimate", async () => {
  const random = createRandom(2);
  const discussions = createDiscussions(
    range(40).map((index) =>
      [true, false, false].map((won, position) => {
        const [noise, other] = [sampleNormal(random), sampleNormal(random)];
        return {
          won,
          noise,
          other,
          index,
          scaled: 3 * noise + 1,
          rare: index === 0 && position === 1,
          masked: Number(won) + 5 * noise,
        };
      }),
    ),
  );
  const covariates = ["won", "noise", "other", "index", "scaled", "rare", "masked"];
  const analysis = await analyzeMeta(discussions, covariates, { controls: ["noise"] });

  test.each([
    ["index", false, "constant"],
    ["won", false, "separation"],
    ["won", true, "separation"],
    ["rare", false, "separation"],
    ["masked", true, "separation"],
    ["scaled", true, "collinear"],
  ])("%s (adjusted: %s) has the reason %s", (feature, adjusted, reason) => {
    expect(findEffect(analysis, feature, adjusted)).toMatchObject({
      ...{ oddsRatio: null, lower: null, upper: null, p: null, correctedP: null },
      reason,
    });
  });

  test("a control that excludes one loser acts as if that reply were absent", async () => {
    const adjusted = await analyzeMeta(discussions, ["other", "rare"], { controls: ["rare"] });
    const withoutReply = discussions.map(({ text, comments }) => ({
      text,
      comments: comments.filter(({ meta }) => !meta.rare),
    }));
    const { p } = findEffect(await analyzeMeta(withoutReply, ["other"]), "other", false);
    expect(findEffect(adjusted, "other", true).p).toBeCloseTo(p, 6);
  });

  test("a control that separates every stratum leaves no adjusted estimate", async () => {
    const result = await analyzeMeta(discussions, ["other", "won"], { controls: ["won"] });
    expect(findEffect(result, "other", true).reason).toBe("separation");
  });
});

test("by analyzes each group separately, on a common scale", async () => {
  const discussions = generatePlantedCorpus(40, 3);
  discussions[0].meta = {};
  const analysis = await analyzeMeta(discussions, ["dose"], { by: "forum" });
  expect(analysis.effects.map(({ group }) => group)).toEqual(["even", "odd", null]);
  expect(new Set(analysis.effects.map(({ standardDeviation }) => standardDeviation)).size).toBe(1);
  const oddDiscussions = discussions.filter(({ meta }) => meta.forum === "odd");
  const { p, replies, strata } = findEffect(await analyzeMeta(oddDiscussions, ["dose"]), "dose", false);
  expect(findEffect(analysis, "dose", false, "odd")).toMatchObject({ p: expect.closeTo(p, 9), replies, strata });
});

test("within chooses between listed pairs and discussions, and reused replies cause a warning", async () => {
  const [discussion] = createDiscussions([[{ won: true }, {}, {}]]);
  const pairs = ["c2", "c3"].map((loser) => ["c1", loser]);
  const [paired, pooled] = await Array.fromAsync([undefined, "discussion"], (within) =>
    analyze(model, [{ ...discussion, pairs }], { within }),
  );
  expect(paired.counts).toEqual({ labelled: 3, compared: 3, deltas: 1, strata: 2 });
  expect(paired.warnings.join()).toContain("several pairs");
  expect(pooled.counts.strata).toBe(1);
  expect(pooled.warnings.join()).not.toContain("several pairs");
});

test("a discussion with hundreds of winners is split into strata, and its effect is recovered", async () => {
  const random = createRandom(4);
  const metas = range(900).map(() => {
    const dose = sampleNormal(random);
    return { dose, won: random() < 1 / (1 + Math.exp(-dose)) };
  });
  const { counts, effects } = await analyzeMeta(createDiscussions([metas]), ["dose"]);
  expect(counts).toMatchObject({ compared: 900, strata: 3 });
  expect(effects[0].lower).toBeLessThan(Math.E);
  expect(effects[0].upper).toBeGreaterThan(Math.E);
});

describe("features", () => {
  test("equal those of score and explain", async () => {
    const [discussion] = await Array.fromAsync(readDiscussions("examples/discussion.jsonl"));
    const { table } = await analyze(model, [discussion]);
    const { replies, sentences } = await model.explain(discussion);
    for (const [row, id] of table.comment.entries()) {
      const { features, coverage, addressed } = replies.find(({ comment }) => comment === id);
      for (const name of ["logWords", "sharedContentWordsJaccard", "hedgeRate", "logDepth"])
        expect(table.features.get(name)[row]).toBeCloseTo(features[name], 5);
      expect(table.features.get("coverage")[row]).toBeCloseTo(coverage, 6);
      const expectedVulnerability =
        addressed.length > 0 ? (coverage * sentences.length) / addressed.length : Number.NaN;
      expect(table.features.get("addressedVulnerability")[row].toFixed(5)).toBe(expectedVulnerability.toFixed(5));
    }
    expect(Math.max(...table.features.get("coverage"))).toBeGreaterThan(0);
  });

  test("arrival order follows the times, and counts unlabelled replies", async () => {
    const comments = [
      { text: "Late.", created: 30, delta: true },
      { text: "Unlabelled.", created: 20 },
      { text: "Early.", created: 10, delta: false },
    ];
    const { table } = await analyze(model, [{ text: POST, comments }]);
    expect(table.features.get("logOrder")).toEqual([Math.log(3), 0]);
  });

  test("markup and politeness are counted outside block quotes", async () => {
    const features = await measureTexts([
      "Hi there. Thank you. See [this](https://example.org/a) and https://example.org/b for **more**.",
      "> Thank you, [friend](https://example.org/a). **Bold.**\n\nWe say hi.\n\n> Again.\n\nSo *why* not?",
    ]);
    expect(features).toMatchObject({
      logLinks: [Math.log1p(2), 0],
      logQuotes: [0, Math.log1p(2)],
      logBoldSentences: [Math.log1p(1), 0],
      logItalicSentences: [0, Math.log1p(1)],
    });
    const signs = ["gratitudeRate", "greetingRate", "directStartRate", "directQuestionRate"].map((name) =>
      features[name].map(Math.sign),
    );
    expect(signs).toEqual([
      [1, 0],
      [1, 0],
      [0, 1],
      [0, 0],
    ]);
  });

  test("a lexicon matches words, phrases and prefixes, once per position", async () => {
    const lexicon = { harm: ["harm*", "harms", "Cruel"], phrase: ["human right*"], hedge: ["perhaps", "maybe"] };
    const features = await measureTexts(
      ["Perhaps cruel harms erode human rights, maybe, harmfully.", "Charm is human. Rights are not."],
      { lexicon },
    );
    expect(features).toMatchObject({ harm: [3 / 18, 0], phrase: [1 / 18, 0], hedge: features.hedgeRate });
  });

  test("a reply above the size limit goes to onError, and the others are analyzed", async () => {
    const writeSentences = (prefix) => range(3200).map((index) => `Item ${prefix}${index} counts.`);
    const comments = [writeSentences("b").join(" "), "Rails cost more.", "No."].map((text, index) => ({
      text,
      delta: index === 1,
    }));
    const messages = [];
    const discussions = [{ text: writeSentences("a").join(" "), comments }];
    const { table } = await analyze(model, discussions, { onError: ({ message }) => messages.push(message) });
    expect(messages).toEqual([expect.stringMatching(/reply "c1".*limit/)]);
    expect(table.comment).toEqual(["c2", "c3"]);
  });
});

test.each([
  [{ controls: ["karma"] }, /Unknown feature "karma".*--covariates/],
  [{ covariates: ["karma"] }, /"karma" is missing/],
  [{ by: "forum" }, /"forum" is missing/],
  [{ by: "won" }, /None of the 2 labelled replies can be compared/],
  [{ lexicon: { coverage: ["a"] } }, /"coverage" names more than one/],
  [{ lexicon: { harm: "cruel" } }, /array of strings/],
  [{ lexicon: { harm: ["*"] } }, /has 0 tokens/],
  [{ within: "thread" }, /within must be/],
])("the options %j are rejected", async (options, message) => {
  await expect(analyze(model, createDiscussions([[{ won: true }, {}]]), options)).rejects.toThrow(message);
});

test("a model without the handcrafted features is rejected", async () => {
  const discussions = generatePlantedCorpus(4, 5);
  await using paperModel = await train(discussions, { preset: "paper", encoder: "static", epochs: 1, threads: 1 });
  await expect(analyze(paperModel, discussions)).rejects.toThrow(/default preset/);
});
