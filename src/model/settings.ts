import { z } from "zod";
import { ViewshiftError } from "../utils/errors.ts";

/** The inputs of the output layer: the paper's four, the linear model's two, and the three of version-1 files. */
const INPUTS = ["max", "hsent", "tfidf", "wdo", "features", "embedding", "content", "style", "relevance"] as const;

const defineInteger = (min: number, max: number): z.ZodInt => z.int().min(min).max(max);
const lossWeightSchema = z.number().min(0).max(1e6);

export const modelSettingsSchema = z.strictObject({
  inputs: z
    .array(z.enum(INPUTS))
    .min(1)
    .describe(`inputs of the output layer: ${INPUTS.join(", ")}`),
  hidden: defineInteger(0, 2048).describe("hidden units of the sentence-level GRU; 0 uses the embeddings directly"),
  attention: z.boolean().describe("weight the post's sentences by vulnerability"),
  interaction: z.enum(["feed-forward", "inner-product"]).describe("the interaction function of a sentence pair"),
  interactionWidth: defineInteger(1, 1024).describe("hidden units of the feed-forward interaction"),
  headWidth: defineInteger(1, 1024).describe("units of the layer that reads hsent"),
  tfidfWidth: defineInteger(0, 64).describe("units of the layer that reads tfidf; 0 is a linear term"),
  ngrams: defineInteger(1, 1_000_000).describe("size of the TF-IDF vocabulary of 1- to 3-grams"),
  cues: z.boolean().describe("add position and form features to attention, and similarities to the interaction"),
  distinct: z.boolean().describe("drop a reply's quotes, copies of the post and repeated sentences"),
  context: z.boolean().describe("also read the holder's latest comment and the challenger's earlier turns"),
  residual: z
    .boolean()
    .describe("fit tfidf, features and embedding by logistic regression, and the network to its residual"),
  gateInteraction: z.boolean().describe("give no positive interaction term to a reply that addresses nothing"),
  validators: z.boolean().describe("flag and penalize replies that are not readable arguments against the post"),
  covariates: z.array(z.string().min(1)).describe("meta fields that the logistic regression also reads"),
  keepEdits: z.boolean().describe("keep edit lines, which can leak the label"),
});

export const trainingSettingsSchema = z.strictObject({
  rankingLoss: lossWeightSchema.describe("weight of the paper's margin ranking loss over a minibatch"),
  margin: z.number().min(0).max(1).describe("margin of the ranking loss"),
  pairLoss: lossWeightSchema.describe("weight of the pairwise loss between winners and losers of a discussion"),
  decoyLoss: lossWeightSchema.describe("weight of the pairwise loss between real replies and synthetic negatives"),
  quoteLoss: lossWeightSchema.describe("weight of the loss that trains attention on quoted sentences"),
  answerLoss: lossWeightSchema.describe("weight of the loss that trains addressing on the paragraph after a quote"),
  weightDecay: lossWeightSchema.describe("L2 penalty on the total training loss; larger corpora are penalized less"),
  dropout: z.number().min(0).max(0.95).describe("dropout rate on the sentence embeddings"),
  learningRate: z.number().positive().max(10).describe("initial learning rate of AdaMax"),
  rateDecay: z.number().min(0).max(0.99).describe("fraction by which the learning rate decreases each epoch"),
  batch: defineInteger(1, 10_000).describe("discussions per minibatch"),
  epochs: defineInteger(1, 10_000)
    .nullable()
    .describe("number of epochs; the paper preset runs 10, then 5 more unless validation AUC is decreasing"),
  validation: z
    .number()
    .min(0)
    .max(0.9)
    .describe("fraction of discussions held out for epoch selection and calibration"),
  refit: z.boolean().describe("after calibration, retrain on the training and validation splits together"),
  seed: defineInteger(0, 2 ** 31 - 1).describe("random seed"),
});

/** The single source of `train`'s flags, their help text and validation. Model files store all the values. */
export const settingsSchema = modelSettingsSchema.extend(trainingSettingsSchema.shape);

