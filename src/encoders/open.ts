// Resolves the value of `--encoder` to an encoder. Each implementation is imported on demand, to keep start-up fast.
import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { ViewshiftError } from "../utils/errors.ts";
import { computeFingerprint } from "../utils/hashing.ts";
import { silentReporter } from "../utils/reporter.ts";
import { decodeSafetensors } from "../utils/safetensors.ts";
import type { Encoder, EncoderIdentity, EncoderOptions } from "./encoder.ts";
import type { ModelRepository } from "./onnx-encoder.ts";
import { STATIC_ENCODER_PATH } from "./paths.ts";
import type { TransformerSpec } from "./transformer.ts";

/** Captures `OWNER/NAME` and the optional revision. */
const HUB_ID_PATTERN = /^(\w[\w.-]*\/\w[\w.-]*)(?:@(\w[\w.-]*))?$/;
const FILE_EXTENSION_PATTERN = /\.(npy|jsonl?|onnx|txt)$/i;
/** The bundled file is recognized by its CRC-32, because its SHA-256 takes ten times as long to compute. */
const STATIC_ENCODER = { crc32: 0x38574c25, fingerprint: "2f5f1bcdf26ca0ee" };

type EncoderSource =
  { kind: "static" | "minilm" | "directory" | "file" | "unknown" } | { kind: "hub"; id: string; revision: string };

function resolveSource(name: string): EncoderSource {
  const lowerCaseName = name.toLowerCase();
  if (lowerCaseName === "static" || lowerCaseName === "minilm") return { kind: lowerCaseName };
  if (existsSync(name)) return { kind: statSync(name).isDirectory() ? "directory" : "file" };
  const [, id, revision = "main"] = HUB_ID_PATTERN.exec(name) ?? [];
  return id && !FILE_EXTENSION_PATTERN.test(name) ? { kind: "hub", id, revision } : { kind: "unknown" };
}

function createLocalRepository(directory: string): ModelRepository {
  return {
    name: resolve(directory),
    findFile: async (fileName) => (existsSync(join(directory, fileName)) ? join(directory, fileName) : undefined),
  };
}

async function openStaticEncoder(): Promise<Encoder> {
  const { createStaticEncoder } = await import("./static.ts");
  const hint = "Reinstall viewshift.";
  const bytes = await readFile(STATIC_ENCODER_PATH).catch((error: Error) => {
    throw new ViewshiftError(`Cannot read the static encoder: ${error.message}. ${hint}`);
  });
  const fingerprint = crc32(bytes) === STATIC_ENCODER.crc32 ? STATIC_ENCODER.fingerprint : computeFingerprint(bytes);
  return createStaticEncoder(decodeSafetensors(bytes, STATIC_ENCODER_PATH, hint).tensors, fingerprint);
}

async function loadTransformerSpec(
  name: string,
  source: EncoderSource,
  options: EncoderOptions,
  expected?: EncoderIdentity,
): Promise<TransformerSpec> {
  const { device = "cpu", reporter = silentReporter, prompt } = options;
  if (source.kind === "minilm") {
    const { fetchMiniLm, loadMiniLmSpec } = await import("./minilm.ts");
    return { ...(await loadMiniLmSpec(await fetchMiniLm(reporter), device)), prompt };
  }
  const { loadOnnxEncoderSpec } = await import("./onnx-encoder.ts");
  if (source.kind !== "hub") return loadOnnxEncoderSpec(createLocalRepository(name), options, expected?.fingerprint);
  const { HubRepository } = await import("./hub.ts");
  const repository = new HubRepository(source.id, source.revision, reporter);
  await repository.pinRevision("tokenizer.json");
  return loadOnnxEncoderSpec(repository, options, expected?.fingerprint);
}

async function openByName(name: string, options: EncoderOptions, expected?: EncoderIdentity): Promise<Encoder> {
  const source = resolveSource(name);
  if (source.kind === "unknown") {
    throw new ViewshiftError(
      `Unknown encoder "${name}". Use static, minilm, a Hugging Face id such as Xenova/all-MiniLM-L6-v2, a directory or a vector file.`,
    );
  }
  if (source.kind === "file" && /\.onnx$/i.test(name)) {
    throw new ViewshiftError(
      `${name} is only part of an encoder. Specify the directory that contains its tokenizer.json.`,
    );
  }
  if (source.kind === "static" || source.kind === "file") {
    if (options.prompt && !expected)
      throw new ViewshiftError(
        `--prompt requires a transformer encoder, but ${name} is a lookup table. Omit --prompt.`,
      );
    if (options.device && options.device !== "cpu") {
      options.reporter?.note(
        `--device ${options.device} is ignored: the encoder ${name} is a lookup table on the CPU.`,
      );
    }
    if (source.kind === "static") return openStaticEncoder();
    const { openPrecomputedEncoder } = await import("./precomputed.ts");
    return openPrecomputedEncoder(name, expected);
  }
  const { openTransformer } = await import("./transformer.ts");
  return openTransformer(await loadTransformerSpec(name, source, options, expected), options);
}

/** `name` is `static`, `minilm`, a hub id with an optional `@revision`, a directory or a vector file. */
export function openEncoder(name: string, options: EncoderOptions = {}): Promise<Encoder> {
  return openByName(name, options);
}

async function getMismatchHint(expected: EncoderIdentity, nameOverride: string | undefined): Promise<string> {
  const { getAnchorKey } = await import("./precomputed.ts");
  if (getAnchorKey(expected.fingerprint)) {
    return 'Embed the complete list from "viewshift embed INPUT --sentences" with the encoder that produced the training vectors, and set --encoder to that file.';
  }
  if (nameOverride === undefined)
    return "It has changed since training: set --encoder to a copy of the original, or retrain the model.";
  return "Omit --encoder, or train a model with this encoder.";
}

function formatIdentity({ name, fingerprint, width }: EncoderIdentity): string {
  return `${name} (${width} dimensions, fingerprint ${fingerprint})`;
}

/**
 * Opens the encoder that a model was trained with, from `nameOverride` if given and otherwise from `expected.name`.
 * Throws if its fingerprint or dimension differs from `expected`.
 */
export async function openMatchingEncoder(
  expected: EncoderIdentity,
  nameOverride: string | undefined,
  options: EncoderOptions = {},
): Promise<Encoder> {
  if (nameOverride === undefined && resolveSource(expected.name).kind === "unknown") {
    throw new ViewshiftError(
      `The model was trained with the encoder ${expected.name}, which does not exist. Set --encoder to its new path.`,
    );
  }
  // A model without a recorded prompt was trained without one, even if its encoder has a default.
  const { prompt = "" } = expected;
  if ((options.prompt ?? prompt) !== prompt) {
    throw new ViewshiftError(
      `The model was trained with the prompt ${JSON.stringify(prompt)}, but --prompt is ${JSON.stringify(options.prompt)}. Omit --prompt.`,
    );
  }
  const encoder = await openByName(nameOverride ?? expected.name, { ...options, prompt }, expected);
  const actual = encoder.identity;
  if (actual.fingerprint === expected.fingerprint && actual.width === expected.width) return encoder;
  await encoder.close();
  throw new ViewshiftError(
    `The model was trained with the encoder ${formatIdentity(expected)}, but this is ${formatIdentity(actual)}. ${await getMismatchHint(expected, nameOverride)}`,
  );
}
