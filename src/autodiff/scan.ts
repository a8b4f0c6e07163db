// A recurrence, lowered to ONNX's `Scan` operator. It has no gradient.
import { getColumnCount, reshape, zeros } from "./shapes.ts";
import { addOutput, type Dim, input, type Node, type Subgraph, type Tensor } from "./tensor.ts";

/** A time-major layout: row `step * laneCount + lane` holds one step of one independent sequence. */
export interface ScanLayout {
  stepCount: Dim;
  laneCount: Dim;
}

/** The values of the `scan_input_directions` and `scan_output_directions` attributes. */
const SCAN_DIRECTIONS = { forward: 0, backward: 1 };

/**
 * Runs a recurrence from a state of zeros. `computeStep` maps the state and the current slice of each of `sequences`
 * to named values, of which `nextState` is carried over. It must treat rows independently, and may capture weights.
 *
 * Returns a function that stacks a named value of all steps, in `layout`. Only the requested values are stored.
 */
export function scan<Name extends string>(
  computeStep: (state: Tensor, ...slices: Tensor[]) => Record<Name | "nextState", Tensor>,
  stateSize: number,
  sequences: Tensor[],
  { stepCount, laneCount }: ScanLayout,
  direction: keyof typeof SCAN_DIRECTIONS,
): (name: Name) => Tensor {
  const state = input("state", "float32", [laneCount, stateSize]);
  const slices = sequences.map((x) => input("slice", "float32", [laneCount, getColumnCount(x)]));
  const values = computeStep(state, ...slices);
  const body: Subgraph = { inputs: [state, ...slices], outputs: [values.nextState] };
  const outputDirections: number[] = [];
  const node: Node = {
    op: "Scan",
    inputs: [zeros(state.shape), ...sequences.map((x) => reshape(x, [stepCount, laneCount, getColumnCount(x)]))],
    outputs: [],
    attributes: {
      body,
      num_scan_inputs: sequences.length,
      scan_input_directions: sequences.map(() => SCAN_DIRECTIONS[direction]),
      scan_output_directions: outputDirections,
    },
  };
  addOutput(node, "float32", state.shape);

  const stackedValues = new Map<Tensor, Tensor>();
  return (name) =>
    stackedValues.getOrInsertComputed(values[name], (value) => {
      body.outputs.push(value);
      outputDirections.push(SCAN_DIRECTIONS[direction]);
      const output = addOutput(node, "float32", [stepCount, ...value.shape]);
      return reshape(output, [sequences[0].shape[0], getColumnCount(value)]);
    });
}
