import { describe, expect, test } from "vitest";
import { getChallengerReplies } from "../../src/corpus/thread.ts";

describe("getChallengerReplies", () => {
  /** Returns `[id, depth, order, holderTurnId, ...earlierTurnIds]` for each reply. */
  const summarizeReplies = (...rows) =>
    getChallengerReplies({
      id: "p",
      author: "op",
      text: "",
      comments: rows.map(([id, parent, author, extraFields]) => ({
        id,
        parent,
        author,
        text: "Words.",
        ...extraFields,
      })),
    }).map((reply) => [
      reply.comment.id,
      reply.depth,
      reply.order,
      reply.holderTurn?.id,
      ...reply.earlierTurns.map(({ id }) => id),
    ]);

  test("takes the holder turn and earlier turns only from ancestors", () => {
    expect(
      summarizeReplies(
        ["a2", "h1", "ann", { created: 9 }],
        ["a1", undefined, "ann", { created: 1 }],
        ["h1", "a1", "op"],
        ["bot", "h1", "DeltaBot"],
        ["gone", undefined, "bo", { text: "[deleted]" }],
        ["a3", "gone", "ann", { created: 5 }],
      ),
    ).toEqual([
      ["a2", 3, 3, "h1", "a1"],
      ["a1", 1, 1, undefined],
      ["a3", 2, 2, undefined],
    ]);
  });

  test("gives no earlier turns to a comment without an author", () => {
    expect(summarizeReplies(["x"], ["y", "x"])[1]).toEqual(["y", 2, undefined, undefined]);
  });

  test("gives no order unless every reply has a time", () => {
    const replies = summarizeReplies(["x", undefined, "ann", { created: 1 }], ["y", undefined, "bo"]);
    expect(replies.map(([, , order]) => order)).toEqual([undefined, undefined]);
  });

  test("includes orphans and cycles", () => {
    expect(summarizeReplies(["x", "y"], ["y", "x"], ["z", "lost"], ["s", "s"]).map(([id]) => id)).toEqual([
      "x",
      "y",
      "z",
      "s",
    ]);
  });

  test("handles a depth of 10,000", () => {
    const chain = Array.from({ length: 10_000 }, (_, index) => [
      `${index}`,
      index ? `${index - 1}` : undefined,
      index % 2 ? "ann" : "op",
    ]);
    expect(summarizeReplies(...chain).at(-1)).toEqual(["9999", 10_000, undefined, "9998", "9993", "9995", "9997"]);
  });
});
