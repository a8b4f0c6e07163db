// Rebuilds MiniLM with statically quantized int8 matrix products. The hub's int8 file is quantized dynamically, per
// batch, so a sentence's vector depends on the other sentences. Static scales avoid that, and are also faster.
import { DATA_TYPES, OnnxBuilder } from "../runtime/onnx-builder.ts";
import { quantizeRows, UINT8_MAX } from "../utils/quantize.ts";
import {
  createWeightReader,
  HEAD_SIZE,
  HIDDEN_SIZE,
  INTERMEDIATE_SIZE,
  LAYER_COUNT,
  LAYER_NORM_EPSILON,
  readPositionTable,
} from "./minilm-weights.ts";

type QuantizationRange = [min: number, max: number];

// The range of each matrix product's input on forum text, over all layers. Only `GELU_OUTPUT_RANGE` clips: it truncates
// one unit's outliers in one or two layers, which loses less accuracy than a coarser scale for all units.
const ATTENTION_INPUT_RANGE: QuantizationRange = [-6.5, 11];
const ATTENTION_CONTEXT_RANGE: QuantizationRange = [-4.5, 4.5];
const FEED_FORWARD_INPUT_RANGE: QuantizationRange = [-9, 10.5];
const GELU_OUTPUT_RANGE: QuantizationRange = [-0.17, 8];

// These channels of the feed-forward input reach 30. They are divided by `OUTLIER_SCALE` before quantization, and the
// weights that read them are multiplied by it.
const OUTLIER_CHANNELS = [99, 127, 223];
const OUTLIER_SCALE = 3;
const OUTLIER_CHANNEL_SCALES = Float32Array.from({ length: HIDDEN_SIZE }, (_, channel) =>
  OUTLIER_CHANNELS.includes(channel) ? OUTLIER_SCALE : 1,
);
const UNIT_SCALES = new Float32Array(INTERMEDIATE_SIZE).fill(1);

/** The ONNX names of a uint8 tensor and its quantization parameters. */
interface QuantizedTensor {
  values: string;
  scale: string;
  zeroPoint: string;
}

function transposeMatrix<T extends Float32Array | Int8Array>(matrix: T, columnCount: number): T {
  const result = matrix.slice() as T;
  const rowCount = matrix.length / columnCount;
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++)
      result[column * rowCount + row] = matrix[row * columnCount + column];
  }
  return result;
}

/**
 * Converts the float32 ONNX export. The resulting model takes unpadded sentences of equal length, and outputs their
 * mean token vectors.
 */
