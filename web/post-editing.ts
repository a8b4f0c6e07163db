import { useLayoutEffect, useMemo } from "preact/hooks";
import { requestFocus } from "./focus.ts";
import type { NoticeContent } from "./notice.tsx";
import type { Navigate, Route } from "./route.ts";
import {
  appendDraft,
  erasePosts,
  getDefaultPostId,
  type Post,
  readPost,
  useSavedPosts,
  writePost,
} from "./saved-posts.ts";
import { findTextEdit } from "./text-edit.ts";
import { isPostField, UndoHistory, type UndoResult } from "./undo-history.ts";

const undoHistory = new UndoHistory();
undoHistory.load();
addEventListener("pagehide", () => undoHistory.save());

/** The post that the Write tab shows, and every action that changes a post. */
export interface PostEditing {
  postId: string;
  post: Post;
  /** False if local storage refused the last write of some post. */
  isPersisted: boolean;
  openPost(postId: string): void;
  editText(field: string, text: string): void;
  addDraft(): void;
  setDraftRemoved(draftId: string, isRemoved: boolean): void;
  setPostRemoved(postId: string, isRemoved: boolean): void;
  erasePosts(postIds: readonly string[]): void;
  canStep(direction: "undo" | "redo"): boolean;
  /** Undoes or redoes a change, and shows its post. With `movesFocus`, the caret goes to the change. */
  step(direction: "undo" | "redo", movesFocus: boolean): void;
}

const getEditorSelector = (field: string): string => `textarea[name="${CSS.escape(field)}"]`;

function describeConflict({ change, conflict }: UndoResult): string | undefined {
  if (!conflict || change.type !== "text") return undefined;
  const [subject, copy] = isPostField(change.field)
    ? ["The post", "among your saved posts"]
    : [change.field, "a new draft"];
  const message = `${subject} has been edited in another tab, so it stays as it is.`;
  return conflict === "copied" ? `${message} The earlier text is now ${copy}.` : message;
}

export function usePostEditing(
  route: Route,
  navigate: Navigate,
  showNotice: (notice?: NoticeContent) => void,
): PostEditing {
  const isPersisted = useSavedPosts();
  const routePostId = route.post !== undefined && !readPost(route.post).isRemoved ? route.post : undefined;
  const postId = useMemo(() => routePostId ?? getDefaultPostId(), [routePostId]);
  // The URL names the post, so that an edit in another tab does not change which post a reload shows.
  useLayoutEffect(() => navigate({ post: postId }, "replace"), [navigate, postId, route.post]);

  const editing: PostEditing = {
    postId,
    post: readPost(postId),
    isPersisted,
    openPost(nextPostId) {
      if (nextPostId !== postId) undoHistory.commit({ type: "navigation", before: postId, after: nextPostId });
      showNotice(undefined);
      navigate({ tab: undefined, post: nextPostId });
    },
    editText(field, text) {
      undoHistory.editText(postId, field, text);
      showNotice(undefined);
    },
    addDraft() {
      writePost(postId, appendDraft(readPost(postId)));
      requestFocus(".draft:last-of-type textarea");
    },
    setDraftRemoved(draftId, isRemoved) {
      undoHistory.commit({ type: "removal", postId, field: draftId, before: !isRemoved, after: isRemoved });
      const action = { label: "Restore", onClick: () => editing.setDraftRemoved(draftId, false) };
      showNotice(isRemoved ? { text: `Removed ${draftId}.`, action } : undefined);
      if (!isRemoved) requestFocus(getEditorSelector(draftId));
    },
    setPostRemoved(targetPostId, isRemoved) {
      undoHistory.commit({ type: "removal", postId: targetPostId, before: !isRemoved, after: isRemoved });
    },
    erasePosts(postIds) {
      undoHistory.deletePostChanges(postIds);
      erasePosts(postIds);
    },
    canStep: (direction) => undoHistory.canStep(direction),
    step(direction, movesFocus) {
      const result = undoHistory.step(direction);
      if (!result) return;
      const { change } = result;
      const conflictText = describeConflict(result);
      showNotice(conflictText === undefined ? undefined : { text: conflictText });
      const changedPostId = change.type === "navigation" ? change.after : change.postId;
      navigate(readPost(changedPostId).isRemoved ? {} : { post: changedPostId });
      if (!movesFocus || result.conflict || change.type === "navigation" || change.field === undefined) return;
      const caretOffset = change.type === "text" ? findTextEdit(change.before, change.after).newEnd : undefined;
      requestFocus(getEditorSelector(change.field), caretOffset);
    },
  };
  return editing;
}
