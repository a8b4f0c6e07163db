// Reduces one sentence's token vectors, a row-major matrix with `dimension` columns, to a sentence vector.
import { addScaled, getRow } from "../utils/vector-math.ts";

function computeWeightedSum(
  tokens: Float32Array,
  dimension: number,
  getWeight: (position: number, tokenCount: number) => number,
): Float32Array {
  const sum = new Float32Array(dimension);
  const tokenCount = tokens.length / dimension;
  for (let position = 0; position < tokenCount; position++)
    addScaled(sum, getRow(tokens, position, dimension), getWeight(position, tokenCount));
  return sum;
}

/**
 * The keys are sentence-transformers' names for the modes, in the order in which it concatenates their results.
 * `offset` is the number of prompt tokens that precede `tokens` and are excluded from pooling.
 */
export const POOLING_FUNCTIONS = {
  cls: (tokens, dimension) => getRow(tokens, 0, dimension),
  max: (tokens, dimension) => {
    const max = tokens.slice(0, dimension);
    for (let i = dimension; i < tokens.length; i++) max[i % dimension] = Math.max(max[i % dimension], tokens[i]);
    return max;
  },
  mean: (tokens, dimension) => computeWeightedSum(tokens, dimension, (_, count) => 1 / count),
  mean_sqrt_len_tokens: (tokens, dimension) =>
    computeWeightedSum(tokens, dimension, (_, count) => Math.sqrt(1 / count)),
  weightedmean: (tokens, dimension, offset) =>
    computeWeightedSum(
      tokens,
      dimension,
      (position, count) => (2 * (offset + position + 1)) / (count * (2 * offset + count + 1)),
    ),
  lasttoken: (tokens, dimension) => tokens.subarray(-dimension),
} satisfies Record<string, (tokens: Float32Array, dimension: number, offset: number) => Float32Array>;

export type PoolingMode = keyof typeof POOLING_FUNCTIONS;
