// The entry point of a worker process. It loads the model once, then handles one request at a time.
import { text } from "node:stream/consumers";
import type { DiscussionInput } from "../corpus/discussion.ts";
import { ColumnMappingError } from "../corpus/errors.ts";
import type { Input } from "../corpus/options.ts";
import { parseDiscussion } from "../corpus/schema.ts";
import { ReadStatistics } from "../corpus/statistics.ts";
import { loadModel, type Model } from "../model/load.ts";
import { getThreadContext } from "../report/thread-context.ts";
import { type ExplanationWithContext, toDiscussionView } from "../report/view.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import type { Reporter } from "../utils/reporter.ts";
import type { DiscussionOperation, OperationOptions, WorkerApi, WorkerMessage, WorkerRequest } from "./protocol.ts";

let model: Model;
let defaultBaseRate: number | undefined;

/** Returns the response body for `discussion`. */
type OperationHandler = (discussion: DiscussionInput, options: OperationOptions) => Promise<string>;

async function explainWithContext(input: DiscussionInput, baseRate?: number): Promise<ExplanationWithContext> {
  const discussion = parseDiscussion(input);
  return { ...(await model.explain(discussion, { baseRate })), context: getThreadContext(discussion) };
}

const OPERATION_HANDLERS: Record<DiscussionOperation, OperationHandler> = {
  score: async (discussion, { baseRate }) => JSON.stringify(await model.score([discussion], { baseRate })),
  explain: async (discussion, { baseRate }) => JSON.stringify(await model.explain(discussion, { baseRate })),
  view: async (discussion, { baseRate }) =>
    JSON.stringify(toDiscussionView(await explainWithContext(discussion, baseRate))),
  async report(discussion, { baseRate, ...threadState }) {
    const { renderExplanationHtml } = await import("../report/html/explanation.tsx");
    return text(renderExplanationHtml([await explainWithContext(discussion, baseRate)], threadState));
  },
};

/** Checks only the syntax: each operation validates the value against the discussion schema. */
function parseJsonBody(body: Uint8Array): DiscussionInput {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    throw new ViewshiftError(
      `The request body is not valid UTF-8 JSON: ${getErrorMessage(error)}. Send one discussion as a JSON object.`,
    );
  }
}

/** Every returned input has `content`, so a client's file name is never opened as a path. */
async function parseMultipartFiles(body: Uint8Array<ArrayBuffer>, contentType: string): Promise<Input[]> {
  const form = await new Response(body, { headers: { "content-type": contentType } }).formData().catch(() => undefined);
  const files = form?.getAll("file").filter((part) => typeof part !== "string") ?? [];
  if (files.length === 0) {
    throw new ViewshiftError('The request has no files. Send multipart/form-data with one or more "file" fields.');
  }
  return Promise.all(
    files.map(async (file) => ({
      name: file.name,
      content: new Uint8Array(await file.arrayBuffer()),
      isDirectoryEntry: file.name.includes("/"),
    })),
  );
}

function sendMessage(message: WorkerMessage): void {
  // The callback suppresses the write error that occurs if the server process has exited.
  process.send?.(message, () => {});
}

const workerApi: WorkerApi = {
  async initialize({ model: modelName, baseRate, ...loadOptions }) {
    const reporter: Reporter = {
      note: (message) => sendMessage({ type: "note", message }),
      progress: (...args) => sendMessage({ type: "progress", args }),
    };
    // Drafts are private, so their embeddings are not written to the disk cache.
    model = await loadModel(modelName, { ...loadOptions, threads: 1, cache: false, reporter });
    defaultBaseRate = baseRate;
    return { model: model.info.name, baseRate: baseRate ?? model.info.baseRate };
  },

  async processDiscussion(operation, body, options) {
    const discussion = parseJsonBody(body);
    return Buffer.from(await OPERATION_HANDLERS[operation](discussion, { baseRate: defaultBaseRate, ...options }));
  },

  async readUpload(body, contentType, options) {
    const { readDiscussions } = await import("../corpus/read.ts");
    const notes: string[] = [];
    const reporter: Reporter = { note: (message) => void notes.push(message), progress() {} };
    const files = await parseMultipartFiles(body, contentType);
    const statistics = new ReadStatistics();
    const discussions = await Array.fromAsync(readDiscussions(files, { ...options, reporter, statistics }));
    const warning = statistics.formatWarning();
    if (warning) notes.push(warning);
    if (statistics.firstMalformedMessage) notes.push(`First malformed record: ${statistics.firstMalformedMessage}`);
    return Buffer.from(JSON.stringify({ discussions, notes }));
  },
};

process.on("message", ({ method, args }: WorkerRequest) => {
  (workerApi[method] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    (value) => sendMessage({ type: "result", value }),
    (error) =>
      sendMessage(
        error.name === "ViewshiftError"
          ? {
              type: "inputError",
              message: error.message,
              ...(error instanceof ColumnMappingError && { columnNames: error.columnNames }),
            }
          : { type: "internalError", stack: error.stack },
      ),
  );
});
// Ctrl+C signals the whole process group. Ignore it: the server kills its workers after in-flight requests finish.
process.on("SIGINT", () => {}).on("SIGTERM", () => {});
process.on("disconnect", () => process.exit());
