import type { VNode } from "preact";
import type { Flag, PostSentence } from "../../model/results.ts";
import { describeInput, getAdvice, toProbabilityChange } from "../advice.ts";
import { isUnscorable } from "../comparison.ts";
import { describePercentile, formatCount, formatPercent, formatPointChange, getScoreBarFraction } from "../format.ts";
import { FLAG_TEXTS, TOO_CLOSE_LABEL } from "../reasons.ts";
import type { ReplyView } from "../view.ts";
import { HeatMapButton } from "./heat-map.tsx";
import type { SelectionActions } from "./selection.ts";

/** A longer list of unaddressed sentences starts collapsed. */
const MAX_EXPANDED_UNADDRESSED_COUNT = 3;
const MAX_EXCERPT_LENGTH = 300;
const MAX_EFFECT_ROWS = 12;

interface GaugeProps {
  name: "score" | "coverage";
  fraction?: number;
  barFraction?: number;
}

function Gauge({ name, fraction, barFraction = fraction }: GaugeProps): VNode {
  return (
    <span class={`gauge ${name}`}>
      <span>
        <b>{fraction === undefined ? "–" : formatPercent(fraction)}</b> {name}
      </span>
      <span class="track" style={{ "--fraction": barFraction?.toFixed(3) }} />
    </span>
  );
}

/** The score, coverage and percentile of `reply`, or a placeholder if it has no meaningful score. */
export function ReplyGauges({ reply }: { reply: ReplyView | undefined }): VNode {
  if (!reply || isUnscorable(reply)) {
    return (
      <span class="gauges">
        <Gauge name="score" />
      </span>
    );
  }
  const { probability, coverage, percentile } = reply;
  return (
    <span class="gauges">
      <Gauge name="score" fraction={probability} barFraction={getScoreBarFraction(reply)} />
      {coverage !== null && <Gauge name="coverage" fraction={coverage} />}
      {percentile !== undefined && <span class="percentile">{describePercentile(percentile)}</span>}
    </span>
  );
}

export function ReplyBadges({ reply, isTied }: { reply: ReplyView; isTied: boolean }): VNode {
  return (
    <>
      {reply.flags.map((flag) => (
        <span key={flag} class="flag-badge">
          {FLAG_TEXTS[flag].label}
        </span>
      ))}
      {isTied && <span class="tie-badge">{TOO_CLOSE_LABEL}</span>}
    </>
  );
}

export function FlagList({ flags }: { flags: readonly Flag[] }): VNode | null {
  if (flags.length === 0) return null;
  return <p class="flag-reasons">{flags.map((flag) => FLAG_TEXTS[flag].reason).join(" ")}</p>;
}

interface EffectTableProps {
  caption: string;
  /** Each effect is a difference of probabilities. */
  effects: readonly { name: string; effect: number }[];
}

function EffectTable({ caption, effects }: EffectTableProps): VNode {
  const topEffects = effects.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect)).slice(0, MAX_EFFECT_ROWS);
  const maxMagnitude = Math.abs(topEffects[0]?.effect) || 1;
  return (
    <table class="effects">
      <caption>
        {caption}
        {topEffects.length < effects.length && ` (the largest ${topEffects.length})`}
      </caption>
      <tbody>
        {topEffects.map(({ name, effect }, index) => (
          <tr key={index}>
            <th scope="row">{name}</th>
            <td
              class={effect < 0 ? "negative" : "positive"}
              style={{ "--fraction": (Math.abs(effect) / maxMagnitude).toFixed(2) }}
            >
              {formatPointChange(effect)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface ReplyDetailsProps {
  postSentences: readonly PostSentence[];
  reply: ReplyView;
  actions: SelectionActions;
}

function UnaddressedList({ postSentences, reply: { comment, unaddressed }, actions }: ReplyDetailsProps): VNode {
  const revealPostSentence = (index: number): void => {
    actions.selectReply(comment);
    actions.revealSentence({ side: "post", index });
  };
  return (
    <details class="unaddressed" open={unaddressed.length <= MAX_EXPANDED_UNADDRESSED_COUNT}>
      <summary>Leaves alone {formatCount(unaddressed.length, "vulnerable sentence")}</summary>
      {unaddressed.map((index) => (
        <button key={index} type="button" class="sentence-link" onClick={() => revealPostSentence(index)}>
          <q>{postSentences[index].text.slice(0, MAX_EXCERPT_LENGTH)}</q>
        </button>
      ))}
    </details>
  );
}

function Measurements({ postSentences, reply }: ReplyDetailsProps): VNode {
  const { probability, sentences, inputs, heatMap } = reply;
  return (
    <div class="reply-footer">
      <details>
        <summary>What moves the score</summary>
        <EffectTable
          caption="Its sentences, in points of score"
          effects={sentences.map(({ text, effect }) => ({ name: text, effect }))}
        />
        <EffectTable
          caption="Against an average reply, in points of score"
          effects={inputs.map(({ name, effect }) => ({
            name: describeInput(name),
            effect: toProbabilityChange(probability, effect),
          }))}
        />
      </details>
      {heatMap && <HeatMapButton postSentences={postSentences} reply={reply} heatMap={heatMap} />}
    </div>
  );
}

/** The reasons for the flags of `reply`, advice, the vulnerable sentences that it does not address, and its numbers. */
export function ReplyDetails(props: ReplyDetailsProps): VNode {
  const { reply } = props;
  const advice = getAdvice(reply);
  return (
    <div class="reply-details">
      <FlagList flags={reply.flags} />
      {advice.length > 0 && (
        <ul class="advice">
          {advice.map((sentence) => (
            <li key={sentence}>{sentence}</li>
          ))}
        </ul>
      )}
      {reply.unaddressed.length > 0 && <UnaddressedList {...props} />}
      {!isUnscorable(reply) && <Measurements {...props} />}
    </div>
  );
}
