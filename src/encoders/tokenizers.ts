// The interface to @huggingface/tokenizers.
import * as untypedLibrary from "@huggingface/tokenizers";

export interface Tokenizer {
  encode(text: string, options?: { add_special_tokens: boolean }): { ids: number[] };
}

// The package's type declarations omit file extensions, so they do not resolve under Node's module resolution.
export const { BertNormalizer, BertPreTokenizer, Tokenizer } = untypedLibrary as unknown as {
  BertNormalizer: new (config: object) => { normalize(text: string): string };
  BertPreTokenizer: new () => { pre_tokenize_text(text: string): string[] };
  Tokenizer: new (tokenizerJson: object, config: object) => Tokenizer;
};

/** An upper bound on the mean token length. Longer text would be truncated anyway, so it is not tokenized. */
const MAX_CHARACTERS_PER_TOKEN = 100;

/** Returns the number of special tokens, such as `[SEP]`, that follow a text. */
export function countSuffixTokens(tokenizer: Tokenizer): number {
  const sampleIds = tokenizer.encode("a", { add_special_tokens: false }).ids;
  const { ids } = tokenizer.encode("a");
  return ids.length - 1 - ids.lastIndexOf(sampleIds[sampleIds.length - 1]);
}

/** Returns a function that tokenizes to at most `maxTokens` ids, including special tokens. The library never truncates. */
export function createTruncatingTokenizer(
  tokenizer: Tokenizer,
  maxTokens: number,
  useLowerCase: boolean,
): (sentence: string) => number[] {
  const suffixLength = countSuffixTokens(tokenizer);
  return (sentence) => {
    const text = sentence.trim().slice(0, maxTokens * MAX_CHARACTERS_PER_TOKEN);
    const { ids } = tokenizer.encode(useLowerCase ? text.toLowerCase() : text);
    return ids.length > maxTokens ? ids.toSpliced(maxTokens - suffixLength, ids.length - maxTokens) : ids;
  };
}
