/**
 * Why a model does not read a span. Edit removal gives the first four: an edit, a statement of the outcome, the
 * forum's boilerplate, and a deletion marker. Deduplication gives the rest: a block quote, an unmarked copy of the
 * post, and a repeated sentence.
 */
export const IGNORE_REASONS = ["edit", "outcome", "boilerplate", "deleted", "quote", "copy", "repeat"] as const;

/** The offsets refer to the original Markdown. */
export interface IgnoredSpan {
  reason: (typeof IGNORE_REASONS)[number];
  start: number;
  end: number;
}

/**
 * Merges two ordered lists of spans of `text` into one without overlaps. A span of `outerSpans` is split around the
 * spans of `innerSpans` that it contains. The resulting spans are trimmed of whitespace, and blank ones are omitted.
 */
export function mergeSpans(text: string, innerSpans: IgnoredSpan[], outerSpans: IgnoredSpan[]): IgnoredSpan[] {
  const spans: IgnoredSpan[] = [];
  const appendTrimmed = (reason: IgnoredSpan["reason"], start: number, end: number): void => {
    const content = text.slice(start, end).trimStart();
    const trimmedStart = end - content.length;
    if (content) spans.push({ reason, start: trimmedStart, end: trimmedStart + content.trimEnd().length });
  };
  let innerIndex = 0;
  for (const { reason, start, end } of outerSpans) {
    let offset = start;
    for (; innerIndex < innerSpans.length && innerSpans[innerIndex].start < end; innerIndex++) {
      const innerSpan = innerSpans[innerIndex];
      appendTrimmed(reason, offset, innerSpan.start);
      spans.push(innerSpan);
      offset = Math.max(offset, innerSpan.end);
    }
    appendTrimmed(reason, offset, end);
  }
  return spans.concat(innerSpans.slice(innerIndex));
}
