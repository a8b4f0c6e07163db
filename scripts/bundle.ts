import { readFile } from "node:fs/promises";
import { build, type Metafile } from "esbuild";
import type { BrowserFile } from "../src/report/html/browser-files.ts";
import { resolvePackagePath } from "../src/utils/files.ts";

const ENTRY_POINTS: Partial<Record<BrowserFile, string>> = {
  "page.js": "web/page.tsx",
  "page.css": "web/page.css",
  "report.js": "web/report.tsx",
};

/** Builds a browser file: a minified bundle if it has an entry point, or else the file in web/. */
export async function buildBrowserFile(name: BrowserFile): Promise<{ text: string; metafile?: Metafile }> {
  const entryPoint = ENTRY_POINTS[name];
  if (!entryPoint) return { text: await readFile(resolvePackagePath(`web/${name}`), "utf8") };
  const { outputFiles, metafile } = await build({
    entryPoints: [resolvePackagePath(entryPoint)],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
  });
  return { text: outputFiles[0].text, metafile };
}

/** @public `readBrowserFile` imports this by path when viewshift runs from source. */
export async function bundle(name: BrowserFile): Promise<string> {
  return (await buildBrowserFile(name)).text;
}
