import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import type { DiscussionView } from "../../../src/report/view.ts";
import {
  chooseFile,
  clickButton,
  example,
  FAILED_REQUEST,
  openPage,
  openSavedReport,
  PHONE,
} from "../../support/web-page.ts";

async function expectAccessible(page: Page) {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"], preload: false })
    .analyze();
  const seriousViolations = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(seriousViolations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

/** Gives the view every badge and mark at once. */
function addWarnings(view: DiscussionView) {
  view.flags = ["unreadable-post"];
  for (const reply of view.replies) {
    const ignored = [{ reason: "quote", start: 0, end: 20 }];
    Object.assign(reply, { flags: ["off-topic"], percentile: 50, tieMargin: 100, ignored });
  }
}

test.each([
  ["desktop", "light", {}],
  ["phone", "dark", { ...PHONE, viewport: { width: 360, height: 740 } }],
] as const)("every screen is accessible and fits on a %s in the %s theme", async (_, colorScheme, device) => {
  const page = await openPage({ ...device, colorScheme, patchView: addWarnings, expectedError: FAILED_REQUEST });
  await expectAccessible(page);
  await clickButton(page, "Start from an example");
  await clickButton(page, "Remove Draft 2");
  for (const summary of ["1 removed draft", "What moves the score"]) await page.getByText(summary).click();
  await expectAccessible(page);
  for (const dialogName of ["Heat map", "Saved posts"]) {
    await clickButton(page, dialogName);
    await expectAccessible(page);
    await clickButton(page, "Close");
  }
  await chooseFile(page, "rows.csv", "aaa,bbb\nx,y\n");
  await page.locator("form").waitFor();
  await expectAccessible(page);
  await clickButton(page, "Cancel");
  const text = "# A heading\n\n> A quote.\n\n1. An [item](x).\n\n|a|b|\n|-|-|\n|c|d|\n\n    code";
  const thread = { ...example, text, comments: example.comments.slice(2, 5) };
  await chooseFile(page, "two.jsonl", `${JSON.stringify(thread)}\n{"text": "Another post."}\n{`);
  await page.locator(".item").first().waitFor();
  await expectAccessible(page);
  await page.locator(".item").first().click();
  await page.locator(".reply:not([open]) > summary").click();
  await page.locator(".reply .sentence").first().focus();
  await expectAccessible(page);
  await openSavedReport(page);
  await expectAccessible(page);
});
