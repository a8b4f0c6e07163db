// Serializes an analysis as CSV and Parquet tables.
import type { Effect } from "../../analysis/effects.ts";
import type { FeatureTable } from "../../analysis/feature-table.ts";
import type { Content } from "../../utils/files.ts";
import type { ColumnType, FixedColumns, Row } from "../tables/rows.ts";
import { serializeTable } from "../tables/writer.ts";

const EFFECT_COLUMNS: Record<keyof Effect, ColumnType> = {
  group: "string",
  feature: "string",
  label: "string",
  category: "string",
  adjusted: "boolean",
  oddsRatio: "number",
  lower: "number",
  upper: "number",
  logOddsRatio: "number",
  standardError: "number",
  p: "number",
  correctedP: "number",
  reason: "string",
  standardDeviation: "number",
  replies: "integer",
  strata: "integer",
};

const FEATURE_TABLE_COLUMNS: FixedColumns = { discussion: "string", comment: "string", delta: "boolean" };

function* generateFeatureRows({ discussion, comment, delta, features, meta }: FeatureTable): Generator<Row> {
  for (const row of delta.keys()) {
    const getCells = <Value>(columns: Map<string, Value[]>): Record<string, Value> =>
      Object.fromEntries(
        Array.from(columns, ([name, values]) => [name, Number.isNaN(values[row]) ? null : values[row]]),
      ) as Record<string, Value>;
    yield {
      fixed: { discussion: discussion[row], comment: comment[row], delta: delta[row] },
      features: getCells(features),
      meta: getCells(meta),
    };
  }
}

export function serializeEffects(format: "csv" | "parquet", effects: Effect[]): Content {
  return serializeTable(format, EFFECT_COLUMNS, effects, (effect) => [{ fixed: { ...effect } }]);
}

export function serializeFeatureTable(format: "csv" | "parquet", table: FeatureTable): Content {
  return serializeTable(format, FEATURE_TABLE_COLUMNS, generateFeatureRows(table), (row) => [row]);
}
