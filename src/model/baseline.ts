// The paper's baseline (section 5.4): logistic regression on any subset of four inputs.
import { z } from "zod";
import type { SegmentedDiscussion } from "../corpus/segmentation.ts";
import type { Encoder } from "../encoders/encoder.ts";
import { isWord } from "../features/document-frequency.ts";
import { embedDiscussions } from "../features/featurizer.ts";
import { computeWordOverlap, OVERLAP_NAMES } from "../features/overlap.ts";
import type { Tfidf } from "../features/tfidf.ts";
import { computeLogit, type FeatureBlock } from "../stats/logistic/problem.ts";
import type { Sentence } from "../text/sentences.ts";
import { tokenize } from "../text/tokens.ts";
import { sum } from "../utils/arrays.ts";
import { addScaled } from "../utils/vector-math.ts";
import type { Prediction, Predictor } from "./predictor.ts";
import {
  createCorruptFileError,
  deserializeTfidf,
  type ModelFile,
  parseHeader,
  serializeTfidf,
  TensorReader,
  type Tensors,
  toFloatTensor,
} from "./serialization.ts";

/** The reply's TF-IDF, the post's TF-IDF, their word overlap, and the sum of the reply's sentence embeddings. */
export const BASELINE_INPUTS = ["tfidf", "post-tfidf", "wdo", "sent"] as const;
export type BaselineInput = (typeof BASELINE_INPUTS)[number];

const baselineSettingsSchema = z.strictObject({
  inputs: z.array(z.enum(BASELINE_INPUTS)).min(1),
  keepEdits: z.boolean(),
  penalty: z.enum(["l1", "l2"]),
  strength: z.number(),
  positiveWeight: z.number(),
});
export type BaselineSettings = z.infer<typeof baselineSettingsSchema>;

export type BaselineFeatures = Record<BaselineInput, FeatureBlock>;

const EMPTY_BLOCK: FeatureBlock = { values: [] };

export function tokenizeSentences(sentences: readonly Sentence[]): string[] {
  return sentences.flatMap(({ text }) => tokenize(text));
}

export function getInputDimensions(inputs: readonly BaselineInput[], { terms }: Tfidf, encoderDimension = 0): number[] {
  const dimensions = {
    tfidf: terms.length,
    "post-tfidf": terms.length,
    wdo: OVERLAP_NAMES.length,
    sent: encoderDimension,
  };
  return inputs.map((input) => dimensions[input]);
}

/** Returns each reply's features, grouped by discussion. Blocks that are not in `inputs` are empty. */
export async function computeBaselineFeatures(
  discussions: readonly SegmentedDiscussion[],
  inputs: readonly BaselineInput[],
  tfidf: Tfidf,
  encoder?: Encoder,
): Promise<BaselineFeatures[][]> {
  const withoutPosts = discussions.map(({ replies }) => ({ post: [], replies }));
  const getVector = encoder && inputs.includes("sent") ? await embedDiscussions(withoutPosts, encoder) : undefined;
  const sumEmbeddings = (sentences: Sentence[]): FeatureBlock => {
    if (!getVector) return EMPTY_BLOCK;
    const values = new Float32Array(encoder?.identity.width ?? 0);
    for (const { text } of sentences) addScaled(values, getVector(text), 1);
    return { values };
  };
  return discussions.map(({ post, replies }) => {
    const postTokens = tokenizeSentences(post);
    const postWords = new Set(postTokens.filter(isWord));
    const postTfidf = inputs.includes("post-tfidf") ? tfidf.transform(postTokens) : EMPTY_BLOCK;
    return replies.map(({ sentences }) => {
      const tokens = tokenizeSentences(sentences);
      return {
        tfidf: inputs.includes("tfidf") ? tfidf.transform(tokens) : EMPTY_BLOCK,
        "post-tfidf": postTfidf,
        wdo: inputs.includes("wdo")
          ? { values: computeWordOverlap(new Set(tokens.filter(isWord)), postWords) }
          : EMPTY_BLOCK,
        sent: sumEmbeddings(sentences),
      };
    });
  });
}

export class BaselinePredictor implements Predictor {
  readonly settings: BaselineSettings;
  readonly featureNames = [];
  readonly tfidf: Tfidf;
  /** The weights of each input in order, then the bias. */
  readonly weights: Float32Array;
  readonly #encoder?: Encoder;

  constructor(settings: BaselineSettings, tfidf: Tfidf, weights: Float32Array, encoder?: Encoder) {
    this.settings = settings;
    this.tfidf = tfidf;
    this.weights = weights;
    this.#encoder = encoder;
  }

  static deserialize({ header, tensors }: ModelFile, fileName: string, encoder?: Encoder): BaselinePredictor {
    const settings = parseHeader(baselineSettingsSchema, header.settings, fileName);
    if (settings.inputs.includes("sent") && !header.encoder)
      throw createCorruptFileError(fileName, "it names no encoder");
    const reader = new TensorReader(tensors, fileName);
    const tfidf = deserializeTfidf(reader);
    const weightCount = sum(getInputDimensions(settings.inputs, tfidf, header.encoder?.width)) + 1;
    return new BaselinePredictor(settings, tfidf, reader.readFloats("weights", weightCount), encoder);
  }

  async predict(discussions: readonly SegmentedDiscussion[]): Promise<Prediction[][]> {
    const { inputs } = this.settings;
    const dimensions = getInputDimensions(inputs, this.tfidf, this.#encoder?.identity.width);
    const predictReply = (features: BaselineFeatures): Prediction => {
      const blocks = inputs.map((input) => features[input]);
      return {
        logit: computeLogit(blocks, dimensions, this.weights),
        logValidity: 0,
        flags: [],
        features: [],
        ignored: [],
      };
    };
    const features = await computeBaselineFeatures(discussions, inputs, this.tfidf, this.#encoder);
    return features.map((replies) => replies.map(predictReply));
  }

  serialize(): Tensors {
    return { ...serializeTfidf(this.tfidf), weights: toFloatTensor(this.weights) };
  }

  async close(): Promise<void> {}
}
