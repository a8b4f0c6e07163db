import { hash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Discussion } from "../corpus/discussion.ts";
import type { ReadOptions } from "../corpus/options.ts";
import { readDiscussions } from "../corpus/read.ts";
import { ReadStatistics } from "../corpus/statistics.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { writeAtomically } from "../utils/files.ts";
import { computeFileSha256 } from "../utils/hashing.ts";
import { splitLines } from "../utils/lines.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { CorpusSummary } from "./results.ts";
import { PAPER_READ_OPTIONS } from "./settings.ts";
import type { StageCache } from "./stage-cache.ts";

/** A cleaned and labelled corpus in a JSON Lines file, which can be streamed any number of times. */
export interface PreparedCorpus {
  summary: CorpusSummary;
  /** The cache for stages that depend on this corpus. */
  cache: StageCache;
  /** Streams the discussions whose zero-based index satisfies `predicate`, or all discussions by default. */
  streamDiscussions(predicate?: (index: number) => boolean): AsyncGenerator<Discussion>;
}

const READ_BUFFER_BYTES = 2 ** 20;

/** Returns the SHA-256 of a file, or of the names and hashes of a directory's entries. */
async function hashInput(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (stats?.isFile()) return computeFileSha256(path);
  if (!stats && path !== "-") throw new ViewshiftError(`Cannot read ${path}: no such file or directory.`);
  if (!stats?.isDirectory()) {
    throw new ViewshiftError(
      `The input ${path} is a stream, but a study must reread its inputs to resume. Save it to a regular file.`,
    );
  }
  const names = (await readdir(path)).filter((name) => !name.startsWith(".")).sort();
  const entries: [name: string, sha256: string][] = [];
  for (const name of names) entries.push([name, await hashInput(join(path, name))]);
  return hash("sha256", JSON.stringify(entries));
}

function assertBothClasses(statistics: ReadStatistics): void {
  const positiveCount = statistics.outputCounts.deltas;
  const negativeCount = statistics.outputCounts.labelled - positiveCount;
  if (positiveCount > 0 && negativeCount > 0) return;
  throw new ViewshiftError(
    `A study requires both classes, but the corpus has ${positiveCount} replies with delta=true and ` +
      `${negativeCount} with delta=false. Run "viewshift prepare" on it to inspect the labels.`,
  );
}

/** Combines the paper's read options with those that a user may set. The result is serializable, for the cache key. */
export function resolveReadOptions(readOptions: ReadOptions): ReadOptions {
  const { from, columns, subreddits, wholePath, relabel, skipBad, split = PAPER_READ_OPTIONS.split } = readOptions;
  return { ...PAPER_READ_OPTIONS, from, columns, subreddits, wholePath, relabel, skipBad, split };
}

/** Cleans and labels the inputs, unless the result is already cached. */
export async function prepareCorpus(
  paths: readonly string[],
  readOptions: ReadOptions,
  parentCache: StageCache,
  reporter: Reporter,
): Promise<PreparedCorpus> {
  const inputs = await Promise.all(
    paths.map(async (path) => ({ name: basename(path), sha256: await hashInput(path) })),
  );
  const options = resolveReadOptions(readOptions);
  const cache = parentCache.withKey([inputs, options]);
  const corpusPath = cache.getPath("corpus", "jsonl");
  const getFileSize = (): number | undefined => statSync(corpusPath, { throwIfNoEntry: false })?.size;

  const writeCorpus = async (): Promise<CorpusSummary & { bytes?: number }> => {
    const readStatistics = new ReadStatistics();
    async function* serializeDiscussions(): AsyncGenerator<string> {
      for await (const discussion of readDiscussions(paths, { ...options, statistics: readStatistics, reporter }))
        yield `${JSON.stringify(discussion)}\n`;
      assertBothClasses(readStatistics);
    }
    await writeAtomically(corpusPath, serializeDiscussions());
    const warnings = readStatistics.formatWarning();
    if (warnings) reporter.note(warnings);
    const dropped = Object.fromEntries(readStatistics.dropCounts);
    return { inputs, kept: readStatistics.outputCounts, dropped, bytes: getFileSize() };
  };
  // The recorded size detects a corpus file that was deleted or truncated.
  const { bytes: _, ...summary } = await cache.getOrCompute(
    "corpus",
    writeCorpus,
    ({ bytes }) => bytes === getFileSize(),
  );

  async function* streamDiscussions(predicate: (index: number) => boolean = () => true): AsyncGenerator<Discussion> {
    let index = 0;
    for await (const lines of splitLines(
      createReadStream(corpusPath, { highWaterMark: READ_BUFFER_BYTES }),
      Infinity,
    )) {
      for (const line of lines) if (line?.length && predicate(index++)) yield JSON.parse(line.toString());
    }
  }
  return { summary, cache, streamDiscussions };
}
