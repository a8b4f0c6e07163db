import { resolve } from "node:path";
import { Command, Option } from "commander";
import type { Discussion } from "../../corpus/discussion.ts";
import type { CacheFile } from "../../encoders/cache.ts";
import { getVectorCacheDirectory } from "../../encoders/paths.ts";
import { formatCount } from "../../report/format.ts";
import type { Device } from "../../runtime/runtime.ts";
import { sum } from "../../utils/arrays.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
import { addClusterOptions, runJob } from "../cluster/distribute.ts";
import type { EmbeddingCounts } from "../embed-jobs.ts";
import {
  addInputOptions,
  addPlainTextOptions,
  createInputArgument,
  getInputPaths,
  type InputOptions,
  readInputs,
} from "../inputs.ts";
import { addEncoderOptions, createPromptOption } from "../options.ts";
import {
  assertNotInput,
  BASIC_FORMATS,
  type BasicFormat,
  createFormatOption,
  createOutOption,
  type OutputOptions,
  resolveFormat,
  toJsonLines,
  writeOutput,
} from "../output.ts";
import { terminalReporter } from "../progress.ts";

interface EmbedCommandOptions extends InputOptions, OutputOptions<BasicFormat> {
  encoder?: string;
  prompt?: string;
  device: Device;
  threads?: number;
  sentences?: boolean;
  vectors?: boolean;
  showCache?: boolean;
  clearCache?: boolean;
}

/** These options are mutually exclusive. Without any of them, the command fills the cache. */
const MODE_OPTIONS = [
  new Option("--sentences", "list the sentences, one per line, for an external encoder"),
  new Option("--vectors", "write the sentences and their vectors, as a file for --encoder"),
  new Option("--show-cache", "list the cache's files"),
  new Option("--clear-cache", "delete the cache's files, or only those of --encoder"),
];

/** Returns the cache directory, or throws if the cache is disabled. */
function requireCacheDirectory(): string {
  const directory = getVectorCacheDirectory();
  if (directory === undefined)
    throw new ViewshiftError("The cache is disabled by VIEWSHIFT_CACHE. Unset it, or set it to a directory.");
  return directory;
}

/** `encoderName` can be a fingerprint, a path, or a name with or without its `@revision`. */
function matchesEncoder(file: CacheFile, encoderName: string): boolean {
  const names = [file.fingerprint, file.encoder, file.encoder.replace(/@\w+$/, "")];
  return names.includes(encoderName) || names.includes(resolve(encoderName));
}

/** Lists the cache's files, or those of `--encoder`, and deletes them if `--clear-cache` is set. */
async function inspectCache({ encoder, clearCache, format, out }: EmbedCommandOptions): Promise<void> {
  const { listCacheFiles, removeCacheFile } = await import("../../encoders/cache.ts");
  const { formatTable } = await import("../../report/terminal/table.ts");
  const directory = requireCacheDirectory();
  const allFiles = listCacheFiles(directory);
  const files = allFiles.filter((file) => encoder === undefined || matchesEncoder(file, encoder));
  if (files.length === 0 && allFiles.length > 0) {
    throw new ViewshiftError(
      `The cache has no file for the encoder ${encoder}. Run "viewshift embed --show-cache" to list its encoders.`,
    );
  }
  if (clearCache) files.forEach(removeCacheFile);
  terminalReporter.note(
    files.length === 0 ? `The cache in ${directory} is empty.` : `${clearCache ? "Removed from" : "In"} ${directory}:`,
  );
  if (format === "jsonl" || files.length === 0) return writeOutput(out, toJsonLines(files));
  const text = formatTable(files, [
    { heading: "Encoder", formatCell: (file) => file.encoder },
    { heading: "Fingerprint", formatCell: (file) => file.fingerprint },
    { heading: "Precision", formatCell: (file) => file.precision },
    { heading: "Sentences", formatCell: (file) => file.sentences.toLocaleString("en"), align: "right" },
    { heading: "MB", formatCell: (file) => (file.bytes / 1e6).toFixed(1), align: "right" },
  ]);
  return writeOutput(out, text);
}

