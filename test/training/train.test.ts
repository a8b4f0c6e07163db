import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compare, crossValidate, evaluate, loadModel, train } from "../../src/index.ts";
import { PRESETS } from "../../src/model/settings.ts";
import { Dropout } from "../../src/training/dropout.ts";
import { shouldStop } from "../../src/training/trainer.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { generateAppealCorpus, generateWeakSentenceCorpus } from "../support/synthetic.ts";

const directory = createTemporaryDirectory();
const corpus = generateWeakSentenceCorpus(60, 1);
const testCorpus = generateWeakSentenceCorpus(20, 2);
const FAST_OPTIONS = { encoder: "static", threads: 1, epochs: 2, ngrams: 200 };
const PAPER_OPTIONS = { ...FAST_OPTIONS, preset: "paper", hidden: 8 };

const predictProbabilities = async (model, discussions = testCorpus) =>
  (await model.score(discussions)).map(({ probability }) => probability);
const toCloseMatchers = (values) => values.map((value) => expect.closeTo(value, 4));
async function trainToBytes(options) {
  await (await train(corpus, options)).save(join(directory, "bytes"));
  return readFileSync(join(directory, "bytes"));
}

describe.each([
  ["the default model", FAST_OPTIONS],
  ["the paper's model", PAPER_OPTIONS],
])("%s", (_, options) => {
  test("is the same for the same seed, and differs for another", async () => {
    const first = await trainToBytes({ ...options, threads: 2 });
    expect(first.equals(await trainToBytes({ ...options, threads: 2 }))).toBe(true);
    const [seed0, seed1] = [await train(corpus, options), await train(corpus, { ...options, seed: 1 })];
    expect(await predictProbabilities(seed0)).not.toEqual(await predictProbabilities(seed1));
  });

  test("scores a reply the same alone, in any batch, and after saving", async () => {
    const model = await train(corpus, options);
    const batched = await predictProbabilities(model);
    const singleReplyDiscussions = testCorpus.flatMap(({ text, comments }) =>
      comments.map((comment) => ({ text, comments: [comment] })),
    );
    expect(await predictProbabilities(model, singleReplyDiscussions)).toEqual(toCloseMatchers(batched));
    expect((await predictProbabilities(model, singleReplyDiscussions.toReversed())).reverse()).toEqual(
      toCloseMatchers(batched),
    );
    await model.save(join(directory, "saved.safetensors"));
    expect(await predictProbabilities(await loadModel(join(directory, "saved.safetensors")))).toEqual(batched);
  });

  test("gives empty, tiny and huge texts a finite score", async () => {
    const model = await train(corpus, options);
    const huge = Array.from({ length: 2000 }, (_, index) => `Point ${index} stands.`).join(" ");
    const texts = ["", "?", "One sentence."];
    const discussions = [...texts, huge].map((text) => ({ text, comments: texts.map((text) => ({ text })) }));
    const probabilities = await predictProbabilities(model, [
      ...discussions,
      { text: "Short.", comments: [{ text: huge }] },
    ]);
    expect(probabilities.filter((p) => p > 0 && p < 1)).toHaveLength(13);
  });

  test("rejects a reply above the sentence pair limit", async () => {
    const model = await train(corpus, options);
    const generateText = (word) => Array.from({ length: 2100 }, (_, index) => `${word} ${index} stands.`).join(" ");
    await expect(
      model.score({ text: generateText("Claim"), comments: [{ text: generateText("Answer") }] }),
    ).rejects.toThrow(/limit of .* sentence pairs/);
  });

  test("ends with the weights of an uninterrupted run when it is resumed", async () => {
    const settings = { ...options, epochs: 3, checkpoint: join(directory, "checkpoint") };
    const note = (line) => line.startsWith("Epoch 2") && JSON.parse("stop here");
    await expect(train(corpus, { ...settings, reporter: { note, progress() {} } })).rejects.toThrow(SyntaxError);
    const notes = [];
    const resumed = await trainToBytes({
      ...settings,
      resume: true,
      reporter: { note: (line) => notes.push(line), progress() {} },
    });
    expect(notes).toContain("Resuming after epoch 2.");
    expect(resumed.equals(await trainToBytes(settings))).toBe(true);
    await expect(train(corpus.slice(1), { ...settings, resume: true })).rejects.toThrow(/other data or settings/);
  });
});

