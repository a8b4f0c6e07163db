// Estimates each variable's association with winning, raw and adjusted.
import { encodeCovariate, fitCovariate, getCovariateColumnNames } from "../features/covariates.ts";
import {
  type Coefficient,
  type FitFailure,
  fitConditionalLogistic,
  type Stratum,
} from "../stats/conditional-logistic.ts";
import { standardDeviation } from "../stats/descriptive.ts";
import { computeNormalPValue, correctPValues } from "../stats/significance.ts";
import { mean } from "../utils/arrays.ts";
import { COVARIATE_CATEGORY, type VariableInfo } from "./catalog.ts";
import type { FeatureTable, Sample } from "./feature-table.ts";

/** The 97.5th percentile of the standard normal distribution. */
const CRITICAL_VALUE = 1.959963984540054;

/** Why an effect has no estimate. docs/analysis.md defines each. */
export type Reason = FitFailure | "missing" | "no strata";

/** One feature's association with winning, in one group, raw or adjusted. Without an estimate, it has a `reason`. */
export interface Effect {
  /** The value of the field `by`. It is null without `by`, and for the replies that lack the field. */
  group: string | null;
  feature: string;
  label: string;
  category: string;
  /** Whether the regression includes the controls. */
  adjusted: boolean;
  /** The factor by which the odds of winning change when the feature rises by `standardDeviation`. */
  oddsRatio: number | null;
  /** The bounds of the odds ratio's 95% Wald interval, which is not corrected for multiple tests. */
  lower: number | null;
  upper: number | null;
  logOddsRatio: number | null;
  /** The standard error of `logOddsRatio`. */
  standardError: number | null;
  p: number | null;
  /** `p` after Holm's correction, over all features and groups with the same value of `adjusted`. */
  correctedP: number | null;
  reason: Reason | null;
  /** The feature's sample standard deviation over all labelled replies, in all groups. */
  standardDeviation: number | null;
  /** The numbers of distinct replies and of strata that were compared in this group. */
  replies: number;
  strata: number;
}

interface Column {
  name: string;
  values: ArrayLike<number>;
  standardDeviation: number | null;
}

/** The columns of a feature or a covariate. They enter a regression together. */
interface Variable extends VariableInfo {
  columns: Column[];
}

const computeDeviation = (values: ArrayLike<number>): number => standardDeviation(values) || 0;

/** As for a covariate, a missing value is replaced by the mean, and an indicator column absorbs its effect. */
function encodeFeature(name: string, values: number[]): Column[] {
  const presentValues = values.filter((value) => !Number.isNaN(value));
  if (presentValues.length === 0) return [];
  const column = { name, values, standardDeviation: computeDeviation(presentValues) };
  if (presentValues.length === values.length) return [column];
  const presentMean = mean(presentValues);
  return [
    { ...column, values: values.map((value) => (Number.isNaN(value) ? presentMean : value)) },
    { name, values: values.map((value) => Number(Number.isNaN(value))), standardDeviation: null },
  ];
}

function encodeMetaField(name: string, rawValues: unknown[]): Column[] {
  const encoding = fitCovariate(name, rawValues);
  const names = getCovariateColumnNames(encoding);
  const columns = names.map(() => new Float64Array(rawValues.length));
  for (const [row, rawValue] of rawValues.entries())
    for (const [index, value] of encodeCovariate(encoding, rawValue).entries()) columns[index][row] = value;
  // A covariate with one category has no indicator.
  if (names.length === 0) return [{ name, values: new Float64Array(rawValues.length), standardDeviation: 0 }];
  const missingIndicator = encoding.hasMissing ? columns.at(-1) : undefined;
  return columns.map((values, index) => ({
    name: names[index],
    values,
    standardDeviation: computeDeviation(
      names[index] === name ? values.filter((_, row) => !missingIndicator?.[row]) : values,
    ),
  }));
}

