import type { VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { compareReplies } from "../src/report/comparison.ts";
import { getPostHighlights, getReplyHighlights } from "../src/report/components/highlights.ts";
import { DiscussionLayout } from "../src/report/components/layout.tsx";
import { ReplyBadges, ReplyDetails, ReplyGauges } from "../src/report/components/reply-details.tsx";
import { createPostHandlers, createReplyHandlers, useSelection } from "../src/report/components/selection.ts";
import { formatCount } from "../src/report/format.ts";
import { IGNORE_REASON_TEXTS } from "../src/report/reasons.ts";
import type { DiscussionView, ReplyView, ThreadState } from "../src/report/view.ts";
import { fetchView, type RequestOptions } from "./api.ts";
import { Editor } from "./editor.tsx";
import { Notice } from "./notice.tsx";
import type { PostEditing } from "./post-editing.ts";
import { type Draft, getActiveDrafts, hasPostText, hasText, type Post, toDiscussion } from "./saved-posts.ts";
import { useServerResult } from "./server-result.ts";

const MAX_EXCERPT_LENGTH = 200;

const isViewOfPost = (view: DiscussionView | undefined, { title, text }: Post): view is DiscussionView =>
  view?.text === text && (view.title ?? "") === title;

const isViewOfDraft = (reply: ReplyView, { id, text }: Draft): boolean => reply.comment === id && reply.text === text;

/** Requests only the drafts that changed since `previousView`, or all of them if the post changed. */
async function refreshView(
  post: Post,
  options: RequestOptions,
  previousView?: DiscussionView,
): Promise<DiscussionView | undefined> {
  if (!hasPostText(post)) return undefined;
  const discussion = toDiscussion(post);
  const cachedReplies = (isViewOfPost(previousView, post) ? previousView.replies : []).filter((reply) =>
    discussion.comments.some((draft) => isViewOfDraft(reply, draft)),
  );
  const comments = discussion.comments.filter((draft) => !cachedReplies.some((reply) => isViewOfDraft(reply, draft)));
  const view = await fetchView({ ...discussion, comments }, options);
  return { ...view, replies: [...cachedReplies, ...view.replies] };
}

/** Gives the reason for each ignored span, because an editor cannot have labels within its text. */
function IgnoredList({ text, ignored }: Pick<ReplyView, "text" | "ignored">): VNode | null {
  if (ignored.length === 0) return null;
  return (
    <ul class="ignored-list">
      {ignored.map(({ reason, start, end }) => (
        <li key={start}>
          <span class="ignored-label">not read: {IGNORE_REASON_TEXTS[reason]}</span>
          <q>{text.slice(start, Math.min(end, start + MAX_EXCERPT_LENGTH)).trim()}</q>
        </li>
      ))}
    </ul>
  );
}

function RemovedDrafts({ editing }: { editing: PostEditing }): VNode | null {
  const drafts = editing.post.drafts.filter((draft) => draft.isRemoved && hasText(draft));
  if (drafts.length === 0) return null;
  return (
    <details class="removed-drafts">
      <summary>{formatCount(drafts.length, "removed draft")}</summary>
      <ul class="item-list">
        {drafts.map(({ id, text }) => (
          <li key={id}>
            <span class="item">
              <span class="item-title">{text.slice(0, MAX_EXCERPT_LENGTH)}</span>
            </span>
            <button type="button" class="text-button" onClick={() => editing.setDraftRemoved(id, false)}>
              Restore {id}
            </button>
          </li>
        ))}
      </ul>
    </details>
  );
}

interface WriteTabProps {
  editing: PostEditing;
  onLoadExample(): void;
  onStateChange(state: ThreadState): void;
}

/** Editors for a post and for draft replies, which are scored and explained on every edit. */
export function WriteTab({ editing, onLoadExample, onStateChange }: WriteTabProps): VNode {
  // The post is parsed on every render. It must keep its identity until a change requires a request.
  const post = useMemo(() => editing.post, [JSON.stringify(toDiscussion(editing.post))]);
  const {
    value: view,
    errorMessage,
    isPending,
    isDelayed,
    retry,
  } = useServerResult<Post, DiscussionView | undefined>(post, refreshView);
  const selection = useSelection();
  const { selectedReplyId, activeSentence, actions } = selection;

  const drafts = getActiveDrafts(editing.post);
  const findReply = (draft: Draft | undefined): ReplyView | undefined =>
    draft && hasText(draft) ? view?.replies.find(({ comment }) => comment === draft.id) : undefined;
  const isStale = (draft: Draft): boolean => {
    const reply = findReply(draft);
    return isDelayed && hasText(draft) && !(reply && isViewOfDraft(reply, draft) && isViewOfPost(view, post));
  };
  const selectedDraft = drafts.find(({ id }) => id === selectedReplyId) ?? drafts.at(0);
  const selectedReply = findReply(selectedDraft);
  const { best, tied } = compareReplies(drafts.some(isStale) ? [] : drafts.flatMap((draft) => findReply(draft) ?? []));
  const postHighlights = getPostHighlights(view, selectedReply, activeSentence);
  useLayoutEffect(() => onStateChange({ selected: selectedDraft?.id, open: drafts.map(({ id }) => id) }));
  useLayoutEffect(() => {
    // The sticky header's height depends on its badges. page.css keeps the caret below it.
    const header = actions.rootRef.current?.querySelector<HTMLElement>(".selected .reply-header");
    if (header) document.documentElement.style.setProperty("--draft-header-height", `${header.offsetHeight}px`);
  });

  const renderPostEditor = (field: "title" | "text", label: string, placeholder: string): VNode => (
    <Editor
      field={field}
      label={label}
      placeholder={placeholder}
      text={editing.post[field]}
      highlights={postHighlights[field]}
      scoredText={view?.[field]}
      onInput={(text) => editing.editText(field, text)}
      handlers={createPostHandlers(actions)}
    />
  );

  const renderDraftCard = (draft: Draft): VNode => {
    const reply = findReply(draft);
    const isSelected = draft === selectedDraft;
    return (
      <section
        key={draft.id}
        class={["reply draft card", isSelected && "selected", isStale(draft) && "stale"].filter(Boolean).join(" ")}
        aria-label={draft.id}
        tabIndex={-1}
        data-focus-fallback={isSelected ? "" : undefined}
        onFocusIn={() => actions.selectReply(draft.id)}
      >
        <div class="reply-header">
          <span class="reply-label">
            <b>{draft.id}</b>
            {reply && reply === best && <span class="best-badge">best so far</span>}
            {reply &&
              (isStale(draft) ? (
                <span class="stale-badge">score out of date</span>
              ) : (
                <ReplyBadges reply={reply} isTied={tied.has(reply)} />
              ))}
            {hasText(draft) && !hasPostText(post) && <span class="muted">needs a post to answer</span>}
          </span>
          <ReplyGauges reply={reply} />
          <button
            type="button"
            class="text-button remove-draft"
            aria-label={`Remove ${draft.id}`}
            onClick={() => editing.setDraftRemoved(draft.id, true)}
          >
            ×
          </button>
        </div>
        <div class="reply-text">
          <Editor
            field={draft.id}
            label={`Text of ${draft.id}`}
            placeholder="Write a reply. Its score follows your typing."
            text={draft.text}
            highlights={reply ? getReplyHighlights(reply, isSelected ? activeSentence : undefined) : []}
            scoredText={reply?.text}
            onInput={(text) => editing.editText(draft.id, text)}
            handlers={createReplyHandlers(actions, reply, isSelected)}
          />
          {reply && !isStale(draft) && <IgnoredList text={reply.text} ignored={reply.ignored} />}
        </div>
        {view && reply && !isStale(draft) && (
          <ReplyDetails postSentences={view.sentences} reply={reply} actions={actions} />
        )}
      </section>
    );
  };

  const postEditors = (
    <>
      <div class="post-title">{renderPostEditor("title", "Title of the post", "The view, in one line")}</div>
      <div class="post-body">{renderPostEditor("text", "Text of the post", "Paste the post that argues for it.")}</div>
      {view && <IgnoredList text={view.text} ignored={view.ignored} />}
    </>
  );
  return (
    <div class="write-tab" aria-busy={isPending}>
      {!hasPostText(post) && (
        <div class="welcome">
          <p>Paste someone's opinion to see where it is open to argument, then try replies against it.</p>
          <button type="button" class="primary" onClick={onLoadExample}>
            Start from an example
          </button>
        </div>
      )}
      <DiscussionLayout
        view={view}
        selection={selection}
        selectedReply={selectedReply}
        hasTie={tied.size > 0}
        post={postEditors}
        repliesHeading="Your drafts"
      >
        {drafts.map(renderDraftCard)}
        <button type="button" class="add-draft" data-focus-fallback onClick={editing.addDraft}>
          Add a draft
        </button>
        <RemovedDrafts editing={editing} />
      </DiscussionLayout>
      {errorMessage && <Notice isError text={errorMessage} action={{ label: "Try again", onClick: retry }} />}
    </div>
  );
}
