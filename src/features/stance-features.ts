// Evidence of insults, of explicit agreement and of support for the post. The English patterns are model-written.
import type { EncodedSentence } from "./encoded-sentence.ts";
import type { TextContext } from "./reply-features.ts";
import { countCategory, toRate } from "./text-summary.ts";
import { CATEGORY_INDICES, hasCategory, type WordCategory } from "./word-lists.ts";

const HOSTILE_PHRASE =
  /\b(?:shut (?:the \w+ )?up|(?:fuck|screw|piss) (?:you|off)|go to hell|get a life|kill yourself|grow up|drop dead|get lost|nobody cares what you)\b/;
const INTENSIFIER =
  "(?:(?:completely|totally|absolutely|fully|entirely|wholeheartedly|strongly|exactly|so|quite|100 %) )";
const AGREEMENT_PHRASE = new RegExp(
  `\\b(?:i ${INTENSIFIER}?(?:agree|concur)|(?:you are|you're|op is) ${INTENSIFIER}?(?:right|correct)|agreed|well (?:said|put)|spot on|you nailed it|(?:couldn't|could not) agree more|(?:not|don't|never|no need to) change your (?:view|mind)|i feel the same|(?:great|excellent) post|so true)\\b`,
  "g",
);
/** An insult within this many tokens after a second-person pronoun is directed at the holder. */
const DIRECTED_WINDOW = 6;
/** The effect of the post's length is not extrapolated to posts that are shorter than the usual training post. */
const MIN_POST_WORD_COUNT = 100;
const INSULT_MASK = 1 << CATEGORY_INDICES.insults;

const joinIfCued = ({ tokens, categoryMask }: EncodedSentence, cues: WordCategory): string =>
  hasCategory(categoryMask, cues) ? tokens.join(" ") : "";

function countDirectedInsults({ terms }: EncodedSentence): number {
  let count = 0;
  for (let i = 0; i < terms.length; i++) {
    if (!(terms[i].categoryMask & INSULT_MASK)) continue;
    const precedingTerms = terms.slice(Math.max(0, i - DIRECTED_WINDOW), i);
    const isVocative = terms[i - 1]?.text === "," && !terms[i + 1]?.isWord;
    if (isVocative || precedingTerms.some(({ categoryMask }) => hasCategory(categoryMask, "secondPerson"))) count++;
  }
  return count;
}

export function computeAbuseFeatures({ sentences, summary }: TextContext): number[] {
  let [directedCount, hostileCount] = [0, 0];
  const insultCount = countCategory(summary, "insults");
  for (const sentence of sentences) {
    if (insultCount > 0) directedCount += countDirectedInsults(sentence);
    if (HOSTILE_PHRASE.test(joinIfCued(sentence, "hostileCues"))) hostileCount++;
  }
  return [
    Math.sqrt(toRate(insultCount, summary)),
    Math.log1p(directedCount),
    Math.sqrt(toRate(directedCount, summary)),
    Math.sqrt(toRate(hostileCount, summary)),
  ];
}

export function computeAgreementFeatures({ sentences, summary }: TextContext): number[] {
  let [phraseCount, unqualifiedCount] = [0, 0];
  for (const sentence of sentences) {
    const count = joinIfCued(sentence, "agreementCues").match(AGREEMENT_PHRASE)?.length ?? 0;
    phraseCount += count;
    if (count > 0 && !hasCategory(sentence.categoryMask, "contrasts")) unqualifiedCount += count;
  }
  const objectionCount = countCategory(summary, "contrasts") + countCategory(summary, "questionMarks");
  return [
    Number(phraseCount > 0),
    Math.log1p(unqualifiedCount),
    Math.sqrt(toRate(unqualifiedCount, summary)),
    phraseCount > 0 ? Math.log1p(objectionCount) : 0,
  ];
}

/** Text that continues the post's argument is in the first person, and stays closer to the post than a rebuttal does. */
export function computeSupportFeatures({
  summary,
  postSummary,
  topicCosine,
  titleCosine,
  overlaps,
  reply,
}: TextContext): number[] {
  const counts = (["firstPersonSingular", "secondPerson", "questionMarks"] as const).map((category) =>
    countCategory(summary, category),
  );
  return [
    ...counts.flatMap((count) => [Math.sqrt(toRate(count, summary)), Math.log1p(count)]),
    Math.log1p(summary.wordTerms.length),
    Math.log(Math.max(MIN_POST_WORD_COUNT, postSummary.wordTerms.length)),
    topicCosine,
    titleCosine,
    Math.sqrt(overlaps.stop[1]),
    Math.sqrt(overlaps.content[1]),
    Math.log1p(overlaps.content[0]),
    Number((reply.depth ?? 1) > 1),
  ];
}
