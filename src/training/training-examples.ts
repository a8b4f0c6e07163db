import type { DiscussionFeaturizer, EncodedReply } from "../features/featurizer.ts";
import type { Tfidf } from "../features/tfidf.ts";
import { ExampleBuilder, type ReplyOffsets } from "../model/aim/example-builder.ts";
import type { Example } from "../model/aim/inputs.ts";
import type { Settings } from "../model/settings.ts";
import { range, sum } from "../utils/arrays.ts";
import { type Random, sampleIndex, shuffle } from "../utils/random.ts";
import { OffTopicPool } from "./synthetic-negatives.ts";

/** The weight of a winning reply's quote, relative to other quotes. */
const WINNER_QUOTE_WEIGHT = 1.5;
// Per-discussion limits, which keep the cost of a thread linear in its reply count.
const MAX_RANKING_PAIRS = 200;
const MAX_QUOTE_ANSWERS = 20;
const OFF_TOPIC_ANSWER_WEIGHT = 0.4;
const SYNTHETIC_NEGATIVES = {
  maxReplyCount: 2,
  sameParagraphProbability: 0.5,
  paddedWeight: 0.5,
  answerWeight: 0.1,
};

interface ReplyLabels {
  delta?: boolean;
  labelWeight?: number;
  /** The indices of the post sentences that the reply answers. Empty if it answers none. */
  quotedIndices?: number[];
  answerWeight?: number;
}

/** Builds training examples. The labelled replies come first, followed by the rows of the auxiliary losses. */
export class TrainingExampleBuilder {
  answeredQuoteCount = 0;
  readonly #pool = new OffTopicPool();
  readonly #settings: Settings;
  readonly #tfidf: Tfidf;
  readonly #random: Random;

  constructor(settings: Settings, tfidf: Tfidf, random: Random) {
    this.#settings = settings;
    this.#tfidf = tfidf;
    this.#random = random;
  }

