import { once } from "node:events";
import { globSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { downloadCorpus } from "../../src/study/download.ts";
import { sha256 } from "../../src/utils/hashing.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { writeArchive } from "../support/cmv-archive.ts";
import { generateSmallThreads } from "../support/synthetic-threads.ts";

const directory = createTemporaryDirectory();
await writeArchive(join(directory, "served.tar.bz2"), generateSmallThreads(12));
const ARCHIVE = readFileSync(join(directory, "served.tar.bz2"));
const HTML_PAGE = "\ufeff\n<!DOCTYPE html><html><body>Page not found</body></html>";
const AUTHOR_PAGE = "https://chenhaot.com/papers/changemyview/";
const BODIES = {
  archive: ARCHIVE,
  html: HTML_PAGE,
  "compressed-html": gzipSync(HTML_PAGE),
  json: '{"error":"quota exceeded"}',
  unlabelled: '{"text":"A view.","comments":[{"text":"A reply."}]}',
  empty: "",
  truncated: ARCHIVE.subarray(0, -100),
};

/** Serves each body with status 200 and the content type of an archive, and any other path with status 404. */
const server = createServer(({ url }, response) => {
  const body = BODIES[url.slice(1)];
  response.writeHead(body === undefined ? 404 : 200, { "content-type": "application/x-bzip2" }).end(body ?? HTML_PAGE);
}).listen(0, "127.0.0.1");
await once(server, "listening");
afterAll(() => server.close());

function startDownload(bodyName, { existingContent, expectedSha256 } = {}) {
  const outputDirectory = join(mkdtempSync(join(directory, "run-")), "study");
  if (existingContent !== undefined) {
    mkdirSync(outputDirectory);
    writeFileSync(join(outputDirectory, "cmv.tar.bz2"), existingContent);
  }
  const notes = [];
  const source = { url: `http://127.0.0.1:${server.address().port}/${bodyName}`, sha256: expectedSha256 };
  return {
    notes,
    path: downloadCorpus(source, outputDirectory, {}, { note: (line) => notes.push(line), progress() {} }),
    listFiles: () => globSync("**/*.*", { cwd: outputDirectory }),
  };
}

test.each([
  ["html", "it is an HTML page"],
  ["compressed-html", "it is not a readable corpus"],
  ["json", "it is not a readable corpus"],
  ["unlabelled", "it has no labelled replies"],
  ["empty", "it is not a readable corpus"],
  ["truncated", "truncated or corrupt"],
  ["missing", "HTTP 404"],
])("the response %s is not kept, and the error names the author's page", async (bodyName, expectedMessage) => {
  const { path, listFiles } = startDownload(bodyName);
  await expect(path).rejects.toThrow(expectedMessage);
  await expect(path).rejects.toThrow(AUTHOR_PAGE);
  expect(listFiles()).toEqual([]);
});

test.each([
  ["matches", sha256(ARCHIVE).toString("hex"), []],
  ["differs", "0".repeat(64), [expect.stringContaining(`SHA-256 is ${sha256(ARCHIVE).toString("hex")}`)]],
])("a valid archive is kept if its checksum %s", async (_, expectedSha256, expectedNotes) => {
  const { path, notes, listFiles } = startDownload("archive", { expectedSha256 });
  expect(readFileSync(await path)).toEqual(ARCHIVE);
  expect(notes).toEqual(expectedNotes);
  expect(listFiles()).toEqual(["cmv.tar.bz2"]);
});

test.each([HTML_PAGE, "Not Found", ""])("an earlier download of %j is replaced", async (existingContent) => {
  expect(readFileSync(await startDownload("archive", { existingContent }).path)).toEqual(ARCHIVE);
});

test.each([
  [HTML_PAGE, []],
  ["a,b\n1,2\n", ["cmv.tar.bz2"]],
])(
  "if the download fails, the existing file %j is removed only if it is HTML",
  async (existingContent, expectedFiles) => {
    const { path, listFiles } = startDownload("missing", { existingContent });
    await expect(path).rejects.toThrow(AUTHOR_PAGE);
    expect(listFiles()).toEqual(expectedFiles);
  },
);
