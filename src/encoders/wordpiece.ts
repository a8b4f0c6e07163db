import { PairTable } from "../utils/pair-table.ts";
import { BertNormalizer, BertPreTokenizer } from "./tokenizers.ts";

/** BERT's `max_input_chars_per_word`. A longer word becomes `[UNK]`. */
const MAX_WORD_CHARACTERS = 100;
const BERT_VOCABULARY_SIZE = 30_522;
const MAX_UTF8_BYTES_PER_CODE_UNIT = 3;
/** `[CLS]` and `[SEP]`. */
const SPECIAL_TOKEN_COUNT = 2;
const [NEWLINE, SPACE, MAX_ASCII] = [0x0a, 0x20, 0x7f];

const textEncoder = new TextEncoder();
const textDecoder = new TextDecoder();

/** Maps each byte that can occur in a word to its lowercase form, and ASCII whitespace and punctuation to 0. */
const WORD_BYTES = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return byte > MAX_ASCII ? byte : /[a-z\d]/i.test(character) ? character.toLowerCase().charCodeAt(0) : 0;
});

const normalizer = new BertNormalizer({ clean_text: true, handle_chinese_chars: true, lowercase: true });
const preTokenizer = new BertPreTokenizer();
const normalizationCache = new Map<string, string>();

/** Normalizes a character outside printable ASCII: strips its accent, and adds spaces if it forms a word by itself. */
function normalizeCharacter(character: string): string {
  let result = normalizationCache.get(character);
  if (result === undefined) {
    // The library does not handle Chinese characters outside the Basic Multilingual Plane.
    const spaced = character.replace(/[\u{20000}-\u{2ceaf}]/u, " $& ");
    result = preTokenizer
      .pre_tokenize_text(normalizer.normalize(`a${spaced}a`))
      .join(" ")
      .slice(1, -1);
    normalizationCache.set(character, result);
  }
  return result;
}

// A token's key is a pair of independent, incremental 32-bit hashes of its bytes. The constants are arbitrary odd numbers.
const updateHighHash = (hash: number, byte: number): number => Math.imul(hash ^ byte, 0x9e3779b1);
const updateLowHash = (hash: number, byte: number): number => Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ byte;
const [HIGH_SEED, LOW_SEED] = [0x1b873593, 0x297a2d39];

function hashToken(token: string): [high: number, low: number] {
  const bytes = textEncoder.encode(token);
  return [bytes.reduce(updateHighHash, HIGH_SEED), bytes.reduce(updateLowHash, LOW_SEED)];
}

/** The hash state after the prefix of a token that continues a word. */
const [CONTINUATION_HIGH_SEED, CONTINUATION_LOW_SEED] = hashToken("##");

/** The concatenated token ids of several sentences. Sentence `i` spans `offsets[i]` up to `offsets[i + 1]`. */
export interface TokenizedSentences {
  ids: Int32Array;
  offsets: Int32Array;
}

/**
 * The tokenizer of uncased BERT, operating on UTF-8 bytes without allocating a string per token. With
 * @huggingface/tokenizers, construction would dominate start-up, and tokenization the static encoder's running time.
 */
export class WordPieceTokenizer {
  /** Maps a token's hashes to its id plus 1, because `PairTable` reserves 0 for missing keys. */
  readonly #vocabulary = new PairTable(BERT_VOCABULARY_SIZE);
  readonly #unknownId: number;
  readonly #clsId: number;
  readonly #sepId: number;
  #textBuffer = new Uint8Array(0);
  #idBuffer = new Int32Array(0);

  /** `vocabulary` is UTF-8 text with one token per line, in id order. */
  constructor(vocabulary: Uint8Array) {
    for (let offset = 0, id = 0, high = HIGH_SEED, low = LOW_SEED; offset <= vocabulary.length; offset++) {
      const isEndOfLine = offset === vocabulary.length || vocabulary[offset] === NEWLINE;
      if (isEndOfLine) this.#vocabulary.add(high, low, ++id);
      high = isEndOfLine ? HIGH_SEED : updateHighHash(high, vocabulary[offset]);
      low = isEndOfLine ? LOW_SEED : updateLowHash(low, vocabulary[offset]);
    }
    [this.#unknownId, this.#clsId, this.#sepId] = ["[UNK]", "[CLS]", "[SEP]"].map((token) =>
      this.#findId(...hashToken(token)),
    );
  }

