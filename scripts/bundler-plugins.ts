// The esbuild plugins with which the bundled code behaves like the source, and starts quickly.
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { relative } from "node:path";
import type { Plugin } from "esbuild";
import { resolvePackagePath } from "../src/utils/files.ts";

/**
 * Gives a source module the `import.meta.url` that it would have in dist/ without bundling, so that it finds workers
 * and assets by relative path from any chunk, or from an application's own bundle.
 */
function preserveModuleUrl(source: string, path: string): string {
  if (!source.includes("import.meta.url")) return source;
  const outputPath = `dist/${relative("src", path).replace(/\.tsx?$/, ".js")}`;
  return `${source.replaceAll("import.meta.url", `resolvePackageUrl(${JSON.stringify(outputPath)})`)}
import { resolvePackageUrl } from ${JSON.stringify(resolvePackagePath("src/utils/package-root.ts"))};`;
}

/** esbuild tree-shakes a namespace import, but not zod's equivalent `z` export, which includes every locale. */
function importZodAsNamespace(source: string): string {
  return source.replace('import { z } from "zod"', 'import * as z from "zod"');
}

export const transformSource: Plugin = {
  name: "transform-source",
  setup({ onLoad }) {
    onLoad({ filter: /\.tsx?$/ }, ({ path }) => ({
      contents: importZodAsNamespace(preserveModuleUrl(readFileSync(path, "utf8"), path)),
      loader: "default",
    }));
  },
};

/**
 * These packages export one function, which only unusual text needs, and take tens of milliseconds to initialize.
 * esbuild evaluates a module that is loaded with `require` on first use.
 */
const deferInitialization: Plugin = {
  name: "defer-initialization",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(string-width|wrap-ansi)$/ }, ({ path, kind, resolveDir }) =>
      kind === "import-statement" ? { path, namespace: "deferred", pluginData: resolveDir } : undefined,
    );
    onLoad({ filter: /./, namespace: "deferred" }, ({ path, pluginData }) => ({
      contents: `export default (...args) => require("${path}").default(...args);`,
      resolveDir: pluginData,
    }));
  },
};

/** With code splitting, `import()` of a CommonJS package yields only `default`. This adds the names that Node finds. */
const preserveNamedExports: Plugin = {
  name: "preserve-named-exports",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w@]/ }, ({ path, kind, importer, resolveDir }) =>
      kind === "dynamic-import" && /\.tsx?$/.test(importer) && !isBuiltin(path)
        ? { path, namespace: "named-exports", pluginData: resolveDir }
        : undefined,
    );
    onLoad({ filter: /./, namespace: "named-exports" }, async ({ path, pluginData }) => {
      const names = Object.keys(await import(path)).filter((name) => name !== "module.exports");
      return { contents: `export { ${names.join(", ")} } from "${path}";`, resolveDir: pluginData };
    });
  },
};

export const BUNDLER_PLUGINS = [transformSource, deferInitialization, preserveNamedExports];
