// Reply validation: logistic classifiers for the ways in which a reply can fail to be an argument against its post.

import { z } from "zod";
import type { EncodedSentence } from "../features/encoded-sentence.ts";
import { computeFluencyStatistics, type FluencyStatistics, scaleByEvidence } from "../features/fluency-features.ts";
import type { ReplyContext } from "../features/reply-features.ts";
import { computeAbuseFeatures, computeAgreementFeatures, computeSupportFeatures } from "../features/stance-features.ts";
import { dotSparse, type SparseVector } from "../features/tfidf.ts";
import { computeTopicFeatures, listTopicSpans, type Span } from "../features/topic-features.ts";
import type { Vocabulary } from "../features/vocabulary.ts";
import { sigmoid, softplus } from "../stats/calibration.ts";
import type { Flag } from "./results.ts";
import { type TensorReader, type Tensors, toFloatTensor, toJsonTensor } from "./serialization.ts";

/** Each classifier's flag. Several classifiers can share one, because each is linear. */
export const CLASSIFIER_FLAGS = {
  short: "too-short",
  language: "other-language",
  shuffled: "not-fluent",
  keywords: "not-fluent",
  keywordRun: "not-fluent",
  repetition: "not-fluent",
  topic: "off-topic",
  padding: "off-topic",
  abuse: "abusive",
  agreement: "supports-post",
  support: "supports-post",
} as const satisfies Record<string, Flag>;

export type ClassifierName = keyof typeof CLASSIFIER_FLAGS;
export const CLASSIFIER_NAMES = Object.keys(CLASSIFIER_FLAGS) as ClassifierName[];
const FLAG_CLASSIFIERS = Map.groupBy(CLASSIFIER_NAMES, (name) => CLASSIFIER_FLAGS[name]);

/** These classifiers judge spans, and penalize a reply according to the size of the span. */
type SpanClassifierName = "padding" | "keywordRun";
export const isSpanClassifier = (name: ClassifierName): name is SpanClassifierName =>
  name === "padding" || name === "keywordRun";

/** A text with one of these flags cannot be read, so its other flags would be meaningless. */
const EXCLUSIVE_FLAGS: Flag[] = ["too-short", "other-language", "not-fluent"];
/** A flag is raised when its classifiers together multiply the odds by less than this. */
const FLAG_VALIDITY = 0.25;
/** An invalid span multiplies the odds by the remaining fraction to this power, which outweighs its added length. */
const PADDING_EXPONENT = 3;
/**
 * One off-topic sentence adds much to a short reply and is hard to detect there. A second rule with higher prior odds,
 * which rise below `wordCount` words, cancels that gain. It is too weak to raise the flag.
 */
const SHORT_REPLY = { wordCount: 50, priorExponent: 3, paddingExponent: 2, minValidity: 0.35 };
/**
 * The linear model rewards words that the post lacks, so it overrates off-topic text. Below this validity, the odds
 * are also multiplied by the ratio to it, to this power.
 */
const OFF_TOPIC_TAIL = { validity: 0.5, exponent: 2 };
/** Unlike a reply, a view can be stated in a few words. */
const MIN_POST_WORD_COUNT = 2;

export interface Classifier {
  weights: number[];
  bias: number;
}

export interface ValidatorState {
  classifiers: Record<ClassifierName, Classifier>;
  /** The TF-IDF weights of the `support` classifier. */
  supportWeights: Float32Array;
}

export interface ValidatorInputs {
  features: Record<Exclude<ClassifierName, SpanClassifierName>, number[]>;
  spans: Record<SpanClassifierName, Span[]>;
  tfidf: SparseVector;
  wordCount: number;
}

export interface Validation {
  /** The log-probability that the reply is a readable argument against the post. */
  logValidity: number;
  flags: Flag[];
}

export const VALID: Validation = { logValidity: 0, flags: [] };

export function computeFluencyFeatures(
  statistics: FluencyStatistics,
): Record<"short" | "language" | "shuffled" | "keywords" | "keywordRun" | "repetition", number[]> {
  const { wordCount, logRatio, minSpanLogRatio, functionWordCount, maxContentRun, unknownWordCount, repetitionCount } =
    statistics;
  return {
    short: [Math.log1p(wordCount)],
    language: scaleByEvidence(statistics, [functionWordCount, unknownWordCount]),
    shuffled: [...scaleByEvidence(statistics, [logRatio]), Math.sqrt(-minSpanLogRatio)],
    keywords: scaleByEvidence(statistics, [functionWordCount, logRatio]),
    keywordRun: [Math.sqrt(maxContentRun)],
    repetition: scaleByEvidence(statistics, [repetitionCount]),
  };
}

