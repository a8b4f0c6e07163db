// The report's sections for RQ2, RQ3 and Table 3.
import type { VNode } from "preact";
import type { TTestResult } from "../../stats/significance.ts";
import type {
  DimensionSummary,
  ReplyAttention,
  ReplyPair,
  SentencePair,
  StudyResults,
  VulnerabilityAnalysis,
  WeightedNgram,
} from "../../study/results.ts";
import { ChartGroup } from "../chart.tsx";
import { formatCount, formatPercent, formatSigned } from "../format.ts";
import { createAttentionChart } from "./charts.ts";
import { Collapsible, SkippedNotice, Table } from "./components.tsx";
import {
  formatInteger,
  formatPoints,
  formatPValue,
  MIN_EXACT_P_VALUE,
  MISSING_VALUE,
  SIGNIFICANCE_LEVEL,
} from "./format.ts";

const MAX_EXCERPT_SENTENCES = 10;
const PREVIEW_PAIR_COUNT = 4;

function ReplyExcerpt({ reply, title }: { reply: ReplyAttention; title: string }): VNode {
  return (
    <div>
      <h4>
        {title} <span class="muted">(mean attention {formatPoints(reply.attention)}%)</span>
      </h4>
      <p>
        {reply.sentences
          .slice(0, MAX_EXCERPT_SENTENCES)
          .map(({ text, quoted }) => (quoted ? <q>{text}</q> : `${text} `))}
        {reply.sentences.length > MAX_EXCERPT_SENTENCES && " […]"}
      </p>
    </div>
  );
}

function ReplyPairCard({ sentences, attention, winner, loser, discussion }: ReplyPair): VNode {
  const maxAttention = Math.max(...attention);
  return (
    <div class="card reply-pair">
      <div>
        <h4>
          Post <span class="muted">{discussion}</span>
        </h4>
        <p>
          {sentences.map((sentence, index) => (
            <>
              <span
                class="attention-highlight"
                style={{ "--intensity": `${Math.round((100 * attention[index]) / maxAttention)}%` }}
                title={formatPercent(attention[index])}
              >
                {sentence}
              </span>
              {winner.addresses.includes(index) && <b class="tag">winner</b>}
              {loser.addresses.includes(index) && <b class="tag negative">loser</b>}
              {index === 0 ? <br /> : " "}
            </>
          ))}
        </p>
      </div>
      <div>
        <ReplyExcerpt reply={winner} title="Δ The winner" />
        <ReplyExcerpt reply={loser} title="The loser" />
      </div>
    </div>
  );
}

function ExampleList({ title, pairs }: { title: string; pairs: ReplyPair[] }): VNode | null {
  const [firstCard, ...otherCards] = pairs.map((pair) => <ReplyPairCard {...pair} />);
  if (!firstCard) return null;
  return (
    <>
      <h3>{title}</h3>
      <p>The post's shading is in proportion to attention, and a tag follows each sentence that a reply addresses.</p>
      {firstCard}
      {otherCards.length > 0 && <Collapsible summary="More examples">{otherCards}</Collapsible>}
    </>
  );
}

function TTestSummary({ rq2, tTest }: { rq2: VulnerabilityAnalysis; tTest: TTestResult }): VNode {
  const { t, p, pairs: postCount } = tTest;
  const conclusion =
    p >= SIGNIFICANCE_LEVEL
      ? "The difference could be chance"
      : `Winners address sentences with ${t > 0 ? "more" : "less"} attention`;
  return (
    <p>
      {formatInteger(postCount)} held-out posts have a winner and a loser that{" "}
      {rq2.source === "quotes" ? "quote the post" : "are labelled with the sentences that they address"}. The first such
      winner's sentences have a mean attention of {formatPoints(rq2.winners)}%, and the first such loser's{" "}
      {formatPoints(rq2.losers)}%. <strong>{conclusion}</strong> (paired t = {formatSigned(t, 2)}, two-sided p{" "}
      {p >= MIN_EXACT_P_VALUE && "= "}
      {formatPValue(p)}). The paper found more attention for winners, with p &lt; 0.05 on 30 posts.
    </p>
  );
}

export function VulnerabilitySection({ rq2, reasons }: StudyResults): VNode {
  if (!rq2) return <SkippedNotice subject="this analysis" reason={reasons.rq2} />;
  return (
    <>
      <p>
        Do winners go after the sentences that the model attends to? The model is AIM with Max+TF-IDF, which never saw
        quotes as labels.{" "}
        {rq2.unusedPosts > 0 &&
          `The test splits have few quotes, so the sample includes ${formatCount(rq2.unusedPosts, "post")} from the training period of the cross-domain topics, which the model was not trained on.`}
      </p>
      {rq2.tTest ? (
        <TTestSummary rq2={rq2} tTest={rq2.tTest} />
      ) : (
        <SkippedNotice subject="the paired t-test" reason={rq2.tTestReason} />
      )}
      <ChartGroup charts={[createAttentionChart(rq2)]} />
      <ExampleList title="Figures 4 and 5: attention favours the winner" pairs={rq2.good} />
      <ExampleList title="Figure 6: attention favours the loser" pairs={rq2.bad} />
    </>
  );
}

