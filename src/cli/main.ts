#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { Command } from "commander";
import { resolvePackagePath } from "../utils/files.ts";
import { terminalReporter } from "./progress.ts";

/** Each name is a module in `commands/` that exports `command`. */
const COMMAND_NAMES = [
  "score",
  "explain",
  "serve",
  "prepare",
  "train",
  "evaluate",
  "analyze",
  "reproduce",
  "topics",
  "embed",
  "export",
];

/** By shell convention, a process terminated by a signal exits with this value plus the signal number. */
const SIGNAL_EXIT_CODE_BASE = 128;

/** Compares `name` instead of using `instanceof`, because errors from worker threads lose their prototype. */
function isUserError(error: unknown): error is Error {
  return error instanceof Error && (error.name === "ViewshiftError" || "syscall" in error);
}

/** Prints the message of a user error, or the stack trace of any other error, and exits. */
function exitWithError(error: unknown): never {
  // EPIPE means that a downstream process such as `head` closed the pipe, which is not a failure.
  if ((error as NodeJS.ErrnoException).code === "EPIPE") process.exit(0);
  terminalReporter.note(`viewshift: ${isUserError(error) ? error.message : ((error as Error).stack ?? error)}`);
  process.exit(1);
}

/** Exits through `process.exit`, whose listeners delete temporary files, unless a command handles the signal. */
function installSignalHandlers(): void {
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => {
      if (process.listenerCount(signal) === 1) process.exit(SIGNAL_EXIT_CODE_BASE + constants.signals[signal]);
    });
  }
}

const { version, description } = JSON.parse(readFileSync(resolvePackagePath("package.json"), "utf8"));
const program = new Command("viewshift")
  .description(description)
  .version(version)
  .addHelpText(
    "after",
    `
Examples:
  viewshift score --post post.txt --reply first.txt second.txt
  viewshift explain thread.json
  viewshift serve
  viewshift train corpus.jsonl --out model.safetensors`,
  );

process.stdout.on("error", exitWithError);
installSignalHandlers();
// Importing only the requested command reduces start-up time.
const requestedName = process.argv[2];
for (const name of COMMAND_NAMES.includes(requestedName) ? [requestedName] : COMMAND_NAMES) {
  const { command }: { command: Command } = await import(`./commands/${name}.ts`);
  program.addCommand(command.showHelpAfterError(`Run "viewshift ${name} --help" for its options.`));
}
await program.parseAsync().catch(exitWithError);
