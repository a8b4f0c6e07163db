import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseSync } from "csv-parse/sync";
import { ViewshiftError } from "../../utils/errors.ts";
import { type InputRecord, MAX_HEADER_LINE, NOT_UTF8 } from "./input-record.ts";
import type { Source } from "./sources.ts";
import { type ByteStream, pipeInto } from "./streams.ts";

const DELIMITERS = [",", "\t", ";", "|"];
/** The header is searched for within this limit. */
const MAX_HEADER_BYTES = 2 ** 16;
/** If no header is recognized, the error message describes the widest of this many leading lines. */
const FALLBACK_HEADER_LINES = 3;
const MAX_ROW_MB = 16;
const BATCH_SIZE = 256;
const LINE_ENDING = /\r\n?|\n/g;

function createParserOptions(delimiter: string, isVerbatim = false): Options {
  return {
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    ltrim: delimiter !== "\t" && !isVerbatim,
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_MB * 1e6,
  };
}

function splitHeaderLine(line: string, delimiter: string): string[] {
  try {
    return (parseSync(line, createParserOptions(delimiter))[0] ?? []).map((cell) => cell.trim());
  } catch {
    return [];
  }
}

interface Header {
  columnNames: string[];
  delimiter: string;
  line: number;
  /** The number of characters before the header. */
  offset: number;
}

type HeaderPredicate = (columnNames: string[]) => boolean;

/** Returns the first line and delimiter that satisfy `isValidHeader`, or else the leading line with most columns. */
function findHeader(head: Buffer, isValidHeader: HeaderPredicate): Header {
  const lines = new TextDecoder().decode(head.subarray(0, MAX_HEADER_BYTES)).split(/(?<=\n|\r(?!\n))/, MAX_HEADER_LINE);
  let offset = 0;
  const candidates = lines.flatMap((text, index) => {
    const location = { line: index + 1, offset };
    offset += text.length;
    return DELIMITERS.map((delimiter) => ({ columnNames: splitHeaderLine(text, delimiter), delimiter, ...location }));
  });
  return (
    candidates.find(({ columnNames }) => isValidHeader(columnNames)) ??
    candidates
      .filter(({ line }) => line <= FALLBACK_HEADER_LINES)
      .reduce((a, b) => (b.columnNames.length > a.columnNames.length ? b : a))
  );
}

/** Decodes `bytes` from the character offset `start`, which must be within the first chunk. */
async function* decodeUtf8(bytes: ByteStream, start: number): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let skipLength = start;
  for await (const chunk of bytes) {
    yield decoder.decode(chunk, { stream: true }).slice(skipLength);
    skipLength = 0;
  }
  yield decoder.decode();
}

function createRecord(cells: string[], columnNames: string[], line: number): InputRecord {
  if (cells.length < columnNames.length || cells.slice(columnNames.length).some(Boolean)) {
    const mismatch = `this row has ${cells.length} fields and the header has ${columnNames.length}`;
    return { line, errorMessage: `${mismatch}. Quote any field that contains a delimiter or a line break.` };
  }
  return { line, value: Object.fromEntries(columnNames.map((name, index) => [name, cells[index]])) };
}

/**
 * A field that starts with a literal quote merges the following rows into it. Returns the lines of a multi-line row,
 * split without regard to quotes, if each of them is a complete row.
 */
function splitMergedRows(raw: string, { delimiter, columnNames }: Header): string[][] | undefined {
  const rows: string[][] = [];
  // The last line is checked first, because in a genuine multi-line field it is the least like a row.
  for (const line of raw.split(raw.includes("\r") ? LINE_ENDING : "\n").reverse()) {
    if (!line) continue;
    const row = line.split(delimiter);
    if (row.length !== columnNames.length) return undefined;
    rows.push(row);
  }
  // In prose, a comma is followed by a space or separates thousands.
  const isProse = delimiter !== "\t" && (raw.includes(`${delimiter} `) || /\d,\d{3}\b/.test(raw));
  return rows.length > 1 && !isProse ? rows.reverse() : undefined;
}

async function* readRows({ name, bytes }: Source, header: Header, isVerbatim: boolean): AsyncGenerator<InputRecord[]> {
  const { columnNames, delimiter, offset } = header;
  let nextLine = header.line;
  let batch: InputRecord[] = [];
  const addRow = (record: string[], line: number): void => {
    const cells = record.map((cell) => (cell.includes("\r") ? cell.replace(LINE_ENDING, "\n") : cell));
    const trimmedCells = cells.map((cell) => cell.trim());
    const isHeader = columnNames.every((columnName, index) => trimmedCells[index] === columnName);
    const isCodeFence = cells.length === 1 && trimmedCells[0] === "```";
    if (isHeader || isCodeFence || !trimmedCells.some(Boolean)) return;
    batch.push(createRecord(isVerbatim ? cells : trimmedCells, columnNames, line));
  };
  try {
    const rows: AsyncIterable<{ record: string[]; raw: string }> = pipeInto(
      decodeUtf8(bytes, offset),
      parse({ ...createParserOptions(delimiter, isVerbatim), raw: true }),
    );
    for await (const { record, raw } of rows) {
      const line = nextLine++;
      for (const cell of record) nextLine += cell.match(LINE_ENDING)?.length ?? 0;
      const mayBeMerged = nextLine > line + 1 && !isVerbatim;
      const mergedRows =
        mayBeMerged && (delimiter === "\t" || columnNames.length > 2) ? splitMergedRows(raw, header) : undefined;
      // Many programs write TSV without quoting, so there the quotes are part of the text.
      if (mergedRows && delimiter === "\t") for (const [index, row] of mergedRows.entries()) addRow(row, line + index);
      // `relax_quotes` retains the opening quote of a field whose closing quote is followed by more text.
      else if (
        mergedRows ||
        (mayBeMerged && record.some((cell) => /^"[^\r\n]*[\r\n]/.test(cell)) && !raw.includes('"""'))
      ) {
        throw new ViewshiftError(`${name}, line ${line}: this row has an unclosed quote. Check the quotes.`);
      } else addRow(record, line);
      if (batch.length < BATCH_SIZE) continue;
      yield batch;
      batch = [];
    }
  } catch (error) {
    if (error instanceof CsvError) {
      const cause =
        error.code === "CSV_MAX_RECORD_SIZE" ? `is larger than the limit of ${MAX_ROW_MB} MB` : "has an unclosed quote";
      throw new ViewshiftError(`${name}, line ${nextLine} or soon after: a row ${cause}. Check the quotes.`);
    }
    const isEncodingError = (error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    throw isEncodingError ? new ViewshiftError(`${name}: ${NOT_UTF8}`) : error;
  }
  yield batch;
}

interface CsvTable {
  columnNames: string[];
  batches: AsyncGenerator<InputRecord[]>;
}

/**
 * Detects the header and delimiter. The returned column names do not satisfy `isValidHeader` if no line does.
 * Cells are trimmed, unless the header satisfies `isVerbatimHeader`.
 */
export function openCsv(source: Source, isValidHeader: HeaderPredicate, isVerbatimHeader?: HeaderPredicate): CsvTable {
  const header = findHeader(source.head, isValidHeader);
  return {
    columnNames: header.columnNames,
    batches: readRows(source, header, isVerbatimHeader?.(header.columnNames) ?? false),
  };
}
