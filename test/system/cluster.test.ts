import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  createTemporaryDirectory,
  parseJsonLines,
  REPOSITORY_ROOT,
  runViewshift,
  startViewshift,
} from "../support/cli.ts";
import { startMockSlurm } from "../support/mock-slurm.ts";
import { startSlurm } from "../support/slurm.ts";

const cwd = createTemporaryDirectory();
const INPUT_NAME = "it's a $corpus.jsonl";
const SCORE_ARGS = ["score", INPUT_NAME, "--format", "jsonl"];
let singleProcessOutput: string;

beforeAll(async () => {
  const lines = Array.from({ length: 400 }, (_, index) => {
    const comments = Array.from({ length: index % 4 }, (_, replyIndex) => ({
      text: `Route ${index} takes ${replyIndex} hours. Buses are cheap.`,
    }));
    return `${JSON.stringify({ id: `d${index}`, text: `Trams beat buses on route ${index}. They are quiet.`, comments })}\n`;
  });
  writeFileSync(join(cwd, INPUT_NAME), lines.join(""));
  singleProcessOutput = (await runViewshift(SCORE_ARGS, { cwd })).stdout;
  expect(parseJsonLines(singleProcessOutput)).toHaveLength(600);
});

test("manually run shards merge in input order, and a missing shard is reported", async () => {
  const runWithParts = (...args: string[]) => runViewshift([...SCORE_ARGS, "--parts", "manual", ...args], { cwd });
  const [, standaloneShard] = await Promise.all([
    runWithParts("--shard", "2/2"),
    runViewshift([...SCORE_ARGS, "--shard", "1/2"], { cwd }),
  ]);
  expect(parseJsonLines(standaloneShard.stdout)).toEqual(
    parseJsonLines(singleProcessOutput).filter(({ discussion }) => discussion.slice(1) % 2 === 0),
  );
  expect(await runWithParts()).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("is missing shard 1/2"),
  });
  await runWithParts("--shard", "1/2");
  const [merged, otherJob] = await Promise.all([runWithParts(), runWithParts("--skip-bad")]);
  expect(merged.stdout).toBe(singleProcessOutput);
  expect(otherJob.stderr).toContain("no shard of this job");
});

describe("on Slurm", () => {
  let slurm: Awaited<ReturnType<typeof startSlurm>>;
  beforeAll(async () => {
    slurm = await startSlurm(join(cwd, "slurm"));
  });
  afterAll(() => slurm?.stop());

  test("a killed task is resubmitted, and the output equals that of a single process", async () => {
    const suspendedJobFile = join(cwd, "suspended-job-id");
    const env = {
      ...slurm.env,
      SUSPENDED_JOB_FILE: suspendedJobFile,
      NODE_OPTIONS: `--import ${join(REPOSITORY_ROOT, "test/support/suspend-task.ts")}`,
    };
    const execution = runViewshift([...SCORE_ARGS, "--slurm", "3"], { cwd, env });
    const jobId = await vi.waitUntil(() => existsSync(suspendedJobFile) && readFileSync(suspendedJobFile, "utf8"), {
      timeout: 120_000,
    });
    slurm.runProgram("scancel", "--signal=KILL", "--full", jobId);
    const { code, stdout, stderr } = await execution;
    expect(stderr.match(/Submitted .* as/g)).toEqual(["Submitted 3 shards as", "Submitted shard 2/3 as"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: singleProcessOutput });
    expect(readdirSync(cwd).filter((name) => name.startsWith(".viewshift"))).toEqual([]);
  });

  test("a job in a hidden partition survives SIGHUP, and SIGINT cancels it", async () => {
    async function startAndInterrupt(signal: NodeJS.Signals) {
      const args = ["--slurm", "2", "--parts", "held", "--sbatch=--hold --partition=hidden"];
      const env = { ...slurm.env, SQUEUE_PARTITION: "main", SCANCEL_PARTITION: "main" };
      const child = startViewshift([...SCORE_ARGS, ...args], { cwd, env });
      const [firstMessage] = await once(child.stderr, "data");
      child.kill(signal);
      await once(child, "exit");
      return [`${firstMessage}`, slurm.runProgram("squeue", "--all", "--noheader", "--format=%T")];
    }
    expect(await startAndInterrupt("SIGHUP")).toEqual([expect.stringContaining("Submitted 2 shards"), "PENDING"]);
    expect(await startAndInterrupt("SIGINT")).toEqual([expect.stringContaining("already in Slurm's queue"), ""]);
  });

  test("a task that exits with an error is reported and not retried", async () => {
    writeFileSync(join(cwd, "bad.jsonl"), '{"text": 5}\n');
    const { code, stderr } = await runViewshift(["score", "bad.jsonl", "--slurm", "1", "--parts", "bad"], {
      cwd,
      env: slurm.env,
    });
    expect(code).toBe(1);
    expect(stderr).toMatch(/did not finish shard 1\/1[\s\S]*bad.jsonl, line 1/);
    expect(stderr.match(/Submitted/g)).toHaveLength(1);
  });
});

