export function dot(a: Float32Array, b: Float32Array): number {
  // Four independent accumulators let the processor pipeline the additions.
  let sum0 = 0;
  let sum1 = 0;
  let sum2 = 0;
  let sum3 = 0;
  let i = 0;
  for (; i + 3 < a.length; i += 4) {
    sum0 += a[i] * b[i];
    sum1 += a[i + 1] * b[i + 1];
    sum2 += a[i + 2] * b[i + 2];
    sum3 += a[i + 3] * b[i + 3];
  }
  for (; i < a.length; i++) sum0 += a[i] * b[i];
  return sum0 + sum1 + sum2 + sum3;
}

/** target += scale × source */
export function addScaled(target: Float32Array, source: Float32Array, scale: number): void {
  for (let i = 0; i < target.length; i++) target[i] += scale * source[i];
}

/** Returns the sum of `vectors`, scaled to unit length. */
export function computeNormalizedSum(vectors: readonly Float32Array[]): Float32Array {
  const sum = new Float32Array(vectors[0].length);
  for (const vector of vectors) addScaled(sum, vector, 1);
  normalizeL2(sum);
  return sum;
}

/** Scales `vector` to unit length, in place. A zero vector is unchanged. */
export function normalizeL2(vector: Float32Array): void {
  let squaredNorm = 0;
  for (let i = 0; i < vector.length; i++) squaredNorm += vector[i] * vector[i];
  const scale = squaredNorm > 0 ? 1 / Math.sqrt(squaredNorm) : 0;
  for (let i = 0; i < vector.length; i++) vector[i] *= scale;
}

/** Returns a view of one row of a row-major matrix. */
export function getRow(matrix: Float32Array, rowIndex: number, columnCount: number): Float32Array {
  return matrix.subarray(rowIndex * columnCount, (rowIndex + 1) * columnCount);
}

/** Subtracts `mean` from `vector` and scales the result to unit length, in place. */
export function centreAndNormalize(vector: Float32Array, mean: Float32Array): void {
  let squaredNorm = 0;
  for (let i = 0; i < vector.length; i++) squaredNorm += (vector[i] - mean[i]) ** 2;
  const scale = squaredNorm > 0 ? 1 / Math.sqrt(squaredNorm) : 0;
  for (let i = 0; i < vector.length; i++) vector[i] = (vector[i] - mean[i]) * scale;
}
