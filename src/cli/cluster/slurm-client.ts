// Submits, queries and cancels jobs with Slurm's sbatch, squeue and scancel.
import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import { ViewshiftError } from "../../utils/errors.ts";

/** Selects a job of the current user. */
export interface SlurmJob {
  name: string;
  /** If undefined, any job with this name is selected. */
  id?: string;
  /** The value of `--clusters`. If undefined, the local cluster. */
  cluster?: string;
}

/** A job is active if any of its tasks may run. Slurm stops listing a job some minutes after it has finished. */
export type JobStatus = "active" | "finished" | "unlisted";

/** Any other state counts as active, including those that later versions of Slurm may add. */
const TERMINAL_STATE_PATTERN =
  /^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT)$/;
/** These environment variables add filters, which could hide the job. */
const FILTER_VARIABLE_PATTERN = /^(SQUEUE|SCANCEL)_/;

/** Runs one of Slurm's programs and returns its standard output. */
async function runSlurmProgram(program: string, args: string[], input?: string): Promise<string> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !FILTER_VARIABLE_PATTERN.test(name)));
  const execution = promisify(execFile)(program, args, { env });
  execution.child.stdin?.on("error", () => {}).end(input);
  try {
    return (await execution).stdout.trim();
  } catch (error) {
    const { code, stderr } = error as { code: unknown; stderr: string };
    if (code !== "ENOENT") throw new ViewshiftError(`${program} failed: ${stderr.trim()}`);
    throw new ViewshiftError(
      `--slurm requires ${program} on the PATH. Run this command on the cluster's login node, or use --shard.`,
    );
  }
}

/** Returns the value of `--clusters` that sbatch would use. */
export function getRequestedClusters(sbatchOptions: string[]): string | undefined {
  const matches = sbatchOptions.join(" ").matchAll(/(?<=^| )(?:-M ?|--clusters?[= ])(\S+)/g);
  return [...matches].at(-1)?.[1] ?? (process.env.SBATCH_CLUSTERS || undefined);
}

function getFilterOptions({ name, cluster }: SlurmJob): string[] {
  // Slurm reuses ids, so the name and user also apply if the id is known.
  return [`--name=${name}`, `--user=${userInfo().uid}`, ...(cluster ? [`--clusters=${cluster}`] : [])];
}

export function formatJob({ name, id, cluster }: SlurmJob): string {
  return `Slurm job ${id ?? name}${cluster ? ` on cluster ${cluster}` : ""}`;
}

export async function submitJob(name: string, options: string[], script: string): Promise<SlurmJob> {
  const output = await runSlurmProgram("sbatch", [...options, "--parsable", `--job-name=${name}`], script);
  // A site's wrapper may print other lines.
  const [, id, cluster = getRequestedClusters(options)] = /^(\d+)(?:;(\S+))?$/m.exec(output) ?? [];
  if (!id) throw new ViewshiftError(`sbatch printed no job id, but ${JSON.stringify(output)}. Check --sbatch.`);
  return { name, id, cluster };
}

/** Throws if Slurm does not answer, in which case the job may be active. */
export async function getJobStatus(job: SlurmJob): Promise<JobStatus> {
  // `--all` and `--jobs` both include hidden partitions.
  const options = [job.id ? `--jobs=${job.id}` : "--all", "--states=all", "--noheader", "--format=%T"];
  const output = await runSlurmProgram("squeue", [...getFilterOptions(job), ...options]).catch((error: Error) => {
    if (job.id && error.message.includes("Invalid job id specified")) return "";
    throw error;
  });
  const states = output.split("\n").filter((line) => line && !line.startsWith("CLUSTER:"));
  if (states.length === 0) return "unlisted";
  return states.every((state) => TERMINAL_STATE_PATTERN.test(state)) ? "finished" : "active";
}

export async function cancelJob(job: SlurmJob): Promise<void> {
  // Unlike squeue, scancel accepts only one cluster.
  for (const cluster of job.cluster?.split(",") ?? [undefined])
    await runSlurmProgram("scancel", [...getFilterOptions({ ...job, cluster }), ...(job.id ? [job.id] : [])]);
}
