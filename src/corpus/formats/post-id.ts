import { hash } from "node:crypto";

/** Derives an id of `length` hexadecimal digits from the text of a post that has none. */
export function generatePostId(text: string, length = 16): string {
  return hash("sha1", text).slice(0, length);
}