test("no seed gives a constant model, however narrow its layers", async () => {
  for (let seed = 0; seed < 12; seed++) {
    const model = await train(corpus, { ...PAPER_OPTIONS, inputs: ["hsent"], headWidth: 1, seed });
    expect(new Set(await predictProbabilities(model)).size, `seed ${seed}`).toBeGreaterThan(5);
  }
});

test("the paper stops after ten epochs only if validation AUC is falling", () => {
  const buildHistory = (length, slope) =>
    Array.from({ length }, (_, epoch) => ({ validationAuc: 0.6 + slope * epoch }));
  const histories = [
    buildHistory(9, -0.01),
    buildHistory(10, -0.01),
    buildHistory(10, 0.01),
    buildHistory(14, 0.01),
    buildHistory(15, 0.01),
  ];
  expect(histories.map((history) => shouldStop(PRESETS.paper, history))).toEqual([false, true, false, false, true]);
});

test("dropout zeroes the given fraction of elements, and rescales the others", () => {
  const [source, target] = [new Int8Array(4000).fill(7), new Int8Array(4000)];
  const copy = new Dropout(0.3, 4000, 1).createRowCopier(0);
  expect(copy(new Int32Array(source.buffer), 0, new Int32Array(target.buffer), 0, 1000)).toBeCloseTo(1 / 0.7);
  expect(new Set(target)).toEqual(new Set([0, 7]));
  expect(target.filter((value) => value === 0).length / 4000).toBeCloseTo(0.3, 1);
});

test("n-grams come from training replies alone", async () => {
  const validateOn = [{ text: "A view.", comments: [true, false].map((delta) => ({ text: "Zebras zigzag.", delta })) }];
  const model = await train(corpus, { ...PAPER_OPTIONS, ngrams: 5000, validateOn });
  const { terms } = model.getAimPredictor("inspect").state.vocabulary.tfidf;
  expect(terms).toContain("misjudge");
  expect(terms).not.toContain("zebras");
});

test("fine-tuning starts from the given model, and learns the new task", async () => {
  const [before, test] = [await loadModel(), generateWeakSentenceCorpus(60, 3)];
  const tuned = await train(generateWeakSentenceCorpus(300, 4), { init: before, threads: 1 });
  const [first, second] = await compare([before, tuned], test);
  expect(second.auc).toBeGreaterThan(first.auc + 0.1);
  expect(second.againstFirst.auc.p).toBeLessThan(0.01);
  await expect(train(corpus, { init: before, hidden: 8 })).rejects.toThrow(/has hidden=0/);
});

test("probabilities are calibrated to the base rate, and convert to another base rate", async () => {
  const model = await train(generateAppealCorpus(200, 1), FAST_OPTIONS);
  const scores = await model.score(generateAppealCorpus(100, 2));
  expect(model.info.baseRate).toBe(0.25);
  expect(scores.reduce((total, { probability }) => total + probability, 0) / scores.length).toBeCloseTo(0.25, 1);
  const [rare] = await model.score(generateAppealCorpus(1, 2), { baseRate: 0.05 });
  const toOdds = (p) => p / (1 - p);
  expect(toOdds(rare.probability) / toOdds(scores[0].probability)).toBeCloseTo(toOdds(0.05) / toOdds(0.25), 6);
});

test("cross-validation by holder keeps each holder in one fold", async () => {
  const withAuthors = corpus.map((discussion, index) => ({ ...discussion, author: `holder${index % 7}` }));
  const { scores, evaluation } = await crossValidate(withAuthors, {
    ...FAST_OPTIONS,
    epochs: 1,
    folds: 3,
    by: "holder",
  });
  expect(evaluation.examples).toBe(240);
  const folds = scores.map(([{ fold }]) => fold);
  expect(new Set(folds).size).toBe(3);
  expect(folds).toEqual(folds.map((_, index) => folds[index % 7]));
});

test("invalid data and settings are rejected with the cause", async () => {
  const losers = [{ text: "A view.", comments: [{ text: "No.", delta: false }] }];
  await expect(train(losers, FAST_OPTIONS)).rejects.toThrow(/0 replies with delta=true and 1 with delta=false/);
  await expect(train(corpus, { ...FAST_OPTIONS, dropout: 2 })).rejects.toThrow(/dropout/);
  await expect(train(corpus, { ...FAST_OPTIONS, epoch: 2 })).rejects.toThrow(/epoch/);
  await expect(evaluate(await loadModel(), [{ text: "A view." }])).rejects.toThrow(/No reply has a label/);
});
