import { parse } from "csv-parse/sync";
import { parquetReadObjects } from "hyparquet";
import { describe, expect, test } from "vitest";
import type { Explanation, Score } from "../../src/model/results.ts";
import { FLAG_TEXTS } from "../../src/report/reasons.ts";
import { SCORE_COLUMNS, SENTENCE_COLUMNS, toScoreRow, toSentenceRows } from "../../src/report/tables/rows.ts";
import { serializeTable } from "../../src/report/tables/writer.ts";
import { range } from "../../src/utils/arrays.ts";
import {
  CONTROL_CHARACTER,
  collectBytes,
  collectText,
  createExplanation,
  createFlaggedExplanation,
  createInjectionExplanation,
  createReply,
  createScore,
} from "./samples.ts";

type Format = "csv" | "parquet";
const serializeScores = (format: Format, scores: Score[]) =>
  serializeTable(format, SCORE_COLUMNS, [scores], (batch) => batch.map(toScoreRow));
const serializeSentences = (format: Format, explanation: Explanation) =>
  serializeTable(format, SENTENCE_COLUMNS, [explanation], toSentenceRows);
const readCsv = async (chunks) => parse(await collectText(chunks), { columns: true });
const readParquet = async (chunks) => parquetReadObjects({ file: new Uint8Array(await collectBytes(chunks)).buffer });

describe("the score table", () => {
  test("has one row per reply, with unrounded numbers and an empty cell for a missing label", async () => {
    const scores = [
      createScore({ probability: 1 / 3, delta: false }),
      createScore({ comment: "c2", depth: 3, order: 2 }),
    ];
    expect(await readCsv(serializeScores("csv", scores))).toMatchObject([
      { comment: "c1", probability: String(1 / 3), delta: "false", feature_overlap: "0.5", baseRate: "0.5" },
      { comment: "c2", delta: "", depth: "3", order: "2" },
    ]);
    expect(await readParquet(serializeScores("parquet", scores))).toMatchObject([
      { comment: "c1", probability: 1 / 3, delta: false, feature_overlap: 0.5 },
      { comment: "c2", delta: null, depth: 3n, order: 2n },
    ]);
  });

  test("has percentiles, ties, counts of ignored spans, and flags with their reasons", async () => {
    const scores = createFlaggedExplanation().replies.map(({ text, ...score }) => score);
    expect(await readParquet(serializeScores("parquet", scores))).toMatchObject([
      { percentile: 91.7, tieMargin: 0.2, tooCloseToCall: true, ignoredSpans: 1n, flags: "" },
      { tooCloseToCall: true },
      {
        tooCloseToCall: false,
        flags: "abusive off-topic",
        flagReasons: expect.stringContaining(FLAG_TEXTS.abusive.reason),
      },
    ]);
  });

  test("has text, parent and created columns only if its scores have text", async () => {
    const score = { ...createScore({ meta: { text: "mine" } }), text: "=1", created: 1_700_000_000 };
    expect(await readParquet(serializeScores("parquet", [score]))).toMatchObject([
      { text: "=1", parent: null, created: 1_700_000_000, meta_text: "mine" },
    ]);
    expect(await readCsv(serializeScores("csv", [{ ...score, parent: "c0" }]))).toMatchObject([
      { text: "'=1", parent: "c0" },
    ]);
    expect(await collectText(serializeScores("csv", [createScore()]))).not.toMatch(/text|parent|created/);
  });

  test("prefixes a user-defined column whose name is already in use", async () => {
    const meta = JSON.parse('{"probability": "high", "meta_probability": 1, "Depth": 9, "arm": "a", "__proto__": "x"}');
    const [header, row] = parse(
      await collectText(serializeScores("csv", [createScore({ meta, discussionMeta: { arm: "b" } })])),
    );
    expect(new Map(header.map((name, index) => [name, row[index]]).slice(-6))).toEqual(
      new Map([
        ["meta_probability", "high"],
        ["meta_meta_probability", "1"],
        ["meta_Depth", "9"],
        ["arm", "a"],
        ["__proto__", "x"],
        ["discussion_arm", "b"],
      ]),
    );
    expect(row[header.indexOf("probability")]).toBe("0.25");
  });

  test("includes a column or a wider type that first appears in the last row", async () => {
    const scores = range(25_000).map((order) => createScore({ order, meta: { votes: order, code: order } }));
    scores.push(createScore({ meta: { votes: 0.5, code: "x", tags: ["a"] } }));
    const rows = await readParquet(serializeScores("parquet", scores));
    expect(rows.slice(0, -1).every((row, index) => row.votes === index && row.code === String(index))).toBe(true);
    expect(rows[25_000]).toMatchObject({ votes: 0.5, code: "x", tags: '["a"]' });
    const csvRows = await readCsv(serializeScores("csv", scores));
    expect([csvRows.length, csvRows[0].tags, csvRows[25_000].tags]).toEqual([25_001, "", '["a"]']);
  });

  test("has only a header when there are no replies", async () => {
    expect(await collectText(serializeScores("csv", []))).toBe(`${Object.keys(SCORE_COLUMNS).join()}\n`);
    expect(await readParquet(serializeScores("parquet", []))).toEqual([]);
  });

  test("does not escape a negative number as a formula, even in a string column", async () => {
    const [row] = await readCsv(serializeScores("csv", [createScore({ meta: { a: -5, b: "-0.5" } })]));
    expect(row).toMatchObject({ a: "-5", b: "-0.5" });
  });
});

