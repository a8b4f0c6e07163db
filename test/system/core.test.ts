import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadModel, ViewshiftError } from "../../src/core.ts";
import { launchChromium } from "../support/browser.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";

const MODEL_PATH = "models/static.safetensors";
const ENCODER_PATH = "models/static-encoder.safetensors";
/** These use operators and features that the default model does not. */
const VERSION_1_PATHS = ["default", "paper", "baseline"].map((name) => `test/fixtures/version-1/${name}.safetensors`);
const CONTENT_TYPES = { ".html": "text/html", ".js": "text/javascript" };

const temporaryDirectory = createTemporaryDirectory();
const resolvePath = (path) => join(REPOSITORY_ROOT, path);
const discussion = JSON.parse(readFileSync(resolvePath("examples/discussion.jsonl"), "utf8"));
discussion.comments.push({
  id: "unicode",
  text: "Les bibliothèques sont gratuites 📚. 图书馆是免费的。 **Fines** &amp; fees!",
});

/** Returns a matcher for `value` that accepts an error below 5e-5 in each number. */
function toCloseMatcher(value) {
  return JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "number" ? expect.closeTo(item, 4) : item));
}

async function runCommandLine(command, modelPath, input = discussion) {
  const args = [command, "-", "--model", modelPath, "--format", "jsonl"];
  const { stdout, stderr, code } = await runViewshift(args, { input: JSON.stringify(input) });
  expect(code, stderr).toBe(0);
  return parseJsonLines(stdout);
}

/** Resolves "viewshift" through the `exports` of the repository's package.json. */
function bundleApplication(contents, options) {
  return build({ stdin: { contents, resolveDir: REPOSITORY_ROOT }, bundle: true, logLevel: "silent", ...options });
}

// A plain static file server: it sends none of the headers that enable SharedArrayBuffer.
const server = createServer(({ url }, response) =>
  readFile(resolvePath(url)).then(
    (content) => response.writeHead(200, { "content-type": CONTENT_TYPES[extname(url)] ?? "" }).end(content),
    () => response.writeHead(404).end(),
  ),
);
let origin: string;
let expected: { scores: unknown; explanation: unknown };

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const [scores, [explanation]] = await Promise.all(
    ["score", "explain"].map((name) => runCommandLine(name, MODEL_PATH)),
  );
  expect(scores).toHaveLength(6);
  expected = toCloseMatcher({ scores, explanation });
});
afterAll(() => void server.close());

describe("in Chromium", () => {
  let browser: Browser;
  let page: Page;
  const requestedUrls: string[] = [];
  const errorMessages: string[] = [];

  beforeAll(async () => {
    browser = await launchChromium();
    page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    page.on("request", (request) => requestedUrls.push(request.url()));
    page.on("pageerror", ({ message }) => errorMessages.push(message));
    page.on("console", (message) => errorMessages.push(message.text()));
    await page.goto(`${origin}/examples/browser.html`);
    await page.getByRole("status").filter({ hasNotText: "Loading" }).waitFor();
  });
  afterAll(() => browser?.close());

  test("the example page shows the command line's probability, and requests only the module and two models", async () => {
    const [title, text, reply] = await Promise.all(
      ["Title", "Post", "Reply"].map((label) => page.getByLabel(label).inputValue()),
    );
    const editedReply = `${reply} Reminders by text message also work.`;
    await page.getByLabel("Reply").fill(editedReply);
    await page.getByRole("button").click();
    const [{ probability }] = await runCommandLine("score", MODEL_PATH, {
      title,
      text,
      comments: [{ text: editedReply }],
    });
    await expect
      .poll(() => page.getByRole("status").textContent(), { timeout: 60_000 })
      .toContain(`view: ${(100 * probability).toFixed(1)}%`);
    expect(await page.getByRole("listitem").count()).toBeGreaterThan(0);
    const paths = ["examples/browser.html", "dist/core.js", MODEL_PATH, ENCODER_PATH];
    expect(requestedUrls.filter((url) => !url.startsWith("blob:"))).toEqual(paths.map((path) => `${origin}/${path}`));
    expect(errorMessages).toEqual([]);
  });

  test("a page scores version-1 models as the command line does", async () => {
    const [scores, ...expectedScores] = await Promise.all([
      // Vitest would rewrite `import()` in a function.
      page.evaluate(`import("/dist/core.js").then(({ loadModel }) =>
        Array.fromAsync(${JSON.stringify(VERSION_1_PATHS)}, async (path) => {
          const model = await loadModel("/" + path, { encoder: "/${ENCODER_PATH}" });
          return model.score(${JSON.stringify(discussion)});
        }))`),
      ...VERSION_1_PATHS.map((path) => runCommandLine("score", path)),
    ]);
    expect(scores).toEqual(toCloseMatcher(expectedScores));
  });

  test("a bundled web worker scores and explains as the command line does", async () => {
    const source = `
      import { loadModel } from "viewshift/core";
      const modelPromise = loadModel("${origin}/${MODEL_PATH}", { encoder: new URL("${origin}/${ENCODER_PATH}") });
      onmessage = ({ data }) => modelPromise
        .then(async (model) => ({ scores: await model.score(data), explanation: await model.explain(data) }))
        .catch(String)
        .then(postMessage);`;
    const { outputFiles, warnings } = await bundleApplication(source, { write: false, minify: true });
    expect(warnings).toEqual([]);
    const result = await page.evaluate(
      ([script, input]) =>
        new Promise((resolve, reject) => {
          const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = ({ message }) => reject(new Error(message));
          worker.postMessage(input);
        }),
      [outputFiles[0].text, discussion],
    );
    expect(result).toEqual(expected);
  });
});

