import { Command } from "commander";
import type { Discussion } from "../../corpus/discussion.ts";
import type { Explanation } from "../../model/results.ts";
import { getThreadContext } from "../../report/thread-context.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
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
  detectTerminal,
  EXPLANATION_FORMATS,
  type OutputFormat,
  type OutputOptions,
  resolveFormat,
  toJsonLines,
  writeOutput,
} from "../output.ts";

type ExplainCommandOptions = InputOptions & ModelOptions & OutputOptions<OutputFormat>;

async function writeExplanations(
  outputPath: string | undefined,
  explanations: AnyIterable<Explanation>,
  format: OutputFormat,
): Promise<void> {
  if (format === "jsonl") return writeOutput(outputPath, toJsonLines(explanations));
  if (format === "text") {
    const { formatExplanations } = await import("../../report/terminal/explanation.ts");
    return writeOutput(outputPath, formatExplanations(explanations, await detectTerminal(outputPath)));
  }
  if (format === "html") {
    const { renderExplanationHtml } = await import("../../report/html/explanation.tsx");
    return writeOutput(outputPath, renderExplanationHtml(explanations));
  }
  const { SENTENCE_COLUMNS, toSentenceRows } = await import("../../report/tables/rows.ts");
  const { serializeTable } = await import("../../report/tables/writer.ts");
  return writeOutput(outputPath, serializeTable(format, SENTENCE_COLUMNS, explanations, toSentenceRows));
}

async function runExplain(inputs: string[], options: ExplainCommandOptions, command: Command): Promise<void> {
  const format = resolveFormat(EXPLANATION_FORMATS, options);
  const dependencyPaths = [...getInputPaths(inputs, options), options.model, options.encoder];
  await assertNotInput(options.out, dependencyPaths);
  const readOptions = await includeCovariates(options, [options.model]);
  await runJob<Discussion, Explanation>(command, {
    dependencyPaths,
    readItems: () => readInputs(inputs, readOptions, "score"),
    async *processItems(discussions) {
      await using model = await openModel(options);
      const explainOptions = { baseRate: options.baseRate, onError: createErrorHandler(options) };
      if (format !== "html") return yield* model.explainEach(discussions, explainOptions);
      // The report also shows the comment that each nested reply answers.
      for await (const [discussion, explanation] of model.explainWithInputs(discussions, explainOptions))
        yield { ...explanation, context: getThreadContext(discussion) };
    },
    writeResults: (explanations) => writeExplanations(options.out, explanations, format),
  });
}

export const command = new Command("explain")
  .description("show a post's vulnerable sentences, and how each reply addresses them")
  .addArgument(createInputArgument())
  .addHelpText(
    "after",
    `
Examples:
  viewshift explain --post post.txt --reply first.txt second.txt
  viewshift explain thread.json --out report.html
  viewshift explain corpus.jsonl --out sentences.parquet`,
  )
  .action(runExplain);
addModelOptions(command);
addPlainTextOptions(command);
command.addOption(createFormatOption(EXPLANATION_FORMATS)).addOption(createOutOption());
addInputOptions(command);
addClusterOptions(command, "discussion");
