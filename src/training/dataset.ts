import { createHash } from "node:crypto";
import type { Discussion } from "../corpus/discussion.ts";
import { countSentences } from "../corpus/segmentation.ts";
import type { Encoder, EncoderIdentity } from "../encoders/encoder.ts";
import { DiscussionFeaturizer, ENCODE_BATCH_SIZE, embedDiscussions } from "../features/featurizer.ts";
import type { Vocabulary } from "../features/vocabulary.ts";
import type { Example } from "../model/aim/inputs.ts";
import { extractReplyInputs, type ReplyInputs } from "../model/reply-inputs.ts";
import type { ValidatorState } from "../model/validators.ts";
import { sum } from "../utils/arrays.ts";
import { DiskBackedArray } from "../utils/disk-backed-array.ts";
import { type AnyIterable, batchByWeight } from "../utils/iterables.ts";
import { createRandom } from "../utils/random.ts";
import { silentReporter } from "../utils/reporter.ts";
import { bufferCorpus, type CorpusOptions, checkBothClasses, type Split } from "./training-corpus.ts";
import { TrainingExampleBuilder } from "./training-examples.ts";
import { ValidatorTrainer } from "./validators.ts";
import { fitVocabulary } from "./vocabulary.ts";

/** With fewer deltas than this outside matched pairs, the pairs' replies are also used as single examples. */
const MIN_UNMATCHED_POSITIVES = 50;

/** The part of an example that stays in memory. */
export interface ExampleMetadata {
  split: Split;
  /** The labels of the labelled replies, which are the example's first rows. */
  labels: number[];
  /** The matched pairs, as `[winner, loser]` rows. */
  pairs: number[][];
  /** Half of all paired replies win, so in a corpus that also has whole threads, only pairwise losses use them. */
  isPairwiseOnly: boolean;
  counts: Example["counts"];
  /** The sentence count of the longest text, which determines the GRU's step count. */
  maxLength: number;
}

/** Encoded examples in a temporary file. It can train any model whose inputs are a subset of those it was built for. */
export interface Dataset extends Disposable {
  encoder: EncoderIdentity;
  vocabulary: Vocabulary;
  /** These three are parallel. `replyInputs` has the labelled replies, if the settings need those inputs. */
  examples: DiskBackedArray<Example>;
  replyInputs: DiskBackedArray<ReplyInputs[]>;
  metadata: ExampleMetadata[];
  /** Undefined if the settings disable them or the corpus is too small. */
  validators?: ValidatorState;
  /** The number of quotes that label an addressed sentence. */
  answeredQuoteCount: number;
  postHashes: number[];
  /** A hash of all examples. */
  digest: string;
}

export interface DatasetOptions extends CorpusOptions {
  encoder: Encoder;
  /** The vocabulary of a model to fine-tune. */
  vocabulary?: Vocabulary;
}

export function getExampleMetadata(
  { label, labelWeight, counts, lengths }: Example,
  split: Split,
  pairs: number[][] = [],
): ExampleMetadata {
  const labels = Array.from(label.filter((_, row) => labelWeight[row] > 0));
  return { split, labels, pairs, isPairwiseOnly: false, counts, maxLength: lengths.reduce((a, b) => Math.max(a, b)) };
}

export async function buildDataset(discussions: AnyIterable<Discussion>, options: DatasetOptions): Promise<Dataset> {
  const { settings, encoder, reporter = silentReporter } = options;
  using corpus = await bufferCorpus(discussions, options);
  using cleanup = new DisposableStack();
  const examples = cleanup.use(new DiskBackedArray<Example>());
  const replyInputs = cleanup.use(new DiskBackedArray<ReplyInputs[]>());
  const { splits, postHashes } = corpus;
  const isTrainedOn = (index: number): boolean =>
    splits[index] === "train" || (settings.refit && splits[index] === "validation");
  const vocabulary =
    options.vocabulary ?? (await fitVocabulary(corpus.discussions, isTrainedOn, settings, encoder, reporter));

  const builder = new TrainingExampleBuilder(settings, vocabulary.tfidf, createRandom(settings.seed));
  const validatorTrainer = new ValidatorTrainer(vocabulary, splits.length, settings.seed);
  const hash = createHash("sha256");
  const metadata: ExampleMetadata[] = [];
  let index = 0;
  for await (const batch of batchByWeight(corpus.discussions, ENCODE_BATCH_SIZE, countSentences)) {
    const getVector = await embedDiscussions(batch, encoder, vocabulary.meanVector);
    for (const discussion of batch) {
      const getTerm = vocabulary.createLookup(!options.vocabulary && isTrainedOn(index));
      const featurizer = new DiscussionFeaturizer(discussion.post, getVector, getTerm, settings);
      const replies = await featurizer.encodeReplies(discussion.replies);
      // An external discussion must not reach a training example, not even as off-topic text.
      const example = builder.buildExample(featurizer, replies, splits[index] === "external");
      if (example) {
        const labelled = replies.filter(({ delta }) => delta !== undefined);
        const inputs = labelled.flatMap((reply) => extractReplyInputs(reply, featurizer, settings, vocabulary) ?? []);
        if (isTrainedOn(index))
          validatorTrainer.addDiscussion(
            index,
            featurizer,
            labelled,
            inputs.flatMap(({ validator }) => validator ?? []),
          );
        hash.update(examples.push(example));
        // Only calibration reads the validators' inputs again.
        hash.update(replyInputs.push(splits[index] === "train" ? inputs.map(({ linear }) => ({ linear })) : inputs));
        metadata.push(getExampleMetadata(example, splits[index], discussion.pairs));
      }
      reporter.progress("Encoding discussions", ++index, splits.length);
    }
    // A synchronous encoder never yields to the event loop, which would block the SIGINT handler.
    await new Promise(setImmediate);
  }

  const training = metadata.filter(({ split }) => split === "train");
  checkBothClasses(training.flatMap(({ labels }) => labels));
  const unmatchedLabels = training.flatMap(({ labels, pairs }) => (pairs.length > 0 ? [] : labels));
  if (
    settings.residual &&
    Math.min(sum(unmatchedLabels), unmatchedLabels.length - sum(unmatchedLabels)) >= MIN_UNMATCHED_POSITIVES
  )
    for (const entry of metadata) entry.isPairwiseOnly = entry.pairs.length > 0;
  const validators = validatorTrainer.fit();
  const resources = cleanup.move();
  return {
    encoder: encoder.identity,
    vocabulary,
    examples,
    replyInputs,
    metadata,
    validators,
    answeredQuoteCount: builder.answeredQuoteCount,
    postHashes,
    digest: hash.digest("hex"),
    [Symbol.dispose]: () => resources.dispose(),
  };
}
