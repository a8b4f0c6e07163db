// The IPC messages between the server process (pool.ts) and its worker processes (worker.ts).
import type { ReadOptions } from "../corpus/options.ts";
import type { ThreadState } from "../report/view.ts";
import type { Device } from "../runtime/runtime.ts";
import type { Reporter } from "../utils/reporter.ts";

export interface WorkerOptions {
  /** A bundled model's name or a model file's path. */
  model?: string;
  encoder?: string;
  device?: Device;
  /** The base rate for requests that specify none. Defaults to the model's. */
  baseRate?: number;
}

export interface ModelSummary {
  model: string;
  baseRate: number;
}

/** An operation whose request body is one discussion. Its route is `POST /api/<operation>`. */
export type DiscussionOperation = "score" | "explain" | "view" | "report";

/** The query parameters of an operation. Only "report" reads those of `ThreadState`. */
export type OperationOptions = { baseRate?: number } & ThreadState;

export type UploadOptions = Pick<ReadOptions, "columns" | "skipBad" | "maxBytes">;

/** The methods that a worker implements. Each `Buffer` is a complete response body. */
export interface WorkerApi {
  initialize(options: WorkerOptions): Promise<ModelSummary>;
  processDiscussion(operation: DiscussionOperation, body: Uint8Array, options: OperationOptions): Promise<Buffer>;
  readUpload(body: Uint8Array<ArrayBuffer>, contentType: string, options: UploadOptions): Promise<Buffer>;
}

export type WorkerMethod = keyof WorkerApi;
export type WorkerResult<Method extends WorkerMethod> = Awaited<ReturnType<WorkerApi[Method]>>;

/** A message from the server to a worker. */
export interface WorkerRequest<Method extends WorkerMethod = WorkerMethod> {
  method: Method;
  args: Parameters<WorkerApi[Method]>;
}

/** A message from a worker to the server. Each request ends with one `result`, `inputError` or `internalError`. */
export type WorkerMessage =
  | { type: "result"; value: unknown }
  | { type: "inputError"; message: string; columnNames?: string[] }
  | { type: "internalError"; stack: string }
  | { type: "note"; message: string }
  | { type: "progress"; args: Parameters<Reporter["progress"]> };
