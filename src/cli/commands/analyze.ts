import { statSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { Command, Option } from "commander";
import { type Analysis, analyze } from "../../analysis/analyze.ts";
import { type AnalyzeOptions, STRATUM_UNITS } from "../../analysis/options.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import { type Content, checkWritable } from "../../utils/files.ts";
import {
  addInputOptions,
  createInputArgument,
  getInputPaths,
  type InputOptions,
  parseList,
  readInputs,
  readTextFile,
} from "../inputs.ts";
import { createErrorHandler, includeCovariates } from "../model-inputs.ts";
import { addEncoderOptions, createModelOption, type ModelOptions, openModel } from "../options.ts";
import {
  assertExtension,
  assertNotInput,
  createFormatOption,
  createOutOption,
  detectTerminal,
  EXPLANATION_FORMATS,
  isStdout,
  type OutputFormat,
  type OutputOptions,
  resolveFormat,
  toJsonLines,
  writeOutput,
} from "../output.ts";
import { terminalReporter } from "../progress.ts";

interface AnalyzeCommandOptions
  extends InputOptions,
    ModelOptions,
    OutputOptions<OutputFormat>,
    Pick<AnalyzeOptions, "features" | "controls" | "covariates" | "by" | "within"> {
  // The remaining options are paths.
  lexicon?: string;
  report?: string;
  figures?: string;
  featureTable?: string;
}

const FEATURE_TABLE_FORMATS = ["csv", "parquet"] as const;

async function readLexicon(path: string): Promise<AnalyzeOptions["lexicon"]> {
  const { parseLexicon } = await import("../../analysis/lexicon-file.ts");
  return parseLexicon(await readTextFile(path), path);
}

async function renderAnalysis(analysis: Analysis, format: OutputFormat, outputPath?: string): Promise<Content> {
  if (format === "jsonl") return toJsonLines(analysis.effects);
  if (format === "html") return (await import("../../report/analysis/report.tsx")).renderAnalysisReport(analysis);
  if (format === "text") {
    const { formatAnalysis } = await import("../../report/analysis/terminal.ts");
    return formatAnalysis(analysis, await detectTerminal(outputPath));
  }
  return (await import("../../report/analysis/tables.ts")).serializeEffects(format, analysis.effects);
}

/** By default, the figures of `NAME.html` are saved in `NAME-figures`. */
function getFigureDirectory({ figures, report, out }: AnalyzeCommandOptions, format: OutputFormat): string | undefined {
  const { dir, name, ext } = parse(report ?? (format === "html" ? out : undefined) ?? "");
  return figures ?? (ext ? join(dir, `${name}-figures`) : undefined);
}

async function validateOutputPaths(
  outputPaths: (string | undefined)[],
  inputPaths: (string | undefined)[],
): Promise<void> {
  const seenPaths = new Set<string>();
  for (const path of outputPaths) {
    if (isStdout(path)) continue;
    if (seenPaths.has(resolve(path))) throw new ViewshiftError(`Two outputs are both ${path}. Use different paths.`);
    seenPaths.add(resolve(path));
    await assertNotInput(path, inputPaths);
    // A device such as /dev/stdout needs no writable directory.
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true) await checkWritable(path);
  }
}

async function runAnalyze(inputs: string[], options: AnalyzeCommandOptions): Promise<void> {
  const { out, report, featureTable, features, controls, covariates = [], by, within } = options;
  const format = resolveFormat(EXPLANATION_FORMATS, options);
  assertExtension(report, [".html", ".htm"]);
  assertExtension(featureTable, [".csv", ".parquet"]);
  const featureTableFormat = resolveFormat(FEATURE_TABLE_FORMATS, { out: featureTable });
  const figureDirectory = getFigureDirectory(options, format);
  await validateOutputPaths(
    [out, report, featureTable, figureDirectory && join(figureDirectory, "forest.svg")],
    [...getInputPaths(inputs, options), options.model, options.encoder, options.lexicon],
  );
  const lexicon = options.lexicon === undefined ? undefined : await readLexicon(options.lexicon);
  const readOptions = await includeCovariates({ ...options, covariates: covariates.concat(by ?? []) }, [options.model]);
  await using model = await openModel(options);
  const discussions = readInputs(inputs, { split: "all", ...readOptions, deferEditRemoval: true }, "train");
  const analysis = await analyze(model, discussions, {
    ...{ features, covariates, by, within, lexicon },
    controls: controls?.join() === "none" ? [] : controls,
    onError: createErrorHandler(options),
    reporter: terminalReporter,
  });

  if (report) await writeOutput(report, await renderAnalysis(analysis, "html"));
  if (figureDirectory) {
    const { renderForestPlotFiles } = await import("../../report/analysis/forest-plot.ts");
    for (const [fileName, svg] of renderForestPlotFiles(analysis))
      await writeOutput(join(figureDirectory, fileName), svg);
    terminalReporter.note(`Saved the figures in ${figureDirectory}.`);
  }
  if (featureTable) {
    const { serializeFeatureTable } = await import("../../report/analysis/tables.ts");
    await writeOutput(featureTable, serializeFeatureTable(featureTableFormat, analysis.table));
  }
  await writeOutput(out, await renderAnalysis(analysis, format, out));
  if (format === "text" || format === "html") return;
  const { ASSOCIATION_NOTICE, describeSample } = await import("../../report/analysis/format.ts");
  for (const note of [describeSample(analysis), ...analysis.warnings, ASSOCIATION_NOTICE]) terminalReporter.note(note);
}

export const command = new Command("analyze")
  .summary("estimate which properties of a reply go with a changed view")
  .description(
    "Reports each feature's association with winning as an odds ratio per standard deviation, from replies to the same post.",
  )
  .addArgument(createInputArgument())
  .option("--features <name,...>", "features to report (default: all)", parseList)
  .option("--controls <name,...>", "features or covariates to adjust for, or none (default: length,depth)", parseList)
  .option("--covariates <name,...>", "numeric, boolean or categorical meta fields to analyze", parseList)
  .option("--lexicon <file>", "CSV or TSV table of words and their categories, to analyze as features")
  .option("--by <field>", "analyze each value of this meta field separately")
  .addOption(
    new Option("--within <unit>", "what to compare replies within (default: pairs, if listed)").choices(STRATUM_UNITS),
  )
  .addOption(createFormatOption(EXPLANATION_FORMATS))
  .addOption(createOutOption())
  .option("--report <file>", "also write an HTML report with forest plots")
  .option("--figures <directory>", "directory for the plots as SVG files (default: NAME-figures, for NAME.html)")
  .option("--feature-table <file>", "also write each reply's label and feature values: .csv or .parquet")
  .addOption(createModelOption())
  .addHelpText(
    "after",
    `
Examples:
  viewshift analyze corpus.jsonl
  viewshift analyze dump.jsonl.zst --out effects.csv --report report.html
  viewshift analyze corpus.csv --covariates expertise --controls length,expertise --by topic
  viewshift analyze corpus.csv --lexicon moral-words.csv`,
  )
  .action(runAnalyze);
addEncoderOptions(command);
addInputOptions(command);
