import { Command, Option } from "commander";
import type { Discussion } from "../../corpus/discussion.ts";
import { ReadStatistics } from "../../corpus/statistics.ts";
import type { Content } from "../../utils/files.ts";
import { type AnyIterable, batchByWeight } from "../../utils/iterables.ts";
import { addInputOptions, createInputArgument, type InputOptions, readInputs } from "../inputs.ts";
import {
  assertNotInput,
  createFormatOption,
  createOutOption,
  type OutputOptions,
  resolveFormat,
  toJsonLines,
  writeOutput,
} from "../output.ts";
import { terminalReporter } from "../progress.ts";

const PREPARE_FORMATS = ["jsonl", "csv", "parquet"] as const;
type PrepareFormat = (typeof PREPARE_FORMATS)[number];

/** Output lines are joined into chunks of at least this many characters, to reduce the number of writes. */
const CHUNK_LENGTH = 2 ** 16;
const SECTION_COLUMN_WIDTH = 7;
const COUNT_COLUMN_WIDTH = 13;
/** Other rows are omitted when their count is 0. */
const ALWAYS_SHOWN_LABELS = ["discussions", "labelled comments"];

function formatStatistics(statistics: ReadStatistics): string {
  const {
    inputCounts: read,
    outputCounts: kept,
    dropCounts: dropped,
    strippedTextCount: trimmed,
    ignoredFields: unread,
    firstMalformedMessage: firstMalformed,
  } = statistics;
  const sections: Record<string, [label: string, count: number][]> = {
    Read: Object.entries(read),
    Dropped: [...dropped].sort(([a], [b]) => a.localeCompare(b)),
    Kept: [
      ["discussions", kept.discussions],
      ["comments", kept.comments],
      ["labelled comments", kept.labelled],
      ["deltas", kept.deltas],
      ["pairs", kept.pairs],
      ["texts stripped of edits or boilerplate", trimmed],
    ],
  };
  const lines = Object.entries(sections).flatMap(([section, rows]) =>
    rows
      .filter(([label, count]) => count > 0 || ALWAYS_SHOWN_LABELS.includes(label))
      .map(([label, count], index) => {
        const heading = (index === 0 ? section : "").padEnd(SECTION_COLUMN_WIDTH);
        return `${heading}${count.toLocaleString("en").padStart(COUNT_COLUMN_WIDTH)}  ${label}`;
      }),
  );
  if (statistics.otherForumThreadCount > 0)
    lines.push(`${statistics.formatOtherForumNote()} Add --relabel to label them.`);
  if (unread.size > 0) lines.push(`Fields not read: ${[...unread].join(", ")}.`);
  if (firstMalformed) lines.push(`First malformed record: ${firstMalformed}`);
  return lines.join("\n");
}

async function* joinIntoChunks(lines: AnyIterable<string>): AsyncGenerator<string> {
  for await (const batch of batchByWeight(lines, CHUNK_LENGTH, (line) => line.length)) yield batch.join("");
}

async function serializeDiscussions(discussions: AnyIterable<Discussion>, format: PrepareFormat): Promise<Content> {
  if (format === "jsonl") return joinIntoChunks(toJsonLines(discussions));
  const { NATIVE_COLUMNS, toNativeRows } = await import("../../corpus/formats/native-table.ts");
  const { serializeTable } = await import("../../report/tables/writer.ts");
  return serializeTable(format, NATIVE_COLUMNS, discussions, (discussion) => toNativeRows(discussion, format));
}

async function runPrepare(inputs: string[], options: InputOptions & OutputOptions<PrepareFormat>): Promise<void> {
  const format = resolveFormat(PREPARE_FORMATS, options);
  await assertNotInput(options.out, inputs);
  const statistics = new ReadStatistics();
  const discussions = readInputs(inputs, { ...options, statistics }, "train");
  await writeOutput(options.out, await serializeDiscussions(discussions, format));
  terminalReporter.note(formatStatistics(statistics));
}

export const command = new Command("prepare")
  .summary("convert any supported input to labelled discussions")
  .description(
    "Writes labelled discussions as JSON Lines or a flat table, then prints counts of what was read, dropped and kept.",
  )
  .addArgument(createInputArgument())
  .addOption(createFormatOption(PREPARE_FORMATS))
  .addOption(createOutOption())
  .option("--keep-edits", "keep text that authors added later, which often leaks the label")
  .addOption(
    new Option("--label-by <reply>", "which of the holder's answers to a comment set its label; the paper uses first")
      .choices(["any", "first"])
      .default("any"),
  )
  .addHelpText(
    "after",
    `
Examples:
  viewshift prepare cmv.tar.bz2 --out train.jsonl
  viewshift prepare cmv.tar.bz2 --split heldout --out test.jsonl
  viewshift prepare RS_2024-01.zst RC_2024-01.zst --subreddit changemyview --out january.jsonl
  viewshift prepare thread.json --out thread.parquet
  viewshift prepare calls.csv --columns post=Objection,reply=Pitch,label=Closed`,
  )
  .action(runPrepare);
addInputOptions(command);
