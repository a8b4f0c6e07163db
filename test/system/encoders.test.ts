// Requires the Hugging Face hub once, and the Debian packages chromium, libvulkan1 and (on x86) qemu-user.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { fetchMiniLm, loadMiniLmSpec } from "../../src/encoders/minilm.ts";
import { buildGpuMiniLm } from "../../src/encoders/minilm-gpu.ts";
import { openEncoder, openMatchingEncoder } from "../../src/encoders/open.ts";
import { DATA_TYPES, OnnxBuilder } from "../../src/runtime/onnx-builder.ts";
import { createSession } from "../../src/runtime/runtime.ts";
import { mean } from "../../src/utils/arrays.ts";
import { silentReporter } from "../../src/utils/reporter.ts";
import { getRow } from "../../src/utils/vector-math.ts";
import { createTinyEncoderFiles, dot, maxAbsDifference, normalize, writeFiles } from "../encoders/tiny-encoder.ts";
import fixture from "../fixtures/encoders.json" with { type: "json" };
import { CLI_PATH, createTemporaryDirectory, parseJsonLines, runViewshift } from "../support/cli.ts";

const SWIFTSHADER_MANIFEST = "/usr/lib/chromium/vk_swiftshader_icd.json";
const DIMENSION = 384;
const sentences = Object.keys(fixture.vectors);
const expected = Object.values(fixture.vectors).map(
  (text) => new Float32Array(new Uint8Array(Buffer.from(text, "base64")).buffer),
);
const SHORT_SENTENCE_INDICES = [0, 4, 13];
const directory = writeFiles(createTemporaryDirectory(), {
  "in.jsonl": JSON.stringify({ text: SHORT_SENTENCE_INDICES.map((index) => sentences[index]).join("\n\n") }),
});
const EMBED_ARGUMENTS = ["embed", join(directory, "in.jsonl"), "--vectors", "--threads", "1"];

const computeCosines = (vectors) => expected.map((vector, index) => dot(vector, getRow(vectors, index, DIMENSION)));
/** Skips the first line, which is the anchor sentence. */
const parseVectors = (stdout) =>
  parseJsonLines(stdout)
    .slice(1)
    .map(({ vector }) => vector);

let files: { tokenizerPath: string; modelPath: string };
beforeAll(async () => {
  const { tokenizerPath, getModelPath } = await fetchMiniLm(silentReporter);
  files = { tokenizerPath, modelPath: await getModelPath() };
});
afterEach(() => vi.unstubAllEnvs());

function linkMiniLmFiles(name, configFiles = {}) {
  const linkDirectory = join(directory, name);
  mkdirSync(linkDirectory);
  symlinkSync(files.modelPath, join(linkDirectory, "model.onnx"));
  symlinkSync(files.tokenizerPath, join(linkDirectory, "tokenizer.json"));
  return writeFiles(linkDirectory, configFiles);
}

test.each(["native", "wasm"])("8-bit MiniLM matches sentence-transformers on the %s runtime", async (runtime) => {
  vi.stubEnv("VIEWSHIFT_RUNTIME", runtime);
  await using encoder = await openEncoder("minilm", { cache: false });
  const similarities = computeCosines(await encoder.encode(sentences));
  expect(mean(similarities)).toBeGreaterThan(0.99);
  expect(Math.min(...similarities)).toBeGreaterThan(0.96);
});

test("vectors are batch-invariant, and a directory with MiniLM's files opens as MiniLM", async () => {
  const equalLengthSentences = Array.from({ length: 60 }, (_, index) => `I have ${index} reasons to doubt it.`);
  await using hubEncoder = await openEncoder("minilm", { cache: false });
  const batched = await hubEncoder.encode(equalLengthSentences);
  await using localEncoder = await openMatchingEncoder(hubEncoder.identity, linkMiniLmFiles("same"), { cache: false });
  for (const index of [0, 31, 59])
    expect(
      maxAbsDifference(await localEncoder.encode([equalLengthSentences[index]]), getRow(batched, index, DIMENSION)),
    ).toBe(0);
});

test("the generic ONNX encoder matches sentence-transformers in float32", async () => {
  // With a different max_seq_length, the files are not recognized as MiniLM. Only the last sentence is truncated.
  await using encoder = await openEncoder(
    linkMiniLmFiles("general", { "sentence_bert_config.json": '{"max_seq_length": 255}' }),
    { cache: false },
  );
  const vectors = await encoder.encode(sentences);
  expect(
    maxAbsDifference(
      vectors.subarray(0, -DIMENSION),
      expected.slice(0, -1).flatMap((vector) => [...vector]),
    ),
  ).toBeLessThan(1e-5);
  expect(computeCosines(vectors).at(-1)).toBeGreaterThan(0.999);
});

