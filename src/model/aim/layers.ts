import { add, matmul, mul, relu, sub } from "../../autodiff/arithmetic.ts";
import { type Gates, gru } from "../../autodiff/gru.ts";
import type { ScanLayout } from "../../autodiff/scan.ts";
import { getColumnCount } from "../../autodiff/shapes.ts";
import { input, type Tensor } from "../../autodiff/tensor.ts";

export interface Parameter {
  tensor: Tensor;
  shape: [rowCount: number, columnCount: number];
  /** The initial values are uniform in `initMean ± initRange`. */
  initMean: number;
  initRange: number;
  /** False for a statistic of the training data, which the optimizer does not update. */
  trainable: boolean;
}

export type Initializer = Partial<Pick<Parameter, "initMean" | "initRange" | "trainable">>;

export const initializeConstant = (value: number): Initializer => ({ initMean: value, initRange: 0 });

/** A narrow ReLU layer whose units start inactive never recovers. */
const RELU_INITIAL_BIAS = 0.5;

/** Builds layers and registers their parameters by name. Reusing a name shares the parameter. */
export class Layers {
  readonly parameters = new Map<string, Parameter>();

  weight(name: string, rowCount: number, columnCount: number, initializer: Initializer = {}): Tensor {
    const shape: Parameter["shape"] = [rowCount, columnCount];
    return this.parameters.getOrInsertComputed(name, () => ({
      tensor: input(name, "float32", shape),
      shape,
      initMean: 0,
      initRange: rowCount ** -0.5,
      trainable: true,
      ...initializer,
    })).tensor;
  }

  bias(name: string, unitCount: number, initialValue = 0): Tensor {
    return this.weight(`${name}.bias`, 1, unitCount, initializeConstant(initialValue));
  }

  /** xW */
  project(name: string, x: Tensor, unitCount: number, initializer?: Initializer): Tensor {
    return matmul(x, this.weight(`${name}.weight`, getColumnCount(x), unitCount, initializer));
  }

  /** xW + b */
  linear(name: string, x: Tensor, unitCount: number, initializer?: Initializer): Tensor {
    return add(this.project(name, x, unitCount, initializer), this.bias(name, unitCount));
  }

  /** ReLU(x + b) */
  biasRelu(name: string, x: Tensor): Tensor {
    return relu(add(x, this.bias(name, getColumnCount(x), RELU_INITIAL_BIAS)));
  }

  /** Standardizes the input field `name` with its column means and variances on the training data. */
  standardize(name: string, x: Tensor): Tensor {
    const getStatistic = (statistic: string, value: number): Tensor =>
      this.weight(`${name}.${statistic}`, 1, getColumnCount(x), { ...initializeConstant(value), trainable: false });
    return mul(sub(x, getStatistic("mean", 0)), getStatistic("scale", 1));
  }

  /** `continues` is 0 at the start of a text, which resets the state. */
  gru(name: string, x: Tensor, continues: Tensor, unitCount: number, layout: ScanLayout): Tensor {
    const mapGates = (build: (gateName: string) => Tensor): Gates =>
      ["reset", "update", "candidate"].map((gate) => build(`${name}.${gate}`)) as Gates;
    const projections = mapGates((gate) =>
      this.linear(`${gate}.input`, x, unitCount, { initRange: unitCount ** -0.5 }),
    );
    const stateWeights = mapGates((gate) => this.weight(`${gate}.state.weight`, unitCount, unitCount));
    const candidateBias = this.bias(`${name}.candidate.state`, unitCount);
    return gru({ projections, stateWeights, candidateBias, continues }, layout);
  }
}
