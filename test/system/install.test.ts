import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, globSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sum } from "../../src/utils/arrays.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT } from "../support/cli.ts";

/** VIEWSHIFT_TEST_NODE selects another Node binary with which to install and run the package. */
const nodePath = process.env.VIEWSHIFT_TEST_NODE ?? process.execPath;
const temporaryDirectory = createTemporaryDirectory();
const sourceDirectory = join(temporaryDirectory, "source");
const EXAMPLE_PATH = "node_modules/viewshift/examples/discussion.jsonl";

/** The uncompressed size of the package without ONNX Runtime. */
const MAX_OWN_BYTES = 40e6;
const MAX_INSTALLED_BYTES = 350e6;
/** npm takes about a minute of CPU time to compress the binaries. */
const PACK_TIMEOUT_MS = 900_000;
const NPM_12_PATH = join(temporaryDirectory, "npm-12/node_modules/.bin/npm");

// `npm run` exports the repository's configuration as environment variables, which users do not have.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name)),
);
env.PATH = dirname(nodePath) + delimiter + env.PATH;

/** Returns the standard output. Rejects if npm prints a warning about configuration or install scripts. */
async function runCommand(cwd: string, [program, ...args]: string[], extraEnv = {}) {
  const execution = promisify(execFile)(program, args, { cwd, env: { ...env, ...extraEnv } });
  const { stdout, stderr } = await execution.catch((error) => Promise.reject(new Error(error.message + error.stdout)));
  expect(stderr).not.toMatch(/npm warn.*(config|script)/i);
  return stdout;
}

/** Rejects every request, to simulate a firewall that allows only the npm registry. */
const blockedUrls: string[] = [];
const blockingProxy = createServer(({ url }, response) => {
  blockedUrls.push(url);
  response.writeHead(403).end();
}).on("connect", ({ url }, socket) => {
  blockedUrls.push(url);
  socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
});
let registryOnlyEnv: Record<string, string>;
let tarball: { filename: string; size: number; files: { path: string; size: number }[] };

beforeAll(async () => {
  await once(blockingProxy.listen(0, "127.0.0.1"), "listening");
  const proxyUrl = `http://127.0.0.1:${(blockingProxy.address() as AddressInfo).port}`;
  const registryHost = new URL(await runCommand(temporaryDirectory, ["npm", "config", "get", "registry"])).hostname;
  registryOnlyEnv = { https_proxy: proxyUrl, GLOBAL_AGENT_HTTP_PROXY: proxyUrl, no_proxy: registryHost };
  // Installation must not require a compiler.
  Object.assign(registryOnlyEnv, { CC: "false", CXX: "false" });

  // Pack a copy of the working tree, which includes uncommitted changes and does not rebuild the repository's dist/.
  const files = await runCommand(REPOSITORY_ROOT, [
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  ]);
  for (const file of files.split("\0"))
    if (file && existsSync(join(REPOSITORY_ROOT, file)))
      cpSync(join(REPOSITORY_ROOT, file), join(sourceDirectory, file));
  const git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Copy"]])
    await runCommand(sourceDirectory, [...git, ...args]);
  const [packOutput] = await Promise.all([
    runCommand(sourceDirectory, ["npm", "pack", "--json", "--foreground-scripts=false"], registryOnlyEnv),
    runCommand(temporaryDirectory, ["npm", "install", "--prefix", "npm-12", "--no-audit", "npm@12"]),
  ]);
  [tarball] = Object.values(JSON.parse(packOutput));
}, PACK_TIMEOUT_MS);
afterAll(() => void blockingProxy.close());

test("the package contains the required files and no others", () => {
  const paths = tarball.files.map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining(["LICENSE", "NOTICE", "README.md", "dist/index.d.ts"]));
  const allowedPathPattern =
    /^(dist\/.*\.(js|d\.ts|css|html|svg)|dist\/THIRD-PARTY-NOTICES\.txt|models\/[^/]+|examples\/.+|[A-Z]+(\.md)?|package\.json)$/;
  const ownFiles = tarball.files.filter(({ path }) => !path.startsWith("dist/node_modules/onnxruntime-"));
  expect(ownFiles.filter(({ path }) => !allowedPathPattern.test(path))).toEqual([]);
  expect(sum(ownFiles.map(({ size }) => size))).toBeLessThan(MAX_OWN_BYTES);
});

