import { ColumnMappingError } from "../errors.ts";
import type { Fields } from "../fields.ts";
import type { ReadContext } from "../options.ts";
import { discussionSchema } from "../schema.ts";
import { findLiteralColumns } from "./cells.ts";
import { assertNoUnmappedParent, createLayoutError, detectLayout, formatColumnMapping } from "./columns.ts";
import { isNativeMetaColumn } from "./native-table.ts";
import type { TableLayout } from "./table-layout.ts";

const MAX_NOTE_COUNT = 8;
const MAX_CACHED_LAYOUT_COUNT = 256;

/** Returns the columns that are read under `layout`. */
export function getUsedColumns(
  { rowKind, columns, columnNames }: TableLayout,
  metaNames: readonly string[] = [],
): string[] {
  const usedNames = new Set([...Object.values(columns), ...metaNames]);
  return columnNames.filter((name) => usedNames.has(name) || (rowKind === "native" && isNativeMetaColumn(name)));
}

/** Checks each table's layout against its first rows, detects the layouts of flat JSON records, and reports both. */
export class LayoutResolver {
  readonly #context: ReadContext;
  readonly #reportedMappings = new Set<string>();
  readonly #layoutsByKeys = new Map<string, TableLayout | undefined>();
  #fileName = "";
  /** The keys that a JSON record of the current file may omit where their value is null. */
  #optionalKeys: string[] = [];
  /** The layout of all the keys in the sample of the current JSON file. */
  #sampleLayout?: TableLayout;

  constructor(context: ReadContext) {
    this.#context = context;
  }

  #checkSample(layout: TableLayout, rows: readonly Fields[]): void {
    if (this.#context.options.columns?.parent !== "") assertNoUnmappedParent(this.#fileName, layout, rows);
  }

  #reportLayout(layout: TableLayout): void {
    const { options, statistics } = this.#context;
    const usedNames = new Set(getUsedColumns(layout, options.meta));
    for (const name of layout.columnNames) if (name && !usedNames.has(name)) statistics.addIgnoredField(name);
    const mapping = formatColumnMapping(layout);
    if (this.#reportedMappings.has(mapping) || this.#reportedMappings.size >= MAX_NOTE_COUNT) return;
    this.#reportedMappings.add(mapping);
    options.reporter?.note(`Columns used in ${this.#fileName}: ${mapping}.`);
  }

  /** Call this with the first rows of each table. */
  startTable(fileName: string, layout: TableLayout, rows: readonly Fields[]): void {
    this.#fileName = fileName;
    this.#checkSample(layout, rows);
    if (layout.isSpreadsheet) layout.literalColumnNames = findLiteralColumns(this.#context.options.meta ?? [], rows);
    this.#reportLayout(layout);
  }

  /** Call this with the first records of each JSON file that have no known format. */
  startJsonFile(fileName: string, records: readonly Fields[]): void {
    const { options } = this.#context;
    this.#fileName = fileName;
    this.#layoutsByKeys.clear();
    let layout: TableLayout | undefined;
    try {
      layout = detectLayout(fileName, [...new Set(records.flatMap(Object.keys))], options);
    } catch (error) {
      // Posts and comments may have different keys, which are ambiguous only in combination.
      if (!(error instanceof ColumnMappingError)) throw error;
    }
    this.#sampleLayout = layout;
    if (layout) this.#checkSample(layout, records);
    const { columns = {} } = layout ?? {};
    const optionalRoles = ["parent", ...Object.keys(options.columns ?? {})] as (keyof typeof columns)[];
    this.#optionalKeys = optionalRoles.flatMap((role) => columns[role] ?? []);
  }

  /** Returns undefined for a record that can only be a native post. Throws if it is neither that nor a table row. */
  resolveJsonLayout(record: Fields): TableLayout | undefined {
    const { options } = this.#context;
    const keys = Object.keys(record);
    if (this.#layoutsByKeys.size > MAX_CACHED_LAYOUT_COUNT) this.#layoutsByKeys.clear();
    return this.#layoutsByKeys.getOrInsertComputed(keys.join("\0"), () => {
      const names = [...new Set([...keys, ...this.#optionalKeys])];
      if (!options.columns && names.every((name) => name in discussionSchema.shape)) return undefined;
      const layout = detectLayout(this.#fileName, names, options);
      if (layout) this.#reportLayout(layout);
      const mayBeNative = "comments" in record || keys.length < 2 || ("text" in record && !options.columns);
      if (layout || mayBeNative) return layout;
      // If other records have the required keys, parsing this one reports which it lacks.
      if (this.#sampleLayout) return this.#sampleLayout;
      throw createLayoutError(this.#fileName, keys, options);
    });
  }
}