test.each([
  ["esm", "bundle.mjs"],
  ["cjs", "bundle.cjs"],
])("a Node bundle in %s format works where viewshift is not installed", async (format, fileName) => {
  const source = `
    import { loadModel } from "viewshift/core";
    import encoder from "viewshift/${ENCODER_PATH}";
    const discussion = ${JSON.stringify(discussion)};
    loadModel("${pathToFileURL(resolvePath(MODEL_PATH))}", { encoder }).then(async (model) => {
      console.log(JSON.stringify({ scores: await model.score(discussion), explanation: await model.explain(discussion) }));
    });`;
  const outfile = join(temporaryDirectory, fileName);
  const loader = { ".safetensors": "binary" };
  const { warnings } = await bundleApplication(source, { outfile, format, loader, platform: "node" });
  expect(warnings).toEqual([]);
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [outfile], { cwd: temporaryDirectory });
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual(expected);
});

test("a browser bundle of the main entry point names viewshift/core", async () => {
  const outfile = join(temporaryDirectory, "main.mjs");
  const source = 'import { loadModel } from "viewshift"; await loadModel();';
  await bundleApplication(source, { outfile, format: "esm", platform: "browser" });
  await expect(import(outfile)).rejects.toThrow(/viewshift\/core has no default model/);
});

describe("loadModel", () => {
  const [modelBytes, encoderBytes] = [MODEL_PATH, ENCODER_PATH].map((path) => readFileSync(resolvePath(path)));

  test("accepts a File and an unaligned view, and does not retain the caller's buffer", async () => {
    const padded = new Uint8Array(encoderBytes.length + 1);
    padded.set(encoderBytes, 1);
    await using model = await loadModel(new File([modelBytes], "mine.safetensors"), { encoder: padded.subarray(1) });
    padded.fill(0);
    expect(model.info.name).toBe("mine.safetensors");
    expect(await model.score(discussion)).toEqual(expected.scores);
  });

  test.each([
    ["a missing file", () => [`${origin}/missing`], /Cannot read model from .*missing: HTTP status 404/],
    ["a relative URL in Node", () => [MODEL_PATH], /must be absolute in Node/],
    ["an HTML page", () => [`${origin}/examples/browser.html`], /browser\.html is corrupt or not a safetensors file/],
    ["a truncated model", () => [modelBytes.subarray(0, -1)], /model is corrupt .* truncated/],
    ["a missing encoder", () => [modelBytes], /options\.encoder must be a URL.* undefined/],
    ["a different encoder", () => [modelBytes, { encoder: encoderBytes.subarray(0, -1) }], /SHA-256 starts with/],
    ["a transformer's model", () => [`${origin}/models/minilm.safetensors`], /encoder minilm.* only the static/],
  ])("rejects %s", async (_, getArguments, pattern) => {
    const error = await loadModel(...getArguments()).catch((reason) => reason);
    expect(error).toBeInstanceOf(ViewshiftError);
    expect(error.message).toMatch(pattern);
  });
});
