// The mock hub follows https://huggingface.co/docs/hub/rate-limits and the source of huggingface_hub.
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer, get } from "node:http";
import { connect } from "node:net";
import { dirname, join, relative } from "node:path";
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openEncoder } from "../../src/encoders/open.ts";
import { downloadFile } from "../../src/utils/download.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { computeMeanVector, createTinyEncoderFiles, maxAbsDifference, writeFiles } from "./tiny-encoder.ts";

/** The client's requested delays, in milliseconds. No test waits for them. */
const delays = vi.hoisted(() => []);
vi.mock("node:timers/promises", () => ({ setTimeout: async (delay) => void delays.push(delay) }));

const COMMIT = "0123456789".repeat(4);
const defaultFiles = createTinyEncoderFiles();
const shardedFiles = createTinyEncoderFiles({
  dataFileNames: ["model.onnx_data", "model.onnx_data_1", "more/a b#.bin"],
});
const model = defaultFiles["onnx/model.onnx"];
const sha256 = hash("sha256", model);
const directory = createTemporaryDirectory();

let hub: {
  files: Record<string, Buffer>;
  requests: string[];
  /** The status and headers of the next responses, by request method. */
  failures: Record<string, [number, object?][]>;
  remainingDisconnects: number;
  supportsRanges: boolean;
  isCorrupt: boolean;
  token?: string;
  storageAuthorizations: Set<string | undefined>;
};
let homeDirectory: string;

async function startListening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Serves the files' content from another origin, like the hub's CDN. */
const storageUrl = await startListening(
  createServer(({ url = "", headers }, response) => {
    hub.requests.push(`GET ${url} ${headers.range ?? ""}`.trim());
    hub.storageAuthorizations.add(headers.authorization);
    const file = hub.files[decodeURIComponent(url.slice(1))];
    const startOffset = hub.supportsRanges ? Number(headers.range?.match(/\d+/)?.[0] ?? 0) : 0;
    const body = (hub.isCorrupt && file === model ? Buffer.from(file).reverse() : file).subarray(startOffset);
    response.writeHead(startOffset > 0 ? 206 : 200, { "content-length": body.length });
    if (hub.remainingDisconnects-- <= 0) return void response.end(body);
    response.write(body.subarray(0, body.length >> 1), () => setTimeout(() => response.destroy(), 20));
  }),
);

/** Responds with a redirect whose headers have the commit hash and the checksum. `acme/old` was renamed to `acme/tiny`. */
const endpoint = await startListening(
  createServer(({ url = "", method = "", headers }, response) => {
    hub.requests.push(`${method} ${url}`);
    const sendResponse = (status, responseHeaders = {}) => void response.writeHead(status, responseHeaders).end();
    const failure = hub.failures[method]?.shift();
    if (failure) return sendResponse(...failure);
    if (hub.token && headers.authorization !== `Bearer ${hub.token}`) return sendResponse(401);
    if (url.startsWith("/acme/old/")) return sendResponse(307, { location: url.replace("/old/", "/tiny/") });
    const [, name] = /^\/(?:acme\/tiny|Xenova\/[\w-]+)\/resolve\/\w+\/(.*)/.exec(url) ?? [];
    if (!name) return sendResponse(404, { "x-error-code": "RepoNotFound" });
    const file = hub.files[decodeURIComponent(name)];
    if (!file) return sendResponse(404, { "x-error-code": "EntryNotFound", "x-repo-commit": COMMIT });
    const checksum = file === model && { "x-linked-etag": `"${sha256}"` };
    sendResponse(302, { location: `${storageUrl}/${name}`, "x-repo-commit": COMMIT, ...checksum });
  }),
);
const modelUrl = `${storageUrl}/onnx/model.onnx`;

let homeCount = 0;
beforeEach(() => {
  hub = {
    files: defaultFiles,
    requests: [],
    failures: {},
    remainingDisconnects: 0,
    supportsRanges: true,
    isCorrupt: false,
    storageAuthorizations: new Set(),
  };
  delays.length = 0;
  homeDirectory = join(directory, `home-${homeCount++}`);
  for (const name of Object.keys(process.env))
    if (/^(HF|HUGGING|TRANSFORMERS)|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ HF_ENDPOINT: endpoint, HF_HOME: homeDirectory, VIEWSHIFT_CACHE: "off" }))
    vi.stubEnv(name, value);
});
afterEach(() => vi.unstubAllEnvs());

/** Opens an encoder, checks one of its vectors, and returns its identity. */
async function checkEncoder(name) {
  await using encoder = await openEncoder(name);
  expect(maxAbsDifference(await encoder.encode(["tea"]), computeMeanVector("tea"))).toBeLessThan(1e-6);
  return encoder.identity;
}

