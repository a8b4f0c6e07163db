import type { Feeds, TensorData } from "../../autodiff/compile.ts";
import { range, sum } from "../../utils/arrays.ts";
import { type Example, FIELDS, type FieldName } from "./inputs.ts";

/** Copies one quantized embedding as 32-bit words, and returns a factor for its scale. Dropout implements this. */
export type RowCopier = (
  source: Int32Array,
  sourceOffset: number,
  target: Int32Array,
  targetOffset: number,
  length: number,
) => number;

const copyRow: RowCopier = (source, sourceOffset, target, targetOffset, length) => {
  for (let i = 0; i < length; i++) target[targetOffset + i] = source[sourceOffset + i];
  return 1;
};

const MAX_LANE_COUNT = 64;
/** Another lane is added once the texts fill at least `1 - LANE_ROUNDING` of it. */
const LANE_ROUNDING = 0.2;
const MIN_BUFFER_BYTES = 64;

interface PackedLayout {
  stepCount: number;
  laneCount: number;
  /** The row of each text's first sentence. Consecutive sentences are `laneCount` rows apart. */
  startRows: number[];
}

/** Packs texts into lanes, longest first into the shortest lane, so that the GRU runs with almost no padding. */
function packSequences(lengths: number[]): PackedLayout {
  const order = range(lengths.length).sort((a, b) => lengths[b] - lengths[a]);
  const laneCount = Math.min(MAX_LANE_COUNT, Math.floor(sum(lengths) / lengths[order[0]] + LANE_ROUNDING));
  const laneLengths = new Array<number>(laneCount).fill(0);
  const startRows = new Array<number>(lengths.length);
  for (const textIndex of order) {
    let lane = 0;
    for (let other = 1; other < laneCount; other++) if (laneLengths[other] < laneLengths[lane]) lane = other;
    startRows[textIndex] = laneLengths[lane] * laneCount + lane;
    laneLengths[lane] += lengths[textIndex];
  }
  return { stepCount: Math.max(...laneLengths), laneCount, startRows };
}

type TypedArrayClass<T> = { new (buffer: ArrayBuffer, offset: number, length: number): T; BYTES_PER_ELEMENT: number };

/** Reusable buffers by name. Each batch overwrites the arrays of the previous one. */
export class BufferPool {
  readonly #buffers = new Map<string, ArrayBuffer>();

  getArray<T>(name: string, ArrayType: TypedArrayClass<T>, length: number): T {
    const byteLength = length * ArrayType.BYTES_PER_ELEMENT;
    let buffer = this.#buffers.get(name);
    if (!buffer || buffer.byteLength < byteLength) {
      buffer = new ArrayBuffer(Math.max(MIN_BUFFER_BYTES, byteLength, 2 * (buffer?.byteLength ?? 0)));
      this.#buffers.set(name, buffer);
    }
    return new ArrayType(buffer, 0, length);
  }
}

const toWords = (bytes: Int8Array): Int32Array => new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);

type SentenceFeeds = { feeds: Feeds; packedRows?: Int32Array[] };

/** Returns the only part itself, or else a copy of all parts in the pool's buffer `name`. */
function concatenate<T extends TensorData["data"]>(
  parts: T[],
  name: string,
  ArrayType: TypedArrayClass<T>,
  pool: BufferPool,
): T {
  if (parts.length === 1) return parts[0];
  const data = pool.getArray(name, ArrayType, sum(parts.map(({ length }) => length)));
  let start = 0;
  for (const part of parts) {
    data.set(part, start);
    start += part.length;
  }
  return data;
}

/** Without a GRU or dropout, the embeddings need neither packing nor a copy per row. */
function concatenateSentences(examples: readonly Example[], pool: BufferPool): SentenceFeeds {
  const vectors = concatenate(
    examples.map(({ vectors }) => vectors),
    "vectors",
    Int8Array,
    pool,
  );
  const scales = concatenate(
    examples.map(({ scales }) => scales),
    "scales",
    Float32Array,
    pool,
  );
  const feeds = {
    vectors: { data: vectors, dims: [scales.length, vectors.length / scales.length] },
    scales: { data: scales, dims: [scales.length, 1] },
  };
  return { feeds };
}

