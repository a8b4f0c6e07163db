import { toScoredDiscussion } from "../../src/evaluation/evaluate.ts";
import type { Discussion, Score } from "../../src/index.ts";
import { bootstrap, computePercentileInterval } from "../../src/stats/bootstrap.ts";
import { compareScores, computeEvaluation } from "../../src/stats/evaluation.ts";
import { sum } from "../../src/utils/arrays.ts";
import type { Observations } from "./probes.ts";

const RESAMPLE_COUNT = 1000;

export interface ScoredItem {
  discussion: Discussion;
  scores: Score[];
}

/** Each measure's mean, with a 95% interval from resampling discussions. `observations` has an entry per discussion. */
export function summarizeObservations(observations: Observations[]): Record<string, object> {
  const names = new Set(observations.flatMap((entry) => Object.keys(entry)));
  return Object.fromEntries(
    [...names].map((name) => {
      const groups = observations.flatMap((entry) => (entry[name]?.length > 0 ? [entry[name]] : []));
      const [totals, counts] = [groups.map(sum), groups.map(({ length }) => length)];
      const sumWeighted = (values: number[], weights: Int32Array): number =>
        sum(values.map((value, index) => value * weights[index]));
      const compute = (weights: Int32Array): number => sumWeighted(totals, weights) / sumWeighted(counts, weights);
      const [estimate] = bootstrap([{ support: groups.length, compute }], groups.length, RESAMPLE_COUNT, 0);
      return [name, { value: estimate.value, interval: computePercentileInterval(estimate), count: sum(counts) }];
    }),
  );
}

/** Evaluates the matched pairs and the threads separately, and compares each with `reference` if it is given. */
export function summarizeAccuracy(items: ScoredItem[], reference?: ScoredItem[]): Record<string, object> {
  const summarizeSubset = (hasPairs: boolean, metric: "pairAccuracy" | "auc"): object => {
    const select = (all: ScoredItem[]): ReturnType<typeof toScoredDiscussion>[] =>
      all
        .filter(({ discussion }) => Boolean(discussion.pairs) === hasPairs)
        .map(({ scores, discussion }) => toScoredDiscussion(scores, discussion));
    const options = { resamples: RESAMPLE_COUNT };
    const { calibration, lengthBaseline, ...evaluation } = computeEvaluation(select(items), options);
    return {
      [metric]: evaluation[metric],
      interval: evaluation.intervals[metric],
      change: reference && compareScores(select(items), select(reference), options)[metric],
      length: lengthBaseline[metric],
      aucWithinDiscussion: evaluation.aucWithinDiscussion,
      aucAtLikeLength: evaluation.aucAtLikeLength,
      calibrationError: calibration?.expectedError,
    };
  };
  return { pairs: summarizeSubset(true, "pairAccuracy"), threads: summarizeSubset(false, "auc") };
}

/** Prints one JSON line per entry of `results`, rounded for reading. */
export function printResults(context: object, results: Record<string, object>): void {
  for (const [measure, result] of Object.entries(results))
    console.log(
      JSON.stringify({ ...context, measure, ...result }, (_, value) =>
        typeof value === "number" ? Number(value.toFixed(4)) : value,
      ),
    );
}
