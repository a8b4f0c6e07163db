import * as fc from "fast-check";
import { expect, test } from "vitest";
import { remapRanges } from "../../web/text-edit.ts";

const SENTENCE = "<sentence>";

test("a highlight covers the same characters after an edit before or after it", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "😀", "\n") });
  const property = fc.property(text, text, text, fc.boolean(), (prefix, suffix, replacement, isPrefixEdited) => {
    const oldText = prefix + SENTENCE + suffix;
    const newText = isPrefixEdited ? replacement + SENTENCE + suffix : prefix + SENTENCE + replacement;
    const range = { start: prefix.length, end: prefix.length + SENTENCE.length };
    const [{ start, end }] = remapRanges([range], oldText, newText);
    expect(newText.slice(start, end)).toBe(SENTENCE);
  });
  await fc.assert(property, { seed: 1 });
});
