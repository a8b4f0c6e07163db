import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadModel, readDiscussions } from "../../src/index.ts";
import { deserializeModel, serializeModel } from "../../src/model/serialization.ts";
import { decodeSafetensors, encodeSafetensors } from "../../src/utils/safetensors.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT } from "../support/cli.ts";

// Every release must open these files as they are. Never regenerate them.
const getFixturePath = (name) => join(REPOSITORY_ROOT, "test/fixtures/version-1", name);
const path = join(createTemporaryDirectory(), "model.safetensors");
const bytes = readFileSync(getFixturePath("paper.safetensors"));

test("a prepared file of version 1 is read unchanged", async () => {
  const stored = parseJsonLines(readFileSync(getFixturePath("prepared.jsonl"), "utf8"));
  expect(await Array.fromAsync(readDiscussions(getFixturePath("prepared.jsonl")))).toEqual(stored);
});

test.each(["default", "paper", "baseline"])("a %s model of version 1 reproduces its released scores", async (name) => {
  const expected = JSON.parse(readFileSync(getFixturePath("scores.json"), "utf8"))[name];
  const scores = await (await loadModel(getFixturePath(`${name}.safetensors`))).score(
    readDiscussions(getFixturePath("prepared.jsonl")),
  );
  expect(scores.map(({ probability }) => probability)).toEqual(expected.map((p) => expect.closeTo(p, 4)));
});

test("a newer file asks for an upgrade", async () => {
  const { metadata, tensors } = decodeSafetensors(bytes, "model");
  writeFileSync(path, encodeSafetensors({ metadata: { ...metadata, version: "3" }, tensors }));
  await expect(loadModel(path)).rejects.toThrow(/format version 3.*Upgrade viewshift/);
});

test("a model is never run on another encoder", async () => {
  const { header, tensors } = deserializeModel(bytes, "model");
  writeFileSync(
    path,
    serializeModel({ header: { ...header, encoder: { ...header.encoder, fingerprint: "0" } }, tensors }),
  );
  await expect(loadModel(path)).rejects.toThrow(/encoder/);
});

test.each([
  ["no-such-file", /no such file/],
  ["examples", /it is a directory/],
  ["examples/post.txt", /not a safetensors file/],
  ["models/static-encoder.safetensors", /not a viewshift model/],
])("%s is refused as a model", async (name, message) => {
  await expect(loadModel(join(REPOSITORY_ROOT, name))).rejects.toThrow(message);
});