/** `packedRows[e][i]` is the batch row of sentence `i` of example `e`. */
function packSentences(
  examples: readonly Example[],
  pool: BufferPool,
  getRowCopier: (exampleIndex: number) => RowCopier = () => copyRow,
): SentenceFeeds {
  const { stepCount, laneCount, startRows } = packSequences(examples.flatMap(({ lengths }) => Array.from(lengths)));
  const rowCount = stepCount * laneCount;
  const dimension = examples[0].vectors.length / examples[0].counts.sentence;
  const vectors = pool.getArray("vectors", Int8Array, rowCount * dimension);
  // A scale of 0 masks the stale data in padding rows.
  const scales = pool.getArray("scales", Float32Array, rowCount).fill(0);
  const continues = pool.getArray("continues", Float32Array, rowCount).fill(0);
  const [target, wordCount] = [toWords(vectors), dimension / 4];

  let textIndex = 0;
  const packedRows = examples.map((example, exampleIndex) => {
    const source = toWords(example.vectors.byteOffset % 4 === 0 ? example.vectors : example.vectors.slice());
    const copyEmbedding = getRowCopier(exampleIndex);
    const rows = new Int32Array(example.counts.sentence);
    let index = 0;
    for (const length of example.lengths) {
      for (let step = 0, row = startRows[textIndex++]; step < length; step++, index++, row += laneCount) {
        rows[index] = row;
        scales[row] =
          example.scales[index] * copyEmbedding(source, index * wordCount, target, row * wordCount, wordCount);
        continues[row] = Number(step > 0);
      }
    }
    return rows;
  });
  const feeds = {
    vectors: { data: vectors, dims: [rowCount, dimension] },
    scales: { data: scales, dims: [rowCount, 1] },
    continues: { data: continues, dims: [stepCount, laneCount] },
  };
  return { feeds, packedRows };
}

/**
 * Concatenates `examples` into the feeds named in `inputNames`, and offsets their indices accordingly. The feeds of a
 * single example may share its arrays.
 */
export function collateBatch(
  examples: readonly Example[],
  inputNames: readonly string[],
  pool: BufferPool = new BufferPool(),
  getRowCopier?: (exampleIndex: number) => RowCopier,
): Feeds {
  const { feeds, packedRows } =
    getRowCopier || inputNames.includes("continues")
      ? packSentences(examples, pool, getRowCopier)
      : concatenateSentences(examples, pool);
  for (const name of inputNames.filter((name): name is FieldName => name in FIELDS)) {
    const field = FIELDS[name];
    if ("columns" in field) {
      const data = concatenate(
        examples.map((example) => example[name] as Float32Array),
        name,
        Float32Array,
        pool,
      );
      feeds[name] = { data, dims: [data.length / field.columns.length, field.columns.length] };
      continue;
    }
    const rows = field.indexes === "sentence" ? packedRows : undefined;
    const parts = examples.map((example, exampleIndex) => {
      const indices = example[name] as Int32Array;
      return rows ? indices.map((index) => rows[exampleIndex][index]) : indices;
    });
    const data = concatenate(parts, name, Int32Array, pool);
    if (!rows)
      offsetIndices(
        data,
        parts,
        examples.map(({ counts }) => counts[field.indexes]),
      );
    feeds[name] = { data, dims: [data.length] };
  }
  return feeds;
}

/** Adds to each of the concatenated `parts` in `indices` the sum of the preceding `rowCounts`. */
function offsetIndices(indices: Int32Array, parts: Int32Array[], rowCounts: number[]): void {
  for (let part = 0, start = 0, offset = 0; part < parts.length; offset += rowCounts[part++]) {
    const end = start + parts[part].length;
    if (offset > 0) for (let i = start; i < end; i++) indices[i] += offset;
    start = end;
  }
}
