// The flat table that `prepare` writes, with a row for each post and comment. It reads back without loss.
import { unescape as unescapeQuery } from "node:querystring";
import type { MessageSink, RawMessage } from "../assemble.ts";
import type { Comment, Discussion, Meta } from "../discussion.ts";
import {
  createFieldError,
  type Fields,
  parseArray,
  parseBoolean,
  parseScalar,
  parseTimestamp,
  toMeta,
} from "../fields.ts";
import type { ReadOptions } from "../options.ts";
import { createCellReader, readMetaCells } from "./cells.ts";
import type { ColumnMapping, Role, TableLayout } from "./table-layout.ts";

/** The fixed columns and their types. Each is named after its role. */
export const NATIVE_COLUMNS = {
  discussion: "string",
  kind: "string",
  id: "string",
  parent: "string",
  author: "string",
  time: "number",
  title: "string",
  text: "string",
  label: "boolean",
  pairs: "string",
} as const satisfies Partial<Record<Role, string>>;

/** Lists the `meta` keys whose value is null, because an empty cell means that the key is absent. */
const NULLS_COLUMN = "nulls";
const META_PREFIX = "meta.";
/** The table writer adds "meta_" to a name that differs from another only in case. */
const META_COLUMN = /^(?:meta_)*meta\.(.*)$/s;

/** Returns undefined unless `columnNames` includes every fixed column. */
export function getNativeColumns(columnNames: readonly string[]): ColumnMapping | undefined {
  const roles = Object.keys(NATIVE_COLUMNS);
  if (!roles.every((role) => columnNames.includes(role))) return undefined;
  return Object.fromEntries([...roles, NULLS_COLUMN].map((role) => [role, role]));
}

export function isNativeMetaColumn(name: string): boolean {
  return META_COLUMN.test(name);
}

// The CSV writer puts an apostrophe before a text that a spreadsheet would evaluate, and replaces control characters.
// Character references make both steps reversible.
const FORMULA_START = String.raw`[-=+@\t＝＋－＠]`;
const FORMULA_ESCAPE = new RegExp(`^'(?=${FORMULA_START})`);
const REFERENCE_BODY = "#x(00[01789][0-9A-F]|002[67]|202[A-E]|206[6-9]);";
const REFERENCE = new RegExp(`&${REFERENCE_BODY}`, "g");
const UNSAFE_CHARACTER = new RegExp(
  String.raw`[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]|&(?=${REFERENCE_BODY})|${FORMULA_ESCAPE.source}`,
  "gu",
);

function escapeCell(text: string): string {
  const toReference = (character: string): string =>
    `&#x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")};`;
  return text.replace(UNSAFE_CHARACTER, toReference);
}