test("the package has ONNX Runtime's binding and library for every platform that has one", () => {
  const paths = tarball.files.map(({ path }) => path);
  for (const directory of globSync("node_modules/onnxruntime-node/bin/*/*/*", { cwd: REPOSITORY_ROOT })) {
    const binding = readFileSync(join(REPOSITORY_ROOT, directory, "onnxruntime_binding.node"), "latin1");
    const [libraryName] = /(lib)?onnxruntime(\.dll|\.so[.\d]*|[.\d]*dylib)/.exec(binding);
    for (const name of ["onnxruntime_binding.node", libraryName]) expect(paths).toContain(`dist/${directory}/${name}`);
  }
});

test("the notices include the licences of direct, indirect, browser and native dependencies", () => {
  const notices = readFileSync(join(sourceDirectory, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const licensePath of ["commander/LICENSE", "d3-array/LICENSE", "preact/LICENSE"])
    expect(notices).toContain(readFileSync(join(REPOSITORY_ROOT, "node_modules", licensePath), "utf8").trim());
  for (const text of ["The components of ONNX Runtime", "Eigen", "University of Illinois/NCSA"])
    expect(notices).toContain(text);
});

const DISABLE_NETWORK_SCRIPT = `
const throwNetworkError = () => { throw new Error("The network was used."); };
require("node:net").Socket.prototype.connect = throwNetworkError;
globalThis.fetch = throwNetworkError;`;

const CONSUMER_SOURCE = `
import { type Explanation, loadModel, type Score } from "viewshift";
import * as core from "viewshift/core";
const model = await loadModel();
const discussion = { text: "Cats are best.", comments: [{ text: "Dogs fetch things." }] };
const scores: Score[] = await model.score(discussion);
const explanation: Explanation = await model.explain(discussion);
// @ts-expect-error This line would compile if the published types had degraded to any.
scores[0].probability satisfies string;
const resolveModel = (name: string) => import.meta.resolve("viewshift/models/" + name + ".safetensors");
const coreModel: core.Model = await core.loadModel(resolveModel("static"), { encoder: resolveModel("static-encoder") });
const coreScores: Score[] = await coreModel.score(discussion);
console.log(scores[0].probability, explanation.replies[0].probability, coreScores[0].probability);`;

/** Training with two threads starts worker threads. */
const BUNDLED_SOURCE = `
import { loadModel, readDiscussions, train } from "viewshift";
async function main() {
  const corpus = readDiscussions("node_modules/viewshift/examples/corpus.csv");
  const models = [await loadModel(), await train(corpus, { encoder: "static", epochs: 1, threads: 2 })];
  const discussion = { text: "Cats are best.", comments: [{ text: "Dogs fetch things." }] };
  const scores = await Promise.all(models.map((model) => model.score(discussion)));
  console.log(JSON.stringify(scores.flat().map(({ probability }) => probability)));
}
main();`;

const getTarballPath = () => join(sourceDirectory, tarball.filename);

describe.each([
  ["a tarball", () => ["npm", "install", getTarballPath()]],
  ["a tarball with npm 12", () => [NPM_12_PATH, "install", getTarballPath()]],
  [
    "a git URL with npm 12",
    () => [NPM_12_PATH, "install", "--allow-git=root", `git+${pathToFileURL(sourceDirectory)}`],
  ],
])("installed from %s", (name, getInstallCommand) => {
  const projectDirectory = join(temporaryDirectory, name);
  const cliPath = join(projectDirectory, "node_modules/.bin/viewshift");
  const offlineEnv = {
    NODE_OPTIONS: `--require "${join(projectDirectory, "no-network.cjs")}"`,
    HOME: projectDirectory,
    XDG_CACHE_HOME: projectDirectory,
    VIEWSHIFT_RUNTIME: "native",
  };

  beforeAll(async () => {
    mkdirSync(projectDirectory);
    writeFileSync(join(projectDirectory, "package.json"), '{"type": "module"}');
    writeFileSync(join(projectDirectory, "no-network.cjs"), DISABLE_NETWORK_SCRIPT);
    await runCommand(projectDirectory, [...getInstallCommand(), "--no-audit", "--prefer-offline"], registryOnlyEnv);
  }, PACK_TIMEOUT_MS);

  test("the installation is small, and contacts only the registry", () => {
    const entries = readdirSync(join(projectDirectory, "node_modules"), { recursive: true, withFileTypes: true });
    const sizes = entries
      .filter((entry) => entry.isFile())
      .map((file) => statSync(join(file.parentPath, file.name)).size);
    expect(sum(sizes)).toBeLessThan(MAX_INSTALLED_BYTES);
    const { packages } = JSON.parse(readFileSync(join(projectDirectory, "node_modules/.package-lock.json"), "utf8"));
    expect(Object.keys(packages).length).toBeLessThan(10);
    expect(blockedUrls).toEqual([]);
  });

  test("score, explain and serve work offline", async () => {
    const scores = parseJsonLines(
      await runCommand(projectDirectory, [cliPath, "score", EXAMPLE_PATH, "--format", "jsonl"], offlineEnv),
    );
    expect(scores).toHaveLength(5);
    expect(
      await runCommand(projectDirectory, [cliPath, "explain", EXAMPLE_PATH, "--format", "html"], offlineEnv),
    ).toContain("won a delta");

    const server = spawn(cliPath, ["serve", "--port", "0"], { cwd: projectDirectory, env: { ...env, ...offlineEnv } });
    onTestFinished(() => void server.kill());
    const url = String(await Promise.race([once(server.stdout, "data"), once(server, "exit")])).trim();
    for (const path of ["", "page.js", "page.css"]) expect((await fetch(url + path)).status).toBe(200);
    const body = await (await fetch(`${url}api/example`)).text();
    const response = await fetch(`${url}api/score`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });
    expect(await response.json()).toMatchObject(
      scores.map(({ probability }) => ({ probability: expect.closeTo(probability, 4) })),
    );
  });

  test("a strict TypeScript project uses the library", async () => {
    writeFileSync(join(projectDirectory, "main.ts"), CONSUMER_SOURCE);
    const compilerOptions = { strict: true, module: "nodenext", target: "esnext", skipLibCheck: false, types: [] };
    writeFileSync(join(projectDirectory, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["main.ts"] }));
    await runCommand(projectDirectory, [nodePath, join(REPOSITORY_ROOT, "node_modules/typescript/bin/tsc")]);
    const [scoreProbability, explainProbability, coreProbability] = (
      await runCommand(projectDirectory, [nodePath, "main.js"], { ...offlineEnv, FORCE_COLOR: "0" })
    )
      .split(" ")
      .map(Number);
    expect(scoreProbability).toBeGreaterThan(0);
    expect(explainProbability).toBeCloseTo(scoreProbability, 4);
    expect(coreProbability).toBeCloseTo(scoreProbability, 4);
  });

  // The remaining tests depend only on the package's content, so one installation is enough.
  if (name !== "a tarball") return;

  test("every package that the source loads with require, which is not bundled, is installed", () => {
    const sources = globSync(join(REPOSITORY_ROOT, "src/**/*.{ts,tsx}")).map((path) => readFileSync(path, "utf8"));
    const names = Array.from(sources.join().matchAll(/\brequire\("([^"]+)"\)/g), ([, packageName]) => packageName);
    expect(names).toContain("onnxruntime-node");
    const { resolve } = createRequire(join(projectDirectory, "node_modules/viewshift/dist/index.js"));
    for (const packageName of names) expect(resolve(packageName)).toContain(projectDirectory);
  });

  test("the WebAssembly runtime agrees with the native one, and the CUDA download script loads", async () => {
    const [native, wasm] = await Promise.all(
      ["native", "wasm"].map(async (runtime) => {
        const command = [cliPath, "score", EXAMPLE_PATH, "--format", "jsonl"];
        return parseJsonLines(
          await runCommand(projectDirectory, command, { ...offlineEnv, VIEWSHIFT_RUNTIME: runtime }),
        );
      }),
    );
    expect(wasm).toMatchObject(native.map(({ probability }) => ({ probability: expect.closeTo(probability, 4) })));
    const scriptPath = "node_modules/viewshift/dist/node_modules/onnxruntime-node/script/install.js";
    await runCommand(projectDirectory, [nodePath, scriptPath, "--onnxruntime-node-install=skip"], offlineEnv);
  });

  test.each(["esm", "cjs"])(
    "an application's %s bundle finds the models and workers, or says why not",
    async (format) => {
      const fileName = format === "esm" ? "bundle.mjs" : "bundle.cjs";
      const outfile = join(projectDirectory, "build", fileName);
      const stdin = { contents: BUNDLED_SOURCE, resolveDir: projectDirectory };
      await build({ stdin, outfile, bundle: true, platform: "node", format, logLevel: "error" });
      const probabilities = JSON.parse(await runCommand(projectDirectory, [nodePath, outfile], offlineEnv));
      expect(probabilities).toEqual([expect.any(Number), expect.any(Number)]);

      cpSync(outfile, join(temporaryDirectory, fileName));
      await expect(runCommand(temporaryDirectory, [nodePath, fileName])).rejects.toThrow(
        /ViewshiftError: Cannot resolve the viewshift package.*"viewshift\/core"/,
      );
    },
  );
});
