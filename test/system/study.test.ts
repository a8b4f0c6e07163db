import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { createTemporaryDirectory, parseJsonLines, runViewshift, startViewshift } from "../support/cli.ts";
import { writeArchive } from "../support/cmv-archive.ts";
import {
  findTrueTopic,
  generateSmallThreads,
  LOSING_PHRASE,
  MALLEABLE_TOPIC_COUNT,
  WINNING_PHRASE,
} from "../support/synthetic-threads.ts";

const directory = createTemporaryDirectory();
const [archivePath, outputDirectory] = [join(directory, "cmv.tar.bz2"), join(directory, "study")];
// Training threads spin at their barrier, which wastes CPU time while other tests occupy the cores.
const REPRODUCE_ARGS = ["reproduce", archivePath, "--out", outputDirectory, "--quick", "--threads", "1"];
const readOutputFile = (name) => readFileSync(join(outputDirectory, name), "utf8");
const getTrainedJobs = ({ stderr }) => stderr.match(/(?<=^Trained )[^:]+/gm) ?? [];
const runs = {};

beforeAll(async () => {
  await writeArchive(archivePath, generateSmallThreads(900));
  const interruptedProcess = startViewshift(REPRODUCE_ARGS);
  interruptedProcess.stderr.on(
    "data",
    (text) => String(text).includes("Trained lr-tfidf:") && interruptedProcess.kill("SIGKILL"),
  );
  await once(interruptedProcess, "close");
  runs.shard = await runViewshift([...REPRODUCE_ARGS, "--shard", "2/2"]);
  runs.resumed = await runViewshift(REPRODUCE_ARGS);
  expect(runs.resumed.code, runs.resumed.stderr).toBe(0);
});

test("a resumed run reuses the jobs that a killed run and a shard completed", () => {
  const [shardJobs, resumedJobs] = [getTrainedJobs(runs.shard), getTrainedJobs(runs.resumed)];
  expect(shardJobs).toContain("default_seed0");
  expect(resumedJobs.some((name) => name.startsWith("aim-max-tfidf_"))).toBe(true);
  expect(resumedJobs.filter((name) => [...shardJobs, "lr-sent", "lr-tfidf-oh"].includes(name))).toEqual([]);
});

test("the true topics and phrases are recovered, and every cell of Table 2 has an AUC", () => {
  const { topics, table1, table2, table3, rq2, rq3 } = JSON.parse(readOutputFile("results.json"));
  const trueTopics = topics.map(findTrueTopic);
  expect(new Set(trueTopics).size).toBeGreaterThanOrEqual(19);
  expect(
    trueTopics.slice(0, MALLEABLE_TOPIC_COUNT).filter((topic) => topic < MALLEABLE_TOPIC_COUNT).length,
  ).toBeGreaterThanOrEqual(MALLEABLE_TOPIC_COUNT - 1);
  expect(table3.highest.slice(0, 3).map(({ ngram }) => ngram)).toContain(WINNING_PHRASE.toLowerCase());
  expect(table3.lowest.slice(0, 5).some(({ ngram }) => LOSING_PHRASE.toLowerCase().includes(ngram))).toBe(true);

  for (const { id, inDomain, crossDomain } of table2) {
    for (const { auc, interval, delong } of [inDomain, crossDomain]) {
      expect(interval[0] < auc && auc < interval[1]).toBe(true);
      expect(delong === null).toBe(id === "lr-tfidf");
    }
  }
  expect(table2.find(({ id }) => id === "lr-tfidf").inDomain.interval[0]).toBeGreaterThan(0.5);
  expect(rq2.good.length).toBeGreaterThan(0);
  expect(rq3.dimensions.map(({ top }) => top.length)).toEqual([150, 150, 150]);
  expect(parseJsonLines(readOutputFile("splits.jsonl")).filter(({ part }) => part === "train")).toHaveLength(
    table1.train.discussions,
  );
});

test("evaluating the saved model on the saved split reproduces Table 2's model AUC and length AUC", async () => {
  const inDomainIds = new Set(
    parseJsonLines(readOutputFile("splits.jsonl")).flatMap(({ discussion, part }) =>
      part === "inDomain" ? discussion : [],
    ),
  );
  const prepareRun = await runViewshift(["prepare", archivePath, "--split", "heldout"]);
  const input = parseJsonLines(prepareRun.stdout)
    .flatMap((line) => (inDomainIds.has(line.id) ? JSON.stringify(line) : []))
    .join("\n");
  const { stdout } = await runViewshift(
    ["evaluate", "-", "--model", join(outputDirectory, "model.safetensors"), "--format", "jsonl"],
    { input },
  );
  const [evaluation] = parseJsonLines(stdout);
  const { table2 } = JSON.parse(readOutputFile("results.json"));
  const getInDomainAuc = (rowId) => table2.find(({ id }) => id === rowId).inDomain.auc;
  expect(evaluation.auc).toBeCloseTo(getInDomainAuc("aim-max-tfidf"), 12);
  expect(evaluation.lengthBaseline.auc).toBeCloseTo(getInDomainAuc("length"), 12);
});

test("only the stage with a corrupt cache file is recomputed, and the results are unchanged", async () => {
  const originalResults = readOutputFile("results.json");
  truncateSync(
    join(
      outputDirectory,
      "cache",
      readdirSync(join(outputDirectory, "cache")).find((name) => name.startsWith("aim-max_")),
    ),
    100,
  );
  expect(getTrainedJobs(await runViewshift(REPRODUCE_ARGS))).toHaveLength(1);
  expect(readOutputFile("results.json")).toBe(originalResults);
});
