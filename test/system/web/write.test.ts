import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { describePercentile, formatPercent } from "../../../src/report/format.ts";
import { FLAG_TEXTS } from "../../../src/report/reasons.ts";
import type { DiscussionView } from "../../../src/report/view.ts";
import {
  clickButton,
  example,
  FAILED_REQUEST,
  fetchExplanation,
  getDraftEditor,
  getTextContents,
  isInView,
  LONG_POST,
  linkToLastSentence,
  openPage,
  openPageWithExample,
  PHONE,
  pollValue,
  scrollToPoint,
  server,
  waitUntilScored,
} from "../../support/web-page.ts";

test("a pasted post is highlighted in its original layout, and drafts are scored on input", async () => {
  const page = await openPage();
  await page.getByLabel("Text of the post").fill(example.text);
  await waitUntilScored(page);
  const { sentences } = await fetchExplanation({ text: example.text });
  expect(await getTextContents(page, ".post .sentence")).toEqual(sentences.map(({ text }) => text));
  expect(await page.locator(".post-body div.prose").textContent()).toBe(`${example.text}\n`);
  // The textarea would overflow if its lines wrapped differently from the highlight layer.
  expect(
    await page.getByLabel("Text of the post").evaluate((textarea) => textarea.scrollHeight - textarea.clientHeight),
  ).toBe(0);
  const intensities = await page
    .locator(".post .sentence")
    .evaluateAll((spans) => spans.map(({ style }) => Number(style.getPropertyValue("--intensity"))));
  const byVulnerability = sentences
    .map((sentence, index) => ({ ...sentence, intensity: intensities[index] }))
    .sort((a, b) => a.vulnerability - b.vulnerability);
  expect(byVulnerability.map(({ intensity }) => intensity)).toEqual(intensities.toSorted());
  expect(new Set(intensities).size).toBeGreaterThan(1);

  const drafts = [example.comments[1].text, example.comments[2].text];
  await page.getByLabel("Text of Draft 1").fill(drafts[0]);
  await clickButton(page, "Add a draft");
  await page.keyboard.insertText(drafts[1].slice(0, -20));
  await page.keyboard.type(drafts[1].slice(-20));
  await waitUntilScored(page);
  const { replies } = await fetchExplanation({ text: example.text, comments: drafts.map((text) => ({ text })) });
  expect(await getTextContents(page, ".score b")).toEqual(replies.map(({ probability }) => formatPercent(probability)));
  expect(await getTextContents(page, ".coverage b")).toEqual(replies.map(({ coverage }) => formatPercent(coverage)));
  expect(await page.locator(".score-description").textContent()).toContain("chance of changing the holder's view");
});

// To retake the README's picture: VIEWSHIFT_SCREENSHOT=docs/screenshot.png npm run test:system -- web/write -t README
test("the example in the README's picture shows the bundled model's scores, percentiles and flags", async () => {
  const page = await openPageWithExample();
  const comments = example.comments.slice(0, 2).map(({ text }) => ({ text }));
  const { replies } = await fetchExplanation({ title: example.title, text: example.text, comments });
  for (const [index, { probability, percentile, flags }] of replies.entries()) {
    const header = await page.locator(".reply-header").nth(index).textContent();
    const expectedTexts = [formatPercent(probability), ...flags.map((flag) => FLAG_TEXTS[flag].label)];
    if (percentile !== undefined) expectedTexts.push(describePercentile(percentile));
    for (const text of expectedTexts) expect(header).toContain(text);
  }
  const path = process.env.VIEWSHIFT_SCREENSHOT;
  if (path) await page.screenshot({ path, animations: "disabled" });
});

/** A draft such as "0.2 abusive" gets that probability and those flags. */
function scoreByText({ replies }: DiscussionView) {
  for (const reply of replies) {
    const [probability, ...flags] = reply.text.split(" ");
    Object.assign(reply, { probability: Number(probability), flags, percentile: 72.9, tieMargin: 0.2 });
  }
}

async function fillDrafts(page: Page, ...texts: string[]) {
  for (const [index, text] of texts.entries()) {
    if ((await getDraftEditor(page, index + 1).count()) === 0) await clickButton(page, "Add a draft");
    await getDraftEditor(page, index + 1).fill(text);
  }
  await waitUntilScored(page);
}

