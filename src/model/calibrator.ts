import { logOdds, sigmoid } from "../stats/calibration.ts";
import { ViewshiftError } from "../utils/errors.ts";
import type { Prediction } from "./predictor.ts";
import { createCorruptFileError, type ModelHeader } from "./serialization.ts";

type RawScore = Pick<Prediction, "logit" | "logValidity">;

/** Converts predictions to probabilities for one base rate. */
export class Calibrator {
  readonly baseRate: number;
  readonly calibration: ModelHeader["calibration"];
  readonly #modelName: string;
  readonly #baseRateShift: number;

  constructor(modelName: string, header: ModelHeader, baseRate: number = header.baseRate) {
    if (!(typeof baseRate === "number" && baseRate > 0 && baseRate < 1))
      throw new ViewshiftError(`baseRate is ${baseRate}. Use a number between 0 and 1, such as 0.05.`);
    this.baseRate = baseRate;
    this.calibration = header.calibration;
    this.#modelName = modelName;
    this.#baseRateShift = logOdds(baseRate) - logOdds(header.baseRate);
  }

  getProbability(prediction: RawScore): number {
    return sigmoid(this.#getLogOdds(prediction) + this.#baseRateShift);
  }

  /** Interpolates between the stored quantiles. It does not depend on the base rate. */
  getPercentile(prediction: RawScore): number | undefined {
    const { quantiles } = this.calibration;
    if (!quantiles) return undefined;
    const value = this.#getLogOdds(prediction);
    const index = quantiles.findLastIndex((quantile) => quantile < value);
    if (index < 0) return 0;
    const fraction =
      index + 1 < quantiles.length ? (value - quantiles[index]) / (quantiles[index + 1] - quantiles[index]) : 0;
    return (100 * (index + fraction)) / (quantiles.length - 1);
  }

  #getLogOdds({ logit, logValidity }: RawScore): number {
    const value = this.calibration.slope * logit + this.calibration.intercept + logValidity;
    if (!Number.isFinite(value)) throw createCorruptFileError(this.#modelName, `it produces the log-odds ${value}`);
    return value;
  }
}
