// Parsers for the fields of third-party formats, which encode the same value in many ways. Each takes a value and its
// field name, and returns the canonical value or throws a ViewshiftError that names the field.

import { unescapeRedditEntities } from "../text/markdown.ts";
import { normalizeText } from "../text/normalization.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { Meta } from "./discussion.ts";
import { normalizeAuthor, normalizeSubreddit } from "./forum.ts";
import { checkTextLength, isWithinDepthLimit, META_TOO_DEEP } from "./limits.ts";

export type Fields = Record<string, unknown>;

/** A larger Unix timestamp would be after the year 5000, so it must be in a unit smaller than seconds. */
export const MAX_UNIX_SECONDS = 1e11;
/** How a spreadsheet writes an integer of 12 or more digits. */
const ROUNDED_INTEGER = /^\d[.,]\d{1,5}E\+[1-9]\d$/;
const MAX_DATE_LENGTH = 59;
const MONTHS_PER_YEAR = 12;
const MAX_DISPLAYED_VALUE_LENGTH = 60;

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

type NonNullFields<T> = { [Key in keyof T]: Exclude<T[Key], null> };

export function omitNullish<T extends object>(fields: T): NonNullFields<T> {
  const result: Fields = {};
  for (const key in fields) if (fields[key] != null) result[key] = fields[key];
  return result as NonNullFields<T>;
}

export function createFieldError(name: string, value: unknown, expected: string): ViewshiftError {
  if (value == null || value === "") return new ViewshiftError(`"${name}" is missing.`);
  const actual =
    typeof value === "object" ? "an array or an object" : `"${String(value).slice(0, MAX_DISPLAYED_VALUE_LENGTH)}"`;
  return new ViewshiftError(`"${name}" is ${actual}, but must be ${expected}.`);
}

export function parseObject(value: unknown, name: string): Fields {
  if (isObject(value)) return value;
  throw createFieldError(name, value, "an object");
}

export function parseArray(value: unknown, name: string): unknown[] {
  if (Array.isArray(value)) return value;
  throw createFieldError(name, value, "an array");
}

/** Returns "" for null or undefined. */
function parseText(value: unknown, name: string): string {
  if (typeof value === "string") return checkTextLength(value, `"${name}"`);
  if (value == null) return "";
  throw createFieldError(name, value, "a string");
}

export function parseRedditText(value: unknown, name: string): string {
  return unescapeRedditEntities(parseText(value, name));
}

/** Parses the text of a post or comment. The caller checks its length, so that the error can name its id. */
export function parseBody(value: unknown, name: string): string {
  return unescapeRedditEntities(typeof value === "string" ? value : parseText(value, name));
}

/** Converts a number to a string, and leaves a string unchanged. */
export function parseScalar(value: unknown, name: string): string {
  return typeof value === "number" || typeof value === "bigint" ? String(value) : parseText(value, name);
}

/** Removes Reddit's type prefix: `t1_` for a comment or `t3_` for a post. */
export function stripIdPrefix(id: string): string {
  return id.startsWith("t1_") || id.startsWith("t3_") ? id.slice("t1_".length) : id;
}

export function parseOptionalId(value: unknown, name: string): string | undefined {
  const id = parseScalar(value, name).trim();
  // Distinct ids would become equal, which would merge their comments.
  const isRounded = typeof value === "number" ? Math.abs(value) > Number.MAX_SAFE_INTEGER : ROUNDED_INTEGER.test(id);
  if (isRounded) throw createFieldError(name, value, "saved as text, because a number this long loses digits");
  return stripIdPrefix(id) || undefined;
}

export function parseId(value: unknown, name: string): string {
  const id = parseOptionalId(value, name);
  if (!id) throw createFieldError(name, "", "an id");
  return id;
}

/** Returns undefined if `value` has the post prefix `t3_`. */
export function parseParentId(value: unknown, name: string): string | undefined {
  return typeof value === "string" && value.startsWith("t3_") ? undefined : parseOptionalId(value, name);
}

