// The study's tables as plain text, for the terminal.
import { DOMAINS, type StudyResults, type Table2Row } from "../../study/results.ts";
import type { TopicAnalysis } from "../../study/topics.ts";
import { type Column, formatTable } from "../terminal/table.ts";
import {
  buildTable1Rows,
  COUNT_COLUMNS,
  formatAucInterval,
  formatDeltaRatio,
  formatInteger,
  formatPaperAuc,
  formatPoints,
  getEmptyCellReasons,
  getSignificanceMarker,
  MISSING_VALUE,
  SIGNIFICANCE_LEGEND,
  SPLIT_NAMES,
  type Table1Row,
} from "./format.ts";

const DISPLAYED_WORD_COUNT = 6;

/** Formats the data of Figure 1, followed by Table 1. */
export function formatTopicTables(analysis: TopicAnalysis): string {
  const topicTable = formatTable(analysis.topics ?? [], [
    { heading: "Topic", formatCell: ({ topic }) => `${topic}`, align: "right" },
    { heading: "Δ ratio", formatCell: formatDeltaRatio, align: "right" },
    { heading: "Training", formatCell: ({ training }) => formatInteger(training), align: "right" },
    { heading: "Test", formatCell: ({ test }) => formatInteger(test), align: "right" },
    { heading: "Domain", formatCell: ({ inDomain, deltaRatio }) => (inDomain ? (deltaRatio ? "in" : "") : "cross") },
    { heading: "Words", formatCell: ({ words }) => words.slice(0, DISPLAYED_WORD_COUNT).join(" ") },
  ]);
  const splitTable = formatTable(buildTable1Rows(analysis), [
    { heading: "Part", formatCell: ({ name }) => name },
    ...COUNT_COLUMNS.map(
      ({ field, heading }): Column<Table1Row> => ({
        heading,
        formatCell: (row) => formatInteger(row[field]),
        align: "right",
      }),
    ),
  ]);
  return `${topicTable}\n${splitTable}`;
}

export function formatTable2({ table2 }: StudyResults): string {
  const aucColumns = DOMAINS.flatMap((domain): Column<Table2Row>[] => [
    {
      heading: SPLIT_NAMES[domain],
      formatCell: ({ [domain]: result }) =>
        result
          ? `${formatPoints(result.auc)}${getSignificanceMarker(result) || " "} (${formatAucInterval(result)})`
          : MISSING_VALUE,
    },
    { heading: "Paper", formatCell: (row) => formatPaperAuc(row, domain), align: "right" },
  ]);
  const aucTable = formatTable(table2, [
    { heading: "Model", formatCell: ({ model }) => model },
    { heading: "Inputs", formatCell: ({ inputs }) => inputs },
    ...aucColumns,
  ]);
  const footnotes = [
    `AUC, with 95% intervals. ${SIGNIFICANCE_LEGEND}`,
    ...getEmptyCellReasons(table2).map((reason) => `${MISSING_VALUE} ${reason}`),
  ];
  return `${aucTable}\n${footnotes.join("\n")}\n`;
}
