import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ViewshiftError } from "./errors.ts";

let packageRoot: string | undefined;

/** Resolves the package by name, which also works if an application has bundled this code into its own file. */
function findPackageRoot(): string {
  // A CommonJS bundle has an empty `import.meta`.
  const currentPath = import.meta.filename ?? __filename;
  try {
    return dirname(createRequire(currentPath).resolve("viewshift/package.json"));
  } catch (cause) {
    throw new ViewshiftError(
      `Cannot resolve the viewshift package, which contains the models and the runtime, from ${currentPath}. Install viewshift in a node_modules directory above that file, or import "viewshift/core", which needs no installed package.`,
      { cause },
    );
  }
}

/** Returns the absolute path of a bundled file, given its `path` relative to the package root. */
export function resolvePackagePath(path: string): string {
  packageRoot ??= findPackageRoot();
  return join(packageRoot, path);
}

/** @public The build replaces each module's own URL with a call to this function. */
export function resolvePackageUrl(path: string): string {
  return pathToFileURL(resolvePackagePath(path)).href;
}
