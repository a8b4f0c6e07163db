// Renders a user's Markdown. It creates only a fixed set of elements, and none that navigates, loads or runs anything.
import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Block, parseMarkdown, type TextRun } from "../../text/markdown.ts";
import type { MappedText } from "../../text/rewrite.ts";
import { Highlighter, type TextProps } from "./highlighted-text.tsx";

/** `parseMarkdown` gives the text with its offsets, but not the nesting of its blocks, which this parser adds. */
const structureParser = new MarkdownIt();

const CONTAINER_TAGS = new Set(["blockquote", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"]);

interface StyledRun extends TextRun {
  isStrikethrough?: boolean;
}

interface MarkdownNode {
  token?: Token;
  children: MarkdownNode[];
  /** The text of an inline or code token. */
  runs?: StyledRun[];
}

/** Markup lies between runs, so an odd number of `~~` there starts or ends a strikethrough. */
function markStrikethroughRuns(runs: TextRun[], source: string): StyledRun[] {
  let isStrikethrough = false;
  let gapStart = runs[0]?.start;
  while (gapStart > 0 && "~*_[".includes(source[gapStart - 1])) gapStart--;
  return runs.map((run) => {
    if (source.slice(gapStart, run.start).split("~~").length % 2 === 0) isStrikethrough = !isStrikethrough;
    gapStart = run.end;
    return { ...run, isStrikethrough };
  });
}

/** Restores the indentation that the runs of a code block omit. */
function indentCodeRuns(runs: TextRun[], { content }: Token): TextRun[] {
  const indents = content.matchAll(/^[ \t]*(?=\S)/gm);
  return runs.flatMap((run) =>
    run.text === "\n" ? run : [{ ...run, text: indents.next().value?.[0] ?? "", end: run.start }, run],
  );
}

/**
 * Splits `source` into lines with their offsets. `parseMarkdown` ends a quote before an answer that is typed directly
 * under it, so a blank line is inserted there for `structureParser`.
 */
function splitLines(source: string, blocks: readonly Block[]): { text: string; start: number }[] {
  const answerBlocks = blocks.filter(({ quoted }, index) => !quoted && blocks[index - 1]?.quoted);
  const answerLineStarts = new Set(answerBlocks.map(({ runs }) => source.lastIndexOf("\n", runs[0].start) + 1));
  let nextStart = 0;
  return source.split("\n").flatMap((text) => {
    const start = nextStart;
    nextStart += text.length + 1;
    return answerLineStarts.has(start)
      ? [
          { text: "", start },
          { text, start },
        ]
      : { text, start };
  });
}

function parseTree(markdown: string): { root: MarkdownNode; source: MappedText } {
  const { blocks, source } = parseMarkdown(markdown);
  const textBlocks = blocks.filter(({ runs }) => runs.length > 0);
  const lines = splitLines(source.text, textBlocks);
  let blockIndex = 0;
  const takeRuns = ({ map, children }: Token): TextRun[] => {
    // A table cell has no line range. It is one block, unless it has no text.
    if (!map) {
      const hasText = children?.some(({ type, content }) => content && type !== "image");
      return hasText ? (textBlocks[blockIndex++]?.runs ?? []) : [];
    }
    const firstIndex = blockIndex;
    while (textBlocks[blockIndex]?.runs[0].start < (lines[map[1]]?.start ?? Number.POSITIVE_INFINITY)) blockIndex++;
    return textBlocks.slice(firstIndex, blockIndex).flatMap(({ runs }, index) => {
      const { start } = runs[0];
      return index === 0 ? runs : [{ ...runs[0], text: "\n", start, end: start }, ...runs];
    });
  };
  const stack: MarkdownNode[] = [{ children: [] }];
  for (const token of structureParser.parse(lines.map(({ text }) => text).join("\n"), {})) {
    if (token.nesting < 0) {
      stack.pop();
      continue;
    }
    const node: MarkdownNode = { token, children: [] };
    if (token.type === "inline") node.runs = markStrikethroughRuns(takeRuns(token), source.text);
    else if (token.tag === "code") node.runs = indentCodeRuns(takeRuns(token), token);
    stack.at(-1)?.children.push(node);
    if (token.nesting > 0) stack.push(node);
  }
  return { root: stack[0], source };
}

/** Converts an offset in the original Markdown to the first offset in `source.text` that is not before it. */
function toParsedOffset(source: MappedText, originalOffset: number): number {
  let low = 0;
  for (let high = source.text.length; low < high;) {
    const middle = (low + high) >> 1;
    if (source.mapStartOffset(middle) < originalOffset) low = middle + 1;
    else high = middle;
  }
  return low;
}

function renderStyledText(text: string, { bold, italic, code, isStrikethrough, link }: StyledRun): ComponentChildren {
  const tags = [code && "code", italic && "em", bold && "strong", isStrikethrough && "s"].filter(
    (tag) => typeof tag === "string",
  );
  const content = tags.reduce<ComponentChildren>((children, tag) => h(tag, null, children), text);
  return link === undefined ? (
    content
  ) : (
    <span class="link" title={link}>
      {content}
    </span>
  );
}

function renderNode({ token, children, runs }: MarkdownNode, highlighter: Highlighter): ComponentChildren {
  if (runs && token?.tag === "code") return <pre>{highlighter.renderRuns(runs)}</pre>;
  if (runs) {
    const images = token?.children?.filter(({ type }) => type === "image") ?? [];
    return [
      highlighter.renderRuns(runs, renderStyledText),
      images.map(({ content }) => ` [image${content && `: ${content}`}]`),
    ];
  }
  const content = children.map((child) => renderNode(child, highlighter));
  if (!token) return content;
  if (token.tag === "hr") return <hr />;
  if (token.tag === "ol") return <ol start={Number(token.attrGet("start") ?? 1)}>{content}</ol>;
  if (CONTAINER_TAGS.has(token.tag)) return h(token.tag, null, content);
  // A user's heading is a paragraph, so that it does not enter the page's outline.
  return <p class={token.type === "heading_open" ? "heading" : undefined}>{content}</p>;
}

/** The offsets of `highlights` refer to `text`. */
export function Markdown({ text, highlights }: TextProps): VNode {
  const { root, source } = useMemo(() => parseTree(text), [text]);
  const parsedHighlights = highlights.map((highlight) => ({
    ...highlight,
    start: toParsedOffset(source, highlight.start),
    end: toParsedOffset(source, highlight.end),
  }));
  return <div class="markdown">{renderNode(root, new Highlighter(parsedHighlights, true))}</div>;
}