  /** Returns undefined if the discussion contributes to no loss. With `labelsOnly`, the auxiliary rows are omitted. */
  buildExample(featurizer: DiscussionFeaturizer, replies: EncodedReply[], labelsOnly = false): Example | undefined {
    const { pairLoss, decoyLoss, answerLoss } = this.#settings;
    const builder = new ExampleBuilder(featurizer, this.#settings, this.#tfidf);
    const labelled = replies.filter(({ delta }) => delta !== undefined);
    for (const reply of labelled)
      addLabelledReply(builder, reply, { delta: reply.delta, labelWeight: 1 / labelled.length });

    if (labelsOnly) {
      // The forward graph also computes the quote loss, which requires one weight per target.
      builder.fields.quoteWeight = builder.fields.targetText.map(() => 0);
      return labelled.length > 0 ? builder.build() : undefined;
    }

    if (pairLoss > 0) this.#addRankingPairs(builder, labelled);
    if (decoyLoss > 0) this.#addSyntheticNegatives(builder, featurizer, labelled);
    else if (answerLoss > 0) this.#addOffTopicParagraph(builder, featurizer, labelled);
    if (answerLoss > 0) {
      // Each paragraph is added as a separate reply, so the network cannot see the quote that labels it.
      const answeredQuotes = replies.flatMap(({ quotes = [] }) => quotes).filter(({ answer }) => answer.length > 0);
      this.answeredQuoteCount += answeredQuotes.length;
      for (const { answer, quotedIndices } of answeredQuotes.slice(0, MAX_QUOTE_ANSWERS))
        addLabelledReply(builder, { sentences: answer }, { quotedIndices, answerWeight: 1 });
    }

    const quoteWeights = new Array<number>(builder.fields.targetText.length).fill(0);
    for (const { quotes = [], delta } of replies) {
      for (const index of new Set(quotes.flatMap(({ quotedIndices }) => quotedIndices)))
        quoteWeights[index] += delta ? WINNER_QUOTE_WEIGHT : 1;
    }
    // Quotes of one post are correlated, so their total weight grows only as a square root.
    const normalizer = Math.sqrt(sum(quoteWeights)) || 1;
    builder.fields.quoteWeight = quoteWeights.map((weight) => weight / normalizer);
    return builder.pairCount > 0 ? builder.build() : undefined;
  }

  #addRankingPairs(builder: ExampleBuilder, labelled: ReplyLabels[]): void {
    const [positives, negatives] = [true, false].map((delta) =>
      range(labelled.length).filter((row) => labelled[row].delta === delta),
    );
    const totalCount = positives.length * negatives.length;
    const sampleCount = Math.min(totalCount, MAX_RANKING_PAIRS);
    const weight = Math.sqrt(Math.min(positives.length, negatives.length)) / sampleCount;
    for (let i = 0; i < sampleCount; i++) {
      const index = totalCount > sampleCount ? sampleIndex(totalCount, this.#random) : i;
      addRankingPair(builder, positives[index % positives.length], negatives[Math.floor(index / positives.length)], {
        pairLoss: weight,
      });
    }
  }

  /** Ranks a real reply above itself with off-topic text appended, and above that text alone. */
  #addSyntheticNegatives(builder: ExampleBuilder, featurizer: DiscussionFeaturizer, labelled: EncodedReply[]): void {
    const { maxReplyCount, sameParagraphProbability, paddedWeight, answerWeight } = SYNTHETIC_NEGATIVES;
    const rows = shuffle(range(labelled.length), this.#random)
      .filter((row) => labelled[row].sentences.length > 0)
      .slice(0, maxReplyCount);
    for (const row of rows) {
      const reply = labelled[row];
      const offTopicSentences = this.#pool.sample(featurizer, this.#random);
      if (offTopicSentences.length === 0) break;
      let padding = offTopicSentences.slice(0, Math.ceil(offTopicSentences.length ** this.#random()));
      const { paragraph } = reply.sentences[reply.sentences.length - 1];
      if (this.#random() < sameParagraphProbability) padding = padding.map((sentence) => ({ ...sentence, paragraph }));
      const padded = addLabelledReply(builder, { ...reply, sentences: [...reply.sentences, ...padding] }, {});
      const offTopic = addLabelledReply(builder, { sentences: offTopicSentences }, { answerWeight });
      addRankingPair(builder, row, padded.row, { decoyLoss: paddedWeight / rows.length });
      addRankingPair(builder, row, offTopic.row, { decoyLoss: 1 / rows.length });
    }
    if (rows.length > 0) this.#pool.add(labelled[rows[0]].sentences);
  }

  /** Trains addressing to select nothing for a paragraph of another discussion. It does not affect the logit. */
  #addOffTopicParagraph(builder: ExampleBuilder, featurizer: DiscussionFeaturizer, labelled: EncodedReply[]): void {
    const text = this.#pool.sample(featurizer, this.#random);
    const sentences = text.filter(({ paragraph }) => paragraph === text[0].paragraph);
    if (sentences.length > 0) addLabelledReply(builder, { sentences }, { answerWeight: OFF_TOPIC_ANSWER_WEIGHT });
    if (labelled.length > 0) this.#pool.add(labelled[sampleIndex(labelled.length, this.#random)].sentences);
  }
}

function addLabelledReply(
  builder: ExampleBuilder,
  reply: EncodedReply,
  { delta = false, labelWeight = 0, quotedIndices = [], answerWeight = 0 }: ReplyLabels,
): ReplyOffsets {
  const offsets = builder.addReply(reply);
  const { fields } = builder;
  fields.label.push(Number(delta));
  fields.labelWeight.push(labelWeight);
  fields.answerWeight.push(answerWeight);
  fields.answersNothing.push(Number(quotedIndices.length === 0));
  while (fields.cellQuoted.length < fields.cellReply.length) fields.cellQuoted.push(0);
  for (const index of quotedIndices) fields.cellQuoted[offsets.firstCell + index] = 1;
  return offsets;
}

function addRankingPair(
  { fields }: ExampleBuilder,
  positiveRow: number,
  negativeRow: number,
  { pairLoss = 0, decoyLoss = 0 },
): void {
  fields.rankingPositive.push(positiveRow);
  fields.rankingNegative.push(negativeRow);
  fields.rankingWeights.push(pairLoss, decoyLoss);
}
