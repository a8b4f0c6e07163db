// The text output of `viewshift score`.
import type { Flag, Score } from "../../model/results.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
import { compareReplies, rankReplies } from "../comparison.ts";
import {
  describeScore,
  formatCount,
  formatDeltaLabel,
  formatPercent,
  getScoreBarFraction,
  roundPercentile,
} from "../format.ts";
import { FLAG_TEXTS, TOO_CLOSE_DESCRIPTION, TOO_CLOSE_LABEL } from "../reasons.ts";
import { formatBar, formatParagraph, sanitizeLine, type Terminal, truncateText } from "./style.ts";
import { formatTable } from "./table.ts";

export const SCORE_BAR_WIDTH = 12;
export const MAX_AUTHOR_WIDTH = 20;

const PERCENTILE_DESCRIPTION = "A percentile is the percentage of real replies that score lower.";
const IGNORED_DESCRIPTION = "“viewshift explain” shows each passage that was not read, and why.";

export function describeFlag(flag: Flag): string {
  return `${FLAG_TEXTS[flag].label}: ${FLAG_TEXTS[flag].reason}`;
}

function formatNotes({ flags, ignoredSpans }: Score, isTied: boolean): string {
  const notes = flags.map((flag) => FLAG_TEXTS[flag].label);
  if (isTied) notes.push(TOO_CLOSE_LABEL);
  if (ignoredSpans > 0) notes.push(`${formatCount(ignoredSpans, "passage")} not read`);
  return notes.join(", ");
}

function formatRankingTable(scores: readonly Score[], tied: Set<Score>, { styles }: Terminal): string {
  return formatTable(
    rankReplies(scores),
    [
      { heading: "Rank", align: "right", formatCell: (_, index) => String(index + 1), styleCell: styles.dim },
      {
        heading: "Score",
        align: "right",
        formatCell: (score) => formatPercent(score.probability),
        styleCell: styles.bold,
      },
      {
        heading: "",
        formatCell: (score) => formatBar(getScoreBarFraction(score), SCORE_BAR_WIDTH),
        styleCell: styles.blue,
      },
      {
        heading: "Percentile",
        align: "right",
        formatCell: ({ percentile }) => (percentile === undefined ? "" : String(roundPercentile(percentile))),
      },
      { heading: "Reply", formatCell: (score) => sanitizeLine(score.comment) },
      { heading: "Author", formatCell: (score) => truncateText(score.author ?? "", MAX_AUTHOR_WIDTH) },
      { heading: "Words", align: "right", formatCell: (score) => String(score.words) },
      {
        heading: "Outcome",
        formatCell: (score) => formatDeltaLabel(score.delta),
        styleCell: (text, score) => (score.delta ? styles.bold(text) : styles.dim(text)),
      },
      { heading: "Notes", formatCell: (score) => formatNotes(score, tied.has(score)), styleCell: styles.yellow },
    ],
    styles.dim,
  );
}

/** Returns the descriptions of the figures and notes that the row of `score` has. */
function getLegendEntries({ baseRate, percentile, ignoredSpans, flags }: Score, isTied: boolean): string[] {
  return [
    describeScore(baseRate),
    ...(percentile === undefined ? [] : [PERCENTILE_DESCRIPTION]),
    ...(isTied ? [TOO_CLOSE_DESCRIPTION] : []),
    ...(ignoredSpans > 0 ? [IGNORED_DESCRIPTION] : []),
    ...flags.map(describeFlag),
  ];
}

/** Yields a table for each discussion, in descending order of score. A discussion must not span two batches. */
export async function* formatRankings(batches: AnyIterable<Score[]>, terminal: Terminal): AsyncGenerator<string> {
  const { bold, dim } = terminal.styles;
  const legend = new Set<string>();
  for await (const batch of batches) {
    for (const [discussionId, scores] of Map.groupBy(batch, (score) => score.discussion)) {
      const { tied } = compareReplies(scores);
      for (const entry of scores.flatMap((score) => getLegendEntries(score, tied.has(score)))) legend.add(entry);
      yield `${bold(sanitizeLine(discussionId))}\n${formatRankingTable(scores, tied, terminal)}\n`;
    }
  }
  for (const entry of legend) yield formatParagraph(entry, terminal, { style: dim });
}
