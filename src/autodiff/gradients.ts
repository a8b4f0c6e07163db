import { add } from "./arithmetic.ts";
import { type AnyTensor, type Node, sortTopologically, type Tensor } from "./tensor.ts";

function getSources(node: Node): readonly Tensor[] {
  return node.derivative?.sources ?? [];
}

/**
 * Reverse-mode differentiation. Each seed pairs an output with the gradient of the loss with respect to it.
 * Returns the gradient for each of `targets`, or undefined for a target that no output depends on.
 * Targets are treated as leaves: gradients do not propagate through them.
 */
export function computeGradients(
  seeds: [output: Tensor, gradient: Tensor][],
  targets: readonly Tensor[],
): (Tensor | undefined)[] {
  const gradients = new Map<AnyTensor, Tensor>();
  const accumulateGradient = (tensor: Tensor, gradient: Tensor): void => {
    const previous = gradients.get(tensor);
    gradients.set(tensor, previous ? add(previous, gradient) : gradient);
  };
  for (const [output, gradient] of seeds) accumulateGradient(output, gradient);

  const targetNodes = new Set(targets.map(({ node }) => node));
  const nodes = sortTopologically([...gradients.keys()], (node) => (targetNodes.has(node) ? [] : getSources(node)));
  const targetDependents = new Set(targetNodes);
  const dependsOnTarget = ({ node }: Tensor): boolean => targetDependents.has(node);
  for (const node of nodes) if (getSources(node).some(dependsOnTarget)) targetDependents.add(node);

  for (const node of nodes.reverse()) {
    const outputGradients = node.outputs.map((output) => gradients.get(output));
    if (!node.derivative || targetNodes.has(node) || !outputGradients.some(Boolean)) continue;
    const { sources, vjp } = node.derivative;
    for (const [index, gradient] of vjp(outputGradients).entries()) {
      if (gradient && dependsOnTarget(sources[index])) accumulateGradient(sources[index], gradient);
    }
  }
  return targets.map((target) => gradients.get(target));
}
