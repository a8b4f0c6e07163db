import { createRandom, sampleIndex, sampleNormal } from "../../src/utils/random.ts";

export const POST = "Trams are better than buses. They are quiet, and they carry more people.";
const NOUNS = "rails wires depots fares drivers tunnels bridges signals tickets stations routes wheels".split(" ");

/** The log-odds that one hedge in each sentence adds in `generatePlantedCorpus`. */
const HEDGE_EFFECT = 1.5;

/**
 * Replies whose odds of winning rise with their length and their hedges. `meta.dose` has a log odds ratio of 0.7 per
 * unit. Paragraph breaks only track length, and `meta.proxy` is a noisy copy of it.
 */
export function generatePlantedCorpus(discussionCount: number, seed: number) {
  const random = createRandom(seed);
  const sampleNoun = () => NOUNS[sampleIndex(NOUNS.length, random)];
  return Array.from({ length: discussionCount }, (_, index) => {
    const intercept = sampleNormal(random) - 2;
    const comments = Array.from({ length: 6 }, () => {
      const [sentenceCount, isHedged, dose] = [1 + sampleIndex(10, random), random() < 0.5, sampleNormal(random)];
      const sentences = Array.from(
        { length: sentenceCount },
        (_, index) =>
          `${isHedged ? "Perhaps" : "Today"} ${sampleNoun()} need ${index + 2} ${sampleNoun()}.${random() < 0.5 ? "\n\n" : " "}`,
      );
      const logLength = Math.log(5 * sentenceCount + 20) - 3.8;
      const logit = intercept + 3 * logLength + HEDGE_EFFECT * Number(isHedged) + 0.7 * dose;
      return {
        text: sentences.join(""),
        delta: random() < 1 / (1 + Math.exp(-logit)),
        meta: { dose, proxy: logLength + 0.2 * sampleNormal(random) },
      };
    });
    return { text: POST, comments, meta: { forum: index % 2 ? "odd" : "even" } };
  });
}

/** One discussion for each array of `meta` objects. A reply wins if its object has a true `won`. */
export function createDiscussions(metasByDiscussion: Record<string, unknown>[][]) {
  return metasByDiscussion.map((metas) => ({
    text: POST,
    comments: metas.map((meta) => ({ text: "Rails cost more.", delta: meta.won === true, meta })),
  }));
}
