import * as fc from "fast-check";
import { parseHTML } from "linkedom";
import { h } from "preact";
import { renderToString } from "preact-render-to-string";
import { expect, test } from "vitest";
import { Markdown } from "../../src/report/components/markdown.tsx";
import { parseMarkdown } from "../../src/text/markdown.ts";
import { splitSentences } from "../../src/text/sentences.ts";
import { INJECTION_STRINGS } from "./samples.ts";

function renderMarkdown(text: string, highlights = []) {
  return parseHTML(renderToString(h(Markdown, { text, highlights }))).document.querySelector(".markdown");
}

const removeWhitespace = (text: string) => text.replace(/\s/g, "");

test.each([
  ["a **b** *c* `d` ~~e~~ f", "<p>a <strong>b</strong> <em>c</em> <code>d</code> <s>e</s> f</p>"],
  ["&gt; quote\nanswer", "<blockquote><p>quote</p></blockquote><p>answer</p>"],
  ["#Title\n\n---", '<p class="heading">Title</p><hr>'],
  ["3. a\n   * b", '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li></ol>'],
  [
    "|a||\n|-|-|\n||d|",
    "<table><thead><tr><th>a</th><th></th></tr></thead><tbody><tr><td></td><td>d</td></tr></tbody></table>",
  ],
  ["```\nif a:\n  b\n```", "<pre>if a:\n  b\n</pre>"],
  ["[a](x.html) ![b](y.png)", '<p><span class="link" title="x.html">a</span>  [image: b]</p>'],
])("%j is rendered as %s", (text, expectedHtml) => {
  expect(renderMarkdown(text).innerHTML).toBe(expectedHtml);
});

test("any Markdown is inert, loses no text, and has each sentence in its highlight", async () => {
  const markup = [
    "\n",
    "\n\n",
    "\r\n",
    "\n> ",
    "\n* ",
    "\n1. ",
    "\n# ",
    "\n    ",
    "\n```\n",
    "**",
    "`",
    "|",
    "\n|-|-|\n",
    " ",
  ];
  const prose = ["One claim. ", "Is it so? ", "😀", "&amp;", "&#8710;", "[a link](x) "];
  const textArbitrary = fc.string({
    unit: fc.constantFrom(...markup, ...prose, ...INJECTION_STRINGS.slice(0, 2)),
    size: "medium",
    maxLength: 25,
  });
  const property = fc.property(textArbitrary, (text) => {
    const sentences = splitSentences(text);
    const highlights = sentences.map(({ start, end }, sentenceIndex) => ({ start, end, sentenceIndex, intensity: 0 }));
    const root = renderMarkdown(text, highlights);
    expect(root.querySelectorAll("a, img, script, [href], [src], [onerror]")).toHaveLength(0);
    const runTexts = parseMarkdown(text).blocks.flatMap(({ runs }) => runs.map((run) => run.text));
    expect(removeWhitespace(root.textContent)).toBe(removeWhitespace(runTexts.join("")));
    for (const [index, sentence] of sentences.entries()) {
      const spanTexts = Array.from(root.querySelectorAll(`[data-sentence="${index}"]`), (span) => span.textContent);
      expect(removeWhitespace(spanTexts.join(""))).toBe(removeWhitespace(sentence.text));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
