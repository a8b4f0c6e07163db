// The entry point of the web page.
import { render, type VNode } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ThreadState } from "../src/report/view.ts";
import { getErrorMessage } from "../src/utils/errors.ts";
import { downloadReport, fetchExample } from "./api.ts";
import { BrowseTab } from "./browse-tab.tsx";
import { useCorpusLoader } from "./corpus-loader.ts";
import { useFileDrop } from "./file-drop.ts";
import { applyFocusRequest, ignoreRetargetedClicks, recoverLostFocus, requestFocus } from "./focus.ts";
import { Notice, type NoticeContent } from "./notice.tsx";
import { usePostEditing } from "./post-editing.ts";
import { useRoute } from "./route.ts";
import { createPost, findOrSavePost, hasPostText, toDiscussion } from "./saved-posts.ts";
import { WriteTab } from "./write-tab.tsx";
import { WriteToolbar } from "./write-toolbar.tsx";

const TABS = ["Write", "Browse"] as const;
/** The number of the example's comments that become drafts in the Write tab. */
const EXAMPLE_DRAFT_COUNT = 2;

/** Returns whether an action is running, and a function that runs one unless another still is. */
function useExclusiveAction(
  showNotice: (notice?: NoticeContent) => void,
): [isRunning: boolean, run: (action: () => Promise<void>) => void] {
  const [isRunning, setIsRunning] = useState(false);
  const runExclusive = (action: () => Promise<void>): void => {
    if (isRunning) return;
    setIsRunning(true);
    showNotice(undefined);
    action()
      .catch((error) => showNotice({ isError: true, text: getErrorMessage(error) }))
      .finally(() => setIsRunning(false));
  };
  return [isRunning, runExclusive];
}

function App(): VNode {
  const [route, navigate] = useRoute();
  const [notice, setNotice] = useState<NoticeContent>();
  const editing = usePostEditing(route, navigate, setNotice);
  const loader = useCorpusLoader(route, navigate);
  const isDragging = useFileDrop(loader.openFiles);
  const [, runExampleAction] = useExclusiveAction(setNotice);
  const [isSaving, runSaveAction] = useExclusiveAction(setNotice);
  const threadStateRef = useRef<ThreadState>({});
  const setThreadState = useCallback((state: ThreadState): void => {
    threadStateRef.current = state;
  }, []);
  useLayoutEffect(applyFocusRequest);

  const activeTab = route.tab === "Browse" ? "Browse" : "Write";
  const loadExample = (): void =>
    runExampleAction(async () => {
      const example = await fetchExample();
      if (activeTab === "Browse")
        await loader.showCorpus({ displayName: "The example", discussions: [example], notes: [] });
      else {
        const draftTexts = example.comments.slice(0, EXAMPLE_DRAFT_COUNT).map(({ text }) => text);
        editing.openPost(findOrSavePost(createPost(example, draftTexts)));
      }
    });

  const { corpus, upload } = loader;
  const isCorpusShown = typeof corpus === "object" && (!upload || (upload.errorMessage && !upload.columnNames));
  const browsedDiscussion = isCorpusShown ? corpus.discussions[Number(route.discussion) - 1] : undefined;
  const currentDiscussion =
    activeTab === "Browse" ? browsedDiscussion : hasPostText(editing.post) && toDiscussion(editing.post);
  return (
    <main class={isDragging ? "dragging" : undefined}>
      <header class="page-header">
        <h1>viewshift</h1>
        <nav aria-label="Views">
          {TABS.map((tab) => (
            <button
              key={tab}
              type="button"
              aria-pressed={tab === activeTab}
              onClick={() => tab !== activeTab && navigate({ tab })}
            >
              {tab}
            </button>
          ))}
        </nav>
        <div class="actions">
          <button type="button" class="text-button" onClick={loadExample}>
            Example
          </button>
          <button
            type="button"
            class="save-report"
            aria-busy={isSaving}
            aria-disabled={isSaving || !currentDiscussion}
            onClick={() =>
              currentDiscussion && runSaveAction(() => downloadReport(currentDiscussion, threadStateRef.current))
            }
          >
            {isSaving ? "Saving…" : "Save report"}
          </button>
        </div>
      </header>
      {!editing.isPersisted && (
        <Notice
          isError
          text="This browser will not keep your latest changes. Erase some saved posts, or save the report before you leave."
        />
      )}
      {activeTab === "Write" ? (
        <>
          <WriteToolbar editing={editing} />
          <WriteTab key={editing.postId} editing={editing} onLoadExample={loadExample} onStateChange={setThreadState} />
        </>
      ) : (
        <BrowseTab
          route={route}
          navigate={navigate}
          loader={loader}
          discussion={browsedDiscussion}
          onLoadExample={loadExample}
          onDraftReply={(discussion) => {
            editing.openPost(findOrSavePost(createPost(discussion)));
            requestFocus(".draft textarea");
          }}
          onStateChange={setThreadState}
        />
      )}
      {notice && (
        <div class="toast">
          <Notice {...notice} onDismiss={() => setNotice(undefined)} />
        </div>
      )}
    </main>
  );
}

ignoreRetargetedClicks();
recoverLostFocus();
render(<App />, document.body);
