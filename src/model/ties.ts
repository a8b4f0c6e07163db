import { logOdds } from "../stats/calibration.ts";
import type { Score } from "./results.ts";

/**
 * Tells whether two replies' scores differ by less than the model's measured `tieMargin`.
 *
 * @param first A score.
 * @param second A score from the same model, for a reply to the same post.
 * @returns True if the scores are too close to call. Without a `tieMargin`, only equal scores are.
 * @example
 * const [first, second] = await model.score(discussion);
 * if (isTooCloseToCall(first, second)) console.log("Either reply will do.");
 */
export function isTooCloseToCall(
  first: Pick<Score, "probability" | "tieMargin">,
  second: Pick<Score, "probability">,
): boolean {
  if (first.probability === second.probability) return true;
  return Math.abs(logOdds(first.probability) - logOdds(second.probability)) < (first.tieMargin ?? 0);
}
