/** Which files of a schema's folder are applied, and in what order, by the conventions of the usual migration tools. */
import { groupBy } from '#shared/collections';
import { refused } from '#shared/errors';

/** Flyway's names: a versioned migration, a baseline or an undo, and then a version such as `1`, `1.2` or `1_2`. */
const VERSIONED = /^([VBU])(\d+(?:[._]\d+)*)(?:__.*)?\.sql$/i;
const UNDO = /(^|[./\\])(down|undo|rollback)(\.sql$|[/\\])/i;
/** Where goose, dbmate and sql-migrate start the part of a file that applies it, or undoes it. */
const SECTION = /^--[ \t]*(?:\+goose |\+migrate |migrate:)(up|down)\b/i;

/** What `colo capture` and `colo dump` write is where later migrations start from. */
const STAGES = ['snapshot', 'versioned', 'other', 'repeatable'] as const;

interface MigrationFile {
  readonly path: string;
  readonly stage: (typeof STAGES)[number];
  readonly prefix?: string;
  /** Empty unless it is versioned. */
  readonly version: readonly bigint[];
}

const natural = new Intl.Collator('en', { numeric: true });

function classify(path: string): MigrationFile {
  const name = path.split(/[/\\]/).at(-1)!;
  const [, prefix, digits] = VERSIONED.exec(name) ?? [];
  if (prefix && digits) {
    const version = digits.split(/[._]/).map(BigInt);
    while (version.at(-1) === 0n) version.pop();
    return { path, stage: 'versioned', prefix: prefix.toUpperCase(), version };
  }
  return {
    path,
    stage: /^schema\.sql$/i.test(path) ? 'snapshot' : name.startsWith('R__') ? 'repeatable' : 'other',
    version: [],
  };
}

function compareVersions({ version: a }: MigrationFile, { version: b }: MigrationFile): number {
  const index = a.findIndex((part, at) => part !== b[at]);
  return index < 0 ? a.length - b.length : a[index]! < (b[index] ?? -1n) ? -1 : 1;
}

/** `paths` are those of SQL files, relative to the folder. */
export function inMigrationOrder(paths: readonly string[]): string[] {
  const files = paths
    .filter((path) => !UNDO.test(path))
    .map(classify)
    .filter(({ prefix }) => prefix !== 'U')
    .sort(
      (a, b) =>
        STAGES.indexOf(a.stage) - STAGES.indexOf(b.stage) || compareVersions(a, b) || natural.compare(a.path, b.path),
    );
  // A baseline stands for all the versions up to its own. Flyway knows one only by its two underscores.
  const baseline = files.findLast(({ prefix, path }) => prefix === 'B' && path.includes('__'));
  const applied = files.filter(
    (file) => !baseline || file === baseline || file.stage !== 'versioned' || compareVersions(file, baseline) > 0,
  );
  const versioned = applied.filter(({ stage }) => stage === 'versioned');
  for (const [first, second] of groupBy(versioned, ({ version }) => version.join()).values())
    if (second) throw refused(`${first!.path} and ${second.path} have the same version, so their order is unknown`);
  return applied.map(({ path }) => path);
}

/** The lines that undo the migration become empty, so the others keep their numbers. */
export function withoutUndoSections(text: string): string {
  let isUndoing = false;
  return text.replace(/^.+$/gm, (line) => {
    const [, direction] = SECTION.exec(line) ?? [];
    if (direction) isUndoing = direction.toLowerCase() === 'down';
    return isUndoing ? '' : line;
  });
}
