// Expands inputs (files, directories, archives and standard input) into decompressed byte streams.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { getErrorMessage, ViewshiftError } from "../../utils/errors.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
import { createUnsupportedFormatError } from "../errors.ts";
import { BYTES_PER_MB } from "../limits.ts";
import { getExcludedSplitName, type Input, type Partition, type ReadContext, type ReadOptions } from "../options.ts";
import type { DropReason } from "../statistics.ts";
import {
  type ByteStream,
  getMagicNumber,
  peekStream,
  pipeInto,
  toCorruptFileError,
  tryDecompress,
  tryTranscode,
  wrapDecoderErrors,
} from "./streams.ts";

/** The decompressed content of one file. */
export interface Source {
  name: string;
  /** A prefix of `bytes`, for format detection. */
  head: Buffer;
  bytes: ByteStream;
  /** Present if `bytes` is the unmodified content of this regular file, which allows random access. */
  path?: string;
  /** Present if the corpus has a training split and a held-out split. */
  split?: Partition;
  isWorkbook?: boolean;
}

interface InputFile {
  name: string;
  /** If absent, the content is read from the path `name`. */
  content?: Uint8Array | AnyIterable<Uint8Array>;
  /** Present for a regular file. */
  byteCount?: number;
  isDirectoryEntry?: boolean;
  split?: Partition;
}

const HEAD_BYTES = 2 ** 16;
const READ_CHUNK_BYTES = 2 ** 19;
/** The maximum number of nested compression and archive layers. */
const MAX_NESTING_DEPTH = 4;
/** The byte range of the magic and version fields in a tar header. */
const TAR_MAGIC_RANGE = [257, 265] as const;
/** The first entry of a zip archive, or the end of an empty one. */
const ZIP_MAGIC_NUMBER = /^504b(?:0304|0506)/;
/** A workbook is parsed in memory, which takes several times this many bytes. */
const MAX_WORKBOOK_BYTES = 256 * BYTES_PER_MB;

const DATA_FILE =
  /^(?:[^.]+|.*\.(?:jsonl?|jsonlist|ndjson|csv|tsv|parquet|xlsx|zip|tar|tgz|txz|tbz2?))(?:\.(?:gz|bz2|zst|xz))?$/i;
const NON_DATA_FILE = /^(?:[._]|~\$|readme|licen[cs]e|notice)/i;
const CONVOKIT_AUXILIARY_FILE = /^(?:(?:speakers|users|index|corpus)\.json|info\..*\.jsonl)$/;
/** Reddit's export of an account's data has this file, and dozens of tables that are not discussions. */
const ACCOUNT_EXPORT_MARKER_FILE = /^(?:checkfile|comment_headers|post_headers)\.csv$/;
const ACCOUNT_EXPORT_DATA_FILES = ["posts.csv", "comments.csv"];
const UTTERANCES_FILE = /^utterances\.jsonl?(?:\.\w+)?$/;
export const CONVERSATIONS_FILE = /(?:^|[\\/])conversations\.json(?:\.\w+)?$/;

const REDUNDANT_VARIANT: DropReason = "files that repeat the corpus's threads";

/**
 * Tan et al.'s corpus has files named `{split}_{variant}_data`. The variants contain the same discussions: "period" as
 * complete threads, "pair" as matched pairs and "op" as posts. Both fields are undefined for any other file name.
 */
function parseCorpusFileName(name: string): { split?: Partition; variant?: string } {
  const [, split, variant] = /^(train|heldout)_(period|pair|op)_data\./.exec(basename(name)) ?? [];
  return { split: split as Partition | undefined, variant };
}

function getSplitDropReason(name: string, options: ReadOptions): DropReason | undefined {
  const excludedSplit = getExcludedSplitName(parseCorpusFileName(name).split, options);
  return excludedSplit && `${excludedSplit} files (not in the selected split)`;
}

function getFileTypeDropReason(name: string): DropReason | undefined {
  const fileName = basename(name);
  const isDataFile =
    DATA_FILE.test(fileName) && !NON_DATA_FILE.test(fileName) && !CONVOKIT_AUXILIARY_FILE.test(fileName);
  return isDataFile ? undefined : "files of other kinds";
}

