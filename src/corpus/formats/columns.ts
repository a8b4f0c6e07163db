// Decides which column of a table has which role.
import { normalizeText } from "../../text/normalization.ts";
import type { ViewshiftError } from "../../utils/errors.ts";
import { ColumnMappingError, PlainTextError } from "../errors.ts";
import { type Fields, stripIdPrefix } from "../fields.ts";
import { COLUMN_ROLES, type ReadOptions } from "../options.ts";
import { EXPORTERS, ORDERED_ALIASES, PARENT_ALIAS_PATTERN, TIERED_ALIASES } from "./field-names.ts";
import { getNativeColumns } from "./native-table.ts";
import type { ColumnMapping, Role, TableLayout } from "./table-layout.ts";

const MAX_DISPLAYED_COLUMN_COUNT = 20;
const MAX_DISPLAYED_NAME_LENGTH = 30;

function normalizeColumnName(name: string): string {
  return normalizeText(name, "NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

function findColumn(columnNames: readonly string[], requestedName: string): string | undefined {
  if (columnNames.includes(requestedName)) return requestedName;
  return columnNames.find((name) => name && normalizeColumnName(name) === normalizeColumnName(requestedName));
}

const quoteName = (name: string): string => `"${name.slice(0, MAX_DISPLAYED_NAME_LENGTH)}"`;

/** Whether `name` is an alias of a role that holds a text. */
export function isTextColumn(name: string): boolean {
  const { post, reply, text } = TIERED_ALIASES;
  return [post, reply, text].flat(2).includes(normalizeColumnName(name));
}

/** The columns that may have a role, and their tier in `TIERED_ALIASES`. */
interface Candidates {
  names: string[];
  /** 0 for an unambiguous name, and for a column that is already assigned. */
  tier: number;
}

/** Assigns roles to columns. A column has at most one role, and a role that is already assigned never changes. */
class ColumnMatcher {
  readonly columns: ColumnMapping = {};
  readonly #fileName: string;
  readonly #columnNames: readonly string[];
  /** The columns without a role, by normalized name. */
  readonly #unassignedNames: Map<string, string[]>;

  constructor(fileName: string, columnNames: readonly string[]) {
    this.#fileName = fileName;
    this.#columnNames = columnNames;
    // Sorting by length puts "id" before "_id".
    const uniqueNames = [...new Set(columnNames)].sort((a, b) => a.length - b.length);
    this.#unassignedNames = Map.groupBy(uniqueNames, normalizeColumnName);
  }

  /** The name "" leaves `role` without a column. */
  assignRole(role: Role, name: string | undefined): void {
    if (name === undefined || role in this.columns) return;
    this.columns[role] = name || undefined;
    this.excludeColumn(name);
  }

  excludeColumn(name: string): void {
    this.#unassignedNames.delete(normalizeColumnName(name));
  }

  findUnassignedColumns(aliases: readonly string[]): string[] {
    return aliases.flatMap((alias) => this.#unassignedNames.get(alias) ?? []);
  }

  findCandidates(role: keyof typeof TIERED_ALIASES): Candidates {
    if (role in this.columns) return { names: [this.columns[role] ?? []].flat(), tier: 0 };
    const tiers = TIERED_ALIASES[role].map((aliases, tier) => ({ names: this.findUnassignedColumns(aliases), tier }));
    return tiers.find(({ names }) => names.length > 0) ?? { names: [], tier: tiers.length };
  }

  /** Returns the only name in `candidateNames`, if any. Throws if there are several. */
  selectUniqueColumn(description: string, candidateNames: string[]): string | undefined {
    if (candidateNames.length <= 1) return candidateNames[0];
    const nameList = new Intl.ListFormat("en").format(candidateNames.map(quoteName));
    throw new ColumnMappingError(
      `${this.#fileName} is ambiguous: each of the columns ${nameList} could be the ${description}.`,
      this.#columnNames,
    );
  }

  assignOrderedRoles(): void {
    for (const [role, aliases] of Object.entries(ORDERED_ALIASES)) {
      if (!(role in this.columns)) this.assignRole(role as Role, this.findUnassignedColumns(aliases)[0]);
    }
    if (!("parent" in this.columns)) {
      const aliases = [...this.#unassignedNames.keys()].filter((name) => PARENT_ALIAS_PATTERN.test(name));
      this.assignRole("parent", this.selectUniqueColumn("parent", this.findUnassignedColumns(aliases)));
    }
    const { columns } = this;
    const matchesColumnName = (role: Role, pattern: RegExp): boolean =>
      pattern.test(normalizeColumnName(columns[role] ?? ""));
    // If the table has a "comment_author" column, its "author" column names the post's author.
    if (matchesColumnName("author", /^(?:comment|reply)/))
      this.assignRole("holder", this.findUnassignedColumns(["author"])[0]);
    // In forum exports that have a thread id column, "post_id" is the id of each message.
    const [threadColumn] = this.findUnassignedColumns(ORDERED_ALIASES.discussion);
    if (!columns.id && columns.parent && threadColumn && matchesColumnName("discussion", /^postid$/)) {
      [columns.id, columns.discussion] = [columns.discussion, threadColumn];
    }
  }
}

/** Chooses the text columns of message rows. The rows of a join with the posts also have a `post` column. */
function chooseMessageTexts(matcher: ColumnMatcher, isTextAssigned: boolean): ColumnMapping {
  // In PRAW's comments, "submission" is the post's id.
  const [submissionColumn] = matcher.findUnassignedColumns(["submission"]);
  matcher.assignRole("discussion", submissionColumn);
  if (submissionColumn) matcher.excludeColumn(submissionColumn);
  const [post, reply, text] = (["post", "reply", "text"] as const).map((role) => matcher.findCandidates(role));
  if (reply.tier === 0 && reply.names.length > 0 && !isTextAssigned) {
    return {
      text: matcher.selectUniqueColumn("text of a comment", reply.names),
      post: matcher.selectUniqueColumn("post", post.tier === 0 ? post.names : [...post.names, ...text.names]),
    };
  }
  // An "op" column is ambiguous: it may hold the post's text, its author's name or a boolean.
  const isPostAmbiguous = post.names.some((name) => normalizeColumnName(name) === "op") && post.tier > 0;
  const conflictingNames = isTextAssigned
    ? []
    : [...reply.names, ...(isPostAmbiguous && text.names[0] ? post.names : [])];
  return {
    text: matcher.selectUniqueColumn("text of a message", [...text.names, ...conflictingNames]),
    post: isPostAmbiguous && isTextAssigned ? undefined : matcher.selectUniqueColumn("post", post.names),
  };
}

/** Chooses the text columns of example rows. A `text` column has whichever role no other column has. */
function chooseExampleTexts(matcher: ColumnMatcher): ColumnMapping {
  const [post, reply, text] = (["post", "reply", "text"] as const).map((role) => matcher.findCandidates(role));
  const hasReply = reply.names.length > 0;
  const addText = ({ names, tier }: Candidates): string[] => (tier === 0 ? names : [...names, ...text.names]);
  const isTextPost = hasReply && (post.tier > 0 || post.names.length === 0);
  return {
    post: matcher.selectUniqueColumn("post", isTextPost ? addText(post) : post.names),
    reply: matcher.selectUniqueColumn("reply", isTextPost || reply.tier === 0 ? reply.names : addText(reply)),
  };
}

function detectRowKind(matcher: ColumnMatcher): "example" | "message" | undefined {
  const [post, reply, text] = (["post", "reply", "text"] as const).map((role) => matcher.findCandidates(role).names[0]);
  const { title, id, parent, discussion, label } = matcher.columns;
  if (id && parent && (text ?? reply)) return "message";
  if ((reply && (post ?? text ?? title)) || (text && (post ?? (label && title)))) return "example";
  // The table has only posts or only direct replies, and another file has the rest of each thread.
  const hasPosts = title && (id ?? discussion) && (post ?? text);
  return hasPosts || (!title && id && discussion && (text ?? reply)) ? "message" : undefined;
}

/**
 * Maps roles by `options.columns` first, by a known exporter second and by alias third. Returns undefined if
 * `columnNames` lacks a requested column, or the columns that every kind of row requires.
 *
 * @throws {ColumnMappingError} If two columns are equally likely to have one role.
 */
export function detectLayout(
  fileName: string,
  columnNames: readonly string[],
  options: ReadOptions,
): TableLayout | undefined {
  const matcher = new ColumnMatcher(fileName, columnNames);
  for (const role of COLUMN_ROLES) {
    const requestedName = options.columns?.[role];
    const name = requestedName && findColumn(columnNames, requestedName);
    if (requestedName && !name) return undefined;
    matcher.assignRole(role, name);
  }
  const nativeColumns = getNativeColumns(columnNames);
  if (nativeColumns) return { rowKind: "native", columns: { ...nativeColumns, ...matcher.columns }, columnNames };

  const exporter = EXPORTERS.find(({ signature }) => signature.every((name) => columnNames.includes(name)));
  for (const [role, name] of Object.entries(exporter?.columns ?? {})) {
    if (columnNames.includes(name)) matcher.assignRole(role as Role, name);
  }
  const isTextAssigned = "text" in matcher.columns;
  matcher.assignOrderedRoles();
  matcher.assignRole("label", matcher.selectUniqueColumn("label", matcher.findCandidates("label").names));
  const rowKind = exporter ? "message" : detectRowKind(matcher);
  if (!rowKind) return undefined;
  const { parent = "" } = matcher.columns;
  if (rowKind === "example" && /id$/i.test(parent)) {
    const message = `${fileName} has the parent column ${quoteName(parent)}, but no column of ids can be detected.`;
    throw new ColumnMappingError(message, columnNames);
  }
  const texts = rowKind === "message" ? chooseMessageTexts(matcher, isTextAssigned) : chooseExampleTexts(matcher);
  const unusedRoles =
    rowKind === "message" ? ["reply"] : ["text", "parent", "permalink", "kind", "submitter", "postTime"];
  const assignments = Object.entries({ ...matcher.columns, ...texts });
  const columns = Object.fromEntries(assignments.filter(([role, name]) => name && !unusedRoles.includes(role)));
  return { rowKind, columns, columnNames, hasPathIds: exporter?.hasPathIds };
}

/** Explains why `detectLayout` found no layout. */
export function createLayoutError(
  fileName: string,
  columnNames: readonly string[],
  { columns = {} }: ReadOptions,
): ViewshiftError {
  const columnList = columnNames.filter(Boolean).slice(0, MAX_DISPLAYED_COLUMN_COUNT).map(quoteName).join(", ");
  const missingName = Object.values(columns).find((name) => name && !findColumn(columnNames, name));
  if (!missingName && columnNames.length < 2) {
    return new PlainTextError(`${fileName} is neither JSON nor a table with a header.`);
  }
  const message = missingName
    ? `has no column "${missingName}". Its columns are ${columnList}`
    : `has the columns ${columnList}, and the post and reply columns cannot be detected among them`;
  return new ColumnMappingError(`${fileName} ${message}.`, columnNames);
}

/** Returns the roles that users can assign, such as `post="Claim", reply="Answer"`. */
export function formatColumnMapping({ columns }: TableLayout): string {
  return COLUMN_ROLES.flatMap((role) => (columns[role] ? `${role}=${quoteName(columns[role])}` : [])).join(", ");
}

function toIdText(value: unknown): string {
  return value == null || typeof value === "object" ? "" : stripIdPrefix(String(value)).replace(/\.0$/, "");
}

/**
 * Throws if `layout` has no parent column but a column without a role refers to the ids of other rows, because
 * ignoring that column would turn every comment into a direct reply.
 */
export function assertNoUnmappedParent(fileName: string, layout: TableLayout, rows: readonly Fields[]): void {
  const { columns, columnNames } = layout;
  const { id: idColumn, discussion: discussionColumn = "" } = columns;
  if (!idColumn || columns.parent || layout.hasPathIds) return;
  const mappedNames = Object.values(columns);
  const parentColumn = columnNames.find((name) => {
    if (!name || mappedNames.includes(name)) return false;
    const earlierIds = new Set<string>();
    let replyCount = 0;
    for (const row of rows) {
      const value = toIdText(row[name]);
      if (earlierIds.has(value)) replyCount++;
      else if (value && value !== toIdText(row[discussionColumn]) && !String(row[name]).startsWith("t3_")) return false;
      earlierIds.add(toIdText(row[idColumn])).delete("");
    }
    return replyCount > 0;
  });
  if (!parentColumn) return;
  throw new ColumnMappingError(
    `${fileName} is ambiguous: the column ${quoteName(parentColumn)} contains the ids of other rows, so it could be the parent. ` +
      "Assign the parent role to it, or to no column.",
    columnNames,
  );
}
