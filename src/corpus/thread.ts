// Traversal of a discussion's comment tree.
import type { Comment, Discussion } from "./discussion.ts";
import { getExclusionReason, normalizeAuthor } from "./forum.ts";

export interface ChallengerReply {
  comment: Comment;
  /** 1 for a direct reply to the post. */
  depth: number;
  /** The 1-based rank among challenger replies by `created`. Absent unless all of them have that field. */
  order?: number;
  /** The nearest ancestor that the holder wrote. */
  holderTurn?: Comment;
  /** Up to `MAX_EARLIER_TURNS` nearest ancestors that the same challenger wrote, oldest first. */
  earlierTurns: Comment[];
}

const MAX_EARLIER_TURNS = 3;

/** Direct replies to the post are under the key `undefined`. */
export function groupByParent<C extends Comment>(comments: readonly C[]): Map<string | undefined, C[]> {
  return Map.groupBy(comments, ({ parent }) => parent);
}

/**
 * Follows `parents` from `start` to the first id that is not a key, with path compression as in union-find.
 * Returns undefined if the path contains a cycle.
 */
export function findRoot(parents: Map<string, string | undefined>, start: string): string | undefined {
  const path = new Set<string>();
  let root: string | undefined = start;
  while (root !== undefined && parents.has(root) && !path.has(root)) {
    path.add(root);
    root = parents.get(root);
  }
  if (root !== undefined && path.has(root)) root = undefined;
  for (const id of path) parents.set(id, root);
  return root;
}

/** A depth-first traversal either enters a comment, or exits one by popping it from its author's turns. */
type TraversalStep = { comment: Comment; depth: number } | { turnsToPop: Comment[] };

/**
 * Returns every challenger comment, labelled or not, in input order. An orphan, or the first comment of a cycle, is
 * treated as a direct reply.
 */
export function getChallengerReplies({ author, comments }: Discussion): ChallengerReply[] {
  const holder = normalizeAuthor(author);
  const childrenByParent = groupByParent(comments);
  const ids = new Set(comments.map(({ id }) => id));
  const visited = new Set<Comment>();
  const repliesByComment = new Map<Comment, ChallengerReply>();
  /** Each author's comments on the path from the root to the current comment. */
  const turnsByAuthor = new Map<string | undefined, Comment[]>();

  const roots = comments.filter(({ parent }) => parent === undefined || !ids.has(parent));
  for (const root of [...roots, ...comments]) {
    const stack: TraversalStep[] = [{ comment: root, depth: 1 }];
    for (let step = stack.pop(); step; step = stack.pop()) {
      if ("turnsToPop" in step) step.turnsToPop.pop();
      if ("turnsToPop" in step || visited.has(step.comment)) continue;
      const { comment, depth } = step;
      visited.add(comment);
      if (!getExclusionReason(comment)) {
        const commentAuthor = normalizeAuthor(comment.author);
        const authorTurns = turnsByAuthor.get(commentAuthor) ?? [];
        if (!commentAuthor || commentAuthor !== holder) {
          const holderTurn = turnsByAuthor.get(holder)?.at(-1);
          const earlierTurns = authorTurns.slice(-MAX_EARLIER_TURNS);
          repliesByComment.set(comment, { comment, depth, holderTurn, earlierTurns });
        }
        if (commentAuthor) turnsByAuthor.set(commentAuthor, authorTurns);
        authorTurns.push(comment);
        stack.push({ turnsToPop: authorTurns });
      }
      for (const child of childrenByParent.get(comment.id) ?? []) stack.push({ comment: child, depth: depth + 1 });
    }
  }

  const replies = comments.flatMap((comment) => repliesByComment.get(comment) ?? []);
  if (replies.every(({ comment }) => comment.created !== undefined)) {
    const chronologicalReplies = replies.toSorted((a, b) => Number(a.comment.created) - Number(b.comment.created));
    for (const [index, reply] of chronologicalReplies.entries()) reply.order = index + 1;
  }
  return replies;
}
