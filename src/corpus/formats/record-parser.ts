import { ViewshiftError } from "../../utils/errors.ts";
import { assembleExamples, assembleThread, type MessageSink, type RawMessage } from "../assemble.ts";
import type { Discussion } from "../discussion.ts";
import { reportMalformedRecord, reportRecordError } from "../errors.ts";
import { ExternalSorter } from "../external-sorter.ts";
import { type Fields, isObject, parseObject } from "../fields.ts";
import { normalizeAuthor } from "../forum.ts";
import { CONVERSATIONS_FILE, type Source } from "../io/sources.ts";
import { MAX_TEXT_LENGTH, TEXT_TOO_LONG } from "../limits.ts";
import { normalizeDiscussion, removeComments } from "../normalize.ts";
import type { Format, ReadContext } from "../options.ts";
import { commentSchema, discussionSchema, parseDiscussion } from "../schema.ts";
import { setSourceLocation } from "../source-location.ts";
import { isUtterance, parseConversations, parseUtterance } from "./convokit.ts";
import { NON_MESSAGE_DATA_TYPES, REPLY_KEYS } from "./field-names.ts";
import { LayoutResolver } from "./layout-resolver.ts";
import { NativeRowParser, toNativeRecord } from "./native-table.ts";
import { isPair, parsePair } from "./pairs.ts";
import {
  hasRedditKeys,
  isNestedThread,
  isRedditComment,
  isRedditEnvelope,
  isRedditPost,
  parseRedditTree,
} from "./reddit.ts";
import { ExampleRowParser, parseMessageRow } from "./table.ts";
import type { TableLayout } from "./table-layout.ts";
import { ThreadBuffer } from "./thread-buffer.ts";

const TABLE_FORMATS: readonly Format[] = ["csv", "tsv", "parquet"];
/** How many records at the start of a file are used to check its layout. */
const SAMPLE_RECORD_COUNT = 256;

function detectFormat(record: Fields): Format | undefined {
  const { comments } = record;
  if ("text" in record && "comments" in record && typeof comments !== "number") {
    return Array.isArray(comments) && comments.some(hasRedditKeys) ? "threads" : "viewshift";
  }
  if (isUtterance(record)) return "convokit";
  if (isPair(record)) return "pairs";
  if (isRedditComment(record) || isRedditEnvelope(record)) return "reddit";
  // A scraper may leave `comments` empty and write each comment as a record of its own.
  if (isNestedThread(record)) return "selftext" in record || (comments as unknown[]).length > 0 ? "threads" : "reddit";
  return isRedditPost(record) && !REPLY_KEYS.some((key) => record[key]) ? "reddit" : undefined;
}

/** Where a record is. `getLocation` is a function because most records never need the string. */
export interface RecordOrigin {
  source: Source;
  /** Present for a row of a CSV file, a Parquet file or a workbook. */
  layout?: TableLayout;
  getLocation(): string;
}

const isOversized = (text: unknown): boolean => typeof text === "string" && text.length > MAX_TEXT_LENGTH;

function describeOversizedText(kind: "post" | "comment", id: unknown): string {
  return `the ${kind}${id ? ` "${id}"` : ""} ${TEXT_TOO_LONG}. Shorten it.`;
}

/** Dispatches each record to the parser for its format, and buffers the discussions that span several records. */
export class RecordParser implements Disposable {
  readonly #context: ReadContext;
  readonly #subreddits?: Set<string>;
  readonly #layoutResolver: LayoutResolver;
  readonly #threadBuffer = new ThreadBuffer();
  readonly #rowParsers = { example: new ExampleRowParser(), native: new NativeRowParser() };
  readonly #rowSorters = { example: new ExternalSorter(), native: new ExternalSorter() };
  readonly #completeThreadIds = new Set<string>();
  #recordCount = 0;

  constructor(context: ReadContext) {
    this.#context = context;
    this.#layoutResolver = new LayoutResolver(context);
    const { subreddits } = context.options;
    if (subreddits?.length) this.#subreddits = new Set(subreddits.map((name) => name.toLowerCase()));
  }

