import { expect, test } from "vitest";
import { getAdvice } from "../../src/report/advice.ts";
import { FLAG_TEXTS } from "../../src/report/reasons.ts";
import { createReply } from "./samples.ts";

const getInputAdvice = (effects: Record<string, number>) =>
  getAdvice(createReply(["No."], 2, { inputs: Object.entries(effects).map(([name, effect]) => ({ name, effect })) }));

test("advice names the input groups with the most negative and the most positive effect", () => {
  expect(getInputAdvice({ style: -0.1, "new content": -0.3, length: 0.2, wording: 0.1 })).toEqual([
    expect.stringMatching(/holds it back most is how much it adds to the post\. Try/),
    "What helps it most is its length.",
  ]);
});

test("there is no advice from a negligible effect, an unknown group, or a group that a writer cannot change", () => {
  expect(getInputAdvice({ context: -2, post: 2, validation: -1, age: -1, style: -0.01 })).toEqual([]);
});

test("advice gives the score without the weakest sentence", () => {
  const reply = createReply(["Good.", "Bad."], 2, { probability: 0.05, inputs: [] });
  expect(getAdvice(reply)).toEqual(["Cut or rewrite “Bad.” Without it, the score would be about 6.2%."]);
});

test("a flagged reply gets only the remedies of its flags", () => {
  expect(getAdvice(createReply(["Good.", "Bad."], 2, { flags: ["abusive"] }))).toEqual([FLAG_TEXTS.abusive.remedy]);
});
