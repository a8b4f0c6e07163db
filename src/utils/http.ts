// HTTP requests through the environment's proxy, and the retry policy, which follows that of huggingface_hub.
import { setGlobalProxyFromEnv } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage } from "./errors.ts";
import type { Reporter } from "./reporter.ts";

const RETRYABLE_STATUSES = [408, 429, 500, 502, 503, 504];
/** The backoff before each retry of an HTTP status. */
const STATUS_BACKOFF_SECONDS = [1, 2, 4, 8, 8];
/** Shorter, so that a machine without network access fails quickly. */
const NETWORK_BACKOFF_SECONDS = [0.2, 0.4];
/** Twice the hub's rate limit window. */
const MAX_WAIT_SECONDS = 600;

/** Like `fetch`, but honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
export async function fetchWithProxy(url: string, init: RequestInit): Promise<Response> {
  // `fetch` selects its dispatcher synchronously, so the host application's global settings are restored at once.
  const restoreGlobals = setGlobalProxyFromEnv();
  try {
    return fetch(url, init);
  } finally {
    restoreGlobals();
  }
}

/** Returns the delay that the server requests in `RateLimit` or `Retry-After`, if any. */
function parseRequestedDelay({ status, headers }: Response): number | undefined {
  // For example, `"resolvers";r=0;t=55`: no requests remain, and the window resets in 55 seconds.
  const [, resetSeconds] = /;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/.exec(headers.get("ratelimit") ?? "") ?? [];
  const value = (status === 429 && resetSeconds) || headers.get("retry-after") || "";
  const seconds = /^\d+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  // The headers are rounded to whole seconds, so one is added.
  return Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds)) + 1;
}

export class HttpStatusError extends Error {
  readonly status: number;
  readonly requestedDelaySeconds: number | undefined;

  constructor(response: Response) {
    super(`HTTP ${response.status} ${response.statusText}`.trim());
    this.status = response.status;
    this.requestedDelaySeconds = parseRequestedDelay(response);
  }
}

/** Waits until the request may be repeated after `retryCount` earlier retries. Throws if it must not be repeated. */
export async function waitForRetry(error: unknown, retryCount: number, reporter: Reporter): Promise<void> {
  if (!(error instanceof HttpStatusError)) {
    if (retryCount >= NETWORK_BACKOFF_SECONDS.length) throw error;
    return sleep(1000 * NETWORK_BACKOFF_SECONDS[retryCount]);
  }
  if (!RETRYABLE_STATUSES.includes(error.status) || retryCount >= STATUS_BACKOFF_SECONDS.length) throw error;
  const seconds = error.requestedDelaySeconds ?? STATUS_BACKOFF_SECONDS[retryCount];
  if (seconds > MAX_WAIT_SECONDS) throw new Error(`${getErrorMessage(error)}, with a request to retry in ${seconds} s`);
  reporter.note(`${error.message}. Retrying in ${seconds} s (${retryCount + 1} of ${STATUS_BACKOFF_SECONDS.length}).`);
  await sleep(1000 * seconds);
}
