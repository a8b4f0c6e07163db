import { add, exp, mul, sigmoid } from "../autodiff/arithmetic.ts";
import { compileGraph } from "../autodiff/compile.ts";
import { toOnnx } from "../autodiff/onnx.ts";
import { segmentLogSoftmax } from "../autodiff/segments.ts";
import type { AnyTensor } from "../autodiff/tensor.ts";
import type { Discussion } from "../corpus/discussion.ts";
import { segmentDiscussion } from "../corpus/segmentation.ts";
import { getChallengerReplies } from "../corpus/thread.ts";
import { sum } from "../utils/arrays.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import { collateBatch } from "./aim/collation.ts";
import { type BatchInputs, FIELDS, type FieldName } from "./aim/inputs.ts";
import type { AimPredictor } from "./aim/predictor.ts";
import type { Model } from "./model.ts";
import { hasTrainedAddressing, hasTrainedAttention } from "./settings.ts";

const OUTPUT_SHAPES = { probability: ["reply", 1], vulnerability: ["target", 1], addresses: ["pair", 1] };

/** A model in a form that other runtimes can execute. */
export interface ExportedModel {
  onnx: Uint8Array;
  /** Describes the graph's inputs, and holds the vocabulary that they are computed with. */
  manifest: object;
  /** Yields the inputs for the replies of `discussions`, one record per run of the graph. */
  generateFeeds(discussions: AnyIterable<Discussion>): AsyncGenerator<object>;
}

function describeInput(name: string, { type, shape }: AnyTensor): object {
  const field: { axis: string; indexes?: string; columns?: readonly string[] } | undefined = FIELDS[name as FieldName];
  const dynamicAxes = field ? [field.axis] : name === "continues" ? ["step", "lane"] : ["sentence"];
  return {
    name,
    type,
    shape: shape.map((length, axis) => (typeof length === "number" ? length : dynamicAxes[axis])),
    indexes: field?.indexes,
    columns: field?.columns?.length === 1 ? undefined : field?.columns,
  };
}

async function* buildFeeds(
  predictor: AimPredictor,
  inputNames: readonly string[],
  discussion: Discussion,
): AsyncGenerator<object> {
  const challengerReplies = getChallengerReplies(discussion);
  const segmented = segmentDiscussion(discussion, challengerReplies, predictor.settings);
  const [encoded] = await Array.fromAsync(predictor.featurize([segmented]));
  const results = await predictor.runModel(encoded, "logit");
  for (const { example, replyOffsets } of predictor.buildExamples(encoded.featurizer, encoded.replies)) {
    const batchResults = results.splice(0, replyOffsets.length);
    const offset = Float32Array.from(batchResults, ({ linearTerms }) => sum(linearTerms));
    const logValidity = Float32Array.from(batchResults, ({ prediction }) => prediction.logValidity);
    const feeds = collateBatch([{ ...example, offset, logValidity }], inputNames);
    yield {
      discussion: discussion.id,
      comments: challengerReplies.splice(0, replyOffsets.length).map(({ comment }) => comment.id),
      inputs: Object.fromEntries(
        inputNames.map((name) => [name, { shape: feeds[name].dims, data: Array.from(feeds[name].data) }]),
      ),
    };
  }
}

export async function exportModel(model: Model): Promise<ExportedModel> {
  const predictor = model.getAimPredictor("export");
  const { network, weights, vocabulary, linear, validators } = predictor.state;
  const { batch, logit, vulnerability, addresses } = network;
  const { settings, encoder, calibration, baseRate } = model.info;
  const byText = { ids: batch.targetText, count: batch.textIsTurn.shape[0] };
  const logOdds = add(mul(linear ? add(logit, batch.offset) : logit, calibration.slope), calibration.intercept);
  const outputs = {
    probability: sigmoid(validators ? add(logOdds, batch.logValidity) : logOdds),
    ...(hasTrainedAttention(predictor.settings) && { vulnerability: exp(segmentLogSoftmax(vulnerability, byText)) }),
    ...(hasTrainedAddressing(predictor.settings) && { addresses }),
  };
  const graph = await compileGraph({ outputs, weights });
  const inputNames = [...graph.inputNames];
  await graph.close();
  return {
    onnx: toOnnx({ outputs, weights }),
    manifest: {
      inputs: inputNames.map((name) => describeInput(name, batch[name as keyof BatchInputs])),
      outputs: Object.fromEntries(Object.entries(OUTPUT_SHAPES).filter(([name]) => name in outputs)),
      baseRate,
      settings,
      encoder,
      vocabulary: {
        ngrams: vocabulary.tfidf.terms,
        idf: Array.from(vocabulary.tfidf.idf),
        centre: Array.from(vocabulary.meanVector),
        discussions: vocabulary.documentFrequencies.discussionCount,
        stems: [...vocabulary.documentFrequencies.counts],
      },
    },
    async *generateFeeds(discussions) {
      for await (const discussion of discussions) yield* buildFeeds(predictor, inputNames, discussion);
    },
  };
}
