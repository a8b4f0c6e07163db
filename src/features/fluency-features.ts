// Evidence that a text is not prose in the training language. Sums and √n-scaled rates grow with the text's length,
// so a short text is never rejected with confidence.
import { type BigramModel, BOUNDARY_CLASS } from "./bigram-model.ts";
import type { EncodedSentence } from "./encoded-sentence.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** A word with a lower IDF occurs in most discussions, like a function word. */
const MAX_FUNCTION_WORD_IDF = 0.2;
/** A word counts as unknown if its IDF is within this distance of the maximum. */
const UNKNOWN_WORD_IDF_MARGIN = 2;
/** Beyond this many words, a rate is known precisely, and more words add no evidence. */
const MAX_EVIDENCE_WORDS = 60;
/** The number of preceding words that a repetition is looked for in. */
const REPETITION_WINDOW = 4;
/** Added to each bigram's log-ratio in the search for the least fluent span, so that ordinary noise does not add up. */
const SPAN_TOLERANCE = 0.1;

export interface FluencyStatistics {
  wordCount: number;
  /** The sum of the bigrams' log-ratios, and its minimum over all spans. */
  logRatio: number;
  minSpanLogRatio: number;
  functionWordCount: number;
  /** The longest run of words without a function word. */
  maxContentRun: number;
  unknownWordCount: number;
  repetitionCount: number;
}

function sumLogRatios(sentences: readonly EncodedSentence[], bigrams: BigramModel): [total: number, minSpan: number] {
  let [total, spanTotal, minSpanTotal] = [0, 0, 0];
  for (const { terms, kind } of sentences) {
    if (kind === "code") continue;
    let previousClass = BOUNDARY_CLASS;
    for (let i = 0; i <= terms.length; i++) {
      if (i < terms.length && !terms[i].word) continue;
      const nextClass = i < terms.length ? terms[i].bigramClass : BOUNDARY_CLASS;
      const logRatio = bigrams.getLogRatio(previousClass, nextClass);
      total += logRatio;
      spanTotal = Math.min(0, spanTotal + logRatio + SPAN_TOLERANCE);
      if (spanTotal < minSpanTotal) minSpanTotal = spanTotal;
      previousClass = nextClass;
    }
  }
  return [total, minSpanTotal];
}

export function computeFluencyStatistics(
  sentences: readonly EncodedSentence[],
  { bigrams, documentFrequencies }: Vocabulary,
): FluencyStatistics {
  const minUnknownIdf = Math.log(documentFrequencies.discussionCount) - UNKNOWN_WORD_IDF_MARGIN;
  let [wordCount, functionWordCount, unknownWordCount, repetitionCount, contentRun, maxContentRun] = [0, 0, 0, 0, 0, 0];
  for (const { words } of sentences) {
    wordCount += words.length;
    for (let i = 0; i < words.length; i++) {
      const { idf } = words[i];
      contentRun = idf < MAX_FUNCTION_WORD_IDF ? 0 : contentRun + 1;
      if (contentRun === 0) functionWordCount++;
      if (contentRun > maxContentRun) maxContentRun = contentRun;
      if (idf > minUnknownIdf) unknownWordCount++;
      let j = Math.max(0, i - REPETITION_WINDOW);
      while (words[j] !== words[i]) j++;
      if (j < i) repetitionCount++;
    }
  }
  const [logRatio, minSpanLogRatio] = sumLogRatios(sentences, bigrams);
  return { wordCount, logRatio, minSpanLogRatio, functionWordCount, maxContentRun, unknownWordCount, repetitionCount };
}

/** Scales per-word rates by the square root of the word count. That root is the first feature. */
export function scaleByEvidence({ wordCount }: FluencyStatistics, counts: number[]): number[] {
  const scale = Math.sqrt(Math.min(wordCount, MAX_EVIDENCE_WORDS));
  return [scale, ...counts.map((count) => (scale * count) / (wordCount || 1))];
}
