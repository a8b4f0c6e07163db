import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import * as fc from "fast-check";
import { writeXlsx } from "hucre/xlsx";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { ColumnMappingError } from "../../src/corpus/errors.ts";
import { NATIVE_COLUMNS, toNativeRows } from "../../src/corpus/formats/native-table.ts";
import { serializeTable } from "../../src/report/tables/writer.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import {
  createInput,
  createJsonLinesInput,
  getLabels,
  readAll,
  readWithStatistics,
  toCsv,
  toJsonLines,
  toParquet,
} from "./support.ts";

const temporaryDirectory = createTemporaryDirectory();
const readTable = (content, options = {}) => readAll(createInput(content, "table"), { purpose: "score", ...options });
/** Returns "id<parent" for each comment of the first discussion. */
const listEdges = ([{ comments }]) => comments.map(({ id, parent = "" }) => `${id}<${parent}`);

describe("columns", () => {
  test.each([
    ["question,answer,comment", "reply"],
    ["post_text,text,comment", "reply"],
    ["op,text,reply", "post"],
    ["post,text,comment", "post"],
    ["claim,opinion,reply", "post"],
    ["post,reply,label,delta", "label"],
    ["id,parent,op,text", "text of a message"],
    ["id,parent,body,text", "text of a message"],
    ["id,parent,text,comment", "text of a message"],
  ])("%s are ambiguous", async (header, role) => {
    const error = await readTable(`${header}\n`).catch((error) => error);
    expect(error).toBeInstanceOf(ColumnMappingError);
    expect(error).toMatchObject({
      message: expect.stringContaining(`could be the ${role}.`),
      columnNames: header.split(","),
    });
  });

  test.each([
    ["post,reply,comment", undefined, 'post="post", reply="reply"'],
    ["op,text,reply", { post: "text" }, 'post="text", reply="reply"'],
    ["id,parent,op,text", { text: "text" }, 'id="id", parent="parent", text="text"'],
    [
      "thread_id,post_id,reply_to_id,text",
      undefined,
      'discussion="thread_id", id="post_id", parent="reply_to_id", text="text"',
    ],
    ["id,parent_id,submission,body", undefined, 'discussion="submission", id="id", parent="parent_id", text="body"'],
    [
      "text,author,comment_id,parent_id,comment_author,comment_body",
      undefined,
      'post="text", holder="author", id="comment_id", parent="parent_id", author="comment_author", text="comment_body"',
    ],
  ])("%s with %j are reported", async (header, columns, mapping) => {
    const notes = [];
    const reporter = { note: (message) => notes.push(message), progress() {} };
    const row = header
      .split(",")
      .map((name) => (/parent|reply_to/.test(name) ? "" : /author/.test(name) ? "ann" : "x"));
    await readTable(
      `${header}
${row}
`,
      { columns, reporter },
    );
    expect(notes[0]).toBe(`Columns used in table: ${mapping}.`);
  });

  test("of unknown JSON records can be mapped, even with skipBad", async () => {
    const content = toJsonLines([{ doubt: "a", pitch: "b" }]);
    for (const skipBad of [false, true])
      await expect(readTable(content, { skipBad })).rejects.toMatchObject({ columnNames: ["doubt", "pitch"] });
    expect(await readTable(content, { columns: { post: "doubt", reply: "pitch" } })).toMatchObject([{ text: "a" }]);
  });

  test.each([toCsv, toJsonLines, toParquet])("that refer to other rows are not ignored (%#)", async (serialize) => {
    const content = serialize([
      { id: "1", post: "A view.", reply: "No.", votes: "1", bezug: "" },
      { id: "2", post: "A view.", reply: "Why?", votes: "1", bezug: "1" },
    ]);
    await expect(readTable(content)).rejects.toThrow('"bezug" contains the ids of other rows');
    expect(listEdges(await readTable(content, { columns: { parent: "bezug" } }))).toEqual(["1<", "2<1"]);
    expect(listEdges(await readTable(content, { columns: { parent: "" } }))).toEqual(["1<", "2<"]);
  });
});

