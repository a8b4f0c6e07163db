import { createHash } from "node:crypto";
import { buildNetwork } from "../model/aim/extensions.ts";
import type { AimState } from "../model/aim/state.ts";
import { getParameterSlices, unflattenWeights } from "../model/aim/weights.ts";
import { computeLinearTerms, type LinearState } from "../model/linear.ts";
import type { EpochRecord, ModelHeader } from "../model/serialization.ts";
import type { Settings, TrainingSettings } from "../model/settings.ts";
import { validateReply } from "../model/validators.ts";
import { auc } from "../stats/auc.ts";
import { mean, range, sum } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { createRandom, sampleIndex, shuffle } from "../utils/random.ts";
import { type Reporter, silentReporter } from "../utils/reporter.ts";
import { getBytes } from "../utils/safetensors.ts";
import { calibrateModel } from "./calibration.ts";
import { type Checkpoint, createEmptyRun, resumeRun, saveCheckpoint } from "./checkpoint.ts";
import { openReplicaGroup, type ParallelOptions, type ReplicaGroup } from "./data-parallel.ts";
import type { Dataset } from "./dataset.ts";
import { computeMeanContributions, initializeWeights } from "./initialization.ts";
import { fitLinearModel } from "./linear.ts";
import type { OptimizerState } from "./optimizer.ts";
import type { Split } from "./training-corpus.ts";

/** The paper's schedule (section 5.3). */
const PAPER_EPOCHS = { windowSize: 5, min: 10, max: 15 };
const PROGRESS_INTERVAL_STEPS = 50;
/** A prime that separates the shuffling streams of consecutive seeds. */
const SEED_MULTIPLIER = 10_007;
/** With fewer quotes than this, addressing would be noise, so it is neither trained nor reported. */
const MIN_ANSWERED_QUOTES = 20;

export interface FitOptions extends Pick<ParallelOptions, "threads"> {
  /** The model to fine-tune. */
  pretrained?: AimState;
  /** The path of a checkpoint to write after each epoch. */
  checkpoint?: string;
  /** Resume from `checkpoint` if it exists. */
  resume?: boolean;
  reporter?: Reporter;
}

/** Turns off the components that `dataset` is too small to train. */
function adaptSettings(
  settings: Settings,
  dataset: Dataset,
  { pretrained, reporter = silentReporter }: FitOptions,
): Settings {
  const adapted = { ...settings };
  if (settings.validators && !dataset.validators && !pretrained?.validators) {
    reporter.note("The corpus is too small to fit validators, so this model does not flag replies.");
    adapted.validators = false;
  }
  if (
    settings.gateInteraction &&
    !pretrained &&
    (settings.answerLoss === 0 || dataset.answeredQuoteCount < MIN_ANSWERED_QUOTES)
  ) {
    if (settings.answerLoss > 0)
      reporter.note(
        `The replies answer ${dataset.answeredQuoteCount} quotes of their posts (minimum ${MIN_ANSWERED_QUOTES}), so this model does not report addressed sentences.`,
      );
    Object.assign(adapted, {
      gateInteraction: false,
      answerLoss: 0,
      quoteLoss: dataset.answeredQuoteCount > 0 ? settings.quoteLoss : 0,
    });
  }
  return adapted;
}

