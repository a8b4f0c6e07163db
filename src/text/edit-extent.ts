// Decides where each edit ends. A label marks only its start, and the argument may continue after it.
import { findBracketedEdits, isLabelOnly, mayContainEditLabel, measureCopyEdit } from "./edit-labels.ts";
import type { IgnoredSpan } from "./ignored-spans.ts";
import { HORIZONTAL_RULE, QUOTE_PREFIX } from "./lines.ts";
import {
  isOutcomeStatement,
  mayContainOutcome,
  mentionsDiscussion,
  mentionsOutcome,
  type TextKind,
} from "./outcomes.ts";
import { maskCode, type Paragraph, splitAtSentenceStarts, splitParagraphs } from "./paragraphs.ts";

// Lengths are in UTF-16 code units. They were chosen by reading the edits in the training corpora.
/** Text shorter than this, such as a greeting, is not the body if `MIN_BODY_RATIO` times as much follows the edit. */
const MIN_BODY_LENGTH = 60;
const MIN_BODY_RATIO = 5;
/** An edit up to this long that does not mention the discussion is a correction, which has a single paragraph. */
const MAX_CORRECTION_LENGTH = 100;
/** Text up to this long, between an edit and the next edit or the end, is a remark that belongs to the edit. */
const MAX_REMARK_LENGTH = 200;
/** A longer paragraph is likely to contain a cue such as "the discussion" by chance. */
const MAX_CONTINUATION_LENGTH = 500;
/** How many paragraphs after an edit are searched for one that continues it. */
const LOOKAHEAD_PARAGRAPH_COUNT = 2;

