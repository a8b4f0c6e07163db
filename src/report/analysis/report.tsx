import type { VNode } from "preact";
import type { Analysis } from "../../analysis/analyze.ts";
import { CHART_STYLE_SHEET, ChartGroup } from "../chart.tsx";
import { renderHtmlPage } from "../html/page.tsx";
import { createForestPlot } from "./forest-plot.ts";
import {
  ASSOCIATION_NOTICE,
  describeGroupSize,
  describeReasons,
  describeSample,
  type EffectGroup,
  type EffectRow,
  formatCorrectedP,
  formatInterval,
  formatOddsRatio,
  groupEffects,
  isSignificant,
  listEffectHeadings,
  READING_GUIDE,
} from "./format.ts";

const TITLE = "Which properties of a reply go with a changed view?";

function EffectTable({ rows, headings, label }: { rows: EffectRow[]; headings: string[]; label: string }): VNode {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {["Feature", ...headings].map((heading) => (
            <th scope="col">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            <th scope="row">
              {row[0].label}
              {row[0].label !== row[0].feature && <code class="muted">{row[0].feature}</code>}
            </th>
            {row.map((effect) => (
              <td class={isSignificant(effect) ? "significant" : undefined}>
                {formatOddsRatio(effect)}
                {isSignificant(effect) && "*"} <span>{formatInterval(effect)}</span>
                {!effect.reason && <small class="muted">p {formatCorrectedP(effect).replace(/^\d/, "= $&")}</small>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function CategorySection(props: { category: string; groups: EffectGroup[]; headings: string[] }): VNode {
  const { category, groups, headings } = props;
  const rowsByGroup = groups.map(({ rowsByCategory }) => rowsByCategory.get(category) ?? []);
  return (
    <section>
      <h2>{category}</h2>
      {groups.map(({ title }, index) => (
        <div class="results">
          <ChartGroup charts={[createForestPlot(title || category, rowsByGroup[index], rowsByGroup.flat())]} />
          <EffectTable rows={rowsByGroup[index]} headings={headings} label={`${category} ${title}`.trim()} />
        </div>
      ))}
      {describeReasons(rowsByGroup.flat(2)).map((text) => (
        <p class="muted">{text}</p>
      ))}
    </section>
  );
}

/** Lists the features that are significant in the last column, by direction, with the strongest first. */
function Findings({ group, heading }: { group: EffectGroup; heading: string }): VNode {
  const effects = [...group.rowsByCategory.values()]
    .flatMap((rows) => rows.flatMap((row) => row.slice(-1)))
    .filter(isSignificant)
    .sort((a, b) => Math.abs(b.logOddsRatio ?? 0) - Math.abs(a.logOddsRatio ?? 0));
  const listEffects = (sign: number): string =>
    effects
      .filter(({ logOddsRatio }) => Math.sign(logOddsRatio ?? 0) === sign)
      .map((effect) => `${effect.label} (${formatOddsRatio(effect)})`)
      .join("; ") || "No feature is significant.";
  return (
    <div class="card findings">
      <h2>{group.title ? `${group.title}: ${describeGroupSize(group)}` : `Significant ${heading} odds ratios`}</h2>
      <p>
        <strong>Higher in winners.</strong> {listEffects(1)}
      </p>
      <p>
        <strong>Lower in winners.</strong> {listEffects(-1)}
      </p>
    </div>
  );
}

/** Renders a self-contained page as a stream of text chunks. */
export function renderAnalysisReport(analysis: Analysis): AsyncGenerator<string> {
  const groups = groupEffects(analysis);
  const headings = listEffectHeadings(analysis);
  const body = (
    <div class="document">
      <h1>{TITLE}</h1>
      <p>{describeSample(analysis)}</p>
      <p>{READING_GUIDE}</p>
      {[ASSOCIATION_NOTICE, ...analysis.warnings].map((text) => (
        <p class="notice">{text}</p>
      ))}
      {groups.map((group) => (
        <Findings group={group} heading={headings[headings.length - 1].toLowerCase()} />
      ))}
      {[...groups[0].rowsByCategory.keys()].map((category) => (
        <CategorySection category={category} groups={groups} headings={headings} />
      ))}
    </div>
  );
  const styleSheets = [CHART_STYLE_SHEET, new URL("analysis.css", import.meta.url)];
  return renderHtmlPage({ title: TITLE, body: [body], styleSheets });
}
