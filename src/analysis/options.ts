import type { ScoreOptions } from "../model/scoring-model.ts";
import type { Reporter } from "../utils/reporter.ts";

export const STRATUM_UNITS = ["pairs", "discussion"] as const;

export interface AnalyzeOptions extends Pick<ScoreOptions, "onError"> {
  /** The features, lexicon categories and covariates to report. The default is all of them. */
  features?: readonly string[];
  /** Those to adjust for. The default is `["logWords", "logDepth"]`. With `[]`, there are only raw effects. */
  controls?: readonly string[];
  /** The numeric, boolean or categorical `meta` fields to analyze, from the reply or else from its discussion. */
  covariates?: readonly string[];
  /** A `meta` field. The replies with each of its values are analyzed separately. */
  by?: string;
  /** The words and phrases of each of your own categories. A trailing `*` matches any suffix. */
  lexicon?: Record<string, readonly string[]>;
  /** With "pairs", the default, a discussion that lists pairs is compared within each. "discussion" ignores pairs. */
  within?: (typeof STRATUM_UNITS)[number];
  reporter?: Reporter;
}
