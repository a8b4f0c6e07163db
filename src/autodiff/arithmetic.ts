// Element-wise operators and matrix products. In each gradient rule, `g` is the gradient of the output `y`.
import { cast, expand, isNarrowBroadcast, sumTo, transpose } from "./shapes.ts";
import { applyOperator, constant, type Dim, defineGradient, type Tensor } from "./tensor.ts";

type Operand = Tensor | number;

/** A number becomes a 1×1 matrix. ONNX Runtime broadcasts a rank-0 scalar over a column vector 30 times as slowly. */
function toTensor(x: Operand): Tensor {
  return typeof x === "number" ? constant([x], [1, 1]) : x;
}

function getBroadcastShape(a: Tensor, b: Tensor): Dim[] {
  const rank = Math.max(a.shape.length, b.shape.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [left, right] = [a.shape.at(axis - rank) ?? 1, b.shape.at(axis - rank) ?? 1];
    if (left !== 1 && right !== 1 && left !== right)
      throw new Error(`Cannot broadcast ${a.node.op} with ${b.node.op}: their sizes differ on axis ${axis}.`);
    return left === 1 ? right : left;
  });
}

function defineBinaryOperator(
  op: string,
  vjp: (g: Tensor, a: Tensor, b: Tensor, y: Tensor) => [Tensor, Tensor],
): (a: Operand, b: Operand) => Tensor {
  return (left, right) => {
    const shape = getBroadcastShape(toTensor(left), toTensor(right));
    const [a, b] = [toTensor(left), toTensor(right)].map((x) => (isNarrowBroadcast(x, shape) ? expand(x, shape) : x));
    const y = applyOperator(op, [a, b], "float32", shape);
    return defineGradient(y, [a, b], (g) =>
      vjp(g, a, b, y).map((gradient, index) => sumTo(gradient, [a, b][index].shape)),
    );
  };
}

function defineUnaryOperator(op: string, vjp: (g: Tensor, x: Tensor, y: Tensor) => Tensor): (x: Tensor) => Tensor {
  return (x) => {
    const y = applyOperator(op, [x], "float32", x.shape);
    return defineGradient(y, [x], (g) => [vjp(g, x, y)]);
  };
}

const addUnfused = defineBinaryOperator("Add", (g) => [g, g]);
export const sub = defineBinaryOperator("Sub", (g) => [g, neg(g)]);
export const mul = defineBinaryOperator("Mul", (g, a, b) => [mul(g, b), mul(g, a)]);
export const div = defineBinaryOperator("Div", (g, _, b, y) => [div(g, b), neg(div(mul(g, y), b))]);

export const neg = defineUnaryOperator("Neg", (g) => neg(g));
export const exp = defineUnaryOperator("Exp", (g, _, y) => mul(g, y));
export const log = defineUnaryOperator("Log", (g, x) => div(g, x));
export const tanh = defineUnaryOperator("Tanh", (g, _, y) => mul(g, sub(1, mul(y, y))));
export const sigmoid = defineUnaryOperator("Sigmoid", (g, _, y) => mul(g, mul(y, sub(1, y))));
export const relu = defineUnaryOperator("Relu", (g, _, y) => mul(g, applyOperator("Sign", [y], "float32", y.shape)));
/** log(1 + eˣ) */
export const softplus = defineUnaryOperator("Softplus", (g, x) => mul(g, sigmoid(x)));

/** 1 where `a` equals `b`, and 0 elsewhere. */
export function equal(a: Tensor, b: Tensor): Tensor {
  return cast(applyOperator("Equal", [a, b], "bool", getBroadcastShape(a, b)), "float32");
}

/** Returns the value of `x` and stops its gradient. */
export function detach(x: Tensor): Tensor {
  return applyOperator("Identity", [x], "float32", x.shape);
}

export function reduceSum(x: Tensor): Tensor {
  return sumTo(
    x,
    x.shape.map(() => 1),
  );
}

/** Returns the matrix product of `a` and `b`, plus `addend`. */
export function matmul(a: Tensor, b: Tensor, addend?: Tensor): Tensor {
  if (a.shape[1] !== b.shape[0])
    throw new Error(`Cannot multiply ${a.node.op} by ${b.node.op}: the inner dimensions differ.`);
  const inputs = addend ? [a, b, addend] : [a, b];
  return defineGradient(applyOperator("Gemm", inputs, "float32", [a.shape[0], b.shape[1]]), inputs, (g) => [
    matmul(g, transpose(b)),
    matmul(transpose(a), g),
    addend && sumTo(g, addend.shape),
  ]);
}

/** Fuses the addition with a preceding `Neg` or `Gemm` where possible, which saves a pass over the data. */
export function add(a: Operand, b: Operand): Tensor {
  for (const [term, otherTerm] of [
    [toTensor(a), toTensor(b)],
    [toTensor(b), toTensor(a)],
  ]) {
    const { op, inputs } = term.node;
    if (op === "Neg") return sub(otherTerm, inputs[0] as Tensor);
    if (op !== "Gemm" || inputs.length > 2 || otherTerm.shape.length !== 2) continue;
    if (getBroadcastShape(term, otherTerm).every((dim, axis) => dim === term.shape[axis]))
      return matmul(inputs[0] as Tensor, inputs[1] as Tensor, otherTerm);
  }
  return addUnfused(a, b);
}