const RULE_LINE = new RegExp(`^${HORIZONTAL_RULE}$`);
const LIST_ITEM = /^[ \t*_~#(]{0,8}(?:(\d{1,2})|[a-z])[.)](?!\d|\w\.)|^[ \t~]{0,8}(?:[*+] |[-•](?!-))/;
const BODY_HEADING =
  /^\W{0,20}(?:(?:my|the) )?original(?:(?: (?:post|text|comment|reply|view|submission|cmv))(?: (?:is )?(?:below|follows))?[*_ ]{0,4}(?::|\W{0,20}$)|\W{0,20}$)/i;
/** The request with which a post's body conventionally ends. */
const CLOSING_REQUEST = /(?:^|[.!?,] |please |so )[*_]{0,3}(?:cmv|change my (?:view|mind))\W{0,12}$/i;

const getItemNumber = ({ text }: Paragraph): number => Number(LIST_ITEM.exec(text)?.[1] ?? Number.NaN);
const isItem = (paragraph?: Paragraph): boolean => paragraph !== undefined && LIST_ITEM.test(paragraph.text);
const isRule = ({ text }: Paragraph): boolean => RULE_LINE.test(text);
const endsWithColon = (text: string): boolean => /:\W{0,6}$/.test(text);

/** The start of an edit, and the paragraphs that may continue it. */
interface Edit {
  /** The index of the edit's first paragraph. */
  index: number;
  /** The part of that paragraph that belongs to the edit. */
  text: string;
  /** False for an unlabelled statement of the outcome. */
  isLabelled: boolean;
  /** Whether the previous paragraph belongs to another edit. */
  followsEdit: boolean;
  /** The following paragraphs, up to the next edit or to where the body visibly resumes. */
  section: Paragraph[];
}

/** Counts the paragraphs of the section that the edit introduces, or that continue its subject. */
function countAttachedParagraphs({ text, section }: Edit): number {
  const includeList = (count: number): number => {
    while (count < section.length && (isItem(section[count]) || QUOTE_PREFIX.test(section[count].text))) count++;
    return count;
  };
  const isHeading = isLabelOnly(text) || endsWithColon(text);
  let count = isHeading ? includeList(section.findIndex((paragraph) => !isRule(paragraph)) + 1) : 0;
  for (let i = count; i < Math.min(section.length, count + LOOKAHEAD_PARAGRAPH_COUNT) && !isRule(section[i]); i++) {
    const paragraph = section[i];
    if (i < count) continue;
    if (paragraph.outcomeOffset < 0 && paragraph.text.length > MAX_CONTINUATION_LENGTH) break;
    if (paragraph.outcomeOffset < 0 && !mentionsDiscussion(paragraph.text)) continue;
    count = endsWithColon(paragraph.text) ? includeList(i + 1) : i + 1;
  }
  return count;
}

function revealsOutcome({ text, isLabelled, section }: Edit, attachedCount: number): boolean {
  const attachedTexts = section.slice(0, attachedCount).map((paragraph) => paragraph.text);
  return !isLabelled || [text, ...attachedTexts].some(mentionsOutcome);
}

/** Returns the length of the statement of the outcome that `text` starts with, excluding the argument after it. */
function measureInterjection(text: string): number {
  const [statement, ...sentences] = splitAtSentenceStarts(text);
  const clause = statement.slice(0, statement.indexOf(", ") + ", ".length);
  if (statement.length - clause.length > MIN_BODY_LENGTH && isOutcomeStatement(clause, "comment")) return clause.length;
  const argumentIndex = sentences.findIndex((sentence) => !mentionsDiscussion(sentence));
  return argumentIndex < 0 ? text.length : statement.length + sentences.slice(0, argumentIndex).join("").length;
}

/** Finds the edits of one text in a single pass over its paragraphs. */
class EditScanner {
  readonly #paragraphs: Paragraph[];
  readonly #kind: TextKind;
  /** The index of the first heading such as "Original post:", or -1. */
  readonly #bodyHeadingIndex: number;
  /** The length of the text that has been retained so far. */
  #bodyLength = 0;
  /** The number of the last retained item of a numbered list, or NaN. */
  #itemNumber = Number.NaN;

  constructor(text: string, kind: TextKind) {
    this.#paragraphs = splitParagraphs(text, kind);
    this.#kind = kind;
    this.#bodyHeadingIndex = this.#paragraphs.findIndex((paragraph) => BODY_HEADING.test(paragraph.text));
  }

  findSpans(): IgnoredSpan[] {
    const spans: IgnoredSpan[] = [];
    for (let index = 0; index < this.#paragraphs.length; index++) {
      const paragraph = this.#paragraphs[index];
      const { labelOffset, outcomeOffset } = paragraph;
      const isLabelled = labelOffset >= 0 && (outcomeOffset < 0 || labelOffset <= outcomeOffset);
      const offset = isLabelled ? labelOffset : outcomeOffset;
      if (offset !== 0 && !isRule(paragraph)) {
        this.#bodyLength += offset < 0 ? paragraph.text.length : offset;
        this.#itemNumber = getItemNumber(paragraph) || this.#itemNumber;
      }
      if (offset < 0) continue;

      const start = paragraph.start + offset;
      const text = paragraph.text.slice(offset);
      const inlineLength = this.#measureInlineEdit(index, text, isLabelled);
      if (inlineLength === 0) {
        const followsEdit = index > 0 && spans.at(-1)?.end === this.#paragraphs[index - 1].end;
        const edit = { index, text, isLabelled, followsEdit, section: this.#getSection(index, isLabelled) };
        index += this.#precedesBody(index) ? this.#countLeadingParagraphs(edit) : this.#countTrailingParagraphs(edit);
      }
      const end = inlineLength > 0 ? start + inlineLength : this.#paragraphs[index].end;
      spans.push({ reason: isLabelled ? "edit" : "outcome", start, end });
    }
    return spans;
  }

  /** The length of the text after paragraph `index`, up to and including paragraph `lastIndex`. */
  #measureAfter(index: number, lastIndex = this.#paragraphs.length - 1): number {
    return this.#paragraphs[lastIndex].end - this.#paragraphs[index].end;
  }

  #precedesBody(index: number): boolean {
    if (this.#bodyLength === 0 || this.#bodyLength >= MIN_BODY_LENGTH) return this.#bodyLength === 0;
    return this.#measureAfter(index) > Math.max(MIN_BODY_RATIO * this.#bodyLength, MAX_REMARK_LENGTH);
  }

  /** Returns the length of an edit that cannot extend past its paragraph, or 0 for any other edit. */
  #measureInlineEdit(index: number, text: string, isLabelled: boolean): number {
    const paragraph = this.#paragraphs[index];
    const isMidParagraph = text.length < paragraph.text.length;
    if (!isLabelled && this.#kind === "comment" && (isMidParagraph || this.#precedesBody(index))) {
      return measureInterjection(text);
    }
    const copyEditLength = isLabelled && !mentionsDiscussion(text) ? measureCopyEdit(text) : 0;
    if (copyEditLength > 0) return copyEditLength;
    const isBetweenItems = isItem(paragraph) && isItem(this.#paragraphs[index + 1]);
    const isFootnote = isLabelOnly(text) && !endsWithColon(text);
    const isInline = isMidParagraph && (isBetweenItems || isFootnote || !isLabelled);
    return isInline || QUOTE_PREFIX.test(paragraph.text) ? text.length : 0;
  }

  #getSection(index: number, isLabelled: boolean): Paragraph[] {
    let expectedNumber = this.#itemNumber + 1;
    let endIndex = index + 1;
    for (; endIndex < this.#paragraphs.length; endIndex++) {
      const paragraph = this.#paragraphs[endIndex];
      if (paragraph.labelOffset >= 0 || (!isLabelled && paragraph.outcomeOffset >= 0)) break;
      const itemNumber = getItemNumber(paragraph);
      // The edit has a numbered list of its own.
      if (itemNumber === 1) expectedNumber = Number.NaN;
      if (itemNumber === expectedNumber || BODY_HEADING.test(paragraph.text)) break;
    }
    return this.#paragraphs.slice(index + 1, endIndex);
  }

  /** Counts the paragraphs of the section that belong to an edit that precedes the body. */
  #countLeadingParagraphs(edit: Edit): number {
    const { index, section } = edit;
    if (this.#bodyHeadingIndex > index) return this.#bodyHeadingIndex - index - 1;

    const lastIndex = index + section.length;
    const attachedCount = countAttachedParagraphs(edit);
    const ruleIndex = section.findIndex((paragraph, i) => i >= attachedCount && isRule(paragraph));
    const unattached = ruleIndex < 0 ? undefined : section.slice(attachedCount, ruleIndex);
    if (unattached?.every(({ text }) => text.length <= MAX_CONTINUATION_LENGTH)) {
      const followingLength = this.#measureAfter(index + 1 + ruleIndex);
      const isNear = unattached.length < (mentionsDiscussion(edit.text) ? LOOKAHEAD_PARAGRAPH_COUNT : 1);
      const isBeforeBody = MIN_BODY_RATIO * followingLength > this.#measureAfter(index, index + 1 + ruleIndex);
      if (isBeforeBody && (isNear || revealsOutcome(edit, attachedCount))) return ruleIndex + 1;
    }
    const isRemark = this.#measureAfter(index, lastIndex) <= MAX_REMARK_LENGTH;
    if (isRemark && this.#measureAfter(lastIndex) > MIN_BODY_RATIO * MAX_REMARK_LENGTH) return section.length;
    // The last paragraph of the text is the body, unless it mentions the discussion.
    const takesBody = attachedCount > 0 && index + attachedCount === this.#paragraphs.length - 1;
    return attachedCount - Number(takesBody && !mentionsDiscussion(section[attachedCount - 1].text));
  }

  /** Counts the paragraphs of the section that belong to an edit that follows at least a part of the body. */
  #countTrailingParagraphs(edit: Edit): number {
    const { index, text, isLabelled, followsEdit, section } = edit;
    const attachedCount = countAttachedParagraphs(edit);
    const sectionLength = this.#measureAfter(index, index + section.length);
    const isReaction = !isLabelled || attachedCount > 0 || mentionsDiscussion(text);
    if (isLabelled && (revealsOutcome(edit, attachedCount) || isLabelOnly(text))) return section.length;
    if (isReaction && sectionLength <= MAX_REMARK_LENGTH) return section.length;
    if (this.#kind === "comment" && isLabelled) return attachedCount;

    // Holders mostly append their edits, and paraphrase the replies in them. So in a post, a section that is not much
    // longer than the body belongs to the edit, unless the body's list or closing request continues in it.
    if (isReaction || section.some(({ outcomeOffset }) => outcomeOffset >= 0)) {
      const maxLength = 2 * Math.max(this.#bodyLength, MAX_CONTINUATION_LENGTH);
      return sectionLength <= maxLength ? section.length : attachedCount;
    }
    const continuesList = isItem(this.#paragraphs[index - 1]) && isItem(section.at(0));
    const isClosed = section.some((paragraph) => CLOSING_REQUEST.test(paragraph.text));
    const isCorrection = text.length <= MAX_CORRECTION_LENGTH && !followsEdit;
    return continuesList || isClosed || isCorrection || sectionLength > this.#bodyLength ? 0 : section.length;
  }
}

/**
 * Finds, in order, the edits that are enclosed in brackets. If there are none, finds the labelled edits and the
 * unlabelled statements of the outcome.
 */
export function findEdits(text: string, kind: TextKind): IgnoredSpan[] {
  const mayHaveLabel = mayContainEditLabel(text);
  const ranges = mayHaveLabel ? findBracketedEdits(maskCode(text)) : [];
  if (ranges.length > 0) return ranges.map(({ start, end }) => ({ reason: "edit", start, end }));
  return mayHaveLabel || mayContainOutcome(text, kind) ? new EditScanner(text, kind).findSpans() : [];
}
