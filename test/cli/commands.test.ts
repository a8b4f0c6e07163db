import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadModel, readDiscussions } from "../../src/index.ts";
import { loadRuntime } from "../../src/runtime/runtime.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";

const temporaryDirectory = createTemporaryDirectory();
const EXAMPLE_PATH = join(REPOSITORY_ROOT, "examples/discussion.jsonl");
const expectedScores = (await (await loadModel()).score(readDiscussions(EXAMPLE_PATH))).map(
  ({ comment, probability }) => ({
    comment,
    probability: expect.closeTo(probability, 4),
  }),
);

test("score prints the library's results, and nothing on standard error", async () => {
  const { stdout, ...result } = await runViewshift(["score", EXAMPLE_PATH, "--format", "jsonl"]);
  expect(result).toEqual({ stderr: "", code: 0 });
  expect(parseJsonLines(stdout)).toMatchObject(expectedScores);
});

test("the WebAssembly runtime returns the same scores, and prints a notice", async () => {
  const { stdout, stderr } = await runViewshift(["score", EXAMPLE_PATH, "--format", "jsonl"], {
    env: { VIEWSHIFT_RUNTIME: "wasm" },
  });
  expect(parseJsonLines(stdout)).toMatchObject(expectedScores);
  expect(stderr).toMatch(/^Using the slower WebAssembly runtime.*\n$/);
});

test.each(["paper", "baseline"])("train --preset %s writes a model that evaluate can compare", async (preset) => {
  const outputPath = join(temporaryDirectory, `${preset}.safetensors`);
  const settings = preset === "paper" ? ["--epochs", "1", "--no-attention"] : ["--inputs", "tfidf,post-tfidf,wdo,sent"];
  const training = await runViewshift([
    "train",
    "examples/corpus.csv",
    "--preset",
    preset,
    "--encoder",
    "static",
    "--threads",
    "1",
    "--out",
    outputPath,
    ...settings,
  ]);
  expect(training.stderr).toContain("from 48 replies");
  expect((await loadModel(outputPath)).info.settings).toMatchObject(
    preset === "paper" ? { attention: false, hidden: 128 } : { inputs: { length: 4 } },
  );
  const evaluateArgs = ["evaluate", "examples/corpus.csv", "--model", "static", outputPath, "--format", "jsonl"];
  expect(await runViewshift([...evaluateArgs, "examples/discussion.jsonl"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Excluded 16 of 17 discussions"),
  });
  const { stdout } = await runViewshift([...evaluateArgs, "--include-training-posts"]);
  const expectedMetrics = {
    examples: 48,
    excludedDiscussions: 0,
    auc: expect.any(Number),
    pairAccuracy: expect.any(Number),
  };
  expect(parseJsonLines(stdout)).toMatchObject([
    expectedMetrics,
    { ...expectedMetrics, againstFirst: { delong: { p: expect.any(Number) } } },
  ]);
});

test("export writes a graph and feeds that reproduce the library's probabilities", async () => {
  const outputPath = join(temporaryDirectory, "model.onnx");
  expect((await runViewshift(["export", "--out", outputPath])).code).toBe(0);
  const { ort } = loadRuntime();
  const session = await ort.InferenceSession.create(readFileSync(outputPath));
  const manifest = JSON.parse(readFileSync(`${outputPath}.json`, "utf8"));
  const [{ comments, inputs }] = parseJsonLines(readFileSync(`${outputPath}.feeds.jsonl`, "utf8"));
  const feeds = manifest.inputs.map(({ name, type }) => [
    name,
    new ort.Tensor(type, inputs[name].data, inputs[name].shape),
  ]);
  const { probability } = await session.run(Object.fromEntries(feeds));
  expect(comments.map((comment, index) => ({ comment, probability: probability.data[index] }))).toEqual(expectedScores);
});

test("an output never overwrites an input", async () => {
  // Each input has an extension that its command can write, so that the extension check passes.
  for (const [command, extension] of Object.entries({ score: "jsonl", train: "safetensors", export: "onnx" })) {
    const path = join(temporaryDirectory, `input.${extension}`);
    copyFileSync(EXAMPLE_PATH, path);
    expect(await runViewshift([command, path, "--out", path])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("also an input"),
    });
    expect(readFileSync(path)).toEqual(readFileSync(EXAMPLE_PATH));
  }
});

test("invalid input produces a one-line error with the file name and line number", async () => {
  const path = join(temporaryDirectory, "bad.jsonl");
  writeFileSync(path, '{"text": "A view."}\n{"text": 7}\n');
  const { stderr, code } = await runViewshift(["score", path]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^viewshift: .*bad\.jsonl, line 2: .*\n$/);
});
