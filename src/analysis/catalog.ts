// The built-in features that `analyze` reports, with their labels. They are computed in src/features.

const defineOverlapLabels = (name: string, noun: string): Record<string, string> => ({
  [`logShared${name}`]: `${noun}: shared count`,
  [`shared${name}OfReply`]: `${noun}: reply fraction`,
  [`shared${name}OfPost`]: `${noun}: post fraction`,
  [`shared${name}Jaccard`]: `${noun}: Jaccard`,
});

const LABELS_BY_CATEGORY: Record<string, Record<string, string>> = {
  "Length and structure": {
    logWords: "Words",
    logSentences: "Sentences",
    logParagraphs: "Paragraphs",
    typeTokenRatio: "Type-token ratio",
    logListItems: "List items",
    logLinks: "Links",
    logQuotes: "Block quotes",
    logBoldSentences: "Bold sentences",
    logItalicSentences: "Italic sentences",
  },
  "Word overlap with the post": {
    ...defineOverlapLabels("Words", "All words"),
    ...defineOverlapLabels("StopWords", "Stop words"),
    ...defineOverlapLabels("ContentWords", "Content"),
  },
  Style: {
    definiteArticleRate: "Definite articles",
    indefiniteArticleRate: "Indefinite articles",
    firstPersonSingularRate: "First person singular",
    firstPersonPluralRate: "First person plural",
    secondPersonRate: "Second person",
    hedgeRate: "Hedges",
    exampleRate: "Examples",
    negationRate: "Negations",
    questionRate: "Question marks",
    exclamationRate: "Exclamation marks",
  },
  Politeness: {
    gratitudeRate: "Gratitude",
    apologyRate: "Apologies",
    greetingRate: "Greetings",
    deferenceRate: "Deference",
    pleaseRate: "Please",
    indirectRequestRate: "Indirect requests",
    subjectivityRate: "Subjectivity",
    acknowledgementRate: "Acknowledgement",
    directQuestionRate: "Direct questions",
    directStartRate: "Direct starts",
    factualityRate: "Factuality",
  },
  "Position in the thread": { logDepth: "Depth", logOrder: "Arrival order" },
  Content: {
    noveltyPerWord: "Novelty per word",
    topicCosine: "Similarity to the post",
    coverage: "Coverage",
    addressedVulnerability: "Addressed vulnerability",
  },
};

export interface VariableInfo {
  name: string;
  label: string;
  category: string;
}

export const BUILT_IN_FEATURES: readonly VariableInfo[] = Object.entries(LABELS_BY_CATEGORY).flatMap(
  ([category, labels]) => Object.entries(labels).map(([name, label]) => ({ name, label, category })),
);

export const LEXICON_CATEGORY = "Lexicon";
export const COVARIATE_CATEGORY = "Covariates";