const listDownloadedFiles = () =>
  readdirSync(homeDirectory, { recursive: true, withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? entry.name : [],
  );

test("downloads an encoder once, pins its commit, and then opens it offline", async () => {
  const first = await openEncoder("acme/tiny");
  expect(maxAbsDifference(await first.encode(["tea"]), computeMeanVector("tea"))).toBeLessThan(1e-6);
  await first.close();
  expect(first.identity.name).toBe(`acme/tiny@${COMMIT}`);
  expect(readFileSync(join(homeDirectory, `hub/models--acme--tiny/snapshots/${COMMIT}/onnx/model.onnx`))).toEqual(
    model,
  );

  hub.requests = [];
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  const second = await openEncoder("acme/tiny");
  await second.close();
  expect(second.identity).toEqual(first.identity);
  expect(hub.requests).toEqual([]);
});

test("sends HF_TOKEN, and suggests it after HTTP 401", async () => {
  hub.token = "test-token";
  await expect(openEncoder("acme/tiny")).rejects.toThrow(/401 Unauthorized. Check the name, and set HF_TOKEN/);
  vi.stubEnv("HF_TOKEN", "test-token");
  await checkEncoder("acme/tiny");
  expect([...hub.storageAuthorizations]).toEqual([undefined]);
});

test("reads the saved token from an HF_HOME that starts with ~, unless that is disabled", async () => {
  hub.token = "saved-token";
  vi.stubEnv("HOME", writeFiles(homeDirectory, { "models/token": "saved-token\n" }));
  vi.stubEnv("SUBDIRECTORY", "models");
  vi.stubEnv("HF_HOME", "~/$SUBDIRECTORY");
  vi.stubEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  await expect(openEncoder("acme/tiny")).rejects.toThrow(/401/);
  vi.stubEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN", undefined);
  await checkEncoder("acme/tiny");
  expect(readdirSync(join(homeDirectory, "models/hub"))).toEqual(["models--acme--tiny"]);
});

test("follows a renamed repository, whose redirects do not mean that a file exists", async () => {
  hub.token = "test-token";
  vi.stubEnv("HF_TOKEN", "test-token");
  expect(await checkEncoder("acme/old")).toMatchObject({ name: `acme/old@${COMMIT}` });
});

test("does not cache an HTML page that a proxy returns for every URL", async () => {
  hub.failures.HEAD = new Array(10).fill([200, { "content-type": "text/html; charset=utf-8" }]);
  await expect(openEncoder("acme/tiny")).rejects.toThrow(/the response is an HTML page/);
  expect(existsSync(homeDirectory)).toBe(false);
});

test.each(["native", "wasm"])("downloads every external data file, for the %s runtime", async (runtime) => {
  vi.stubEnv("VIEWSHIFT_RUNTIME", runtime);
  hub.files = shardedFiles;
  await checkEncoder("acme/tiny");
});

test.each(["native", "wasm"])(
  "loads a snapshot that huggingface_hub cached, offline, on the %s runtime",
  async (runtime) => {
    vi.stubEnv("VIEWSHIFT_RUNTIME", runtime);
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    const repositoryDirectory = writeFiles(join(homeDirectory, "hub/models--acme--tiny"), { "refs/main": COMMIT });
    const snapshotDirectory = join(repositoryDirectory, "snapshots", COMMIT);
    for (const [name, content] of Object.entries(shardedFiles)) {
      const blobName = `blobs/${hash("sha256", content)}`;
      writeFiles(repositoryDirectory, { [blobName]: content });
      const linkPath = join(snapshotDirectory, name);
      mkdirSync(dirname(linkPath), { recursive: true });
      symlinkSync(relative(dirname(linkPath), join(repositoryDirectory, blobName)), linkPath);
    }
    expect(await checkEncoder("acme/tiny")).toMatchObject({ name: `acme/tiny@${COMMIT}` });
    await checkEncoder(snapshotDirectory);

    rmSync(join(snapshotDirectory, "onnx/model.onnx_data_1"));
    await expect(openEncoder("acme/tiny")).rejects.toThrow(/has no onnx\/model.onnx_data_1. HF_HUB_OFFLINE is set/);
    expect(hub.requests).toEqual([]);
  },
);

describe.each(["HEAD", "GET"])("a failed %s request", (method) => {
  test.each([
    ["with exponential backoff", [[503], [500], [408]], [1000, 2000, 4000]],
    ["after Retry-After", [[503, { "retry-after": "30" }]], [31_000]],
    ["after a Retry-After date", [[429, { "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }]], [1000]],
    ["when the rate limit resets", [[429, { ratelimit: '"resolvers";r=0;t=55' }]], [56_000]],
    ["before a limit that is not exhausted resets", [[429, { ratelimit: '"resolvers";r=9;t=55' }]], [1000]],
  ])("is retried %s", async (_, failures, expectedDelays) => {
    hub.failures[method] = [...failures];
    await checkEncoder("acme/tiny");
    expect(delays).toEqual(expectedDelays);
  });

  test("is retried five times at most, and not after more than ten minutes", async () => {
    hub.failures[method] = [...new Array(6).fill([503]), [429, { "retry-after": "3600" }]];
    await expect(openEncoder("acme/tiny")).rejects.toThrow(/HTTP 503/);
    await expect(openEncoder("acme/tiny")).rejects.toThrow(/HTTP 429 .* retry in 3601 s/);
    expect(delays).toEqual([1000, 2000, 4000, 8000, 8000]);
  });
});

describe("with a proxy", async () => {
  let proxiedHosts: Set<string>;
  const mockHosts = [endpoint, storageUrl].map((url) => new URL(url).host);
  const proxy = createServer(({ url = "", method, headers }, response) => {
    proxiedHosts.add(new URL(url).host);
    get(url, { method, headers }, (upstream) =>
      upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers)),
    );
  }).on("connect", ({ url = "" }, socket) => {
    proxiedHosts.add(url);
    socket.on("error", () => {});
    if (!mockHosts.includes(url)) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
    socket.pipe(connect(new URL(`http://${url}`).port, "127.0.0.1")).pipe(socket);
  });
  const proxyUrl = await startListening(proxy);
  beforeEach(() => {
    proxiedHosts = new Set();
  });

  test("HTTP_PROXY applies to downloads, and not to the application's own requests", async () => {
    vi.stubEnv("HTTP_PROXY", proxyUrl);
    await checkEncoder("acme/tiny");
    expect([...proxiedHosts]).toEqual(mockHosts);
    proxiedHosts.clear();
    await fetch(`${endpoint}/application`);
    expect([...proxiedHosts]).toEqual([]);
  });

  test("NO_PROXY exempts a host", async () => {
    vi.stubEnv("HTTP_PROXY", proxyUrl);
    vi.stubEnv("NO_PROXY", mockHosts[0]);
    await checkEncoder("acme/tiny");
    expect([...proxiedHosts]).toEqual([mockHosts[1]]);
  });

  test("HTTPS_PROXY opens a tunnel, and its refusal is reported", async () => {
    const { host } = new URL(proxyUrl);
    vi.stubEnv("HTTPS_PROXY", proxyUrl);
    vi.stubEnv("HF_ENDPOINT", `https://${host}`);
    await expect(openEncoder("acme/tiny")).rejects.toThrow(/Proxy response \(403\)/);
    expect([...proxiedHosts]).toEqual([host]);
  });
});

test("discards a file with the wrong checksum", async () => {
  hub.isCorrupt = true;
  await expect(openEncoder("acme/tiny")).rejects.toThrow(new RegExp(`SHA-256 is \\w+, expected ${sha256}`));
  expect(listDownloadedFiles().filter((name) => name.includes("onnx"))).toEqual([]);
  await expect(openEncoder("minilm")).rejects.toThrow(/751bff37\w+\/tokenizer.json: its SHA-256/);
});

test("a download error states its cause and how to work offline", async () => {
  await expect(openEncoder("acme/absent")).rejects.toThrow(/acme\/absent.*HTTP 404 Not Found. Check the name/);
  hub.files = {};
  await expect(openEncoder("acme/tiny")).rejects.toThrow(/acme\/tiny@main has no tokenizer.json/);
  hub.files = defaultFiles;

  vi.stubEnv("HF_HUB_OFFLINE", "1");
  hub.requests = [];
  await expect(openEncoder("minilm")).rejects.toThrow(/HF_HUB_OFFLINE is set. To work offline, copy .*models--Xenova/);
  expect(hub.requests).toEqual([]);

  vi.stubEnv("HF_HUB_OFFLINE", "0");
  hub.remainingDisconnects = Infinity;
  await expect(openEncoder("minilm")).rejects.toThrow(/Cannot download .*: other side closed. To work offline/);
  expect(listDownloadedFiles()).toEqual([]);
});

test.each([true, false])(
  "an interrupted download resumes and reports progress (range requests: %s)",
  async (supportsRanges) => {
    Object.assign(hub, { remainingDisconnects: 1, supportsRanges });
    const reporter = { note() {}, progress: vi.fn() };
    await downloadFile(modelUrl, join(homeDirectory, "model"), { sha256, hint: "", reporter });
    expect(readFileSync(join(homeDirectory, "model"))).toEqual(model);
    expect(hub.requests[1]).toContain(`bytes=${model.length >> 1}-`);
    expect(reporter.progress).toHaveBeenCalledWith("Downloading model", model.length >> 1, model.length);
  },
);

test("HTTP 404 is not retried", async () => {
  await expect(downloadFile(`${endpoint}/nothing`, join(homeDirectory, "file"), { hint: "Copy it." })).rejects.toThrow(
    /404 Not Found. Copy it./,
  );
  expect(hub.requests).toHaveLength(1);
});
