import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { constants, createZipArchive, createZstdCompress, gzipSync, ZipEntry } from "node:zlib";
import * as fc from "fast-check";
import { pack } from "tar-stream";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createTemporaryDirectory } from "../support/cli.ts";
import {
  createInput,
  createJsonLinesInput,
  getLabels,
  readAll,
  readWithStatistics,
  SAMPLE_LABELS,
  SAMPLE_THREAD,
  toApiResponse,
  toCsv,
  toJsonLines,
  toMessageRows,
  toParquet,
  toRedditRecords,
  toThreadRecord,
  toUtterances,
} from "./support.ts";

const temporaryDirectory = createTemporaryDirectory();
const DUMP_TEXT = toJsonLines(toRedditRecords(SAMPLE_THREAD));
const DUMP_PARTS = [DUMP_TEXT.slice(0, 500), DUMP_TEXT.slice(500)];

function writeDirectory(name, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(temporaryDirectory, name, path)), { recursive: true });
    writeFileSync(join(temporaryDirectory, name, path), content);
  }
  return join(temporaryDirectory, name);
}

function createTar(files) {
  const archive = pack();
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  return buffer(archive);
}

function createZip(files) {
  return buffer(
    createZipArchive(Object.entries(files).map(([name, content]) => ZipEntry.createSync(name, Buffer.from(content)))),
  );
}

const compressBzip2 = (input) => execFileSync("bzip2", { input });
const compressXz = (input) => execFileSync("xz", { input });
function compressZstd(text) {
  const stream = createZstdCompress({ params: { [constants.ZSTD_c_windowLog]: 31 } });
  // Because the content size is unknown, the frame header declares the full window size.
  stream.write(text);
  return buffer(stream.end());
}

afterEach(() => vi.unstubAllEnvs());

describe.each([
  ["gzip", gzipSync],
  ["bzip2", compressBzip2],
  ["bzip2 without the executable", compressBzip2],
  ["xz", compressXz],
  ["zstd with a 2 GiB window", compressZstd],
])("%s", async (name, compress) => {
  const compressed = Buffer.concat(await Promise.all(DUMP_PARTS.map((part) => compress(part))));
  const readCompressed = (bytes, options = {}) => {
    if (name.includes("without")) vi.stubEnv("PATH", temporaryDirectory);
    return readAll(createInput(bytes, "dump"), options);
  };
  test("is detected, and concatenated streams are read", async () =>
    expect(getLabels(await readCompressed(compressed))).toEqual(SAMPLE_LABELS));
  test.each([3, 40, compressed.length - 20])(
    "throws when truncated by %i bytes, even with skipBad",
    async (missingBytes) => {
      await expect(readCompressed(compressed.subarray(0, -missingBytes), { skipBad: true })).rejects.toThrow(
        "dump is truncated",
      );
    },
  );
  test("throws when the decompressed size exceeds maxBytes", () =>
    expect(readCompressed(compressed, { maxBytes: 600 })).rejects.toThrow("more than the limit"));
});

test("a corrupt zstd frame header throws instead of discarding the later frames", async () => {
  const [first, second] = await Promise.all(DUMP_PARTS.map((part) => compressZstd(part)));
  await expect(readAll(createInput(Buffer.concat([first, second.fill(0, 0, 1)]), "dump"))).rejects.toThrow("corrupt");
});

test("xz streams may be nested, and an abandoned one does not block the next", async () => {
  const largeTable = `unknown,columns\n${"a,b\n".repeat(500_000)}`;
  await expect(readAll(createInput(compressXz(largeTable)))).rejects.toThrow("cannot be detected");
  const archive = await createTar({ "a.jsonl.xz": compressXz(DUMP_TEXT), "z.bin": Buffer.alloc(2 ** 21) });
  expect(getLabels(await readAll(createInput(compressXz(archive))))).toEqual(SAMPLE_LABELS);
});

