// Recognizes the labels with which authors mark text that they added after posting, such as "Edit 2:".
// Every quantifier in these patterns is bounded or anchored, so that matching takes linear time.
import type { Replacement } from "./rewrite.ts";

const MARKUP = String.raw`(?:[ \t*_#~^\\+•-]|&(?:amp;)?nbsp;){0,20}`;
const LINE_PREFIX = `^${MARKUP}(?:[[(<]|&lt;)?${MARKUP}`;
// V8 unrolls a quantifier whose maximum is 3 or less, which would multiply the compilation time of these patterns.
const QUALIFIER = String.raw`(?:(?:\d\w{0,3}|\w{1,6}[- ](?:hour|day|week)|first|second|third|fourth|final|last|quick|ninja|big|small|slight|minor|major|late|another|important|title|and|also,?|one|more|edit|this is an) ){0,4}`;
const NUMBER = String.raw`(?: ?[#[(]?(?:\d[\d./-]{0,10}|one|two|three|four|five|i{2,3})[\])]?)?`;
const NUMBERED_KEYWORD = `(?:edit(?:s|ed)?|update[sd]?|addendum)${NUMBER}`;
const LABEL = `${QUALIFIER}${NUMBERED_KEYWORD}`;
const SEPARATOR = String.raw`[*_ ]{0,6}(?:[:;=]|\](?!\()|[-–—]+(?![a-z]))`;
/** What a copy edit corrects. */
const CORRECTION = String.raw`(?:typos?|spelling|grammar|punctuation|format(?:ting)?|wording|phrasing|clarity|clarification|readability|words?|links?|sources?)\b`;

/** These forms distinguish a label from the first word of a sentence such as "Updated 2019 figures show". */
const LABELLED_EDIT = [
  `${NUMBERED_KEYWORD}${SEPARATOR}`,
  String.raw`edit${NUMBER}(?:[*_ ]{0,6}[.,!)]|\*|-(?!\w{1,20} (?:is|are)\b))`,
  String.raw`edit ?#?\d{1,2}h? `,
  String.raw`edit (?:to|for|after|because|just|i|i'?m|thanks?)\b`,
  String.raw`(?:edit(?:s|ed)?|updated) (?:(?:for|a|some) ){0,4}${CORRECTION}(?=[*_ ]{0,4}(?:[.,:;!)\]]|and\b|$))`,
  String.raw`(?:edited|updated) (?:to (?:add|clarify|correct|fix|include|reply|say)|because i)\b`,
  String.raw`(?:edit|update) ?\([^()\n]{1,40}\)${SEPARATOR}`,
  String.raw`edited for [^,\n]{1,40}$`,
  String.raw`eta:(?! {0,3}(?:about |~)?\d)`,
].join("|");

