import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readInputs } from "../../src/cli/inputs.ts";
import { createTemporaryDirectory, parseJsonLines, runViewshift } from "../support/cli.ts";
import { getLabels, SAMPLE_THREAD, toJsonLines, toRedditRecords } from "./support.ts";

const cwd = createTemporaryDirectory();
function writeTestFile(name, content) {
  writeFileSync(join(cwd, name), content);
  return join(cwd, name);
}

test("prepare reads standard input, prints its counts, and is idempotent", async () => {
  const { stdout, stderr } = await runViewshift(["prepare"], {
    input: gzipSync(toJsonLines(toRedditRecords(SAMPLE_THREAD))),
  });
  expect(getLabels(parseJsonLines(stdout))).toEqual({ c1: false, c2: true });
  expect(stderr).toMatch(/Read[\s\S]* 6 {2}comments\nDropped +1 {2}bots' comments\nKept[\s\S]* 1 {2}deltas/);
  expect((await runViewshift(["prepare", "-"], { input: stdout })).stdout).toBe(stdout);
});

test("a malformed record leaves the existing output unchanged, unless --skip-bad is set", async () => {
  writeTestFile("calls.csv", "Doubt,Pitch,Sold\nToo dear.,It pays.,yes\nToo dear.,No.,perhaps\n");
  const outputPath = writeTestFile("out.jsonl", "old");
  const args = ["prepare", "calls.csv", "--columns", "post=Doubt,reply=Pitch,label=Sold", "--out", outputPath];
  expect(await runViewshift(args, { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/calls.csv, line 3.*--skip-bad/),
  });
  expect([readFileSync(outputPath, "utf8"), readdirSync(cwd).some((name) => name.endsWith(".partial"))]).toEqual([
    "old",
    false,
  ]);
  expect((await runViewshift([...args, "--skip-bad"], { cwd })).stderr).toMatch(/1 {2}malformed records/);
  expect(getLabels(parseJsonLines(readFileSync(outputPath, "utf8")))).toEqual({ c1: true });
});

test.each(["csv", "parquet"])("prepare --out FILE.%s writes a table that reads back", async (extension) => {
  const { stdout } = await runViewshift(["prepare"], { input: toJsonLines(toRedditRecords(SAMPLE_THREAD)) });
  const path = join(cwd, `table.${extension}`);
  await runViewshift(["prepare", "--out", path], { input: stdout });
  expect(readFileSync(path, "latin1")).toMatch(extension === "csv" ? /^discussion,kind,id,parent/ : /^PAR1/);
  expect((await runViewshift(["prepare", path])).stdout).toBe(stdout);
});

test.each([
  ["prepare", "out.txt"],
  ["prepare", "out.jsonl.gz"],
  ["explain", "out.svg"],
  ["score", "out.xlsx"],
  ["topics", "out.csv"],
  ["embed", "out.npy"],
])("%s refuses --out %s", async (command, name) => {
  const { code, stderr } = await runViewshift([command, "--out", name], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining(`cannot write ${extname(name)} files`)]);
  expect(readdirSync(cwd)).not.toContain(name);
});

test("the command line adds its flags to a reader's error, and reports the columns that it used", async () => {
  const input = "question,answer,comment\nWhy?,Because.,checked\n";
  expect((await runViewshift(["prepare"], { input })).stderr).toMatch(/ambiguous.*--columns/);
  const { stderr } = await runViewshift(["prepare", "--columns", "reply=answer,label="], { input });
  expect(stderr).toContain('Columns used in standard input: post="question", reply="answer".');
});

describe("plain text", () => {
  const readTexts = (post, reply = "No.") =>
    Array.fromAsync(
      readInputs([], { post: writeTestFile("post.txt", post), reply: [writeTestFile("first.txt", reply)] }, "score"),
    );

  test.each([
    ["CMV: Trams win\r\n\r\nThey last.", "CMV: Trams win", "They last."],
    ["\ufeff# Trams win\nThey last.", "Trams win", "They last."],
    [Buffer.from("\ufeff# Trams win\nThey last.", "utf16le"), "Trams win", "They last."],
    ["Trams win\n=====\n\nThey last.", "Trams win", "They last."],
    ["Trams win\n\nThey last.", undefined, "Trams win\n\nThey last."],
  ])("%j has the title %s", async (post, title, text) => {
    expect(await readTexts(post)).toEqual([
      { id: "post.txt", title, text, comments: [{ id: "first.txt", text: "No." }] },
    ]);
  });

  test("must be non-empty UTF-8", async () => {
    await expect(readTexts("A view.", " \n")).rejects.toThrow("first.txt is empty");
    await expect(readTexts(Buffer.from("caf\xe9", "latin1"))).rejects.toThrow("post.txt is not UTF-8");
  });
});
