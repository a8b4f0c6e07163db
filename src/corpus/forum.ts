// Conventions of Reddit and r/changemyview: deletion markers, account names, bots and moderator notices.
import type { Comment } from "./discussion.ts";

export const DELTA_SUBREDDIT = "changemyview";

/** A longer text is never a deletion marker. The bound keeps the patterns below cheap. */
const MAX_DELETION_MARKER_LENGTH = 600;
const DELETION_MARKER =
  /^\\?\[ ?(?:deleted|removed|unavailable)(?: by \w+(?: (?:on account of|in response to|for) (?:[^[\]\n]|\[[^[\]\n]*\])*)?)? ?\\?\]$/i;
const OVERWRITE_STATEMENT = String.raw`[*_^ ]{0,4}This (?:post|comment|content) (?:was|has been) (?:\w+ ){0,3}(?:deleted|removed|anonymized|wiped|overwritten) (?:with|using|by|via)[\s*_[]{1,4}(?:Redact|an open[ -]source script)\b`;
const LEADING_OVERWRITE_STATEMENT = new RegExp(`^${OVERWRITE_STATEMENT}`);
/** Redact replaces a text with random words, the statement and a link. */
const REDACTED_TEXT = new RegExp(String.raw`^[\p{L}\s'-]*\s${OVERWRITE_STATEMENT}\S*$`, "u");
/** The name "Redact" is within this many characters of the end, so other texts need not be scanned. */
const MAX_REDACT_LINK_LENGTH = 64;

/** Whether `text` is a marker that Reddit, a moderator or a deletion tool left in place of the original text. */
export function isDeleted(text: string): boolean {
  if (text.length > MAX_DELETION_MARKER_LENGTH) return false;
  const trimmedText = text.trim();
  if (DELETION_MARKER.test(trimmedText) || LEADING_OVERWRITE_STATEMENT.test(trimmedText)) return true;
  return trimmedText.includes("Redact", trimmedText.length - MAX_REDACT_LINK_LENGTH) && REDACTED_TEXT.test(trimmedText);
}

/** How Reddit, its exporters and other forums spell a deleted or unknown account. */
const NO_ACCOUNT =
  /^[[(<]?(?:(?:deleted|removed)(?:[ _-]?(?:user|account))?|unknown|anonymous|none|null|n\/a)[\])>]?$/i;
/** These are case-sensitive, because "Nan" and "Na" are names. */
const MISSING_ACCOUNT_VALUES = ["nan", "NaN", "NA", "<NA>"];

/** Removes the prefix `u/`. Returns undefined if `author` is empty or is a placeholder that identifies no account. */
export function normalizeAuthor(author: string | undefined): string | undefined {
  const name = author?.includes("/") ? author.replace(/^(?:\/?u\/)+/, "") : author;
  return name && !NO_ACCOUNT.test(name) && !MISSING_ACCOUNT_VALUES.includes(name) ? name : undefined;
}

/** Returns the lower-case name without the prefix `r/`. */
export function normalizeSubreddit(name: string): string {
  return (name.includes("/") ? name.replace(/^\/?r\/|\/$/gi, "") : name).toLowerCase();
}

/** Extracts the post's id, and the subreddit if present, from the URL or path of a Reddit post or comment. */
export function parsePermalink(url: unknown): { postId: string; subreddit?: string } | undefined {
  if (typeof url !== "string") return undefined;
  const match = /^(?:(?:https?:\/\/)?[\w.]{0,10}reddit\.com)?(?:\/r\/(\w+))?\/comments\/(\w+)/.exec(url);
  return match ? { postId: match[2], subreddit: match[1] } : undefined;
}

export function isDeltaBot({ author = "" }: Comment): boolean {
  return /^(?:\/?u\/)?deltabot$/i.test(author);
}

/** The subreddit requires "CMV" in a title. The punctuation or "I" distinguishes it from other uses of the letters. */
const CMV_TITLE =
  /^\W{0,3}(?:CMV|change my view)(?: ?[:;,.\-–—\])]| I\b)|[.,:!?\-–[(] ?(?:CMV|change my view)\W{0,5}$/i;

/** Whether a thread that names no subreddit is from r/changemyview, as shown by its title, footer or bot. */
export function resemblesChangeMyView(title: string | undefined, text: string, comments: readonly Comment[]): boolean {
  return CMV_TITLE.test(title ?? "") || text.includes("Happy CMVing") || comments.some(isDeltaBot);
}

/** Captures the greeting, such as "Sorry, u/name –", and the punctuation that follows the statement. */
const REMOVAL_STATEMENT =
  /^[\s*_]{0,10}((?:sorry|hello|hi)\b,? (?:\S{1,40} )?|\/?u\/\S{1,40} )?(?:[-–—] )?(?:unfortunately,? )?(?:your|this) (?:comment|submission|post) has been removed[*_ ]{0,4}([:.])?/i;
const MODERATION_TERM = /\brule [A-E\d]\b|message the moderators|\bto appeal\b/i;

function isModeratorNotice({ author, text, delta }: Comment): boolean {
  if (author?.endsWith("-ModTeam")) return true;
  if (delta !== undefined) return false;
  // A challenger may mention a removal, so a notice must open with the statement and have a notice's form.
  const match = REMOVAL_STATEMENT.exec(text);
  if (!match) return false;
  const [, greeting, punctuation] = match;
  return Boolean(greeting && punctuation) || punctuation === ":" || MODERATION_TERM.test(text);
}

export type ExclusionReason = "bots' comments" | "deleted comments" | "moderators' notices";

/** Returns the reason to exclude `comment` from its discussion, or undefined for an ordinary comment. */
export function getExclusionReason(comment: Comment): ExclusionReason | undefined {
  if (/^(?:\/?u\/)?(?:deltabot|automoderator)$/i.test(comment.author ?? "")) return "bots' comments";
  if (isDeleted(comment.text)) return "deleted comments";
  return isModeratorNotice(comment) ? "moderators' notices" : undefined;
}

/** Returns false if no substring of `text` can be a deletion marker or a moderator notice. */
export function mayContainExclusionMarker(text: string): boolean {
  return /\[ ?(?:deleted|removed|unavailable)|been removed|Redact|overwritten/i.test(text);
}
