// Generates the licence notices of the packages that esbuild bundled, and of the components of ONNX Runtime.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

const PACKAGE_DIRECTORY_PATTERN = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LICENSE_FILE_PATTERN = /^(?:licen[cs]e|copying|notice)/i;
const SEPARATOR = `\n\n${"=".repeat(120)}\n\n`;

function readPackageNotice(directory: string): { heading: string; text: string } {
  const { name, version, license, author } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  const texts = readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENSE_FILE_PATTERN.test(entry.name))
    .map((entry) => readFileSync(join(directory, entry.name), "utf8").trim());
  if (!license && texts.length === 0) throw new Error(`${directory} declares no licence, so it cannot be bundled.`);
  const details = [license, author?.name ?? author].filter(Boolean).join(", ");
  return {
    heading: `${name} ${version}${details && ` (${details})`}`,
    text: texts.join("\n\n") || "These packages declare the licences above, and include no licence file.",
  };
}

/** ONNX Runtime's npm packages omit these notices, so the repository has a copy for the version in use. */
function readRuntimeNotices(): string {
  const { version } = JSON.parse(readFileSync("node_modules/onnxruntime-node/package.json", "utf8"));
  const path = `licenses/onnxruntime-${version}.txt`;
  if (!existsSync(path))
    throw new Error(`${path} is missing. Copy it from ThirdPartyNotices.txt in the wheel of onnxruntime ${version}.`);
  return `The components of ONNX Runtime ${version}\n\n${readFileSync(path, "utf8").trim()}`;
}

/** Lists each distinct licence text once, below the packages that use it. */
export function formatNotices(metafiles: Metafile[]): string {
  const inputPaths = metafiles.flatMap(({ inputs }) => Object.keys(inputs));
  const directories = new Set(inputPaths.flatMap((path) => PACKAGE_DIRECTORY_PATTERN.exec(path)?.[0] ?? []));
  const notices = [...directories].sort().map(readPackageNotice);
  const sections = [...Map.groupBy(notices, ({ text }) => text)].map(
    ([text, group]) => `${[...new Set(group.map(({ heading }) => heading))].join("\n")}\n\n${text}`,
  );
  const introduction = "The files in this directory include the following packages.";
  return `${[introduction, ...sections, readRuntimeNotices()].join(SEPARATOR)}\n`;
}
