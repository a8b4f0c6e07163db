import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRandom, shuffle } from "../../src/utils/random.ts";
import {
  createDumpInput,
  createInput,
  createJsonLinesInput,
  createThread,
  getLabels,
  POST,
  readAll,
  SAMPLE_LABELS,
  SAMPLE_THREAD,
  threadArbitrary,
  toApiResponse,
  toCsv,
  toJsonLines,
  toMessageRows,
  toParquet,
  toRedditRecords,
  toThreadRecord,
  toUtterances,
} from "./support.ts";

const createConversationsInput = (meta) => createInput(JSON.stringify({ p1: meta }), "conversations.json");

/** Returns a dump in each of the layouts of pandas' `to_json` and `to_dict`. */
function toDataFrame(thread, permute) {
  const columns = ["id", "link_id", "parent_id", "author", "created_utc", "title", "selftext", "body"];
  const data = permute(toRedditRecords(thread)).map((record) => columns.map((name) => record[name] ?? null));
  const records = data.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));
  const mapColumns = (convert) =>
    Object.fromEntries(columns.map((name) => [name, convert(records.map((record) => record[name]))]));
  return {
    records,
    split: { columns, index: [...data.keys()], data },
    index: { ...records },
    columns: mapColumns((values) => ({ ...values })),
    list: mapColumns((values) => values),
    table: { schema: { fields: columns.map((name) => ({ name })) }, data: records },
  };
}

