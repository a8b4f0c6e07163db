// `#runtime` in Node: the only module there that loads ONNX Runtime.
import { globSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, parse, relative } from "node:path";
import type * as Ort from "onnxruntime-common";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import type { Reporter } from "../utils/reporter.ts";
import { runWithShutdownGuard } from "../utils/shutdown-guard.ts";
import { disableTelemetry } from "../utils/telemetry.ts";
import { COMMON_SESSION_OPTIONS, type Session, wrapSession } from "./session.ts";

export type { Session, SessionInput, SessionOutput } from "./session.ts";

export const DEVICES = ["cpu", "gpu", "cuda"] as const;
export type Device = (typeof DEVICES)[number];

const EXECUTION_PROVIDERS: Record<Device, string> = { cpu: "cpu", gpu: "webgpu", cuda: "cuda" };
const NATIVE_REQUIREMENTS: Record<string, string> = {
  linux: "a distribution with a recent glibc, not musl",
  darwin: "a recent version of macOS",
  win32: "the Microsoft Visual C++ Redistributable",
};

export type RuntimeKind = "native" | "wasm";

export interface Runtime {
  kind: RuntimeKind;
  ort: typeof Ort;
  /** Why the native build is not in use. */
  reason?: string;
}

/** In the built package, both builds of ONNX Runtime are in dist/node_modules. */
const require = createRequire(import.meta.url);

/** Returns the directory of the package `onnxruntime-node`. */
export function getNativeRuntimeDirectory(): string {
  return dirname(require.resolve("onnxruntime-node/package.json"));
}

function loadWasmRuntime(reason: string): Runtime {
  const ort: typeof Ort = require("onnxruntime-web");
  ort.env.wasm.numThreads = 1;
  return { kind: "wasm", ort, reason };
}

/** Returns the cause of a failure to load the native build, with a remedy if this system has one. */
function diagnoseNativeFailure(error: unknown): string {
  const { platform, arch } = process;
  if (globSync(`bin/*/${platform}/${arch}`, { cwd: getNativeRuntimeDirectory() }).length === 0) {
    const remedy = platform === "darwin" ? " On Apple silicon, use the arm64 build of Node." : "";
    return `ONNX Runtime has no native build for ${platform} ${arch}.${remedy}`;
  }
  const isLinkError = (error as NodeJS.ErrnoException).code === "ERR_DLOPEN_FAILED";
  const requirement = isLinkError ? `\nIt requires ${NATIVE_REQUIREMENTS[platform]}.` : "";
  return `The native runtime failed to load: ${getErrorMessage(error)}${requirement}`;
}

/** Loads the build of ONNX Runtime named by `kind`. Without `kind`, tries the native build and then WebAssembly. */
export function loadRuntime(kind: string | undefined = process.env.VIEWSHIFT_RUNTIME): Runtime {
  if (kind === "wasm") return loadWasmRuntime("VIEWSHIFT_RUNTIME is wasm. Unset it to use the native runtime.");
  if (kind && kind !== "native") throw new ViewshiftError(`VIEWSHIFT_RUNTIME is "${kind}". Use native or wasm.`);
  try {
    disableTelemetry();
    return { kind: "native", ort: require("onnxruntime-node") };
  } catch (cause) {
    const reason = diagnoseNativeFailure(cause);
    if (!kind) return loadWasmRuntime(reason);
    throw new ViewshiftError(`${reason}\nUnset VIEWSHIFT_RUNTIME to use the WebAssembly runtime.`, { cause });
  }
}

let isAnnounced = false;

/** Reports, once per thread, that the slower WebAssembly runtime is in use. */
export function announceRuntime(reporter: Reporter | undefined): void {
  if (!reporter || isAnnounced) return;
  const { kind, reason } = loadRuntime();
  isAnnounced = kind === "wasm";
  if (isAnnounced) reporter.note(`Using the slower WebAssembly runtime. ${reason}`);
}

export interface SessionOptions {
  /** Defaults to the choice of `loadRuntime`. */
  runtime?: RuntimeKind;
  /** Defaults to `cpu`. */
  device?: Device;
  /** The number of threads within one operator. Defaults to 1. */
  threadCount?: number;
  /** Converts int8 weights to uint8, whose products cannot overflow on x86 but are slower. */
  useUint8Weights?: boolean;
  /** The real paths of the model's external data files. The model must refer to each by `getExternalDataLocation`. */
  externalDataPaths?: string[];
}

/** Returns `path` relative to the root of its file system, because ONNX does not allow an absolute location. */
export function getExternalDataLocation(path: string): string {
  return relative(parse(path).root, path);
}

async function loadSession(
  model: string | Uint8Array,
  { runtime, device = "cpu", threadCount = 1, useUint8Weights = false, externalDataPaths = [] }: SessionOptions,
): Promise<{ ort: typeof Ort; session: Ort.InferenceSession }> {
  const { ort, kind, reason } = loadRuntime(runtime);
  if (device !== "cpu" && kind !== "native") {
    throw new ViewshiftError(
      `--device ${device} requires the native runtime, but the WebAssembly runtime is in use. ${reason}\nUse --device cpu.`,
    );
  }
  // Every error is also thrown, so logging it would print it twice.
  ort.env.logLevel = "fatal";
  const dataRoot = kind === "native" && externalDataPaths.length > 0 && parse(externalDataPaths[0]).root;
  const session = await ort.InferenceSession.create(model as string, {
    ...COMMON_SESSION_OPTIONS,
    executionProviders: [EXECUTION_PROVIDERS[device]],
    intraOpNumThreads: threadCount,
    extra: {
      session: {
        x64quantprecision: useUint8Weights ? "1" : "0",
        ...(dataRoot && { model_external_initializers_file_folder_path: dataRoot }),
      },
    },
    // WebAssembly has no file system, so it copies the files into its memory.
    ...(kind === "wasm" && {
      externalData: externalDataPaths.map((path) => ({ path: getExternalDataLocation(path), data: path })),
    }),
  });
  return { ort, session };
}

/** Loads `model`, which is the path or the content of an ONNX file. */
export async function createSession(model: string | Uint8Array, options: SessionOptions = {}): Promise<Session> {
  const { ort, session } = await runWithShutdownGuard(() => loadSession(model, options));
  return wrapSession(ort, session, runWithShutdownGuard);
}
