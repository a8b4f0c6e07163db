import type { Analysis } from "../../analysis/analyze.ts";
import { formatParagraph, type Terminal } from "../terminal/style.ts";
import { type Column, formatTable } from "../terminal/table.ts";
import {
  ASSOCIATION_NOTICE,
  describeGroupSize,
  describeReasons,
  describeSample,
  type EffectRow,
  formatCorrectedP,
  formatInterval,
  formatOddsRatio,
  groupEffects,
  isSignificant,
  listEffectHeadings,
  READING_GUIDE,
} from "./format.ts";

/** A feature's effects, or the name of the category that follows. */
type Line = EffectRow | string;

function createEffectColumns(heading: string, index: number): Column<Line>[] {
  const formatEffect = (format: (effect: EffectRow[number]) => string) => (line: Line) =>
    typeof line === "string" ? "" : format(line[index]);
  return [
    { heading, formatCell: formatEffect((effect) => `${formatOddsRatio(effect)} ${formatInterval(effect)}`) },
    {
      heading: "p ",
      align: "right",
      formatCell: formatEffect((effect) => formatCorrectedP(effect) + (isSignificant(effect) ? "*" : " ")),
    },
  ];
}

export function formatAnalysis(analysis: Analysis, terminal: Terminal): string {
  const { bold, dim } = terminal.styles;
  const columns: Column<Line>[] = [
    {
      heading: "Feature",
      formatCell: (line) => (typeof line === "string" ? line : ` ${line[0].feature}`),
      styleCell: (text, line) => (typeof line === "string" ? bold(text) : text),
    },
    ...listEffectHeadings(analysis).flatMap(createEffectColumns),
  ];
  const sections = groupEffects(analysis).map((group) => {
    const { title, rowsByCategory } = group;
    const lines = [...rowsByCategory].flatMap(([category, rows]): Line[] => [category, ...rows]);
    return [
      title && formatParagraph(`${title}: ${describeGroupSize(group)}`, terminal, { style: bold }),
      formatTable(lines, columns, dim),
    ].join("");
  });
  const [introduction, ...notes] = [
    describeSample(analysis),
    ...describeReasons(analysis.effects),
    READING_GUIDE,
    ...analysis.warnings,
    ASSOCIATION_NOTICE,
  ].map((text) => formatParagraph(text, terminal));
  return [introduction, ...sections, ...notes].join("\n");
}
