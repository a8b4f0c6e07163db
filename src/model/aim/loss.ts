import { add, detach, div, log, mul, neg, reduceSum, relu, sigmoid, softplus, sub } from "../../autodiff/arithmetic.ts";
import { gather, segmentLogSoftmax, segmentSum } from "../../autodiff/segments.ts";
import { concat, transpose } from "../../autodiff/shapes.ts";
import { createInputFactory, type Tensor } from "../../autodiff/tensor.ts";
import type { Settings, TrainingSettings } from "../settings.ts";
import type { Network } from "./extensions.ts";

/**
 * The paper's minibatch loss: cross-entropy averaged per post, plus the mean margin ranking loss. The ranking term
 * spans discussions, so this is a separate graph whose input is the logits of all replicas.
 */
export function buildPaperLoss({ margin, rankingLoss }: TrainingSettings): { logit: Tensor; loss: Tensor } {
  const createInput = createInputFactory();
  const [logit, label, labelWeight] = ["logit", "label", "labelWeight"].map((name) =>
    createInput(name, "float32", "reply", 1),
  );
  const [positives, negatives] = ["positives", "negatives"].map((name) => createInput(name, "int32", name));
  const [discussionCount, pairCount] = ["discussionCount", "pairCount"].map((name) =>
    createInput(name, "float32", 1, 1),
  );

  const crossEntropy = sub(softplus(logit), mul(label, logit)); // [reply, 1]
  const meanCrossEntropy = div(reduceSum(mul(crossEntropy, labelWeight)), discussionCount);
  if (rankingLoss === 0) return { logit, loss: meanCrossEntropy };

  const p = sigmoid(logit);
  const hinge = relu(add(sub(transpose(gather(p, negatives)), gather(p, positives)), margin)); // [positives, negatives]
  return { logit, loss: add(meanCrossEntropy, mul(rankingLoss, div(reduceSum(hinge), pairCount))) };
}

/** The sum of the losses beyond the paper, or undefined if none is enabled. No term spans discussions. */
export function buildAuxiliaryLoss(
  { batch, logit, vulnerability, addressingOdds, contributions }: Network,
  settings: Settings,
): Tensor | undefined {
  const { pairLoss, decoyLoss, quoteLoss, answerLoss } = settings;
  const terms: Tensor[] = [];

  if (pairLoss > 0 || decoyLoss > 0) {
    const pairwiseLogisticLoss = (x: Tensor): Tensor =>
      softplus(sub(gather(x, batch.rankingNegative), gather(x, batch.rankingPositive)));
    // Synthetic negatives update only the relevance term, since they would bias the other terms on real replies.
    const relevance = contributions.relevance ?? logit;
    const relevanceLogit = add(detach(sub(logit, relevance)), relevance);
    const losses = concat([
      mul(pairLoss, pairwiseLogisticLoss(settings.residual ? add(logit, batch.offset) : logit)),
      mul(decoyLoss, pairwiseLogisticLoss(relevanceLogit)),
    ]);
    terms.push(reduceSum(mul(losses, batch.rankingWeights)));
  }

  if (quoteLoss > 0 && settings.attention) {
    const logAttention = segmentLogSoftmax(vulnerability, { ids: batch.targetText, count: batch.textIsTurn.shape[0] });
    terms.push(mul(quoteLoss, neg(reduceSum(mul(logAttention, batch.quoteWeight)))));
  }

  if (answerLoss > 0) {
    // The negative log-likelihood that a paragraph addresses one of the quoted sentences, or nothing if it has none.
    const byReply = { ids: batch.cellReply, count: logit.shape[0] };
    const cellOdds = segmentSum(addressingOdds, { ids: batch.pairCell, count: batch.cellReply.shape[0] });
    const totalOdds = add(segmentSum(cellOdds, byReply), 1);
    const correctOdds = add(segmentSum(mul(cellOdds, batch.cellQuoted), byReply), batch.answersNothing);
    terms.push(mul(answerLoss, reduceSum(mul(sub(log(totalOdds), log(correctOdds)), batch.answerWeight))));
  }
  return terms.length > 0 ? terms.reduce(add) : undefined;
}
