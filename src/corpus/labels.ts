import { parseMarkdown } from "../text/markdown.ts";
import type { Comment } from "./discussion.ts";
import { getExclusionReason, isDeleted, isDeltaBot } from "./forum.ts";
import type { ReadOptions } from "./options.ts";

const BOT_WITHDRAWAL = /^The moderators have confirmed[\s\S]{0,500}?removed from our records/;
/** The bot may append a confirmation to an earlier rejection, so this matches on any line. */
const BOT_CONFIRMATION = /^(?:Confirmed(?::| -) |The moderators have confirmed[\s\S]{0,500}?delta awarded to)/m;
const BOT_REJECTION = /^(?:This delta has been rejected|This delta is currently disallowed|You cannot award)/;
const BOT_TOTAL = /\(OP\) has awarded (\d+) delta/;
/** Captures the winner's name, in which Markdown may escape underscores. */
const WINNER_NAME = /(?:delta awarded to|already awarded) \[?\/?u\/([\w\\-]+)/;

/** Whether `text` has `∆`, `Δ` or `!delta` outside block quotes and code. */
function containsDeltaSymbol(text: string): boolean {
  if (!/[∆Δ]|delta|#(?:8710|916|x2206|x0?394);/i.test(text)) return false;
  return parseMarkdown(text).blocks.some(
    ({ quoted, runs }) =>
      !quoted && /[∆Δ]|![Dd][Ee][Ll][Tt][Aa]\b/.test(runs.map((run) => (run.code ? " " : run.text)).join("")),
  );
}

interface BotDecision {
  isAwarded: boolean;
  /** The lower-case name of the user to whom the bot credited the delta. */
  winner?: string;
}

/** Maps a comment's id to the decision in DeltaBot's last reply to it. */
type BotDecisions = Map<string | undefined, BotDecision>;

function collectBotDecisions(comments: readonly Comment[]): BotDecisions {
  const decisions: BotDecisions = new Map();
  for (const comment of comments.filter(isDeltaBot)) {
    const text = comment.text.trimStart();
    const award = { isAwarded: true, winner: WINNER_NAME.exec(text)?.[1].replaceAll("\\", "").toLowerCase() };
    if (BOT_WITHDRAWAL.test(text)) decisions.set(comment.parent, { isAwarded: false });
    else if (BOT_CONFIRMATION.test(text)) decisions.set(comment.parent, award);
    // DeltaBot often posts "already awarded" for a delta that it has just counted, so this never overrides a decision.
    else if (text.includes("already awarded")) decisions.getOrInsert(comment.parent, award);
    else if (BOT_REJECTION.test(text)) decisions.set(comment.parent, { isAwarded: false });
  }
  return decisions;
}

/**
 * Returns the comments that the holder wrote. These include awards whose author was erased along with their text,
 * if they account exactly for the rest of the total that DeltaBot's pinned comment attributes to the holder.
 */
function findHolderComments(comments: readonly Comment[], holder: string, decisions: BotDecisions): Set<Comment> {
  const holderComments = comments.filter(({ author }) => author === holder);
  const isAward = ({ id }: Comment): boolean => decisions.get(id)?.isAwarded === true;
  const anonymousAwards = comments.filter((comment) => !comment.author && isAward(comment) && isDeleted(comment.text));
  const reportedAwardCount = comments
    .filter(isDeltaBot)
    .flatMap(({ text }) => BOT_TOTAL.exec(text)?.[1] ?? [])
    .at(-1);
  const matchesReportedCount =
    holderComments.filter(isAward).length + anonymousAwards.length === Number(reportedAwardCount);
  return new Set(matchesReportedCount ? [...holderComments, ...anonymousAwards] : holderComments);
}

const isUnreadable = ({ text }: Comment): boolean => isDeleted(text) || !text.trim();

/** Finds the comment that a delta refers to. Comments must be added after their parents. */
class WinnerIndex {
  /** For each comment, the nearest comment at or above it that a challenger may have written. */
  readonly #challengerCommentsById = new Map<string | undefined, Comment | undefined>();
  readonly #latestCommentsByAuthor = new Map<string | undefined, Comment>();

  addComment(comment: Comment, isByHolder: boolean): void {
    const reason = getExclusionReason(comment);
    const isByChallenger = !isByHolder && (!reason || reason === "deleted comments");
    const nearestComment = isByChallenger ? comment : this.#challengerCommentsById.get(comment.parent);
    this.#challengerCommentsById.set(comment.id, nearestComment);
    if (isByChallenger) this.#latestCommentsByAuthor.set(comment.author?.toLowerCase(), comment);
  }

  /** Returns `lastRead` if the winner wrote it, and undefined if the awarded comment is deleted or missing. */
  findWinningComment(award: Comment, winner: string | undefined, lastRead: Comment | undefined): Comment | undefined {
    const answeredComment = this.#challengerCommentsById.get(award.parent);
    const isContradicted = winner && (!answeredComment || (answeredComment.author ?? winner).toLowerCase() !== winner);
    const comment = isContradicted ? this.#latestCommentsByAuthor.get(winner) : answeredComment;
    if (!comment || isUnreadable(comment)) return undefined;
    return comment.author && comment.author === lastRead?.author ? lastRead : comment;
  }
}

/**
 * Sets `delta` on `comments` in place. As in Appendix B of the paper, the holder is assumed to read the path from the
 * post to each of their comments, and each of their comments labels the challenger comment that they read last.
 * Unless `deltaTarget` is "lastRead", a delta goes only to a comment by the user to whom it was given.
 * `comments` must be in chronological order and form a tree.
 */
export function assignLabels(
  comments: readonly Comment[],
  holder: string,
  { labelBy, deltaTarget }: Pick<ReadOptions, "labelBy" | "deltaTarget">,
): void {
  const commentsById = new Map<string | undefined, Comment>(comments.map((comment) => [comment.id, comment]));
  const botDecisions = collectBotDecisions(comments);
  const winnerIndex = new WinnerIndex();
  const holderComments = findHolderComments(comments, holder, botDecisions);
  const visited = new Set<Comment>();
  let lastRead: Comment | undefined;
  /** The bot's confirmation is valid even if the awarding comment was deleted afterwards. */
  const isHolderAnswer = (comment: Comment): boolean =>
    holderComments.has(comment) &&
    (botDecisions.get(comment.id)?.isAwarded || !(getExclusionReason(comment) || isUnreadable(comment)));

  for (const reply of comments.filter(isHolderAnswer)) {
    const path: Comment[] = [];
    for (let node: Comment | undefined = reply; node && !visited.has(node); node = commentsById.get(node.parent)) {
      path.push(node);
    }
    for (const comment of path.reverse()) {
      visited.add(comment);
      winnerIndex.addComment(comment, holderComments.has(comment));
      if (isHolderAnswer(comment)) {
        const { isAwarded = containsDeltaSymbol(comment.text), winner } = botDecisions.get(comment.id) ?? {};
        const target =
          isAwarded && deltaTarget !== "lastRead"
            ? winnerIndex.findWinningComment(comment, winner, lastRead)
            : lastRead;
        if (target && (labelBy === "first" ? target.delta === undefined : !target.delta)) target.delta = isAwarded;
      } else if (!getExclusionReason(comment) && !isUnreadable(comment)) lastRead = comment;
    }
  }
}
