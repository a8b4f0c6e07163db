// `#sha256` in Node.
import { createHash } from "node:crypto";

/** Returns the SHA-256 of the concatenated `parts`, in hexadecimal. Strings are encoded as UTF-8. */
export function computeSha256(parts: readonly (string | Uint8Array)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");
}
