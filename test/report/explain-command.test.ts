import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { loadModel } from "../../src/model/load.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";
import { CONTROL_CHARACTER, INJECTION_STRINGS } from "./samples.ts";

const directory = createTemporaryDirectory();
const examplePath = join(REPOSITORY_ROOT, "examples/discussion.jsonl");
const injectionInput = JSON.stringify({
  id: INJECTION_STRINGS[2],
  text: INJECTION_STRINGS.join("\n\n"),
  comments: INJECTION_STRINGS.map((text) => ({ id: text, text, meta: { arm: "control" } })),
});

test("--format jsonl prints the explanation that the library returns", async () => {
  const { stdout } = await runViewshift(["explain", examplePath, "--format", "jsonl", "--base-rate", "5%"]);
  const model = await loadModel();
  const expected = await model.explain(JSON.parse(readFileSync(examplePath, "utf8")), { baseRate: 0.05 });
  await model.close();
  const approximatelyExpected = JSON.parse(JSON.stringify(expected), (_, value) =>
    typeof value === "number" ? expect.closeTo(value, 5) : value,
  );
  expect(parseJsonLines(stdout)).toEqual([approximatelyExpected]);
});

test("--post and --reply print text, without colour when stdout is a pipe", async () => {
  const args = ["explain", "--post", "examples/post.txt", "--reply", "examples/reply-1.txt", "examples/reply-2.txt"];
  const { stdout, stderr } = await runViewshift(args, { env: { FORCE_COLOR: "0" } });
  expect(stdout).toMatch(/P1 .* CMV: Public libraries[\s\S]*#1 reply-\d\.txt[\s\S]*#2 reply-\d\.txt/);
  expect(stdout).not.toMatch(CONTROL_CHARACTER);
  expect(stderr).toBe("");
});

test("the extension of --out selects the format, and every format escapes control characters", async () => {
  const explainToFile = async (fileName: string) => {
    await runViewshift(["explain", "-", "--out", fileName], { input: injectionInput, cwd: directory });
    return readFileSync(join(directory, fileName), "utf8");
  };
  const [html, csv, jsonl] = await Promise.all(["report.HTML", "rows.csv", "lines.jsonl"].map(explainToFile));
  expect(html).toMatch(/^<!doctype html>/);
  expect(parse(csv, { columns: true })).toContainEqual(expect.objectContaining({ source: "reply", arm: "control" }));
  expect(parseJsonLines(jsonl)[0].discussion).toBe(INJECTION_STRINGS[2]);
  expect(html + csv + jsonl).not.toMatch(CONTROL_CHARACTER);
});

test("--out is rejected if it is also an input", async () => {
  const inputPath = join(directory, "input.jsonl");
  copyFileSync(examplePath, inputPath);
  expect(await runViewshift(["explain", inputPath, "--out", inputPath])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("also an input"),
  });
  expect(readFileSync(inputPath)).toEqual(readFileSync(examplePath));
});