describe("a zip archive", async () => {
  const archive = await createZip({
    "a/dump.jsonl": DUMP_TEXT,
    "__MACOSX/a/._dump.jsonl": "\0\0",
    "notes.txt": "Hello.",
  });

  test("is read from a path or from memory, without the files of other kinds", async () => {
    for (const input of [createInput(archive), join(writeDirectory("zip", { "a.zip": archive }), "a.zip")]) {
      const { discussions, statistics } = await readWithStatistics(input);
      expect(getLabels(discussions)).toEqual(SAMPLE_LABELS);
      expect(statistics.dropCounts.get("files of other kinds")).toBe(1);
    }
  });

  test("respects the size and nesting limits", async () => {
    await expect(readAll(createInput(archive), { maxBytes: 600 })).rejects.toThrow("more than the limit");
    let nested = archive;
    for (let depth = 0; depth < 4; depth++) nested = await createZip({ "inner.zip": nested });
    await expect(readAll(createInput(nested))).rejects.toThrow("more than 4 layers");
  });

  test("throws if a member's checksum is wrong", async () => {
    const stored = await buffer(
      createZipArchive([ZipEntry.createSync("a.jsonl", Buffer.from(DUMP_TEXT), { method: "store" })]),
    );
    stored.write("Nails", stored.indexOf("Rails"));
    await expect(readAll(createInput(stored, "a.zip"))).rejects.toThrow("a.zip is truncated or corrupt");
  });

  test("that is another kind of office document is not a supported format", async () => {
    const document = await createZip({ "[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>" });
    await expect(readAll(createInput(document, "a.docx"))).rejects.toThrow("a.docx is not a supported format");
  });

  test("that Reddit exported for an account yields its posts and comments only", async () => {
    const link = "https://www.reddit.com/r/changemyview/comments/p1/x/";
    const exported = await createZip({
      "checkfile.csv": "filename,sha256\nposts.csv,0\n",
      "drafts.csv": "id,title,body\nd1,A draft,Never posted.\n",
      "posts.csv": toCsv([{ id: "p1", permalink: link, title: "T", url: link, body: "A view." }]),
      "comments.csv": toCsv([
        { id: "c1", permalink: `${link}c1/`, link, parent: "", body: "One." },
        { id: "c2", permalink: `${link}c2/`, link, parent: "c1", body: "Two." },
      ]),
    });
    expect(await readAll(createInput(exported), { purpose: "score" })).toEqual([
      {
        id: "p1",
        title: "T",
        text: "A view.",
        comments: [
          { id: "c1", text: "One." },
          { id: "c2", parent: "c1", text: "Two." },
        ],
      },
    ]);
  });
});

test.each([
  ["CSV", toCsv(toMessageRows(SAMPLE_THREAD))],
  ["JSON", DUMP_TEXT],
])("%s may be UTF-16 with a byte order mark", async (_, text) => {
  const littleEndian = Buffer.from(`\ufeff${text}`, "utf16le");
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()])
    expect(await readAll(createInput(bytes))).toEqual(await readAll(createInput(text)));
});