describe("the sentence table", () => {
  test("has the post's rows, then each reply's rows, and one row for a reply without sentences", async () => {
    const explanation = createExplanation(
      ["One.", "Two."],
      [createReply(["No.", "Really."], 2), createReply([], 2, { comment: "c2" })],
    );
    expect(await readParquet(serializeSentences("parquet", explanation))).toMatchObject([
      { source: "text", sentence: 0n, text: "One.", vulnerability: 0.5, comment: null, probability: null },
      { source: "text", sentence: 1n, text: "Two.", start: 5n, end: 9n },
      {
        source: "reply",
        comment: "c1",
        text: "No.",
        effect: 0.034,
        addresses: 0n,
        strength: 0.9,
        input_word_overlap: 0.3,
      },
      { source: "reply", comment: "c1", sentence: 1n, addresses: null, strength: null, coverage: 0.4 },
      { source: "reply", comment: "c2", sentence: null, text: "", probability: 0.25 },
    ]);
  });

  test("has a row for each ignored span, and the flags of the post on its rows", async () => {
    const rows = await readParquet(serializeSentences("parquet", createFlaggedExplanation()));
    expect(rows.filter(({ source }) => source === "ignored")).toMatchObject([
      { comment: null, sentence: null, text: "Edit: typo", ignored: "edit", ignoredReason: "a later edit" },
      { comment: "c1", start: 0n, end: 7n, text: "Quoted.", ignored: "quote", effect: null },
    ]);
    expect([rows[0].flags, rows.at(-1).flags]).toEqual(["unreadable-post", "abusive off-topic"]);
  });

  test("escapes formulas and control characters in CSV cells and column names", async () => {
    const csv = await collectText(serializeSentences("csv", createInjectionExplanation()));
    expect(csv).not.toMatch(CONTROL_CHARACTER);
    const cells = parse(csv).flat();
    expect(cells.filter((cell) => /^[-=+@\t\r]/.test(cell))).toEqual([]);
    expect(cells).toContain(`'=HYPERLINK("x","y")`);
  });

  test("preserves user input exactly in Parquet", async () => {
    const explanation = createInjectionExplanation();
    const rows = await readParquet(serializeSentences("parquet", explanation));
    expect(rows.filter(({ source }) => source === "text").map(({ text }) => text)).toEqual(
      explanation.sentences.map(({ text }) => text),
    );
  });
});
