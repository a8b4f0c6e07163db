import { setImmediate } from "node:timers/promises";
import { ViewshiftError } from "../utils/errors.ts";
import type { Discussion } from "./discussion.ts";
import { ColumnMappingError, reportRecordError } from "./errors.ts";
import { RecordParser } from "./formats/record-parser.ts";
import { readRecordBatches } from "./io/containers.ts";
import { openSources, type Source } from "./io/sources.ts";
import { type Input, isScoring, type ReadContext, type ReadOptions } from "./options.ts";
import { markValidated } from "./schema.ts";
import { ReadStatistics } from "./statistics.ts";

export type { Input, ReadOptions };

/** A file of at most this many bytes is reported as empty if it contains only whitespace. */
const MAX_BLANK_FILE_BYTES = 99;
const DISCUSSIONS_PER_EVENT_LOOP_TURN = 64;

/** Passes every record of `source` to `parser`, and yields the discussions that are contained in a single record. */
async function* parseSource(source: Source, parser: RecordParser, context: ReadContext): AsyncGenerator<Discussion> {
  let inspectedName: string | undefined;
  let hasValidRecord = false;
  /** Unknown keys are an error of the whole file, unless some record has known keys. */
  let mappingError: ColumnMappingError | undefined;
  for await (const { name, records, positionUnit, layout } of readRecordBatches(source, context)) {
    if (name !== inspectedName)
      parser.inspectSample(
        name,
        records.map(({ value }) => value),
        layout,
      );
    inspectedName = name;
    for (const { line, item, value, errorMessage } of records) {
      context.statistics.inputCounts.records++;
      const getLocation = (): string => `${name}, ${positionUnit} ${line}${item ? `, item ${item}` : ""}`;
      let discussion: Discussion | undefined;
      try {
        if (errorMessage) throw new ViewshiftError(errorMessage);
        discussion = parser.parseRecord(value, { source, layout, getLocation });
        hasValidRecord = true;
      } catch (error) {
        if (error instanceof ColumnMappingError) {
          if (!hasValidRecord && !context.options.skipBad) throw error;
          mappingError ??= error;
        }
        const recordError =
          error instanceof ColumnMappingError
            ? new ViewshiftError(error.message.replace(name, () => "this record"))
            : error;
        reportRecordError(recordError, getLocation(), context);
      }
      if (discussion) yield discussion;
    }
    parser.spillIfFull();
  }
  if (mappingError && !hasValidRecord) throw mappingError;
}

function formatInputNames(inputs: readonly Input[]): string {
  const names = inputs.map((input) =>
    (typeof input === "string" ? input : input.name).replace(/^-$/, "standard input"),
  );
  return names.join(", ") || "the input";
}

function createNoRecordsError(inputs: readonly Input[], statistics: ReadStatistics): ViewshiftError {
  const message = `Found no records in ${formatInputNames(inputs)}. ${statistics.formatWarning() ?? ""}`;
  return new ViewshiftError(message.trim());
}

async function* generateDiscussions(inputs: readonly Input[], options: ReadOptions): AsyncGenerator<Discussion> {
  const statistics = options.statistics ?? new ReadStatistics();
  const context = { options, statistics };
  using parser = new RecordParser(context);
  for await (const source of openSources(inputs, context)) {
    statistics.inputCounts.files++;
    const isBlank = source.head.length <= MAX_BLANK_FILE_BYTES && !source.head.toString().trim();
    if (isBlank) statistics.countDropped("empty files");
    else yield* parseSource(source, parser, context);
  }
  if (statistics.inputCounts.records === 0) throw createNoRecordsError(inputs, statistics);
  let flushedCount = 0;
  for (const discussion of parser.flush()) {
    if (discussion) yield discussion;
    // `flush` is synchronous, so signal handlers and timers run only if this loop yields to the event loop.
    if (++flushedCount % DISCUSSIONS_PER_EVENT_LOOP_TURN === 0) await setImmediate();
  }
  if (statistics.inputCounts.posts === 0 && statistics.dropCounts.has("comments whose post is missing")) {
    throw new ViewshiftError(
      `Found comments but none of their posts in ${formatInputNames(inputs)}. Add the file that has the posts. ` +
        "In a table of messages, the post must be the only row of its thread with an empty parent.",
    );
  }
  const warning = options.statistics ? undefined : statistics.formatWarning(!isScoring(options));
  if (warning) options.reporter?.note(warning);
}

/**
 * Streams labelled discussions from inputs in any supported format, in bounded memory. A discussion that is contained
 * in one record is yielded as soon as it is read. Discussions that span several records follow after the last input.
 *
 * @param inputs - One input or an array of inputs: the path of a file, directory or archive, "-" for standard
 *   input, or `{ name, content }`. Content may be compressed with gzip, bzip2, xz or zstd.
 * @param options - `purpose` selects the split and the preprocessing. See {@link ReadOptions} for the other options.
 * @returns An async generator, which can be iterated once. No input is opened until iteration starts.
 * @throws {ViewshiftError} During iteration, if an input is missing, truncated, not UTF-8 or over a size limit, if the
 *   inputs contain no posts, or if a record is malformed and `options.skipBad` is not set.
 *
 * @example
 * ```ts
 * for await (const discussion of readDiscussions("examples/corpus.csv", { purpose: "train" })) {
 *   console.log(discussion.id, discussion.comments.length);
 * }
 * ```
 */
export function readDiscussions(
  inputs: Input | readonly Input[],
  options: ReadOptions = {},
): AsyncGenerator<Discussion> {
  return markValidated(generateDiscussions([inputs].flat(), options));
}
