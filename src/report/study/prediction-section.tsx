import type { VNode } from "preact";
import { standardDeviation } from "../../stats/descriptive.ts";
import {
  DOMAINS,
  type Domain,
  type StudyResults,
  type Table2Cell,
  type Table2Row,
  type Trial,
} from "../../study/results.ts";
import { ChartGroup } from "../chart.tsx";
import { formatPointChange } from "../format.ts";
import { createAucChart, createRocChart, createTrainingChart } from "./charts.ts";
import { Collapsible, type Column, SkippedNotice, Table } from "./components.tsx";
import {
  formatAucInterval,
  formatPaperAuc,
  formatPoints,
  formatPValue,
  formatRowLabel,
  getEmptyCellReasons,
  getSignificanceMarker,
  MISSING_VALUE,
  SIGNIFICANCE_LEGEND,
  SPLIT_NAMES,
} from "./format.ts";
import { ModelTerms } from "./glossary.tsx";

const LABEL_COLUMN: Column<Table2Row> = { heading: "Model", renderCell: formatRowLabel };

function formatOptional(value: number | null | undefined, formatValue: (value: number) => string): string {
  return typeof value === "number" ? formatValue(value) : MISSING_VALUE;
}

function formatTrialSettings({ settings }: Trial): string {
  return Object.entries(settings)
    .map((entry) => entry.join(" "))
    .join(", ");
}

function AucCell({ cell, isBest }: { cell: Table2Cell; isBest: boolean }): VNode {
  const deviationText = cell.bySeed.length > 1 && `± ${formatPoints(standardDeviation(cell.bySeed))}`;
  return (
    <>
      <span class={isBest ? "best" : undefined}>{formatPoints(cell.auc)}</span>
      <span class="significance-marker">{getSignificanceMarker(cell)}</span>
      {deviationText && <div class="muted detail">{deviationText}</div>}
      <div class="muted detail">{formatAucInterval(cell)}</div>
    </>
  );
}

function Table2({ rows }: { rows: Table2Row[] }): VNode {
  const domainColumns = DOMAINS.flatMap((domain): Column<Table2Row>[] => {
    const maxAuc = Math.max(...rows.map((row) => row[domain]?.auc ?? 0));
    return [
      {
        heading: SPLIT_NAMES[domain],
        isNumeric: true,
        renderCell: ({ [domain]: cell }) =>
          cell ? <AucCell cell={cell} isBest={cell.auc === maxAuc} /> : MISSING_VALUE,
      },
      {
        heading: "Paper",
        isNumeric: true,
        renderCell: (row) => <span class="muted">{formatPaperAuc(row, domain)}</span>,
      },
    ];
  });
  return <Table label="Table 2" rows={rows} columns={[LABEL_COLUMN, ...domainColumns]} />;
}

function ComparisonTable({ rows, domain }: { rows: Table2Row[]; domain: Domain }): VNode {
  return (
    <Table
      label={`${SPLIT_NAMES[domain]} comparisons`}
      rows={rows.filter((row) => row[domain]?.againstTfidf)}
      columns={[
        LABEL_COLUMN,
        {
          heading: `${SPLIT_NAMES[domain]} AUC difference`,
          isNumeric: true,
          renderCell: (row) => formatOptional(row[domain]?.againstTfidf?.difference, formatPointChange),
        },
        {
          heading: "DeLong p",
          isNumeric: true,
          renderCell: (row) => formatOptional(row[domain]?.delong?.p, formatPValue),
        },
        {
          heading: "Resampled p",
          isNumeric: true,
          renderCell: (row) => formatOptional(row[domain]?.againstTfidf?.p, formatPValue),
        },
      ]}
    />
  );
}

function SearchTable({ rows }: { rows: Table2Row[] }): VNode {
  return (
    <Table
      label="Chosen settings"
      rows={rows.flatMap((row) => row.chosen.map((trial) => ({ row, trial })))}
      columns={[
        { ...LABEL_COLUMN, renderCell: ({ row }) => formatRowLabel(row) },
        { heading: "Chosen", renderCell: ({ trial }) => formatTrialSettings(trial) || "the defaults" },
        { heading: "Seed", isNumeric: true, renderCell: ({ trial }) => trial.seed },
        {
          heading: "Tried",
          isNumeric: true,
          renderCell: ({ row, trial }) => row.search.filter(({ seed }) => seed === trial.seed).length,
        },
        { heading: "Validation AUC", isNumeric: true, renderCell: ({ trial }) => formatPoints(trial.validationAuc) },
      ]}
    />
  );
}

/** RQ1: Table 2, the ROC curves and the training curves. */
export function PredictionSection({ table2, settings }: StudyResults): VNode {
  const cells = table2.flatMap((row) => DOMAINS.flatMap((domain) => row[domain] ?? []));
  const comparedDomains = DOMAINS.filter((domain) => table2.some((row) => row[domain]?.againstTfidf));
  const trainingCharts = table2.flatMap((row) => [
    createTrainingChart(row, "validationAuc"),
    createTrainingChart(row, "loss"),
  ]);
  return (
    <>
      <h3>Table 2: AUC on the test discussions</h3>
      <Table2 rows={table2} />
      {cells.length > 0 && (
        <p class="muted">
          The range under each AUC is its 95% interval, from resampling whole discussions. The highest AUC of a column
          is bold.{" "}
          {cells.some(({ bySeed }) => bySeed.length > 1) &&
            `± is the standard deviation over ${settings.seeds.length} seeds. `}
          {cells.some(getSignificanceMarker) && SIGNIFICANCE_LEGEND}
        </p>
      )}
      {getEmptyCellReasons(table2).map((reason) => (
        <SkippedNotice subject="the empty cells" reason={reason} />
      ))}
      <h3 id="models">Models and inputs</h3>
      <ModelTerms />
      {cells.length > 0 && (
        <>
          <h3>AUCs and ROC curves</h3>
          <ChartGroup charts={DOMAINS.map((domain) => createAucChart(table2, domain))} />
          <p>
            An ROC curve shows, for every score threshold, the share of winners above it (true positives) against the
            share of losers above it (false positives).{" "}
            {settings.seeds.length > 1 && "A network's curve is that of the first seed."}
          </p>
          <ChartGroup charts={DOMAINS.map((domain) => createRocChart(table2, domain))} />
        </>
      )}
      {comparedDomains.length > 0 && (
        <Collapsible summary="Each row against logistic regression on TF-IDF">
          <p>
            DeLong's test takes replies to be independent, and uses only the first seed. The resampled test draws whole
            discussions, and is the safer one.
          </p>
          {comparedDomains.map((domain) => (
            <ComparisonTable rows={table2} domain={domain} />
          ))}
        </Collapsible>
      )}
      {trainingCharts.some(Boolean) && (
        <>
          <Collapsible summary="The training curves of each network">
            <ChartGroup charts={trainingCharts} />
          </Collapsible>
          <Collapsible summary="The settings that each row's search chose">
            <SearchTable rows={table2} />
          </Collapsible>
        </>
      )}
    </>
  );
}
