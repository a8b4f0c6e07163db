import type { ComponentChildren, VNode } from "preact";
import { COVERAGE_DESCRIPTION, describeScore, VULNERABILITY_DESCRIPTION } from "../format.ts";
import { TOO_CLOSE_DESCRIPTION } from "../reasons.ts";
import { type DiscussionView, getMaxVulnerability, type ReplyView } from "../view.ts";
import { SentenceInspector } from "./inspector.tsx";
import { FlagList } from "./reply-details.tsx";
import type { Selection } from "./selection.ts";

function LegendItem({ className, children }: { className: string; children: ComponentChildren }): VNode {
  return <span class={`sentence ${className}`}>{children}</span>;
}

interface DiscussionLayoutProps {
  /** Undefined until the post has been read. */
  view: DiscussionView | undefined;
  selection: Selection;
  selectedReply: ReplyView | undefined;
  hasTie: boolean;
  post: ComponentChildren;
  postId?: string;
  repliesHeading: string;
  /** The content of the reply column. */
  children: ComponentChildren;
}

/** Two columns, for the post and for its replies. Their legends list only what the model gives. */
export function DiscussionLayout(props: DiscussionLayoutProps): VNode {
  const { view, selection, selectedReply, hasTie, post, postId, repliesHeading, children } = props;
  const { sentences = [], replies = [], flags = [] } = view ?? {};
  const hasVulnerability = getMaxVulnerability(sentences) > 0;
  return (
    <div ref={selection.actions.rootRef} class="columns">
      <div class="post-column">
        <div class="column-header">
          <h2>The post {postId && <small class="muted">{postId}</small>}</h2>
          <p class="legend">
            {hasVulnerability && <LegendItem className="vulnerable">vulnerable</LegendItem>}{" "}
            {selectedReply?.heatMap && (
              <LegendItem className="has-link">answered by {selectedReply.comment}</LegendItem>
            )}
          </p>
        </div>
        <p class="help-text">
          {hasVulnerability && VULNERABILITY_DESCRIPTION}{" "}
          {replies.some(({ coverage }) => coverage !== null) && COVERAGE_DESCRIPTION}
        </p>
        <div class="post card">
          {post}
          <FlagList flags={flags} />
        </div>
      </div>
      <div class="reply-column">
        <div class="column-header">
          <h2>{repliesHeading}</h2>
          <p class="legend">
            <LegendItem className="positive">raises the score</LegendItem>{" "}
            <LegendItem className="negative">lowers it</LegendItem>{" "}
            {replies.some(({ heatMap }) => heatMap) && <LegendItem className="has-link">answers</LegendItem>}
          </p>
        </div>
        <p class="help-text score-description">
          {view ? describeScore(view.baseRate) : "Scores appear here as you write."}
        </p>
        {children}
        {hasTie && <p class="help-text">{TOO_CLOSE_DESCRIPTION}</p>}
        <SentenceInspector selection={selection} postSentences={sentences} reply={selectedReply} />
      </div>
    </div>
  );
}