describe("any thread, in any record order, yields the same discussion from", () => {
  const permuteComments = (thread, permute) => ({ ...thread, comments: permute(thread.comments) });
  const inputFactories = {
    "a dump with duplicates": (thread, permute) =>
      createJsonLinesInput(permute([...toRedditRecords(thread), ...toRedditRecords(thread).slice(0, 3)])),
    "comments and submissions in separate files": (thread, permute) => [
      createJsonLinesInput(permute(toRedditRecords(thread).slice(1))),
      createJsonLinesInput(toRedditRecords(thread).slice(0, 1)),
    ],
    "a dump without link_id": (thread, permute) =>
      createJsonLinesInput(permute(toRedditRecords(thread).map(({ link_id, ...record }) => record))),
    "an indented array": (thread, permute) => createInput(JSON.stringify(permute(toRedditRecords(thread)), null, 2)),
    "an archive's search results": (thread, permute) =>
      createInput(JSON.stringify({ data: permute(toRedditRecords(thread)) })),
    "a thread record": (thread, permute) => createJsonLinesInput([toThreadRecord(permuteComments(thread, permute))]),
    "the API": (thread, permute) =>
      createInput(JSON.stringify(toApiResponse(permuteComments(thread, permute)), null, 1)),
    ConvoKit: (thread, permute) => [
      createConversationsInput({ meta: { title: POST.title } }),
      createJsonLinesInput(permute(toUtterances(thread))),
    ],
    "old ConvoKit": (thread, permute) => [
      createInput(JSON.stringify(permute(toUtterances(thread, ["root", "reply_to", "user"])))),
      createConversationsInput({ title: POST.title }),
    ],
    CSV: (thread, permute) => createInput(toCsv(permute(toMessageRows(thread)))),
    TSV: (thread, permute) => createInput(toCsv(permute(toMessageRows(thread)), { delimiter: "\t" })),
    "a dump as CSV": (thread, permute) =>
      createInput(
        toCsv(permute(toRedditRecords(thread)), {
          columns: ["id", "link_id", "parent_id", "author", "created_utc", "title", "selftext", "body"],
        }),
      ),
    "pandas' records": (thread, permute) => createJsonLinesInput(toDataFrame(thread, permute).records),
    ...Object.fromEntries(
      ["split", "index", "columns", "list", "table"].map((orient) => [
        `pandas' ${orient} layout`,
        (thread, permute) => createInput(JSON.stringify(toDataFrame(thread, permute)[orient])),
      ]),
    ),
    "JSON rows without their empty fields": (thread, permute) =>
      createJsonLinesInput(
        permute(toMessageRows(thread)).map((row) => Object.fromEntries(Object.entries(row).filter(([, cell]) => cell))),
      ),
    "a morechildren response": (thread, permute) => {
      const [post, ...comments] = toRedditRecords(thread);
      const things = permute(comments).map((data) => ({ kind: "t1", data }));
      return createJsonLinesInput([post, { json: { errors: [], data: { things } } }]);
    },
    "a script's nested thread": ({ id, author, time, title, text, comments }, permute) => {
      const nestReplies = (parentId) =>
        permute(comments.filter(({ parent }) => parent === parentId)).map((comment) => ({
          comment_id: comment.id,
          author: `Redditor(name='${comment.author}')`,
          created_utc: comment.time,
          text: comment.text,
          replies: nestReplies(comment.id),
        }));
      return createInput(
        JSON.stringify({ post: { id, author, created_utc: time, title, body: text }, comments: nestReplies() }),
      );
    },
    "Apify's CSV": (thread, permute) => {
      const rows = toRedditRecords(thread).map(({ id, parent_id, author, created_utc, title, selftext, body }) => ({
        dataType: body ? "comment" : "post",
        parsedId: id,
        parsedParentId: parent_id?.slice("t1_".length),
        parsedPostId: body && thread.id,
        parsedCommunityName: "changemyview",
        authorName: author,
        createdAt: new Date(created_utc * 1000).toISOString(),
        title,
        body: body ?? selftext,
      }));
      return createInput(
        toCsv(permute([...rows, { dataType: "community", title: "Change My View" }]), {
          columns: Object.keys(rows[0]),
        }),
      );
    },
    "ConvoKit without conversation ids": (thread, permute) => [
      createConversationsInput({ meta: { title: POST.title } }),
      createJsonLinesInput(permute(toUtterances(thread)).map((utterance) => ({ ...utterance, conversation_id: null }))),
    ],
    "a table whose posts have the parent 0": (thread, permute) =>
      createInput(toCsv(permute(toMessageRows(thread)).map((row) => ({ ...row, parent: row.parent || 0 })))),
    Parquet: (thread, permute) => createInput(toParquet(permute(toMessageRows(thread)))),
    "the output of the reader": async (thread) => createJsonLinesInput(await readAll(createDumpInput(thread))),
  };
  test.each(Object.keys(inputFactories))("%s", async (name) => {
    await fc.assert(
      fc.property(threadArbitrary, fc.nat(), async (thread, seed) => {
        const expected = await readAll(createDumpInput(thread));
        const input = await inputFactories[name](thread, (items) => shuffle(items, createRandom(seed)));
        expect(expected).toHaveLength(1);
        expect(toJsonLines(await readAll(input))).toBe(toJsonLines(expected));
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe("Reddit's records", () => {
  test.each([
    ["times as strings", (record) => ({ created_utc: `${record.created_utc}.0` })],
    ["times in milliseconds", (record) => ({ created_utc: record.created_utc * 1000 })],
    ["names without ids", (record) => ({ id: undefined, name: `${record.body ? "t1" : "t3"}_${record.id}` })],
    [
      "parents as null or integers",
      ({ parent_id }) =>
        parent_id && { parent_id: parent_id.startsWith("t3") ? null : Number.parseInt(parent_id.slice(3), 36) },
    ],
  ])("may have %s", async (_, getOverrides) => {
    const records = toRedditRecords(SAMPLE_THREAD).map((record) => ({ ...record, ...getOverrides(record) }));
    expect(await readAll(createJsonLinesInput(records))).toEqual(await readAll(createDumpInput(SAMPLE_THREAD)));
  });

  test("a deleted copy never replaces the text", async () => {
    const records = toRedditRecords(SAMPLE_THREAD);
    const deletedCopy = { ...records[2], body: "[deleted]", author: "[deleted]", retrieved_on: 2e9 };
    for (const permutation of [
      [deletedCopy, ...records],
      [...records, deletedCopy],
    ])
      expect(getLabels(await readAll(createJsonLinesInput(permutation)))).toEqual(SAMPLE_LABELS);
  });

  test("are filtered by subreddit, and copy the requested fields into meta", async () => {
    const matchingRecords = toRedditRecords({ ...SAMPLE_THREAD, subreddit: "ChangeMyView", score: 7 });
    const otherRecords = toRedditRecords({
      ...createThread(["d1", "", "ann", "Try changemyview."]),
      id: "p2",
      subreddit: "trains",
    });
    const discussions = await readAll(createJsonLinesInput([...otherRecords, ...matchingRecords]), {
      subreddits: ["changemyview"],
      meta: ["score"],
    });
    expect(discussions).toMatchObject([{ id: "p1", meta: { score: 7 } }]);
    expect(discussions[0].comments[0].meta).toEqual({ score: 7 });
  });

  test("may omit parent_id if they are nested", async () => {
    const comments = [{ id: "c1", author: "ann", body: "No.", replies: [{ id: "c2", author: "op", body: "∆" }] }];
    const [discussion] = await readAll(createJsonLinesInput([{ ...toRedditRecords(SAMPLE_THREAD)[0], comments }]));
    expect(discussion.comments).toMatchObject([{ delta: true }, { parent: "c1" }]);
  });

  test("may be nested 10,000 levels deep", async () => {
    const rows = Array.from({ length: 10_000 }, (_, index) => [
      `c${index}`,
      index && `c${index - 1}`,
      index % 2 ? "op" : "ann",
    ]);
    const [post, ...comments] = toRedditRecords(createThread(...rows));
    const openListing = (data) =>
      `{"kind":"Listing","data":{"children":[{"kind":"t","data":${JSON.stringify(data).slice(0, -1)},"replies":`;
    const nestRecords = (records) => `${records.map(openListing).join("")}""${"}}]}}".repeat(records.length)}`;
    expect(
      Object.keys(getLabels(await readAll(createInput(`[${nestRecords([post])},${nestRecords(comments)}]`)))),
    ).toHaveLength(5000);
  });
});

describe("matched pairs", () => {
  const [, ...comments] = toRedditRecords(
    createThread(
      ["w", "", "ann", "One.\n\nEdit: thanks"],
      ["w2", "h", "ann", "Two."],
      ["l", "", "bo"],
      ["m", "", "cy"],
    ),
  );
  const createPair = (loser) => ({
    op_name: "t3_p1",
    op_author: "op",
    op_title: POST.title,
    op_text: "Short.",
    positive: { comments: comments.slice(0, 2) },
    negative: { comments: [loser] },
  });
  const pairsInput = createJsonLinesInput([createPair(comments[3]), createPair(comments[2])]);

  test("with the same post form one discussion without duplicate replies", async () => {
    const discussions = await readAll(pairsInput);
    expect(discussions).toMatchObject([
      {
        id: "p1",
        pairs: [
          ["w", "l"],
          ["w", "m"],
        ],
        comments: [{ text: "One." }, {}, {}],
      },
    ]);
    expect(getLabels(discussions)).toEqual({ w: true, l: false, m: false });
  });

  test("are joined with wholePath after edits are stripped", async () => {
    expect((await readAll(pairsInput, { wholePath: true }))[0].comments[0].text).toBe("One.\n\nTwo.");
  });

  test("throw if a joined path exceeds the text length limit", async () => {
    const longComment = { ...comments[0], body: "a".repeat(600_000) };
    const input = createJsonLinesInput([
      { ...createPair(comments[2]), positive: { comments: [longComment, longComment] } },
    ]);
    await expect(readAll(input, { wholePath: true })).rejects.toThrow(/"positive.comments" is longer than the limit/);
  });

  test("in Winning Arguments come from pair_ids, and its test set is excluded from training", async () => {
    const success = { c1: 1, c3: 1, c6: 0 };
    const labelledComments = SAMPLE_THREAD.comments.map((comment) => ({
      ...comment,
      meta: { success: success[comment.id] ?? null, pair_ids: comment.id in success ? ["p_0"] : [] },
    }));
    const corpus = [
      createJsonLinesInput(toUtterances({ ...SAMPLE_THREAD, time: null, comments: labelledComments })),
      createConversationsInput({ "op-title": "T", train: 0 }),
    ];
    expect(await readAll(corpus)).toEqual([]);
    const discussions = await readAll(corpus, { purpose: "evaluate" });
    expect(discussions).toMatchObject([{ title: "T", pairs: [["c1", "c6"]] }]);
    expect(getLabels(discussions)).toEqual({ c1: true, c6: false });
    expect(getLabels(await readAll(corpus, { purpose: "evaluate", relabel: true }))).toEqual(SAMPLE_LABELS);
  });
});

describe("rows with a post and a reply", () => {
  const ROWS = [
    { post: "Too dear.", reply: 'It pays, "soon".\nReally.', label: 1 },
    { post: "No time.", reply: "NA", label: null },
    { post: "Too dear.", reply: "It is not.", label: 0 },
  ];
  const EXPECTED = [
    {
      id: "p1",
      text: "Too dear.",
      comments: [
        { id: "c1", text: ROWS[0].reply, delta: true },
        { id: "c2", text: "It is not.", delta: false },
      ],
    },
    { id: "p2", text: "No time.", comments: [{ id: "c1", text: "NA" }] },
  ];
  const replaceHeader = (header) => toCsv(ROWS).replace("post,reply,label", header);

  test.each([
    ["CSV", toCsv(ROWS)],
    ["semicolons, a byte order mark and CRLF", `\ufeff${toCsv(ROWS, { delimiter: ";" }).replaceAll("\n", "\r\n")}`],
    ["tabs and CR line endings", toCsv(ROWS, { delimiter: "\t" }).replaceAll("\n", "\r")],
    ["a title above and empty rows below", `Calls, "2024\n\n${toCsv(ROWS)},,\n \n`],
    ["column aliases", replaceHeader("OP Text , Response,DELTA")],
    ["labels in words", toCsv(ROWS).replace(",1\n", ",Yes\n").replace(",0\n", ",FALSE\n")],
    ["labels as pandas writes them", toCsv(ROWS).replace(",1\n", ",1.0\n").replace(",\n", ",NaN\n")],
    ["JSON Lines", toJsonLines(ROWS)],
    ["Parquet", toParquet(ROWS.map((row) => ({ ...row, label: row.label === null ? null : BigInt(row.label) })))],
  ])("are read from %s", async (_, content) => expect(await readAll(createInput(content))).toEqual(EXPECTED));

  test("keep quotes that are part of the text", async () => {
    const [{ comments }] = await readAll(
      createInput('post,reply\na,Use 5" nails\na,"""Cheap"" is\nrelative."\na,"Free" is not'),
    );
    expect(comments.map(({ text }) => text)).toEqual(['Use 5" nails', '"Cheap" is\nrelative.', '"Free" is not']);
  });

  test("use the columns option, and list the available columns in errors", async () => {
    const table = createInput(replaceHeader("Doubt,Pitch,Sold"), "calls.csv");
    expect(await readAll(table, { columns: { post: "doubt", reply: "Pitch", label: "Sold" } })).toEqual(EXPECTED);
    await expect(readAll(table)).rejects.toMatchObject({
      message: expect.stringMatching(/^calls.csv has the columns "Doubt", "Pitch", "Sold"[^-]*$/),
      columnNames: ["Doubt", "Pitch", "Sold"],
    });
    await expect(readAll(table, { columns: { post: "Claim" } })).rejects.toThrow('no column "Claim"');
  });

  test.each([
    ["a,b,maybe", /line 6: "label" is "maybe"/],
    ["a,b, c,1", /line 6: this row has 4 fields/],
    [",b,1", /line 6: "post" is empty/],
    ['a,"b,1', /unclosed quote/],
    ['a,"b,1\nc,"d",0', /line 6: this row has an unclosed quote/],
  ])("reject %j", (row, message) => expect(readAll(createInput(toCsv(ROWS) + row))).rejects.toThrow(message));

  test("merge copies of a post that differ only in whitespace", async () => {
    const rows = "discussion,post,reply\np1,Trams last.,Rails cost more.\np1,Trams\u00a0last.,Buses turn.\n";
    expect(await readAll(createInput(rows, "rows.csv"))).toMatchObject([{ comments: { length: 2 } }]);
  });

  const readTimestamp = async (time) =>
    (await readAll(createInput(toCsv([{ ...ROWS[0], time }]))))[0].comments[0].created;
  test.each([
    "2015-03-24 16:30",
    "2015-03-24T22:00:00+05:30",
    "24/03/2015 16:30",
    "3/24/2015 4:30 PM",
    "24 Mar 2015 16:30:00 UTC",
  ])("parse the time %s", async (time) => expect(await readTimestamp(time)).toBe(Date.UTC(2015, 2, 24, 16, 30) / 1000));
  test("parse a date without separators", async () =>
    expect(await readTimestamp("20150324")).toBe(Date.UTC(2015, 2, 24) / 1000));
  test.each(["03/04/2015", "42067.41", "42067", "soon"])("reject the ambiguous or invalid time %s", (time) =>
    expect(readTimestamp(time)).rejects.toThrow("year first"),
  );
});
