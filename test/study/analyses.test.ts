import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readAddressedLabels, validateLabelIds } from "../../src/study/addressed-labels.ts";
import { analyzeInteractions, createTopicVectorizer } from "../../src/study/interactions.ts";
import { analyzeVulnerability } from "../../src/study/vulnerability.ts";
import { range } from "../../src/utils/arrays.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

const directory = createTemporaryDirectory();
const POST_SENTENCES = ["Cats purr.", "Taxes hurt.", "Nothing else."];
const REPLY_SENTENCES = ["Do cats purr?", "Taxes hurt.", ...range(8).map((index) => `Filler ${index}.`)];

const discussions = range(30).map((index) => ({
  id: `p${index}`,
  text: "",
  comments: [
    { id: "late", text: "2", delta: true, created: 9 },
    { id: "won", text: index === 0 ? "1" : "0", delta: true, created: 2 },
    { id: "lost", text: index === 0 ? "0" : "1", delta: false, created: 1 },
  ],
}));

/**
 * A stub model. A comment's text lists the indices of the post sentences that it quotes. Dimension 0 of the embedding
 * is 1 for the reply's question, and dimension 1 is 1 for sentences with equal indices, which have the same topic.
 */
const inspector = {
  inspectDiscussion: async ({ comments }, replyIds) => ({
    postSentences: POST_SENTENCES,
    attention: [0.6, 0.3, 0.1],
    replies: replyIds.map((id) => ({
      id,
      sentences: REPLY_SENTENCES.map((text) => ({ text, quoted: false })),
      quotedIndices: Array.from(comments.find((comment) => comment.id === id).text, Number),
      embeddings: POST_SENTENCES.map((_, i) => REPLY_SENTENCES.map((_, j) => [Number(j === 0), Number(i === j)])),
    })),
  }),
};

function parseLabels(csvText) {
  const path = join(directory, "labels.csv");
  writeFileSync(path, csvText);
  return readAddressedLabels(path);
}

describe("RQ2", () => {
  test("compares the attention on the sentences that each post's earliest winner and loser quote", async () => {
    const result = await analyzeVulnerability(discussions, inspector);
    expect(result).toMatchObject({
      source: "quotes",
      winners: expect.closeTo(0.59),
      losers: expect.closeTo(0.31),
      tTest: { pairs: 30, t: expect.closeTo(14) },
    });
    expect(result.bad.map(({ discussion }) => discussion)).toEqual(["p0"]);
    expect(result.good[0].winner).toMatchObject({ comment: "won", addresses: [0] });
  });

  test("skips earlier replies that quote nothing", async () => {
    const earlierComments = [true, false].map((delta) => ({ id: `${delta}`, text: "", delta, created: 0 }));
    const extendedDiscussions = discussions.map((discussion) => ({
      ...discussion,
      comments: [...earlierComments, ...discussion.comments],
    }));
    expect(await analyzeVulnerability(extendedDiscussions, inspector)).toEqual(
      await analyzeVulnerability(discussions, inspector),
    );
  });

  test.each([
    [4, 26],
    [30, 0],
  ])("%i test posts are joined by %i unused ones, for the paper's sample size", async (testPostCount, unusedPosts) => {
    expect(
      await analyzeVulnerability(discussions.slice(0, testPostCount), inspector, undefined, discussions),
    ).toMatchObject({ unusedPosts, tTest: { pairs: 30 } });
  });

  test("labels override quotes, and may have a BOM, a title line, semicolons and CRLF line endings", async () => {
    const rows = range(10).map((index) => `p${index};late;${index ? "1, 2" : 2}\r\n\r\np${index};lost;0\r\n`);
    const labels = await parseLabels(`\ufeffOur labels\r\nDiscussion;Comment;Sentences\r\n${rows.join("")}`);
    validateLabelIds(labels, discussions);
    expect(await analyzeVulnerability(discussions, inspector, labels)).toMatchObject({
      source: "labels",
      winners: expect.closeTo(0.19),
      losers: expect.closeTo(0.6),
    });
  });

  test.each([
    ["a,b\n1,2", "must be a CSV file with the columns"],
    ["discussion,comment,sentences\np1,won,first", "line 2: sentences must be a list of non-negative integers"],
    ["discussion,comment,sentences\np99,won,1", 'line 2: "p99" is not a test discussion'],
    ["discussion,comment,sentences\np1,none,1", 'line 2: p1 has no reply "none"'],
    [
      "discussion,comment,sentences\np1,lost,1\np1,won,3",
      "line 3: sentence index 3 is out of range. Use an index from 0 to 2",
    ],
  ])("an invalid labels file is rejected: %j", async (csvText, expectedMessage) => {
    const runAnalysis = async () => {
      const labels = await parseLabels(csvText);
      validateLabelIds(labels, discussions);
      await analyzeVulnerability(discussions, inspector, labels);
    };
    await expect(runAnalysis()).rejects.toThrow(expectedMessage);
  });

  test("with too few posts, the t-test is skipped with a reason", async () => {
    expect(await analyzeVulnerability(discussions.slice(0, 4), inspector)).toMatchObject({
      tTest: null,
      tTestReason: expect.stringContaining(": 4, where 10"),
      good: { length: 3 },
    });
  });
});

describe("RQ3", () => {
  const topicWords = [
    ["cats", "purr"],
    ["taxes", "hurt"],
  ];

  test("a sentence's topic vector is its normalized count of each topic's words", () => {
    const vectorizeSentence = createTopicVectorizer(topicWords);
    expect(vectorizeSentence("Cats, cats, CATS: taxes hurt, taxes hurt.")).toEqual([0.6, 0.8]);
    expect(vectorizeSentence("Nothing.")).toBeNull();
  });

  test("identifies the dimension that detects questions and the dimension that correlates with topic similarity", async () => {
    const { dimensions, ...totals } = await analyzeInteractions(discussions, inspector, topicWords, 0);
    expect(totals).toEqual({ posts: 30, pairs: 2700, questions: 0.1, pairsWithSimilarity: 360 });
    expect(dimensions[0]).toMatchObject({
      top: { length: 150 },
      questions: 1,
      distinctReplySentences: 1,
      correlation: { r: expect.closeTo(0) },
    });
    expect(dimensions[1].correlation.r).toBeCloseTo(1);
  });

  test("reports the reason if topic words are unavailable or there are too few pairs", async () => {
    const { dimensions } = await analyzeInteractions(discussions, inspector, { reason: "No topics." }, 0);
    expect(dimensions[0]).toMatchObject({ correlation: null, correlationReason: "No topics." });
    expect(await analyzeInteractions(discussions.slice(0, 2), inspector, topicWords, 0)).toHaveProperty("reason");
  });
});
