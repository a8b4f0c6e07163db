// Runs a transformer encoder: deduplicates sentences, reads the cache, and batches the misses across worker threads.
import { availableParallelism } from "node:os";
import type { Device } from "../runtime/runtime.ts";
import { sum } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { computeFingerprint } from "../utils/hashing.ts";
import { silentReporter } from "../utils/reporter.ts";
import { getRow } from "../utils/vector-math.ts";
import { startWorker, type WorkerHandle } from "../utils/workers.ts";
import { openCache, type Precision } from "./cache.ts";
import type { Encoder, EncoderOptions } from "./encoder.ts";
import type { TokenBatch, TransformerModel, TransformerWorkerApi, WorkerConfig } from "./transformer-worker.ts";

export interface TransformerSpec extends TransformerModel {
  /** Excludes the prompt. */
  fingerprint: string;
  /** Prepended to every sentence before `tokenize`. */
  prompt?: string;
  precision: Precision;
  /** Includes the external data files. */
  modelBytes: number;
  /** Returns token ids, including special tokens and truncated to the model's maximum length. */
  tokenize(sentence: string): number[];
  /** If the model ignores trailing ids of 0, the lengths to pad sentences to, in ascending order. */
  paddedLengths?: number[];
}

const BATCH_TOKENS: Record<Device, number> = { cpu: 768, gpu: 16_384, cuda: 16_384 };
/** The number of sentences that are tokenized and grouped by length together. */
const SORT_WINDOW_SIZE = 16_384;
/** The memory budget for all workers' copies of a model. A larger model gets fewer workers, with more threads each. */
const MAX_TOTAL_MODEL_BYTES = 2 ** 31;
/** Approximately the number of tokens that one core encodes in the time that a worker takes to start. */
const TOKENS_PER_ADDITIONAL_WORKER = 4000;
/** Per call of `encodeBatches`. The limit prevents a large call from blocking a small one until it finishes. */
const MAX_QUEUED_BATCHES_PER_WORKER = 2;
/** The rounding errors of a GPU depend on the kernel that it selects for the batch size. */
const BATCH_INVARIANCE_TOLERANCES: Record<Precision, number> = { int8: 1e-5, half: 1e-2, full: 1e-5 };

interface PoolWorker {
  handle: WorkerHandle<TransformerWorkerApi>;
  isReady: boolean;
  pendingBatchCount: number;
}

/** Worker threads that each load a copy of the model. The pool grows with the number of tokens submitted. */
class WorkerPool {
  readonly #config: WorkerConfig;
  readonly #maxWorkerCount: number;
  readonly #workers: PoolWorker[] = [];
  #submittedTokenCount = 0;
  #closed: Promise<unknown> | undefined;

  constructor(config: WorkerConfig, maxWorkerCount: number) {
    this.#config = config;
    this.#maxWorkerCount = maxWorkerCount;
  }

