import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { range } from "../../../src/utils/arrays.ts";
import { INJECTION_STRINGS } from "../../report/samples.ts";
import {
  chooseFile,
  clickButton,
  dropFile,
  example,
  fetchExplanation,
  getTextContents,
  isInView,
  LONG_POST,
  linkToLastSentence,
  openPage,
  openSavedReport,
  PHONE,
  pollValue,
  scrollToPoint,
} from "../../support/web-page.ts";

const pollTitle = (page: Page) => pollValue(() => getTextContents(page, ".post-title"));
const getReplyCard = (page: Page, id: string) => page.locator(`.reply:has(.reply-label b:text-is("${id}"))`);

function createCorpus(discussionCount: number) {
  const discussions = range(discussionCount).map((index) => ({
    id: `id-${index}x`,
    title: `Title ${index}`,
    text: index === 42 ? "A claim about a Zeppelin." : "A claim.",
    comments: range(index === 77 ? 3 : 1).map(() => ({ text: "A reply.", delta: index === 88 })),
  }));
  return discussions.map((discussion) => JSON.stringify(discussion)).join("\n");
}

test("a corpus of 5,000 discussions is listed a page at a time, and can be searched and sorted", async () => {
  const page = await openPage();
  await chooseFile(page, "corpus.jsonl", createCorpus(5000));
  const pollTitles = () => pollValue(() => getTextContents(page, ".item-title"));
  await pollTitles().toEqual(range(50).map((index) => `Title ${index}`));
  await clickButton(page, "Next page");
  await pollTitles().toContain("Title 50");
  for (const [search, title] of [
    ["title 4999", "Title 4999"],
    ["zeppelin", "Title 42"],
    ["ID-7X", "Title 7"],
  ]) {
    await page.getByRole("searchbox").fill(search);
    await pollTitles().toEqual([title]);
  }
  await page.getByRole("searchbox").clear();
  for (const [label, title] of [
    ["Most comments", "Title 77"],
    ["Most deltas", "Title 88"],
  ]) {
    await page.getByLabel("Sort by").selectOption({ label });
    await pollValue(() => page.locator(".item-title").first().textContent()).toBe(title);
  }
});

test("a reload or Back keeps the file, the search, the discussion and the tab, until the file is closed", async () => {
  const page = await openPage();
  await chooseFile(page, "corpus.jsonl", createCorpus(30));
  await page.getByRole("searchbox").fill("7");
  await page.getByText("Title 7").click();
  await clickButton(page, "Next");
  await page.reload();
  await pollTitle(page).toEqual(["Title 17"]);
  await clickButton(page, "Draft a reply");
  await page.reload();
  expect(await page.getByLabel("Title of the post").inputValue()).toBe("Title 17");
  await page.goBack();
  await page.goBack();
  await pollTitle(page).toEqual(["Title 7"]);
  await clickButton(page, "Back to the list");
  expect(await page.locator(":focus .item-title").textContent()).toBe("Title 7");
  expect(await getTextContents(page, ".item-title")).toEqual(["Title 7", "Title 17", "Title 27"]);
  await clickButton(page, "Close file");
  await page.goBack();
  await page.getByText("no longer has the file").waitFor();
});

