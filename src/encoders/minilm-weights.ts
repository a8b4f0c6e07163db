// MiniLM's architecture constants, and the weights in its ONNX export.
import { fromBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { DATA_TYPES } from "../runtime/onnx-builder.ts";

export const LAYER_COUNT = 6;
export const HIDDEN_SIZE = 384;
export const INTERMEDIATE_SIZE = 1536;
export const HEAD_SIZE = 32;
export const LAYER_NORM_EPSILON = 1e-12;

type WeightReader = (name: string) => Float32Array;

/** Returns a function that reads a float32 weight by its PyTorch name. */
export function createWeightReader(onnx: Uint8Array): WeightReader {
  const { initializer = [], node = [] } = fromBinary(ModelProtoSchema, onnx).graph ?? {};
  const initializers = new Map(
    initializer.filter(({ dataType }) => dataType === DATA_TYPES.float32).map(({ name, rawData }) => [name, rawData]),
  );
  // The export renames the weight matrices, but the `MatMul` nodes that read them keep their module paths.
  const initializerNames = new Map(
    node.map(({ name, input }) => [
      name
        .slice(1)
        .replaceAll("/", ".")
        .replace(/MatMul$/, "weight"),
      input[1],
    ]),
  );
  return (name) =>
    new Float32Array(new Uint8Array(initializers.get(initializerNames.get(name) ?? name) as Uint8Array).buffer);
}

/** The token type is always 0, so its embedding is folded into the position embeddings. */
export function readPositionTable(readWeight: WeightReader): Float32Array {
  const tokenTypeTable = readWeight("embeddings.token_type_embeddings.weight");
  return readWeight("embeddings.position_embeddings.weight").map((value, i) => value + tokenTypeTable[i % HIDDEN_SIZE]);
}
