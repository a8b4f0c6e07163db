import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openEncoder } from "../../src/encoders/open.ts";
import { getSignificanceMarker } from "../../src/report/study/format.ts";
import { auc } from "../../src/stats/auc.ts";
import { JobTrainer } from "../../src/study/models.ts";
import { selectBestResults } from "../../src/study/search.ts";
import { createSearchJobs } from "../../src/study/search-space.ts";
import { resolveStudySettings } from "../../src/study/settings.ts";
import { range } from "../../src/utils/arrays.ts";
import { silentReporter } from "../../src/utils/reporter.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";
import { writeArchive } from "../support/cmv-archive.ts";
import { generateSmallThreads } from "../support/synthetic-threads.ts";

const directory = createTemporaryDirectory();
const readResults = (outputDirectory) => JSON.parse(readFileSync(join(outputDirectory, "results.json"), "utf8"));

describe("the hyperparameter search", () => {
  test("has one uniquely named job for each seed and each combination of the settings that affect a row", () => {
    const rowIds = ["lr-tfidf", "aim-max", "aim-max-tfidf", "im-hsent", "im-hsent-tfidf", "default"];
    const countJobsByRow = (options) => {
      const jobs = createSearchJobs(resolveStudySettings(options));
      expect(new Set(jobs.map(({ name }) => name)).size).toBe(jobs.length);
      return rowIds.map((id) => jobs.filter(({ rowId }) => rowId === id).length);
    };
    expect(countJobsByRow({})).toEqual([1, 4, 8, 4, 8, 1]);
    expect(countJobsByRow({ quick: true, seeds: 3 })).toEqual([1, 3, 3, 3, 3, 3]);
  });

  test("selects the highest validation AUC for each seed", () => {
    const results = [
      [0, 0.6],
      [0, 0.7],
      [1, 0.65],
      [1, 0.5],
    ].map(([seed, validationAuc]) => ({ attempts: [{ seed, validationAuc }], scores: [] }));
    expect(selectBestResults(results)).toEqual([results[1], results[2]]);
  });

  test("no row is trained on the validation split", async () => {
    const threads = generateSmallThreads(260);
    /** Labels alternate, so only the marker predicts them. A loser has a marker of equal length. */
    const createSplit = (start, end, hasMarker) =>
      threads.slice(start, end).map(({ id, title, text }, index) => ({
        id,
        title,
        text,
        comments: range(4).map((replyIndex) => {
          const delta = replyIndex % 2 === 0;
          const marker = hasMarker ? `${delta ? "Zebras" : "Quarks"} exist. ` : "";
          const sentence = threads[(start + index + 7 * replyIndex + 1) % threads.length].title.slice("CMV: ".length);
          return { id: `c${replyIndex}`, text: marker + sentence, delta };
        }),
      }));
    const splits = { train: createSplit(0, 60, false), validation: createSplit(60, 120, true) };
    const testDiscussions = createSplit(120, 260, true);
    const labels = testDiscussions.flatMap(({ comments }) => comments.map(({ delta }) => Number(delta)));
    const encoder = await openEncoder("static", {});
    const trainer = new JobTrainer({
      streamSplit: (split) => splits[split],
      encoder,
      quick: true,
      threads: 1,
      reporter: silentReporter,
    });
    for (const job of createSearchJobs(resolveStudySettings({ quick: true }))) {
      await using model = (await trainer.trainModel(job)).model;
      expect(auc(await model.scoreReplies(testDiscussions), labels), job.name).toBeLessThan(0.8);
    }
    trainer.releaseDatasets();
    await encoder.close();
  });
});

test("a significance marker describes the AUC that is shown, which may be a mean over seeds", () => {
  const cell = { delong: { difference: 0.03, p: 0.01 }, againstTfidf: { difference: -0.04, p: 0.01 } };
  expect([[0.8], [0.8, 0.66]].map((bySeed) => getSignificanceMarker({ ...cell, bySeed }))).toEqual(["*", "†"]);
});