test("a thread is ranked, shows what a nested reply answers, and says why a reply has no label", async () => {
  const page = await openPage();
  await dropFile(page, "thread.jsonl", JSON.stringify(example));
  const { sentences, replies } = await fetchExplanation(example);
  const ranking = replies.toSorted((a, b) => b.probability - a.probability).map(({ comment }) => comment);
  await pollValue(() => getTextContents(page, ".reply-label b")).toEqual(ranking);
  const nestedReply = getReplyCard(page, "c5");
  expect(await nestedReply.locator(".outcome").textContent()).toBe("no outcome: the holder did not answer");
  await nestedReply.evaluate((details) => details.toggleAttribute("open", true));
  expect(await nestedReply.locator(".parent-comment").innerText()).toContain("In answer to the holder (c4)");
  expect(await nestedReply.locator(".parent-comment .markdown").innerText()).toBe(example.comments[3].text);

  await page.getByRole("button", { name: "Draft a reply" }).focus();
  for (const key of ["Tab", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await pollValue(() => getTextContents(page, ".active")).toEqual([sentences[2].text]);
});

test("the delta filter selects a visible reply, and Save report is busy, then saves what is on screen", async () => {
  const page = await openPage();
  await dropFile(page, "thread.jsonl", JSON.stringify(example));
  await getReplyCard(page, "c1").evaluate((details) => details.toggleAttribute("open", true));
  await page.getByText("answered by c1").waitFor();
  await page.getByLabel("Only the reply that won a delta").check();
  const expectFiltered = async () => {
    await page.getByText("answered by c2").waitFor();
    expect(await getTextContents(page, ".reply-label b")).toEqual(["c2"]);
    expect(await page.locator(".reply.selected[open] .delta-badge").count()).toBe(1);
  };
  await expectFiltered();

  await page.route("**/api/report?*", async (route) => {
    await page.getByRole("button", { name: "Saving…", disabled: true }).waitFor();
    await route.continue();
  });
  expect(await openSavedReport(page)).toBe("cmv-public-libraries-should-bring-back-late-fees-report.html");
  await expectFiltered();
  await page.locator(".reply .has-link").first().click();
  await pollValue(() => page.locator(".post .linked").count()).toBe(1);
});

test("clicking a linked sentence scrolls the post to its target, and both stay in view", async () => {
  const page = await openPage({ patchView: linkToLastSentence });
  await dropFile(page, "thread.json", JSON.stringify({ text: LONG_POST, comments: example.comments.slice(2, 3) }));
  const link = page.locator(".reply .has-link");
  await link.waitFor();
  expect(await isInView(page.locator(".post .has-link"))).toBe(false);
  await page.mouse.click(...(await scrollToPoint(link)));
  await pollValue(() => isInView(page.locator(".post .linked"))).toBe(true);
  expect(await isInView(link)).toBe(true);
});

test("a large heat map keeps its headers and Close in view, and shows both sentences of a cell", async () => {
  const replyText = range(20)
    .map((index) => `Answer ${index} concerns the ${"very ".repeat(index)}long wait.`)
    .join(" ");
  const discussion = { text: LONG_POST, comments: [{ text: replyText }] };
  const { sentences, replies } = await fetchExplanation(discussion);
  const page = await openPage(PHONE);
  await dropFile(page, "thread.json", JSON.stringify(discussion));
  await page.getByRole("button", { name: "Heat map" }).press("Enter");
  await pollValue(() => getTextContents(page, "dialog .cell")).toEqual(
    replies[0].interactions.flat().map((value) => String(Math.round(100 * value))),
  );
  const getCell = (row: number, column: number) => page.locator(`[data-cell="${row},${column}"]`);
  const expectCellShown = async (row: number, column: number) => {
    await pollValue(() => getTextContents(page, "dialog dd")).toEqual([
      sentences[row].text,
      replies[0].sentences[column].text,
    ]);
    const headers = [page.locator("dialog tbody th").nth(row), page.locator("thead th").nth(column + 2)];
    for (const locator of [
      ...headers,
      getCell(row, column),
      page.getByRole("button", { name: "Close", exact: true }),
      page.locator("dialog dd").first(),
    ]) {
      expect(await isInView(locator)).toBe(true);
    }
  };
  await getCell(50, 18).tap();
  await expectCellShown(50, 18);
  await page.keyboard.press("ArrowUp");
  await expectCellShown(49, 18);
  await getCell(30, 3).hover();
  await expectCellShown(30, 3);
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  expect(await page.locator(":focus").textContent()).toBe("Heat map");
});

test("highlight offsets are correct in text with emoji, entities and CRLF", async () => {
  const expectedSentences = ["Cats 👩‍👩‍👧 are best.", "Salt &amp; pepper &#8710; agree 😀.", "Nobody doubts it."];
  const text = `${expectedSentences[0]}\r\n\r\n${expectedSentences[1]} ${expectedSentences[2]}\r\n`;
  const renderedSentences = expectedSentences.with(1, "Salt & pepper ∆ agree 😀.");
  const renderedReplySentences = ["Dogs 🐕 are better.", "Tom & Jerry say so."];
  const page = await openPage();
  await dropFile(
    page,
    "thread.json",
    JSON.stringify({ text, comments: [{ text: "Dogs 🐕 are **better**.\r\n\r\n* Tom &amp; Jerry say so." }] }),
  );
  await pollValue(() => getTextContents(page, ".card .sentence")).toEqual([
    ...renderedSentences,
    ...renderedReplySentences,
  ]);
  await clickButton(page, "Draft a reply");
  await pollValue(() => getTextContents(page, ".editor .sentence")).toEqual(expectedSentences);
  await openSavedReport(page);
  await page.locator(".post .sentence").nth(1).focus();
  await pollValue(() => getTextContents(page, ".active")).toEqual([renderedSentences[1]]);
});

test("markup in a post, a reply, an id or a file name is inert", async () => {
  const [markup] = INJECTION_STRINGS;
  const text = [...INJECTION_STRINGS, "![x](x.png) [y](y.html) <data:text/html,z>"].join("\n\n");
  const comments = INJECTION_STRINGS.map((id) => ({
    id,
    author: id,
    text,
    parent: id === markup ? undefined : markup,
  }));
  const page = await openPage();
  const expectMarkupEscaped = async () => {
    await page.locator(".post .link").first().click();
    await clickButton(page, "Heat map");
    await page.locator("dialog .cell").first().hover();
    await page.keyboard.press("Escape");
    expect(await page.locator(".post-title").textContent()).toBe(markup);
    expect(await page.locator("main :is(a, img, script:not([type]))").count()).toBe(0);
    expect(await page.evaluate(() => "ran" in window)).toBe(false);
  };
  await dropFile(
    page,
    "<img src=x>.json",
    JSON.stringify({
      id: markup,
      title: markup,
      text,
      comments: [{ text: example.comments[1].text + markup, parent: markup }, ...comments],
    }),
  );
  await expectMarkupEscaped();
  await openSavedReport(page);
  await expectMarkupEscaped();
});
