import { isWord } from "../../features/document-frequency.ts";
import { computeFeatures, type EncodedSentence } from "../../features/encoded-sentence.ts";
import type { DiscussionFeaturizer, EncodedReply } from "../../features/featurizer.ts";
import type { HolderText } from "../../features/holder-text.ts";
import { computeWordOverlap } from "../../features/overlap.ts";
import { computeSentenceFeatures } from "../../features/sentence-features.ts";
import type { Tfidf } from "../../features/tfidf.ts";
import { buildVersion1Context, VERSION_1_FEATURES, VERSION_1_INPUTS } from "../../features/version-1.ts";
import { range, sum } from "../../utils/arrays.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import { quantizeVector } from "../../utils/quantize.ts";
import { getNetworkInputs, type ModelSettings } from "../settings.ts";
import { type Example, FIELD_NAMES, FIELDS, type FieldName, padDimension } from "./inputs.ts";

/** The maximum element count of a tensor over one reply's sentence pairs: 512 MB in float32. */
const MAX_PAIR_ELEMENTS = 2 ** 27;
/** The per-pair cost of the other tensors, for networks whose interaction is narrower than this. */
const MIN_ELEMENTS_PER_PAIR = 32;
/** A quote of more sentences than this does not identify the one that is answered. */
const MAX_QUOTED_SENTENCES = 5;
const EARLIER_TURN_COLUMN = FIELDS.pairCues.columns.indexOf("fromEarlierTurn");

function getPairLimit({ interaction, interactionWidth, hidden }: ModelSettings, encoderDimension: number): number {
  const elementsPerPair = interaction === "feed-forward" ? interactionWidth : hidden || encoderDimension;
  return Math.floor(MAX_PAIR_ELEMENTS / Math.max(MIN_ELEMENTS_PER_PAIR, elementsPerPair));
}

/** Returns a message if `reply` has too many sentence pairs to be run. */
export function getSizeError(
  { sentences, holderTurn, earlierTurns = [] }: EncodedReply,
  post: HolderText,
  settings: ModelSettings,
): string | undefined {
  const targetCount = post.sentences.length + (holderTurn?.sentences.length ?? 0);
  const answerCount = sentences.length + sum(earlierTurns.map(({ length }) => length));
  const limit = getPairLimit(settings, post.topic.length);
  if (targetCount * answerCount <= limit) return undefined;
  return `A reply of ${answerCount} sentences and a post of ${targetCount} exceed this model's limit of ${limit.toLocaleString("en")} sentence pairs. Shorten one of them.`;
}

function collectWords(sentences: readonly EncodedSentence[]): Set<string> {
  return new Set(sentences.flatMap(({ tokens }) => tokens.filter(isWord)));
}

/** The location of a reply in its example. Its pairs are in cell-major order, and the post's cells come first. */
export interface ReplyOffsets {
  row: number;
  firstCell: number;
  firstPair: number;
  /** Counts the reply's sentences, which come first, and those of its earlier turns. */
  answerCount: number;
}

/** The pairs of one reply and one holder text: each sentence of `text` with each of `answers`. */
interface PairBlock {
  text: HolderText;
  answers: readonly EncodedSentence[];
  /** How many of `answers` are the reply's. The others are from its earlier turns. */
  replyLength: number;
  quotes: EncodedReply["quotes"];
  firstCell: number;
  firstTarget: number;
  firstAnswer: number;
}

/** Converts a post and any number of replies to an `Example`. */
export class ExampleBuilder {
  /** Training appends its labels here. */
  readonly fields = Object.fromEntries(FIELD_NAMES.map((name) => [name, [] as number[]])) as Record<
    FieldName,
    number[]
  >;
  readonly #sentences: EncodedSentence[] = [];
  readonly #sentenceRows = new Map<EncodedSentence, number>();
  readonly #lengths: number[] = [];
  readonly #firstTargets = new Map<HolderText, number>();
  readonly #featurizer: DiscussionFeaturizer;
  readonly #settings: ModelSettings;
  readonly #tfidf: Tfidf;
  readonly #pairBlocks: PairBlock[] = [];
  #pairCount = 0;
  #postWords?: Set<string>;

