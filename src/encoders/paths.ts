// The locations of the encoders' bundled, downloaded and cached files.
import { homedir } from "node:os";
import { join } from "node:path";
import { resolvePackagePath } from "../utils/files.ts";

export const STATIC_ENCODER_PATH = resolvePackagePath("models/static-encoder.safetensors");

/** Returns the path in an environment variable, with `~` and `$NAME` expanded as in huggingface_hub. */
function readPathVariable(name: string): string | undefined {
  return process.env[name]
    ?.replace(/^~(?=$|[/\\])/, () => homedir())
    .replace(
      /\$(?:(\w+)|\{(\w+)\})/g,
      (reference, plainName, bracedName) => process.env[plainName ?? bracedName] ?? reference,
    );
}

function getUserCacheDirectory(): string {
  return readPathVariable("XDG_CACHE_HOME") || join(homedir(), ".cache");
}

export function getHuggingFaceHome(): string {
  return readPathVariable("HF_HOME") || join(getUserCacheDirectory(), "huggingface");
}

export function getHubCacheDirectory(): string {
  return (
    readPathVariable("HF_HUB_CACHE") || readPathVariable("HUGGINGFACE_HUB_CACHE") || join(getHuggingFaceHome(), "hub")
  );
}

/** Returns the file in which `hf auth login` saves the access token. */
export function getHubTokenPath(): string {
  return readPathVariable("HF_TOKEN_PATH") || join(getHuggingFaceHome(), "token");
}

/** Returns the directory of the sentence vector cache, or undefined if `VIEWSHIFT_CACHE` is `off`. */
export function getVectorCacheDirectory(): string | undefined {
  const directory = readPathVariable("VIEWSHIFT_CACHE") || join(getUserCacheDirectory(), "viewshift");
  return directory.toLowerCase() === "off" ? undefined : directory;
}
