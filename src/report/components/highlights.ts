// Converts a view and a selection to styled ranges of text.
import type { IgnoredSpan, PostSentence } from "../../model/results.ts";
import { isUnscorable } from "../comparison.ts";
import { type DiscussionView, getMaxVulnerability, type ReplyView } from "../view.ts";
import { getLinkedIndices, type SentenceLocation, type Side } from "./selection.ts";

/** An effect is drawn at full intensity only if it is at least this large in log-odds, so small effects stay faint. */
const MIN_FULL_INTENSITY_LOG_ODDS = 0.2;

/** The range and style of one sentence. `variant` and `state` are CSS class names. */
interface SentenceHighlight {
  sentenceIndex: number;
  start: number;
  end: number;
  variant: "vulnerable" | "positive" | "negative";
  /** From 0 to 1. */
  intensity: number;
  /** Whether the sentence addresses, or is addressed by, a sentence on the other side. */
  hasLink: boolean;
  state?: "active" | "linked";
}

/** The highlights of a text are sorted by `start`, and do not overlap. */
export type Highlight = SentenceHighlight | IgnoredSpan;

/** Maps the index of each active or linked sentence on `side` to its state. */
function getSentenceStates(
  side: Side,
  activeSentence: SentenceLocation | undefined,
  reply: ReplyView | undefined,
): Map<number, SentenceHighlight["state"]> {
  if (activeSentence?.side === side) return new Map([[activeSentence.index, "active"]]);
  return new Map(activeSentence ? getLinkedIndices(activeSentence, reply).map((index) => [index, "linked"]) : []);
}

/** Returns the ignored spans, and the parts of `sentences` that are outside them. */
function overlayIgnoredSpans(sentences: readonly SentenceHighlight[], ignored: readonly IgnoredSpan[]): Highlight[] {
  const highlights: Highlight[] = [...ignored];
  let firstIndex = 0;
  for (const sentence of sentences) {
    let { start } = sentence;
    while (ignored[firstIndex]?.end <= start) firstIndex++;
    for (let index = firstIndex; ignored[index]?.start < sentence.end; index++) {
      if (start < ignored[index].start) highlights.push({ ...sentence, start, end: ignored[index].start });
      start = Math.max(start, ignored[index].end);
    }
    if (start < sentence.end) highlights.push({ ...sentence, start });
  }
  return highlights.sort((a, b) => a.start - b.start);
}

export function getPostHighlights(
  view: DiscussionView | undefined,
  reply: ReplyView | undefined,
  activeSentence: SentenceLocation | undefined,
): Record<PostSentence["source"], Highlight[]> {
  const { sentences = [], ignored = [] } = view ?? {};
  const maxVulnerability = getMaxVulnerability(sentences);
  const addressedIndices = new Set(reply?.addressed.map(({ sentence }) => sentence));
  const states = getSentenceStates("post", activeSentence, reply);
  const highlights: Record<PostSentence["source"], SentenceHighlight[]> = { title: [], text: [] };
  sentences.forEach(({ source, start, end, vulnerability }, sentenceIndex) => {
    highlights[source].push({
      sentenceIndex,
      start,
      end,
      variant: "vulnerable",
      // Squared, because a background of low opacity is perceived as stronger than it is.
      intensity: vulnerability === null ? 0 : (vulnerability / maxVulnerability) ** 2,
      hasLink: addressedIndices.has(sentenceIndex),
      state: states.get(sentenceIndex),
    });
  });
  return { title: highlights.title, text: overlayIgnoredSpans(highlights.text, ignored) };
}

export function getReplyHighlights(reply: ReplyView, activeSentence: SentenceLocation | undefined): Highlight[] {
  // p(1 − p) converts log-odds to probability at the base rate p.
  const minScale = MIN_FULL_INTENSITY_LOG_ODDS * reply.baseRate * (1 - reply.baseRate);
  const scale = reply.sentences.reduce((max, { effect }) => Math.max(max, Math.abs(effect)), minScale);
  const addressingIndices = new Set(reply.addressed.flatMap(({ by }) => by));
  const states = getSentenceStates("reply", activeSentence, reply);
  const sentences = reply.sentences.map(
    ({ start, end, effect }, sentenceIndex): SentenceHighlight => ({
      sentenceIndex,
      start,
      end,
      variant: effect < 0 ? "negative" : "positive",
      intensity: isUnscorable(reply) ? 0 : Math.abs(effect) / scale,
      hasLink: addressingIndices.has(sentenceIndex),
      state: states.get(sentenceIndex),
    }),
  );
  return overlayIgnoredSpans(sentences, reply.ignored);
}
