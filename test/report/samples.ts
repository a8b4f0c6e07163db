import type { Explanation, ReplyExplanation, Score } from "../../src/model/results.ts";
import { range } from "../../src/utils/arrays.ts";

/** Strings that a browser, a terminal or a spreadsheet would interpret unless they are escaped. */
export const INJECTION_STRINGS = [
  '</script><script>window.ran = true</script><img src=x onerror="window.ran = true">',
  '[a link](javascript:window.ran=true) <a href="javascript:window.ran=true">here</a> <!--',
  "\x1b[2J\x1b]0;title\x07 \x9b31m \u202eesrever\rover",
  '=HYPERLINK("x","y")',
  "+1+1",
  "-2+3",
  "@SUM(A1)",
  "\t=1+1",
];

/** Matches the right-to-left override, and any control character except a newline or a tab. */
export const CONTROL_CHARACTER = /[^\P{Cc}\n\t]|\u202e/u;

export function createScore(overrides: Partial<Score> = {}): Score {
  return {
    discussion: "p1",
    comment: "c1",
    probability: 0.25,
    baseRate: 0.5,
    flags: [],
    ignoredSpans: 0,
    depth: 1,
    order: 1,
    words: 4,
    features: { overlap: 0.5 },
    ...overrides,
  };
}

/** Returns the offsets of `texts` when they are joined with spaces. */
function createSpans(texts: string[]) {
  let start = 0;
  return texts.map((text) => {
    const span = { text, start, end: start + text.length };
    start = span.end + 1;
    return span;
  });
}

/** Creates a reply whose sentence 0 addresses post sentence 0, and which does not address post sentence 1. */
export function createReply(
  texts: string[],
  postSentenceCount: number,
  overrides: Partial<ReplyExplanation> = {},
): ReplyExplanation {
  return {
    ...createScore(),
    ignored: [],
    text: texts.join(" "),
    sentences: createSpans(texts).map((span, j) => ({
      ...span,
      quoted: false,
      effect: j ? -0.012 : 0.034,
      addresses: j ? null : 0,
    })),
    addressed: texts.length > 0 ? [{ sentence: 0, by: [0], strength: 0.9 }] : [],
    unaddressed: [1],
    coverage: 0.4,
    inputs: [{ name: "word overlap", effect: 0.3 }],
    interactions: range(postSentenceCount).map((i) => texts.map((_, j) => (i + j ? 0.1 : 0.9))),
    ...overrides,
  };
}

export function createExplanation(texts: string[], replies: ReplyExplanation[], discussion = "p1"): Explanation {
  const sentences = createSpans(texts).map((span) => ({
    ...span,
    source: "text" as const,
    vulnerability: 1 / texts.length,
  }));
  return { discussion, text: texts.join(" "), baseRate: 0.5, sentences, ignored: [], flags: [], replies };
}

/** Creates an explanation with a flagged post, a tie, a flagged reply, percentiles and ignored spans. */
export function createFlaggedExplanation(): Explanation {
  const scoreFields = { baseRate: 0.09, tieMargin: 0.2 };
  const replies = [
    createReply(["Quoted.", "No."], 2, {
      ...scoreFields,
      probability: 0.2,
      percentile: 91.7,
      ignoredSpans: 1,
      ignored: [{ reason: "quote", start: 0, end: 7 }],
    }),
    createReply(["Never."], 2, { ...scoreFields, comment: "c2", probability: 0.19, percentile: 90 }),
    createReply(["Fool."], 2, {
      ...scoreFields,
      comment: "c3",
      probability: 0.01,
      percentile: 2,
      flags: ["abusive", "off-topic"],
    }),
  ];
  return {
    ...createExplanation(["One.", "Two."], replies),
    text: "One. Two.\n\nEdit: typo",
    ignored: [{ reason: "edit", start: 11, end: 21 }],
    flags: ["unreadable-post"],
  };
}

/** Creates the explanation of a model that gives no vulnerability, coverage or interactions. */
export function createUntrainedExplanation(): Explanation {
  const reply = createReply(["No."], 2, { addressed: [], unaddressed: [], coverage: null, interactions: [] });
  reply.sentences[0].addresses = null;
  const explanation = createExplanation(["One.", "Two."], [reply]);
  for (const sentence of explanation.sentences) sentence.vulnerability = null;
  return explanation;
}

/** Creates an explanation with an injection string in every user-controlled field. */
export function createInjectionExplanation(): Explanation {
  const replies = INJECTION_STRINGS.map((text) =>
    createReply([text], INJECTION_STRINGS.length, {
      discussion: text,
      comment: text,
      author: text,
      meta: { [text]: text },
      ignored: [{ reason: "quote", start: 0, end: 3 }],
    }),
  );
  return { ...createExplanation(INJECTION_STRINGS, replies, INJECTION_STRINGS.join("")), title: INJECTION_STRINGS[0] };
}

export async function collectBytes(content: AsyncIterable<string | Uint8Array>) {
  return Buffer.concat((await Array.fromAsync(content)).map((chunk) => Buffer.from(chunk)));
}

export const collectText = async (content: AsyncIterable<string | Uint8Array>) => String(await collectBytes(content));
