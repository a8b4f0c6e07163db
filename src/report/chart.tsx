// Renders a chart with its title and legend, either inline in an HTML report or as a standalone SVG file.
import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import type { VNode } from "preact";
import { renderToString } from "preact-render-to-string";
import stringWidth from "string-width";
import { replaceControlCharacters } from "../utils/escape.ts";

/** The colours of a standalone file. Each name is also a CSS variable of theme.css, which inline charts use. */
const FILE_COLORS = { text: "#22211e", muted: "#625e55", blue: "#1d5fa8", amber: "#985000" };

export type ChartColor = keyof typeof FILE_COLORS;
export type Palette = Record<ChartColor, string>;

export interface LegendEntry {
  label: string;
  symbol: keyof typeof LEGEND_SYMBOLS;
  color: ChartColor;
  opacity?: number;
  dashArray?: string;
}

export interface Chart {
  /** One line of at most about 45 characters, so that it fits on a phone. The same limit applies to legend labels. */
  title: string;
  legend: LegendEntry[];
  /** `width` is in CSS pixels. The options must include `height`, and marks must take their colours from `palette`. */
  getPlotOptions(width: number, palette: Palette): Plot.PlotOptions;
}

export const CHART_STYLE_SHEET = new URL("chart.css", import.meta.url);

const THEME_COLORS: Palette = {
  text: "var(--text)",
  muted: "var(--muted)",
  blue: "var(--blue)",
  amber: "var(--amber)",
};
/** Sizes are in CSS pixels. Two wide charts fit side by side in a report, and a narrow one fits on a phone. */
const WIDTHS = { narrow: 330, wide: 420, file: 560 };
const FONT_SIZE = 12;
/** An upper estimate of the mean width of a character, since no font is available to measure text. */
const CHARACTER_WIDTH = 7.75;
/** Plot's estimates of text width are for a narrower font than some systems' default. */
const WIDE_FONT_RATIO = 1.15;
const TITLE_HEIGHT = 22;
const FILE_PADDING = 12;
const MARGINS = { marginTop: 26, marginRight: 16, marginBottom: 40, marginLeft: 56 };
const ROWS = {
  height: 22,
  barHeight: 16,
  stackedLabelOffset: 16,
  stackedHeight: 36,
  marginTop: 6,
  labelGap: 10,
  maxLabelFraction: 0.6,
};
const LEGEND = { rowHeight: 18, labelOffset: 30 };
/** Paths in a box that is 24 wide and vertically centred on 0. */
const LEGEND_SYMBOLS = {
  line: { d: "M0 0H24", isFilled: false },
  bar: { d: "M0-5H24V5H0Z", isFilled: true },
  dot: { d: "M8 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", isFilled: true },
  diamond: { d: "M7 0L12-5L17 0L12 5Z", isFilled: false },
};

/**
 * Returns the options of a plot with one row per label, such as a bar chart or a forest plot. The labels must be
 * distinct. They are to the left of the rows if they fit, and otherwise above them, so that text is never scaled down.
 */
export function createRowLayout(labels: string[], width: number, marks: Plot.Markish[]): Plot.PlotOptions {
  const labelWidth = CHARACTER_WIDTH * Math.max(...labels.map((label) => stringWidth(label))) + ROWS.labelGap;
  const isStacked = labelWidth > ROWS.maxLabelFraction * width;
  const rowHeight = isStacked ? ROWS.stackedHeight : ROWS.height;
  const stackedLabelOptions: Plot.AxisYOptions = {
    textAnchor: "start",
    tickPadding: 0,
    dy: -ROWS.stackedLabelOffset,
    textOverflow: "ellipsis",
    lineWidth: (width - 2 * MARGINS.marginRight) / FONT_SIZE / WIDE_FONT_RATIO,
  };
  return {
    height: ROWS.marginTop + rowHeight * labels.length + MARGINS.marginBottom,
    marginTop: ROWS.marginTop + rowHeight - ROWS.height,
    marginLeft: isStacked ? ROWS.labelGap : labelWidth,
    y: { type: "band", domain: labels, paddingInner: 1 - ROWS.barHeight / rowHeight, paddingOuter: 0.1 },
    marks: [...marks, Plot.axisY({ label: null, tickSize: 0, ...(isStacked && stackedLabelOptions) })],
  };
}