describe("Tan et al.'s corpus", () => {
  const createThreadFile = (id) => compressBzip2(toJsonLines([toThreadRecord({ ...SAMPLE_THREAD, id })]));
  const [, ...comments] = toRedditRecords(SAMPLE_THREAD);
  const createPairFile = (op_name) =>
    compressBzip2(
      toJsonLines([
        { op_name, op_text: "A view.", positive: { comments: [comments[1]] }, negative: { comments: [comments[0]] } },
      ]),
    );
  const files = {
    README: "Read me.",
    "pair_task/train_pair_data.jsonlist.bz2": createPairFile("pair"),
    "pair_task/heldout_pair_data.jsonlist.bz2": createPairFile("testpair"),
    "op_task/train_op_data.jsonlist.bz2": compressBzip2(
      toJsonLines([{ name: "op", title: "T", selftext: SAMPLE_THREAD.text }]),
    ),
    "all/heldout_period_data.jsonlist.bz2": createThreadFile("test"),
    "all/train_period_data.jsonlist.bz2": createThreadFile("train"),
  };
  const readIds = async (input, options) =>
    (await readAll(input, options)).map(({ id, meta }) => [id, meta?.split].join(" ").trim());

  test.each([
    ["an archive", async () => createInput(compressBzip2(await createTar(files)), "cmv.tar.bz2")],
    ["a zip archive", async () => createInput(await createZip(files), "cmv.zip")],
    ["a directory", () => writeDirectory("cmv", files)],
  ])("as %s yields the split for each purpose without duplicates", async (_, createCorpus) => {
    const input = await createCorpus();
    expect(await readIds(input, { purpose: "train" })).toEqual(["train"]);
    expect(await readIds(input, { purpose: "evaluate" })).toEqual(["test"]);
    expect(await readIds(input, { purpose: "score" })).toEqual(["test heldout", "train train"]);
    expect(await readIds(input, { from: "pairs" })).toEqual(["pair"]);
  });

  test("yields a held-out file that is the only input", async () => {
    expect(await readIds(join(writeDirectory("cmv", files), "all/heldout_period_data.jsonlist.bz2"), {})).toEqual([
      "test",
    ]);
  });

  test("falls back to pairs in an archive without threads", async () => {
    expect(
      await readIds(createInput(await createTar(Object.fromEntries(Object.entries(files).slice(0, 4)))), {}),
    ).toEqual(["pair"]);
  });

  test("throws when the archive is truncated inside a member", async () => {
    const archive = await createTar({ "a.jsonl": DUMP_TEXT });
    await expect(readAll(createInput(archive.subarray(0, 900), "a.tar"))).rejects.toThrow("a.tar is truncated");
  });
});

test("a ConvoKit corpus is read from its directory or from utterances.jsonl", async () => {
  const path = writeDirectory("convokit", {
    "utterances.jsonl": toJsonLines(toUtterances(SAMPLE_THREAD)),
    "conversations.json": JSON.stringify({ p1: { meta: { title: "T" } } }),
    "speakers.json": '{"op": {}}',
    "index.json": "{}",
    "notes.txt": "Hello.",
  });
  for (const input of [path, join(path, "utterances.jsonl")])
    expect(await readAll(input)).toMatchObject([{ title: "T" }]);
});

describe("JSON", () => {
  test("lines are split only at LF, regardless of chunk boundaries", async () => {
    const text = "é\u2028😀\u2029\u0085";
    const bytes = Buffer.from(`\ufeff${toJsonLines([{ text: "a".repeat(2 ** 16) }])}\r\n${toJsonLines([{ text }])}`);
    const content = [bytes.subarray(0, -30), ...Array.from(bytes.subarray(-30), (byte) => Uint8Array.of(byte))];
    expect((await readAll({ name: "a", content }))[1].text).toBe(text);
  });

  test.each([
    ['{"id": "c9", "body": ', "not valid JSON"],
    ['{"id": "c9", "link_id": "p1", "parent_id": "p1", "body": 5}', '"body" is "5", but must be a string'],
    [Buffer.from('{"text": "caf\xe9"}', "latin1"), "not UTF-8"],
  ])("malformed record %# throws with its line number, or is counted with skipBad", async (record, cause) => {
    const input = createInput(
      Buffer.concat([Buffer.from(`${DUMP_TEXT}\n`), Buffer.from(record), Buffer.from("\n")]),
      "dump.jsonl",
    );
    await expect(readAll(input)).rejects.toThrow(new RegExp(`^dump.jsonl, line 9: .*${cause}`));
    const { discussions, statistics } = await readWithStatistics(input, { skipBad: true });
    expect(getLabels(discussions)).toEqual(SAMPLE_LABELS);
    expect(statistics.dropCounts.get("malformed records")).toBe(1);
  });

  test("an unbounded line throws at the size limit", async () => {
    const block = Buffer.alloc(2 ** 24, "a");
    function* generateChunks() {
      yield Buffer.from('{"text": "');
      for (;;) yield block;
    }
    await expect(readAll({ name: "a", content: generateChunks() })).rejects.toThrow(
      "line 1: this record is larger than the limit",
    );
  });
});

