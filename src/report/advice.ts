// Turns a reply's measured effects into sentences that its writer can act on.
import type { ReplyExplanation } from "../model/results.ts";
import { logOdds, sigmoid } from "../stats/calibration.ts";
import { formatPercent } from "./format.ts";
import { FLAG_TEXTS } from "./reasons.ts";

/** An effect that is smaller in log-odds changes a small probability by under a twentieth, and gives no advice. */
const MIN_ADVICE_LOG_ODDS = 0.05;
const MAX_EXCERPT_LENGTH = 80;

interface InputText {
  /** A noun phrase for what the input group measures. */
  subject: string;
  /** What to try if its effect is negative. Absent for a group that a writer cannot change. */
  suggestion?: string;
}

const INTERACTION_TEXT = {
  subject: "how it engages with the post's sentences",
  suggestion: "Try answering one of the post's claims directly.",
};

const INPUT_TEXTS: Record<string, InputText> = {
  interaction: INTERACTION_TEXT,
  "interaction and last sentence state": INTERACTION_TEXT,
  "last sentence state": { subject: "how it ends", suggestion: "Try ending on your strongest point." },
  length: { subject: "its length", suggestion: "Try developing a point further." },
  "new content": {
    subject: "how much it adds to the post",
    suggestion: "Try a fact, an example or a consequence that the post does not mention.",
  },
  "word overlap": {
    subject: "how it reuses the post's words",
    suggestion: "Try naming the claim that you answer, then arguing in words of your own.",
  },
  style: { subject: "its style", suggestion: "Try another tone or layout, and compare the two drafts." },
  similarity: {
    subject: "how close it is to the post in meaning",
    suggestion: "Try another angle on the post's subject.",
  },
  wording: { subject: "its choice of words", suggestion: "Try rewording its weakest sentences." },
  meaning: { subject: "the kind of point that it makes", suggestion: "Try a different line of argument." },
  "staying on topic": {
    subject: "how well it stays on topic",
    suggestion: "Try cutting what does not bear on the post.",
  },
  context: { subject: "its position in the thread" },
  post: { subject: "the post itself" },
  validation: { subject: "whether it reads as an argument against the post" },
};

type AdviceInput = Pick<ReplyExplanation, "probability" | "flags" | "inputs" | "sentences">;

const capitalizeFirstLetter = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function describeInput(name: string): string {
  return capitalizeFirstLetter(INPUT_TEXTS[name]?.subject ?? name);
}

/** Returns `probability` minus what it would be without an effect of `effect` in log-odds. */
export function toProbabilityChange(probability: number, effect: number): number {
  return probability - sigmoid(logOdds(probability) - effect);
}

function getInputAdvice({ inputs }: AdviceInput): string[] {
  const actionableInputs = inputs
    .filter(({ name, effect }) => INPUT_TEXTS[name]?.suggestion && Math.abs(effect) >= MIN_ADVICE_LOG_ODDS)
    .toSorted((a, b) => a.effect - b.effect);
  const [weakest, strongest] = [actionableInputs.at(0), actionableInputs.at(-1)];
  const advice: string[] = [];
  if (weakest && weakest.effect < 0) {
    const { subject, suggestion } = INPUT_TEXTS[weakest.name];
    advice.push(`What holds it back most is ${subject}. ${suggestion}`);
  }
  if (strongest && strongest.effect > 0) advice.push(`What helps it most is ${INPUT_TEXTS[strongest.name].subject}.`);
  return advice;
}

function getSentenceAdvice({ probability, sentences }: AdviceInput): string[] {
  if (sentences.length < 2) return [];
  const { text, effect } = sentences.reduce((weakest, other) => (other.effect < weakest.effect ? other : weakest));
  const probabilityWithout = probability - effect;
  const [score, scoreWithout] = [probability, probabilityWithout].map(formatPercent);
  if (logOdds(probabilityWithout) - logOdds(probability) < MIN_ADVICE_LOG_ODDS || score === scoreWithout) return [];
  const prefix = text.slice(0, MAX_EXCERPT_LENGTH);
  const excerpt = prefix === text ? text : `${prefix.replace(/ \S*$/, "").toWellFormed()}…`;
  return [`Cut or rewrite “${excerpt}” Without it, the score would be about ${scoreWithout}.`];
}

/** Returns the remedy for each flag. An unflagged reply gets its weakest sentence and its extreme input groups. */
export function getAdvice(reply: AdviceInput): string[] {
  if (reply.flags.length > 0) return reply.flags.map((flag) => FLAG_TEXTS[flag].remedy);
  return [...getSentenceAdvice(reply), ...getInputAdvice(reply)];
}
