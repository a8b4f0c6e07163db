import { listDocuments, type SegmentedDiscussion } from "../corpus/segmentation.ts";
import type { Encoder } from "../encoders/encoder.ts";
import { BigramCounter } from "../features/bigram-model.ts";
import { DocumentFrequencyCounter, isWord } from "../features/document-frequency.ts";
import { NgramCounter } from "../features/tfidf.ts";
import { VERSION_1_INPUTS } from "../features/version-1.ts";
import { Vocabulary } from "../features/vocabulary.ts";
import type { ModelSettings } from "../model/settings.ts";
import { tokenize } from "../text/tokens.ts";
import type { DiskBackedArray } from "../utils/disk-backed-array.ts";
import type { Reporter } from "../utils/reporter.ts";
import { addScaled, getRow } from "../utils/vector-math.ts";
import { isHeldOut } from "./validators.ts";

/** The mean embedding is estimated from a sample of this size. */
const MEAN_SAMPLE = { discussionCount: 500, sentencesPerDiscussion: 8 };
/** Shrinks the mean towards zero, so that centring does not cancel the embeddings of a tiny corpus. */
const MEAN_PSEUDOCOUNT = 50;
/** Discussions between two yields to the event loop, which let signal handlers run. */
const YIELD_INTERVAL = 200;

/** Fits the statistics that `settings` need, on the discussions for which `isIncluded` is true. */
export async function fitVocabulary(
  corpus: Pick<DiskBackedArray<SegmentedDiscussion>, "length" | "at">,
  isIncluded: (index: number) => boolean,
  settings: ModelSettings,
  encoder: Encoder,
  reporter: Reporter,
): Promise<Vocabulary> {
  const usesFeatures =
    settings.cues ||
    settings.residual ||
    settings.validators ||
    VERSION_1_INPUTS.some((input) => settings.inputs.includes(input));
  const [ngramCounter, frequencyCounter, bigramCounter] = [
    new NgramCounter(),
    new DocumentFrequencyCounter(),
    new BigramCounter(),
  ];
  const discussionStride = Math.ceil(corpus.length / MEAN_SAMPLE.discussionCount);
  const sample: string[] = [];
  for (let index = 0; index < corpus.length; index++) {
    reporter.progress("Counting words", index + 1, corpus.length);
    if (index % YIELD_INTERVAL === 0) await new Promise(setImmediate);
    if (!isIncluded(index)) continue;
    const discussion = corpus.at(index);
    const tokens = new Map(
      listDocuments(discussion).map((text) => [text, text.map((sentence) => tokenize(sentence.text))]),
    );
    for (const { sentences, delta } of settings.inputs.includes("tfidf") || settings.validators
      ? discussion.replies
      : []) {
      if (delta !== undefined) ngramCounter.add((tokens.get(sentences) as string[][]).flat());
    }
    if (!usesFeatures) continue;
    const sentenceTokens = [...tokens.values()].flat();
    frequencyCounter.add(sentenceTokens.flat());
    if (settings.validators && !isHeldOut(index))
      for (const sentence of sentenceTokens) bigramCounter.add(sentence.filter(isWord));
    const sentences = index % discussionStride === 0 ? [...tokens.keys()].flat() : [];
    const stride = Math.ceil(sentences.length / MEAN_SAMPLE.sentencesPerDiscussion);
    sample.push(...sentences.filter((_, i) => i % stride === stride - 1).map(({ text }) => text));
  }

  const dimension = encoder.identity.width;
  const meanVector = new Float32Array(dimension);
  const embeddings = await encoder.encode(sample);
  for (let row = 0; row < sample.length; row++)
    addScaled(meanVector, getRow(embeddings, row, dimension), 1 / (sample.length + MEAN_PSEUDOCOUNT));
  return new Vocabulary(
    ngramCounter.fit({ ngrams: settings.ngrams }),
    frequencyCounter.fit(),
    meanVector,
    bigramCounter.fit(),
  );
}
