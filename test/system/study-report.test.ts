import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { AxeBuilder } from "@axe-core/playwright";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { renderFigureFiles } from "../../src/report/study/charts.ts";
import { renderStudyReport } from "../../src/report/study/report.tsx";
import { sum } from "../../src/utils/arrays.ts";
import { writeAtomically } from "../../src/utils/files.ts";
import { launchChromium } from "../support/browser.ts";
import { createTemporaryDirectory, runViewshift } from "../support/cli.ts";
import { writeArchive } from "../support/cmv-archive.ts";
import { generateSmallThreads } from "../support/synthetic-threads.ts";

const DISCUSSION_COUNT = 450;
const TOPIC_COUNT = 6;
const HTML_IN_TITLE = "<img src=x onerror=alert(1)>";
const MIN_TEXT_PIXELS = 11;
const directory = createTemporaryDirectory();
const getOutputPath = (...names) => join(directory, "study", ...names);
const readResults = () => JSON.parse(readFileSync(getOutputPath("results.json"), "utf8"));
const browser = await launchChromium();
const page = await (await browser.newContext({ bypassCSP: true })).newPage();

beforeAll(async () => {
  const archivePath = join(directory, "cmv.tar.bz2");
  const threads = generateSmallThreads(DISCUSSION_COUNT).map((thread, index) => ({
    ...thread,
    title: `${HTML_IN_TITLE} ${thread.title}`,
    comments: index % 50 === 0 ? [] : thread.comments,
  }));
  await writeArchive(archivePath, threads);
  const options = ["--quick", "--threads", "1", "--topics", `${TOPIC_COUNT}`, "--split-date", "2014-05-01"];
  const { code, stderr } = await runViewshift(["reproduce", archivePath, "--out", getOutputPath(), ...options]);
  expect(code, stderr).toBe(0);
});
afterAll(() => browser.close());

/** Opens a report or a figure, with every collapsible section expanded. */
async function openFile(path, { width = 1280, colorScheme = "light" } = {}) {
  await page.setViewportSize({ width, height: 900 });
  await page.emulateMedia({ colorScheme });
  await page.goto(pathToFileURL(path).href);
  await page.$$eval("details", (elements) => elements.map((element) => element.setAttribute("open", "")));
}

/** Opens the report of a modified copy of the study's results. */
async function openModifiedReport(modifyResults, options) {
  const [results, path] = [readResults(), join(directory, "modified.html")];
  modifyResults(results);
  await writeAtomically(path, renderStudyReport(results));
  return openFile(path, options);
}

/** Returns each displayed chart's title and texts, the smallest rendered font size, and the texts that are cut off. */
function measureCharts() {
  return page.$$eval("svg.plot:visible", (charts) =>
    charts.map((chart) => {
      const bounds = chart.getBoundingClientRect();
      const elements = [...chart.querySelectorAll("text")];
      const isClipped = (element) => {
        const { left, right } = element.getBoundingClientRect();
        return left < bounds.left - 1 || right > bounds.right + 1;
      };
      const getFontSize = (element) => Number.parseFloat(getComputedStyle(element).fontSize) * element.getScreenCTM().a;
      return {
        title: chart.ariaLabel,
        texts: elements.map(({ textContent }) => textContent),
        minFontSize: Math.min(...elements.map(getFontSize)),
        clippedTexts: elements.filter(isClipped).map(({ textContent }) => textContent),
      };
    }),
  );
}

async function expectLegibleCharts() {
  for (const { title, minFontSize, clippedTexts } of await measureCharts()) {
    expect(minFontSize, title).toBeGreaterThanOrEqual(MIN_TEXT_PIXELS);
    expect(clippedTexts, title).toEqual([]);
  }
}

describe.each([390, 700, 1280])("at %i px", (width) => {
  test("every chart is shown once, with its row labels and legible text", async () => {
    await openFile(getOutputPath("report.html"), { width });
    const charts = await measureCharts();
    expect(charts.length).toBeGreaterThanOrEqual(20);
    expect(new Set(charts.map(({ title }) => title)).size).toBe(charts.length);
    await expectLegibleCharts();

    const { topics, table2 } = readResults();
    const topicLabels = topics.map(({ topic, words }) => expect.stringContaining(`${topic}. ${words[0]}`));
    const rowLabels = table2.map(({ model, inputs }) => `${model}: ${inputs}`);
    for (const [titlePattern, labels] of [
      [/by topic/, topicLabels],
      [/domain AUC/, rowLabels],
    ]) {
      expect(charts.filter(({ title }) => titlePattern.test(title)).map(({ texts }) => texts)).toEqual(
        new Array(2).fill(expect.arrayContaining(labels)),
      );
    }
  });

  test("every table cell is within the viewport, even with very long words", async () => {
    await openModifiedReport(
      ({ topics, rq3 }) => {
        topics[0].words[0] = "donaudampfschifffahrt".repeat(5);
        topics[1].words[0] = "漢字".repeat(20);
        rq3.dimensions[0].top[0].reply = `https://example.com/${"a".repeat(200)}`;
      },
      { width },
    );
    const hiddenTexts = await page.$$eval("tbody :is(th, td), thead .number", (cells) =>
      cells
        .filter((cell) => cell.getBoundingClientRect().right > innerWidth || !cell.checkVisibility())
        .map(({ textContent }) => textContent),
    );
    expect(hiddenTexts).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    await expectLegibleCharts();
  });
});

