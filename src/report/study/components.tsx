import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  heading: string;
  renderCell(row: Row): ComponentChildren;
  /** Right-aligns the column. Numeric columns must follow the text columns. */
  isNumeric?: boolean;
}

/** On a phone, study.css gives each text cell its own line, and aligns the numeric cells under their headings. */
export function Table<Row>({
  rows,
  columns,
  label,
}: {
  rows: readonly Row[];
  columns: Column<Row>[];
  /** The table's accessible name. */
  label: string;
}): VNode {
  const numericColumnCount = columns.filter(({ isNumeric }) => isNumeric).length;
  const hasOneTextColumn = columns.length - numericColumnCount === 1;
  return (
    <table aria-label={label} style={{ "--numeric-columns": `${numericColumnCount}` }}>
      <thead>
        <tr>
          {columns.map(({ heading, isNumeric }) => (
            <th scope="col" class={isNumeric ? "number" : undefined}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {columns.map(({ heading, renderCell, isNumeric }) => {
              if (isNumeric) return <td class="number">{renderCell(row)}</td>;
              if (hasOneTextColumn) return <th scope="row">{renderCell(row)}</th>;
              return <td data-heading={heading}>{renderCell(row)}</td>;
            })}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function DefinitionList({ entries }: { entries: string[][] }): VNode {
  return (
    <dl>
      {entries.map(([term, definition]) => (
        <>
          <dt>{term}</dt>
          <dd>{definition}</dd>
        </>
      ))}
    </dl>
  );
}

/** Explains why a result is null. */
export function SkippedNotice({ subject, reason }: { subject: string; reason?: string }): VNode {
  return (
    <p class="notice">
      The corpus cannot support {subject}. {reason}
    </p>
  );
}

export function Collapsible({ summary, children }: { summary: string; children: ComponentChildren }): VNode {
  return (
    <details>
      <summary>{summary}</summary>
      {children}
    </details>
  );
}
