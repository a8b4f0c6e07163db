// What each exporter calls each field. To support another exporter, add its names here.
import type { ColumnMapping } from "./table-layout.ts";

const splitWords = (words: string): string[] => words.split(" ");

/**
 * The column names for the roles that hold a text or the label, in lower case and without punctuation. The first tier
 * that matches a column is used, and two matches in one tier are ambiguous.
 */
export const TIERED_ALIASES = {
  post: [
    "posttext postbody postcontent postselftext optext opbody originalpost selftext submissiontext submissionbody",
    "post",
    "submission op prompt opinion view claim objection question",
  ].map(splitWords),
  reply: [
    "replytext replybody commenttext commentbody commentcontent responsetext",
    "reply",
    "response comment counterargument rebuttal argument answer",
  ].map(splitWords),
  text: [splitWords("body text content message")],
  label: ["label delta isdelta deltaawarded", "success successful won persuaded persuasive convinced outcome"].map(
    splitWords,
  ),
};

/** The column names for the other roles. Exporters write several of them for one value, so the first match is used. */
export const ORDERED_ALIASES = {
  title: splitWords("title posttitle optitle submissiontitle threadtitle"),
  id: splitWords("commentid replyid responseid messageid utteranceid id parsedid"),
  discussion: splitWords(
    "linkid postid discussionid discussion threadid thread submissionid conversationid topicid root opid opname parsedpostid",
  ),
  parent: splitWords("parentid parent parentcommentid replyto inreplyto parsedparentid"),
  holder: splitWords("holder opauthor postauthor submissionauthor threadauthor"),
  author: splitWords("commentauthor replyauthor commenter author authorname speaker user username"),
  time: splitWords(
    "commentcreatedutc commentcreated commenttimestamp commenttime commentdate createdutc created createdat timestamp time datetime date",
  ),
  postTime: splitWords("postcreatedutc postcreated posttimestamp posttime postdate"),
  subreddit: splitWords("subreddit subredditname communityname parsedcommunityname subredditnameprefixed"),
  submitter: splitWords("issubmitter isop"),
  permalink: splitWords("permalink url posturl threadurl commenturl"),
  kind: splitWords("datatype kind type"),
};

/** Other names for the id of the parent, such as `in_reply_to_status_id` or `comment_parent`. */
export const PARENT_ALIAS_PATTERN =
  /^(?:comment|message)?(?:parent|(?:in)?(?:repl(?:y|ies|ying|ied)|respon(?:se|ds|ding))to)(?:comment|message|msg|post|status|utterance|reply)?(?:id|no|number|fullname)?$/;

/** The values of a `kind` column. */
export const KIND_VALUES = new Map<string, "post" | "comment">([
  ["post", "post"],
  ["submission", "post"],
  ["t3", "post"],
  ["comment", "comment"],
  ["t1", "comment"],
]);

/** Apify's scrapers mix records with these values of `dataType` into their output. */
export const NON_MESSAGE_DATA_TYPES: readonly unknown[] = ["community", "user", "user_profile"];

/** An exporter whose columns the aliases would not identify. Each of its rows is one message. */
export interface Exporter {
  /** The columns that identify the exporter, spelled exactly. */
  signature: string[];
  /** These take precedence over the aliases, if the table has them. */
  columns: ColumnMapping;
  /** Whether a comment's id is its path in the thread, so that "2_1" is a reply to "2". */
  hasPathIds?: boolean;
}

export const EXPORTERS: Exporter[] = [
  // RedditExtractoR 3: the comments, the threads joined with the comments, and the threads.
  { signature: ["url", "score", "comment", "comment_id"], columns: { text: "comment" }, hasPathIds: true },
  {
    signature: ["url", "author.x", "author.y", "comment", "comment_id"],
    columns: {
      text: "comment",
      post: "text",
      holder: "author.x",
      author: "author.y",
      postTime: "timestamp.x",
      time: "timestamp.y",
    },
    hasPathIds: true,
  },
  { signature: ["url", "title", "text", "subreddit", "comments"], columns: {} },
  // RedditExtractoR 2.
  {
    signature: ["structure", "comm_date", "user", "comment", "post_text", "URL"],
    columns: { id: "structure", text: "comment", author: "user", holder: "author", time: "comm_date" },
    hasPathIds: true,
  },
  // comments.csv in Reddit's export of an account's data.
  { signature: ["id", "permalink", "link", "parent", "body"], columns: { permalink: "link" } },
];

/** The keys of each field of a record in Reddit's own form or in a nested thread. The first that has a value is used. */
export const RECORD_KEYS = {
  id: ["id", "name", "comment_id", "commentId", "parsedId", "post_id", "submission_id"],
  parent: ["parent_id", "parentId", "parent_comment_id", "parent", "reply_to"],
  author: ["author", "username", "authorName", "comment_author", "post_author", "user"],
  // `created` is only a fallback, because it is in the time zone of Reddit's server.
  time: ["created_utc", "created", "createdAt", "created_at", "timestamp"],
  title: ["title", "post_title"],
  postText: ["selftext", "body", "text", "post_text", "post_body", "content"],
  commentText: ["body", "text", "comment_body", "comment_text", "comment", "content"],
  subreddit: ["subreddit", "communityName", "subreddit_name"],
  permalink: ["permalink", "url"],
  label: ["delta", "label"],
};

/** A flat record that has a post and one of these keys is a table row, not one of Reddit's posts. */
export const REPLY_KEYS = [...splitWords("body reply_text comment_text comment_body"), ...TIERED_ALIASES.reply.flat()];

/** The keys under which an exporter nests a list of records. */
export const LIST_KEYS = splitWords("data things items records rows results posts submissions threads discussions");

/** The keys under which an exporter nests a post, beside the key `comments`. The first is that of URS. */
export const POST_KEYS = splitWords("submission_metadata submission post");
