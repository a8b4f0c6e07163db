import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { loadModel, readDiscussions } from "../../src/index.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";

const corpus = await Array.fromAsync(readDiscussions(join(REPOSITORY_ROOT, "examples/corpus.csv")));
const directory = createTemporaryDirectory();
const countWorkers = () => process.report.getReport().workers.length;

test("the results are the same, in the same order, with any number of threads", async () => {
  const longThread = { ...corpus[0], pairs: undefined, comments: Array.from({ length: 900 }, (_, index) => ({ text: `${corpus[index % corpus.length].comments[0].text} Point ${index}.` })) };
  const discussions = [longThread, { text: "No replies." }, ...Array.from({ length: 60 }, () => corpus).flat()];
  await using serial = await loadModel("static", { threads: 1 });
  await using parallel = await loadModel("static", { threads: 3 });
  const expected = await Array.fromAsync(serial.scoreEach(discussions));
  expect(expected.map(({ length }) => length).slice(0, 2)).toEqual([900, 0]);

  await parallel.score(corpus[0]);
  expect(countWorkers()).toBe(0);
  await parallel.score(discussions);
  expect(countWorkers()).toBeGreaterThan(0);
  // Repeat until the workers have started and take some of the batches.
  const { predict } = parallel.predictor;
  let localCount;
  parallel.predictor.predict = (batch) => {
    localCount += batch.length;
    return predict.call(parallel.predictor, batch);
  };
  do {
    localCount = 0;
    await setTimeout(200);
    expect(await Array.fromAsync(parallel.scoreEach(discussions))).toEqual(expected);
  } while (localCount >= discussions.length);
  expect(await Array.fromAsync(parallel.explainEach(corpus))).toEqual(await Array.fromAsync(corpus, (discussion) => serial.explain(discussion)));
});

test("an oversized reply is named with its file and line, and --skip-bad skips only that reply", async () => {
  const generateText = (word) => Array.from({ length: 2100 }, (_, index) => `${word} ${index} stands.`).join(" ");
  const oversized = { id: "big", text: generateText("Claim"), comments: [{ id: "huge", text: generateText("Answer") }, { id: "fine", text: "No." }] };
  writeFileSync(join(directory, "input.jsonl"), [corpus[0], oversized].map((discussion) => JSON.stringify(discussion)).join("\n"));
  const args = ["score", "input.jsonl", "--format", "jsonl"];
  const expectedMessage = expect.stringMatching(/input.jsonl, line 2, discussion "big", reply "huge": .* sentence pairs/);
  expect(await runViewshift(args, { cwd: directory })).toMatchObject({ code: 1, stderr: expectedMessage });
  const skipped = await runViewshift([...args, "--skip-bad"], { cwd: directory });
  expect(skipped).toMatchObject({ code: 0, stderr: expectedMessage });
  expect(parseJsonLines(skipped.stdout).map(({ comment }) => comment)).toEqual([...corpus[0].comments.map(({ id }) => id), "fine"]);
});

test("withText adds the text, parent and time of each reply", async () => {
  await using model = await loadModel();
  const comments = [{ id: "a", text: "One.", created: 5 }, { parent: "a", text: "Two." }];
  const scores = await model.score({ text: "A view.", comments }, { withText: true });
  expect(scores).toMatchObject([{ text: "One.", created: 5 }, { text: "Two.", parent: "a" }]);
  expect((await model.score({ text: "A view.", comments }))[0]).not.toHaveProperty("text");
});
