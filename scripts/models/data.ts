import { crc32 } from "node:zlib";
import { getDataPath } from "../../bench/harness.ts";
import { type Discussion, type Model, readDiscussions, type TrainOptions, train } from "../../src/index.ts";
import { range } from "../../src/utils/arrays.ts";
import type { ScoredItem } from "./summaries.ts";

const BUNDLED_ENCODERS = ["static", "minilm"];
const FOLD_COUNT = 5;

/** The encoders named on the command line, or by default all that have a bundled model. */
export function selectEncoders(): string[] {
  return process.argv.length > 2 ? process.argv.slice(2) : BUNDLED_ENCODERS;
}

export function readDataFile(name: string): Promise<Discussion[]> {
  return Array.fromAsync(readDiscussions(getDataPath(name)));
}

export async function readTrainingData(): Promise<Discussion[]> {
  return [...(await readDataFile("pairs-train.jsonl.zst")), ...(await readDataFile("threads-train.jsonl.zst"))];
}

/** Trains without a validation split. The thread count is fixed, because it determines the order of summation. */
export function trainOnAll(discussions: Discussion[], options: TrainOptions): Promise<Model> {
  return train(discussions, { validation: 0, threads: 1, ...options });
}

export async function scoreLabelled(model: Model, discussions: Discussion[]): Promise<ScoredItem[]> {
  const scores = await Array.fromAsync(model.scoreEach(discussions, { labelledOnly: true }));
  return discussions.map((discussion, index) => ({ discussion, scores: scores[index] }));
}

/** Yields each fold's discussions with a model trained on the other folds. The folds are those of the linear baseline. */
export async function* trainFolds(
  discussions: Discussion[],
  options: TrainOptions,
): AsyncGenerator<{ model: Model; heldOut: Discussion[] }> {
  for (const fold of range(FOLD_COUNT)) {
    const isHeldOut = ({ id }: Discussion): boolean => crc32(id) % FOLD_COUNT === fold;
    await using model = await trainOnAll(
      discussions.filter((discussion) => !isHeldOut(discussion)),
      options,
    );
    yield { model, heldOut: discussions.filter(isHeldOut) };
  }
}
