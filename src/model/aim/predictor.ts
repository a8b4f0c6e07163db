import { type CompiledGraph, compileGraph, type Outputs } from "../../autodiff/compile.ts";
import type { Tensor } from "../../autodiff/tensor.ts";
import type { SegmentedDiscussion } from "../../corpus/segmentation.ts";
import type { Encoder } from "../../encoders/encoder.ts";
import { DiscussionFeaturizer, type EncodedReply, embedDiscussions } from "../../features/featurizer.ts";
import { REPLY_FEATURE_COLUMNS } from "../../features/reply-features.ts";
import { VERSION_1_INPUTS } from "../../features/version-1.ts";
import { sum } from "../../utils/arrays.ts";
import { getRow } from "../../utils/vector-math.ts";
import { computeLinearTerms } from "../linear.ts";
import type { Prediction, Predictor } from "../predictor.ts";
import { extractReplyInputs } from "../reply-inputs.ts";
import type { Tensors } from "../serialization.ts";
import type { Settings } from "../settings.ts";
import { VALID, type Validation, validatePost, validateReply } from "../validators.ts";
import { collateBatch } from "./collation.ts";
import { ExampleBuilder, getSizeError, type ReplyOffsets } from "./example-builder.ts";
import type { Network } from "./extensions.ts";
import { type Example, FIELDS } from "./inputs.ts";
import { type AimState, serializeAimState } from "./state.ts";

/** A long thread is split into batches of about this many sentence pairs, which bounds memory. */
const MAX_PAIRS_PER_BATCH = 50_000;
/** The fields that `Score.features` reports. */
const FEATURE_FIELDS = ["wdo", ...VERSION_1_INPUTS] as const;

type OutputSet = "logit" | "all";

/** A reply's prediction, with the network's outputs for its batch and its offsets in them. */
export interface ReplyOutputs extends ReplyOffsets {
  prediction: Prediction;
  linearTerms: number[];
  outputs: Outputs;
}

export interface EncodedDiscussion {
  featurizer: DiscussionFeaturizer;
  replies: readonly EncodedReply[];
  postValidation: Validation;
}

export const getContributionName = (inputName: string): string => `contribution of ${inputName}`;

export function getContributionOutputs({ contributions }: Network): Record<string, Tensor> {
  return Object.fromEntries(Object.entries(contributions).map(([name, tensor]) => [getContributionName(name), tensor]));
}

function collectFeatures(example: Example, row: number, linearFeatures: number[] = []): number[] {
  const networkFeatures = FEATURE_FIELDS.flatMap((field) =>
    example[field].length > 0 ? [...getRow(example[field], row, FIELDS[field].columns.length)] : [],
  );
  return networkFeatures.concat(linearFeatures);
}

/** Whether the post had a body of which nothing can be read, such as a bare URL or a deletion marker. */
function hasEmptyBody({ post, ignored = [] }: SegmentedDiscussion, featurizer: DiscussionFeaturizer): boolean {
  const body = featurizer.post.sentences.filter((_, index) => post[index]?.source === "text");
  return (
    (body.length > 0 || ignored.some(({ reason }) => reason === "deleted")) &&
    body.every(({ words }) => words.length === 0)
  );
}

/** Runs a trained Attentive Interaction Model. */
export class AimPredictor implements Predictor {
  readonly state: AimState;
  readonly featureNames: readonly string[];
  readonly #encoder: Encoder;
  readonly #graphs = new Map<OutputSet, Promise<CompiledGraph>>();

  constructor(state: AimState, encoder: Encoder) {
    const { inputs } = state.settings;
    this.state = state;
    this.featureNames = [
      ...FEATURE_FIELDS.flatMap((field) => (inputs.includes(field) ? FIELDS[field].columns : [])),
      ...(inputs.includes("features") ? REPLY_FEATURE_COLUMNS.map(({ name }) => name) : []),
    ];
    this.#encoder = encoder;
  }

  get settings(): Settings {
    return this.state.settings;
  }