/** Orders by length and then by code unit, so that decimal and base-36 ids sort numerically. */
export function compareIds(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

/** PRAW represents an account or a subreddit as an object, which a script saves whole or as its Python `repr`. */
function parseName(value: unknown, name: string): string {
  const scalar = isObject(value) ? (value.display_name ?? value.username ?? value.name ?? value.id) : value;
  const text = parseScalar(scalar, name).trim();
  return (text.endsWith("')") && /^(?:Redditor|Subreddit)\(\w+='(.*)'\)$/.exec(text)?.[1]) || text;
}

export function parseAuthor(value: unknown, name: string): string | undefined {
  return normalizeAuthor(normalizeText(parseName(value, name), "NFKC"));
}

export function parseSubreddit(value: unknown, name: string): string | undefined {
  return normalizeSubreddit(parseName(value, name)) || undefined;
}

const SUCCESS_WORD = "delta|persuasive|persuaded|convincing|convinced|success(?:ful)?|changed";
const TRUE_WORD = new RegExp(`^(?:true|t|yes|y|[∆δ]|won|win|winner|pos(?:itive)?|label_1|${SUCCESS_WORD})$`);
const FALSE_WORD = new RegExp(
  `^(?:false|f|no|n|lost|loss|loser|neg(?:ative)?|failure|label_0|(?:no[nt]?|un)[ _-]?(?:${SUCCESS_WORD}))$`,
);

export function parseBoolean(value: unknown, name: string): boolean | undefined {
  if (value == null || typeof value === "boolean") return value ?? undefined;
  const word = normalizeText(parseScalar(value, name).trim(), "NFKC").toLowerCase();
  if (word === "") return undefined;
  if (Number(word) === 1 || TRUE_WORD.test(word)) return true;
  if (Number(word) === 0 || FALSE_WORD.test(word)) return false;
  throw createFieldError(name, value, "1 or 0, true or false, yes or no, or empty");
}

/** Captures the date, the time of day and the time zone. */
const DATE_TIME = /^(.*?)(?:[T ,]+(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** Rewrites `date` for `Date.parse`. Returns undefined if the order of its day and month is ambiguous. */
function disambiguateDate(date: string): string | undefined {
  const [, first, separator, second, third] = /^(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})$/.exec(date) ?? [];
  if (!first) return /[a-z]{3}/i.test(date) && /\d{4}/.test(date) ? date.replace(/-/g, " ") : undefined;
  if (first.length === 4) return `${first}/${second}/${third}`;
  if (third.length < 4) return undefined;
  if (separator === "." || Number(first) > MONTHS_PER_YEAR || first === second) return `${third}/${second}/${first}`;
  return Number(second) > MONTHS_PER_YEAR ? `${third}/${first}/${second}` : undefined;
}

/** Returns Unix seconds from a Date, a date string (UTC by default) or a Unix timestamp in s, ms, µs or ns. */
export function parseTimestamp(value: unknown, name: string): number | undefined {
  const input = typeof value === "number" || value instanceof Date ? value : parseScalar(value, name).trim();
  if (input === "") return undefined;
  let timestamp = input instanceof Date ? Number(input) / 1000 : Number(input);
  if (typeof input === "string" && Number.isNaN(timestamp) && input.length <= MAX_DATE_LENGTH) {
    const [, dateText = "", timeOfDay = "0:00", zone = ""] = DATE_TIME.exec(input) ?? [];
    const date = disambiguateDate(dateText);
    const utcOffset = /^[+-]/.test(zone) ? zone.replace(":", "").padEnd("+hhmm".length, "0") : "";
    if (date) timestamp = Date.parse(`${date} ${timeOfDay} GMT${utcOffset}`) / 1000;
  }
  if (!Number.isFinite(timestamp)) {
    throw createFieldError(name, value, "Unix seconds or a date with the year first, such as 2015-03-04 16:30");
  }
  while (timestamp > MAX_UNIX_SECONDS) timestamp /= 1000;
  return timestamp;
}

/** Converts Parquet's 64-bit integers and timestamps in `value` to values that JSON can represent. */
export function toJsonValue<T>(value: T, convertDate = (date: Date): unknown => date.toJSON()): T {
  function replaceValue(this: Fields, key: string, child: unknown): unknown {
    if (this[key] instanceof Date) return convertDate(this[key]);
    if (typeof child !== "bigint") return child;
    return Number.isSafeInteger(Number(child)) ? Number(child) : `${child}`;
  }
  return JSON.parse(JSON.stringify(value, replaceValue));
}

/** Copies the fields in `names` as JSON values. Returns undefined if `record` has none of them. */
export function pickMeta(record: Fields, names: readonly string[] | undefined): Meta | undefined {
  const presentNames = names?.filter((name) => Object.hasOwn(record, name));
  if (!presentNames?.length) return undefined;
  return toMeta(presentNames.map((name) => [name, record[name]]));
}

export function toMeta(entries: [key: string, value: unknown][]): Meta {
  const meta = Object.fromEntries(entries);
  if (!isWithinDepthLimit(meta)) throw new ViewshiftError(`A meta field ${META_TOO_DEEP}.`);
  return toJsonValue(meta);
}
