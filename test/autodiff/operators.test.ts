import { describe, expect, test } from "vitest";
import {
  add,
  div,
  exp,
  log,
  matmul,
  mul,
  neg,
  reduceSum,
  relu,
  sigmoid,
  softplus,
  sub,
  tanh,
} from "../../src/autodiff/arithmetic.ts";
import { compileGraph } from "../../src/autodiff/compile.ts";
import { gru } from "../../src/autodiff/gru.ts";
import { gather, segmentLogSoftmax, segmentMax, segmentSum } from "../../src/autodiff/segments.ts";
import { concat, dequantize, split, sumTo, transpose } from "../../src/autodiff/shapes.ts";
import { createInputFactory } from "../../src/autodiff/tensor.ts";
import { expectGradients, RUNTIMES } from "../support/derivatives.ts";

const X = [
  [0.5, -1],
  [2, 0.25],
  [-0.5, 1.5],
  [1, -2],
];
const W = [
  [0.3, -0.7],
  [0.9, 0.2],
];
const ROW = [2, -4];
const IDS = [1, 0, 1, 1];
const CONTINUES = [0, 0, 1, 0];
const BYTES = [3, -127, 0, 5, 127, -1, 8, 9];
const SCALES = [0.5, 0.25, 0.01, 0];

const input = createInputFactory();
const [x, w, row] = [input("x", "float32", "rows", 2), input("w", "float32", 2, 2), input("row", "float32", 1, 2)];
const ids = input("ids", "int32", "rows");
const segments = { ids, count: 2 };
const toFeed = (rows) => ({ data: Float32Array.from(rows.flat()), dims: [rows.length, 2] });
const feeds = {
  continues: { data: Float32Array.from(CONTINUES), dims: [4, 1] },
  bytes: { data: Int8Array.from(BYTES), dims: [4, 2] },
  scales: { data: Float32Array.from(SCALES), dims: [4, 1] },
  x: toFeed(X),
  w: toFeed(W),
  row: toFeed([ROW]),
  ids: { data: Int32Array.from(IDS), dims: [4] },
};

const mapElements = (callback) => X.map((values, r) => values.map((value, c) => callback(value, c, r)));
const multiplyByW = ([a, b]) => [a * W[0][0] + b * W[1][0], a * W[0][1] + b * W[1][1]];
const getSegmentColumn = (id, c) => X.filter((_, r) => IDS[r] === id).map((values) => values[c]);
const reduceSegments = (reduce) => [0, 1].map((id) => [0, 1].map((c) => reduce(getSegmentColumn(id, c))));
const sum = (values) => values.reduce((a, b) => a + b);
const logistic = (value) => 1 / (1 + Math.exp(-value));
/** The GRU has two lanes, so the previous step of row r is row r - 2. Its inputs and weights are multiples of X and W. */
function computeGruState(r) {
  const h = CONTINUES[r] ? computeGruState(r - 2) : [0, 0];
  return multiplyByW(h).map((product, c) => {
    const reset = logistic(X[r][c] + product);
    const update = logistic(-X[r][c] + 2 * product);
    return update * h[c] + (1 - update) * Math.tanh(0.5 * X[r][c] + reset * (-3 * product + 0.1 * ROW[c]));
  });
}

/** Each entry is a symbolic result and its expected value. */
const OPERATORS = {
  add: [add(x, row), mapElements((v, c) => v + ROW[c])],
  "add of a negation": [add(neg(x), row), mapElements((v, c) => ROW[c] - v)],
  sub: [sub(row, x), mapElements((v, c) => ROW[c] - v)],
  mul: [mul(x, row), mapElements((v, c) => v * ROW[c])],
  div: [div(x, row), mapElements((v, c) => v / ROW[c])],
  exp: [exp(x), mapElements(Math.exp)],
  log: [log(add(x, 3)), mapElements((v) => Math.log(v + 3))],
  tanh: [tanh(x), mapElements(Math.tanh)],
  sigmoid: [sigmoid(x), mapElements(logistic)],
  relu: [relu(x), mapElements((v) => Math.max(0, v))],
  softplus: [softplus(x), mapElements((v) => Math.log1p(Math.exp(v)))],
  matmul: [add(matmul(x, w), row), mapElements((_, c, r) => multiplyByW(X[r])[c] + ROW[c])],
  transpose: [transpose(x), [0, 1].map((c) => X.map((values) => values[c]))],
  sumTo: [sumTo(x, [x.shape[0], 1]), X.map(sum)],
  "split and concat": [concat(split(x, [1, 1]).reverse()), X.map((values) => values.toReversed())],
  gather: [gather(w, ids), IDS.map((id) => W[id])],
  "gather of a wide matrix": [gather(concat([w, w, w]), ids), IDS.map((id) => [...W[id], ...W[id], ...W[id]])],
  segmentSum: [segmentSum(x, segments), reduceSegments(sum)],
  segmentMax: [segmentMax((selectRows) => selectRows(x), segments), reduceSegments((values) => Math.max(...values))],
  segmentLogSoftmax: [
    segmentLogSoftmax(x, segments),
    mapElements((v, c, r) => v - Math.log(sum(getSegmentColumn(IDS[r], c).map(Math.exp)))),
  ],
  dequantize: [
    mul(dequantize(input("bytes", "int8", "rows", 2), input("scales", "float32", "rows", 1)), x),
    mapElements((v, c, r) => v * BYTES[2 * r + c] * SCALES[r]),
  ],
  gru: [
    gru(
      {
        projections: [x, neg(x), mul(x, 0.5)],
        stateWeights: [w, mul(w, 2), mul(w, -3)],
        candidateBias: mul(row, 0.1),
        continues: input("continues", "float32", "rows", 1),
      },
      { stepCount: 2, laneCount: 2 },
    ),
    X.map((_, r) => computeGruState(r)),
  ],
};

describe.each(RUNTIMES)("on the %s runtime", (runtime) => {
  test.each(Object.keys(OPERATORS))("%s matches its reference value and finite differences", async (name) => {
    const [y, expected] = OPERATORS[name];
    await using graph = await compileGraph({ outputs: { y } }, runtime);
    const results = await graph.run(feeds);
    expect([...results.y.data]).toEqual(expected.flat().map((value) => expect.closeTo(value, 5)));
    await expectGradients(reduceSum(softplus(y)), { x, w, row }, () => feeds, runtime);
  });
});

test("mismatched shapes throw when the graph is built", () => {
  expect(() => add(x, w)).toThrow(/differ on axis 0/);
  expect(() => matmul(w, x)).toThrow(/inner dimensions differ/);
});
