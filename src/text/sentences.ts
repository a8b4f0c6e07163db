import { findSentenceEnds } from "./boundaries.ts";
import { type Block, parseMarkdown, type TextRun } from "./markdown.ts";
import { normalizeText } from "./normalization.ts";
import { findFloorIndex } from "./rewrite.ts";
import { mayContainUrl, URL_PATTERN } from "./tokens.ts";

export interface Sentence {
  /** Plain text. Markup is removed, entities are decoded, and a link is replaced by its label. */
  text: string;
  /** UTF-16 offsets into the Markdown source. */
  start: number;
  end: number;
  /** Whether the sentence is inside a block quote. */
  quoted: boolean;
  /** The index of its block among the blocks that contain sentences. */
  paragraph: number;
  kind: Block["kind"];
  /** The URLs of its Markdown links and its bare URLs. */
  links: string[];
  /** Whether any part of the sentence is bold. */
  bold: boolean;
  /** Whether any part of the sentence is italic. */
  italic: boolean;
}

const ZERO_WIDTH_SPACE = "\u200b";
/** What whitespace collapsing or normalization may change. */
const IRREGULAR_CHARACTER = /[^ -~‘’“”–—…]/;

/** Maps an offset in `run.text` to the parsed source. An offset inside an entity maps to the entity's `side`. */
function mapRunOffset(run: TextRun, offset: number, side: "start" | "end"): number {
  return run.end - run.start === run.text.length ? run.start + offset : run[side];
}

function collectLinks(runs: TextRun[], bareUrls: string[]): string[] {
  if (!runs.some((run) => run.link)) return bareUrls;
  return [...new Set([...runs.flatMap((run) => run.link || []), ...bareUrls])];
}

/** Splits Reddit Markdown into plain-text sentences, with ascending offsets into `markdown`. */
export function splitSentences(markdown: string): Sentence[] {
  const { blocks, source } = parseMarkdown(markdown);
  const sentences: Sentence[] = [];
  for (const { runs, kind, quoted } of blocks) {
    const paragraph = (sentences.at(-1)?.paragraph ?? -1) + 1;
    let blockText = "";
    const runStarts = runs.map(({ text }) => {
      blockText += text;
      return blockText.length - text.length;
    });
    // These tests of the whole block let most sentences skip three scans.
    const hasUrl = mayContainUrl(blockText);
    const isRegular = !IRREGULAR_CHARACTER.test(blockText);
    // Reddit's editor inserts zero-width spaces as padding.
    if (!isRegular) blockText = blockText.replaceAll(ZERO_WIDTH_SPACE, " ");
    let previousBoundary = 0;
    const isCode = (offset: number): boolean => runs[findFloorIndex(runStarts, offset)].code;
    for (const boundary of findSentenceEnds(blockText, isCode)) {
      const segment = blockText.slice(previousBoundary, boundary).trimStart();
      const text = segment.trimEnd();
      previousBoundary = boundary;
      if (!/[\p{L}\p{N}\p{So}∆]/u.test(text)) continue;
      const start = boundary - segment.length;
      const end = start + text.length;
      const firstIndex = findFloorIndex(runStarts, start);
      const lastIndex = findFloorIndex(runStarts, end - 1);
      const sentenceRuns = runs.length === 1 ? runs : runs.slice(firstIndex, lastIndex + 1);
      const mappedStart = source.mapStartOffset(mapRunOffset(runs[firstIndex], start - runStarts[firstIndex], "start"));
      const mappedEnd = source.mapEndOffset(mapRunOffset(runs[lastIndex], end - runStarts[lastIndex], "end"));
      // Two sentences can map to the same run. Clamping keeps their ranges from overlapping.
      const clampedStart = Math.max(mappedStart, sentences.at(-1)?.end ?? 0);
      sentences.push({
        text: isRegular && !/ {2}/.test(text) ? text : normalizeText(text.replace(/\s{2,}|[^\S ]/g, " ")),
        start: clampedStart,
        end: Math.max(clampedStart, mappedEnd),
        quoted,
        paragraph,
        kind,
        links: collectLinks(sentenceRuns, (hasUrl && text.match(URL_PATTERN)) || []),
        bold: sentenceRuns.some((run) => run.bold),
        italic: sentenceRuns.some((run) => run.italic),
      });
    }
  }
  return sentences;
}
