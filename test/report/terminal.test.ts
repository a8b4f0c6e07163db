import { stripVTControlCharacters } from "node:util";
import * as fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { describeScore, formatPercent, formatSigned } from "../../src/report/format.ts";
import { FLAG_TEXTS } from "../../src/report/reasons.ts";
import { formatExplanations } from "../../src/report/terminal/explanation.ts";
import { formatRankings } from "../../src/report/terminal/ranking.ts";
import { createTerminal, formatParagraph } from "../../src/report/terminal/style.ts";
import { type Column, formatTable } from "../../src/report/terminal/table.ts";
import {
  CONTROL_CHARACTER,
  collectText,
  createExplanation,
  createFlaggedExplanation,
  createInjectionExplanation,
  createReply,
  createScore,
  createUntrainedExplanation,
} from "./samples.ts";

const plainTerminal = createTerminal(80, false);

test("a table aligns wide characters and omits an empty column", () => {
  const columns: Column<string>[] = [
    { heading: "Name", formatCell: (name) => name },
    { heading: "Empty", formatCell: () => "" },
    { heading: "Size", align: "right", formatCell: (name) => String(name.length) },
  ];
  expect(formatTable(["日本語", "👩‍👩‍👧", "a\nb"], columns)).toBe(
    "Name    Size\n日本語     3\n👩‍👩‍👧         8\na b        3\n",
  );
});

test("a ranking sorts each discussion by score, marks deltas and describes the score", async () => {
  const batch = [
    createScore(),
    createScore({ comment: "c2", probability: 0.8, delta: true }),
    createScore({ discussion: "p2" }),
  ];
  const text = await collectText(formatRankings([batch], plainTerminal));
  expect(text).toMatch(/^p1\n.*\n +1 +80% .* c2 .*Δ won a delta\n +2 +25% .* c1 +4\n\np2\n/);
  expect(text.replaceAll("\n", " ")).toContain(describeScore(0.5));
});

test("an explanation has the same text with and without colour, and fits the terminal width", async () => {
  const explanations = [
    createExplanation(["Cats are best.", "They are quiet. ".repeat(20)], [createReply(["Dogs are.", "Sorry."], 2)]),
  ];
  const text = await collectText(formatExplanations(explanations, plainTerminal));
  expect(text).toMatch(/P1 +50% █+ Cats are best\./);
  expect(text).toMatch(
    /R1 +\+3\.4 →P1 +Dogs are\.\n +R2 +−1\.2 +Sorry\.\n +Addresses +P1 with R1\n +Leaves alone +P2 They/,
  );
  expect(text).toContain("word overlap +0.30");
  expect(Math.max(...text.split("\n").map((line) => stringWidth(line)))).toBeLessThanOrEqual(80);
  const coloredText = await collectText(formatExplanations(explanations, createTerminal(80, true)));
  expect(coloredText).not.toBe(text);
  expect(stripVTControlCharacters(coloredText)).toBe(text);
});

test("a ranking shows percentiles, ties, ignored spans and flags, and gives each flag's reason", async () => {
  const text = await collectText(formatRankings([createFlaggedExplanation().replies], plainTerminal));
  expect(text).toMatch(
    /91 +c1 .* too close to call, 1 passage not read\n.* c2 .* too close to call\n.* 4 +abusive, off topic\n/,
  );
  expect(text).toContain(`abusive: ${FLAG_TEXTS.abusive.reason}`);
  // At the base rate, a bar is half full.
  expect(
    await collectText(formatRankings([[createScore({ probability: 0.09, baseRate: 0.09 })]], plainTerminal)),
  ).toContain(" ██████ ");
});

test("an explanation shows percentiles, ties, and the reasons for flags and ignored spans", async () => {
  const text = await collectText(formatExplanations([createFlaggedExplanation()], plainTerminal));
  const [post, first, , third] = text.replace(/\s+/g, " ").split("#");
  expect(post).toContain(`${FLAG_TEXTS["unreadable-post"].reason} Not read a later edit: Edit: typo`);
  expect(first).toMatch(/higher than 91% of real replies; too close to call .* Not read a quotation: Quoted\./);
  expect(third).toContain(FLAG_TEXTS["off-topic"].reason);
});

test("an explanation omits the quantities that the model does not give", async () => {
  const text = await collectText(formatExplanations([createUntrainedExplanation()], plainTerminal));
  expect(text).toContain("P1 One.");
  expect(text).not.toMatch(/vulnerab|coverage|addresses|→|NaN/i);
});

test("wrapping preserves every non-space character and never exceeds the terminal width", async () => {
  const textArbitrary = fc.string({ unit: fc.constantFrom("a", "é", " ", " ", "long".repeat(7), "語"), maxLength: 60 });
  const property = fc.property(textArbitrary, (text) => {
    const lines = formatParagraph(text, createTerminal(24, false), { prefix: "P1 " }).split("\n");
    expect(lines.join("").replaceAll(" ", "")).toBe(`P1${text.replaceAll(" ", "")}`);
    expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(24);
  });
  await fc.assert(property, { seed: 1 });
});

test("control characters in user input are replaced", async () => {
  const explanation = createInjectionExplanation();
  for (const chunks of [
    formatExplanations([explanation], plainTerminal),
    formatRankings([explanation.replies], plainTerminal),
  ]) {
    const text = await collectText(chunks);
    expect(text).toContain("\ufffd[2J");
    expect(text).not.toMatch(CONTROL_CHARACTER);
  }
});

test("numbers are never rounded to 0%, 100% or a signed zero", () => {
  expect([0, 0.0001, 0.034, 0.05, 0.625, 0.996, 0.99999, 1].map(formatPercent).join(" ")).toBe(
    "0% <0.1% 3.4% 5% 63% 99.6% >99.9% 100%",
  );
  expect([formatSigned(-0.001, 1), formatSigned(-0.26, 1), formatSigned(2, 2)]).toEqual(["0.0", "−0.3", "+2.00"]);
});
