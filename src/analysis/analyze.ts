import type { DiscussionInput } from "../corpus/discussion.ts";
import { compileLexicon } from "../features/lexicon.ts";
import type { ScoringModel } from "../model/scoring-model.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { BUILT_IN_FEATURES, COVARIATE_CATEGORY, LEXICON_CATEGORY, type VariableInfo } from "./catalog.ts";
import type { Effect } from "./effects.ts";
import type { FeatureTable } from "./feature-table.ts";
import { type AnalyzeOptions, STRATUM_UNITS } from "./options.ts";

const DEFAULT_CONTROLS = ["logWords", "logDepth"];
const FEATURE_ALIASES = new Map([
  ["length", "logWords"],
  ["depth", "logDepth"],
  ["order", "logOrder"],
]);
const MAX_LEXICON_CATEGORY_COUNT = 500;
/** Below this many strata, Wald intervals are unreliable. */
const MIN_RELIABLE_STRATUM_COUNT = 30;
/** Above this mean number of strata per reply, the strata are too far from independent. */
const MAX_REUSE_RATIO = 1.05;

export interface Analysis {
  /** Ordered by group, then by feature, with the raw effect before the adjusted one. */
  effects: Effect[];
  controls: string[];
  by?: string;
  /** The numbers of labelled replies, of those that are in a stratum, of the deltas among those, and of strata. */
  counts: { labelled: number; compared: number; deltas: number; strata: number };
  /** Whether any discussion was compared within its listed pairs. */
  hasPairs: boolean;
  /** Properties of this sample that make the intervals unreliable. */
  warnings: string[];
  table: FeatureTable;
}

function listVariables(lexiconNames: string[], covariates: readonly string[]): Map<string, VariableInfo> {
  if (lexiconNames.length > MAX_LEXICON_CATEGORY_COUNT)
    throw new ViewshiftError(
      `The lexicon has ${lexiconNames.length} categories (limit ${MAX_LEXICON_CATEGORY_COUNT}). Check that words are in its first column, and categories in its second.`,
    );
  const variables = new Map(BUILT_IN_FEATURES.map((info) => [info.name, info]));
  const addVariable = (name: string, category: string): void => {
    if (variables.has(name))
      throw new ViewshiftError(`"${name}" names more than one feature, lexicon category or covariate. Rename one.`);
    variables.set(name, { name, label: name, category });
  };
  for (const name of lexiconNames) addVariable(name, LEXICON_CATEGORY);
  for (const name of new Set(covariates)) addVariable(name, COVARIATE_CATEGORY);
  return variables;
}

function selectVariables(variables: Map<string, VariableInfo>, names: Iterable<string>): VariableInfo[] {
  const selected = Array.from(names, (name) => {
    const info = variables.get(name) ?? variables.get(FEATURE_ALIASES.get(name) ?? name);
    if (info) return info;
    throw new ViewshiftError(
      `Unknown feature "${name}". If it is a meta field, add it to covariates (--covariates). The features are ${[...variables.keys()].join(", ")}.`,
    );
  });
  return [...new Set(selected)];
}

/**
 * Estimates how each feature of a reply is associated with winning a delta, by conditional logistic regression within
 * discussions or listed pairs. The results are associations, not causal effects.
 *
 * @param model Measures the features. It must be of the default preset, as the bundled models are.
 * @param discussions An iterable or async iterable, which is read once.
 * @param options The features, the controls, the split, and your own variables.
 * @throws {ViewshiftError} If a discussion or an option is invalid, or no discussion has both a winner and a loser.
 * @example
 * const { effects } = await analyze(model, readDiscussions("corpus.jsonl", { purpose: "train" }));
 * for (const { feature, adjusted, oddsRatio } of effects) if (adjusted) console.log(feature, oddsRatio);
 */
export async function analyze(
  model: ScoringModel,
  discussions: AnyIterable<DiscussionInput>,
  options: AnalyzeOptions = {},
): Promise<Analysis> {
  const { by, within = "pairs" } = options;
  if (!STRATUM_UNITS.includes(within))
    throw new ViewshiftError(`within must be one of ${STRATUM_UNITS.join(", ")}, but is "${within}".`);
  const lexicon = compileLexicon(options.lexicon ?? {});
  const variables = listVariables(lexicon.names, options.covariates ?? []);
  const features = selectVariables(variables, options.features ?? variables.keys());
  const controls = selectVariables(variables, options.controls ?? DEFAULT_CONTROLS);

  // These are slow to import, and most programs only score.
  const { collectSample } = await import("./feature-table.ts");
  const { estimateEffects, listComparedRows } = await import("./effects.ts");
  const sample = await collectSample(model, discussions, lexicon, options);
  const { table, strataByGroup } = sample;
  const strata = [...strataByGroup.values()].flat();
  if (by !== undefined && strataByGroup.size === 1 && strataByGroup.has(null))
    throw new ViewshiftError(`The field "${by}" is missing from the meta of every labelled reply. Check its name.`);
  if (strata.length === 0)
    throw new ViewshiftError(
      `None of the ${table.delta.length} labelled replies can be compared: no discussion or pair has both a reply with delta=true and one with delta=false${by === undefined ? "" : ` that have the same "${by}"`}. Run "viewshift prepare" to see the input's labels.`,
    );

  const rows = listComparedRows(strata);
  const distinctRows = [...new Set(rows)];
  const warnings: string[] = [];
  if (strataByGroup.values().some(({ length }) => length < MIN_RELIABLE_STRATUM_COUNT))
    warnings.push(
      `${by === undefined ? "The sample has" : "Some groups have"} fewer than ${MIN_RELIABLE_STRATUM_COUNT} discussions or pairs to compare within, so the intervals and p-values are rough.`,
    );
  if (rows.length > MAX_REUSE_RATIO * distinctRows.length)
    warnings.push(
      "Many replies are in several pairs, which makes the intervals too narrow. Compare within discussions instead (--within discussion).",
    );
  return {
    effects: estimateEffects(sample, features, controls),
    controls: controls.map(({ name }) => name),
    ...(by !== undefined && { by }),
    counts: {
      labelled: table.delta.length,
      compared: distinctRows.length,
      deltas: distinctRows.filter((row) => table.delta[row]).length,
      strata: strata.length,
    },
    hasPairs: sample.hasPairs,
    warnings,
    table,
  };
}
