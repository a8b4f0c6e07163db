import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { finished } from "node:stream";
import swagger from "@fastify/swagger";
import type { FastifyInstance, FastifyReply } from "fastify";
import { jsonSchemaTransform, validatorCompiler } from "fastify-type-provider-zod";
import { z } from "zod";
import { COLUMN_ROLES, type ColumnRole } from "../corpus/options.ts";
import { discussionSchema } from "../corpus/schema.ts";
import { explanationSchema, scoreSchema } from "../model/results.ts";
import { BROWSER_FILES, readBrowserFile } from "../report/html/browser-files.ts";
import { resolvePackagePath } from "../utils/files.ts";
import { HttpError } from "./errors.ts";
import type { Limits } from "./limits.ts";
import type { Job, WorkerPool } from "./pool.ts";
import type { DiscussionOperation, ModelSummary, OperationOptions } from "./protocol.ts";

const JSON_CONTENT_TYPE = "application/json; charset=utf-8";
const HTML_CONTENT_TYPE = "text/html; charset=utf-8";
const CONTENT_TYPE_BY_EXTENSION: Record<string, string> = {
  ".html": HTML_CONTENT_TYPE,
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const baseRateQuerySchema = z.object({
  baseRate: z.coerce
    .number()
    .gt(0)
    .lt(1)
    .optional()
    .describe("Calibrate probabilities to a population in which this fraction of replies win a delta."),
});

const replyIdsSchema = z.union([z.string().transform((id) => [id]), z.array(z.string())]);

const reportQuerySchema = baseRateQuerySchema.extend({
  selected: z.string().optional().describe("The id of the reply whose links the post shows."),
  open: replyIdsSchema.optional().describe("The id of a reply to expand. It can be repeated."),
  deltasOnly: z.stringbool().optional().describe("Start with the replies that won a delta."),
});

const uploadQuerySchema = z.object({
  skipBad: z.stringbool().optional().describe("Skip malformed records, and count them in `notes`."),
  ...(Object.fromEntries(
    COLUMN_ROLES.map((role) => [role, z.string().optional().describe(`The name of a table's ${role} column.`)]),
  ) as Record<ColumnRole, z.ZodOptional<z.ZodString>>),
});

const uploadResponseSchema = z.object({ discussions: z.array(z.looseObject({})), notes: z.array(z.string()) });

const healthResponseSchema = z.object({
  status: z.literal("ok"),
  version: z.string(),
  model: z.string(),
  baseRate: z.number().min(0).max(1).describe("The base rate of requests that specify none."),
  maxBytes: z.int().nonnegative().describe("The maximum size of a request body."),
});

const errorResponseSchema = z
  .object({
    statusCode: z.int(),
    error: z.string(),
    message: z.string(),
    columnNames: z.array(z.string()).optional().describe("The columns of an uploaded table that must be mapped."),
  })
  .describe("An error. The message gives the cause and the remedy.");

const ERROR_RESPONSES = { "4xx": errorResponseSchema, 503: errorResponseSchema };

interface DiscussionRoute {
  summary: string;
  contentType: string;
  responseSchema: object;
}

const DISCUSSION_ROUTES: Record<DiscussionOperation, DiscussionRoute> = {
  score: {
    summary: "Score each challenger's comment",
    contentType: JSON_CONTENT_TYPE,
    responseSchema: z.array(scoreSchema),
  },
  explain: {
    summary: "Explain the post and each reply",
    contentType: JSON_CONTENT_TYPE,
    responseSchema: explanationSchema,
  },
  view: {
    summary: "Get the explanation as the web page shows it, with heat maps of bounded size",
    contentType: JSON_CONTENT_TYPE,
    responseSchema: z.looseObject({}),
  },
  report: {
    summary: "Get the explanation as one HTML file",
    contentType: HTML_CONTENT_TYPE,
    responseSchema: { content: { "text/html": { schema: z.string() } } },
  },
};

/**
 * Leaves request bodies as bytes. The workers parse them, validate them and serialize the responses, so that a large
 * body does not block the event loop. Body and response schemas therefore serve only the OpenAPI document.
 */
function disableBodyParsing(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(["application/json", "multipart/form-data"], { parseAs: "buffer" }, (_, body, done) =>
    done(null, body),
  );
  app.setValidatorCompiler((route) => (route.httpPart === "body" ? () => true : validatorCompiler(route as never)));
  app.setSerializerCompiler(() => JSON.stringify);
}

/** Returns a signal that is aborted if the client disconnects before the response is sent. */
function createDisconnectSignal({ raw: response }: FastifyReply): AbortSignal {
  const controller = new AbortController();
  finished(response, (error) => error && controller.abort(new HttpError(503, "The client disconnected.")));
  return controller.signal;
}

/** Registers the POST routes, which run in `pool`. */
function registerWorkerRoutes(app: FastifyInstance, pool: WorkerPool, limits: Limits): void {
  const submitJob = (reply: FastifyReply, job: Omit<Job, "signal">): Promise<Buffer> =>
    pool.submit({ ...job, signal: createDisconnectSignal(reply) });

  for (const [operation, { summary, contentType, responseSchema }] of Object.entries(DISCUSSION_ROUTES)) {
    const schema = {
      operationId: operation,
      summary,
      body: discussionSchema,
      querystring: operation === "report" ? reportQuerySchema : baseRateQuerySchema,
      response: { 200: responseSchema, ...ERROR_RESPONSES },
    };
    app.post<{ Body?: Buffer; Querystring: OperationOptions }>(
      `/api/${operation}`,
      { schema },
      ({ body = Buffer.of(), query }, reply) =>
        submitJob(reply.type(contentType), {
          request: { method: "processDiscussion", args: [operation as DiscussionOperation, body, query] },
          isLarge: body.length > limits.maxSmallBodyBytes,
        }),
    );
  }

  const schema = {
    operationId: "read",
    summary: "Convert files in any supported format to discussions",
    consumes: ["multipart/form-data"],
    body: z.object({ file: z.array(z.file()) }),
    querystring: uploadQuerySchema,
    response: { 200: uploadResponseSchema, ...ERROR_RESPONSES },
  };
  app.post<{ Body?: Buffer<ArrayBuffer>; Querystring: z.infer<typeof uploadQuerySchema> }>(
    "/api/read",
    { schema },
    ({ body = Buffer.of(), headers, query: { skipBad, ...mapping } }, reply) => {
      // Any mapping, even an empty one, makes the reader treat JSON records as the rows of a table.
      const columns = Object.keys(mapping).length > 0 ? mapping : undefined;
      const options = { skipBad, columns, maxBytes: limits.maxDecompressedBytes };
      return submitJob(reply.type(JSON_CONTENT_TYPE), {
        request: { method: "readUpload", args: [body, headers["content-type"] ?? "", options] },
        // A small upload can decompress to a large file.
        isLarge: true,
      });
    },
  );
}

/** Registers every route under /api. */
export async function registerApiRoutes(
  app: FastifyInstance,
  pool: WorkerPool,
  modelSummary: ModelSummary,
  limits: Limits,
): Promise<void> {
  const { version, description } = JSON.parse(readFileSync(resolvePackagePath("package.json"), "utf8"));
  await app.register(swagger, {
    openapi: { openapi: "3.1.0", info: { title: "viewshift", version, description } },
    transform: jsonSchemaTransform,
  });
  disableBodyParsing(app);
  registerWorkerRoutes(app, pool, limits);

  const example = readFileSync(resolvePackagePath("examples/discussion.jsonl"));
  app.get("/api/example", { schema: { operationId: "example", summary: "Get an example discussion" } }, (_, reply) =>
    reply.type(JSON_CONTENT_TYPE).send(example),
  );
  app.get(
    "/api/health",
    { schema: { operationId: "health", summary: "Get the server's status", response: { 200: healthResponseSchema } } },
    () => ({ status: "ok", version, ...modelSummary, maxBytes: limits.maxBodyBytes }),
  );
  app.get("/api/openapi.json", { schema: { hide: true } }, () => app.swagger());
}

/** Registers a route for each static file of the web page. */
export function registerPageRoutes(app: FastifyInstance): void {
  for (const fileName of BROWSER_FILES) {
    app.get(fileName === "index.html" ? "/" : `/${fileName}`, { schema: { hide: true } }, (_, reply) => {
      reply.type(CONTENT_TYPE_BY_EXTENSION[extname(fileName)]);
      return readBrowserFile(fileName);
    });
  }
}
