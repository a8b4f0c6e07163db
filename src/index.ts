export { type Analysis, analyze } from "./analysis/analyze.ts";
export type { Effect } from "./analysis/effects.ts";
export type { FeatureTable } from "./analysis/feature-table.ts";
export type { AnalyzeOptions } from "./analysis/options.ts";
export type { Comment, Discussion, DiscussionInput, Meta } from "./corpus/discussion.ts";
export { type Input, type ReadOptions, readDiscussions } from "./corpus/read.ts";
export {
  type CrossValidateOptions,
  type CrossValidation,
  compareCrossValidated,
  crossValidate,
} from "./evaluation/cross-validate.ts";
export { compare, type EvaluateOptions, evaluate, type ModelEvaluation } from "./evaluation/evaluate.ts";
export { type LoadOptions, loadModel } from "./model/load.ts";
export type { Model } from "./model/model.ts";
export type {
  Addressed,
  Explanation,
  Flag,
  IgnoredSpan,
  PostSentence,
  ReplyExplanation,
  ReplySentence,
  Score,
} from "./model/results.ts";
export type { ModelInfo, ScoreOptions, StreamOptions } from "./model/scoring-model.ts";
export type { ModelSettings, Settings, TrainingSettings } from "./model/settings.ts";
export { isTooCloseToCall } from "./model/ties.ts";
export type { Comparison, Evaluation } from "./stats/evaluation.ts";
export { type TrainOptions, train } from "./training/train.ts";
export { ViewshiftError } from "./utils/errors.ts";
export type { Reporter } from "./utils/reporter.ts";