export function extractValidatorInputs(
  context: ReplyContext,
  tfidf: SparseVector,
  vocabulary: Vocabulary,
): ValidatorInputs {
  const statistics = computeFluencyStatistics(context.sentences, vocabulary);
  const { short, language, shuffled, keywords, keywordRun, repetition } = computeFluencyFeatures(statistics);
  const topic = computeTopicFeatures(context);
  const [abuse, agreement, support] = [
    computeAbuseFeatures(context),
    computeAgreementFeatures(context),
    computeSupportFeatures(context),
  ];
  const features = { short, language, shuffled, keywords, repetition, topic, abuse, agreement, support };
  const longestRun = {
    features: keywordRun,
    fraction: statistics.maxContentRun / (statistics.wordCount - statistics.functionWordCount || 1),
  };
  return {
    features,
    spans: { padding: listTopicSpans(context), keywordRun: [longestRun] },
    tfidf,
    wordCount: statistics.wordCount,
  };
}

function applyClassifier({ weights, bias }: Classifier, features: number[]): number {
  let logit = bias;
  for (let i = 0; i < weights.length; i++) logit += weights[i] * features[i];
  return logit;
}

/** The log-probability that the reply passes one classifier. */
export function computeLogValidity(
  name: ClassifierName,
  inputs: ValidatorInputs,
  { classifiers, supportWeights }: ValidatorState,
): number {
  if (!isSpanClassifier(name)) {
    const sparseTerm = name === "support" ? dotSparse(inputs.tfidf, supportWeights) : 0;
    return -softplus(applyClassifier(classifiers[name], inputs.features[name]) + sparseTerm);
  }
  // The prior odds are those of the whole reply, so they are divided among its spans.
  const logSpanCount = Math.log(inputs.spans[name].length);
  const shortReplyShift = SHORT_REPLY.priorExponent * Math.log(SHORT_REPLY.wordCount / (inputs.wordCount || 1));
  let validity = 1;
  for (const { features, fraction } of inputs.spans[name]) {
    const logit = applyClassifier(classifiers[name], features);
    validity = Math.min(validity, 1 - sigmoid(logit - logSpanCount) * (1 - (1 - fraction) ** PADDING_EXPONENT));
    if (name !== "padding") continue;
    const remainder = Math.max(SHORT_REPLY.minValidity, (1 - fraction) ** SHORT_REPLY.paddingExponent);
    validity = Math.min(validity, 1 - sigmoid(logit + shortReplyShift) * (1 - remainder));
  }
  return Math.log(Math.max(validity, Number.EPSILON));
}

export const raisesFlag = (logValidity: number): boolean => logValidity < Math.log(FLAG_VALIDITY);

/** Validates a post's length and language. `hasEmptyBody` flags a post whose title alone can be read. */
export function validatePost(
  sentences: readonly EncodedSentence[],
  hasEmptyBody: boolean,
  vocabulary: Vocabulary,
  { classifiers }: ValidatorState,
): Validation {
  const statistics = computeFluencyStatistics(sentences, vocabulary);
  const name = statistics.wordCount < MIN_POST_WORD_COUNT ? "short" : "language";
  const logValidity = -softplus(applyClassifier(classifiers[name], computeFluencyFeatures(statistics)[name]));
  const isUnreadable = raisesFlag(logValidity);
  return {
    logValidity: isUnreadable ? logValidity : 0,
    flags: isUnreadable || hasEmptyBody ? ["unreadable-post"] : [],
  };
}

export function validateReply(inputs: ValidatorInputs, state: ValidatorState, post: Validation = VALID): Validation {
  let { logValidity } = post;
  let flags: Flag[] = [];
  for (const [flag, names] of FLAG_CLASSIFIERS) {
    let term = 0;
    for (const name of names) term += computeLogValidity(name, inputs, state);
    logValidity += term;
    if (flag === "off-topic")
      logValidity += OFF_TOPIC_TAIL.exponent * Math.min(0, term - Math.log(OFF_TOPIC_TAIL.validity));
    // A reply is not to blame for being unrelated to a post that cannot be read.
    if (raisesFlag(term) && !(flag === "off-topic" && post.flags.length > 0)) flags.push(flag);
  }
  if (EXCLUSIVE_FLAGS.includes(flags[0])) flags = flags.filter((flag, index) => index === 0 || flag === "abusive");
  return { logValidity, flags: [...flags, ...post.flags] };
}

const classifiersSchema = z.record(
  z.enum(CLASSIFIER_NAMES),
  z.object({ weights: z.array(z.number()), bias: z.number() }),
);

export function serializeValidators({ classifiers, supportWeights }: ValidatorState): Tensors {
  return { "validators.classifiers": toJsonTensor(classifiers), "validators.support": toFloatTensor(supportWeights) };
}

export function deserializeValidators(reader: TensorReader, termCount: number): ValidatorState {
  return {
    classifiers: reader.readJson("validators.classifiers", classifiersSchema),
    supportWeights: reader.readFloats("validators.support", termCount),
  };
}
