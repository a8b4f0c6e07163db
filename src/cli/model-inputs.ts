// Connects the input options to the model that reads the input.
import { existsSync } from "node:fs";
import type { ScoreOptions } from "../model/scoring-model.ts";
import type { InputOptions } from "./inputs.ts";
import { terminalReporter } from "./progress.ts";

/** Adds `covariates` and those of the model files in `modelNames` to the `meta` fields that the reader keeps. */
export async function includeCovariates<Options extends InputOptions & { covariates?: string[] }>(
  options: Options,
  modelNames: (string | undefined)[],
): Promise<Options> {
  const names = [...(options.covariates ?? [])];
  // The bundled models have no covariates.
  for (const path of modelNames.filter((name): name is string => name !== undefined && existsSync(name))) {
    const { readModelFile } = await import("../model/load.ts");
    const { covariates } = (await readModelFile(path)).header.settings;
    if (Array.isArray(covariates)) names.push(...covariates.map(String));
  }
  return names.length > 0 ? { ...options, meta: [...new Set([...(options.meta ?? []), ...names])] } : options;
}

/** With `--skip-bad`, a reply that the model rejects is reported and skipped. */
export function createErrorHandler({ skipBad }: InputOptions): ScoreOptions["onError"] {
  return (error) => {
    if (skipBad) return terminalReporter.note(`Skipped ${error.message}`);
    error.message += " Use --skip-bad to skip it.";
    throw error;
  };
}
