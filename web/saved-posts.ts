// The posts and drafts of the Write tab. Each post is one item in local storage, which is their only copy.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Discussion, DiscussionInput } from "../src/corpus/discussion.ts";

/** Version 0.1.0 stored its only post under the key `viewshift.desk`, as a `Post` without the optional fields. */
const KEY_PREFIX = "viewshift.";
const FIRST_POST_ID = "desk";

export interface Draft {
  /** "Draft 1", "Draft 2" and so on. It is also the label on the page. */
  id: string;
  text: string;
  /** A removed draft or post keeps its text, so that it can be restored. */
  isRemoved?: boolean;
}

export interface Post {
  title: string;
  text: string;
  drafts: Draft[];
  isRemoved?: boolean;
  /** Unix milliseconds. */
  modified?: number;
}

/** The posts whose last write failed, because local storage is full or denied. */
const unsavedPosts = new Map<string, Post>();
const changeListeners = new Set<() => void>();

/** Returns a copy of `post` with one more draft. Removed drafts count, so an id is never reused. */
export function appendDraft(post: Post, text: string = ""): Post {
  const lastDraftNumber = Number(post.drafts.at(-1)?.id.split(" ")[1] ?? 0);
  return { ...post, drafts: [...post.drafts, { id: `Draft ${lastDraftNumber + 1}`, text }] };
}

/** A textarea converts CRLF and CR to LF. A post must match it, or highlight offsets would be wrong. */
const normalizeNewlines = (text: string): string => text.replace(/\r\n?/g, "\n");

export function createPost({ title = "", text }: DiscussionInput, draftTexts: readonly string[] = [""]): Post {
  const post: Post = { title: normalizeNewlines(title), text: normalizeNewlines(text), drafts: [] };
  return draftTexts.map(normalizeNewlines).reduce(appendDraft, post);
}

export const hasPostText = ({ title, text }: Post): boolean => (title + text).trim() !== "";
export const hasText = ({ text }: Draft): boolean => text.trim() !== "";
export const getActiveDrafts = ({ drafts }: Post): Draft[] => drafts.filter(({ isRemoved }) => !isRemoved);

export function toDiscussion(post: Post): Discussion {
  const comments = getActiveDrafts(post)
    .filter(hasText)
    .map(({ id, text }) => ({ id, text }));
  return { id: "post", title: post.title || undefined, text: post.text, comments };
}

/** Returns an empty post if `id` is not stored. It reads the storage each time, which another tab may have changed. */
export function readPost(id: string): Post {
  try {
    const post: Post = unsavedPosts.get(id) ?? JSON.parse(localStorage.getItem(KEY_PREFIX + id) ?? "");
    const fields = [post.title, post.text, ...post.drafts.flatMap((draft) => [draft.id, draft.text])];
    if (fields.every((field) => typeof field === "string")) return post;
  } catch {
    // The item is missing or malformed, or the browser denies access to local storage.
  }
  return createPost({ text: "" });
}

function listStoredIds(): string[] {
  try {
    return Object.keys(localStorage).flatMap((key) => (key.startsWith(KEY_PREFIX) ? key.slice(KEY_PREFIX.length) : []));
  } catch {
    return [];
  }
}

/** Returns the posts that have any text, including removed ones, most recently modified first. */
export function listPosts(): (Post & { id: string })[] {
  return [...new Set([...unsavedPosts.keys(), ...listStoredIds()])]
    .map((id) => ({ ...readPost(id), id }))
    .filter((post) => hasPostText(post) || post.drafts.some(hasText))
    .sort((a, b) => (b.modified ?? 0) - (a.modified ?? 0));
}

/** `crypto.randomUUID` is unavailable on a page that is served over HTTP from another machine. */
export function createRandomId(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

/** Returns the most recent post that is not removed, or else an empty one. */
export function getDefaultPostId(): string {
  const recentPost = listPosts().find(({ isRemoved }) => !isRemoved);
  return recentPost?.id ?? (readPost(FIRST_POST_ID).isRemoved ? createRandomId() : FIRST_POST_ID);
}

export function writePost(id: string, post: Post): void {
  const modifiedPost = { ...post, modified: Date.now() };
  try {
    localStorage.setItem(KEY_PREFIX + id, JSON.stringify(modifiedPost));
    unsavedPosts.delete(id);
  } catch {
    unsavedPosts.set(id, modifiedPost);
  }
  for (const listener of changeListeners) listener();
}

/** Returns the id of a saved post that has the text and the drafts of `post`. It saves `post` if there is none. */
export function findOrSavePost(post: Post): string {
  const containsPost = (other: Post): boolean =>
    !other.isRemoved &&
    other.title === post.title &&
    other.text === post.text &&
    post.drafts.filter(hasText).every(({ text }) => getActiveDrafts(other).some((draft) => draft.text === text));
  const existingId = listPosts().find(containsPost)?.id;
  if (existingId !== undefined) return existingId;
  const id = createRandomId();
  writePost(id, post);
  return id;
}

export function erasePosts(ids: readonly string[]): void {
  for (const id of ids) unsavedPosts.delete(id);
  for (const id of listStoredIds()) if (ids.includes(id)) localStorage.removeItem(KEY_PREFIX + id);
  for (const listener of changeListeners) listener();
}

/** Renders again after a post changes in this or another browser tab. Returns whether every post is stored. */
export function useSavedPosts(): boolean {
  const [, setChangeCount] = useState(0);
  useLayoutEffect(() => {
    const controller = new AbortController();
    const handleChange = (): void => setChangeCount((count) => count + 1);
    changeListeners.add(handleChange);
    addEventListener("storage", handleChange, { signal: controller.signal });
    addEventListener("beforeunload", (event) => unsavedPosts.size > 0 && event.preventDefault(), {
      signal: controller.signal,
    });
    return () => {
      changeListeners.delete(handleChange);
      controller.abort();
    };
  }, []);
  return unsavedPosts.size === 0;
}
