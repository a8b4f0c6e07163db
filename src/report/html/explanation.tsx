import type { VNode } from "preact";
import { toSafeJson } from "../../utils/escape.ts";
import { type AnyIterable, batchByWeight } from "../../utils/iterables.ts";
import { Thread } from "../components/thread.tsx";
import { type ExplanationWithContext, type ThreadState, toDiscussionView } from "../view.ts";
import { readBrowserFile } from "./browser-files.ts";
import { renderHtmlPage } from "./page.tsx";

/** The chunks up to the end of the first discussion: the document head, the page header and that discussion. */
const LEADING_CHUNK_COUNT = 3;

async function* createSections(
  explanations: AnyIterable<ExplanationWithContext>,
  initialState: ThreadState,
): AsyncGenerator<VNode> {
  yield (
    <header class="page-header">
      <h1>viewshift</h1>
      <span class="muted">Which reply will change the view, and why. Point at a sentence to see its links.</span>
    </header>
  );
  for await (const explanation of explanations) {
    const props = { view: toDiscussionView(explanation), initialState };
    yield (
      <article class="discussion" aria-label={explanation.discussion}>
        <div>
          <Thread {...props} />
        </div>
        <script type="application/json" dangerouslySetInnerHTML={{ __html: toSafeJson(props) }} />
      </article>
    );
  }
}

/** Renders the HTML report. It is readable without JavaScript, which adds the sentence links and heat maps. */
export async function* renderExplanationHtml(
  explanations: AnyIterable<ExplanationWithContext>,
  initialState: ThreadState = {},
): AsyncGenerator<string> {
  const chunks = renderHtmlPage({
    title: "viewshift report",
    body: createSections(explanations, initialState),
    styleSheets: ["components", "dialog"].map((name) => new URL(`../components/${name}.css`, import.meta.url)),
    script: await readBrowserFile("report.js"),
  });
  // Batching delays the head until the first discussion is ready, so that an invalid input prints no partial page.
  for await (const batch of batchByWeight(chunks, LEADING_CHUNK_COUNT)) yield batch.join("");
}
