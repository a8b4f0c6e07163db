// Reader errors that a caller can act on. Their messages name no command-line flag: each interface adds its own advice.
import { ViewshiftError } from "../utils/errors.ts";
import type { ReadContext } from "./options.ts";
import type { DropReason } from "./statistics.ts";

/** An error in a single record, which the `skipBad` option would skip. */
export class MalformedRecordError extends ViewshiftError {}

/** A table's columns are unknown or ambiguous. The `columns` option can map them. */
export class ColumnMappingError extends ViewshiftError {
  /** The names of the table's columns, in order. */
  readonly columnNames: string[];

  constructor(message: string, columnNames: readonly string[]) {
    super(message);
    this.columnNames = columnNames.filter(Boolean);
  }
}

/** A file contains prose instead of records. */
export class PlainTextError extends ViewshiftError {}

export function createUnsupportedFormatError(fileName: string): ViewshiftError {
  return new ViewshiftError(`${fileName} is not a supported format. Provide JSON, CSV, TSV, Parquet or .xlsx.`);
}

/** Throws a `MalformedRecordError`, or with `skipBad` counts a drop for `reason`. `message` starts with the location. */
export function reportMalformedRecord(
  message: string,
  { options, statistics }: ReadContext,
  reason: DropReason = "malformed records",
): void {
  if (!options.skipBad) throw new MalformedRecordError(message);
  statistics.countDropped(reason);
  statistics.firstMalformedMessage ??= message;
}

/** Applies `reportMalformedRecord` to a `ViewshiftError` that has no location yet, and rethrows any other error. */
export function reportRecordError(error: unknown, location: string, context: ReadContext): void {
  if (!(error instanceof ViewshiftError) || error instanceof MalformedRecordError) throw error;
  reportMalformedRecord(`${location}: ${error.message}`, context);
}
