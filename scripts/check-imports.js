// node scripts/check-imports.js [PART...]: fails if the sources break a rule of docs/architecture.md on imports.
// Imports of types count, since they tie folders together as much as others do. Tests may import anything.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix, sep } from 'node:path';
import { parseSync, Visitor } from 'vite';

/** Each part, with the parts or the folders of parts that it may import. */
const MAY_IMPORT = {
  shared: [],
  compiler: ['shared'],
  design: ['compiler', 'shared'],
  client: ['compiler/src/syntax', 'shared'],
  cli: ['client', 'design', 'compiler', 'shared'],
  be: ['shared'],
  fe: ['design', 'compiler', 'shared'],
  'fe/console': ['fe/src/console', 'compiler', 'shared'],
};
const PURE_PARTS = ['compiler', 'design'];
const IO_MODULE = /^(node:)?(fs|net|tls|dgram|dns|http|https|http2|child_process|cluster|worker_threads)(\/|$)/;

const PARTS = Object.keys(MAY_IMPORT);

const partOf = (path) => PARTS.find((part) => path.startsWith(`${part}/src/`));
/** A part's top-level files count as one folder. */
const folderOf = (path) => /^.+?\/src(\/[^/]+(?=\/))?/.exec(path)[0];

function sourcesOf(part) {
  if (!existsSync(`${part}/src`)) return [];
  return readdirSync(`${part}/src`, { recursive: true })
    .filter((name) => /(?<!\.test)\.tsx?$/.test(name))
    .map((name) => `${part}/src/${name.replaceAll(sep, '/')}`)
    .sort();
}

/** The path of one of the project's files, or else the name of the package or of Node's module. */
function resolve(specifier, file) {
  if (specifier.startsWith('.')) return posix.join(posix.dirname(file), specifier);
  return specifier.replace(/^#(\w+)\/(.*)/, '$1/src/$2.ts');
}

function importsOf(file) {
  const { program, errors } = parseSync(file, readFileSync(file, 'utf8'));
  if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);
  const imports = [];
  const add = ({ type, source, importKind, exportKind }) => {
    const isType = type === 'TSImportType' || (importKind ?? exportKind) === 'type';
    if (typeof source?.value === 'string') imports.push({ file, target: resolve(source.value, file), isType });
  };
  new Visitor({
    ImportDeclaration: add,
    ImportExpression: add,
    ExportNamedDeclaration: add,
    ExportAllDeclaration: add,
    TSImportType: add,
  }).visit(program);
  return imports;
}

/** The shortest chain of imports that starts with `first` and ends with one that passes `isGoal`. */
function findChain(first, followersOf, isGoal) {
  const chains = [[first]];
  const seen = new Set([first]);
  for (const chain of chains) {
    if (isGoal(chain.at(-1))) return chain;
    for (const next of followersOf(chain.at(-1))) {
      if (!seen.has(next)) chains.push([...chain, next]);
      seen.add(next);
    }
  }
  return undefined;
}

const report = (rule, imports) =>
  [rule, ...imports.map(({ file, target }) => `  ${file} imports ${target}`)].join('\n');

function wrongDirections(part, imports) {
  const isAllowed = (target) =>
    partOf(target) === part ||
    MAY_IMPORT[part].some((allowed) => partOf(target) === allowed || folderOf(target) === allowed);
  const wrong = imports.filter(({ target }) => partOf(target) && !isAllowed(target));
  const allowed = MAY_IMPORT[part].join(', ') || 'no other part';
  return wrong.length > 0 ? [report(`${part} may import ${allowed}:`, wrong)] : [];
}

/** A module of another part that does input and output is as bad as Node's own, if it is loaded. */
function impurities(part, imports, importsByFile) {
  if (!PURE_PARTS.includes(part)) return [];
  const loadedBy = ({ target, isType }) =>
    isType || PURE_PARTS.includes(partOf(target))
      ? []
      : (importsByFile.get(target) ?? []).filter((next) => !next.isType);
  return imports
    .map((first) => findChain(first, loadedBy, ({ target }) => IO_MODULE.test(target)))
    .filter(Boolean)
    .map((chain) => report(`${part} may do no input or output:`, chain));
}

function cycles(part, imports) {
  const edges = new Map();
  for (const { file, target } of imports.filter(({ target }) => partOf(target) === part)) {
    const [from, to] = [folderOf(file), folderOf(target)];
    const key = `${from} ${to}`;
    if (from !== to) edges.set(key, { from, to, imports: [...(edges.get(key)?.imports ?? []), { file, target }] });
  }
  const followersOf = ({ to }) => [...edges.values()].filter(({ from }) => from === to);
  const reported = new Set();
  return [...edges.values()].flatMap((first) => {
    const cycle = !reported.has(first) && findChain(first, followersOf, ({ to }) => to === first.from);
    if (!cycle) return [];
    for (const edge of cycle) reported.add(edge);
    // The step with the fewest imports is the likeliest to be the mistake.
    const weakest = cycle.toSorted((a, b) => a.imports.length - b.imports.length)[0];
    const folders = [first.from, ...cycle.map(({ to }) => to)].join(' -> ');
    return report(`Folders import each other: ${folders}`, weakest.imports);
  });
}

const parts = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
const unknown = parts.find((part) => !PARTS.includes(part));
if (unknown) throw new Error(`${unknown} is not a part; the parts are ${PARTS.join(', ')}`);

const importsByFile = new Map(PARTS.flatMap(sourcesOf).map((file) => [file, importsOf(file)]));
const faults = parts.flatMap((part) => {
  const imports = [...importsByFile.values()].flat().filter(({ file }) => partOf(file) === part);
  return [...wrongDirections(part, imports), ...impurities(part, imports, importsByFile), ...cycles(part, imports)];
});
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
