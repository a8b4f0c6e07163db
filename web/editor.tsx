import type { VNode } from "preact";
import { getSentenceIndex, HighlightedText } from "../src/report/components/highlighted-text.tsx";
import type { Highlight } from "../src/report/components/highlights.ts";
import type { SentenceHandlers } from "../src/report/components/selection.ts";
import { remapRanges } from "./text-edit.ts";

const NAVIGATION_KEY = /^(Arrow|Home|End|Page)/;

interface EditorProps {
  /** The textarea's `name`. */
  field: string;
  label: string;
  placeholder: string;
  text: string;
  highlights: readonly Highlight[];
  /** The text that the offsets in `highlights` refer to. It differs from `text` while a request is pending. */
  scoredText: string | undefined;
  onInput(text: string): void;
  handlers: SentenceHandlers;
}

/** A transparent textarea over a copy of its text. The copy renders the highlights and determines the height. */
export function Editor({
  field,
  label,
  placeholder,
  text,
  highlights,
  scoredText = "",
  onInput,
  handlers,
}: EditorProps): VNode {
  const currentHighlights = remapRanges(highlights, scoredText, text);
  const getIndexAtCaret = ({ selectionStart: caretOffset }: HTMLTextAreaElement): number | undefined =>
    currentHighlights
      .filter((highlight) => "sentenceIndex" in highlight)
      .find(({ start, end }) => start <= caretOffset && caretOffset <= end)?.sentenceIndex;
  const hoverAtPointer = ({ clientX, clientY, pointerType }: PointerEvent): void => {
    if (pointerType !== "mouse") return;
    const span = document.elementsFromPoint(clientX, clientY).find((element) => element.matches(".sentence"));
    handlers.onHover(getSentenceIndex(span));
  };
  return (
    <div class="editor">
      <div class="prose" aria-hidden="true">
        <HighlightedText text={`${text}\n`} highlights={currentHighlights} />
      </div>
      <textarea
        class="prose"
        name={field}
        aria-label={label}
        placeholder={placeholder}
        rows={1}
        value={text}
        onInput={({ currentTarget }) => {
          handlers.onPin(undefined);
          onInput(currentTarget.value);
        }}
        onKeyUp={({ key, currentTarget }) =>
          NAVIGATION_KEY.test(key) && handlers.onFollowLink(getIndexAtCaret(currentTarget))
        }
        onClick={({ currentTarget }) => handlers.onFollowLink(getIndexAtCaret(currentTarget))}
        onPointerMove={hoverAtPointer}
        onPointerLeave={() => handlers.onHover(undefined)}
      />
    </div>
  );
}
