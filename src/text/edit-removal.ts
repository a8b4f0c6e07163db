import { findEdits } from "./edit-extent.ts";
import { type IgnoredSpan, mergeSpans } from "./ignored-spans.ts";
import { HORIZONTAL_RULE, QUOTE_MARKER } from "./lines.ts";
import type { TextKind } from "./outcomes.ts";
import { applyReplacements, findReplacements, type MappedText, type Replacement } from "./rewrite.ts";

export type { TextKind };

export interface EditOptions {
  /** Retain the edits that authors added after posting, as the paper does. Edits often leak the label. */
  keepEdits?: boolean;
}

export interface StrippedText extends MappedText {
  /** The removed spans of the source text. They are ordered and do not overlap. */
  ignored: IgnoredSpan[];
}

/** A removal can move another edit label to the start of a line, so the rules are repeated up to this many times. */
const MAX_PASSES = 5;
/** How many characters before a boilerplate match are searched for `BOILERPLATE_PREFIX`. */
const MAX_BOILERPLATE_PREFIX_LENGTH = 500;

const FOOTER =
  "(?:Hello,? {1,2}users of CMV!|This is a footnote from (?:the CMV|your) moderators)(?:[^]{0,1500}?Happy CMVing![*_]{0,3}|.*)";
const TEMPLATE = "Please leave the footnote below(?:.{0,200}?Thank you![*_]{0,3}|.*)";
const BOILERPLATE = new RegExp(`${FOOTER}|${TEMPLATE}`, "g");
/** The horizontal rule, quote marker and emphasis that precede boilerplate. */
const BOILERPLATE_PREFIX = new RegExp(
  String.raw`(?:^${HORIZONTAL_RULE}\s{1,20}|_{3,20}\s{0,20})?${QUOTE_MARKER}?[ \t*_]{0,10}(?![^])`,
  "m",
);

function findBoilerplate(text: string): IgnoredSpan[] {
  if (!text.includes("CMV") && !text.includes("footnote")) return [];
  let previousEnd = 0;
  return findReplacements(text, BOILERPLATE).map(({ start, end }) => {
    const searchStart = Math.max(previousEnd, start - MAX_BOILERPLATE_PREFIX_LENGTH);
    previousEnd = end;
    return {
      reason: "boilerplate",
      start: searchStart + text.slice(searchStart, start).search(BOILERPLATE_PREFIX),
      end,
    };
  });
}

/** Finds leading blank lines and trailing whitespace. The first line's indentation is significant in Markdown. */
function findOuterWhitespace(text: string): Replacement[] {
  const firstLineStart = text.slice(0, Math.max(0, text.search(/\S/))).lastIndexOf("\n") + 1;
  return [
    { start: 0, end: firstLineStart },
    { start: text.trimEnd().length, end: text.length },
  ];
}

/** Removes the forum's boilerplate from `source` and, unless `keepEdits` is set, its author's edits. */
export function stripEdits(source: string, kind: TextKind, { keepEdits }: EditOptions = {}): StrippedText {
  const rules = keepEdits ? [findBoilerplate] : [findBoilerplate, findEdits];
  const steps: MappedText[] = [];
  const mapStartOffset = (start: number): number =>
    steps.reduceRight((offset, step) => step.mapStartOffset(offset), start);
  const mapEndOffset = (end: number): number => steps.reduceRight((offset, step) => step.mapEndOffset(offset), end);
  let text = source;
  let ignored: IgnoredSpan[] = [];
  const removeRanges = (ranges: Replacement[]): void => {
    const step = applyReplacements(text, ranges);
    steps.push(step);
    text = step.text;
  };
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const previousStepCount = steps.length;
    for (const findSpans of rules) {
      const spans = findSpans(text, kind);
      if (spans.length === 0) continue;
      const sourceSpans = spans.map(({ reason, start, end }) => ({
        reason,
        start: mapStartOffset(start),
        end: mapEndOffset(end),
      }));
      ignored = mergeSpans(source, ignored, sourceSpans);
      removeRanges(spans);
    }
    if (steps.length === previousStepCount) break;
  }
  if (steps.length > 0) removeRanges(findOuterWhitespace(text));
  return { text, mapStartOffset, mapEndOffset, ignored };
}
