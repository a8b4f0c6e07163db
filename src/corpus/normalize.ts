import { stripEdits, type TextKind } from "../text/edit-removal.ts";
import { normalizeText } from "../text/normalization.ts";
import type { Comment, Discussion } from "./discussion.ts";
import { omitNullish } from "./fields.ts";
import { getExclusionReason, mayContainExclusionMarker } from "./forum.ts";
import { isScoring, type ReadContext } from "./options.ts";
import type { ReadStatistics } from "./statistics.ts";
import { findRoot } from "./thread.ts";

/** Removes the comments that satisfy `shouldRemove`, and reparents their replies to the nearest remaining ancestor. */
export function removeComments(
  discussion: Discussion,
  statistics: ReadStatistics,
  shouldRemove: (comment: Comment) => boolean,
): Discussion {
  const parentsOfRemoved = new Map<string, string | undefined>();
  const comments = discussion.comments.filter((comment) => {
    if (!shouldRemove(comment)) return true;
    parentsOfRemoved.set(comment.id, comment.parent);
    return false;
  });
  if (parentsOfRemoved.size === 0) return discussion;
  for (const comment of comments) {
    if (comment.parent !== undefined) comment.parent = findRoot(parentsOfRemoved, comment.parent);
  }
  const pairs = discussion.pairs?.filter((pair) => !pair.some((id) => parentsOfRemoved.has(id)));
  statistics.countDropped("pairs with a dropped comment", (discussion.pairs?.length ?? 0) - (pairs?.length ?? 0));
  return { ...discussion, comments, pairs };
}

/** Removes and counts bot comments, moderator notices, deleted comments and comments that satisfy `isBlank`. */
export function removeExcludedComments(
  discussion: Discussion,
  statistics: ReadStatistics,
  isBlank?: (comment: Comment) => boolean,
): Discussion {
  return removeComments(discussion, statistics, (comment) => {
    const reason = getExclusionReason(comment) ?? (isBlank?.(comment) ? "deleted comments" : undefined);
    if (reason) statistics.countDropped(reason);
    return reason !== undefined;
  });
}

/** An empty title, author, `pairs` or `meta` is equivalent to an absent one. */
function omitEmpty<T extends string | object>(value: T | undefined): T | undefined {
  return value && (typeof value === "string" || Object.keys(value).length > 0) ? value : undefined;
}

function cleanText(text: string, kind: TextKind, context: ReadContext, strippedText?: string): string {
  const { options, statistics } = context;
  if (isScoring(options)) return text;
  // Exclusion is decided on stripped text, so removal cannot be deferred where it could change that decision.
  if (options.deferEditRemoval && !mayContainExclusionMarker(text)) return normalizeText(text);
  const result = strippedText ?? stripEdits(text, kind, options).text;
  if (result !== text) statistics.strippedTextCount++;
  return normalizeText(result);
}

/**
 * The last step for every format. Normalizes the texts as `options.purpose` requires, and returns only the fields of
 * `Discussion`, in a fixed order. A caller that has already stripped the post passes the result as `strippedPostText`.
 */
export function normalizeDiscussion(input: Discussion, context: ReadContext, strippedPostText?: string): Discussion {
  const { options, statistics } = context;
  for (const comment of input.comments) comment.text = cleanText(comment.text, "comment", context);
  const discussion = isScoring(options) ? input : removeExcludedComments(input, statistics);
  const comments = discussion.comments.map(({ id, parent, author, created, text, delta, meta }) => {
    if (delta !== undefined) statistics.outputCounts.labelled++;
    if (delta) statistics.outputCounts.deltas++;
    return omitNullish({ id, parent, author: omitEmpty(author), created, text, delta, meta: omitEmpty(meta) });
  });
  const { id, title, author, created, pairs, meta } = discussion;
  const text = cleanText(discussion.text, "post", context, strippedPostText);
  statistics.outputCounts.discussions++;
  statistics.outputCounts.comments += comments.length;
  statistics.outputCounts.pairs += pairs?.length ?? 0;
  return omitNullish({
    id,
    title: omitEmpty(title),
    text,
    author: omitEmpty(author),
    created,
    comments,
    pairs: omitEmpty(pairs),
    meta: omitEmpty(meta),
  });
}