async function listFiles(input: Input, isDirectoryEntry = false): Promise<InputFile[]> {
  if (typeof input !== "string")
    return [{ name: input.name, content: input.content, isDirectoryEntry: input.isDirectoryEntry }];
  if (input === "-") return [{ name: "standard input", content: process.stdin }];
  const stats = await stat(input).catch((error) => {
    const cause = error.code === "ENOENT" ? "there is no such file or directory" : getErrorMessage(error);
    throw new ViewshiftError(`Cannot read ${input}: ${cause}.`);
  });
  if (!stats.isDirectory()) {
    const file = { name: input, byteCount: stats.isFile() ? stats.size : undefined, isDirectoryEntry };
    if (isDirectoryEntry || !UTTERANCES_FILE.test(basename(input))) return [file];
    // A ConvoKit corpus stores its titles in a sibling file.
    return [file, ...(await listFiles(join(dirname(input), "conversations.json")).catch(() => []))];
  }
  const files: InputFile[] = [];
  for (const name of (await readdir(input)).filter((name) => !name.startsWith(".")).sort()) {
    for (const file of await listFiles(join(input, name), true)) files.push(file);
  }
  return files;
}

/** Removes non-data files, redundant variants and excluded splits, and counts them as dropped. */
function selectFiles(files: InputFile[], { options, statistics }: ReadContext): InputFile[] {
  const hasBothSplits = new Set(files.flatMap(({ name }) => parseCorpusFileName(name).split ?? [])).size > 1;
  if (hasBothSplits) for (const file of files) file.split = parseCorpusFileName(file.name).split;
  const variants = files.map(({ name }) => parseCorpusFileName(name).variant);
  const preferredVariants = options.from === "pairs" ? ["pair"] : ["period", "pair", "op"];
  const selectedVariant = preferredVariants.find((variant) => variants.includes(variant));
  const exportDirectories = new Set(
    files.flatMap(({ name }) => (ACCOUNT_EXPORT_MARKER_FILE.test(basename(name)) ? dirname(name) : [])),
  );
  const getEntryDropReason = (name: string): DropReason | undefined =>
    exportDirectories.has(dirname(name)) && !ACCOUNT_EXPORT_DATA_FILES.includes(basename(name))
      ? "files of other kinds"
      : getFileTypeDropReason(name);
  return files.filter(({ name, isDirectoryEntry }, index) => {
    const isRedundant = variants[index] && selectedVariant && variants[index] !== selectedVariant;
    const reason =
      (isDirectoryEntry ? getEntryDropReason(name) : undefined) ??
      (isRedundant ? REDUNDANT_VARIANT : undefined) ??
      (hasBothSplits ? getSplitDropReason(name, options) : undefined);
    if (reason && !CONVOKIT_AUXILIARY_FILE.test(basename(name))) statistics.countDropped(reason);
    return !reason;
  });
}

/** The streaming counterpart of `selectFiles`, for a tar archive, whose member list is not known in advance. */
async function* readTarMembers(name: string, bytes: ByteStream, context: ReadContext): AsyncGenerator<InputFile> {
  const { options, statistics } = context;
  const { extract } = await import("tar-stream");
  const preferredVariant = options.from === "pairs" ? "pair" : "period";
  let hasPreferredVariant = false;
  // Pair files are small, so they are buffered until it is known whether the archive has complete threads.
  const fallbackFiles: InputFile[] = [];
  try {
    for await (const member of pipeInto(bytes, extract())) {
      const memberName = `${name}/${member.header.name}`;
      const { variant } = parseCorpusFileName(memberName);
      hasPreferredVariant ||= variant === preferredVariant;
      const isOtherVariant = variant !== undefined && variant !== preferredVariant;
      const isRedundant = isOtherVariant && (hasPreferredVariant || variant !== "pair");
      const reason =
        getFileTypeDropReason(memberName) ??
        (isRedundant ? REDUNDANT_VARIANT : getSplitDropReason(memberName, options));
      if (member.header.type !== "file" || reason) {
        if (member.header.type === "file" && reason) statistics.countDropped(reason);
        member.resume();
      } else if (isOtherVariant) fallbackFiles.push({ name: memberName, content: await buffer(member) });
      else yield { name: memberName, content: wrapDecoderErrors(name, member as ByteStream) };
    }
  } catch (error) {
    throw toCorruptFileError(name, error);
  }
  if (hasPreferredVariant) statistics.countDropped(REDUNDANT_VARIANT, fallbackFiles.length);
  else yield* fallbackFiles;
}