const EDIT_LINE = new RegExp(`${LINE_PREFIX}${QUALIFIER}(?:${LABELLED_EDIT})`, "i");
/** Any word can qualify "edit:", except those of a reference to an edit, such as "From your edit:". */
const QUALIFIED_EDIT_LINE = new RegExp(
  String.raw`${LINE_PREFIX}(?:(?!(?:your?|my|his|her|their|th(?:e|is|at)|op|to|can|re)\b)[a-z-]{1,12} ){0,4}edit${NUMBER}[*_]{0,3}:`,
  "i",
);
const UPPERCASE_EDIT_LINE = new RegExp(`${LINE_PREFIX}(?:(?:[A-Z]{1,12}[ -]){0,3}EDIT(?![A-Z])|UPDATE(?! ?[A-Za-z]))`);
const ABBREVIATED_EDIT_LINE = new RegExp(String.raw`${LINE_PREFIX}e\d?[*_]{0,3}:(?![\\/])`, "i");
/** An item such as "D: shame" or "P1: All men are mortal", next to which "E:" is another item. */
const LETTERED_ITEM = new RegExp(String.raw`(?:${LINE_PREFIX}|\s)[A-DF-Za-df]\d?[*_]{0,3}:[*_]{0,3} \S`, "m");
/** A bare list item, as in "Create, Read, Update, Delete", is not a label. */
const LABEL_ONLY_LINE = new RegExp(String.raw`^(?![-*+] \w{1,8} {0,3}$)\W{0,20}${LABEL}\W{0,80}$`, "i");
const MID_LINE_EDIT = new RegExp(
  String.raw`(?<=[.!?)"”~*_] {0,3})[*_([]{0,4}\b(?:${QUALIFIER}edit${NUMBER}[*_ ]{0,4}(?::|- )|update${NUMBER}[*_]{0,3}:|edited (?:for ${CORRECTION}|to add\b))|(?<=[.!?] {1,3})\*{1,3}(?:ninja )?edit\*`,
  "i",
);
const UPPERCASE_MID_LINE_EDIT = /[*_([]{0,4}\bEDIT(?: ?#?\d{1,2})?(?::|\*\*| to )/;
/** A pair of brackets, other than a link's, with a keyword near its start. The groups are the content of each kind. */
const BRACKETS =
  /(?=[([].{0,60}?(?:edit|update|addendum|eta:))(?:\(((?:[^()\n]|\([^()\n]{0,300}\)){1,600})\)|\[([^[\]\n]{1,600})\](?!\())[*_]{0,3}/gi;
/** How many characters before a bracket are examined. */
const MAX_BRACKET_PREFIX_LENGTH = 5;
const COPY_EDIT = new RegExp(
  String.raw`^\W{0,20}(?:${LABEL}|eta|e\d?)\W{1,10}(?:(?:for|fixed|added|corrected|a|an|some|few|minor|small|the|my|broken) ){0,4}${CORRECTION}(?:(?:, |,? and |/| )(?:${CORRECTION}|fix(?:es|ed)?|errors?)){0,4}[*_]{0,3}(?:[.!][*_]{0,3}(?: +|$)|\W{0,4}$)`,
  "i",
);

/** A prefilter that is several times faster than the full patterns. */
export function mayContainEditLabel(text: string): boolean {
  return (
    /(?:[eE]dit|EDIT|pdat|PDAT|ndum|NDUM)(?<![cC]redit|referendum)/.test(text) ||
    (text.includes(":") && /:(?<=\be(?:ta|\d)?[*_]{0,3}:)/i.test(text))
  );
}

export function containsLetteredItem(text: string): boolean {
  return LETTERED_ITEM.test(text);
}

export function isLabelOnly(text: string): boolean {
  return LABEL_ONLY_LINE.test(text);
}

/** Returns the offset of the first edit label in `line`, or -1. "E:" counts only if `allowAbbreviation` is set. */
export function findEditLabel(line: string, allowAbbreviation: boolean): number {
  if (!mayContainEditLabel(line)) return -1;
  const linePatterns = [EDIT_LINE, QUALIFIED_EDIT_LINE, UPPERCASE_EDIT_LINE, LABEL_ONLY_LINE];
  if (allowAbbreviation) linePatterns.push(ABBREVIATED_EDIT_LINE);
  if (linePatterns.some((pattern) => pattern.test(line))) return 0;
  const offsets = [line.search(MID_LINE_EDIT), line.search(UPPERCASE_MID_LINE_EDIT)].filter((offset) => offset >= 0);
  return offsets.length > 0 ? Math.min(...offsets) : -1;
}

/** Returns the length of the note of a copy edit, such as "Edit: typo.", that `text` starts with, or 0. */
export function measureCopyEdit(text: string): number {
  return COPY_EDIT.exec(text)?.[0].length ?? 0;
}

/** Finds edits that are enclosed in parentheses or square brackets. */
export function findBracketedEdits(text: string): Replacement[] {
  const ranges: Replacement[] = [];
  BRACKETS.lastIndex = 0;
  for (let match = BRACKETS.exec(text); match; match = BRACKETS.exec(text)) {
    const content = match[1] ?? match[2];
    const end = BRACKETS.lastIndex;
    const before = text.slice(Math.max(ranges.at(-1)?.end ?? 0, match.index - MAX_BRACKET_PREFIX_LENGTH), match.index);
    // A bare "(edit)" inside a sentence marks a changed word. Elsewhere it labels the text after it.
    const isEdit = isLabelOnly(content)
      ? /^edit(?:ed)?$/i.test(content) && /\w[ *_]+$/.test(before) && text[end] !== ":"
      : EDIT_LINE.test(content);
    if (isEdit) ranges.push({ start: match.index - before.length + before.search(/ ?[*_]{0,3}$/), end });
    else BRACKETS.lastIndex = match.index + 1;
  }
  return ranges;
}
