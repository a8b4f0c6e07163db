import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readDiscussions } from "../../src/corpus/read.ts";
import { loadModel } from "../../src/model/load.ts";
import { explanationSchema, scoreSchema } from "../../src/model/results.ts";
import { type Server, startServer } from "../../src/server/server.ts";
import { range } from "../../src/utils/arrays.ts";
import { REPOSITORY_ROOT } from "../support/cli.ts";

const examplePath = join(REPOSITORY_ROOT, "examples/discussion.jsonl");
const example = JSON.parse(readFileSync(examplePath, "utf8"));
const createLongThread = (replyCount: number) => ({
  text: example.text,
  comments: range(replyCount).map((index) => ({ text: `${example.comments[1].text} Number ${index}.` })),
});

const LIMITS = { maxBodyBytes: 2 ** 20, maxDecompressedBytes: 2 ** 21, maxInFlightRequests: 4 };
let server: Server;
beforeAll(async () => {
  server = await startServer({ host: "127.0.0.1", port: 0, threads: 2, allowHost: ["proxy.test"], limits: LIMITS });
});
afterAll(() => server.close());

/** Uses node:http, because `fetch` can neither set the Host header nor delay the body. */
function startRequest(path: string, { method = "POST", headers = {}, baseUrl = server.url } = {}) {
  const clientRequest = request(new URL(path, baseUrl), {
    method,
    headers: { "content-type": "application/json", ...headers },
  });
  const response = once(clientRequest, "response").then(async ([message]) => {
    const body = await text(message);
    const isJson = message.headers["content-type"].includes("json");
    return { status: message.statusCode, headers: message.headers, body: isJson ? JSON.parse(body) : body };
  });
  return { clientRequest, response };
}

function sendPost(path: string, body, options = {}) {
  const { clientRequest, response } = startRequest(path, options);
  clientRequest.end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  return response;
}

const sendGet = (path: string, headers = {}) => sendPost(path, "", { method: "GET", headers });

async function uploadFile(name: string, content, query = "", baseUrl = server.url) {
  const body = new FormData();
  body.append("file", new File([content], name));
  const response = await fetch(`${baseUrl}api/read?${query}`, { method: "POST", body });
  return { status: response.status, body: await response.json() };
}

describe("the API", () => {
  test("returns the library's results, which conform to the schemas", async () => {
    const model = await loadModel();
    const scores = (await sendPost("/api/score?baseRate=0.05", example)).body;
    const explanation = (await sendPost("/api/explain", example)).body;
    const expected = await model.score(example, { baseRate: 0.05 });
    const { replies } = await model.explain(example);
    await model.close();
    expect(scores).toMatchObject(
      expected.map(({ comment, probability }) => ({ comment, probability: expect.closeTo(probability, 5) })),
    );
    expect(explanation.replies).toMatchObject(
      replies.map(({ probability }) => ({ probability: expect.closeTo(probability, 5) })),
    );
    expect(scoreSchema.array().parse(scores)).toEqual(scores);
    expect(explanationSchema.parse(explanation)).toEqual(explanation);
  });

  test("scores a draft independently of the other drafts, which the page's cache requires", async () => {
    const [first, second] = example.comments.map(({ text }) => ({ text }));
    const [unbatchedScore] = (await sendPost("/api/view", { text: example.text, comments: [second] })).body.replies;
    const [, batchedScore] = (await sendPost("/api/view", { text: example.text, comments: [first, second] })).body
      .replies;
    expect(unbatchedScore.probability).toBeCloseTo(batchedScore.probability, 5);
  });

  test("serves a health check, an OpenAPI document and the web page", async () => {
    expect((await sendGet("/api/health")).body).toMatchObject({ status: "ok", baseRate: expect.any(Number) });
    const { paths } = (await sendGet("/api/openapi.json")).body;
    expect(JSON.stringify(paths["/api/score"].post.requestBody)).toContain('"required":["text"]');
    expect(JSON.stringify(paths["/api/explain"].post.responses[200])).toContain("vulnerability");
    const page = await sendGet("/");
    expect(page.body).toContain("page.js");
    expect(page.headers["content-security-policy"]).toContain("default-src 'none'");
  });
});

