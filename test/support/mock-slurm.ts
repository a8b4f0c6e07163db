// A mock of sbatch, squeue and scancel for what a single-node cluster run by root cannot show. It follows their manual
// pages: https://slurm.schedmd.com/squeue.html
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { parseArgs, promisify } from "node:util";
import { onTestFinished } from "vitest";

const LOCAL_CLUSTER = "local";
/** Without `--states`, squeue lists these. */
const DEFAULT_STATES = ["PENDING", "RUNNING", "COMPLETING"];

/** Forwards its arguments and standard input to the mock's server. */
const createProgramSource = (url: string) => `#!${process.execPath}
const input = require("node:fs").readFileSync(0, "utf8");
const [, path, ...args] = process.argv;
const body = JSON.stringify({ program: require("node:path").basename(path), args, input, env: process.env });
fetch("${url}", { method: "POST", body }).then((response) => response.json()).then(({ stdout = "", stderr = "" }) => {
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  process.exitCode = stderr ? 1 : 0;
});`;

/** Jobs stay pending until the test calls `finishJob`. A partition named `hidden` is hidden. */
export async function startMockSlurm(directory: string) {
  const jobs = [];
  const faults = { isUnreachable: false, timesOutAfterSubmitting: false, listsNothing: false };
  let queryCount = 0;

  const selectJobs = ({ clusters = LOCAL_CLUSTER, name }, id) =>
    jobs.filter(
      (job) => clusters.split(",").includes(job.cluster) && (!name || job.name === name) && (!id || job.id === id),
    );

  const programs = {
    sbatch({ values, env, input }) {
      const requestedClusters = values.clusters ?? env.SBATCH_CLUSTERS;
      const cluster = requestedClusters?.split(",").at(-1) ?? LOCAL_CLUSTER;
      const id = String(100 + jobs.length);
      const { array, partition } = values;
      jobs.push({ id, cluster, name: values["job-name"], array, partition, script: input, state: "PENDING" });
      if (faults.timesOutAfterSubmitting)
        return { stderr: "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation\n" };
      return { stdout: requestedClusters ? `${id};${cluster}\n` : `${id}\n` };
    },
    squeue({ values, env }) {
      queryCount++;
      if (faults.isUnreachable) return { stderr: "slurm_load_jobs error: Unable to contact slurm controller\n" };
      const knownJobs = selectJobs(values, values.jobs).filter(({ state }) => state !== "PURGED");
      if (values.jobs && knownJobs.length === 0) return { stderr: "slurm_load_jobs error: Invalid job id specified\n" };
      const lines = knownJobs
        .filter(({ partition }) => !faults.listsNothing && (partition !== "hidden" || values.all || values.jobs))
        .filter(({ partition }) => !env.SQUEUE_PARTITION || partition === env.SQUEUE_PARTITION)
        .filter(({ state }) => values.states === "all" || DEFAULT_STATES.includes(state))
        .map(({ id, state }) => values.format.replace("%i", id).replace("%T", state));
      const headings = values.clusters?.split(",").map((cluster) => `CLUSTER: ${cluster}`) ?? [];
      return { stdout: [...headings, ...lines, ""].join("\n") };
    },
    scancel({ values, positionals }) {
      if (faults.isUnreachable) return { stderr: "scancel: error: Unable to contact slurm controller\n" };
      for (const job of selectJobs(values, positionals[0])) job.state = "CANCELLED";
      return {};
    },
  };

  const server = createServer(async (request, response) => {
    const { program, args, ...context } = await json(request);
    const options = { clusters: { type: "string", short: "M" } };
    response.end(JSON.stringify(programs[program]({ ...parseArgs({ args, options, strict: false }), ...context })));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const programDirectory = mkdtempSync(join(directory, "mock-slurm-"));
  for (const program of Object.keys(programs)) {
    const source = createProgramSource(`http://127.0.0.1:${server.address().port}`);
    writeFileSync(join(programDirectory, program), source, { mode: 0o755 });
  }

  return {
    env: { PATH: programDirectory + delimiter + process.env.PATH },
    jobs,
    faults,
    getQueryCount: () => queryCount,
    /** Runs each task of `job` in `directory`, and then sets its state. */
    async finishJob(job, state = "COMPLETED") {
      for (const index of job.array.split(",")) {
        const env = { ...process.env, SLURM_ARRAY_TASK_ID: index, SLURM_CPUS_ON_NODE: "1" };
        await promisify(execFile)("sh", ["-c", job.script], { cwd: directory, env });
      }
      job.state = state;
    },
  };
}
