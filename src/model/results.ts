// The single declaration of the output types. Import it with `import type` unless a schema is needed at run time.
// Editors show each field's doc comment and OpenAPI shows its description, so a test checks that the two are equal.
// Each shape is a separate constant, because only then does the compiler copy its doc comments to the .d.ts file.
import { z } from "zod";
import { IGNORE_REASONS } from "../text/ignored-spans.ts";

type Infer<Shape extends z.ZodRawShape> = z.infer<z.ZodObject<Shape>>;

const index = z.int().nonnegative();
const fraction = z.number().min(0).max(1);
const meta = z.record(z.string(), z.unknown());

const flagSchema = z.enum([
  "too-short",
  "not-fluent",
  "other-language",
  "off-topic",
  "abusive",
  "supports-post",
  "unreadable-post",
]);

/** A reason why a reply is not a readable argument against its post, or why the post cannot be read. */
export type Flag = z.infer<typeof flagSchema>;

const scoreShape = {
  /** The id of the discussion. */
  discussion: z.string().describe("The id of the discussion."),
  /** The id of the reply. */
  comment: z.string().describe("The id of the reply."),
  /** The probability of a delta, calibrated to `baseRate`. */
  probability: fraction.describe("The probability of a delta, calibrated to `baseRate`."),
  /** The fraction of replies that are assumed to win a delta. */
  baseRate: fraction.describe("The fraction of replies that are assumed to win a delta."),
  /** The percentage of held-out real replies with a lower score, if the model records them. */
  percentile: z
    .number()
    .exactOptional()
    .describe("The percentage of held-out real replies with a lower score, if the model records them."),
  /** The log-odds difference below which two replies are too close to call, if measured. */
  tieMargin: z
    .number()
    .exactOptional()
    .describe("The log-odds difference below which two replies are too close to call, if measured."),
  /** The validation checks that the reply or its post fails. */
  flags: z.array(flagSchema).describe("The validation checks that the reply or its post fails."),
  /** The true label, if the input has one. */
  delta: z.boolean().exactOptional().describe("The true label, if the input has one."),
  /** The author of the reply, if the input names one. */
  author: z.string().exactOptional().describe("The author of the reply, if the input names one."),
  /** The depth in the comment tree: 1 for a direct reply. */
  depth: index.describe("The depth in the comment tree: 1 for a direct reply."),
  /** The arrival rank among the challengers' comments, from 1. */
  order: index.optional().describe("The arrival rank among the challengers' comments, from 1, if all have times."),
  /** The number of space-separated words in the reply's sentences. */
  words: index.describe("The number of space-separated words in the reply's sentences."),
  /** The number of spans of the reply that the model did not read. */
  ignoredSpans: index.describe("The number of spans of the reply that the model did not read."),
  /** The handcrafted features that the model uses, by name. */
  features: z.record(z.string(), z.number()).describe("The handcrafted features that the model uses, by name."),
  /** The reply's original Markdown, with `withText`. */
  text: z.string().exactOptional().describe("The reply's original Markdown, with `withText`."),
  /** The id of the comment that the reply answers, with `withText`. */
  parent: z.string().exactOptional().describe("The id of the comment that the reply answers, with `withText`."),
  /** The time of the reply in Unix seconds, with `withText`. */
  created: z.number().exactOptional().describe("The time of the reply in Unix seconds, with `withText`."),
  /** The reply's `meta` from the input. */
  meta: meta.exactOptional().describe("The reply's `meta` from the input."),
  /** The discussion's `meta` from the input. */
  discussionMeta: meta.exactOptional().describe("The discussion's `meta` from the input."),
};

/** The prediction for one challenger's comment. */
export interface Score extends Infer<typeof scoreShape> {}
export const scoreSchema: z.ZodType<Score> = z.object(scoreShape);

const sentenceShape = {
  /** The sentence as plain text, without Markdown. */
  text: z.string().describe("The sentence as plain text, without Markdown."),
  /** The start offset in the original text, in UTF-16 code units. */
  start: index.describe("The start offset in the original text, in UTF-16 code units."),
  /** The exclusive end offset in the original text. */
  end: index.describe("The exclusive end offset in the original text."),
};

const ignoredSpanShape = {
  /** Why the model did not read the span. */
  reason: z.enum(IGNORE_REASONS).describe("Why the model did not read the span."),
  /** The start offset in the original text, in UTF-16 code units. */
  start: sentenceShape.start,
  /** The exclusive end offset in the original text. */
  end: sentenceShape.end,
};

/** A span of a post's or reply's Markdown that the model did not read. */
export interface IgnoredSpan extends Infer<typeof ignoredSpanShape> {}
const ignoredSpanSchema: z.ZodType<IgnoredSpan> = z.object(ignoredSpanShape);

const postSentenceShape = {
  /** The field of the post that `start` and `end` refer to. */
  source: z.enum(["title", "text"]).describe("The field of the post that `start` and `end` refer to."),
  /** The attention weight, or null if attention was not trained. The weights of a post sum to 1. */
  vulnerability: z
    .number()
    .nullable()
    .describe("The attention weight, or null if attention was not trained. The weights of a post sum to 1."),
};