test.each([
  [390, "light"],
  [390, "dark"],
  [1280, "light"],
  [1280, "dark"],
])("there is no accessibility violation at %i px in the %s theme", async (width, colorScheme) => {
  // The long tables of sentence pairs repeat one kind of row, and would take most of the time.
  await openModifiedReport(({ rq3 }) => rq3.dimensions.map(({ top }) => top.splice(5)), {
    width,
    colorScheme,
  });
  expect((await new AxeBuilder({ page }).analyze()).violations.map(({ id }) => id)).toEqual([]);
});

test("the report loads no external resources, escapes user text and records its input", async () => {
  await openFile(getOutputPath("report.html"));
  const requestedUrls = [];
  page.on("request", (request) => requestedUrls.push(request.url()));
  await page.reload();
  expect(requestedUrls).toHaveLength(1);
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.textContent("main")).toContain(HTML_IN_TITLE);
  expect(await page.textContent("#provenance")).toContain(readResults().corpus.inputs[0].sha256);
});

test("every name in Table 2 is defined", async () => {
  await openFile(getOutputPath("report.html"));
  const terms = (await page.locator("dt").allTextContents()).flatMap((term) => term.split(", "));
  const names = readResults().table2.flatMap(({ model, inputs, paper }) => [
    model,
    ...(paper ? inputs.match(/[\w-]+/g) : []),
  ]);
  expect(terms).toEqual(expect.arrayContaining([...names, "AUC", "In-domain", "Cross-domain"]));
});

test("the rows of Table 1 sum to the size of the corpus", async () => {
  await openFile(getOutputPath("report.html"));
  const rows = await page.$$eval("table[aria-label='Table 1'] tbody tr", (elements) =>
    elements.map(({ cells }) => [cells[0].textContent, Number(cells[1].firstChild.textContent)]),
  );
  expect(rows.pop()).toEqual(["Total", DISCUSSION_COUNT]);
  expect(sum(rows.map(([, count]) => count))).toBe(DISCUSSION_COUNT);
  expect(rows.filter(([name]) => name.startsWith("Unused")).length).toBeGreaterThanOrEqual(2);
});

test("the report does not print absent settings, or describe what is not drawn", async () => {
  const optionalPhrases = [
    "Middle half",
    "The paper, on its own",
    "95% interval",
    "Cross-domain AUC",
    "shading",
    "splitDate",
  ];
  const findPhrases = async () => {
    const text = await page.textContent("main");
    expect(text).not.toMatch(/\b(?:undefined|null|NaN)\b|Other configurations/);
    return optionalPhrases.filter((phrase) => text.includes(phrase));
  };
  await openFile(getOutputPath("report.html"));
  expect(await findPhrases()).toEqual(optionalPhrases);
  await openModifiedReport(({ settings, topics, table2, rq2 }) => {
    settings.topics.splitDate = undefined;
    for (const { deltaRatio } of topics) deltaRatio.quartiles.fill(0.5);
    for (const row of table2) Object.assign(row, { inDomain: null, crossDomain: null });
    Object.assign(rq2, { good: [], bad: [] });
  });
  expect(await findPhrases()).toEqual([]);
});

test("each chart is saved as a standalone SVG file that needs no CSS", async () => {
  const fileTitles = [];
  for (const name of readdirSync(getOutputPath("figures"))) {
    expect(readFileSync(getOutputPath("figures", name), "utf8")).not.toMatch(/var\(|<style|currentColor/);
    await openFile(getOutputPath("figures", name));
    expect(await page.locator("parsererror").count(), name).toBe(0);
    await expectLegibleCharts();
    fileTitles.push(...(await measureCharts()).map(({ title }) => title));
  }
  await openFile(getOutputPath("report.html"));
  const reportTitles = (await measureCharts()).map(({ title }) => title);
  expect(new Set(fileTitles)).toEqual(new Set([...reportTitles, "Attention on each sentence of a post"]));
});

test("user text in an SVG file is well-formed and inert", async () => {
  const [results, path] = [readResults(), join(directory, "figure.svg")];
  results.rq2.good[0].sentences[0] = "</text><script>alert(1)</script> & \u00a0\u0001\uffff\ud800";
  writeFileSync(path, renderFigureFiles(results).get("attention-favours-winner-1.svg"));
  await openFile(path);
  expect(await page.locator("parsererror, script").count()).toBe(0);
  expect(await page.textContent("svg")).toContain("</text><script>alert(1)</script> &");
});