async function* readChunks(
  { name, content }: InputFile,
  onChunk?: (byteCount: number) => void,
): AsyncGenerator<Buffer> {
  const chunks =
    content instanceof Uint8Array
      ? [content]
      : (content ?? createReadStream(name, { highWaterMark: READ_CHUNK_BYTES }));
  for await (const chunk of chunks) {
    onChunk?.(chunk.length);
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}

function isTarArchive(head: Buffer): boolean {
  return /^ustar(?:\0| {2}\0)/.test(head.toString("latin1", ...TAR_MAGIC_RANGE));
}

/** Yields each selected data file of `inputs`. The caller must consume a source before it requests the next. */
export async function* openSources(inputs: readonly Input[], context: ReadContext): AsyncGenerator<Source> {
  const { reporter, maxBytes = Number.POSITIVE_INFINITY } = context.options;
  const allFiles: InputFile[] = [];
  for (const input of inputs) for (const file of await listFiles(input)) allFiles.push(file);
  const files = selectFiles(allFiles, context);

  const totalBytes = files.reduce((sum, { byteCount }) => sum + (byteCount ?? Number.NaN), 0) || undefined;
  let readBytes = 0;
  const reportProgress = (byteCount: number): void => {
    readBytes += byteCount;
    reporter?.progress(totalBytes ? "Reading" : "Bytes read", readBytes, totalBytes);
  };

  let decompressedBytes = 0;
  async function* enforceSizeLimit(name: string, bytes: ByteStream): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      decompressedBytes += chunk.length;
      if (decompressedBytes > maxBytes) {
        const limit = `${Math.round(maxBytes / BYTES_PER_MB)} MB`;
        throw new ViewshiftError(`${name} decompresses to more than the limit of ${limit}.`);
      }
      yield chunk;
    }
  }

  async function checkWorkbookSize(name: string, parts: Iterable<ByteStream>): Promise<void> {
    let byteCount = 0;
    for (const part of parts) {
      for await (const chunk of enforceSizeLimit(name, part)) {
        byteCount += chunk.length;
        if (byteCount <= MAX_WORKBOOK_BYTES) continue;
        const limit = `${MAX_WORKBOOK_BYTES / BYTES_PER_MB} MB`;
        throw new ViewshiftError(
          `${name} decompresses to more than the limit of ${limit} for a workbook. Save it as CSV.`,
        );
      }
    }
  }

  async function* extractZip(source: Source, depth: number): AsyncGenerator<Source> {
    const { name, path, bytes } = source;
    const { openZip } = await import("./zip.ts");
    // The list of entries is at the end of the archive, so a stream must be buffered.
    const content = path ?? (await buffer(bytes));
    using archive = await openZip(name, content);
    if (archive.files.has("xl/workbook.xml")) {
      await checkWorkbookSize(name, archive.files.values());
      return yield {
        ...source,
        bytes: path ? bytes : readChunks({ name, content: content as Buffer }),
        isWorkbook: true,
      };
    }
    // Other office documents are zip archives too.
    if (archive.files.has("[Content_Types].xml") || archive.files.has("mimetype"))
      throw createUnsupportedFormatError(name);
    const members = [...archive.files]
      .filter(([memberPath]) => !/(?:^|\/)(?:\.[^/]|__MACOSX\/)/.test(memberPath))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([memberPath, content]) => ({ name: `${name}/${memberPath}`, content, isDirectoryEntry: true }));
    for (const member of selectFiles(members, context)) {
      const memberBytes = enforceSizeLimit(name, readChunks(member));
      try {
        yield* extractSources({ name: member.name, split: member.split, bytes: memberBytes }, depth + 1);
      } finally {
        // The archive's file stays open until the stream of each member is closed.
        void memberBytes.return(undefined);
      }
    }
  }

  async function* extractSources(source: Omit<Source, "head">, depth: number): AsyncGenerator<Source> {
    const { name, split } = source;
    if (depth > MAX_NESTING_DEPTH) {
      throw new ViewshiftError(
        `${name} has more than ${MAX_NESTING_DEPTH} layers of compression or archives. Extract it first.`,
      );
    }
    const { head, bytes } = await peekStream(source.bytes, HEAD_BYTES);
    const decompressed = tryDecompress(name, head, bytes);
    if (decompressed)
      return yield* extractSources({ name, split, bytes: enforceSizeLimit(name, decompressed) }, depth + 1);
    const transcoded = tryTranscode(name, head, bytes);
    if (transcoded) return yield { name, split, ...(await peekStream(transcoded, HEAD_BYTES)) };
    if (ZIP_MAGIC_NUMBER.test(getMagicNumber(head))) return yield* extractZip({ ...source, head, bytes }, depth);
    if (!isTarArchive(head)) return yield { ...source, head, bytes };
    for await (const member of readTarMembers(name, bytes, context)) {
      const memberSplit = parseCorpusFileName(member.name).split;
      yield* extractSources({ name: member.name, split: memberSplit, bytes: readChunks(member) }, depth + 1);
    }
  }

  for (const file of files) {
    const { name, byteCount, split } = file;
    const bytes = readChunks(file, reportProgress);
    try {
      yield* extractSources({ name, split, bytes, path: byteCount === undefined ? undefined : name }, 0);
    } finally {
      // Closes the file if the consumer stopped early. Awaiting this would block on a pending read from a pipe.
      void bytes.return(undefined);
    }
  }
}