test.runIf(process.arch === "x64")("8-bit MiniLM is accurate on an emulated processor without VNNI", async () => {
  const command = ["-cpu", "Haswell", process.execPath, CLI_PATH, ...EMBED_ARGUMENTS];
  vi.stubEnv("VIEWSHIFT_CACHE", "off");
  const [emulated, native] = await Promise.all([
    promisify(execFile)("qemu-x86_64", command),
    runViewshift(EMBED_ARGUMENTS),
  ]);
  expect(dot(parseVectors(emulated.stdout)[0], expected[0])).toBeGreaterThan(0.99);
  // With overflow, each of these vectors has an element whose error exceeds 0.01.
  expect(maxAbsDifference(parseVectors(emulated.stdout).flat(), parseVectors(native.stdout).flat())).toBeLessThan(
    0.002,
  );
});

test.runIf(process.arch === "x64")(
  "an int8 encoder whose products would overflow is accurate without VNNI",
  async () => {
    // Every token embedding is 32 values of 255, and the weights are constant within each column.
    const columnWeights = [127, 100, 50, 1];
    const builder = new OnnxBuilder();
    const ids = builder.addInput("input_ids", "int64", ["sentences", "tokens"]);
    const tokens = builder.addNode("Gather", [builder.addConstant(new Uint8Array(32 * 32).fill(255), [32, 32]), ids]);
    const weights = builder.addConstant(
      Int8Array.from({ length: 32 * 4 }, (_, index) => columnWeights[index % 4]),
      [32, 4],
    );
    const product = builder.addNode("MatMulInteger", [tokens, weights]);
    builder.addOutput(builder.addNode("Cast", [product], { to: DATA_TYPES.float32 }, ["last_hidden_state"]), "float32");
    const model = builder.serialize();
    const encoderDirectory = writeFiles(join(directory, "overflowing"), {
      ...createTinyEncoderFiles(),
      "onnx/model.onnx": model,
    });

    vi.stubEnv("VIEWSHIFT_CACHE", "off");
    const command = ["-cpu", "Haswell", process.execPath, CLI_PATH, ...EMBED_ARGUMENTS, "--encoder", encoderDirectory];
    const { stdout } = await promisify(execFile)("qemu-x86_64", command);
    expect(maxAbsDifference(parseVectors(stdout)[0], normalize(columnWeights))).toBeLessThan(1e-5);
  },
);

// The software adapter has no float16, and is too slow for long sentences.
test.each([
  ["float32", 1e-5],
  ["float16", 2e-3],
])(
  "the %s graph for WebGPU matches sentence-transformers on the CPU, ignoring padding",
  async (floatType, tolerance) => {
    const { tokenize } = await loadMiniLmSpec(await fetchMiniLm(silentReporter), "cpu");
    const dims = [4, 256];
    const indices = [...SHORT_SENTENCE_INDICES, sentences.length - 1];
    const data = new Int32Array(dims[0] * dims[1]);
    for (const [row, index] of indices.entries()) data.set(tokenize(sentences[index]), row * dims[1]);
    await using session = await createSession(buildGpuMiniLm(readFileSync(files.modelPath), floatType));
    const { sentence_embedding: sums } = await session.run({ input_ids: { data, dims } });
    for (const [row, index] of indices.entries())
      expect(maxAbsDifference(normalize(getRow(sums.data, row, DIMENSION)), expected[index])).toBeLessThan(tolerance);
  },
);

test("WebGPU, on a software adapter, matches float32 on the CPU", async () => {
  const { stdout, code } = await runViewshift([...EMBED_ARGUMENTS, "--device", "gpu"], {
    env: { VK_DRIVER_FILES: SWIFTSHADER_MANIFEST, VIEWSHIFT_CACHE: "off" },
  });
  expect(code).toBe(0);
  expect(
    maxAbsDifference(
      parseVectors(stdout).flat(),
      SHORT_SENTENCE_INDICES.flatMap((index) => [...expected[index]]),
    ),
  ).toBeLessThan(1e-4);
});

test.each([
  [
    "gpu",
    { VK_DRIVER_FILES: join(directory, "none.json") },
    /--device gpu cannot run: WebGPU found no GPU adapter.*Vulkan/,
  ],
  ["cuda", { CUDA_VISIBLE_DEVICES: "-1" }, /--device cuda cannot run.*\n.*(CUDA provider|nvidia-smi|Linux x64)/],
])("--device %s reports the missing dependency, and does not fall back", async (device, env, message) => {
  expect(await runViewshift([...EMBED_ARGUMENTS, "--device", device], { env })).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test.each([
  [
    "exits cleanly in the middle of a batch",
    "void encoder.encode(longSentences); setTimeout(() => process.exit(7), 100);",
    7,
  ],
  ["is not kept alive by an encoder that was never closed", "await encoder.encode(longSentences.slice(0, 1));", 0],
])("a process %s", async (_, statements, code) => {
  const script = `import { openEncoder } from "${new URL("../../src/encoders/open.ts", import.meta.url)}";
    const encoder = await openEncoder("minilm", { cache: false });
    const longSentences = Array.from({ length: 500 }, (_, index) => \`\${index} is a number. \`.repeat(40));
    ${statements}`;
  const child = execFile(process.execPath, [join(writeFiles(directory, { "script.mjs": script }), "script.mjs")]);
  expect(await once(child, "exit")).toEqual([code, null]);
});
