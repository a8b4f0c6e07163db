// A minimal ONNX encoder whose expected outputs can be computed directly, and assertion helpers for vectors.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema, StringStringEntryProtoSchema, TensorProto_DataLocation } from "onnx-buf";
import { OnnxBuilder } from "../../src/runtime/onnx-builder.ts";
import { createRandom } from "../../src/utils/random.ts";

export const DIMENSION = 8;
const VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", ..."tea coffee is better than milk not . 1 2 3 a b c".split(" ")];

function createEmbeddingTable(seed: number) {
  const random = createRandom(seed);
  return Float32Array.from({ length: VOCABULARY.length * DIMENSION }, () => random() - 0.5);
}

/** Returns the tiny encoder's token vectors for space-separated `words`, including `[CLS]` and `[SEP]`. */
export function getTokenVectors(words: string, seed = 1) {
  const table = createEmbeddingTable(seed);
  return `[CLS] ${words} [SEP]`.split(/ +/).map((word) => {
    const start = VOCABULARY.indexOf(word) * DIMENSION;
    return [...table.subarray(start, start + DIMENSION)];
  });
}

export function normalize(vector: number[]) {
  return vector.map((value) => value / Math.hypot(...vector));
}

export function computeMeanVector(words: string, seed = 1) {
  return normalize(getTokenVectors(words, seed).reduce((a, b) => a.map((value, index) => value + b[index])));
}

/** Returns the files of a model whose first tensors are each stored in one of `dataFileNames`. */
function moveToExternalData(modelBytes: Uint8Array, dataFileNames: string[]) {
  const model = fromBinary(ModelProtoSchema, modelBytes);
  const dataFiles = dataFileNames.map((name, index) => {
    const tensor = model.graph.initializer[index];
    const content = Buffer.from(tensor.rawData);
    delete tensor.rawData;
    tensor.dataLocation = TensorProto_DataLocation.EXTERNAL;
    tensor.externalData = [create(StringStringEntryProtoSchema, { key: "location", value: name })];
    return [`onnx/${name}`, content];
  });
  return { "onnx/model.onnx": Buffer.from(toBinary(ModelProtoSchema, model)), ...Object.fromEntries(dataFiles) };
}

/** Returns the files of an embedding-lookup encoder. With `isBatchDependent`, it adds the batch mean to its output. */
export function createTinyEncoderFiles({
  seed = 1,
  isBatchDependent = false,
  outputName = "last_hidden_state",
  configFiles = {},
  dataFileNames = [],
} = {}) {
  const builder = new OnnxBuilder();
  const [ids] = ["input_ids", "attention_mask"].map((name) => builder.addInput(name, "int64", ["sentences", "tokens"]));
  let tokens = builder.addNode("Gather", [
    builder.addConstant(createEmbeddingTable(seed), [VOCABULARY.length, DIMENSION]),
    ids,
  ]);
  // One more tensor for each additional data file.
  for (const _ of dataFileNames.slice(1))
    tokens = builder.addNode("Mul", [tokens, builder.addConstant(new Float32Array(DIMENSION).fill(2))]);
  if (isBatchDependent)
    tokens = builder.addNode("Add", [tokens, builder.addNode("ReduceMean", [tokens, builder.addInt64Constant(0)])]);
  builder.addOutput(builder.addNode("Identity", [tokens], {}, [outputName]), "float32");
  const tokenizer = {
    added_tokens: [],
    normalizer: { type: "BertNormalizer", lowercase: true },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", cls: ["[CLS]", 1], sep: ["[SEP]", 2] },
    decoder: null,
    model: {
      type: "WordPiece",
      unk_token: "[UNK]",
      continuing_subword_prefix: "##",
      vocab: Object.fromEntries(VOCABULARY.map((word, id) => [word, id])),
    },
  };
  const jsonFiles = Object.entries({ "tokenizer.json": tokenizer, ...configFiles }).map(([name, value]) => [
    name,
    Buffer.from(JSON.stringify(value)),
  ]);
  return { ...moveToExternalData(builder.serialize(), dataFileNames), ...Object.fromEntries(jsonFiles) };
}

export function writeFiles(directory: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

export function maxAbsDifference(a: ArrayLike<number>, b: ArrayLike<number>) {
  return a.length === b.length
    ? Array.from(a).reduce((max, value, index) => Math.max(max, Math.abs(value - b[index])), 0)
    : Infinity;
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>) {
  return Array.from(a).reduce((total, value, index) => total + value * b[index], 0);
}
