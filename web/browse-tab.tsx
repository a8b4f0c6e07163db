import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Discussion } from "../src/corpus/discussion.ts";
import { Thread } from "../src/report/components/thread.tsx";
import { formatCount } from "../src/report/format.ts";
import type { ThreadState } from "../src/report/view.ts";
import { fetchView } from "./api.ts";
import { ColumnForm } from "./column-form.tsx";
import type { Corpus, CorpusLoader } from "./corpus-loader.ts";
import { DiscussionList, type ListEntry, PAGE_SIZE, StepButton, useListEntries } from "./discussion-list.tsx";
import { formatFileNames, type OpenFilesHandler } from "./file-drop.ts";
import { LoadingIndicator, Notice } from "./notice.tsx";
import type { Navigate, Route } from "./route.ts";
import { useServerResult } from "./server-result.ts";

interface BrowseTabProps {
  route: Route;
  navigate: Navigate;
  loader: CorpusLoader;
  /** The discussion that the route names, if any. */
  discussion: Discussion | undefined;
  onLoadExample(): void;
  onDraftReply(discussion: Discussion): void;
  onStateChange(state: ThreadState): void;
}

/** Fetches the explanation of `discussion`, and renders it or the loading or error state. */
function ThreadLoader({
  discussion,
  onStateChange,
}: {
  discussion: Discussion;
  onStateChange(state: ThreadState): void;
}): VNode {
  const { value: view, errorMessage, retry } = useServerResult(discussion, fetchView);
  // A report that is saved before the thread appears must not get the state of the previous one.
  useLayoutEffect(() => onStateChange({}), [onStateChange]);
  if (view) return <Thread view={view} isLazy onStateChange={onStateChange} />;
  if (errorMessage) return <Notice isError text={errorMessage} action={{ label: "Try again", onClick: retry }} />;
  return <LoadingIndicator text={`Reading ${formatCount(discussion.comments.length, "comment")}…`} />;
}

interface FileButtonProps {
  className?: string;
  onOpenFiles: OpenFilesHandler;
  children: string;
}

function FileButton({ className, onOpenFiles, children }: FileButtonProps): VNode {
  const inputRef = useRef<HTMLInputElement>(null);
  const handleChange = (input: HTMLInputElement): void => {
    if (input.files?.length) onOpenFiles(formatFileNames(input.files), [...input.files]);
    // Reset the input, so that selecting the same file again fires another change event.
    input.value = "";
  };
  return (
    <>
      <button type="button" class={className} onClick={() => inputRef.current?.click()}>
        {children}
      </button>
      <input ref={inputRef} type="file" multiple hidden onChange={({ currentTarget }) => handleChange(currentTarget)} />
    </>
  );
}

function DropZone({ loader, onLoadExample }: BrowseTabProps): VNode {
  return (
    <div class="drop-zone">
      <h2 tabIndex={-1} data-focus-fallback>
        Drop a thread or a corpus here
      </h2>
      <p class="muted">
        {loader.corpus === "missing" && "This browser no longer has the file that was open. "}A Reddit thread's JSON,
        JSON Lines, CSV, Parquet or anything else that <code>viewshift</code> reads, compressed or not. Its replies are
        ranked, and the real deltas marked.
      </p>
      <FileButton className="primary" onOpenFiles={loader.openFiles}>
        Choose a file
      </FileButton>{" "}
      <button type="button" onClick={onLoadExample}>
        Start from an example
      </button>
    </div>
  );
}

/** Moves between the discussions of `entries`, and back to the page of the list that has the current one. */
function DiscussionStepper({
  entries,
  route,
  navigate,
}: {
  entries: ListEntry[];
  route: Route;
  navigate: Navigate;
}): VNode {
  const index = entries.findIndex(({ position }) => position === Number(route.discussion));
  const getTarget = (targetIndex: number): Route | undefined =>
    entries[targetIndex] && { discussion: String(entries[targetIndex].position) };
  const listTarget = { discussion: "", page: String(Math.floor(Math.max(0, index) / PAGE_SIZE) + 1) };
  return (
    <>
      <button type="button" class="text-button" data-focus-fallback onClick={() => navigate(listTarget)}>
        Back to the list
      </button>
      <StepButton target={getTarget(index - 1)} navigate={navigate}>
        Previous
      </StepButton>
      <StepButton target={getTarget(index + 1)} navigate={navigate}>
        Next
      </StepButton>
    </>
  );
}

/** The list of a corpus's discussions, or the one that is open. */
function CorpusView({ corpus, ...props }: BrowseTabProps & { corpus: Corpus }): VNode {
  const { route, navigate, loader, discussion, onDraftReply, onStateChange } = props;
  const { displayName, discussions, notes } = corpus;
  const entries = useListEntries(discussions, route);
  const lastPositionRef = useRef<number>(undefined);
  if (discussion) lastPositionRef.current = Number(route.discussion);
  const hasList = discussions.length > 1;
  return (
    <>
      <div class="toolbar file-toolbar">
        {discussion && hasList ? (
          <DiscussionStepper entries={entries} route={route} navigate={navigate} />
        ) : (
          <>
            <b class="file-name">{displayName}</b>
            <FileButton className="text-button" onOpenFiles={loader.openFiles}>
              Open another file
            </FileButton>
            <button type="button" class="text-button" onClick={loader.closeCorpus}>
              Close file
            </button>
          </>
        )}
        <span class="spacer" />
        {discussion && (
          <button type="button" data-focus-fallback onClick={() => onDraftReply(discussion)}>
            Draft a reply
          </button>
        )}
      </div>
      {notes.length > 0 && !(discussion && hasList) && <Notice text={notes.join(" ")} />}
      {discussion ? (
        <ThreadLoader key={route.discussion} discussion={discussion} onStateChange={onStateChange} />
      ) : (
        <DiscussionList
          entries={entries}
          hasTimes={discussions.some(({ created }) => created !== undefined)}
          lastPosition={lastPositionRef.current}
          route={route}
          navigate={navigate}
        />
      )}
    </>
  );
}

/** Opens files of discussions, lists them, and shows one with its replies ranked. */
export function BrowseTab(props: BrowseTabProps): VNode {
  const { corpus, upload, openFiles, cancelUpload } = props.loader;
  if (upload && !upload.errorMessage) {
    return (
      <LoadingIndicator text={`Opening ${upload.displayName}…`}>
        <button type="button" class="text-button" data-focus-fallback onClick={cancelUpload}>
          Cancel
        </button>
      </LoadingIndicator>
    );
  }
  if (corpus === "loading") return <LoadingIndicator text="Opening the file…" />;
  return (
    <>
      {upload?.errorMessage && (
        <Notice isError text={upload.errorMessage} onDismiss={upload.columnNames ? undefined : cancelUpload} />
      )}
      {upload?.columnNames ? (
        <ColumnForm
          columnNames={upload.columnNames}
          columns={upload.columns}
          onSubmit={(columns) => openFiles(upload.displayName, upload.files, columns)}
          onCancel={cancelUpload}
        />
      ) : typeof corpus === "object" ? (
        <CorpusView key={props.route.file} corpus={corpus} {...props} />
      ) : (
        <DropZone {...props} />
      )}
    </>
  );
}
