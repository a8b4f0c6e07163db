// The plain-language text for each flag and each kind of ignored span. Every view takes it from here.
import type { Flag, IgnoredSpan } from "../model/results.ts";

interface FlagText {
  /** For a badge or a table cell. */
  label: string;
  reason: string;
  /** What the writer of a flagged draft can do. */
  remedy: string;
}

export const FLAG_TEXTS: Record<Flag, FlagText> = {
  "too-short": {
    label: "too short",
    reason: "It is too short to be an argument.",
    remedy: "Give your reason in a few full sentences.",
  },
  "not-fluent": {
    label: "not fluent",
    reason: "It does not read as connected prose.",
    remedy: "Write it in full sentences.",
  },
  "other-language": {
    label: "other language",
    reason: "It is not in the language that the model learned from.",
    remedy: "Translate it to get a score that means something.",
  },
  "off-topic": {
    label: "off topic",
    reason: "It seems to be about something other than the post.",
    remedy: "Answer a claim that the post makes.",
  },
  abusive: {
    label: "abusive",
    reason: "It seems to insult somebody.",
    remedy: "Argue with the view, not with the person.",
  },
  "supports-post": {
    label: "supports the post",
    reason: "It seems to agree with the post instead of challenging it.",
    remedy: "Say which claim you dispute, and why.",
  },
  "unreadable-post": {
    label: "unreadable post",
    reason: "The model cannot read the post, which may be only a link, deleted, or in another language.",
    remedy: "Paste the post's full text.",
  },
};

/** Each text is a noun phrase, as in "Not read: a quotation". */
export const IGNORE_REASON_TEXTS: Record<IgnoredSpan["reason"], string> = {
  edit: "a later edit",
  outcome: "a mention of the outcome",
  boilerplate: "the forum's standard text",
  deleted: "deleted text",
  quote: "a quotation",
  copy: "a copy of the post",
  repeat: "a repeated sentence",
};

export const TOO_CLOSE_LABEL = "too close to call";
export const TOO_CLOSE_DESCRIPTION = "The model cannot tell which of the replies marked “too close to call” is best.";
