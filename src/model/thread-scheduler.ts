import { setImmediate } from "node:timers/promises";
import { startWorker, type WorkerHandle } from "../utils/workers.ts";
import type { ScoringWorkerApi } from "./scoring-worker.ts";
import { createLocalRunner, type TaskContext, type TaskRunner, type TaskScheduler } from "./tasks.ts";

/** About 50 ms of scoring. */
const BATCH_CHARACTERS = 120_000;
/** A call starts workers only from this many batches on, so a small input never pays for them. */
const MIN_PARALLEL_BATCH_COUNT = 3;
/** The calling thread also runs batches and cannot dispatch meanwhile, so each worker has a queue. */
const WORKER_QUEUE_LENGTH = 3;
/** Bounds the results that are buffered behind a slow batch. */
const MAX_PENDING_PER_THREAD = 8;

interface WorkerSlot {
  handle: WorkerHandle<ScoringWorkerApi>;
  isReady: boolean;
  queueLength: number;
}

interface PendingBatch<Batch> {
  batch: Batch;
  result: Promise<unknown[]>;
  isSettled: boolean;
}

/** Spreads batches over the calling thread and up to `threadCount - 1` workers, each with a copy of the model. */
export class ThreadScheduler implements TaskScheduler {
  readonly batchCharacters = BATCH_CHARACTERS;
  readonly #context: TaskContext;
  readonly #serializeModel: () => Uint8Array;
  readonly #threadCount: number;
  #workers: WorkerSlot[] = [];
  #modelBytes?: Uint8Array;

  constructor(context: TaskContext, serializeModel: () => Uint8Array, threadCount: number) {
    this.#context = context;
    this.#serializeModel = serializeModel;
    this.#threadCount = threadCount;
  }

  async *map<Batch>(
    batches: AsyncIterable<Batch>,
    start: (batch: Batch, run: TaskRunner) => Promise<unknown[]>,
  ): AsyncGenerator<[Batch, unknown[]]> {
    const pending: PendingBatch<Batch>[] = [];
    let batchCount = 0;
    for await (const batch of batches) {
      const worker = this.#workers.find(({ isReady, queueLength }) => isReady && queueLength < WORKER_QUEUE_LENGTH);
      if (++batchCount >= MIN_PARALLEL_BATCH_COUNT && !worker && this.#workers.length + 1 < this.#threadCount)
        this.#spawnWorker();
      const entry = {
        batch,
        result: start(batch, worker ? createRemoteRunner(worker) : createLocalRunner(this.#context)),
        isSettled: false,
      };
      const markSettled = (): void => {
        entry.isSettled = true;
      };
      const settled = entry.result.then(markSettled, markSettled);
      pending.push(entry);
      if (!worker) {
        await settled;
        // A local batch never yields to the event loop, which delivers the workers' messages.
        await setImmediate();
      }
      while (pending[0]?.isSettled || pending.length > MAX_PENDING_PER_THREAD * this.#threadCount) {
        const { batch, result } = pending.shift() as PendingBatch<Batch>;
        yield [batch, await result];
      }
    }
    for (const { batch, result } of pending) yield [batch, await result];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#workers.splice(0).map(({ handle }) => handle.close()));
  }

  #spawnWorker(): void {
    const worker = {
      handle: startWorker<ScoringWorkerApi>("./scoring-worker", import.meta.url),
      isReady: false,
      queueLength: 0,
    };
    this.#workers.push(worker);
    this.#modelBytes ??= this.#serializeModel();
    const bytes = this.#modelBytes;
    // A worker that fails to start never becomes ready, so the other threads do its share.
    worker.handle
      .call((api) => api.open(this.#context.name, bytes))
      .then(
        () => {
          worker.isReady = true;
        },
        () => {},
      );
  }
}

function createRemoteRunner(worker: WorkerSlot): TaskRunner {
  return (name, jobs, options) => {
    worker.queueLength++;
    return worker.handle.call((api) => api.run(name, jobs, options)).finally(() => worker.queueLength--);
  };
}