function unescapeCell(text: string): string {
  return text
    .replace(FORMULA_ESCAPE, "")
    .replace(REFERENCE, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** A header is one line and is trimmed, so a key is percent-encoded where that would change it. */
const escapeKey = (key: string): string =>
  key.toWellFormed().replace(/[\p{C}\u2028\u2029]|\s$|%(?=[0-9A-F]{2})/gu, encodeURIComponent);
const unescapeKey = (key: string): string => key.replace(/(?:%[0-9A-F]{2})+/g, (text) => unescapeQuery(text));

/** Returns the value of `text` as JSON, or `text` itself if it is not JSON. */
function parseJsonCell(text: string): unknown {
  // pandas and spreadsheets change the case of booleans.
  if (/^(?:true|false)$/i.test(text)) return JSON.parse(text.toLowerCase());
  try {
    return /^\s*[-\d"[{tfn]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

/** A string is written as JSON only if it would otherwise read back as another value. */
function toMetaCell(value: unknown): unknown {
  const isAmbiguous = typeof value === "string" && (value === "" || parseJsonCell(value) !== value);
  return isAmbiguous || typeof value === "object" ? JSON.stringify(value) : value;
}

/** Returns the post's row and then the comments' rows. `fixed` has `NATIVE_COLUMNS`, and `meta` the other columns. */
export function toNativeRows(discussion: Discussion, format: "csv" | "parquet"): { fixed: Fields; meta: Fields }[] {
  const escapeValues = (entries: [string, unknown][]): Fields =>
    Object.fromEntries(
      entries.map(([name, value]) => [name, format === "csv" && typeof value === "string" ? escapeCell(value) : value]),
    );
  const createRow = (
    { id, author, created, text, meta = {} }: Comment,
    fields: Fields,
  ): { fixed: Fields; meta: Fields } => {
    const nullKeys = Object.keys(meta).filter((key) => meta[key] === null);
    const metaCells = Object.entries(meta).flatMap(([key, value]): [string, unknown][] =>
      value === null ? [] : [[META_PREFIX + escapeKey(key), toMetaCell(value)]],
    );
    if (nullKeys.length > 0) metaCells.push([NULLS_COLUMN, JSON.stringify(nullKeys)]);
    const cells = { discussion: discussion.id, id, author, time: created, text, ...fields };
    return { fixed: escapeValues(Object.entries(cells)), meta: escapeValues(metaCells) };
  };
  const { title, pairs, comments } = discussion;
  return [
    createRow(discussion, { kind: "post", title, pairs: pairs && JSON.stringify(pairs) }),
    ...comments.map((comment) => createRow(comment, { kind: "comment", parent: comment.parent, label: comment.delta })),
  ];
}

function readNativeMeta(row: Fields, layout: TableLayout, decode: (cell: unknown) => unknown): Meta {
  const entries: [string, unknown][] = [];
  for (const name of layout.columnNames) {
    const key = META_COLUMN.exec(name)?.[1];
    const cell = key === undefined ? undefined : decode(row[name]);
    if (key === undefined || cell == null || cell === "") continue;
    entries.push([unescapeKey(key), typeof cell === "string" ? parseJsonCell(cell) : cell]);
  }
  const nullKeys = parseJsonCell(parseScalar(decode(row[NULLS_COLUMN]), NULLS_COLUMN) || "[]");
  for (const key of parseArray(nullKeys, NULLS_COLUMN)) entries.push([`${key}`, null]);
  return entries.length > 0 ? toMeta(entries) : {};
}

/** Parses native rows. They may be in any order, unless several discussions have the same id. */
export class NativeRowParser {
  readonly #discussionsById = new Map<string, { position: number; hasPost: boolean }>();
  #discussionCount = 0;

  /** Emits the discussion's position in place of its id, so that sorting preserves the table's order. */
  parseRow(row: Fields, layout: TableLayout, emit: MessageSink, options: ReadOptions): void {
    const decodeField = (cell: unknown): unknown =>
      layout.isSpreadsheet && typeof cell === "string" ? unescapeCell(cell) : cell;
    const readString = (role: Role): string => {
      const name = layout.columns[role];
      const cell = name && decodeField(row[name]);
      return typeof cell === "string" ? cell : parseScalar(cell, name ?? role);
    };
    const readCell = createCellReader(row, layout.columns);
    const kind = readString("kind");
    if (kind !== "post" && kind !== "comment") throw createFieldError("kind", kind, "post or comment");
    const discussionId = readString("discussion");
    const message: RawMessage = {
      kind,
      id: kind === "post" ? discussionId : readString("id"),
      parent: readString("parent") || undefined,
      author: readString("author") || undefined,
      created: readCell("time", parseTimestamp),
      title: readString("title") || undefined,
      text: readString("text"),
      delta: readCell("label", parseBoolean),
      pairs: parseJsonCell(readString("pairs") || "null"),
      meta: { ...readNativeMeta(row, layout, decodeField), ...readMetaCells(row, layout, options) },
    };
    let discussion = this.#discussionsById.get(discussionId);
    if (!discussion || (kind === "post" && discussion.hasPost)) {
      discussion = { position: ++this.#discussionCount, hasPost: false };
      this.#discussionsById.set(discussionId, discussion);
    }
    discussion.hasPost ||= kind === "post";
    emit(`${discussion.position}`, message);
  }
}

/** Combines the rows of one discussion into a record of the native JSON format, which is not yet validated. */
export function toNativeRecord(post: RawMessage, comments: RawMessage[]): Fields {
  const ids = new Set([post.id, ...comments.map(({ id }) => id)]);
  for (const comment of comments) {
    // pandas rewrites a column of integer ids as floats if it has an empty cell.
    const integerId = /^(\d+)\.0$/.exec(comment.parent ?? "")?.[1];
    if (integerId && ids.has(integerId) && !ids.has(comment.parent as string)) comment.parent = integerId;
  }
  return { ...post, comments };
}