  /** Embeds all of `discussions` in one encoder call, then featurizes them one at a time. */
  async *featurize(discussions: readonly SegmentedDiscussion[]): AsyncGenerator<EncodedDiscussion> {
    const { vocabulary, validators } = this.state;
    const getVector = await embedDiscussions(discussions, this.#encoder, vocabulary.meanVector);
    for (const discussion of discussions) {
      const featurizer = new DiscussionFeaturizer(
        discussion.post,
        getVector,
        vocabulary.createLookup(false),
        this.settings,
      );
      const postValidation = validators
        ? validatePost(featurizer.post.sentences, hasEmptyBody(discussion, featurizer), vocabulary, validators)
        : VALID;
      yield { featurizer, replies: await featurizer.encodeReplies(discussion.replies), postValidation };
    }
  }

  /** An example never spans discussions, so a reply's outputs do not depend on the other discussions in the input. */
  *buildExamples(
    featurizer: DiscussionFeaturizer,
    replies: readonly EncodedReply[],
  ): Generator<{ example: Example; replyOffsets: ReplyOffsets[] }> {
    for (let index = 0; index < replies.length;) {
      const builder = new ExampleBuilder(featurizer, this.settings, this.state.vocabulary.tfidf);
      const replyOffsets: ReplyOffsets[] = [];
      while (index < replies.length && builder.pairCount < MAX_PAIRS_PER_BATCH)
        replyOffsets.push(builder.addReply(replies[index++]));
      yield { example: builder.build(), replyOffsets };
    }
  }

  /** Runs the network, the linear model and the validators on each reply. */
  async runModel(
    { featurizer, replies, postValidation }: EncodedDiscussion,
    outputSet: OutputSet,
  ): Promise<ReplyOutputs[]> {
    const { settings, vocabulary, linear, validators } = this.state;
    const graph = await this.#getGraph(outputSet);
    const results: ReplyOutputs[] = [];
    for (const { example, replyOffsets } of this.buildExamples(featurizer, replies)) {
      const { logit, ...outputs } = await graph.run(collateBatch([example], graph.inputNames));
      for (const offsets of replyOffsets) {
        const reply = replies[results.length];
        const inputs = extractReplyInputs(reply, featurizer, settings, vocabulary);
        const linearTerms = linear && inputs ? computeLinearTerms(inputs.linear, linear) : [];
        const { logValidity, flags } =
          validators && inputs?.validator
            ? validateReply(inputs.validator, validators, postValidation)
            : { logValidity: 0, flags: [] };
        const features = collectFeatures(example, offsets.row, inputs?.linear.features);
        const prediction = {
          logit: logit.data[offsets.row] + sum(linearTerms),
          logValidity,
          flags,
          features,
          ignored: reply.ignored ?? [],
        };
        results.push({ ...offsets, prediction, linearTerms, outputs });
      }
    }
    return results;
  }

  predict(discussions: readonly SegmentedDiscussion[]): ReturnType<Predictor["predict"]> {
    return Array.fromAsync(this.featurize(discussions), async (discussion) => {
      const errors = discussion.replies.map((reply) => getSizeError(reply, discussion.featurizer.post, this.settings));
      const outputs = await this.runModel(
        { ...discussion, replies: discussion.replies.filter((_, index) => !errors[index]) },
        "logit",
      );
      let outputIndex = 0;
      return errors.map((error) => (error ? { error } : outputs[outputIndex++].prediction));
    });
  }

  serialize(): Tensors {
    return serializeAimState(this.state);
  }

  async close(): Promise<void> {
    for (const graph of this.#graphs.values()) await (await graph).close();
    this.#graphs.clear();
  }

  #getGraph(outputSet: OutputSet): Promise<CompiledGraph> {
    const { network, weights } = this.state;
    const { logit, vulnerability, interactions, addresses } = network;
    return this.#graphs.getOrInsertComputed(outputSet, () => {
      const details = outputSet === "all" && {
        vulnerability,
        interactions,
        addresses,
        ...getContributionOutputs(network),
      };
      return compileGraph({ outputs: { logit, ...details }, weights });
    });
  }
}
