// Enforces the import rules between directories. Biome's `noImportCycles` rule detects cycles.
// Usage: node scripts/check-imports.ts, from the repository root.
import { globSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { type Expression, parseSync, Visitor } from "oxc-parser";

/** The entries of `src/`, lowest layer first. A layer imports only from itself and from the layers before it. */
const LAYERS = [
  "utils",
  "text",
  "corpus",
  "runtime",
  "autodiff",
  "stats",
  "encoders",
  "features",
  "model",
  "training",
  "evaluation",
  "analysis",
  "study",
  "report",
  "server",
  "cli",
  "core.ts",
  "index.ts",
];

interface Import {
  /** The imported path, relative to the repository root. */
  target: string;
  line: number;
}

/** Lists a file's relative imports: static, dynamic, type-only and re-exports. */
function listImports(path: string): Import[] {
  const code = readFileSync(path, "utf8");
  const imports: Import[] = [];
  const addImport = ({ source }: { source: Expression | null }): void => {
    // The static prefix of a template literal identifies the directory.
    const specifier =
      source?.type === "TemplateLiteral" ? source.quasis[0].value.raw : source?.type === "Literal" && source.value;
    if (!source || typeof specifier !== "string" || !specifier.startsWith(".")) return;
    imports.push({ target: join(dirname(path), specifier), line: code.slice(0, source.start).split("\n").length });
  };
  new Visitor({
    ImportDeclaration: addImport,
    ImportExpression: addImport,
    ExportAllDeclaration: addImport,
    ExportNamedDeclaration: addImport,
    TSImportType: addImport,
  }).visit(parseSync(path, code).program);
  return imports;
}

/** Returns the index in `LAYERS` of the layer that contains `path`, or -1 if none does. */
function getLayerIndex(path: string): number {
  const [directory, layer] = path.split(sep);
  return directory === "src" ? LAYERS.indexOf(layer) : -1;
}

/** Returns the rule that forbids `importer` to import `target`, if there is one. */
function findViolatedRule(importer: string, target: string): string | undefined {
  if (importer.startsWith(`test${sep}`))
    return target.startsWith(`bench${sep}`) ? "Tests must not import from bench/." : undefined;
  const [importerIndex, targetIndex] = [importer, target].map(getLayerIndex);
  if (targetIndex >= 0 && targetIndex <= importerIndex) return undefined;
  return `src/${LAYERS[importerIndex]} may import only from these layers: ${LAYERS.slice(0, importerIndex + 1).join(", ")}.`;
}

function checkFile(path: string): string[] {
  if (path.startsWith(`src${sep}`) && getLayerIndex(path) < 0)
    return [`${path} is in no layer. Move it, or add its directory to LAYERS in scripts/check-imports.ts.`];
  return listImports(path).flatMap(({ target, line }) => {
    const rule = findViolatedRule(path, target);
    return rule ? `${path}:${line} imports ${target}. ${rule}` : [];
  });
}

const violations = globSync("{src,test}/**/*.{ts,tsx,js}").sort().flatMap(checkFile);
for (const violation of violations) console.error(violation);
process.exitCode = violations.length > 0 ? 1 : 0;