function SentencePairTable({ pairs, label }: { pairs: SentencePair[]; label: string }): VNode {
  return (
    <Table
      label={label}
      rows={pairs}
      columns={[
        { heading: "The post's sentence", renderCell: ({ post }) => post },
        { heading: "The reply's sentence", renderCell: ({ reply }) => reply },
        { heading: "Value", isNumeric: true, renderCell: ({ value }) => formatSigned(value, 3) },
      ]}
    />
  );
}

/** Selects at most one pair per reply, because the top pairs often contain the same sentence. `pairs` is sorted. */
function selectPreviewPairs(pairs: SentencePair[]): SentencePair[] {
  const pairsByReply = Map.groupBy(pairs, ({ discussion, comment }) => `${discussion} ${comment}`);
  return [...pairsByReply.values()].slice(0, PREVIEW_PAIR_COUNT).map(([topPair]) => topPair);
}

export function InteractionSection({ rq3, reasons }: StudyResults): VNode {
  if (!rq3) return <SkippedNotice subject="this analysis" reason={reasons.rq3} />;
  const { dimensions } = rq3;
  const getLabel = (dimension: DimensionSummary): string => `Dimension ${dimensions.indexOf(dimension) + 1}`;
  const correlationReason = dimensions.find((dimension) => dimension.correlationReason)?.correlationReason;
  return (
    <>
      <p>
        The model describes each pair of a post sentence and a reply sentence by one or more numbers, its dimensions.
        These are the {dimensions[0].top.length} highest of {formatInteger(rq3.pairs)} sentence pairs in{" "}
        {formatInteger(rq3.posts)} test posts, for each dimension. The reply's sentence is a question in{" "}
        {formatPercent(rq3.questions)} of all pairs. The paper found 22% questions in one dimension, and a correlation
        of r = −0.04 with topic similarity in one. Pairs share sentences, so the p-values are too small.
      </p>
      <Table
        label="Interaction dimensions"
        rows={dimensions}
        columns={[
          { heading: "Top pairs of", renderCell: getLabel },
          { heading: "Questions", isNumeric: true, renderCell: ({ questions }) => formatPercent(questions) },
          {
            heading: "Distinct reply sentences",
            isNumeric: true,
            renderCell: ({ distinctReplySentences }) => distinctReplySentences,
          },
          {
            heading: "r with topic similarity, all pairs",
            isNumeric: true,
            renderCell: ({ correlation }) => (correlation ? formatSigned(correlation.r, 3) : MISSING_VALUE),
          },
          {
            heading: "p",
            isNumeric: true,
            renderCell: ({ correlation }) => (correlation ? formatPValue(correlation.p) : MISSING_VALUE),
          },
        ]}
      />
      {correlationReason && <SkippedNotice subject="the correlations" reason={correlationReason} />}
      {dimensions.map((dimension) => (
        <>
          <h3>{getLabel(dimension)}</h3>
          <SentencePairTable label={`${getLabel(dimension)}, first pairs`} pairs={selectPreviewPairs(dimension.top)} />
          <Collapsible summary={`All ${dimension.top.length} pairs`}>
            <SentencePairTable label={`${getLabel(dimension)}, all pairs`} pairs={dimension.top} />
          </Collapsible>
        </>
      ))}
    </>
  );
}

function NgramList({ title, ngrams }: { title: string; ngrams: WeightedNgram[] }): VNode {
  return (
    <div>
      <h3>{title}</h3>
      <ol class="ngrams">
        {ngrams.map(({ ngram, weight }) => (
          <li class={weight < 0 ? "negative" : undefined}>
            <bdi>{ngram}</bdi> <small>{formatSigned(weight, 2)}</small>
          </li>
        ))}
      </ol>
    </div>
  );
}

export function NgramSection({ table3, reasons }: StudyResults): VNode {
  if (!table3) return <SkippedNotice subject="Table 3" reason={reasons.table3} />;
  return (
    <>
      <p>
        Table 3: the n-grams with the highest and lowest weights in logistic regression on TF-IDF. They go with the
        outcome, and need not cause it.
      </p>
      <div class="two-columns">
        <NgramList title="For a delta" ngrams={table3.highest} />
        <NgramList title="Against" ngrams={table3.lowest} />
      </div>
    </>
  );
}
