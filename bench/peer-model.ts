import { existsSync } from "node:fs";
import { resolvePackagePath } from "../src/utils/files.ts";
import { getDataPath, getScratchPath, installPythonPackages, measureCommand } from "./harness.ts";

/** Installs the Python stack that scores replies, and saves a model for it to load. */
export function preparePeerModel(): { interpreter: string; modelDirectory: string } {
  const interpreter = installPythonPackages("torch", "scikit-learn", "model2vec", "onnxruntime", "pyromark");
  const modelDirectory = getScratchPath("start-peer");
  if (!existsSync(`${modelDirectory}/tfidf.pickle`)) {
    const scriptPath = resolvePackagePath("bench/peers/start.py");
    measureCommand([interpreter, scriptPath, "save", modelDirectory, getDataPath("train.jsonl")]);
  }
  return { interpreter, modelDirectory };
}
