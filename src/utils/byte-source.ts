import { getErrorMessage, ViewshiftError } from "./errors.ts";

/** The URL of a file, or its content. */
export type ByteSource = string | URL | Blob | ArrayBuffer | ArrayBufferView;

async function readUrl(url: string): Promise<Uint8Array> {
  // Node's `fetch` rejects file URLs. A static import of `node:fs` would break a browser build.
  const fs = url.startsWith("file:") && globalThis.process?.getBuiltinModule?.("node:fs/promises");
  if (fs) return fs.readFile(new URL(url));
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.bytes();
}

/**
 * Returns a copy of the content of `source`, and a name for error messages: its URL, its file name or `parameterName`.
 * `hint` ends the error message for a `source` of the wrong type.
 */
export async function readByteSource(
  source: ByteSource,
  parameterName: string,
  hint: string,
): Promise<{ name: string; bytes: Uint8Array }> {
  if (source instanceof Blob || source instanceof ArrayBuffer || ArrayBuffer.isView(source)) {
    const name = source instanceof File ? source.name : parameterName;
    return { name, bytes: await new Blob([source as BlobPart]).bytes() };
  }
  if (typeof source !== "string" && !(source instanceof URL)) {
    throw new ViewshiftError(
      `${parameterName} must be a URL, a Blob, an ArrayBuffer or a Uint8Array, but it is ${String(source)}. ${hint}`,
    );
  }
  const name = String(source);
  const bytes = await readUrl(name).catch((cause) => {
    throw new ViewshiftError(
      `Cannot read ${parameterName} from ${name}: ${getErrorMessage(cause)}. Check the URL. It must be absolute in Node, and a server on another origin must allow CORS.`,
      { cause },
    );
  });
  return { name, bytes };
}
