import { ViewshiftError } from "../utils/errors.ts";

export const BYTES_PER_MB = 2 ** 20;

/** In UTF-16 code units. Reddit allows 40,000 in a post and 10,000 in a comment. */
export const MAX_TEXT_LENGTH = 1_000_000;
export const MAX_COMMENT_COUNT = 500_000;
const MAX_META_DEPTH = 32;

/** The first call of `toLocaleString` loads locale data, which would slow down every start-up. */
function groupDigits(integer: number): string {
  return String(integer).replace(/\B(?=(\d{3})+$)/g, ",");
}

// Each message is appended to the name of the offending field.
export const TEXT_TOO_LONG = `is longer than the limit of ${groupDigits(MAX_TEXT_LENGTH)} characters`;
export const TOO_MANY_COMMENTS = `has more than the limit of ${groupDigits(MAX_COMMENT_COUNT)} comments`;
export const META_TOO_DEEP = `is nested deeper than the limit of ${MAX_META_DEPTH} levels`;

/** Returns `text`, or throws an error that refers to it as `name` if it exceeds `MAX_TEXT_LENGTH`. */
export function checkTextLength(text: string, name: string): string {
  if (text.length > MAX_TEXT_LENGTH) throw new ViewshiftError(`${name} ${TEXT_TOO_LONG}. Shorten it.`);
  return text;
}

export function isWithinDepthLimit(value: unknown, maxDepth: number = MAX_META_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return true;
  return maxDepth > 0 && Object.values(value).every((child) => isWithinDepthLimit(child, maxDepth - 1));
}
