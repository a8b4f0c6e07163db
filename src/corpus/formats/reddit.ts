// Reddit's records, as they appear in API responses, in dumps, in Tan et al.'s thread files and in scrapers' threads.

import type { MessageSink, RawMessage } from "../assemble.ts";
import {
  type Fields,
  isObject,
  parseArray,
  parseAuthor,
  parseBody,
  parseBoolean,
  parseId,
  parseObject,
  parseOptionalId,
  parseParentId,
  parseSubreddit,
  parseTimestamp,
  pickMeta,
} from "../fields.ts";
import { parsePermalink } from "../forum.ts";
import type { ReadContext, ReadOptions } from "../options.ts";
import { RECORD_KEYS } from "./field-names.ts";
import { generatePostId } from "./post-id.ts";

function findKey(record: Fields, keys: readonly string[]): string | undefined {
  for (const key of keys) if (record[key] != null) return key;
  return undefined;
}

function readField<T>(record: Fields, keys: readonly string[], parse: (value: unknown, name: string) => T): T {
  const key = findKey(record, keys) ?? keys[0];
  return parse(record[key], key);
}

/** `defaultId` is used if a comment has no id. */
export function parseRedditMessage(
  record: Fields,
  kind: "post" | "comment",
  options: ReadOptions,
  defaultId?: string,
): RawMessage {
  const isPost = kind === "post";
  const retrievalTime = record.retrieved_on ?? record.retrieved_utc;
  const text = readField(record, isPost ? RECORD_KEYS.postText : RECORD_KEYS.commentText, parseBody);
  const title = isPost ? readField(record, RECORD_KEYS.title, parseBody) : undefined;
  const permalink = isPost ? readField(record, RECORD_KEYS.permalink, parsePermalink) : undefined;
  const id =
    readField(record, RECORD_KEYS.id, parseOptionalId) ??
    (isPost ? (permalink?.postId ?? generatePostId(`${title}\0${text}`)) : parseId(defaultId, "id"));
  return {
    kind,
    id,
    parent: isPost ? undefined : readField(record, RECORD_KEYS.parent, parseParentId),
    author: readField(record, RECORD_KEYS.author, parseAuthor),
    created: readField(record, RECORD_KEYS.time, parseTimestamp),
    text,
    title,
    subreddit:
      readField(record, RECORD_KEYS.subreddit, parseSubreddit) ?? parseSubreddit(permalink?.subreddit, "permalink"),
    isSubmitter: record.is_submitter === true || undefined,
    retrievalTime: typeof retrievalTime === "number" ? retrievalTime : undefined,
    delta: isPost || options.relabel ? undefined : readField(record, RECORD_KEYS.label, parseBoolean),
    meta: pickMeta(record, options.meta),
  };
}

// A data frame gives every record every key, so these predicates ignore null values.

export function isRedditComment(record: Fields): boolean {
  return "body" in record && Boolean(record.link_id) && ("parent_id" in record || "replies" in record);
}

export function isRedditPost(record: Fields): boolean {
  if (record.link_id || record.parent_id) return false;
  return record.selftext != null || (record.title != null && "created_utc" in record && !("text" in record));
}

/** Whether `record` is a post with an array of comments, under any of the keys in `RECORD_KEYS`. */
export function isNestedThread(record: Fields): boolean {
  return (
    Array.isArray(record.comments) &&
    (findKey(record, RECORD_KEYS.title) ?? findKey(record, RECORD_KEYS.postText)) !== undefined
  );
}

/** Whether a comment's text, parent or replies are under a key that the native format would ignore. */
export function hasRedditKeys(comment: unknown): boolean {
  if (!isObject(comment)) return false;
  const hasOtherKey = (nativeKey: string, keys: string[]): boolean =>
    comment[nativeKey] == null && findKey(comment, keys) !== undefined;
  const hasReplies = Array.isArray(comment.replies) && isObject(comment.replies[0]);
  return hasReplies || hasOtherKey("text", RECORD_KEYS.commentText) || hasOtherKey("parent", RECORD_KEYS.parent);
}

/** Whether `record` is a `{ kind, data }` envelope of Reddit's API. */
export function isRedditEnvelope(record: Fields): boolean {
  return typeof record.kind === "string" && "data" in record;
}

/** Emits every post and comment in `root`. An explicit stack is used because replies can be nested to any depth. */
export function parseRedditTree(root: unknown, emit: MessageSink, { options, statistics }: ReadContext): void {
  let postId: string | undefined;
  let commentCount = 0;
  const stack: [value: unknown, parentId?: string][] = [[root]];
  const pushInReverse = (values: unknown[], parentId?: string): void => {
    for (const value of values.toReversed()) stack.push([value, parentId]);
  };
  for (let item = stack.pop(); item; item = stack.pop()) {
    const [value, parentId] = item;
    if (Array.isArray(value)) {
      pushInReverse(value, parentId);
      continue;
    }
    const record = parseObject(value, "A post or comment");
    if (isRedditEnvelope(record)) stack.push([record.data, parentId]);
    else if ("children" in record && !findKey(record, RECORD_KEYS.commentText)) {
      // In a "more" stub, and in a listing within a flat comment array, `children` contains only ids.
      const children = parseArray(record.children, "children");
      pushInReverse(children.filter(isObject), parentId);
      if ("count" in record && (children.length > 0 || record.id === "_")) {
        statistics.countDropped("stubs for comments not downloaded");
      }
    } else if (value === root ? isNestedThread(record) || isRedditPost(record) : !record.body && isRedditPost(record)) {
      const message = parseRedditMessage(record, "post", options);
      postId = message.id;
      emit(postId, message);
      if (record.comments != null && typeof record.comments !== "number")
        pushInReverse(parseArray(record.comments, "comments"));
    } else {
      const message = parseRedditMessage(record, "comment", options, postId && `c${++commentCount}`);
      message.parent ??= parentId;
      emit(parseId(record.link_id ?? postId, "link_id"), message);
      const replies = record.replies ?? record.children;
      if (isObject(replies)) stack.push([replies, message.id]);
      else if (Array.isArray(replies)) pushInReverse(replies.filter(isObject), message.id);
    }
  }
}
