import type { DiscussionFeaturizer, EncodedReply } from "../features/featurizer.ts";
import { buildReplyContext } from "../features/reply-features.ts";
import type { Vocabulary } from "../features/vocabulary.ts";
import { extractLinearInputs, type LinearInputs } from "./linear.ts";
import type { ModelSettings } from "./settings.ts";
import { extractValidatorInputs, type ValidatorInputs } from "./validators.ts";

/** What the parts of a model outside the network read of one reply. */
export interface ReplyInputs {
  linear: LinearInputs;
  validator?: ValidatorInputs;
}

/** Returns undefined if the model is only a network. */
export function extractReplyInputs(
  reply: EncodedReply,
  { post, emptySentence }: DiscussionFeaturizer,
  settings: ModelSettings,
  vocabulary: Vocabulary,
): ReplyInputs | undefined {
  if (!settings.residual && !settings.validators) return undefined;
  const context = buildReplyContext(reply, post, emptySentence);
  const linear = extractLinearInputs(context, settings, vocabulary.tfidf);
  return {
    linear,
    validator: settings.validators ? extractValidatorInputs(context, linear.tfidf, vocabulary) : undefined,
  };
}
