import { readFile, stat } from "node:fs/promises";
import type { EncoderOptions } from "../encoders/encoder.ts";
import { openMatchingEncoder } from "../encoders/open.ts";
import { announceRuntime } from "../runtime/runtime.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { resolvePackagePath } from "../utils/files.ts";
import { Model } from "./model.ts";
import { createPredictor } from "./predictor-factory.ts";
import { deserializeModel, deserializePostHashes, type ModelFile } from "./serialization.ts";

export type { Model };

const BUNDLED_MODELS = ["static", "minilm"];
const MAX_FILE_BYTES = 2 ** 30;

export interface LoadOptions extends EncoderOptions {
  /** The new location of the model's encoder if it has moved, or a file of precomputed vectors. */
  encoder?: string;
}

export async function readModelFile(name: string): Promise<ModelFile> {
  const path = BUNDLED_MODELS.includes(name) ? resolvePackagePath(`models/${name}.safetensors`) : name;
  const throwReadError = (error: NodeJS.ErrnoException): never => {
    const reason = { ENOENT: "no such file", EISDIR: "it is a directory" }[error.code ?? ""] ?? getErrorMessage(error);
    throw new ViewshiftError(
      `Cannot read the model ${name}: ${reason}. Specify a model file or a bundled model (${BUNDLED_MODELS.join(", ")}).`,
    );
  };
  const { size } = await stat(path).catch(throwReadError);
  if (size > MAX_FILE_BYTES)
    throw new ViewshiftError(`${name} has ${size} bytes, above the limit of 1 GB for a model. Check the path.`);
  return deserializeModel(await readFile(path).catch(throwReadError), name);
}

/**
 * Loads a model and its sentence encoder.
 *
 * @param name The path of a model file, or a bundled model: `"static"`, which needs no download, or `"minilm"`.
 * @param options The encoder's location, device, thread count and cache, and a progress reporter.
 * @throws {ViewshiftError} If the file is missing, corrupt or of a newer format, or if its encoder is unavailable.
 * @example
 * await using model = await loadModel("mine.safetensors", { threads: 2 });
 */
export async function loadModel(name: string = "static", options: LoadOptions = {}): Promise<Model> {
  const file = await readModelFile(name);
  const { header } = file;
  announceRuntime(options.reporter);
  const encoder = header.encoder ? await openMatchingEncoder(header.encoder, options.encoder, options) : undefined;
  try {
    return new Model(
      name,
      {
        header,
        predictor: await createPredictor(file, name, encoder),
        postHashes: deserializePostHashes(file.tensors),
      },
      { ownedEncoder: encoder, threads: options.threads },
    );
  } catch (error) {
    await encoder?.close();
    throw error;
  }
}
