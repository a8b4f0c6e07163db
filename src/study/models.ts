// The study's interface to model/ and training/. No other file of the study imports from those directories.
import type { Discussion } from "../corpus/discussion.ts";
import { markValidated } from "../corpus/schema.ts";
import { segmentDiscussion } from "../corpus/segmentation.ts";
import { getChallengerReplies } from "../corpus/thread.ts";
import type { Encoder } from "../encoders/encoder.ts";
import type { TokenizedSentence } from "../features/encoded-sentence.ts";
import { QuoteFinder } from "../features/quotes.ts";
import { getPairOutput, inspectDiscussion } from "../model/aim/explanations.ts";
import { AimPredictor } from "../model/aim/predictor.ts";
import { BASELINE_INPUTS, type BaselineInput, type BaselinePredictor } from "../model/baseline.ts";
import { readModelFile } from "../model/load.ts";
import { Model } from "../model/model.ts";
import { createPredictor } from "../model/predictor-factory.ts";
import { overrideSettings, PRESETS, type Settings } from "../model/settings.ts";
import { DEFAULT_LOGISTIC_SETTINGS, PAPER_GRID } from "../stats/logistic/grid.ts";
import type { Sentence } from "../text/sentences.ts";
import { tokenize } from "../text/tokens.ts";
import { type BaselineDataset, buildBaselineDataset, fitBaseline } from "../training/baseline.ts";
import { buildDataset, type Dataset } from "../training/dataset.ts";
import { fitNetwork } from "../training/trainer.ts";
import type { AnyIterable } from "../utils/iterables.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { ReplyAttention, Trial, WeightedNgram } from "./results.ts";
import type { SearchJob } from "./search-space.ts";

export interface InspectedReply {
  id: string;
  sentences: ReplyAttention["sentences"];
  /** The indices of the post sentences that the reply quotes. */
  quotedIndices: number[];
  /** The interaction embeddings, indexed by post sentence and then by reply sentence. */
  embeddings: number[][][];
}

/** A network's intermediate values for one discussion. */
export interface Inspection {
  /** The post's sentences, starting with the title. */
  postSentences: string[];
  /** The attention weight of each post sentence. */
  attention: number[];
  replies: InspectedReply[];
}

/** The part of `StudyModel` that RQ2 and RQ3 use. */
export type Inspector = Pick<StudyModel, "inspectDiscussion">;

/** The paper did not remove edits. */
const PAPER_SETTINGS: Settings = { ...PRESETS.paper, keepEdits: true };

/** The settings for building each preset's dataset. The paper's dataset has the inputs of all its networks. */
const DATASET_SETTINGS: Record<"paper" | "default", Settings> = {
  paper: { ...PAPER_SETTINGS, inputs: ["max", "hsent", "tfidf", "wdo"] },
  default: PRESETS.default,
};

/** Returns the complete settings of a job that trains a network. */
export function getNetworkSettings({ modelSpec, hyperparameters, seed, epochs }: SearchJob): Settings {
  const baseSettings =
    modelSpec.kind === "paper"
      ? { ...PAPER_SETTINGS, inputs: modelSpec.inputs, attention: modelSpec.attention }
      : PRESETS.default;
  return overrideSettings(baseSettings, { ...hyperparameters, seed, epochs });
}

function tokenizeSentences(sentences: Sentence[]): TokenizedSentence[] {
  return sentences.map((sentence) => ({ ...sentence, tokens: tokenize(sentence.text) }));
}

/** A `Model`, with the operations that the study requires. */
export class StudyModel implements AsyncDisposable {
  readonly #model: Model;

  constructor(model: Model) {
    this.#model = model;
  }

  /** All models of a study use the same `encoder`, so disposing of a model does not close it. */
  static async loadFile(path: string, encoder: Encoder): Promise<StudyModel> {
    const file = await readModelFile(path);
    return new StudyModel(
      new Model(path, { header: file.header, predictor: await createPredictor(file, path, encoder) }),
    );
  }

  saveFile(path: string): Promise<void> {
    return this.#model.save(path);
  }

