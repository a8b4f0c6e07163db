// The parts of a discussion's comment tree that a reader needs and an `Explanation` lacks.
import type { Comment, Discussion } from "../corpus/discussion.ts";
import { normalizeAuthor } from "../corpus/forum.ts";

export interface ParentComment extends Pick<Comment, "id" | "author" | "text"> {
  isHolder: boolean;
  /** The ids of the comments that answer it. */
  childIds: string[];
}

export interface ThreadContext {
  /** Each comment that another comment answers. */
  parents: ParentComment[];
  /** The ids of the comments that the holder did not answer. It is empty if the input does not name the holder. */
  unansweredIds: string[];
}

export function getThreadContext({ author: postAuthor, comments }: Discussion): ThreadContext {
  const holder = normalizeAuthor(postAuthor);
  const isHolder = ({ author }: Comment): boolean => holder !== undefined && normalizeAuthor(author) === holder;
  const childrenByParent = Map.groupBy(comments, ({ parent }) => parent);
  const isUnanswered = ({ id }: Comment): boolean => holder !== undefined && !childrenByParent.get(id)?.some(isHolder);
  return {
    parents: comments.flatMap((comment) => {
      const { id, author, text } = comment;
      const childIds = childrenByParent.get(id)?.map((child) => child.id);
      return childIds ? { id, author, text, isHolder: isHolder(comment), childIds } : [];
    }),
    unansweredIds: comments.filter(isUnanswered).map(({ id }) => id),
  };
}