test.each([
  [createInput("", "a.csv"), "no records in a.csv"],
  [createInput("Just a sentence.\n", "a.txt"), /neither JSON nor a table with a header\.$/],
  [createInput(Buffer.from("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1"), "a.png"), "a.png is not a supported format"],
  [createInput("PK\x03\x04", "a.xlsx"), "a.xlsx is truncated"],
  [createInput(Buffer.from("d0cf11e0a1b11ae1", "hex"), "a.xls"), "Save it as .xlsx"],
  [createInput("%PDF-1.7\n1 0 obj, x\n", "a.pdf"), "not a supported format"],
  [createInput(Buffer.from("ffd8ffe000104a464946", "hex"), "a.jpg"), "not a supported format"],
  [createInput("[[1, 2], [3, 4]]"), "no column names"],
  [createInput(Buffer.from("post,reply\na,b\n", "utf16le")), "UTF-8"],
  [createInput(Buffer.from("post,reply\ncaf\xe9,b\n", "latin1")), "UTF-8"],
  [join(temporaryDirectory, "absent"), "no such file"],
])("unreadable input %# throws an error with the cause", (input, message) =>
  expect(readAll(input)).rejects.toThrow(message),
);

describe("corrupt input yields discussions that round-trip, or throws a ViewshiftError", () => {
  const FUZZ_OPTIONS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 400) };
  async function expectRoundTripOrError(content) {
    const discussions = await readAll(createInput(content)).catch((error) => {
      if (error.name !== "ViewshiftError") throw error;
      return [];
    });
    if (discussions.length > 0) expect(await readAll(createJsonLinesInput(discussions))).toEqual(discussions);
  }
  const [, first, second] = toRedditRecords(SAMPLE_THREAD);
  const records = [
    toRedditRecords(SAMPLE_THREAD),
    [toThreadRecord(SAMPLE_THREAD)],
    [toApiResponse(SAMPLE_THREAD)],
    toUtterances(SAMPLE_THREAD),
    toMessageRows(SAMPLE_THREAD),
    [{ post: "a", reply: "b", label: 1, id: "x" }],
    [{ op_name: "p", op_text: "a", positive: { comments: [first] }, negative: { comments: [second] } }],
    [{ text: "a", meta: {}, comments: [{ text: "b" }, { text: "c", parent: "c1" }], pairs: [["c1", "c2"]] }],
  ];

  test("with mutated bytes", async () => {
    const samples = [
      ...records.map(toJsonLines),
      toCsv(toMessageRows(SAMPLE_THREAD)),
      gzipSync(DUMP_TEXT),
      toParquet(toMessageRows(SAMPLE_THREAD)),
      await createTar({ a: DUMP_TEXT }),
      await createZip({ a: DUMP_TEXT }),
      compressXz(DUMP_TEXT),
    ];
    const mutationsArbitrary = fc.array(
      fc.tuple(fc.nat(), fc.constantFrom(...Buffer.from('\0\n",{}[1\xff', "latin1"))),
      {
        maxLength: 3,
      },
    );
    await fc.assert(
      fc.property(fc.constantFrom(...samples), mutationsArbitrary, (sample, mutations) => {
        const bytes = Buffer.from(typeof sample === "string" ? sample : new Uint8Array(sample));
        for (const [offset, byte] of mutations) bytes[offset % bytes.length] = byte;
        return expectRoundTripOrError(bytes);
      }),
      FUZZ_OPTIONS,
    );
  });

  test("with a value replaced", async () => {
    const valueArbitrary = fc.oneof(
      fc.constantFrom(undefined, null, "", "c1", "p1", "t3_", [], {}, [[]], -1, 1e300),
      fc.jsonValue({ maxDepth: 2 }),
    );
    await fc.assert(
      fc.property(fc.constantFrom(...records), fc.nat(), valueArbitrary, (sample, valueIndex, value) => {
        let valueCount = 0;
        JSON.stringify(sample, (_, child) => ++valueCount && child);
        let remainingCount = valueIndex % (valueCount - 1);
        const mutated = JSON.parse(
          JSON.stringify(sample, (key, child) => (key && remainingCount-- === 0 ? value : child)),
        );
        return expectRoundTripOrError(toJsonLines(mutated));
      }),
      FUZZ_OPTIONS,
    );
  });
});
