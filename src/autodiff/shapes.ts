// Operators that create tensors or change their shape. In each gradient rule, `g` is the gradient of the output.
import { DATA_TYPES } from "../runtime/onnx-builder.ts";
import { sum } from "../utils/arrays.ts";
import {
  type AnyTensor,
  addOutput,
  applyOperator,
  constant,
  type Dim,
  defineGradient,
  type ElementType,
  int64Constant,
  type Node,
  type Tensor,
} from "./tensor.ts";

/** On matrices with at most this many columns, ONNX Runtime's overhead per row exceeds the arithmetic. */
export const MAX_NARROW_COLUMN_COUNT = 4;

function toDimTensor(dim: Dim): Tensor<"int64"> {
  return typeof dim === "number" ? int64Constant([dim]) : dim;
}

function toShapeTensor(shape: readonly Dim[]): Tensor<"int64"> {
  return applyOperator("Concat", shape.map(toDimTensor), "int64", [shape.length], { axis: 0 });
}

export function multiplyDims(a: Dim, b: Dim): Dim {
  return applyOperator("Mul", [toDimTensor(a), toDimTensor(b)], "int64", [1]);
}

export function getColumnCount(x: AnyTensor): number {
  return x.shape.at(-1) as number;
}

export function cast<Type extends ElementType>(x: AnyTensor, type: Type): Tensor<Type> {
  return applyOperator("Cast", [x], type, x.shape, { to: DATA_TYPES[type] });
}

/** Multiplies each row of `values` by the same row of the column vector `scales`. It has no gradient. */
export function dequantize(values: Tensor<"int8">, scales: Tensor): Tensor {
  const inputs = [values, reshape(scales, [scales.shape[0]])];
  // Without the Reshape, which copies nothing, ONNX Runtime would repeat DequantizeLinear for each of its consumers.
  return reshape(applyOperator("DequantizeLinear", inputs, "float32", values.shape, { axis: 0 }), values.shape);
}

export function zeros(shape: readonly Dim[]): Tensor {
  return applyOperator("ConstantOfShape", [toShapeTensor(shape)], "float32", shape);
}

/** Returns the float32 column vector [0, 1, …, rowCount - 1]. */
export function rowIndices(rowCount: Dim): Tensor {
  const end = applyOperator("Squeeze", [cast(toDimTensor(rowCount), "float32")], "float32", []);
  const indices = applyOperator("Range", [constant([0], []), end, constant([1], [])], "float32", [rowCount]);
  return reshape(indices, [rowCount, 1]);
}

export function reshape<Type extends ElementType>(x: Tensor<Type>, shape: readonly Dim[]): Tensor<Type> {
  // Reshape infers one size that is given as -1, which makes the shape a constant.
  const sizes = shape.map((dim) => (typeof dim === "number" ? dim : -1));
  const target = sizes.filter((size) => size < 0).length > 1 ? toShapeTensor(shape) : int64Constant(sizes);
  const y = applyOperator("Reshape", [x, target], x.type, shape, { allowzero: 1 });
  if (x.type === "float32") defineGradient(y as Tensor, [x as Tensor], (g) => [reshape(g, x.shape)]);
  return y;
}

export function transpose(x: Tensor): Tensor {
  return defineGradient(applyOperator("Transpose", [x], "float32", x.shape.toReversed()), [x], (g) => [transpose(g)]);
}

/**
 * Whether `x` is a column vector that is broadcast to only a few columns. ONNX Runtime broadcasts it row by row,
 * so concatenating copies of it is ten times as fast.
 */
export function isNarrowBroadcast(x: AnyTensor, [rowCount, columnCount]: readonly Dim[]): boolean {
  const isColumnVector = typeof rowCount !== "number" && x.shape[0] === rowCount && x.shape[1] === 1;
  return isColumnVector && typeof columnCount === "number" && columnCount <= MAX_NARROW_COLUMN_COUNT;
}

/** Broadcasts `x` to `shape`. */
export function expand<Type extends ElementType>(x: Tensor<Type>, shape: readonly Dim[]): Tensor<Type> {
  if (shape.every((dim, axis) => dim === x.shape[axis])) return x;
  const y = isNarrowBroadcast(x, shape)
    ? applyOperator("Concat", new Array(shape[1] as number).fill(x), x.type, shape, { axis: 1 })
    : applyOperator("Expand", [x, toShapeTensor(shape)], x.type, shape);
  if (x.type === "float32") defineGradient(y as Tensor, [x as Tensor], (g) => [sumTo(g, x.shape)]);
  return y;
}

/** Sums over each axis that is missing from `shape` or has size 1 in it. This is the gradient of broadcasting. */
export function sumTo(x: Tensor, shape: readonly Dim[]): Tensor {
  const leadingAxisCount = x.shape.length - shape.length;
  const paddedShape = x.shape.map((_, axis) => shape[axis - leadingAxisCount] ?? 1);
  const axes = x.shape.flatMap((dim, axis) => (paddedShape[axis] === 1 && dim !== 1 ? [axis] : []));
  let summed = x;
  if (axes.length > 0) {
    summed = applyOperator("ReduceSum", [x, int64Constant(axes)], "float32", paddedShape);
    defineGradient(summed, [x], (g) => [expand(g, x.shape)]);
  }
  return leadingAxisCount === 0 ? summed : reshape(summed, shape);
}

/** Concatenates matrices along the column axis. */
export function concat(parts: Tensor[]): Tensor {
  if (parts.length === 1) return parts[0];
  const columnCounts = parts.map(getColumnCount);
  const shape = [parts[0].shape[0], sum(columnCounts)];
  return defineGradient(applyOperator("Concat", parts, "float32", shape, { axis: 1 }), parts, (g) =>
    split(g, columnCounts),
  );
}

/** Splits a matrix along the column axis. */
export function split(x: Tensor, columnCounts: number[]): Tensor[] {
  if (columnCounts.length === 1) return [x];
  const node: Node = { op: "Split", inputs: [x, int64Constant(columnCounts)], outputs: [], attributes: { axis: 1 } };
  const parts = columnCounts.map((columnCount) => addOutput(node, "float32", [x.shape[0], columnCount]));
  node.derivative = {
    sources: [x],
    vjp: (gradients) => [concat(parts.map((part, index) => gradients[index] ?? zeros(part.shape)))],
  };
  return parts;
}
