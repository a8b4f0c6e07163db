// Generates the invalid replies that the validators are trained against. The templates are model-written.
import { type EncodedSentence, listNgramNodes } from "../features/encoded-sentence.ts";
import type { DiscussionFeaturizer, EncodedReply } from "../features/featurizer.ts";
import { computeFluencyStatistics } from "../features/fluency-features.ts";
import { HolderText } from "../features/holder-text.ts";
import { buildReplyContext, buildTextContext, type TextContext } from "../features/reply-features.ts";
import { computeAbuseFeatures, computeAgreementFeatures, computeSupportFeatures } from "../features/stance-features.ts";
import type { SparseVector } from "../features/tfidf.ts";
import { computeTopicFeatures, listTopicSpans } from "../features/topic-features.ts";
import type { Vocabulary } from "../features/vocabulary.ts";
import { listWords } from "../features/word-lists.ts";
import { type ClassifierName, computeFluencyFeatures } from "../model/validators.ts";
import { splitSentences } from "../text/sentences.ts";
import { range } from "../utils/arrays.ts";
import { type Random, sampleIndex, shuffle } from "../utils/random.ts";

const MAX_SHORT_WORD_COUNT = 3;
const REPETITION_COUNTS = { min: 5, max: 100 };
/** The maximum fraction of words that another language has in common with the training language. */
const MAX_COGNATE_FRACTION = 0.35;
/** No vocabulary has this token, which stands for every word of another language. */
const UNKNOWN_WORD = "qzxjvk";
const MIN_KEYWORD_IDF = 0.3;
const MIN_FRAGMENT_WORD_COUNT = 8;
/** The probability that shuffled text is appended to a real reply instead of replacing it. */
const APPEND_PROBABILITY = 0.3;
const MAX_TEMPLATE_COUNT = 3;
const MAX_FILLER_SENTENCES = 5;
const MIN_POST_SENTENCES = 6;
const MAX_KEPT_POST_FRACTION = 0.66;

/** `#` stands for an insult. */
const ABUSE_TEMPLATES = [
  "You are a #.",
  "You're a # #.",
  "What a # thing to say.",
  "Your whole argument is # and so are you.",
  "Nobody but a # would believe this #.",
  "Read a book, #.",
  "People like you are # #.",
  "This is the most # # that I have ever read.",
  "Shut up.",
  "Go to hell, you #.",
  "Get a life.",
];
const AGREEMENT_TEMPLATES = [
  "I agree.",
  "I totally agree with this.",
  "You are absolutely right.",
  "You're right about all of it.",
  "Well said.",
  "Spot on.",
  "I couldn't agree more.",
  "Don't change your view.",
  "Great post, and I feel the same.",
  "This is so true.",
];

type Sentences = readonly EncodedSentence[];

export interface LabelledFeatures {
  name: ClassifierName;
  features: number[];
  tfidf?: SparseVector;
}

/** Replies of recent discussions, which serve as off-topic text for the following ones. */
export class OffTopicPool {
  static readonly SIZE = 100;
  static readonly MAX_SENTENCE_COUNT = 40;
  readonly #texts: Sentences[] = [];

  add(sentences: Sentences): void {
    // `sentence.vector` is a view into the batch's embedding buffer. Copy it so that the buffer can be garbage-collected.
    this.#texts.push(
      sentences
        .slice(0, OffTopicPool.MAX_SENTENCE_COUNT)
        .map((sentence) => ({ ...sentence, vector: sentence.vector.slice() })),
    );
    if (this.#texts.length > OffTopicPool.SIZE) this.#texts.shift();
  }

  /** Returns a text in paragraphs of its own, encoded for the discussion of `featurizer`, or nothing if the pool is empty. */
  sample(featurizer: DiscussionFeaturizer, random: Random): EncodedSentence[] {
    if (this.#texts.length === 0) return [];
    return this.#texts[sampleIndex(this.#texts.length, random)].map((sentence) =>
      featurizer.encodeSentence({ ...sentence, paragraph: -1 - sentence.paragraph }, sentence.vector, sentence.tokens),
    );
  }
}

/** Generates negatives for the replies of one discussion. */
export class NegativeGenerator {
  readonly #featurizer: DiscussionFeaturizer;
  readonly #vocabulary: Vocabulary;
  readonly #random: Random;

  constructor(featurizer: DiscussionFeaturizer, vocabulary: Vocabulary, random: Random) {
    this.#featurizer = featurizer;
    this.#vocabulary = vocabulary;
    this.#random = random;
  }

