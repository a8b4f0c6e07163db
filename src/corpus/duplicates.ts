import { hash } from "node:crypto";
import { stripEdits } from "../text/edit-removal.ts";
import { unescapeRedditEntities } from "../text/markdown.ts";
import { range } from "../utils/arrays.ts";
import type { Discussion } from "./discussion.ts";

/** A shorter title, such as "Question", does not identify a post. */
const MIN_TITLE_LENGTH = 20;
const HASH_BYTES = 6;

type Post = Pick<Discussion, "title" | "text">;

/** Reduces a text to its lower-case letters and digits, so that spacing, markup and escaping do not matter. */
function canonicalizeText(text: string): string {
  return unescapeRedditEntities(text)
    .toLowerCase()
    .replace(/\bcmv\b|[^\p{L}\p{N}]+/gu, "");
}

/** The keys that identify a post: its title if that is distinctive, then its text without edits. */
function getPostKeys({ title = "", text }: Post): string[] {
  const titleKey = canonicalizeText(title);
  const textKey = canonicalizeText(stripEdits(text, "post").text);
  if (titleKey.length < MIN_TITLE_LENGTH) return [titleKey + textKey];
  // A short text may be a placeholder that many posts have, such as "[removed]" or "See the title".
  return textKey.length > titleKey.length ? [titleKey, textKey] : [titleKey];
}

/** 48-bit hashes of a post's keys. Two posts that share a hash are copies of each other. */
export function hashPost(post: Post): number[] {
  return getPostKeys(post).map((key) => hash("sha256", key, "buffer").readUIntLE(0, HASH_BYTES));
}

/** Returns the connected components of the items, where two items are connected if they share a key. */
export function groupDuplicates(keyLists: readonly (readonly unknown[])[]): number[][] {
  const parents = range(keyLists.length);
  const findRoot = (index: number): number => {
    for (; parents[index] !== index; index = parents[index]) parents[index] = parents[parents[index]];
    return index;
  };
  const firstIndices = new Map<unknown, number>();
  for (const [index, keys] of keyLists.entries()) {
    for (const key of keys) parents[findRoot(index)] = findRoot(firstIndices.getOrInsert(key, index));
  }
  return [...Map.groupBy(range(keyLists.length), findRoot).values()];
}
