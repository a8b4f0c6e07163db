import { readFileSync } from "node:fs";
import type { Discussion } from "../corpus/discussion.ts";
import type { ReadOptions } from "../corpus/options.ts";
import type { Encoder, EncoderOptions } from "../encoders/encoder.ts";
import { openEncoder } from "../encoders/open.ts";
import { resolvePackagePath } from "../utils/files.ts";
import type { Reporter } from "../utils/reporter.ts";
import { type AddressedLabel, validateLabelIds } from "./addressed-labels.ts";
import { type PreparedCorpus, prepareCorpus } from "./corpus.ts";
import { describeDifferences } from "./differences.ts";
import { analyzeInteractions, findTopicWords } from "./interactions.ts";
import { DOMAINS, type Domain, type Split, type StudyResults } from "./results.ts";
import { checkClassSizes, isSkipped, type Skipped } from "./sample-size.ts";
import { HyperparameterSearch, type JobResult, selectBestResults } from "./search.ts";
import { ANALYZED_ROW_ID, createSearchJobs, LENGTH_ROW_ID, type SearchJob, TFIDF_ROW_ID } from "./search-space.ts";
import type { StudySettings } from "./settings.ts";
import { computeCodeFingerprint, getCacheDirectory, StageCache } from "./stage-cache.ts";
import { buildTable2, checkTestSplit } from "./table2.ts";
import { buildTable3 } from "./table3.ts";
import { analyzeTopics, type TopicAnalysis } from "./topics.ts";
import { analyzeVulnerability } from "./vulnerability.ts";

interface StudyConfig extends Pick<EncoderOptions, "device" | "threads"> {
  /** The paths of the corpus files or directories. */
  inputs: string[];
  readOptions: ReadOptions;
  /** The output directory, which contains the cache. */
  outputDirectory: string;
  settings: StudySettings;
  /** The addressed sentences for RQ2. By default, they are derived from quotes. */
  labels?: AddressedLabel[];
  reporter: Reporter;
}

interface StudyOutput {
  results: StudyResults;
  /** The path of the model that RQ2 and RQ3 analyze. Absent if training was skipped. */
  modelPath?: string;
}

/** The resources and results that all jobs have in common. */
interface StudyContext {
  encoder: Encoder;
  corpus: PreparedCorpus;
  topicAnalysis: TopicAnalysis;
  testSplits: Record<Domain, Discussion[]>;
  search: HyperparameterSearch;
}

type Analyses = { [Name in "rq2" | "rq3" | "table3"]: NonNullable<StudyResults[Name]> | Skipped };

interface CompletedJob extends JobResult {
  job: SearchJob;
}

const MIN_TRAINING_DISCUSSIONS_PER_CLASS = 10;
const MIN_VALIDATION_DISCUSSIONS_PER_CLASS = 3;
const PACKAGE_VERSION: string = JSON.parse(readFileSync(resolvePackagePath("package.json"), "utf8")).version;

function replaceSkippedWithNull<Result extends object>(result: Result | Skipped): Result | null {
  return isSkipped(result) ? null : result;
}

async function createContext(config: StudyConfig, encoder: Encoder): Promise<StudyContext> {
  const { settings, labels, threads, reporter } = config;
  const rootCache = new StageCache(getCacheDirectory(config.outputDirectory), [
    PACKAGE_VERSION,
    computeCodeFingerprint(),
  ]);
  const corpus = await prepareCorpus(config.inputs, config.readOptions, rootCache, reporter);
  const cache = corpus.cache.withKey(settings.topics);
  const topicAnalysis = await cache.getOrCompute("topics", () =>
    analyzeTopics(corpus.streamDiscussions(), settings.topics, reporter),
  );
  const streamSplit = (split: Split): AsyncGenerator<Discussion> =>
    corpus.streamDiscussions((index) => topicAnalysis.assignments[index].part === split);
  const testSplits = {
    inDomain: await Array.fromAsync(streamSplit("inDomain")),
    crossDomain: await Array.fromAsync(streamSplit("crossDomain")),
  };
  const testDiscussions = Object.values(testSplits).flat();
  if (labels) validateLabelIds(labels, testDiscussions);
  const isScoringSkipped = DOMAINS.every((domain) => checkTestSplit(topicAnalysis, domain));
  const search = new HyperparameterSearch(cache, {
    streamSplit,
    testDiscussions: isScoringSkipped ? [] : testDiscussions,
    encoder,
    quick: settings.quick,
    threads,
    reporter,
  });
  return { encoder, corpus, topicAnalysis, testSplits, search };
}

/** Runs the paper's study on one corpus. The result of every stage is cached in the output directory. */
export class Study {
  readonly #config: StudyConfig;
  readonly #context: StudyContext;
  /** The reason that no model can be trained, if there is one. */
  readonly #trainingSkipped?: Skipped;

