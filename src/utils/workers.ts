import { extname } from "node:path";
import { parentPort, Worker } from "node:worker_threads";
import { type Endpoint, expose, type Remote, wrap } from "comlink";
import adapter from "comlink/dist/umd/node-adapter.js";
// Workers inherit the state of these modules, so it must be created before they start.
import "./shutdown-guard.ts";
import "./telemetry.ts";

const createEndpoint = adapter as unknown as (port: unknown) => Endpoint;

export interface WorkerHandle<Api> extends AsyncDisposable {
  /** Runs `request` against the worker's API, and rejects if the worker exits. An idle worker does not block exit. */
  call<T>(request: (api: Remote<Api>) => Promise<T>): Promise<T>;
  /** Terminates the worker. */
  close(): Promise<void>;
}

/** Starts the module `moduleName`, relative to `importerUrl` and with the same extension (`.ts` or `.js`). */
export function startWorker<Api>(moduleName: string, importerUrl: string): WorkerHandle<Api> {
  const extension = extname(importerUrl);
  const worker = new Worker(new URL(moduleName + extension, importerUrl), {
    // Flags such as --input-type describe the parent's entry point, and would prevent the worker from loading a file.
    execArgv: extension === ".ts" ? process.execArgv : [],
  });
  const api = wrap<Api>(createEndpoint(worker));
  const pendingRejects = new Set<(error: unknown) => void>();
  let exitError: unknown;
  const rejectPendingCalls = (error: unknown): void => {
    exitError ??= error;
    for (const reject of pendingRejects) reject(exitError);
  };
  worker.on("error", rejectPendingCalls);
  worker.on("exit", (code) => rejectPendingCalls(new Error(`The ${moduleName} thread exited with code ${code}.`)));
  worker.unref();

  const close = async (): Promise<void> => {
    await worker.terminate();
  };
  return {
    call: (request) =>
      new Promise((resolve, reject) => {
        if (exitError) return reject(exitError);
        pendingRejects.add(reject);
        worker.ref();
        request(api)
          .finally(() => {
            pendingRejects.delete(reject);
            if (pendingRejects.size === 0) worker.unref();
          })
          .then(resolve, reject);
      }),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** Makes `api` available to the `WorkerHandle` in the parent thread. Call it once, at the end of a worker's module. */
export function exposeWorkerApi(api: object): void {
  expose(api, createEndpoint(parentPort));
}
