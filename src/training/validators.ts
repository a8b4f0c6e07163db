import type { DiscussionFeaturizer, EncodedReply } from "../features/featurizer.ts";
import type { Vocabulary } from "../features/vocabulary.ts";
import {
  CLASSIFIER_NAMES,
  type Classifier,
  type ClassifierName,
  computeLogValidity,
  isSpanClassifier,
  raisesFlag,
  type ValidatorInputs,
  type ValidatorState,
} from "../model/validators.ts";
import { auc } from "../stats/auc.ts";
import { buildLogisticProblem, computeLogit, type FeatureBlock } from "../stats/logistic/problem.ts";
import { fitPath } from "../stats/logistic/solver.ts";
import { createRandom, type Random, sampleIndex, shuffle } from "../utils/random.ts";
import { type LabelledFeatures, NegativeGenerator, OffTopicPool } from "./synthetic-negatives.ts";

/** Every third discussion is left out of the bigram model and of the `support` classifier, which both overfit. */
export const isHeldOut = (discussionIndex: number): boolean => discussionIndex % 3 === 0;

/** Fewer held-out replies cannot bound the rate of false flags. */
const MIN_HELD_OUT_REPLIES = 30;
/** At most about this many discussions are sampled, which bounds time and memory. */
const MAX_DISCUSSION_COUNT = 6000;
const MAX_REPLIES_PER_DISCUSSION = 40;
const MAX_CORRUPTIONS_PER_DISCUSSION = 10;
const SPANS_PER_REPLY = 2;
const BIAS_STEP = 0.1;
/** A weaker classifier would only add noise to the scores. `topic` is that weak if all posts have the same subject. */
const MIN_AUC = 0.8;
const DISABLED_CLASSIFIER: Classifier = { weights: [], bias: -Number.MAX_SAFE_INTEGER };
const INVERSE_L2_PENALTY = 2;

/**
 * How each classifier's log-likelihood ratio becomes a decision, chosen by cross-validation. `priorOdds` are the odds of
 * the fault before the reply is read. A `sharpness` above 1 shrinks the penalty of real replies near the boundary.
 * The bias is lowered further if the classifier would flag more than `maxFlagRate` of the held-out real replies.
 */
const DECISION_RULES: Record<ClassifierName, { priorOdds: number; sharpness: number; maxFlagRate: number }> = {
  short: { priorOdds: 0.3, sharpness: 1, maxFlagRate: 0.05 },
  language: { priorOdds: 0.05, sharpness: 1, maxFlagRate: 0.003 },
  shuffled: { priorOdds: 0.05, sharpness: 1, maxFlagRate: 0.003 },
  keywords: { priorOdds: 0.15, sharpness: 1.5, maxFlagRate: 0.003 },
  keywordRun: { priorOdds: 0.4, sharpness: 1, maxFlagRate: 0.002 },
  repetition: { priorOdds: 0.05, sharpness: 1, maxFlagRate: 0.003 },
  topic: { priorOdds: 0.15, sharpness: 1, maxFlagRate: 0.005 },
  padding: { priorOdds: 1.4, sharpness: 1, maxFlagRate: 0.005 },
  abuse: { priorOdds: 0.02, sharpness: 1, maxFlagRate: 0.002 },
  agreement: { priorOdds: 0.003, sharpness: 1, maxFlagRate: 0.002 },
  support: { priorOdds: 0.18, sharpness: 2, maxFlagRate: 0.005 },
};

/** Collects real replies and synthetic negatives during featurization, and fits the validators to them. */
export class ValidatorTrainer {
  readonly #vocabulary: Vocabulary;
  readonly #random: Random;
  readonly #stride: number;
  readonly #pool = new OffTopicPool();
  readonly #heldOutReplies: ValidatorInputs[] = [];
  readonly #valid: LabelledFeatures[] = [];
  readonly #invalid: LabelledFeatures[] = [];

  constructor(vocabulary: Vocabulary, discussionCount: number, seed: number) {
    this.#vocabulary = vocabulary;
    this.#random = createRandom(seed);
    this.#stride = Math.ceil(discussionCount / MAX_DISCUSSION_COUNT);
  }

