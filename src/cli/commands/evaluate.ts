import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import type { Model } from "../../model/model.ts";
import type { NamedEvaluation } from "../../report/terminal/evaluation.ts";
import { FOLD_UNITS, type FoldUnit } from "../../training/splits.ts";
import type { TrainOptions } from "../../training/train.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import { checkWritable } from "../../utils/files.ts";
import { addInputOptions, createInputArgument, getInputPaths, type InputOptions, readInputs } from "../inputs.ts";
import { createErrorHandler, includeCovariates } from "../model-inputs.ts";
import {
  addEncoderOptions,
  createBaseRateOption,
  createIntegerParser,
  createPromptOption,
  openModel,
} from "../options.ts";
import {
  assertNotInput,
  BASIC_FORMATS,
  type BasicFormat,
  createFormatOption,
  createOutOption,
  type OutputOptions,
  resolveFormat,
  SCORE_FORMATS,
  toJsonLines,
  writeOutput,
  writeScores,
} from "../output.ts";
import { terminalReporter } from "../progress.ts";
import { addTrainingOptions, listTrainingFlags, pickTrainOptions } from "../training-options.ts";

interface EvaluateCommandOptions extends InputOptions, OutputOptions<BasicFormat>, Omit<TrainOptions, "init"> {
  model?: string[];
  init?: string;
  baseRate?: number;
  folds?: number;
  foldBy?: FoldUnit;
  includeTrainingPosts?: boolean;
  /** The output path of the out-of-fold scores. */
  scores?: string;
}

const MAX_FOLD_COUNT = 1000;

async function compareModels(inputs: string[], options: EvaluateCommandOptions): Promise<NamedEvaluation[]> {
  const { model: modelNames = ["static"], baseRate, seed, includeTrainingPosts } = options;
  const crossValidationFlags = listTrainingFlags(options);
  if (options.prompt !== undefined) crossValidationFlags.push("--prompt");
  if (options.foldBy) crossValidationFlags.push("--fold-by");
  if (options.scores) crossValidationFlags.push("--scores");
  if (crossValidationFlags.length > 0) {
    throw new ViewshiftError(
      `These options apply only to cross-validation: ${crossValidationFlags.join(", ")}. Add --folds 5, or remove them.`,
    );
  }

  const { compare } = await import("../../evaluation/evaluate.ts");
  await using resources = new AsyncDisposableStack();
  const models: Model[] = [];
  for (const name of modelNames) models.push(resources.use(await openModel({ ...options, model: name })));
  // Each model strips edits itself, unless it was trained with `keepEdits`.
  const discussions = readInputs(inputs, { ...options, keepEdits: true, deferEditRemoval: true }, "evaluate");
  const evaluations = await compare(models, discussions, {
    baseRate,
    seed,
    includeTrainingPosts,
    onError: createErrorHandler(options),
    reporter: terminalReporter,
  });
  return evaluations.map((evaluation, index) => ({
    model: modelNames[index],
    baseRate: baseRate ?? models[index].info.baseRate,
    ...evaluation,
  }));
}

/** Every combination of the comma-separated values of `--preset` and `--encoder`. */
function listVariants({ preset, encoder }: EvaluateCommandOptions): Pick<TrainOptions, "preset" | "encoder">[] {
  const splitList = <T extends string>(list?: T): (T | undefined)[] =>
    list === undefined || existsSync(list) ? [list] : list.split(",").map((item) => item.trim() as T);
  return splitList(preset).flatMap((preset) => splitList(encoder).map((encoder) => ({ preset, encoder })));
}

async function runCrossValidation(inputs: string[], options: EvaluateCommandOptions): Promise<NamedEvaluation[]> {
  const { folds, foldBy, scores: scoresPath } = options;
  if (options.model || options.baseRate) {
    throw new ViewshiftError(
      "--model and --base-rate cannot be combined with --folds, which trains a model per fold. To fine-tune a model in each fold, use --init.",
    );
  }
  const variants = listVariants(options);
  if (scoresPath && variants.length > 1)
    throw new ViewshiftError(
      `--scores holds the scores of one model, but ${variants.length} are compared. Run each preset and encoder separately.`,
    );
  const scoresFormat = resolveFormat(SCORE_FORMATS, { out: scoresPath });
  if (scoresPath) await checkWritable(scoresPath);
  const { compareCrossValidated } = await import("../../evaluation/cross-validate.ts");
  const discussions = readInputs(inputs, { ...options, deferEditRemoval: true }, "train");
  const results = await compareCrossValidated(variants, discussions, {
    ...pickTrainOptions(options),
    folds,
    by: foldBy,
  });
  if (scoresPath) await writeScores(scoresPath, results[0].scores, scoresFormat === "text" ? "jsonl" : scoresFormat);
  return results.map(({ evaluation }, index) => ({
    model: variants.length > 1 ? Object.values(variants[index]).filter(Boolean).join(", ") : `${folds} folds`,
    baseRate: evaluation.positives / evaluation.examples,
    ...evaluation,
  }));
}

async function runEvaluate(inputs: string[], options: EvaluateCommandOptions): Promise<void> {
  const { out, scores: scoresPath, model: modelNames = [], init, encoder } = options;
  if (out && out === scoresPath) throw new ViewshiftError(`--out and --scores are both ${out}. Use different paths.`);
  for (const outputPath of [out, scoresPath])
    await assertNotInput(outputPath, [...getInputPaths(inputs, options), ...modelNames, init, encoder]);
  const format = resolveFormat(BASIC_FORMATS, options);
  const readOptions = await includeCovariates(options, [...modelNames, init]);
  const evaluations = await (options.folds ? runCrossValidation : compareModels)(inputs, readOptions);
  const { formatEvaluations } = await import("../../report/terminal/evaluation.ts");
  await writeOutput(out, format === "jsonl" ? toJsonLines(evaluations) : formatEvaluations(evaluations));
}

export const command = new Command("evaluate")
  .description("measure how well a model ranks labelled replies")
  .addArgument(createInputArgument())
  .option("--model <file...>", "model files or bundled models; each is compared with the first")
  .addOption(createBaseRateOption())
  .addOption(createFormatOption(BASIC_FORMATS))
  .addOption(createOutOption())
  .option("--include-training-posts", "also evaluate on posts that a model was trained on")
  .option("--folds <n>", "run n-fold cross-validation with the settings below", createIntegerParser(2, MAX_FOLD_COUNT))
  .addOption(
    new Option("--fold-by <unit>", "unit that is never split across folds (default: discussion)").choices(FOLD_UNITS),
  )
  .option("--scores <file>", "output file for the out-of-fold scores: .jsonl, .csv or .parquet")
  .addHelpText(
    "after",
    `
Examples:
  viewshift evaluate heldout.jsonl
  viewshift evaluate heldout.jsonl --model mine.safetensors static
  viewshift evaluate corpus.csv --folds 5 --encoder static --scores out-of-fold.csv
  viewshift evaluate corpus.csv --folds 5 --preset default,baseline --encoder static,minilm`,
  )
  .action(runEvaluate);
addEncoderOptions(command).addOption(createPromptOption());
addTrainingOptions(command);
addInputOptions(command);
