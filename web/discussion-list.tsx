import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Discussion } from "../src/corpus/discussion.ts";
import { formatCount } from "../src/report/format.ts";
import type { Navigate, Route } from "./route.ts";

export const PAGE_SIZE = 50;
const MAX_TITLE_LENGTH = 300;
const EXCERPT_LENGTH = 200;
/** The number of characters that an excerpt shows before the first match. */
const EXCERPT_LEAD_LENGTH = 20;

export interface ListEntry {
  /** The discussion's position in its corpus, from 1. Ids need not be unique. */
  position: number;
  discussion: Discussion;
  title: string;
  deltaCount: number;
  /** The title, id and text in lower case. */
  searchText: string;
}

const titleCollator = new Intl.Collator(undefined, { numeric: true, ignorePunctuation: true });

const SORT_ORDERS: Record<string, { label: string; compare(a: ListEntry, b: ListEntry): number }> = {
  "": { label: "Order in the file", compare: (a, b) => a.position - b.position },
  title: { label: "Title", compare: (a, b) => titleCollator.compare(a.title, b.title) },
  comments: { label: "Most comments", compare: (a, b) => b.discussion.comments.length - a.discussion.comments.length },
  deltas: { label: "Most deltas", compare: (a, b) => b.deltaCount - a.deltaCount },
  newest: { label: "Newest", compare: (a, b) => (b.discussion.created ?? 0) - (a.discussion.created ?? 0) },
};

const splitSearchWords = (search = ""): string[] => search.toLowerCase().match(/\S+/g) ?? [];

function createEntry(discussion: Discussion, index: number): ListEntry {
  const { id, title = "", text, comments } = discussion;
  return {
    position: index + 1,
    discussion,
    title: (title.trim() || text.trim() || id).slice(0, MAX_TITLE_LENGTH),
    deltaCount: comments.filter(({ delta }) => delta).length,
    searchText: `${title}\n${id}\n${text}`.toLowerCase(),
  };
}

/** Returns the discussions that contain every word of the route's search, in its sort order. */
export function useListEntries(discussions: readonly Discussion[], { search, sort = "" }: Route): ListEntry[] {
  const entries = useMemo(() => discussions.map(createEntry), [discussions]);
  const sortedEntries = useMemo(
    () => entries.toSorted((SORT_ORDERS[sort] ?? SORT_ORDERS[""]).compare),
    [entries, sort],
  );
  return useMemo(() => {
    const words = splitSearchWords(search);
    return sortedEntries.filter(({ searchText }) => words.every((word) => searchText.includes(word)));
  }, [sortedEntries, search]);
}

/** Returns the part of `text` around the first search word, or its start. */
function getExcerpt(text: string, search: string | undefined): string {
  const matchOffset = text.toLowerCase().indexOf(splitSearchWords(search)[0] ?? "");
  const start = Math.max(0, matchOffset - EXCERPT_LEAD_LENGTH);
  return (start > 0 ? "…" : "") + text.slice(start, start + EXCERPT_LENGTH);
}

interface StepButtonProps {
  /** Undefined disables the button. */
  target: Route | undefined;
  navigate: Navigate;
  children: string;
}

/** Goes to an adjacent page or discussion. `aria-disabled` keeps the focus on it at the end of the list. */
export function StepButton({ target, navigate, children }: StepButtonProps): VNode {
  return (
    <button type="button" class="text-button" aria-disabled={!target} onClick={() => target && navigate(target)}>
      {children}
    </button>
  );
}

interface DiscussionListProps {
  entries: readonly ListEntry[];
  hasTimes: boolean;
  /** The position of the discussion that the user has just left, if any. */
  lastPosition: number | undefined;
  route: Route;
  navigate: Navigate;
}

/** One page of `entries`, with controls to search and sort them. */
export function DiscussionList({ entries, hasTimes, lastPosition, route, navigate }: DiscussionListProps): VNode {
  const pageCount = Math.ceil(entries.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(pageCount, Math.trunc(Number(route.page)) || 1));
  const pageEntries = entries.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const lastItemRef = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => void lastItemRef.current?.scrollIntoView({ block: "nearest" }), []);
  const showsLastItem = pageEntries.some(({ position }) => position === lastPosition);
  const showPage: Navigate = (target) => {
    navigate(target);
    scrollTo(0, 0);
  };
  return (
    <div class="discussion-list">
      <div class="fields">
        <label class="field search">
          <span>Search titles, text and ids</span>
          <input
            type="search"
            value={route.search ?? ""}
            onInput={({ currentTarget }) => navigate({ search: currentTarget.value, page: "" }, "replace")}
          />
        </label>
        <label class="field">
          <span>Sort by</span>
          <select
            value={route.sort ?? ""}
            onChange={({ currentTarget }) => navigate({ sort: currentTarget.value, page: "" }, "replace")}
          >
            {Object.entries(SORT_ORDERS).map(
              ([value, { label }]) =>
                (hasTimes || value !== "newest") && (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ),
            )}
          </select>
        </label>
      </div>
      <p class="help-text" role="status" tabIndex={-1} data-focus-fallback={showsLastItem ? undefined : ""}>
        {route.search ? formatCount(entries.length, "match", "matches") : formatCount(entries.length, "discussion")}
        {pageCount > 1 && `, page ${page} of ${pageCount}`}
      </p>
      <ul class="item-list">
        {pageEntries.map(({ position, discussion: { id, title, text, comments }, title: displayTitle, deltaCount }) => (
          <li key={position}>
            <button
              ref={position === lastPosition ? lastItemRef : undefined}
              type="button"
              class="item"
              data-focus-fallback={position === lastPosition ? "" : undefined}
              onClick={() => showPage({ discussion: String(position) })}
            >
              <span class="item-title">{displayTitle}</span>
              {(title || route.search) && <span class="preview">{getExcerpt(text, route.search)}</span>}
              <span class="item-details">
                {id} · {formatCount(comments.length, "comment")}
                {deltaCount > 0 && ` · ${formatCount(deltaCount, "delta")}`}
              </span>
            </button>
          </li>
        ))}
      </ul>
      {pageCount > 1 && (
        <div class="toolbar">
          <StepButton target={page > 1 ? { page: String(page - 1) } : undefined} navigate={showPage}>
            Previous page
          </StepButton>
          <span class="spacer" />
          <StepButton target={page < pageCount ? { page: String(page + 1) } : undefined} navigate={showPage}>
            Next page
          </StepButton>
        </div>
      )}
    </div>
  );
}
