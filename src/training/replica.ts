import {
  type CompiledGraph,
  compileDifferentiable,
  compileGraph,
  type DifferentiableGraph,
  type Feeds,
  getGradientName,
  type Outputs,
  releaseOutputs,
  type TensorData,
} from "../autodiff/compile.ts";
import { computeGradients } from "../autodiff/gradients.ts";
import { constant, type Tensor } from "../autodiff/tensor.ts";
import { BufferPool, collateBatch } from "../model/aim/collation.ts";
import { buildNetwork } from "../model/aim/extensions.ts";
import { type Example, padDimension } from "../model/aim/inputs.ts";
import { buildAuxiliaryLoss, buildPaperLoss } from "../model/aim/loss.ts";
import { getParameterSlices, type ParameterSlice } from "../model/aim/weights.ts";
import type { Settings } from "../model/settings.ts";
import type { RuntimeKind } from "../runtime/runtime.ts";
import { range, sum } from "../utils/arrays.ts";
import { DiskBackedArray, type DiskBackedArrayHandle } from "../utils/disk-backed-array.ts";
import type { ExampleMetadata } from "./dataset.ts";
import { Dropout } from "./dropout.ts";
import { applyAdamax, getWeightDecayMultiplier, type OptimizerState } from "./optimizer.ts";

/** The state that all replicas of a run share. The typed arrays are backed by shared memory. */
export interface SharedTrainingState {
  settings: Settings;
  encoderDimension: number;
  runtime: RuntimeKind;
  examples: DiskBackedArrayHandle;
  metadata: ExampleMetadata[];
  optimizer: OptimizerState;
  /** The linear model's logit for each row of each example. */
  offsets: Float32Array[];
  /** One array per replica. */
  gradients: Float32Array[];
  logits: Float32Array[];
  barrier: Int32Array;
}

/** Consecutive optimizer steps. */
export interface StepSchedule {
  /** The example indices of each minibatch. */
  batches: number[][];
  completedStepCount: number;
  learningRate: number;
  weightDecay: number;
  dropoutSeed: number;
}

/** A step takes milliseconds, so replicas spin for this long before they pay the latency of a futex wait. */
const BARRIER_SPIN_MS = 2;
/** A linear model of a replica's time per step, in microseconds for the paper's model. */
const COSTS = { gruStep: 32, sentence: 6, pair: 0.13 };

/** Blocks until `threadCount` threads reach the barrier. `state` is `[arrivedCount, generation]`, both initially 0. */
function waitAtBarrier(state: Int32Array, threadCount: number): void {
  const [ARRIVED_COUNT, GENERATION] = [0, 1];
  const generation = Atomics.load(state, GENERATION);
  if (Atomics.add(state, ARRIVED_COUNT, 1) === threadCount - 1) {
    Atomics.store(state, ARRIVED_COUNT, 0);
    Atomics.add(state, GENERATION, 1);
    Atomics.notify(state, GENERATION);
    return;
  }
  const spinDeadline = performance.now() + BARRIER_SPIN_MS;
  while (Atomics.load(state, GENERATION) === generation)
    if (performance.now() > spinDeadline) Atomics.wait(state, GENERATION, generation);
}

/** Balances a minibatch across replicas by longest-processing-time-first scheduling. */
function partitionBatch(
  batch: readonly number[],
  metadata: readonly ExampleMetadata[],
  replicaCount: number,
): number[][] {
  const getAdditiveCost = ({ counts }: ExampleMetadata): number =>
    COSTS.sentence * counts.sentence + COSTS.pair * counts.pair;
  const getTotalCost = (index: number): number =>
    getAdditiveCost(metadata[index]) + COSTS.gruStep * metadata[index].maxLength;
  const partitions = Array.from({ length: replicaCount }, () => ({ indices: [] as number[], cost: 0, maxLength: 0 }));
  for (const index of batch.toSorted((a, b) => getTotalCost(b) - getTotalCost(a))) {
    const { maxLength } = metadata[index];
    const getFinishTime = (partition: (typeof partitions)[number]): number =>
      partition.cost + COSTS.gruStep * Math.max(partition.maxLength, maxLength);
    const partition = partitions.reduce((a, b) => (getFinishTime(b) < getFinishTime(a) ? b : a));
    partition.indices.push(index);
    partition.cost += getAdditiveCost(metadata[index]);
    partition.maxLength = Math.max(partition.maxLength, maxLength);
  }
  return partitions.map(({ indices }) => indices);
}

