// The schema of `results.json` and `splits.jsonl`. Every field name in this file is public.
import type { ReadStatistics } from "../corpus/statistics.ts";
import type { RocPoint } from "../stats/auc.ts";
import type { Interval } from "../stats/bootstrap.ts";
import type { Difference } from "../stats/evaluation.ts";
import type { Correlation, DeLongResult, TTestResult } from "../stats/significance.ts";
import type { StudySettings } from "./settings.ts";

/** The two test splits. */
export const DOMAINS = ["inDomain", "crossDomain"] as const;
export type Domain = (typeof DOMAINS)[number];

export const SPLITS = ["train", "validation", ...DOMAINS] as const;
export type Split = (typeof SPLITS)[number];

/**
 * Why a discussion is in no split: it is in the training period of a cross-domain topic, it has no labelled reply, or
 * it is in the test period and its post is also in the training period.
 */
export const UNUSED_REASONS = ["crossDomainTraining", "unlabelled", "duplicate"] as const;
export type UnusedReason = (typeof UNUSED_REASONS)[number];

/** The content of `results.json`. */
export interface StudyResults {
  corpus: CorpusSummary;
  settings: StudySettings;
  versions: Record<string, string>;
  /** A sentence for each difference between this run and the paper. */
  differences: string[];
  split: PeriodSplitMethod;
  topics: Topic[] | null;
  table1: Table1;
  /** The discussions that are in no split of `table1`. */
  unused: Record<UnusedReason, SplitCounts>;
  table2: Table2Row[];
  rq2: VulnerabilityAnalysis | null;
  rq3: InteractionAnalysis | null;
  table3: Table3 | null;
  /** The reason for each section that is null. */
  reasons: Partial<Record<"topics" | "rq2" | "rq3" | "table3", string>>;
}

export interface CorpusSummary {
  /** The hash of a directory is computed from the names and hashes of its entries. */
  inputs: { name: string; sha256: string }[];
  kept: ReadStatistics["outputCounts"];
  /** The number of dropped records, by reason. */
  dropped: Record<string, number>;
}

/** How the discussions were divided into a training period and a test period. */
export interface PeriodSplitMethod {
  method: "date" | "marked" | "latest" | "random";
  /** A sentence that describes the method. */
  description: string;
}

export interface Topic {
  /** The topic's rank by delta ratio, starting at 1. */
  topic: number;
  /** The topic's most probable words. */
  words: string[];
  inDomain: boolean;
  /** The number of discussions in the training period. */
  training: number;
  /** The number of discussions in the test period. */
  test: number;
  /** The fraction of a discussion's labelled replies that won, summarized over the training period. */
  deltaRatio: { mean: number; quartiles: number[] } | null;
}

/** One line of `splits.jsonl`. */
export interface SplitAssignment {
  discussion: string;
  topic: number | null;
  part: Split | null;
  /** The reason that `part` is null. */
  unused?: UnusedReason;
}

export interface SplitCounts {
  discussions: number;
  /** The number of labelled replies. */
  pairs: number;
  positives: number;
  /** The number of discussions with at least one winning reply. */
  withWinner: number;
  /** The number of discussions with at least one losing reply. */
  withLoser: number;
}

export type Table1 = Record<Split, SplitCounts>;

/** One hyperparameter configuration that a row's search evaluated. */
export interface Trial {
  seed: number;
  settings: Record<string, string | number>;
  validationAuc: number;
  /** Empty for logistic regression. */
  history: { epoch: number; loss: number; validationAuc: number }[];
}

export interface Table2Cell {
  /** The mean over the seeds, from 0 to 1. */
  auc: number;
  /** The 95% confidence interval, from resampling whole discussions. */
  interval: Interval | null;
  bySeed: number[];
  /** The paper's test against logistic regression on TF-IDF, for the first seed. */
  delong: DeLongResult | null;
  /** The same comparison over all seeds, from resampling whole discussions. */
  againstTfidf: Difference | null;
  /** The first seed's ROC curve, downsampled. */
  roc: RocPoint[];
}

export interface Table2Row extends Record<Domain, Table2Cell | null> {
  id: string;
  model: string;
  inputs: string;
  /** The reason for each cell that is null. */
  reasons: Partial<Record<Domain, string>>;
  /** The AUCs that the paper reports, from 0 to 1. Null if the row is not in the paper. */
  paper: Record<Domain, number> | null;
  /** For each seed, the trial with the highest validation AUC. */
  chosen: Trial[];
  /** All trials. */
  search: Trial[];
}

/** A reply, and the model's attention on the post sentences that it addresses. */
export interface ReplyAttention {
  comment: string;
  sentences: { text: string; quoted: boolean }[];
  /** Indices into the post's sentences. */
  addresses: number[];
  /** The mean attention on the addressed sentences. */
  attention: number;
}

/** A post with one winning reply and one losing reply. */
export interface ReplyPair {
  discussion: string;
  /** The post's sentences, starting with the title. */
  sentences: string[];
  /** The attention weight of each sentence. */
  attention: number[];
  winner: ReplyAttention;
  loser: ReplyAttention;
}

export interface VulnerabilityAnalysis {
  /** How the addressed sentences were determined. */
  source: "labels" | "quotes";
  /** The number of `posts` that are from the training period of a cross-domain topic, instead of a test split. */
  unusedPosts: number;
  /** The mean attention on the sentences that winning replies address. */
  winners: number;
  /** The mean attention on the sentences that losing replies address. */
  losers: number;
  tTest: TTestResult | null;
  /** The reason that `tTest` is null. The other fields are still valid. */
  tTestReason?: string;
  /** The paired observations of the t-test. */
  posts: { discussion: string; winner: number; loser: number }[];
  /** The posts in which attention most favours the winner's sentences, as in Figures 4 and 5. */
  good: ReplyPair[];
  /** The posts in which attention most favours the loser's sentences, as in Figure 6. */
  bad: ReplyPair[];
}

export interface SentencePair {
  discussion: string;
  comment: string;
  /** The text of the post's sentence. */
  post: string;
  /** The text of the reply's sentence. */
  reply: string;
  /** The pair's value in one dimension of the interaction embedding. */
  value: number;
}

export interface DimensionSummary {
  /** The pairs with the highest values, in descending order. */
  top: SentencePair[];
  /** The fraction of `top` in which the reply's sentence is a question. */
  questions: number;
  distinctReplySentences: number;
  /** The Pearson correlation with topic similarity. */
  correlation: Correlation | null;
  /** The reason that `correlation` is null. */
  correlationReason?: string;
}

export interface InteractionAnalysis {
  /** The number of sampled posts. */
  posts: number;
  /** The number of sentence pairs. */
  pairs: number;
  /** The fraction of all pairs in which the reply's sentence is a question. */
  questions: number;
  /** The number of pairs in which both sentences contain a topic word. */
  pairsWithSimilarity: number;
  dimensions: DimensionSummary[];
}

export interface WeightedNgram {
  ngram: string;
  weight: number;
}

export interface Table3 {
  highest: WeightedNgram[];
  lowest: WeightedNgram[];
}
