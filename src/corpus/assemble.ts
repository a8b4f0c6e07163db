// Builds a Discussion from the posts and comments that the format parsers emit.
import { stripEdits } from "../text/edit-removal.ts";
import type { Comment, Discussion } from "./discussion.ts";
import { reportMalformedRecord } from "./errors.ts";
import { compareIds } from "./fields.ts";
import { DELTA_SUBREDDIT, isDeleted, resemblesChangeMyView } from "./forum.ts";
import { assignLabels } from "./labels.ts";
import { MAX_COMMENT_COUNT, TOO_MANY_COMMENTS } from "./limits.ts";
import { normalizeDiscussion, removeComments, removeExcludedComments } from "./normalize.ts";
import { getExcludedSplitName, isScoring, type Partition, type ReadContext, resolveSplit } from "./options.ts";
import { setSourceLocation } from "./source-location.ts";
import type { DropReason, ReadStatistics } from "./statistics.ts";
import { groupByParent } from "./thread.ts";

/** A post or comment as one input record describes it, before deduplication. */
export interface RawMessage extends Comment {
  /** "postMetadata" describes a post from outside the post's record, and fills in the fields that the post lacks. */
  kind: "post" | "comment" | "postMetadata";
  title?: string;
  /** In the form of `normalizeSubreddit`. */
  subreddit?: string;
  split?: Partition;
  /** Whether the record marks its author as the post's author. */
  isSubmitter?: boolean;
  /** When this copy was downloaded, in Unix seconds. */
  retrievalTime?: number;
  /** The ids of the matched pairs that contain this comment. */
  pairIds?: string[];
  /** Whether it comes from a pair file, which holds selected examples with labels rather than raw threads. */
  isPrelabelled?: boolean;
  /** The `pairs` field of a post in a native table, before validation. */
  pairs?: unknown;
  /** The file and line of a message that is or may be a post. */
  location?: string;
  /** Whether this comment is the post if its thread has no other. */
  mayBePost?: boolean;
  /** Whether the input has no id for this post. */
  hasGeneratedId?: boolean;
  /** Whether `skipBad` discarded this comment's text. The comment remains only to connect its replies to the thread. */
  isOversized?: boolean;
}

export type MessageSink = (discussionId: string, message: RawMessage) => void;

const MIN_POST_LENGTH = 100;
/** The author name given to a holder whose account is deleted. A Reddit user name cannot contain brackets. */
const HOLDER_PLACEHOLDER = "[holder]";

/** Compared lexicographically to choose between two copies of a message. */
function getCopyPriority({ text, author, retrievalTime = 0 }: RawMessage): number[] {
  return [Number(!isDeleted(text) && text !== ""), Number(author !== undefined), retrievalTime, text.length];
}

/** Merges two copies of a message. Ties are broken by content, so the choice does not depend on input order. */
function mergeDuplicates(a: RawMessage, b: RawMessage): RawMessage {
  const serializeMessage = (message: RawMessage): string => JSON.stringify({ ...message, location: undefined });
  const priorityB = getCopyPriority(b);
  const difference = getCopyPriority(a)
    .map((value, index) => value - priorityB[index])
    .find(Boolean);
  const [best, other] = (difference ?? compareIds(serializeMessage(a), serializeMessage(b))) >= 0 ? [a, b] : [b, a];
  const pairIds = best.pairIds && other.pairIds ? [...best.pairIds, ...other.pairIds] : (best.pairIds ?? other.pairIds);
  return { ...best, author: best.author ?? other.author, isSubmitter: a.isSubmitter || b.isSubmitter, pairIds };
}

interface UniqueMessages {
  post?: RawMessage;
  postMetadata?: RawMessage;
  commentsById: Map<string, RawMessage>;
}

