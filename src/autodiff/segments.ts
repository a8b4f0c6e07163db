// Reductions over ragged data without padding: row `r` of a matrix belongs to segment `ids[r]`.
import { range } from "../utils/arrays.ts";
import { add, detach, equal, exp, log, matmul, mul, sub } from "./arithmetic.ts";
import {
  cast,
  concat,
  expand,
  getColumnCount,
  MAX_NARROW_COLUMN_COUNT,
  multiplyDims,
  reshape,
  rowIndices,
  split,
  zeros,
} from "./shapes.ts";
import {
  applyOperator,
  constant,
  type Dim,
  defineGradient,
  type ElementType,
  type Indices,
  type Tensor,
} from "./tensor.ts";

/** Near the lowest finite float32. */
const MAX_REDUCTION_IDENTITY = -3e38;

export interface Segments {
  ids: Indices;
  count: Dim;
}

/** Row `r` of the result is row `ids[r]` of `x`. */
export function gather<Type extends ElementType>(x: Tensor<Type>, ids: Indices): Tensor<Type> {
  if (x.type !== "float32") return gatherNoGradient(x, ids);
  const source = x as Tensor;
  const y = gatherColumns(source, ids);
  return defineGradient(y, [source], (g) => [scatterRows(g, { ids, count: x.shape[0] }, "add")]) as Tensor<Type>;
}

function gatherNoGradient<Type extends ElementType>(x: Tensor<Type>, ids: Indices): Tensor<Type> {
  const op = x.shape.length === 1 ? "GatherElements" : "Gather";
  return applyOperator(op, [x, ids], x.type, [ids.shape[0], ...x.shape.slice(1)]);
}

/** Gathers a narrow matrix one column at a time, since Gather costs ten times as much per row as GatherElements. */
function gatherColumns(x: Tensor, ids: Indices): Tensor {
  const columnCount = getColumnCount(x);
  if (columnCount > MAX_NARROW_COLUMN_COUNT) return gatherNoGradient(x, ids);
  const columns = split(x, new Array(columnCount).fill(1));
  return concat(
    columns.map((column) => reshape(gatherNoGradient(reshape(column, [x.shape[0]]), ids), [ids.shape[0], 1])),
  );
}

type Reduction = "add" | "max";

function createAccumulator(x: Tensor, count: Dim, reduction: Reduction): Tensor {
  const accumulator = zeros([count, getColumnCount(x)]);
  return reduction === "max" ? add(accumulator, MAX_REDUCTION_IDENTITY) : accumulator;
}

/** Reduces the rows of each segment. For "max", each segment must have at least one row. */
function scatterElements(x: Tensor, { ids, count }: Segments, reduction: Reduction): Tensor {
  const accumulator = createAccumulator(x, count, reduction);
  const indices = expand(reshape(ids, [ids.shape[0], 1]), x.shape);
  return applyOperator("ScatterElements", [accumulator, indices, x], "float32", accumulator.shape, { reduction });
}

/**
 * Equals `scatterElements`, and is faster on several columns. ScatterND is correct only on one thread, so only
 * gradients, which are never exported, may use this.
 */
function scatterRows(x: Tensor, { ids, count }: Segments, reduction: Reduction): Tensor {
  if (getColumnCount(x) === 1) return scatterElements(x, { ids, count }, reduction);
  const accumulator = createAccumulator(x, count, reduction);
  const indices = reshape(cast(ids, "int64"), [ids.shape[0], 1]);
  return applyOperator("ScatterND", [accumulator, indices, x], "float32", accumulator.shape, { reduction });
}

export function segmentSum(x: Tensor, segments: Segments): Tensor {
  return defineGradient(scatterElements(x, segments, "add"), [x], (g) => [gather(g, segments.ids)]);
}

/** The column-wise maximum within each segment, which must have at least one row. */
export function segmentMaxNoGradient(x: Tensor, segments: Segments): Tensor {
  return scatterElements(x, segments, "max");
}

/** log softmax(x) within each segment. */
export function segmentLogSoftmax(x: Tensor, segments: Segments): Tensor {
  const shifted = sub(x, gather(segmentMaxNoGradient(x, segments), segments.ids));
  return sub(shifted, gather(log(segmentSum(exp(shifted), segments)), segments.ids));
}

/** Takes a tensor with one row per candidate, and selects the rows of the candidates being evaluated. */
export type RowSelector = <Type extends ElementType>(x: Tensor<Type>) => Tensor<Type>;

/**
 * Returns the column-wise maximum, within each segment, of the result of `computeCandidates`, which must treat rows
 * independently. Only the argmax rows have a gradient, so the backward pass recomputes just those rows.
 */
export function segmentMax(computeCandidates: (selectRows: RowSelector) => Tensor, segments: Segments): Tensor {
  const candidates = computeCandidates((x) => x);
  const columnCount = getColumnCount(candidates);
  const maxima = segmentMaxNoGradient(candidates, segments);

  const isMaximum = equal(candidates, gather(maxima, segments.ids));
  const argMaxIndices = cast(scatterRows(mul(isMaximum, rowIndices(candidates.shape[0])), segments, "max"), "int32");
  const flatIndices = reshape(argMaxIndices, [multiplyDims(segments.count, columnCount)]);
  const argMaxRows = reshape(
    computeCandidates((x) => gather(x, flatIndices)),
    [segments.count, columnCount * columnCount],
  );
  // Each segment now has a square matrix whose row k is the argmax row of column k. Its diagonal holds the maxima.
  const diagonalSelector = range(columnCount * columnCount).flatMap((row) =>
    range(columnCount).map((column) => Number(row === column * columnCount + column)),
  );
  const recomputed = matmul(argMaxRows, constant(diagonalSelector, [columnCount * columnCount, columnCount]));
  return defineGradient(detach(maxima), [recomputed], (g) => [g]);
}
