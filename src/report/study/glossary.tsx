// Definitions of the terms and abbreviations that the report takes from the paper.
import type { VNode } from "preact";
import { DefinitionList } from "./components.tsx";

const STUDY_TERMS = {
  "OH, holder": "The opinion holder, who wrote the post and invites others to change their view.",
  "Delta (Δ)":
    "The holder's award to a reply that changed their view. A labelled reply is known to be a winner, which got a delta, or a loser, which did not.",
  "Delta ratio": "The share of a discussion's labelled replies that won.",
  AUC: "The area under the ROC curve: how often, in percent, a model scores a random winner above a random loser. 50 is chance, and 100 is perfect.",
  "In-domain":
    "The topics with the highest delta ratios. Models are trained on these alone, and the in-domain test uses other discussions of the same topics.",
  "Cross-domain": "The remaining topics. The cross-domain test shows how a model does on topics that it never saw.",
  LDA: "Latent Dirichlet allocation, which finds the topics from the words of the discussions.",
  Attention: "The weight that a model gives to each sentence of a post. A post's weights sum to 100%.",
  "RQ1, RQ2, RQ3": "The paper's three research questions. Tables and figures are numbered as in the paper too.",
};

const MODEL_TERMS = {
  LR: "Logistic regression.",
  AIM: "The Attentive Interaction Model, a network that compares each sentence of a reply with each sentence of the post.",
  "(A)IM": "The same network without attention, so that all of a post's sentences count equally.",
  Sent: "The sum of the reply's sentence embeddings, which are vectors from a pretrained encoder.",
  "TF-IDF": "The counts of the reply's n-grams (sequences of one to three words), weighted by their rarity.",
  "TF-IDF (+OH)": "The TF-IDF of the opinion holder's post, in addition to that of the reply.",
  WdO: "Word overlap: four measures of the words that the reply and the post have in common.",
  Max: "The strongest interaction of each post sentence with any reply sentence, averaged with the attention weights.",
  Hsent: "The network's hidden state after the reply's last sentence. It summarizes the reply, and ignores the post.",
  Length: "The rule that the reply with more words wins. It is not in the paper.",
  viewshift: "viewshift's default model, trained on the same split as the other rows. It is not in the paper.",
};

export function TermsSection(): VNode {
  return <DefinitionList entries={Object.entries(STUDY_TERMS)} />;
}

export function ModelTerms(): VNode {
  return <DefinitionList entries={Object.entries(MODEL_TERMS)} />;
}
