// ONNX Runtime's native build writes a device id to the home directory and uploads usage events, unless the process's
// environment has ORT_DISABLE_TELEMETRY=1 when it loads. Importing this module on the main thread sets the variable.
import { getEnvironmentData, isMainThread, setEnvironmentData } from "node:worker_threads";

const VARIABLE_NAME = "ORT_DISABLE_TELEMETRY";
/** Workers inherit this key. Their `process.env` is a copy, which does not show what native code reads. */
const ENVIRONMENT_DATA_KEY = "viewshift telemetry disabled";

/** Calls the C library, because assigning to `process.env` in a worker does not change the process's environment. */
function setVariableFromWorker(): void {
  try {
    const { dlopen } = process.getBuiltinModule("node:ffi");
    using libc = dlopen(null, { setenv: { arguments: ["string", "string", "i32"], return: "i32" } });
    if (libc.functions.setenv(VARIABLE_NAME, "1", 1) !== 0) throw new Error("setenv failed");
  } catch (cause) {
    throw new Error("This worker thread cannot disable its telemetry. Import viewshift on the main thread first.", {
      cause,
    });
  }
}

/** Throws if telemetry cannot be disabled, in which case the native runtime must not be loaded. */
export function disableTelemetry(): void {
  if (isMainThread) process.env[VARIABLE_NAME] = "1";
  else if (!getEnvironmentData(ENVIRONMENT_DATA_KEY)) setVariableFromWorker();
  setEnvironmentData(ENVIRONMENT_DATA_KEY, true);
}

if (isMainThread) disableTelemetry();
