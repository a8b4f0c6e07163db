/** User-defined fields. They are copied to the outputs. A model reads only those that its `covariates` name. */
export type Meta = Record<string, unknown>;

export interface Comment {
  id: string;
  /** The id of the parent comment. Absent on a direct reply to the post. */
  parent?: string;
  author?: string;
  /** Unix seconds. */
  created?: number;
  /** Markdown. */
  text: string;
  /** Whether the comment changed the holder's view. Absent on unlabelled comments. */
  delta?: boolean;
  meta?: Meta;
}

/** An opinion holder's post and the comments under it. */
export interface Discussion {
  id: string;
  title?: string;
  /** Markdown. */
  text: string;
  author?: string;
  /** Unix seconds. */
  created?: number;
  comments: Comment[];
  /** Matched `[winner, loser]` comment ids. */
  pairs?: [string, string][];
  meta?: Meta;
}

/** A discussion before validation. Only `text` is required, and a missing id is generated from the position. */
export type DiscussionInput = Omit<Discussion, "id" | "comments"> & {
  id?: string;
  comments?: (Omit<Comment, "id"> & { id?: string })[];
};
