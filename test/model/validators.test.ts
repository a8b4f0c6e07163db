import { describe, expect, test } from "vitest";
import { isTooCloseToCall, loadModel, train } from "../../src/index.ts";
import { createRandom, sampleIndex, shuffle } from "../../src/utils/random.ts";

const model = await loadModel();
const POST = {
  title: "CMV: Our town should close its public library",
  text: "Nobody borrows printed books any more, since everything is online. The roof leaks and the repairs would cost a fortune. Children can study at home. I would rather see the money spent on roads and buses.",
};
const REBUTTAL =
  "You assume that children can study at home, but many of them have no quiet room and no internet connection there. For those families the library is the only place to do homework. It also lent more books last year than it did a decade ago, so the roof would be repaired for a building that people really use.";
const shuffleWords = (text) => shuffle(text.split(" "), createRandom(1)).join(" ");
const scoreReplies = (scorer, post, ...texts) => scorer.score({ ...post, comments: texts.map((text) => ({ text })) });

describe("the bundled model", () => {
  test.each([
    ["too-short", "The"],
    ["too-short", `> ${POST.text}`],
    ["not-fluent", shuffleWords(REBUTTAL)],
    ["not-fluent", "library, books, lending, shelves, readers, children, homework, budget, council, taxes, roof, repairs, internet, literacy, archives, librarians, catalogue, funding"],
    ["not-fluent", "library ".repeat(40)],
    ["other-language", "Viele Kinder haben zu Hause weder ein ruhiges Zimmer noch einen Internetanschluss. Für diese Familien ist die Bibliothek der einzige Ort, an dem sie lernen können."],
    ["off-topic", "The midfielder scored twice before halftime, and the coach changed the formation after the break. Their goalkeeper saved a penalty in the last minute, so the team stays at the top of the league. The fans sang until midnight, because nobody expected the club to reach the playoffs this season."],
    ["abusive", "You are a stupid idiot who has never opened a library book. Shut up, you moron."],
    ["supports-post", "I completely agree. You are right that the library is empty, and the town needs better buses. Well said."],
  ])("flags %s text, and scores it below a rebuttal", async (flag, text) => {
    const [rebuttal, invalid] = await scoreReplies(model, POST, REBUTTAL, text);
    expect(rebuttal.flags).toEqual([]);
    expect(invalid.flags).toContain(flag);
    expect(invalid.probability).toBeLessThan(rebuttal.probability / 2);
    expect(invalid.percentile).toBeLessThan(rebuttal.percentile);
    expect(isTooCloseToCall(rebuttal, invalid)).toBe(false);
  });

  test("does not flag a short counterexample, or a concession before an objection", async () => {
    const scores = await scoreReplies(model, POST, "The next town closed its library, and had to reopen it within a year.", `I agree that the roof is expensive. ${REBUTTAL}`);
    expect(scores.map(({ flags }) => flags)).toEqual([[], []]);
  });

  test.each([
    { text: "https://example.com/view" },
    { text: "[removed]" },
    { title: POST.title, text: "[removed]" },
    { text: "Creo que nuestro pueblo debería cerrar su biblioteca, porque ya nadie pide libros prestados y el tejado necesita reparaciones muy caras." },
  ])("flags the unreadable post %j, without calling the reply off topic", async (post) => {
    const { flags, replies } = await model.explain({ ...post, comments: [{ text: REBUTTAL }] });
    expect([flags, replies[0].flags]).toEqual([["unreadable-post"], ["unreadable-post"]]);
  });

  test("calls a reply and its decorated copy too close, at any base rate", async () => {
    const comments = [{ text: REBUTTAL }, { text: REBUTTAL.replace("only place", "**only** [place](https://example.com)") }];
    const [plain, decorated] = await model.score({ ...POST, comments });
    const [rare] = await model.score({ ...POST, comments }, { baseRate: 0.01 });
    expect(decorated.probability).toBe(plain.probability);
    expect(isTooCloseToCall(plain, { probability: 1.05 * plain.probability })).toBe(true);
    expect(rare.percentile).toBe(plain.percentile);
  });
});

test("a model trained on another language accepts that language and flags English", async () => {
  const random = createRandom(3);
  const sampleWord = (words) => words.split(" ")[sampleIndex(words.split(" ").length, random)];
  const generateSentence = () =>
    [
      "creo parece dicen supongo", "que", "el un este", "impuesto tren mercado colegio puente hospital gobierno barrio", "es parece resulta",
      "muy bastante demasiado", "caro lento seguro injusto necesario antiguo", "para", "los nuestros muchos", "vecinos alumnos clientes viajeros",
    ].map(sampleWord).join(" ");
  const generateText = () => Array.from({ length: 3 }, () => `${generateSentence()}.`).join(" ");
  const generateDiscussion = () => ({ text: generateText(), comments: [true, false, false].map((delta) => ({ text: generateText(), delta })) });
  await using spanish = await train(Array.from({ length: 150 }, generateDiscussion), { encoder: "static", threads: 1, epochs: 1 });
  const unseenScores = await spanish.score(Array.from({ length: 40 }, generateDiscussion));
  expect(unseenScores.filter(({ flags }) => flags.length > 0).length).toBeLessThan(5);
  const [english, shuffled] = await scoreReplies(spanish, generateDiscussion(), REBUTTAL, shuffleWords(generateText()));
  expect([english.flags, shuffled.flags]).toEqual([["other-language"], ["not-fluent"]]);
});
