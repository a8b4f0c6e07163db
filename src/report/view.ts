// The view model of the web page and the HTML report. `POST /api/view` returns it.
import type { Explanation, PostSentence, ReplyExplanation } from "../model/results.ts";
import { range } from "../utils/arrays.ts";
import type { ThreadContext } from "./thread-context.ts";

/** The maximum number of rows, and of columns, in a heat map. */
const MAX_HEAT_MAP_SIZE = 100;

export interface HeatMap {
  /** Indices into the post's sentences. */
  rows: number[];
  /** Indices into the reply's sentences. */
  columns: number[];
  /** The `interactions` of those rows and columns, as integer percentages. */
  cells: number[][];
}

/** With `context`, a view shows what each nested reply answers, and why a reply has no label. */
export type ExplanationWithContext = Explanation & { context?: ThreadContext };

export type ReplyView = Omit<ReplyExplanation, "interactions" | "features" | "meta" | "discussionMeta"> & {
  /** Absent if the model gives no interactions, or the reply has no sentences. */
  heatMap?: HeatMap;
};

/** An explanation whose size is linear in the length of the text, however many sentence pairs it has. */
export type DiscussionView = Omit<ExplanationWithContext, "replies" | "meta"> & { replies: ReplyView[] };

/** What the reader of a thread has changed. A saved report starts in the same state. */
export interface ThreadState {
  /** The id of the reply whose links the post shows. */
  selected?: string;
  /** The ids of the expanded replies. */
  open?: string[];
  deltasOnly?: boolean;
}

/** Returns 0 if the model gives no vulnerability. */
export function getMaxVulnerability(sentences: readonly PostSentence[]): number {
  return sentences.reduce((max, { vulnerability }) => (vulnerability === null ? max : Math.max(max, vulnerability)), 0);
}

/** Returns the indices of the `MAX_HEAT_MAP_SIZE` largest values, in ascending order. */
function selectTopIndices(values: readonly number[]): number[] {
  return range(values.length)
    .sort((a, b) => values[b] - values[a])
    .slice(0, MAX_HEAT_MAP_SIZE)
    .sort((a, b) => a - b);
}

function buildHeatMap(interactions: readonly number[][]): HeatMap {
  const rowMaxima = interactions.map(() => 0);
  const columnMaxima = interactions[0].map(() => 0);
  interactions.forEach((row, i) => {
    row.forEach((value, j) => {
      rowMaxima[i] = Math.max(rowMaxima[i], value);
      columnMaxima[j] = Math.max(columnMaxima[j], value);
    });
  });
  const rows = selectTopIndices(rowMaxima);
  const columns = selectTopIndices(columnMaxima);
  return { rows, columns, cells: rows.map((i) => columns.map((j) => Math.round(100 * interactions[i][j]))) };
}

export function toDiscussionView({ replies, meta, ...post }: ExplanationWithContext): DiscussionView {
  return {
    ...post,
    replies: replies.map(({ interactions, features, meta, discussionMeta, ...reply }) => ({
      ...reply,
      ...(interactions[0]?.length > 0 && { heatMap: buildHeatMap(interactions) }),
    })),
  };
}
