// `#sha256` in viewshift/core. Web Crypto is asynchronous, and is missing from pages that are served over plain HTTP.
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";

/** Returns the SHA-256 of the concatenated `parts`, in hexadecimal. Strings are encoded as UTF-8. */
export function computeSha256(parts: readonly (string | Uint8Array)[]): string {
  const hash = sha256.create();
  for (const part of parts) hash.update(typeof part === "string" ? utf8ToBytes(part) : part);
  return hash.digest().toHex();
}
