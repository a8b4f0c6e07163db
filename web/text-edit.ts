/** The range of `oldText` from `start` to `oldEnd` became the range of `newText` from `start` to `newEnd`. */
export interface TextEdit {
  start: number;
  oldEnd: number;
  newEnd: number;
}

/** Finds the one range that differs, by the common prefix and suffix of the two texts. */
export function findTextEdit(oldText: string, newText: string): TextEdit {
  const minLength = Math.min(oldText.length, newText.length);
  let start = 0;
  while (start < minLength && oldText[start] === newText[start]) start++;
  let suffixLength = 0;
  while (start + suffixLength < minLength && oldText.at(-1 - suffixLength) === newText.at(-1 - suffixLength)) {
    suffixLength++;
  }
  return { start, oldEnd: oldText.length - suffixLength, newEnd: newText.length - suffixLength };
}

/** Maps ranges from offsets in `oldText` to offsets in `newText`. A range that lies wholly in the edit is dropped. */
export function remapRanges<Range extends { start: number; end: number }>(
  ranges: readonly Range[],
  oldText: string,
  newText: string,
): Range[] {
  const edit = findTextEdit(oldText, newText);
  const lengthChange = edit.newEnd - edit.oldEnd;
  return ranges
    .map((range) => ({
      ...range,
      start: range.start < edit.start ? range.start : Math.max(range.start, edit.oldEnd) + lengthChange,
      end: range.end > edit.oldEnd ? range.end + lengthChange : Math.min(range.end, edit.start),
    }))
    .filter(({ start, end }) => start < end);
}
