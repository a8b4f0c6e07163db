import type { RawMessage } from "../assemble.ts";
import { ExternalSorter } from "../external-sorter.ts";
import { findRoot } from "../thread.ts";
import { POSSIBLY_NO_PARENT } from "./table.ts";

function convertToPost(message: RawMessage): void {
  Object.assign(message, { kind: "post", parent: undefined, delta: undefined });
}

/** In a thread without a post, converts the only message without a parent, or else the only such one with a title. */
function promoteRoot(messages: RawMessage[]): void {
  if (messages.some(({ kind }) => kind !== "comment")) return;
  const hasZeroId = messages.some(({ id }) => id === POSSIBLY_NO_PARENT);
  const roots = messages.filter(({ mayBePost, parent }) => mayBePost && (parent === undefined || !hasZeroId));
  const countIds = (candidates: RawMessage[]): number => new Set(candidates.map(({ id }) => id)).size;
  const posts = countIds(roots) > 1 ? roots.filter(({ title }) => title) : roots;
  if (countIds(posts) !== 1) return;
  for (const root of roots) root.parent = undefined;
  posts.forEach(convertToPost);
}

/** Groups posts and comments from any number of records into threads. */
export class ThreadBuffer implements Disposable {
  readonly #sorter = new ExternalSorter();
  /** Comments that have a parent id but no discussion id. */
  readonly #unassignedComments: RawMessage[] = [];
  #hasZeroId = false;
  /** Whether some file has only posts. If so, a comment is never converted to the missing post of its thread. */
  hasPostFile = false;

  /** `discussionId` is "" if it is unknown. */
  add(discussionId: string, message: RawMessage): void {
    this.#hasZeroId ||= message.id === POSSIBLY_NO_PARENT;
    if (discussionId) this.#sorter.add(discussionId, message);
    else this.#unassignedComments.push(message);
  }

  spillIfFull(): void {
    this.#sorter.spillIfFull();
  }

  /** Yields each discussion id with its messages. Call it once, after the last `add`. */
  *flush(): Generator<[discussionId: string, messages: RawMessage[]]> {
    const unassigned = this.#unassignedComments;
    if (!this.#hasZeroId && !this.hasPostFile) unassigned.filter(({ mayBePost }) => mayBePost).forEach(convertToPost);
    const parents = new Map(unassigned.flatMap(({ kind, id, parent }) => (kind === "post" ? [] : [[id, parent]])));
    for (const message of unassigned) this.#sorter.add(findRoot(parents, message.id) ?? "", message);
    for (const thread of this.#sorter.mergeRuns()) {
      if (!this.hasPostFile) promoteRoot(thread[1]);
      yield thread;
    }
  }

  [Symbol.dispose](): void {
    this.#sorter[Symbol.dispose]();
  }
}
