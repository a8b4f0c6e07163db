import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  chooseFile,
  clickButton,
  directory,
  dropFile,
  example,
  FAILED_REQUEST,
  getTextContents,
  openPage,
  pollValue,
} from "../../support/web-page.ts";

test("a dropped directory is read as one corpus", async () => {
  const corpusDirectory = join(directory, "corpus");
  mkdirSync(corpusDirectory);
  const post = { id: "p", title: "CMV: Cats are best", selftext: "They are quiet.", author: "holder" };
  const comment = { id: "c", link_id: "t3_p", parent_id: "t3_p", body: "Mine howls.", author: "challenger" };
  writeFileSync(join(corpusDirectory, "submissions.jsonl"), JSON.stringify(post));
  writeFileSync(join(corpusDirectory, "comments.jsonl"), JSON.stringify(comment));
  writeFileSync(join(corpusDirectory, "README.md"), "Two records.");
  const page = await openPage();
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [corpusDirectory], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const)
    await session.send("Input.dispatchDragEvent", { type, x: 200, y: 120, data });
  await pollValue(() => getTextContents(page, ".card .sentence")).toEqual([post.title, post.selftext, comment.body]);
});

test("a CSV file with an empty cell opens without that row, and says so", async () => {
  const page = await openPage();
  await clickButton(page, "Browse");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), clickButton(page, "Choose a file")]);
  const buffer = Buffer.from("post,reply\nCats are best.,Mine howls.\nTea is best.,\nRain is good.,It floods.\n");
  await chooser.setFiles({ name: "rows.csv", mimeType: "text/csv", buffer });
  await pollValue(() => getTextContents(page, ".item-title")).toEqual(["Cats are best.", "Rain is good."]);
  expect(await page.locator(".notice").textContent()).toMatch(/malformed records: 1\b.*rows\.csv, line 3/);
});

test.each([
  [
    "A post and one reply to it",
    "aaa,bbb,ccc\nCats are best.,Mine howls.,1\n",
    { post: "aaa", reply: "bbb", label: "ccc" },
  ],
  [
    "One post or one comment of a thread",
    "aaa,bbb,ccc,ddd\np,,Cats are best.,\nc,p,Mine howls.,1\n",
    { id: "aaa", parent: "bbb", text: "ccc", label: "ddd" },
  ],
])("unknown columns can be mapped where each row is: %s", async (rowKind, content, columns) => {
  const page = await openPage({ expectedError: FAILED_REQUEST });
  await chooseFile(page, "rows.csv", content);
  await page.getByLabel(rowKind).check();
  expect(await page.getByRole("alert").textContent()).not.toContain("--");
  for (const [role, name] of Object.entries(columns)) await page.locator(`select[name=${role}]`).selectOption(name);
  await clickButton(page, "Open");
  await pollValue(() => getTextContents(page, ".card .sentence")).toEqual(["Cats are best.", "Mine howls."]);
  expect(await page.locator(".delta-badge").count()).toBe(1);
});

test("an unreadable file gets an error that names no command-line flag and no encoding", async () => {
  const page = await openPage({ expectedError: FAILED_REQUEST });
  for (const [name, content, expectedText] of [
    [
      "picture.png",
      Buffer.from("89504e470d0a1a0a0000000d49484452fffe", "hex"),
      "picture.png is not a supported format",
    ],
    ["essay.txt", "Some prose.\nMore prose.", "essay.txt"],
    ["truncated.jsonl", JSON.stringify(example).slice(0, 200), "truncated.jsonl"],
    ["big.csv", Buffer.alloc(2 ** 23 + 1), "at most 8 MB"],
  ] as const) {
    await chooseFile(page, name, content);
    await pollValue(() => getTextContents(page, "[role=alert]")).toEqual([expect.stringContaining(expectedText)]);
    expect(await page.getByRole("alert").textContent()).not.toMatch(/--\w|UTF-8/);
  }
});

test("during an upload there is nothing to save, and Cancel returns to the open thread", async () => {
  const page = await openPage();
  await dropFile(page, "first.json", JSON.stringify(example));
  await page.locator(".post-title").waitFor();
  await page.route("**/api/read?*", () => {});
  await dropFile(page, "second.json", JSON.stringify({ text: "Another post." }));
  await page.getByText("Opening second.json…").waitFor();
  expect(await page.getByRole("button", { name: "Save report" }).isDisabled()).toBe(true);
  await clickButton(page, "Cancel");
  expect(await page.locator(".post-title").textContent()).toBe(example.title);
});