  /** Call this with the first records of each file or sheet, before they are parsed. */
  inspectSample(name: string, values: readonly unknown[], layout?: TableLayout): void {
    const records = values.slice(0, SAMPLE_RECORD_COUNT).filter(isObject);
    if (layout) this.#layoutResolver.startTable(name, layout, records);
    else
      this.#layoutResolver.startJsonFile(
        name,
        records.filter((record) => !this.#resolveFormat(record)),
      );
  }

  /**
   * Returns the discussion if `value` contains a complete one. Otherwise buffers its messages until `flush`.
   * If it throws, no message of `value` is buffered.
   */
  parseRecord(value: unknown, origin: RecordOrigin): Discussion | undefined {
    const { options, statistics } = this.#context;
    this.#recordCount++;
    const firstValue = Array.isArray(value) ? value[0] : value;
    const record = isObject(firstValue) ? firstValue : {};
    if (NON_MESSAGE_DATA_TYPES.includes(record.dataType))
      return void statistics.countDropped("records of users or communities");
    const isConversations = CONVERSATIONS_FILE.test(origin.source.name) && Object.values(record).every(isObject);
    const format = origin.layout || isConversations ? undefined : this.#resolveFormat(record);
    const layout =
      format || isConversations ? undefined : (origin.layout ?? this.#layoutResolver.resolveJsonLayout(record));
    const emitted: [key: string, message: RawMessage][] = [];
    const emit: MessageSink = (key, message) => void emitted.push([key, this.#checkMessage(message, origin)]);

    if (isConversations) parseConversations(record, emit);
    else if (layout?.rowKind === "message") parseMessageRow(record, layout, emit, options);
    else if (layout) this.#rowParsers[layout.rowKind].parseRow(record, layout, emit, options);
    else if (format === "convokit") parseUtterance(parseObject(value, "An utterance"), emit, options);
    else if (format === "pairs") parsePair(parseObject(value, "A pair"), emit, options, `${this.#recordCount}`);
    else if (format === "reddit" || format === "threads") parseRedditTree(value, emit, this.#context);
    else if (Array.isArray(value))
      throw new ViewshiftError("this array has no column names. Write each record as an object.");
    else return this.#parseNativeRecord(value, origin.getLocation());

    const accepted = emitted.filter(([, message]) => this.#applySubredditFilter(message));
    if (format === "threads") return this.#assembleCompleteThread(accepted.map(([, message]) => message));
    const sorter = layout && layout.rowKind !== "message" ? this.#rowSorters[layout.rowKind] : undefined;
    for (const [key, message] of accepted) {
      (sorter ?? this.#threadBuffer).add(key, message);
      if (!sorter && message.kind === "post" && !layout?.columns.parent) this.#threadBuffer.hasPostFile = true;
    }
    return undefined;
  }

  #resolveFormat(record: Fields): Format | undefined {
    const { from, columns } = this.#context.options;
    if (from && !TABLE_FORMATS.includes(from)) return from;
    return columns ? undefined : detectFormat(record);
  }

  /** Records where `message` is from, and enforces the length limit. */
  #checkMessage(message: RawMessage, { source, getLocation }: RecordOrigin): RawMessage {
    const { kind, id, title, text } = message;
    if (source.split) message.split = source.split;
    if (kind !== "comment" || message.mayBePost) message.location = getLocation();
    if (!isOversized(text) && !isOversized(title)) return message;
    if (kind !== "comment") throw new ViewshiftError(describeOversizedText("post", id));
    this.#reportOversizedComment(id, getLocation());
    return { ...message, text: "", title: undefined, isOversized: true };
  }

  #reportOversizedComment(id: unknown, location: string): void {
    reportMalformedRecord(`${location}: ${describeOversizedText("comment", id)}`, this.#context, "oversized comments");
  }

  /** Returns whether the message passes `options.subreddits`, and counts it as dropped if it does not. */
  #applySubredditFilter({ kind, subreddit }: RawMessage): boolean {
    if (!this.#subreddits || !subreddit || this.#subreddits.has(subreddit)) return true;
    if (kind === "postMetadata") return false;
    const { statistics } = this.#context;
    statistics.inputCounts[`${kind}s`]++;
    statistics.countDropped(`${kind}s of other subreddits`);
    return false;
  }

  #assembleCompleteThread(messages: RawMessage[]): Discussion | undefined {
    const id = messages[0]?.id;
    if (!this.#completeThreadIds.has(id)) {
      if (id !== undefined) this.#completeThreadIds.add(id);
      return assembleThread(id, messages, this.#context);
    }
    const { statistics } = this.#context;
    for (const { kind } of messages) {
      const category = kind === "post" ? "posts" : "comments";
      statistics.inputCounts[category]++;
      statistics.countDropped(`repeated ${category}`);
    }
    return undefined;
  }

  /** Enforces the length limit before validation, so that an error names an id and `skipBad` skips only one comment. */
  #checkNativeLengths(record: Fields, location: string): Fields[] {
    if (isOversized(record.text)) throw new ViewshiftError(describeOversizedText("post", record.id));
    const comments: unknown[] = Array.isArray(record.comments) ? record.comments : [];
    for (const [index, comment] of comments.entries()) {
      if (!isObject(comment) || !isOversized(comment.text)) continue;
      this.#reportOversizedComment(comment.id ?? `c${index + 1}`, location);
      comments[index] = { ...comment, text: "", isOversized: true };
    }
    return comments as Fields[];
  }

  #parseNativeRecord(value: unknown, location: string): Discussion | undefined {
    const { statistics } = this.#context;
    const comments = isObject(value) ? this.#checkNativeLengths(value, location) : [];
    const discussion = this.#assembleNative(value, comments, location);
    for (const name in value as Fields) if (!(name in discussionSchema.shape)) statistics.addIgnoredField(name);
    for (const comment of comments) {
      for (const name in comment)
        if (!(name in commentSchema.shape || comment.isOversized)) statistics.addIgnoredField(name);
    }
    return discussion;
  }

  /** `inputComments` are the comments of `value`, before validation. */
  #assembleNative(
    value: unknown,
    inputComments: Pick<RawMessage, "isOversized">[],
    location?: string,
  ): Discussion | undefined {
    const { options, statistics } = this.#context;
    const discussion = parseDiscussion(value, this.#recordCount);
    const { comments, ...post } = discussion;
    const oversizedComments = new Set(comments.filter((_, index) => inputComments[index].isOversized));
    if (options.relabel) {
      const messages = [post, ...comments].map(
        (message, index): RawMessage => ({
          ...message,
          kind: index === 0 ? "post" : "comment",
          author: normalizeAuthor(message.author),
          isOversized: oversizedComments.has(message),
          location,
        }),
      );
      return assembleThread(post.id, messages, this.#context);
    }
    statistics.inputCounts.posts++;
    statistics.inputCounts.comments += comments.length;
    const remaining = removeComments(discussion, statistics, (comment) => oversizedComments.has(comment));
    return setSourceLocation(normalizeDiscussion(remaining, this.#context), location);
  }

  #assembleNativeRows(messages: RawMessage[]): Discussion | undefined {
    const post = messages.find(({ kind }) => kind === "post");
    const comments = messages.filter((message) => message !== post);
    if (!post) return void this.#context.statistics.countDropped("comments whose post is missing", comments.length);
    try {
      return this.#assembleNative(toNativeRecord(post, comments), comments, post.location);
    } catch (error) {
      return void reportRecordError(error, `${post.location}`, this.#context);
    }
  }

  spillIfFull(): void {
    for (const buffer of [this.#threadBuffer, ...Object.values(this.#rowSorters)]) buffer.spillIfFull();
  }

  /** Assembles the buffered messages, and yields undefined for a dropped discussion. Call it once, after the last record. */
  *flush(): Generator<Discussion | undefined> {
    for (const [, messages] of this.#rowSorters.native.mergeRuns()) yield this.#assembleNativeRows(messages);
    for (const [position, messages] of this.#rowSorters.example.mergeRuns()) {
      yield assembleExamples(position, messages, this.#context);
    }
    for (const [id, messages] of this.#threadBuffer.flush()) yield assembleThread(id, messages, this.#context);
  }

  [Symbol.dispose](): void {
    for (const buffer of [this.#threadBuffer, ...Object.values(this.#rowSorters)]) buffer[Symbol.dispose]();
  }
}
