// This build is the same parser in a single file, which loads in a third of the time.
import MarkdownIt, { type Token } from "markdown-it/browser";
import { isWrappedLine, MIN_WRAP_WIDTH } from "./lines.ts";
import { applyReplacements, findReplacements, type MappedText } from "./rewrite.ts";

/** A contiguous range of plain text with uniform styling. */
export interface TextRun {
  text: string;
  /** Offsets into the parsed source. For an entity, `end - start` exceeds `text.length`. */
  start: number;
  end: number;
  bold: boolean;
  italic: boolean;
  code: boolean;
  link?: string;
}

/** A paragraph, heading, list item, table cell or code block. A run whose text is "\n" is a hard line break. */
export interface Block {
  kind: "prose" | "heading" | "item" | "code";
  quoted: boolean;
  runs: TextRun[];
}

const parser = new MarkdownIt().disable(["text_join", "fragments_join"]);
parser.normalizeLink = (url) => url;
parser.normalizeLinkText = (url) => url;

// CommonMark adds an unmarked line to the block quote above it, but authors type their answer there. This rule ends the
// quote, unless the line continues a hard-wrapped sentence. The parser calls it in silent mode to test for that end.
parser.block.ruler.before(
  "paragraph",
  "answer",
  (state, lineIndex, _endIndex, isSilent) => {
    // Tables consult the same chain of terminator rules.
    if (!isSilent || state.parentType !== "blockquote") return false;
    const getLine = (index: number): string => state.src.slice(state.bMarks[index], state.eMarks[index]).trimStart();
    const previousLine = getLine(lineIndex - 1);
    return previousLine.length < MIN_WRAP_WIDTH || !isWrappedLine(previousLine, getLine(lineIndex));
  },
  { alt: ["blockquote"] },
);

/** markdown-it does not record inline offsets, so this subclass stores a lower bound on each token's offset. */
type PositionedToken = Token & { minOffset: number };
parser.inline.State = class extends parser.inline.State {
  override pushPending(): Token {
    const minOffset = this.src.lastIndexOf(this.pending, this.pos - this.pending.length);
    return Object.assign(super.pushPending(), { minOffset });
  }
  override push(type: string, tag: string, nesting: 1 | 0 | -1): Token {
    return Object.assign(super.push(type, tag, nesting), { minOffset: this.pos });
  }
};

/** The maximum length of the quote markers and indentation that precede a line's content. */
const MAX_LINE_PREFIX_LENGTH = 400;
/** CommonMark removes one space from each end of a code span. */
const CODE_SPAN_PADDING = 2;

const REDDIT_ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

/** Reverses the HTML escaping that Reddit applies to every text that it serves. */
export function unescapeRedditEntities(text: string): string {
  return text.includes("&") ? text.replace(/&(?:lt|gt|amp);/g, (entity) => REDDIT_ENTITIES[entity]) : text;
}

const REDDIT_SYNTAX =
  /(?:>|&gt;)!(?=[^\n>&]{1,500}!(?:<|&lt;))|!(?:<|&lt;)|&(?:lt|gt|amp);|\r\n?|\0|^#{1,6}(?=[*A-Za-z])/gm;

/** Every match of `REDDIT_SYNTAX` contains one of these, and `includes` is several times faster than the pattern. */
const REDDIT_SYNTAX_MARKERS = ["&", "!<", "\r", "\0", "#"];

/** Unescapes entities, removes spoiler markers, normalizes line endings and inserts a space after a heading's `#`. */
function convertToCommonMark(markdown: string): MappedText {
  const convertMatch = (match: string): string => {
    if (match[0] === "#") return `${match} `;
    if (match[0] === "\r") return "\n";
    return match === "\0" ? " " : (REDDIT_ENTITIES[match] ?? "");
  };
  const mayMatch = REDDIT_SYNTAX_MARKERS.some((marker) => markdown.includes(marker));
  return applyReplacements(markdown, mayMatch ? findReplacements(markdown, REDDIT_SYNTAX, convertMatch) : []);
}

function createUnstyledRun(text: string, start: number, end: number, code = false): TextRun {
  return { text, start, end, bold: false, italic: false, code, link: undefined };
}

/** The offsets of the returned runs are relative to `source`, which `tokens` were parsed from. */
function extractInlineRuns(source: string, tokens: Token[] | null): TextRun[] {
  const runs: TextRun[] = [];
  let cursor = 0;
  let boldDepth = 0;
  let italicDepth = 0;
  let link: string | undefined;
  for (const token of tokens as PositionedToken[]) {
    const { type, tag, content, minOffset } = token;
    if (tag === "strong") boldDepth += token.nesting;
    else if (tag === "em") italicDepth += token.nesting;
    else if (tag === "a") link = token.attrGet("href")?.toString();
    else if (tag === "br") runs.push(createUnstyledRun(type === "hardbreak" ? "\n" : " ", cursor, cursor));
    else if (content && type !== "image") {
      const code = type === "code_inline";
      const sourceText = type === "text_special" ? token.markup : content;
      const searchStart = Math.max(cursor, minOffset);
      const searchEnd = searchStart + sourceText.length + token.markup.length + CODE_SPAN_PADDING;
      const searchText = source.slice(searchStart, searchEnd);
      const matchOffset = (code ? searchText.replaceAll("\n", " ") : searchText).indexOf(sourceText);
      const start = searchStart + Math.max(0, matchOffset);
      cursor = Math.min(start + sourceText.length, source.length);
      runs.push({ text: content, start, end: cursor, bold: boldDepth > 0, italic: italicDepth > 0, code, link });
    }
  }
  return runs;
}

