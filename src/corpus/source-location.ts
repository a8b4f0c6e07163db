// Records where each discussion was read, for errors that arise after reading.
import type { DiscussionInput } from "./discussion.ts";

const locations = new WeakMap<DiscussionInput, string>();

/** Returns `discussion`. */
export function setSourceLocation<T extends DiscussionInput>(discussion: T, location: string | undefined): T {
  if (location !== undefined) locations.set(discussion, location);
  return discussion;
}

/**
 * Returns the location of the post's record, such as "dump.jsonl, line 12", for a discussion that `readDiscussions`
 * yielded or that `parseDiscussion` copied from one.
 */
export function getSourceLocation(discussion: DiscussionInput): string | undefined {
  return locations.get(discussion);
}