  /** Truncates each sentence to `maxTokens` ids, including `[CLS]` and `[SEP]`. */
  encode(sentences: readonly string[], maxTokens: number): TokenizedSentences {
    const offsets = new Int32Array(sentences.length + 1);
    for (let i = 0; i < sentences.length; i++)
      offsets[i + 1] = this.#appendSentence(sentences[i], maxTokens, offsets[i]);
    return { ids: this.#idBuffer.slice(0, offsets[sentences.length]), offsets };
  }

  /** Returns -1 for a token that is not in the vocabulary. */
  #findId(high: number, low: number): number {
    return this.#vocabulary.get(high, low) - 1;
  }

  /** Writes the ids of `sentence` to `#idBuffer` at `idOffset`, and returns the offset after them. */
  #appendSentence(sentence: string, maxTokens: number, idOffset: number): number {
    const normalized = sentence.replace(/[^ -~]/gu, normalizeCharacter);
    const maxByteLength = MAX_UTF8_BYTES_PER_CODE_UNIT * normalized.length;
    if (this.#textBuffer.length <= maxByteLength) this.#textBuffer = new Uint8Array(2 * maxByteLength + 1);
    const text = this.#textBuffer;
    const byteLength = textEncoder.encodeInto(normalized, text).written;
    // This sentinel terminates the last word.
    text[byteLength] = SPACE;
    const requiredCapacity = idOffset + byteLength + SPECIAL_TOKEN_COUNT;
    if (this.#idBuffer.length < requiredCapacity) {
      const previousIds = this.#idBuffer;
      this.#idBuffer = new Int32Array(2 * requiredCapacity);
      this.#idBuffer.set(previousIds);
    }

    const ids = this.#idBuffer;
    const maxSepOffset = idOffset + maxTokens - 1;
    let idCount = idOffset;
    ids[idCount++] = this.#clsId;
    for (let offset = 0; offset < byteLength && idCount < maxSepOffset;) {
      const wordStart = offset;
      const firstByte = WORD_BYTES[text[offset]] || text[offset];
      let high = updateHighHash(HIGH_SEED, firstByte);
      let low = updateLowHash(LOW_SEED, firstByte);
      if (WORD_BYTES[text[offset++]] !== 0) {
        for (let byte = WORD_BYTES[text[offset]]; byte !== 0; byte = WORD_BYTES[text[++offset]]) {
          high = updateHighHash(high, byte);
          low = updateLowHash(low, byte);
        }
      } else if (firstByte === SPACE) continue;
      const wordId = this.#findId(high, low);
      if (wordId >= 0) ids[idCount++] = wordId;
      else idCount = this.#appendSubwords(wordStart, offset, idCount);
      offset += Number(text[offset] === SPACE);
    }
    idCount = Math.min(idCount, maxSepOffset);
    ids[idCount] = this.#sepId;
    return idCount + 1;
  }

  /**
   * Splits a word of `#textBuffer` by greedy longest match, or maps it to `[UNK]` if that fails. Writes the ids at
   * `idOffset`, and returns the offset after them.
   */
  #appendSubwords(wordStart: number, wordEnd: number, idOffset: number): number {
    const text = this.#textBuffer;
    const isTooLong =
      wordEnd - wordStart > MAX_WORD_CHARACTERS &&
      [...textDecoder.decode(text.subarray(wordStart, wordEnd))].length > MAX_WORD_CHARACTERS;
    let idCount = idOffset;
    for (let subwordStart = wordStart; subwordStart < wordEnd; idCount++) {
      let longestMatchId = -1;
      let high = subwordStart === wordStart ? HIGH_SEED : CONTINUATION_HIGH_SEED;
      let low = subwordStart === wordStart ? LOW_SEED : CONTINUATION_LOW_SEED;
      for (let offset = subwordStart; offset < wordEnd && !isTooLong; offset++) {
        high = updateHighHash(high, WORD_BYTES[text[offset]]);
        low = updateLowHash(low, WORD_BYTES[text[offset]]);
        const id = this.#findId(high, low);
        if (id < 0) continue;
        longestMatchId = id;
        subwordStart = offset + 1;
      }
      if (longestMatchId < 0) {
        this.#idBuffer[idOffset] = this.#unknownId;
        return idOffset + 1;
      }
      this.#idBuffer[idCount] = longestMatchId;
    }
    return idCount;
  }
}
