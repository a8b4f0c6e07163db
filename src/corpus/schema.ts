// Validation of viewshift's native discussion format.
import { z } from "zod";
import { toDotPath } from "zod/v4/core";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import type { Comment, Discussion, DiscussionInput } from "./discussion.ts";
import { MAX_UNIX_SECONDS, omitNullish, stripIdPrefix } from "./fields.ts";
import {
  isWithinDepthLimit,
  MAX_COMMENT_COUNT,
  MAX_TEXT_LENGTH,
  META_TOO_DEEP,
  TEXT_TOO_LONG,
  TOO_MANY_COMMENTS,
} from "./limits.ts";
import { getSourceLocation, setSourceLocation } from "./source-location.ts";

/** Returns zod's options for the error message "must be `expected`", or "is missing" for an absent value. */
function createErrorOptions(expected: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => (input === undefined ? "is missing" : `must be ${expected}`) };
}

const textSchema = z.string(createErrorOptions("a string")).max(MAX_TEXT_LENGTH, TEXT_TOO_LONG);
const idSchema = textSchema.min(1, "must not be empty");
const commonFields = {
  id: idSchema.nullish().describe("Generated from the position if absent."),
  author: textSchema.nullish().describe("A missing author matches no other author."),
  created: z
    .number(createErrorOptions("a number of seconds"))
    .max(MAX_UNIX_SECONDS, createErrorOptions("in seconds, not milliseconds"))
    .nullish()
    .describe("Unix seconds."),
  text: textSchema.describe("Markdown."),
  meta: z
    .record(z.string(), z.unknown(), createErrorOptions("an object"))
    .refine((meta) => isWithinDepthLimit(meta), META_TOO_DEEP)
    .nullish()
    .describe("User-defined fields. They are copied to the outputs. A model reads only its covariates."),
};

export const commentSchema = z.object(
  {
    ...commonFields,
    parent: textSchema.nullish().describe("The id of the parent comment. Absent on a direct reply to the post."),
    delta: z
      .boolean(createErrorOptions("true or false"))
      .nullish()
      .describe("Whether the comment changed the holder's view."),
  },
  createErrorOptions('an object such as {"text": "…"}'),
);

const pairSchema = z.tuple([idSchema, idSchema], createErrorOptions("a [winner, loser] pair of ids"));

/** Null is equivalent to an absent field. */
export const discussionSchema = z.object(
  {
    ...commonFields,
    title: textSchema.nullish(),
    comments: z
      .array(commentSchema, createErrorOptions("an array"))
      .max(MAX_COMMENT_COUNT, TOO_MANY_COMMENTS)
      .nullish(),
    pairs: z
      .array(pairSchema, createErrorOptions("an array"))
      .nullish()
      .describe("Matched [winner, loser] comment ids."),
  },
  createErrorOptions('an object such as {"text": "…", "comments": [{"text": "…"}]}'),
);

/** Labels the unlabelled comments of each pair. Throws if a pair contradicts an existing label. */
function applyPairLabels(pairs: [string, string][], commentsById: Map<string, Comment>): void {
  for (const [index, pair] of pairs.entries()) {
    for (const [side, id] of pair.entries()) {
      const comment = commentsById.get(id);
      const isWinner = side === 0;
      if (!comment) throw new ViewshiftError(`pairs[${index}] names "${id}", but no comment has that id.`);
      comment.delta ??= isWinner;
      if (comment.delta === isWinner) continue;
      throw new ViewshiftError(
        `pairs[${index}] has "${id}" as its ${isWinner ? "winner" : "loser"}, but that comment's delta is ${!isWinner}. A pair is [winner, loser].`,
      );
    }
  }
}

/** Validates `value`, and generates any missing ids. The 1-based `position` gives the default discussion id. */
export function parseDiscussion(value: unknown, position = 1): Discussion {
  const { data, error } = discussionSchema.safeParse(value);
  if (error) {
    const [{ path, message }] = error.issues;
    throw new ViewshiftError(`${toDotPath(path) || "A discussion"} ${message}.`);
  }
  const discussionId = data.id ?? `p${position}`;
  const explicitIds = new Set(data.comments?.map((comment) => comment.id));
  const commentsById = new Map<string, Comment>();
  for (const [index, comment] of (data.comments ?? []).entries()) {
    let id = comment.id ?? `c${index + 1}`;
    while (!comment.id && explicitIds.has(id)) id += "_";
    if (commentsById.has(id)) throw new ViewshiftError(`Two comments have the id "${id}". Comment ids must be unique.`);
    const { author, created, text, delta, meta } = comment;
    commentsById.set(id, omitNullish({ id, parent: comment.parent || undefined, author, created, text, delta, meta }));
  }
  for (const comment of commentsById.values()) {
    if (comment.parent === undefined || commentsById.has(comment.parent)) continue;
    const parent = stripIdPrefix(comment.parent);
    if (commentsById.has(parent)) comment.parent = parent;
    else if (parent === stripIdPrefix(discussionId)) delete comment.parent;
  }
  const { title, text, author, created, pairs, meta } = data;
  applyPairLabels(pairs ?? [], commentsById);
  const comments = [...commentsById.values()];
  const discussion = omitNullish({ id: discussionId, title, text, author, created, comments, pairs, meta });
  return setSourceLocation(discussion, getSourceLocation(value as DiscussionInput));
}

const validatedIterables = new WeakSet<AnyIterable<DiscussionInput>>();

/** Registers and returns `discussions`, so that `validateDiscussions` skips it. Every item must already be valid. */
export function markValidated<T extends AnyIterable<Discussion>>(discussions: T): T {
  validatedIterables.add(discussions);
  return discussions;
}

async function* parseDiscussions(inputs: AnyIterable<DiscussionInput>): AsyncGenerator<Discussion> {
  let position = 0;
  for await (const input of inputs) yield parseDiscussion(input, ++position);
}

/**
 * Returns `inputs` unchanged if that object was passed to `markValidated`. Otherwise returns a registered, single-use
 * async iterable that applies `parseDiscussion` to each item as it is consumed.
 */
export function validateDiscussions(inputs: AnyIterable<DiscussionInput>): AnyIterable<Discussion> {
  return validatedIterables.has(inputs) ? (inputs as AnyIterable<Discussion>) : markValidated(parseDiscussions(inputs));
}
