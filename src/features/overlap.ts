export const OVERLAP_NAMES = ["sharedWords", "sharedOfReply", "sharedOfPost", "sharedOfBoth"] as const;

export function countShared<Item>(first: Iterable<Item>, second: ReadonlySet<Item>): number {
  let sharedCount = 0;
  for (const item of first) if (second.has(item)) sharedCount++;
  return sharedCount;
}

/** Tan et al.'s measures for a comment's words C and a post's words O: |C∩O|, and its ratios to |C|, |O| and |C∪O|. */
export function computeOverlapMeasures(sharedCount: number, commentCount: number, postCount: number): number[] {
  return [1, commentCount, postCount, commentCount + postCount - sharedCount].map(
    (total) => sharedCount / (total || 1),
  );
}

export function computeWordOverlap<Word>(comment: ReadonlySet<Word>, post: ReadonlySet<Word>): number[] {
  return computeOverlapMeasures(countShared(comment, post), comment.size, post.size);
}
