// Rebuilds the bundled models, and prints their cross-validated accuracy: npm run models [-- ENCODER…]
import { segmentDiscussion } from "../../src/corpus/segmentation.ts";
import { getChallengerReplies } from "../../src/corpus/thread.ts";
import { Model } from "../../src/model/model.ts";
import type { Prediction } from "../../src/model/predictor.ts";
import { calibrateModel, type HeldOutReply } from "../../src/training/calibration.ts";
import { resolvePackagePath } from "../../src/utils/files.ts";
import { silentReporter } from "../../src/utils/reporter.ts";
import { readTrainingData, scoreLabelled, selectEncoders, trainFolds, trainOnAll } from "./data.ts";
import { printResults, type ScoredItem, summarizeAccuracy } from "./summaries.ts";

const discussions = await readTrainingData();
for (const encoder of selectEncoders()) {
  // One validation split has too few deltas to calibrate on, so every thread is scored out of fold.
  const heldOutReplies: HeldOutReply[][] = [];
  const items: ScoredItem[] = [];
  for await (const { model, heldOut } of trainFolds(discussions, { encoder })) {
    items.push(...(await scoreLabelled(model, heldOut)));
    for (const thread of heldOut.filter(({ pairs }) => !pairs)) {
      const replies = getChallengerReplies(thread).filter(({ comment }) => comment.delta !== undefined);
      const [predictions] = await model.predictor.predict([
        segmentDiscussion(thread, replies, model.predictor.settings),
      ]);
      heldOutReplies.push(
        predictions.map((prediction, index) => ({
          ...(prediction as Prediction),
          label: Number(replies[index].comment.delta),
        })),
      );
    }
  }
  printResults({ encoder }, summarizeAccuracy(items));

  await using model = await trainOnAll(discussions, { encoder });
  const { name, ...header } = model.info;
  header.calibration = calibrateModel(heldOutReplies, header.baseRate, silentReporter);
  await new Model(name, { ...model, header }).save(resolvePackagePath(`models/${encoder}.safetensors`));
  console.log(`Wrote models/${encoder}.safetensors.`);
}