test("only an unflagged draft that is clearly ahead is best, and a draft that is too short has no score", async () => {
  const page = await openPage({ patchView: scoreByText });
  await page.getByLabel("Text of the post").fill(example.text);
  for (const [drafts, expectedLabels, expectedScores] of [
    [
      ["0.2", "0.1"],
      ["best so far", ""],
      ["20%", "10%"],
    ],
    [
      ["0.2", "0.19"],
      ["too close to call", "too close to call"],
      ["20%", "19%"],
    ],
    [
      ["0.2 abusive", "0.05"],
      ["abusive", ""],
      ["20%", "5%"],
    ],
    [
      ["0.2 unreadable-post", "0.2 unreadable-post"],
      ["unreadable post", "unreadable post"],
      ["–", "–"],
    ],
    [
      ["0.2 too-short", "0.05"],
      ["too short", "best so far"],
      ["–", "5%"],
    ],
  ]) {
    await fillDrafts(page, ...drafts);
    await pollValue(() => getTextContents(page, ".reply-label")).toEqual(
      expectedLabels.map((label, index) => `Draft ${index + 1}${label}`),
    );
    expect(await getTextContents(page, ".score b")).toEqual(expectedScores);
  }
  expect(await getTextContents(page, ".percentile")).toEqual(["higher than 72% of real replies"]);
  const { reason, remedy } = FLAG_TEXTS["too-short"];
  expect(await page.locator(".reply-details").first().textContent()).toContain(reason + remedy);
});

test("ignored text is marked with its reason, and advice has its numbers one click away", async () => {
  const quote = "> Fines also pay for things.";
  const page = await openPage({
    patchView({ replies }) {
      const inputs = [
        { name: "post", effect: -2 },
        { name: "new content", effect: -Math.log(2.25) },
      ];
      const ignored = [{ reason: "quote", start: 0, end: quote.length }];
      for (const reply of replies) Object.assign(reply, { probability: 0.1, flags: [], inputs, ignored });
    },
  });
  await page.getByLabel("Text of the post").fill(example.text);
  await fillDrafts(page, `${quote}\n\nThey pay for very little.`);
  expect(await getTextContents(page, ".draft .ignored")).toEqual([quote]);
  expect(await getTextContents(page, ".draft .ignored-label")).toEqual(["not read: a quotation"]);
  expect(await page.locator(".advice").innerText()).toContain("a consequence that the post does not mention");
  const effectRow = page.getByRole("row", { name: "How much it adds to the post −10.0" });
  expect(await effectRow.isVisible()).toBe(false);
  await page.getByText("What moves the score").click();
  expect(await effectRow.isVisible()).toBe(true);
  expect(await page.locator("main").innerText()).not.toContain("log-odds");
});

test("a quantity that the model does not give is left out", async () => {
  const page = await openPageWithExample({
    patchView({ sentences, replies }) {
      for (const sentence of sentences) sentence.vulnerability = null;
      for (const reply of replies)
        Object.assign(reply, { coverage: null, heatMap: undefined, addressed: [], unaddressed: [] });
    },
  });
  await page.mouse.click(...(await scrollToPoint(page.locator(".post .sentence").nth(1))));
  await page.locator(".post .active").waitFor();
  expect(await page.locator("main").innerText()).not.toMatch(/vulnerab|coverage|heat map|answered by|leaves/i);
});

test("every unaddressed sentence is listed, and scrolls the post to itself", async () => {
  const page = await openPage({ patchView: linkToLastSentence });
  await page.getByLabel("Text of the post").fill(LONG_POST);
  await fillDrafts(page, "Libraries are fine.");
  await page.getByText("Leaves alone 14 vulnerable sentences").click();
  const links = page.locator(".unaddressed button");
  expect(await links.count()).toBe(14);
  for (const index of [13, 0, 7]) {
    await links.nth(index).click();
    await pollValue(() => getTextContents(page, ".post .active")).toEqual([await links.nth(index).textContent()]);
    expect(await isInView(page.locator(".post .active"))).toBe(true);
  }
});

test("the post's marks name the draft that has the caret, and ignore the pointer over another", async () => {
  const page = await openPageWithExample({
    patchView({ replies }) {
      for (const [index, reply] of replies.entries())
        reply.addressed = [{ sentence: index + 1, by: [1], strength: 0.9 }];
    },
  });
  const { sentences, replies } = await fetchExplanation(example);
  await getDraftEditor(page, 2).evaluate((textarea: HTMLTextAreaElement, caret) => {
    textarea.focus();
    textarea.setSelectionRange(caret, caret);
  }, replies[1].sentences[1].start);
  await page.keyboard.press("ArrowRight");
  await pollValue(() => getTextContents(page, ".post .linked")).toEqual([sentences[2].text]);

  await page.mouse.move(...(await scrollToPoint(page.locator(".draft .sentence").nth(1))));
  await page.mouse.move(...(await scrollToPoint(page.locator(".post .has-link"))));
  await pollValue(() => getTextContents(page, ".draft .linked")).toEqual([replies[1].sentences[1].text]);
  expect(await page.locator(".inspector").textContent()).toContain(formatPercent(sentences[2].vulnerability));
  expect(await getTextContents(page, ".post-column .has-link")).toEqual(["answered by Draft 2", sentences[2].text]);
  await getDraftEditor(page, 1).focus();
  await pollValue(() => getTextContents(page, ".post-column .has-link")).toEqual([
    "answered by Draft 1",
    sentences[1].text,
  ]);
});

