// What `analyze` measures of each reply: the model's own features, and those that the model does not read.
import type { SegmentedDiscussion } from "../../corpus/segmentation.ts";
import { computeFeatures } from "../../features/encoded-sentence.ts";
import { countMatches, type Lexicon } from "../../features/lexicon.ts";
import { MARKUP_FEATURES } from "../../features/markup-features.ts";
import { POLITENESS_LEXICON } from "../../features/politeness.ts";
import { summarizeText, toRate } from "../../features/text-summary.ts";
import { ViewshiftError } from "../../utils/errors.ts";
import { hasTrainedAddressing, hasTrainedAttention } from "../settings.ts";
import { inspectDiscussion, measureCoverage } from "./explanations.ts";
import type { AimPredictor } from "./predictor.ts";

/** The names of the values that `measureReplies` returns. The rates of the user's lexicon follow them. */
export function listMeasurementNames({ featureNames }: AimPredictor): string[] {
  const markupNames = Object.keys(MARKUP_FEATURES);
  return [...featureNames, ...markupNames, "coverage", "addressedVulnerability", ...POLITENESS_LEXICON.names];
}

/** Returns each reply's values, in which NaN means missing, or the reason why the model rejects the reply. */
export async function measureReplies(
  predictor: AimPredictor,
  discussion: SegmentedDiscussion,
  lexicon?: Lexicon,
): Promise<(number[] | { error: string })[]> {
  if (discussion.replies.length === 0) return [];
  const hasCoverage = hasTrainedAddressing(predictor.settings) && hasTrainedAttention(predictor.settings);
  const lexicons = lexicon ? [POLITENESS_LEXICON, lexicon] : [POLITENESS_LEXICON];
  try {
    const { attention, replies } = await inspectDiscussion(predictor, discussion);
    return replies.map((inspected) => {
      const { sentences } = inspected.reply;
      const summary = summarizeText(sentences);
      const { coverage, addressedVulnerability } = measureCoverage(inspected, attention);
      return inspected.prediction.features.concat(
        computeFeatures(MARKUP_FEATURES, inspected.sentences),
        hasCoverage ? [coverage, addressedVulnerability] : [Number.NaN, Number.NaN],
        ...lexicons.map((lexicon) => countMatches(lexicon, sentences).map((count) => toRate(count, summary))),
      );
    });
  } catch (error) {
    if (!(error instanceof ViewshiftError)) throw error;
    if (discussion.replies.length === 1) return [{ error: error.message }];
    // A size limit was exceeded. Running each reply alone finds those that exceed it by themselves.
    const results = await Array.fromAsync(discussion.replies, (reply) =>
      measureReplies(predictor, { ...discussion, replies: [reply] }, lexicon),
    );
    return results.flat();
  }
}
