import type { PreprocessingOptions, SegmentedDiscussion } from "../corpus/segmentation.ts";
import type { IgnoredSpan } from "../text/ignored-spans.ts";
import type { Tensors } from "./serialization.ts";
import type { Validation } from "./validators.ts";

export interface Prediction extends Validation {
  /** Uncalibrated. */
  logit: number;
  /** The values of `Predictor.featureNames`. */
  features: number[];
  /** The sentences that deduplication dropped. */
  ignored: readonly IgnoredSpan[];
}

/** The part of a `Model` that depends on its kind. `Model` adds input validation, calibration and the output fields. */
export interface Predictor {
  readonly settings: PreprocessingOptions;
  readonly featureNames: readonly string[];
  /** Returns one prediction per reply, grouped by discussion, or the reason why the reply cannot be scored. */
  predict(discussions: readonly SegmentedDiscussion[]): Promise<(Prediction | { error: string })[][]>;
  serialize(): Tensors;
  close(): Promise<void>;
}
