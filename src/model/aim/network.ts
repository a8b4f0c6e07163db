// The Attentive Interaction Model (Jo et al. 2018, sections 4 and 5.3). Training, scoring and export derive from it.
// Shapes are at the ends of lines, and inputs.ts defines their axes. extensions.ts has everything beyond the paper.
import { add, exp, mul, tanh } from "../../autodiff/arithmetic.ts";
import { gather, type RowSelector, segmentLogSoftmax, segmentMax, segmentSum } from "../../autodiff/segments.ts";
import { concat, dequantize, getColumnCount, reshape, sumTo, zeros } from "../../autodiff/shapes.ts";
import type { Indices, Tensor } from "../../autodiff/tensor.ts";
import type { ModelSettings } from "../settings.ts";
import type { BatchInputs } from "./inputs.ts";
import { type Initializer, initializeConstant, type Layers } from "./layers.ts";

/** K, the dimension of the feed-forward interaction embedding (section 5.3). */
const INTERACTION_DIMENSION = 3;
/** Scales the unit-length embeddings, which would otherwise leave the GRU's gates near their midpoints. */
const GRU_INPUT_GAIN = 5;
/** Scales the initial interaction weights, so that the small GRU states reach the nonlinear range of tanh. */
const GRU_STATE_INIT_GAIN = 4;
/** With a negative initial weight, an inner product converges to attending to all but the vulnerable sentence. */
const INNER_PRODUCT_INITIAL_WEIGHT = 0.5;
/**
 * The max over a reply's sentences grows with its length, so a negative weight on it rewards short replies, and AdaMax
 * needs hundreds of steps to change the sign. The weight is small because the untrained summary is mostly noise.
 */
const FEED_FORWARD_INITIAL_WEIGHT = 0.25;
/** TF-IDF values are small. With output weights of the usual size, MAX overfits before TFIDF affects the logit. */
const TFIDF_INITIAL_OUTPUT_WEIGHT = 2;
/** Scales a linear TF-IDF term, whose inputs are small, so that it learns as fast as the other terms. */
const LINEAR_TFIDF_GAIN = 4;

export interface NetworkContext {
  batch: BatchInputs;
  layers: Layers;
  settings: ModelSettings;
}

/** The points at which the network can be extended. Without any, it is the paper's model. */
export interface NetworkHooks {
  extendVulnerability?(vulnerability: Tensor): Tensor;
  extendInteraction?(preactivation: Tensor, selectRows: RowSelector): Tensor;
  extendPooled?(pooled: Tensor, interactions: Tensor): Tensor;
  extendContributions?(contributions: Record<string, Tensor>): Record<string, Tensor>;
}

export interface AimOutputs {
  /** g(sᵢ) [target, 1] */
  vulnerability: Tensor;
  /** vᵢⱼ [pair, K], before the final tanh of the feed-forward interaction. */
  interactions: Tensor;
  /** Each input's additive term of the logit. [reply, 1] */
  contributions: Record<string, Tensor>;
  /** The log-odds of P(Δ = 1). [reply, 1] */
  logit: Tensor;
}

export function buildAim(context: NetworkContext, hooks: NetworkHooks = {}): AimOutputs {
  const { batch, layers, settings } = context;
  const byReply = { ids: batch.cellReply, count: batch.lastSentence.shape[0] };
  const byCell = { ids: batch.pairCell, count: batch.cellReply.shape[0] };

  // Sentence encoding: sᵢ for the post, sⱼ for the comment
  const getStates = encodeSentences(context);
  const post = getStates(batch.targetSentence); // [target, D]
  const comment = getStates(batch.answerSentence); // [answer, D]

  // Vulnerable region detection: aᵢ = softmax g(sᵢ). Without attention, the weights are uniform.
  let vulnerability = zeros([post.shape[0], 1]); // [target, 1]
  if (settings.attention) {
    vulnerability = layers.project("vulnerability", post, 1);
    vulnerability = hooks.extendVulnerability?.(vulnerability) ?? vulnerability;
  }
  const attention = exp(segmentLogSoftmax(gather(vulnerability, batch.cellTarget), byReply)); // [cell, 1]

  // Interaction encoding: vᵢⱼ = h(sᵢ, sⱼ)
  const computeInteractions = defineInteraction(post, comment, context, hooks);
  const interactions = computeInteractions((x) => x); // [pair, K]

  // Interaction summary: uᵢ = maxⱼ vᵢⱼ and u = Σᵢ aᵢuᵢ. tanh is monotonic, so it is applied after the max.
  let pooled = segmentMax(computeInteractions, byCell); // [cell, K]
  if (settings.interaction === "feed-forward") pooled = tanh(pooled);
  pooled = hooks.extendPooled?.(pooled, interactions) ?? pooled;
  const summary = segmentSum(mul(pooled, attention), byReply); // [reply, K]

  // Prediction
  let contributions = computeContributions(summary, getStates(batch.lastSentence), context);
  contributions = hooks.extendContributions?.(contributions) ?? contributions;
  const logit = Object.values(contributions).reduce(add, add(zeros([byReply.count, 1]), layers.bias("output", 1))); // [reply, 1]
  return { vulnerability, interactions, contributions, logit };
}

