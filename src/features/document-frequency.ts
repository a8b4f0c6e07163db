const MAX_STEM_COUNT = 60_000;
const MAX_STEM_LENGTH = 6;
const MIN_INFLECTED_LENGTH = 4;

/** Whether a lower-case token starts with a letter or a digit. */
export function isWord(token: string): boolean {
  const code = token.charCodeAt(0);
  if (code >= 128) return /^[\p{L}\p{N}]/u.test(token);
  return (code >= 97 && code <= 122) || (code >= 48 && code <= 57);
}

/** Truncation also conflates derivations, such as "economy" and "economic". */
export function stemToken(token: string): string {
  if (token.length < MIN_INFLECTED_LENGTH) return token;
  return token.replace(/(?:ing|e[ds]?|ly|'?s)$/, "").slice(0, MAX_STEM_LENGTH);
}

/** The number of training discussions that contain each stem. */
export interface DocumentFrequencies {
  counts: ReadonlyMap<string, number>;
  discussionCount: number;
}

export class DocumentFrequencyCounter {
  readonly #counts = new Map<string, number>();
  #discussionCount = 0;

  /** Adds all the tokens of one discussion. */
  add(tokens: Iterable<string>): void {
    this.#discussionCount++;
    for (const stem of new Set([...new Set(tokens)].filter(isWord).map(stemToken))) {
      this.#counts.set(stem, (this.#counts.get(stem) ?? 0) + 1);
    }
  }

  fit(): DocumentFrequencies {
    const mostFrequent = [...this.#counts].sort(([, a], [, b]) => b - a).slice(0, MAX_STEM_COUNT);
    return { counts: new Map(mostFrequent), discussionCount: this.#discussionCount };
  }
}
