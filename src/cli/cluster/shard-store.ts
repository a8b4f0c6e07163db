import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { Command } from "commander";
import { ViewshiftError } from "../../utils/errors.ts";
import { ensureDirectory, writeAtomically } from "../../utils/files.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
import { splitLines } from "../../utils/lines.ts";
import { terminalReporter } from "../progress.ts";

export interface Shard {
  /** One-based. */
  index: number;
  count: number;
}

/** A shard's results, its Slurm log, or an empty marker that its task exited with an error. */
type ShardFileExtension = "part" | "log" | "failed";

/** Options that affect only where a job runs or how its results are formatted. */
const OPTIONS_EXCLUDED_FROM_FINGERPRINT = new Set(["shard", "parts", "slurm", "sbatch", "threads", "out", "format"]);
const FINGERPRINT_LENGTH = 10;
/** The last line of a `.part` file, by which truncation is detected. */
const END_MARKER = "end";

/** Returns the path, size and modification time of a file, or recursively of the files in a directory. */
async function getFileMetadata(path: string): Promise<unknown> {
  const stats = await stat(path).catch(() => undefined);
  if (path === "-" || (stats && !stats.isFile() && !stats.isDirectory())) {
    throw new ViewshiftError(
      `Shards cannot read from ${path === "-" ? "standard input" : `the pipe or device ${path}`}. Save the input to a file that every node can read.`,
    );
  }
  if (!stats?.isDirectory()) return [path, stats?.size, stats?.mtimeMs];
  const names = (await readdir(path)).filter((name) => !name.startsWith(".")).sort();
  return Promise.all(names.map((name) => getFileMetadata(join(path, name))));
}

/** The files of one job's shards. File names include the job's fingerprint, so several jobs can use one directory. */
export class ShardStore {
  readonly directory: string;
  /** The command's name and the job's fingerprint. */
  readonly jobId: string;

  private constructor(jobId: string, directory: string) {
    this.jobId = jobId;
    this.directory = resolve(directory);
  }

  static async open(
    command: Command,
    dependencyPaths: readonly (string | undefined)[],
    directory?: string,
  ): Promise<ShardStore> {
    const options = Object.entries(command.opts()).filter(([name]) => !OPTIONS_EXCLUDED_FROM_FINGERPRINT.has(name));
    const files = await Promise.all(dependencyPaths.filter((path) => path !== undefined).map(getFileMetadata));
    const identity = JSON.stringify([command.parent?.version(), command.args, options.sort(), files]);
    const jobId = `${command.name()}-${hash("sha256", identity).slice(0, FINGERPRINT_LENGTH)}`;
    return new ShardStore(jobId, directory ?? `.viewshift-${jobId}`);
  }

  /** `index` can be a placeholder that a shell or Slurm expands. */
  getFileName(index: number | string, shardCount: number, extension: ShardFileExtension): string {
    return `${this.jobId}.${index}-of-${shardCount}.${extension}`;
  }

  getPath(index: number, shardCount: number, extension: ShardFileExtension): string {
    return join(this.directory, this.getFileName(index, shardCount, extension));
  }

  /** Returns the indices of the shards that have no `.part` file. It is written atomically, so it is never partial. */
  async findMissingShards(shardCount: number): Promise<number[]> {
    const fileNames = new Set(await this.#listFileNames());
    return listShardIndices(shardCount).filter((index) => !fileNames.has(this.getFileName(index, shardCount, "part")));
  }

  /** Computes and saves a shard's results, unless they are already saved. */
  async saveShard({ index, count }: Shard, computeResults: () => AnyIterable<unknown>): Promise<void> {
    if (!(await this.findMissingShards(count)).includes(index))
      return terminalReporter.note(`Shard ${index}/${count} is already finished.`);
    await writeAtomically(this.getPath(index, count, "part"), serializeResults(computeResults()));
  }

  /** Returns the results of all shards in item order. By default, `shardCount` is inferred from the file names. */
  async mergeShards<Result>(shardCount?: number): Promise<AsyncGenerator<Result>> {
    const count = await this.#findCompleteShardCount(shardCount);
    return interleaveGenerators(
      listShardIndices(count).map((index) => readResults<Result>(this.getPath(index, count, "part"))),
    );
  }

  /** Creates the directory, and removes the files of failed and killed shards. No shard may be running. */
  async removeStaleFiles(): Promise<void> {
    ensureDirectory(this.directory);
    for (const name of await this.#listFileNames())
      if (/\.(?:failed|partial)$/.test(name)) await rm(join(this.directory, name), { force: true });
  }

  async removeDirectory(): Promise<void> {
    await rm(this.directory, { recursive: true, force: true });
  }

  /** Lists the files of this job only. */
  async #listFileNames(): Promise<string[]> {
    return (await readdir(this.directory).catch(() => [])).filter((name) => name.startsWith(this.jobId));
  }

  /** Returns a shard count for which every shard is saved, or throws an error that lists the missing shards. */
  async #findCompleteShardCount(expectedCount?: number): Promise<number> {
    const savedCounts = (await this.#listFileNames()).flatMap((name) => /-of-(\d+)\.part$/.exec(name)?.[1] ?? []);
    let problem = "contains no shard of this job. Pass the same inputs and options as for the shards";
    for (const count of expectedCount ? [expectedCount] : new Set(savedCounts.map(Number))) {
      const missingShards = await this.findMissingShards(count);
      if (missingShards.length === 0) return count;
      problem = `is missing ${formatShards(missingShards, count)}. Run ${missingShards.length > 1 ? "each" : "it"} with --shard and --parts`;
    }
    throw new ViewshiftError(`${this.directory} ${problem}.`);
  }
}

/** Formats shard indices as, for example, "shards 1/4, 3/4". */
export function formatShards(indices: number[], shardCount: number): string {
  return `${indices.length > 1 ? "shards" : "shard"} ${indices.map((index) => `${index}/${shardCount}`).join(", ")}`;
}

function listShardIndices(shardCount: number): number[] {
  return Array.from({ length: shardCount }, (_, index) => index + 1);
}

/** Yields one base64 line per result. Unlike JSON, V8's serialization preserves typed arrays and NaN. */
async function* serializeResults(results: AnyIterable<unknown>): AsyncGenerator<string> {
  for await (const result of results) yield `${serialize(result).toString("base64")}\n`;
  yield `${END_MARKER}\n`;
}

async function* readResults<Result>(path: string): AsyncGenerator<Result> {
  const corruptFileError = new ViewshiftError(`${path} is truncated or corrupt. Delete it and run that shard again.`);
  for await (const lines of splitLines(createReadStream(path), Number.POSITIVE_INFINITY)) {
    for (const line of lines.map(String)) {
      if (line === END_MARKER) return;
      let result: Result;
      try {
        result = deserialize(Buffer.from(line, "base64"));
      } catch {
        throw corruptFileError;
      }
      yield result;
    }
  }
  throw corruptFileError;
}

/** Takes one value from each generator in round-robin order, which inverts the assignment of items to shards. */
async function* interleaveGenerators<T>(generators: AsyncGenerator<T>[]): AsyncGenerator<T> {
  let activeGenerators = generators;
  while (activeGenerators.length > 0) {
    const results = await Promise.all(activeGenerators.map((generator) => generator.next()));
    for (const { done, value } of results) if (!done) yield value;
    activeGenerators = activeGenerators.filter((_, index) => !results[index].done);
  }
}