/** Trains an Attentive Interaction Model. The settings must have the preprocessing that `dataset` was built with. */
export async function fitNetwork(
  dataset: Dataset,
  requestedSettings: Settings,
  options: FitOptions = {},
): Promise<{ header: ModelHeader; state: AimState }> {
  const { reporter = silentReporter, checkpoint: path, pretrained } = options;
  const { metadata } = dataset;
  const settings = adaptSettings(requestedSettings, dataset, options);
  const validators = settings.validators ? (dataset.validators ?? pretrained?.validators) : undefined;
  const selectSplits = (...splits: Split[]): number[] =>
    range(metadata.length).filter((index) => splits.includes(metadata[index].split));
  const getLabels = (indices: number[]): number[] => indices.flatMap((index) => metadata[index].labels);
  const preferUnmatched = (indices: number[]): number[] =>
    indices.every((index) => metadata[index].isPairwiseOnly)
      ? indices
      : indices.filter((index) => !metadata[index].isPairwiseOnly);
  const trainingIndices = selectSplits("train");
  const refitIndices = selectSplits("train", "validation");
  const validationIndices = preferUnmatched(selectSplits("validation", "external"));
  const validationLabels = getLabels(validationIndices);
  const refits = settings.refit && refitIndices.length > trainingIndices.length;

  const network = buildNetwork(settings, dataset.encoder.width);
  const slices = getParameterSlices(network.layers);
  const initialWeights = await initializeWeights(dataset, trainingIndices, network, settings, pretrained?.weights);
  const runHash = createHash("sha256")
    .update(JSON.stringify([dataset.digest, settings, validationIndices]))
    .update(getBytes(initialWeights))
    .digest("hex");
  await using replicas = await openReplicaGroup(dataset, settings, initialWeights.length, options);
  const { optimizer } = replicas;

  // The linear model is fitted first, and its logits become fixed offsets of the network's.
  const fitOffsets = (indices: number[]): LinearState | undefined => {
    if (!settings.residual) return undefined;
    const linear = fitLinearModel(dataset, indices, settings, pretrained?.linear);
    for (const [index, offsets] of replicas.offsets.entries())
      offsets.set(dataset.replyInputs.at(index).map((inputs) => sum(computeLinearTerms(inputs.linear, linear))));
    return linear;
  };
  let linear = fitOffsets(trainingIndices);

  const emptyRun = createEmptyRun(initialWeights);
  const predictValidation = (weights: Float32Array): Promise<number[]> => {
    optimizer.weights.set(weights);
    return replicas.predict(validationIndices);
  };
  const start =
    path && options.resume
      ? await resumeRun(path, { runHash, emptyRun, slices, predictValidation, reporter })
      : emptyRun;
  resetOptimizer(optimizer, start);
  const run: Checkpoint = { ...start, ...optimizer };
  const { history } = run;
  const reportProgress = (fraction: number): void =>
    reporter.progress(
      "Training",
      history.length + run.refitEpochCount + fraction,
      getMaxEpochs(settings) * (refits ? 2 : 1),
    );

  while (!shouldStop(settings, history)) {
    const loss = await runEpoch(replicas, trainingIndices, history.length, settings, reportProgress);
    const validationLogits = Float32Array.from(await replicas.predict(validationIndices));
    const area = auc(validationLogits, validationLabels);
    const validationAuc = Number.isNaN(area) ? null : area;
    history.push({ loss, validationAuc });
    if (selectEpoch(history, settings) === history.length - 1)
      Object.assign(run, { bestWeights: optimizer.weights.slice(), validationLogits });
    if (path) await saveCheckpoint(path, runHash, run);
    reporter.note(
      `Epoch ${history.length}: loss ${loss.toFixed(4)}${validationAuc === null ? "" : `, validation AUC ${validationAuc.toFixed(3)}`}`,
    );
  }

  if (refits) {
    reporter.note("Refitting on the training and validation splits.");
    linear = fitOffsets(refitIndices);
    if (run.refitEpochCount === 0) resetOptimizer(optimizer, emptyRun);
  }
  while (refits && run.refitEpochCount <= selectEpoch(history, settings)) {
    await runEpoch(replicas, refitIndices, run.refitEpochCount, settings, reportProgress);
    run.bestWeights = optimizer.weights.slice();
    run.refitEpochCount++;
    if (path) await saveCheckpoint(path, runHash, run);
  }

  const weights = unflattenWeights(run.bestWeights, slices);
  const meanContributions = await computeMeanContributions(
    dataset,
    preferUnmatched(trainingIndices),
    network,
    weights,
    linear,
  );
  const labels = getLabels(refitIndices);
  const baseRate = mean(getLabels(preferUnmatched(refitIndices)));
  // A refitted residual ends at a different mean logit, which calibration must account for.
  const refitShift =
    refits && settings.residual ? mean(await predictValidation(run.bestWeights)) - mean(run.validationLogits) : 0;
  let row = 0;
  const heldOutReplies = validationIndices.map((index) => {
    const inputs = dataset.replyInputs.at(index);
    return metadata[index].labels.map((label, i) => ({
      label,
      logit: run.validationLogits[row++] + refitShift,
      logValidity: validators && inputs[i].validator ? validateReply(inputs[i].validator, validators).logValidity : 0,
    }));
  });
  return {
    state: { settings, network, weights, vocabulary: dataset.vocabulary, linear, validators, meanContributions },
    header: {
      kind: "attentive",
      settings,
      encoder: dataset.encoder,
      calibration: calibrateModel(heldOutReplies, baseRate, reporter),
      baseRate,
      training: {
        discussions: refitIndices.length,
        replies: labels.length,
        positives: sum(labels),
        validationAuc: history[selectEpoch(history, settings)].validationAuc,
        history,
      },
    },
  };
}

