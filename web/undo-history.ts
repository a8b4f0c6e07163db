// The undo history of one browser tab. A change names one field, so undoing it preserves edits to other fields.
import { appendDraft, findOrSavePost, type Post, readPost, writePost } from "./saved-posts.ts";
import { findTextEdit } from "./text-edit.ts";

const STORAGE_KEY = "viewshift.history";
/** Consecutive keystrokes with shorter pauses than this are one change. */
const MAX_TYPING_PAUSE_MS = 1000;
/** The history keeps the latest changes that fit in this many characters, which is within session storage's quota. */
const MAX_HISTORY_LENGTH = 1_000_000;
/** The approximate size of a serialized change without its texts. */
const CHANGE_OVERHEAD_LENGTH = 100;

/** `field` is "title", "text" or the id of a draft. */
export type TextChange = { type: "text"; postId: string; field: string; before: string; after: string };

export type Change =
  | TextChange
  /** Sets `isRemoved` on a draft or, without `field`, on the post. */
  | { type: "removal"; postId: string; field?: string; before: boolean; after: boolean }
  /** Switches from one post id to another. It changes no post. */
  | { type: "navigation"; before: string; after: string };

export interface UndoResult {
  /** The change as it was applied. */
  change: Change;
  /** Set if another tab has edited the field. Its text is then kept, and the earlier text may be saved as a copy. */
  conflict?: "skipped" | "copied";
}

export const isPostField = (field: string): field is "title" | "text" => field === "title" || field === "text";

const invertChange = (change: Change): Change => ({ ...change, before: change.after, after: change.before }) as Change;

function readField(post: Post, field: string): string {
  return isPostField(field) ? post[field] : (post.drafts.find(({ id }) => id === field)?.text ?? "");
}

function applyChange(change: Change): void {
  if (change.type === "navigation") return;
  const { postId, field } = change;
  const post = readPost(postId);
  const property = change.type === "removal" ? "isRemoved" : isPostField(change.field) ? change.field : "text";
  const update = { [property]: change.after };
  if (field === undefined || isPostField(field)) writePost(postId, { ...post, ...update });
  else
    writePost(postId, {
      ...post,
      drafts: post.drafts.map((draft) => (draft.id === field ? { ...draft, ...update } : draft)),
    });
}

/** Saves `change.after` as a new draft or a new post, unless the field's current text already contains it. */
function resolveConflict({ postId, field, after }: TextChange): UndoResult["conflict"] {
  const post = readPost(postId);
  if (readField(post, field).includes(after)) return "skipped";
  if (isPostField(field)) findOrSavePost({ ...post, [field]: after, isRemoved: false });
  else writePost(postId, appendDraft(post, after));
  return "copied";
}

/** Returns a key that consecutive keystrokes share if all of them insert, or all of them delete, in one field. */
function getTypingKey({ postId, field, before, after }: TextChange): string | undefined {
  const { start, oldEnd, newEnd } = findTextEdit(before, after);
  const isKeystroke = Math.min(oldEnd, newEnd) === start && Math.abs(newEnd - oldEnd) === 1;
  return isKeystroke ? JSON.stringify([postId, field, newEnd - oldEnd]) : undefined;
}

function getChangeLength(change: Change): number {
  return CHANGE_OVERHEAD_LENGTH + (change.type === "text" ? change.before.length + change.after.length : 0);
}

export class UndoHistory {
  /** Each change is stored as it would be applied, so these are the inverses of the changes that were made. */
  #undoStack: Change[] = [];
  #redoStack: Change[] = [];
  #lastKeystroke?: { key: string; time: number };

  /** Restores the history that this tab had before a reload. */
  load(): void {
    try {
      [this.#undoStack, this.#redoStack] = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[[],[]]");
    } catch {
      // The browser denies access to session storage.
    }
  }

  save(): void {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify([this.#undoStack, this.#redoStack]));
    } catch {
      // Session storage is denied or full, so the history ends with this page.
    }
  }

  canStep(direction: "undo" | "redo"): boolean {
    return (direction === "undo" ? this.#undoStack : this.#redoStack).length > 0;
  }

  editText(postId: string, field: string, text: string): void {
    const change: TextChange = { type: "text", postId, field, before: readField(readPost(postId), field), after: text };
    if (change.before === text) return;
    const [key, time] = [getTypingKey(change), Date.now()];
    const lastInverse = this.#undoStack.at(-1);
    const isContinued =
      key !== undefined &&
      key === this.#lastKeystroke?.key &&
      time - this.#lastKeystroke.time < MAX_TYPING_PAUSE_MS &&
      lastInverse?.before === change.before;
    if (isContinued) {
      lastInverse.before = text;
      applyChange(change);
    } else this.commit(change);
    this.#lastKeystroke = key === undefined ? undefined : { key, time };
  }

  /** Applies `change` and records it. */
  commit(change: Change): void {
    // Undone changes are not discarded. They and their undoing join the history, so every state stays reachable.
    const undoneChanges = this.#redoStack.splice(0);
    this.#undoStack.push(...undoneChanges.toReversed().map(invertChange), ...undoneChanges, invertChange(change));
    let length = 0;
    const overflowIndex = this.#undoStack.findLastIndex((entry) => {
      length += getChangeLength(entry);
      return length > MAX_HISTORY_LENGTH;
    });
    this.#undoStack.splice(0, Math.min(overflowIndex + 1, this.#undoStack.length - 1));
    this.#lastKeystroke = undefined;
    applyChange(change);
  }

  /** Undoes or redoes one change. Returns undefined if there is none. */
  step(direction: "undo" | "redo"): UndoResult | undefined {
    const stacks = [this.#undoStack, this.#redoStack];
    const [source, target] = direction === "undo" ? stacks : stacks.toReversed();
    const change = source.pop();
    this.#lastKeystroke = undefined;
    if (!change) return undefined;
    if (change.type === "text" && readField(readPost(change.postId), change.field) !== change.before) {
      return { change, conflict: resolveConflict(change) };
    }
    target.push(invertChange(change));
    applyChange(change);
    return { change };
  }

  /** Drops every change that involves one of `postIds`, together with the text that it holds. */
  deletePostChanges(postIds: readonly string[]): void {
    const isRetained = (change: Change): boolean =>
      (change.type === "navigation" ? [change.before, change.after] : [change.postId]).every(
        (id) => !postIds.includes(id),
      );
    this.#undoStack = this.#undoStack.filter(isRetained);
    this.#redoStack = this.#redoStack.filter(isRetained);
    this.save();
  }
}
