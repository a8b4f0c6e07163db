// TF-IDF fit and transform on the same tokens. The two vocabularies differ only in terms tied at the frequency cutoff.
import { writeFileSync } from "node:fs";
import { readDiscussions } from "../../src/corpus/read.ts";
import { tokenize } from "../../src/text/tokens.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import { TRAINING_FILES } from "../encoders/compare.ts";
import {
  type BenchmarkResult,
  compareMeasurements,
  getScratchPath,
  getScriptCommand,
  installPythonPackages,
  measureCommand,
} from "../harness.ts";

export default async function benchmarkTfidf(): Promise<BenchmarkResult[]> {
  const documents: string[][] = [];
  for await (const discussion of readDiscussions(TRAINING_FILES)) {
    for (const { text } of [discussion, ...discussion.comments]) documents.push(tokenize(text));
  }
  const path = getScratchPath("tfidf-documents.txt");
  writeFileSync(path, documents.flatMap((tokens) => tokens.join(" ") || []).join("\n"));

  const [viewshiftRun, peerRun] = [
    getScriptCommand("bench/encoders/fit-tfidf.ts", path),
    [installPythonPackages("scikit-learn"), resolvePackagePath("bench/peers/tfidf.py"), path],
  ].map((command) => {
    const { stdout, megabytes } = measureCommand(command);
    return { ...(JSON.parse(stdout) as { seconds: number; terms: string[]; total: number }), megabytes };
  });
  const peerTerms = new Set(peerRun.terms);
  return [
    {
      ...compareMeasurements("tfidf", "scikit-learn", viewshiftRun, peerRun),
      tokens: documents.flat().length,
      sharedTerms: viewshiftRun.terms.filter((term) => peerTerms.has(term)).length / viewshiftRun.terms.length,
      totalWeightRatio: viewshiftRun.total / peerRun.total,
    },
  ];
}
