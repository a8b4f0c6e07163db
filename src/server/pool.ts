import { type ChildProcess, fork } from "node:child_process";
import { addAbortListener } from "node:events";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { ColumnMappingError } from "../corpus/errors.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { type Reporter, silentReporter } from "../utils/reporter.ts";
import { HttpError } from "./errors.ts";
import type {
  ModelSummary,
  WorkerMessage,
  WorkerMethod,
  WorkerOptions,
  WorkerRequest,
  WorkerResult,
} from "./protocol.ts";

/** One worker is reserved for small jobs, so large jobs need a second. */
const MIN_WORKER_COUNT = 2;
/** Without this limit, V8's young generation keeps growing for minutes under load, with no gain in speed. */
const MAX_SEMI_SPACE_MEGABYTES = 8;
/** A running job has this long to finish after it is aborted, because replacing its worker takes about as long. */
const ABORT_GRACE_PERIOD_MS = 500;

/**
 * A child process that runs worker.ts. A worker thread is unsafe: terminating it inside ONNX Runtime, or a native
 * crash there, would terminate the server too.
 */
class WorkerProcess {
  readonly #child: ChildProcess;
  readonly #closed = Promise.withResolvers<void>();
  #pendingCall?: PromiseWithResolvers<unknown>;

  constructor(reporter: Reporter) {
    const extension = extname(import.meta.url);
    const loaderArgs = extension === ".ts" ? process.execArgv : [];
    this.#child = fork(fileURLToPath(new URL(`worker${extension}`, import.meta.url)), {
      execArgv: [`--max-semi-space-size=${MAX_SEMI_SPACE_MEGABYTES}`, ...loaderArgs],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.#child.on("message", (message: WorkerMessage) => this.#handleMessage(message, reporter));
    this.#child.on("error", (error) => this.#pendingCall?.reject(error));
    this.#child.once("close", (code, signal) => {
      this.#pendingCall?.reject(new Error(`A worker process exited with ${signal ?? `code ${code}`}.`));
      this.#closed.resolve();
    });
  }

  get isAlive(): boolean {
    return this.#child.connected && !this.#child.killed;
  }

  /** Rejects if the process exits. Only one call may be pending at a time. */
  call<Method extends WorkerMethod>(request: WorkerRequest<Method>): Promise<WorkerResult<Method>> {
    this.#pendingCall = Promise.withResolvers();
    this.#child.send(request);
    return this.#pendingCall.promise as Promise<WorkerResult<Method>>;
  }

  /** Resolves when the process has exited. */
  kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    return this.#closed.promise;
  }

  #handleMessage(message: WorkerMessage, reporter: Reporter): void {
    if (message.type === "note") reporter.note(message.message);
    else if (message.type === "progress") reporter.progress(...message.args);
    else if (message.type === "result") this.#pendingCall?.resolve(message.value);
    else if (message.type === "internalError") this.#pendingCall?.reject(new Error(message.stack));
    else if (message.columnNames)
      this.#pendingCall?.reject(new ColumnMappingError(message.message, message.columnNames));
    else this.#pendingCall?.reject(new ViewshiftError(message.message));
  }
}

export interface Job {
  request: WorkerRequest<"processDiscussion"> | WorkerRequest<"readUpload">;
  isLarge: boolean;
  /** Aborting it removes a queued job, and kills the worker of a running one. */
  signal: AbortSignal;
}

interface QueueEntry {
  job: Job;
  result: PromiseWithResolvers<Buffer>;
}

interface WorkerSlot {
  worker?: WorkerProcess;
  /** The running job, or the job whose killed worker is being replaced. Absent while the slot is idle. */
  job?: Job;
}

/** Worker processes that each load the model. Large jobs never occupy all of them, so small jobs have low latency. */
export class WorkerPool {
  readonly #workerOptions: WorkerOptions;
  readonly #jobTimeoutSeconds: number;
  readonly #slots: WorkerSlot[];
  readonly #queue: QueueEntry[] = [];
  #isClosed = false;

