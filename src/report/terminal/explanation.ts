// The text output of `viewshift explain`.
import type { Explanation, ReplyExplanation } from "../../model/results.ts";
import type { AnyIterable } from "../../utils/iterables.ts";
import { getAdvice } from "../advice.ts";
import { compareReplies, rankReplies } from "../comparison.ts";
import {
  COVERAGE_DESCRIPTION,
  describePercentile,
  describeScore,
  formatCount,
  formatDeltaLabel,
  formatLogOdds,
  formatPercent,
  formatPointChange,
  getScoreBarFraction,
  VULNERABILITY_DESCRIPTION,
} from "../format.ts";
import { IGNORE_REASON_TEXTS, TOO_CLOSE_DESCRIPTION, TOO_CLOSE_LABEL } from "../reasons.ts";
import { getMaxVulnerability } from "../view.ts";
import { describeFlag, MAX_AUTHOR_WIDTH, SCORE_BAR_WIDTH } from "./ranking.ts";
import { formatBar, formatParagraph, MIN_TEXT_WIDTH, sanitizeLine, type Terminal, truncateText } from "./style.ts";

/** Further unaddressed sentences are only counted, so that a long post is not repeated under every reply. */
const MAX_UNADDRESSED_LISTED = 5;
const SECTION_HEADING_WIDTH = 16;
const NUMBER_WIDTH = 5;
const VULNERABILITY_BAR_WIDTH = 6;

const EFFECT_LEGEND = "Beside a reply's sentence stand the points of score that it adds.";
const LINK_LEGEND = "→ points to the sentence that it answers.";
const INPUT_LEGEND = "Inputs move the score from that of an average reply, in log-odds.";

const formatPostLabel = (sentenceIndex: number): string => `P${sentenceIndex + 1}`;
const formatReplyLabel = (sentenceIndex: number): string => `R${sentenceIndex + 1}`;

const hasLinks = ({ interactions }: ReplyExplanation): boolean => interactions.length > 0;
const hasVulnerability = ({ sentences }: Explanation): boolean => getMaxVulnerability(sentences) > 0;

/** Formats the flags and the ignored spans of a post or a reply. */
function formatWarnings({ text, flags, ignored }: Explanation | ReplyExplanation, terminal: Terminal): string {
  const ignoredItems = ignored.map(({ reason, start, end }) =>
    formatExcerpt(`${IGNORE_REASON_TEXTS[reason]}:`, text.slice(start, end), terminal),
  );
  return formatSection("Flags", flags.map(describeFlag), terminal) + formatSection("Not read", ignoredItems, terminal);
}

/** Formats an item of a section, with `text` truncated so that the item fits on one line. */
function formatExcerpt(label: string, text: string, { width }: Terminal): string {
  return `${label} ${truncateText(text, Math.max(MIN_TEXT_WIDTH, width - SECTION_HEADING_WIDTH - label.length - 1))}`;
}

function formatPost(explanation: Explanation, terminal: Terminal): string {
  const { discussion, sentences } = explanation;
  const { bold, dim, yellow } = terminal.styles;
  const maxVulnerability = getMaxVulnerability(sentences);
  const labelWidth = formatPostLabel(sentences.length - 1).length;
  const paragraphs = sentences.map(({ text, vulnerability }, index) => {
    const label = `  ${dim(formatPostLabel(index).padEnd(labelWidth))} `;
    if (vulnerability === null) return formatParagraph(text, terminal, { prefix: label });
    const bar = yellow(formatBar(vulnerability / maxVulnerability, VULNERABILITY_BAR_WIDTH));
    const prefix = `${label}${formatPercent(vulnerability).padStart(NUMBER_WIDTH)} ${bar} `;
    const isAboveAverage = vulnerability * sentences.length > 1;
    return formatParagraph(text, terminal, { prefix, style: isAboveAverage ? yellow : String });
  });
  const caption = `the post's sentences${hasVulnerability(explanation) ? " and their vulnerability" : ""}`;
  const heading = `${bold(sanitizeLine(discussion))}  ${dim(caption)}`;
  return `${heading}\n${paragraphs.join("")}${formatWarnings(explanation, terminal)}\n`;
}

function formatReplyHeading(reply: ReplyExplanation, rank: number, isTied: boolean, terminal: Terminal): string {
  const { blue, bold, dim } = terminal.styles;
  const byline = reply.author ? dim(` by ${truncateText(reply.author, MAX_AUTHOR_WIDTH)}`) : "";
  const deltaLabel = formatDeltaLabel(reply.delta);
  const bar = blue(formatBar(getScoreBarFraction(reply), SCORE_BAR_WIDTH).trimEnd());
  const fields = [
    bold(`#${rank} ${sanitizeLine(reply.comment)}`) + byline,
    `score ${bold(formatPercent(reply.probability))} ${bar}`,
    reply.coverage !== null && `coverage ${formatPercent(reply.coverage)}`,
    reply.delta ? bold(deltaLabel) : deltaLabel,
  ];
  const notes = [reply.percentile !== undefined && describePercentile(reply.percentile), isTied && TOO_CLOSE_LABEL];
  const noteText = notes.filter(Boolean).join("; ");
  return `${fields.filter(Boolean).join("  ")}\n${noteText && formatParagraph(noteText, terminal, { prefix: "  ", style: dim })}`;
}