/** Returns the children of the plot's `<svg>`. linkedom escapes all text content, so the markup is safe to insert. */
function renderMarks(options: Plot.PlotOptions, palette: Palette): string {
  const { document } = parseHTML("<!doctype html><html></html>");
  const svg = Plot.plot({ document, ...MARGINS, ...options });
  svg.querySelector("style")?.remove();
  // Plot sets aria-label on <g> elements, which ARIA prohibits.
  for (const group of svg.querySelectorAll("[aria-label]")) group.removeAttribute("aria-label");
  for (const name of ["fill", "stroke"])
    for (const element of svg.querySelectorAll(`[${name}=currentColor]`)) element.setAttribute(name, palette.text);
  return svg.innerHTML;
}

function LegendRow({ entry, y, palette }: { entry: LegendEntry; y: number; palette: Palette }): VNode {
  const { d, isFilled } = LEGEND_SYMBOLS[entry.symbol];
  const color = palette[entry.color];
  return (
    <g transform={`translate(0 ${y})`}>
      <path
        d={d}
        fill={isFilled ? color : "none"}
        stroke={isFilled ? "none" : color}
        stroke-width="2"
        stroke-dasharray={entry.dashArray}
        opacity={entry.opacity}
      />
      <text x={LEGEND.labelOffset} dy="0.32em">
        {entry.label}
      </text>
    </g>
  );
}

function ChartSvg({ chart, variant }: { chart: Chart; variant: keyof typeof WIDTHS }): VNode {
  const isFile = variant === "file";
  const palette = isFile ? FILE_COLORS : THEME_COLORS;
  const padding = isFile ? FILE_PADDING : 0;
  const options = { width: WIDTHS[variant], ...chart.getPlotOptions(WIDTHS[variant], palette) };
  const legendTop = TITLE_HEIGHT + (options.height ?? 0);
  const width = options.width + 2 * padding;
  const height = legendTop + LEGEND.rowHeight * chart.legend.length + 2 * padding;
  return (
    <svg
      xmlns="http://www.w3.org/2000/svg"
      class={`plot ${variant}`}
      width={width}
      height={height}
      viewBox={`0 0 ${width} ${height}`}
      role="img"
      aria-label={chart.title}
      font-family="Helvetica, Arial, sans-serif"
      font-size={FONT_SIZE}
      fill={palette.text}
    >
      {isFile && <rect width={width} height={height} fill="#fff" />}
      <g transform={`translate(${padding} ${padding})`}>
        <text y={FONT_SIZE + 1} font-size={FONT_SIZE + 1} font-weight="bold">
          {chart.title}
        </text>
        <g
          transform={`translate(0 ${TITLE_HEIGHT})`}
          text-anchor="middle"
          dangerouslySetInnerHTML={{ __html: renderMarks(options, palette) }}
        />
        {chart.legend.map((entry, index) => (
          <LegendRow entry={entry} y={legendTop + LEGEND.rowHeight * (index + 0.5)} palette={palette} />
        ))}
      </g>
    </svg>
  );
}

/** Renders charts side by side where they fit. Reports have no script, so `CHART_STYLE_SHEET` selects each layout. */
export function ChartGroup({ charts }: { charts: (Chart | undefined)[] }): VNode {
  return (
    <div class="chart-group">
      {charts.map(
        (chart) => chart && [<ChartSvg chart={chart} variant="wide" />, <ChartSvg chart={chart} variant="narrow" />],
      )}
    </div>
  );
}

/** Returns an SVG document that uses no CSS, so that drawing programs and LaTeX converters render it correctly. */
export function renderChartFile(chart: Chart): string {
  const markup = replaceControlCharacters(renderToString(<ChartSvg chart={chart} variant="file" />));
  // XML also prohibits these two noncharacters.
  return `<?xml version="1.0" encoding="UTF-8"?>\n${markup.replace(/[\ufffe\uffff]/g, "\ufffd")}\n`;
}
