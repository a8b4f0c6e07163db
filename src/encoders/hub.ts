// Downloads models from the Hugging Face hub. The cache layout is that of Hugging Face's clients, so they can share it:
// https://huggingface.co/docs/huggingface_hub/guides/manage-cache
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createDownloadError, downloadFile } from "../utils/download.ts";
import { writeAtomically } from "../utils/files.ts";
import { computeFileSha256 } from "../utils/hashing.ts";
import { fetchWithProxy, HttpStatusError, waitForRetry } from "../utils/http.ts";
import type { Reporter } from "../utils/reporter.ts";
import { getHubCacheDirectory, getHubTokenPath } from "./paths.ts";

const COMMIT_HASH_PATTERN = /^[0-9a-f]{40}$/;
const METADATA_TIMEOUT_MS = 60_000;
const MAX_REDIRECTS = 20;
/** The hub does not distinguish a private repository from one that does not exist. */
const ACCESS_ERROR_STATUSES = [401, 403, 404];
const ACCESS_ERROR_HINT = 'Check the name, and set HF_TOKEN or run "hf auth login" for a private or gated model.';

function parseFlag(value = ""): boolean {
  return /^(1|on|yes|true)$/i.test(value);
}

function isOffline(): boolean {
  return parseFlag(process.env.HF_HUB_OFFLINE || process.env.TRANSFORMERS_OFFLINE);
}

async function getAuthorizationHeaders(): Promise<Record<string, string>> {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_HUB_DISABLE_IMPLICIT_TOKEN } = process.env;
  if (parseFlag(HF_HUB_DISABLE_IMPLICIT_TOKEN)) return {};
  const text = HF_TOKEN || HUGGING_FACE_HUB_TOKEN || (await readFile(getHubTokenPath(), "utf8").catch(() => ""));
  const token = text.replace(/\s/g, "");
  return token ? { authorization: `Bearer ${token}` } : {};
}

/**
 * Sends a HEAD request, and follows redirects such as that of a renamed repository. A redirect to the file's content is
 * returned instead, because its headers have the commit hash and the checksum.
 */
async function fetchFileResponse(url: string): Promise<Response> {
  const { origin } = new URL(url);
  const authorizationHeaders = await getAuthorizationHeaders();
  let currentUrl = new URL(url);
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    const response = await fetchWithProxy(currentUrl.href, {
      method: "HEAD",
      redirect: "manual",
      headers: currentUrl.origin === origin ? authorizationHeaders : {},
      signal: AbortSignal.timeout(METADATA_TIMEOUT_MS),
    });
    const location = response.headers.get("location");
    if (response.ok || !location || response.headers.has("x-linked-etag")) return response;
    currentUrl = new URL(location, currentUrl);
    // A mirror can redirect to another hub. Any other host stores the content.
    if (currentUrl.origin !== origin && !currentUrl.pathname.includes("/resolve/")) return response;
  }
  throw new Error(`more than ${MAX_REDIRECTS} redirects`);
}

/** Returns the headers of a file, or undefined if the repository exists and has no such file. */
async function fetchFileHeaders(url: string): Promise<Headers | undefined> {
  const response = await fetchFileResponse(url);
  const { status, headers } = response;
  // A mirror may omit the error code.
  if (status === 404 && (headers.get("x-error-code") ?? "EntryNotFound") === "EntryNotFound") return undefined;
  if (status >= 400) throw new HttpStatusError(response);
  if (response.ok && headers.get("content-type")?.startsWith("text/html"))
    throw new Error("the response is an HTML page, such as a proxy's login page");
  return headers;
}

/** One revision of a model repository. Cached files are used without any network request. */
export class HubRepository {
  readonly #id: string;
  readonly #directory: string;
  readonly #reporter: Reporter;
  #revision: string;

  constructor(id: string, revision: string, reporter: Reporter) {
    this.#id = id;
    this.#revision = revision;
    this.#reporter = reporter;
    this.#directory = join(getHubCacheDirectory(), `models--${id.replace("/", "--")}`);
  }

  get name(): string {
    return `${this.#id}@${this.#revision}`;
  }

