import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { segmentComment, segmentPost } from "../../src/corpus/segmentation.ts";
import {
  BOT_CONFIRMATION,
  createDumpInput,
  createJsonLinesInput,
  createThread,
  FOOTER,
  getLabels,
  POST,
  readAll,
  readWithStatistics,
  SAMPLE_THREAD,
  threadArbitrary,
  toRedditRecords,
} from "./support.ts";

const readThread = (thread, options = {}) => readAll(createDumpInput(thread), options);
const readLabels = async (thread, options = {}) => getLabels(await readThread(thread, options));

const CONFIRMATION = "Confirmed: 1 delta awarded to /u/ann.";
const PAPER_RULE = { deltaTarget: "lastRead" } as const;

describe("a delta", () => {
  test.each([
    ["∆", true],
    ["Fine Δ", true],
    ["!DELTA then", true],
    ["&#8710;", true],
    ["&#x394;", true],
    ["&Delta;", true],
    ["Hm.\n\nEdit: ∆", true],
    ["No delta.", false],
    ["> Give me a ∆\n\nNo.", false],
    ["Type `!delta` for that.", false],
    ["Like so:\n\n    ∆", false],
  ])("in %j, without the bot: %s", async (text, delta) => {
    expect(await readLabels(createThread(["c1", "", "ann"], ["c2", "c1", "op", text]))).toEqual({ c1: delta });
  });

  test.each([
    [["Confirmed - 1 delta awarded to /u/ann"], true],
    [["The moderators have confirmed that this counts. 1 delta awarded to /u/ann."], true],
    [["The moderators have confirmed that this is misuse. It has been removed from our records."], false],
    [["This delta has been rejected. It is too short."], false],
    [["This delta is currently disallowed as it is too short."], false],
    [["The moderators have confirmed that this counts.\n\n1 delta awarded to /u/ann."], true],
    [["You have already awarded /u/ann a delta."], true],
    [[CONFIRMATION, "This delta has been rejected. You have already awarded /u/ann a delta."], true],
    [["You cannot award OP a delta."], false],
    [["This delta has been rejected.", CONFIRMATION], true],
    [
      [CONFIRMATION, "The moderators have confirmed that it was an accident. It has been removed from our records."],
      false,
    ],
  ])("follows the bot's replies %j", async (answers, delta) => {
    const botRows = answers.map((text, index) => [`b${index}`, "c2", "DeltaBot", text]);
    // The holder's text implies the opposite label.
    expect(
      await readLabels(createThread(["c1", "", "ann"], ["c2", "c1", "op", delta ? "Right." : "∆"], ...botRows)),
    ).toEqual({
      c1: delta,
    });
  });

  test("from another user, or in the bot's pinned comment, is ignored", async () => {
    const thread = createThread(
      ["c1", "", "ann"],
      ["c2", "c1", "bo", "∆"],
      ["c3", "c2", "DeltaBot", BOT_CONFIRMATION],
      ["c4", "", "DeltaBot", "/u/op (OP) has awarded 1 delta(s) in this post."],
    );
    expect(await readLabels(thread)).toEqual({});
  });

  test("in another subreddit is ignored unless relabel is set", async () => {
    expect(await readLabels({ ...SAMPLE_THREAD, subreddit: "trains" })).toEqual({});
    expect(await readLabels({ ...SAMPLE_THREAD, subreddit: "trains" }, { relabel: true })).toEqual({
      c1: false,
      c2: true,
    });
  });
});

