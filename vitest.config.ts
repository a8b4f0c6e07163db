import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// Vitest does not transform the modules of forked processes. The server's workers inherit these flags, and import
// the HTML report's .tsx files from source.
const execArgv = ["--import", new URL("./scripts/tsx-loader.ts", import.meta.url).href];

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    // Many tests wait on servers, browsers and the registry, which would leave a fifth of the cores idle.
    maxWorkers: availableParallelism() + 1,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/system/**"],
          execArgv,
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: "system",
          include: ["test/system/**/*.test.ts"],
          execArgv,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
