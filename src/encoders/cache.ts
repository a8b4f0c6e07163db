// Caches a transformer's sentence vectors, on disk or in memory, keyed by a hash of the sentence.
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { ensureDirectory } from "../utils/files.ts";
import { sha256 } from "../utils/hashing.ts";
import { getBytes } from "../utils/safetensors.ts";
import { getRow } from "../utils/vector-math.ts";
import type { EncoderIdentity, EncoderOptions } from "./encoder.ts";
import { getVectorCacheDirectory } from "./paths.ts";

export type Precision = "int8" | "half" | "full";

const KEY_BYTES = 16;
const CHECKSUM_BYTES = 4;
const SLOTS_PER_BUCKET = 32;
const FIRST_LEVEL_BUCKET_COUNT = 128;
const EMPTY_KEY = Buffer.alloc(KEY_BYTES);

const MIN_FREE_DISK_BYTES = 2 ** 29;
const MAX_MEMORY_CACHE_FLOATS = 2 ** 23;
const OWNER_ONLY_MODE = 0o700;
/** The unit of `Stats.blocks`. */
const STAT_BLOCK_BYTES = 512;
/** Captures the fingerprint, the precision and the dimension. */
const FILE_NAME_PATTERN = /^([0-9a-f]{16})-(int8|half|full)-(\d+)\.vectors$/;

function computeKey(sentence: string): Buffer {
  return sha256(sentence).subarray(0, KEY_BYTES);
}

/**
 * A hash table in a sparse file, with no lock, header or in-memory index.
 *
 * A bucket is `SLOTS_PER_BUCKET` keys followed by as many records. A record is a vector and a CRC-32 of its key and
 * vector. Buckets are grouped into levels, each twice the size of the previous one. A key is inserted at the first level
 * where its bucket has an empty slot, so entries never move. A crash, a concurrent writer or disk corruption can only
 * invalidate a checksum, which is then a cache miss.
 *
 * Network file systems publish writes when a file is closed, so an instance should be short-lived.
 */
class DiskHashTable implements Disposable {
  readonly #descriptor: number;
  readonly #bucketKeys = Buffer.alloc(SLOTS_PER_BUCKET * KEY_BYTES);
  readonly #record: Buffer;
  /** A view of `#record` without its checksum. */
  readonly #vectorBytes: Buffer;
  readonly #bucketByteLength: number;

  constructor(path: string, dimension: number, access: "read" | "write") {
    this.#record = Buffer.alloc(dimension * Float32Array.BYTES_PER_ELEMENT + CHECKSUM_BYTES);
    this.#vectorBytes = this.#record.subarray(0, -CHECKSUM_BYTES);
    this.#bucketByteLength = this.#bucketKeys.length + SLOTS_PER_BUCKET * this.#record.length;
    this.#descriptor = openSync(path, access === "read" ? constants.O_RDONLY : constants.O_RDWR | constants.O_CREAT);
  }

