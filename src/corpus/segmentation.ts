// All text reaches a model through this module. It strips edits and boilerplate, and the offsets that it returns refer
// to the unstripped input.

import { type EditOptions, stripEdits, type TextKind } from "../text/edit-removal.ts";
import { type IgnoredSpan, mergeSpans } from "../text/ignored-spans.ts";
import { unescapeRedditEntities } from "../text/markdown.ts";
import { normalizeText } from "../text/normalization.ts";
import { type Sentence, splitSentences } from "../text/sentences.ts";
import { sum } from "../utils/arrays.ts";
import type { Comment, Discussion } from "./discussion.ts";
import { isDeleted } from "./forum.ts";
import type { ChallengerReply } from "./thread.ts";

interface SegmentedText {
  sentences: Sentence[];
  ignored: IgnoredSpan[];
}

function segmentText(text: string, kind: TextKind, options?: EditOptions): SegmentedText {
  const stripped = stripEdits(text, kind, options);
  const { ignored } = stripped;
  if (isDeleted(stripped.text)) {
    return { sentences: [], ignored: mergeSpans(text, ignored, [{ reason: "deleted", start: 0, end: text.length }]) };
  }
  const sentences = splitSentences(stripped.text);
  if (ignored.length === 0) return { sentences, ignored };
  for (const sentence of sentences) {
    sentence.start = stripped.mapStartOffset(sentence.start);
    sentence.end = stripped.mapEndOffset(sentence.end);
  }
  return { sentences, ignored };
}

type PostSentence = Sentence & { source: "title" | "text" };

function prependTitle(sentences: Sentence[], title = ""): PostSentence[] {
  const body = sentences.map((sentence) => ({ ...sentence, source: "text" as const }));
  if (!title.trim()) return body;
  for (const sentence of body) sentence.paragraph++;
  return [
    {
      text: normalizeText(unescapeRedditEntities(title).trim().replace(/\s+/g, " ")),
      start: title.length - title.trimStart().length,
      end: title.trimEnd().length,
      quoted: false,
      paragraph: 0,
      kind: "heading",
      links: [],
      bold: false,
      italic: false,
      source: "title",
    },
    ...body,
  ];
}

/** Splits a post into sentences. A non-blank `title` is a single sentence at index 0, in paragraph 0. */
export function segmentPost({ title, text }: { title?: string; text: string }, options?: EditOptions): PostSentence[] {
  return prependTitle(segmentText(text, "post", options).sentences, title);
}

/** Splits a comment into sentences. A deleted comment has none. */
export function segmentComment(text: string, options?: EditOptions): Sentence[] {
  return segmentText(text, "comment", options).sentences;
}

export interface SegmentedReply {
  sentences: Sentence[];
  /** The spans that were removed before segmentation, in order. */
  ignored?: IgnoredSpan[];
  delta?: boolean;
  /** 1 for a direct reply, and for every reply without `context`. */
  depth?: number;
  /** The `meta` values that `covariates` names. */
  covariates?: readonly unknown[];
  /** The holder's latest comment among the reply's ancestors. */
  holderTurn?: Sentence[];
  /** The same challenger's earlier comments among the reply's ancestors. */
  earlierTurns: Sentence[][];
}

/** The part of a discussion that a model may read. It has no authors, timestamps, ids or descendants of a reply. */
export interface SegmentedDiscussion {
  post: PostSentence[];
  /** The spans of the post's text that were removed before segmentation, in order. */
  ignored?: IgnoredSpan[];
  replies: SegmentedReply[];
}

export interface PreprocessingOptions {
  keepEdits?: boolean;
  /** Include `holderTurn` and `earlierTurns`. */
  context?: boolean;
  /** The only `meta` fields to include, from the reply or else from the discussion. */
  covariates?: readonly string[];
}

const SPACE = 0x20;

const getOwnValue = (meta: object = {}, name: string): unknown => Object.getOwnPropertyDescriptor(meta, name)?.value;

/** The reply's `meta` field `name`, or else the discussion's. */
export function getMetaValue(comment: Comment, discussion: Discussion, name: string): unknown {
  return getOwnValue(comment.meta, name) ?? getOwnValue(discussion.meta, name);
}

/** Segments the post and `replies`. A comment that is also the context of other replies is segmented once. */
export function segmentDiscussion(
  discussion: Discussion,
  replies: readonly ChallengerReply[],
  options: PreprocessingOptions,
): SegmentedDiscussion {
  const cache = new Map<Comment, SegmentedText>();
  const getSegmentedText = (comment: Comment): SegmentedText =>
    cache.getOrInsertComputed(comment, ({ text }) => segmentText(text, "comment", options));
  const getSentences = (comment: Comment): Sentence[] => getSegmentedText(comment).sentences;
  const { sentences, ignored } = segmentText(discussion.text, "post", options);
  return {
    post: prependTitle(sentences, discussion.title),
    ignored,
    replies: replies.map(({ comment, depth, holderTurn, earlierTurns }) => ({
      sentences: getSentences(comment),
      ignored: getSegmentedText(comment).ignored,
      delta: comment.delta,
      depth: options.context ? depth : 1,
      covariates: options.covariates?.map((name) => getMetaValue(comment, discussion, name)),
      holderTurn: options.context && holderTurn ? getSentences(holderTurn) : undefined,
      earlierTurns: options.context ? earlierTurns.map(getSentences) : [],
    })),
  };
}

/** The post, the replies and their context, without duplicates. */
export function listDocuments({ post, replies }: SegmentedDiscussion): Sentence[][] {
  const comments = replies.flatMap(({ sentences, holderTurn = [], earlierTurns }) => [
    sentences,
    holderTurn,
    ...earlierTurns,
  ]);
  return [...new Set([post, ...comments])];
}

export function countSentences(discussion: SegmentedDiscussion): number {
  return sum(listDocuments(discussion).map(({ length }) => length));
}

/** The word count behind `Score.words` and the length baseline. */
export function countWords(sentences: readonly Sentence[]): number {
  let count = sentences.length;
  for (const { text } of sentences) for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) === SPACE) count++;
  return count;
}
