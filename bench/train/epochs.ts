// Trains the paper's model on random embeddings and n-grams, with the discussion sizes listed in a file.
import { readFileSync } from "node:fs";
import type { SegmentedDiscussion } from "../../src/corpus/segmentation.ts";
import { BigramModel } from "../../src/features/bigram-model.ts";
import { DiscussionFeaturizer } from "../../src/features/featurizer.ts";
import { Tfidf } from "../../src/features/tfidf.ts";
import { Vocabulary } from "../../src/features/vocabulary.ts";
import { buildNetwork } from "../../src/model/aim/extensions.ts";
import type { Example } from "../../src/model/aim/inputs.ts";
import { getParameterSlices, sampleInitialWeights } from "../../src/model/aim/weights.ts";
import { PRESETS } from "../../src/model/settings.ts";
import { splitSentences } from "../../src/text/sentences.ts";
import { openReplicaGroup } from "../../src/training/data-parallel.ts";
import { getExampleMetadata } from "../../src/training/dataset.ts";
import { runEpoch } from "../../src/training/trainer.ts";
import { TrainingExampleBuilder } from "../../src/training/training-examples.ts";
import { range, sum } from "../../src/utils/arrays.ts";
import { DiskBackedArray } from "../../src/utils/disk-backed-array.ts";
import { createRandom, sampleIndex, sampleNormal } from "../../src/utils/random.ts";

interface DiscussionSizes {
  post: number;
  replies: { sentences: number; ngrams: number; delta: boolean }[];
}

const NOISE_OFFSET_COUNT = 2 ** 16;

const [path, ...numericArguments] = process.argv.slice(2);
const [dimension, epochCount, threads] = numericArguments.map(Number);
const settings = PRESETS.paper;
const random = createRandom(0);
const noise = Float32Array.from(range(NOISE_OFFSET_COUNT + dimension), () => 0.05 * sampleNormal(random));
const sampleVector = (): Float32Array => noise.subarray(sampleIndex(NOISE_OFFSET_COUNT, random)).subarray(0, dimension);
const [sentence] = splitSentences("Text.");
const createText = (length: number): SegmentedDiscussion["post"] =>
  range(length).map(() => ({ ...sentence, source: "text" }));

const vocabulary = new Vocabulary(
  new Tfidf([], new Float32Array()),
  { counts: new Map(), discussionCount: 1 },
  noise,
  new BigramModel([]),
);

async function buildExample({ post, replies }: DiscussionSizes): Promise<Example> {
  const ngramCounts = replies.map(({ ngrams }) => ngrams);
  const transform: Tfidf["transform"] = () => {
    const length = ngramCounts.shift() as number;
    const ids = Int32Array.from({ length }, () => sampleIndex(settings.ngrams, random)).sort();
    return { ids, values: new Float32Array(length).fill(length ** -0.5) };
  };
  const discussion = {
    post: createText(post),
    replies: replies.map(({ sentences, delta }) => ({ sentences: createText(sentences), delta, earlierTurns: [] })),
  };
  const featurizer = new DiscussionFeaturizer(discussion.post, sampleVector, vocabulary.createLookup(false), settings);
  return new TrainingExampleBuilder(settings, { transform } as Tfidf, random).buildExample(
    featurizer,
    await featurizer.encodeReplies(discussion.replies),
  ) as Example;
}

using examples = new DiskBackedArray<Example>();
const lines = readFileSync(path, "utf8").trim().split("\n");
const metadata = await Array.fromAsync(lines, async (line) => {
  const example = await buildExample(JSON.parse(line));
  examples.push(example);
  return getExampleMetadata(example, "train");
});

const weights = sampleInitialWeights(getParameterSlices(buildNetwork(settings, dimension).layers), random);
const encoder = { name: "random", fingerprint: "", width: dimension };
await using replicas = await openReplicaGroup({ examples, metadata, encoder }, settings, weights.length, { threads });
replicas.optimizer.weights.set(weights);
const durations: number[] = [];
for (const epochIndex of range(epochCount)) {
  const startTime = performance.now();
  await runEpoch(replicas, range(metadata.length), epochIndex, settings);
  durations.push((performance.now() - startTime) / 1000);
}
const [sentences, sentencePairs] = (["sentence", "pair"] as const).map((axis) =>
  sum(metadata.map(({ counts }) => counts[axis])),
);
console.log(JSON.stringify({ sentences, sentencePairs, epochSeconds: Math.min(...durations) }));
