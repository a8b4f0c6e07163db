/** Replaces control and bidirectional formatting characters with U+FFFD, to prevent terminal escape injection. */
export function replaceControlCharacters(text: string): string {
  return text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** `JSON.stringify` already escapes C0 controls. Listing the others is faster than matching Unicode properties. */
const UNSAFE_IN_JSON = /<(?=[/!])|[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

function toUnicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Like `JSON.stringify`, but also escapes control characters, line separators, `</` and `<!`, for terminals and HTML. */
export function toSafeJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE_IN_JSON, toUnicodeEscape);
}
