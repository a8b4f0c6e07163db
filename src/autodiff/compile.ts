// Compiles expression graphs into ONNX Runtime sessions.
import { createSession } from "#runtime";
import type { RuntimeKind } from "../runtime/runtime.ts";
import { computeGradients } from "./gradients.ts";
import { type GraphSpec, toOnnx } from "./onnx.ts";
import { type AnyTensor, getOperands, input, type Node, sortTopologically, type Tensor } from "./tensor.ts";

export interface TensorData<Data = Float32Array | Int32Array | Int8Array> {
  data: Data;
  dims: readonly number[];
}

export type Feeds = Record<string, TensorData>;
export type Outputs = Record<string, TensorData<Float32Array>>;

export interface CompiledGraph extends AsyncDisposable {
  /** The names of the inputs that the outputs depend on. */
  readonly inputNames: readonly string[];
  /** Computes all outputs. Entries of `feeds` that are not inputs are ignored. */
  run(feeds: Feeds): Promise<Outputs>;
  close(): Promise<void>;
}

export async function compileGraph(spec: GraphSpec, runtime?: RuntimeKind): Promise<CompiledGraph> {
  // Multithreaded ScatterND loses updates to a repeated index. For parallelism, callers run one graph per core.
  const session = await createSession(toOnnx(spec), { runtime, threadCount: 1 });
  return {
    inputNames: session.inputNames,
    run: (feeds) => session.run(feeds) as Promise<unknown> as Promise<Outputs>,
    close: session.close,
    [Symbol.asyncDispose]: session.close,
  };
}

/** The forward and backward passes as separate graphs, so that the caller can compute the loss between them. */
export interface DifferentiableGraph {
  /** Computes the outputs, and the activations that `backward` needs. */
  forward: CompiledGraph;
  /**
   * Takes the inputs, the results of `forward` and the gradient of each output, and computes the gradient of each
   * parameter. Gradients are named by `getGradientName`.
   */
  backward: CompiledGraph;
}

export function getGradientName(name: string): string {
  return `gradient of ${name}`;
}

/** The backward pass recomputes these cheap operators instead of saving their outputs. */
const RECOMPUTED_OPERATORS = ["Input", "Constant", "Shape", "Reshape", "Cast", "DequantizeLinear"];

/** Returns the tensors of the forward pass that `gradients` read. */
function findSavedActivations(outputs: Tensor[], gradients: Tensor[]): AnyTensor[] {
  const forwardNodes = new Set(
    sortTopologically(outputs, getOperands).filter(({ op }) => !RECOMPUTED_OPERATORS.includes(op)),
  );
  const getBackwardOperands = (node: Node): readonly AnyTensor[] => (forwardNodes.has(node) ? [] : getOperands(node));
  const backwardOperands = sortTopologically(gradients, getBackwardOperands).flatMap(getBackwardOperands);
  return [...new Set(backwardOperands.filter(({ node }) => forwardNodes.has(node)))];
}

export async function compileDifferentiable(
  outputs: Record<string, Tensor>,
  parameters: Record<string, Tensor>,
  runtime?: RuntimeKind,
): Promise<DifferentiableGraph> {
  const seeds = Object.entries(outputs).map(([name, output]): [Tensor, Tensor] => [
    output,
    input(getGradientName(name), "float32", output.shape),
  ]);
  const gradients = computeGradients(seeds, Object.values(parameters));
  const backwardOutputs = Object.fromEntries(
    Object.keys(parameters).flatMap((name, index) =>
      gradients[index] ? [[getGradientName(name), gradients[index]] as const] : [],
    ),
  );

  const activations = findSavedActivations(Object.values(outputs), Object.values(backwardOutputs));
  const activationNames = new Map(activations.map((tensor, index) => [tensor, `saved ${index}`]));
  const activationOutputs = Object.fromEntries([...activationNames].map(([tensor, name]) => [name, tensor]));
  return {
    forward: await compileGraph({ outputs: { ...activationOutputs, ...outputs } }, runtime),
    backward: await compileGraph({ outputs: backwardOutputs, fedTensors: activationNames }, runtime),
  };
}

const { port1: closedPort } = new MessageChannel();
closedPort.close();

/**
 * Frees the buffers of `outputs` immediately, by transferring them to a closed port. Each training step allocates
 * megabytes, which would otherwise trigger a full garbage collection every few steps.
 */
export function releaseOutputs(outputs: Outputs): void {
  closedPort.postMessage(
    null,
    Object.values(outputs).map(({ data }) => data.buffer),
  );
}
