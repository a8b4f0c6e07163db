import { useEffect, useMemo, useState } from "preact/hooks";
import { getErrorMessage } from "../src/utils/errors.ts";
import { ApiError, type RequestOptions } from "./api.ts";

/** A request that takes longer is reported as delayed. Rescoring a draft normally takes a few hundredths of a second. */
const DELAY_THRESHOLD_MS = 600;
const RETRY_INTERVAL_MS = 2000;

interface Outcome<Input, Value> {
  /** The input of the last request that settled. Absent before the first, and when a retry is due. */
  input?: Input;
  /** The value of the last request that succeeded. */
  value?: Value;
  error?: unknown;
  failureCount: number;
}

export interface ServerResult<Value> {
  value?: Value;
  errorMessage?: string;
  /** Whether no request for the current input has settled yet. */
  isPending: boolean;
  /** Whether the last request failed, or the current one is slow. `value` may then belong to an earlier input. */
  isDelayed: boolean;
  retry(): void;
}

/**
 * Keeps the result of `load` in sync with `input`, which is compared by identity. At most one request is in flight,
 * and changes made during it are coalesced. A transient failure is retried until it succeeds. Unmounting aborts.
 */
export function useServerResult<Input extends object, Value>(
  input: Input,
  load: (input: Input, options: RequestOptions, previousValue: Value | undefined) => Promise<Value>,
): ServerResult<Value> {
  const [outcome, setOutcome] = useState<Outcome<Input, Value>>({ failureCount: 0 });
  const [status, setStatus] = useState<"idle" | "fetching" | "slow">("idle");
  const controller = useMemo(() => new AbortController(), []);
  useEffect(() => () => controller.abort(), [controller]);

  const { value, error, failureCount } = outcome;
  const isPending = outcome.input !== input;
  const retry = (): void => setOutcome((previous) => ({ ...previous, input: undefined }));
  const sendRequest = async (): Promise<void> => {
    setStatus("fetching");
    const timer = setTimeout(() => setStatus("slow"), DELAY_THRESHOLD_MS);
    try {
      const nextValue = await load(input, { signal: controller.signal, retryCount: failureCount }, value);
      setOutcome({ input, value: nextValue, failureCount: 0 });
    } catch (nextError) {
      setOutcome({ input, value, error: nextError, failureCount: failureCount + 1 });
    }
    clearTimeout(timer);
    setStatus("idle");
  };
  useEffect(() => {
    if (status !== "idle") return undefined;
    if (isPending) return void sendRequest();
    if (!(error instanceof ApiError && error.isTransient)) return undefined;
    const timer = setTimeout(retry, RETRY_INTERVAL_MS);
    return () => clearTimeout(timer);
  }, [input, outcome, status]);

  const errorMessage = error === undefined ? undefined : getErrorMessage(error);
  return { value, errorMessage, isPending, isDelayed: status === "slow" || error !== undefined, retry };
}
