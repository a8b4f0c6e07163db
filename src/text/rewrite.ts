/** Replaces the range `[start, end)` with `text`, or deletes it if `text` is absent. */
export interface Replacement {
  start: number;
  end: number;
  text?: string;
}

/** A rewritten text with a mapping from its offsets to offsets in the source text. */
export interface MappedText {
  text: string;
  /** Maps the inclusive start offset of a range. */
  mapStartOffset(offset: number): number;
  /** Maps the exclusive end offset of a range. */
  mapEndOffset(offset: number): number;
}

/** Returns the index of the last element of `sortedValues` that is <= `value`, or -1 if there is none. */
export function findFloorIndex(sortedValues: readonly number[], value: number): number {
  let low = -1;
  for (let high = sortedValues.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (sortedValues[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

const identity = (offset: number): number => offset;

/** Applies `replacements`, which must be sorted by `start` and must not overlap. */
export function applyReplacements(source: string, replacements: readonly Replacement[]): MappedText {
  if (replacements.length === 0) return { text: source, mapStartOffset: identity, mapEndOffset: identity };
  let text = "";
  let sourceOffset = 0;
  const outputStarts = replacements.map((replacement) => {
    text += source.slice(sourceOffset, replacement.start);
    const outputStart = text.length;
    text += replacement.text ?? "";
    sourceOffset = replacement.end;
    return outputStart;
  });
  const mapCharacterBoundary = (characterIndex: number, side: "start" | "end"): number => {
    const index = findFloorIndex(outputStarts, characterIndex);
    const sideOffset = side === "end" ? 1 : 0;
    if (index < 0) return characterIndex + sideOffset;
    const replacement = replacements[index];
    const distanceFromEnd = characterIndex - outputStarts[index] - (replacement.text?.length ?? 0);
    return distanceFromEnd < 0 ? replacement[side] : replacement.end + distanceFromEnd + sideOffset;
  };
  return {
    text: text + source.slice(sourceOffset),
    mapStartOffset: (offset) => mapCharacterBoundary(offset, "start"),
    mapEndOffset: (offset) => mapCharacterBoundary(offset - 1, "end"),
  };
}

/** Returns a replacement for each match of `pattern`, which is global and never empty. The default is a deletion. */
export function findReplacements(
  source: string,
  pattern: RegExp,
  getReplacementText: (match: string) => string = () => "",
): Replacement[] {
  const replacements: Replacement[] = [];
  // `matchAll` copies the pattern on each call, which costs more than matching a short text.
  pattern.lastIndex = 0;
  for (let match = pattern.exec(source); match; match = pattern.exec(source)) {
    replacements.push({ start: match.index, end: pattern.lastIndex, text: getReplacementText(match[0]) });
  }
  return replacements;
}
