import { Command } from "commander";
import { checkWritable, resolvePackagePath, writeAtomically } from "../../utils/files.ts";
import { addInputOptions, addPlainTextOptions, getInputPaths, type InputOptions, readInputs } from "../inputs.ts";
import { includeCovariates } from "../model-inputs.ts";
import { createEncoderOption, createModelOption, openModel } from "../options.ts";
import { assertExtension, assertNotInput, toJsonLines } from "../output.ts";
import { terminalReporter } from "../progress.ts";

interface ExportCommandOptions extends InputOptions {
  model?: string;
  encoder?: string;
  out: string;
}

async function runExport(inputArguments: string[], options: ExportCommandOptions): Promise<void> {
  const hasInput = inputArguments.length > 0 || options.post;
  const inputs = hasInput ? inputArguments : [resolvePackagePath("examples/discussion.jsonl")];
  const onnxPath = options.out;
  assertExtension(onnxPath, [".onnx"]);
  const manifestPath = `${onnxPath}.json`;
  const feedsPath = `${onnxPath}.feeds.jsonl`;
  for (const outputPath of [onnxPath, manifestPath, feedsPath]) {
    await assertNotInput(outputPath, [...getInputPaths(inputs, options), options.model, options.encoder]);
    await checkWritable(outputPath);
  }

  const { exportModel } = await import("../../model/export.ts");
  await using model = await openModel(options);
  const exportedModel = await exportModel(model);
  const readOptions = await includeCovariates(options, [options.model]);
  // Invalid input can only fail the feeds. Writing them first leaves all three files unchanged in that case.
  await writeAtomically(feedsPath, toJsonLines(exportedModel.generateFeeds(readInputs(inputs, readOptions, "score"))));
  await writeAtomically(manifestPath, toJsonLines([exportedModel.manifest]));
  await writeAtomically(onnxPath, exportedModel.onnx);
  terminalReporter.note(
    `Wrote the model to ${onnxPath}, its manifest to ${manifestPath} and its inputs to ${feedsPath}.`,
  );
}

export const command = new Command("export")
  .description("export a model to ONNX, with input tensors for it")
  .argument("[input...]", "discussions to convert to input tensors (default: the bundled example)")
  .requiredOption("-o, --out <file>", "output ONNX file; FILE.json and FILE.feeds.jsonl are also written")
  .addOption(createModelOption())
  .addOption(createEncoderOption())
  .addHelpText(
    "after",
    `
Examples:
  viewshift export --out model.onnx
  viewshift export corpus.jsonl --model mine.safetensors --out mine.onnx`,
  )
  .action(runExport);
addPlainTextOptions(command);
addInputOptions(command);
