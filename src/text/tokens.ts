import { normalizeText } from "./normalization.ts";

/** Matches a URL without its trailing punctuation. */
export const URL_PATTERN = /\b(?:https?:\/\/|www\.)[^\s<>"]{0,2000}[^\s<>".,;:!?)\]'”’]/g;

/** A prefilter for `URL_PATTERN`. */
export function mayContainUrl(text: string): boolean {
  return text.includes("://") || text.includes("www.");
}

/** The maximum number of apostrophes and digit separators in one token. */
const MAX_JOINER_COUNT = 20;
const WORD_CHARACTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORD = String.raw`${WORD_CHARACTER}+(?:(?:'|(?<=\d)[.,](?=\d))${WORD_CHARACTER}+){0,${MAX_JOINER_COUNT}}`;
/** The definition of a token. Saved models depend on it. */
const TOKEN = new RegExp(String.raw`[\p{sc=Han}\p{sc=Hiragana}]|${URL_PATTERN.source}|${WORD}|\.{2,}|\S`, "gu");

const [SPACE, APOSTROPHE, COMMA, PERIOD, SLASH, COLON, TILDE] = Array.from(" ',./:~", (character) =>
  character.charCodeAt(0),
);
/** Maps each ASCII digit to 1 to 10, each letter of either case to 11 to 36, and every other byte to 0. */
const SYMBOLS = Uint8Array.from({ length: 256 }, (_, byte) => Number.parseInt(String.fromCharCode(byte), 36) + 1 || 0);
const MAX_DIGIT_SYMBOL = 10;
const W_SYMBOL = SYMBOLS["w".charCodeAt(0)];
const SYMBOL_BITS = 6;
/** The symbols of a word up to this long fit in two 32-bit keys, which identify it exactly. */
const MAX_CACHED_LENGTH = 10;
const CACHE_BITS = 14;

// A direct-mapped cache of words. A hit allocates no string, and V8 has already hashed the string that it returns.
const cachedKeys = new Int32Array(2 << CACHE_BITS);
const cachedWords = new Array<string>(1 << CACHE_BITS).fill("");
const textEncoder = new TextEncoder();
/** The bytes of the current text, followed by two spaces as sentinels. A longer text is matched with `TOKEN`. */
const bytes = new Uint8Array(1 << 14);

const isDigit = (byte: number): boolean => SYMBOLS[byte] !== 0 && SYMBOLS[byte] <= MAX_DIGIT_SYMBOL;
const followsDoubleW = (offset: number): boolean =>
  offset >= 2 && SYMBOLS[bytes[offset - 1]] === W_SYMBOL && SYMBOLS[bytes[offset - 2]] === W_SYMBOL;

/** Whether the byte at `offset` is an apostrophe or a digit separator inside a word. */
function isJoiner(offset: number): boolean {
  const byte = bytes[offset];
  if (byte === APOSTROPHE) return SYMBOLS[bytes[offset + 1]] !== 0;
  return (byte === PERIOD || byte === COMMA) && isDigit(bytes[offset - 1]) && isDigit(bytes[offset + 1]);
}

/** Matches `TOKEN` in the lowercased `text`. Returns undefined unless `text` is printable ASCII without a URL. */
function scanAsciiTokens(text: string): string[] | undefined {
  const { length } = text;
  if (length + 2 > bytes.length || textEncoder.encodeInto(text, bytes).written !== length) return undefined;
  bytes[length] = SPACE;
  bytes[length + 1] = SPACE;
  const tokens: string[] = [];
  for (let start = 0, end = 1; start < length; start = end++) {
    const byte = bytes[start];
    if (byte === SPACE) continue;
    let lowKey = SYMBOLS[byte];
    if (lowKey === 0) {
      if (byte < SPACE || byte > TILDE) return undefined;
      const mayBeInUrl = byte === COLON ? bytes[end] === SLASH : byte === PERIOD && followsDoubleW(start);
      if (mayBeInUrl) return undefined;
      if (byte === PERIOD) while (bytes[end] === PERIOD) end++;
      tokens.push(text.slice(start, end));
      continue;
    }
    let highKey = 0;
    for (let symbol = SYMBOLS[bytes[end]]; symbol !== 0; symbol = SYMBOLS[bytes[++end]]) {
      highKey = (highKey << SYMBOL_BITS) | (lowKey >>> (32 - SYMBOL_BITS));
      lowKey = (lowKey << SYMBOL_BITS) | symbol;
    }
    if (end - start > MAX_CACHED_LENGTH || (bytes[end] !== SPACE && isJoiner(end))) {
      for (let joinerCount = 0; joinerCount < MAX_JOINER_COUNT && isJoiner(end); joinerCount++) {
        for (end++; SYMBOLS[bytes[end]] !== 0;) end++;
      }
      tokens.push(text.slice(start, end).toLowerCase());
      continue;
    }
    const slot = Math.imul(lowKey ^ Math.imul(highKey, 0x2c1b3c6d), 0x9e3779b1) >>> (32 - CACHE_BITS);
    if (cachedKeys[2 * slot] !== lowKey || cachedKeys[2 * slot + 1] !== highKey) {
      cachedKeys[2 * slot] = lowKey;
      cachedKeys[2 * slot + 1] = highKey;
      cachedWords[slot] = text.slice(start, end).toLowerCase();
    }
    tokens.push(cachedWords[slot]);
    end += Number(bytes[end] === SPACE);
  }
  return tokens;
}

/** Splits `plainText` into lowercase words, numbers, URLs and punctuation marks. A contraction is one token. */
export function tokenize(plainText: string): string[] {
  const asciiTokens = scanAsciiTokens(plainText);
  if (asciiTokens) return asciiTokens;
  const text = normalizeText(plainText.toLowerCase())
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replaceAll("…", "...");
  return scanAsciiTokens(text) ?? text.match(TOKEN) ?? [];
}