function formatReplySentences({ sentences }: ReplyExplanation, explanation: Explanation, terminal: Terminal): string {
  const { blue, dim, yellow } = terminal.styles;
  const linkWidth = `→${formatPostLabel(explanation.sentences.length - 1)}`.length;
  const labelWidth = formatReplyLabel(sentences.length - 1).length;
  const paragraphs = sentences.map(({ text, quoted, effect, addresses }, index) => {
    const label = dim(formatReplyLabel(index).padEnd(labelWidth));
    const pointChange = (effect > 0 ? blue : dim)(formatPointChange(effect).padStart(NUMBER_WIDTH));
    const link = yellow((addresses === null ? "" : `→${formatPostLabel(addresses)}`).padEnd(linkWidth));
    const prefix = `  ${label} ${pointChange} ${link}  `;
    return formatParagraph(quoted ? `> ${text}` : text, terminal, { prefix, style: quoted ? dim : String });
  });
  return paragraphs.join("");
}

/** Formats `items` one below another, with `heading` to the left of the first. */
function formatSection(heading: string, items: readonly string[], terminal: Terminal): string {
  const paragraphs = items.map((item, index) => {
    const prefix = terminal.styles.dim(`  ${index === 0 ? heading : ""}`.padEnd(SECTION_HEADING_WIDTH));
    return formatParagraph(item, terminal, { prefix });
  });
  return paragraphs.join("");
}

function formatReplySummary(reply: ReplyExplanation, explanation: Explanation, terminal: Terminal): string {
  const addressedItems = reply.addressed.map(
    ({ sentence, by }) => `${formatPostLabel(sentence)} with ${by.map(formatReplyLabel).join(", ")}`,
  );
  const unaddressedItems = reply.unaddressed
    .slice(0, MAX_UNADDRESSED_LISTED)
    .map((index) => formatExcerpt(formatPostLabel(index), explanation.sentences[index].text, terminal));
  const omittedCount = reply.unaddressed.length - unaddressedItems.length;
  if (omittedCount > 0) unaddressedItems.push(`and ${formatCount(omittedCount, "more vulnerable sentence")}`);
  const inputItems = reply.inputs.map(({ name, effect }) => `${name} ${formatLogOdds(effect)}`);
  return [
    formatWarnings(reply, terminal),
    hasLinks(reply)
      ? formatSection("Addresses", [addressedItems.join("; ") || "no sentence of the post"], terminal)
      : "",
    formatSection("Leaves alone", unaddressedItems, terminal),
    formatSection("Inputs", [inputItems.join(", ")], terminal),
    formatSection("Advice", getAdvice(reply), terminal),
  ].join("");
}

/** Returns the descriptions of the figures that `explanation` has. */
function getLegendEntries(explanation: Explanation, hasTie: boolean): string[] {
  const { baseRate, replies } = explanation;
  return [
    describeScore(baseRate),
    hasTie && TOO_CLOSE_DESCRIPTION,
    hasVulnerability(explanation) && VULNERABILITY_DESCRIPTION,
    replies.some(({ coverage }) => coverage !== null) && COVERAGE_DESCRIPTION,
    EFFECT_LEGEND,
    replies.some(hasLinks) && LINK_LEGEND,
    INPUT_LEGEND,
  ].filter((entry) => entry !== false);
}

/** Yields each post with its replies in descending order of score, then a legend. No information depends on colour. */
export async function* formatExplanations(
  explanations: AnyIterable<Explanation>,
  terminal: Terminal,
): AsyncGenerator<string> {
  const legend = new Set<string>();
  for await (const explanation of explanations) {
    const { tied } = compareReplies(explanation.replies);
    for (const entry of getLegendEntries(explanation, tied.size > 0)) legend.add(entry);
    const replyBlocks = rankReplies(explanation.replies).flatMap((reply, index) => [
      formatReplyHeading(reply, index + 1, tied.has(reply), terminal),
      formatReplySentences(reply, explanation, terminal),
      formatReplySummary(reply, explanation, terminal),
      "\n",
    ]);
    yield formatPost(explanation, terminal) + replyBlocks.join("");
  }
  if (legend.size > 0) yield formatParagraph([...legend].join(" "), terminal, { style: terminal.styles.dim });
}
