// Politeness strategies, after the categories of Danescu-Niculescu-Mizil et al. (2013). The English phrases are
// model-written, and stand in for that paper's dependency patterns. Hedges and pronouns are in word-lists.ts.
import { compileLexicon } from "./lexicon.ts";

const PHRASES = {
  gratitudeRate: "thank you, thanks, i appreciate, i really appreciate, much appreciated, grateful",
  apologyRate: "sorry, i apologize, i apologise, apologies, forgive me, excuse me, pardon me, my bad, my mistake, oops",
  greetingRate: "^hi, ^hello, ^hey, ^greetings, ^good morning, ^good afternoon, ^good evening",
  deferenceRate: `good point, great point, fair point, valid point, excellent point, good question, great question,
    interesting question, interesting point, well said, well put, nice work, good job, fair enough, ^great, ^nice,
    ^excellent, ^interesting, respectfully`,
  pleaseRate: "please, pls, plz",
  indirectRequestRate: "could you, would you, can you, will you, do you mind, may i, might i, i wonder if",
  subjectivityRate: "i think, i believe, i feel, i guess, i suppose, i suspect, in my opinion, in my view, imo, imho",
  acknowledgementRate: `i understand, i agree, i see your, i see what, i see where, i hear you, i get that, i get it,
    you're right, you are right, that's true, that's fair`,
  directQuestionRate: "^what, ^why, ^who, ^how, ^where, ^which",
  directStartRate: "^so, ^then, ^and, ^but, ^or",
  factualityRate: "in fact, actually, really, honestly, obviously, the point is, the truth is, the reality is",
};

export const POLITENESS_LEXICON = compileLexicon(
  Object.fromEntries(Object.entries(PHRASES).map(([name, phrases]) => [name, phrases.split(",")])),
);
