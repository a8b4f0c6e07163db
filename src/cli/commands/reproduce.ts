import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { isAbsolute, join, relative, sep } from "node:path";
import { Command } from "commander";
import type { ReadOptions } from "../../corpus/options.ts";
import type { Device } from "../../runtime/runtime.ts";
import type { StudyResults } from "../../study/results.ts";
import { PAPER_CORPUS, resolveStudySettings, type StudyOptions } from "../../study/settings.ts";
import type { Study } from "../../study/study.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import { addClusterOptions, type ClusterOptions, runJob } from "../cluster/distribute.ts";
import type { InputOptions } from "../inputs.ts";
import { addEncoderOptions, addTopicOptions, createIntegerParser } from "../options.ts";
import { assertNotInput, toJsonLines, writeOutput } from "../output.ts";
import { terminalReporter } from "../progress.ts";

interface ReproduceCommandOptions extends InputOptions, StudyOptions, ClusterOptions {
  /** The output directory. */
  out: string;
  /** A URL, or true for `PAPER_CORPUS`. */
  download?: string | true;
  /** The path of a CSV file that labels the sentences that replies address. */
  labels?: string;
  device: Device;
  threads?: number;
}

const MAX_SEED_COUNT = 100;
const OUTPUT_FILE_NAMES = {
  results: "results.json",
  report: "report.html",
  splits: "splits.jsonl",
  model: "model.safetensors",
};
const FIGURE_DIRECTORY_NAME = "figures";

/** Returns the paths of the corpus, after downloading it if `--download` is set. */
async function resolveCorpusPaths(
  inputs: string[],
  options: ReproduceCommandOptions,
  readOptions: ReadOptions,
): Promise<string[]> {
  if (!options.download) {
    if (inputs.length > 0) return inputs;
    throw new ViewshiftError("No corpus was given. Pass one, or use --download to fetch the paper's corpus.");
  }
  if (inputs.length > 0) throw new ViewshiftError("Pass either a corpus or --download, not both.");
  const { downloadCorpus } = await import("../../study/download.ts");
  const source = options.download === true ? PAPER_CORPUS : { url: options.download };
  return [await downloadCorpus(source, options.out, readOptions, terminalReporter)];
}

function isWithin(path: string, directory: string): boolean {
  const relativePath = relative(directory, path);
  return relativePath.split(sep)[0] !== ".." && !isAbsolute(relativePath);
}

async function validateOutputDirectory(directory: string, inputPaths: (string | undefined)[]): Promise<void> {
  for (const path of [directory, join(directory, FIGURE_DIRECTORY_NAME)]) {
    if (existsSync(path) && !existsSync(path + sep))
      throw new ViewshiftError(`${path} is a file, but the study needs a directory there. Choose another --out.`);
  }
  for (const inputPath of inputPaths) {
    if (inputPath !== undefined && isWithin(directory, inputPath)) {
      throw new ViewshiftError(
        `${directory} is inside the input ${inputPath}, so its files would be read as data. Choose another --out.`,
      );
    }
  }
  for (const name of Object.values(OUTPUT_FILE_NAMES)) await assertNotInput(join(directory, name), inputPaths);
}

/** Also removes an earlier run's file for each figure that `results` lacks, since it would contradict the report. */
async function writeFigures(results: StudyResults, directory: string): Promise<void> {
  const { renderFigureFiles } = await import("../../report/study/charts.ts");
  for (const [fileName, svg] of renderFigureFiles(results)) {
    const path = join(directory, FIGURE_DIRECTORY_NAME, fileName);
    await (svg ? writeOutput(path, svg) : rm(path, { force: true }));
  }
}

async function writeStudy(study: Study, directory: string): Promise<void> {
  const { results, modelPath } = await study.computeResults();
  const { renderStudyReport } = await import("../../report/study/report.tsx");
  const { formatTable2 } = await import("../../report/study/terminal.ts");
  const reportPath = join(directory, OUTPUT_FILE_NAMES.report);
  await writeOutput(join(directory, OUTPUT_FILE_NAMES.results), toJsonLines([results]));
  await writeOutput(join(directory, OUTPUT_FILE_NAMES.splits), toJsonLines(study.topicAnalysis.assignments));
  if (modelPath) await writeOutput(join(directory, OUTPUT_FILE_NAMES.model), await readFile(modelPath));
  await writeOutput(reportPath, renderStudyReport(results));
  await writeFigures(results, directory);
  await writeOutput(undefined, formatTable2(results));
  for (const [section, reason] of Object.entries(results.reasons)) terminalReporter.note(`No ${section}. ${reason}`);
  terminalReporter.note(`Wrote ${reportPath} and ${OUTPUT_FILE_NAMES.results}.`);
}

async function runReproduce(
  inputArguments: string[],
  options: ReproduceCommandOptions,
  command: Command,
): Promise<void> {
  const { out, device, threads } = options;
  await validateOutputDirectory(out, [...inputArguments, options.labels]);
  const { readAddressedLabels } = await import("../../study/addressed-labels.ts");
  const labels = options.labels ? await readAddressedLabels(options.labels) : undefined;
  const readOptions = { ...options, subreddits: options.subreddit };
  const inputs = await resolveCorpusPaths(inputArguments, options, readOptions);
  const settings = resolveStudySettings(options);
  const { createSearchJobs } = await import("../../study/search-space.ts");
  const { Study } = await import("../../study/study.ts");

  // Opening the study caches the stages that all tasks need, so it must precede their submission.
  const study = await Study.open({
    inputs,
    readOptions,
    outputDirectory: out,
    settings,
    labels,
    device,
    threads,
    reporter: terminalReporter,
  });
  terminalReporter.note(study.topicAnalysis.split.description);
  if (options.shard) command.setOptionValue("parts", options.parts ?? join(out, "parts"));
  await runJob(command, {
    dependencyPaths: inputs,
    readItems: () => createSearchJobs(settings),
    async *processItems(jobs) {
      for await (const job of jobs) yield study.runJob(job);
    },
    async writeResults(results) {
      // The jobs run as `results` is consumed. `writeStudy` then reads their results from the study's cache.
      await Array.fromAsync(results);
      await writeStudy(study, out);
    },
  }).finally(() => study.close());
}

export const command = new Command("reproduce")
  .summary("run the paper's experiments and write a report")
  .description(
    "Computes every table and figure of Jo et al. (2018) from a labelled corpus. Repeat the command to resume an interrupted run.",
  )
  .argument("[corpus...]", "cmv.tar.bz2, or any labelled files or directories")
  .requiredOption(
    "-o, --out <directory>",
    "output directory for report.html, results.json, the SVG figures and the cache",
  )
  .option("--download [url]", "download the paper's corpus (default: from the Internet Archive)")
  .option("--quick", "use one configuration per row, few epochs, a short LDA on a sample, and the static encoder")
  .option("--seeds <n>", "average each network's search over n seeds", createIntegerParser(1, MAX_SEED_COUNT), 1)
  .option("--labels <file>", "for RQ2, a CSV of the sentences that replies address (default: those they quote)")
  .addHelpText(
    "after",
    `
Examples:
  viewshift reproduce --download --out study/
  viewshift reproduce cmv.tar.bz2 --out study/ --quick
  viewshift reproduce cmv.tar.bz2 --out study/ --seeds 5 --slurm 20
  viewshift reproduce corpus.jsonl --out study/ --topics 8 --split-date 2023-01-01`,
  )
  .action(runReproduce);
addEncoderOptions(command);
addTopicOptions(command);
addClusterOptions(command, "configuration");
