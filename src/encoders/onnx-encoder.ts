// Configures an arbitrary ONNX encoder from the files that sentence-transformers and Optimum save with it.
import { readFile, stat } from "node:fs/promises";
import { posix } from "node:path";
import { z } from "zod";
import { sum } from "../utils/arrays.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { computeFileSha256, computeFingerprint, sha256 } from "../utils/hashing.ts";
import { silentReporter } from "../utils/reporter.ts";
import type { EncoderOptions } from "./encoder.ts";
import { resolveExternalData } from "./external-data.ts";
import { loadMiniLmSpec, MINILM } from "./minilm.ts";
import { POOLING_FUNCTIONS, type PoolingMode } from "./pooling.ts";
import { countSuffixTokens, createTruncatingTokenizer, Tokenizer } from "./tokenizers.ts";
import type { TransformerSpec } from "./transformer.ts";

/** A local directory or a repository on the hub. */
export interface ModelRepository {
  name: string;
  /** Replaces the usual advice about a missing file, if the file may exist without being accessible. */
  missingFileHint?: string;
  /** Returns the local path of a file, or undefined if the repository has no such file. */
  findFile(fileName: string): Promise<string | undefined>;
}

const MODEL_FILE_NAMES = ["onnx/model.onnx", "model.onnx"];
const DEFAULT_MAX_TOKENS = 512;
/** Limits from this value up mean "unlimited". A tokenizer without a limit records 1e30. */
const UNLIMITED_TOKENS_THRESHOLD = 1e9;

const POOLING_MODES = Object.keys(POOLING_FUNCTIONS) as PoolingMode[];
const maxTokensSchema = z.number().min(3).nullish();
const configSchema = z.looseObject({
  max_seq_length: maxTokensSchema,
  model_max_length: maxTokensSchema,
  max_position_embeddings: maxTokensSchema,
  do_lower_case: z.boolean().nullish(),
});
const modulesSchema = z.array(z.object({ type: z.string(), path: z.string().regex(/^[\w-]*$/) }));
const poolingSchema = z.looseObject({
  pooling_mode: z.union([z.enum(POOLING_MODES), z.array(z.enum(POOLING_MODES)).min(1)]).optional(),
  include_prompt: z.boolean().default(true),
});
const promptsSchema = z
  .object({ prompts: z.record(z.string(), z.string().nullable()).nullish(), default_prompt_name: z.string().nullish() })
  .refine(
    ({ prompts, default_prompt_name: key }) => !key || Object.hasOwn(prompts ?? {}, key),
    "default_prompt_name is not a key of prompts",
  );

async function readJson<T>(
  repository: ModelRepository,
  fileName: string,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  const path = await repository.findFile(fileName);
  try {
    return path === undefined ? undefined : schema.parse(JSON.parse(await readFile(path, "utf8")));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, " ") : getErrorMessage(error);
    throw new ViewshiftError(`Cannot use ${path}: ${reason}. Delete it, and download or export it again.`);
  }
}

interface PoolingConfig {
  /**
   * The configured modes, which may be none. Undefined if other layers follow the pooling layer, in which case the ONNX
   * file must output the sentence vectors itself.
   */
  modes: PoolingMode[] | undefined;
  includesPrompt: boolean;
}

async function readPoolingConfig(repository: ModelRepository, hasPrompt: boolean): Promise<PoolingConfig> {
  const modules = (await readJson(repository, "modules.json", modulesSchema)) ?? [];
  const hasOtherLayers = modules.some(({ type }) => !/\.(Transformer|Pooling|Normalize)$/.test(type));
  if (hasOtherLayers && !hasPrompt) return { modes: undefined, includesPrompt: true };
  const directory = modules.find(({ type }) => type.endsWith(".Pooling"))?.path ?? "1_Pooling";
  const config = (await readJson(repository, `${directory}/config.json`, poolingSchema)) ?? poolingSchema.parse({});
  const enabledModes = POOLING_MODES.filter((mode) =>
    ["", "_token", "_tokens"].some((suffix) => config[`pooling_mode_${mode}${suffix}`]),
  );
  return {
    modes: hasOtherLayers ? undefined : [config.pooling_mode ?? enabledModes].flat(),
    includesPrompt: config.include_prompt,
  };
}

async function readDefaultPrompt(repository: ModelRepository): Promise<string> {
  const config = await readJson(repository, "config_sentence_transformers.json", promptsSchema);
  return (config?.default_prompt_name && config.prompts?.[config.default_prompt_name]) || "";
}

/** Returns the first of `fileNames` that exists, or throws an error that ends with `hint`. */
async function findRequiredFile(
  repository: ModelRepository,
  fileNames: string[],
  hint: string,
): Promise<{ fileName: string; path: string }> {
  for (const fileName of fileNames) {
    const path = await repository.findFile(fileName);
    if (path) return { fileName, path };
  }
  throw new ViewshiftError(
    `${repository.name} has no ${fileNames.join(" or ")}. ${repository.missingFileHint ?? hint}`,
  );
}

interface ModelFiles extends Pick<TransformerSpec, "model" | "modelBytes" | "externalDataPaths"> {
  fileName: string;
  path: string;
  checksum: string;
}

