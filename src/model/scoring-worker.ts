import { openEncoder } from "../encoders/open.ts";
import { exposeWorkerApi } from "../utils/workers.ts";
import { createPredictor } from "./predictor-factory.ts";
import { deserializeModel } from "./serialization.ts";
import { createLocalRunner, type TaskRunner } from "./tasks.ts";

let runTask: TaskRunner;
let previousTask: Promise<unknown> = Promise.resolve();

const api = {
  async open(name: string, bytes: Uint8Array): Promise<void> {
    const file = deserializeModel(bytes, name);
    const encoder = file.header.encoder ? await openEncoder(file.header.encoder.name) : undefined;
    runTask = createLocalRunner({ name, header: file.header, predictor: await createPredictor(file, name, encoder) });
  },
  /** Tasks run one at a time, so that the first result is not delayed by the others. */
  run(...parameters: Parameters<TaskRunner>): Promise<unknown[]> {
    const result = previousTask.then(() => runTask(...parameters));
    previousTask = result.catch(() => {});
    return result;
  },
};

export type ScoringWorkerApi = typeof api;
exposeWorkerApi(api);