  private constructor(config: StudyConfig, context: StudyContext) {
    this.#config = config;
    this.#context = context;
    const { train, validation } = context.topicAnalysis.table1;
    this.#trainingSkipped =
      checkClassSizes("training", train, MIN_TRAINING_DISCUSSIONS_PER_CLASS) ??
      checkClassSizes("validation", validation, MIN_VALIDATION_DISCUSSIONS_PER_CLASS);
  }

  /** Prepares the corpus, topics and splits, on which all jobs depend. */
  static async open(config: StudyConfig): Promise<Study> {
    const { settings, device, threads, reporter } = config;
    // Open the encoder first, so that an invalid name fails before the slow stages start.
    const encoder = await openEncoder(settings.encoder, { device, threads, reporter });
    try {
      return new Study(config, await createContext(config, encoder));
    } catch (error) {
      await encoder.close();
      throw error;
    }
  }

  get topicAnalysis(): TopicAnalysis {
    return this.#context.topicAnalysis;
  }

  /** Jobs can run in any order, and in any process that can access the output directory. */
  async runJob(job: SearchJob): Promise<void> {
    if (!this.#trainingSkipped) await this.#context.search.runJob(job);
  }

  /** Runs every stage that is not cached. */
  async computeResults(): Promise<StudyOutput> {
    const { settings, labels } = this.#config;
    const { encoder, corpus, topicAnalysis, testSplits, search } = this.#context;
    const trainingSkipped = this.#trainingSkipped;

    const completedJobs: CompletedJob[] = [];
    for (const job of trainingSkipped ? [] : createSearchJobs(settings))
      completedJobs.push({ job, ...(await search.runJob(job)) });
    search.releaseDatasets();
    const resultsByRowId: Map<string, JobResult[]> = Map.groupBy(completedJobs, ({ job }) => job.rowId);
    resultsByRowId.set(LENGTH_ROW_ID, [search.runLengthBaseline()]);

    // The analyses use the first seed's best model.
    const getBestJob = (rowId: string): SearchJob =>
      selectBestResults(completedJobs.filter(({ job }) => job.rowId === rowId))[0].job;
    const analyses = trainingSkipped
      ? { rq2: trainingSkipped, rq3: trainingSkipped, table3: trainingSkipped }
      : await this.#runAnalyses(getBestJob(ANALYZED_ROW_ID), getBestJob(TFIDF_ROW_ID));
    const skipReasons = Object.entries(analyses).flatMap(([name, result]) =>
      isSkipped(result) ? [[name, result.reason]] : [],
    );

    const { split, topics, table1, unused, reason } = topicAnalysis;
    const results: StudyResults = {
      corpus: corpus.summary,
      settings,
      versions: {
        viewshift: PACKAGE_VERSION,
        node: process.versions.node,
        encoder: `${encoder.identity.name} ${encoder.identity.fingerprint}`,
      },
      differences: describeDifferences(settings, topicAnalysis, labels !== undefined),
      split,
      topics,
      table1,
      unused,
      table2: buildTable2({ resultsByRowId, testSplits, topicAnalysis, trainingSkipped, seed: settings.seeds[0] }),
      rq2: replaceSkippedWithNull(analyses.rq2),
      rq3: replaceSkippedWithNull(analyses.rq3),
      table3: replaceSkippedWithNull(analyses.table3),
      reasons: { ...(reason && { topics: reason }), ...Object.fromEntries(skipReasons) },
    };
    return { results, modelPath: trainingSkipped ? undefined : search.getModelPath(getBestJob(ANALYZED_ROW_ID)) };
  }

  async #runAnalyses(networkJob: SearchJob, tfidfJob: SearchJob): Promise<Analyses> {
    const { settings, labels, reporter } = this.#config;
    const { corpus, topicAnalysis, testSplits, search } = this.#context;
    const { sentenceTopics, seeds } = settings;
    const documentCount = corpus.summary.kept.discussions + corpus.summary.kept.comments;
    const topicWords = await corpus.cache
      .withKey(sentenceTopics)
      .getOrCompute("sentence-topics", () =>
        findTopicWords(corpus.streamDiscussions(), documentCount, sentenceTopics, reporter),
      );
    const testDiscussions = Object.values(testSplits).flat();
    const unusedDiscussions = corpus.streamDiscussions(
      (index) => topicAnalysis.assignments[index].unused === "crossDomainTraining",
    );
    const cache = search.getJobCache(networkJob);
    await using network = await search.loadJobModel(networkJob);
    await using baseline = await search.loadJobModel(tfidfJob);
    return {
      rq2: await cache
        .withKey(labels)
        .getOrCompute("rq2", () => analyzeVulnerability(testDiscussions, network, labels, unusedDiscussions)),
      rq3: await cache
        .withKey(sentenceTopics)
        .getOrCompute("rq3", () => analyzeInteractions(testDiscussions, network, topicWords, seeds[0])),
      table3: buildTable3(baseline.getNgramWeights()),
    };
  }

  async close(): Promise<void> {
    this.#context.search.releaseDatasets();
    await this.#context.encoder.close();
  }
}