  async addWorker(): Promise<void> {
    const handle = startWorker<TransformerWorkerApi>("transformer-worker", import.meta.url);
    const worker = { handle, isReady: false, pendingBatchCount: 0 };
    this.#workers.push(worker);
    await handle.call((api) => api.loadModel(this.#config));
    worker.isReady = true;
  }

  /** Calls `onResult` with the vectors of each batch, in order of completion. */
  async encodeBatches<Batch extends TokenBatch>(
    batches: Batch[],
    onResult: (batch: Batch, vectors: Float32Array) => void,
  ): Promise<void> {
    if (this.#closed) throw new Error("The encoder has been closed.");
    this.#submittedTokenCount += sum(batches.map(({ ids }) => ids.length));
    const targetWorkerCount = Math.min(
      this.#maxWorkerCount,
      batches.length,
      1 + Math.floor(this.#submittedTokenCount / TOKENS_PER_ADDITIONAL_WORKER),
    );
    // If a worker fails to start, for example for lack of memory, the others process its batches.
    while (this.#workers.length < targetWorkerCount) this.addWorker().catch(() => {});

    const queue = batches.toReversed();
    const drainQueue = async (): Promise<void> => {
      for (let batch = queue.pop(); batch; batch = queue.pop()) onResult(batch, await this.#dispatchBatch(batch));
    };
    const concurrency = MAX_QUEUED_BATCHES_PER_WORKER * this.#workers.length;
    await Promise.all(Array.from({ length: concurrency }, drainQueue)).finally(() => queue.splice(0));
  }

  /** Sends a batch to the least loaded worker. */
  #dispatchBatch({ ids, sequenceLength }: TokenBatch): Promise<Float32Array> {
    const worker = this.#workers
      .filter(({ isReady }) => isReady)
      .reduce((a, b) => (b.pendingBatchCount < a.pendingBatchCount ? b : a));
    worker.pendingBatchCount++;
    return worker.handle
      .call((api) => api.encodeBatch({ ids, sequenceLength }))
      .finally(() => worker.pendingBatchCount--);
  }

  async close(): Promise<void> {
    // Terminating a thread during a native call can abort the process, so each worker first finishes its queue.
    this.#closed ??= Promise.allSettled(
      this.#workers.map(({ handle }) => handle.call((api) => api.releaseModel()).finally(handle.close)),
    );
    await this.#closed;
  }
}

interface SentenceBatch extends TokenBatch {
  sentenceIndices: number[];
}

/** Groups sentences of equal padded length into batches of about `targetTokenCount` tokens. */
function createBatches(
  sentences: { index: number; ids: number[] }[],
  targetTokenCount: number,
  paddedLengths: number[] = [],
): SentenceBatch[] {
  const batches: SentenceBatch[] = [];
  const groups = Map.groupBy(
    sentences,
    ({ ids }) => paddedLengths.find((length) => length >= ids.length) ?? ids.length,
  );
  for (const [sequenceLength, group] of groups) {
    // A tokenizer that adds no special tokens can return no ids. Such a sentence gets a zero vector.
    if (sequenceLength === 0) continue;
    const batchCount = Math.ceil((group.length * sequenceLength) / targetTokenCount);
    const batchSize = Math.ceil(group.length / batchCount);
    for (let start = 0; start < group.length; start += batchSize) {
      const batch = group.slice(start, start + batchSize);
      const ids = new Int32Array(batch.length * sequenceLength);
      for (const [row, sentence] of batch.entries()) ids.set(sentence.ids, row * sequenceLength);
      batches.push({ ids, sequenceLength, sentenceIndices: batch.map(({ index }) => index) });
    }
  }
  // Largest first, so that the workers finish at about the same time.
  return batches.sort((a, b) => b.ids.length - a.ids.length);
}

/** Measures the output dimension, and whether a vector is independent of its batch. In most int8 exports it is not. */
async function probeModel(
  pool: WorkerPool,
  tokenize: TransformerSpec["tokenize"],
  tolerance: number,
): Promise<{ dimension: number; isBatchInvariant: boolean }> {
  const probeIds = tokenize("Tea is better than coffee.");
  const otherIds = tokenize("1 2 3 4 5 6 7 8 9 ! ? ; : , . ( ) a b c").slice(-probeIds.length);
  const results: Float32Array[] = [];
  for (const ids of [probeIds, [...probeIds, ...probeIds.map((id, index) => otherIds[index] ?? id)]]) {
    const batch = { ids: Int32Array.from(ids), sequenceLength: probeIds.length };
    await pool.encodeBatches([batch], (_, vectors) => results.push(vectors));
  }
  const [unbatched, batched] = results;
  return {
    dimension: unbatched.length,
    isBatchInvariant: unbatched.every((value, index) => Math.abs(value - batched[index]) < tolerance),
  };
}

function createWorkerPool(spec: TransformerSpec, device: Device, totalThreadCount: number): WorkerPool {
  const { tokenize: _, ...config } = spec;
  const maxModelCopies = Math.max(1, Math.floor(MAX_TOTAL_MODEL_BYTES / spec.modelBytes));
  const maxWorkerCount = device === "cpu" ? Math.min(totalThreadCount, maxModelCopies) : 1;
  const threadCount = device === "cpu" ? Math.floor(totalThreadCount / maxWorkerCount) : 1;
  return new WorkerPool({ ...config, device, threadCount }, maxWorkerCount);
}

export async function openTransformer(spec: TransformerSpec, options: EncoderOptions): Promise<Encoder> {
  const { name, precision, prompt = "" } = spec;
  const tokenize = (sentence: string): number[] => spec.tokenize(prompt + sentence);
  if (prompt && tokenize("a").length === tokenize("a a a").length)
    throw new ViewshiftError(`The prompt fills the maximum sequence length of ${name}. Set a shorter --prompt.`);
  const fingerprint = prompt ? computeFingerprint(JSON.stringify([spec.fingerprint, prompt])) : spec.fingerprint;
  const { device = "cpu", threads = availableParallelism(), reporter = silentReporter } = options;
  const pool = createWorkerPool(spec, device, threads);
  const close = (): Promise<void> => pool.close();
  const { dimension, isBatchInvariant } = await pool
    .addWorker()
    .then(() => probeModel(pool, tokenize, BATCH_INVARIANCE_TOLERANCES[precision]))
    .catch(async (error) => {
      await close();
      throw error;
    });
  const identity = { name, fingerprint, width: dimension, ...(prompt && { prompt }) };
  const cache = openCache(identity, precision, options);
  let cacheMissCount = 0;

  /** Computes and caches the rows of `vectors` at `indices`. */
  async function computeVectors(sentences: readonly string[], indices: number[], vectors: Float32Array): Promise<void> {
    let completedCount = 0;
    for (let start = 0; start < indices.length; start += SORT_WINDOW_SIZE) {
      const tokenized = indices
        .slice(start, start + SORT_WINDOW_SIZE)
        .map((index) => ({ index, ids: tokenize(sentences[index]) }));
      const batches = createBatches(tokenized, isBatchInvariant ? BATCH_TOKENS[device] : 1, spec.paddedLengths);
      await pool.encodeBatches(batches, ({ sentenceIndices }, batchVectors) => {
        for (const [row, index] of sentenceIndices.entries())
          vectors.set(getRow(batchVectors, row, dimension), index * dimension);
        cacheMissCount += sentenceIndices.length;
        cache.writeVectors(sentences, sentenceIndices, vectors);
        completedCount += sentenceIndices.length;
        // Callers that stream smaller groups report progress themselves.
        if (indices.length > SORT_WINDOW_SIZE) reporter.progress("Embedding sentences", completedCount, indices.length);
      });
    }
  }

  return {
    identity,
    get cacheMissCount() {
      return cacheMissCount;
    },
    async encode(sentences) {
      const vectors = new Float32Array(sentences.length * dimension);
      const firstIndexBySentence = new Map<string, number>();
      const firstIndices = sentences.map((sentence, index) => firstIndexBySentence.getOrInsert(sentence, index));
      const missingIndices = cache.readVectors(sentences, [...firstIndexBySentence.values()], vectors);
      await computeVectors(sentences, missingIndices, vectors);
      for (const [index, firstIndex] of firstIndices.entries()) {
        if (firstIndex < index) vectors.set(getRow(vectors, firstIndex, dimension), index * dimension);
      }
      return vectors;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