async function loadModelFiles(repository: ModelRepository): Promise<ModelFiles> {
  const { fileName, path } = await findRequiredFile(
    repository,
    MODEL_FILE_NAMES,
    'Export one with "optimum-cli export onnx", or use precomputed vectors: see "viewshift embed --help".',
  );
  const bytes = await readFile(path);
  const resolved = await resolveExternalData(bytes, path, async (location) => {
    const hint = `${fileName} stores weights in that file, so copy it with the model.`;
    return (await findRequiredFile(repository, [posix.join(posix.dirname(fileName), location)], hint)).path;
  });
  const dataSizes = await Promise.all(
    (resolved?.externalDataPaths ?? []).map(async (dataPath) => (await stat(dataPath)).size),
  );
  return {
    fileName,
    path,
    checksum: sha256(bytes).toString("hex"),
    model: path,
    ...resolved,
    modelBytes: bytes.length + sum(dataSizes),
  };
}

/** The fingerprints in version-1 model files cover the data files with these two names, whichever the model uses. */
async function computeVersion1DataChecksums(repository: ModelRepository, modelFileName: string): Promise<string[]> {
  const paths = [
    await repository.findFile(`${modelFileName}_data`),
    await repository.findFile(`${modelFileName}.data`),
  ];
  return Promise.all(paths.filter((path) => path !== undefined).map(computeFileSha256));
}

/** The result has `expectedFingerprint` if that is how a version-1 model file identifies this encoder. */
export async function loadOnnxEncoderSpec(
  repository: ModelRepository,
  { device = "cpu", reporter = silentReporter, prompt: promptOverride }: EncoderOptions,
  expectedFingerprint?: string,
): Promise<TransformerSpec> {
  const { name } = repository;
  const { path: tokenizerPath } = await findRequiredFile(
    repository,
    ["tokenizer.json"],
    `Check the name: an encoder requires that file and ${MODEL_FILE_NAMES[0]}.`,
  );
  const { fileName, path: modelPath, checksum: modelChecksum, ...modelFiles } = await loadModelFiles(repository);
  const [tokenizerChecksum, ...dataChecksums] = await Promise.all(
    [tokenizerPath, ...(modelFiles.externalDataPaths ?? [])].map(computeFileSha256),
  );
  const prompt = promptOverride ?? (await readDefaultPrompt(repository));
  if (prompt && promptOverride === undefined)
    reporter.note(`Using the default prompt of ${name}: ${JSON.stringify(prompt)}.`);
  const { modes: configuredModes, includesPrompt } = await readPoolingConfig(repository, prompt !== "");
  const excludesPrompt = prompt !== "" && !includesPrompt;
  const poolingModes: PoolingMode[] | undefined = configuredModes?.length === 0 ? ["mean"] : configuredModes;
  const [sentenceBertConfig, tokenizerConfig, modelConfig] = await Promise.all(
    ["sentence_bert_config.json", "tokenizer_config.json", "config.json"].map((configName) =>
      readJson(repository, configName, configSchema),
    ),
  );

  const isMiniLm =
    modelChecksum === MINILM.modelSha256 &&
    tokenizerChecksum === MINILM.tokenizerSha256 &&
    poolingModes?.join() === "mean" &&
    !excludesPrompt &&
    (sentenceBertConfig?.max_seq_length ?? MINILM.maxTokens) === MINILM.maxTokens;
  if (isMiniLm)
    return { ...(await loadMiniLmSpec({ tokenizerPath, getModelPath: async () => modelPath }, device)), name, prompt };

  if (configuredModes?.length === 0) {
    reporter.note(`${name} has no 1_Pooling/config.json, so mean pooling is used, as in sentence-transformers.`);
  }
  const modelMaxTokens = Math.min(
    tokenizerConfig?.model_max_length ?? Infinity,
    modelConfig?.max_position_embeddings ?? Infinity,
  );
  const maxTokens =
    sentenceBertConfig?.max_seq_length ??
    (modelMaxTokens < UNLIMITED_TOKENS_THRESHOLD ? modelMaxTokens : DEFAULT_MAX_TOKENS);
  const useLowerCase = sentenceBertConfig?.do_lower_case ?? false;
  const tokenizerSchema = z.looseObject({}).transform((json) => new Tokenizer(json, tokenizerConfig ?? {}));
  const tokenizer = (await readJson(repository, "tokenizer.json", tokenizerSchema)) as Tokenizer;
  const tokenize = createTruncatingTokenizer(tokenizer, maxTokens, useLowerCase);
  const unpooledTokenCount = excludesPrompt ? tokenize(prompt).length - countSuffixTokens(tokenizer) : 0;

  const settings = [poolingModes, maxTokens, useLowerCase, ...(excludesPrompt ? [unpooledTokenCount] : [])];
  const createFingerprint = (checksums: string[]): string =>
    computeFingerprint(JSON.stringify([[modelChecksum, tokenizerChecksum, ...checksums], ...settings]));
  let fingerprint = createFingerprint(dataChecksums);
  if (!prompt && expectedFingerprint && expectedFingerprint !== fingerprint) {
    const version1Fingerprint = createFingerprint(await computeVersion1DataChecksums(repository, fileName));
    if (version1Fingerprint === expectedFingerprint) fingerprint = version1Fingerprint;
  }
  return { name, ...modelFiles, poolingModes, prompt, unpooledTokenCount, fingerprint, precision: "full", tokenize };
}