describe("on a mock of Slurm", () => {
  let runCount = 0;

  /** Returns the mock, and functions that run one job on it. */
  async function setUp(sbatchOptions = "", extraEnv = {}) {
    const slurm = await startMockSlurm(cwd);
    const args = [...SCORE_ARGS, "--slurm", "1", "--parts", `mock-${runCount++}`, `--sbatch=${sbatchOptions}`];
    const options = { cwd, env: { ...slurm.env, ...extraEnv } };
    /** Waits until the command has polled often enough to have resubmitted, if it wrongly would. */
    async function waitForPolls() {
      const targetCount = slurm.getQueryCount() + 4;
      await vi.waitUntil(() => slurm.getQueryCount() >= targetCount, { timeout: 60_000 });
    }
    return {
      ...slurm,
      waitForPolls,
      runCommand: (...extraArgs) => runViewshift([...args, ...extraArgs], options),
      async interruptCommand(signal, beforeSignal = () => {}) {
        const child = startViewshift(args, options);
        await waitForPolls();
        beforeSignal();
        child.kill(signal);
        return text(child.stderr);
      },
    };
  }

  const SUBMISSIONS = [
    ["--clusters=other", {}],
    ["-M first,other", {}],
    ["", { SBATCH_CLUSTERS: "other" }],
    ["--partition=hidden", { SQUEUE_PARTITION: "main" }],
  ];

  test.each(SUBMISSIONS)("with %j and %j, a job is submitted once, and SIGINT cancels it", async (options, env) => {
    const { jobs, interruptCommand } = await setUp(options, env);
    expect(await interruptCommand("SIGINT")).toContain("Cancelled the Slurm job");
    expect(jobs.map(({ state }) => state)).toEqual(["CANCELLED"]);
  });

  test("a repeated command waits for the job on its cluster, even if --sbatch has changed", async () => {
    const { jobs, interruptCommand, runCommand, waitForPolls, finishJob } = await setUp("--clusters=other");
    await interruptCommand("SIGHUP");
    jobs[0].state = "SUSPENDED";
    const execution = runCommand("--sbatch=--clusters=third");
    await waitForPolls();
    await finishJob(jobs[0], "PURGED");
    expect(await execution).toMatchObject({ code: 0, stdout: singleProcessOutput });
    expect(jobs).toHaveLength(1);
  });

  test("a job that sbatch submitted despite a timeout is found by its name", async () => {
    const { jobs, faults, runCommand, interruptCommand } = await setUp("--clusters=first,other --partition=hidden");
    faults.timesOutAfterSubmitting = true;
    expect(await runCommand()).toMatchObject({ code: 1, stderr: expect.stringContaining("Socket timed out") });
    expect(await interruptCommand("SIGINT")).toContain("already in Slurm's queue");
    expect(jobs.map(({ state }) => state)).toEqual(["CANCELLED"]);
  });

  test("a job that has timed out on another cluster is resubmitted", async () => {
    const { jobs, runCommand, waitForPolls, finishJob } = await setUp("--clusters=other");
    const execution = runCommand();
    await waitForPolls();
    jobs[0].state = "TIMEOUT";
    await finishJob(await vi.waitUntil(() => jobs[1], { timeout: 60_000 }));
    expect(await execution).toMatchObject({ code: 0, stdout: singleProcessOutput });
  });

  test("a job that squeue never lists is not resubmitted", async () => {
    const { jobs, faults, runCommand } = await setUp();
    faults.listsNothing = true;
    expect(await runCommand()).toMatchObject({ code: 1, stderr: expect.stringContaining("may be running") });
    expect(jobs).toHaveLength(1);
  });

  test("while the controller is unreachable, nothing is resubmitted or reported as cancelled", async () => {
    const { jobs, faults, runCommand, interruptCommand, waitForPolls } = await setUp();
    const disconnectController = () => Object.assign(faults, { isUnreachable: true });
    expect(await interruptCommand("SIGINT", disconnectController)).toMatch(/scancel failed.*may still be running/s);
    expect(await runCommand()).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot query the job") });

    faults.isUnreachable = false;
    const execution = runCommand();
    await waitForPolls();
    disconnectController();
    expect(await execution).toMatchObject({ code: 1, stderr: expect.stringMatching(/job 100 may still be running/) });
    expect(jobs.map(({ state }) => state)).toEqual(["PENDING"]);
  });
});
