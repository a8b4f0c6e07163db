import { join } from "node:path";
import { expect, test } from "vitest";
import { compareCrossValidated, crossValidate, evaluate, loadModel, train } from "../../src/index.ts";
import { createRandom, sampleIndex } from "../../src/utils/random.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

const OPTIONS = { encoder: "static", threads: 1 };
const directory = createTemporaryDirectory();

/** Every reply has its own words and a random label, so only memorization can beat chance. */
function generateNoise(discussionCount, seed) {
  const random = createRandom(seed);
  const generateText = () => `${Array.from({ length: 12 }, () => `w${sampleIndex(3000, random)}`).join(" ")}.`;
  return Array.from({ length: discussionCount }, () => ({
    text: generateText(),
    comments: Array.from({ length: 6 }, () => ({ text: generateText(), delta: random() < 0.5 })),
  }));
}
const corpus = generateNoise(60, 1);
const unseen = generateNoise(60, 2);
const editPost = (discussion) => ({ ...discussion, text: `  ${discussion.text.toUpperCase()}\n\nEdit: typo.` });

test.each(["default", "paper", "baseline"])("the %s preset never trains on validateOn", async (preset) => {
  const options = {
    ...OPTIONS,
    preset,
    // On random labels, the validators' noise would hide the memorization.
    ...(preset === "default" && { validators: false }),
    ...(preset === "paper" && { hidden: 4, refit: true, learningRate: 0.03, epochs: 5 }),
  };
  await using model = await train([...corpus, ...unseen.slice(0, 30).map(editPost)], {
    ...options,
    validateOn: unseen,
  });
  const { auc, excludedDiscussions } = await evaluate(model, unseen, { resamples: 0 });
  expect(excludedDiscussions).toBe(0);
  expect(auc).toBeLessThan(0.6);
  expect((await evaluate(model, corpus, { resamples: 0, includeTrainingPosts: true })).auc).toBeGreaterThan(0.7);
});

test("validateOn works with the quote losses", async () => {
  const addQuote = ({ text, comments }) => ({
    text,
    comments: comments.map((comment) => ({ ...comment, text: `> ${text}\n\n${comment.text}` })),
  });
  await using model = await train(corpus.map(addQuote), { ...OPTIONS, epochs: 1, validateOn: unseen.map(addQuote) });
  expect(model.info.settings.answerLoss).toBeGreaterThan(0);
  expect(model.info.training.validationAuc).toBeLessThan(0.6);
});

test("copies of a post stay on one side of the validation split and in one fold", async () => {
  const doubled = [...corpus, ...corpus.map(editPost)];
  await using model = await train(doubled, { ...OPTIONS, validation: 0.4 });
  expect(model.info.training.validationAuc).toBeLessThan(0.62);
  const folds = (await crossValidate(doubled, { ...OPTIONS, folds: 3, epochs: 1 })).scores.map(([{ fold }]) => fold);
  expect(folds.slice(corpus.length)).toEqual(folds.slice(0, corpus.length));
});

test("evaluate excludes the training posts of a saved or fine-tuned model, and says how many", async () => {
  const path = join(directory, "model.safetensors");
  await (await train(corpus, OPTIONS)).save(path);
  const notes = [];
  const reporter = { note: (line) => notes.push(line), progress() {} };
  const mixed = [...corpus.slice(0, 7).map(editPost), ...unseen];
  expect(await evaluate(await loadModel(path), mixed, { reporter, resamples: 0 })).toMatchObject({
    excludedDiscussions: 7,
    discussions: 60,
  });
  expect(notes).toEqual([expect.stringContaining("Excluded 7 of 67")]);
  await using tuned = await train(unseen, { init: path, threads: 1, epochs: 1 });
  await expect(evaluate(tuned, mixed)).rejects.toThrow(/Excluded 67 of 67/);
});

test("configurations are compared on the same folds", async () => {
  const variants = [{ epochs: 1 }, { preset: "baseline" }];
  const [first, second] = await compareCrossValidated(variants, corpus, { ...OPTIONS, folds: 2 });
  expect(second.scores.map(([{ fold }]) => fold)).toEqual(first.scores.map(([{ fold }]) => fold));
  const { difference, interval } = second.evaluation.againstFirst.auc;
  expect(difference).toBeCloseTo(second.evaluation.auc - first.evaluation.auc, 9);
  expect(interval[0]).toBeLessThan(interval[1]);
});
