import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDiscussions, train } from "../../src/index.ts";
import { createTemporaryDirectory, REPOSITORY_ROOT } from "../support/cli.ts";

// Release 0.1.0 wrote these checkpoints after epoch 2 of 3, and the probabilities of its uninterrupted runs.
const getFixturePath = (name) => join(REPOSITORY_ROOT, "test/fixtures/version-1", name);
const runs = JSON.parse(readFileSync(getFixturePath("checkpoint-runs.json"), "utf8"));
const corpus = await Array.fromAsync(readDiscussions(getFixturePath("checkpoint-corpus.jsonl")));
const checkpoint = join(createTemporaryDirectory(), "checkpoint");

test.each(["default", "paper"])("a version-1 checkpoint of the %s preset resumes to the same model", async (preset) => {
  copyFileSync(getFixturePath(`${preset}.checkpoint`), checkpoint);
  const notes = [];
  const reporter = { note: (line) => notes.push(line), progress() {} };
  await using model = await train(corpus, { ...runs[preset].options, checkpoint, resume: true, reporter });
  expect(notes).toContain("Resuming after epoch 2.");
  const scores = await model.score(corpus.slice(0, 2));
  expect(scores.map(({ probability }) => probability)).toEqual(
    runs[preset].probabilities.map((p) => expect.closeTo(p, 3)),
  );
});

test.each(["default", "paper"])("a version-1 checkpoint of the %s preset initializes a run on changed examples", async (preset) => {
  copyFileSync(getFixturePath(`${preset}.checkpoint`), checkpoint);
  const notes = [];
  const options = { ...runs[preset].options, checkpoint, resume: true, reporter: { note: (line) => notes.push(line), progress() {} } };
  await expect(train(corpus, { ...options, interactionWidth: 3 })).rejects.toThrow(/other data or settings/);
  await using model = await train(corpus.slice(3), options);
  expect(notes).toContainEqual(expect.stringContaining("starts from its weights"));
  expect(model.info.training.history).toHaveLength(3);
});
