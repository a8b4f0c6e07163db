// The model card's figures on the test files and the drafts: npm run models:report [-- ENCODER…]
// Never select a model by these.
import { getDataPath } from "../../bench/harness.ts";
import { loadModel, type Model, readDiscussions } from "../../src/index.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import { readDataFile, scoreLabelled, selectEncoders } from "./data.ts";
import { type Observations, probeExplanations, probeValidation, runProbes } from "./probes.ts";
import { printResults, summarizeAccuracy, summarizeObservations } from "./summaries.ts";

const DRAFT_PATHS = [getDataPath("drafts.jsonl"), resolvePackagePath("scripts/models/drafts.jsonl")];

/** Each post has one reply of each kind, and a reply's id is its kind. */
async function probeDrafts(model: Model, path: string): Promise<Observations[]> {
  return Array.fromAsync(model.scoreEach(readDiscussions(path)), (scores) => {
    const rebuttalProbability = Number(scores.find(({ comment }) => comment === "rebuttal")?.probability);
    return Object.fromEntries(
      scores.flatMap(({ comment, probability, flags }) => [
        [`rebuttal beats ${comment}`, [Number(rebuttalProbability > probability)]],
        [`${comment} is flagged`, [Number(flags.length > 0)]],
      ]),
    );
  });
}

const discussions = [
  ...(await readDataFile("heldout_pair_data.jsonlist.bz2")),
  ...(await readDataFile("threads-test.jsonl.zst")),
];
for (const name of selectEncoders()) {
  await using model = await loadModel(name);
  printResults({ model: name }, summarizeAccuracy(await scoreLabelled(model, discussions)));
  printResults(
    { model: name },
    summarizeObservations(await runProbes(model, discussions, [probeExplanations, probeValidation])),
  );
  for (const path of DRAFT_PATHS)
    printResults({ model: name, path }, summarizeObservations(await probeDrafts(model, path)));
}
