import type { ModelHeader } from "../model/serialization.ts";
import { fitCalibration, logOdds, sigmoid } from "../stats/calibration.ts";
import { mean, range, sum } from "../utils/arrays.ts";
import type { Reporter } from "../utils/reporter.ts";

/** With fewer validation replies than this in either class, the fitted calibration would be mostly noise. */
const MIN_CLASS_COUNT = 10;
const MIN_QUANTILE_REPLIES = 50;
const QUANTILE_COUNT = 101;
/** Two replies are too close to call if the one with the higher score wins less often than this. */
const MIN_DECISIVE_WIN_RATE = 0.6;
const MIN_MARGIN_PAIRS = 100;
const MAX_PAIRS_PER_DISCUSSION = 2000;

/** A labelled reply that was scored by a model not trained on it. */
export interface HeldOutReply {
  logit: number;
  logValidity: number;
  label: number;
}

/** Fits P(the first reply wins) = sigmoid(k × the difference in log-odds) to the winner-loser pairs of each discussion. */
function fitTieMargin(discussions: HeldOutReply[][], toLogOdds: (reply: HeldOutReply) => number): number | undefined {
  const differences = discussions.flatMap((replies) => {
    const [winners, losers] = [1, 0].map((value) => replies.filter(({ label }) => label === value).map(toLogOdds));
    const pairCount = Math.min(winners.length * losers.length, MAX_PAIRS_PER_DISCUSSION);
    return range(pairCount).map(
      (index) => winners[index % winners.length] - losers[Math.floor(index / winners.length)],
    );
  });
  if (differences.length < MIN_MARGIN_PAIRS) return undefined;
  const { slope } = fitCalibration(
    [...differences, ...differences.map((value) => -value)],
    range(2 * differences.length).map((index) => Number(index < differences.length)),
  );
  return logOdds(MIN_DECISIVE_WIN_RATE) / slope;
}

/** Fits Platt scaling for a population with the given `baseRate`, and records the distribution of the scores. */
export function calibrateModel(
  discussions: HeldOutReply[][],
  baseRate: number,
  reporter: Reporter,
): ModelHeader["calibration"] {
  const replies = discussions.flat();
  const labels = replies.map(({ label }) => label);
  if (Math.min(sum(labels), labels.length - sum(labels)) < MIN_CLASS_COUNT) {
    reporter.note(
      `The probabilities are not calibrated: calibration requires ${MIN_CLASS_COUNT} validation replies of each class.`,
    );
    return { slope: 1, intercept: 0 };
  }
  const { slope, intercept: plattIntercept } = fitCalibration(
    replies.map(({ logit }) => logit),
    labels,
  );
  // Validation lowers the scores of real replies slightly too, which the intercept makes up for.
  const computeMeanLogOdds = (validityWeight: number): number =>
    logOdds(
      mean(
        replies.map(({ logit, logValidity }) => sigmoid(slope * logit + plattIntercept + validityWeight * logValidity)),
      ),
    );
  const intercept =
    plattIntercept + (computeMeanLogOdds(0) - computeMeanLogOdds(1)) + logOdds(baseRate) - logOdds(mean(labels));

  const toLogOdds = ({ logit, logValidity }: HeldOutReply): number => slope * logit + intercept + logValidity;
  const sorted = Float64Array.from(replies, toLogOdds).sort();
  const quantiles = range(QUANTILE_COUNT).map(
    (index) => sorted[Math.round((index * (sorted.length - 1)) / (QUANTILE_COUNT - 1))],
  );
  const tieMargin = fitTieMargin(discussions, toLogOdds);
  return {
    slope,
    intercept,
    ...(replies.length >= MIN_QUANTILE_REPLIES && { quantiles }),
    ...(tieMargin && { tieMargin }),
  };
}