function encodeVariable(info: VariableInfo, { features, meta }: FeatureTable): Variable {
  const { name, category } = info;
  const columns =
    category === COVARIATE_CATEGORY
      ? encodeMetaField(name, meta.get(name) as unknown[])
      : encodeFeature(name, features.get(name) as number[]);
  return { ...info, columns };
}

type Estimate = Omit<Effect, "group" | "feature" | "label" | "category" | "adjusted" | "replies" | "strata">;

function createFailure(reason: Reason, standardDeviation: number | null): Estimate {
  return {
    ...{ oddsRatio: null, lower: null, upper: null, logOddsRatio: null, standardError: null },
    ...{ p: null, correctedP: null, reason, standardDeviation },
  };
}

function toEstimate(coefficient: Coefficient, standardDeviation: number): Estimate {
  if ("failure" in coefficient) return createFailure(coefficient.failure, standardDeviation);
  const logOddsRatio = coefficient.value * standardDeviation;
  const standardError = coefficient.standardError * standardDeviation;
  const [oddsRatio, lower, upper] = [0, -CRITICAL_VALUE, CRITICAL_VALUE].map((z) =>
    // JSON has no infinity.
    Math.min(Number.MAX_VALUE, Math.exp(logOddsRatio + z * standardError)),
  );
  const p = computeNormalPValue(logOddsRatio / standardError);
  return { oddsRatio, lower, upper, logOddsRatio, standardError, p, correctedP: p, reason: null, standardDeviation };
}

/** Returns the name and estimate of each column of `variable`, except for a feature's indicator of missing values. */
function estimateVariable(variable: Variable, controls: Variable[], strata: Stratum[]): [string, Estimate][] {
  if (variable.columns.length === 0) return [[variable.name, createFailure("missing", null)]];
  const terms = [variable, ...controls.filter(({ name }) => name !== variable.name)];
  const coefficients = fitConditionalLogistic(
    terms.flatMap(({ columns }) => columns.map(({ values }) => values)),
    strata,
  );
  return variable.columns.flatMap(({ name, standardDeviation }, index): [string, Estimate][] => {
    if (standardDeviation === null) return [];
    if (strata.length === 0) return [[name, createFailure("no strata", standardDeviation)]];
    return [[name, toEstimate(coefficients[index], standardDeviation)]];
  });
}

export function listComparedRows(strata: Stratum[]): number[] {
  return strata.flatMap(({ positives, negatives }) => positives.concat(negatives));
}

const compareGroups = (a: string | null, b: string | null): number =>
  a === null || b === null ? Number(a === null) - Number(b === null) : a.localeCompare(b, "en", { numeric: true });

/** Returns the effects by group, then by feature, with the raw effect before the adjusted one. */
export function estimateEffects(
  { table, strataByGroup }: Sample,
  features: VariableInfo[],
  controlInfos: VariableInfo[],
): Effect[] {
  const controls = controlInfos.map((info) => encodeVariable(info, table));
  const variables = features.map((info) => encodeVariable(info, table));
  const controlSets = controls.length > 0 ? [[], controls] : [[]];
  const effects = [...strataByGroup]
    .sort(([a], [b]) => compareGroups(a, b))
    .flatMap(([group, strata]) => {
      const counts = { replies: new Set(listComparedRows(strata)).size, strata: strata.length };
      return variables.flatMap((variable) => {
        const fits = controlSets.map((controlSet) => estimateVariable(variable, controlSet, strata));
        return fits[0].flatMap(([feature], columnIndex) =>
          fits.map((fit, fitIndex) => ({
            group,
            feature,
            label: feature === variable.name ? variable.label : feature,
            category: variable.category,
            adjusted: fitIndex > 0,
            ...fit[columnIndex][1],
            ...counts,
          })),
        );
      });
    });
  for (const isAdjusted of [false, true]) {
    const family = effects.filter(({ adjusted, p }) => adjusted === isAdjusted && p !== null);
    for (const [index, p] of correctPValues(family.map(({ p }) => p as number)).entries()) family[index].correctedP = p;
  }
  return effects;
}
