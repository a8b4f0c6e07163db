import { describe, expect, test } from "vitest";
import { MAX_TEXT_LENGTH } from "../../src/corpus/limits.ts";
import { parseDiscussion } from "../../src/corpus/schema.ts";
import { getSourceLocation } from "../../src/corpus/source-location.ts";
import {
  createInput,
  createThread,
  readAll,
  readWithStatistics,
  toCsv,
  toJsonLines,
  toMessageRows,
  toRedditRecords,
  toThreadRecord,
  toUtterances,
} from "./support.ts";

const LONG_TEXT = "a".repeat(MAX_TEXT_LENGTH + 1);
const THREAD = createThread(["c1", "", "ann"], ["c2", "c1", "bo", LONG_TEXT], ["c3", "c2", "cy"]);

describe.each([
  ["a native record", (thread) => `\n${toJsonLines([thread])}`, 2, 2],
  ["a thread record", (thread) => toJsonLines([toThreadRecord(thread)]), 1, 1],
  ["a dump", (thread) => toJsonLines(toRedditRecords(thread)), 1, 3],
  ["ConvoKit", (thread) => toJsonLines(toUtterances(thread)), 1, 3],
  ["a table", (thread) => toCsv(toMessageRows(thread)), 2, 4],
])("in %s", (_, serialize, postLine, commentLine) => {
  const input = createInput(serialize(THREAD), "data");

  test("an oversized comment is named with its file and line", () =>
    expect(readAll(input)).rejects.toThrow(`data, line ${commentLine}: the comment "c2" is longer than the limit`));

  test("skipBad skips only the oversized comment, and the discussion has its location", async () => {
    const { discussions, statistics } = await readWithStatistics(input, { skipBad: true });
    expect(discussions[0].comments).toMatchObject([{ id: "c1" }, { id: "c3", parent: "c1" }]);
    expect(Object.fromEntries(statistics.dropCounts)).toEqual({ "oversized comments": 1 });
    for (const discussion of [discussions[0], parseDiscussion(discussions[0])])
      expect(getSourceLocation(discussion)).toBe(`data, line ${postLine}`);
  });

  test("an oversized post is named with its file and line", () =>
    expect(readAll(createInput(serialize({ ...createThread(), text: LONG_TEXT }), "data"))).rejects.toThrow(
      `data, line ${postLine}: the post "p1" is longer than the limit`,
    ));
});

test("skipBad skips an oversized reply in a table of examples", async () => {
  const input = createInput(toCsv([LONG_TEXT, "No."].map((reply) => ({ post: "A view.", reply }))), "data");
  const [discussion] = await readAll(input, { skipBad: true });
  expect([discussion.comments, getSourceLocation(discussion)]).toEqual([[{ id: "c2", text: "No." }], "data, line 2"]);
});
