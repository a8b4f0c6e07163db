import type { Discussion, DiscussionInput } from "../src/corpus/discussion.ts";
import type { ReadOptions } from "../src/corpus/options.ts";
import { formatMegabytes } from "../src/report/format.ts";
import type { DiscussionView, ThreadState } from "../src/report/view.ts";
import { sum } from "../src/utils/arrays.ts";

/** The delay before a download's object URL is revoked. */
const OBJECT_URL_LIFETIME_MS = 60_000;
const BASE_TIMEOUT_MS = 8000;
const TIMEOUT_MS_PER_CHARACTER = 0.1;
/** A little more than the server's own timeouts for receiving and processing a request. */
const MAX_TIMEOUT_MS = 130_000;
/** The statuses of a busy server, and of a proxy whose server is down. */
const TRANSIENT_STATUSES = [502, 503, 504];
const MAX_FILE_STEM_LENGTH = 60;

/** Its message is written for the user. */
export class ApiError extends Error {
  /** Whether the same request may succeed later. */
  isTransient = false;
  /** The columns of an uploaded table, if they must be mapped. */
  columnNames?: string[];
}

const createApiError = (message: string, details: Partial<ApiError>): ApiError =>
  Object.assign(new ApiError(message), details);

export interface RequestOptions {
  signal?: AbortSignal;
  /** The number of failed attempts before this one. Each doubles the timeout, so slow work still finishes. */
  retryCount?: number;
}

/** Resolves to the whole response body, or rejects with an `ApiError`. */
async function fetchApi(
  path: string,
  { signal, ...init }: RequestInit = {},
  timeoutMs = BASE_TIMEOUT_MS,
): Promise<string> {
  const timeoutSignal = AbortSignal.timeout(Math.ceil(Math.min(timeoutMs, MAX_TIMEOUT_MS)));
  const throwConnectionError = (): never => {
    const cause = timeoutSignal.aborted ? "The server is not answering." : "Cannot reach the server.";
    throw createApiError(`${cause} Is “viewshift serve” still running?`, { isTransient: true });
  };
  const response = await fetch(`api/${path}`, {
    ...init,
    signal: AbortSignal.any(signal ? [signal, timeoutSignal] : [timeoutSignal]),
  }).catch(throwConnectionError);
  if (response.ok) return response.text().catch(throwConnectionError);
  const { message = `The server answered with status ${response.status}.`, columnNames } = await response
    .json()
    .catch(() => ({}));
  throw createApiError(message, { isTransient: TRANSIENT_STATUSES.includes(response.status), columnNames });
}

function createJsonRequest(discussion: DiscussionInput): RequestInit & { body: string } {
  return { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(discussion) };
}

/** Call it before a request with a long timeout, to detect an unresponsive server quickly. */
async function fetchHealth(signal?: AbortSignal): Promise<{ maxBytes: number }> {
  return JSON.parse(await fetchApi("health", { signal }));
}

export async function fetchView(
  discussion: DiscussionInput,
  { signal, retryCount = 0 }: RequestOptions,
): Promise<DiscussionView> {
  const request = createJsonRequest(discussion);
  const timeoutMs = (BASE_TIMEOUT_MS + TIMEOUT_MS_PER_CHARACTER * request.body.length) * 2 ** retryCount;
  return JSON.parse(await fetchApi("view", { ...request, signal }, timeoutMs));
}

export async function fetchExample(): Promise<Discussion> {
  return JSON.parse(await fetchApi("example"));
}

export type ColumnMapping = NonNullable<ReadOptions["columns"]>;

/** Uploads `files` in one request, because a corpus can have its posts in one file and its comments in another. */
export async function uploadFiles(
  files: readonly File[],
  columns: ColumnMapping,
  signal: AbortSignal,
): Promise<{ discussions: Discussion[]; notes: string[] }> {
  // Check the size first: a browser reads the 413 response only after it has uploaded the whole body.
  const { maxBytes } = await fetchHealth(signal);
  if (sum(files.map(({ size }) => size)) > maxBytes) {
    throw new ApiError(
      `The page opens at most ${formatMegabytes(maxBytes)}. Compress the file with gzip, or split it.`,
    );
  }
  const body = new FormData();
  for (const file of files) body.append("file", file);
  const query = new URLSearchParams({ ...columns, skipBad: "true" });
  return JSON.parse(await fetchApi(`read?${query}`, { method: "POST", body, signal }, MAX_TIMEOUT_MS));
}

/** Uses only letters and digits of the post's title, or else of its text, so the name is valid on every system. */
function createReportFileName({ title, text }: DiscussionInput): string {
  const words = (title?.trim() || text)
    .slice(0, MAX_FILE_STEM_LENGTH)
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  return `${words?.join("-") ?? "viewshift"}-report.html`;
}

export async function downloadReport(discussion: DiscussionInput, { open = [], ...state }: ThreadState): Promise<void> {
  await fetchHealth();
  const parameters = [...Object.entries(state), ...open.map((id) => ["open", id])];
  const query = new URLSearchParams(parameters.flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  const html = await fetchApi(`report?${query}`, createJsonRequest(discussion), MAX_TIMEOUT_MS);
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: createReportFileName(discussion) }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}