  constructor(workerCount: number, workerOptions: WorkerOptions, jobTimeoutSeconds: number) {
    this.#workerOptions = workerOptions;
    this.#jobTimeoutSeconds = jobTimeoutSeconds;
    this.#slots = Array.from({ length: Math.max(MIN_WORKER_COUNT, workerCount) }, () => ({}));
  }

  /** Spawns the workers, and resolves when each has loaded the model. */
  async start(reporter: Reporter): Promise<ModelSummary> {
    const [firstSlot, ...otherSlots] = this.#slots;
    // The first worker starts alone, so that a missing encoder is downloaded only once.
    const modelSummary = await this.#spawnWorker(firstSlot, reporter);
    await Promise.all(otherSlots.map((slot) => this.#spawnWorker(slot)));
    return modelSummary;
  }

  /** Queues `job`, and resolves to its response body. */
  submit(job: Job): Promise<Buffer> {
    const entry = { job, result: Promise.withResolvers<Buffer>() };
    this.#queue.push(entry);
    addAbortListener(job.signal, () => {
      const queueIndex = this.#queue.indexOf(entry);
      if (queueIndex >= 0) this.#queue.splice(queueIndex, 1);
      entry.result.reject(job.signal.reason);
    });
    this.#dispatchNextJob();
    return entry.result.promise;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#slots.map(({ worker }) => worker?.kill()));
  }

  #dispatchNextJob(): void {
    const idleSlot = this.#slots.find(({ job }) => !job);
    const largeJobCount = this.#slots.filter(({ job }) => job?.isLarge).length;
    const canRunLargeJob = largeJobCount < this.#slots.length - 1;
    const queueIndex = this.#queue.findIndex(({ job }) => canRunLargeJob || !job.isLarge);
    if (!idleSlot || queueIndex < 0) return;
    const [{ job, result }] = this.#queue.splice(queueIndex, 1);
    idleSlot.job = job;
    this.#runJob(idleSlot, job)
      .then(result.resolve, result.reject)
      .then(() => this.#ensureWorker(idleSlot))
      // The slot's next job spawns the worker again, and reports the error.
      .catch(() => {})
      .finally(() => {
        idleSlot.job = undefined;
        this.#dispatchNextJob();
      });
  }

  async #spawnWorker(slot: WorkerSlot, reporter: Reporter = silentReporter): Promise<ModelSummary> {
    const worker = new WorkerProcess(reporter);
    slot.worker = worker;
    try {
      return await worker.call({ method: "initialize", args: [this.#workerOptions] });
    } catch (error) {
      await worker.kill();
      throw error;
    }
  }

  /** Returns the slot's worker, after replacing it if it has exited. */
  async #ensureWorker(slot: WorkerSlot): Promise<WorkerProcess> {
    if (this.#isClosed) throw new HttpError(503, "The server is shutting down.");
    if (!slot.worker?.isAlive) await this.#spawnWorker(slot);
    return slot.worker as WorkerProcess;
  }

  async #runJob(slot: WorkerSlot, job: Job): Promise<Buffer> {
    const worker = await this.#ensureWorker(slot);
    job.signal.throwIfAborted();
    let timedOut = false;
    using _timeout = setTimeout(() => {
      timedOut = true;
      worker.kill();
    }, 1000 * this.#jobTimeoutSeconds);
    using cleanup = new DisposableStack();
    const scheduleKill = (): unknown => cleanup.use(setTimeout(() => worker.kill(), ABORT_GRACE_PERIOD_MS));
    cleanup.use(addAbortListener(job.signal, scheduleKill));
    try {
      return await worker.call<Job["request"]["method"]>(job.request);
    } catch (error) {
      if (!timedOut) throw error;
      throw new HttpError(
        413,
        `Processing exceeded the timeout of ${this.#jobTimeoutSeconds} s. Send less text, or use the command line.`,
      );
    }
  }
}
