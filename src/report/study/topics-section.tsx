import type { VNode } from "preact";
import type { Split, StudyResults } from "../../study/results.ts";
import { MIN_DISCUSSIONS_TO_RANK } from "../../study/topics.ts";
import { ChartGroup } from "../chart.tsx";
import { createDeltaRatioChart, createTopicSizeChart } from "./charts.ts";
import { Collapsible, type Column, SkippedNotice, Table } from "./components.tsx";
import {
  buildTable1Rows,
  COUNT_COLUMNS,
  formatDeltaRatio,
  formatInteger,
  type Table1Counts,
  type Table1Row,
} from "./format.ts";

const PAPER_TABLE_1: Record<Split, Table1Counts> = {
  train: { discussions: 4357, pairs: 42_710, positives: 1890 },
  validation: { discussions: 474, pairs: 5153, positives: 232 },
  inDomain: { discussions: 638, pairs: 7356, positives: 509 },
  crossDomain: { discussions: 1548, pairs: 18_909, positives: 1097 },
};

const TABLE_1_COLUMNS: Column<Table1Row>[] = [
  { heading: "Part", renderCell: ({ name }) => name },
  ...COUNT_COLUMNS.map(
    ({ field, heading }): Column<Table1Row> => ({
      heading,
      isNumeric: true,
      renderCell: (row) => (
        <>
          {formatInteger(row[field])}
          {row.split && <div class="muted detail">paper: {formatInteger(PAPER_TABLE_1[row.split][field])}</div>}
        </>
      ),
    }),
  ),
];

/** Figure 1 and Table 1. */
export function TopicsSection(results: StudyResults): VNode {
  const { topics, split: periodSplit, reasons } = results;
  return (
    <>
      <h3>Figure 1: discussions by topic</h3>
      {topics ? (
        <>
          <p>
            Each topic is named by its most probable words. The topics are ranked by their mean delta ratio, except that
            those with fewer than {MIN_DISCUSSIONS_TO_RANK} labelled discussions in the training period come last.
          </p>
          <ChartGroup charts={[createTopicSizeChart(topics), createDeltaRatioChart(topics)]} />
          <Collapsible summary="Each topic's words and figures">
            <Table
              label="Topics"
              rows={topics}
              columns={[
                { heading: "Topic", renderCell: ({ topic, words }) => `${topic}. ${words.join(", ")}` },
                { heading: "Training period", isNumeric: true, renderCell: ({ training }) => formatInteger(training) },
                { heading: "Test period", isNumeric: true, renderCell: ({ test }) => formatInteger(test) },
                { heading: "Delta ratio", isNumeric: true, renderCell: formatDeltaRatio },
              ]}
            />
          </Collapsible>
        </>
      ) : (
        <SkippedNotice subject="topics" reason={`${reasons.topics} Every discussion counts as in-domain.`} />
      )}
      <h3>Table 1: the splits</h3>
      <p>
        {periodSplit.description} The train and validation splits are from the training period, and the in-domain and
        cross-domain splits are from the test period. A pair is a post and one labelled reply, and a positive is a pair
        whose reply won.
      </p>
      <Table label="Table 1" rows={buildTable1Rows(results)} columns={TABLE_1_COLUMNS} />
    </>
  );
}
