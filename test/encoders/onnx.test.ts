import { createHash } from "node:crypto";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { openEncoder, openMatchingEncoder } from "../../src/encoders/open.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import {
  computeMeanVector,
  createTinyEncoderFiles,
  DIMENSION,
  getTokenVectors,
  maxAbsDifference,
  normalize,
  writeFiles,
} from "./tiny-encoder.ts";

const directory = createTemporaryDirectory();
let encoderCount = 0;
const writeEncoder = (files) => writeFiles(join(directory, `encoder-${encoderCount++}`), files);
afterEach(() => vi.unstubAllEnvs());

async function encodeWithFiles(files, sentences, options = {}) {
  await using encoder = await openEncoder(writeEncoder(files), { cache: false, ...options });
  return await encoder.encode(sentences);
}

test.each(["native", "wasm"])(
  "applies mean pooling and preserves sentence order on the %s runtime",
  async (runtime) => {
    vi.stubEnv("VIEWSHIFT_RUNTIME", runtime);
    const vectors = await encodeWithFiles(createTinyEncoderFiles(), [
      "Tea is better.",
      "",
      "milk",
      "Tea is better.",
      "coffee",
    ]);
    const expected = ["tea is better .", "", "milk", "tea is better .", "coffee"].flatMap((words) =>
      computeMeanVector(words),
    );
    expect(maxAbsDifference(vectors, expected)).toBeLessThan(1e-6);
  },
);

test("uses the configured pooling modes and maximum length, and keeps [SEP] when truncating", async () => {
  const tokens = getTokenVectors("tea is");
  const maxPooled = tokens.reduce((a, b) => a.map((value, index) => Math.max(value, b[index])));
  const booleanConfig = {
    "1_Pooling/config.json": {
      pooling_mode_max_tokens: true,
      pooling_mode_cls_token: true,
      pooling_mode_mean_tokens: false,
    },
    "sentence_bert_config.json": { max_seq_length: 4 },
  };
  expect(
    maxAbsDifference(
      await encodeWithFiles(createTinyEncoderFiles({ configFiles: booleanConfig }), ["tea is better than milk"]),
      normalize([...tokens[0], ...maxPooled]),
    ),
  ).toBeLessThan(1e-6);

  const listConfig = {
    "1_Pooling/config.json": { pooling_mode: ["lasttoken", "weightedmean"] },
    "tokenizer_config.json": { model_max_length: 1e30 },
    "config.json": { max_position_embeddings: 4 },
  };
  const weightedMean = tokens[0].map((_, index) =>
    tokens.reduce((total, token, position) => total + ((position + 1) * token[index]) / 10, 0),
  );
  expect(
    maxAbsDifference(
      await encodeWithFiles(createTinyEncoderFiles({ configFiles: listConfig }), ["tea is better"]),
      normalize([...tokens[3], ...weightedMean]),
    ),
  ).toBeLessThan(1e-6);
});

test("a vector is independent of its batch, even if the model's output is not", async () => {
  const vectors = await encodeWithFiles(createTinyEncoderFiles({ isBatchDependent: true }), ["tea", "milk"]);
  expect(maxAbsDifference(vectors, [...computeMeanVector("tea"), ...computeMeanVector("milk")])).toBeLessThan(1e-6);
});

test("concurrent calls return the correct vectors with several workers", async () => {
  await using encoder = await openEncoder(writeEncoder(createTinyEncoderFiles()), { cache: false, threads: 2 });
  const sentences = Array.from({ length: 3000 }, (_, index) =>
    [...index.toString(3)].map((digit) => "abc"[digit]).join(" "),
  );
  const [largeResult, smallResult] = await Promise.all([encoder.encode(sentences), encoder.encode(["milk"])]);
  expect(
    maxAbsDifference(
      largeResult,
      sentences.flatMap((words) => computeMeanVector(words)),
    ),
  ).toBeLessThan(1e-6);
  expect(maxAbsDifference(smallResult, computeMeanVector("milk"))).toBeLessThan(1e-6);
});

test.each([
  ["no model", { "tokenizer.json": "{}" }, /has no onnx\/model.onnx.*optimum-cli/],
  ["a corrupt model", { ...createTinyEncoderFiles(), "onnx/model.onnx": "nonsense" }, /Cannot load the encoder/],
  ["a corrupt tokenizer", { ...createTinyEncoderFiles(), "tokenizer.json": "{}" }, /Cannot use .*tokenizer.json/],
  [
    "an unknown pooling",
    createTinyEncoderFiles({ configFiles: { "1_Pooling/config.json": { pooling_mode: "median" } } }),
    /Cannot use .*config.json/,
  ],
  [
    "a missing data file",
    {
      ...createTinyEncoderFiles(),
      "onnx/model.onnx": createTinyEncoderFiles({ dataFileNames: ["weights.bin"] })["onnx/model.onnx"],
    },
    /has no onnx\/weights.bin. onnx\/model.onnx stores weights in that file/,
  ],
  ["a data file outside it", createTinyEncoderFiles({ dataFileNames: ["../weights.bin"] }), /outside its directory/],
  [
    "an undefined default prompt",
    createTinyEncoderFiles({ configFiles: { "config_sentence_transformers.json": { default_prompt_name: "query" } } }),
    /default_prompt_name is not a key of prompts/,
  ],
  ["a classifier", createTinyEncoderFiles({ outputName: "logits" }), /logits, not vectors/],
  [
    "a layer missing from the export",
    createTinyEncoderFiles({ configFiles: { "modules.json": [{ type: "models.Dense", path: "2_Dense" }] } }),
    /omits the layers/,
  ],
])("rejects a directory with %s", async (_, files, message) => {
  await expect(openEncoder(writeEncoder(files))).rejects.toMatchObject({
    name: "ViewshiftError",
    message: expect.stringMatching(message),
  });
});

