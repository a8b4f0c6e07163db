// ConvoKit corpora: utterances.jsonl and conversations.json, with either the current or the older key names.

import type { MessageSink } from "../assemble.ts";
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
  parseRedditText,
  parseSubreddit,
  parseTimestamp,
  pickMeta,
} from "../fields.ts";
import type { ReadOptions } from "../options.ts";

export function isUtterance(record: Fields): boolean {
  return ("conversation_id" in record || "root" in record) && ("reply-to" in record || "reply_to" in record);
}

export function parseUtterance(record: Fields, emit: MessageSink, options: ReadOptions): void {
  const meta = isObject(record.meta) ? record.meta : {};
  const id = parseId(record.id, "id");
  const replyTo = parseOptionalId(record["reply-to"] ?? record.reply_to, "reply-to");
  const isPost = replyTo === undefined || replyTo === id;
  // A corpus that was built from utterances alone has no conversation ids, so its threads follow from the parents.
  const conversationId =
    parseOptionalId(record.conversation_id ?? record.root, "conversation_id") ?? (isPost ? id : "");
  // Winning Arguments labels every comment on a path. As in the pair files, only the direct reply keeps the label.
  const isDirectReply = !isPost && replyTo === conversationId;
  const speaker = record.speaker ?? record.user;
  emit(conversationId, {
    kind: isPost ? "post" : "comment",
    id,
    parent: isPost || isDirectReply ? undefined : replyTo,
    author: parseAuthor(isObject(speaker) ? speaker.id : speaker, "speaker"),
    created: parseTimestamp(record.timestamp, "timestamp"),
    text: parseBody(record.text, "text"),
    subreddit: parseSubreddit(meta.subreddit, "subreddit"),
    delta: isDirectReply ? parseBoolean(meta.success, "success") : undefined,
    pairIds:
      isDirectReply && meta.pair_ids
        ? parseArray(meta.pair_ids, "pair_ids").map((pairId) => parseId(pairId, "pair_ids"))
        : undefined,
    meta: pickMeta(meta, options.meta),
  });
}

/** Parses the root object of conversations.json. Older corpora have no `meta` level. */
export function parseConversations(conversations: Fields, emit: MessageSink): void {
  for (const [key, value] of Object.entries(conversations)) {
    const conversation = parseObject(value, key);
    const meta = isObject(conversation.meta) ? conversation.meta : conversation;
    const id = parseId(key, "id");
    const isTrain = parseBoolean(meta.train, "train");
    emit(id, {
      kind: "postMetadata",
      id,
      title: parseRedditText(meta["op-title"] ?? meta.title, "title"),
      text: parseRedditText(meta["op-text-body"], "op-text-body"),
      author: parseAuthor(meta["op-userID"], "op-userID"),
      subreddit: parseSubreddit(meta.subreddit, "subreddit"),
      split: isTrain === undefined ? undefined : isTrain ? "train" : "heldout",
    });
  }
}
