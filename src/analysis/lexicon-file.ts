import { CsvError, type InfoRecord, parse } from "csv-parse/sync";
import { ViewshiftError } from "../utils/errors.ts";

const WORD_HEADING = /^(?:word|term|phrase|token|entry)s?$/i;

/** Parses a CSV or TSV table of words and categories. A header is optional, and may put the category first. */
export function parseLexicon(text: string, path: string): Record<string, string[]> {
  const entriesByCategory = new Map<string, string[]>();
  let wordIndex = 0;
  const addRow = (cells: string[], { lines, records }: InfoRecord): null => {
    if (cells.length !== 2 || cells.includes(""))
      throw new ViewshiftError(
        `${path}, line ${lines}: expected two nonempty fields, a word and its category, separated by a comma or a tab.`,
      );
    if (records === 1 && cells.some((cell) => WORD_HEADING.test(cell))) wordIndex = WORD_HEADING.test(cells[0]) ? 0 : 1;
    else entriesByCategory.getOrInsert(cells[1 - wordIndex], []).push(cells[wordIndex]);
    return null;
  };
  try {
    parse(text, {
      delimiter: text.includes("\t") ? "\t" : ",",
      trim: true,
      relax_column_count: true,
      skip_records_with_empty_values: true,
      on_record: addRow,
    });
  } catch (error) {
    throw error instanceof CsvError ? new ViewshiftError(`${path}: ${error.message}. Check the quotes.`) : error;
  }
  if (entriesByCategory.size === 0) throw new ViewshiftError(`${path} has a header, but no words.`);
  return Object.fromEntries(entriesByCategory);
}
