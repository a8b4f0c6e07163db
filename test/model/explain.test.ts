import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadModel, readDiscussions, train } from "../../src/index.ts";
import { mean } from "../../src/utils/arrays.ts";
import { REPOSITORY_ROOT } from "../support/cli.ts";
import { generateWeakSentenceCorpus } from "../support/synthetic.ts";

const model = await loadModel();
const example = JSON.parse(readFileSync(join(REPOSITORY_ROOT, "examples/discussion.jsonl"), "utf8"));
const corpus = await Array.fromAsync(readDiscussions(join(REPOSITORY_ROOT, "examples/corpus.csv")));
const scoreReply = async (post, text) =>
  (await model.score({ ...post, pairs: undefined, comments: [{ text }] }))[0].probability;

const POST = {
  title: "CMV: Our town should close its library",
  text: "Nobody borrows printed books any more. The roof leaks and repairs cost a fortune. Children can study at home.",
};
const ANSWER = "Many children have no quiet room at home to study in.";

test("an explanation has the same scores as Model.score", async () => {
  const [scores, { replies, sentences }] = [await model.score(example), await model.explain(example)];
  expect(replies).toMatchObject(
    scores.map((score) => ({ ...score, probability: expect.closeTo(score.probability, 6) })),
  );
  expect(sentences[0]).toMatchObject({ text: example.title, source: "title" });
  expect(mean(sentences.map(({ vulnerability }) => vulnerability)) * sentences.length).toBeCloseTo(1, 6);
});

test("a sentence's effect equals the decrease when it is removed", async () => {
  const second = "Last year the branch lent forty thousand printed books.";
  const [reply] = (await model.explain({ ...POST, comments: [{ text: `${ANSWER} ${second}` }] })).replies;
  expect(reply.sentences[1].effect).toBeCloseTo(reply.probability - (await scoreReply(POST, ANSWER)), 5);
});

test("the inputs' effects add up to the difference between two replies", async () => {
  const toLogOdds = ({ probability }) => Math.log(probability / (1 - probability));
  const sumEffects = ({ inputs }) => inputs.reduce((total, { effect }) => total + effect, 0);
  const [a, b] = (await model.explain(example)).replies;
  expect(sumEffects(a) - sumEffects(b)).toBeCloseTo(toLogOdds(a) - toLogOdds(b), 4);
});

test("a reply addresses the sentence that it answers, and an off-topic one addresses none", async () => {
  const comments = [{ text: ANSWER }, { text: "Octopuses have three hearts and blue blood." }];
  const [answer, offTopic] = (await model.explain({ ...POST, comments })).replies;
  expect(answer.addressed.map(({ sentence }) => sentence)).toEqual([3]);
  expect(offTopic).toMatchObject({ addressed: [], coverage: 0 });
});

test("edits and descendant comments do not change its score", async () => {
  const expected = await scoreReply(POST, ANSWER);
  expect(await scoreReply({ ...POST, text: `${POST.text}\n\nEdit: I gave a delta about children.` }, ANSWER)).toBe(
    expected,
  );
  expect(await scoreReply(POST, `${ANSWER}\n\nEDIT: thanks for the delta!`)).toBe(expected);
  const comments = [
    { id: "a", author: "b", text: ANSWER, delta: true, meta: { votes: 99 } },
    { parent: "a", author: "holder", text: "You changed my view. !delta" },
  ];
  expect((await model.score({ ...POST, author: "holder", comments }))[0].probability).toBe(expected);
});

test.each([
  ["repeating it", (text) => `${text}\n\n${text}`],
  ["pasting the post into it", (text, post) => `${text}\n\n${post}`],
  ["an off-topic paragraph", (text) => `${text}\n\nWhisk the eggs with sugar until pale. Bake for twenty minutes.`],
  ["an off-topic sentence", (text) => `${text} The midfielder scored twice before halftime.`],
])("%s does not raise a reply's score on average", async (_, addPadding) => {
  const changes = [];
  for (const post of corpus)
    for (const { text } of post.comments)
      changes.push((await scoreReply(post, addPadding(text, post.text))) - (await scoreReply(post, text)));
  expect(mean(changes)).toBeLessThan(1e-6);
});

test("a reply that addresses nothing gets no credit for interaction", async () => {
  const comments = corpus.slice(1).map(({ comments }) => ({ text: comments[0].text }));
  const replies = (await model.explain({ ...POST, comments })).replies.filter(
    ({ addressed }) => addressed.length === 0,
  );
  expect(replies.length).toBeGreaterThan(3);
  for (const { inputs } of replies)
    expect(inputs.find(({ name }) => name === "interaction").effect).toBeLessThanOrEqual(0);
});

test.each([
  [{ preset: "paper", inputs: ["hsent", "tfidf"] }, false],
  [{ preset: "paper", attention: false }, false],
  [{ preset: "paper" }, true],
  [{}, true],
])(
  "a model trained with %j and no quotes reports only what it was trained to give",
  async (options, hasVulnerability) => {
    await using trained = await train(generateWeakSentenceCorpus(20, 1), {
      encoder: "static",
      threads: 1,
      epochs: 1,
      hidden: 4,
      ...options,
    });
    const { sentences, replies } = await trained.explain({ ...POST, comments: [{ text: ANSWER }] });
    expect(sentences.map(({ vulnerability }) => vulnerability !== null)).toEqual(sentences.map(() => hasVulnerability));
    expect(replies[0]).toMatchObject({
      addressed: [],
      unaddressed: [],
      coverage: null,
      interactions: [],
      sentences: [{ addresses: null }],
    });
  },
);

test("every ignored span is reported with its reason, and a negated copy of the post is read", async () => {
  const spans = {
    quote: "Children can study at home.",
    copy: "The roof leaks and repairs cost a fortune.",
    repeat: ANSWER,
    edit: "Edit: thanks for the delta!",
  };
  const negation = "The roof leaks and repairs do not cost a fortune.";
  const text = [`> ${spans.quote}`, ANSWER, spans.copy, negation, spans.repeat, spans.edit].join("\n\n");
  const [reply] = (await model.explain({ ...POST, comments: [{ text }] })).replies;
  expect(reply.ignored.map(({ reason, start, end }) => [reason, text.slice(start, end).trim()])).toEqual(
    Object.entries(spans),
  );
  expect(reply.ignoredSpans).toBe(4);
  expect(reply.sentences.find((sentence) => sentence.text === negation).effect).not.toBe(0);
});