describe("message rows", () => {
  test("find the post of each thread, whatever its id", async () => {
    const discussions = await readTable("thread_id,id,parent,text\n1,1,,A\n1,2,1,a\n2,3,,B\n2,4,3,b\n2,5,4,c\n");
    expect(discussions.map(({ id, text }) => id + text)).toEqual(["1A", "2B"]);
    expect(listEdges(discussions.slice(1))).toEqual(["4<", "5<4"]);
  });

  test("do not convert a comment to a post that is missing from the file of posts", async () => {
    const inputs = [
      createInput("id,title,text\nT1,A,a\n"),
      createInput("thread_id,id,parent,text\nT1,c1,,x\nT2,c2,,y\n"),
    ];
    expect(await readAll(inputs, { purpose: "score" })).toMatchObject([{ id: "T1" }]);
  });

  test("may have a post with the id 0", async () =>
    expect(listEdges(await readTable("id,parent,text\n1,0,b\n0,-1,A\n2,1,c\n"))).toEqual(["1<", "2<1"]));

  test("may be RedditExtractoR's threads joined with its comments", async () => {
    const content =
      "url,author.x,title,text,author.y,comment,comment_id\n/r/a/comments/p1/,op,T,A,ann,No.,1\n/r/a/comments/p1/,op,T,A,op,Why?,1_1\n";
    expect(await readTable(content)).toMatchObject([
      { id: "p1", author: "op", text: "A", comments: [{ author: "ann" }, { parent: "1" }] },
    ]);
  });

  test("may be those of RedditExtractoR 2", async () => {
    const post = {
      URL: "http://www.reddit.com/r/changemyview/comments/p1/x/",
      author: "op",
      title: "T",
      post_text: "A view.",
    };
    const discussions = await readTable(
      toCsv([
        { ...post, id: 1, structure: "1", comm_date: "2015-03-24", user: "ann", comment: "No." },
        { ...post, id: 2, structure: "1_1", comm_date: "2015-03-24", user: "op", comment: "∆" },
      ]),
    );
    expect(discussions).toMatchObject([
      { id: "p1", author: "op", comments: [{ id: "1", delta: true }, { parent: "1" }] },
    ]);
  });
});

test.each([
  ["post,reply,id\na,b,4.61169E+18\n", "loses digits"],
  ['{"post": "a", "reply": "b", "id": 4611686018427387905}', "loses digits"],
  ["id,parent,text,votes\n1,,A,3\nTotal,,,3\n", 'line 3: "text" is empty'],
  ['{"post": "a", "label": 1}\n{"post": "a", "reply": "b"}', 'line 1: "reply" is empty'],
  ["post,reply,id_x,parent_id\na,b,c2,c1\n", "no column of ids"],
  ["post,reply\na,#NAME?\n", "spreadsheet formula"],
  ['post,reply,label\na,"Nobody is wrong,1\na,It is 12",0\n', "line 2: this row has an unclosed quote"],
])("%j is refused with its cause", (content, cause) => expect(readTable(content)).rejects.toThrow(cause));

test("quotes in TSV are literal if each line is a complete row, and otherwise enclose a field", async () => {
  const [{ comments }] = await readTable('post\treply\na\t"One\na\tTwo"\na\t"Three\nlines"\n');
  expect(comments.map(({ text }) => text)).toEqual(['"One', 'Two"', "Three\nlines"]);
});

test("meta columns of CSV are numbers or booleans if all of their values are", async () => {
  const content = "post,reply,age,paid,zip,region\na,b,41,TRUE,02134,NA\na,c,NA,false,10001,EU\na,d,-2.5,,,\n";
  const [{ comments }] = await readTable(content, { meta: ["age", "paid", "zip", "region"] });
  expect(comments.map(({ meta }) => Object.values(meta))).toEqual([
    [41, true, "02134", "NA"],
    [null, false, "10001", "EU"],
    [-2.5, null, "", ""],
  ]);
});

describe("Parquet", () => {
  test("uses Hugging Face's class names, and leaves -1 unlabelled", async () => {
    const features = { label: { _type: "ClassLabel", names: ["persuasive", "not_persuasive"] } };
    const content = parquetWriteBuffer({
      columnData: [
        { name: "post", data: ["a", "a", "a"] },
        { name: "reply", data: ["b", "c", "d"] },
        { name: "label", data: [0n, 1n, -1n] },
      ],
      kvMetadata: [{ key: "huggingface", value: JSON.stringify({ info: { features } }) }],
    });
    expect(getLabels(await readTable(content))).toEqual({ c1: true, c2: false });
  });

  test("takes columns from the names of partition directories", async () => {
    const directory = join(temporaryDirectory, "year=2015", "post=Too%20dear", "label=__HIVE_DEFAULT_PARTITION__");
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, "part-0.parquet"), Buffer.from(toParquet([{ reply: "It pays." }])));
    expect(await readAll(temporaryDirectory, { meta: ["year"] })).toEqual([
      { id: "p1", text: "Too dear", comments: [{ id: "c1", text: "It pays.", meta: { year: 2015 } }] },
    ]);
  });
});

