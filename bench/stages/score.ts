// Both thread files, from Markdown to a JSON Lines file of probabilities, as whole processes. Times are medians of
// interleaved runs.
import { readFileSync } from "node:fs";
import { range } from "../../src/utils/arrays.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getCliCommand,
  getDataPath,
  getScratchPath,
  measureCommand,
  selectMedian,
} from "../harness.ts";
import { preparePeerModel } from "../peer-model.ts";
import { getReleaseCommand, RELEASE_COMMIT } from "../release.ts";

const RUN_COUNT = 3;

export default async function benchmarkScoring(): Promise<BenchmarkResult[]> {
  const inputPaths = ["threads-train.jsonl.zst", "threads-test.jsonl.zst"].map(getDataPath);
  const outputPath = getScratchPath("scores.jsonl");
  const args = ["score", ...inputPaths, "--out", outputPath];
  const { interpreter, modelDirectory } = preparePeerModel();
  const peers = {
    "model2vec, scikit-learn and PyTorch": [
      interpreter,
      resolvePackagePath("bench/peers/score.py"),
      modelDirectory,
      outputPath,
      ...inputPaths,
    ],
    [`commit ${RELEASE_COMMIT}`]: getReleaseCommand(...args),
  };

  const replyCounts: number[] = [];
  const rounds = range(RUN_COUNT).map(() =>
    [getCliCommand(...args), ...Object.values(peers)].map((command, index) => {
      const measurement = measureCommand(command, { HF_HUB_OFFLINE: "1" });
      replyCounts[index] = readFileSync(outputPath, "utf8").trimEnd().split("\n").length;
      return measurement;
    }),
  );
  const getMedian = (index: number): ReturnType<typeof selectMedian> => selectMedian(rounds.map((runs) => runs[index]));
  return Object.keys(peers).map((peer, index) => ({
    ...compareMeasurements("score", peer, getMedian(0), getMedian(index + 1)),
    replies: replyCounts[0],
    peerReplies: replyCounts[index + 1],
  }));
}