describe("the winner", () => {
  const answeredRows = [
    ["c1", "", "cy"],
    ["c2", "c1", "op"],
  ];
  const createAward = (parent, botText = CONFIRMATION) => [
    ["award", parent, "op", "∆"],
    ["bot", "award", "DeltaBot", botText],
  ];
  test.each([
    ["is deleted", [["w", "c2", "[deleted]", "[deleted]"], ...createAward("w")], {}],
    ["is deleted, and there is no bot", [["w", "c2", "ann", "[removed]"], createAward("w")[0]], {}],
    ["is missing, so the award hangs under another user", createAward("c2"), {}],
    ["has a deleted account", [["w", "", "[deleted]"], ...createAward("w")], { w: true }],
    ["is above another user's comment", [["w", "", "Ann"], ["x", "w", "bo"], ...createAward("x")], { w: true }],
    [
      "has an underscore",
      [["w", "", "a_b"], ...createAward("w", "Confirmed: 1 delta awarded to /u/a\\_b (1∆).")],
      { w: true },
    ],
    [
      "is awarded again under the bot's rejection",
      [
        ["w", "", "ann"],
        ["h", "w", "op", "∆"],
        ["b", "h", "DeltaBot", "This delta has been rejected."],
        ...createAward("b"),
      ],
      { w: true },
    ],
  ])("%s", async (_, rows, expected) =>
    expect(await readLabels(createThread(...answeredRows, ...rows))).toEqual({ c1: false, ...expected }),
  );

  test("of an erased award counts only if the bot's total attributes it to the holder", async () => {
    const rows = [
      ["w", "", "ann"],
      ["award", "w", "[deleted]", "[removed]"],
      ["bot", "award", "DeltaBot", CONFIRMATION],
    ];
    const total = ["total", "", "DeltaBot", "/u/op (OP) has awarded 1 delta(s) in this post."];
    expect(await readLabels(createThread(...rows))).toEqual({});
    expect(await readLabels(createThread(...rows, total))).toEqual({ w: true });
  });

  test("is never another user than the one that the bot names", async () => {
    await fc.assert(
      fc.asyncProperty(threadArbitrary, async (thread) => {
        // Without delta symbols, every delta comes from a confirmation.
        const comments = thread.comments.map((comment) => ({
          ...comment,
          text: comment.text.replace(/∆|!Delta/, "No"),
        }));
        const [discussion] = await readThread({ ...thread, comments });
        for (const { author, delta } of discussion.comments) if (delta) expect(["bo", undefined]).toContain(author);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("a thread that names no subreddit", () => {
  const thread = createThread(["c1", "", "ann"], ["c2", "c1", "op", "No."]);
  test.each([
    [{ title: "[CMV] Trams" }, true],
    [{ title: "I think that trams win. CMV" }, true],
    [{ title: "Trams", permalink: "/r/ChangeMyView/comments/p1/trams/" }, true],
    [{ title: "Trams", text: `${POST.text}\n\n${FOOTER}` }, true],
    [{ title: "Trams" }, false],
    [{ title: "CMV infection in pregnancy" }, false],
    [{ permalink: "https://www.reddit.com/r/trains/comments/p1/trams/" }, false],
  ])("with %j is labelled: %s", async (fields, isLabelled) => {
    const { discussions, statistics } = await readWithStatistics(createDumpInput({ ...thread, ...fields }));
    expect(getLabels(discussions)).toEqual(isLabelled ? { c1: false } : {});
    expect(statistics.formatWarning(true) ?? "").toMatch(isLabelled ? /^$/ : /left unlabelled/);
  });
});

describe("the holder", () => {
  const createAnonymousThread = (author, extraFields) => ({
    ...createThread(["c1", "", "ann"], ["c2", "c1", author, "∆", extraFields], ["c3", "c1", "[deleted]"]),
    author: "[deleted]",
  });
  test.each(["[deleted]", "DELETED", "None", "u/[deleted]", "nan", "Deleted User"])(
    "is not identified by the name %s",
    async (author) => expect(await readLabels({ ...createAnonymousThread(author), author })).toEqual({}),
  );
  test.each(["op", "[deleted]"])("is identified by is_submitter as %s", async (author) => {
    expect(await readLabels(createAnonymousThread(author, { is_submitter: true }))).toEqual({ c1: true });
  });
  test("is matched case-insensitively", async () => {
    expect(await readLabels({ ...SAMPLE_THREAD, author: "OP" })).toEqual({ c1: false, c2: true });
  });
});

describe("reading order", () => {
  test("a late delta labels the winner's comment, or by the paper's rule the one read last", async () => {
    const thread = createThread(
      ["c1", "", "ann"],
      ["c2", "c1", "op"],
      ["c3", "", "bo"],
      ["c4", "c3", "op"],
      ["c5", "c1", "op", "∆"],
    );
    expect(await readLabels(thread)).toEqual({ c1: true, c3: false });
    expect(await readLabels(thread, PAPER_RULE)).toEqual({ c1: false, c3: true });
    expect(await readLabels(thread, { labelBy: "first" })).toEqual({ c1: false, c3: false });
  });

  test("a late delta labels the winner's comment that was read last", async () => {
    const rows = [
      ["c1", "", "ann"],
      ["c2", "c1", "op"],
      ["c3", "c2", "ann"],
      ["c4", "c3", "op"],
      ["c5", "c1", "op", "∆"],
    ];
    expect(await readLabels(createThread(...rows))).toEqual({ c1: false, c3: true });
  });

  test("excluded comments are skipped, and their replies are reparented", async () => {
    const [discussion] = await readThread(
      createThread(
        ["c1", "", "ann"],
        ["c2", "c1", "bo", "[removed]"],
        ["c3", "c2", "mod", "Sorry bo, your comment has been removed."],
        ["c4", "c3", "op", "∆"],
      ),
      PAPER_RULE,
    );
    expect(discussion.comments).toMatchObject([
      { id: "c1", delta: true },
      { id: "c4", parent: "c1" },
    ]);
  });

  /** A direct, quadratic-time implementation of Appendix B. */
  function computeExpectedLabels({ comments }) {
    const getPath = (comment) =>
      comment ? [...getPath(comments.find(({ id }) => id === comment.parent)), comment] : [];
    const isIncluded = ({ author, text }) => author !== "DeltaBot" && text !== "[deleted]";
    const findAnswer = ({ id }) => comments.findLast(({ author, parent }) => author === "DeltaBot" && parent === id);
    const replies = comments.filter(
      (comment) => comment.author === "op" && (isIncluded(comment) || findAnswer(comment)?.text === BOT_CONFIRMATION),
    );
    const sequence = [...new Set(replies.flatMap(getPath))].filter(
      (comment) => isIncluded(comment) || replies.includes(comment),
    );
    const expected = {};
    for (const reply of replies) {
      const target = sequence.slice(0, sequence.indexOf(reply)).findLast(({ author }) => author !== "op");
      const answer = findAnswer(reply);
      if (target)
        expected[target.id] ||= answer ? answer.text === BOT_CONFIRMATION : ["Yes ∆", "!Delta"].includes(reply.text);
    }
    return expected;
  }

  test("by the paper's rule matches the reference implementation on any thread", async () => {
    await fc.assert(
      fc.property(
        threadArbitrary,
        async (thread) => void expect(await readLabels(thread, PAPER_RULE)).toEqual(computeExpectedLabels(thread)),
      ),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("exclusions", () => {
  const REDACT_STATEMENT = "*This post was mass deleted and anonymized with [Redact](https://redact.dev/home)*";
  test.each([
    ["Sorry, u/bo – your comment has been removed for breaking Rule 5:\n\n> Be relevant.", true],
    ["u/bo, your comment has been removed:\n\n> Be polite.", true],
    ["Your submission has been removed for breaking Rule B.", true],
    ["[ Removed by Reddit in response to a copyright notice. ]", true],
    ["\\[removed\\]", true],
    [`lantern gravel ad hoc\n\n ${REDACT_STATEMENT}`, true],
    ["lantern gravel This post was mass deleted and anonymized with Redact", true],
    ["lantern gravel\n\n*This post was mass deleted and anonymized with* [*Redact*](https://redact.dev/home)", true],
    ["Suppose that your post has been removed. Would you call that censorship?", false],
    ["Your post has been removed, but I will answer anyway.", false],
    ["> Sorry bo, your comment has been removed:\n\nThat is what they told me.", false],
    [`> ${REDACT_STATEMENT}\n\nHalf of the old threads look like this.`, false],
    ["I wipe my history with [Redact](https://redact.dev)", false],
    ["[Removed by Reddit] is all that we would see, and [that matters]", false],
  ])("the comment %j is dropped: %s", async (text, isDropped) => {
    const [{ comments }] = await readThread(createThread(["c1", "", "ann", text]));
    expect(comments).toHaveLength(isDropped ? 0 : 1);
  });

  test.each(["Too short.", `Too short.\n\n${FOOTER}`, "[deleted]"])(
    "%j is dropped for training and retained for scoring",
    async (text) => {
      expect(await readThread({ ...SAMPLE_THREAD, text })).toEqual([]);
      expect(await readThread({ ...SAMPLE_THREAD, text }, { purpose: "score" })).toMatchObject([{ text }]);
    },
  );

  test("edits are stripped unless keepEdits is set", async () => {
    const thread = { ...SAMPLE_THREAD, text: `${POST.text}\n\nEdit: thanks\n\n${FOOTER}` };
    expect(await readThread(thread)).toMatchObject([{ text: POST.text }]);
    expect(await readThread(thread, { keepEdits: true })).toMatchObject([{ text: `${POST.text}\n\nEdit: thanks` }]);
  });

  test("deferEditRemoval retains edits in the texts and does not change the sentences", async () => {
    const thread = {
      ...createThread(["c1", "", "ann", "No.\n\nEdit: thanks"], ["c2", "", "bo", "[deleted]\n\nEdit: bye"]),
      text: `${POST.text}\n\n${FOOTER}`,
    };
    const segmentDiscussion = (discussion) => [
      segmentPost(discussion),
      ...discussion.comments.map(({ text }) => segmentComment(text)),
    ];
    const [stripped] = await readThread(thread);
    const [deferred] = await readThread(thread, { deferEditRemoval: true });
    expect(deferred).toMatchObject({ text: thread.text, comments: [{ text: thread.comments[0].text }] });
    expect(segmentDiscussion(deferred)).toEqual(segmentDiscussion(stripped));
    expect(await readThread({ ...SAMPLE_THREAD, text: `Too short.\n\n${FOOTER}` }, { deferEditRemoval: true })).toEqual(
      [],
    );
  });

  test("orphans and cycles are counted, and every comment is either kept or dropped", async () => {
    const unreachable = createThread(
      ["x", "y", "ann"],
      ["y", "x", "op"],
      ["s", "s", "bo"],
      ["o", "lost", "bo"],
    ).comments;
    const records = toRedditRecords({ ...SAMPLE_THREAD, comments: [...SAMPLE_THREAD.comments, ...unreachable] });
    const { statistics } = await readWithStatistics(
      createJsonLinesInput([...records, records[1], { ...records[1], link_id: "t3_other" }]),
    );
    expect(Object.fromEntries(statistics.dropCounts)).toEqual({
      "bots' comments": 1,
      "comments whose parent is missing": 4,
      "comments whose post is missing": 1,
      "repeated comments": 1,
    });
    expect([statistics.inputCounts.comments, statistics.outputCounts.comments]).toEqual([12, 5]);
  });
});
