import type { DiscussionInput } from "../corpus/discussion.ts";
import { validateDiscussions } from "../corpus/schema.ts";
import type { EncoderOptions } from "../encoders/encoder.ts";
import { openEncoder, openMatchingEncoder } from "../encoders/open.ts";
import { AimPredictor } from "../model/aim/predictor.ts";
import { type AimState, deserializeAimState } from "../model/aim/state.ts";
import type { BaselineInput } from "../model/baseline.ts";
import { readModelFile } from "../model/load.ts";
import { Model } from "../model/model.ts";
import { deserializePostHashes, type ModelHeader } from "../model/serialization.ts";
import {
  type ModelSettings,
  overrideSettings,
  PRESETS,
  type Preset,
  type Settings,
  VERSION_1_DEFAULTS,
} from "../model/settings.ts";
import { announceRuntime } from "../runtime/runtime.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { readCheckpoint } from "./checkpoint.ts";
import { buildDataset } from "./dataset.ts";
import { fitNetwork } from "./trainer.ts";

export interface TrainOptions extends Partial<Omit<Settings, "inputs">>, EncoderOptions {
  /** The default values of the settings. `baseline` is the paper's logistic regression, and accepts few settings. */
  preset?: Preset | "baseline";
  /** The inputs of the output layer. The baseline has different inputs. */
  inputs?: Settings["inputs"] | BaselineInput[];
  /** `minilm` (the default), `static`, a Hugging Face id, a directory or a file of precomputed vectors. */
  encoder?: string;
  /** A model to fine-tune, or its path or bundled name. Its architecture, vocabulary and encoder are kept. */
  init?: Model | string;
  /** Validation discussions, used instead of a random split of the training discussions. */
  validateOn?: AnyIterable<DiscussionInput>;
  /** The path of a checkpoint to write after each epoch. */
  checkpoint?: string;
  /** Resume from `checkpoint` if it exists. */
  resume?: boolean;
}

/** The settings that determine the shapes and meanings of the weights. */
const ARCHITECTURE_SETTINGS: (keyof ModelSettings)[] = [
  "inputs",
  "hidden",
  "attention",
  "interaction",
  "interactionWidth",
  "headWidth",
  "tfidfWidth",
  "ngrams",
  "cues",
  "context",
  "residual",
  "gateInteraction",
  "covariates",
];
/** A lower learning rate and no weight decay limit catastrophic forgetting on a small corpus. */
const FINE_TUNING = { learningRateFactor: 1 / 3, weightDecay: 0 };
/** A pretrained residual is near zero, so it needs more steps to grow. Validation then selects the number of epochs. */
const RESIDUAL_FINE_TUNING = { epochs: 15, rateDecay: 0.1, validation: PRESETS.default.validation };

function resolveSettings(preset: Preset | undefined, overrides: Partial<Settings>, pretrained?: Settings): Settings {
  if (preset !== undefined && !Object.hasOwn(PRESETS, preset))
    throw new ViewshiftError(`Unknown preset "${preset}". Use ${Object.keys(PRESETS).join(", ")} or baseline.`);
  if (!pretrained) return overrideSettings(PRESETS[preset ?? "default"], overrides);
  const learningRate = PRESETS[pretrained.cues ? "default" : "paper"].learningRate * FINE_TUNING.learningRateFactor;
  const base = {
    ...(preset ? PRESETS[preset] : pretrained),
    ...(pretrained.residual && RESIDUAL_FINE_TUNING),
    learningRate,
    weightDecay: FINE_TUNING.weightDecay,
  };
  const settings = overrideSettings(base, overrides);
  const conflict = ARCHITECTURE_SETTINGS.find((name) => String(settings[name]) !== String(pretrained[name]));
  if (!conflict) return settings;
  throw new ViewshiftError(
    `The model to fine-tune has ${conflict}=${pretrained[conflict]}, but the settings have ${conflict}=${settings[conflict]}. Omit that setting, or train without init.`,
  );
}

async function loadPretrained(
  init: Model | string,
): Promise<{ header: ModelHeader; state: AimState; postHashes: readonly number[] }> {
  if (typeof init !== "string")
    return { header: init.info, state: init.getAimPredictor("fine-tune").state, postHashes: init.postHashes };
  const file = await readModelFile(init);
  if (file.header.kind === "baseline")
    throw new ViewshiftError(`${init} is a logistic baseline, which cannot be fine-tuned. Train without init.`);
  return {
    header: file.header,
    state: deserializeAimState(file, init),
    postHashes: deserializePostHashes(file.tensors),
  };
}

/**
 * Trains a model on labelled discussions. The same data, seed and thread count give the same model.
 *
 * @param discussions An iterable or async iterable, which is read once.
 * @param options The preset, any settings to override, the encoder, and fine-tuning and checkpoint options.
 * @throws {ViewshiftError} If a setting or discussion is invalid, or the training split lacks one of the two classes.
 * @example
 * await using model = await train(readDiscussions("corpus.csv", { purpose: "train" }), { encoder: "static" });
 * await model.save("mine.safetensors");
 */
export async function train(discussions: AnyIterable<DiscussionInput>, options: TrainOptions = {}): Promise<Model> {
  const {
    preset,
    encoder: encoderName,
    init,
    validateOn,
    checkpoint,
    resume,
    prompt,
    device,
    threads,
    cache,
    reporter,
    ...overrides
  } = options;
  const encoderOptions = { prompt, device, threads, cache, reporter };
  const validation = validateOn && validateDiscussions(validateOn);
  if (preset === "baseline") {
    if (init) throw new ViewshiftError("The baseline preset cannot fine-tune a model. Omit init.");
    const { trainBaseline } = await import("./baseline.ts");
    return trainBaseline(validateDiscussions(discussions), {
      ...overrides,
      ...encoderOptions,
      encoder: encoderName,
      validateOn: validation,
    });
  }
  const pretrained = init ? await loadPretrained(init) : undefined;
  const saved =
    checkpoint && resume && !pretrained && (preset ?? "default") === "default"
      ? await readCheckpoint(checkpoint)
      : undefined;
  const settings = saved?.usesVersion1Defaults
    ? overrideSettings(VERSION_1_DEFAULTS, overrides as Partial<Settings>)
    : resolveSettings(preset, overrides as Partial<Settings>, pretrained?.state.settings);

  announceRuntime(reporter);
  const encoder = pretrained?.header.encoder
    ? await openMatchingEncoder(pretrained.header.encoder, encoderName, encoderOptions)
    : await openEncoder(encoderName ?? "minilm", encoderOptions);
  try {
    const vocabulary = pretrained?.state.vocabulary;
    using dataset = await buildDataset(validateDiscussions(discussions), {
      settings,
      encoder,
      validation,
      vocabulary,
      reporter,
    });
    const { header, state } = await fitNetwork(dataset, settings, {
      pretrained: pretrained?.state,
      checkpoint,
      resume,
      threads,
      reporter,
    });
    const postHashes = [...new Set([...(pretrained?.postHashes ?? []), ...dataset.postHashes])];
    return new Model(
      "trained model",
      { header, predictor: new AimPredictor(state, encoder), postHashes },
      { ownedEncoder: encoder, threads },
    );
  } catch (error) {
    await encoder.close();
    throw error;
  }
}
