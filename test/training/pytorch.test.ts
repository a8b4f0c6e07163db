import { describe, expect, test } from "vitest";
import { BigramModel } from "../../src/features/bigram-model.ts";
import { Vocabulary } from "../../src/features/vocabulary.ts";
import { Tfidf } from "../../src/features/tfidf.ts";
import { buildNetwork } from "../../src/model/aim/extensions.ts";
import { getParameterSlices, sampleInitialWeights, unflattenWeights } from "../../src/model/aim/weights.ts";
import { overrideSettings, PRESETS } from "../../src/model/settings.ts";
import { sigmoid } from "../../src/stats/calibration.ts";
import { openReplicaGroup } from "../../src/training/data-parallel.ts";
import { buildDataset } from "../../src/training/dataset.ts";
import fixture from "../fixtures/aim.json" with { type: "json" };

const DIMENSION = 8;
const encoder = {
  identity: { name: "fixture", fingerprint: "", width: DIMENSION },
  encode: async (texts) =>
    Float32Array.from(
      texts.flatMap((text) => fixture.vectors[text]),
      (x) => x / 127,
    ),
};
const vocabulary = new Vocabulary(new Tfidf(fixture.words, Float32Array.from(fixture.idf)), { counts: new Map(), discussionCount: 1 }, new Float32Array(DIMENSION), new BigramModel([]));
const discussions = fixture.discussions.map(({ post, replies }, index) => ({
  id: `p${index}`,
  text: post.join("\n\n"),
  comments: replies.map(({ sentences, delta }, id) => ({ id: `c${id}`, text: sentences.join("\n\n"), delta })),
}));
const allIndices = discussions.map((_, index) => index);
const toCloseMatchers = (values) => values.map((value) => expect.closeTo(value, 4));

describe.each([
  { runtime: "native", threads: 1 },
  { runtime: "native", threads: 3 },
  { runtime: "wasm", threads: 1 },
])("on the $runtime runtime with $threads threads", (parallelOptions) => {
  test.each(fixture.cases)("$settings.inputs by $settings.interaction matches PyTorch", async (expected) => {
    const settings = overrideSettings(PRESETS.paper, { ...expected.settings, dropout: 0, validation: 0 });
    using dataset = await buildDataset(discussions, { settings, encoder, vocabulary });
    const slices = getParameterSlices(buildNetwork(settings, DIMENSION).layers);
    const flatWeights = sampleInitialWeights(slices, () => 0.5);
    await using replicas = await openReplicaGroup(dataset, settings, flatWeights.length, parallelOptions);
    replicas.optimizer.weights.set(flatWeights);
    const weights = unflattenWeights(replicas.optimizer.weights, slices);
    for (const [name, values] of Object.entries(expected.start)) weights[name].set(values);
    expect(Object.keys(expected.start).sort()).toEqual(
      slices.flatMap(({ name, trainable }) => (trainable ? name : [])).sort(),
    );

    expect((await replicas.predict(allIndices)).map(sigmoid)).toEqual(toCloseMatchers(expected.probabilities));
    for (const [completedStepCount, loss] of expected.losses.entries()) {
      const schedule = {
        batches: [allIndices],
        completedStepCount,
        learningRate: settings.learningRate,
        weightDecay: 0,
        dropoutSeed: 0,
      };
      expect(await replicas.train(schedule)).toBeCloseTo(loss, 4);
    }
    for (const [name, values] of Object.entries(expected.end))
      expect([...weights[name]], name).toEqual(toCloseMatchers(values));
  });
});
