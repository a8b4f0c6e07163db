// Parses the rows of third-party tables: CSV, TSV, Parquet, workbooks and flat JSON records.
import { hash } from "node:crypto";
import { ViewshiftError } from "../../utils/errors.ts";
import type { MessageSink, RawMessage } from "../assemble.ts";
import {
  type Fields,
  parseAuthor,
  parseBoolean,
  parseId,
  parseOptionalId,
  parseParentId,
  parseSubreddit,
} from "../fields.ts";
import { normalizeSubreddit, parsePermalink } from "../forum.ts";
import type { ReadOptions } from "../options.ts";
import { type CellReader, createCellReader, parseFreeText, parseTimeCell, readMetaCells } from "./cells.ts";
import { KIND_VALUES } from "./field-names.ts";
import { generatePostId } from "./post-id.ts";
import type { TableLayout } from "./table-layout.ts";

/** Databases store this as the parent of a post. They also use "0", which is ambiguous until every id is known. */
const NO_PARENT = "-1";
export const POSSIBLY_NO_PARENT = "0";
/** A column with one of these names identifies a post, whereas a thread's id may differ from that of its post. */
const POST_ID_COLUMN = /link|post|submission|^op/i;

/** Copies of a post that differ only in whitespace have the same fingerprint. */
function getPostFingerprint(title: string, text: string): string {
  return `${title}\0${text}`.replace(/\s+/g, " ");
}

function parseKind(value: unknown): "post" | "comment" | undefined {
  return typeof value === "string" ? KIND_VALUES.get(value.toLowerCase()) : undefined;
}

function parseIdPrefix(id: unknown): "post" | "comment" | undefined {
  return typeof id === "string" && id[2] === "_" ? KIND_VALUES.get(id.slice(0, 2)) : undefined;
}

/** Returns the kind that the row states, in a column of its own or as Reddit's prefix of its id. */
function readStatedKind(readCell: CellReader): "post" | "comment" | undefined {
  return readCell("id", parseIdPrefix) ?? readCell("kind", parseKind);
}

function readParentId(
  readCell: CellReader,
  id: string | undefined,
  { columns, hasPathIds }: TableLayout,
): string | undefined {
  if (hasPathIds && !columns.parent) return /^(.+)_\d+$/.exec(id ?? "")?.[1];
  const parentId = readCell("parent", parseOptionalId);
  return parentId === id || parentId === NO_PARENT ? undefined : parentId;
}

