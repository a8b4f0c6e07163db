import type { Discussion } from "../corpus/discussion.ts";
import { countSentences } from "../corpus/segmentation.ts";
import type { Encoder, EncoderOptions } from "../encoders/encoder.ts";
import { openEncoder } from "../encoders/open.ts";
import { ENCODE_BATCH_SIZE } from "../features/featurizer.ts";
import { NgramCounter, type Tfidf } from "../features/tfidf.ts";
import {
  BASELINE_INPUTS,
  type BaselineFeatures,
  type BaselineInput,
  BaselinePredictor,
  computeBaselineFeatures,
  getInputDimensions,
  tokenizeSentences,
} from "../model/baseline.ts";
import { Model } from "../model/model.ts";
import type { ModelHeader } from "../model/serialization.ts";
import { overrideSettings, PRESETS, type Settings } from "../model/settings.ts";
import { auc } from "../stats/auc.ts";
import { DEFAULT_LOGISTIC_SETTINGS, fitGrid, PAPER_GRID } from "../stats/logistic/grid.ts";
import { buildLogisticProblem, computeLogit } from "../stats/logistic/problem.ts";
import type { LogisticSettings } from "../stats/logistic/solver.ts";
import { argMax, mean, sum } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { type AnyIterable, batchByWeight } from "../utils/iterables.ts";
import { type Reporter, silentReporter } from "../utils/reporter.ts";
import { calibrateModel } from "./calibration.ts";
import { bufferCorpus, type CorpusOptions, checkBothClasses } from "./training-corpus.ts";

interface BaselineSplit {
  features: BaselineFeatures[];
  labels: number[];
}

/** Featurized replies. It can train a baseline on any subset of the inputs that it was built with. */
export interface BaselineDataset {
  tfidf: Tfidf;
  encoder?: Encoder;
  keepEdits: boolean;
  discussionCount: number;
  postHashes: number[];
  training: BaselineSplit;
  validation: BaselineSplit;
}

interface BaselineDatasetOptions extends CorpusOptions {
  inputs: readonly BaselineInput[];
  encoder?: Encoder;
}

export async function buildBaselineDataset(
  discussions: AnyIterable<Discussion>,
  options: BaselineDatasetOptions,
): Promise<BaselineDataset> {
  const { inputs, settings, encoder, reporter = silentReporter } = options;
  using bufferedCorpus = await bufferCorpus(discussions, options);
  const { discussions: corpus, splits, postHashes } = bufferedCorpus;
  const isValidation = (index: number): boolean => splits[index] !== "train";
  const counter = new NgramCounter();
  for (let index = 0; index < corpus.length; index++) {
    if (!isValidation(index))
      for (const { sentences } of corpus.at(index).replies) counter.add(tokenizeSentences(sentences));
  }
  const tfidf = counter.fit({ ngrams: settings.ngrams });
  const training: BaselineSplit = { features: [], labels: [] };
  const validation: BaselineSplit = { features: [], labels: [] };
  let index = 0;
  for await (const batch of batchByWeight(corpus, ENCODE_BATCH_SIZE, countSentences)) {
    for (const [batchIndex, features] of (await computeBaselineFeatures(batch, inputs, tfidf, encoder)).entries()) {
      const split = isValidation(index++) ? validation : training;
      for (const [replyIndex, { delta }] of batch[batchIndex].replies.entries()) {
        split.features.push(features[replyIndex]);
        split.labels.push(Number(delta));
      }
    }
    reporter.progress("Encoding discussions", index, corpus.length);
    await new Promise(setImmediate);
  }
  checkBothClasses(training.labels);
  return {
    tfidf,
    encoder,
    keepEdits: settings.keepEdits,
    discussionCount: corpus.length,
    postHashes,
    training,
    validation,
  };
}

export interface GridSearchResult {
  /** The model with the highest validation AUC. */
  header: ModelHeader;
  predictor: BaselinePredictor;
  trials: { settings: LogisticSettings; validationAuc: number | null }[];
}

