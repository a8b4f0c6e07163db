// Copies ONNX Runtime to dist/node_modules. It cannot be a dependency: the install script of onnxruntime-node downloads
// CUDA files, and npm removes the package if that fails. Of onnxruntime-web's four builds, only one is needed.
import { copyFileSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { build, type Metafile } from "esbuild";
import { ensureDirectory } from "../src/utils/files.ts";

/** Each package's entry point in Node. */
const MAIN_FILES = { "onnxruntime-node": "dist/index.js", "onnxruntime-web": "dist/ort.node.min.js" };
/** Never run automatically. The error message of `--device cuda` tells the user to run it. */
const CUDA_DOWNLOAD_SCRIPT = "node_modules/onnxruntime-node/script/install.js";
const BINARY_PATTERNS = [
  "node_modules/onnxruntime-node/bin/*/*/*/*",
  "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.{mjs,wasm}",
];

/** Excludes CUDA files that a developer has downloaded, and the macOS library's duplicate under a second name. */
function isRequired(path: string): boolean {
  if (!path.endsWith(".dylib")) return !basename(path).startsWith("libonnxruntime_providers_");
  return readFileSync(join(dirname(path), "onnxruntime_binding.node")).includes(basename(path));
}

export async function vendorRuntime(): Promise<Metafile> {
  const mainPaths = Object.entries(MAIN_FILES).map(([name, main]) => `node_modules/${name}/${main}`);
  const { metafile } = await build({
    entryPoints: [...mainPaths, CUDA_DOWNLOAD_SCRIPT],
    outbase: ".",
    outdir: "dist",
    bundle: true,
    platform: "node",
    external: ["*.node"],
    metafile: true,
  });
  for (const [name, main] of Object.entries(MAIN_FILES)) {
    const manifestPath = `node_modules/${name}/package.json`;
    const { version, license } = JSON.parse(readFileSync(manifestPath, "utf8"));
    writeFileSync(join("dist", manifestPath), JSON.stringify({ name, version, license, main }));
  }
  for (const path of globSync(BINARY_PATTERNS).filter(isRequired)) {
    ensureDirectory(join("dist", dirname(path)));
    copyFileSync(path, join("dist", path));
  }
  return metafile;
}
