import type { Discussion } from "../corpus/discussion.ts";
import { groupDuplicates, hashPost } from "../corpus/duplicates.ts";
import { normalizeAuthor } from "../corpus/forum.ts";
import { ViewshiftError } from "../utils/errors.ts";
import { createRandom, shuffle } from "../utils/random.ts";

/**
 * Samples whole `groups` of discussions for validation, stratified by `hasDelta` so that a small split has both
 * classes. An undefined entry is a discussion without labels, and a group of only those is never selected.
 */
export function sampleValidationSplit(
  groups: number[][],
  hasDelta: readonly (boolean | undefined)[],
  fraction: number,
  seed: number,
): Set<number> {
  const random = createRandom(seed);
  const labelledGroups = groups.filter((group) => group.some((index) => hasDelta[index] !== undefined));
  const strata = [...Map.groupBy(labelledGroups, (group) => group.some((index) => hasDelta[index])).values()];
  return new Set(
    strata.flatMap((stratum) =>
      shuffle(stratum, random)
        .slice(0, Math.min(stratum.length - 1, Math.round(fraction * stratum.length)))
        .flat(),
    ),
  );
}

export const FOLD_UNITS = ["discussion", "holder"] as const;
export type FoldUnit = (typeof FOLD_UNITS)[number];

/** Returns each discussion's fold. Copies of a post share a fold, and with the unit `holder` so do an author's posts. */
export function assignFolds(
  discussions: readonly Discussion[],
  foldCount: number,
  unit: FoldUnit,
  seed: number,
): number[] {
  if (unit === "holder" && !discussions.some(({ author }) => normalizeAuthor(author))) {
    throw new ViewshiftError("Cannot group folds by holder, because no post has an author. Group them by discussion.");
  }
  const keyLists = discussions.map((discussion) => {
    const holder = unit === "holder" && normalizeAuthor(discussion.author);
    return [...hashPost(discussion), ...(holder ? [holder] : [])];
  });
  const groups = shuffle(groupDuplicates(keyLists), createRandom(seed));
  if (groups.length < foldCount)
    throw new ViewshiftError(
      `${foldCount} folds need at least ${foldCount} ${unit}s, but the input has ${groups.length}. Use fewer folds.`,
    );
  const folds = new Array<number>(discussions.length);
  for (const [groupIndex, group] of groups.entries()) for (const index of group) folds[index] = groupIndex % foldCount;
  return folds;
}
