import { build } from "esbuild";
import { expect, test } from "vitest";

function bundleForBrowser(entryPoint) {
  return build({
    entryPoints: [entryPoint],
    bundle: true,
    platform: "browser",
    outdir: "unused",
    write: false,
    logLevel: "silent",
  });
}

test.each(["src/text/*.ts", "src/corpus/segmentation.ts", "src/corpus/schema.ts", "src/corpus/thread.ts"])(
  "%s has no direct or transitive import of a Node.js module",
  async (entryPoint) => expect((await bundleForBrowser(entryPoint)).outputFiles).not.toHaveLength(0),
);

test("the check fails for a module that imports a Node.js module", async () => {
  await expect(bundleForBrowser("src/corpus/external-sorter.ts")).rejects.toThrow('Could not resolve "node:');
});
