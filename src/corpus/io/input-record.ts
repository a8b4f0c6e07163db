/** A decoded record of a file: either its `value` or an `errorMessage`. */
export interface InputRecord {
  /** The 1-based line number, or the row number in a Parquet file or a sheet. */
  line: number;
  /** The 1-based position among the records of one JSON value, if it has several. */
  item?: number;
  value?: unknown;
  errorMessage?: string;
}

/** A table's header is searched for in this many lines or rows. */
export const MAX_HEADER_LINE = 30;

export const NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8.";
