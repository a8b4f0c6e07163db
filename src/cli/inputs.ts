// A command's input: its options, and reading it as discussions.
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import type { Discussion } from "../corpus/discussion.ts";
import { ColumnMappingError, MalformedRecordError, PlainTextError } from "../corpus/errors.ts";
import { createTextDecoder } from "../corpus/io/encoding.ts";
import { checkTextLength } from "../corpus/limits.ts";
import { COLUMN_ROLES, type ColumnRole, FORMATS, type Purpose, type ReadOptions, SPLITS } from "../corpus/options.ts";
import { markValidated } from "../corpus/schema.ts";
import { getErrorMessage, ViewshiftError } from "../utils/errors.ts";
import { terminalReporter } from "./progress.ts";

export interface InputOptions extends Omit<ReadOptions, "subreddits" | "purpose"> {
  subreddit?: string[];
  post?: string;
  reply?: string[];
}

const ROLE_ALIASES: Record<string, ColumnRole> = {
  delta: "label",
  created: "time",
  comment: "reply",
  thread: "discussion",
};

/** Matches a first line that is a Markdown heading (`#` or underlined), or that starts with "CMV" or "Title:". */
const TITLE_PATTERN =
  /^\s{0,20}(?:(?:#{1,3} |title: |(?=cmv\b))(.{1,300})(?:\r?\n={3,})?|(.{1,300})\r?\n={3,})(?:[\r\n]+|$)/i;

/** The advice that the command line appends to each class of reader error. */
const ERROR_HINTS = [
  [MalformedRecordError, "Use --skip-bad to skip and count malformed records."],
  [
    ColumnMappingError,
    "Specify --columns post=NAME,reply=NAME,label=NAME, or --columns id=NAME,parent=NAME,text=NAME if each row is one comment.",
  ],
  [PlainTextError, "To score plain text, use --post FILE --reply FILE."],
] as const;

// The options below can be repeated. Commander passes the value parsed so far as `previous`.

export function parseList(value: string, previous: string[] = []): string[] {
  return [...previous, ...value.split(",").flatMap((item) => item.trim() || [])];
}

function parseSubreddits(value: string, previous?: string[]): string[] {
  return parseList(value, previous).map((name) => name.replace(/^\/?r\//i, ""));
}

function parseColumns(value: string, previous: ReadOptions["columns"] = {}): ReadOptions["columns"] {
  const columns = { ...previous };
  // A column name can contain commas, so split only at a comma that precedes the next ROLE=.
  for (const assignment of value.split(/,(?=[^,=]*=)/)) {
    const [, roleName = "", columnName] = /^\s*(\w+)\s*=\s*(.*\S|)\s*$/.exec(assignment) ?? [];
    const role = COLUMN_ROLES.find((candidate) => candidate === (ROLE_ALIASES[roleName] ?? roleName.toLowerCase()));
    if (!role) {
      throw new InvalidArgumentError(
        `Expected ROLE=COLUMN, as in post=Claim,reply=Answer. The roles are ${COLUMN_ROLES.join(", ")}.`,
      );
    }
    columns[role] = columnName;
  }
  return columns;
}

export function createInputArgument(): Argument {
  return new Argument("[input...]", "files, directories or archives of discussions (default, or -: standard input)");
}

/** Adds the options of every command that reads discussions. */
export function addInputOptions(command: Command): Command {
  const options = [
    new Option("--from <format>", "input format (default: detected from the content)").choices(FORMATS),
    new Option("--columns <role=name,...>", "map roles to a table's column names").argParser(parseColumns),
    new Option("--meta <name,...>", "columns or Reddit fields to copy to the output").argParser(parseList),
    new Option("--subreddit <name,...>", "keep only these subreddits").argParser(parseSubreddits),
    new Option("--split <name>", "split to read, if the corpus defines a test set").choices(SPLITS),
    new Option("--whole-path", "in pair files, join all of a challenger's comments instead of using only the first"),
    new Option("--relabel", "derive labels from the holder's deltas, even if the input has labels"),
    new Option("--skip-bad", "skip and count malformed records instead of failing"),
  ];
  for (const option of options) command.addOption(option.helpGroup("Input:"));
  return command;
}

/** Adds `--post` and `--reply`, which replace the input argument with plain text files. */
export function addPlainTextOptions(command: Command): Command {
  return command
    .option("--post <file>", "a post as plain text or Markdown, instead of inputs")
    .option("--reply <file...>", "replies to that post, one per file");
}

/** Returns every path from which discussions are read. "-" is standard input. */
export function getInputPaths(inputs: readonly string[], { post, reply = [] }: InputOptions): string[] {
  if (post) return [post, ...reply];
  return inputs.length > 0 ? [...inputs] : ["-"];
}

export async function readTextFile(path: string): Promise<string> {
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error) => {
    throw new ViewshiftError(
      `Cannot read ${path}: ${error.code === "ENOENT" ? "no such file" : getErrorMessage(error)}.`,
    );
  });
  let text: string;
  try {
    text = createTextDecoder(bytes).decode(bytes);
  } catch {
    throw new ViewshiftError(`${path} is not UTF-8 text. Save it as plain text in UTF-8.`);
  }
  if (!text.trim()) throw new ViewshiftError(`${path === "-" ? "Standard input" : path} is empty.`);
  return checkTextLength(text, path);
}

/** Builds a discussion from text files. Comment ids are the file names, or the paths if two names are equal. */
async function readPlainTextDiscussion(postPath: string, replyPaths: string[]): Promise<Discussion> {
  const text = await readTextFile(postPath);
  const [titleLine = "", prefixedTitle, underlinedTitle] = TITLE_PATTERN.exec(text) ?? [];
  const fileNames = replyPaths.map((path) => basename(path));
  const ids = new Set(fileNames).size === fileNames.length ? fileNames : replyPaths;
  const duplicateId = ids.toSorted().find((id, index, sortedIds) => id === sortedIds[index + 1]);
  if (duplicateId !== undefined) throw new ViewshiftError(`--reply lists ${duplicateId} more than once.`);
  const comments = await Promise.all(
    replyPaths.map(async (path, index) => ({ id: ids[index], text: await readTextFile(path) })),
  );
  return {
    id: basename(postPath),
    ...(titleLine && { title: (prefixedTitle ?? underlinedTitle).trim() }),
    text: text.slice(titleLine.length),
    comments,
  };
}

/** Reads a command's input discussions. Records that are dropped unexpectedly are reported on standard error. */
export function readInputs(
  inputs: readonly string[],
  options: InputOptions,
  purpose: Purpose,
): AsyncGenerator<Discussion> {
  return markValidated(streamInputs(inputs, options, purpose));
}

async function* streamInputs(
  inputs: readonly string[],
  options: InputOptions,
  purpose: Purpose,
): AsyncGenerator<Discussion> {
  const { post, reply, subreddit } = options;
  if (post || reply) {
    if (inputs.length > 0) throw new ViewshiftError("Pass either input files or --post and --reply, not both.");
    if (!post) throw new ViewshiftError("--reply requires --post. Add --post FILE.");
    return yield await readPlainTextDiscussion(post, reply ?? []);
  }
  if (inputs.length === 0 && process.stdin.isTTY)
    throw new ViewshiftError("No input was given. Pass a file, a directory, or - for standard input.");
  const { readDiscussions } = await import("../corpus/read.ts");

  try {
    yield* readDiscussions(getInputPaths(inputs, options), {
      reporter: terminalReporter,
      ...options,
      subreddits: subreddit,
      purpose,
    });
  } catch (error) {
    for (const [errorClass, hint] of ERROR_HINTS) if (error instanceof errorClass) error.message += ` ${hint}`;
    throw error;
  }
}
