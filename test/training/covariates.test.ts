import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { evaluate, train } from "../../src/index.ts";
import { createRandom } from "../../src/utils/random.ts";
import { createTemporaryDirectory, parseJsonLines, runViewshift } from "../support/cli.ts";

const OPTIONS = { encoder: "static", threads: 1, epochs: 1 };
const directory = createTemporaryDirectory();

/** The replies are identical. Each `meta` field but `noise` determines the label. */
function generateCorpus(seed) {
  const random = createRandom(seed);
  return Array.from({ length: 80 }, (_, index) => ({
    text: `View ${seed} ${index}.`,
    comments: [true, false].map((delta) => ({
      text: "That is not so at all.",
      delta,
      meta: { Karma: delta ? 5 + random() : random(), expert: delta, role: delta ? "teacher" : index % 2 ? "pupil" : "parent", note: delta ? 1 : null, noise: random() },
    })),
  }));
}

test.each(["Karma", "expert", "role", "note"])("the covariate %s reaches the model", async (name) => {
  await using model = await train(generateCorpus(1), { ...OPTIONS, covariates: [name] });
  expect((await evaluate(model, generateCorpus(2), { resamples: 0 })).auc).toBeGreaterThan(0.99);
});

test("fields that are not named do not reach the model", async () => {
  await using model = await train(generateCorpus(1), { ...OPTIONS, covariates: ["noise"] });
  expect((await evaluate(model, generateCorpus(2), { resamples: 0 })).auc).toBeLessThan(0.65);
});

test("an unknown covariate is rejected by name", async () => {
  await expect(train(generateCorpus(1), { ...OPTIONS, covariates: ["karma"] })).rejects.toThrow(/covariate "karma" is missing/);
});

test("score reads a model's covariates from a table without --meta", async () => {
  const rows = generateCorpus(1).flatMap(({ text, comments }) => comments.map((comment) => [text, comment.text, comment.delta, comment.meta.Karma]));
  writeFileSync(join(directory, "corpus.csv"), ["post,reply,label,Karma", ...rows].join("\n"));
  const options = { cwd: directory };
  await runViewshift(["train", "corpus.csv", "--encoder", "static", "--threads", "1", "--covariates", "Karma", "--out", "m.safetensors"], options);
  const { stdout } = await runViewshift(["score", "corpus.csv", "--model", "m.safetensors", "--format", "jsonl"], options);
  const [winner, loser] = parseJsonLines(stdout);
  expect(winner.probability).toBeGreaterThan(loser.probability + 0.5);
});