/** Returns a function from sentence indices to their states. The post and the comments share one GRU. */
function encodeSentences({ batch, layers, settings }: NetworkContext): (sentences: Indices) => Tensor {
  const { vectors, scales, continues } = batch;
  if (settings.hidden === 0) return (sentences) => dequantize(gather(vectors, sentences), gather(scales, sentences));
  const x = dequantize(vectors, mul(scales, GRU_INPUT_GAIN));
  const [stepCount, laneCount] = continues.shape;
  const states = layers.gru("gru", x, reshape(continues, scales.shape), settings.hidden, { stepCount, laneCount }); // [sentence, D]
  return (sentences) => gather(states, sentences);
}

/** Returns h as a function of a subset of the pairs, since the backward pass of the max needs only the maximal ones. */
function defineInteraction(
  post: Tensor,
  comment: Tensor,
  { batch, layers, settings }: NetworkContext,
  hooks: NetworkHooks,
): (selectRows: RowSelector) => Tensor {
  if (settings.interaction === "inner-product") {
    return (selectRows) => {
      const products = mul(gather(post, selectRows(batch.pairTarget)), gather(comment, selectRows(batch.pairAnswer)));
      return sumTo(products, [products.shape[0], 1]);
    };
  }
  // W[sᵢ; sⱼ] = W₁sᵢ + W₂sⱼ, so the first layer costs one addition per pair.
  const initializer = { initRange: (settings.hidden > 0 ? GRU_STATE_INIT_GAIN : 1) / Math.sqrt(getColumnCount(post)) };
  const postTerms = layers.linear("interaction.post", post, settings.interactionWidth, initializer); // [target, 60]
  const commentTerms = layers.project("interaction.reply", comment, settings.interactionWidth, initializer); // [answer, 60]
  return (selectRows) => {
    let hidden = add(
      gather(postTerms, selectRows(batch.pairTarget)),
      gather(commentTerms, selectRows(batch.pairAnswer)),
    );
    hidden = hooks.extendInteraction?.(hidden, selectRows) ?? hidden;
    return layers.linear("interaction", tanh(hidden), INTERACTION_DIMENSION);
  };
}

/** MAX, HSENT, TFIDF and WDO have separate subnetworks that are joined in the output layer (section 5.3). */
function computeContributions(
  summary: Tensor,
  lastState: Tensor,
  { batch, layers, settings }: NetworkContext,
): Record<string, Tensor> {
  const { inputs, headWidth, tfidfWidth } = settings;
  const contributions: Record<string, Tensor> = {};
  const addOutput = (name: string, x: Tensor, initializer?: Initializer): void => {
    contributions[name] = layers.project(`output.${name}`, x, 1, initializer);
  };

  if (inputs.includes("hsent")) {
    const [name, x] = inputs.includes("max") ? ["max+hsent", concat([summary, lastState])] : ["hsent", lastState];
    addOutput(name, layers.biasRelu("head", layers.project("head", x, headWidth)));
  } else if (inputs.includes("max")) {
    let initializer: Initializer = {};
    if (settings.interaction === "inner-product") initializer = initializeConstant(INNER_PRODUCT_INITIAL_WEIGHT);
    else if (settings.hidden > 0) initializer = initializeConstant(FEED_FORWARD_INITIAL_WEIGHT);
    addOutput("max", layers.linear("head", summary, 1, initializer), initializeConstant(1));
  }

  if (inputs.includes("tfidf")) {
    const table = layers.weight("tfidf.weight", settings.ngrams, tfidfWidth || 1);
    const terms = mul(gather(table, batch.ngramTerm), batch.ngramWeight); // [ngram, 3]
    const projection = segmentSum(terms, { ids: batch.ngramReply, count: summary.shape[0] }); // [reply, 3]
    if (tfidfWidth === 0) contributions.tfidf = mul(projection, LINEAR_TFIDF_GAIN);
    else addOutput("tfidf", layers.biasRelu("tfidf", projection), initializeConstant(TFIDF_INITIAL_OUTPUT_WEIGHT));
  }

  if (inputs.includes("wdo")) addOutput("wdo", layers.standardize("wdo", batch.wdo), initializeConstant(0));
  return contributions;
}
