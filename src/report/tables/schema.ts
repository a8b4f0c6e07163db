import { CONTENT_COLUMNS, type ColumnType, type FixedColumns, type Row } from "./rows.ts";

/**
 * The groups of dynamic columns, in output order. A column that viewshift defines has a fixed type and always has the
 * prefix. A user-defined column has an inferred type, and has the prefix only if its name is already in use.
 */
const COLUMN_GROUPS = {
  content: { prefix: "", isUserDefined: false },
  features: { prefix: "feature_", isUserDefined: false },
  inputs: { prefix: "input_", isUserDefined: false },
  meta: { prefix: "meta_", isUserDefined: true },
  discussionMeta: { prefix: "discussion_", isUserDefined: true },
} as const;
type GroupName = keyof typeof COLUMN_GROUPS;
const GROUP_NAMES = Object.keys(COLUMN_GROUPS) as GroupName[];

export interface TableColumn {
  name: string;
  type: ColumnType;
  /** The index of the column's value in the arrays that `SchemaBuilder.addRow` returns. */
  valueIndex: number;
}

interface DynamicColumn {
  valueIndex: number;
  /** Absent while every value has been null. */
  type?: ColumnType;
}

function getInitialType(groupName: GroupName, key: string): ColumnType | undefined {
  if (groupName === "content") return CONTENT_COLUMNS[key as keyof typeof CONTENT_COLUMNS];
  return COLUMN_GROUPS[groupName].isUserDefined ? undefined : "number";
}

function inferType(value: unknown): ColumnType {
  if (typeof value === "number") return Number.isSafeInteger(value) ? "integer" : "number";
  return typeof value === "boolean" ? "boolean" : "string";
}

/** Returns the narrowest type that can represent values of both types. */
function widenType(currentType: ColumnType | undefined, valueType: ColumnType): ColumnType {
  if (currentType === undefined || currentType === valueType) return valueType;
  return [currentType, valueType].every((type) => type === "integer" || type === "number") ? "number" : "string";
}

/** Infers a table's columns and their types from rows that may differ in both. */
export class SchemaBuilder {
  readonly #fixedColumns: TableColumn[];
  readonly #dynamicColumns = new Map(GROUP_NAMES.map((groupName) => [groupName, new Map<string, DynamicColumn>()]));
  #columnCount: number;

  constructor(fixedColumns: FixedColumns) {
    this.#fixedColumns = Object.entries(fixedColumns).map(([name, type], valueIndex) => ({ name, type, valueIndex }));
    this.#columnCount = this.#fixedColumns.length;
  }

  /** Extends the schema to cover `row`, and returns the row's values as a sparse array. */
  addRow(row: Row): unknown[] {
    const values = this.#fixedColumns.map(({ name }) => row.fixed[name]);
    for (const [groupName, columnsByKey] of this.#dynamicColumns) {
      for (const [key, value] of Object.entries(row[groupName] ?? {})) {
        const column = columnsByKey.get(key) ?? {
          valueIndex: this.#columnCount++,
          type: getInitialType(groupName, key),
        };
        columnsByKey.set(key, column);
        if (value !== null && value !== undefined) column.type = widenType(column.type, inferType(value));
        values[column.valueIndex] = value;
      }
    }
    return values;
  }

  /** Returns the columns in output order. Their names are unique ignoring case, which SQL engines require. */
  build(): TableColumn[] {
    const columns = [...this.#fixedColumns];
    const usedNames = new Set(["", ...columns.map(({ name }) => name.toLowerCase())]);
    for (const [groupName, columnsByKey] of this.#dynamicColumns) {
      const { prefix, isUserDefined } = COLUMN_GROUPS[groupName];
      for (const [key, { valueIndex, type = "string" }] of columnsByKey) {
        let name = isUserDefined ? key : prefix + key.replace(/\W+/g, "_");
        while (usedNames.has(name.toLowerCase())) name = prefix + name;
        usedNames.add(name.toLowerCase());
        columns.push({ name, type, valueIndex });
      }
    }
    return columns;
  }
}
