// Compares the replies to one post.
import type { Score } from "../model/results.ts";
import { isTooCloseToCall } from "../model/ties.ts";

type ComparableScore = Pick<Score, "probability" | "tieMargin" | "flags">;

/** Returns a copy of `replies` in descending order of probability. The sort is stable. */
export function rankReplies<Reply extends ComparableScore>(replies: readonly Reply[]): Reply[] {
  return replies.toSorted((a, b) => b.probability - a.probability);
}

/** Whether the score means nothing. The page then hides it, and the reply is neither best nor tied. */
export function isUnscorable({ flags }: ComparableScore): boolean {
  return flags.includes("too-short") || flags.includes("unreadable-post");
}

export interface Comparison<Reply> {
  /** The reply that is clearly ahead of at least one other. Absent if it is flagged or tied. */
  best?: Reply;
  /** The highest-scoring reply and those too close to call against it, or an empty set if there are none of those. */
  tied: Set<Reply>;
}

export function compareReplies<Reply extends ComparableScore>(replies: readonly Reply[]): Comparison<Reply> {
  const [first, ...others] = rankReplies(replies.filter((reply) => !isUnscorable(reply)));
  const closeReplies = others.filter((other) => isTooCloseToCall(first, other));
  if (closeReplies.length > 0) return { tied: new Set([first, ...closeReplies]) };
  return { best: replies.length > 1 && first?.flags.length === 0 ? first : undefined, tied: new Set() };
}
