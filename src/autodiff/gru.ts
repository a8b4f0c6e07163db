// Cho et al.'s GRU in PyTorch's formulation, and its backpropagation through time:
//   r = σ(xᵣ + hUᵣ),  z = σ(xᵤ + hUᵤ),  n = tanh(xₙ + r(hUₙ + b)),  h′ = n + z(h − n)
import { add, matmul, mul, sigmoid, sub, tanh } from "./arithmetic.ts";
import { type ScanLayout, scan } from "./scan.ts";
import { concat, getColumnCount, split, sumTo, transpose } from "./shapes.ts";
import { defineGradient, type Tensor } from "./tensor.ts";

export type Gates = [reset: Tensor, update: Tensor, candidate: Tensor];

interface GruInputs {
  /** xᵣ, xᵤ and xₙ, the projections of the input. [row, unit] */
  projections: Gates;
  /** Uᵣ, Uᵤ and Uₙ [unit, unit] */
  stateWeights: Gates;
  /** b [1, unit] */
  candidateBias: Tensor;
  /** 0 at the start of a sequence, which resets the state, and 1 elsewhere. [row, 1] */
  continues: Tensor;
}

type Activation = "h" | "r" | "z" | "n" | "resetTerm" | "updateTerm";

/** Returns the state h′ after every step, starting from zeros. [row, unit] */
export function gru(inputs: GruInputs, layout: ScanLayout): Tensor {
  const { projections, stateWeights, candidateBias, continues } = inputs;
  const [resetWeight, updateWeight, candidateWeight] = stateWeights;
  const getActivation = scan<Activation>(
    (state, mask, xReset, xUpdate, xCandidate) => {
      const h = mul(state, mask);
      const r = sigmoid(matmul(h, resetWeight, xReset));
      const z = sigmoid(matmul(h, updateWeight, xUpdate));
      const resetTerm = mul(r, matmul(h, candidateWeight, candidateBias));
      const n = tanh(add(xCandidate, resetTerm));
      const updateTerm = mul(z, sub(h, n));
      return { h, r, z, n, resetTerm, updateTerm, nextState: add(n, updateTerm) };
    },
    getColumnCount(candidateBias),
    [continues, ...projections],
    layout,
    "forward",
  );
  const states = add(getActivation("n"), getActivation("updateTerm"));
  return defineGradient(states, [...projections, ...stateWeights, candidateBias], (g) =>
    backpropagateGru(g, getActivation, inputs, layout),
  );
}

/**
 * Given the activations, the recurrence of the gradient is linear. Its coefficients and the weights' gradients are
 * computed for all steps at once, because each operator inside a scan has a high fixed cost per step.
 */
function backpropagateGru(
  outputGradient: Tensor,
  getActivation: (name: Activation) => Tensor,
  { stateWeights, candidateBias, continues }: GruInputs,
  layout: ScanLayout,
): Tensor[] {
  const [r, z, n] = [getActivation("r"), getActivation("z"), getActivation("n")];
  const unitCounts = stateWeights.map(getColumnCount);
  const candidateFraction = sub(1, z);
  const candidateDerivative = mul(candidateFraction, sub(1, mul(n, n))); // ∂h′/∂xₙ
  const stateTermDerivative = mul(candidateDerivative, r); // ∂h′/∂(hUₙ)
  const derivatives = concat([
    mul(sub(candidateDerivative, stateTermDerivative), getActivation("resetTerm")), // ∂h′/∂(hUᵣ)
    mul(candidateFraction, getActivation("updateTerm")), // ∂h′/∂(hUᵤ)
    stateTermDerivative,
  ]);

  const transposedWeights = transpose(concat(stateWeights)); // [3 × unit, unit]
  const getGradient = scan(
    (carriedGradient, mask, stepGradient, stepDerivatives, stepZ) => {
      const state = add(carriedGradient, stepGradient);
      const products = mul(concat([state, state, state]), stepDerivatives);
      return { state, products, nextState: mul(matmul(products, transposedWeights, mul(state, stepZ)), mask) };
    },
    unitCounts[0],
    [continues, outputGradient, derivatives, z],
    layout,
    "backward",
  );

  const [resetGradient, updateGradient, stateTermGradient] = split(getGradient("products"), unitCounts);
  return [
    resetGradient,
    updateGradient,
    mul(getGradient("state"), candidateDerivative),
    ...split(matmul(transpose(getActivation("h")), getGradient("products")), unitCounts),
    sumTo(stateTermGradient, candidateBias.shape),
  ];
}
