import type { ExclusionReason } from "./forum.ts";

/** Drops for these reasons are routine, so they cause no warning. */
const EXPECTED_DROP_REASONS = [
  "bots' comments",
  "deleted comments",
  "moderators' notices",
  "posts of other subreddits",
  "comments of other subreddits",
  "records of other subreddits",
  "records of users or communities",
  "files that repeat the corpus's threads",
] as const;

/** `prepare` prints these strings, and a study stores them in its results. */
export type DropReason =
  | ExclusionReason
  | (typeof EXPECTED_DROP_REASONS)[number]
  | "posts under 100 characters"
  | "deleted posts"
  | "comments under dropped posts"
  | "comments whose post is missing"
  | "comments whose parent is missing"
  | "repeated posts"
  | "repeated comments"
  | "pairs with a dropped comment"
  | "stubs for comments not downloaded"
  | "malformed records"
  | "oversized comments"
  | "hidden sheets"
  | "sheets with unknown columns"
  | "empty files"
  | "files of other kinds"
  | `${"held-out" | "training"} ${"files" | "posts"} (not in the selected split)`;

const MAX_IGNORED_FIELD_COUNT = 12;
const MAX_FIELD_NAME_LENGTH = 40;

/** Counts what `readDiscussions` reads, drops and yields. The keys of the counts are printed and stored. */
export class ReadStatistics {
  readonly inputCounts = { files: 0, records: 0, posts: 0, comments: 0 };
  readonly outputCounts = { discussions: 0, comments: 0, labelled: 0, deltas: 0, pairs: 0 };
  readonly dropCounts = new Map<DropReason, number>();
  /** The number of texts from which the reader removed an edit or boilerplate. */
  strippedTextCount = 0;
  /** The number of threads that have no labels and are not known to be from r/changemyview. */
  otherForumThreadCount = 0;
  /** The names of input columns and fields that were not read. */
  readonly ignoredFields = new Set<string>();
  /** The error message of the first record that `skipBad` skipped. */
  firstMalformedMessage?: string;

  countDropped(reason: DropReason, count = 1): void {
    if (count > 0) this.dropCounts.set(reason, (this.dropCounts.get(reason) ?? 0) + count);
  }

  addIgnoredField(name: string): void {
    if (this.ignoredFields.size < MAX_IGNORED_FIELD_COUNT) this.ignoredFields.add(name.slice(0, MAX_FIELD_NAME_LENGTH));
  }

  formatOtherForumNote(): string {
    const count = this.otherForumThreadCount.toLocaleString("en");
    return `Threads left unlabelled because nothing shows that they are from r/changemyview: ${count}.`;
  }

  /**
   * Returns a one-line warning about unexpected drops, or undefined if there were none. It also lists the ignored
   * fields if the output has no comments or, with `requiresLabels`, no labelled comments.
   */
  formatWarning(requiresLabels = false): string | undefined {
    const clauses = [...this.dropCounts]
      .filter(([reason]) => !(EXPECTED_DROP_REASONS as readonly DropReason[]).includes(reason))
      .map(([reason, count]) => `${reason}: ${count.toLocaleString("en")}`);
    const isOutputEmpty = this.outputCounts[requiresLabels ? "labelled" : "comments"] === 0;
    if (isOutputEmpty && this.ignoredFields.size > 0)
      clauses.push(`unknown fields: ${[...this.ignoredFields].join(", ")}`);
    const sentences = clauses.length > 0 ? [`Left out ${clauses.join("; ")}.`] : [];
    if (requiresLabels && this.otherForumThreadCount > 0) sentences.push(this.formatOtherForumNote());
    return sentences.join(" ") || undefined;
  }
}