/** Parses a row with one post or one comment. A comment without a discussion id is emitted with the id "". */
export function parseMessageRow(row: Fields, layout: TableLayout, emit: MessageSink, options: ReadOptions): void {
  const { columns } = layout;
  const readCell = createCellReader(row, columns);
  const title = readCell("title", parseFreeText);
  const postText = readCell("post", parseFreeText);
  const text = readCell("text", parseFreeText);
  const rowId = readCell("id", parseOptionalId);
  const parentId = readParentId(readCell, rowId, layout);
  const statedKind = layout.hasPathIds ? "comment" : readStatedKind(readCell);
  const permalink = readCell("permalink", parsePermalink);
  /** In a join of comments with posts, each comment's row also describes its post. */
  const isJoin = postText !== "" && (parentId !== undefined || (text !== "" && text !== postText));
  const isRoot = parentId === undefined && !isJoin;
  // The URL of a post with a title may be that of another post, to which it links.
  const threadId =
    readCell("discussion", parseOptionalId) ?? (isRoot && title && rowId ? undefined : permalink?.postId);
  const id = rowId ?? ((isRoot && threadId) || readCell("id", parseId));
  const isPost = statedKind ? statedKind === "post" : isRoot && (threadId ?? id) === id;
  const author = readCell("author", parseAuthor);
  // A row of totals below the table looks like this. A deleted post still has a title, an author or a time.
  if (isPost && !title && !postText && !text && !author && readCell("time", parseTimeCell) === undefined) {
    throw new ViewshiftError(`"${columns.text ?? columns.post}" is empty. A post requires a title or a text.`);
  }
  const generatedId = !isPost && isJoin && !threadId ? generatePostId(getPostFingerprint(title, postText)) : undefined;
  const discussionId = threadId ?? (isPost ? id : (generatedId ?? ""));
  const linkedSubreddit = permalink?.postId === discussionId ? permalink.subreddit : undefined;
  const subreddit = readCell("subreddit", parseSubreddit) ?? (linkedSubreddit && normalizeSubreddit(linkedSubreddit));
  const isThreadRoot =
    isRoot && Boolean(columns.parent && columns.discussion && !POST_ID_COLUMN.test(columns.discussion));
  const mayBePost = !statedKind && !isPost && (isThreadRoot || parentId === POSSIBLY_NO_PARENT);
  // Without a discussion id, the parent is the only link to the post, so it is retained even if it is the post.
  const isDirectReply = threadId && columns.parent && readCell("parent", parseParentId) === undefined;
  emit(discussionId, {
    kind: isPost ? "post" : "comment",
    id,
    parent: isPost || isDirectReply ? undefined : parentId,
    author: author ?? (isPost ? readCell("holder", parseAuthor) : undefined),
    created: readCell("time", parseTimeCell),
    text: (isPost && postText) || text || (mayBePost ? postText : ""),
    title: isPost || mayBePost ? title : undefined,
    subreddit,
    isSubmitter: readCell("submitter", parseBoolean),
    delta: isPost ? undefined : readCell("label", parseBoolean),
    meta: readMetaCells(row, layout, options),
    mayBePost: mayBePost || undefined,
  });
  if (isPost || !isJoin) return;
  emit(discussionId, {
    kind: "postMetadata",
    id: discussionId,
    title,
    text: postText,
    author: readCell("holder", parseAuthor),
    created: readCell("postTime", parseTimeCell),
    subreddit,
    hasGeneratedId: generatedId !== undefined,
  });
}

/** Parses rows with a post and one reply. Rows with the same post form one discussion, adjacent or not. */
export class ExampleRowParser {
  readonly #postsByKey = new Map<string, { position: number; digest: string }>();

  /** Emits the post's position in place of a discussion id, so that sorting preserves the table's order. */
  parseRow(row: Fields, layout: TableLayout, emit: MessageSink, options: ReadOptions): void {
    const { columns } = layout;
    const readCell = createCellReader(row, columns);
    const id = readCell("discussion", parseOptionalId);
    const title = readCell("title", parseFreeText);
    const text = readCell("post", parseFreeText);
    const digest = hash("sha1", getPostFingerprint(title, text), "base64");
    const key = id === undefined ? digest : `id ${id}`;
    const existingPost = this.#postsByKey.get(key);
    const subreddit = readCell("subreddit", parseSubreddit);
    const reply: RawMessage = {
      kind: "comment",
      id: readCell("id", parseOptionalId) ?? "",
      author: readCell("author", parseAuthor),
      created: readCell("time", parseTimeCell),
      text: readCell("reply", parseFreeText),
      subreddit,
      delta: readCell("label", parseBoolean),
      meta: readMetaCells(row, layout, options),
    };
    const isPostBlank = !title && !text;
    if (isPostBlank && !existingPost) {
      throw new ViewshiftError(`"${columns.post ?? columns.title}" is empty. Every row requires a post.`);
    }
    if (!reply.text) throw new ViewshiftError(`"${columns.reply}" is empty. Every row requires a reply.`);
    if (existingPost && !isPostBlank && existingPost.digest !== digest) {
      throw new ViewshiftError(`an earlier row has a different text for the post "${id}". Post ids must be unique.`);
    }
    const position = existingPost?.position ?? this.#postsByKey.size + 1;
    if (!existingPost) {
      const author = readCell("holder", parseAuthor);
      emit(`${position}`, { kind: "post", id: id ?? "", title, text, author, subreddit });
      this.#postsByKey.set(key, { position, digest });
    }
    emit(`${position}`, reply);
  }
}