/** A sentence of the post, with its vulnerability. */
export interface PostSentence extends Infer<typeof sentenceShape>, Infer<typeof postSentenceShape> {}
const postSentenceSchema: z.ZodType<PostSentence> = z.object({ ...sentenceShape, ...postSentenceShape });

const replySentenceShape = {
  /** Whether the sentence is in a block quote. */
  quoted: z.boolean().describe("Whether the sentence is in a block quote."),
  /** The reply's probability minus its probability without this sentence. */
  effect: z.number().describe("The reply's probability minus its probability without this sentence."),
  /** The index of the post sentence that this sentence addresses, or null. */
  addresses: index.nullable().describe("The index of the post sentence that this sentence addresses, or null."),
};

/** A sentence of a reply, with its effect on the score and the post sentence that it addresses. */
export interface ReplySentence extends Infer<typeof sentenceShape>, Infer<typeof replySentenceShape> {}
const replySentenceSchema: z.ZodType<ReplySentence> = z.object({ ...sentenceShape, ...replySentenceShape });

const addressedShape = {
  /** The index of the post sentence. */
  sentence: index.describe("The index of the post sentence."),
  /** The indices of the reply sentences that address it, strongest first. */
  by: z.array(index).describe("The indices of the reply sentences that address it, strongest first."),
  /** The `interactions` value of the strongest one, from 0 to 1. */
  strength: z.number().describe("The `interactions` value of the strongest one, from 0 to 1."),
};

/** A post sentence that a reply addresses. */
export interface Addressed extends Infer<typeof addressedShape> {}
const addressedSchema: z.ZodType<Addressed> = z.object(addressedShape);

const inputEffectShape = {
  /** The name of the input group. */
  name: z.string().describe("The name of the input group."),
  /** Its contribution to the log-odds minus its mean contribution in training. */
  effect: z.number().describe("Its contribution to the log-odds minus its mean contribution in training."),
};

/** The effect of one input group on a reply's score. */
interface InputEffect extends Infer<typeof inputEffectShape> {}
const inputEffectSchema: z.ZodType<InputEffect> = z.object(inputEffectShape);

const replyExplanationShape = {
  /** The reply's original Markdown. */
  text: z.string().describe("The reply's original Markdown."),
  /** The reply's sentences in document order. */
  sentences: z.array(replySentenceSchema).describe("The reply's sentences in document order."),
  /** The spans of the reply's `text` that the model did not read, in order. */
  ignored: z
    .array(ignoredSpanSchema)
    .describe("The spans of the reply's `text` that the model did not read, in order."),
  /** The post sentences that the reply addresses, strongest first. */
  addressed: z.array(addressedSchema).describe("The post sentences that the reply addresses, strongest first."),
  /** The indices of the vulnerable post sentences that it does not address. */
  unaddressed: z.array(index).describe("The indices of the vulnerable post sentences that it does not address."),
  /** The total vulnerability of the addressed sentences, or null if either was not trained. */
  coverage: z
    .number()
    .nullable()
    .describe("The total vulnerability of the addressed sentences, or null if either was not trained."),
  /** The effect of each input group on the score. */
  inputs: z.array(inputEffectSchema).describe("The effect of each input group on the score."),
  /** `[i][j]` is the probability that reply sentence j addresses post sentence i. Empty if not trained. */
  interactions: z
    .array(z.array(z.number()))
    .describe("`[i][j]` is the probability that reply sentence j addresses post sentence i. Empty if not trained."),
};

/** A reply's `Score`, with its sentences and their links to the post. */
export interface ReplyExplanation extends Omit<Score, "text">, Infer<typeof replyExplanationShape> {}
const replyExplanationSchema: z.ZodType<ReplyExplanation> = z.object({ ...scoreShape, ...replyExplanationShape });

const explanationShape = {
  /** The id of the discussion. */
  discussion: scoreShape.discussion,
  /** The post's title, if it has one. */
  title: z.string().exactOptional().describe("The post's title, if it has one."),
  /** The post's original Markdown. */
  text: z.string().describe("The post's original Markdown."),
  /** The fraction of replies that are assumed to win a delta. */
  baseRate: scoreShape.baseRate,
  /** The post's sentences in document order, starting with the title. */
  sentences: z.array(postSentenceSchema).describe("The post's sentences in document order, starting with the title."),
  /** The spans of the post's `text` that the model did not read, in order. */
  ignored: z.array(ignoredSpanSchema).describe("The spans of the post's `text` that the model did not read, in order."),
  /** The validation checks that the post fails. */
  flags: z.array(flagSchema).describe("The validation checks that the post fails."),
  /** The challengers' comments in input order. */
  replies: z.array(replyExplanationSchema).describe("The challengers' comments in input order."),
  /** The discussion's `meta` from the input. */
  meta: scoreShape.discussionMeta,
};

/** A post's sentences with their vulnerability, and a `ReplyExplanation` for each challenger's comment. */
export interface Explanation extends Infer<typeof explanationShape> {}
export const explanationSchema: z.ZodType<Explanation> = z.object(explanationShape);
