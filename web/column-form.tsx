import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ColumnRole } from "../src/corpus/options.ts";
import type { ColumnMapping } from "./api.ts";

interface RowKind {
  label: string;
  requiredRoles: ColumnRole[];
  optionalRoles: ColumnRole[];
}

const ROW_KINDS: RowKind[] = [
  {
    label: "A post and one reply to it",
    requiredRoles: ["post", "reply"],
    optionalRoles: ["title", "label", "discussion", "id", "author", "holder"],
  },
  {
    label: "One post or one comment of a thread",
    requiredRoles: ["text", "id", "parent"],
    optionalRoles: ["title", "label", "discussion", "author", "time"],
  },
];

const ROLE_LABELS: Record<ColumnRole, string> = {
  post: "Text of the post",
  reply: "Text of the reply",
  text: "Text",
  title: "Title of the post",
  label: "Whether the reply won",
  discussion: "Id of the post",
  id: "Id of the row",
  parent: "Id of what it answers",
  author: "Author",
  holder: "Author of the post",
  time: "Time",
};

interface ColumnSelectProps {
  name: ColumnRole;
  isRequired: boolean;
  columnNames: readonly string[];
  /** Undefined leaves the role to detection, and "" means that no column has it. */
  columnName: string | undefined;
  onChange(columnName: string | undefined): void;
}

function ColumnSelect({ name, isRequired, columnNames, columnName, onChange }: ColumnSelectProps): VNode {
  const choices = isRequired ? columnNames : ["", ...columnNames];
  return (
    <label class="field">
      <span>{ROLE_LABELS[name]}</span>
      <select
        name={name}
        required={isRequired}
        onChange={({ currentTarget }) => onChange(choices[currentTarget.selectedIndex - 1])}
      >
        <option value="">{isRequired ? "Choose a column" : "Detect it"}</option>
        {choices.map((choice) => (
          <option key={choice} selected={choice === columnName}>
            {choice || "There is none"}
          </option>
        ))}
      </select>
    </label>
  );
}

interface ColumnFormProps {
  columnNames: readonly string[];
  /** The mapping of the previous attempt. */
  columns: ColumnMapping;
  onSubmit(columns: ColumnMapping): void;
  onCancel(): void;
}

/** Asks which column of a table has each role. */
export function ColumnForm({ columnNames, columns, onSubmit, onCancel }: ColumnFormProps): VNode {
  const [rowKind, setRowKind] = useState(ROW_KINDS[columns.parent ? 1 : 0]);
  const [mapping, setMapping] = useState(columns);
  const roles = [...rowKind.requiredRoles, ...rowKind.optionalRoles];
  const handleSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    onSubmit(
      Object.fromEntries(roles.filter((role) => mapping[role] !== undefined).map((role) => [role, mapping[role]])),
    );
  };
  return (
    <form class="column-form card" onSubmit={handleSubmit}>
      <h2 tabIndex={-1} data-focus-fallback>
        Which column is which?
      </h2>
      <fieldset>
        <legend>Each row is</legend>
        {ROW_KINDS.map((kind) => (
          <label key={kind.label}>
            <input type="radio" name="row-kind" checked={kind === rowKind} onChange={() => setRowKind(kind)} />{" "}
            {kind.label}
          </label>
        ))}
      </fieldset>
      <div class="fields">
        {roles.map((role) => (
          <ColumnSelect
            key={role}
            name={role}
            isRequired={rowKind.requiredRoles.includes(role)}
            columnNames={columnNames}
            columnName={mapping[role]}
            onChange={(columnName) => setMapping({ ...mapping, [role]: columnName })}
          />
        ))}
      </div>
      <button type="submit" class="primary">
        Open
      </button>{" "}
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </form>
  );
}
