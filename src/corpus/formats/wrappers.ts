// Extracts the records from the JSON documents in which exporters and data frames wrap them.
import { type Fields, isObject } from "../fields.ts";
import { isTextColumn } from "./columns.ts";
import { LIST_KEYS, POST_KEYS } from "./field-names.ts";

/** A record that has one of these as a string is a post or a comment, not a wrapper. */
const RECORD_MARKER_KEYS = ["body", "text", "selftext", "title", "kind"];
const MAX_WRAPPER_DEPTH = 4;

const isIndexKey = (key: string): boolean => /^\d+$/.test(key);

/** Converts `{ column: { rowKey: value } }` or `{ column: [value] }` to rows. */
export function transposeColumns(columns: Fields): Fields[] {
  const rowsByKey = new Map<string, [string, unknown][]>();
  for (const [name, values] of Object.entries(columns)) {
    for (const [key, value] of Object.entries(values ?? []))
      rowsByKey.getOrInsertComputed(key, () => []).push([name, value]);
  }
  return [...rowsByKey].map(([key, cells]) => addIndexAsId(Object.fromEntries(cells), key));
}

/** A data frame that is indexed by id has no id column. */
function addIndexAsId(row: Fields, index: unknown): Fields {
  return typeof index !== "string" || isIndexKey(index) ? row : { id: index, ...row };
}

/** Returns the rows of a data frame in one of pandas' layouts "split", "columns" and "index", or of a dict of lists. */
function unwrapDataFrame(document: Fields): Fields[] | undefined {
  const { columns, data, index } = document;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((cells, rowIndex) =>
      addIndexAsId(
        Object.fromEntries(columns.map((name, columnIndex) => [name, cells[columnIndex]])),
        Array.isArray(index) ? index[rowIndex] : undefined,
      ),
    );
  }
  const keys = Object.keys(document);
  const values = Object.values(document);
  if (keys.length === 0) return undefined;
  if (values.every((value) => Array.isArray(value) && value.length > 0 && !isObject(value[0])))
    return transposeColumns(document);
  if (!values.every(isObject)) return undefined;
  const innerKeys = Object.keys(values[0]);
  if (innerKeys.length === 0) return undefined;
  if (!keys.every(isIndexKey) && (innerKeys.every(isIndexKey) || keys.some(isTextColumn)))
    return transposeColumns(document);
  const isKeyedByRow = keys.every(isIndexKey) || innerKeys.some(isTextColumn);
  return isKeyedByRow ? values.map((row, rowIndex) => addIndexAsId(row, keys[rowIndex])) : undefined;
}

/** Returns the records in `value`, which is itself the only record unless it is a list or a wrapper. */
export function unwrapRecords(value: unknown, depth = 0): unknown[] {
  if (depth > MAX_WRAPPER_DEPTH) return [value];
  if (Array.isArray(value)) {
    // Reddit's API returns one thread as a pair of listings.
    if (isObject(value[0]) && value[0].kind === "Listing") return [value];
    return value.flatMap((item) => (isObject(item) ? unwrapRecords(item, depth + 1) : [item]));
  }
  if (!isObject(value) || RECORD_MARKER_KEYS.some((key) => typeof value[key] === "string")) return [value];
  const { comments } = value;
  const post = POST_KEYS.map((key) => value[key]).find(isObject);
  if (post && Array.isArray(comments)) return [{ ...post, comments }];
  // A "morechildren" response is `{ json: { data: { things } } }`, and URS writes `{ scrape_settings, data }`.
  const content = [value.json, value.data].find(isObject);
  if (content && !("id" in value)) return unwrapRecords(content, depth + 1);
  const rows = unwrapDataFrame(value);
  if (rows) return rows;
  const lists = LIST_KEYS.map((key) => value[key]).filter(Array.isArray);
  if (lists.length === 0 || Object.keys(value).some((key) => typeof value[key] === "string" && isTextColumn(key)))
    return [value];
  return unwrapRecords([...lists, Array.isArray(comments) ? comments : []].flat(), depth + 1);
}