const toColumn = (data: Float32Array): TensorData => ({ data, dims: [data.length, 1] });
const toScalar = (value: number): TensorData => toColumn(Float32Array.of(value));
const toIndices = (values: number[]): TensorData => ({ data: new Int32Array(values), dims: [values.length] });

/**
 * One thread's copy of the network. All replicas run the same steps, each on its partition of the minibatch. They
 * synchronize three times per step: to exchange logits, to reduce gradients, and to read the updated weights.
 */
export class Replica {
  readonly #rank: number;
  readonly #shared: SharedTrainingState;
  readonly #slices: ParameterSlice[];
  readonly #network: DifferentiableGraph;
  readonly #paperLoss: CompiledGraph;
  readonly #examples: DiskBackedArray<Example>;
  readonly #bufferPool = new BufferPool();
  /** A private copy, because ONNX Runtime cannot read a SharedArrayBuffer. */
  readonly #weights: Float32Array;
  readonly #weightFeeds: Feeds;
  #dropoutCache?: { seed: number; dropout: Dropout };

  private constructor(
    rank: number,
    shared: SharedTrainingState,
    slices: ParameterSlice[],
    network: DifferentiableGraph,
    paperLoss: CompiledGraph,
  ) {
    this.#rank = rank;
    this.#shared = shared;
    this.#slices = slices;
    this.#network = network;
    this.#paperLoss = paperLoss;
    this.#examples = new DiskBackedArray(shared.examples);
    this.#weights = new Float32Array(shared.optimizer.weights.length);
    this.#weightFeeds = Object.fromEntries(
      slices.map(({ name, start, end, shape }) => [name, { data: this.#weights.subarray(start, end), dims: shape }]),
    );
  }

  static async open(rank: number, shared: SharedTrainingState): Promise<Replica> {
    const { settings, encoderDimension, runtime } = shared;
    const network = buildNetwork(settings, encoderDimension);
    const slices = getParameterSlices(network.layers);
    const auxiliaryLoss = buildAuxiliaryLoss(network, settings);
    const parameters = Object.fromEntries(
      slices.filter(({ trainable }) => trainable).map(({ name, tensor }) => [name, tensor]),
    );
    const graph = await compileDifferentiable(
      { logit: network.logit, ...(auxiliaryLoss && { auxiliaryLoss }) },
      parameters,
      runtime,
    );
    const { logit, loss } = buildPaperLoss(settings);
    const [logitGradient] = computeGradients([[loss, constant([1], [1, 1])]], [logit]) as Tensor[];
    return new Replica(rank, shared, slices, graph, await compileGraph({ outputs: { loss, logitGradient } }, runtime));
  }

  /** Returns this replica's term of the sum of the minibatch losses. */
  async train({ batches, completedStepCount, learningRate, weightDecay, dropoutSeed }: StepSchedule): Promise<number> {
    const { metadata, barrier, logits, gradients } = this.#shared;
    const replicaCount = logits.length;
    let lossSum = 0;
    for (const [batchIndex, batch] of batches.entries()) {
      const partitions = partitionBatch(batch, metadata, replicaCount);
      const partition = partitions[this.#rank];
      const feeds = partition.length > 0 ? this.#buildFeeds(partition, this.#getDropout(dropoutSeed)) : undefined;
      const activations = feeds && (await this.#network.forward.run(feeds));
      if (activations) logits[this.#rank].set(activations.logit.data);
      waitAtBarrier(barrier, replicaCount);

      if (activations) {
        const { loss, logitGradient } = await this.#computePaperLoss(partitions, batch.length);
        lossSum += (this.#rank === 0 ? loss : 0) + (activations.auxiliaryLoss?.data[0] ?? 0) / batch.length;
        const outputGradients = {
          [getGradientName("logit")]: toColumn(logitGradient),
          [getGradientName("auxiliaryLoss")]: toScalar(1 / batch.length),
        };
        this.#storeGradients(await this.#network.backward.run({ ...feeds, ...activations, ...outputGradients }));
        releaseOutputs(activations);
      } else gradients[this.#rank].fill(0);
      waitAtBarrier(barrier, replicaCount);

      this.#updateWeights(learningRate, weightDecay, completedStepCount + batchIndex + 1);
      waitAtBarrier(barrier, replicaCount);
    }
    return lossSum;
  }

  /** Returns the logits of the examples' labelled replies, without dropout. */
  async predict(exampleIndices: number[]): Promise<number[]> {
    const { metadata, settings, offsets } = this.#shared;
    const logits: number[] = [];
    for (let start = 0; start < exampleIndices.length; start += settings.batch) {
      const batch = exampleIndices.slice(start, start + settings.batch);
      const outputs = await this.#network.forward.run(this.#buildFeeds(batch));
      let row = 0;
      for (const index of batch) {
        const { labels, counts } = metadata[index];
        for (let i = 0; i < labels.length; i++) logits.push(outputs.logit.data[row + i] + offsets[index][i]);
        row += counts.reply;
      }
      releaseOutputs(outputs);
    }
    return logits;
  }

  async close(): Promise<void> {
    await Promise.all([this.#network.forward, this.#network.backward, this.#paperLoss].map((graph) => graph.close()));
  }

  #getDropout(seed: number): Dropout | undefined {
    const { settings, encoderDimension } = this.#shared;
    if (settings.dropout > 0 && this.#dropoutCache?.seed !== seed)
      this.#dropoutCache = { seed, dropout: new Dropout(settings.dropout, padDimension(encoderDimension), seed) };
    return this.#dropoutCache?.dropout;
  }

  #buildFeeds(exampleIndices: number[], dropout?: Dropout): Feeds {
    const examples = exampleIndices.map((index, position) => {
      const bytes = this.#bufferPool.getArray(`example ${position}`, Uint8Array, this.#examples.getByteLength(index));
      return { ...this.#examples.at(index, Buffer.from(bytes.buffer)), offset: this.#shared.offsets[index] };
    });
    this.#weights.set(this.#shared.optimizer.weights);
    const inputNames = [...new Set([...this.#network.forward.inputNames, ...this.#network.backward.inputNames])];
    const getRowCopier = dropout && ((position: number) => dropout.createRowCopier(exampleIndices[position]));
    return { ...this.#weightFeeds, ...collateBatch(examples, inputNames, this.#bufferPool, getRowCopier) };
  }

  /** Returns the loss of the whole minibatch, and its gradient with respect to this replica's logits. */
  async #computePaperLoss(
    partitions: number[][],
    discussionCount: number,
  ): Promise<{ loss: number; logitGradient: Float32Array }> {
    const { metadata, logits, offsets } = this.#shared;
    const rowCounts = partitions.map((indices) => sum(indices.map((index) => metadata[index].counts.reply)));
    const [logit, label, labelWeight] = range(3).map(() => new Float32Array(sum(rowCounts)));
    const [negatives, positives]: number[][] = [[], []];
    let row = 0;
    for (const [rank, indices] of partitions.entries()) {
      logit.set(logits[rank].subarray(0, rowCounts[rank]), row);
      for (const index of indices) {
        const { labels, counts, isPairwiseOnly } = metadata[index];
        label.set(labels, row);
        labelWeight.fill(isPairwiseOnly ? 0 : 1 / labels.length, row, row + labels.length);
        for (const [i, isPositive] of labels.entries()) {
          logit[row + i] += offsets[index][i];
          if (!isPairwiseOnly) (isPositive ? positives : negatives).push(row + i);
        }
        row += counts.reply;
      }
    }
    const { loss, logitGradient } = await this.#paperLoss.run({
      logit: toColumn(logit),
      label: toColumn(label),
      labelWeight: toColumn(labelWeight),
      positives: toIndices(positives),
      negatives: toIndices(negatives),
      discussionCount: toScalar(discussionCount),
      pairCount: toScalar(positives.length * negatives.length || 1),
    });
    const firstRow = sum(rowCounts.slice(0, this.#rank));
    return { loss: loss.data[0], logitGradient: logitGradient.data.slice(firstRow, firstRow + rowCounts[this.#rank]) };
  }

  #storeGradients(outputs: Outputs): void {
    for (const { name, start } of this.#slices) {
      const gradient = outputs[getGradientName(name)];
      if (gradient) this.#shared.gradients[this.#rank].set(gradient.data, start);
    }
    releaseOutputs(outputs);
  }

  /** Each replica updates a disjoint range of the weights. */
  #updateWeights(learningRate: number, weightDecay: number, step: number): void {
    const { optimizer, gradients } = this.#shared;
    const getRangeStart = (rank: number): number => Math.floor((rank * optimizer.weights.length) / gradients.length);
    for (const slice of this.#slices) {
      const start = Math.max(slice.start, getRangeStart(this.#rank));
      const end = Math.min(slice.end, getRangeStart(this.#rank + 1));
      if (!slice.trainable || start >= end) continue;
      applyAdamax(optimizer, gradients, start, end, {
        learningRate,
        weightDecay: weightDecay * getWeightDecayMultiplier(slice.name),
        step,
      });
    }
  }
}
