// A new process scores one reply with each bundled model, with an empty vector cache. Times are medians, after
// an untimed run that downloads the model and warms the page cache.
import { rmSync } from "node:fs";
import { range } from "../../src/utils/arrays.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getCliCommand,
  getScratchPath,
  type Measurement,
  measureCommand,
  selectMedian,
} from "../harness.ts";
import { preparePeerModel } from "../peer-model.ts";

const PEER_ENCODERS = { static: "model2vec", minilm: "onnxruntime" };
const RUN_COUNT = 9;
const PEER_RUN_COUNT = 3;

function measureMedian(command: string[], runCount: number): Measurement {
  const cacheDirectory = getScratchPath("start-cache");
  const runWithEmptyCache = (env: Record<string, string>): Measurement => {
    rmSync(cacheDirectory, { recursive: true, force: true });
    return measureCommand(command, { VIEWSHIFT_CACHE: cacheDirectory, ...env });
  };
  runWithEmptyCache({});
  return selectMedian(range(runCount).map(() => runWithEmptyCache({ HF_HUB_OFFLINE: "1" })));
}

export default async function benchmarkStartup(): Promise<BenchmarkResult[]> {
  const { interpreter, modelDirectory } = preparePeerModel();
  const peerCommand = [interpreter, resolvePackagePath("bench/peers/start.py")];
  const [postPath, replyPath] = ["post.txt", "reply-1.txt"].map((name) => resolvePackagePath(`examples/${name}`));

  return Object.entries(PEER_ENCODERS).map(([model, encoder]) => {
    const viewshiftRun = measureMedian(
      getCliCommand("score", "--model", model, "--post", postPath, "--reply", replyPath),
      RUN_COUNT,
    );
    const peerRun = measureMedian([...peerCommand, model, modelDirectory, postPath, replyPath], PEER_RUN_COUNT);
    return { ...compareMeasurements("start", `${encoder}, scikit-learn and PyTorch`, viewshiftRun, peerRun), model };
  });
}