  /** Copies the entry into `vector` and returns true, unless it is missing or corrupt. */
  get(key: Buffer, vector: Float32Array): boolean {
    const { isPresent, recordOffset } = this.#locateEntry(key);
    if (!isPresent) return false;
    this.#readBytes(this.#record, recordOffset);
    if (this.#record.readUInt32LE(this.#vectorBytes.length) !== this.#computeChecksum(key)) return false;
    getBytes(vector).set(this.#vectorBytes);
    return true;
  }

  set(key: Buffer, vector: Float32Array): void {
    this.#vectorBytes.set(getBytes(vector));
    this.#record.writeUInt32LE(this.#computeChecksum(key), this.#vectorBytes.length);
    const { keyOffset, recordOffset } = this.#locateEntry(key);
    // Writing the key first minimizes the interval in which another writer can choose the same slot.
    writeSync(this.#descriptor, key, 0, KEY_BYTES, keyOffset);
    writeSync(this.#descriptor, this.#record, 0, this.#record.length, recordOffset);
  }

  countEntries(): number {
    let entryCount = 0;
    for (let offset = 0, { size } = fstatSync(this.#descriptor); offset < size; offset += this.#bucketByteLength) {
      this.#readBytes(this.#bucketKeys, offset);
      const emptySlot = this.#findSlot(EMPTY_KEY);
      entryCount += emptySlot < 0 ? SLOTS_PER_BUCKET : emptySlot;
    }
    return entryCount;
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }

  /** Bytes past the end of the file are read as zeros. */
  #readBytes(buffer: Buffer, fileOffset: number): void {
    buffer.fill(0, readSync(this.#descriptor, buffer, 0, buffer.length, fileOffset));
  }

  /** Returns the index of `key` in `#bucketKeys`, or -1. */
  #findSlot(key: Buffer): number {
    let offset = this.#bucketKeys.indexOf(key);
    while (offset > 0 && offset % KEY_BYTES !== 0) offset = this.#bucketKeys.indexOf(key, offset + 1);
    return offset < 0 ? -1 : offset / KEY_BYTES;
  }

  /** Returns the file offsets of the entry for `key`, or of the empty slot where it would be inserted. */
  #locateEntry(key: Buffer): { isPresent: boolean; keyOffset: number; recordOffset: number } {
    for (let bucketCount = FIRST_LEVEL_BUCKET_COUNT; ; bucketCount *= 2) {
      const levelStart = bucketCount - FIRST_LEVEL_BUCKET_COUNT;
      const bucketOffset = (levelStart + (key.readUInt32LE() % bucketCount)) * this.#bucketByteLength;
      this.#readBytes(this.#bucketKeys, bucketOffset);
      const matchingSlot = this.#findSlot(key);
      const slot = matchingSlot >= 0 ? matchingSlot : this.#findSlot(EMPTY_KEY);
      if (slot < 0) continue;
      return {
        isPresent: matchingSlot >= 0,
        keyOffset: bucketOffset + slot * KEY_BYTES,
        recordOffset: bucketOffset + this.#bucketKeys.length + slot * this.#record.length,
      };
    }
  }

  #computeChecksum(key: Buffer): number {
    return crc32(this.#vectorBytes, crc32(key));
  }
}

/** In both methods, `indices` selects from `sentences`, and `vectors` is a matrix with one row per sentence. */
interface VectorCache {
  /** Copies the cached vectors into `vectors`, and returns the indices of the cache misses. */
  readVectors(sentences: readonly string[], indices: number[], vectors: Float32Array): number[];
  writeVectors(sentences: readonly string[], indices: number[], vectors: Float32Array): void;
}

function createMemoryCache(dimension: number): VectorCache {
  const entries = new LRUCache<string, Float32Array>({ max: Math.ceil(MAX_MEMORY_CACHE_FLOATS / dimension) });
  return {
    readVectors: (sentences, indices, vectors) =>
      indices.filter((index) => {
        const vector = entries.get(computeKey(sentences[index]).toString("hex"));
        if (vector) vectors.set(vector, index * dimension);
        return !vector;
      }),
    writeVectors(sentences, indices, vectors) {
      for (const index of indices)
        entries.set(computeKey(sentences[index]).toString("hex"), getRow(vectors, index, dimension).slice());
    },
  };
}

/** The sidecar file contains the encoder's name. */
function getSidecarPath(path: string): string {
  return `${path}.name`;
}

function createDiskCache(
  path: string,
  { name, width }: EncoderIdentity,
  onError: (error: unknown) => void,
): VectorCache {
  return {
    readVectors(sentences, indices, vectors) {
      if (!existsSync(path)) return indices;
      try {
        using table = new DiskHashTable(path, width, "read");
        return indices.filter((index) => !table.get(computeKey(sentences[index]), getRow(vectors, index, width)));
      } catch (error) {
        onError(error);
        return indices;
      }
    },
    writeVectors(sentences, indices, vectors) {
      try {
        if (!existsSync(path)) {
          ensureDirectory(dirname(path), OWNER_ONLY_MODE);
          writeFileSync(getSidecarPath(path), name);
        }
        const { bavail, bsize } = statfsSync(dirname(path));
        if (bavail * bsize < MIN_FREE_DISK_BYTES)
          throw new Error(`less than ${MIN_FREE_DISK_BYTES / 2 ** 20} MiB of disk space is free`);
        using table = new DiskHashTable(path, width, "write");
        for (const index of indices) table.set(computeKey(sentences[index]), getRow(vectors, index, width));
      } catch (error) {
        onError(error);
      }
    },
  };
}

/** Opens one encoder's cache. Each precision has a separate file, so that results do not depend on earlier runs. */
export function openCache(
  identity: EncoderIdentity,
  precision: Precision,
  { cache = true, reporter }: EncoderOptions,
): VectorCache {
  const directory = cache ? getVectorCacheDirectory() : undefined;
  if (directory === undefined) return createMemoryCache(identity.width);
  const path = join(directory, `${identity.fingerprint}-${precision}-${identity.width}.vectors`);
  let isErrorReported = false;
  return createDiskCache(path, identity, (error) => {
    const details = `the cache in ${directory}: ${getErrorMessage(error)}. Set VIEWSHIFT_CACHE to another directory.`;
    if (cache === "required") throw new ViewshiftError(`Cannot use ${details}`);
    if (!isErrorReported) reporter?.note(`Continuing without ${details}`);
    isErrorReported = true;
  });
}

/** One record of the output of `viewshift embed --show-cache`. */
export interface CacheFile {
  path: string;
  /** The name with which the encoder was first opened. */
  encoder: string;
  fingerprint: string;
  precision: Precision;
  width: number;
  /** The number of cached sentences. */
  sentences: number;
  /** The allocated size, which for a sparse file is less than its length. */
  bytes: number;
}

/** Lists the cache files in `directory`, ignoring any other files. */
export function listCacheFiles(directory: string): CacheFile[] {
  return (existsSync(directory) ? readdirSync(directory).sort() : []).flatMap((fileName) => {
    const [, fingerprint, precision, width] = FILE_NAME_PATTERN.exec(fileName) ?? [];
    if (!fingerprint) return [];
    const path = join(directory, fileName);
    using table = new DiskHashTable(path, Number(width), "read");
    return {
      path,
      encoder: existsSync(getSidecarPath(path)) ? readFileSync(getSidecarPath(path), "utf8") : "",
      fingerprint,
      precision: precision as Precision,
      width: Number(width),
      sentences: table.countEntries(),
      bytes: statSync(path).blocks * STAT_BLOCK_BYTES,
    };
  });
}

export function removeCacheFile({ path }: CacheFile): void {
  for (const filePath of [path, getSidecarPath(path)]) rmSync(filePath, { force: true });
}
