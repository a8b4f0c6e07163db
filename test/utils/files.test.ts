import { mkdirSync } from "node:fs";
import { join, parse } from "node:path";
import { expect, test, vi } from "vitest";
import { checkWritable } from "../../src/utils/files.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal();
  return { ...fs, mkdirSync: vi.fn(fs.mkdirSync) };
});
const directory = createTemporaryDirectory();

test("mkdir, which fails for a drive root on Windows, is called only for a missing directory", async () => {
  // Only root may write to the root directory, and that is not the subject of this test.
  await checkWritable(join(parse(directory).root, "scores.csv")).catch(() => {});
  await checkWritable(join(directory, "new", "scores.csv"));
  expect(vi.mocked(mkdirSync).mock.calls.map(([path]) => path)).toEqual([join(directory, "new")]);
});
