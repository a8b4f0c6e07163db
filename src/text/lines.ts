// Line-level syntax that both edit removal and Markdown parsing depend on.

export const QUOTE_MARKER = "(?:>|&gt;)";
export const QUOTE_PREFIX = new RegExp(`^(?: {0,3}${QUOTE_MARKER}){1,10}`);
export const HORIZONTAL_RULE = String.raw`[ \t]{0,3}(?:\\?[-_*=][ \t]?){3,400}[ \t]{0,20}`;

/** Text is not hard-wrapped at a smaller width than this. */
export const MIN_WRAP_WIDTH = 60;

/** Whether `line` continues a sentence that `previousLine` leaves unfinished. */
export function isWrappedLine(previousLine: string, line: string): boolean {
  return /[\p{L}\p{N},;-] ?$/u.test(previousLine.slice(-3)) && /^\p{Ll}(?![.):])/u.test(line);
}
