// The entry point `viewshift/core`, which scores and explains without Node's modules or any file of the package.
import { computeSha256 } from "#sha256";
import type { Encoder, EncoderIdentity } from "./encoders/encoder.ts";
import { createStaticEncoder } from "./encoders/static.ts";
import { createPredictor } from "./model/predictor-factory.ts";
import { ScoringModel } from "./model/scoring-model.ts";
import { deserializeModel } from "./model/serialization.ts";
import { createSerialScheduler } from "./model/tasks.ts";
import { type ByteSource, readByteSource } from "./utils/byte-source.ts";
import { ViewshiftError } from "./utils/errors.ts";
import { decodeSafetensors } from "./utils/safetensors.ts";

export type { Comment, Discussion, DiscussionInput, Meta } from "./corpus/discussion.ts";
export type {
  Addressed,
  Explanation,
  Flag,
  IgnoredSpan,
  PostSentence,
  ReplyExplanation,
  ReplySentence,
  Score,
} from "./model/results.ts";
export type { ModelInfo, ScoreOptions, StreamOptions } from "./model/scoring-model.ts";
export { isTooCloseToCall } from "./model/ties.ts";
export { type ByteSource, type ScoringModel as Model, ViewshiftError };

export interface LoadOptions {
  /** The file `models/static-encoder.safetensors` of the package. Required unless the model has no encoder. */
  encoder?: ByteSource;
}

const MODEL_HINT = "viewshift/core has no default model. Pass models/static.safetensors from the viewshift package.";
const ENCODER_HINT = "Set options.encoder to models/static-encoder.safetensors from the viewshift package.";

async function loadStaticEncoder(source: ByteSource, expected: EncoderIdentity, modelName: string): Promise<Encoder> {
  if (expected.name !== "static") {
    throw new ViewshiftError(
      `${modelName} was trained with the encoder ${expected.name}, but viewshift/core has only the static encoder. Train with --encoder static, or import "viewshift" in Node.`,
    );
  }
  const { name, bytes } = await readByteSource(source, "options.encoder", ENCODER_HINT);
  const digest = computeSha256([bytes]);
  if (!digest.startsWith(expected.fingerprint)) {
    throw new ViewshiftError(
      `${modelName} was trained with an encoder whose SHA-256 starts with ${expected.fingerprint}, but that of ${name} is ${digest}. ${ENCODER_HINT}`,
    );
  }
  return createStaticEncoder(decodeSafetensors(bytes, name).tensors, expected.fingerprint);
}

/**
 * Loads a model and its static encoder, in a browser, a web worker or Node.
 *
 * @param model The URL or the content of a model file, such as `models/static.safetensors` of the package.
 * @param options The URL or the content of the encoder's file.
 * @throws {ViewshiftError} If a file is unreadable or corrupt, or if the model was trained with a different encoder.
 * @example
 * const model = await loadModel("/models/static.safetensors", { encoder: "/models/static-encoder.safetensors" });
 */
export async function loadModel(model: ByteSource, options: LoadOptions = {}): Promise<ScoringModel> {
  const { name, bytes } = await readByteSource(model, "model", MODEL_HINT);
  const file = deserializeModel(bytes, name);
  const { header } = file;
  const encoder = header.encoder
    ? await loadStaticEncoder(options.encoder as ByteSource, header.encoder, name)
    : undefined;
  try {
    const context = { name, header, predictor: await createPredictor(file, name, encoder) };
    return new ScoringModel(context, createSerialScheduler(context), encoder);
  } catch (error) {
    await encoder?.close();
    throw error;
  }
}
