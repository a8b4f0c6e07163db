import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { splitSentences } from "../../src/text/sentences.ts";
import { tokenize } from "../../src/text/tokens.ts";

const getSentenceTexts = (markdown: string) => splitSentences(markdown).map(({ text }) => text);
const getSourceSlices = (markdown: string) =>
  splitSentences(markdown).map(({ start, end }) => markdown.slice(start, end));

describe("boundaries", () => {
  test.each([
    [["One thing.", "Another?", "Yes!"]],
    [["Mr. Smith met Dr. Jones in St. Louis.", "They argued."]],
    [["It is cats vs. dogs, e.g. Rex, i.e. Mine.", "Fine."]],
    [["The U.S. Senate agreed.", "I live in the U.S.", "The weather is fine."]],
    [["J. K. Rowling wrote it.", "So did I.", "Nobody read plan B.", "It failed."]],
    [["Pens, ink, etc. are cheap.", "So are pads, etc.", "Buy some."]],
    [['He said "Stop."', "She went on (slowly.)", "The end."]],
    [["It costs 3.50 at shop.com today.", "no capital needed."]],
    [["Well... maybe not...", "Then again."]],
    [["Brill et al. [2011] counted the visitors in forty towns."]],
    [["See Brill et al. (2011), p. 4.", "It rose.[1][23]", "Then it fell."]],
    [["My branch lends tools too. 🔨", "You should visit."]],
    [["We won!🎉 👍🏽 👨‍👩‍👧 🇫🇷", "Thanks. :)", "I ❤️ it. 😀"]],
  ])("%j", (sentences) => expect(getSentenceTexts(sentences.join(" "))).toEqual(sentences));

  test.each([
    [["The reading room is always full.", "People queue before it opens."]],
    [["Why not?", "I asked in 2019.", "They moved to Paris.", "It's far."]],
  ])("a missing space does not join %j", (sentences) => {
    expect(getSentenceTexts(sentences.join(""))).toEqual(sentences);
    expect(getSourceSlices(sentences.join(""))).toEqual(sentences);
  });

  test.each([
    "Ask Mr.Smith of St.Louis about cats vs.Dogs today.",
    "Order from amazon.Com or http://a.org/wiki/the.Thing or ann.Lee@a.org today.",
    "Call System.Console or list.Add(1) or `item.Name` in ASP.NET today.",
    "She has a Ph.D in it.",
  ])("%j is one sentence", (text) => expect(splitSentences(text)).toHaveLength(1));

  test("CJK terminators require no following space", () =>
    expect(getSentenceTexts("你好。再见！")).toEqual(["你好。", "再见！"]));
  test("a hard line break ends a sentence, and a soft line break does not", () => {
    expect(getSentenceTexts("one\ntwo  \nthree")).toEqual(["one two", "three"]);
  });
  test("horizontal rules and zero-width spaces produce no sentences", () =>
    expect(getSentenceTexts("---\n\n&amp;#x200B;\n\n...")).toEqual([]));
});

describe("markup", () => {
  test("each sentence has the kind, quoted flag and index of its block", () => {
    const markdown = "#Head\n\n&gt; Said. Twice.\n\n> > Deep\n\n* item\n\n    code\n\nProse\n\n    code";
    expect(splitSentences(markdown).map(({ kind, quoted, paragraph }) => [kind, quoted, paragraph])).toEqual([
      ["heading", false, 0],
      ["prose", true, 1],
      ["prose", true, 1],
      ["prose", true, 2],
      ["item", false, 3],
      ["item", false, 4],
      ["prose", false, 5],
      ["code", false, 6],
    ]);
  });

  test("links are replaced by their labels, and styles are per sentence", () => {
    expect(splitSentences("See [this. page](http://a.org/x.y). **Bold** here. *Or* https://b.org/z.")).toMatchObject([
      { text: "See this.", links: ["http://a.org/x.y"] },
      { text: "page.", links: ["http://a.org/x.y"], bold: false },
      { text: "Bold here.", links: [], bold: true, italic: false },
      { text: "Or https://b.org/z.", links: ["https://b.org/z"], bold: false, italic: true },
    ]);
  });

  test.each([
    ["> Fines pay for books.\nThey do not.", [true, false]],
    ["&gt;fines pay for books\nnot really\n&gt; and staff\nno", [true, false, true, false]],
    ["> > Deep.\nAnswer.", [true, false]],
    ["> One.\n> Two.", [true, true]],
    [
      "> A quotation that was pasted from a document, where it was wrapped in the\nmiddle of a sentence.\nNo.",
      [true, false],
    ],
  ])("an answer directly under a quote is not quoted: %j", (markdown, expected) => {
    expect(splitSentences(markdown).map(({ quoted }) => quoted)).toEqual(expected);
  });

  test("each cell of a table is a sentence", () => {
    expect(getSentenceTexts("A|B\n-|-\nC|D\nE|F")).toEqual(["A", "B", "C", "D", "E", "F"]);
  });

  test("a spoiler is not a block quote", () => {
    expect(splitSentences("&gt;!He dies!&lt;")).toMatchObject([{ text: "He dies", quoted: false }]);
  });
});

