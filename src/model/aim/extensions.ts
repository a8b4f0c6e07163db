// viewshift's additions to the paper's network. Saved weights depend on every constant here.
import { add, detach, div, exp, mul, neg, relu, softplus, sub, tanh } from "../../autodiff/arithmetic.ts";
import { gather, segmentMaxNoGradient, segmentSum } from "../../autodiff/segments.ts";
import { concat, getColumnCount, split, sumTo } from "../../autodiff/shapes.ts";
import type { Tensor } from "../../autodiff/tensor.ts";
import { getNetworkInputs, type ModelSettings } from "../settings.ts";
import { type BatchInputs, declareInputs, FIELDS } from "./inputs.ts";
import { initializeConstant, Layers } from "./layers.ts";
import { type AimOutputs, buildAim, type NetworkContext } from "./network.ts";

/** The probability from which a reply sentence counts as addressing a post sentence. */
export const MIN_ADDRESSING_PROBABILITY = 0.25;
/** The log-odds that an answer addresses a target when all their features are 0. */
const ADDRESSING_OFFSET = -4;
/** Bounds the addressing logit, so that its exponential is finite in float32. */
const MAX_ADDRESSING_LOGIT = 30;
/** The log-odds added when the answer's paragraph follows a quote of the target. */
const QUOTE_BONUS = 5;
/** Bounds standardized features, so that an outlier gets no more credit than the extremes of the training data. */
const MAX_STANDARD_SCORE = 3;
/** The fixed log-odds penalty of a short reply with an off-topic suffix. */
const SHORT_REPLY_PENALTY = 0.5;
const TOPIC_SIMILARITY_GAIN = 10;
const RELEVANCE_INITIAL_VALUES = { similarityWeight: -2, similarityBias: 8, outputWeight: -0.5 };

interface Addressing {
  /** The odds that the answer addresses the target rather than nothing. [pair, 1] */
  addressingOdds: Tensor;
  /** The probability that the answer addresses the target, normalized over its targets and nothing. [pair, 1] */
  addresses: Tensor;
  /** The maximum of `addresses` over each cell's answers. It has no gradient. [cell, 1] */
  cellAddresses: Tensor;
}

export interface Network extends AimOutputs, Addressing {
  batch: BatchInputs;
  layers: Layers;
}

/** Builds the paper's network with the additions that `settings` enable. */
export function buildNetwork(settings: ModelSettings, encoderDimension: number): Network {
  const [batch, layers] = [declareInputs(encoderDimension), new Layers()];
  const context = { batch, layers, settings: { ...settings, inputs: getNetworkInputs(settings) } };
  let addressing: Addressing | undefined;
  const outputs = buildAim(context, {
    extendVulnerability: (vulnerability) => addVulnerabilityTerms(vulnerability, context),
    extendInteraction: (hidden, selectRows) =>
      settings.cues
        ? add(hidden, layers.project("interaction.cues", selectRows(batch.pairCues), settings.interactionWidth))
        : hidden,
    extendPooled(pooled, interactions) {
      addressing = computeAddressing(interactions, context);
      if (!settings.cues) return pooled;
      return concat([pooled, addressing.cellAddresses]);
    },
    extendContributions: (contributions) => ({
      ...contributions,
      ...(settings.gateInteraction &&
        contributions.max && { max: gateInteraction(contributions.max, addressing as Addressing, batch) }),
      ...computeFeatureContributions(context),
    }),
  });
  return { batch, layers, ...outputs, ...(addressing as Addressing) };
}

function addVulnerabilityTerms(vulnerability: Tensor, { batch, layers, settings }: NetworkContext): Tensor {
  const terms = [vulnerability];
  if (settings.cues) {
    const features = layers.standardize("targetCues", batch.targetCues);
    terms.push(layers.project("vulnerability.cues", features, 1, initializeConstant(0)));
  }
  // A nested reply mostly answers the holder's latest comment, so that text starts with more attention.
  if (settings.context)
    terms.push(
      layers.project("vulnerability.turn", gather(batch.textIsTurn, batch.targetText), 1, initializeConstant(1)),
    );
  return terms.reduce(add);
}

