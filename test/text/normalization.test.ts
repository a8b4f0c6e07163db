import * as fc from "fast-check";
import { expect, test } from "vitest";
import { segmentPost } from "../../src/corpus/segmentation.ts";
import { normalizeText } from "../../src/text/normalization.ts";
import { tokenize } from "../../src/text/tokens.ts";

const JOINER = "\u034f";
/** Marks of two combining classes, in the order that normalization has to reverse. */
const MARKS = "\u0301\u0316".repeat(50_000);
const getLongestRun = (text) => Math.max(...text.split(JOINER).map((run) => run.match(/\p{M}/gu)?.length ?? 0));

test.each(["NFC", "NFKC"] as const)("%s equals the built-in on text without long runs of marks", async (form) => {
  const unit = fc.oneof(
    fc.constantFrom(..."ae²\u0301\u0316\u1100\u1161ｶ\uff9e"),
    fc.string({ unit: "grapheme", maxLength: 1 }),
  );
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 25 }), (text) => {
      expect(normalizeText(text, form)).toBe(text.normalize(form));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ["combining marks", MARKS],
  ["astral marks", "\u{1d16d}\u{1d165}".repeat(1000)],
  ["half-width voicing marks", "\u0301\uff9e".repeat(1000)],
])("a long run of %s is split, and no mark is lost", (_, marks) => {
  const normalizedText = normalizeText(`x${marks}`, "NFKC");
  expect(getLongestRun(normalizedText)).toBe(30);
  expect(normalizedText.replaceAll(JOINER, "")).toHaveLength(marks.length + 1);
  expect(normalizeText(normalizedText, "NFKC")).toBe(normalizedText);
});

test("titles, sentences and tokens have no long run of marks", () => {
  const text = `x${MARKS}`;
  const texts = [...segmentPost({ title: text, text }).map((sentence) => sentence.text), ...tokenize(text)];
  expect(texts.map(getLongestRun)).toEqual([30, 30, 30]);
});
