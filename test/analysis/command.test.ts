import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { BUILT_IN_FEATURES } from "../../src/analysis/catalog.ts";
import { parseLexicon } from "../../src/analysis/lexicon-file.ts";
import { analyze, loadModel } from "../../src/index.ts";
import { createTemporaryDirectory, parseJsonLines, REPOSITORY_ROOT, runViewshift } from "../support/cli.ts";
import { generatePlantedCorpus } from "./support.ts";

const cwd = createTemporaryDirectory();
const readOutput = (name) => readFileSync(join(cwd, name), "utf8");
const runAnalyze = (args) => runViewshift(["analyze", "corpus.jsonl", ...args.split(" ")], { cwd });

const MARKUP_GROUP = "</svg><script>../\u001b[2J";
const discussions = generatePlantedCorpus(40, 6).map((discussion) =>
  discussion.meta.forum === "odd" ? { ...discussion, meta: { forum: MARKUP_GROUP } } : discussion,
);
writeFileSync(join(cwd, "corpus.jsonl"), discussions.map((discussion) => JSON.stringify(discussion)).join("\n"));
writeFileSync(join(cwd, "lexicon.csv"), "word,category\nrail*,track\nwires,track\n");

const ARGS = "--covariates dose --controls length,dose --lexicon lexicon.csv";
const { effects, table } = await analyze(await loadModel(), discussions, {
  covariates: ["dose"],
  controls: ["logWords", "dose"],
  lexicon: { track: ["rail*", "wires"] },
});

test("JSON Lines has the library's effects, and the notice goes to standard error", async () => {
  const { stdout, stderr } = await runAnalyze(`${ARGS} --format jsonl`);
  expect(parseJsonLines(stdout)).toEqual(effects);
  expect(stderr).toContain("associations, not causes");
});

test("Parquet has the effects, and the feature table has one row per reply", async () => {
  await runAnalyze(`${ARGS} --out effects.parquet --feature-table features.csv`);
  const rows = await parquetReadObjects({ file: await asyncBufferFromFile(join(cwd, "effects.parquet")) });
  expect(rows.map((row) => ({ ...row, replies: Number(row.replies), strata: Number(row.strata) }))).toEqual(effects);
  const featureRows = parse(readOutput("features.csv"), { columns: true });
  expect(featureRows.map((row) => Number(row.feature_track))).toEqual(table.features.get("track"));
  expect(featureRows[0]).toMatchObject({ comment: "c1", feature_logOrder: "", dose: `${table.meta.get("dose")[0]}` });
});

test("the terminal table has the estimates, the reasons and the notice", async () => {
  const { stdout } = await runAnalyze(ARGS);
  const [raw, adjusted] = effects
    .filter(({ feature }) => feature === "hedgeRate")
    .map(({ oddsRatio, lower, upper }) => `${oddsRatio.toFixed(2)} \\[${lower.toFixed(2)}, ${upper.toFixed(2)}]`);
  expect(stdout).toMatch(new RegExp(`hedgeRate +${raw}.*${adjusted}`));
  expect(stdout).toContain("No estimate (missing for every reply): logOrder.");
  expect(stdout).toContain("associations, not causes");
});

test("the report and its SVG files have a plot per group and category, and a group's name stays text", async () => {
  const { stdout } = await runAnalyze("--by forum --controls none --features length,hedgeRate --report report.html");
  expect(stdout).not.toMatch(/Adjusted|\p{Cc}\[/u);
  const { document } = parseHTML(readOutput("report.html"));
  expect(document.querySelectorAll("svg.wide")).toHaveLength(4);
  expect(document.querySelector("script")).toBeNull();
  expect(document.querySelector("h2").textContent).toContain("forum = </svg><script>");
  expect(readdirSync(join(cwd, "report-figures")).sort()).toEqual(
    ["1-forum-svg-script-2j", "2-forum-even"].flatMap((group) =>
      ["-length-and-structure", "-style", ""].map((category) => `forest-${group}${category}.svg`),
    ),
  );
  expect(readOutput("report-figures/forest-2-forum-even-style.svg")).toMatch(/^<\?xml.*>Hedges</s);
});

test.each([
  ["--lexicon lexicon.csv --out lexicon.csv", "also an input"],
  ["--out same.csv --feature-table same.csv", "Two outputs"],
  ["--report report.pdf", "cannot write .pdf"],
  ["--figures corpus.jsonl", "Cannot write"],
])("%s is rejected", async (args, message) => {
  expect(await runAnalyze(args)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
});

test.each([
  "cruel,harm\nhuman rights,fairness\n\nharm*,harm",
  "Word\tCategory\r\ncruel\tharm\r\nhuman rights\tfairness\r\nharm*\tharm\r\n",
  'category,term\nharm, cruel\nfairness,"human rights"\n,\nharm,harm*',
])("the lexicon %j is parsed", (text) => {
  expect(parseLexicon(text, "a.csv")).toEqual({ harm: ["cruel", "harm*"], fairness: ["human rights"] });
});

test.each([
  ["cruel,harm\nkind", /a\.csv, line 2: expected two/],
  ['cruel,"harm', /a\.csv: .*Check the quotes/],
  ["word,category", /no words/],
])("the lexicon %j is rejected", (text, message) => {
  expect(() => parseLexicon(text, "a.csv")).toThrow(message);
});

test("the manual defines every built-in feature", () => {
  const [, section] = /^## Features$(.*?)^## /ms.exec(readFileSync(join(REPOSITORY_ROOT, "docs/analysis.md"), "utf8"));
  expect(BUILT_IN_FEATURES.filter(({ name }) => !section.includes(`\`${name}\``))).toEqual([]);
});
