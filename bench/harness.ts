// What every benchmark stage uses: paths, command lines, and the measurement of a process.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { resolvePackagePath } from "../src/utils/files.ts";

export * from "../scripts/python.ts";

/** One comparison between viewshift and a peer. */
export interface BenchmarkResult {
  stage: string;
  peer: string;
  /** `peerSeconds / seconds`, so a ratio above 1 means that viewshift is faster. */
  ratio: number;
  seconds: number;
  peerSeconds: number;
  megabytes?: number;
  peerMegabytes?: number;
  /** Additional measurements, such as the agreement between the two outputs. */
  [detail: string]: unknown;
}

/** The default export of each file in `stages/`. */
export type Stage = () => Promise<BenchmarkResult[]>;

export interface Measurement {
  seconds: number;
  /** Peak resident memory. */
  megabytes: number;
  stdout: string;
}

export const CORE_COUNT = availableParallelism();

const MAX_OUTPUT_BYTES = 2 ** 29;

// Node cannot read the peak memory of a child process. Python can, and the peers already require it.
const MEASUREMENT_SCRIPT = `
import resource, subprocess, sys, time
start_time = time.perf_counter()
exit_code = subprocess.call(sys.argv[2:])
peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
open(sys.argv[1], "w").write(f"[{time.perf_counter() - start_time}, {peak_megabytes}]")
sys.exit(exit_code)`;

/** Returns a path in `.cache/bench`, where generated inputs persist between runs. */
export function getScratchPath(name: string): string {
  mkdirSync(resolvePackagePath(".cache/bench"), { recursive: true });
  return resolvePackagePath(`.cache/bench/${name}`);
}

/** Returns the path of a file of real discussions, in `VIEWSHIFT_DATA` or by default in `../shared/data`. */
export function getDataPath(name: string): string {
  const path = join(process.env.VIEWSHIFT_DATA ?? resolvePackagePath("../shared/data"), name);
  if (!existsSync(path))
    throw new Error(`${path} does not exist. Set VIEWSHIFT_DATA to the directory that contains ${name}.`);
  return path;
}

/** Returns the command line that runs a TypeScript file. `path` is relative to the repository root. */
export function getScriptCommand(path: string, ...args: string[]): string[] {
  return [process.execPath, resolvePackagePath(path), ...args];
}

/** Returns the command line that runs the built `viewshift`. */
export function getCliCommand(...args: string[]): string[] {
  return [process.execPath, resolvePackagePath("dist/cli/main.js"), ...args];
}

/** Runs `command` in a new process, and measures its wall-clock time and peak memory. Throws if it fails. */
export function measureCommand(command: string[], env: Record<string, string> = {}): Measurement {
  const usagePath = getScratchPath(`usage-${process.pid}.json`);
  // These variables slow down current NumPy releases, which would bias the comparison against the peers.
  const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...inheritedEnv } = process.env;
  const child = spawnSync("python3", ["-c", MEASUREMENT_SCRIPT, usagePath, ...command], {
    env: { ...inheritedEnv, ...env },
    encoding: "utf8",
    maxBuffer: MAX_OUTPUT_BYTES,
  });
  if (child.status !== 0) throw new Error(`${command.join(" ")} failed:\n${child.stderr ?? child.error}`);
  const [seconds, megabytes] = JSON.parse(readFileSync(usagePath, "utf8"));
  return { seconds, megabytes: Math.round(megabytes), stdout: child.stdout };
}

export function compareMeasurements(
  stage: string,
  peer: string,
  measurement: Omit<Measurement, "stdout">,
  peerMeasurement: Omit<Measurement, "stdout">,
): BenchmarkResult {
  return {
    stage,
    peer,
    ratio: peerMeasurement.seconds / measurement.seconds,
    seconds: measurement.seconds,
    peerSeconds: peerMeasurement.seconds,
    megabytes: measurement.megabytes,
    peerMegabytes: peerMeasurement.megabytes,
  };
}

export function selectMedian(measurements: Measurement[]): Measurement {
  return measurements.toSorted((a, b) => a.seconds - b.seconds)[Math.floor(measurements.length / 2)];
}
