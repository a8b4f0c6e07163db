// Rewrites the results table of docs/analysis.md with the bundled model.
// Usage: node scripts/analysis-results.ts, from the repository root, with the corpora in $VIEWSHIFT_DATA.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { getDataPath } from "../bench/harness.ts";
import { analyze, type Effect, loadModel, readDiscussions } from "../src/index.ts";
import { formatInterval, formatOddsRatio, isSignificant } from "../src/report/analysis/format.ts";
import { writeAtomically } from "../src/utils/files.ts";

const PAGE_PATH = "docs/analysis.md";
const CORPUS_NAMES = ["pairs-train", "threads-train"];
const GENERATED_BLOCK = /(?<=<!-- results:start -->\n).*(?=<!-- results:end -->)/s;

/** The significant directions of Tan et al. (2016) for root replies, where a built-in feature measures the same. */
const PUBLISHED_FEATURES = {
  higher: `logWords logSentences logParagraphs logListItems logLinks logBoldSentences logItalicSentences logSharedWords
    sharedWordsOfPost logSharedStopWords sharedStopWordsOfPost sharedStopWordsJaccard logSharedContentWords
    sharedContentWordsOfPost definiteArticleRate`,
  lower: `typeTokenRatio sharedWordsOfReply sharedWordsJaccard sharedStopWordsOfReply sharedContentWordsOfReply
    sharedContentWordsJaccard`,
};
const publishedDirections = new Map(
  Object.entries(PUBLISHED_FEATURES).flatMap(([direction, names]) =>
    names.split(/\s+/).map((name) => [name, direction]),
  ),
);

const getDirection = ({ oddsRatio }: Effect): string => ((oddsRatio ?? 1) > 1 ? "higher" : "lower");
const formatRow = (cells: string[]): string => `| ${cells.join(" | ")} |`;

function formatEffect(effect: Effect): string {
  const ratio = formatOddsRatio(effect);
  return `${isSignificant(effect) ? `**${ratio}**` : ratio} ${formatInterval(effect)}`.trim();
}

function describeAgreement(effects: Effect[]): string {
  const published = effects.filter(({ feature, adjusted }) => !adjusted && publishedDirections.has(feature));
  const agrees = (effect: Effect): boolean => getDirection(effect) === publishedDirections.get(effect.feature);
  const listNames = (predicate: (effect: Effect) => boolean): string =>
    published.flatMap((effect) => (predicate(effect) ? `\`${effect.feature}\`` : [])).join(", ") || "none";
  return [
    `The raw estimates reproduce ${published.filter((effect) => isSignificant(effect) && agrees(effect)).length} of the ${published.length} published directions.`,
    `Not significant: ${listNames((effect) => !isSignificant(effect))}.`,
    `Significant in the opposite direction: ${listNames((effect) => isSignificant(effect) && !agrees(effect))}.`,
  ].join("\n  ");
}

await using model = await loadModel();
const analyses = await Array.fromAsync(CORPUS_NAMES, (name) =>
  analyze(model, readDiscussions(getDataPath(`${name}.jsonl.zst`), { purpose: "train", deferEditRemoval: true })),
);
const effectsByFeature = Map.groupBy(
  analyses.flatMap(({ effects }) => effects),
  ({ feature }) => feature,
);
const headings = ["Feature", "Tan et al.", ...CORPUS_NAMES.flatMap((name) => [`${name}, raw`, `${name}, adjusted`])];
const lines = [
  ...analyses.map(({ counts, effects }, index) => {
    const [compared, deltas, strata] = [counts.compared, counts.deltas, counts.strata].map((count) =>
      count.toLocaleString("en"),
    );
    return `- \`${CORPUS_NAMES[index]}\` has ${compared} compared replies, with ${deltas} deltas, in ${strata} strata.\n  ${describeAgreement(effects)}`;
  }),
  "",
  formatRow(headings),
  formatRow(headings.map(() => "---")),
  ...Array.from(effectsByFeature, ([feature, effects]) =>
    formatRow([`\`${feature}\``, publishedDirections.get(feature) ?? "", ...effects.map(formatEffect)]),
  ),
];
const page = readFileSync(PAGE_PATH, "utf8");
if (!GENERATED_BLOCK.test(page)) throw new Error(`${PAGE_PATH} has no results:start and results:end comments.`);
await writeAtomically(PAGE_PATH, page.replace(GENERATED_BLOCK, `\n${lines.join("\n")}\n\n`));
execFileSync("npx", ["biome", "format", "--write", PAGE_PATH], { stdio: "inherit" });
