// Fits the paper's 24 logistic regressions on TF-IDF, with as many replies as its training set. Only fitting is timed.
import { existsSync } from "node:fs";
import { NgramCounter } from "../../src/features/tfidf.ts";
import { buildLogisticProblem } from "../../src/stats/logistic/problem.ts";
import { tokenize } from "../../src/text/tokens.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import { generateThreads } from "../../test/support/synthetic-threads.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getScratchPath,
  getScriptCommand,
  installPythonPackages,
  measureCommand,
} from "../harness.ts";
import { writeMatrixFile } from "../study/matrix-file.ts";
import { loadRealSentences } from "../study/real-sentences.ts";

const REPLY_COUNT = 42_710;
/** The largest fraction by which an objective value may exceed scikit-learn's. */
const MAX_OBJECTIVE_EXCESS = 1e-5;

function* generateLabelledReplies(): Generator<{ text: string; label: number }> {
  for (const thread of generateThreads({
    threadCount: REPLY_COUNT,
    templateSentences: loadRealSentences(),
    meanUnansweredCount: 0,
  })) {
    // Each comment of the holder immediately follows the reply that it answers.
    for (const [index, { author, text }] of thread.comments.entries())
      if (author === thread.author)
        yield { text: thread.comments[index - 1].text, label: Number(text.startsWith("∆")) };
  }
}

function generateInputFile(path: string): void {
  const replies = generateLabelledReplies().take(REPLY_COUNT).toArray();
  const counter = new NgramCounter();
  for (const { text } of replies) counter.add(tokenize(text));
  const tfidf = counter.fit();
  const { features, labels } = buildLogisticProblem(
    replies.map(({ text }) => [tfidf.transform(tokenize(text))]),
    [tfidf.terms.length],
    replies.map(({ label }) => label),
  );
  writeMatrixFile(path, features, labels);
}

function measureFit(command: string[]): { seconds: number; objectives: number[]; megabytes: number } {
  const { stdout, megabytes } = measureCommand(command);
  return { ...JSON.parse(stdout), megabytes };
}

export default async function benchmarkLogistic(): Promise<BenchmarkResult[]> {
  const inputPath = getScratchPath("logistic-csr.safetensors");
  if (!existsSync(inputPath)) generateInputFile(inputPath);
  const interpreter = installPythonPackages("scikit-learn", "safetensors");
  const viewshiftFit = measureFit(getScriptCommand("bench/study/fit-logistic.ts", inputPath));
  const peerFit = measureFit([interpreter, resolvePackagePath("bench/peers/logistic.py"), inputPath]);
  const objectiveExcess = Math.max(
    ...viewshiftFit.objectives.map((objective, index) => objective / peerFit.objectives[index] - 1),
  );
  if (!(objectiveExcess <= MAX_OBJECTIVE_EXCESS)) {
    throw new Error(
      `An objective exceeds scikit-learn's by a fraction of ${objectiveExcess} (limit ${MAX_OBJECTIVE_EXCESS}).`,
    );
  }
  return [
    {
      ...compareMeasurements("logistic", "scikit-learn (liblinear)", viewshiftFit, peerFit),
      objectiveExcess,
    },
  ];
}