function extractCodeRuns({ content }: Token): TextRun[] {
  return Array.from(content.matchAll(/\S[^\n]*|\n/g), ({ 0: line, index }) =>
    createUnstyledRun(line, index, index + line.length, true),
  );
}

/**
 * Converts the offsets of `runs` in place, from offsets into `content` to offsets into `source`. `content` is the
 * block that starts at `blockStart`, with the quote markers and indentation of each line removed.
 */
function mapRunsToSource(runs: TextRun[], content: string, source: string, blockStart: number): void {
  let lineEnd = -1;
  let shift = 0;
  let cursor = blockStart;
  const mapOffset = (offset: number): number => {
    while (offset > lineEnd) {
      const lineStart = lineEnd + 1;
      lineEnd = content.indexOf("\n", lineStart);
      if (lineEnd < 0) lineEnd = content.length;
      const line = content.slice(lineStart, lineEnd).trimStart();
      if (lineStart > 0) cursor = source.indexOf("\n", cursor) + 1 || source.length;
      const prefixLength = source.slice(cursor, cursor + line.length + MAX_LINE_PREFIX_LENGTH).indexOf(line);
      cursor = Math.min(cursor + Math.max(0, prefixLength) + line.length, source.length);
      shift = cursor - lineEnd;
    }
    return Math.max(blockStart, offset + shift);
  };
  for (const run of runs) {
    run.start = mapOffset(run.start);
    run.end = mapOffset(run.end);
  }
}

/** Adds `shift` to the offsets of `runs` in place. */
function shiftRuns(runs: TextRun[], shift: number): TextRun[] {
  for (const run of runs) {
    run.start += shift;
    run.end += shift;
  }
  return runs;
}

/** Parses the inline syntax of `line`, which starts at offset `lineStart` of the source. */
function parseLine(line: string, lineStart: number): TextRun[] {
  if (!INLINE_SYNTAX.test(line)) return [createUnstyledRun(line, lineStart, lineStart + line.length)];
  const tokens: Token[] = [];
  parser.inline.parse(line, parser, {}, tokens);
  return shiftRuns(extractInlineRuns(line, tokens), lineStart);
}

/** Parses `text`, which starts at offset `textStart` of the source, and appends its blocks to `blocks`. */
function appendParsedBlocks(blocks: Block[], text: string, textStart: number): void {
  const lineStarts = [0];
  for (let offset = text.indexOf("\n"); offset >= 0; offset = text.indexOf("\n", offset + 1)) {
    lineStarts.push(offset + 1);
  }
  let quoteDepth = 0;
  let listDepth = 0;
  let isHeading = false;
  let cursor = 0;
  for (const token of parser.parse(text, {})) {
    const { type, tag, map, content } = token;
    if (map) cursor = Math.max(cursor, lineStarts[map[0] + (type === "fence" ? 1 : 0)] ?? text.length);
    if (tag === "blockquote") quoteDepth += token.nesting;
    if (tag === "li") listDepth += token.nesting;
    if (content) {
      const runs = tag === "code" ? extractCodeRuns(token) : extractInlineRuns(content, token.children);
      mapRunsToSource(runs, content, text, cursor);
      cursor = runs.at(-1)?.end ?? cursor;
      const kind = tag === "code" ? "code" : isHeading ? "heading" : listDepth > 0 ? "item" : "prose";
      blocks.push({ kind, quoted: quoteDepth > 0, runs: shiftRuns(runs, textStart) });
    }
    isHeading = type === "heading_open";
  }
}

/**
 * A paragraph or block quote of one unindented line, and the blank lines after it. The groups are the quote marker and
 * the line. Most blocks have this form.
 */
const SINGLE_LINE_BLOCK = /(> ?)?((?![\s#>+=_-]|\d+[.)]|\*[*\s]*?(?:\s|$))[^\n]+)(?![^\n])(?:\n(?:[ \t]*\n)+|\n?$)/y;
/** An underscore between two letters or digits, a single tilde and a bracket without a destination are plain text. */
const INLINE_SYNTAX = /[*`<\\]|_(?:(?![^\W_])|(?<![^\W_]_))|~~|\]\(|&[#\w]/;
const BLANK_LINES = /\n(?:[ \t]*\n)+/g;
/** Fenced code and link reference definitions affect the text beyond a blank line. */
const NON_LOCAL_MARKERS = ["```", "~~~", "]:"];

/** Parses Reddit Markdown. Run offsets refer to `source.text`, and `source` maps them to offsets into `markdown`. */
export function parseMarkdown(markdown: string): { blocks: Block[]; source: MappedText } {
  const source = convertToCommonMark(markdown);
  const { text } = source;
  const blocks: Block[] = [];
  // A single-line block closes every open list and quote, so the block parser needs only the text between such blocks.
  let unparsedStart = 0;
  let offset = NON_LOCAL_MARKERS.some((marker) => text.includes(marker)) ? text.length : 0;
  while (offset < text.length) {
    SINGLE_LINE_BLOCK.lastIndex = offset;
    const match = SINGLE_LINE_BLOCK.exec(text);
    if (!match) {
      BLANK_LINES.lastIndex = offset;
      offset = BLANK_LINES.test(text) ? BLANK_LINES.lastIndex : text.length;
      continue;
    }
    if (unparsedStart < offset) appendParsedBlocks(blocks, text.slice(unparsedStart, offset), unparsedStart);
    const [{ length }, quoteMarker = "", line] = match;
    blocks.push({ kind: "prose", quoted: quoteMarker !== "", runs: parseLine(line, offset + quoteMarker.length) });
    offset += length;
    unparsedStart = offset;
  }
  if (unparsedStart < text.length) appendParsedBlocks(blocks, text.slice(unparsedStart), unparsedStart);
  return { blocks, source };
}
