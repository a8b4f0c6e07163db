import { Command } from "commander";
import type { Discussion } from "../../corpus/discussion.ts";
import type { Score } from "../../model/results.ts";
import { addClusterOptions, runJob } from "../cluster/distribute.ts";
import {
  addInputOptions,
  addPlainTextOptions,
  createInputArgument,
  getInputPaths,
  type InputOptions,
  readInputs,
} from "../inputs.ts";
import { createErrorHandler, includeCovariates } from "../model-inputs.ts";
import { addModelOptions, type ModelOptions, openModel } from "../options.ts";
import {
  assertNotInput,
  createFormatOption,
  createOutOption,
  type OutputOptions,
  resolveFormat,
  SCORE_FORMATS,
  type ScoreFormat,
  writeScores,
} from "../output.ts";

type ScoreCommandOptions = InputOptions & ModelOptions & OutputOptions<ScoreFormat> & { withText?: boolean };

async function runScore(inputs: string[], options: ScoreCommandOptions, command: Command): Promise<void> {
  if (options.post && !options.reply) command.error("error: --post requires replies to score. Add --reply FILE...");
  const format = resolveFormat(SCORE_FORMATS, options);
  const dependencyPaths = [...getInputPaths(inputs, options), options.model, options.encoder];
  await assertNotInput(options.out, dependencyPaths);
  const readOptions = await includeCovariates(options, [options.model]);
  await runJob<Discussion, Score[]>(command, {
    dependencyPaths,
    readItems: () => readInputs(inputs, readOptions, "score"),
    async *processItems(discussions) {
      await using model = await openModel(options);
      yield* model.scoreEach(discussions, {
        baseRate: options.baseRate,
        withText: options.withText,
        onError: createErrorHandler(options),
      });
    },
    writeResults: (scores) => writeScores(options.out, scores, format),
  });
}

export const command = new Command("score")
  .description("rank replies by their probability of changing the holder's view")
  .addArgument(createInputArgument())
  .option("--with-text", "add each reply's text, parent and time to the output")
  .addHelpText(
    "after",
    `
Examples:
  viewshift score --post post.txt --reply first.txt second.txt
  viewshift score thread.json --base-rate 5%
  viewshift score dump.jsonl.zst --model mine.safetensors --out scores.parquet`,
  )
  .action(runScore);
addModelOptions(command);
addPlainTextOptions(command);
command.addOption(createFormatOption(SCORE_FORMATS)).addOption(createOutOption());
addInputOptions(command);
addClusterOptions(command, "discussion");
