import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createTinyEncoderFiles, writeFiles } from "../encoders/tiny-encoder.ts";
import { CLI_PATH, createTemporaryDirectory, REPOSITORY_ROOT } from "../support/cli.ts";

const directory = createTemporaryDirectory();
const encoderDirectory = writeFiles(join(directory, "encoder"), createTinyEncoderFiles());
const EXAMPLE_PATH = "examples/discussion.jsonl";

const scriptPath = join(directory, "score.mjs");
writeFileSync(
  scriptPath,
  `import { isMainThread, Worker } from "node:worker_threads";
  if (isMainThread && process.argv.includes("worker")) new Worker(import.meta.filename, { env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" } });
  else {
    const { loadModel } = await import("${pathToFileURL(join(REPOSITORY_ROOT, "dist/index.js"))}");
    const model = await loadModel("static", { reporter: { note: console.log, progress() {} } });
    console.log(JSON.stringify(await model.score({ text: "Cats are best.", comments: [{ text: "Dogs fetch." }] })));
  }`,
);

/** The environment is not inherited, because variables such as `CI` also disable ONNX Runtime's telemetry. */
async function runInEmptyHome(args, extraEnv = {}) {
  const home = mkdtempSync(join(directory, "home-"));
  const env = { HOME: home, TMPDIR: home, VIEWSHIFT_CACHE: "off", ...extraEnv };
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: REPOSITORY_ROOT, env });
  return { stdout, files: readdirSync(home, { recursive: true }) };
}

test.each([
  ["the command line", [CLI_PATH, "score", EXAMPLE_PATH, "--format", "jsonl"], "probability"],
  ["an encoder's worker", [CLI_PATH, "embed", EXAMPLE_PATH, "--vectors", "--encoder", encoderDirectory], "vector"],
  ["the library", [scriptPath], "probability"],
  ["the library in an application's worker", [scriptPath, "worker"], "probability"],
])("%s leaves nothing in the home and temporary directories", async (_, args, outputKey) => {
  expect(await runInEmptyHome(args, { VIEWSHIFT_RUNTIME: "native", ORT_DISABLE_TELEMETRY: "0" })).toEqual({
    stdout: expect.stringContaining(`"${outputKey}":`),
    files: [],
  });
});

test("a worker that cannot disable telemetry uses WebAssembly, and reports why", async () => {
  expect(await runInEmptyHome(["--no-experimental-ffi", scriptPath, "worker"])).toEqual({
    stdout: expect.stringMatching(/WebAssembly.*Import viewshift on the main thread.*"probability":/s),
    files: [],
  });
});