test("the fast path for single-line blocks gives the same sentences as the block parser", async () => {
  const unit = fc.constantFrom(
    ..."*_`~[]()<>#|-+=\\&!.\t\n\u00a0 aB1",
    ...[
      "\n\n",
      "\n\n",
      "\n \n",
      "\n\n> ",
      "\n\n* ",
      "\n\n1. ",
      "    ",
      "Cats purr. ",
      "**b**",
      "[a](u)",
      "&#65;",
      "-|-",
    ],
  );
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 30, size: "max" }), (markdown) => {
      fc.pre(!/```|~~~/.test(markdown));
      // A link reference definition has no sentences, and sends the whole text to the block parser.
      expect(splitSentences(markdown)).toEqual(splitSentences(`${markdown}\n\n[unused]: u`));
    }),
    { seed: 1, numRuns: 5000 },
  );
});

describe("offsets", () => {
  test("are correct around emoji, entities, escapes, links, tables and CRLF", () => {
    const parts = [
      "😀 Hi &amp; bye.",
      "&amp;#8710; for you\r\n&gt; \\*twice&hellip;",
      "Go [a](http://a.a/a).",
      "a",
      "b",
      "b",
    ];
    const [a, b, c] = parts;
    expect(getSourceSlices(`${a}\r\n\r\n&gt; ${b}\r\n\r\n1. ${c} a \r\n\r\nb|b\r\n-|-`)).toEqual(parts);
  });

  const wordArbitrary = fc.constantFrom(
    "cats",
    "café",
    "😀x",
    "a&amp;b",
    "a\\*b",
    "**very**",
    "`x y`",
    "[it](http://x.y/it)",
  );
  const sentenceArbitrary = fc
    .array(wordArbitrary, { maxLength: 4 })
    .map((words) => `${["So", ...words, "there"].join(" ")}.`);
  const blockArbitrary = fc.tuple(
    fc.constantFrom("", "> ", "&gt; ", "* ", "> 1. "),
    fc.array(sentenceArbitrary, { minLength: 1, maxLength: 3 }),
    fc.constantFrom(" ", " \n", "\r\n", "  \n"),
  );
  test("select the source text of each sentence", async () => {
    await fc.assert(
      fc.property(fc.array(blockArbitrary, { maxLength: 4 }), (blocks) => {
        const markdown = blocks
          .map(([prefix, sentences, separator]) => prefix + sentences.join(separator))
          .join("\n\n");
        expect(getSourceSlices(markdown)).toEqual(blocks.flatMap(([, sentences]) => sentences));
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("are ascending and within bounds for any input", async () => {
    const fragments = [
      ..."*_`[]()<>#|-\\!.\t\r\n\0 aB😀",
      "\n\n",
      "&gt;",
      "&amp;",
      "&#65;",
      "    ",
      "```",
      "](u)",
      "\n-|-\n",
      "<a:b>",
    ];
    await fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...fragments), maxLength: 60, size: "max" }), (markdown) => {
        const offsets = [0, ...splitSentences(markdown).flatMap(({ start, end }) => [start, end]), markdown.length];
        expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe("tokens", () => {
  test("are lowercase words, numbers, URLs and punctuation marks", () => {
    expect(tokenize("Don't pay $1,000.50... (see http://a.org/B)!").join(" ")).toBe(
      "don't pay $ 1,000.50 ... ( see http://a.org/b ) !",
    );
  });

  test("are normalized for Unicode composition and typographic punctuation", () => {
    expect(tokenize("“Don’t…” CAFE\u0301 中文 😀")).toEqual(['"', "don't", "...", '"', "café", "中", "文", "😀"]);
  });

  test("equal the matches of the pattern that saved models were trained with", async () => {
    const wordCharacter = String.raw`[\p{L}\p{N}\p{M}]`;
    const pattern = new RegExp(
      [
        String.raw`[\p{sc=Han}\p{sc=Hiragana}]`,
        String.raw`\b(?:https?:\/\/|www\.)[^\s<>"]{0,2000}[^\s<>".,;:!?)\]'”’]`,
        String.raw`${wordCharacter}+(?:(?:'|(?<=\d)[.,](?=\d))${wordCharacter}+){0,20}`,
        String.raw`\.{2,}|\S`,
      ].join("|"),
      "gu",
    );
    const unit = fc.oneof(
      fc.constantFrom(..."aZ09.,'’… ", "abcde", "WWW.", "http://", "1,".repeat(21), "é", "中", "\t", "x ".repeat(4096)),
      fc.string({ maxLength: 3 }),
    );
    await fc.assert(
      fc.property(fc.string({ unit, maxLength: 12 }), (text) => {
        const normalizedText = text.toLowerCase().replaceAll("’", "'").replaceAll("…", "...");
        expect(tokenize(text).join(" ")).toBe((normalizedText.match(pattern) ?? []).join(" "));
      }),
      { seed: 1, numRuns: 3000 },
    );
  });

  test("are correct for more distinct words than the cache holds", () => {
    const words = Array.from({ length: 50_000 }, (_, i) => (i ** 3).toString(36));
    expect(words.flatMap((word) => tokenize(word.toUpperCase()))).toEqual(words);
  });
});
