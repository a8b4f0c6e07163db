import { rm } from "node:fs/promises";
import { Command } from "commander";
import type { Model } from "../../model/model.ts";
import { formatCount } from "../../report/format.ts";
import type { TrainOptions } from "../../training/train.ts";
import { checkWritable } from "../../utils/files.ts";
import { addInputOptions, createInputArgument, getInputPaths, type InputOptions, readInputs } from "../inputs.ts";
import { includeCovariates } from "../model-inputs.ts";
import { addEncoderOptions, createPromptOption } from "../options.ts";
import { assertExtension, assertNotInput } from "../output.ts";
import { terminalReporter } from "../progress.ts";
import { addTrainingOptions, pickTrainOptions } from "../training-options.ts";

interface TrainCommandOptions extends InputOptions, Omit<TrainOptions, "init" | "validateOn"> {
  out: string;
  init?: string;
  validateOn?: string[];
}

function formatSummary(model: Model, modelPath: string): string {
  const { training } = model.info;
  const replies = formatCount(training.replies, "reply", "replies");
  const deltas = formatCount(training.positives, "delta");
  const discussions = formatCount(training.discussions, "discussion");
  const validation = training.validationAuc === null ? "" : ` Validation AUC ${training.validationAuc.toFixed(3)}.`;
  return `Wrote ${modelPath}, from ${replies} with ${deltas} in ${discussions}.${validation}`;
}

async function runTrain(inputs: string[], { validateOn, ...options }: TrainCommandOptions): Promise<void> {
  const { out: modelPath, init, encoder, resume } = options;
  const checkpointPath = `${modelPath}.checkpoint`;
  for (const outputPath of [modelPath, checkpointPath])
    await assertNotInput(outputPath, [...getInputPaths(inputs, options), ...(validateOn ?? []), init, encoder]);
  assertExtension(modelPath, [".safetensors"]);
  await checkWritable(modelPath);

  const { train } = await import("../../training/train.ts");
  const readOptions = await includeCovariates({ ...options, deferEditRemoval: true }, [init]);
  await using model = await train(readInputs(inputs, readOptions, "train"), {
    ...pickTrainOptions(options),
    validateOn: validateOn && readInputs(validateOn, readOptions, "train"),
    checkpoint: checkpointPath,
    resume,
  });
  await model.save(modelPath);
  await rm(checkpointPath, { force: true });
  terminalReporter.note(formatSummary(model, modelPath));
}

export const command = new Command("train")
  .description("train a model on labelled discussions")
  .addArgument(createInputArgument())
  .requiredOption("-o, --out <file>", "output model file")
  .option("--validate-on <input...>", "validate on these inputs, instead of on a fraction of the training discussions")
  .option("--resume", "resume an interrupted run from its last completed epoch")
  .addHelpText(
    "after",
    `
The default encoder is minilm, which is downloaded on first use.

Examples:
  viewshift train corpus.jsonl --out model.safetensors
  viewshift train cmv.tar.bz2 --preset paper --out paper.safetensors
  viewshift train cmv.tar.bz2 --preset paper --inputs hsent,tfidf --no-attention --out ablated.safetensors
  viewshift train objections.csv --init static --out tuned.safetensors`,
  )
  .action(runTrain);
addEncoderOptions(command).addOption(createPromptOption());
addTrainingOptions(command);
addInputOptions(command);
