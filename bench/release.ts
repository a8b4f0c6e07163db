// The release that the `score` and `fit` stages compare against, built from this repository's history.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { resolvePackagePath } from "../src/utils/files.ts";
import { getScratchPath } from "./harness.ts";

export const RELEASE_COMMIT = "b884daf";

/** Returns the command line that runs `viewshift` at `RELEASE_COMMIT`. The first call installs and builds it. */
export function getReleaseCommand(...args: string[]): string[] {
  const directory = getScratchPath(RELEASE_COMMIT);
  const entryPoint = join(directory, "dist/cli/main.js");
  if (!existsSync(entryPoint)) {
    mkdirSync(directory, { recursive: true });
    const archivePath = join(directory, "source.tar");
    execFileSync("git", ["archive", "--output", archivePath, RELEASE_COMMIT], { cwd: resolvePackagePath(".") });
    for (const [program, ...programArgs] of [
      ["tar", "--extract", "--file", archivePath],
      ["npm", "ci", "--ignore-scripts"],
      ["npm", "run", "build"],
    ])
      execFileSync(program, programArgs, { cwd: directory, stdio: [0, 2, 2] });
  }
  // That release does not turn off ONNX Runtime's telemetry.
  return ["env", "ORT_DISABLE_TELEMETRY=1", process.execPath, entryPoint, ...args];
}
