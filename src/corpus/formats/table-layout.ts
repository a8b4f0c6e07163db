import type { ColumnRole } from "../options.ts";

/** The roles that users can assign, and those that are only detected. */
export type Role = ColumnRole | "subreddit" | "submitter" | "permalink" | "kind" | "postTime" | "pairs" | "nulls";

/** Maps each role to the name of its column. */
export type ColumnMapping = Partial<Record<Role, string>>;

export interface TableLayout {
  /**
   * An "example" row has a post and one reply. A "message" row has one post or one comment of a thread, and so does
   * a "native" row, which `prepare` wrote.
   */
  rowKind: "example" | "message" | "native";
  columns: ColumnMapping;
  columnNames: readonly string[];
  hasPathIds?: boolean;
  /** Whether the rows come from CSV or from a workbook, where spreadsheet formulas are escaped. */
  isSpreadsheet?: boolean;
  /** The `meta` columns of a CSV file that contain only numbers, booleans and missing values. */
  literalColumnNames?: string[];
}