describe("a workbook", () => {
  const time = new Date(Date.UTC(2015, 2, 24, 16, 30));
  const rows = [
    ["Calls in March"],
    [],
    ["Post", "Reply", "Label", "Time", "Age"],
    ["Too dear.", "It pays.", true, time, 41],
    [null, 42, 0, null, null],
  ];
  const dataSheet = { name: "Calls", rows, merges: [{ startRow: 3, endRow: 4, startCol: 0, endCol: 0 }] };

  test("is read from its visible sheets that have known columns, with typed and merged cells", async () => {
    const sheets = [{ name: "Notes", rows: [["Read me"]] }, dataSheet, { ...dataSheet, name: "Old", hidden: true }];
    const { discussions, statistics } = await readWithStatistics(createInput(await writeXlsx({ sheets })), {
      meta: ["Age"],
    });
    expect(discussions[0].comments).toEqual([
      { id: "c1", text: "It pays.", delta: true, created: Number(time) / 1000, meta: { Age: 41 } },
      { id: "c2", text: "42", delta: false, meta: { Age: null } },
    ]);
    expect(Object.fromEntries(statistics.dropCounts)).toEqual({ "hidden sheets": 1, "sheets with unknown columns": 1 });
  });

  test.each([
    [{ rows: [["Doubt", "Pitch"]] }, 'table, sheet "A" has the columns "Doubt", "Pitch"'],
    [
      {
        rows: [
          ["post", "reply", "label"],
          ["a", "b", "maybe"],
        ],
      },
      'table, sheet "A", row 2: "label" is "maybe"',
    ],
    [
      {
        rows: [
          ["post", "reply", "label"],
          ["a", "b", null],
        ],
        cells: new Map([["1,2", { formula: "1>0" }]]),
      },
      'row 2: "label" is a formula without a value',
    ],
  ])("names the sheet and row in error %#", async (sheet, message) =>
    expect(readTable(await writeXlsx({ sheets: [{ name: "A", ...sheet }] }))).rejects.toThrow(message),
  );

  test("respects maxBytes", async () =>
    expect(readTable(await writeXlsx({ sheets: [dataSheet] }), { maxBytes: 600 })).rejects.toThrow(
      "more than the limit",
    ));
});

describe("the native table", () => {
  const serializeDiscussions = (discussions, format) =>
    buffer(serializeTable(format, NATIVE_COLUMNS, discussions, (discussion) => toNativeRows(discussion, format)));
  const FRAGMENTS = [
    "'",
    "=",
    "-",
    "+",
    "@",
    "＝",
    "1",
    ".0",
    "a",
    "A",
    "NA",
    "true",
    "null",
    "t1_",
    " ",
    "\t",
    "\n",
    "\r",
    '"',
    ",",
    ";",
    "&amp;",
    "&#x0027;",
    "&#x001B;",
    "%41",
    "\x1b",
    "\u202e",
    "\ufeff",
    "😀",
    "[]",
    "```",
  ];
  const textArbitrary = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 4 });
  const idArbitrary = textArbitrary.filter(Boolean);
  const metaValueArbitrary = fc.oneof(textArbitrary, fc.integer(), fc.boolean(), fc.jsonValue({ maxDepth: 2 }));
  const commonFields = {
    id: idArbitrary,
    text: textArbitrary,
    author: textArbitrary,
    created: fc.oneof(
      fc.nat(),
      fc.nat().map((value) => value / 7 - 50_000),
    ),
    meta: fc.dictionary(
      fc.oneof(fc.constantFrom("a", "A", "text", "meta.a", "__proto__"), textArbitrary),
      metaValueArbitrary,
      { maxKeys: 3 },
    ),
  };
  const commentArbitrary = fc.record(
    { ...commonFields, delta: fc.boolean(), parentIndex: fc.nat(5) },
    { requiredKeys: ["id", "text"] },
  );
  const discussionArbitrary = fc
    .record(
      {
        ...commonFields,
        title: textArbitrary,
        comments: fc.uniqueArray(commentArbitrary, { selector: ({ id }) => id, maxLength: 5 }),
      },
      { requiredKeys: ["text", "comments"] },
    )
    .map(({ comments, ...post }) => ({
      ...post,
      comments: comments.map(({ parentIndex, ...comment }) => ({ ...comment, parent: comments[parentIndex]?.id })),
      pairs: comments
        .filter(({ delta }) => delta)
        .flatMap((winner) => comments.filter(({ delta }) => delta === false).map((loser) => [winner.id, loser.id])),
    }));

  test.each(["csv", "parquet"])("in %s reads back to the same discussions", async (format) => {
    await fc.assert(
      fc.asyncProperty(fc.array(discussionArbitrary, { minLength: 1, maxLength: 3 }), async (inputs) => {
        const discussions = await readAll(createJsonLinesInput(inputs), { purpose: "score" });
        const content = await serializeDiscussions(discussions, format);
        expect(await readTable(content)).toEqual(discussions);
        const cells = format === "csv" ? parse(content).flat() : [];
        expect(cells.filter((cell) => /^[-=+@\t\r]/.test(cell) && Number.isNaN(Number(cell)))).toEqual([]);
      }),
      { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 200) },
    );
  });

  test("may be sorted, and rewritten by pandas", async () => {
    const comments = [
      { id: "1", text: "b", delta: true, meta: { paid: true } },
      { id: "2", parent: "1", text: "c" },
    ];
    const rows = parse(await serializeDiscussions([{ id: "p", text: "a", comments }], "csv"), { columns: true });
    const content = toCsv(rows.reverse().map((row) => ({ ...row, parent: row.parent && `${row.parent}.0` })));
    expect(await readTable(content.replaceAll("true", "True"))).toEqual([
      { id: "p", text: "a", comments: comments.toReversed() },
    ]);
  });
});
