import type { VNode } from "preact";
import type { StudyResults } from "../../study/results.ts";
import { ANALYZED_ROW_ID, DEFAULT_ROW_ID, LENGTH_ROW_ID, TFIDF_ROW_ID } from "../../study/search-space.ts";
import { CHART_STYLE_SHEET } from "../chart.tsx";
import { formatCount } from "../format.ts";
import { renderHtmlPage } from "../html/page.tsx";
import { InteractionSection, NgramSection, VulnerabilitySection } from "./analysis-sections.tsx";
import { DefinitionList } from "./components.tsx";
import { formatAucInterval, formatInteger, formatPaperAuc, formatPoints, formatRowLabel } from "./format.ts";
import { TermsSection } from "./glossary.tsx";
import { PredictionSection } from "./prediction-section.tsx";
import { TopicsSection } from "./topics-section.tsx";

const OVERVIEW_ROW_IDS = [LENGTH_ROW_ID, TFIDF_ROW_ID, ANALYZED_ROW_ID, DEFAULT_ROW_ID];

function DifferencesSection({ differences }: StudyResults): VNode {
  return (
    <ul>
      {differences.map((difference) => (
        <li>{difference}</li>
      ))}
    </ul>
  );
}

function formatRecord(record: object): string {
  return Object.entries(record)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${typeof value === "number" ? formatInteger(value) : value}`)
    .join("; ");
}

function ProvenanceSection({ corpus, settings, versions }: StudyResults): VNode {
  const { topics, sentenceTopics, ...otherSettings } = settings;
  const { discussions, comments } = corpus.kept;
  const entries = [
    ...corpus.inputs.map(({ name, sha256 }) => [name, `SHA-256 ${sha256}`]),
    [
      "Read",
      `${formatCount(discussions, "discussion")} with ${formatCount(comments, "comment")}. Table 1 shows how each discussion was used.`,
    ],
    ["Dropped while reading", formatRecord(corpus.dropped)],
    ["Settings", formatRecord(otherSettings)],
    ["LDA of discussions", formatRecord(topics)],
    ["LDA of posts and comments", formatRecord(sentenceTopics)],
    ["Versions", formatRecord(versions)],
  ];
  return <DefinitionList entries={entries.filter(([, description]) => description)} />;
}

const SECTIONS = [
  { id: "terms", title: "Terms", Section: TermsSection },
  { id: "data", title: "Topics and splits", Section: TopicsSection },
  { id: "rq1", title: "RQ1: predicting a change of view", Section: PredictionSection },
  { id: "rq2", title: "RQ2: vulnerable sentences", Section: VulnerabilitySection },
  { id: "rq3", title: "RQ3: kinds of interaction", Section: InteractionSection },
  { id: "ngrams", title: "Wording", Section: NgramSection },
  { id: "differences", title: "How this run differs from the paper", Section: DifferencesSection },
  { id: "provenance", title: "Data, settings and versions", Section: ProvenanceSection },
];

function Overview({ corpus, settings, table2, split }: StudyResults): VNode {
  const counts = corpus.kept;
  return (
    <header>
      <h1>What changes views in {corpus.inputs.map(({ name }) => name).join(", ")}</h1>
      <p>
        The study of <cite>Attentive Interaction Model: Modeling Changes in View in Argumentation</cite> (Jo et al.,
        NAACL 2018), run on {formatCount(counts.discussions, "discussion")} with{" "}
        {formatCount(counts.labelled, "labelled reply", "labelled replies")} and {formatCount(counts.deltas, "delta")}.{" "}
        {split.description} The paper's figures come from its own corpus and splits, and are here for orientation.
      </p>
      {settings.quick && (
        <p class="notice">
          This is a quick run: one setting a row, few epochs and a short topic model. A full run may give other figures.
        </p>
      )}
      {table2.some((row) => row.inDomain) && (
        <p class="muted">
          In-domain AUC, with 95% intervals: how often each model ranks a winning reply above a losing one, where 50 is
          chance. <a href="#models">Models and inputs</a> explains the names.
        </p>
      )}
      <div class="overview-cards">
        {OVERVIEW_ROW_IDS.flatMap((id) => table2.filter((row) => row.id === id)).map(
          (row) =>
            row.inDomain && (
              <div class="card">
                <span>{formatRowLabel(row)}</span>
                <strong>{formatPoints(row.inDomain.auc)}</strong>
                <span class="muted">{formatAucInterval(row.inDomain)}</span>
                {row.paper && <span class="muted">paper: {formatPaperAuc(row, "inDomain")}</span>}
              </div>
            ),
        )}
      </div>
      <nav aria-label="Sections">
        {SECTIONS.map(({ id, title }) => (
          <a href={`#${id}`}>{title}</a>
        ))}
      </nav>
    </header>
  );
}

/** Renders `report.html`, a self-contained page, as a stream of text chunks. */
export function renderStudyReport(results: StudyResults): AsyncGenerator<string> {
  const body = (
    <div class="document">
      <Overview {...results} />
      {SECTIONS.map(({ id, title, Section }) => (
        <section id={id}>
          <h2>{title}</h2>
          <Section {...results} />
        </section>
      ))}
    </div>
  );
  return renderHtmlPage({
    title: "viewshift study",
    body: [body],
    styleSheets: [CHART_STYLE_SHEET, new URL("study.css", import.meta.url)],
  });
}
