// Downloads the study's corpus, and keeps it only if its content is a labelled corpus.
import { createReadStream, existsSync } from "node:fs";
import { mkdtempDisposable, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { ReadOptions } from "../corpus/options.ts";
import { readDiscussions } from "../corpus/read.ts";
import { createDownloadError, downloadFile } from "../utils/download.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { checkWritable } from "../utils/files.ts";
import { computeFileSha256 } from "../utils/hashing.ts";
import type { Reporter } from "../utils/reporter.ts";
import { resolveReadOptions } from "./corpus.ts";
import { getLabelledReplies } from "./splits.ts";
import { getCacheDirectory } from "./stage-cache.ts";

interface CorpusSource {
  url: string;
  /** A download with this checksum is accepted without being parsed. */
  sha256?: string;
}

const CORPUS_FILE_NAME = "cmv.tar.bz2";
const HINT = "Download the corpus from https://chenhaot.com/papers/changemyview/ and pass the file's path instead.";
const HTML_DETECTION_BYTES = 4096;
const HTML_PAGE_ERROR = "it is an HTML page, not a corpus";

/**
 * Returns the reason that the file is not a labelled corpus, if there is one. With `extent` "start", stops at the first
 * labelled reply, which does not detect truncation.
 */
async function findCorpusError(
  path: string,
  options: ReadOptions,
  extent: "start" | "whole",
): Promise<string | undefined> {
  if (/^\s*</.test(await text(createReadStream(path, { end: HTML_DETECTION_BYTES })))) return HTML_PAGE_ERROR;
  let hasLabels = false;
  try {
    for await (const discussion of readDiscussions(path, options)) {
      hasLabels ||= getLabelledReplies(discussion).length > 0;
      if (hasLabels && extent === "start") break;
    }
  } catch (error) {
    if (!(error instanceof ViewshiftError)) throw error;
    return `it is not a readable corpus (${getErrorMessage(error).replaceAll(path, CORPUS_FILE_NAME)})`;
  }
  return hasLabels ? undefined : "it has no labelled replies";
}

/** Returns the path of the corpus in `outputDirectory`, after downloading it unless a readable copy is there. */
export async function downloadCorpus(
  { url, sha256: expectedSha256 }: CorpusSource,
  outputDirectory: string,
  readOptions: ReadOptions,
  reporter: Reporter,
): Promise<string> {
  if (!/^https?:\/\//i.test(url))
    throw new ViewshiftError(`--download expects an HTTP(S) URL, but got "${url}". To read a file, remove --download.`);
  const path = join(outputDirectory, CORPUS_FILE_NAME);
  const options = resolveReadOptions(readOptions);
  if (existsSync(path)) {
    const corpusError = await findCorpusError(path, options, "start");
    if (!corpusError) {
      reporter.note(`Using the existing ${path}. Delete it to download the corpus again.`);
      return path;
    }
    reporter.note(`Cannot use the existing ${path}: ${corpusError}. Downloading the corpus again.`);
    // Any other error may be caused by the read options, so that file stays until a download replaces it.
    if (corpusError === HTML_PAGE_ERROR) await rm(path);
  }

  const stagingPrefix = join(getCacheDirectory(outputDirectory), "download-");
  await checkWritable(stagingPrefix);
  await using stagingDirectory = await mkdtempDisposable(stagingPrefix);
  const stagedPath = join(stagingDirectory.path, CORPUS_FILE_NAME);
  await downloadFile(url, stagedPath, { hint: HINT, reporter });
  const actualSha256 = await computeFileSha256(stagedPath);
  if (actualSha256 !== expectedSha256) {
    const corpusError = await findCorpusError(stagedPath, { ...options, reporter }, "whole");
    if (corpusError) throw createDownloadError(url, corpusError, HINT);
    if (expectedSha256) {
      reporter.note(
        `The download's SHA-256 is ${actualSha256}, expected ${expectedSha256}. It is a readable, labelled corpus, so it is kept, but it may differ from the paper's.`,
      );
    }
  }
  await rename(stagedPath, path);
  return path;
}
