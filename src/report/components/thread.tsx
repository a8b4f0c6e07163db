import type { VNode } from "preact";
import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { PostSentence } from "../../model/results.ts";
import { compareReplies, rankReplies } from "../comparison.ts";
import { formatCount, formatDeltaLabel } from "../format.ts";
import type { ParentComment } from "../thread-context.ts";
import type { DiscussionView, ReplyView, ThreadState } from "../view.ts";
import { HighlightedText, NavigableText } from "./highlighted-text.tsx";
import { getPostHighlights, getReplyHighlights } from "./highlights.ts";
import { DiscussionLayout } from "./layout.tsx";
import { Markdown } from "./markdown.tsx";
import { ReplyBadges, ReplyDetails, ReplyGauges } from "./reply-details.tsx";
import {
  createPostHandlers,
  createReplyHandlers,
  type SelectionActions,
  type SentenceLocation,
  useSelection,
} from "./selection.ts";

const MAX_PREVIEW_LENGTH = 200;
/** A longer parent comment starts collapsed. */
const MAX_EXPANDED_PARENT_LENGTH = 600;

/** A reply with what the rest of the thread says about it. */
interface ThreadEntry {
  reply: ReplyView;
  rank: number;
  isTied: boolean;
  parent?: ParentComment;
  isUnanswered: boolean;
}

function createEntries({ replies, context }: DiscussionView): ThreadEntry[] {
  const { tied } = compareReplies(replies);
  const parentsByChildId = new Map(context?.parents.flatMap((parent) => parent.childIds.map((id) => [id, parent])));
  const unansweredIds = new Set(context?.unansweredIds);
  return rankReplies(replies).map((reply, index) => ({
    reply,
    rank: index + 1,
    isTied: tied.has(reply),
    parent: parentsByChildId.get(reply.comment),
    isUnanswered: unansweredIds.has(reply.comment),
  }));
}

function describeOutcome({ reply: { delta }, isUnanswered }: ThreadEntry): string {
  return formatDeltaLabel(delta) || (isUnanswered ? "no outcome: the holder did not answer" : "no outcome recorded");
}

function describeParent({ id, author, isHolder }: ParentComment): string {
  if (isHolder) return `the holder (${id})`;
  return author ? `${author} (${id})` : id;
}

function ParentQuote({ parent, isLazy }: { parent: ParentComment; isLazy: boolean }): VNode {
  const [isOpen, setIsOpen] = useState(parent.text.length <= MAX_EXPANDED_PARENT_LENGTH);
  return (
    <details class="parent-comment" open={isOpen} onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary>
        In answer to {describeParent(parent)}
        <span class="preview">{parent.text.slice(0, MAX_PREVIEW_LENGTH)}</span>
      </summary>
      <div class="prose">{(isOpen || !isLazy) && <Markdown text={parent.text} highlights={[]} />}</div>
    </details>
  );
}

interface ReplyCardProps {
  entry: ThreadEntry;
  postSentences: readonly PostSentence[];
  isOpen: boolean;
  isLazy: boolean;
  isSelected: boolean;
  activeSentence: SentenceLocation | undefined;
  actions: SelectionActions;
  onToggle(replyId: string, isOpen: boolean): void;
}

function renderReplyCard(props: ReplyCardProps): VNode {
  const { entry, postSentences, isOpen, isLazy, isSelected, activeSentence, actions, onToggle } = props;
  const { reply, rank, isTied, parent } = entry;
  const position = parent
    ? `answers ${parent.isHolder ? "the holder" : parent.id}`
    : reply.depth > 1 && `depth ${reply.depth}`;
  return (
    <details
      class={`reply card${isSelected ? " selected" : ""}`}
      open={isOpen}
      onToggle={({ currentTarget }) => currentTarget.open !== isOpen && onToggle(reply.comment, currentTarget.open)}
    >
      <summary class="reply-header">
        <span class="rank">{rank}</span>
        <span class="reply-label">
          <b>{reply.comment}</b>
          <span class="muted">{[reply.author, position].filter(Boolean).join(" · ")}</span>
          <span class={reply.delta ? "delta-badge" : "outcome muted"}>{describeOutcome(entry)}</span>
          <ReplyBadges reply={reply} isTied={isTied} />
        </span>
        <ReplyGauges reply={reply} />
        <span class="preview">{reply.sentences.find(({ quoted }) => !quoted)?.text.slice(0, MAX_PREVIEW_LENGTH)}</span>
      </summary>
      {(isOpen || !isLazy) && (
        <div onFocusIn={() => actions.selectReply(reply.comment)}>
          {parent && <ParentQuote parent={parent} isLazy={isLazy} />}
          <div class="reply-text">
            <NavigableText handlers={createReplyHandlers(actions, reply, isSelected)}>
              <Markdown text={reply.text} highlights={getReplyHighlights(reply, activeSentence)} />
            </NavigableText>
          </div>
          <ReplyDetails postSentences={postSentences} reply={reply} actions={actions} />
        </div>
      )}
    </details>
  );
}

