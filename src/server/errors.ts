import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyInstance } from "fastify";
import { ColumnMappingError } from "../corpus/errors.ts";
import { formatMegabytes } from "../report/format.ts";
import type { Reporter } from "../utils/reporter.ts";

/** An error that is sent to the client with `statusCode` and its message. */
export class HttpError extends Error {
  readonly statusCode: number;

  constructor(statusCode: number, message: string) {
    super(message);
    this.statusCode = statusCode;
  }
}

/**
 * Serializes every error as `{statusCode, error, message}`, with the `columnNames` of a `ColumnMappingError`. An
 * unexpected error is logged to `reporter`, and the client receives status 500 without its details.
 */
export function registerErrorHandlers(app: FastifyInstance, maxBodyBytes: number, reporter: Reporter): void {
  const messageByCode: Record<string, string> = {
    FST_ERR_CTP_BODY_TOO_LARGE: `The request body exceeds the limit of ${formatMegabytes(maxBodyBytes)}. Send less text, or use the command line.`,
    FST_ERR_CTP_INVALID_MEDIA_TYPE: "Unsupported Content-Type. Use application/json, or multipart/form-data for files.",
  };
  app.setNotFoundHandler(() => {
    throw new HttpError(404, "Route not found. GET /api/openapi.json lists the routes and their methods.");
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const expectedStatus = error.name === "ViewshiftError" ? 400 : error.statusCode;
    if (!expectedStatus && !request.socket.destroyed) {
      reporter.note(`${request.routeOptions.url} failed: ${error.stack}`);
    }
    const statusCode = expectedStatus ?? 500;
    const message = expectedStatus
      ? (messageByCode[error.code] ?? error.message)
      : "Internal server error. The server's log has the details.";
    const columnNames = error instanceof ColumnMappingError ? error.columnNames : undefined;
    return reply
      .code(statusCode)
      .type("application/json")
      .send({ statusCode, error: STATUS_CODES[statusCode], message, columnNames });
  });
}
