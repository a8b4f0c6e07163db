// Helpers for the browser tests of the web page.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { DiscussionView } from "../../src/report/view.ts";
import { launchChromium } from "./browser.ts";
import { createTemporaryDirectory, REPOSITORY_ROOT, startViewshift } from "./cli.ts";

export const example = JSON.parse(readFileSync(join(REPOSITORY_ROOT, "examples/discussion.jsonl"), "utf8"));
export const PHONE = { viewport: { width: 390, height: 740 }, hasTouch: true };
const DESKTOP_VIEWPORT = { width: 1280, height: 900 };
/** The console error of a request that fails or gets an error status. */
export const FAILED_REQUEST = /Failed to load resource/;

// Vitest loads this module anew for each test file, so each file has its own server and browser.
export const directory = createTemporaryDirectory();
export const server = startViewshift(["serve", "--port", "0", "--threads", "2"]);
export let serverUrl: string;
let browser: Browser;

beforeAll(async () => {
  const [output, chromium] = await Promise.all([once(server.stdout, "data"), launchChromium()]);
  serverUrl = String(output).trim();
  browser = chromium;
});
afterAll(async () => {
  await browser?.close();
  server.kill();
});

interface PageOptions extends Pick<BrowserContextOptions, "viewport" | "hasTouch" | "colorScheme"> {
  expectedError?: RegExp;
  /** The initial content of local storage. */
  storedItems?: Record<string, string>;
  /** Edits each response of /api/view in place, so that a test does not depend on the bundled model's weights. */
  patchView?(view: DiscussionView): void;
}

/** Tests reuse a page, because creating a browser context takes as long as a typical test. */
const pagesByTouch = new Map<boolean, Promise<Page>>();
let errors: string[] = [];

async function createPage(hasTouch: boolean) {
  const context = await browser.newContext({ hasTouch });
  context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  context.on("weberror", (error) => errors.push(String(error.error())));
  context.on("request", (request) => {
    if (/^http/.test(request.url()) && !request.url().startsWith(serverUrl)) errors.push(request.url());
  });
  return context.newPage();
}

async function resetStorage(page: Page, storedItems: Record<string, string>) {
  const blankUrl = `${serverUrl}blank`;
  await page.route(blankUrl, (route) =>
    route.fulfill({ contentType: "text/html", body: '<link rel="icon" href="data:,">' }),
  );
  await page.goto(blankUrl);
  await page.unroute(blankUrl);
  await page.evaluate(async (items) => {
    sessionStorage.clear();
    localStorage.clear();
    Object.assign(localStorage, items);
    for (const { name } of await indexedDB.databases()) indexedDB.deleteDatabase(name);
  }, storedItems);
}

/** Fails the test on an uncaught error, a console error that does not match `expectedError`, or an external request. */
export async function openPage(options: PageOptions = {}) {
  const { viewport = DESKTOP_VIEWPORT, hasTouch = false, colorScheme = "light", expectedError, patchView } = options;
  const page = await pagesByTouch.getOrInsertComputed(hasTouch, createPage);
  await resetStorage(page, options.storedItems ?? {});
  await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme }), page.mouse.move(0, 0)]);
  errors = [];
  onTestFinished(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    for (const otherPage of page.context().pages()) if (otherPage !== page) await otherPage.close();
    expect(errors.filter((error) => !expectedError?.test(error))).toEqual([]);
  });
  if (patchView) {
    await page.route("**/api/view", async (route) => {
      const view = await (await route.fetch()).json();
      patchView(view);
      await route.fulfill({ json: view });
    });
  }
  await page.goto(serverUrl);
  return page;
}

export const clickButton = (page: Page, name: string) =>
  page.getByRole("button", { name, exact: true }).first().click();
export const waitUntilScored = (page: Page) => page.locator('.write-tab[aria-busy="false"]').waitFor();
export const getTextContents = (page: Page, selector: string) => page.locator(selector).allTextContents();
export const pollValue = (getValue: () => unknown) => expect.poll(getValue, { timeout: 30_000 });
export const getDraftEditor = (page: Page, draftNumber: number) => page.getByLabel(`Text of Draft ${draftNumber}`);

export async function openPageWithExample(options: PageOptions = {}) {
  const page = await openPage(options);
  await clickButton(page, "Start from an example");
  await page.locator(".reply-details").first().waitFor();
  return page;
}

export async function fetchExplanation(discussion) {
  const headers = { "content-type": "application/json" };
  return (await fetch(`${serverUrl}api/explain`, { method: "POST", headers, body: JSON.stringify(discussion) })).json();
}

export async function dropFile(page: Page, name: string, content: string) {
  const dataTransfer = await page.evaluateHandle(
    ([name, content]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([content], name));
      return transfer;
    },
    [name, content],
  );
  await page.dispatchEvent("main", "dragover", { dataTransfer });
  await page.locator(".dragging").waitFor();
  await page.dispatchEvent("main", "drop", { dataTransfer });
}

export async function chooseFile(page: Page, name: string, content: string | Buffer) {
  await clickButton(page, "Browse");
  await page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: Buffer.from(content) });
}

/** Saves the report, opens it in `page`, and returns its file name. */
export async function openSavedReport(page: Page) {
  const [download] = await Promise.all([page.waitForEvent("download"), clickButton(page, "Save report")]);
  const path = join(directory, download.suggestedFilename());
  await download.saveAs(path);
  await page.goto(pathToFileURL(path).href);
  return download.suggestedFilename();
}

/** Whether the start and the end of `locator` are both in the viewport, and not clipped by a scroll container. */
export function isInView(locator: Locator) {
  return locator.evaluate((element) => {
    const rects = [...element.getClientRects()];
    return [rects[0], rects.at(-1)].every(({ x, y, width, height }) =>
      document.elementsFromPoint(x + width / 2, y + height / 2).includes(element),
    );
  });
}

/** Returns a point in the first line of `locator`, after scrolling it to `block`. An editor's spans are under its textarea. */
export function scrollToPoint(locator: Locator, block: ScrollLogicalPosition = "nearest") {
  return locator.evaluate((element, block) => {
    element.scrollIntoView({ block });
    const { x, y, width, height } = element.getClientRects()[0];
    return [x + width / 2, y + height / 2] as const;
  }, block);
}

export const LONG_POST = Array.from({ length: 60 }, (_, index) => `Claim number ${index} is about libraries.`).join(
  "\n\n",
);

/** Makes the first sentence of each reply address the post's last sentence, and leaves 14 others unaddressed. */
export function linkToLastSentence({ sentences, replies }: DiscussionView) {
  for (const reply of replies) {
    reply.addressed = [{ sentence: sentences.length - 1, by: [0], strength: 0.9 }];
    reply.unaddressed = Array.from({ length: 14 }, (_, index) => 4 * index + 1);
    reply.flags = [];
  }
}