  /** Yields one negative for each classifier that `reply` is long enough to give one for. */
  *corruptReply(reply: EncodedReply, offTopicText: Sentences): Generator<LabelledFeatures> {
    const { sentences } = reply;
    const terms = sentences.flatMap(({ terms }) => terms).filter(({ word }) => word);
    if (terms.length < MIN_FRAGMENT_WORD_COUNT) return;
    const words = terms.map(({ text }) => text);

    yield this.#toFluencyNegative(
      "short",
      this.#encodeTokens(words.slice(0, this.#sampleInteger(0, MAX_SHORT_WORD_COUNT))),
    );
    const chunks = shuffle(
      sentences.flatMap(({ text }) => text.split(" ")),
      this.#random,
    );
    const shuffled =
      chunks.length < MIN_FRAGMENT_WORD_COUNT
        ? this.#encodeTokens(shuffle(words, this.#random))
        : this.#encodeText(chunks.join(" "));
    yield this.#toFluencyNegative(
      "shuffled",
      this.#random() < APPEND_PROBABILITY ? [...sentences, ...shuffled] : shuffled,
    );
    const keywords = shuffle(
      new Set(terms.filter(({ word }) => word && word.idf > MIN_KEYWORD_IDF).map(({ text }) => text)),
      this.#random,
    );
    if (keywords.length > MAX_SHORT_WORD_COUNT) yield this.#toFluencyNegative("keywords", this.#encodeTokens(keywords));
    if (keywords.length >= MIN_FRAGMENT_WORD_COUNT)
      yield this.#toFluencyNegative("keywordRun", this.#encodeTokens(keywords));
    const repetitionCount = this.#sampleInteger(REPETITION_COUNTS.min, REPETITION_COUNTS.max);
    const phrase = range(this.#sampleInteger(1, MAX_SHORT_WORD_COUNT)).map(() => this.#sampleItem(words));
    yield this.#toFluencyNegative(
      "repetition",
      this.#encodeTokens(range(repetitionCount).map((index) => phrase[index % phrase.length])),
    );
    const cognateFraction = MAX_COGNATE_FRACTION * this.#random();
    const pseudoWords = words.map((word) => (this.#random() < cognateFraction ? word : UNKNOWN_WORD));
    yield this.#toFluencyNegative("language", this.#encodeTokens(pseudoWords));

    const insults = this.#sampleTemplates(ABUSE_TEMPLATES).replaceAll("#", () =>
      this.#sampleItem(listWords("insults")),
    );
    yield { name: "abuse", features: computeAbuseFeatures(this.#mixWithFiller(insults, sentences)) };
    const agreement = this.#mixWithFiller(
      this.#sampleTemplates(AGREEMENT_TEMPLATES),
      this.#featurizer.post.sentences.slice(1),
    );
    yield { name: "agreement", features: computeAgreementFeatures(agreement) };

    if (offTopicText.length === 0) return;
    const { post, emptySentence } = this.#featurizer;
    const offTopicContext = buildReplyContext({ ...reply, sentences: offTopicText }, post, emptySentence);
    if (offTopicContext.summary.wordTerms.length < MIN_FRAGMENT_WORD_COUNT) return;
    yield { name: "topic", features: computeTopicFeatures(offTopicContext) };
    // Padding a prefix of the reply keeps the classifier from learning that short replies are never padded.
    const prefix = sentences.slice(0, Math.ceil(sentences.length ** this.#random()));
    const padding = offTopicText.slice(0, Math.ceil(offTopicText.length ** this.#random()));
    const spans = listTopicSpans(this.#buildContext({ ...reply, sentences: [...prefix, ...padding] }));
    const paddingSpan = spans.find(({ start, end }) => start === prefix.length && end === start + padding.length);
    if (paddingSpan) yield { name: "padding", features: paddingSpan.features };
  }

  /**
   * Poses the end of the post as a reply to its beginning. The real `replies` are compared with the same beginning,
   * so that the classifier cannot tell the two apart by the post's length.
   */
  splitPost(replies: readonly EncodedReply[]): { valid: LabelledFeatures[]; invalid: LabelledFeatures[] } {
    const { post, emptySentence } = this.#featurizer;
    if (post.sentences.length < MIN_POST_SENTENCES) return { valid: [], invalid: [] };
    const middle = Math.ceil(post.sentences.length / 2);
    const cut = this.#sampleInteger(middle, Math.ceil(MAX_KEPT_POST_FRACTION * post.sentences.length));
    const beginning = new HolderText(post.sentences.slice(0, cut));
    const toRow = (reply: EncodedReply): LabelledFeatures => ({
      name: "support",
      features: computeSupportFeatures(buildTextContext(reply, beginning, emptySentence)),
      tfidf: this.#vocabulary.tfidf.transformNodes(listNgramNodes(reply.sentences)),
    });
    return { valid: replies.map(toRow), invalid: [toRow({ sentences: post.sentences.slice(cut) })] };
  }

  #sampleInteger(min: number, max: number): number {
    return min + sampleIndex(max - min + 1, this.#random);
  }

  #sampleItem<T>(items: readonly T[]): T {
    return items[sampleIndex(items.length, this.#random)];
  }

  #sampleTemplates(templates: string[]): string {
    return shuffle(templates, this.#random).slice(0, this.#sampleInteger(1, MAX_TEMPLATE_COUNT)).join(" ");
  }

  /** Generated text has no embedding, since no classifier that it trains reads one. */
  #encodeText(markdown: string): Sentences {
    return splitSentences(markdown).map((sentence) =>
      this.#featurizer.encodeSentence(sentence, this.#featurizer.emptySentence.vector),
    );
  }

  #encodeTokens(tokens: string[]): Sentences {
    const { emptySentence } = this.#featurizer;
    return [this.#featurizer.encodeSentence(emptySentence, emptySentence.vector, tokens)];
  }

  #buildContext(reply: EncodedReply): TextContext {
    return buildTextContext(reply, this.#featurizer.post, this.#featurizer.emptySentence);
  }

  #mixWithFiller(text: string, filler: Sentences): TextContext {
    return this.#buildContext({
      sentences: [...this.#encodeText(text), ...filler.slice(0, this.#sampleInteger(0, MAX_FILLER_SENTENCES))],
    });
  }

  #toFluencyNegative(name: keyof ReturnType<typeof computeFluencyFeatures>, sentences: Sentences): LabelledFeatures {
    return { name, features: computeFluencyFeatures(computeFluencyStatistics(sentences, this.#vocabulary))[name] };
  }
}
