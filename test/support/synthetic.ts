// Model-written corpora in which the cause of each delta is known.
import { createRandom, sampleIndex, shuffle } from "../../src/utils/random.ts";

const SUBJECTS = "trains coffee taxes dolphins violins bridges vaccines chess deserts libraries rockets gardens".split(
  " ",
);
const HEDGED_OPENERS = ["I only guess that", "Perhaps, though I doubt it,", "I am unsure whether"];
const CONFIDENT_OPENERS = ["It is proven that", "Everyone knows that", "Plainly and certainly"];
const PREDICATES = ["are harmful", "cost too much", "should be banned", "waste our time"];
const ANSWER_TEMPLATES = [
  "Consider how useful # can be.",
  "You misjudge #.",
  "Think again about #.",
  "There is more to # than that.",
];
const FILLERS = ["Let me explain.", "I see your point.", "Here is my view.", "Many people say so."];
const APPEALS = [
  "The statistics show the opposite.",
  "My grandmother once told me a story.",
  "That would be cruel and unjust.",
  "The law forbids it.",
];
const CLAIMS_PER_POST = 4;

function createGenerators(seed: number) {
  const random = createRandom(seed);
  const sampleItem = <T>(items: T[]) => items[sampleIndex(items.length, random)];
  const generateClaim = (openers: string[], subject: string) =>
    `${sampleItem(openers)} ${subject} ${sampleItem(PREDICATES)}.`;
  const generateAnswer = (subject: string) =>
    shuffle([sampleItem(ANSWER_TEMPLATES).replace("#", subject), sampleItem(FILLERS)], random).join(" ");
  /** Four claims, of which the one at `weakIndex` is hedged. */
  const generatePost = () => {
    const order = shuffle(SUBJECTS, random);
    const [subjects, weakIndex] = [order.slice(0, CLAIMS_PER_POST), sampleIndex(CLAIMS_PER_POST, random)];
    const claims = subjects.map((subject, index) =>
      generateClaim(index === weakIndex ? HEDGED_OPENERS : CONFIDENT_OPENERS, subject),
    );
    return { text: claims.join(" "), subjects, weakIndex, unusedSubjects: order.slice(CLAIMS_PER_POST) };
  };
  return { random, sampleItem, generateClaim, generateAnswer, generatePost };
}

/** A reply wins if it answers the hedged sentence. All subjects win equally often, so the reply alone is uninformative. */
export function generateWeakSentenceCorpus(discussionCount: number, seed: number) {
  const { generateAnswer, generatePost } = createGenerators(seed);
  return Array.from({ length: discussionCount }, () => {
    const { text, subjects, weakIndex } = generatePost();
    return {
      text,
      meta: { weakIndex },
      comments: subjects.map((subject, index) => ({ text: generateAnswer(subject), delta: index === weakIndex })),
    };
  });
}

/** A nested reply wins if it answers the holder's latest comment, or if its author's earlier turn answered the hedged sentence. */
export function generateThreadCorpus(discussionCount: number, seed: number, cause: "holder's turn" | "earlier turn") {
  const { generateAnswer, generateClaim, generatePost } = createGenerators(seed);
  return Array.from({ length: discussionCount }, () => {
    const { text, subjects, weakIndex, unusedSubjects } = generatePost();
    const comments = [true, false].flatMap((delta, index) => {
      const [holderSubject, otherSubject] = unusedSubjects.slice(2 * index);
      const firstSubject =
        subjects[delta && cause === "earlier turn" ? weakIndex : (weakIndex + 1 + index) % CLAIMS_PER_POST];
      const lastSubject = delta && cause === "holder's turn" ? holderSubject : otherSubject;
      return [
        { id: `a${index}`, author: `challenger${index}`, text: generateAnswer(firstSubject) },
        {
          id: `b${index}`,
          parent: `a${index}`,
          author: "holder",
          text: generateClaim(CONFIDENT_OPENERS, holderSubject),
        },
        {
          id: `c${index}`,
          parent: `b${index}`,
          author: `challenger${index}`,
          text: generateAnswer(lastSubject),
          delta,
        },
      ];
    });
    return { text, author: "holder", comments };
  });
}

/** One kind of appeal wins for each subject. The two share no words or meaning, so the interaction must be learned. */
export function generateAppealCorpus(discussionCount: number, seed: number) {
  const { random, sampleItem, generateClaim } = createGenerators(seed);
  return Array.from({ length: discussionCount }, () => {
    const subjectIndex = sampleIndex(SUBJECTS.length, random);
    const comments = APPEALS.map((appeal, index) => ({
      text: `${sampleItem(FILLERS)} ${appeal}`,
      delta: index === subjectIndex % APPEALS.length,
    }));
    return { text: generateClaim(CONFIDENT_OPENERS, SUBJECTS[subjectIndex]), comments };
  });
}
