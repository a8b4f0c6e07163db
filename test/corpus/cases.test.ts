// Files as scrapers, data frames and spreadsheets write them. expected.json has the right result for each.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { segmentComment } from "../../src/corpus/segmentation.ts";
import { REPOSITORY_ROOT } from "../support/cli.ts";
import { readAll } from "./support.ts";

const CASES_DIRECTORY = join(REPOSITORY_ROOT, "test/fixtures/cases");
const EXPECTED = JSON.parse(readFileSync(join(CASES_DIRECTORY, "expected.json"), "utf8"));
/** The cause that each refusal must name. */
const EXPECTED_ERRORS = {
  "own-export.csv": "comments but none of their posts",
  "two-reply-columns.csv": /"comment" and "answer" could be the reply/,
};

test.each(Object.keys(EXPECTED_ERRORS))("%s is refused with its cause", async (name) => {
  expect(EXPECTED[name].errorAllowed).toBe(true);
  await expect(readAll(join(CASES_DIRECTORY, name))).rejects.toThrow(EXPECTED_ERRORS[name]);
});

test.each(Object.keys(EXPECTED).filter((name) => !(name in EXPECTED_ERRORS)))("%s is read correctly", async (name) => {
  const {
    discussions: discussionCount,
    labels = {},
    parents = {},
    present = [],
    absent = [],
    contains = {},
    sentences = {},
  } = EXPECTED[name];
  const discussions = await readAll(join(CASES_DIRECTORY, name));
  expect(discussions).toHaveLength(discussionCount);
  const commentsById = new Map(discussions.flatMap(({ comments }) => comments).map((comment) => [comment.id, comment]));
  expect([...commentsById.keys()]).toEqual(
    expect.arrayContaining([...present, ...Object.keys({ ...labels, ...contains })]),
  );
  expect(absent.filter((id) => commentsById.has(id))).toEqual([]);
  for (const [id, label] of Object.entries(labels)) expect(commentsById.get(id).delta ?? null, id).toBe(label);
  for (const [id, parent] of Object.entries(parents)) expect(commentsById.get(id).parent, id).toBe(parent);
  const listSentences = (id) => segmentComment(commentsById.get(id).text).map(({ text }) => text);
  for (const [id, text] of Object.entries(contains)) expect(listSentences(id).join(" "), id).toContain(text);
  for (const [id, texts] of Object.entries(sentences))
    expect(listSentences(id), id).toEqual(expect.arrayContaining(texts));
});