/** Runs one epoch and returns its mean loss. It depends only on the optimizer state, the seed and `epochIndex`. */
export async function runEpoch(
  replicas: ReplicaGroup,
  exampleIndices: readonly number[],
  epochIndex: number,
  settings: TrainingSettings,
  reportProgress: (fraction: number) => void = () => {},
): Promise<number> {
  const random = createRandom(Math.imul(settings.seed + 1, SEED_MULTIPLIER) ^ epochIndex);
  const order = shuffle(exampleIndices, random);
  const batches = range(Math.ceil(order.length / settings.batch)).map((index) =>
    order.slice(index * settings.batch, (index + 1) * settings.batch),
  );
  const hyperparameters = {
    learningRate: settings.learningRate * (1 - settings.rateDecay) ** epochIndex,
    weightDecay: settings.weightDecay / exampleIndices.length,
    dropoutSeed: sampleIndex(2 ** 31, random),
  };
  let lossSum = 0;
  for (let start = 0; start < batches.length; start += PROGRESS_INTERVAL_STEPS) {
    const end = Math.min(batches.length, start + PROGRESS_INTERVAL_STEPS);
    const completedStepCount = epochIndex * batches.length + start;
    lossSum += await replicas.train({ ...hyperparameters, batches: batches.slice(start, end), completedStepCount });
    reportProgress(end / batches.length);
  }
  if (!Number.isFinite(lossSum))
    throw new ViewshiftError(
      `The loss became ${lossSum} in epoch ${epochIndex + 1}. Decrease learningRate, which is ${settings.learningRate}.`,
    );
  return lossSum / batches.length;
}

const getMaxEpochs = ({ epochs }: TrainingSettings): number => epochs ?? PAPER_EPOCHS.max;

/** Without `epochs`, stops after 10 epochs if the last five have a lower mean AUC than the first five, else after 15. */
export function shouldStop(settings: TrainingSettings, history: readonly EpochRecord[]): boolean {
  if (history.length >= getMaxEpochs(settings)) return true;
  const aucs = history.flatMap(({ validationAuc }) => validationAuc ?? []);
  if (settings.epochs !== null || aucs.length !== PAPER_EPOCHS.min) return false;
  return mean(aucs.slice(PAPER_EPOCHS.windowSize)) < mean(aucs.slice(0, PAPER_EPOCHS.windowSize));
}

/** The index of the last epoch with the maximum validation AUC, or of the last epoch for a refit without `residual`. */
function selectEpoch(history: readonly EpochRecord[], { refit, residual }: Settings): number {
  const aucs = history.map(({ validationAuc }) => (refit && !residual ? 0 : (validationAuc ?? 0)));
  return aucs.lastIndexOf(Math.max(...aucs));
}

function resetOptimizer(optimizer: OptimizerState, source: OptimizerState): void {
  for (const name of ["weights", "firstMoment", "infinityNorm"] as const) optimizer[name].set(source[name]);
}
