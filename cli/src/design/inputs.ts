/** The schema, queries and data files that `colo check` and `colo advise` are given. */
import { readdirSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { dataFileName } from '#client/dump/folder';
import { countLineFeeds, refusedAt } from '#client/load/source';
import { getOrCreate, groupBy, minBy } from '#shared/collections';
import { type TableFacts, tableId } from '#shared/design';
import { refused } from '#shared/errors';
import { quoteName } from '#shared/values/format';
import { type Note, noteValue } from './notes.ts';
import { asCreateDatabase, asCreateView, Schema } from './schema.ts';
import { type Place, parseScript, placeText, readScript, type Statement, startsWith, unquoted } from './script.ts';

/** For tables whose database neither the schema nor the queries name. */
export const UNNAMED_DATABASE = 'colo_design';
const NOT_DATA = /\.(sql|md|ya?ml|xml|crc)$|(^|[/\\])(README|LICENSE|_SUCCESS)$/i;

export interface DesignOptions {
  readonly schema: string;
  readonly queries: string;
  readonly data?: string;
  readonly backends?: number;
  readonly json?: boolean;
}

export interface Query extends Place {
  readonly sql: string;
  /** The USE and SET statements in force. */
  readonly setup: readonly string[];
  readonly weight: number;
  readonly expectsColocate: boolean;
  readonly maxShuffleBytes?: number;
}

export interface Finding extends Place {
  readonly severity: 'error' | 'warning';
  readonly message: string;
}

type View = Statement & Pick<Query, 'setup'>;

export interface Inputs {
  readonly schema: Schema;
  readonly hasByteOrderMark: boolean;
  readonly queries: readonly Query[];
  /** CREATE VIEW in the query files. */
  readonly views: readonly View[];
  readonly dataDir?: string;
}

/** Relative paths, in natural order, without hidden ones. */
function filesIn(dir: string): string[] {
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) throw refused(`${dir} ${stats ? 'is not a folder' : 'does not exist'}`);
  return readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((path) => !path.split(sep).some((part) => part.startsWith('.')))
    .filter((path) => statSync(join(dir, path), { throwIfNoEntry: false })?.isFile())
    .sort(new Intl.Collator('en', { numeric: true }).compare);
}

/** The query in EXPLAIN or INSERT ... SELECT, which is never written anywhere. Any other statement stays whole. */
function queryPart(statement: Statement): Statement {
  const { tokens, sql, line } = statement;
  if (!startsWith(statement, 'INSERT', 'EXPLAIN')) return statement;
  let at = tokens.findIndex(
    ({ key }, index) => key === 'SELECT' || (key === 'WITH' && tokens[index + 1]?.key !== 'LABEL'),
  );
  while (tokens[at - 1]?.key === '(') at--;
  if (at < 0 || tokens[at]!.depth > 0) return statement;
  const offset = tokens[at]!.start - tokens[0]!.start;
  return { ...statement, sql: sql.slice(offset), line: line + countLineFeeds(sql.slice(0, offset)) };
}

/** A schema without a database takes the name that the queries use. */
function databaseIn(statements: readonly Statement[], tableNames: ReadonlySet<string>): string | undefined {
  for (const { tokens } of statements) {
    const at = tokens.findIndex(
      ({ key }, index) =>
        (key === 'USE' && index === 0) ||
        (['FROM', 'JOIN'].includes(key) &&
          tokens[index + 2]?.key === '.' &&
          tableNames.has(unquoted(tokens[index + 3] ?? tokens[index]!))),
    );
    if (at >= 0 && tokens[at + 1]) return unquoted(tokens[at + 1]!);
  }
  return undefined;
}

/** Every query sees the same views, so one name cannot stand for two of them. */
function isRepeated(view: View, earlier: readonly View[]): boolean {
  const partsOf = (one: View) => {
    const { database, name, next } = asCreateView(one)!.table;
    const use = one.setup.findLast((sql) => /^USE\b/i.test(sql))!;
    const id = tableId(database ?? unquoted(parseScript(one.file, use)[0]!.tokens.at(-1)!), name);
    return {
      id,
      name,
      body: one.tokens
        .slice(next)
        .map(({ text }) => text)
        .join(' '),
    };
  };
  const { id, name, body } = partsOf(view);
  const namesake = earlier.find((other) => partsOf(other).id === id);
  if (namesake && partsOf(namesake).body !== body)
    throw refusedAt(view.file, view.line, `${placeText(namesake)} has another view ${name}; rename one of them`);
  return namesake !== undefined;
}

