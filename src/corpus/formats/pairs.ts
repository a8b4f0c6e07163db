// Tan et al.'s pair files. Each record has a post, a reply path that received a delta and a similar path that did not.
import { stripEdits } from "../../text/edit-removal.ts";
import type { MessageSink, RawMessage } from "../assemble.ts";
import { type Fields, parseArray, parseAuthor, parseId, parseObject, parseRedditText } from "../fields.ts";
import { checkTextLength } from "../limits.ts";
import type { ReadOptions } from "../options.ts";
import { generatePostId } from "./post-id.ts";
import { parseRedditMessage } from "./reddit.ts";

/** How many hexadecimal digits identify a post that has no `op_name`. */
const GENERATED_ID_LENGTH = 8;

export function isPair(record: Fields): boolean {
  return "op_text" in record && ("positive" in record || "negative" in record);
}

/** Each comment is stripped separately, because in the joined text an edit would extend over all later comments. */
function joinPath(path: RawMessage[], fieldName: string, options: ReadOptions): string {
  for (const { id, text } of path) checkTextLength(text, `The comment "${id}"`);
  if (path.length === 1) return path[0].text;
  const texts = path.map(({ text }) => stripEdits(text, "comment", options).text);
  return checkTextLength(texts.join("\n\n"), `The joined text of "${fieldName}"`);
}

export function parsePair(record: Fields, emit: MessageSink, options: ReadOptions, pairId: string): void {
  const text = parseRedditText(record.op_text, "op_text");
  const id = parseId(record.op_name ?? generatePostId(text, GENERATED_ID_LENGTH), "op_name");
  const title = parseRedditText(record.op_title, "op_title");
  emit(id, { kind: "post", id, title, text, author: parseAuthor(record.op_author, "op_author"), isPrelabelled: true });

  for (const side of ["positive", "negative"]) {
    const fieldName = `${side}.comments`;
    const [directReply, ...laterReplies] = parseArray(parseObject(record[side], side).comments, fieldName);
    const path = [directReply, ...(options.wholePath ? laterReplies : [])].map((comment) =>
      parseRedditMessage(parseObject(comment, fieldName), "comment", options),
    );
    emit(id, {
      ...path[0],
      parent: undefined,
      text: joinPath(path, fieldName, options),
      delta: side === "positive",
      pairIds: [pairId],
      isPrelabelled: true,
    });
  }
}
