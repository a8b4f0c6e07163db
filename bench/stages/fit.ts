// The default preset with the static encoder on both training files, from Markdown to a model file, as whole processes.
import { dirname } from "node:path";
import { resolvePackagePath } from "../../src/utils/files.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getCliCommand,
  getDataPath,
  getScratchPath,
  installPythonPackages,
  measureCommand,
} from "../harness.ts";
import { getReleaseCommand, RELEASE_COMMIT } from "../release.ts";

export default async function benchmarkFitting(): Promise<BenchmarkResult[]> {
  const inputPaths = ["pairs-train.jsonl.zst", "threads-train.jsonl.zst"].map(getDataPath);
  const args = ["train", ...inputPaths, "--encoder", "static", "--out", getScratchPath("fit.safetensors")];
  const peers = {
    "linear_baseline.py": [
      installPythonPackages("scikit-learn"),
      resolvePackagePath("bench/peers/linear_fit.py"),
      dirname(inputPaths[0]),
    ],
    [`commit ${RELEASE_COMMIT}`]: getReleaseCommand(...args),
  };
  const measurement = measureCommand(getCliCommand(...args));
  return Object.entries(peers).map(([peer, command]) =>
    compareMeasurements("fit", peer, measurement, measureCommand(command)),
  );
}