test("a model accepts its encoder at a new path, and rejects any other encoder", async () => {
  const original = await openEncoder(writeEncoder(createTinyEncoderFiles()));
  await original.close();
  const identity = { ...original.identity, name: join(directory, "moved") };
  expect(identity.width).toBe(DIMENSION);

  await expect(openMatchingEncoder(identity, undefined)).rejects.toThrow(/moved, which does not exist. Set --encoder/);
  await (await openMatchingEncoder(identity, writeEncoder(createTinyEncoderFiles()))).close();
  const otherPooling = createTinyEncoderFiles({ configFiles: { "1_Pooling/config.json": { pooling_mode: "cls" } } });
  for (const otherName of [writeEncoder(createTinyEncoderFiles({ seed: 2 })), writeEncoder(otherPooling), "static"]) {
    await expect(openMatchingEncoder(identity, otherName)).rejects.toThrow(
      new RegExp(`${identity.fingerprint}.*but this is ${otherName} `),
    );
  }
});

test("a mistyped path is not treated as a hub id", async () => {
  for (const name of ["mini", "data/vectors.npy", "./encoders/mine", "../mine"]) {
    await expect(openEncoder(name)).rejects.toThrow(/Unknown encoder/);
  }
});

test("a GPU is rejected on the WebAssembly runtime", async () => {
  vi.stubEnv("VIEWSHIFT_RUNTIME", "wasm");
  await expect(openEncoder(writeEncoder(createTinyEncoderFiles()), { device: "gpu" })).rejects.toThrow(
    /requires the native runtime/,
  );
});

test("a fingerprint covers every data file, and a version-1 fingerprint is still accepted", async () => {
  const files = createTinyEncoderFiles({ dataFileNames: ["model.onnx_data", "model.onnx_data_1"] });
  await using original = await openEncoder(writeEncoder(files));
  const changedFiles = { ...files, "onnx/model.onnx_data_1": Buffer.from(new Float32Array(DIMENSION).fill(3).buffer) };
  await expect(openMatchingEncoder(original.identity, writeEncoder(changedFiles))).rejects.toThrow(/but this is/);

  const sha256 = (content) => createHash("sha256").update(content).digest("hex");
  const checksums = ["onnx/model.onnx", "tokenizer.json", "onnx/model.onnx_data"].map((name) => sha256(files[name]));
  const fingerprint = sha256(JSON.stringify([checksums, ["mean"], 512, false])).slice(0, 16);
  await using reopened = await openMatchingEncoder({ ...original.identity, fingerprint }, undefined);
  expect(reopened.identity.fingerprint).toBe(fingerprint);
});

describe("prompts", () => {
  const promptConfig = {
    "config_sentence_transformers.json": { prompts: { query: "not ", other: "b " }, default_prompt_name: "query" },
  };
  const files = createTinyEncoderFiles({ configFiles: promptConfig });

  test.each([
    [undefined, "not tea"],
    ["a b ", "a b tea"],
    ["", "tea"],
  ])("with the prompt %j, a model encodes %j after training too, despite a shared cache", async (prompt, words) => {
    vi.stubEnv("VIEWSHIFT_CACHE", join(directory, "cache"));
    await using trained = await openEncoder(writeEncoder(files), { prompt });
    await using reopened = await openMatchingEncoder(JSON.parse(JSON.stringify(trained.identity)), undefined);
    for (const encoder of [trained, reopened])
      expect(maxAbsDifference(await encoder.encode(["tea"]), computeMeanVector(words))).toBeLessThan(1e-6);
    await expect(openMatchingEncoder(trained.identity, undefined, { prompt: "c " })).rejects.toThrow(/Omit --prompt/);
  });

  test("a model without a recorded prompt ignores its encoder's default", async () => {
    await using trained = await openEncoder(writeEncoder(createTinyEncoderFiles()));
    expect(trained.identity).not.toHaveProperty("prompt");
    await using reopened = await openMatchingEncoder(trained.identity, writeEncoder(files), { cache: false });
    expect(maxAbsDifference(await reopened.encode(["tea"]), computeMeanVector("tea"))).toBeLessThan(1e-6);
  });

  test("include_prompt: false excludes [CLS] and the prompt from pooling", async () => {
    const pooling = { pooling_mode: ["mean", "weightedmean"], include_prompt: false };
    const configFiles = { ...promptConfig, "1_Pooling/config.json": pooling };
    const [, , tea, separator] = getTokenVectors("not tea");
    const mean = tea.map((value, index) => (value + separator[index]) / 2);
    const weightedMean = tea.map((value, index) => (3 * value + 4 * separator[index]) / 7);
    const vector = await encodeWithFiles(createTinyEncoderFiles({ configFiles }), ["tea"]);
    expect(maxAbsDifference(vector, normalize([...mean, ...weightedMean]))).toBeLessThan(1e-6);
  });

  test("rejects a prompt that would have no effect, or leave no tokens for the sentence", async () => {
    await expect(openEncoder("static", { prompt: "query: " })).rejects.toThrow(/requires a transformer/);
    await expect(encodeWithFiles(files, [], { prompt: "a ".repeat(600) })).rejects.toThrow(/shorter --prompt/);
  });
});
