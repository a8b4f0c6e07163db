// Counts the words and phrases of named categories in tokenized sentences.
import { tokenize } from "../text/tokens.ts";
import { ViewshiftError } from "../utils/errors.ts";

/** Bounds the work per token. */
const MAX_PHRASE_TOKEN_COUNT = 20;
/** The key of the sentence's start in the trie. No token is empty. */
const SENTENCE_START = "";

interface TrieNode {
  /** The indices of the categories with an entry that ends here. */
  categories: number[];
  children?: Map<string, TrieNode>;
  /** The entries whose last token is a prefix, by that prefix, and the distinct lengths of the prefixes. */
  prefixes?: { nodes: Map<string, TrieNode>; lengths: Set<number> };
}

/** Plain data, so that it can be sent to a worker. */
export interface Lexicon {
  names: string[];
  root: TrieNode;
}

function insertEntry(root: TrieNode, entry: string, categoryName: string): TrieNode {
  const [, anchor, phrase, wildcard] = /^(\^?)(.*?)(\*?)$/s.exec(entry.trim()) as RegExpExecArray;
  const tokens = tokenize(phrase);
  if (tokens.length === 0 || tokens.length > MAX_PHRASE_TOKEN_COUNT) {
    throw new ViewshiftError(
      `The entry "${entry}" of the lexicon category "${categoryName}" has ${tokens.length} tokens, but 1 to ${MAX_PHRASE_TOKEN_COUNT} are required.`,
    );
  }
  const prefix = wildcard && tokens.pop();
  let node = root;
  for (const token of anchor ? [SENTENCE_START, ...tokens] : tokens) {
    node.children ??= new Map();
    node = node.children.getOrInsert(token, { categories: [] });
  }
  if (!prefix) return node;
  node.prefixes ??= { nodes: new Map(), lengths: new Set() };
  node.prefixes.lengths.add(prefix.length);
  return node.prefixes.nodes.getOrInsert(prefix, { categories: [] });
}

/** An entry is a word or a phrase. A leading `^` matches the start of a sentence, and a trailing `*` any suffix. */
export function compileLexicon(categories: Record<string, readonly string[]>): Lexicon {
  const root: TrieNode = { categories: [] };
  for (const [index, [name, entries]] of Object.entries(categories).entries()) {
    if (!Array.isArray(entries) || entries.some((entry) => typeof entry !== "string"))
      throw new ViewshiftError(`The lexicon category "${name}" must be an array of strings.`);
    for (const entry of entries) insertEntry(root, entry, name).categories.push(index);
  }
  return { names: Object.keys(categories), root };
}

/** Counts, for each category, the tokens at which one of its entries starts. */
export function countMatches({ names, root }: Lexicon, sentences: readonly { tokens: string[] }[]): number[] {
  const counts = new Array<number>(names.length).fill(0);
  const lastPositions = new Array<number>(names.length).fill(-1);
  let position = 0;
  const countNode = ({ categories }: TrieNode): void => {
    for (const category of categories) {
      if (lastPositions[category] !== position) counts[category]++;
      lastPositions[category] = position;
    }
  };
  const matchFrom = (startNode: TrieNode | undefined, tokens: string[], start: number): void => {
    for (let node = startNode, i = start; node && i < tokens.length; i++) {
      if (node.prefixes) {
        for (const length of node.prefixes.lengths) {
          const match = node.prefixes.nodes.get(tokens[i].slice(0, length));
          if (match) countNode(match);
        }
      }
      node = node.children?.get(tokens[i]);
      if (node) countNode(node);
    }
  };
  for (const { tokens } of sentences) {
    matchFrom(root.children?.get(SENTENCE_START), tokens, 0);
    for (let start = 0; start < tokens.length; start++, position++) matchFrom(root, tokens, start);
  }
  return counts;
}
