import type { RefObject } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ReplyView } from "../view.ts";

export type Side = "post" | "reply";

/** A sentence of the post or of the selected reply. */
export interface SentenceLocation {
  side: Side;
  index: number;
}

interface SelectionState {
  /** The reply whose links are highlighted in the post. */
  selectedReplyId?: string;
  /** The sentence under the mouse. It takes precedence over `pinned`. */
  hovered?: SentenceLocation;
  /** The sentence that was clicked, or that has the focus or the caret. */
  pinned?: SentenceLocation;
}

/** These keep their identity between renders. An undefined index means no sentence. */
export interface SelectionActions {
  /** The element that contains the post and the replies. */
  rootRef: RefObject<HTMLDivElement | null>;
  selectReply(replyId: string): void;
  hoverSentence(side: Side, index: number | undefined): void;
  pinSentence(side: Side, index: number | undefined): void;
  findSentence(location: SentenceLocation): HTMLElement | null | undefined;
  /** Pins a sentence and scrolls it into view. */
  revealSentence(location: SentenceLocation): void;
}

export interface Selection {
  selectedReplyId?: string;
  activeSentence?: SentenceLocation;
  isPinned: boolean;
  actions: SelectionActions;
}

const isSameLocation = (a: SentenceLocation | undefined, b: SentenceLocation | undefined): boolean =>
  a?.side === b?.side && a?.index === b?.index;

const toLocation = (side: Side, index: number | undefined): SentenceLocation | undefined =>
  index === undefined ? undefined : { side, index };

/** Whether `sentence` is in a post that scrolls beside the replies, so that it can be shown without leaving them. */
function isInSidePanel(sentence: Element): boolean {
  const postColumn = sentence.closest(".post-column");
  return postColumn !== null && getComputedStyle(postColumn).position === "sticky";
}

function scrollToSentence(sentence: Element): void {
  const post = sentence.closest(".post");
  if (!post || !isInSidePanel(sentence)) {
    sentence.closest("details")?.toggleAttribute("open", true);
    sentence.scrollIntoView({ block: "center" });
    return;
  }
  // Scroll the post first, because scrolling the window would move the reply too.
  const postRect = post.getBoundingClientRect();
  const [visibleTop, visibleBottom] = [Math.max(0, postRect.top), Math.min(innerHeight, postRect.bottom)];
  const isVisible = ({ top, bottom }: DOMRect): boolean => top >= visibleTop && bottom <= visibleBottom;
  const rect = sentence.getBoundingClientRect();
  if (isVisible(rect)) return;
  post.scrollTop += (rect.top + rect.bottom - visibleTop - visibleBottom) / 2;
  if (!isVisible(sentence.getBoundingClientRect())) sentence.scrollIntoView({ block: "nearest" });
}

/** Tracks the selected reply and the active sentence. Escape, a click elsewhere or a loss of focus unpins a sentence. */
export function useSelection(initialReplyId?: string): Selection {
  const [state, setState] = useState<SelectionState>({ selectedReplyId: initialReplyId });
  const rootRef = useRef<HTMLDivElement>(null);
  const actions = useMemo((): SelectionActions => {
    const updateState = (getChanges: (previous: SelectionState) => SelectionState): void =>
      setState((previous) => {
        const next = { ...previous, ...getChanges(previous) };
        const isUnchanged =
          next.selectedReplyId === previous.selectedReplyId &&
          isSameLocation(next.hovered, previous.hovered) &&
          isSameLocation(next.pinned, previous.pinned);
        // Returning the same object avoids a render on every pointer move.
        return isUnchanged ? previous : next;
      });
    return {
      rootRef,
      selectReply: (selectedReplyId) => updateState(() => ({ selectedReplyId })),
      hoverSentence(side, index) {
        const hovered = toLocation(side, index);
        updateState(({ pinned }) => ({ hovered: isSameLocation(hovered, pinned) ? undefined : hovered }));
      },
      pinSentence: (side, index) => updateState(() => ({ pinned: toLocation(side, index), hovered: undefined })),
      findSentence: ({ side, index }) =>
        rootRef.current?.querySelector(`${side === "post" ? ".post" : ".reply.selected"} [data-sentence="${index}"]`),
      revealSentence(location) {
        const sentence = actions.findSentence(location);
        if (sentence) scrollToSentence(sentence);
        actions.pinSentence(location.side, location.index);
      },
    };
  }, []);
  useEffect(() => {
    const controller = new AbortController();
    const unpinSentence = (event: Event): void => {
      if (event instanceof KeyboardEvent && event.key !== "Escape") return;
      if (!(event.target instanceof Element && event.target.closest(".inspector")))
        actions.pinSentence("post", undefined);
    };
    for (const type of ["keydown", "pointerdown", "focusout"])
      addEventListener(type, unpinSentence, { signal: controller.signal });
    return () => controller.abort();
  }, [actions]);
  const { selectedReplyId, hovered, pinned } = state;
  return { selectedReplyId, activeSentence: hovered ?? pinned, isPinned: !hovered, actions };
}

/** Returns the indices of the sentences on the other side that address a sentence or are addressed by it. */
export function getLinkedIndices({ side, index }: SentenceLocation, reply: ReplyView | undefined): number[] {
  if (!reply) return [];
  if (side === "post") return reply.addressed.find(({ sentence }) => sentence === index)?.by ?? [];
  return reply.addressed.filter(({ by }) => by.includes(index)).map(({ sentence }) => sentence);
}

/** The event handlers of one text. Each receives a sentence index, or undefined for no sentence. */
export interface SentenceHandlers {
  onHover(index: number | undefined): void;
  onPin(index: number | undefined): void;
  /** Handles a click or Enter: pins the sentence, and scrolls the post to the sentence that it addresses. */
  onFollowLink(index: number | undefined): void;
}

export function createPostHandlers({ hoverSentence, pinSentence }: SelectionActions): SentenceHandlers {
  const onPin = (index: number | undefined): void => pinSentence("post", index);
  return { onHover: (index) => hoverSentence("post", index), onPin, onFollowLink: onPin };
}

/** The mouse alone never selects a reply, so the post's marks stay with the reply that is being read or written. */
export function createReplyHandlers(
  actions: SelectionActions,
  reply: ReplyView | undefined,
  isSelected: boolean,
): SentenceHandlers {
  const onPin = (index: number | undefined): void => actions.pinSentence("reply", index);
  return {
    onHover: (index) => isSelected && actions.hoverSentence("reply", index),
    onPin,
    onFollowLink(index) {
      onPin(index);
      const [postIndex] = index === undefined ? [] : getLinkedIndices({ side: "reply", index }, reply);
      const postSentence = postIndex !== undefined && actions.findSentence({ side: "post", index: postIndex });
      // In a single column, the inspector quotes the sentence and links to it instead.
      if (postSentence && isInSidePanel(postSentence)) scrollToSentence(postSentence);
    },
  };
}
