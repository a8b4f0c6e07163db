// Hardware diagnostics: why a GPU provider failed to start, and whether the CPU's 8-bit products can overflow.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { INT8_MAX, UINT8_MAX } from "../utils/quantize.ts";
import { DATA_TYPES, OnnxBuilder } from "./onnx-builder.ts";
import { createSession, type Device, getNativeRuntimeDirectory } from "./runtime.ts";

const WEBGPU_REQUIREMENTS: Record<string, string> = {
  linux: "Vulkan: install the Vulkan loader (libvulkan1) and the GPU's Vulkan driver, so that vulkaninfo lists it",
  darwin: "Metal",
  win32: "Direct3D 12: update the graphics driver",
};

/** The binding reports only that a library failed to load, so this checks each dependency in order. */
function diagnoseCudaFailure(): string {
  if (process.platform !== "linux" || process.arch !== "x64")
    return "ONNX Runtime for Node supports CUDA only on Linux x64.";
  const packageDirectory = getNativeRuntimeDirectory();
  const providerPath = readdirSync(packageDirectory, { recursive: true, encoding: "utf8" }).find((path) =>
    path.endsWith("libonnxruntime_providers_cuda.so"),
  );
  if (!providerPath) {
    return `ONNX Runtime's CUDA provider is not installed. Download it with: node "${join(packageDirectory, "script/install.js")}" --onnxruntime-node-install=cuda12`;
  }
  const { stdout } = spawnSync("ldd", [join(packageDirectory, providerPath)], { encoding: "utf8" });
  const missingLibraries = stdout?.match(/\S+(?= => not found)/g);
  return missingLibraries
    ? `The CUDA provider requires ${missingLibraries.join(", ")}. Install CUDA and cuDNN, or add their directories to LD_LIBRARY_PATH.`
    : "Check that nvidia-smi lists a GPU, and that its driver supports CUDA 12.";
}

/** Returns an error message for the user, or undefined if `runtimeMessage` does not concern `device`. */
export function diagnoseDeviceFailure(device: Device, runtimeMessage: string): string | undefined {
  if (device === "gpu" && /webgpu/i.test(runtimeMessage)) {
    const reason = /adapter/i.test(runtimeMessage)
      ? `WebGPU found no GPU adapter. It requires ${WEBGPU_REQUIREMENTS[process.platform] ?? WEBGPU_REQUIREMENTS.linux}`
      : `WebGPU failed to start (${runtimeMessage})`;
    return `--device gpu cannot run: ${reason}.\nOr use --device cpu.`;
  }
  if (device === "cuda" && /cuda/i.test(runtimeMessage)) {
    return `--device cuda cannot run (${runtimeMessage}).\n${diagnoseCudaFailure()}\nOr use --device gpu or --device cpu.`;
  }
  return undefined;
}

const PROBE_MATRIX_SIZE = 16;

/**
 * Returns whether uint8 × int8 matrix products overflow on this CPU, as on x86 without VNNI, which adds adjacent
 * products in 16 bits. The result is not cached on disk, because different machines may share a home directory.
 */
export async function detectInt8Overflow(): Promise<boolean> {
  const dims = [PROBE_MATRIX_SIZE, PROBE_MATRIX_SIZE];
  const builder = new OnnxBuilder();
  const weights = builder.addConstant(new Int8Array(PROBE_MATRIX_SIZE ** 2).fill(INT8_MAX), dims);
  const product = builder.addNode("MatMulInteger", [builder.addInput("x", "uint8", dims), weights]);
  builder.addOutput(builder.addNode("Cast", [product], { to: DATA_TYPES.float32 }, ["y"]), "float32");
  await using session = await createSession(builder.serialize());
  const { y } = await session.run({ x: { data: new Uint8Array(PROBE_MATRIX_SIZE ** 2).fill(UINT8_MAX), dims } });
  return y.data[0] !== PROBE_MATRIX_SIZE * UINT8_MAX * INT8_MAX;
}
