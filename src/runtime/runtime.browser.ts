// `#runtime` in viewshift/core: ONNX Runtime's WebAssembly build. Its binary is embedded, so that an application has no
// runtime files to locate, whichever bundler it uses.
import * as ort from "onnxruntime-web/wasm";
import { COMMON_SESSION_OPTIONS, type Session, wrapSession } from "./session.ts";

/** The WebAssembly binary, gzipped and in base64. scripts/bundle-core.ts defines it. */
declare const COMPRESSED_WASM_BINARY: string;

async function configureRuntime(): Promise<void> {
  const compressed = new Blob([Uint8Array.fromBase64(COMPRESSED_WASM_BINARY)]).stream();
  ort.env.wasm.wasmBinary = await new Response(compressed.pipeThrough(new DecompressionStream("gzip"))).bytes();
  // More threads would require a worker script and cross-origin isolation.
  ort.env.wasm.numThreads = 1;
  ort.env.logLevel = "fatal";
}

let configuration: Promise<void> | undefined;

/** Loads `model`, which is the content of an ONNX file. */
export async function createSession(model: Uint8Array): Promise<Session> {
  configuration ??= configureRuntime();
  await configuration;
  return wrapSession(ort, await ort.InferenceSession.create(model, COMMON_SESSION_OPTIONS));
}
