// User-defined variables from `meta`, as numeric columns.
import { mean } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";

const MAX_CATEGORY_COUNT = 100;
const MISSING_TEXT = /^(?:|n\/?a|nan|null|none)$/i;
const NUMBER_TEXT = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i;

/**
 * How one covariate is encoded. A numeric or boolean covariate is one column, in which a missing value is replaced by
 * `mean`. A categorical one has an indicator column for each of `categories`. If `hasMissing`, an indicator follows.
 */
export interface CovariateEncoding {
  name: string;
  mean?: number;
  /** All categories but the most frequent, which is the reference. An unseen category counts as the reference. */
  categories?: string[];
  hasMissing: boolean;
}

/** Table cells are text, so numbers and booleans are recognized by their spelling. Undefined means missing. */
function parseValue(value: unknown): number | string | undefined {
  if (value === undefined || value === null || Number.isNaN(value)) return undefined;
  const text = (typeof value === "object" ? JSON.stringify(value) : String(value)).trim();
  if (MISSING_TEXT.test(text)) return undefined;
  if (/^(?:true|false)$/i.test(text)) return Number(text.toLowerCase() === "true");
  return NUMBER_TEXT.test(text) && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** Infers a covariate's type from its values in the training data. */
export function fitCovariate(name: string, rawValues: readonly unknown[]): CovariateEncoding {
  const values = rawValues.flatMap((value) => parseValue(value) ?? []);
  if (values.length === 0)
    throw new ViewshiftError(
      `The covariate "${name}" is missing from the meta of every labelled reply and its discussion. Check its name.`,
    );
  const hasMissing = values.length < rawValues.length;
  if (values.every((value) => typeof value === "number")) return { name, mean: mean(values), hasMissing };
  const groups = [...Map.groupBy(values, String)].sort(([, a], [, b]) => b.length - a.length);
  if (groups.length > MAX_CATEGORY_COUNT) {
    const example = values.find((value) => typeof value === "string");
    throw new ViewshiftError(
      `The covariate "${name}" has non-numeric values such as "${example}", and ${groups.length} categories (limit ${MAX_CATEGORY_COUNT}). Make it numeric, or merge its categories.`,
    );
  }
  return { name, categories: groups.slice(1).map(([category]) => category), hasMissing };
}

export function getCovariateColumnNames({ name, categories, hasMissing }: CovariateEncoding): string[] {
  return [
    ...(categories?.map((category) => `${name}=${category}`) ?? [name]),
    ...(hasMissing ? [`${name} is missing`] : []),
  ];
}

export function encodeCovariate(
  { name, mean = 0, categories, hasMissing }: CovariateEncoding,
  rawValue: unknown,
): number[] {
  const value = parseValue(rawValue);
  if (!categories && typeof value === "string")
    throw new ViewshiftError(
      `The covariate "${name}" is "${value}", but it was numeric in training. Use a number, or leave it empty.`,
    );
  const columns = categories?.map((category) => Number(value !== undefined && category === String(value))) ?? [
    Number(value ?? mean),
  ];
  return hasMissing ? [...columns, Number(value === undefined)] : columns;
}
