import { readFile } from "node:fs/promises";
import type { ParameterSlice } from "../model/aim/weights.ts";
import {
  deserializeWithChecksum,
  type EpochRecord,
  serializeWithChecksum,
  toFloatTensor,
} from "../model/serialization.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { writeAtomically } from "../utils/files.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { OptimizerState } from "./optimizer.ts";

const VERSION_1_TOLERANCE = 1e-4;

/** The state of a run after an epoch. */
export interface Checkpoint extends OptimizerState {
  /** The epochs before the refit. */
  history: EpochRecord[];
  refitEpochCount: number;
  /** The run was started by version 1, so the default preset means the settings of that version. */
  usesVersion1Defaults?: boolean;
  bestWeights: Float32Array;
  /** The logits of the best epoch before the refit. */
  validationLogits: Float32Array;
}

/** The tensor name of each array in the file. */
const TENSOR_NAMES = {
  weights: "weights",
  firstMoment: "momentum",
  infinityNorm: "peak",
  bestWeights: "kept",
  validationLogits: "logits",
} as const;
type ArrayName = keyof typeof TENSOR_NAMES;

/** `runHash` identifies the data, the settings and the initial weights. */
export function saveCheckpoint(path: string, runHash: string, checkpoint: Checkpoint): Promise<void> {
  const header = {
    run: runHash,
    history: checkpoint.history,
    refitted: checkpoint.refitEpochCount,
    usesVersion1Defaults: checkpoint.usesVersion1Defaults,
  };
  const tensors = Object.entries(TENSOR_NAMES).map(([name, key]) => [
    key,
    toFloatTensor(checkpoint[name as ArrayName]),
  ]);
  return writeAtomically(path, serializeWithChecksum("checkpoint", header, Object.fromEntries(tensors)));
}

/** Returns undefined if the file does not exist. `runHash` is absent for version 1, whose hash cannot be recomputed. */
export async function readCheckpoint(path: string): Promise<(Checkpoint & { runHash?: string }) | undefined> {
  const bytes = await readFile(path).catch((error) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
  if (!bytes) return undefined;
  const { version, header, tensors } = deserializeWithChecksum("checkpoint", bytes, path);
  const { run, history, refitted, usesVersion1Defaults } = header as {
    usesVersion1Defaults?: boolean;
    run: string;
    history: EpochRecord[];
    refitted: number;
  };
  const arrays = Object.fromEntries(Object.entries(TENSOR_NAMES).map(([name, key]) => [name, tensors[key].data]));
  return {
    runHash: version > 1 ? run : undefined,
    history,
    refitEpochCount: refitted,
    usesVersion1Defaults: version === 1 || usesVersion1Defaults,
    ...(arrays as Record<ArrayName, Float32Array>),
  };
}

export function createEmptyRun(weights: Float32Array): Checkpoint {
  const zeros = new Float32Array(weights.length);
  const optimizer = { weights, firstMoment: zeros, infinityNorm: zeros };
  return { ...optimizer, history: [], refitEpochCount: 0, bestWeights: weights, validationLogits: new Float32Array() };
}

interface RunContext {
  runHash: string;
  emptyRun: Checkpoint;
  slices: ParameterSlice[];
  predictValidation(weights: Float32Array): Promise<number[]>;
  reporter: Reporter;
}

/** Returns the state to continue from. Throws if the checkpoint at `path` is from another run. */
export async function resumeRun(path: string, context: RunContext): Promise<Checkpoint> {
  const { runHash, emptyRun, slices, reporter } = context;
  const saved = await readCheckpoint(path);
  if (!saved) {
    reporter.note("There is no checkpoint, so training starts from the first epoch.");
    return emptyRun;
  }
  if (saved.runHash ? saved.runHash !== runHash : saved.weights.length !== emptyRun.weights.length)
    throw new ViewshiftError(
      `${path} is from a run with other data or settings. Repeat the original command, or omit --resume to restart.`,
    );
  if (saved.runHash || (await matchesVersion1Run(saved, context))) {
    reporter.note(`Resuming after epoch ${saved.history.length + saved.refitEpochCount}.`);
    return saved;
  }
  reporter.note(
    `${path} has format version 1, and its examples differ from this run's. Training starts from its weights at the first epoch.`,
  );
  // The n-gram weights are in the order of a vocabulary that the checkpoint does not store.
  const weights = emptyRun.weights.slice();
  for (const { name, trainable, start, end } of slices)
    if (trainable && name !== "tfidf.weight") weights.set(saved.weights.subarray(start, end), start);
  return { ...createEmptyRun(weights), usesVersion1Defaults: true };
}

/**
 * A version-1 checkpoint is from this run if its standardization statistics match the data and, unless a refit has
 * replaced its best weights, those weights reproduce its validation logits.
 */
async function matchesVersion1Run(
  { bestWeights, validationLogits, refitEpochCount }: Checkpoint,
  { emptyRun, slices, predictValidation }: RunContext,
): Promise<boolean> {
  const areClose = (actual: ArrayLike<number>, expected: Float32Array): boolean =>
    actual.length === expected.length &&
    expected.every((value, i) => Math.abs(actual[i] - value) <= VERSION_1_TOLERANCE * (1 + Math.abs(value)));
  const statistics = slices.filter(({ trainable }) => !trainable);
  if (
    !statistics.every(({ start, end }) =>
      areClose(emptyRun.weights.subarray(start, end), bestWeights.subarray(start, end)),
    )
  )
    return false;
  if (refitEpochCount > 0 || validationLogits.length === 0) return statistics.length > 0;
  return areClose(await predictValidation(bestWeights), validationLogits);
}
