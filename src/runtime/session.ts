// The interface to a loaded ONNX model, which is the same for every build of ONNX Runtime.
import type * as Ort from "onnxruntime-common";

const LOG_SEVERITY_FATAL = 4;

export const COMMON_SESSION_OPTIONS: Ort.InferenceSession.SessionOptions = {
  // Input shapes differ between batches, so a memory pattern would never be reused.
  enableMemPattern: false,
  logSeverityLevel: LOG_SEVERITY_FATAL,
};

export type SessionInput = Pick<Ort.Tensor, "data" | "dims">;
export type SessionOutput = Pick<Ort.Tensor, "data" | "dims" | "type">;

/** A loaded ONNX model. Calls are queued, because the WebAssembly runtime does not support concurrent ones. */
export interface Session extends AsyncDisposable {
  readonly inputNames: readonly string[];
  readonly inputMetadata: readonly Ort.InferenceSession.ValueMetadata[];
  readonly outputNames: readonly string[];
  /** Computes `outputNames`, or all outputs by default. Entries of `feeds` that are not inputs are ignored. */
  run(feeds: Record<string, SessionInput>, outputNames?: readonly string[]): Promise<Record<string, SessionOutput>>;
  /** Frees the model after the queued calls have finished. Idempotent. */
  close(): Promise<void>;
}

/** Returns a function that runs tasks in call order, each after the previous one has settled. */
function createMutex(): <T>(task: () => Promise<T>) => Promise<T> {
  let previous: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = previous.then(task);
    // The queue must not retain the result, which may be large.
    previous = result.then(
      () => {},
      () => {},
    );
    return result;
  };
}

/** Every call into `session` goes through `runGuarded`. */
export function wrapSession(
  ort: Pick<typeof Ort, "Tensor">,
  session: Ort.InferenceSession,
  runGuarded = <T>(call: () => Promise<T>): Promise<T> => call(),
): Session {
  const { inputNames, inputMetadata } = session;
  const runExclusive = createMutex();
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closed ??= runExclusive(() => runGuarded(() => session.release()));
    return closed;
  };
  return {
    inputNames,
    inputMetadata,
    outputNames: session.outputNames,
    async run(feeds, outputNames) {
      const tensors = Object.fromEntries(
        inputNames.map((name) => [name, new ort.Tensor(feeds[name].data as Float32Array, feeds[name].dims)]),
      );
      return runExclusive(() => runGuarded(() => session.run(tensors, outputNames as string[])));
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
