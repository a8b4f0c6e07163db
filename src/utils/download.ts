// HTTP downloads with retries, resumption and checksum verification.
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { getErrorMessage, ViewshiftError } from "./errors.ts";
import { writeAtomically } from "./files.ts";
import { fetchWithProxy, HttpStatusError, waitForRetry } from "./http.ts";
import { type Reporter, silentReporter } from "./reporter.ts";

export interface DownloadOptions {
  /** Appended to every error message, to say how to proceed without the download. */
  hint: string;
  /** The expected checksum, in hexadecimal. */
  sha256?: string;
  headers?: Record<string, string>;
  reporter?: Reporter;
}

const IDLE_TIMEOUT_SECONDS = 60;

export function createDownloadError(url: string, cause: unknown, hint: string): ViewshiftError {
  // Node's "fetch failed" error has the actual reason as its innermost cause.
  let rootCause = Object(cause);
  while (rootCause.cause instanceof Error) rootCause = rootCause.cause;
  const reason = getErrorMessage(rootCause) || rootCause.code;
  // A mirror's URL may contain credentials.
  const message = `Cannot download ${url}: ${reason}. ${hint}`.replace(/\/\/[^/@\s]+@/g, "//");
  return new ViewshiftError(message, { cause });
}

/** Streams the response body from byte `startOffset`, whether or not the server supports range requests. */
async function* streamBody(
  url: string,
  startOffset: number,
  headers: Record<string, string>,
): AsyncGenerator<{ chunk: Uint8Array; totalBytes?: number }> {
  const controller = new AbortController();
  using idleTimer = setTimeout(
    () => controller.abort(new Error(`no data received for ${IDLE_TIMEOUT_SECONDS} seconds`)),
    IDLE_TIMEOUT_SECONDS * 1000,
  );
  try {
    const response = await fetchWithProxy(url, {
      headers: {
        ...headers,
        "accept-encoding": "identity",
        ...(startOffset > 0 && { range: `bytes=${startOffset}-` }),
      },
      signal: controller.signal,
    });
    if (!response.ok) throw new HttpStatusError(response);
    let offset = response.status === 206 ? startOffset : 0;
    const contentLength = response.headers.get("content-length");
    const totalBytes = contentLength === null ? undefined : offset + Number(contentLength);
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      idleTimer.refresh();
      if (offset + chunk.length > startOffset)
        yield { chunk: chunk.subarray(Math.max(0, startOffset - offset)), totalBytes };
      offset += chunk.length;
    }
  } finally {
    controller.abort();
  }
}

/** Streams the complete body, resuming after failures. Throws at the end if the checksum does not match. */
async function* streamVerifiedBody(url: string, task: string, options: DownloadOptions): AsyncGenerator<Uint8Array> {
  const { sha256: expectedSha256, headers = {}, reporter = silentReporter } = options;
  const hasher = createHash("sha256");
  let receivedBytes = 0;
  for (let retryCount = 0; ; retryCount++) {
    try {
      for await (const { chunk, totalBytes } of streamBody(url, receivedBytes, headers)) {
        hasher.update(chunk);
        receivedBytes += chunk.length;
        // Only consecutive failures without progress count towards the limit.
        retryCount = 0;
        reporter.progress(task, receivedBytes, totalBytes);
        yield chunk;
      }
      break;
    } catch (error) {
      await waitForRetry(error, retryCount, reporter).catch((finalError) => {
        throw createDownloadError(url, finalError, options.hint);
      });
    }
  }
  reporter.progress(task, receivedBytes, receivedBytes);
  const actualSha256 = hasher.digest("hex");
  if (expectedSha256 && actualSha256 !== expectedSha256)
    throw createDownloadError(url, `its SHA-256 is ${actualSha256}, expected ${expectedSha256}`, options.hint);
}

/** Downloads `url` to `path` atomically: after a failure or a checksum mismatch, `path` is unchanged. */
export function downloadFile(url: string, path: string, options: DownloadOptions): Promise<void> {
  return writeAtomically(path, streamVerifiedBody(url, `Downloading ${basename(path)}`, options));
}
