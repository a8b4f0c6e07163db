import { z } from "zod";
import { computeSha256 } from "#sha256";
import { Tfidf } from "../features/tfidf.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { decodeSafetensors, encodeSafetensors, getBytes, type StoredTensor } from "../utils/safetensors.ts";
import { NETWORK_ONLY } from "./settings.ts";

const FORMAT_VERSIONS = { model: 2, checkpoint: 2 };
type FileKind = keyof typeof FORMAT_VERSIONS;

export type Tensors = Record<string, StoredTensor>;

function computeChecksum(header: string, tensors: Tensors): string {
  const parts = Object.keys(tensors)
    .sort()
    .flatMap((name) => [JSON.stringify([name, tensors[name].shape]), getBytes(tensors[name].data)]);
  return computeSha256([header, ...parts]);
}

/** Encodes a safetensors file whose metadata holds `content` as JSON, a format version and a checksum. */
export function serializeWithChecksum(kind: FileKind, content: unknown, tensors: Tensors): Uint8Array {
  const header = JSON.stringify(content);
  const version = String(FORMAT_VERSIONS[kind]);
  const metadata = { format: `viewshift ${kind}`, version, header, sha256: computeChecksum(header, tensors) };
  return encodeSafetensors({ metadata, tensors });
}

export function createCorruptFileError(fileName: string, reason: string): ViewshiftError {
  return new ViewshiftError(`${fileName} is corrupt: ${reason}. Copy the file again, or retrain the model.`);
}

export function deserializeWithChecksum(
  kind: FileKind,
  bytes: Uint8Array,
  fileName: string,
): { version: number; header: unknown; tensors: Tensors } {
  const hint = `Use a ${kind} written by "viewshift train".`;
  const { metadata, tensors } = decodeSafetensors(bytes, fileName, hint);
  const { format, header = "", sha256 } = metadata;
  const version = Number(metadata.version);
  if (format !== `viewshift ${kind}`) throw new ViewshiftError(`${fileName} is not a viewshift ${kind}. ${hint}`);
  if (version > FORMAT_VERSIONS[kind]) {
    throw new ViewshiftError(
      `${fileName} has format version ${version}, and this release reads up to version ${FORMAT_VERSIONS[kind]}. Upgrade viewshift.`,
    );
  }
  if (!(Number.isInteger(version) && version >= 1)) throw createCorruptFileError(fileName, "it has no format version");
  if (sha256 !== computeChecksum(header, tensors))
    throw createCorruptFileError(fileName, "its checksum does not match");
  try {
    return { version, header: JSON.parse(header), tensors };
  } catch {
    throw createCorruptFileError(fileName, "its header is not JSON");
  }
}

const epochRecordSchema = z.object({ loss: z.number(), validationAuc: z.number().nullable() });
export type EpochRecord = z.infer<typeof epochRecordSchema>;

const headerSchema = z.object({
  kind: z.enum(["attentive", "baseline"]),
  /** Each kind of model validates these against its schema. */
  settings: z.record(z.string(), z.unknown()),
  /** Null for a model that reads no sentence embeddings. */
  encoder: z
    .object({
      name: z.string(),
      fingerprint: z.string(),
      width: z.int().min(1).max(65_536),
      prompt: z.string().optional(),
    })
    .nullable(),
  calibration: z.object({
    slope: z.number().positive(),
    intercept: z.number(),
    /** Evenly spaced quantiles of the calibrated log-odds of held-out replies. */
    quantiles: z.array(z.number()).min(2).optional(),
    /** The log-odds difference below which two replies are too close to call. */
    tieMargin: z.number().positive().optional(),
  }),
  /** The fraction of positive labels that the probabilities are calibrated to. */
  baseRate: z.number().gt(0).lt(1),
  training: z.object({
    discussions: z.int(),
    replies: z.int(),
    positives: z.int(),
    /** The AUC of the selected epoch, before any refit. Null unless the validation split has both classes. */
    validationAuc: z.number().nullable(),
    history: z.array(epochRecordSchema),
  }),
});

export type ModelHeader = z.infer<typeof headerSchema>;

/** The content of a model file. */
export interface ModelFile {
  header: ModelHeader;
  tensors: Tensors;
}

