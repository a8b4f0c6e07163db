// Reduces a stream of discussions to one row of numbers per labelled reply. No text is retained.
import type { Discussion, DiscussionInput } from "../corpus/discussion.ts";
import { getMetaValue } from "../corpus/segmentation.ts";
import type { Lexicon } from "../features/lexicon.ts";
import { listMeasurementNames } from "../model/aim/measurements.ts";
import { handleFailure, MAX_REPLIES_PER_JOB, type ScoringModel } from "../model/scoring-model.ts";
import type { Stratum } from "../stats/conditional-logistic.ts";
import { range } from "../utils/arrays.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { BUILT_IN_FEATURES } from "./catalog.ts";
import type { AnalyzeOptions } from "./options.ts";

const MAX_GROUP_COUNT = 50;
/** The likelihood takes time in proportion to a stratum's size times its count of the rarer outcome, which this bounds. */
const MAX_RARER_OUTCOME_COUNT = 200;

/** The data that was analyzed, by column. Every array has one element per labelled reply, in input order. */
export interface FeatureTable {
  discussion: string[];
  comment: string[];
  delta: boolean[];
  /** The unstandardized values of the built-in features and the lexicon's categories. NaN means missing. */
  features: Map<string, number[]>;
  /** The values of the covariates and of the field `by`, as they are in `meta`. */
  meta: Map<string, unknown[]>;
}

export interface Sample {
  table: FeatureTable;
  /** The strata of each value of `by`. The key is null without `by`, and for a missing value. */
  strataByGroup: Map<string | null, Stratum[]>;
  /** Whether any discussion is compared within its listed pairs. */
  hasPairs: boolean;
}

function formatGroup(value: unknown): string | null {
  if (value === undefined || value === null || value === "") return null;
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** Returns no stratum unless `rows` has both outcomes, and partitions them into several if both outcomes are frequent. */
function createStrata(rows: number[], deltas: boolean[]): Stratum[] {
  const [positives, negatives] = [true, false].map((delta) => rows.filter((row) => deltas[row] === delta));
  const stratumCount = Math.ceil(Math.min(positives.length, negatives.length) / MAX_RARER_OUTCOME_COUNT);
  return range(stratumCount).map((stratumIndex) => {
    const isInStratum = (_: number, index: number): boolean => index % stratumCount === stratumIndex;
    return { positives: positives.filter(isInStratum), negatives: negatives.filter(isInStratum) };
  });
}

/** Adds the strata of `discussion`, whose rows are those from `firstRow` on. */
function addStrata(sample: Sample, discussion: Discussion, firstRow: number, { by, within }: AnalyzeOptions): void {
  const { table, strataByGroup } = sample;
  const rowsById = new Map(table.comment.slice(firstRow).map((id, index) => [id, firstRow + index]));
  const pairs = within === "discussion" ? [] : (discussion.pairs ?? []);
  sample.hasPairs ||= pairs.length > 0;
  const rowSets =
    pairs.length > 0 ? pairs.map((pair) => pair.flatMap((id) => rowsById.get(id) ?? [])) : [[...rowsById.values()]];
  const groupValues = by === undefined ? [] : (table.meta.get(by) as unknown[]);
  for (const rowSet of rowSets) {
    for (const [group, rows] of Map.groupBy(rowSet, (row) => formatGroup(groupValues[row])))
      strataByGroup.getOrInsert(group, []).push(...createStrata(rows, table.delta));
  }
  if (strataByGroup.size > MAX_GROUP_COUNT)
    throw new ViewshiftError(
      `The field "${by}" has more than ${MAX_GROUP_COUNT} values, which is the limit for by (--by). Merge its values, or use it as a covariate.`,
    );
}

export async function collectSample(
  model: ScoringModel,
  discussions: AnyIterable<DiscussionInput>,
  lexicon: Lexicon,
  options: AnalyzeOptions,
): Promise<Sample> {
  const { by, covariates = [] } = options;
  const predictor = model.getAimPredictor("analyze");
  // Arrival order is appended here, because timestamps never reach a model.
  const valueNames = [...listMeasurementNames(predictor), ...lexicon.names, "logOrder"];
  if (!predictor.settings.context || BUILT_IN_FEATURES.some(({ name }) => !valueNames.includes(name)))
    throw new ViewshiftError(
      `Cannot analyze with ${model.info.name}: it was trained without the input "features" or the setting "context". Use a model of the default preset, such as the bundled one.`,
    );
  const columns = [
    ...BUILT_IN_FEATURES.map(({ name }) => ({ name, index: valueNames.indexOf(name) })),
    ...lexicon.names.map((name) => ({ name, index: valueNames.lastIndexOf(name) })),
  ].map((column) => ({ ...column, values: [] as number[] }));
  const table: FeatureTable = {
    discussion: [],
    comment: [],
    delta: [],
    features: new Map(columns.map(({ name, values }) => [name, values])),
    meta: new Map(covariates.concat(by ?? []).map((name) => [name, []])),
  };
  const sample: Sample = { table, strataByGroup: new Map(), hasPairs: false };

  let firstRow = 0;
  const jobs = model.runTask("measure", discussions, { labelledOnly: true, lexicon }, MAX_REPLIES_PER_JOB);
  for await (const [{ discussion, replies, isLastOfDiscussion }, results] of jobs) {
    for (const [replyIndex, result] of results.entries()) {
      const { comment, order = Number.NaN } = replies[replyIndex];
      if ("error" in result) {
        handleFailure(result, options, discussion, replies[replyIndex]);
        continue;
      }
      result.push(Math.log(order));
      table.discussion.push(discussion.id);
      table.comment.push(comment.id);
      table.delta.push(comment.delta === true);
      for (const { index, values } of columns) values.push(result[index]);
      for (const [name, values] of table.meta) values.push(getMetaValue(comment, discussion, name));
    }
    if (!isLastOfDiscussion) continue;
    addStrata(sample, discussion, firstRow, options);
    firstRow = table.delta.length;
  }
  return sample;
}
