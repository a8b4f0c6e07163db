// The model card's cross-validation figures: npm run models:cv -- [--encoder minilm] [VARIANT…]
import { Argument, Command } from "commander";
import type { TrainOptions } from "../../src/index.ts";
import { PRESETS } from "../../src/model/settings.ts";
import { readTrainingData, scoreLabelled, trainFolds } from "./data.ts";
import { type Observations, probeExplanations, probeValidation, runProbes } from "./probes.ts";
import { printResults, type ScoredItem, summarizeAccuracy, summarizeObservations } from "./summaries.ts";

const VARIANTS: Record<string, TrainOptions> = {
  default: {},
  "no-validators": { validators: false },
  "no-interaction": { inputs: PRESETS.default.inputs.filter((name) => name !== "max") },
  "no-attention": { attention: false },
  "no-context": { context: false },
};

const program = new Command()
  .addArgument(new Argument("[variant...]", "default: all").choices(Object.keys(VARIANTS)))
  .option("--encoder <name>", "the sentence encoder", "static")
  .parse();
const { encoder } = program.opts();
const discussions = await readTrainingData();

let reference: ScoredItem[] | undefined;
for (const variant of program.args.length > 0 ? program.args : Object.keys(VARIANTS)) {
  const [items, observations]: [ScoredItem[], Observations[]] = [[], []];
  for await (const { model, heldOut } of trainFolds(discussions, { encoder, ...VARIANTS[variant] })) {
    items.push(...(await scoreLabelled(model, heldOut)));
    if (variant === "default")
      observations.push(...(await runProbes(model, heldOut, [probeExplanations, probeValidation])));
  }
  printResults(
    { variant, encoder },
    { ...summarizeAccuracy(items, reference), ...summarizeObservations(observations) },
  );
  if (variant === "default") reference = items;
}