describe("an invalid request", () => {
  test.each([
    ["malformed JSON", "/api/score", "{", 400, /JSON/],
    ["no body", "/api/score", "", 400, /JSON/],
    ["an array body", "/api/score", [example], 400, /must be an object/],
    ["no text", "/api/explain", { title: "A title" }, 400, /text/],
    ["a numeric text", "/api/score", { text: "A.", comments: [{ text: 5 }] }, 400, /comments.*text/],
    ["a string label", "/api/score", { text: "A.", comments: [{ text: "B.", delta: "true" }] }, 400, /delta/],
    ["an out-of-range base rate", "/api/score?baseRate=1", example, 400, /baseRate/],
    ["an oversized body", "/api/score", { text: "a".repeat(LIMITS.maxBodyBytes) }, 413, /limit of 1 MB/],
    ["an unknown route", "/api/scores", example, 404, /openapi\.json/],
  ])("with %s gets an error that names the cause", async (_, path, body, status, message) => {
    expect(await sendPost(path, body)).toMatchObject({
      status,
      body: { statusCode: status, message: expect.stringMatching(message) },
    });
  });

  test("with Content-Type text/plain, which a cross-origin form can send, gets 415", async () => {
    const { status, body } = await sendPost("/api/score", example, { headers: { "content-type": "text/plain" } });
    expect([status, body.message]).toEqual([415, expect.stringContaining("application/json")]);
  });

  test.each([
    [{ host: "elsewhere.test" }, 403],
    [{ host: "localhost.elsewhere.test" }, 403],
    [{ origin: "https://elsewhere.test" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
    [{ host: "localhost:9000", origin: "http://localhost:9000" }, 200],
    [{ host: "proxy.test", origin: "https://proxy.test" }, 200],
  ])("with the headers %j gets %i", async (headers, status) => {
    expect((await sendGet("/api/health", headers)).status).toBe(status);
    expect((await sendPost("/api/score", example, { headers })).status).toBe(status);
  });
});

describe("an upload", () => {
  test("is parsed into discussions, with or without compression", async () => {
    expect((await uploadFile("thread.jsonl.gz", gzipSync(readFileSync(examplePath)))).body.discussions).toEqual([
      example,
    ]);
    expect(
      (await uploadFile("corpus.csv", readFileSync(join(REPOSITORY_ROOT, "examples/corpus.csv")))).body.discussions
        .length,
    ).toBeGreaterThan(1);
  });

  test.each(["dump.zip", "dump.jsonl.xz", "nested-comments.parquet", "urs.json"])(
    "of %s is read as it is from disk",
    async (name) => {
      const path = join(REPOSITORY_ROOT, "test/fixtures/cases", name);
      expect((await uploadFile(name, readFileSync(path))).body.discussions).toEqual(
        await Array.fromAsync(readDiscussions(path)),
      );
    },
  );

  test("with unknown columns gets their names, and accepts a mapping and skipBad", async () => {
    const table = "aaa,bbb\nCats are best.,Mine howls.\nTea is best.,\n";
    expect(await uploadFile("rows.csv", table)).toMatchObject({ status: 400, body: { columnNames: ["aaa", "bbb"] } });
    expect((await uploadFile("rows.csv", table, "post=aaa&reply=bbb")).status).toBe(400);
    expect((await uploadFile("rows.csv", table, "post=aaa&reply=bbb&skipBad=true")).body).toEqual({
      discussions: [expect.objectContaining({ text: "Cats are best." })],
      notes: expect.arrayContaining([expect.stringContaining("rows.csv, line 3")]),
    });
  });

  test("never opens its file name or content as a path on the server", async () => {
    for (const body of ["", examplePath, JSON.stringify(examplePath)]) {
      expect(JSON.stringify((await uploadFile(examplePath, body)).body)).not.toContain("late fees");
    }
  });

  test("is rejected if it exceeds maxDecompressedBytes", async () => {
    const { status, body } = await uploadFile(
      "big.jsonl.gz",
      gzipSync(`${JSON.stringify({ text: "a ".repeat(LIMITS.maxDecompressedBytes) })}\n`),
    );
    expect([status, body.message]).toEqual([400, expect.stringContaining("2 MB")]);
  });
});

describe("under load", () => {
  test("small requests finish before large ones that were sent earlier", async () => {
    const completionOrder: string[] = [];
    const largeRequests = range(2).map(() =>
      sendPost("/api/explain", createLongThread(300)).then(({ status }) => completionOrder.push(`large ${status}`)),
    );
    for (const _ of range(3)) completionOrder.push(`small ${(await sendPost("/api/score", example)).status}`);
    await Promise.all(largeRequests);
    expect(completionOrder).toEqual(["small 200", "small 200", "small 200", "large 200", "large 200"]);
  });

  test("a request over maxInFlightRequests gets 503, and later requests succeed", async () => {
    const pendingRequests = range(LIMITS.maxInFlightRequests).map(() =>
      startRequest("/api/score", { headers: { expect: "100-continue" } }),
    );
    await Promise.all(pendingRequests.map(({ clientRequest }) => once(clientRequest, "continue")));
    expect(await sendPost("/api/score", example)).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    expect((await sendGet("/api/health")).status).toBe(200);
    for (const { clientRequest } of pendingRequests) clientRequest.end(JSON.stringify(example));
    for (const { response } of pendingRequests) expect((await response).status).toBe(200);
    expect((await sendPost("/api/score", example)).status).toBe(200);
  });

  test("a disconnect kills the worker of a running job and drops a queued job, so an upload is not delayed", async () => {
    const workers = [];
    const collectWorker = ({ process: worker }) => workers.push(worker);
    subscribe("child_process", collectWorker);
    await using idleServer = await startServer({ host: "127.0.0.1", port: 0, threads: 2 });
    unsubscribe("child_process", collectWorker);
    const baseUrl = idleServer.url;
    const sendSpies = workers.map((worker) => vi.spyOn(worker, "send"));
    const [running, queued] = range(2).map(() => startRequest("/api/explain", { baseUrl }));
    running.clientRequest.end(JSON.stringify(createLongThread(7000)));
    await vi.waitUntil(() => sendSpies[0].mock.calls.length > 0, { timeout: 60_000 });
    await once(queued.clientRequest.end(JSON.stringify(createLongThread(50))), "finish");
    await sendPost("/api/score", example, { baseUrl });
    for (const { clientRequest, response } of [queued, running]) {
      clientRequest.destroy();
      await expect(response).rejects.toThrow();
    }
    expect((await uploadFile("thread.json", JSON.stringify(example), "", baseUrl)).status).toBe(200);
    expect(workers.map(({ signalCode }) => signalCode)).toEqual(["SIGKILL", null]);
  });

  test("a job over jobTimeoutSeconds gets 413", async () => {
    await using timeoutServer = await startServer({
      host: "127.0.0.1",
      port: 0,
      threads: 2,
      limits: { jobTimeoutSeconds: 0.5 },
    });
    const baseUrl = timeoutServer.url;
    const timedOut = await sendPost("/api/explain", createLongThread(7000), { baseUrl });
    expect([timedOut.status, timedOut.body.message]).toEqual([413, expect.stringContaining("timeout of 0.5 s")]);
  });

  test("close() waits for in-flight requests", async () => {
    const limits = { shutdownTimeoutSeconds: 60 };
    await using closingServer = await startServer({ host: "127.0.0.1", port: 0, threads: 2, limits });
    const baseUrl = closingServer.url;
    const { clientRequest, response } = startRequest("/api/score", { baseUrl, headers: { expect: "100-continue" } });
    await once(clientRequest, "continue");
    const closed = closingServer.close();
    clientRequest.end(JSON.stringify(example));
    expect((await response).status).toBe(200);
    await closed;
    await expect(fetch(baseUrl)).rejects.toThrow();
  });
});

test("startServer rejects with a remedy if the port is in use", async () => {
  const port = Number(new URL(server.url).port);
  await expect(startServer({ host: "127.0.0.1", port, threads: 2 })).rejects.toThrow(/Cannot listen .* another --port/);
});
