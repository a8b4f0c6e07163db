import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Dialog } from "../src/report/components/dialog.tsx";
import { formatCount } from "../src/report/format.ts";
import { requestFocus } from "./focus.ts";
import type { PostEditing } from "./post-editing.ts";
import { createRandomId, getActiveDrafts, hasText, listPosts, type Post } from "./saved-posts.ts";

const MAX_POST_NAME_LENGTH = 120;
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function getPostName({ title, text, drafts }: Post): string {
  return (title.trim() || text.trim() || (drafts.find(hasText)?.text ?? "")).slice(0, MAX_POST_NAME_LENGTH);
}

function PostSummary({ post, isCurrent = false }: { post: Post; isCurrent?: boolean }): VNode {
  const details = [
    isCurrent && "open now",
    formatCount(getActiveDrafts(post).filter(hasText).length, "draft"),
    post.modified && DATE_FORMAT.format(post.modified),
  ];
  return (
    <>
      <span class="item-title">{getPostName(post)}</span>
      <span class="item-details">{details.filter(Boolean).join(" · ")}</span>
    </>
  );
}

function SavedPostsDialog({ editing, onClose }: { editing: PostEditing; onClose(): void }): VNode {
  const allPosts = listPosts();
  const posts = allPosts.filter(({ isRemoved }) => !isRemoved);
  const removedPosts = allPosts.filter(({ isRemoved }) => isRemoved);
  const openPost = (postId: string): void => {
    editing.openPost(postId);
    onClose();
  };
  const eraseRemovedPosts = (): void => {
    if (confirm(`Erase ${formatCount(removedPosts.length, "removed post")} with all drafts? This cannot be undone.`)) {
      editing.erasePosts(removedPosts.map(({ id }) => id));
    }
  };
  const renderRemovalButton = (post: Post & { id: string }): VNode => {
    const label = post.isRemoved ? "Restore" : "Remove";
    return (
      <button
        type="button"
        class="text-button"
        aria-label={`${label} ${getPostName(post)}`}
        onClick={() => editing.setPostRemoved(post.id, !post.isRemoved)}
      >
        {label}
      </button>
    );
  };
  return (
    <Dialog heading="Saved posts" className="saved-posts" onClose={onClose}>
      <p class="help-text">Every post is saved with its drafts as you type, in this browser only.</p>
      <div class="scroll-container">
        {posts.length === 0 && <p class="empty-state">No posts yet.</p>}
        <ul class="item-list">
          {posts.map((post) => (
            <li key={post.id}>
              <button type="button" class="item" onClick={() => openPost(post.id)}>
                <PostSummary post={post} isCurrent={post.id === editing.postId} />
              </button>
              {renderRemovalButton(post)}
            </li>
          ))}
        </ul>
        {removedPosts.length > 0 && (
          <>
            <h3>Removed</h3>
            <ul class="item-list">
              {removedPosts.map((post) => (
                <li key={post.id}>
                  <span class="item">
                    <PostSummary post={post} />
                  </span>
                  {renderRemovalButton(post)}
                </li>
              ))}
            </ul>
            <button type="button" onClick={eraseRemovedPosts}>
              Erase removed posts
            </button>
          </>
        )}
      </div>
    </Dialog>
  );
}

/** Replaces the browser's own undo, whose history is lost whenever an editor is removed or its text is set. */
function useUndoShortcuts({ step }: PostEditing): void {
  useLayoutEffect(() => {
    const controller = new AbortController();
    const runStep = (event: Event, isRedo: boolean): void => {
      event.preventDefault();
      step(isRedo ? "redo" : "undo", true);
    };
    const handleKeyDown = (event: KeyboardEvent): void => {
      const key = event.key.toLowerCase();
      if (event.altKey || !((key === "z" && (event.ctrlKey || event.metaKey)) || (key === "y" && event.ctrlKey)))
        return;
      runStep(event, key === "y" || event.shiftKey);
    };
    // The context menu and touch gestures send these.
    const handleBeforeInput = (event: InputEvent): void => {
      if (event.inputType.startsWith("history")) runStep(event, event.inputType === "historyRedo");
    };
    addEventListener("keydown", handleKeyDown, { signal: controller.signal });
    addEventListener("beforeinput", handleBeforeInput, { signal: controller.signal });
    return () => controller.abort();
  }, [step]);
}

export function WriteToolbar({ editing }: { editing: PostEditing }): VNode {
  const [isDialogOpen, setIsDialogOpen] = useState(false);
  useUndoShortcuts(editing);
  const startNewPost = (): void => {
    editing.openPost(createRandomId());
    requestFocus('textarea[name="title"]');
  };
  const renderStepButton = (direction: "undo" | "redo", label: string): VNode => (
    // `aria-disabled` keeps the focus on the button after the last step, which `disabled` would not.
    <button
      type="button"
      class="text-button"
      aria-disabled={!editing.canStep(direction)}
      onClick={() => editing.step(direction, false)}
    >
      {label}
    </button>
  );
  return (
    <div class="toolbar">
      <button type="button" class="text-button" onClick={() => setIsDialogOpen(true)}>
        Saved posts
      </button>
      <button type="button" class="text-button" onClick={startNewPost}>
        New post
      </button>
      <span class="spacer" />
      {renderStepButton("undo", "Undo")}
      {renderStepButton("redo", "Redo")}
      {isDialogOpen && <SavedPostsDialog editing={editing} onClose={() => setIsDialogOpen(false)} />}
    </div>
  );
}
