import type { SegmentedDiscussion } from "../../corpus/segmentation.ts";
import type { EncodedSentence } from "../../features/encoded-sentence.ts";
import type { EncodedReply } from "../../features/featurizer.ts";
import { argMax, range, sum } from "../../utils/arrays.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import type { Calibrator } from "../calibrator.ts";
import { hasLinearTerm, LINEAR_TERM_NAMES } from "../linear.ts";
import type { Prediction } from "../predictor.ts";
import type { Addressed, Flag, PostSentence, ReplyExplanation, Score } from "../results.ts";
import { hasTrainedAddressing, hasTrainedAttention } from "../settings.ts";
import { MIN_ADDRESSING_PROBABILITY } from "./extensions.ts";
import { type AimPredictor, type EncodedDiscussion, getContributionName, type ReplyOutputs } from "./predictor.ts";

/** Each ablation reruns the reply. Above these limits, runs of consecutive sentences are ablated together. */
const MAX_ABLATION_COUNT = 60;
const MAX_ABLATION_PAIRS = 2_000_000;
/** An explanation holds one number per sentence pair. */
const MAX_EXPLANATION_PAIRS = 10_000_000;
const ROUNDING_TOLERANCE = 1e-6;

const INPUT_LABELS: Record<string, string> = {
  max: "interaction",
  hsent: "last sentence state",
  "max+hsent": "interaction and last sentence state",
  tfidf: "wording",
  wdo: "word overlap",
  content: "new content",
  style: "style",
  relevance: "staying on topic",
};

export type ReplyDetails = Omit<ReplyExplanation, keyof Score | "text" | "ignored"> & { prediction: Prediction };

interface InspectedReply extends ReplyOutputs {
  reply: EncodedReply;
  /** All of the reply's sentences, including those that deduplication dropped. */
  sentences: EncodedSentence[];
  /** The index of each of `sentences` in `reply.sentences`, or undefined if it was dropped. */
  answerIndices: (number | undefined)[];
}

interface Inspection {
  encoded: EncodedDiscussion;
  /** The attention over the post's sentences. */
  attention: number[];
  replies: InspectedReply[];
}

