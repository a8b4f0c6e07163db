import { expect, test } from "vitest";
import { modelSettingsSchema, PRESETS, trainingSettingsSchema } from "../../src/model/settings.ts";

function formatTable(schema) {
  const formatValue = (value) => {
    if (value === null) return "automatic";
    return value.length === 0 ? "none" : `\`${value}\``;
  };
  const rows = Object.entries(schema.shape).map(
    ([name, { description }]) =>
      `| \`${name}\` | ${formatValue(PRESETS.default[name])} | ${formatValue(PRESETS.paper[name])} | ${description} |`,
  );
  return ["| Setting | `default` | `paper` | Meaning |", "| --- | --- | --- | --- |", ...rows].join("\n");
}

test("docs/settings.md matches the schema and the presets", async () => {
  await expect(`# Settings

Each setting is an option of \`train\` and \`crossValidate\` in the library. On the command line it is a flag of \`train\` and
\`evaluate --folds\`: \`learningRate\` is \`--learning-rate\`, and a boolean is turned off with \`--no-NAME\`. The tables give
each preset's values. [The model](model.md) explains them.

\`npx vitest run settings-docs --update\` generates this page from \`src/model/settings.ts\`.

## Model settings

These determine the architecture and the preprocessing. \`covariates\` and the inputs \`features\` and \`embedding\` require
\`residual\`. The inputs \`content\`, \`style\` and \`relevance\` are those of [format version 1](model.md#format-version-1).

${formatTable(modelSettingsSchema)}

## Training settings

${formatTable(trainingSettingsSchema)}
`).toMatchFileSnapshot("../../docs/settings.md");
});
