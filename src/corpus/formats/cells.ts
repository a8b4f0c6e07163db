// Reads the cells of a table row, as people, spreadsheets and data frames write them.

import { unescapeRedditEntities } from "../../text/markdown.ts";
import { normalizeText } from "../../text/normalization.ts";
import type { Meta } from "../discussion.ts";
import { createFieldError, type Fields, parseScalar, parseTimestamp, pickMeta } from "../fields.ts";
import type { ReadOptions } from "../options.ts";
import type { ColumnMapping, Role, TableLayout } from "./table-layout.ts";

/** How pandas, R and databases write a missing value. */
const MISSING_VALUES = new Set([
  "NaN",
  "nan",
  "NaT",
  "NA",
  "<NA>",
  "N/A",
  "#N/A",
  "n/a",
  "null",
  "NULL",
  "None",
  "\\N",
]);
/** What remains of a text that a spreadsheet evaluated as a formula. */
const FORMULA_ERROR = /^#(?:NAME\?|VALUE!|REF!|DIV\/0!|NUM!|ERROR!)$/;
/** Excludes leading zeros, long integers and unsigned exponents, which are more likely to be identifiers. */
const NUMBER_LITERAL = /^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:e[-+]\d{1,2})?$/i;
/** Spreadsheet serial dates (days since 1900) for the years 1982 to 2064. */
const SERIAL_DATE_RANGE = { min: 30_000, max: 60_000 };

/** Dates in the form YYYYMMDD are below this number. */
const MAX_COMPACT_DATE = 21_000_000;

/** Returns the number, boolean or null that `text` spells, or else `text`. */
export function parseLiteral(text: string): string | number | boolean | null {
  if (NUMBER_LITERAL.test(text)) return Number(text);
  if (/^(?:true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return text === "" || MISSING_VALUES.has(text) ? null : text;
}

/** The caller checks the length, so that the error can name the id of the row. */
export function parseFreeText(value: unknown, name: string): string {
  if (value == null || value === "") return "";
  const text = typeof value === "string" || typeof value === "boolean" ? String(value) : parseScalar(value, name);
  if (FORMULA_ERROR.test(text))
    throw createFieldError(name, value, "a text instead of the error of a spreadsheet formula");
  return normalizeText(unescapeRedditEntities(text));
}

/** Like `parseTimestamp`, but does not misread a date that is written as a number as a time in 1970. */
export function parseTimeCell(value: unknown, name: string): number | undefined {
  const timestamp = parseTimestamp(value, name);
  if (timestamp === undefined || timestamp >= MAX_COMPACT_DATE || Number(value) !== timestamp) return timestamp;
  const [, year, month, day] = /^((?:19|20)\d\d)([01]\d)([0-3]\d)$/.exec(`${timestamp}`) ?? [];
  if (year) return parseTimestamp(`${year}-${month}-${day}`, name);
  if (timestamp <= SERIAL_DATE_RANGE.min || timestamp >= SERIAL_DATE_RANGE.max) return timestamp;
  throw createFieldError(
    name,
    value,
    "a date with the year first, such as 2015-03-04 16:30, not a spreadsheet serial date",
  );
}

export type CellReader = <T>(role: Role, parse: (value: unknown, name: string) => T) => T;

export function createCellReader(row: Fields, columns: ColumnMapping): CellReader {
  return (role, parse) => {
    const name = columns[role];
    if (name === undefined) return parse(undefined, role);
    const value = row[name];
    // In free text, "NA" and "1.0" are literal.
    if (parse === parseFreeText || typeof value !== "string")
      return parse(Number.isNaN(value) ? undefined : value, name);
    // pandas writes integers as floats in any column that has a missing value.
    if (value.endsWith(".0")) return parse(value.replace(/^(-?\d+)\.0$/, "$1"), name);
    return parse(MISSING_VALUES.has(value) ? undefined : value, name);
  };
}

/** Returns the columns in `names` whose cells in `rows` are all numbers, booleans or missing values. */
export function findLiteralColumns(names: readonly string[], rows: readonly Fields[]): string[] {
  const isLiteral = (cell: unknown): boolean => typeof cell !== "string" || typeof parseLiteral(cell) !== "string";
  return names.filter((name) => rows.every((row) => isLiteral(row[name])));
}

export function readMetaCells(row: Fields, layout: TableLayout, options: ReadOptions): Meta | undefined {
  const meta = pickMeta(row, options.meta);
  for (const name of layout.literalColumnNames ?? []) {
    if (meta && typeof meta[name] === "string") meta[name] = parseLiteral(meta[name]);
  }
  return meta;
}