  /**
   * Replaces a branch or tag with the commit that it referred to on first use, so that later pushes do not change the
   * encoder. `requiredFileName` is any file that the repository must have.
   */
  async pinRevision(requiredFileName: string): Promise<void> {
    if (COMMIT_HASH_PATTERN.test(this.#revision)) return;
    const refPath = join(this.#directory, "refs", this.#revision);
    const cachedCommit = (await readFile(refPath, "utf8").catch(() => "")).trim();
    if (!cachedCommit && existsSync(this.#getCachePath(requiredFileName))) return;
    const commit = cachedCommit || (await this.#fetchMetadata(requiredFileName))?.get("x-repo-commit") || "";
    if (!COMMIT_HASH_PATTERN.test(commit)) return;
    if (!cachedCommit) await writeAtomically(refPath, commit);
    this.#revision = commit;
  }

  /** Returns the local path of a file, downloading it if it is not cached or does not match `expectedSha256`. */
  async getVerifiedFile(fileName: string, expectedSha256: string): Promise<string> {
    const path = this.#getCachePath(fileName);
    const actualSha256 = await computeFileSha256(path).catch(() => undefined);
    return actualSha256 === expectedSha256 ? path : this.#downloadToCache(fileName, expectedSha256);
  }

  /** Returns the local path of a file, downloading it if necessary, or undefined if the repository has no such file. */
  async findFile(fileName: string): Promise<string | undefined> {
    const path = this.#getCachePath(fileName);
    if (existsSync(path)) return path;
    const missingMarkerPath = this.#getCachePath(fileName, ".no_exist");
    if (existsSync(missingMarkerPath)) return undefined;
    const hasSnapshot = existsSync(this.#getCachePath(""));
    // huggingface_hub marks only the missing files that it was asked for, so offline the snapshot counts as complete.
    if (hasSnapshot && isOffline()) return undefined;
    const headers = await this.#fetchMetadata(fileName);
    if (headers) return this.#downloadToCache(fileName, headers.get("x-linked-etag")?.match(/\b[0-9a-f]{64}\b/)?.[0]);
    // A mistyped id has no snapshot, and should leave nothing in the cache. A shared cache may be read-only.
    if (hasSnapshot) await writeAtomically(missingMarkerPath, "").catch(() => {});
    return undefined;
  }

  get missingFileHint(): string | undefined {
    return isOffline()
      ? `HF_HUB_OFFLINE is set, so only ${this.#directory} was searched. Unset it to download the file.`
      : undefined;
  }

  get #offlineHint(): string {
    return `To work offline, copy ${this.#directory} from a machine that has downloaded it and set HF_HUB_OFFLINE=1, or set --encoder to a directory with the model's files. Set HF_ENDPOINT to use a mirror, or HTTPS_PROXY to use a proxy. The static encoder and the default model need no download.`;
  }

  #getCachePath(fileName: string, subdirectory = "snapshots"): string {
    return join(this.#directory, subdirectory, this.#revision, fileName);
  }

  /** Throws in offline mode. */
  #getUrl(fileName: string): string {
    const endpoint = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "");
    const encodedName = fileName.split("/").map(encodeURIComponent).join("/");
    const url = `${endpoint}/${this.#id}/resolve/${this.#revision}/${encodedName}`;
    if (isOffline()) throw createDownloadError(url, "HF_HUB_OFFLINE is set", this.#offlineHint);
    return url;
  }

  /** Returns the headers of a HEAD request, or undefined if the file does not exist. */
  async #fetchMetadata(fileName: string): Promise<Headers | undefined> {
    const url = this.#getUrl(fileName);
    for (let retryCount = 0; ; retryCount++) {
      try {
        return await fetchFileHeaders(url);
      } catch (error) {
        await waitForRetry(error, retryCount, this.#reporter).catch((finalError) => {
          const isAccessError = ACCESS_ERROR_STATUSES.includes(finalError.status);
          throw createDownloadError(url, finalError, isAccessError ? ACCESS_ERROR_HINT : this.#offlineHint);
        });
      }
    }
  }

  async #downloadToCache(fileName: string, expectedSha256?: string): Promise<string> {
    const url = this.#getUrl(fileName);
    const path = this.#getCachePath(fileName);
    if (fileName.includes(".onnx"))
      this.#reporter.note(`Downloading ${fileName} of ${this.#id} to ${this.#directory}.`);
    await downloadFile(url, path, {
      sha256: expectedSha256,
      headers: await getAuthorizationHeaders(),
      reporter: this.#reporter,
      hint: this.#offlineHint,
    });
    return path;
  }
}