  /** `inputs` is parallel to `replies`. */
  addDiscussion(
    index: number,
    featurizer: DiscussionFeaturizer,
    replies: readonly EncodedReply[],
    inputs: readonly ValidatorInputs[],
  ): void {
    if (Math.floor(index / 3) % this.#stride !== 0 || inputs.length === 0) return;
    const generator = new NegativeGenerator(featurizer, this.#vocabulary, this.#random);
    if (isHeldOut(index)) {
      for (const replyInputs of inputs.slice(0, MAX_REPLIES_PER_DISCUSSION)) this.#addHeldOutReply(replyInputs);
      for (const reply of replies.slice(0, MAX_CORRUPTIONS_PER_DISCUSSION))
        this.#invalid.push(...generator.corruptReply(reply, this.#pool.sample(featurizer, this.#random)));
    } else {
      const { valid, invalid } = generator.splitPost(replies.slice(0, MAX_CORRUPTIONS_PER_DISCUSSION));
      this.#valid.push(...valid);
      this.#invalid.push(...invalid);
    }
    this.#pool.add(replies[sampleIndex(replies.length, this.#random)].sentences);
  }

  /** Returns undefined if the corpus is too small. */
  fit(): ValidatorState | undefined {
    if (this.#heldOutReplies.length < MIN_HELD_OUT_REPLIES) return undefined;
    const state = {
      classifiers: {},
      supportWeights: new Float32Array(this.#vocabulary.tfidf.terms.length),
    } as ValidatorState;
    const [valid, invalid] = [this.#valid, this.#invalid].map((rows) => Map.groupBy(rows, ({ name }) => name));
    for (const name of CLASSIFIER_NAMES) {
      this.#fitClassifier(name, valid.get(name) ?? [], invalid.get(name) ?? [], state);
      const maxFlagCount = DECISION_RULES[name].maxFlagRate * this.#heldOutReplies.length;
      const isFlagged = (inputs: ValidatorInputs): boolean => raisesFlag(computeLogValidity(name, inputs, state));
      for (
        let flagged = this.#heldOutReplies.filter(isFlagged);
        flagged.length > maxFlagCount;
        flagged = flagged.filter(isFlagged)
      )
        state.classifiers[name].bias -= BIAS_STEP;
    }
    return state;
  }

  #addHeldOutReply(inputs: ValidatorInputs): void {
    const { features, spans } = inputs;
    this.#heldOutReplies.push(inputs);
    for (const name of CLASSIFIER_NAMES.filter((name) => name !== "support")) {
      if (!isSpanClassifier(name)) this.#valid.push({ name, features: features[name] });
      else
        for (const span of shuffle(spans[name], this.#random).slice(0, SPANS_PER_REPLY))
          this.#valid.push({ name, features: span.features });
    }
  }

  /** Fits with balanced class weights, so that the logit is a log-likelihood ratio, and then adds the prior. */
  #fitClassifier(
    name: ClassifierName,
    valid: LabelledFeatures[],
    invalid: LabelledFeatures[],
    state: ValidatorState,
  ): void {
    state.classifiers[name] = DISABLED_CLASSIFIER;
    if (valid.length === 0 || invalid.length === 0) return;
    const rows = [...valid, ...invalid];
    const featureCount = rows[0].features.length;
    const toBlocks = ({ features, tfidf }: LabelledFeatures): FeatureBlock[] => [
      { values: features },
      ...(tfidf ? [tfidf] : []),
    ];
    const blockSizes = name === "support" ? [featureCount, state.supportWeights.length] : [featureCount];
    const problem = buildLogisticProblem(
      rows.map(toBlocks),
      blockSizes,
      rows.map((_, index) => Number(index >= valid.length)),
    );
    const [fit] = fitPath(problem, [
      { penalty: "l2", strength: INVERSE_L2_PENALTY, positiveWeight: valid.length / invalid.length },
    ]);
    const logits = rows.map((row) => computeLogit(toBlocks(row), blockSizes, fit.weights));
    if (auc(logits, problem.labels) < MIN_AUC) return;
    const { priorOdds, sharpness } = DECISION_RULES[name];
    const weights = fit.weights.map((weight) => sharpness * weight);
    if (name === "support") state.supportWeights.set(weights.subarray(featureCount, -1));
    state.classifiers[name] = {
      weights: Array.from(weights.subarray(0, featureCount)),
      bias: weights[weights.length - 1] + sharpness * Math.log(priorOdds),
    };
  }
}
