// Submits a job's shards as a Slurm array, waits for it, and resubmits the shards that were killed.
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { getErrorMessage, ViewshiftError } from "../../utils/errors.ts";
import { writeAtomically } from "../../utils/files.ts";
import { terminalReporter } from "../progress.ts";
import { formatShards, type ShardStore } from "./shard-store.ts";
import { cancelJob, formatJob, getJobStatus, getRequestedClusters, type SlurmJob, submitJob } from "./slurm-client.ts";

const MAX_ATTEMPTS = 3;
// Polling backs off exponentially, because the Slurm controller serves all users of the cluster.
const INITIAL_POLL_INTERVAL_MS = 250;
const MAX_POLL_INTERVAL_MS = 30_000;
const POLL_BACKOFF_FACTOR = 1.1;
const MAX_CONSECUTIVE_POLL_FAILURES = 10;
/** The number of lines of a failed task's log that an error message includes. */
const LOG_TAIL_LINE_COUNT = 5;
const SIGINT_EXIT_CODE = 130;

interface ArrayJob {
  /** The Slurm job name. It is deterministic, so a later run of the same command finds the job in the queue. */
  name: string;
  command: Command;
  store: ShardStore;
  shardCount: number;
}

/** The file that records the id and cluster of the submitted job, until the job is known to have finished. */
function getRecordPath({ store, shardCount }: ArrayJob): string {
  return join(store.directory, `${store.jobId}.${shardCount}.slurm`);
}

/** Returns the job that an earlier run of this command left in the queue, for example by losing its login session. */
async function findActiveJob(job: ArrayJob): Promise<SlurmJob | undefined> {
  const recordPath = getRecordPath(job);
  if (existsSync(recordPath)) {
    try {
      const recordedJob: SlurmJob = JSON.parse(await readFile(recordPath, "utf8"));
      if ((await getJobStatus(recordedJob)) === "active") return recordedJob;
    } catch (error) {
      throw new ViewshiftError(
        `Cannot query the job in ${recordPath}: ${getErrorMessage(error)}\nRetry later, or delete that file if the job has finished.`,
      );
    }
  }
  // There is no record if that run ended, or sbatch timed out, just as the job was submitted.
  const namedJob = { name: job.name, cluster: getRequestedClusters(job.command.opts().sbatch ?? []) };
  return (await getJobStatus(namedJob)) === "active" ? namedJob : undefined;
}

const quoteForShell = (argument: string): string => `'${argument.replaceAll("'", "'\\''")}'`;

/** Returns a batch script that runs this process's command line on the shard of the current array task. */
function createTaskScript({ command, store, shardCount }: ArrayJob): string {
  const [nodePath, scriptPath, commandName, ...commandArguments] = process.argv;
  const needsThreadCount = command.options.some(({ long }) => long === "--threads") && !command.opts().threads;
  const commandLine = [
    ...[nodePath, ...process.execArgv, scriptPath, commandName, `--parts=${store.directory}`].map(quoteForShell),
    `--shard="$SLURM_ARRAY_TASK_ID/${shardCount}"`,
    ...(needsThreadCount ? ['--threads="$SLURM_CPUS_ON_NODE"'] : []),
    ...commandArguments.map(quoteForShell),
  ];
  const failureMarkerPath = `${quoteForShell(store.directory)}/"${store.getFileName("$SLURM_ARRAY_TASK_ID", shardCount, "failed")}"`;
  return `#!/bin/sh
${commandLine.join(" ")}
status=$?
# A status from 1 to 127 is an error rather than a signal. A retry would fail again, so mark the shard as failed.
if [ $status -gt 0 ] && [ $status -lt 128 ]; then : > ${failureMarkerPath}; fi
exit $status
`;
}

async function submitShards(job: ArrayJob, indices: number[]): Promise<SlurmJob> {
  const { name, command, store, shardCount } = job;
  const { threads, sbatch = [] } = command.opts();
  await store.removeStaleFiles();
  const args = [
    ...(threads ? [`--cpus-per-task=${threads}`] : []),
    "--requeue",
    ...sbatch,
    `--array=${indices.join(",")}`,
    `--output=${join(store.directory.replaceAll("%", "%%"), store.getFileName("%a", shardCount, "log"))}`,
  ];
  const slurmJob = await submitJob(name, args, createTaskScript(job));
  await writeAtomically(getRecordPath(job), JSON.stringify(slurmJob));
  const description =
    indices.length === shardCount
      ? `${shardCount} ${shardCount > 1 ? "shards" : "shard"}`
      : formatShards(indices, shardCount);
  terminalReporter.note(`Submitted ${description} as ${formatJob(slurmJob)}. Logs are in ${store.directory}.`);
  return slurmJob;
}

