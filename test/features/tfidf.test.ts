import * as fc from "fast-check";
import { expect, test } from "vitest";
import { NgramCounter, Tfidf } from "../../src/features/tfidf.ts";
import fixture from "../fixtures/encoders.json" with { type: "json" };

function fitTfidf(documents, options) {
  const counter = new NgramCounter();
  for (const tokens of documents) counter.add(tokens);
  return counter.fit(options);
}

function selectMostFrequent(grams, maxCount) {
  const counts = new Map();
  for (const gram of grams) counts.set(gram, (counts.get(gram) ?? 0) + 1);
  const countTokens = (term) => term.split(" ").length;
  return [...counts.keys()]
    .sort((a, b) => counts.get(b) - counts.get(a) || countTokens(a) - countTokens(b) || (a < b ? -1 : 1))
    .slice(0, maxCount);
}

const listNgrams = (tokens) =>
  [1, 2, 3].flatMap((n) => tokens.slice(n - 1).map((_, start) => tokens.slice(start, start + n)));

test("keeps exactly the terms that counting every n-gram would keep, in any document order", async () => {
  const documents = fc.array(fc.array(fc.constantFrom(..."abcdef.", "__proto__"), { size: "medium" }));
  await fc.assert(
    fc.property(
      documents,
      fc.integer({ min: 1, max: 9 }),
      fc.integer({ min: 1, max: 150 }),
      (tokenLists, words, ngrams) => {
        const known = new Set(selectMostFrequent(tokenLists.flat(), words));
        const grams = tokenLists.flatMap(listNgrams).filter((gram) => gram.every((word) => known.has(word)));
        const expected = selectMostFrequent(
          grams.map((gram) => gram.join(" ")),
          ngrams,
        );
        expect(fitTfidf(tokenLists, { words, ngrams }).terms).toEqual(expected);
        expect(fitTfidf(tokenLists.toReversed(), { words, ngrams }).terms).toEqual(expected);
      },
    ),
    { seed: 1, numRuns: 150 },
  );
});

test("handles many distinct words and a document longer than a storage block", () => {
  const words = Array.from({ length: 70_000 }, (_, index) => `w${index}`);
  const tfidf = fitTfidf([words, words.slice(-3), [], words.slice(-3)], { ngrams: 6 });
  expect(tfidf.terms).toEqual(["w69997", "w69998", "w69999", "w69997 w69998", "w69998 w69999", "w69997 w69998 w69999"]);
  expect(tfidf.idf[5]).toBeCloseTo(Math.log(5 / 4) + 1, 6);
});

test("finds a term whose parts are not terms, and gives unknown text an empty vector", () => {
  const tfidf = new Tfidf(["a b c", "b"], Float32Array.of(3, 2));
  const { ids, values } = tfidf.transform([..."abcb"]);
  expect([...ids]).toEqual([0, 1]);
  expect([...values]).toEqual([Math.fround(0.6), Math.fround(0.8)]);
  expect(tfidf.transform(["a", "z"]).ids).toHaveLength(0);
});

test("weights as scikit-learn does", () => {
  const tfidf = fitTfidf(fixture.tfidf.documents.map((document) => document.split(" ")));
  for (const [text, weights] of Object.entries(fixture.tfidf.weights)) {
    const { ids, values } = tfidf.transform(text.split(" "));
    const actual = Object.fromEntries(
      Array.from(ids, (id, index) => [tfidf.terms[id], expect.closeTo(values[index], 6)]),
    );
    expect(weights).toEqual(actual);
  }
});
