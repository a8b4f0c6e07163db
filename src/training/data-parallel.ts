import { availableParallelism } from "node:os";
import type { Settings } from "../model/settings.ts";
import { loadRuntime, type RuntimeKind } from "../runtime/runtime.ts";
import { range, sum } from "../utils/arrays.ts";
import { startWorker } from "../utils/workers.ts";
import type { Dataset } from "./dataset.ts";
import type { OptimizerState } from "./optimizer.ts";
import { Replica, type SharedTrainingState, type StepSchedule } from "./replica.ts";
import type { ReplicaApi } from "./replica-worker.ts";

export interface ParallelOptions {
  /** The default is all cores. Each thread needs a discussion of the minibatch, so the batch size is the maximum. */
  threads?: number;
  runtime?: RuntimeKind;
}

type ReplicaHandle = Pick<Replica, "train" | "predict" | "close">;

/** Synchronous data-parallel training, with one replica per thread. */
export interface ReplicaGroup extends AsyncDisposable {
  /** Shared with the replicas. It may be read or written between calls. */
  readonly optimizer: OptimizerState;
  /** The linear model's logit for each row of each example, initially 0. These are shared too. */
  readonly offsets: Float32Array[];
  /** Returns the sum of the minibatch losses. */
  train(schedule: StepSchedule): Promise<number>;
  predict(exampleIndices: number[]): Promise<number[]>;
}

const allocateShared = (length: number): Float32Array =>
  new Float32Array(new SharedArrayBuffer(length * Float32Array.BYTES_PER_ELEMENT));

async function startReplicaWorkers(shared: SharedTrainingState): Promise<ReplicaHandle[]> {
  const workers = shared.logits.map(() => startWorker<ReplicaApi>("./replica-worker", import.meta.url));
  try {
    await Promise.all(workers.map((worker, rank) => worker.call((api) => api.open(rank, shared))));
  } catch (error) {
    await Promise.all(workers.map((worker) => worker.close()));
    throw error;
  }
  return workers.map((worker) => ({
    train: (schedule) => worker.call((api) => api.train(schedule)),
    predict: (exampleIndices) => worker.call((api) => api.predict(exampleIndices)),
    close: () => worker.close(),
  }));
}

export async function openReplicaGroup(
  { examples, metadata, encoder }: Pick<Dataset, "examples" | "metadata" | "encoder">,
  settings: Settings,
  weightCount: number,
  { threads = availableParallelism(), runtime }: ParallelOptions,
): Promise<ReplicaGroup> {
  const replicaCount = Math.min(threads, settings.batch, metadata.length);
  const replyCounts = metadata.map(({ counts }) => counts.reply).sort((a, b) => b - a);
  const maxBatchReplyCount = sum(replyCounts.slice(0, settings.batch));
  const [weights, firstMoment, infinityNorm] = range(3).map(() => allocateShared(weightCount));
  const allOffsets = allocateShared(sum(replyCounts));
  let end = 0;
  const offsets = metadata.map(({ counts }) => {
    end += counts.reply;
    return allOffsets.subarray(end - counts.reply, end);
  });
  const shared: SharedTrainingState = {
    settings,
    encoderDimension: encoder.width,
    runtime: loadRuntime(runtime).kind,
    examples: examples.handle,
    metadata,
    offsets,
    optimizer: { weights, firstMoment, infinityNorm },
    gradients: range(replicaCount).map(() => allocateShared(weightCount)),
    logits: range(replicaCount).map(() => allocateShared(maxBatchReplyCount)),
    barrier: new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT)),
  };
  const replicas = replicaCount === 1 ? [await Replica.open(0, shared)] : await startReplicaWorkers(shared);
  return {
    optimizer: shared.optimizer,
    offsets,
    train: async (schedule) => sum(await Promise.all(replicas.map((replica) => replica.train(schedule)))),
    async predict(exampleIndices) {
      const size = Math.ceil(exampleIndices.length / replicaCount);
      const logits = replicas.map((replica, rank) =>
        replica.predict(exampleIndices.slice(rank * size, (rank + 1) * size)),
      );
      return (await Promise.all(logits)).flat();
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(replicas.map((replica) => replica.close()));
    },
  };
}
