// Builds dist/: the bundled code, its assets and type declarations, ONNX Runtime, and the third-party notices.
// Usage: node scripts/build.ts, from the repository root.
// An install from git runs this as `postprepare`, because npm warns every user about a package that has `prepare`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, rmSync } from "node:fs";
import { build, type Metafile } from "esbuild";
import { BROWSER_FILES, type BrowserFile } from "../src/report/html/browser-files.ts";
import { writeAtomically } from "../src/utils/files.ts";
import { buildBrowserFile } from "./bundle.ts";
import { bundleCore } from "./bundle-core.ts";
import { BUNDLER_PLUGINS } from "./bundler-plugins.ts";
import { formatNotices } from "./notices.ts";
import { vendorRuntime } from "./vendor-runtime.ts";

const ENTRY_POINTS = ["src/index.ts", "src/cli/main.ts", "src/**/*worker.ts"];

/** Bundled CommonJS dependencies call `require` for Node's built-in modules, and an ES module has none. */
const REQUIRE_BANNER =
  'const require = process.getBuiltinModule("node:module").createRequire(import.meta.filename ?? __filename);';

async function bundleSource(): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints: ENTRY_POINTS,
    outbase: "src",
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    // Identifiers are preserved, so that stack traces are readable.
    minifySyntax: true,
    // V8 resolves the Unicode properties in a literal when it parses the file, which takes tens of milliseconds.
    supported: { "regexp-unicode-property-escapes": false, "regexp-set-notation": false },
    banner: { js: REQUIRE_BANNER },
    plugins: BUNDLER_PLUGINS,
    metafile: true,
  });
  cpSync("src", "dist", { recursive: true, filter: (path) => !/\.tsx?$/.test(path) });
  return metafile;
}

async function compileDeclarations(): Promise<void> {
  const args = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"];
  const [exitCode] = await once(spawn(process.execPath, args, { stdio: "inherit" }), "exit");
  if (exitCode !== 0) process.exitCode = 1;
}

async function writeBrowserFile(name: BrowserFile): Promise<Metafile | undefined> {
  const { text, metafile } = await buildBrowserFile(name);
  await writeAtomically(`dist/web/${name}`, text);
  return metafile;
}

rmSync("dist", { recursive: true, force: true });
const [, ...metafiles] = await Promise.all([
  compileDeclarations(),
  bundleSource(),
  bundleCore(),
  vendorRuntime(),
  ...BROWSER_FILES.map(writeBrowserFile),
]);
await writeAtomically("dist/THIRD-PARTY-NOTICES.txt", formatNotices(metafiles.filter((file) => file !== undefined)));
