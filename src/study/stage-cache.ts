import { globSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeAtomically } from "../utils/files.ts";
import { computeFingerprint } from "../utils/hashing.ts";

/** No stage imports from these directories, so a change to them does not invalidate hours of training. */
const PRESENTATION_DIRECTORIES = ["cli", "report", "server", "web"];

export function getCacheDirectory(outputDirectory: string): string {
  return join(outputDirectory, "cache");
}

/** Hashes the code that computes the stages. Different commits of a git checkout have the same package version. */
export function computeCodeFingerprint(): string {
  const codeDirectory = dirname(import.meta.dirname);
  const paths = globSync("*/**/*.{js,ts}", { cwd: codeDirectory, exclude: PRESENTATION_DIRECTORIES });
  const fileFingerprints = paths.map((path) => computeFingerprint(readFileSync(join(codeDirectory, path))));
  return computeFingerprint(fileFingerprints.sort().join());
}

/**
 * Caches the result of each stage of a study as a JSON file, so that an interrupted run can resume. Each file name
 * includes a hash of the cache key, which must contain every input of the stage.
 */
export class StageCache {
  readonly #directory: string;
  readonly #cacheKey: unknown;

  constructor(directory: string, cacheKey: unknown) {
    this.#directory = directory;
    this.#cacheKey = cacheKey;
  }

  /** Returns a cache for stages that also depend on `additionalKey`, which must be serializable as JSON. */
  withKey(additionalKey: unknown): StageCache {
    return new StageCache(this.#directory, [this.#cacheKey, additionalKey]);
  }

  getPath(stageName: string, extension: string): string {
    return join(this.#directory, `${stageName}-${computeFingerprint(JSON.stringify(this.#cacheKey))}.${extension}`);
  }

  /**
   * Returns the cached result, or computes and stores it if the file is missing, is corrupt or fails `isValid`.
   * A new result is also parsed from its JSON, so that cache hits and misses return equal values.
   */
  async getOrCompute<Result>(
    stageName: string,
    computeResult: () => Promise<Result>,
    isValid: (cachedResult: Result) => boolean = () => true,
  ): Promise<Result> {
    const path = this.getPath(stageName, "json");
    const cachedResult: Result | undefined = await readFile(path, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (cachedResult && isValid(cachedResult)) return cachedResult;
    const json = JSON.stringify(await computeResult());
    await writeAtomically(path, json);
    return JSON.parse(json);
  }
}