/** Validates a header, or a part of one. */
export function parseHeader<T>(schema: z.ZodType<T>, value: unknown, fileName: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path, message }] = error.issues;
  throw createCorruptFileError(fileName, `the header field "${path.join(".")}" is invalid (${message})`);
}

export function serializeModel({ header, tensors }: ModelFile): Uint8Array {
  return serializeWithChecksum("model", header, tensors);
}

export function deserializeModel(bytes: Uint8Array, fileName: string): ModelFile {
  const { version, tensors, ...content } = deserializeWithChecksum("model", bytes, fileName);
  const header = parseHeader(headerSchema, content.header, fileName);
  if (version === 1 && header.kind === "attentive") Object.assign(header.settings, structuredClone(NETWORK_ONLY));
  return { header, tensors };
}

export function toFloatTensor(data: Float32Array, shape: number[] = [data.length]): StoredTensor {
  return { shape, data };
}

/** Stores one string per line, so no string may contain a newline. */
export function toStringTensor(strings: Iterable<string>): StoredTensor {
  const data = new TextEncoder().encode([...strings].map((text) => `${text}\n`).join(""));
  return { shape: [data.length], data };
}

export function toJsonTensor(value: unknown): StoredTensor {
  return toStringTensor([JSON.stringify(value)]);
}

/** Reads a file's tensors, and throws if one is missing or has an unexpected type or length. */
export class TensorReader {
  readonly #tensors: Tensors;
  readonly #fileName: string;

  constructor(tensors: Tensors, fileName: string) {
    this.#tensors = tensors;
    this.#fileName = fileName;
  }

  readFloats(name: string, length: number): Float32Array {
    const data = this.#tensors[name]?.data;
    if (data instanceof Float32Array && data.length === length && data.every(Number.isFinite)) return data;
    throw createCorruptFileError(this.#fileName, `the tensor "${name}" must hold ${length} finite float32 values`);
  }

  readInt8(name: string, length: number): Int8Array {
    const data = this.#tensors[name]?.data;
    if (data instanceof Int8Array && data.length === length) return data;
    throw createCorruptFileError(this.#fileName, `the tensor "${name}" must hold ${length} int8 values`);
  }

  /** Reads a tensor written by `toJsonTensor`. */
  readJson<T>(name: string, schema: z.ZodType<T>): T {
    try {
      return schema.parse(JSON.parse(this.readStrings(name)[0]));
    } catch {
      throw createCorruptFileError(this.#fileName, `the tensor "${name}" does not hold the expected JSON`);
    }
  }

  readStrings(name: string): string[] {
    const data = this.#tensors[name]?.data;
    if (!(data instanceof Uint8Array))
      throw createCorruptFileError(this.#fileName, `the tensor "${name}" must hold text`);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(data).split("\n").slice(0, -1);
  }
}

export function serializeTfidf({ terms, idf }: Tfidf): Tensors {
  return { "vocabulary.ngrams": toStringTensor(terms), "vocabulary.idf": toFloatTensor(idf) };
}

export function deserializeTfidf(reader: TensorReader): Tfidf {
  const terms = reader.readStrings("vocabulary.ngrams");
  return new Tfidf(terms, reader.readFloats("vocabulary.idf", terms.length));
}

const POST_HASHES_TENSOR = "training.posts";
/** A float32 holds a 24-bit integer exactly, so each 48-bit hash is stored as two. */
const HALF_HASH_RANGE = 2 ** 24;

export function serializePostHashes(hashes: Iterable<number>): Tensors {
  const halves = [...hashes].flatMap((hash) => [hash % HALF_HASH_RANGE, Math.floor(hash / HALF_HASH_RANGE)]);
  return { [POST_HASHES_TENSOR]: toFloatTensor(Float32Array.from(halves)) };
}

/** Version-1 files have no hashes. */
export function deserializePostHashes(tensors: Tensors): number[] {
  const halves = tensors[POST_HASHES_TENSOR]?.data ?? [];
  return Array.from(
    { length: halves.length >> 1 },
    (_, index) => halves[2 * index] + halves[2 * index + 1] * HALF_HASH_RANGE,
  );
}
