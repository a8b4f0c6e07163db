import { describe, expect, test } from "vitest";
import { resolveStudySettings } from "../../src/study/settings.ts";
import { splitPeriods } from "../../src/study/splits.ts";
import { analyzeTopics, assignTopics } from "../../src/study/topics.ts";
import { range, sum } from "../../src/utils/arrays.ts";
import { silentReporter } from "../../src/utils/reporter.ts";
import { findTrueTopic, generateSmallThreads, MALLEABLE_TOPIC_COUNT } from "../support/synthetic-threads.ts";

const createDatedDiscussions = (...dates) =>
  dates.map((date, postId) => ({ postId, created: date && Date.parse(date) / 1000 }));

describe("periods", () => {
  test("the test period starts at midnight UTC on 8 May 2015, or on the given date", () => {
    const discussions = createDatedDiscussions("2014-01-01", "2015-05-07T23:59:59Z", "2015-05-08");
    expect(splitPeriods(discussions, undefined, 0)).toMatchObject({ method: "date", isTest: [false, false, true] });
    expect(splitPeriods(discussions, "2015-01-01", 0).isTest).toEqual([false, true, true]);
  });

  test("if the default date is out of range, the latest 20% of discussions are the test period", () => {
    const { isTest, description } = splitPeriods(
      createDatedDiscussions("2021", "2024", "2020", "2022", "2023"),
      undefined,
      0,
    );
    expect(isTest).toEqual([false, true, false, false, false]);
    expect(description).toContain("the latest 20%");
  });

  test("without dates, the split follows meta.split if present, and is otherwise random", () => {
    const discussions = ["train", "heldout"].map((split) => ({ meta: { split } }));
    expect(splitPeriods(discussions, undefined, 0).isTest).toEqual([false, true]);
    const [split, sameSeedSplit, otherSeedSplit] = [0, 0, 1].map((seed) =>
      splitPeriods(
        range(50).map((postId) => ({ postId })),
        undefined,
        seed,
      ),
    );
    expect(split.description).toContain("at random by discussion");
    expect(split.isTest.filter(Boolean)).toHaveLength(10);
    expect(sameSeedSplit).toEqual(split);
    expect(otherSeedSplit).not.toEqual(split);
  });

  test("an explicit date that cannot split the corpus is rejected", () => {
    expect(() => splitPeriods(createDatedDiscussions("2020", "2021"), "2030-01-01", 0)).toThrow(
      "Every discussion is from before 2030-01-01",
    );
    expect(() => splitPeriods(createDatedDiscussions("2020", undefined, "2022"), "2021-01-01", 0)).toThrow(
      "1 of the discussions have no date",
    );
  });
});

test("a document is assigned to the topic with the highest z-score, not the highest probability", () => {
  const probabilities = [
    [0.6, 0.3, 0.1],
    [0.8, 0.1, 0.1],
    [0.7, 0.2, 0.1],
  ].map((row) => Float64Array.from(row));
  expect(assignTopics(probabilities, [0, 1, 2]).slice(0, 2)).toEqual([1, 0]);
});

describe("topics", async () => {
  const threads = generateSmallThreads(1200).map((thread) => {
    const answers = thread.comments.filter(({ author }) => author === thread.author);
    const labels = new Map(answers.map(({ parent, text }) => [parent, text.startsWith("∆")]));
    return { ...thread, comments: thread.comments.map((comment) => ({ ...comment, delta: labels.get(comment.id) })) };
  });
  const settings = resolveStudySettings({ quick: true }).topics;
  const analysis = await analyzeTopics(threads, settings, silentReporter);

  test("the true topics are recovered, and the malleable topics are in-domain", () => {
    expect(new Set(analysis.topics.map(findTrueTopic)).size).toBe(20);
    expect(
      analysis.topics
        .filter(({ inDomain }) => inDomain)
        .map(findTrueTopic)
        .sort(),
    ).toEqual(range(MALLEABLE_TOPIC_COUNT));
    const correctAssignments = analysis.assignments.filter(
      ({ topic }, index) => findTrueTopic(analysis.topics[topic - 1]) === threads[index].topic,
    );
    expect(correctAssignments.length / threads.length).toBeGreaterThan(0.95);
  });

  test("10% of each in-domain topic is held out for validation, and cross-domain topics are used only for testing", () => {
    for (const [topic, members] of Map.groupBy(analysis.assignments, ({ topic }) => topic)) {
      const countSplit = (split) => members.filter(({ part }) => part === split).length;
      const { inDomain, training, test } = analysis.topics[topic - 1];
      const validationCount = Math.round(training / 10);
      expect(["train", "validation", "inDomain", "crossDomain"].map(countSplit)).toEqual(
        inDomain ? [training - validationCount, validationCount, test, 0] : [0, 0, 0, test],
      );
    }
  });

  test("test labels do not affect the topics or the splits", async () => {
    const relabelledThreads = threads.map((thread, index) =>
      analysis.assignments[index].part?.endsWith("Domain")
        ? { ...thread, comments: thread.comments.map((comment) => ({ ...comment, delta: true })) }
        : thread,
    );
    expect(await analyzeTopics(relabelledThreads, settings, silentReporter)).toMatchObject({
      topics: analysis.topics,
      assignments: analysis.assignments,
    });
  });

  test.each([
    ["a date", (thread) => thread.created],
    ["recency", (thread) => thread.created + 10 * 365 * 86_400],
    ["a random sample", () => undefined],
  ])("copies of a post share a split when %s defines the test period", async (_, getCreationTime) => {
    const originals = threads.filter((_, index) => index % 4 === 0);
    // Each copy has the date and comments of an unrelated thread, and repeats either the title or the text.
    const copies = originals.map(({ title, text }, index) => ({
      ...originals[(index + 11) % originals.length],
      id: `copy${index}`,
      ...(index % 2 ? { title: title.toUpperCase(), text: `Again: ${text}` } : { title: `${title} Again.`, text }),
    }));
    const unlabelled = { ...threads[1], comments: [] };
    const corpus = [...originals, ...copies, unlabelled].map((thread) => ({
      ...thread,
      created: getCreationTime(thread),
    }));
    const { assignments, table1, unused } = await analyzeTopics(corpus, { ...settings, topics: 6 }, silentReporter);

    for (const index of originals.keys()) {
      const parts = [index, originals.length + index].flatMap((copyIndex) => assignments[copyIndex].part ?? []);
      expect(new Set(parts).size).toBeLessThanOrEqual(1);
    }
    for (const { discussions } of Object.values(table1)) expect(discussions).toBeGreaterThan(0);
    expect(unused.duplicate.discussions > 0).toBe(corpus[0].created !== undefined);
    expect(assignments.at(-1)).toMatchObject({ part: null, unused: "unlabelled" });
    expect(sum(Object.values({ ...table1, ...unused }).map(({ discussions }) => discussions))).toBe(corpus.length);
  });

  test("with too few discussions, topics are skipped with a reason", async () => {
    const result = await analyzeTopics(threads.slice(-200), settings, silentReporter);
    expect(result).toMatchObject({
      topics: null,
      reason: expect.stringContaining("200 are needed"),
      table1: { crossDomain: { pairs: 0 } },
    });
  });
});
