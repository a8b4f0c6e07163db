import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import type { Explanation } from "../../src/model/results.ts";
import { describeScore } from "../../src/report/format.ts";
import { renderExplanationHtml } from "../../src/report/html/explanation.tsx";
import { FLAG_TEXTS } from "../../src/report/reasons.ts";
import { toDiscussionView } from "../../src/report/view.ts";
import { range } from "../../src/utils/arrays.ts";
import {
  CONTROL_CHARACTER,
  collectText,
  createExplanation,
  createFlaggedExplanation,
  createInjectionExplanation,
  createReply,
  createUntrainedExplanation,
} from "./samples.ts";

const renderReport = (explanation: Explanation) => collectText(renderExplanationHtml([explanation]));
const getTextContents = (document, selector: string) =>
  [...document.querySelectorAll(selector)].map((node) => node.textContent);

test("the static HTML ranks the replies, marks deltas and describes the score", async () => {
  const replies = [
    createReply(["Weak."], 2),
    createReply(["Strong."], 2, { comment: "c2", probability: 0.7, delta: true }),
  ];
  const { document } = parseHTML(await renderReport(createExplanation(["One.", "Two."], replies)));
  expect(getTextContents(document, ".post .sentence")).toEqual(["One.", "Two."]);
  expect(getTextContents(document, ".reply .sentence")).toEqual(["Strong.", "Weak."]);
  expect(getTextContents(document, ".delta-badge")).toHaveLength(1);
  expect(getTextContents(document, ".score-description")).toEqual([describeScore(0.5)]);
});

test("the static HTML shows percentiles, ties, and the reasons for flags and ignored spans", async () => {
  const { document } = parseHTML(await renderReport(createFlaggedExplanation()));
  expect(getTextContents(document, ".percentile")[0]).toBe("higher than 91% of real replies");
  expect(getTextContents(document, ".tie-badge")).toHaveLength(2);
  expect(getTextContents(document, ".ignored")).toEqual(["Edit: typo", "Quoted."]);
  expect(getTextContents(document, ".ignored-label")).toEqual(["not read: a later edit", "not read: a quotation"]);
  expect(getTextContents(document, ".flag-reasons")).toEqual([
    FLAG_TEXTS["unreadable-post"].reason,
    `${FLAG_TEXTS.abusive.reason} ${FLAG_TEXTS["off-topic"].reason}`,
  ]);
});

test("the static HTML omits the quantities that the model does not give", async () => {
  const { document } = parseHTML(await renderReport(createUntrainedExplanation()));
  expect(getTextContents(document, ".score b")).toEqual(["25%"]);
  expect(document.querySelector(".columns").textContent).not.toMatch(/vulnerab|coverage|heat map|answered/i);
});

test("markup in user input is escaped in the HTML and in the embedded JSON", async () => {
  const explanation = createInjectionExplanation();
  const report = await renderReport(explanation);
  const { document } = parseHTML(report);
  expect(document.querySelectorAll("img, a, [src], [onerror]")).toHaveLength(0);
  const [embeddedJson, ...scripts] = getTextContents(document, "script");
  expect(scripts).toHaveLength(1);
  expect(JSON.parse(embeddedJson).view).toEqual(toDiscussionView(explanation));
  expect(getTextContents(document, ".post .sentence")[0]).toBe(explanation.sentences[0].text);
  expect(report).not.toMatch(CONTROL_CHARACTER);
});

test("a report of 2,000 × 2,000 sentences is under 1.5 MB, and its heat map includes the strongest pair", async () => {
  const texts = range(2000).map((index) => `Sentence ${index}.`);
  const explanation = createExplanation(texts, [createReply(texts, texts.length)]);
  explanation.replies[0].interactions[1500][1700] = 1;
  const { rows, columns, cells } = toDiscussionView(explanation).replies[0].heatMap;
  expect([rows.length, columns.length]).toEqual([100, 100]);
  expect(cells[rows.indexOf(1500)][columns.indexOf(1700)]).toBe(100);
  expect((await renderReport(explanation)).length).toBeLessThan(1_500_000);
});
