import type { EditOptions } from "../text/edit-removal.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { ReadStatistics } from "./statistics.ts";

/** The path of a file or directory, "-" for standard input, or in-memory content with a name for error messages. */
export type Input =
  | string
  | {
      name: string;
      content: Uint8Array | AnyIterable<Uint8Array>;
      /** Treat it like a directory entry: skip it unless `name` looks like the name of a data file. */
      isDirectoryEntry?: boolean;
    };

export const FORMATS = ["viewshift", "threads", "pairs", "reddit", "convokit", "csv", "tsv", "parquet"] as const;
export type Format = (typeof FORMATS)[number];

/** The roles that a table column can have. */
export const COLUMN_ROLES = [
  "post",
  "reply",
  "label",
  "title",
  "discussion",
  "holder",
  "id",
  "parent",
  "author",
  "time",
  "text",
] as const;
export type ColumnRole = (typeof COLUMN_ROLES)[number];

export const SPLITS = ["train", "heldout", "all"] as const;
export type Split = (typeof SPLITS)[number];

/** The partition of a corpus that a file or post belongs to. */
export type Partition = Exclude<Split, "all">;

export type Purpose = "train" | "evaluate" | "score";

export interface ReadOptions extends EditOptions {
  /**
   * With "train" or "evaluate", short Reddit posts are dropped, and edits and boilerplate are removed from the texts.
   * With "score", the default, every post is retained and the texts are unmodified.
   */
  purpose?: Purpose;
  /**
   * With the purpose "train" or "evaluate", leave the removal of edits and boilerplate to the model, which always
   * performs it. Set this if the discussions are passed only to a model, so that each text is stripped once.
   */
  deferEditRemoval?: boolean;
  /** The input format. By default it is detected from the content. */
  from?: Format;
  /** Maps roles to table columns, overriding the detection. The name "" means that no column has the role. */
  columns?: Partial<Record<ColumnRole, string>>;
  /** The names of table columns or Reddit fields to copy into `meta`. */
  meta?: readonly string[];
  /** Read only these subreddits. The names are case-insensitive. */
  subreddits?: readonly string[];
  /** The split to read from a corpus with a test set. The default for each purpose is "train", "heldout" or "all". */
  split?: Split;
  /** In pair files, concatenate all of the challenger's comments on a path instead of reading the first only. */
  wholePath?: boolean;
  /** Derive labels from the holder's deltas even if the input is already labelled or is not from r/changemyview. */
  relabel?: boolean;
  /** If the holder answers a comment twice, use a delta in "any" answer (the default) or only in the "first". */
  labelBy?: "any" | "first";
  /**
   * With "winner", the default, a delta labels only a comment by the user to whom it was given. With "lastRead", it
   * labels the comment that the holder read last, whoever wrote it, as in Appendix B of the paper.
   */
  deltaTarget?: "winner" | "lastRead";
  /** Skip and count malformed records and oversized comments instead of throwing. */
  skipBad?: boolean;
  /** The maximum total size of decompressed data, in bytes. */
  maxBytes?: number;
  /** Receives the counts. If it is absent, unexpected drops are reported through `reporter.note`. */
  statistics?: ReadStatistics;
  /** Receives progress, and a note of the columns that were used in each table. */
  reporter?: Reporter;
}

/** The state that the stages of one `readDiscussions` call have in common. */
export interface ReadContext {
  options: ReadOptions;
  statistics: ReadStatistics;
}

const DEFAULT_SPLITS: Record<Purpose, Split> = { train: "train", evaluate: "heldout", score: "all" };

export function isScoring({ purpose = "score" }: ReadOptions): boolean {
  return purpose === "score";
}

export function resolveSplit({ split, purpose = "score" }: ReadOptions): Split {
  return split ?? DEFAULT_SPLITS[purpose];
}

/** Returns the display name of `partition` if `options` exclude it, and undefined otherwise. */
export function getExcludedSplitName(
  partition: Partition | undefined,
  options: ReadOptions,
): "training" | "held-out" | undefined {
  const selectedSplit = resolveSplit(options);
  if (!partition || selectedSplit === "all" || selectedSplit === partition) return undefined;
  return partition === "train" ? "training" : "held-out";
}
