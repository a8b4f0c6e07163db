import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { PostSentence } from "../../model/results.ts";
import { isUnscorable } from "../comparison.ts";
import { formatPercent, formatPointChange } from "../format.ts";
import type { ReplyView } from "../view.ts";
import { getLinkedIndices, type Selection, type SentenceLocation } from "./selection.ts";

const MAX_LINKS_LISTED = 2;
/** The gap between the inspector and both the active sentence and the edge of the viewport. */
const MARGIN_PIXELS = 12;

interface SentenceInspectorProps {
  selection: Selection;
  postSentences: readonly PostSentence[];
  reply: ReplyView | undefined;
}

/** Each text is empty if the model does not give it, or if an edit has removed the sentence. */
function describeSentence(
  { side, index }: SentenceLocation,
  { postSentences, reply }: SentenceInspectorProps,
  hasLink: boolean,
): [valueText: string, linkText: string] {
  if (side === "post") {
    if (!postSentences[index]) return ["", ""];
    const { vulnerability } = postSentences[index];
    return [
      vulnerability === null ? "" : `Vulnerability ${formatPercent(vulnerability)}`,
      reply?.heatMap ? `${reply.comment} ${hasLink ? "answers it with:" : "leaves it alone."}` : "",
    ];
  }
  if (!reply?.sentences[index]) return ["", ""];
  const { quoted, effect } = reply.sentences[index];
  const noLinkText = quoted ? "A quotation." : "It answers no sentence of the post.";
  const linkText = hasLink ? `It ${quoted ? "quotes" : "answers"}:` : noLinkText;
  return [isUnscorable(reply) ? "" : `${formatPointChange(effect)} points of score`, reply.heatMap ? linkText : ""];
}

/** Puts `inspector` in the column of `sentence`, at the bottom or the top of the viewport, without covering it. */
function positionInspector(inspector: HTMLElement, sentence: Element): void {
  const column = (sentence.closest(".post-column, .reply-column") as Element).getBoundingClientRect();
  // The visual viewport excludes an on-screen keyboard.
  const { offsetTop, height } = visualViewport as VisualViewport;
  const { top, bottom } = sentence.getBoundingClientRect();
  const spaceAbove = top - offsetTop - 2 * MARGIN_PIXELS;
  const spaceBelow = offsetTop + height - bottom - 2 * MARGIN_PIXELS;
  const { style } = inspector;
  style.left = `${column.left + MARGIN_PIXELS / 2}px`;
  style.width = `${column.width - MARGIN_PIXELS}px`;
  const isBelow = spaceBelow >= Math.min(inspector.scrollHeight, spaceAbove);
  style.maxHeight = `${Math.max(0, isBelow ? spaceBelow : spaceAbove)}px`;
  style.top = `${offsetTop + (isBelow ? height - inspector.offsetHeight - MARGIN_PIXELS : MARGIN_PIXELS)}px`;
}

function InspectorCard(props: SentenceInspectorProps & { location: SentenceLocation }): VNode | null {
  const { location, selection, postSentences, reply } = props;
  const cardRef = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const updatePosition = (): void => {
      const sentence = selection.actions.findSentence(location);
      if (cardRef.current && sentence) positionInspector(cardRef.current, sentence);
    };
    updatePosition();
    const controller = new AbortController();
    addEventListener("scroll", updatePosition, { capture: true, signal: controller.signal });
    visualViewport?.addEventListener("resize", updatePosition, { signal: controller.signal });
    return () => controller.abort();
  });
  const linkedIndices = getLinkedIndices(location, reply);
  const [valueText, linkText] = describeSentence(location, props, linkedIndices.length > 0);
  if (!valueText && !linkText) return null;
  const [otherSide, otherSentences] =
    location.side === "post" ? (["reply", reply?.sentences] as const) : (["post", postSentences] as const);
  const omittedCount = linkedIndices.length - MAX_LINKS_LISTED;
  return (
    <div ref={cardRef} class={`inspector card${selection.isPinned ? " pinned" : ""}`}>
      <p>
        {valueText && <b>{valueText}</b>} <span class="muted">{linkText}</span>
      </p>
      {linkedIndices.slice(0, MAX_LINKS_LISTED).map((index) => (
        <button
          key={index}
          type="button"
          class="sentence-link"
          // It never takes the focus, whose loss would unpin the sentence and close the inspector.
          tabIndex={-1}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => selection.actions.revealSentence({ side: otherSide, index })}
        >
          <q>{otherSentences?.[index].text}</q>
        </button>
      ))}
      {omittedCount > 0 && <p class="muted">and {omittedCount} more</p>}
    </div>
  );
}

/** A live region with the active sentence's vulnerability or effect, and its linked sentences. */
export function SentenceInspector(props: SentenceInspectorProps): VNode {
  const location = props.selection.activeSentence;
  return <div role="status">{location && <InspectorCard {...props} location={location} />}</div>;
}
