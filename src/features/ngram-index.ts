import { PairTable } from "../utils/pair-table.ts";

export const UNKNOWN = -1;

/** A trie over word sequences that matches n-grams without building strings. Each word and each prefix is a node. */
export class NgramIndex {
  /** The result of `countTerms`: each term's frequency. It is valid until the next call. */
  readonly counts: Int32Array;
  readonly #matchedTerms: Int32Array;
  #matchCount = 0;
  readonly #words = new Map<string, number>();
  readonly #edges: PairTable;
  readonly #termIds: number[] = [];
  /** Whether each node is a proper prefix of a term. Testing this avoids most lookups in `#edges`. */
  readonly #hasEdges: boolean[] = [];

  /** Each term is its words joined by a space. */
  constructor(terms: readonly string[]) {
    this.counts = new Int32Array(terms.length);
    this.#matchedTerms = new Int32Array(terms.length);
    this.#edges = new PairTable(terms.length);
    for (let id = 0; id < terms.length; id++) {
      const term = terms[id];
      let node = UNKNOWN;
      for (let start = 0; start <= term.length;) {
        const space = term.indexOf(" ", start);
        const end = space < 0 ? term.length : space;
        const wordNode = this.#addWord(term.slice(start, end));
        node = node === UNKNOWN ? wordNode : this.#addEdge(node, wordNode);
        start = end + 1;
      }
      this.#termIds[node] = id;
    }
  }

  #addNode(): number {
    this.#hasEdges.push(false);
    return this.#termIds.push(UNKNOWN) - 1;
  }

  #addWord(word: string): number {
    let node = this.#words.get(word);
    if (node !== undefined) return node;
    node = this.#addNode();
    this.#words.set(word, node);
    return node;
  }

  #addEdge(node: number, wordNode: number): number {
    let nextNode = this.getNextNode(node, wordNode);
    if (nextNode !== UNKNOWN) return nextNode;
    nextNode = this.#addNode();
    this.#edges.add(node, wordNode, nextNode + 1);
    this.#hasEdges[node] = true;
    return nextNode;
  }

  getWordNode(token: string): number {
    return this.#words.get(token) ?? UNKNOWN;
  }

  getNextNode(node: number, wordNode: number): number {
    return node === UNKNOWN || wordNode === UNKNOWN || !this.#hasEdges[node]
      ? UNKNOWN
      : this.#edges.get(node, wordNode) - 1;
  }

  getTermId(node: number): number {
    return this.#termIds[node];
  }

  /** Fills `counts`, and returns the terms that occur among `wordNodes` as a view that the next call overwrites. */
  countTerms(wordNodes: ArrayLike<number>): Int32Array {
    const { counts } = this;
    const matchedTerms = this.#matchedTerms;
    for (let i = 0; i < this.#matchCount; i++) counts[matchedTerms[i]] = 0;
    let matchCount = 0;
    for (let start = 0; start < wordNodes.length; start++) {
      let node = wordNodes[start];
      for (let next = start + 1; node !== UNKNOWN; next++) {
        const term = this.#termIds[node];
        if (term !== UNKNOWN && counts[term]++ === 0) matchedTerms[matchCount++] = term;
        node = next < wordNodes.length ? this.getNextNode(node, wordNodes[next]) : UNKNOWN;
      }
    }
    this.#matchCount = matchCount;
    return matchedTerms.subarray(0, matchCount);
  }
}