function deduplicateMessages(id: string, messages: RawMessage[], statistics: ReadStatistics): UniqueMessages {
  const unique: UniqueMessages = { commentsById: new Map() };
  const hasRootPost = messages.some((message) => message.kind === "post" && message.id === id);
  for (const message of messages) {
    // If a post has the discussion's id, every other message without a parent is a direct reply to it.
    if (hasRootPost && message.kind === "post" && message.id !== id) message.kind = "comment";
    const { kind } = message;
    const previous = kind === "comment" ? unique.commentsById.get(message.id) : unique[kind];
    const merged = previous ? mergeDuplicates(previous, message) : message;
    if (kind === "comment") unique.commentsById.set(message.id, merged);
    else unique[kind] = merged;
    // Pair files repeat posts and replies by design, so their duplicates are not counted.
    if (kind === "postMetadata" || (previous && message.isPrelabelled)) continue;
    statistics.inputCounts[`${kind}s`]++;
    if (previous) statistics.countDropped(`repeated ${kind}s`);
  }
  if (!unique.post && unique.postMetadata?.text) {
    unique.post = unique.postMetadata;
    statistics.inputCounts.posts++;
  }
  return unique;
}

/** Returns the comments that descend from the post, in chronological order. This excludes orphans and cycles. */
function findReachableComments(commentsById: Map<string, RawMessage>, postId: string): RawMessage[] {
  for (const comment of commentsById.values()) {
    let { parent } = comment;
    if (parent === undefined || (commentsById.has(parent) && parent !== comment.id)) continue;
    // Some dumps store a parent's base-36 id as a decimal integer.
    if (parent !== postId && /^\d{1,15}$/.test(parent)) parent = Number(parent).toString(36);
    comment.parent = parent === postId ? undefined : parent;
  }
  const childrenByParent = groupByParent([...commentsById.values()]);
  const reachable = childrenByParent.get(undefined) ?? [];
  for (const { id } of reachable) for (const child of childrenByParent.get(id) ?? []) reachable.push(child);
  const hasTimestamps = reachable.every(({ created }) => created !== undefined);
  return reachable.sort(
    (a, b) => (hasTimestamps ? Number(a.created) - Number(b.created) : 0) || compareIds(a.id, b.id),
  );
}

/** Returns the holder's name, and sets it as the `author` of each comment that the holder wrote. */
function resolveHolder(postAuthor: string | undefined, comments: RawMessage[]): string | undefined {
  const submitterComments = comments.filter(({ isSubmitter }) => isSubmitter);
  const holder =
    postAuthor ??
    submitterComments.find(({ author }) => author)?.author ??
    (submitterComments.length > 0 ? HOLDER_PLACEHOLDER : undefined);
  const lowercaseHolder = holder?.toLowerCase();
  for (const comment of comments) {
    if (comment.isSubmitter || comment.author?.toLowerCase() === lowercaseHolder) comment.author = holder;
  }
  return holder;
}

function collectPairs(comments: RawMessage[], statistics: ReadStatistics): Discussion["pairs"] {
  const pairsById = new Map<string, { winner?: string; loser?: string }>();
  for (const { id, delta, pairIds } of comments) {
    for (const pairId of delta === undefined ? [] : (pairIds ?? [])) {
      pairsById.set(pairId, { ...pairsById.get(pairId), [delta ? "winner" : "loser"]: id });
    }
  }
  const pairs = [...pairsById.values()].flatMap(({ winner, loser }): [string, string][] =>
    winner && loser ? [[winner, loser]] : [],
  );
  statistics.countDropped("pairs with a dropped comment", pairsById.size - pairs.length);
  return pairs.length > 0 ? pairs.sort((a, b) => compareIds(a[0], b[0]) || compareIds(a[1], b[1])) : undefined;
}

/** Reports a discussion with too many comments as malformed, and returns whether it is within the limit. */
function checkCommentCount(commentCount: number, id: string, { location }: RawMessage, context: ReadContext): boolean {
  if (commentCount <= MAX_COMMENT_COUNT) return true;
  reportMalformedRecord(`${location}: the discussion "${id}" ${TOO_MANY_COMMENTS}.`, context);
  return false;
}

/** If every comment has a parent, the post's id is the most frequent parent that is not a comment. */
function inferPostId(commentsById: Map<string, RawMessage>): string | undefined {
  const childrenByParent = groupByParent([...commentsById.values()]);
  if (childrenByParent.has(undefined)) return undefined;
  const candidates = [...childrenByParent].filter(([parent]) => !commentsById.has(parent as string));
  return candidates.sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
}

/** Other forums do not use deltas, so the absence of one there is not a negative label. */
function isFromChangeMyView(messages: RawMessage[], { title, text, comments }: Discussion): boolean {
  const subreddit = messages.find((message) => message.subreddit)?.subreddit;
  return subreddit ? subreddit === DELTA_SUBREDDIT : resemblesChangeMyView(title, text, comments);
}