async function* toTextLines(entries: AnyIterable<{ text: string }>): AsyncGenerator<string> {
  for await (const { text } of entries) yield `${text}\n`;
}

/** Sums the counts of all shards, and formats the totals as one line. */
async function* formatTotals(shardCounts: AnyIterable<EmbeddingCounts>, format?: BasicFormat): AsyncGenerator<string> {
  const allCounts = await Array.fromAsync(shardCounts);
  const getTotal = (key: keyof EmbeddingCounts): number => sum(allCounts.map((counts) => counts[key]));
  const totals = {
    discussions: getTotal("discussions"),
    sentences: getTotal("sentences"),
    computed: getTotal("computed"),
  };
  if (format === "jsonl") yield* toJsonLines([totals]);
  else
    yield `${formatCount(totals.sentences, "sentence")} in ${formatCount(totals.discussions, "discussion")}, ${totals.computed.toLocaleString("en")} newly embedded.\n`;
}

async function runEmbed(inputs: string[], options: EmbedCommandOptions, command: Command): Promise<void> {
  const { encoder = "minilm", prompt, device, threads, out } = options;
  const format = resolveFormat<BasicFormat>(options.vectors ? ["jsonl"] : BASIC_FORMATS, options);
  const dependencyPaths = [...getInputPaths(inputs, options), options.encoder];
  await assertNotInput(out, dependencyPaths);
  if (options.showCache || options.clearCache) {
    if (inputs.length > 0) {
      throw new ViewshiftError(
        "--show-cache and --clear-cache accept no input, because the cache does not record the source of a sentence.",
      );
    }
    return inspectCache({ ...options, format });
  }

  const { deduplicateSentences, embedDiscussions, fillCache, listSentences } = await import("../embed-jobs.ts");
  const jobInput = { dependencyPaths, readItems: (): AnyIterable<Discussion> => readInputs(inputs, options, "score") };
  const encoderOptions = { prompt, device, threads, reporter: terminalReporter };
  if (options.sentences) {
    const toLines = format === "jsonl" ? toJsonLines : toTextLines;
    return runJob(command, {
      ...jobInput,
      processItems: listSentences,
      writeResults: (lists) => writeOutput(out, toLines(deduplicateSentences(lists))),
    });
  }
  if (options.vectors) {
    return runJob(command, {
      ...jobInput,
      processItems: (discussions) => embedDiscussions(discussions, encoder, encoderOptions),
      writeResults: (lists) => writeOutput(out, toJsonLines(deduplicateSentences(lists))),
    });
  }
  requireCacheDirectory();
  return runJob(command, {
    ...jobInput,
    processItems: (discussions) => fillCache(discussions, encoder, encoderOptions),
    writeResults: (shardCounts) => writeOutput(out, formatTotals(shardCounts, format)),
  });
}

export const command = new Command("embed")
  .summary("fill, inspect or clear the cache of sentence vectors")
  .description("Embeds and caches every sentence that a model would read. The default encoder is minilm.")
  .addArgument(createInputArgument())
  .addHelpText(
    "after",
    `
Examples:
  viewshift embed corpus.jsonl
  viewshift embed corpus.jsonl --encoder ./my-onnx-encoder --device gpu
  viewshift embed RS_2024-01.zst RC_2024-01.zst --slurm 20
  viewshift embed --show-cache

To use an external encoder, list the sentences, save one vector per line as the rows of mine.npy, and pass that file:
  viewshift embed corpus.jsonl --sentences --out mine.txt
  viewshift train corpus.jsonl --encoder mine.npy --out model.safetensors`,
  )
  .action(runEmbed);
addEncoderOptions(command).addOption(createPromptOption());
command.addOption(createFormatOption(BASIC_FORMATS)).addOption(createOutOption());
for (const option of MODE_OPTIONS) {
  const otherNames = MODE_OPTIONS.filter((other) => other !== option).map((other) => other.attributeName());
  command.addOption(option.conflicts(otherNames));
}
addPlainTextOptions(command);
addInputOptions(command);
addClusterOptions(command, "discussion");
