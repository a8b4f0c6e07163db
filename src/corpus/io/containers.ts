// Detects a file's container format (JSON, CSV, Parquet or a workbook) and decodes its records.
import { isUtf8 } from "node:buffer";
import { unescape as unescapeQuery } from "node:querystring";
import { ViewshiftError } from "../../utils/errors.ts";
import { createUnsupportedFormatError } from "../errors.ts";
import { type Fields, isObject, toJsonValue } from "../fields.ts";
import { parseLiteral } from "../formats/cells.ts";
import { createLayoutError, detectLayout } from "../formats/columns.ts";
import { getUsedColumns } from "../formats/layout-resolver.ts";
import { getNativeColumns } from "../formats/native-table.ts";
import type { TableLayout } from "../formats/table-layout.ts";
import { transposeColumns, unwrapRecords } from "../formats/wrappers.ts";
import type { ReadContext, ReadOptions } from "../options.ts";
import { type InputRecord, NOT_UTF8 } from "./input-record.ts";
import { readJsonRecords } from "./json.ts";
import { CONVERSATIONS_FILE, type Source } from "./sources.ts";
import { getMagicNumber } from "./streams.ts";

export interface RecordBatch {
  /** The name of the file, and of the sheet in a workbook. */
  name: string;
  records: InputRecord[];
  /** What `InputRecord.line` counts, for error messages. */
  positionUnit: "line" | "row";
  /** Present if the records are the rows of a table. */
  layout?: TableLayout;
}

/** "PAR1". */
const PARQUET_MAGIC_NUMBER = "50415231";
/** The compound file format of .xls and of encrypted workbooks. */
const COMPOUND_FILE_MAGIC_NUMBER = "d0cf11e0";
const JSON_DETECTION_BYTES = 4096;
const BINARY_DETECTION_BYTES = 256;
/** A Parquet file in which one of these columns is nested has the records of a JSON format instead of table rows. */
const NESTED_FORMAT_COLUMNS = ["comments", "replies", "positive"];
const MISSING_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__";

/** Text in UTF-16 also has null bytes, but one in every pair. */
function isBinary(head: Buffer): boolean {
  const start = head.toString("latin1", 0, BINARY_DETECTION_BYTES);
  if (/^(?:(?:[^\0]\0){4}|(?:\0[^\0]){4})/.test(start)) return false;
  return start.startsWith("%PDF-") || /^[^\n]*\0/.test(start) || (start.includes("\0") && !isUtf8(head.subarray(0, 8)));
}