/** Waits until `slurmJob` is not active, and returns whether squeue listed it at any time. */
async function waitWhileActive({ store, shardCount }: ArrayJob, slurmJob: SlurmJob): Promise<boolean> {
  let intervalMs = INITIAL_POLL_INTERVAL_MS;
  let failureCount = 0;
  let wasListed = false;
  while (true) {
    await sleep(intervalMs);
    intervalMs = Math.min(POLL_BACKOFF_FACTOR * intervalMs, MAX_POLL_INTERVAL_MS);
    const missingCount = (await store.findMissingShards(shardCount)).length;
    terminalReporter.progress("Shards", shardCount - missingCount, shardCount);
    try {
      const status = await getJobStatus(slurmJob);
      wasListed ||= status !== "unlisted";
      if (status !== "active") return wasListed;
      failureCount = 0;
    } catch (error) {
      if (++failureCount <= MAX_CONSECUTIVE_POLL_FAILURES) continue;
      throw new ViewshiftError(
        `${getErrorMessage(error)}\n${formatJob(slurmJob)} may still be running. Repeat the command to wait for it.`,
      );
    }
  }
}

/** Returns an error that lists `missingShards` and includes the end of the log of shard `logIndex`. */
async function createIncompleteJobError(
  { store, shardCount }: ArrayJob,
  missingShards: number[],
  logIndex: number,
): Promise<ViewshiftError> {
  const logPath = store.getPath(logIndex, shardCount, "log");
  const log = await readFile(logPath, "utf8").catch(() => "");
  const logTail = log.trim().split("\n").slice(-LOG_TAIL_LINE_COUNT).join("\n");
  return new ViewshiftError(
    `Slurm did not finish ${formatShards(missingShards, shardCount)}. Repeat the command to run the missing shards again.${logTail && `\nEnd of ${logPath}:\n${logTail}`}`,
  );
}

/**
 * Resolves when every shard is saved in `store`. Slurm requeues a task after a node failure. A task that was killed is
 * resubmitted, up to `MAX_ATTEMPTS` attempts in total. A task that exited with an error is not retried.
 */
export async function runOnSlurm(command: Command, store: ShardStore, shardCount: number): Promise<void> {
  const job: ArrayJob = { name: `viewshift-${store.jobId}-${shardCount}`, command, store, shardCount };
  let currentJob: Promise<SlurmJob> | undefined;
  let cancellation: Promise<never> | undefined;
  const cancelAndExit = async (): Promise<never> => {
    try {
      // If sbatch is running, wait for the job's id. Ctrl-C also kills sbatch, possibly after it has submitted the job.
      const slurmJob = (await currentJob?.catch(() => undefined)) ?? (await findActiveJob(job));
      if (slurmJob) await cancelJob(slurmJob);
      terminalReporter.note("Cancelled the Slurm job. Repeat the command to resume from the finished shards.");
    } catch (error) {
      terminalReporter.note(`${getErrorMessage(error)}\nThe Slurm job ${job.name} may still be running.`);
    }
    process.exit(SIGINT_EXIT_CODE);
  };
  // After this listener is removed, a second SIGINT exits immediately.
  const handleInterrupt = (): void => {
    cancellation = cancelAndExit();
  };

  let missingShards = await store.findMissingShards(shardCount);
  process.once("SIGINT", handleInterrupt);
  try {
    for (let attempt = 1; missingShards.length > 0; attempt++) {
      const activeJob = await findActiveJob(job);
      // The tasks that a cancellation kills must not be resubmitted.
      await cancellation;
      if (activeJob) terminalReporter.note("This job is already in Slurm's queue. Waiting for it.");
      currentJob = activeJob ? Promise.resolve(activeJob) : submitShards(job, missingShards);
      const slurmJob = await currentJob;
      const wasListed = (await waitWhileActive(job, slurmJob)) || activeJob !== undefined;
      missingShards = await store.findMissingShards(shardCount);
      const failedShard = missingShards.find((index) => existsSync(store.getPath(index, shardCount, "failed")));
      if (!wasListed && !failedShard && missingShards.length > 0) {
        throw new ViewshiftError(
          `squeue does not list ${formatJob(slurmJob)}, which may be running. When it has finished, repeat the command.`,
        );
      }
      await rm(getRecordPath(job), { force: true });
      if (failedShard || (missingShards.length > 0 && attempt === MAX_ATTEMPTS))
        throw await createIncompleteJobError(job, missingShards, failedShard ?? missingShards[0]);
    }
  } finally {
    await cancellation;
    process.off("SIGINT", handleInterrupt);
  }
}
