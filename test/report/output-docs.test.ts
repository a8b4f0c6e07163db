import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { z } from "zod";
import { REPLY_FEATURE_COLUMNS } from "../../src/features/reply-features.ts";
import { VERSION_1_INPUTS } from "../../src/features/version-1.ts";
import { loadModel, readDiscussions, train } from "../../src/index.ts";
import { explanationSchema, scoreSchema } from "../../src/model/results.ts";
import { FLAG_TEXTS, IGNORE_REASON_TEXTS } from "../../src/report/reasons.ts";
import { SCORE_COLUMNS, SENTENCE_COLUMNS } from "../../src/report/tables/rows.ts";
import { REPOSITORY_ROOT } from "../support/cli.ts";
import { readTables } from "../support/docs.ts";

const tables = readTables("docs/outputs.md");

/** Returns the code spans in the first column of the table under `heading`. */
const getDocumentedNames = (heading: string) =>
  tables.get(heading).flatMap(([cell]) => Array.from(cell.matchAll(/`([^`]+)`/g), ([, name]) => name));

const explanationJsonSchema = z.toJSONSchema(explanationSchema);
const replyJsonSchema = explanationJsonSchema.properties.replies.items;
const JSON_SCHEMAS = {
  Score: z.toJSONSchema(scoreSchema),
  Explanation: explanationJsonSchema,
  PostSentence: explanationJsonSchema.properties.sentences.items,
  ReplyExplanation: replyJsonSchema,
  ReplySentence: replyJsonSchema.properties.sentences.items,
  IgnoredSpan: replyJsonSchema.properties.ignored.items,
  Addressed: replyJsonSchema.properties.addressed.items,
  InputEffect: replyJsonSchema.properties.inputs.items,
};

function formatType(jsonSchema) {
  if (jsonSchema.anyOf) return jsonSchema.anyOf.map(formatType).join(" or ");
  if (jsonSchema.items) return `${formatType(jsonSchema.items)}[]`;
  if (!jsonSchema.properties) return [jsonSchema.type].flat().join(" or ");
  return Object.keys(JSON_SCHEMAS).find((typeName) => isDeepStrictEqual(JSON_SCHEMAS[typeName], jsonSchema));
}

test.each(Object.entries(JSON_SCHEMAS))("the documented fields of %s match its schema", (typeName, jsonSchema) => {
  const expectedRows = Object.entries(jsonSchema.properties).map(([name, field]) => [
    `\`${name}\``,
    formatType(field) + (jsonSchema.required.includes(name) ? "" : ", optional"),
    field.description,
  ]);
  const inheritedRows = typeName === "ReplyExplanation" ? tables.get("Score") : [];
  // A type's own row replaces an inherited row of the same name.
  const rowsByName = new Map([...inheritedRows, ...tables.get(typeName)].map((row) => [row[0], row]));
  expect([...rowsByName.values()]).toEqual(expectedRows);
});

test("the published type declarations have each field's description as its doc comment", () => {
  const declarations = readFileSync(join(REPOSITORY_ROOT, "dist/model/results.d.ts"), "utf8");
  const docComments = Array.from(
    declarations.matchAll(/\/\*\* (.+) \*\/\s+(\w+):/g),
    ([, comment, name]) => `${name}: ${comment}`,
  );
  const descriptions = Object.values(JSON_SCHEMAS).flatMap(({ properties }) =>
    Object.entries(properties).map(([name, { description }]) => `${name}: ${description}`),
  );
  expect(new Set(docComments)).toEqual(new Set(descriptions));
});

test("the documented flags and reasons for ignored spans match those that the views show", () => {
  expect(tables.get("Flags")).toEqual(Object.entries(FLAG_TEXTS).map(([flag, { reason }]) => [`\`${flag}\``, reason]));
  expect(getDocumentedNames("Reasons for ignoring text")).toEqual(Object.keys(IGNORE_REASON_TEXTS));
});

test("the documented table columns match the written ones, in order", () => {
  expect(getDocumentedNames("Score table")).toEqual(Object.keys(SCORE_COLUMNS));
  expect(getDocumentedNames("Sentence table")).toEqual(Object.keys(SENTENCE_COLUMNS));
});

test("the documented features and input groups match those that models report", async () => {
  const discussions = await Array.fromAsync(
    readDiscussions(join(REPOSITORY_ROOT, "examples/corpus.csv"), { purpose: "train", meta: ["topic"] }),
  );
  const explainFirstReply = async (model) => (await model.explain(discussions[0])).replies[0];
  // The example corpus is too small to fit validators, so only the bundled model reports that group.
  await using bundledModel = await loadModel();
  const replies = [await explainFirstReply(bundledModel)];
  for (const settings of [
    { inputs: ["wdo", ...VERSION_1_INPUTS], covariates: ["topic"] },
    { inputs: ["hsent"] },
    { inputs: ["max", "hsent"] },
  ]) {
    await using model = await train(discussions, { encoder: "static", ...settings, epochs: 1, threads: 1 });
    replies.push(await explainFirstReply(model));
  }
  const columnsByGroup = Map.groupBy(REPLY_FEATURE_COLUMNS, ({ group }) => group);
  const featureHeadings = [...columnsByGroup].map(([group, columns]) => {
    const heading = `${group[0].toUpperCase()}${group.slice(1)} features`;
    expect(new Set(getDocumentedNames(heading))).toEqual(new Set(columns.map(({ name }) => name)));
    return heading;
  });
  const inputHeadings = ["wdo", ...VERSION_1_INPUTS].map((input) => `The \`${input}\` input`);
  expect(new Set([...featureHeadings, ...inputHeadings].flatMap(getDocumentedNames))).toEqual(
    new Set(replies.flatMap(({ features }) => Object.keys(features))),
  );
  expect(new Set(getDocumentedNames("Input groups"))).toEqual(
    new Set(replies.flatMap(({ inputs }) => inputs.map(({ name }) => name))),
  );
});