test("--download fetches the archive once, and every analysis of a tiny corpus is skipped with a reason", async () => {
  const [archivePath, outputDirectory] = [join(directory, "served.tar.bz2"), join(directory, "tiny")];
  await writeArchive(archivePath, generateSmallThreads(12));
  let requestCount = 0;
  const server = createServer((_, response) => response.end(readFileSync(archivePath), () => requestCount++)).listen(
    0,
    "127.0.0.1",
  );
  await once(server, "listening");
  const runStudy = () =>
    runViewshift([
      "reproduce",
      "--download",
      `http://127.0.0.1:${server.address().port}/cmv.tar.bz2`,
      "--out",
      outputDirectory,
      "--quick",
    ]);
  mkdirSync(join(outputDirectory, "figures"), { recursive: true });
  for (const name of ["topic-sizes.svg", "mine.svg"]) writeFileSync(join(outputDirectory, "figures", name), "<svg/>");
  const [firstRun, secondRun] = [await runStudy(), await runStudy()];
  server.close();

  expect([firstRun.code, secondRun.code, requestCount]).toEqual([0, 0, 1]);
  const { table2, reasons, corpus, ...sections } = readResults(outputDirectory);
  expect(corpus.kept.discussions).toBe(12);
  expect(table2).toHaveLength(13);
  for (const row of table2) {
    expect(row).toMatchObject({
      inDomain: null,
      crossDomain: null,
      reasons: { inDomain: expect.stringContaining("Too few"), crossDomain: expect.stringContaining("Too few") },
    });
  }
  for (const section of ["topics", "rq2", "rq3", "table3"])
    expect([sections[section], reasons[section]]).toEqual([null, expect.stringContaining("Too few")]);
  expect(readFileSync(join(outputDirectory, "report.html"), "utf8")).toContain("The corpus cannot support");
  // An earlier run's figure would contradict the report.
  expect(globSync("*", { cwd: join(outputDirectory, "figures") })).toEqual(["mine.svg"]);
});

test("cached stages are reused until the code that computes them changes", () => {
  const [packageDirectory, outputDirectory] = [join(directory, "package"), join(directory, "cached")];
  for (const name of ["dist", "package.json"])
    cpSync(join(REPOSITORY_ROOT, name), join(packageDirectory, name), { recursive: true });
  for (const name of ["node_modules", "models"]) symlinkSync(join(REPOSITORY_ROOT, name), join(packageDirectory, name));
  const args = ["reproduce", join(REPOSITORY_ROOT, "examples/corpus.csv"), "--out", outputDirectory, "--quick"];
  const getDescriptionAfterEditing = (modulePath) => {
    appendFileSync(join(packageDirectory, "dist", modulePath), "\n// An edit.\n");
    execFileSync(process.execPath, [join(packageDirectory, "dist/cli/main.js"), ...args], { stdio: "pipe" });
    return readResults(outputDirectory).split.description;
  };
  const description = getDescriptionAfterEditing("report/format.js");
  const [stagePath] = globSync(join(outputDirectory, "cache", "topics-*.json"));
  writeFileSync(stagePath, readFileSync(stagePath, "utf8").replace(description, "Cached."));

  expect(getDescriptionAfterEditing("report/format.js")).toBe("Cached.");
  expect(getDescriptionAfterEditing("text/sentences.js")).toBe(description);
});

describe("invalid arguments are rejected without writing results", () => {
  const unlabelledPath = join(directory, "data", "unlabelled.jsonl");
  mkdirSync(join(directory, "data"));
  writeFileSync(unlabelledPath, '{"text":"A view.","comments":[{"text":"A reply."}]}\n');

  test.concurrent.each([
    [[unlabelledPath, "--out", join(directory, "none")], "requires both classes"],
    [[join(directory, "data"), "--out", join(directory, "data", "study")], "would be read as data"],
    [[unlabelledPath, "--out", unlabelledPath], "is a file"],
    [[unlabelledPath, "--out", join(directory, "none"), "--split-date", "2015-02-30"], "year-month-day"],
  ])("case %#", async (args, expectedMessage) => {
    expect(await runViewshift(["reproduce", ...args, "--quick"])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(expectedMessage),
    });
    expect(existsSync(join(args[2], "results.json"))).toBe(false);
  });
});

test("topics prints each discussion's topic and split, or fails if there are too few discussions", async () => {
  const archivePath = join(directory, "topics.tar.bz2");
  await writeArchive(archivePath, generateSmallThreads(60));
  const [successfulRun, failedRun] = await Promise.all([
    runViewshift(["topics", archivePath, "--topics", "3", "--format", "jsonl"]),
    runViewshift(["topics", archivePath]),
  ]);
  const lines = parseJsonLines(successfulRun.stdout);
  expect(lines).toHaveLength(60);
  expect(new Set(lines.map(({ topic }) => topic))).toEqual(new Set([1, 2, 3]));
  expect(lines.filter(({ part }) => part === "train").every(({ topic }) => topic === 1)).toBe(true);
  expect(failedRun).toMatchObject({ code: 1, stderr: expect.stringContaining("Ask for fewer with --topics") });
});