  /** Returns the probabilities of the labelled replies, in order. */
  async scoreReplies(discussions: Discussion[]): Promise<number[]> {
    const scores = await Array.fromAsync(this.#model.scoreEach(markValidated(discussions), { labelledOnly: true }));
    return scores.flat().map(({ probability }) => probability);
  }

  /** Runs the network on the replies with the given ids. The model must be one of the paper's networks. */
  async inspectDiscussion(discussion: Discussion, replyIds: string[]): Promise<Inspection> {
    const predictor = this.#model.getAimPredictor("inspect attention");
    const repliesById = new Map(getChallengerReplies(discussion).map((reply) => [reply.comment.id, reply]));
    const replies = replyIds.flatMap((id) => repliesById.get(id) ?? []);
    const segmentedDiscussion = segmentDiscussion(discussion, replies, predictor.settings);
    const { attention, replies: inspectedReplies } = await inspectDiscussion(predictor, segmentedDiscussion);
    const activate = predictor.settings.interaction === "feed-forward" ? Math.tanh : Number;
    const quoteFinder = new QuoteFinder(tokenizeSentences(segmentedDiscussion.post));
    return {
      postSentences: segmentedDiscussion.post.map(({ text }) => text),
      attention,
      replies: segmentedDiscussion.replies.map((reply, index) => ({
        id: replyIds[index],
        sentences: reply.sentences.map(({ text, quoted }) => ({ text, quoted })),
        quotedIndices: quoteFinder
          .findQuotes(tokenizeSentences(reply.sentences))
          .flatMap(({ quotedIndices }) => quotedIndices),
        // The paper's networks do not skip any sentence, so every pair has an embedding.
        embeddings: attention.map((_, i) =>
          reply.sentences.map((_, j) =>
            Array.from(getPairOutput(inspectedReplies[index], "interactions", i, j) ?? [], (value) => activate(value)),
          ),
        ),
      })),
    };
  }

  /** The model must be a logistic regression whose only input is TF-IDF. */
  getNgramWeights(): WeightedNgram[] {
    const { tfidf, weights } = this.#model.predictor as BaselinePredictor;
    return tfidf.terms.map((ngram, index) => ({ ngram, weight: weights[index] }));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#model.close();
  }
}

export interface JobTrainerOptions {
  streamSplit(split: "train" | "validation"): AnyIterable<Discussion>;
  encoder: Encoder;
  quick: boolean;
  threads?: number;
  reporter: Reporter;
}

interface TrainingResult {
  model: StudyModel;
  trials: Trial[];
}

/** Trains the model of each job. Consecutive jobs with the same preset reuse one featurized dataset. */
export class JobTrainer {
  readonly #options: JobTrainerOptions;
  #baselineDataset?: BaselineDataset;
  #networkDataset?: { preset: string; dataset: Dataset };

  constructor(options: JobTrainerOptions) {
    // Report progress only. A message for each epoch of each network would obscure the study's messages.
    const reporter: Reporter = { progress: options.reporter.progress.bind(options.reporter), note() {} };
    this.#options = { ...options, reporter };
  }

  /** The caller must dispose of the returned model. */
  trainModel(job: SearchJob): Promise<TrainingResult> {
    const { modelSpec } = job;
    return modelSpec.kind === "baseline"
      ? this.#trainBaseline(job, modelSpec.inputs)
      : this.#trainNetwork(job, modelSpec.kind);
  }

  /** Frees the memory and temporary files of the datasets. A later job rebuilds the one that it needs. */
  releaseDatasets(): void {
    this.#networkDataset?.dataset[Symbol.dispose]();
    this.#networkDataset = undefined;
    this.#baselineDataset = undefined;
  }

  async #trainBaseline({ name, seed }: SearchJob, inputs: BaselineInput[]): Promise<TrainingResult> {
    const { streamSplit, encoder, quick, threads, reporter } = this.#options;
    this.#baselineDataset ??= await buildBaselineDataset(streamSplit("train"), {
      validation: streamSplit("validation"),
      inputs: BASELINE_INPUTS,
      settings: PAPER_SETTINGS,
      encoder,
      reporter,
    });
    const grid = quick ? [DEFAULT_LOGISTIC_SETTINGS] : PAPER_GRID;
    const search = await fitBaseline(this.#baselineDataset, inputs, grid, { threads, reporter });
    const trials = search.trials.map(
      ({ settings, validationAuc }): Trial => ({
        seed,
        settings: { ...settings },
        validationAuc: validationAuc ?? 0,
        history: [],
      }),
    );
    return { model: new StudyModel(new Model(name, search)), trials };
  }

  async #trainNetwork(job: SearchJob, preset: keyof typeof DATASET_SETTINGS): Promise<TrainingResult> {
    const { streamSplit, encoder, threads, reporter } = this.#options;
    if (this.#networkDataset?.preset !== preset) {
      this.releaseDatasets();
      const dataset = await buildDataset(streamSplit("train"), {
        validation: streamSplit("validation"),
        settings: DATASET_SETTINGS[preset],
        encoder,
        reporter,
      });
      this.#networkDataset = { preset, dataset };
    }
    const { header, state } = await fitNetwork(this.#networkDataset.dataset, getNetworkSettings(job), {
      threads,
      reporter,
    });
    const { training } = header;
    const trial: Trial = {
      seed: job.seed,
      settings: job.hyperparameters,
      validationAuc: training.validationAuc ?? 0,
      history: training.history.map(({ loss, validationAuc }, index) => ({
        epoch: index + 1,
        loss,
        validationAuc: validationAuc ?? 0,
      })),
    };
    return {
      model: new StudyModel(new Model(job.name, { header, predictor: new AimPredictor(state, encoder) })),
      trials: [trial],
    };
  }
}
