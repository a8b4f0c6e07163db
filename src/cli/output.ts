// A command's output: its options, format and destination.
import { fstatSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { extname, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { Option } from "commander";
import type { Score } from "../model/results.ts";
import type { Terminal } from "../report/terminal/style.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { toSafeJson } from "../utils/escape.ts";
import { type Content, toReadable, writeAtomically } from "../utils/files.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { clearProgress } from "./progress.ts";

export const BASIC_FORMATS = ["text", "jsonl"] as const;
export const SCORE_FORMATS = [...BASIC_FORMATS, "csv", "parquet"] as const;
export const EXPLANATION_FORMATS = [...SCORE_FORMATS, "html"] as const;

export type BasicFormat = (typeof BASIC_FORMATS)[number];
export type ScoreFormat = (typeof SCORE_FORMATS)[number];
export type OutputFormat = (typeof EXPLANATION_FORMATS)[number];

export interface OutputOptions<Format extends OutputFormat> {
  format?: Format;
  /** The output path. Undefined or "-" means standard output. */
  out?: string;
}

const FORMAT_BY_EXTENSION: Record<string, OutputFormat> = {
  ".txt": "text",
  ".text": "text",
  ".log": "text",
  ".out": "text",
  ".jsonl": "jsonl",
  ".ndjson": "jsonl",
  ".json": "jsonl",
  ".csv": "csv",
  ".parquet": "parquet",
  ".html": "html",
  ".htm": "html",
};

/** Excludes suffixes that name no format, such as a version number or the random part of a temporary file's name. */
const FORMAT_EXTENSION = /^\.[a-z][a-z\d]{0,7}$|^\.safetensors$/;

// Line widths of text output, in columns.
const FALLBACK_TERMINAL_WIDTH = 80;
const MAX_TERMINAL_WIDTH = 110;
const NON_TERMINAL_WIDTH = 100;

export function createOutOption(): Option {
  return new Option("-o, --out <file>", "output file (default: standard output)");
}

/** A `--format` option without a default, for use with `resolveFormat`. */
export function createFormatOption(formats: readonly OutputFormat[]): Option {
  const description = `output format (default: inferred from the extension of --out, or ${formats[0]})`;
  return new Option("--format <format>", description).choices(formats);
}

export const isStdout = (outputPath: string | undefined): outputPath is undefined | "" | "-" =>
  !outputPath || outputPath === "-";
const isTerminal = (outputPath: string | undefined): boolean => isStdout(outputPath) && process.stdout.isTTY;

/** Throws if `outputPath` has an extension that is not in `extensions`. Call it before starting any work. */
export function assertExtension(outputPath: string | undefined, extensions: readonly string[], advice = ""): void {
  const extension = extname(outputPath ?? "").toLowerCase();
  if (!FORMAT_EXTENSION.test(extension) || extensions.includes(extension)) return;
  throw new ViewshiftError(
    `This command cannot write ${extension} files, such as ${outputPath}. Use one of the extensions ${extensions.join(", ")}${advice}.`,
  );
}

/**
 * Returns the format given by `--format`, or else by the extension of `--out`, or else the first supported format.
 * Call it before starting any work.
 */
export function resolveFormat<Format extends OutputFormat>(
  supportedFormats: readonly Format[],
  { format, out }: OutputOptions<Format>,
): Format {
  const findFormat = (extension: string): Format | undefined =>
    supportedFormats.find((candidate) => candidate === FORMAT_BY_EXTENSION[extension]);
  if (!format) assertExtension(out, Object.keys(FORMAT_BY_EXTENSION).filter(findFormat), ", or set --format");
  const resolvedFormat = format ?? findFormat(extname(out ?? "").toLowerCase()) ?? supportedFormats[0];
  if (resolvedFormat === "parquet" && isTerminal(out))
    throw new ViewshiftError("Parquet is a binary format and cannot be written to a terminal. Add --out FILE.parquet.");
  return resolvedFormat;
}

/** Detects the line width and colour support of the output. Respects NO_COLOR and FORCE_COLOR. */
export async function detectTerminal(outputPath: string | undefined): Promise<Terminal> {
  const { createTerminal } = await import("../report/terminal/style.ts");
  if (isTerminal(outputPath)) {
    const width = Math.min(process.stdout.columns || FALLBACK_TERMINAL_WIDTH, MAX_TERMINAL_WIDTH);
    return createTerminal(width, process.stdout.hasColors());
  }
  const isColorForced = !["0", "false", undefined].includes(process.env.FORCE_COLOR);
  return createTerminal(NON_TERMINAL_WIDTH, isStdout(outputPath) && isColorForced);
}

/**
 * Throws if `outputPath` is an existing file that is one of the inputs (under any link), or is inside an input
 * directory. Call it before starting any work.
 */
export async function assertNotInput(
  outputPath: string | undefined,
  inputPaths: readonly (string | undefined)[],
): Promise<void> {
  const outputStats = outputPath ? await stat(outputPath).catch(() => undefined) : undefined;
  if (!outputPath || !outputStats?.isFile()) return;
  for (const inputPath of inputPaths) {
    if (!inputPath) continue;
    const inputStats = inputPath === "-" ? fstatSync(0) : await stat(inputPath).catch(() => undefined);
    if (!inputStats) continue;
    if (inputStats.dev === outputStats.dev && inputStats.ino === outputStats.ino)
      throw new ViewshiftError(`${outputPath} is also an input. Choose another output path.`);
    if (inputStats.isDirectory() && (await realpath(outputPath)).startsWith((await realpath(inputPath)) + sep))
      throw new ViewshiftError(`${outputPath} is in the input directory ${inputPath}. Choose another output path.`);
  }
}

/** Writes `content` atomically to `outputPath`, or streams it to standard output. */
export async function writeOutput(outputPath: string | undefined, content: Content): Promise<void> {
  if (!isStdout(outputPath)) return writeAtomically(outputPath, content);
  const source = toReadable(content);
  if (process.stdout.isTTY) source.on("data", clearProgress);
  await pipeline(source, process.stdout, { end: false });
}

export async function* toJsonLines(records: AnyIterable<unknown>): AsyncGenerator<string> {
  for await (const record of records) yield `${toSafeJson(record)}\n`;
}

async function* flattenBatches<T>(batches: AnyIterable<T[]>): AsyncGenerator<T> {
  for await (const batch of batches) yield* batch;
}

/** Writes scores in `format`. All scores of one discussion must be in the same batch. */
export async function writeScores(
  outputPath: string | undefined,
  batches: AnyIterable<Score[]>,
  format: ScoreFormat,
): Promise<void> {
  if (format === "jsonl") return writeOutput(outputPath, toJsonLines(flattenBatches(batches)));
  if (format === "text") {
    const { formatRankings } = await import("../report/terminal/ranking.ts");
    return writeOutput(outputPath, formatRankings(batches, await detectTerminal(outputPath)));
  }
  const { SCORE_COLUMNS, toScoreRow } = await import("../report/tables/rows.ts");
  const { serializeTable } = await import("../report/tables/writer.ts");
  const content = serializeTable(format, SCORE_COLUMNS, batches, (scores) => scores.map(toScoreRow));
  return writeOutput(outputPath, content);
}
