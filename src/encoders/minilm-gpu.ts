// Rebuilds MiniLM for WebGPU, with fused operators and with pooling in the graph, so that only one vector per sentence
// is read back from the GPU.
import { DATA_TYPES, OnnxBuilder } from "../runtime/onnx-builder.ts";
import { createSession } from "../runtime/runtime.ts";
import {
  createWeightReader,
  HEAD_SIZE,
  HIDDEN_SIZE,
  LAYER_COUNT,
  LAYER_NORM_EPSILON,
  readPositionTable,
} from "./minilm-weights.ts";

/** The attention bias of a padding token. Its exponential is 0, and it is within the range of float16. */
const PADDING_BIAS = -10_000;

/** Returns whether the WebGPU adapter can compute in float16. The runtime reports this only by failing to run. */
export async function detectFloat16Support(): Promise<boolean> {
  const builder = new OnnxBuilder();
  const x = builder.addNode("Cast", [builder.addInput("x", "float32", [1])], { to: DATA_TYPES.float16 });
  const square = builder.addNode("Mul", [x, x]);
  builder.addOutput(builder.addNode("Cast", [square], { to: DATA_TYPES.float32 }, ["y"]), "float32");
  try {
    await using session = await createSession(builder.serialize(), { device: "gpu" });
    await session.run({ x: { data: Float32Array.of(1), dims: [1] } });
    return true;
  } catch {
    // If the adapter itself is missing, loading the model reports that.
    return false;
  }
}

/**
 * Converts the float32 ONNX export to one that computes in `floatType`. The resulting model takes sentences that are
 * padded with id 0, and outputs the float32 sum of each sentence's token vectors.
 */
export function buildGpuMiniLm(onnx: Uint8Array, floatType: "float16" | "float32"): Uint8Array {
  const readWeight = createWeightReader(onnx);
  const builder = new OnnxBuilder();
  const cast = (x: string, type = floatType): string => builder.addNode("Cast", [x], { to: DATA_TYPES[type] });
  const addScalar = (value: number): string => builder.addConstant(Float32Array.of(value), []);
  // The runtime folds the casts of constants when it loads the model.
  const addVector = (name: string): string => cast(builder.addConstant(readWeight(name)));
  const addMatrix = (values: Float32Array, columnCount: number): string =>
    cast(builder.addConstant(values, [values.length / columnCount, columnCount]));
  const addNormalizationWeights = (name: string): string[] =>
    ["weight", "bias"].map((parameter) => addVector(`${name}.LayerNorm.${parameter}`));

  /** Returns the product and the bias separately, for the operator that fuses the addition. */
  const applyLinear = (x: string, name: string): [product: string, bias: string] => [
    builder.addNode("MatMul", [x, addMatrix(readWeight(`${name}.weight`), readWeight(`${name}.bias`).length)]),
    addVector(`${name}.bias`),
  ];

  const applyOutputLayer = (x: string, residual: string, name: string): string => {
    const [product, bias] = applyLinear(x, `${name}.dense`);
    const inputs = [product, residual, ...addNormalizationWeights(name), bias];
    return builder.addNode("com.microsoft.SkipLayerNormalization", inputs, { epsilon: LAYER_NORM_EPSILON });
  };

  const ids = builder.addInput("input_ids", "int32", ["sentences", "tokens"]);
  const tokenCount = builder.addNode("Shape", [ids], { start: 1 });
  const mask = builder.addNode("Unsqueeze", [
    builder.addNode("Clip", [cast(ids, "float32"), addScalar(0), addScalar(1)]),
    builder.addInt64Constant(1),
  ]); // sentences × 1 × tokens
  const keyBias = builder.addNode("Mul", [builder.addNode("Sub", [addScalar(1), mask]), addScalar(PADDING_BIAS)]);
  const attentionBias = builder.addNode("Expand", [
    builder.addNode("Unsqueeze", [cast(keyBias), builder.addInt64Constant(1)]),
    builder.addNode("Concat", [tokenCount, tokenCount], { axis: 0 }),
  ]); // sentences × 1 × tokens × tokens

  const applyAttention = (x: string, name: string): string => {
    const projections = ["query", "key", "value"].map((projection) =>
      builder.addNode("Add", applyLinear(x, `${name}.self.${projection}`)),
    );
    const context = builder.addNode("com.microsoft.MultiHeadAttention", [...projections, "", "", attentionBias], {
      num_heads: HIDDEN_SIZE / HEAD_SIZE,
    });
    return applyOutputLayer(context, x, `${name}.output`);
  };

  const applyFeedForward = (x: string, name: string): string => {
    const activation = builder.addNode("com.microsoft.BiasGelu", applyLinear(x, `${name}.intermediate.dense`));
    return applyOutputLayer(activation, x, `${name}.output`);
  };

  const wordTable = addMatrix(readWeight("embeddings.word_embeddings.weight"), HIDDEN_SIZE);
  const positionTable = addMatrix(readPositionTable(readWeight), HIDDEN_SIZE);
  const embeddings = builder.addNode("Add", [
    builder.addNode("Gather", [wordTable, ids]),
    builder.addNode("Slice", [positionTable, builder.addInt64Constant(0), tokenCount]),
  ]);
  let hidden = builder.addNode("LayerNormalization", [embeddings, ...addNormalizationWeights("embeddings")], {
    epsilon: LAYER_NORM_EPSILON,
  }); // sentences × tokens × HIDDEN_SIZE
  for (let layer = 0; layer < LAYER_COUNT; layer++) {
    hidden = applyFeedForward(applyAttention(hidden, `encoder.layer.${layer}.attention`), `encoder.layer.${layer}`);
  }
  const sums = builder.addNode("MatMul", [mask, cast(hidden, "float32")]);
  builder.addOutput(builder.addNode("Flatten", [sums], {}, ["sentence_embedding"]), "float32");
  return builder.serialize();
}