/** Builds a labelled discussion from `messages` in any order, with duplicates. Returns undefined if it is dropped. */
export function assembleThread(key: string, messages: RawMessage[], context: ReadContext): Discussion | undefined {
  const { options, statistics } = context;
  const { post, postMetadata, commentsById } = deduplicateMessages(key, messages, statistics);
  if (!post) return void statistics.countDropped("comments whose post is missing", commentsById.size);
  if (post.hasGeneratedId) post.id = inferPostId(commentsById) ?? key;
  const id = post.hasGeneratedId ? post.id : key;
  if (!checkCommentCount(commentsById.size, id, post, context)) return undefined;
  const title = post.title || postMetadata?.title || undefined;
  const text = post.text || (postMetadata?.text ?? "");
  const split = post.split ?? postMetadata?.split;
  const isPrelabelled = post.isPrelabelled || (!options.relabel && messages.some(({ delta }) => delta !== undefined));

  const dropPost = (reason: DropReason): undefined => {
    statistics.countDropped(reason);
    statistics.countDropped("comments under dropped posts", commentsById.size);
  };
  const excludedSplit = getExcludedSplitName(split, options);
  if (excludedSplit) return dropPost(`${excludedSplit} posts (not in the selected split)`);
  let strippedText: string | undefined;
  if (!isScoring(options) && !isPrelabelled) {
    if (isDeleted(text)) return dropPost("deleted posts");
    strippedText = stripEdits(text, "post", options).text;
    if (strippedText.trim().length < MIN_POST_LENGTH) return dropPost(`posts under ${MIN_POST_LENGTH} characters`);
  }

  const comments = findReachableComments(commentsById, post.id);
  statistics.countDropped("comments whose parent is missing", commentsById.size - comments.length);
  const holder = resolveHolder(post.author ?? postMetadata?.author, comments);
  const meta = split && resolveSplit(options) === "all" ? { ...post.meta, split } : post.meta;
  let discussion: Discussion = { id, title, text, author: holder, created: post.created, comments, meta };
  if (!isPrelabelled && (options.relabel || isFromChangeMyView(messages, discussion))) {
    for (const comment of comments) comment.delta = comment.pairIds = undefined;
    if (holder) assignLabels(comments, holder, options);
  } else if (!isPrelabelled && comments.length > 0) statistics.otherForumThreadCount++;

  discussion.pairs = collectPairs(comments, statistics);
  discussion = removeComments(discussion, statistics, (comment) => (comment as RawMessage).isOversized === true);
  discussion = removeExcludedComments(discussion, statistics, ({ delta, text }) => delta === undefined && !text.trim());
  return setSourceLocation(normalizeDiscussion(discussion, context, strippedText), post.location);
}

/** Builds a discussion from a post followed by its replies in table order. `position` gives the default id. */
export function assembleExamples(
  position: string,
  [post, ...replies]: RawMessage[],
  context: ReadContext,
): Discussion | undefined {
  const { statistics } = context;
  statistics.inputCounts.posts++;
  statistics.inputCounts.comments += replies.length;
  // If every row has the same value in the id column, that column identifies the post.
  const commonId = !post.id && replies.length > 1 && replies.every(({ id }) => id === replies[0].id) && replies[0].id;
  const commentsById = new Map<string, RawMessage>();
  for (const [index, reply] of replies.entries()) {
    let id = (!commonId && reply.id) || `c${index + 1}`;
    const previous = reply.id && commentsById.get(id);
    if (previous && previous.text === reply.text && previous.delta === reply.delta) {
      statistics.countDropped("repeated comments");
      continue;
    }
    while (commentsById.has(id)) id += `-${index + 1}`;
    commentsById.set(id, { ...reply, id });
  }
  const id = post.id || commonId || `p${position}`;
  if (!checkCommentCount(commentsById.size, id, post, context)) return undefined;
  const { title, text, author } = post;
  const comments = [...commentsById.values()].filter(({ isOversized }) => !isOversized);
  return setSourceLocation(normalizeDiscussion({ id, title, text, author, comments }, context), post.location);
}
