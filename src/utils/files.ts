import { randomBytes } from "node:crypto";
import { createWriteStream, mkdirSync, rmSync, statSync } from "node:fs";
import { access, constants, realpath, rename, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ViewshiftError } from "./errors.ts";
import type { AnyIterable } from "./iterables.ts";

export { resolvePackagePath } from "./package-root.ts";

export type Content = string | Uint8Array | AnyIterable<string | Uint8Array>;

/** Creates `directory` and its parents. On Windows, `mkdir` fails for a drive root even with `recursive`. */
export function ensureDirectory(directory: string, mode?: number): void {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) mkdirSync(directory, { recursive: true, mode });
}

export function toReadable(content: Content): Readable {
  return Readable.from(typeof content === "string" || content instanceof Uint8Array ? [content] : content);
}

/** Removed on exit, so that an interrupted write leaves no temporary file. */
const temporaryPaths = new Set<string>();
process.on("exit", () => {
  for (const temporaryPath of temporaryPaths) rmSync(temporaryPath, { force: true });
});

function wrapWriteError(path: string, error: unknown): unknown {
  if (!(error instanceof Error && "syscall" in error)) return error;
  return new ViewshiftError(`Cannot write ${path}: ${error.message}. Check the free space and permissions.`, {
    cause: error,
  });
}

/** Creates the parent directory of `path` and throws unless it is writable. Lets long operations fail early. */
export async function checkWritable(path: string): Promise<void> {
  if ((await stat(path).catch(() => undefined))?.isDirectory())
    throw new ViewshiftError(`${path} is a directory. Specify a file path.`);
  try {
    ensureDirectory(dirname(path));
    await access(dirname(path), constants.W_OK);
  } catch (error) {
    throw wrapWriteError(path, error);
  }
}

/** Writes a temporary file and renames it, so that `path` has either its old content or the complete new content. */
export async function writeAtomically(path: string, content: Content): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  // Renaming over a device or a pipe, such as /dev/stdout, would replace it.
  if (stats && !stats.isFile() && !stats.isDirectory()) return pipeline(toReadable(content), createWriteStream(path));

  const targetPath = stats ? await realpath(path) : path;
  await checkWritable(targetPath);
  const temporaryPath = `${targetPath}.${randomBytes(4).toString("hex")}.partial`;
  temporaryPaths.add(temporaryPath);
  try {
    await pipeline(toReadable(content), createWriteStream(temporaryPath, { flush: true, mode: stats?.mode }));
    await rename(temporaryPath, targetPath);
  } catch (error) {
    rmSync(temporaryPath, { force: true });
    throw wrapWriteError(path, error);
  } finally {
    temporaryPaths.delete(temporaryPath);
  }
}
