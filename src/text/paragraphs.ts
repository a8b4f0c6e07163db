// Splits Markdown source into the paragraphs that edit removal retains or removes.
import { containsLetteredItem, findEditLabel, mayContainEditLabel } from "./edit-labels.ts";
import { isWrappedLine, QUOTE_PREFIX } from "./lines.ts";
import { isOutcomeStatement, mayContainOutcome, type TextKind } from "./outcomes.ts";

const CODE =
  /^ {0,3}(?:```[^`\n]*\n[\s\S]*?^ {0,3}```|~~~[^~\n]*\n[\s\S]*?^ {0,3}~~~)|`[^`\n]{1,300}`|^(?: {4}|\t)(?![\s*_]{0,20}edit\b).*/gim;
const SENTENCE_SEPARATOR = /(?<=[.!?][*_)"”]{0,3}|~~)(?<!\b[A-Z]\.) +/g;

/** A non-blank line, joined with the lines that it was hard-wrapped onto. */
export interface Paragraph {
  text: string;
  start: number;
  end: number;
  /** The offset in `text` of the first edit label, or -1. */
  labelOffset: number;
  /** The offset in `text` of the first statement of the outcome, or -1. */
  outcomeOffset: number;
}

/** Overwrites code with placeholders of the same length, because a key such as `update:` is not a label. */
export function maskCode(text: string): string {
  return text.replace(CODE, (code) => code.replace(/\S/g, "x"));
}

/** Splits Markdown source after terminal punctuation. The parts concatenate to `text`. */
export function splitAtSentenceStarts(text: string): string[] {
  let start = 0;
  const ends = Array.from(text.matchAll(SENTENCE_SEPARATOR), (match) => match.index + match[0].length);
  return [...ends, text.length].map((end) => {
    const sentence = text.slice(start, end);
    start = end;
    return sentence;
  });
}

function findOutcomeStatement(text: string, kind: TextKind): number {
  if (!mayContainOutcome(text, kind)) return -1;
  let offset = 0;
  for (const sentence of splitAtSentenceStarts(text)) {
    if (isOutcomeStatement(sentence, kind)) return offset;
    offset += sentence.length;
  }
  return -1;
}

export function splitParagraphs(text: string, kind: TextKind): Paragraph[] {
  const mayHaveLabel = mayContainEditLabel(text);
  const maskedText = mayHaveLabel ? maskCode(text) : text;
  const allowAbbreviation = mayHaveLabel && !containsLetteredItem(maskedText);
  const paragraphs: Paragraph[] = [];
  let previousLine = "";
  for (const { 0: line, index: start } of maskedText.matchAll(/[^\r\n]+/g)) {
    if (!line.trim()) continue;
    const previous = paragraphs.at(-1);
    const end = start + line.length;
    const quotePrefixLength = QUOTE_PREFIX.exec(line)?.[0].length ?? 0;
    let labelOffset = mayHaveLabel ? findEditLabel(line.slice(quotePrefixLength), allowAbbreviation) : -1;
    if (labelOffset > 0) labelOffset += quotePrefixLength;
    const isAdjacent = previous !== undefined && /^(?:\r\n|\r|\n)$/.test(text.slice(previous.end, start));
    // A sentence that is wrapped before the word "edit" has no colon after that word.
    const isWrapped = isAdjacent && isWrappedLine(previousLine, line) && !/^e(?:dit|ta)? ?\d?:/.test(line);
    if (isWrapped) {
      if (previous.labelOffset < 0 && labelOffset > 0) previous.labelOffset = start - previous.start + labelOffset;
      previous.end = end;
    } else paragraphs.push({ text: "", start, end, labelOffset, outcomeOffset: -1 });
    previousLine = line;
  }
  for (const paragraph of paragraphs) {
    paragraph.text = text.slice(paragraph.start, paragraph.end).replace(/[\r\n]/g, " ");
    paragraph.outcomeOffset = findOutcomeStatement(paragraph.text, kind);
  }
  return paragraphs;
}
