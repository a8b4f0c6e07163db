// Runs viewshift's encoders and their Python equivalents on the same sentences, each in a new process.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { readDiscussions } from "../../src/corpus/read.ts";
import { getSentencesToEmbed } from "../../src/encoders/sentence-list.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import { createRandom, shuffle } from "../../src/utils/random.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getDataPath,
  getScratchPath,
  getScriptCommand,
  measureCommand,
} from "../harness.ts";

export const TRAINING_FILES = ["train.jsonl", "train-titles-only.jsonl", "winners.jsonl"].map(getDataPath);

const WARM_UP_SENTENCE_COUNT = 1000;

interface BenchmarkRun {
  seconds: number;
  /** Includes start-up, model loading and the warm-up. */
  processSeconds: number;
  megabytes: number;
  vectors: Float32Array;
}

/** Writes distinct, shuffled sentences from the training files, split into a warm-up set and a timed set. */
export async function writeSentences(maxCount: number): Promise<{ path: string; count: number }> {
  const distinctSentences = new Set<string>();
  for await (const discussion of readDiscussions(TRAINING_FILES))
    for (const sentence of getSentencesToEmbed(discussion)) distinctSentences.add(sentence);
  const sentences = shuffle(distinctSentences, createRandom(0));
  const timed = sentences.slice(WARM_UP_SENTENCE_COUNT, WARM_UP_SENTENCE_COUNT + maxCount);
  const path = getScratchPath(`sentences-${maxCount}.json`);
  writeFileSync(path, JSON.stringify({ warmUp: sentences.slice(0, WARM_UP_SENTENCE_COUNT), timed }));
  return { path, count: timed.length };
}

function runBenchmark(command: string[], env?: Record<string, string>): BenchmarkRun {
  const outputPath = getScratchPath("vectors.bin");
  const { stdout, seconds, megabytes } = measureCommand([...command, outputPath], env);
  return {
    seconds: Number(stdout),
    processSeconds: seconds,
    megabytes,
    vectors: new Float32Array(new Uint8Array(readFileSync(outputPath)).buffer),
  };
}

/** Starts with an empty vector cache, so the time includes writing to it. */
export function runViewshiftEncoder(encoder: string, sentencesPath: string): BenchmarkRun {
  const cacheDirectory = getScratchPath("vector-cache");
  rmSync(cacheDirectory, { recursive: true, force: true });
  return runBenchmark(getScriptCommand("bench/encoders/encode.ts", encoder, sentencesPath), {
    VIEWSHIFT_CACHE: cacheDirectory,
  });
}

export function runPeer(
  interpreter: string,
  configuration: string,
  sentencesPath: string,
  env?: Record<string, string>,
): BenchmarkRun {
  return runBenchmark([interpreter, resolvePackagePath("bench/peers/embed.py"), configuration, sentencesPath], env);
}

/** Assumes that the vectors have unit length. */
export function computeMeanCosine(a: BenchmarkRun, b: BenchmarkRun, sentenceCount: number): number {
  return a.vectors.reduce((total, value, index) => total + value * b.vectors[index], 0) / sentenceCount;
}

export function compareRuns(
  stage: string,
  peer: string,
  viewshiftRun: BenchmarkRun,
  peerRun: BenchmarkRun,
  sentenceCount: number,
): BenchmarkResult {
  return {
    ...compareMeasurements(stage, peer, viewshiftRun, peerRun),
    sentences: sentenceCount,
    processSeconds: viewshiftRun.processSeconds,
    peerProcessSeconds: peerRun.processSeconds,
    meanCosine: computeMeanCosine(viewshiftRun, peerRun, sentenceCount),
  };
}
