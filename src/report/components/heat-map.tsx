import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { PostSentence } from "../../model/results.ts";
import { formatCount, formatPercent } from "../format.ts";
import { getMaxVulnerability, type HeatMap, type ReplyView } from "../view.ts";
import { Dialog } from "./dialog.tsx";

/** The change in the row and in the column. */
const STEP_BY_KEY: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

type CellPosition = [rowIndex: number, columnIndex: number];

interface HeatMapProps {
  postSentences: readonly PostSentence[];
  reply: ReplyView;
  heatMap: HeatMap;
}

function getCellPosition({ target }: Event): CellPosition | undefined {
  return (target as HTMLElement).dataset.cell?.split(",").map(Number) as CellPosition | undefined;
}

function focusAdjacentCell(event: KeyboardEvent): void {
  const [position, step] = [getCellPosition(event), STEP_BY_KEY[event.key]];
  if (!position || !step) return;
  event.preventDefault();
  const selector = `[data-cell="${position[0] + step[0]},${position[1] + step[1]}"]`;
  const cell = (event.currentTarget as Element).querySelector<HTMLElement>(selector);
  cell?.focus({ preventScroll: true });
  // Unlike `focus`, this honours the scroll padding that keeps the cell clear of the sticky headers.
  cell?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function HeatMapTable({
  postSentences,
  reply,
  heatMap,
  onActivate,
}: HeatMapProps & { onActivate(position: CellPosition): void }): VNode {
  const { rows, columns, cells } = heatMap;
  const activateCell = (event: Event): void => {
    const position = getCellPosition(event);
    if (position) onActivate(position);
  };
  return (
    <table onPointerMove={activateCell} onFocusIn={activateCell} onKeyDown={focusAdjacentCell}>
      <thead>
        <tr>
          <th scope="col">The post's sentence</th>
          {getMaxVulnerability(postSentences) > 0 && (
            <th scope="col">
              <abbr title="Vulnerability">Vuln.</abbr>
            </th>
          )}
          {columns.map((j) => (
            <th key={j} scope="col" title={reply.sentences[j].text}>
              {j + 1}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((i, rowIndex) => {
          const { text, vulnerability } = postSentences[i];
          return (
            <tr key={i}>
              <th scope="row" title={text}>
                <span>{text}</span>
              </th>
              {vulnerability !== null && <td class="vulnerability">{formatPercent(vulnerability)}</td>}
              {cells[rowIndex].map((value, columnIndex) => (
                <td
                  key={columnIndex}
                  class="cell"
                  style={{ "--intensity": value / 100 }}
                  data-cell={`${rowIndex},${columnIndex}`}
                  tabIndex={rowIndex + columnIndex === 0 ? 0 : -1}
                >
                  {value}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function HeatMapDialog({ postSentences, reply, heatMap, onClose }: HeatMapProps & { onClose(): void }): VNode {
  const [position, setPosition] = useState<CellPosition>();
  // Memoized, because the table has up to 10,000 cells and does not depend on `position`.
  const table = useMemo(
    () => <HeatMapTable postSentences={postSentences} reply={reply} heatMap={heatMap} onActivate={setPosition} />,
    [postSentences, reply, heatMap],
  );
  const { rows, columns, cells } = heatMap;
  const omittedCount = postSentences.length - rows.length + reply.sentences.length - columns.length;
  return (
    <Dialog heading={`How ${reply.comment} meets the post`} className="heat-map" onClose={onClose}>
      <p class="help-text">
        How strongly each sentence of the reply (numbered) answers each sentence of the post, from 0 to 100.
        {omittedCount > 0 && ` Left out: the ${formatCount(omittedCount, "sentence")} with the weakest links.`}
      </p>
      <div class="scroll-container">{table}</div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be focusable for keyboard users */}
      <section class="cell-details" aria-label="Sentences of the cell" aria-live="polite" tabIndex={0}>
        {position ? (
          <dl>
            <dt>The post</dt>
            <dd>{postSentences[rows[position[0]]].text}</dd>
            <dt>
              Sentence {columns[position[1]] + 1} of the reply, at {cells[position[0]][position[1]]}
            </dt>
            <dd>{reply.sentences[columns[position[1]]].text}</dd>
          </dl>
        ) : (
          <p class="muted">Point at a cell, tap it or move to it with the arrow keys to read its two sentences.</p>
        )}
      </section>
    </Dialog>
  );
}

/** Opens the heat map in a modal dialog. The dialog is rendered only while it is open. */
export function HeatMapButton({ postSentences, reply, heatMap }: HeatMapProps): VNode {
  // A snapshot, because a response that arrives while the dialog is open could have other rows and columns.
  const [snapshot, setSnapshot] = useState<HeatMapProps>();
  return (
    <>
      <button type="button" class="text-button" onClick={() => setSnapshot({ postSentences, reply, heatMap })}>
        Heat map
      </button>
      {snapshot && <HeatMapDialog {...snapshot} onClose={() => setSnapshot(undefined)} />}
    </>
  );
}
