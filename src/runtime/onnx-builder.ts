// The only module that builds ONNX models: https://onnx.ai/onnx/repo-docs/IR.html
import { getBytes } from "../utils/safetensors.ts";
import { encodeMessage, type Message } from "./protobuf.ts";

// The field numbers of the messages in onnx.proto.
const MODEL = { irVersion: 1, producerName: 2, graph: 7, opsetImport: 8, metadataProps: 14 };
const OPSET = { domain: 1, version: 2 };
const STRING_ENTRY = { key: 1, value: 2 };
const GRAPH = { node: 1, name: 2, initializer: 5, input: 11, output: 12 };
const NODE = { input: 1, output: 2, opType: 4, attribute: 5, domain: 7 };
const ATTRIBUTE = { name: 1, float: 2, int: 3, string: 4, graph: 6, ints: 8, type: 20 };
const TENSOR = { dims: 1, dataType: 2, name: 8, rawData: 9 };
const VALUE_INFO = { name: 1, type: 2 };
const TYPE = { tensorType: 1 };
const TENSOR_TYPE = { elemType: 1, shape: 2 };
const SHAPE = { dim: 1 };
const DIMENSION = { dimValue: 1, dimParam: 2 };

const ATTRIBUTE_TYPES = { float: 1n, int: 2n, string: 3n, graph: 5n, ints: 7n };

const IR_VERSION = 8n;
const STANDARD_OPSET = { [OPSET.version]: 18n };
/** ONNX Runtime's fused and quantized operators. */
const CONTRIB_DOMAIN = "com.microsoft";
const CONTRIB_OPSET = { [OPSET.domain]: CONTRIB_DOMAIN, [OPSET.version]: 1n };

/** ONNX's code for each element type, as the `to` attribute of `Cast` expects it. */
export const DATA_TYPES = { float32: 1, uint8: 2, int8: 3, int32: 6, int64: 7, bool: 9, float16: 10 };

export type ElementType = keyof typeof DATA_TYPES;

const ARRAY_DATA_TYPES = {
  Float32Array: DATA_TYPES.float32,
  Uint8Array: DATA_TYPES.uint8,
  Int8Array: DATA_TYPES.int8,
  BigInt64Array: DATA_TYPES.int64,
};

/** Each dimension is a fixed size, a symbolic name, or undefined if it is dynamic and unnamed. */
export type ValueShape = readonly (number | string | undefined)[];

/** An integer is stored as an INT attribute, any other number as a FLOAT, and a builder as a subgraph. */
type AttributeValue = number | string | number[] | OnnxBuilder;
export type Attributes = Record<string, AttributeValue>;

function createValueInfo(name: string, type: ElementType, shape?: ValueShape): Message {
  const dimensions = shape?.map((size) =>
    typeof size === "number" ? { [DIMENSION.dimValue]: BigInt(size) } : { [DIMENSION.dimParam]: size },
  );
  const tensorType = {
    [TENSOR_TYPE.elemType]: BigInt(DATA_TYPES[type]),
    [TENSOR_TYPE.shape]: dimensions && { [SHAPE.dim]: dimensions },
  };
  return { [VALUE_INFO.name]: name, [VALUE_INFO.type]: { [TYPE.tensorType]: tensorType } };
}

/** Builds an ONNX graph node by node, in topological order. Values are identified by their names. */
export class OnnxBuilder {
  readonly #root: OnnxBuilder;
  readonly #inputs: Message[] = [];
  readonly #outputs: Message[] = [];
  readonly #nodes: Message[] = [];
  readonly #initializers: Message[] = [];
  // These two describe the whole model, and are used only on the root.
  #nameCount = 0;
  #usesContribOpset = false;

  /** With `parent`, builds a subgraph, which can read the values of `parent`. */
  constructor(parent?: OnnxBuilder) {
    this.#root = parent ? parent.#root : this;
  }

  /** Returns a name that is unique within the model. */
  createName(): string {
    return `_${this.#root.#nameCount++}`;
  }

  addInput(name: string, type: ElementType, shape: ValueShape): string {
    this.#inputs.push(createValueInfo(name, type, shape));
    return name;
  }

  /** Declares the value `name` as an output. Without `shape`, its rank is unspecified. */
  addOutput(name: string, type: ElementType, shape?: ValueShape): void {
    this.#outputs.push(createValueInfo(name, type, shape));
  }

  addConstant(
    data: Float32Array | Int8Array | Uint8Array | BigInt64Array,
    shape: readonly number[] = [data.length],
    name: string = this.createName(),
  ): string {
    this.#initializers.push({
      [TENSOR.name]: name,
      [TENSOR.dataType]: BigInt(ARRAY_DATA_TYPES[data[Symbol.toStringTag]]),
      [TENSOR.dims]: shape.map(BigInt),
      [TENSOR.rawData]: getBytes(data),
    });
    return name;
  }

  /** Adds a one-dimensional int64 constant, such as a shape or a list of axes. */
  addInt64Constant(...values: number[]): string {
    return this.addConstant(BigInt64Array.from(values, BigInt));
  }

  /** Adds a node and returns its first output. `operator` may start with its domain, as in `com.microsoft.Gelu`. */
  addNode(
    operator: string,
    inputs: string[],
    attributes: Attributes = {},
    outputs: string[] = [this.createName()],
  ): string {
    const domainParts = operator.split(".");
    const opType = domainParts.pop();
    const domain = domainParts.join(".");
    if (domain === CONTRIB_DOMAIN) this.#root.#usesContribOpset = true;
    this.#nodes.push({
      [NODE.opType]: opType,
      [NODE.domain]: domain || undefined,
      [NODE.input]: inputs,
      [NODE.output]: outputs,
      [NODE.attribute]: Object.entries(attributes).map(([name, value]) => this.#createAttribute(name, value)),
    });
    return outputs[0];
  }

  #createAttribute(name: string, value: AttributeValue): Message {
    const createMessage = (type: keyof typeof ATTRIBUTE_TYPES, fieldValue: Message[number]): Message => ({
      [ATTRIBUTE.name]: name,
      [ATTRIBUTE.type]: ATTRIBUTE_TYPES[type],
      [ATTRIBUTE[type]]: fieldValue,
    });
    if (value instanceof OnnxBuilder) return createMessage("graph", value.#createGraph());
    if (typeof value === "string") return createMessage("string", value);
    if (Array.isArray(value)) return createMessage("ints", value.map(BigInt));
    return Number.isInteger(value) ? createMessage("int", BigInt(value)) : createMessage("float", value);
  }

  #createGraph(): Message {
    return {
      [GRAPH.name]: this.createName(),
      [GRAPH.input]: this.#inputs,
      [GRAPH.output]: this.#outputs,
      [GRAPH.node]: this.#nodes,
      [GRAPH.initializer]: this.#initializers,
    };
  }

  /** Returns the content of the ONNX file. */
  serialize(metadata: Record<string, string> = {}): Uint8Array {
    return encodeMessage({
      [MODEL.irVersion]: IR_VERSION,
      [MODEL.opsetImport]: this.#usesContribOpset ? [STANDARD_OPSET, CONTRIB_OPSET] : [STANDARD_OPSET],
      [MODEL.producerName]: "viewshift",
      [MODEL.metadataProps]: Object.entries(metadata).map(([key, value]) => ({
        [STRING_ENTRY.key]: key,
        [STRING_ENTRY.value]: value,
      })),
      [MODEL.graph]: this.#createGraph(),
    });
  }
}