  constructor(featurizer: DiscussionFeaturizer, settings: ModelSettings, tfidf: Tfidf) {
    this.#featurizer = featurizer;
    this.#settings = settings;
    this.#tfidf = tfidf;
    this.#addHolderText(featurizer.post);
  }

  get pairCount(): number {
    return this.#pairCount;
  }

  addReply(reply: EncodedReply): ReplyOffsets {
    const { fields } = this;
    const { post, emptySentence } = this.#featurizer;
    const sentences = reply.sentences.length > 0 ? reply.sentences : [emptySentence];
    const holderTexts = reply.holderTurn ? [post, reply.holderTurn] : [post];
    const texts = [sentences, ...(reply.earlierTurns ?? [])];
    const answers = texts.flat();
    const error = getSizeError(reply, post, this.#settings);
    if (error) throw new ViewshiftError(error);

    const offsets = {
      row: fields.lastSentence.length,
      firstCell: fields.cellReply.length,
      firstPair: this.pairCount,
      answerCount: answers.length,
    };
    const firstAnswer = fields.answerSentence.length;
    for (const text of texts) this.#addSentences(text, fields.answerSentence);
    fields.lastSentence.push(fields.answerSentence[firstAnswer + sentences.length - 1]);

    for (const text of holderTexts) {
      const firstTarget = this.#addHolderText(text);
      const quotes = text === post ? reply.quotes : undefined;
      this.#pairBlocks.push({
        text,
        answers,
        replyLength: sentences.length,
        quotes,
        firstCell: fields.cellReply.length,
        firstTarget,
        firstAnswer,
      });
      this.#pairCount += text.sentences.length * answers.length;
      for (let target = firstTarget; target < firstTarget + text.sentences.length; target++) {
        fields.cellReply.push(offsets.row);
        fields.cellTarget.push(target);
      }
    }
    this.#addReplyFeatures(sentences, holderTexts, offsets.row);
    return offsets;
  }

  build(): Example {
    const { fields } = this;
    const dimension = padDimension(this.#featurizer.emptySentence.vector.length);
    const vectors = new Int8Array(this.#sentences.length * dimension);
    const scales = Float32Array.from(this.#sentences, ({ vector }, row) =>
      quantizeVector(vector, vectors.subarray(row * dimension)),
    );
    const arrays = FIELD_NAMES.map((name) => [
      name,
      "indexes" in FIELDS[name] ? new Int32Array(fields[name]) : new Float32Array(fields[name]),
    ]);
    const counts = {
      sentence: scales.length,
      text: fields.textIsTurn.length,
      target: fields.targetText.length,
      answer: fields.answerSentence.length,
      reply: fields.lastSentence.length,
      cell: fields.cellReply.length,
      pair: this.pairCount,
      ngram: fields.ngramTerm.length,
      term: 0,
      ranking: fields.rankingPositive.length,
    };
    return {
      vectors,
      scales,
      counts,
      lengths: new Int32Array(this.#lengths),
      ...Object.fromEntries(arrays),
      ...this.#buildPairFields(),
    };
  }

  /** Appends each sentence's row index to `rows`. */
  #addSentences(sentences: readonly EncodedSentence[], rows: number[]): void {
    const previousCount = this.#sentences.length;
    const appendRow = (sentence: EncodedSentence): number => this.#sentences.push(sentence) - 1;
    // Without a GRU, a sentence's state does not depend on its text, so the ablated variants of a reply share rows.
    for (const sentence of sentences)
      rows.push(
        this.#settings.hidden > 0 ? appendRow(sentence) : this.#sentenceRows.getOrInsertComputed(sentence, appendRow),
      );
    if (this.#sentences.length > previousCount) this.#lengths.push(this.#sentences.length - previousCount);
  }

  /** Adds `text` if it is new, and returns the index of its first target. */
  #addHolderText(text: HolderText): number {
    const { targetSentence, targetText, targetCues, textIsTurn } = this.fields;
    return this.#firstTargets.getOrInsertComputed(text, () => {
      const firstTarget = targetSentence.length;
      this.#addSentences(text.sentences, targetSentence);
      const textIndex = textIsTurn.push(Number(text !== this.#featurizer.post)) - 1;
      for (const _ of text.sentences) targetText.push(textIndex);
      if (this.#settings.cues) for (const row of computeSentenceFeatures(text.sentences)) targetCues.push(...row);
      return firstTarget;
    });
  }

  /** These are by far the largest fields, so they are written straight into typed arrays. */
  #buildPairFields(): Partial<Example> {
    const [pairCell, pairTarget, pairAnswer] = range(3).map(() => new Int32Array(this.#pairCount));
    const columnCount = FIELDS.pairCues.columns.length;
    const featureRowCount = this.#settings.cues ? this.#pairCount : 0;
    const [pairCues, pairFollowsQuote] = [
      new Float32Array(featureRowCount * columnCount),
      new Float32Array(featureRowCount),
    ];
    let pair = 0;
    for (const { text, answers, replyLength, quotes = [], firstCell, firstTarget, firstAnswer } of this.#pairBlocks) {
      const [firstPair, targetCount, answerCount] = [pair, text.sentences.length, answers.length];
      for (let i = 0; i < targetCount; i++) {
        for (let j = 0; j < answerCount; j++, pair++) {
          pairCell[pair] = firstCell + i;
          pairTarget[pair] = firstTarget + i;
          pairAnswer[pair] = firstAnswer + j;
        }
      }
      if (!this.#settings.cues) continue;
      const stride = answerCount * columnCount;
      for (let j = 0; j < answerCount; j++) {
        const offset = (firstPair + j) * columnCount;
        text.writeSimilarities(answers[j], pairCues, offset, stride);
        if (j >= replyLength)
          for (let i = 0; i < targetCount; i++) pairCues[offset + i * stride + EARLIER_TURN_COLUMN] = 1;
      }
      const answerIndices = quotes.length > 0 ? new Map(answers.map((answer, j) => [answer, j])) : undefined;
      for (const { quotedIndices, answer } of quotes.filter(
        ({ quotedIndices }) => quotedIndices.length <= MAX_QUOTED_SENTENCES,
      )) {
        for (const j of answer.flatMap((sentence) => answerIndices?.get(sentence) ?? []))
          for (const i of quotedIndices) pairFollowsQuote[firstPair + i * answerCount + j] = 1;
      }
    }
    return { pairCell, pairTarget, pairAnswer, pairCues, pairFollowsQuote };
  }

  #addReplyFeatures(sentences: readonly EncodedSentence[], holderTexts: HolderText[], row: number): void {
    const { fields } = this;
    const inputs = getNetworkInputs(this.#settings);
    const groups = VERSION_1_INPUTS.filter((group) => inputs.includes(group));
    const context = groups.length > 0 ? buildVersion1Context(sentences, holderTexts) : undefined;
    if (context) for (const group of groups) fields[group].push(...computeFeatures(VERSION_1_FEATURES[group], context));
    if (inputs.includes("wdo")) {
      this.#postWords ??= collectWords(this.#featurizer.post.sentences);
      fields.wdo.push(...computeWordOverlap(collectWords(sentences), this.#postWords));
    }
    if (inputs.includes("tfidf")) {
      const relevant =
        context && inputs.includes("relevance")
          ? sentences.filter((_, index) => context.relevanceWeights[index] > 0)
          : sentences;
      const { ids, values } = this.#tfidf.transform(relevant.flatMap(({ tokens }) => tokens));
      for (let i = 0; i < ids.length; i++) {
        fields.ngramReply.push(row);
        fields.ngramTerm.push(ids[i]);
        fields.ngramWeight.push(values[i]);
      }
    }
  }
}
