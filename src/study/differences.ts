import { PAPER_TOPIC_COUNT, type SampledLdaSettings, type StudySettings } from "./settings.ts";
import type { TopicAnalysis } from "./topics.ts";

function describeLda({ passes, sample }: SampledLdaSettings): string {
  return `${passes} passes over at most ${sample?.toLocaleString("en")}`;
}

/** Returns a sentence for each deviation from the paper, and for each choice that the paper leaves unspecified. */
export function describeDifferences(
  settings: StudySettings,
  { split, topics }: TopicAnalysis,
  hasAddressedLabels: boolean,
): string[] {
  const { quick, encoder, epochs, seeds, topics: topicSettings, sentenceTopics } = settings;
  return [
    "The authors released neither their preprocessing nor their splits. Even on their corpus, the topics, and so the discussions in each part, are not the same.",
    (split.method !== "date" || topicSettings.splitDate) &&
      `The paper's test period starts on 8 May 2015. ${split.description}`,
    !topics && "There are too few discussions for topics, so all are in-domain and none is cross-domain.",
    topics &&
      topics.length !== PAPER_TOPIC_COUNT &&
      `There are ${topics.length} topics, not ${PAPER_TOPIC_COUNT}, and the top 35% are in-domain.`,
    topics &&
      "LDA counts the 40,000 commonest words, less stop words and words in over half of the discussions. It starts from clusters of documents, not at random, and is fitted and ranked on the training period alone.",
    quick &&
      `The run is quick: each row tries one setting, networks train for ${epochs} epochs, and LDA makes ${describeLda(topicSettings)} discussions and ${describeLda(sentenceTopics)} posts and comments.`,
    "Copies of a post are never in different splits. A test discussion whose post is also in the training period is not used.",
    `Sentences are embedded by the ${encoder} encoder, where the paper used InferSent.`,
    "Sentences and tokens come from viewshift's Markdown-aware rules, not from CoreNLP. A contraction is one token.",
    "The rows for length and for viewshift's default model are additions. The paper's rows read authors' later edits, as it did, though these can give the outcome away; the default model does not read them.",
    seeds.length > 1 &&
      `Each network's search runs ${seeds.length} times with different seeds, and its AUC is the mean.`,
    hasAddressedLabels
      ? "RQ2 takes the addressed sentences from the given file of labels."
      : "RQ2 takes the sentences that a reply quotes as those it addresses, and compares the first winner and the first loser that quote the post. It uses both test sets, and fills a sample of under 30 posts from the training period of the cross-domain topics, which no model is trained on. The paper had an annotator choose two sentences for the first winner and the first loser of 30 posts.",
    "RQ3 samples its posts from both test sets, and takes their labelled replies. A question is a sentence that ends in a question mark. The paper's 23% of pairs that point out something missed came from reading them, and is not computed.",
  ].filter((difference) => typeof difference === "string");
}