export function quantizeMiniLm(onnx: Uint8Array): Uint8Array {
  const readWeight = createWeightReader(onnx);
  const builder = new OnnxBuilder();

  const quantizeActivation = (x: string, [min, max]: QuantizationRange): QuantizedTensor => {
    const step = (max - min) / UINT8_MAX;
    const scale = builder.addConstant(Float32Array.of(step), []);
    const zeroPoint = builder.addConstant(Uint8Array.of(Math.round(-min / step)), []);
    return { values: builder.addNode("QuantizeLinear", [x, scale, zeroPoint]), scale, zeroPoint };
  };

  const applyLinear = (x: QuantizedTensor, name: string, inputScales = UNIT_SCALES): string => {
    const bias = readWeight(`${name}.bias`);
    const outputSize = bias.length;
    const matrix = readWeight(`${name}.weight`).map((weight, i) => weight * inputScales[Math.floor(i / outputSize)]);
    const inputSize = matrix.length / outputSize;
    const { values, scales } = quantizeRows(transposeMatrix(matrix, outputSize), inputSize, { limitPairSums: true });
    const weights = builder.addConstant(transposeMatrix(values, inputSize), [inputSize, outputSize]);
    const inputs = [
      x.values,
      weights,
      x.scale,
      builder.addConstant(scales),
      x.zeroPoint,
      "",
      builder.addConstant(bias),
    ];
    return builder.addNode("com.microsoft.MatMulIntegerToFloat", inputs);
  };

  const addAndNormalize = (x: string, y: string, name: string, outputDivisors = UNIT_SCALES): string => {
    const weightAndBias = ["weight", "bias"].map((parameter) =>
      builder.addConstant(readWeight(`${name}.LayerNorm.${parameter}`).map((value, i) => value / outputDivisors[i])),
    );
    // The fused SkipLayerNormalization is several times slower than these two operators.
    const sum = builder.addNode("Add", [x, y]);
    return builder.addNode("LayerNormalization", [sum, ...weightAndBias], { epsilon: LAYER_NORM_EPSILON });
  };

  // With the token axis first, attention can read each head without a transpose.
  const ids = builder.addNode("Transpose", [builder.addInput("input_ids", "int64", ["sentences", "tokens"])]);
  const tokenCount = builder.addNode("Shape", [ids], { end: 1 });
  const headShape = builder.addNode("Concat", [tokenCount, builder.addInt64Constant(-1, HEAD_SIZE)], { axis: 0 });
  const hiddenShape = builder.addNode("Concat", [tokenCount, builder.addInt64Constant(-1, HIDDEN_SIZE)], { axis: 0 });

  const embedTokens = (): string => {
    const { values, scales } = quantizeRows(readWeight("embeddings.word_embeddings.weight"), HIDDEN_SIZE);
    const rows = builder.addNode("Gather", [builder.addConstant(values, [scales.length, HIDDEN_SIZE]), ids]);
    const rowScales = builder.addNode("Gather", [builder.addConstant(scales, [scales.length, 1]), ids]);
    const floatRows = builder.addNode("Cast", [rows], { to: DATA_TYPES.float32 });
    const wordEmbeddings = builder.addNode("Mul", [floatRows, rowScales]);
    const positionTable = readPositionTable(readWeight);
    const positionEmbeddings = builder.addNode("Slice", [
      builder.addConstant(positionTable, [positionTable.length / HIDDEN_SIZE, 1, HIDDEN_SIZE]),
      builder.addInt64Constant(0),
      tokenCount,
    ]);
    return addAndNormalize(wordEmbeddings, positionEmbeddings, "embeddings");
  };

  /** The output is divided by `OUTLIER_CHANNEL_SCALES`. */
  const applyAttention = (x: string, name: string): string => {
    const input = quantizeActivation(x, ATTENTION_INPUT_RANGE);
    const [query, key, value] = ["query", "key", "value"].map((projection) =>
      builder.addNode("Reshape", [applyLinear(input, `${name}.self.${projection}`), headShape]),
    );
    const scores = builder.addNode("com.microsoft.FusedMatMul", [query, key], {
      transBatchA: 1,
      transBatchB: 1,
      transB: 1,
      alpha: HEAD_SIZE ** -0.5,
    }); // heads × tokens × tokens
    const probabilities = builder.addNode("Softmax", [scores]);
    const context = quantizeActivation(
      builder.addNode("com.microsoft.FusedMatMul", [probabilities, value], { transBatchB: 1 }),
      ATTENTION_CONTEXT_RANGE,
    );
    const tokensFirst = builder.addNode("Transpose", [context.values], { perm: [1, 0, 2] });
    const values = builder.addNode("Reshape", [tokensFirst, hiddenShape]);
    const output = applyLinear({ ...context, values }, `${name}.output.dense`);
    return addAndNormalize(output, x, `${name}.output`, OUTLIER_CHANNEL_SCALES);
  };

  const applyFeedForward = (scaledInput: string, name: string): string => {
    const input = quantizeActivation(scaledInput, FEED_FORWARD_INPUT_RANGE);
    const intermediate = applyLinear(input, `${name}.intermediate.dense`, OUTLIER_CHANNEL_SCALES);
    const activation = quantizeActivation(builder.addNode("com.microsoft.Gelu", [intermediate]), GELU_OUTPUT_RANGE);
    const output = applyLinear(activation, `${name}.output.dense`);
    const residual = builder.addNode("Mul", [scaledInput, builder.addConstant(OUTLIER_CHANNEL_SCALES)]);
    return addAndNormalize(output, residual, `${name}.output`);
  };

  let hidden = embedTokens(); // tokens × sentences × HIDDEN_SIZE
  for (let layer = 0; layer < LAYER_COUNT; layer++) {
    hidden = applyFeedForward(applyAttention(hidden, `encoder.layer.${layer}.attention`), `encoder.layer.${layer}`);
  }
  const tokenAxis = builder.addInt64Constant(0);
  builder.addOutput(
    builder.addNode("ReduceMean", [hidden, tokenAxis], { keepdims: 0 }, ["sentence_embedding"]),
    "float32",
  );
  return builder.serialize();
}
