// Converts scores and explanations to the rows of the CSV and Parquet tables.
import type { Meta } from "../../corpus/discussion.ts";
import type { Explanation, Flag, ReplyExplanation, Score } from "../../model/results.ts";
import { compareReplies } from "../comparison.ts";
import { FLAG_TEXTS, IGNORE_REASON_TEXTS } from "../reasons.ts";

export type ColumnType = "string" | "integer" | "number" | "boolean";

/** The columns that a table always has, even without rows, in output order. */
export type FixedColumns = Record<string, ColumnType>;

export interface Row {
  /** The values of the fixed columns. Other keys are ignored. */
  fixed: Record<string, unknown>;
  // Each key of the following groups becomes a dynamic column.
  content?: Partial<Record<keyof typeof CONTENT_COLUMNS, unknown>>;
  features?: Record<string, number>;
  inputs?: Record<string, number>;
  meta?: Meta;
  discussionMeta?: Meta;
}

const ID_COLUMNS: FixedColumns = { discussion: "string", comment: "string" };

const REPLY_COLUMNS: FixedColumns = {
  probability: "number",
  baseRate: "number",
  delta: "boolean",
  author: "string",
  depth: "integer",
  order: "integer",
  words: "integer",
  percentile: "number",
  tieMargin: "number",
  tooCloseToCall: "boolean",
  flags: "string",
  flagReasons: "string",
  ignoredSpans: "integer",
};

/** The score table has these columns if its scores have `text`. */
export const CONTENT_COLUMNS = { text: "string", parent: "string", created: "number" } as const;

export const SCORE_COLUMNS: FixedColumns = { ...ID_COLUMNS, ...REPLY_COLUMNS };

export const SENTENCE_COLUMNS: FixedColumns = {
  ...ID_COLUMNS,
  source: "string",
  sentence: "integer",
  start: "integer",
  end: "integer",
  text: "string",
  vulnerability: "number",
  quoted: "boolean",
  effect: "number",
  addresses: "integer",
  strength: "number",
  ...REPLY_COLUMNS,
  coverage: "number",
  ignored: "string",
  ignoredReason: "string",
};

function toFlagCells(flags: readonly Flag[]): Row["fixed"] {
  return { flags: flags.join(" "), flagReasons: flags.map((flag) => FLAG_TEXTS[flag].reason).join(" ") };
}

function toReplyRow({ features, meta, discussionMeta, ...fields }: Score, tooCloseToCall: boolean): Row {
  return { fixed: { ...fields, ...toFlagCells(fields.flags), tooCloseToCall }, features, meta, discussionMeta };
}

const tiesByDiscussion = new WeakMap<readonly Score[], Set<Score>>();

/** A callback for `scores.map`. `scores` must be those of one discussion, because they are compared for ties. */
export function toScoreRow(score: Score, _index: number, scores: readonly Score[]): Row {
  const tied = tiesByDiscussion.getOrInsertComputed(scores, () => compareReplies(scores).tied);
  const { text, parent, created } = score;
  return { ...toReplyRow(score, tied.has(score)), ...(text !== undefined && { content: { text, parent, created } }) };
}

/** Returns a row for each ignored span of a post or a reply, with the cells of `baseRow`. */
function toIgnoredRows({ text, ignored }: Pick<Explanation, "text" | "ignored">, baseRow: Row): Row[] {
  return ignored.map(({ reason, start, end }) => ({
    ...baseRow,
    fixed: {
      ...baseRow.fixed,
      source: "ignored",
      start,
      end,
      text: text.slice(start, end),
      ignored: reason,
      ignoredReason: IGNORE_REASON_TEXTS[reason],
    },
  }));
}

function toReplySentenceRows(reply: ReplyExplanation, discussionMeta: Meta | undefined, isTied: boolean): Row[] {
  const { sentences, ignored, interactions, addressed, unaddressed, inputs, ...score } = reply;
  const replyRow = toReplyRow({ discussionMeta, ...score }, isTied);
  replyRow.fixed.source = "reply";
  replyRow.inputs = Object.fromEntries(inputs.map(({ name, effect }) => [name, effect]));
  const sentenceRows = sentences.map((sentence, index) => {
    const strength = sentence.addresses === null ? null : interactions[sentence.addresses]?.[index];
    return { ...replyRow, fixed: { ...replyRow.fixed, ...sentence, sentence: index, strength } };
  });
  // A reply without sentences still has a score, so it gets one row.
  return [...(sentences.length > 0 ? sentenceRows : [replyRow]), ...toIgnoredRows(reply, replyRow)];
}

/** Returns a row for each sentence and each ignored span of the post, then the same for each reply. */
export function toSentenceRows(explanation: Explanation): Row[] {
  const { discussion, sentences, flags, replies, meta } = explanation;
  const postRow = { fixed: { discussion, ...toFlagCells(flags) }, discussionMeta: meta };
  const { tied } = compareReplies(replies);
  return [
    ...sentences.map((sentence, index) => ({ ...postRow, fixed: { ...postRow.fixed, ...sentence, sentence: index } })),
    ...toIgnoredRows(explanation, postRow),
    ...replies.flatMap((reply) => toReplySentenceRows(reply, meta, tied.has(reply))),
  ];
}
