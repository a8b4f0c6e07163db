// all-MiniLM-L6-v2, the default encoder for training, at a pinned revision.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Device } from "../runtime/runtime.ts";
import { writeAtomically } from "../utils/files.ts";
import { computeFingerprint, sha256 } from "../utils/hashing.ts";
import type { Reporter } from "../utils/reporter.ts";
import { HubRepository } from "./hub.ts";
import { getHuggingFaceHome } from "./paths.ts";
import type { TransformerSpec } from "./transformer.ts";
import { WordPieceTokenizer } from "./wordpiece.ts";

export const MINILM = {
  id: "Xenova/all-MiniLM-L6-v2",
  revision: "751bff37182d3f1213fa05d7196b954e230abad9",
  modelSha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
  tokenizerSha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
  modelBytes: 90_387_606,
  /** The `max_seq_length` in sentence-transformers, which the ONNX repository does not record. */
  maxTokens: 256,
};

const MINILM_FINGERPRINT = computeFingerprint(`${MINILM.modelSha256} ${MINILM.tokenizerSha256}`);

/** If minilm-int8.ts changes the vectors, increment this and rename the int8 cache files in cache.ts. */
const INT8_MODEL_VERSION = 1;
const SHA256_BYTES = 32;
/** Each batch has a fixed cost on a GPU, so a few full batches are faster than one per distinct length. */
const GPU_PADDED_LENGTHS = [8, 16, 24, 32, 40, 48, 64, 96, 128, MINILM.maxTokens];

/** The paths of MiniLM's files, with verified checksums. The model is downloaded on demand. */
export interface MiniLmFiles {
  tokenizerPath: string;
  getModelPath(): Promise<string>;
}

export async function fetchMiniLm(reporter: Reporter): Promise<MiniLmFiles> {
  const repository = new HubRepository(MINILM.id, MINILM.revision, reporter);
  return {
    tokenizerPath: await repository.getVerifiedFile("tokenizer.json", MINILM.tokenizerSha256),
    getModelPath: () => repository.getVerifiedFile("onnx/model.onnx", MINILM.modelSha256),
  };
}

/** Returns the tokens in id order. */
export async function readVocabulary({ tokenizerPath }: MiniLmFiles): Promise<string[]> {
  const tokenIds: Record<string, number> = JSON.parse(await readFile(tokenizerPath, "utf8")).model.vocab;
  const vocabulary = new Array<string>(Object.keys(tokenIds).length);
  for (const token in tokenIds) vocabulary[tokenIds[token]] = token;
  return vocabulary;
}

/** Quantizes the model and caches it, prefixed by its SHA-256. If the cache is not writable, it is rebuilt each time. */
async function loadInt8Model(files: MiniLmFiles): Promise<Uint8Array> {
  const fileName = `minilm-${MINILM_FINGERPRINT}-int8-${INT8_MODEL_VERSION}.bin`;
  const cachePath = join(getHuggingFaceHome(), "assets", "viewshift", fileName);
  const cachedBytes = await readFile(cachePath).catch(() => Buffer.alloc(0));
  const cachedModel = cachedBytes.subarray(SHA256_BYTES);
  if (sha256(cachedModel).equals(cachedBytes.subarray(0, SHA256_BYTES))) return cachedModel;
  const { quantizeMiniLm } = await import("./minilm-int8.ts");
  const model = quantizeMiniLm(await readFile(await files.getModelPath()));
  await writeAtomically(cachePath, [sha256(model), model]).catch(() => {});
  return model;
}

type DeviceModel = Pick<TransformerSpec, "model" | "precision" | "paddedLengths">;

/** Uses int8 only on the CPU, because the GPU providers have no fast 8-bit operators. */
async function loadDeviceModel(files: MiniLmFiles, device: Device): Promise<DeviceModel> {
  if (device === "cpu") return { model: await loadInt8Model(files), precision: "int8" };
  const modelPath = await files.getModelPath();
  if (device === "cuda") return { model: modelPath, precision: "full" };
  const { buildGpuMiniLm, detectFloat16Support } = await import("./minilm-gpu.ts");
  const useFloat16 = await detectFloat16Support();
  return {
    model: buildGpuMiniLm(await readFile(modelPath), useFloat16 ? "float16" : "float32"),
    precision: useFloat16 ? "half" : "full",
    paddedLengths: GPU_PADDED_LENGTHS,
  };
}

export async function loadMiniLmSpec(files: MiniLmFiles, device: Device): Promise<TransformerSpec> {
  const deviceModel = await loadDeviceModel(files, device);
  const { model } = deviceModel;
  const tokenizer = new WordPieceTokenizer(Buffer.from((await readVocabulary(files)).join("\n")));
  return {
    name: "minilm",
    fingerprint: MINILM_FINGERPRINT,
    ...deviceModel,
    modelBytes: typeof model === "string" ? MINILM.modelBytes : model.length,
    poolingModes: ["mean"],
    isOverflowSafe: true,
    tokenize: (sentence) => Array.from(tokenizer.encode([sentence], MINILM.maxTokens).ids),
  };
}