/** The architecture and preprocessing, which scoring depends on. */
export type ModelSettings = z.infer<typeof modelSettingsSchema>;
/** The losses, the optimizer and the validation split, which only training reads. */
export type TrainingSettings = z.infer<typeof trainingSettingsSchema>;
export type Settings = ModelSettings & TrainingSettings;

/** The values of the settings that version-1 files lack. */
export const NETWORK_ONLY = { residual: false, gateInteraction: false, validators: false, covariates: [] };

/** The paper's best configuration, MAX+TFIDF. */
const paper: Settings = {
  inputs: ["max", "tfidf"],
  hidden: 128,
  attention: true,
  interaction: "feed-forward",
  interactionWidth: 60,
  headWidth: 32,
  tfidfWidth: 3,
  ngrams: 40_000,
  cues: false,
  distinct: false,
  context: false,
  ...NETWORK_ONLY,
  keepEdits: false,
  rankingLoss: 1,
  margin: 0.5,
  pairLoss: 0,
  decoyLoss: 0,
  quoteLoss: 0,
  answerLoss: 0,
  weightDecay: 0,
  dropout: 0.5,
  learningRate: 0.002,
  rateDecay: 0.05,
  batch: 10,
  epochs: null,
  validation: 0.1,
  refit: false,
  seed: 0,
};

/** The default preset of version 1, which its checkpoints are resumed with. */
export const VERSION_1_DEFAULTS: Settings = {
  ...paper,
  inputs: ["max", "tfidf", "content", "style", "relevance"],
  hidden: 0,
  interactionWidth: 16,
  tfidfWidth: 0,
  ngrams: 5000,
  cues: true,
  distinct: true,
  context: true,
  rankingLoss: 0,
  pairLoss: 4,
  decoyLoss: 0.3,
  quoteLoss: 1,
  answerLoss: 1,
  weightDecay: 1.6,
  dropout: 0,
  learningRate: 0.03,
  rateDecay: 0.3,
  batch: 50,
  epochs: 10,
  validation: 0.2,
  refit: true,
};

export const PRESETS = {
  default: {
    ...paper,
    inputs: ["max", "tfidf", "features", "embedding"],
    hidden: 0,
    interactionWidth: 16,
    tfidfWidth: 0,
    ngrams: 20_000,
    cues: true,
    distinct: true,
    context: true,
    residual: true,
    gateInteraction: true,
    validators: true,
    rankingLoss: 0,
    pairLoss: 4,
    quoteLoss: 1,
    answerLoss: 1,
    weightDecay: 1.6,
    dropout: 0,
    learningRate: 0.03,
    rateDecay: 0.4,
    batch: 20,
    epochs: 3,
    validation: 0.2,
    refit: true,
  },
  paper,
} satisfies Record<string, Settings>;

export type Preset = keyof typeof PRESETS;

/** Applies the defined `overrides` to `base`, and validates the result. */
export function overrideSettings(base: Settings, overrides: Partial<Settings> = {}): Settings {
  const merged = {
    ...base,
    ...Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined)),
  };
  const { data, error } = settingsSchema.safeParse(merged);
  if (
    data &&
    !data.residual &&
    (data.covariates.length > 0 || data.inputs.some((name) => name === "features" || name === "embedding"))
  )
    throw new ViewshiftError(
      "covariates and the inputs features and embedding require residual=true. Set it, or omit them.",
    );
  if (data) return { ...data, inputs: INPUTS.filter((name) => data.inputs.includes(name)) };
  const [{ path, message }] = error.issues;
  const name = path[0] as keyof Settings | undefined;
  throw new ViewshiftError(`${name ? `Invalid setting ${name}=${JSON.stringify(merged[name])}. ` : ""}${message}.`);
}

/** The inputs that the network reads. With `residual`, the linear model reads `tfidf` instead. */
export function getNetworkInputs({ inputs, residual }: ModelSettings): ModelSettings["inputs"] {
  return residual ? inputs.filter((name) => name !== "tfidf") : inputs;
}

/** Attention is trained if the loss depends on it. */
export function hasTrainedAttention({ attention, inputs, quoteLoss }: Settings): boolean {
  return attention && (inputs.includes("max") || quoteLoss > 0);
}

export const hasTrainedAddressing = ({ answerLoss }: Settings): boolean => answerLoss > 0;
