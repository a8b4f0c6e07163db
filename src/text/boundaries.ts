// Finds the sentence boundaries in plain text.

/** How many characters on each side of a candidate boundary are examined. */
const CONTEXT_LENGTH = 24;

const TERMINATOR_START = /[.!?…。！？\n]/g;
/** Terminal punctuation, followed by closing marks and by footnote numbers such as "[12]". */
const TERMINATOR = /[.!?…]+["'”’)\]]*(?:\[\d{1,3}\]){0,8}|[。！？]+[」』”]?|\n/y;
const UNCONDITIONAL_TERMINATOR = /^[。！？\n]/;
/** Emoji and emoticons that follow a terminator. They comment on the sentence before them. */
const TRAILING_EMOJI =
  /(?: {0,3}(?![©®™])(?:[\p{Extended_Pictographic}\p{Regional_Indicator}](?:[\p{Emoji_Modifier}\u{e0020}-\u{e007f}]|\ufe0f|\u200d){0,8}|[:;]-?[)(DP])){1,50}(?=\s|$)/uy;
/** Abbreviations whose period does not end a sentence: titles, Latin abbreviations and initials. */
const NON_TERMINAL_WORD = String.raw`[Mm]rs?|Ms|[Dd]r|Prof|St|Mt|Sen|Rep|Gov|Gen|Sgt|Col|Capt|Lt|Rev|[Vv]s?|[Cc]f|[Ee]\.?g|[Ii]\.?e|viz|approx|[Pp]\.[Ss]|[A-HJ-Z]`;
/** Abbreviations whose period ends a sentence only before an uppercase letter. */
const AMBIGUOUS_WORD = String.raw`etc|al|inc|ltd|co|corp|jr|sr|no|fig|vol|pp?|ch|sec|esp|est|min|max|ft|lbs?|oz|jan|feb|aug|sept?|oct|nov|dec|(?:[a-z]{1,2}\.)+[a-z]`;
/** The most consecutive letters in any of those abbreviations. */
const MAX_ABBREVIATION_LENGTH = 6;
/** A non-terminal word, or a list number. */
const NON_TERMINAL_ABBREVIATION = new RegExp(String.raw`(?:^|[\s("“])(?:${NON_TERMINAL_WORD})$|^\s*\w$|^\s*\d\d$`);
const AMBIGUOUS_ABBREVIATION = new RegExp(String.raw`(?:^|[\s("“])(?:${AMBIGUOUS_WORD})$`, "i");
/** The most common boundary, which needs no further tests: one terminator between two ordinary words. */
const PLAIN_BOUNDARY = new RegExp(
  `(?:(?<=[a-z]{${MAX_ABBREVIATION_LENGTH + 1}})|(?<= [a-z]{2,${MAX_ABBREVIATION_LENGTH}})(?<! (?:${NON_TERMINAL_WORD}|${AMBIGUOUS_WORD})))[.!?] {1,2}[A-Za-z]`,
  "y",
);
const COMMON_FIRST_WORD =
  /^\s*(?:The|This|That|These|It|In|If|I|We|You|They|He|She|But|And|So|There|What|Why|How|However)\b/;
/** A whole word. A part of a URL, a path or an email address does not match. */
const LAST_WORD = /(?:^|\s)["“(]?([\p{L}\d'’-]+[\p{Ll}\d])[)"”]?$/u;
/** A capitalized word other than a top-level domain, a file extension or a method call. */
const FIRST_WORD =
  /^(?!(?:Com|Org|Net|Gov|Edu|Io|Js|Txt|Exe)\b)(?:\p{Lu}\p{Ll}+|I|A)(?:['’]\p{Ll}+)?[,:;.!?]?(?:\s|$)/u;

function isSpacedBoundary(before: string, terminator: string, after: string): boolean {
  if (terminator !== ".") return !/^\s+\p{Ll}/u.test(after) || /^[!?]+$|^\.[^.]/.test(terminator);
  if (NON_TERMINAL_ABBREVIATION.test(before)) return /\s[A-Z]$/.test(before) && COMMON_FIRST_WORD.test(after);
  if (!AMBIGUOUS_ABBREVIATION.test(before)) return true;
  // There is no boundary in "the U.S. Senate", but there is one in "in the U.S. The".
  return /[A-Z]\.[A-Z]$/.test(before) ? COMMON_FIRST_WORD.test(after) : /^\s+[^\p{Ll}\d\s([]/u.test(after);
}

/** Whether the author omitted the space between two sentences, as in "It is full.People queue". */
function isUnspacedBoundary(before: string, terminator: string, after: string): boolean {
  const lastWord = /^[.!?]$|^[!?]+$/.test(terminator) && FIRST_WORD.test(after) && LAST_WORD.exec(before)?.[1];
  if (!lastWord || NON_TERMINAL_ABBREVIATION.test(before)) return false;
  // A qualified name such as "System.Console" has two capitalized parts.
  return (/^\p{Ll}/u.test(lastWord) && !AMBIGUOUS_ABBREVIATION.test(before)) || COMMON_FIRST_WORD.test(after);
}

/**
 * Returns the ascending end offsets of the sentences in `text`. The last one is `text.length`. `isCode` tells whether
 * the character at an offset is code, in which a terminator needs a following space.
 */
export function findSentenceEnds(text: string, isCode: (offset: number) => boolean): number[] {
  const ends: number[] = [];
  let start = 0;
  TERMINATOR_START.lastIndex = 0;
  while (TERMINATOR_START.test(text)) {
    const index = TERMINATOR_START.lastIndex - 1;
    if (index === text.length - 1) break;
    PLAIN_BOUNDARY.lastIndex = index;
    let end = index + 1;
    if (!PLAIN_BOUNDARY.test(text)) {
      TERMINATOR.lastIndex = index;
      TERMINATOR.test(text);
      end = TERMINATOR.lastIndex;
      const terminator = text.slice(index, end);
      TRAILING_EMOJI.lastIndex = end;
      if (terminator !== "\n" && TRAILING_EMOJI.test(text)) end = TRAILING_EMOJI.lastIndex;
      if (end === text.length) break;
      TERMINATOR_START.lastIndex = end;
      const before = text.slice(Math.max(start, index - CONTEXT_LENGTH), index);
      const after = text.slice(end, end + CONTEXT_LENGTH);
      const isBoundary =
        UNCONDITIONAL_TERMINATOR.test(terminator) ||
        (/^\s/.test(after)
          ? isSpacedBoundary(before, terminator, after)
          : isUnspacedBoundary(before, terminator, after) && !isCode(index));
      if (!isBoundary) continue;
    }
    ends.push(end);
    start = end;
  }
  ends.push(text.length);
  return ends;
}
