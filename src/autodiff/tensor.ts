// Symbolic tensors and the expression graph that connects them.
import type { ElementType } from "../runtime/onnx-builder.ts";

export type { ElementType };

/** A static size, or a one-element tensor that holds a dynamic size. */
export type Dim = number | Tensor<"int64">;

/** A symbolic value. Creating one adds a node to the graph and computes nothing. */
export interface Tensor<Type extends ElementType = "float32"> {
  readonly node: Node;
  readonly type: Type;
  readonly shape: readonly Dim[];
}

export type AnyTensor = Tensor<ElementType>;
export type Indices = Tensor<"int32">;

/** A nested graph, such as the body of a scan. */
export interface Subgraph {
  inputs: AnyTensor[];
  outputs: AnyTensor[];
}

/** An ONNX operator, or a leaf whose `op` is `Input` or `Constant`. */
export interface Node {
  readonly op: string;
  readonly inputs: readonly AnyTensor[];
  readonly outputs: AnyTensor[];
  readonly attributes: Record<string, number | string | number[] | Subgraph>;
  /** Undefined if the node is not differentiable. */
  derivative?: Derivative;
}

export interface Derivative {
  /** The tensors that the node is differentiated with respect to. */
  sources: readonly Tensor[];
  /** The vector-Jacobian product: maps the gradients of the node's outputs to the gradients of `sources`. */
  vjp(outputGradients: (Tensor | undefined)[]): (Tensor | undefined)[];
}

export function addOutput<Type extends ElementType>(node: Node, type: Type, shape: readonly Dim[]): Tensor<Type> {
  const output = { node, type, shape };
  node.outputs.push(output);
  return output;
}

/** Applies the ONNX operator `op`. The caller declares the `type` and `shape` of its single output. */
export function applyOperator<Type extends ElementType>(
  op: string,
  inputs: readonly AnyTensor[],
  type: Type,
  shape: readonly Dim[],
  attributes: Node["attributes"] = {},
): Tensor<Type> {
  return addOutput({ op, inputs, outputs: [], attributes }, type, shape);
}

/** Sets the vector-Jacobian product of the single-output node that computes `output`, and returns `output`. */
export function defineGradient(
  output: Tensor,
  sources: readonly Tensor[],
  vjp: (gradient: Tensor) => (Tensor | undefined)[],
): Tensor {
  output.node.derivative = { sources, vjp: ([gradient]) => vjp(gradient as Tensor) };
  return output;
}

export function input<Type extends ElementType>(name: string, type: Type, shape: readonly Dim[]): Tensor<Type> {
  return applyOperator("Input", [], type, shape, { name });
}

export function constant(values: number[], shape: number[] = [values.length]): Tensor {
  return applyOperator("Constant", [], "float32", shape, { values });
}

export function int64Constant(values: number[]): Tensor<"int64"> {
  return applyOperator("Constant", [], "int64", [values.length], { values });
}

/**
 * Returns a function that declares inputs with named dynamic dimensions. At run time, each named dimension takes its
 * size from the first input that was declared with it.
 */
export function createInputFactory(): <Type extends ElementType>(
  name: string,
  type: Type,
  ...shape: (string | number)[]
) => Tensor<Type> {
  const namedDims = new Map<string, Dim>();
  return (name, type, ...declaredShape) => {
    const shape: Dim[] = [];
    const tensor = input(name, type, shape);
    for (const [axis, size] of declaredShape.entries()) {
      if (typeof size === "string" && !namedDims.has(size)) {
        namedDims.set(size, applyOperator("Shape", [tensor], "int64", [1], { start: axis, end: axis + 1 }));
      }
      shape.push(typeof size === "string" ? (namedDims.get(size) as Dim) : size);
    }
    return tensor;
  };
}

/** Returns the nodes reachable from `roots` through `getDependencies`, each after its dependencies. */
export function sortTopologically(
  roots: readonly AnyTensor[],
  getDependencies: (node: Node) => readonly AnyTensor[],
): Node[] {
  const visited = new Set<Node>();
  const sorted: Node[] = [];
  const visitTensor = ({ node }: AnyTensor): void => {
    if (visited.has(node)) return;
    visited.add(node);
    getDependencies(node).forEach(visitTensor);
    sorted.push(node);
  };
  roots.forEach(visitTensor);
  return sorted;
}

/**
 * Returns the subgraph's input nodes, followed in topological order by the nodes that depend on them. Its other nodes
 * are loop-invariant, and are hoisted into the enclosing graph.
 */
export function getSubgraphNodes({ inputs, outputs }: Subgraph): Set<Node> {
  const inputNodes = new Set(inputs.map(({ node }) => node));
  const subgraphNodes = new Set(inputNodes);
  for (const node of sortTopologically(outputs, (node) => (inputNodes.has(node) ? [] : node.inputs))) {
    if (node.inputs.some((tensor) => subgraphNodes.has(tensor.node))) subgraphNodes.add(node);
  }
  return subgraphNodes;
}

/** Returns the inputs of `node`, followed by the tensors that its body captures from the enclosing graph. */
export function getOperands(node: Node): readonly AnyTensor[] {
  const body = node.attributes.body as Subgraph | undefined;
  if (!body) return node.inputs;
  const bodyNodes = getSubgraphNodes(body);
  const bodyOperands = [...bodyNodes].flatMap((inner) => (body.inputs.includes(inner.outputs[0]) ? [] : inner.inputs));
  return [...node.inputs, ...new Set(bodyOperands.filter((tensor) => !bodyNodes.has(tensor.node)))];
}
