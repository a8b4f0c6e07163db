import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { segmentComment, segmentDiscussion, segmentPost } from "../../src/corpus/segmentation.ts";
import { getChallengerReplies } from "../../src/corpus/thread.ts";
import { stripEdits } from "../../src/text/edit-removal.ts";
import { FOOTER } from "../corpus/support.ts";

const ORIGINAL = "Towns need trams.\n\nThey are *quiet*. They last.";
const ARGUMENT =
  "Most libraries that drop fines freeze your card once a book is overdue, so books still come back. Fines are a tiny share of the budget, and collecting them takes staff time. A poor family pays the most for them.";
const KINDS = ["post", "comment"] as const;
const getWords = (text) => text.trim().split(/\s+/);
const omitOffsets = (sentences) => sentences.map(({ start, end, ...rest }) => rest);

describe("edit removal", () => {
  test.each([
    "\n\nEdit: thanks for the delta",
    "\r\nEDIT 2 - you win\r\n\r\nAnd more on that.",
    "\n\n**EDIT #3:** thanks\n\n* one\n* two",
    "\n\n***Ninja edit***\n\nThanks.",
    "\n\n#FINAL EDIT MY VIEW CHANGED",
    "\n\n^(edit: typo)",
    "\n\n[edit:] Deltas!",
    "\n\nEdited to add: thanks",
    "\n\nUpdate: I was wrong",
    "\n\nETA: thanks",
    "\n\n_____\n\nEdit - thanks",
    "\n\nE: thanks",
    "\n\nGeneral edit: I have awarded deltas",
    "\n\n\\*edit spelling",
    "\n\nEdited for clarity.",
    "\n\nThanks for the delta! It made my day.",
    "\n\nP.S. Thank you for the gold, kind stranger.",
    "\n\nView changed.",
    "\n\nEdit: typo.\n\nThanks for the ∆.",
    "\n\nEdit: wow.\n\nWhat a day.\n\nThanks for the delta.\n\nGood night.",
    "\n\n    Edit: thanks for the delta",
    `\n\nEdit: thanks for the delta${"\n\nIt was the point about rails that did it.".repeat(4)}`,
    " EDIT: thanks all\n\nReally.",
    " (edit: thanks (truly) all)",
    `\n${FOOTER}`,
    `\n\nEdit: thanks\n\n${FOOTER}`,
    `\n\n${FOOTER}\n\nEdit: thanks`,
    `\n\n${FOOTER.slice(0, 70)}`,
  ])("the suffix %j does not change the sentences", (extraText) => {
    expect(segmentComment(ORIGINAL + extraText)).toEqual(segmentComment(ORIGINAL));
    expect(segmentPost({ text: ORIGINAL + extraText })).toEqual(segmentPost({ text: ORIGINAL }));
  });

  test.each([
    "EDIT: My view changed.\n\nEdit 2: Thanks.\n\n",
    "**Edit:**\n\nThanks, all.\n\n",
    "Edit: so many replies.\n\nThanks for them.\n\n---\n\n",
    "**My view has been changed.** Thanks.\n\n",
    "Delta awarded to /u/ann.\n\n",
    "∆OK Ann, you win.\n\n",
    "Okay guys, delta time!\n\nThanks, it's been a great chat.\n\n",
    "/u/ann has officially changed my view.\n\n",
    "Edit: view changed.\n\nRails cost more.\n\nBuses are flexible.\n\nSo be it.\n\n---\n\n",
    "Edit: I now agree.\n\nMany of you raised two things:\n\n1. cost\n2. noise\n\n",
    "> EDIT: quoted from the post\n\n",
    `*Please leave the footnote below the following line. Thank you!*\n\n${FOOTER}\n\n`,
  ])("the prefix %j is removed from a post, and offsets refer to the unstripped text", (extraText) => {
    const text = extraText + ORIGINAL;
    const sentences = segmentPost({ text });
    expect(omitOffsets(sentences)).toEqual(omitOffsets(segmentPost({ text: ORIGINAL })));
    expect(sentences.map(({ start, end }) => text.slice(start, end))).toEqual(ORIGINAL.split(/(?<=\.)\s+/));
  });

  test.each([
    "Update your priors.",
    "Editors are paid badly.",
    "Edit distance is a poor measure.",
    "Editing is hard. Credit: Ann.",
    "I would love to have my view changed.",
    "I will award deltas freely.",
    "Updated 2019 figures from Chicago show that returns went up.",
    "Edited for television, the film makes no sense.",
    "A: cost\n\nB: time\n\nE: access",
    "* Create\n* Read\n* Update\n* Delete",
    "ETA: 20 minutes by tram.",
    "```\nupdate:\n  fines: 0\nedit: (update: no)\n```",
    "    update: false",
    "Call `save(update: true)` or handle(e: Event).",
    "Wikipedia is a thing that anyone can\nedit, and it works.",
    "The software needs an\nupdate: it is ten years old.",
    "From your edit:",
    "[2004 update](http://a.org) and the report ([2009 update](http://b.org)) agree.",
    "If my view is changed, I will say so.",
    "My view has changed over the years.",
    "Thanks for the gold standard example.",
    "Δt is the time step.",
    "The Nile delta was given to farmers.",
    "_____\n\nMy second point.",
  ])("%j is not an edit", (line) => {
    const text = `First.\n\n${line}\n\nLast.`;
    for (const kind of KINDS) expect(stripEdits(text, kind)).toMatchObject({ text, ignored: [] });
  });

  describe.each([
    ["a short opening", "I disagree."],
    ["a long opening", ARGUMENT.repeat(3)],
  ])("after %s", (_, opening) => {
    test.each([
      "\n\nEdit: typo.",
      " Edit: fixed a link",
      "\nEDIT 2: spelling and grammar",
      "\n\nUpdate: Chicago dropped fines in 2019.",
      "\n\nEdit - I meant trams, not trains.",
      "\n\nEdit: the source is this report, which was published in the spring of that\nyear by the city.",
    ])("the argument that follows %j is retained", (edit) => {
      const text = `${opening}${edit}\n\n${ARGUMENT}`;
      for (const kind of KINDS)
        expect(getWords(stripEdits(text, kind).text)).toEqual(getWords(`${opening} ${ARGUMENT}`));
    });
  });

  test.each([
    ["Trams last. Edit: typo. They are quiet.", "Trams last. They are quiet."],
    ["1. Cost.\n\nEdit: my view changed on this.\n\nReally.\n\n2. Noise.", "1. Cost. 2. Noise."],
    ["- Cost. EDIT: you changed my view.\n\n~~- Noise.~~", "- Cost. ~~- Noise.~~"],
    [
      `${ARGUMENT}\n\nEdit: Bo had his view changed by this.\n\n${ARGUMENT} ${ARGUMENT}\n\nCMV.`,
      `${ARGUMENT} ${ARGUMENT} ${ARGUMENT} CMV.`,
    ],
    [`${ARGUMENT}\n\nEdit: hm.\n\n${`${ARGUMENT} `.repeat(6)}\n\nThanks for the delta!`, `${ARGUMENT} `.repeat(7)],
    ["* Cost. EDIT: delta awarded for this.\n* Noise.", "* Cost. * Noise."],
    ["Edit: hm.\n\nRails won.\n\nEdit 2: bye.\n\nOriginal post: Trams last.", "Original post: Trams last."],
    [`I disagree.\n\nEdit: thanks for the delta!\n\n${ARGUMENT}`, `I disagree. ${ARGUMENT}`],
    [`${ARGUMENT}\n\nEdit: hm.\n\nTrams last.\n\nEdit 2: thanks for the delta`, `${ARGUMENT} Trams last.`],
  ])("the body of %j resumes after the edit", (text, expected) => {
    for (const kind of KINDS) expect(getWords(stripEdits(text, kind).text)).toEqual(getWords(expected));
  });

  test.each([
    "Edit: thanks for the delta",
    "EDIT: My view has changed.",
    "**Update**",
    "Edit: hm.\n\nYou convinced me.",
  ])("%j extends over any number of paragraphs", (edit) => {
    const text = `${ARGUMENT}\n\n${edit}${"\n\nThe point about rails is right.".repeat(200)}`;
    for (const kind of KINDS) expect(stripEdits(text, kind).text).toBe(ARGUMENT);
  });

  test("a long post that follows a series of edits is retained", () => {
    const body = Array(8).fill(ARGUMENT).join("\n\n");
    const edits = "I gave 2 deltas.\n\nEDIT: Back soon.\n\nEDIT 2: Back.\n\nThis is hard.\n\nEDIT 3: Off to bed.";
    expect(stripEdits(`${edits}\n\n${body}`, "post").text).toBe(body);
  });

  test("a post's appended edit includes its later paragraphs", () => {
    const edit = "Edit: Several of you mention the cost of rails.\n\nRails do cost more than I assumed.";
    expect(stripEdits(`${ARGUMENT}\n\n${edit}\n\nSo do depots.`, "post").text).toBe(ARGUMENT);
  });

  test.each([
    ["Thanks for the delta! Rails still cost more.", "Rails still cost more."],
    ["Rails cost more. Glad I could change your view! Buses do not.", "Rails cost more. Buses do not."],
    [`Thanks for the delta, ${ARGUMENT}`, ARGUMENT],
    ["!delta You changed my view.", "!delta You changed my view."],
  ])("the comment %j becomes %j", (text, expected) => expect(stripEdits(text, "comment").text).toBe(expected));

  test("keepEdits retains the edit and removes the footer", () => {
    const sentences = segmentComment(`Fine.\n\nEdit: thanks\n\n${FOOTER}`, { keepEdits: true });
    expect(sentences.map(({ text }) => text)).toEqual(["Fine.", "Edit: thanks"]);
  });

  test("stripEdits is idempotent, its spans are exactly what it removes, and each start offset maps to the first character of its sentence", async () => {
    const fragmentArbitrary = fc.constantFrom(
      "Cats purr.",
      " ",
      "\n",
      "\n\n",
      "Edit: x",
      "(edit: y)",
      "EDIT",
      "Edit: typo.",
      "Thanks for the delta!",
      "1. ",
      "> ",
      "---",
      "**",
      FOOTER,
    );
    await fc.assert(
      fc.property(fc.string({ unit: fragmentArbitrary }), (text) => {
        const { text: stripped, ignored } = stripEdits(text, "post");
        const offsets = [0, ...ignored.flatMap(({ start, end }) => [start, end]), text.length];
        expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
        const retainedParts = offsets.flatMap((offset, i) => (i % 2 ? text.slice(offsets[i - 1], offset) : []));
        expect(retainedParts.join("").replace(/\s/g, "")).toBe(stripped.replace(/\s/g, ""));
        expect(stripEdits(stripped, "post").text).toBe(stripped);
        for (const sentence of segmentPost({ text })) expect(text[sentence.start]).toBe(sentence.text[0]);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

test("segmentDiscussion reports each ignored span with its reason and its offsets in the original text", () => {
  const discussion = {
    id: "p",
    text: `View changed.\n\nTrams last (edit: mostly).\n\nEdit: thanks\n\n${FOOTER}\n\nEdit 2: bye (edit: all) now`,
    comments: ["Rails cost more.", "No. Thanks for the delta!"].map((text, i) => ({
      id: `c${i}`,
      text,
    })),
  };
  const getSpanTexts = (text, spans) => spans.map(({ reason, start, end }) => [reason, text.slice(start, end)]);
  const { ignored, replies } = segmentDiscussion(discussion, getChallengerReplies(discussion), {});
  expect(getSpanTexts(discussion.text, ignored)).toEqual([
    ["outcome", "View changed."],
    ["edit", "(edit: mostly)"],
    ["edit", "Edit: thanks"],
    ["boilerplate", FOOTER.trim()],
    ["edit", "Edit 2: bye"],
    ["edit", "(edit: all)"],
    ["edit", "now"],
  ]);
  expect(replies.map((reply, i) => getSpanTexts(discussion.comments[i].text, reply.ignored))).toEqual([
    [],
    [["outcome", "Thanks for the delta!"]],
  ]);
  expect(segmentDiscussion({ ...discussion, text: " [deleted]\n" }, [], {})).toMatchObject({
    post: [],
    ignored: [{ reason: "deleted", start: 1, end: 10 }],
  });
});

test("the title is the first sentence and is not split", () => {
  expect(segmentPost({ title: " CMV: A. B &amp; *C*", text: "D." })).toMatchObject([
    { source: "title", text: "CMV: A. B & *C*", start: 1, end: 20, paragraph: 0 },
    { source: "text", text: "D.", start: 0, end: 2, paragraph: 1 },
  ]);
});