function ReplyCard(props: ReplyCardProps): VNode {
  // Memoized, because a thread can have thousands of replies and a pointer move changes at most two of them.
  return useMemo(() => renderReplyCard(props), Object.values(props));
}

interface ThreadProps {
  view: DiscussionView;
  initialState?: ThreadState;
  /** Render a reply's text only while it is expanded. A report renders all of them, to be readable without scripts. */
  isLazy?: boolean;
  onStateChange?(state: ThreadState): void;
}

/** A post and its replies in descending order of score. The HTML report and the Browse tab both render it. */
export function Thread({ view, initialState = {}, isLazy = false, onStateChange }: ThreadProps): VNode {
  const selection = useSelection(initialState.selected);
  const { selectedReplyId, activeSentence, actions } = selection;
  const entries = useMemo(() => createEntries(view), [view]);
  const deltaEntries = entries.filter(({ reply }) => reply.delta);
  const [deltasOnly, setDeltasOnly] = useState(Boolean(initialState.deltasOnly) && deltaEntries.length > 0);
  const visibleEntries = deltasOnly ? deltaEntries : entries;
  const findSelectedReply = (candidates: ThreadEntry[]): ReplyView | undefined =>
    (candidates.find(({ reply }) => reply.comment === selectedReplyId) ?? candidates.at(0))?.reply;
  const selectedReply = findSelectedReply(visibleEntries);
  const [openIds, setOpenIds] = useState(() => new Set(initialState.open ?? [selectedReply?.comment ?? []].flat()));

  const toggleReply = useCallback(
    (replyId: string, isOpen: boolean): void => {
      setOpenIds((ids) => new Set(isOpen ? [...ids, replyId] : [...ids].filter((id) => id !== replyId)));
      if (isOpen) actions.selectReply(replyId);
    },
    [actions],
  );
  const toggleDeltaFilter = (): void => {
    const nextReply = findSelectedReply(deltasOnly ? entries : deltaEntries);
    if (nextReply && nextReply !== selectedReply) toggleReply(nextReply.comment, true);
    setDeltasOnly(!deltasOnly);
  };
  useLayoutEffect(
    () => onStateChange?.({ selected: selectedReply?.comment, open: [...openIds], deltasOnly }),
    [onStateChange, selectedReply, openIds, deltasOnly],
  );

  const postHighlights = getPostHighlights(view, selectedReply, activeSentence);
  const post = (
    <NavigableText handlers={createPostHandlers(actions)}>
      {view.title && (
        <h3 class="post-title">
          <HighlightedText text={view.title} highlights={postHighlights.title} isNavigable />
        </h3>
      )}
      <Markdown text={view.text} highlights={postHighlights.text} />
    </NavigableText>
  );
  return (
    <DiscussionLayout
      view={view}
      selection={selection}
      selectedReply={selectedReply}
      hasTie={visibleEntries.some(({ isTied }) => isTied)}
      post={post}
      postId={view.discussion}
      repliesHeading={formatCount(entries.length, "reply", "replies")}
    >
      {entries.length === 0 && <p class="empty-state">No challenger has replied to this post.</p>}
      {deltaEntries.length > 0 && (
        <label class="delta-filter">
          <input type="checkbox" checked={deltasOnly} onChange={toggleDeltaFilter} /> Only the{" "}
          {deltaEntries.length === 1 ? "reply" : `${deltaEntries.length} replies`} that won a delta
        </label>
      )}
      {visibleEntries.map((entry) => (
        <ReplyCard
          key={entry.reply.comment}
          entry={entry}
          postSentences={view.sentences}
          isOpen={openIds.has(entry.reply.comment)}
          isLazy={isLazy}
          isSelected={entry.reply === selectedReply}
          activeSentence={entry.reply === selectedReply ? activeSentence : undefined}
          actions={actions}
          onToggle={toggleReply}
        />
      ))}
    </DiscussionLayout>
  );
}
