// Argument parsers, and the options that several commands have in common.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Model } from "../model/model.ts";
import { DEVICES, type Device } from "../runtime/runtime.ts";
import { addInputOptions } from "./inputs.ts";
import { terminalReporter } from "./progress.ts";

const MAX_THREAD_COUNT = 1024;
const MAX_SEED = 2 ** 31 - 1;
const MAX_TOPIC_COUNT = 200;
const DEFAULT_TOPIC_COUNT = 20;

/** Returns a parser that accepts the integers from `min` to `max` inclusive. */
export function createIntegerParser(min: number, max: number): (value: string) => number {
  return (value) => {
    const integer = Number(value);
    if (value.trim() && Number.isInteger(integer) && integer >= min && integer <= max) return integer;
    throw new InvalidArgumentError(`Expected an integer from ${min} to ${max}.`);
  };
}

/** Accepts a decimal or a percentage, strictly between 0 and 1. */
function parseFraction(value: string): number {
  const fraction = value.endsWith("%") ? Number(value.slice(0, -1)) / 100 : Number(value);
  if (fraction > 0 && fraction < 1) return fraction;
  throw new InvalidArgumentError("Expected a number between 0 and 1, such as 0.05 or 5%.");
}

/** Returns the date as YYYY-MM-DD. */
function parseDate(value: string): string {
  const [, year, month, day] = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(value.trim()) ?? [];
  const isoDate = `${year}-${month?.padStart(2, "0")}-${day?.padStart(2, "0")}`;
  // `Date` rolls 30 February over into March, so check the round trip.
  if (new Date(isoDate).toJSON()?.startsWith(isoDate)) return isoDate;
  throw new InvalidArgumentError("Expected a valid date as year-month-day, such as 2015-05-08.");
}

export function createModelOption(): Option {
  return new Option("--model <file>", "model file, or bundled model: static (the default) or minilm");
}

export function createBaseRateOption(): Option {
  const description = "rescale probabilities to a population in which this fraction of replies win";
  return new Option("--base-rate <fraction>", description).argParser(parseFraction);
}

export function createEncoderOption(): Option {
  const description = "sentence encoder: static, minilm, a Hugging Face id, a directory or a vector file";
  return new Option("--encoder <name>", description);
}

/** For the commands that select an encoder. A trained model records its prompt. */
export function createPromptOption(): Option {
  const description = `text that a transformer encoder prepends to each sentence (default: the encoder's own)`;
  return new Option("--prompt <text>", description);
}

/** Adds `--encoder`, `--device` and `--threads`. */
export function addEncoderOptions(command: Command): Command {
  return command
    .addOption(createEncoderOption())
    .addOption(new Option("--device <device>", "device for a transformer encoder").choices(DEVICES).default("cpu"))
    .option("--threads <n>", "number of threads (default: one per core)", createIntegerParser(1, MAX_THREAD_COUNT));
}

/** The options of every command that runs one model. */
export interface ModelOptions {
  model?: string;
  encoder?: string;
  device?: Device;
  threads?: number;
  baseRate?: number;
}

export function addModelOptions(command: Command): Command {
  return addEncoderOptions(command.addOption(createModelOption()).addOption(createBaseRateOption()));
}

/** Loads the model that the options select. The import is dynamic so that `--help` and usage errors stay fast. */
export async function openModel({ model, encoder, device, threads }: ModelOptions): Promise<Model> {
  const { loadModel } = await import("../model/load.ts");
  return loadModel(model, { encoder, device, threads, reporter: terminalReporter });
}

/** Adds the input, topic model and split options of `topics` and `reproduce`. */
export function addTopicOptions(command: Command): Command {
  return addInputOptions(command)
    .option("--topics <n>", "number of topics", createIntegerParser(2, MAX_TOPIC_COUNT), DEFAULT_TOPIC_COUNT)
    .option(
      "--split-date <date>",
      "first day of the test period (default: 2015-05-08, if all discussions are dated and span it)",
      parseDate,
    )
    .option("--seed <n>", "random seed", createIntegerParser(0, MAX_SEED), 0);
}
