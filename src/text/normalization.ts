const COMBINING_GRAPHEME_JOINER = "\u034f";
/** The half-width voicing marks are letters, but NFKC maps them to combining marks. */
const REORDERABLE_MARK = String.raw`[[\p{M}\uff9e\uff9f]--\u034f]`;
/** The limit of the Stream-Safe Text Format, in Unicode Standard Annex 15. No language needs a longer run. */
const MAX_MARK_COUNT = 30;
const OVERLONG_MARK_RUN = new RegExp(`${REORDERABLE_MARK}{${MAX_MARK_COUNT}}(?=${REORDERABLE_MARK})`, "gv");
/** Text of Latin letters, dashes and typographic quotes contains no combining marks and is already in NFC. */
const MAY_COMBINE = /[^\0-\u02ff\u2010-\u2027]/;
/** A prefilter for `OVERLONG_MARK_RUN`, whose Unicode property class is slow. */
const MAY_BE_OVERLONG = new RegExp(String.raw`[^\0-\u02ff]{${MAX_MARK_COUNT}}`);

/**
 * `String.prototype.normalize` in linear time. The built-in sorts each run of combining marks in quadratic time, so a
 * run of more than 30 marks is first split with U+034F, which is invisible and which marks are not reordered across.
 */
export function normalizeText(text: string, form: "NFC" | "NFKC" = "NFC"): string {
  if (form === "NFC" && !MAY_COMBINE.test(text)) return text;
  if (!MAY_BE_OVERLONG.test(text)) return text.normalize(form);
  return text.replace(OVERLONG_MARK_RUN, `$&${COMBINING_GRAPHEME_JOINER}`).normalize(form);
}
