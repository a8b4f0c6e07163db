import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { openEncoder } from "../../src/encoders/open.ts";
import { STATIC_ENCODER_PATH } from "../../src/encoders/paths.ts";
import { WordPieceTokenizer } from "../../src/encoders/wordpiece.ts";
import { decodeSafetensors } from "../../src/utils/safetensors.ts";
import { getRow } from "../../src/utils/vector-math.ts";
import fixture from "../fixtures/encoders.json" with { type: "json" };
import { dot, maxAbsDifference, normalize } from "./tiny-encoder.ts";

const { table, scales, vocabulary } = decodeSafetensors(readFileSync(STATIC_ENCODER_PATH), "table").tensors;
const dimension = table.shape[1];
const wordPiece = new WordPieceTokenizer(vocabulary.data);
const tokenize = (text, maxTokens = 256) => [...wordPiece.encode([text], maxTokens).ids];
afterEach(() => vi.unstubAllEnvs());

test("tokenizes as Hugging Face's Python tokenizer does", () => {
  for (const [text, ids] of Object.entries(fixture.tokens)) expect(tokenize(text).join(" "), text).toBe(ids);
});

test("tokenizes random text as Hugging Face's JavaScript tokenizer does", async () => {
  const tokens = Buffer.from(vocabulary.data).toString().split("\n");
  const referenceTokenizer = new Tokenizer(
    {
      added_tokens: [],
      normalizer: { type: "BertNormalizer", clean_text: true, handle_chinese_chars: true, lowercase: true },
      pre_tokenizer: { type: "BertPreTokenizer" },
      post_processor: { type: "BertProcessing", cls: ["[CLS]", 101], sep: ["[SEP]", 102] },
      decoder: null,
      model: {
        type: "WordPiece",
        unk_token: "[UNK]",
        continuing_subword_prefix: "##",
        vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
      },
    },
    {},
  );
  // The JavaScript tokenizer differs from Python's on a final sigma and on rare Chinese characters, which the fixture covers.
  const character = fc
    .integer({ min: 0, max: 0x1ffff })
    .filter((code) => code !== 0x3a3)
    .map((code) => String.fromCodePoint(code));
  const part = fc.oneof(
    fc.constant(" "),
    fc.string(),
    fc.nat(tokens.length - 1).map((id) => tokens[id]),
    character,
  );
  await fc.assert(
    fc.property(fc.array(part), (parts) => {
      expect(tokenize(parts.join(""), Infinity)).toEqual(referenceTokenizer.encode(parts.join("")).ids);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each(["native", "wasm"])(
  "a vector is the normalized sum of its token embeddings, in any batch, on the %s runtime",
  async (runtime) => {
    vi.stubEnv("VIEWSHIFT_RUNTIME", runtime);
    await using encoder = await openEncoder("static");
    const sentences = Object.keys(fixture.tokens);
    const fillerSentences = Array.from({ length: 4090 }, (_, index) => `filler ${"word ".repeat(index % 7)}`);
    const [batched, ...unbatched] = await Promise.all(
      [[...fillerSentences, ...sentences], ...sentences.map((sentence) => [sentence])].map((batch) =>
        encoder.encode(batch),
      ),
    );
    for (const [index, sentence] of sentences.entries()) {
      const ids = tokenize(sentence, Infinity);
      const sum = Array.from({ length: dimension }, (_, column) =>
        ids.reduce((total, id) => total + scales.data[id] * table.data[id * dimension + column], 0),
      );
      expect(dot(unbatched[index], normalize(sum))).toBeCloseTo(1, 2);
      expect(maxAbsDifference(getRow(batched, fillerSentences.length + index, dimension), unbatched[index])).toBe(0);
    }
    expect(await encoder.encode([])).toHaveLength(0);
  },
);

test("paraphrases are more similar than unrelated sentences, and very long input is accepted", async () => {
  await using encoder = await openEncoder("static");
  const vectors = await encoder.encode([
    "Taxes should be higher.",
    "We ought to raise taxation.",
    "My cat is ill.",
    "taxes ".repeat(500_000),
  ]);
  const cosine = (a, b) => dot(getRow(vectors, a, dimension), getRow(vectors, b, dimension));
  expect(cosine(0, 1)).toBeGreaterThan(0.6);
  expect(cosine(0, 2)).toBeLessThan(0.2);
  expect(cosine(0, 3)).toBeGreaterThan(0.6);
});

test("the fingerprint is the start of the file's SHA-256", async () => {
  await using encoder = await openEncoder("static");
  expect(encoder.identity.fingerprint).toBe(hash("sha256", readFileSync(STATIC_ENCODER_PATH)).slice(0, 16));
});

test("reports that --device is ignored", async () => {
  const note = vi.fn();
  await openEncoder("static", { device: "gpu", reporter: { note, progress() {} } });
  expect(note).toHaveBeenCalledWith(expect.stringContaining("--device gpu is ignored"));
});
