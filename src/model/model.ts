import { availableParallelism } from "node:os";
import type { Encoder } from "../encoders/encoder.ts";
import { writeAtomically } from "../utils/files.ts";
import type { Predictor } from "./predictor.ts";
import { ScoringModel } from "./scoring-model.ts";
import { type ModelHeader, serializeModel, serializePostHashes } from "./serialization.ts";
import { createSerialScheduler } from "./tasks.ts";
import { ThreadScheduler } from "./thread-scheduler.ts";

/** @internal */
export interface ModelComponents {
  header: ModelHeader;
  predictor: Predictor;
  postHashes?: readonly number[];
}

/** A trained model, returned by `loadModel` and `train`. Release it with `await using` or `close`. */
export class Model extends ScoringModel {
  /** @internal The `hashPost` values of the training posts. */
  readonly postHashes: readonly number[];
  readonly #serialize: () => Uint8Array;

  /** @internal */
  constructor(
    name: string,
    { header, predictor, postHashes = [] }: ModelComponents,
    { ownedEncoder, threads = availableParallelism() }: { ownedEncoder?: Encoder; threads?: number } = {},
  ) {
    const context = { name, header, predictor };
    const serialize = (): Uint8Array =>
      serializeModel({ header, tensors: { ...predictor.serialize(), ...serializePostHashes(postHashes) } });
    // A transformer spreads its own work over the threads, and that work dominates.
    const usesWorkers = threads > 1 && (header.encoder?.name ?? "static") === "static";
    super(
      context,
      usesWorkers ? new ThreadScheduler(context, serialize, threads) : createSerialScheduler(context),
      ownedEncoder,
    );
    this.postHashes = postHashes;
    this.#serialize = serialize;
  }

  /**
   * Writes the model atomically, as one safetensors file.
   *
   * @param path The destination. Missing directories are created.
   * @throws {ViewshiftError} If `path` is not writable.
   * @example
   * await model.save("mine.safetensors");
   */
  save(path: string): Promise<void> {
    return writeAtomically(path, this.#serialize());
  }
}
