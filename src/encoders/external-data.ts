// An ONNX model can store its tensors in other files: https://onnx.ai/onnx/repo-docs/ExternalData.html
import { realpath } from "node:fs/promises";
import { posix, win32 } from "node:path";
import { fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import { type ModelProto, ModelProtoSchema, type StringStringEntryProto, TensorProtoSchema } from "onnx-buf";
import { getExternalDataLocation } from "../runtime/runtime.ts";
import { ViewshiftError } from "../utils/errors.ts";

/** Returns the `location` entry of every external tensor below `value`, including those in subgraphs and attributes. */
function findLocationEntries(value: unknown): StringStringEntryProto[] {
  if (isMessage(value, TensorProtoSchema)) return value.externalData.filter(({ key }) => key === "location");
  return isMessage(value) || Array.isArray(value) ? Object.values(value).flatMap(findLocationEntries) : [];
}

function isInsideDirectory(location: string): boolean {
  return !win32.parse(location).root && !location.split(/[/\\]/).includes("..");
}

/**
 * Finds a model's data files with `getDataFile`, which takes a path relative to the model's directory. Returns
 * undefined if the model has none.
 *
 * ONNX Runtime rejects a symbolic link that leaves the model's directory, as those in the hub's cache do. The returned
 * model therefore refers to the real paths, in the form that `createSession` expects with `externalDataPaths`.
 */
export async function resolveExternalData(
  modelBytes: Uint8Array,
  modelPath: string,
  getDataFile: (location: string) => Promise<string>,
): Promise<{ model: Uint8Array; externalDataPaths: string[] } | undefined> {
  let model: ModelProto;
  try {
    model = fromBinary(ModelProtoSchema, modelBytes);
  } catch {
    // ONNX Runtime reports the corrupt file.
    return undefined;
  }
  const entriesByLocation = Map.groupBy(findLocationEntries(model), ({ value }) => posix.normalize(value));
  if (entriesByLocation.size === 0) return undefined;
  const externalDataPaths: string[] = [];
  for (const [location, entries] of entriesByLocation) {
    if (!isInsideDirectory(location)) {
      throw new ViewshiftError(
        `${modelPath} refers to the data file "${location}", which is outside its directory. Export the model again.`,
      );
    }
    const path = await realpath(await getDataFile(location));
    externalDataPaths.push(path);
    for (const entry of entries) entry.value = getExternalDataLocation(path);
  }
  return { model: toBinary(ModelProtoSchema, model), externalDataPaths };
}
