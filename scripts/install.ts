// Installs the dependencies if they are missing or older than the lockfile, so that `npm start`, `npm test` and
// `npm pack` work in a fresh clone. This script must import only Node's built-in modules.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const getModifiedTime = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// `--ignore-scripts` skips the build in `postprepare`, because each caller that needs dist/ builds it afterwards.
if (getModifiedTime("node_modules/.package-lock.json") < getModifiedTime("package-lock.json"))
  execSync("npm ci --ignore-scripts --include=dev --no-audit --no-fund", { stdio: [0, 2, 2] });