export async function fitBaseline(
  { training, validation, tfidf, encoder, keepEdits, discussionCount }: BaselineDataset,
  inputs: readonly BaselineInput[],
  grid: readonly LogisticSettings[],
  { threads, reporter = silentReporter }: { threads?: number; reporter?: Reporter },
): Promise<GridSearchResult> {
  const dimensions = getInputDimensions(inputs, tfidf, encoder?.identity.width);
  const [trainingRows, validationRows] = [training, validation].map(({ features }) =>
    features.map((blocks) => inputs.map((input) => blocks[input])),
  );
  const fits = await fitGrid(buildLogisticProblem(trainingRows, dimensions, training.labels), grid, {
    threads,
    reporter,
  });
  const trials = fits.map((fit) => {
    const weights = Float32Array.from(fit.weights);
    const logits = validationRows.map((row) => computeLogit(row, dimensions, weights));
    const area = auc(logits, validation.labels);
    return { settings: fit.settings, weights, logits, validationAuc: Number.isNaN(area) ? null : area };
  });
  const best = trials[argMax(trials.map(({ validationAuc }) => validationAuc ?? 0))];

  const labels = [...training.labels, ...validation.labels];
  const baseRate = mean(labels);
  // A class weight shifts the logit. Remove the shift here, in case the validation split is too small to calibrate on.
  const shift = Math.log(best.settings.positiveWeight);
  const { slope, intercept, quantiles } = calibrateModel(
    [best.logits.map((logit, index) => ({ logit: logit - shift, logValidity: 0, label: validation.labels[index] }))],
    baseRate,
    reporter,
  );
  const settings = { inputs: [...inputs], keepEdits, ...best.settings };
  return {
    trials: trials.map(({ settings, validationAuc }) => ({ settings, validationAuc })),
    predictor: new BaselinePredictor(settings, tfidf, best.weights, encoder),
    header: {
      kind: "baseline",
      settings,
      encoder: encoder && inputs.includes("sent") ? encoder.identity : null,
      calibration: { slope, intercept: intercept - slope * shift, ...(quantiles && { quantiles }) },
      baseRate,
      training: {
        discussions: discussionCount,
        replies: labels.length,
        positives: sum(labels),
        validationAuc: best.validationAuc,
        history: [],
      },
    },
  };
}

const SUPPORTED_SETTINGS = ["ngrams", "keepEdits", "validation", "seed"] as const;

export interface BaselineOptions extends EncoderOptions, Partial<Pick<Settings, (typeof SUPPORTED_SETTINGS)[number]>> {
  /** Any of `tfidf` (the default), `post-tfidf`, `wdo` and `sent`. */
  inputs?: readonly string[];
  /** The encoder of the `sent` input. The default is `minilm`. */
  encoder?: string;
  validateOn?: AnyIterable<Discussion>;
}

/** Searches the paper's grid of penalties, strengths and class weights, and selects by validation AUC. */
export async function trainBaseline(
  discussions: AnyIterable<Discussion>,
  options: BaselineOptions = {},
): Promise<Model> {
  const {
    inputs: inputNames = ["tfidf"],
    encoder: encoderName = "minilm",
    validateOn,
    prompt,
    device,
    threads,
    cache,
    reporter = silentReporter,
    ...overrides
  } = options;
  const [unsupportedName] =
    Object.entries(overrides).find(
      ([name, value]) => value !== undefined && !SUPPORTED_SETTINGS.some((supported) => supported === name),
    ) ?? [];
  if (unsupportedName)
    throw new ViewshiftError(
      `The baseline has no setting "${unsupportedName}". It takes inputs, ${SUPPORTED_SETTINGS.join(", ")}.`,
    );
  const inputs = BASELINE_INPUTS.filter((input) => inputNames.includes(input));
  if (inputs.length === 0 || inputs.length < new Set(inputNames).size) {
    throw new ViewshiftError(
      `The baseline cannot read "${inputNames.join(",")}". Choose its inputs from ${BASELINE_INPUTS.join(", ")}.`,
    );
  }
  const settings = overrideSettings(PRESETS.paper, overrides);
  const encoder = inputs.includes("sent")
    ? await openEncoder(encoderName, { prompt, device, threads, cache, reporter })
    : undefined;
  try {
    const dataset = await buildBaselineDataset(discussions, {
      inputs,
      settings,
      encoder,
      validation: validateOn,
      reporter,
    });
    const canValidate = new Set(dataset.validation.labels).size > 1;
    const grid = canValidate ? PAPER_GRID : [DEFAULT_LOGISTIC_SETTINGS];
    const { header, predictor } = await fitBaseline(dataset, inputs, grid, { threads, reporter });
    const { penalty, strength, positiveWeight } = predictor.settings;
    const selection = canValidate
      ? `Selected with validation AUC ${header.training.validationAuc?.toFixed(3)}`
      : "The validation split lacks a class, so the defaults were used";
    reporter.note(`${selection}: penalty ${penalty}, strength ${strength}, class weight ${positiveWeight}.`);
    return new Model(
      "trained model",
      { header, predictor, postHashes: dataset.postHashes },
      { ownedEncoder: encoder, threads },
    );
  } catch (error) {
    await encoder?.close();
    throw error;
  }
}