test("the sticky header never hides the caret in a long draft", async () => {
  const page = await openPage({
    ...PHONE,
    patchView: (view) =>
      view.replies.map((reply) =>
        Object.assign(reply, { percentile: 50, ignored: [], flags: ["off-topic", "not-fluent", "supports-post"] }),
      ),
  });
  await page.getByLabel("Text of the post").fill("Libraries need fines.");
  await fillDrafts(page, Array.from({ length: 40 }, (_, index) => `Line ${index}.`).join("\n"));
  await getDraftEditor(page, 1).press("ControlOrMeta+End");
  for (let count = 0; count < 26; count++) await page.keyboard.press("ArrowUp");
  const headerBox = await page.locator(".reply-header").boundingBox();
  const lineBox = await page.locator(".draft .active").boundingBox();
  expect(headerBox.y).toBe(0);
  expect(lineBox.y).toBeGreaterThanOrEqual(headerBox.height);
});

test("on a phone, the inspector never covers the tapped sentence, and its link goes to the post", async () => {
  const page = await openPage({ ...PHONE, patchView: linkToLastSentence });
  await page.getByLabel("Text of the post").fill(LONG_POST);
  await fillDrafts(page, example.comments[2].text.repeat(4));
  const sentence = page.locator(".draft .sentence").first();
  for (const block of ["end", "start"] as const) {
    await page.touchscreen.tap(...(await scrollToPoint(sentence, block)));
    await page.locator(".draft .active").waitFor();
    const [inspectorBox, sentenceBox] = [await page.locator(".inspector").boundingBox(), await sentence.boundingBox()];
    expect(
      inspectorBox.y > sentenceBox.y + sentenceBox.height || inspectorBox.y + inspectorBox.height < sentenceBox.y,
    ).toBe(true);
    expect(await isInView(sentence)).toBe(true);
  }
  await page.locator(".inspector button").tap();
  expect(await page.locator(".post .active").textContent()).toContain("number 59");
  expect(await isInView(page.locator(".post .active"))).toBe(true);
});

test("the focus stays in the page after Example, Undo, Dismiss and Try again", async () => {
  const page = await openPage({ expectedError: FAILED_REQUEST });
  const pressButton = (name: string) => page.getByRole("button", { name, exact: true }).press("Enter");
  const pollFocus = () =>
    pollValue(() => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent));
  await pressButton("Start from an example");
  await pollFocus().toBe("Draft 1");
  await pressButton("Undo");
  await page.locator(".welcome").waitFor();
  await pollFocus().toBe("Undo");
  for (const name of ["Redo", "Remove Draft 1", "Dismiss"]) await pressButton(name);
  await pollFocus().toBe("Draft 2");

  // A status that is not retried automatically, so that only the button can recover.
  await page.route("**/api/view", (route) => route.fulfill({ status: 500, json: { message: "Failed." } }));
  await getDraftEditor(page, 2).fill("Another try.");
  await page.getByRole("alert").waitFor();
  await page.unroute("**/api/view");
  await pressButton("Try again");
  await pollFocus().toBe("Text of Draft 2");
});

test("while the server is paused, a score is marked as stale and the request times out, then it recovers", async () => {
  const page = await openPageWithExample({ expectedError: FAILED_REQUEST });
  await page.clock.install();
  server.kill("SIGSTOP");
  try {
    await getDraftEditor(page, 2).fill("lol");
    await pollValue(() => getTextContents(page, ".stale .reply-label")).toEqual(["Draft 2score out of date"]);
    expect(await page.locator(".best-badge").count()).toBe(0);
    await page.clock.fastForward(10_000);
    expect(await page.getByRole("alert").textContent()).toContain("not answering");
  } finally {
    server.kill("SIGCONT");
  }
  await page.getByRole("alert").waitFor({ state: "detached" });
  expect(await page.locator(".stale").count()).toBe(0);
  expect(await getTextContents(page, ".draft:last-of-type .sentence")).toEqual(["lol"]);
});