const softClamp = (x: Tensor, limit: number): Tensor => mul(limit, tanh(div(x, limit)));

/** Each answer selects one target or none. Without `cues`, the logit is the mean of the interaction embedding. */
function computeAddressing(interactions: Tensor, { batch, layers, settings }: NetworkContext): Addressing {
  let logit = div(sumTo(interactions, [interactions.shape[0], 1]), getColumnCount(interactions));
  if (settings.cues) {
    const prior = layers.linear(
      "addressing.target",
      layers.standardize("targetCues", batch.targetCues),
      1,
      initializeConstant(0),
    );
    const similarity = layers.project("addressing.cues", batch.pairCues, 1, initializeConstant(0));
    logit = add(similarity, gather(add(prior, ADDRESSING_OFFSET), batch.pairTarget));
  }
  const addressingOdds = exp(softClamp(logit, MAX_ADDRESSING_LOGIT));
  const odds = settings.cues ? mul(addressingOdds, exp(mul(batch.pairFollowsQuote, QUOTE_BONUS))) : addressingOdds;
  const totalOdds = segmentSum(odds, { ids: batch.pairAnswer, count: batch.answerSentence.shape[0] });
  const addresses = div(odds, gather(add(totalOdds, 1), batch.pairAnswer));
  const cellAddresses = segmentMaxNoGradient(detach(addresses), {
    ids: batch.pairCell,
    count: batch.cellReply.shape[0],
  });
  return { addressingOdds, addresses, cellAddresses };
}

/** Scales a positive term from 0, for a reply that addresses nothing, to 1 at twice `MIN_ADDRESSING_PROBABILITY`. */
function gateInteraction(contribution: Tensor, { cellAddresses }: Addressing, batch: BatchInputs): Tensor {
  const byReply = { ids: batch.cellReply, count: batch.lastSentence.shape[0] };
  const strength = div(segmentMaxNoGradient(cellAddresses, byReply), MIN_ADDRESSING_PROBABILITY);
  const gate = sub(relu(sub(strength, 1)), relu(sub(strength, 2)));
  return sub(mul(gate, relu(contribution)), relu(neg(contribution)));
}

function computeFeatureContributions({ batch, layers, settings }: NetworkContext): Record<string, Tensor> {
  const contributions: Record<string, Tensor> = {};
  for (const name of ["content", "style"] as const) {
    if (!settings.inputs.includes(name)) continue;
    const features = softClamp(layers.standardize(name, batch[name]), MAX_STANDARD_SCORE);
    contributions[name] = layers.project(`output.${name}`, features, 1, initializeConstant(0));
  }
  if (settings.inputs.includes("relevance")) {
    const { columns } = FIELDS.relevance;
    const parts = split(batch.relevance, new Array(columns.length).fill(1));
    const selectColumns = (...names: string[]): Tensor => concat(names.map((name) => parts[columns.indexOf(name)]));
    const { similarityWeight, similarityBias, outputWeight } = RELEVANCE_INITIAL_VALUES;
    // softplus penalizes a reply far from the topic without rewarding one that is ever closer to it.
    const similarities = mul(selectColumns("topicSimilarity", "sharedRareWords"), TOPIC_SIMILARITY_GAIN);
    const distance = softplus(
      add(
        layers.project("stranger", similarities, 1, initializeConstant(similarityWeight)),
        layers.bias("stranger", 1, similarityBias),
      ),
    );
    const penalties = concat([selectColumns("offTopic", "farFromTopic", "strayEnding"), distance]);
    contributions.relevance = sub(
      layers.project("output.relevance", penalties, 1, initializeConstant(outputWeight)),
      mul(selectColumns("swamped"), SHORT_REPLY_PENALTY),
    );
  }
  return contributions;
}
