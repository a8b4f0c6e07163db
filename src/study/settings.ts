import type { ReadOptions } from "../corpus/options.ts";
import type { LdaSettings } from "../stats/topics/lda.ts";

/** The command-line options that determine a study's results. */
export interface StudyOptions {
  /** Use one configuration per row, few epochs, few LDA passes over a sample, and the static encoder. */
  quick?: boolean;
  seed?: number;
  /** The number of seeds for which each network's hyperparameter search is repeated. */
  seeds?: number;
  /** The number of topics. */
  topics?: number;
  /** The first day of the test period, as YYYY-MM-DD. */
  splitDate?: string;
  encoder?: string;
}

export interface SampledLdaSettings extends LdaSettings {
  /** The number of documents to sample for fitting. By default, all documents are used. */
  sample?: number;
}

export interface TopicSettings extends SampledLdaSettings {
  splitDate?: string;
}

/** The field names are public: `results.json` contains this object. */
export interface StudySettings {
  quick: boolean;
  /** The training seeds. The first also seeds the splits and samples. */
  seeds: number[];
  encoder: string;
  /** If absent, each network uses its preset's stopping rule. */
  epochs?: number;
  /** The LDA over discussions, which determines the splits. */
  topics: TopicSettings;
  /** The LDA over posts and comments, which Appendix D uses for sentence similarity. */
  sentenceTopics: SampledLdaSettings;
}

/**
 * The Internet Archive's copy of Tan et al.'s corpus, which the author's site no longer serves. The checksum is one
 * that another project published, so a mismatch alone does not reject a download.
 */
export const PAPER_CORPUS = {
  url: "https://web.archive.org/web/20221226140424id_/https://chenhaot.com/data/cmv/cmv.tar.bz2",
  sha256: "25c4e442268e25b49e9f4d30e71394862c8ca01422d3ca219571b8c00689cd08",
};

/** As in Appendix B, both periods are read, edits are kept, and the holder's first reply determines each label. */
export const PAPER_READ_OPTIONS = {
  purpose: "train",
  split: "all",
  keepEdits: true,
  labelBy: "first",
  deltaTarget: "lastRead",
} as const satisfies ReadOptions;

export const PAPER_TOPIC_COUNT = 20;
/** Appendix A.1. */
const DISCUSSION_LDA = { passes: 200, offset: 50 };
/** Appendix D specifies only the number of topics. The other values are scikit-learn's defaults. */
const SENTENCE_LDA = { topics: 100, passes: 10, offset: 10 };
const QUICK_OVERRIDES = {
  training: { epochs: 4 },
  discussionLda: { passes: 15, sample: 2500 },
  sentenceLda: { passes: 3, sample: 30_000 },
};

/** Applies the defaults and the effects of `quick` to `options`. */
export function resolveStudySettings(options: StudyOptions): StudySettings {
  const { quick = false, seed = 0, seeds: seedCount = 1, topics = PAPER_TOPIC_COUNT, splitDate, encoder } = options;
  const overrides = quick ? QUICK_OVERRIDES : undefined;
  return {
    quick,
    seeds: Array.from({ length: seedCount }, (_, index) => seed + index),
    encoder: encoder ?? (quick ? "static" : "minilm"),
    ...overrides?.training,
    topics: { topics, ...DISCUSSION_LDA, seed, splitDate, ...overrides?.discussionLda },
    sentenceTopics: { ...SENTENCE_LDA, seed, ...overrides?.sentenceLda },
  };
}
