// Links, quotes and emphasis. They are analyzed, but are not inputs of the default model.
import type { Sentence } from "../text/sentences.ts";
import type { FeatureFunctions } from "./encoded-sentence.ts";

/** The context is all of a reply's sentences, including those in block quotes. */
export const MARKUP_FEATURES: FeatureFunctions<readonly Sentence[]> = {
  logLinks: (sentences) => Math.log1p(new Set(sentences.flatMap(({ quoted, links }) => (quoted ? [] : links))).size),
  logQuotes: (sentences) =>
    Math.log1p(sentences.filter(({ quoted }, index) => quoted && !sentences[index - 1]?.quoted).length),
  logBoldSentences: (sentences) => Math.log1p(sentences.filter(({ quoted, bold }) => bold && !quoted).length),
  logItalicSentences: (sentences) => Math.log1p(sentences.filter(({ quoted, italic }) => italic && !quoted).length),
};