function softmax(logits: number[]): number[] {
  const maxLogit = logits[argMax(logits)];
  const weights = logits.map((logit) => Math.exp(logit - maxLogit));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** Runs the network with all its intermediate outputs. */
export async function inspectDiscussion(predictor: AimPredictor, discussion: SegmentedDiscussion): Promise<Inspection> {
  const pairCount = discussion.post.length * sum(discussion.replies.map(({ sentences }) => sentences.length));
  if (pairCount > MAX_EXPLANATION_PAIRS) {
    throw new ViewshiftError(
      `The discussion has ${pairCount.toLocaleString("en")} sentence pairs, above the limit of ${MAX_EXPLANATION_PAIRS.toLocaleString("en")} for one explanation. Explain fewer replies at once, or score them.`,
    );
  }
  const [encoded] = await Array.fromAsync(predictor.featurize([discussion]));
  const { featurizer, replies } = encoded;
  // A post without replies still has attention weights, but the network needs at least one reply.
  const outputs = await predictor.runModel(
    { ...encoded, replies: replies.length > 0 ? replies : [{ sentences: [] }] },
    "all",
  );
  return {
    encoded,
    attention: softmax(Array.from(outputs[0].outputs.vulnerability.data.subarray(0, discussion.post.length))),
    replies: replies.map((reply, index) => {
      const sentences = featurizer.encodeText(discussion.replies[index].sentences);
      const indices = new Map(reply.sentences.map((sentence, answerIndex) => [sentence, answerIndex]));
      return { ...outputs[index], reply, sentences, answerIndices: sentences.map((sentence) => indices.get(sentence)) };
    }),
  };
}

/** The row of a per-pair output for post sentence `i` and reply sentence `j`, or undefined if `j` was dropped. */
export function getPairOutput(reply: InspectedReply, name: string, i: number, j: number): Float32Array | undefined {
  const answerIndex = reply.answerIndices[j];
  if (answerIndex === undefined) return undefined;
  const { data, dims } = reply.outputs[name];
  const pairIndex = reply.firstPair + i * reply.answerCount + answerIndex;
  return data.subarray(pairIndex * dims[1], (pairIndex + 1) * dims[1]);
}

/** The decrease in probability when each sentence is removed. Sentences that are ablated together split it equally. */
async function computeSentenceEffects(
  predictor: AimPredictor,
  encoded: EncodedDiscussion,
  { reply, answerCount, prediction }: InspectedReply,
  calibrator: Calibrator,
): Promise<number[]> {
  const { sentences } = reply;
  const maxCount = Math.floor(MAX_ABLATION_PAIRS / (answerCount * encoded.featurizer.post.sentences.length));
  const ablationCount = Math.min(sentences.length, MAX_ABLATION_COUNT, Math.max(1, maxCount));
  const getStart = (index: number): number => Math.floor((index * sentences.length) / ablationCount);
  const getLength = (index: number): number => getStart(index + 1) - getStart(index);
  const variants = range(ablationCount).map((index) => ({
    ...reply,
    sentences: sentences.toSpliced(getStart(index), getLength(index)),
  }));
  const probability = calibrator.getProbability(prediction);
  const ablations = await predictor.runModel({ ...encoded, replies: variants }, "logit");
  const decreases = ablations.map((ablation) => probability - calibrator.getProbability(ablation.prediction));
  return decreases.flatMap((decrease, index) => new Array<number>(getLength(index)).fill(decrease / getLength(index)));
}

/** Each term of the reply's log-odds, relative to its mean on the training replies. */
function computeInputEffects(
  { state }: AimPredictor,
  reply: InspectedReply,
  calibrator: Calibrator,
): ReplyDetails["inputs"] {
  const { network, settings, meanContributions, validators } = state;
  const terms = [
    ...Object.keys(network.contributions).map((name) => ({
      name: INPUT_LABELS[name],
      value: reply.outputs[getContributionName(name)].data[reply.row],
      isUsed: true,
    })),
    ...reply.linearTerms.map((value, index) => ({
      name: LINEAR_TERM_NAMES[index],
      value,
      isUsed: hasLinearTerm(LINEAR_TERM_NAMES[index], settings),
    })),
  ];
  const termEffects = terms.flatMap(({ name, value, isUsed }, index) => {
    // A gated term is relative to that of a reply which addresses nothing, so it is never positive for such a reply.
    const reference = settings.gateInteraction && name === INPUT_LABELS.max ? 0 : meanContributions[index];
    return isUsed ? { name, effect: calibrator.calibration.slope * (value - reference) } : [];
  });
  // The network and the linear model can both have a term of one name, such as "word overlap".
  const effects = Array.from(
    Map.groupBy(termEffects, ({ name }) => name),
    ([name, group]) => ({ name, effect: sum(group.map(({ effect }) => effect)) }),
  );
  return validators ? [...effects, { name: "validation", effect: reply.prediction.logValidity }] : effects;
}

/** The index of the post sentence that each of the reply's sentences addresses, or null if it addresses none. */
function findAddressedIndices(reply: InspectedReply, postLength: number): (number | null)[] {
  const { data } = reply.outputs.addresses;
  return reply.answerIndices.map((answerIndex) => {
    if (answerIndex === undefined) return null;
    const probabilities: number[] = [];
    for (let i = 0; i < postLength; i++)
      probabilities.push(data[reply.firstPair + i * reply.answerCount + answerIndex]);
    const index = argMax(probabilities);
    return probabilities[index] >= MIN_ADDRESSING_PROBABILITY ? index : null;
  });
}

/** The total and the mean vulnerability of the addressed sentences. The mean is relative to the post's average. */
export function measureCoverage(
  reply: InspectedReply,
  attention: number[],
): { coverage: number; addressedVulnerability: number } {
  const indices = new Set(findAddressedIndices(reply, attention.length).filter((index) => index !== null));
  const coverage = Math.min(1, sum([...indices].map((i) => attention[i])));
  return { coverage, addressedVulnerability: (coverage * attention.length) / indices.size };
}

async function explainReply(
  predictor: AimPredictor,
  { encoded, attention }: Inspection,
  reply: InspectedReply,
  calibrator: Calibrator,
): Promise<ReplyDetails> {
  const effects = await computeSentenceEffects(predictor, encoded, reply, calibrator);
  const hasAddressing = hasTrainedAddressing(predictor.settings);
  const hasCoverage = hasAddressing && hasTrainedAttention(predictor.settings);
  const interactions = (hasAddressing ? attention : []).map((_, i) =>
    reply.sentences.map((_, j) => getPairOutput(reply, "addresses", i, j)?.[0] ?? 0),
  );
  const sentences = findAddressedIndices(reply, interactions.length).map((addresses, j) => {
    const { text, start, end, quoted } = reply.sentences[j];
    return { text, start, end, quoted, effect: effects[reply.answerIndices[j] ?? -1] ?? 0, addresses };
  });

  const addressed = interactions.flatMap((row, sentence): Addressed[] => {
    const by = range(row.length)
      .filter((j) => sentences[j].addresses === sentence)
      .sort((a, b) => row[b] - row[a]);
    return by.length > 0 ? [{ sentence, by, strength: row[by[0]] }] : [];
  });
  const addressedIndices = new Set(addressed.map(({ sentence }) => sentence));
  return {
    prediction: reply.prediction,
    sentences,
    addressed: addressed.sort((a, b) => b.strength - a.strength),
    unaddressed: range(hasCoverage ? attention.length : 0)
      .filter((i) => !addressedIndices.has(i) && attention[i] * attention.length > 1 - ROUNDING_TOLERANCE)
      .sort((a, b) => attention[b] - attention[a]),
    coverage: hasCoverage ? measureCoverage(reply, attention).coverage : null,
    inputs: computeInputEffects(predictor, reply, calibrator),
    interactions,
  };
}

export async function explainDiscussion(
  predictor: AimPredictor,
  discussion: SegmentedDiscussion,
  calibrator: Calibrator,
): Promise<{ sentences: PostSentence[]; flags: Flag[]; replies: ReplyDetails[] }> {
  const inspection = await inspectDiscussion(predictor, discussion);
  return {
    sentences: discussion.post.map(({ text, start, end, source }, index) => ({
      text,
      vulnerability: hasTrainedAttention(predictor.settings) ? inspection.attention[index] : null,
      start,
      end,
      source,
    })),
    flags: [...inspection.encoded.postValidation.flags],
    replies: await Array.fromAsync(inspection.replies, (reply) =>
      explainReply(predictor, inspection, reply, calibrator),
    ),
  };
}
