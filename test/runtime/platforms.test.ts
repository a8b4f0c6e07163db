import { expect, test } from "vitest";
import { runViewshift } from "../support/cli.ts";

const SCORE_ARGS = ["score", "examples/discussion.jsonl", "--format", "jsonl"];
const createPreloadEnv = (code) => ({ NODE_OPTIONS: `--import data:text/javascript,${encodeURIComponent(code)}` });

test.each([
  [
    "an Intel Mac",
    'Object.defineProperties(process, { platform: { value: "darwin" }, arch: { value: "x64" } })',
    /no native build for darwin x64/,
  ],
  [
    "a system whose libraries are too old",
    'process.dlopen = () => { throw Object.assign(new Error("GLIBC_2.28 not found"), { code: "ERR_DLOPEN_FAILED" }) }',
    /GLIBC_2.28 not found\nIt requires /,
  ],
])("%s scores with WebAssembly, and is not told to install anything", async (_, setupCode, reason) => {
  const [fallback, forcedNative] = await Promise.all(
    ["", "native"].map((runtime) =>
      runViewshift(SCORE_ARGS, { env: { ...createPreloadEnv(setupCode), VIEWSHIFT_RUNTIME: runtime } }),
    ),
  );
  expect(fallback).toEqual({
    code: 0,
    stdout: expect.stringContaining('"probability":'),
    stderr: expect.stringMatching(reason),
  });
  expect(forcedNative).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(reason) });
  expect(fallback.stderr + forcedNative.stderr).not.toContain("npm");
});