function detectContainer(
  { name, head, isWorkbook }: Source,
  { from }: ReadOptions,
): "json" | "csv" | "parquet" | "workbook" {
  if (isWorkbook) return "workbook";
  const magicNumber = getMagicNumber(head);
  if (from === "parquet" || magicNumber === PARQUET_MAGIC_NUMBER) return "parquet";
  if (magicNumber === COMPOUND_FILE_MAGIC_NUMBER) {
    throw new ViewshiftError(`${name} is an .xls file or an encrypted workbook. Save it as .xlsx without a password.`);
  }
  if (isBinary(head)) throw createUnsupportedFormatError(name);
  if (head.subarray(0, 2).includes(0)) throw new ViewshiftError(`${name}: ${NOT_UTF8}`);
  if (from) return from === "csv" || from === "tsv" ? "csv" : "json";
  const text = head.toString("utf8", 0, JSON_DETECTION_BYTES);
  if (/^(?:```\w*\s+)?(?:\{|\[\s*(?:[[{\]]|$))/.test(text.trimStart())) return "json";
  // The extension identifies a JSON file whose first line is malformed.
  return /\.(?:jsonl?|jsonlist|ndjson)(?:\.\w+)?$/i.test(name) && /^\s*\{/m.test(text) ? "json" : "csv";
}

/**
 * Returns a predicate that identifies and counts Reddit records that mention none of `options.subreddits`. In a dump
 * of all subreddits, this skips most lines without parsing them.
 */
function createSubredditPrefilter({ options, statistics }: ReadContext): ((line: string) => boolean) | undefined {
  const { subreddits } = options;
  if (!subreddits?.length || !subreddits.every((name) => /^\w+$/.test(name))) return undefined;
  const subredditPattern = new RegExp(subreddits.join("|"), "i");
  return (line) => {
    const isRedditRecord = /"subreddit": ?"\w/.test(line) && line.endsWith("}") && line.includes('"created_utc"');
    if (!isRedditRecord || subredditPattern.test(line)) return false;
    statistics.inputCounts.records++;
    statistics.countDropped("records of other subreddits");
    return true;
  };
}

/** A partitioned data set stores a column in the names of the directories above each file, as in `label=1/`. */
function parsePartitionColumns(path: string): Fields {
  const directoryNames = path.split(/[\\/]/).slice(0, -1);
  const start = directoryNames.findLastIndex((name) => !/^[^=]+=/.test(name)) + 1;
  return Object.fromEntries(
    directoryNames.slice(start).map((name) => {
      const [key, value] = name.split(/=(.*)/s).map((part) => unescapeQuery(part));
      return [key, value === MISSING_PARTITION_VALUE ? null : parseLiteral(value)];
    }),
  );
}

function unwrapJsonRecords(records: InputRecord[]): InputRecord[] {
  const unwrapped: InputRecord[] = [];
  for (const record of records) {
    const values = unwrapRecords(record.value);
    if (values.length === 1 && values[0] === record.value) unwrapped.push(record);
    else
      for (const [index, value] of values.entries())
        unwrapped.push({ line: record.line, item: values.length > 1 ? index + 1 : undefined, value });
  }
  return unwrapped;
}

/** Converts a nested Parquet row to what JSON would hold. Hugging Face may store a list of structs as a struct of lists. */
function toJsonRecord({ line, value }: InputRecord): InputRecord {
  const record = toJsonValue(value as Fields, (date) => Number(date) / 1000);
  if (isObject(record.comments)) record.comments = transposeColumns(record.comments);
  return { line, value: record };
}

async function* decodeRecords(
  source: Source,
  partitionNames: string[],
  context: ReadContext,
): AsyncGenerator<RecordBatch> {
  const { name, head } = source;
  const { options, statistics } = context;
  const addPartitionNames = (columnNames: string[]): string[] => [
    ...columnNames,
    ...partitionNames.filter((partitionName) => !columnNames.includes(partitionName)),
  ];
  const isValidHeader = (columnNames: string[]): boolean =>
    detectLayout(name, addPartitionNames(columnNames), options) !== undefined;
  const requireLayout = (tableName: string, columnNames: string[], isSpreadsheet: boolean): TableLayout => {
    const layout = detectLayout(tableName, addPartitionNames(columnNames), options);
    if (!layout) throw createLayoutError(tableName, columnNames, options);
    const duplicateName = getUsedColumns(layout, options.meta).find(
      (column, index, names) => names.indexOf(column) !== index,
    );
    if (duplicateName) throw new ViewshiftError(`${tableName} has two columns named "${duplicateName}". Rename one.`);
    return { ...layout, isSpreadsheet };
  };

  const container = detectContainer(source, options);
  if (container === "json") {
    for await (const records of readJsonRecords(source, createSubredditPrefilter(context))) {
      yield {
        name,
        records: CONVERSATIONS_FILE.test(name) ? records : unwrapJsonRecords(records),
        positionUnit: "line",
      };
    }
  } else if (container === "parquet") {
    const { readParquetRecords } = await import("./parquet.ts");
    let layout: TableLayout | undefined;
    const batches = readParquetRecords(source, (columns) => {
      const allNames = columns.map((column) => column.name);
      const isNested = columns.some((column) => column.isNested && NESTED_FORMAT_COLUMNS.includes(column.name));
      if (isNested && !options.columns) return { sampledNames: allNames, names: allNames };
      layout = requireLayout(name, allNames, false);
      const names = getUsedColumns(layout, options.meta).filter((column) => allNames.includes(column));
      // Without a parent column, the first rows are searched for one under another name.
      return { sampledNames: layout.columns.id && !layout.columns.parent ? allNames : names, names };
    });
    for await (const rows of batches)
      yield { name, records: layout ? rows : rows.map(toJsonRecord), positionUnit: "row", layout };
  } else if (container === "workbook") {
    const { readWorkbook } = await import("./workbook.ts");
    const { true: hiddenSheets = [], false: sheets = [] } = Object.groupBy(
      await readWorkbook(source, isValidHeader),
      ({ isHidden }) => `${isHidden}`,
    );
    const tables = sheets.filter(({ columnNames }) => isValidHeader(columnNames));
    statistics.countDropped("hidden sheets", hiddenSheets.length);
    statistics.countDropped("sheets with unknown columns", sheets.length - tables.length);
    // If no sheet has a valid header, the largest one provides the error message.
    const selectedSheets = tables.length > 0 ? tables : sheets.toSorted((a, b) => b.records.length - a.records.length);
    for (const { sheetName, columnNames, records } of selectedSheets) {
      const tableName = `${name}, sheet "${sheetName}"`;
      yield { name: tableName, records, positionUnit: "row", layout: requireLayout(tableName, columnNames, true) };
    }
  } else {
    if (!isUtf8(head.subarray(0, head.indexOf("\n") + 1))) throw new ViewshiftError(`${name}: ${NOT_UTF8}`);
    const { openCsv } = await import("./csv.ts");
    const table = openCsv(source, isValidHeader, (columnNames) => getNativeColumns(columnNames) !== undefined);
    const layout = requireLayout(name, table.columnNames, true);
    for await (const records of table.batches) yield { name, records, positionUnit: "line", layout };
  }
}

export async function* readRecordBatches(source: Source, context: ReadContext): AsyncGenerator<RecordBatch> {
  const partitionColumns = parsePartitionColumns(source.name);
  const partitionNames = Object.keys(partitionColumns);
  for await (const batch of decodeRecords(source, partitionNames, context)) {
    for (const record of partitionNames.length > 0 ? batch.records : []) {
      if (isObject(record.value)) record.value = { ...partitionColumns, ...record.value };
    }
    if (batch.records.length > 0) yield batch;
  }
}
