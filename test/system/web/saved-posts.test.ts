import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  clickButton,
  example,
  getDraftEditor,
  getTextContents,
  openPage,
  pollValue,
  serverUrl,
  waitUntilScored,
} from "../../support/web-page.ts";

const getEditorValues = (page: Page, selector = "textarea") =>
  page.locator(selector).evaluateAll((editors: HTMLTextAreaElement[]) => editors.map(({ value }) => value));
const pollDrafts = (page: Page) => pollValue(() => getEditorValues(page, ".draft textarea"));

/** Opens the page with a post in the format of version 0.1.0. */
function openPageWithDrafts(...texts: string[]) {
  const drafts = texts.map((text, index) => ({ id: `Draft ${index + 1}`, text }));
  const value = JSON.stringify({ title: "CMV: Cats", text: "They are quiet.", drafts });
  return openPage({ storedItems: { "viewshift.desk": value } });
}

async function openSavedPost(page: Page, title: string) {
  await clickButton(page, "Saved posts");
  await page.locator("dialog button.item", { hasText: title }).click();
}

test("a post and drafts stored by version 0.1.0 are loaded, and edits are stored in the same item", async () => {
  const page = await openPageWithDrafts("Mine howls.", "");
  expect(await getEditorValues(page)).toEqual(["CMV: Cats", "They are quiet.", "Mine howls.", ""]);
  await clickButton(page, "Remove Draft 2");
  await clickButton(page, "Add a draft");
  expect(await page.evaluate(() => JSON.parse(localStorage.getItem("viewshift.desk")))).toMatchObject({
    title: "CMV: Cats",
    text: "They are quiet.",
    drafts: [{ id: "Draft 1", text: "Mine howls." }, { isRemoved: true }, { id: "Draft 3", text: "" }],
  });
});

test("a double-click removes one draft, and every removal can be undone or restored later", async () => {
  const page = await openPageWithDrafts("One.", "Two.", "Three.");
  await waitUntilScored(page);
  await page.getByLabel("Remove Draft 1").dblclick({ delay: 50 });
  expect(await getEditorValues(page, ".draft textarea")).toEqual(["Two.", "Three."]);
  await clickButton(page, "Remove Draft 2");
  await page.reload();
  await page.getByRole("button", { name: "Undo" }).dblclick();
  await pollDrafts(page).toEqual(["One.", "Two.", "Three."]);

  await clickButton(page, "Redo");
  await getDraftEditor(page, 3).fill("Three, edited.");
  await page.getByText("1 removed draft").click();
  await clickButton(page, "Restore Draft 1");
  await pollDrafts(page).toEqual(["One.", "Two.", "Three, edited."]);
  expect(await page.locator(":focus").getAttribute("name")).toBe("Draft 1");
});

test("a double-click on Example, and typing after it, keep the user's post and drafts", async () => {
  const page = await openPageWithDrafts("Mine howls.");
  await page.getByRole("button", { name: "Example" }).dblclick({ delay: 100 });
  await getDraftEditor(page, 2).press("x");
  await page.reload();
  expect(await page.getByLabel("Title of the post").inputValue()).toBe(example.title);
  await clickButton(page, "Saved posts");
  expect(await getTextContents(page, "dialog .item-title")).toEqual([example.title, "CMV: Cats"]);
  await clickButton(page, "Close");
  for (const buttonName of ["Undo", "Undo"]) await clickButton(page, buttonName);
  await pollValue(() => getEditorValues(page)).toEqual(["CMV: Cats", "They are quiet.", "Mine howls."]);
  await openSavedPost(page, example.title);
  await pollDrafts(page).toEqual(example.comments.slice(0, 2).map(({ text }) => text));
});

test("Undo reaches every earlier text, including one that was undone and typed over", async () => {
  const page = await openPageWithDrafts("First.");
  // Keystrokes are grouped by time, which must not depend on the machine's load.
  await page.evaluate(() => Object.assign(Date, { now: () => 0 }));
  await getDraftEditor(page, 1).press("ControlOrMeta+End");
  await page.keyboard.type(" More.");
  await page.keyboard.press("ControlOrMeta+z");
  await pollDrafts(page).toEqual(["First."]);
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.press("x");
  for (const expected of ["First.", "First. More.", "First."]) {
    await page.keyboard.press("ControlOrMeta+z");
    await pollDrafts(page).toEqual([expected]);
  }
  await page.keyboard.press("ControlOrMeta+Shift+z");
  await pollDrafts(page).toEqual(["First. More."]);
});

test("Undo in one tab keeps what was typed since in another", async () => {
  const page = await openPageWithDrafts("One.", "Two.");
  const secondTab = await page.context().newPage();
  await secondTab.goto(serverUrl);
  await getDraftEditor(page, 2).fill("From the first tab.");
  await clickButton(page, "Remove Draft 1");
  await pollDrafts(secondTab).toEqual(["From the first tab."]);
  await getDraftEditor(secondTab, 2).fill("From the second tab.");
  await pollDrafts(page).toEqual(["From the second tab."]);
  await clickButton(page, "Undo");
  await pollDrafts(secondTab).toEqual(["One.", "From the second tab."]);
  await clickButton(page, "Undo");
  await pollDrafts(secondTab).toEqual(["One.", "From the second tab.", "Two."]);
  expect(await page.locator(".notice").textContent()).toContain("edited in another tab");
});

test("a removed post can be restored until it is erased, which leaves no copy", async () => {
  const page = await openPageWithDrafts("Mine howls.");
  await getDraftEditor(page, 1).fill("Mine howls all night.");
  await clickButton(page, "Saved posts");
  for (const name of ["Remove CMV: Cats", "Restore CMV: Cats", "Close"]) await clickButton(page, name);
  await openSavedPost(page, "CMV: Cats");
  await pollDrafts(page).toEqual(["Mine howls all night."]);
  page.once("dialog", (dialog) => dialog.accept());
  for (const name of ["Saved posts", "Remove CMV: Cats", "Erase removed posts"]) await clickButton(page, name);
  await page.reload();
  expect(await getEditorValues(page)).toEqual(["", "", ""]);
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain("howls");
});

test("when local storage is full, the page keeps the text and says that it is not saved", async () => {
  const page = await openPageWithDrafts("One.");
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("Full", "QuotaExceededError");
    };
  });
  await getDraftEditor(page, 1).fill("Unsaved.");
  await clickButton(page, "New post");
  await openSavedPost(page, "CMV: Cats");
  await pollDrafts(page).toEqual(["Unsaved."]);
  expect(await page.getByRole("alert").textContent()).toContain("will not keep");
});
