// A worker thread that loads one copy of a transformer, and turns batches of token ids into unit vectors.
import { detectInt8Overflow, diagnoseDeviceFailure } from "../runtime/devices.ts";
import {
  createSession,
  type Device,
  loadRuntime,
  type Session,
  type SessionInput,
  type SessionOutput,
} from "../runtime/runtime.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { getRow, normalizeL2 } from "../utils/vector-math.ts";
import { exposeWorkerApi } from "../utils/workers.ts";
import { POOLING_FUNCTIONS, type PoolingMode } from "./pooling.ts";

export interface TransformerModel {
  name: string;
  /** The path or the content of the ONNX file. */
  model: string | Uint8Array;
  /** See `SessionOptions`. */
  externalDataPaths?: string[];
  /** The number of leading tokens, those of the prompt, that pooling excludes. */
  unpooledTokenCount?: number;
  /** Applied if the model outputs token vectors. If undefined, the model must output sentence vectors. */
  poolingModes: PoolingMode[] | undefined;
  /** True if the model's 8-bit products cannot overflow on any CPU. */
  isOverflowSafe?: boolean;
}

export interface WorkerConfig extends TransformerModel {
  device: Device;
  threadCount: number;
}

/** The concatenated token ids of sentences of equal length, padded only for a model that masks the padding itself. */
export interface TokenBatch {
  ids: Int32Array;
  sequenceLength: number;
}

const INPUT_BUILDERS: Record<string, (batch: TokenBatch) => Int32Array> = {
  input_ids: ({ ids }) => ids,
  attention_mask: ({ ids }) => ids.map(() => 1),
  token_type_ids: ({ ids }) => ids.map(() => 0),
  position_ids: ({ ids, sequenceLength }) => ids.map((_, index) => index % sequenceLength),
};

const TOKEN_OUTPUT_NAMES = ["last_hidden_state", "token_embeddings"];
/** In order of preference. If the model has none of these, its first output is used. */
const EMBEDDING_OUTPUT_NAMES = ["sentence_embedding", ...TOKEN_OUTPUT_NAMES];

function createUnsupportedModelError(name: string, reason: string): ViewshiftError {
  return new ViewshiftError(
    `${name} cannot encode sentences: ${reason}. Export it for feature extraction, including its pooling layer.`,
  );
}

async function openSession(config: WorkerConfig): Promise<Session> {
  const { name, model, externalDataPaths, isOverflowSafe, device, threadCount } = config;
  try {
    const useUint8Weights = device === "cpu" && !isOverflowSafe && (await detectInt8Overflow());
    return await createSession(model, { device, threadCount, useUint8Weights, externalDataPaths });
  } catch (error) {
    if (error instanceof ViewshiftError) throw error;
    const reason = getErrorMessage(error).trim();
    const hint =
      externalDataPaths && loadRuntime().kind === "wasm"
        ? "The WebAssembly runtime cannot load external data in a subgraph, or above its 4 GiB of memory. Use the native runtime, or export the model as one file."
        : "Export or copy its ONNX files again.";
    throw new ViewshiftError(
      diagnoseDeviceFailure(device, reason) ?? `Cannot load the encoder ${name}: ${reason} ${hint}`,
    );
  }
}

function validateInputs(name: string, { inputNames }: Session): void {
  const unknownInput = inputNames.find((inputName) => !Object.hasOwn(INPUT_BUILDERS, inputName));
  if (!unknownInput) return;
  const supportedInputs = Object.keys(INPUT_BUILDERS).join(", ");
  throw createUnsupportedModelError(name, `its input "${unknownInput}" is not one of ${supportedInputs}`);
}

function selectOutput({ name, unpooledTokenCount }: TransformerModel, { outputNames }: Session): string {
  // A pooling layer inside the ONNX file would include the prompt.
  const candidates = unpooledTokenCount ? TOKEN_OUTPUT_NAMES : EMBEDDING_OUTPUT_NAMES;
  const outputName = candidates.find((candidate) => outputNames.includes(candidate)) ?? outputNames[0];
  if (outputName === "logits") throw createUnsupportedModelError(name, "it outputs logits, not vectors");
  return outputName;
}

function createFeeds({ inputMetadata }: Session, batch: TokenBatch): Record<string, SessionInput> {
  const dims = [batch.ids.length / batch.sequenceLength, batch.sequenceLength];
  return Object.fromEntries(
    inputMetadata.map((input) => {
      const values = INPUT_BUILDERS[input.name](batch);
      const data = input.isTensor && input.type === "int32" ? values : BigInt64Array.from(values, BigInt);
      return [input.name, { data, dims }];
    }),
  );
}

/** Returns one vector per sentence and pooling mode, in that order, or one per sentence if `output` is already pooled. */
function poolOutput(model: TransformerModel, { data, dims, type }: SessionOutput): Float32Array[] {
  const { name, poolingModes, unpooledTokenCount = 0 } = model;
  if (unpooledTokenCount > 0 && (dims.length !== 3 || !poolingModes)) {
    throw new ViewshiftError(
      `${name} sets include_prompt to false, but its ONNX file cannot exclude the prompt from pooling. Set --prompt to "", or use precomputed vectors.`,
    );
  }
  if (type !== "float32") throw createUnsupportedModelError(name, `its output type is ${type}, expected float32`);
  const rows = Array.from({ length: dims[0] }, (_, index) =>
    getRow(data as Float32Array, index, data.length / dims[0]),
  );
  if (dims.length === 2) return rows;
  if (dims.length !== 3 || !poolingModes)
    throw createUnsupportedModelError(name, "its ONNX file omits the layers that compute the sentence vector");
  const [, tokenCount, dimension] = dims;
  // An empty sentence may have no token after its prompt.
  const offset = Math.min(unpooledTokenCount, tokenCount - 1);
  return rows.flatMap((tokens) =>
    poolingModes.map((mode) => POOLING_FUNCTIONS[mode](tokens.subarray(offset * dimension), dimension, offset)),
  );
}

let config: WorkerConfig;
let sessionPromise: Promise<Session>;
let outputName: string;

const api = {
  async loadModel(workerConfig: WorkerConfig): Promise<void> {
    config = workerConfig;
    sessionPromise = openSession(config);
    const session = await sessionPromise;
    validateInputs(config.name, session);
    outputName = selectOutput(config, session);
  },

  async encodeBatch(batch: TokenBatch): Promise<Float32Array> {
    const session = await sessionPromise;
    const outputs = await session.run(createFeeds(session, batch), [outputName]).catch((error) => {
      throw new ViewshiftError(
        `${config.name} failed on a sentence of ${batch.sequenceLength} tokens: ${getErrorMessage(error).trim()} Check that its tokenizer and maximum sequence length match the model.`,
      );
    });
    const pooled = poolOutput(config, outputs[outputName]);
    const vectors = new Float32Array(pooled.length * pooled[0].length);
    for (const [index, vector] of pooled.entries()) vectors.set(vector, index * vector.length);
    const sentenceCount = batch.ids.length / batch.sequenceLength;
    for (let row = 0; row < sentenceCount; row++) normalizeL2(getRow(vectors, row, vectors.length / sentenceCount));
    if (vectors.includes(Number.NaN)) throw createUnsupportedModelError(config.name, "its output is not finite");
    return vectors;
  },

  /** Waits for loading and for the queued batches, after which the thread can be terminated safely. */
  async releaseModel(): Promise<void> {
    await (await sessionPromise).close();
  },
};

export type TransformerWorkerApi = typeof api;
exposeWorkerApi(api);