export function readInputs(options: DesignOptions, ...otherFiles: (string | undefined)[]): Inputs {
  const { text, hasByteOrderMark } = readScript(options.schema);
  const notQueries = [options.schema, ...otherFiles].flatMap((file) => (file ? resolve(file) : []));
  const files = statSync(options.queries, { throwIfNoEntry: false })?.isDirectory()
    ? filesIn(options.queries)
        .map((path) => join(options.queries, path))
        .filter((path) => /\.sql$/i.test(path) && !notQueries.includes(resolve(path)))
    : [options.queries];
  const scripts = files.map((file) => parseScript(file, readScript(file).text));
  if (options.data !== undefined) filesIn(options.data);

  const unnamed = new Schema(options.schema, text, UNNAMED_DATABASE);
  const tableNames = new Set([...unnamed.tables.values()].map(({ create }) => create.table.name));
  const made = unnamed.statements.flatMap((statement) => asCreateDatabase(statement)?.table.name ?? []);
  const schema = new Schema(
    options.schema,
    text,
    databaseIn(scripts.flat(), tableNames) ?? made[0] ?? UNNAMED_DATABASE,
  );
  const byDatabase = groupBy(schema.tables.values(), (table) => table.database);
  const database = schema.usedDatabase ?? minBy(byDatabase, ([, tables]) => -tables.length)![0];

  const isOneFile = resolve(options.queries) === resolve(options.schema);
  const queries: Query[] = [];
  const views: View[] = [];
  for (const statements of scripts) {
    let setup = [`USE ${quoteName(database)}`];
    let notes: Note[] = [];
    for (const statement of statements) {
      notes.push(...statement.notes);
      if (startsWith(statement, 'USE', 'SET')) {
        setup = [...setup, statement.sql];
      } else if (isOneFile && !startsWith(statement, 'SELECT', 'WITH', '(', 'EXPLAIN')) {
        notes = [];
      } else if (asCreateView(statement)) {
        const view = { ...statement, setup };
        if (!isRepeated(view, views)) views.push(view);
      } else if (!startsWith(statement, 'DROP VIEW', 'SHOW')) {
        const { file, line, sql } = queryPart(statement);
        const expectsColocate = noteValue(notes, 'expect') !== undefined;
        const [weight = 1, maxShuffleBytes] = [noteValue(notes, 'weight'), noteValue(notes, 'max-shuffle-bytes')];
        queries.push({ file, line, sql, setup, weight, expectsColocate, maxShuffleBytes });
        notes = [];
      }
    }
  }
  if (queries.length === 0)
    throw refused(`${options.queries} has no queries${files.length === 0 ? ': no file in it ends in .sql' : ''}`);
  return { schema, hasByteOrderMark, queries, views, dataDir: options.data };
}

/** How well a file's path names a table: 0 for not at all. `orders.csv`, `orders-2.csv`, `shop.orders.csv`, `orders/a.csv`. */
function fitOf(path: string, { database, name }: TableFacts): number {
  if (path === dataFileName(name)) return Infinity;
  const stems = [name, `${database}.${name}`, database + sep + name];
  const fits = stems.map((stem) => {
    const isNamed =
      path.toLowerCase().startsWith(stem.toLowerCase()) &&
      /^($|[./\\]|[-_ ](part)?[-_]?\d)/i.test(path.slice(stem.length));
    return isNamed ? 2 * stem.length + Number(path.startsWith(stem)) : 0;
  });
  return Math.max(...fits);
}

export function matchDataFiles(dir: string, tables: readonly TableFacts[]) {
  const byTable = new Map<TableFacts, string[]>();
  const unused: string[] = [];
  for (const path of filesIn(dir).filter((name) => !NOT_DATA.test(name))) {
    const best = Math.max(...tables.map((table) => fitOf(path, table)));
    const [table, rival] = tables.filter((one) => best > 0 && fitOf(path, one) === best);
    if (rival) throw refused(`${join(dir, path)} could be the data of two tables; call it ${rival.database}.${path}`);
    (table ? getOrCreate(byTable, table, () => []) : unused).push(join(dir, path));
  }
  if (byTable.size === 0) throw refused(`No file in ${dir} is named after a table, as ${tables[0]!.name}.csv would be`);
  return { byTable, unused };
}
