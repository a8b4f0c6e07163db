// Builds dist/core.js, the entry point `viewshift/core`, as one file that imports nothing.
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { build, type Metafile } from "esbuild";
import { transformSource } from "./bundler-plugins.ts";

const WASM_BINARY_URL = new URL(import.meta.resolve("onnxruntime-web/ort-wasm-simd-threaded.wasm"));

export async function bundleCore(): Promise<Metafile> {
  const compressedBinary = await promisify(gzip)(await readFile(WASM_BINARY_URL));
  const { metafile } = await build({
    entryPoints: ["src/core.ts"],
    outdir: "dist",
    bundle: true,
    // This selects the `browser` condition of `imports` in package.json, and makes any `node:` import an error.
    platform: "browser",
    format: "esm",
    minifySyntax: true,
    define: {
      COMPRESSED_WASM_BINARY: JSON.stringify(compressedBinary.toBase64()),
      // ONNX Runtime derives the URLs of files that it never loads here. An application's bundler would look for them.
      "import.meta.url": JSON.stringify("file:///"),
    },
    plugins: [transformSource],
    metafile: true,
  });
  return metafile;
}
