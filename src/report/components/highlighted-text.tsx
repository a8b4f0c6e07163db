import type { ComponentChildren, VNode } from "preact";
import { IGNORE_REASON_TEXTS } from "../reasons.ts";
import type { Highlight } from "./highlights.ts";
import type { SentenceHandlers } from "./selection.ts";

/** Text with its range in the source. It can be split only if it is as long as that range, which an entity is not. */
interface Run {
  text: string;
  start: number;
  end: number;
}

/** Returns the sentence index of an element in a highlighted sentence, or undefined for any other target. */
export function getSentenceIndex(target: EventTarget | null | undefined): number | undefined {
  const attribute = (target as Element | null)?.closest<HTMLElement>("[data-sentence]")?.dataset.sentence;
  return attribute === undefined ? undefined : Number(attribute);
}

/** Wraps the runs of one text in a span for each highlight. It must receive the runs in source order. */
export class Highlighter {
  readonly #highlights: readonly Highlight[];
  /** Whether the text is read-only. Its sentences are then focusable, and its ignored spans have a visible label. */
  readonly #isNavigable: boolean;
  #index = 0;
  #hasTabStop = false;

  constructor(highlights: readonly Highlight[], isNavigable: boolean) {
    this.#highlights = highlights;
    this.#isNavigable = isNavigable;
  }

  renderRuns<StyledRun extends Run>(
    runs: readonly StyledRun[],
    renderText: (text: string, run: StyledRun) => ComponentChildren = (text) => text,
  ): ComponentChildren[] {
    const groups: { highlight?: Highlight; children: ComponentChildren[] }[] = [];
    for (const run of runs) {
      const isSplittable = run.text.length === run.end - run.start;
      let offset = run.start;
      do {
        while (this.#highlights[this.#index]?.end <= offset) this.#index++;
        const next = this.#highlights.at(this.#index);
        const highlight = next && next.start <= offset ? next : undefined;
        const end = isSplittable ? Math.min(run.end, highlight?.end ?? next?.start ?? run.end) : run.end;
        if (groups.length === 0 || groups.at(-1)?.highlight !== highlight) groups.push({ highlight, children: [] });
        const text = isSplittable ? run.text.slice(offset - run.start, end - run.start) : run.text;
        groups.at(-1)?.children.push(renderText(text, run));
        offset = end;
      } while (offset < run.end);
    }
    return groups.map(({ highlight, children }) => (highlight ? this.#renderSpan(highlight, children) : children));
  }

  #renderSpan(highlight: Highlight, children: ComponentChildren): VNode {
    if ("reason" in highlight) {
      return (
        <>
          <span class="ignored">{children}</span>
          {this.#isNavigable && <small class="ignored-label">not read: {IGNORE_REASON_TEXTS[highlight.reason]}</small>}
        </>
      );
    }
    const { sentenceIndex, variant, intensity, hasLink, state } = highlight;
    const tabIndex = this.#hasTabStop ? -1 : 0;
    this.#hasTabStop = true;
    return (
      <span
        class={["sentence", variant, hasLink && "has-link", state].filter(Boolean).join(" ")}
        style={{ "--intensity": intensity.toFixed(2) }}
        data-sentence={sentenceIndex}
        tabIndex={this.#isNavigable ? tabIndex : undefined}
      >
        {children}
      </span>
    );
  }
}

export interface TextProps {
  text: string;
  highlights: readonly Highlight[];
}

/** Renders every character of `text`, with a span for each highlight. */
export function HighlightedText({
  text,
  highlights,
  isNavigable = false,
}: TextProps & { isNavigable?: boolean }): VNode {
  return <>{new Highlighter(highlights, isNavigable).renderRuns([{ text, start: 0, end: text.length }])}</>;
}

const STEP_BY_KEY: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** Handles the events of the read-only sentences in it. They are one tab stop, and the arrow keys move between them. */
export function NavigableText({
  handlers,
  children,
}: {
  handlers: SentenceHandlers;
  children: ComponentChildren;
}): VNode {
  const handleKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") handlers.onFollowLink(getSentenceIndex(event.target));
    if (!STEP_BY_KEY[event.key] || event.altKey || event.metaKey) return;
    const spans = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("[data-sentence]")];
    const adjacentSpan = spans[spans.indexOf(event.target as HTMLElement) + STEP_BY_KEY[event.key]];
    if (!adjacentSpan) return;
    event.preventDefault();
    adjacentSpan.focus();
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the events are delegated from its focusable sentences
    <div
      class="prose"
      onPointerMove={({ target, pointerType }) => pointerType === "mouse" && handlers.onHover(getSentenceIndex(target))}
      onPointerLeave={() => handlers.onHover(undefined)}
      onFocusIn={({ target }) => handlers.onPin(getSentenceIndex(target))}
      onClick={({ target }) => handlers.onFollowLink(getSentenceIndex(target))}
      onKeyDown={handleKeyDown}
    >
      {children}
    </div>
  );
}
