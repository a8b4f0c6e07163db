// The training options of `train` and `evaluate --folds`, generated from the settings schema and the presets.
import { type Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { PRESETS, type Settings, settingsSchema } from "../model/settings.ts";
import type { TrainOptions } from "../training/train.ts";
import { terminalReporter } from "./progress.ts";

const SETTING_NAMES = Object.keys(settingsSchema.shape) as (keyof Settings)[];

const toKebabCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

function parseSetting(schema: z.ZodType, text: string): unknown {
  if (schema === settingsSchema.shape.covariates) return text.split(",").flatMap((name) => name.trim() || []);
  const items = text.toLowerCase().split(/\s*[,+]\s*/);
  // The valid values of --inputs depend on the preset, so `train` validates them.
  if (schema instanceof z.ZodArray) return items;
  const value = schema instanceof z.ZodEnum ? items[0] : Number(text.trim() || Number.NaN);
  const { data, error } = schema.safeParse(value);
  if (error) throw new InvalidArgumentError(Number.isNaN(value) ? "Expected a number." : `${error.issues[0].message}.`);
  return data;
}

function formatDefaults(name: keyof Settings): string {
  const [defaultValue, paperValue] = [PRESETS.default[name], PRESETS.paper[name]].map(
    (value) => String(value) || "none",
  );
  if (paperValue === defaultValue || paperValue === "null") return `default: ${defaultValue}`;
  return `default: ${defaultValue}; paper: ${paperValue}`;
}

function getPlaceholder(schema: z.ZodType): string {
  if (schema instanceof z.ZodArray) return "list";
  return schema instanceof z.ZodEnum ? schema.options.join("|") : "n";
}

/** Returns the option for a setting. A boolean setting also gets a hidden `--no-` option. */
function createSettingOptions(name: keyof Settings): Option[] {
  const schema: z.ZodType = settingsSchema.shape[name];
  const flag = toKebabCase(name);
  const description = `${schema.description} (${formatDefaults(name)})`;
  if (schema instanceof z.ZodBoolean)
    return [new Option(`--${flag}`, description), new Option(`--no-${flag}`).hideHelp()];
  const option = new Option(`--${flag} <${getPlaceholder(schema)}>`, description);
  return [option.argParser((text) => parseSetting(schema, text))];
}

export function addTrainingOptions(command: Command): Command {
  command
    .option(
      "--preset <name>",
      `base settings: ${Object.keys(PRESETS).join(", ")}, or baseline for the paper's logistic regression`,
    )
    .option("--init <model>", "fine-tune this model file or bundled model");
  for (const option of SETTING_NAMES.flatMap(createSettingOptions))
    command.addOption(option.helpGroup("Settings (--no-NAME disables a boolean setting):"));
  return command;
}

/** Lists the flags in `options` that apply only to training. `--seed` also applies to evaluation. */
export function listTrainingFlags(options: TrainOptions): string[] {
  return (["preset", "init", ...SETTING_NAMES] as const)
    .filter((name) => name !== "seed" && options[name] !== undefined)
    .map((name) => `--${options[name] === false ? "no-" : ""}${toKebabCase(name)}`);
}

/** Picks the options of the library's `train` out of a command's options. */
export function pickTrainOptions(options: TrainOptions): TrainOptions {
  const names = ["preset", "init", "encoder", "prompt", "device", "threads", ...SETTING_NAMES] as const;
  return { ...Object.fromEntries(names.map((name) => [name, options[name]])), reporter: terminalReporter };
}
