/** SHOW: finds the listing, then applies LIKE, WHERE, ORDER BY and LIMIT to it. */
import { matchesLike } from '#shared/functions/like';
import type { Column } from '#shared/plan/expr';
import { BOOLEAN, STRING } from '#shared/types';
import { formatTimestampMs } from '#shared/values/calendar';
import { compareValues, quoteName } from '#shared/values/format';
import { bindExpression } from '../binder/bind-expression.ts';
import type { RowSet } from '../binder/environment.ts';
import { castTo, evaluate } from '../binder/expressions.ts';
import { Scope } from '../binder/scope.ts';
import { storedRows } from '../planner/estimates.ts';
import type { Expression, ShowSubject, StatementOf } from '../sql/ast.ts';
import { type Listing, listing } from './listing.ts';
import type { Session } from './session.ts';
import { showBackends, showConfig, showFrontends, showProc, showRecycleBin } from './show-cluster.ts';
import { showTable } from './show-table.ts';
import { VARIABLES } from './variables.ts';

const byName = <Item extends { name: string }>(items: readonly Item[]): Item[] =>
  items.toSorted((a, b) => compareValues(a.name, b.name));

function showDatabase(
  session: Session,
  subject: Extract<ShowSubject, { kind: 'tables' | 'fullTables' | 'tableStatus' | 'createDatabase' }>,
): Listing {
  if ((subject.database ?? session.database) === 'information_schema')
    return listing('Tables_in_information_schema', [['columns'], ['schemata'], ['tables']]);
  const { id, name } = session.databaseOf(subject);
  const relations = byName(session.services.catalog.relationsOf(id));
  switch (subject.kind) {
    case 'createDatabase':
      return { columns: ['Database', 'Create Database'], rows: [[name, `CREATE DATABASE ${quoteName(name)}`]] };
    case 'tables':
      return { columns: [`Tables_in_${name}`], rows: relations.map((relation) => [relation.name]) };
    case 'fullTables':
      return {
        columns: [`Tables_in_${name}`, 'Table_type'],
        rows: relations.map((relation) => [relation.name, relation.kind === 'view' ? 'VIEW' : 'BASE TABLE']),
      };
    case 'tableStatus':
      return listing(
        'Name Engine Rows Create_time Collation Comment',
        relations.map((relation) =>
          relation.kind === 'view'
            ? [relation.name, 'View', undefined, undefined, undefined, '']
            : [
                relation.name,
                'Doris',
                storedRows(relation),
                formatTimestampMs(relation.createdAtMs),
                'utf8mb4_0900_bin',
                relation.comment ?? '',
              ],
        ),
      );
  }
}

function showProcesses({ services }: Session): Listing {
  const rows = [...services.sessions.values()].map(({ id, user, remoteAddress, database, running }) => {
    const seconds = running ? Math.floor((Date.now() - running.startedAtMs) / 1000) : 0;
    return [
      id,
      user,
      remoteAddress,
      database ?? '',
      running ? 'Query' : 'Sleep',
      seconds,
      running ? 'running' : '',
      running?.text.slice(0, 1000),
    ];
  });
  return listing('Id User Host Db Command Time State Info', rows);
}

function listingOf(session: Session, subject: ShowSubject): Listing {
  const { services } = session;
  if ('table' in subject) return showTable(session, subject);
  switch (subject.kind) {
    case 'databases':
      return listing(
        'Database',
        byName([{ name: 'information_schema' }, ...services.catalog.liveDatabases()]).map(({ name }) => [name]),
      );
    case 'proc':
      return showProc(services, subject.path);
    case 'backends':
      return showBackends(services);
    case 'frontends':
      return showFrontends(services);
    case 'config':
      return showConfig(services);
    case 'recycleBin':
      return showRecycleBin(services);
    case 'processlist':
      return showProcesses(session);
    case 'status':
      return listing('Variable_name Value', session.lastQuery);
    case 'warnings':
      return listing(
        'Level Code Message',
        session.warnings.map((message) => ['Warning', 1105, message]),
      );
    case 'variables':
      return listing(
        'Variable_name Value',
        [...VARIABLES.keys()]
          .sort()
          .map((name) => [name, String(session.variable(name, subject.isGlobal ? 'global' : 'session'))]),
      );
    case 'engines':
      return listing('Engine Support Comment Transactions XA Savepoints', [
        ['Olap engine', 'YES', 'Sorted Arrow rowsets', 'NO', 'NO', 'NO'],
      ]);
    case 'charsets':
      return {
        columns: ['Charset', 'Description', 'Default collation', 'Maxlen'],
        rows: [['utf8mb4', 'UTF-8 Unicode', 'utf8mb4_0900_bin', 4]],
      };
    case 'collations':
      return listing('Collation Charset Id Default Compiled Sortlen', [
        ['utf8mb4_0900_bin', 'utf8mb4', 309, 'Yes', 'Yes', 1],
      ]);
    case 'plugins':
      return listing('Name Status Type Library License', []);
    default:
      return showDatabase(session, subject);
  }
}

/** Subjects whose names are matched in any letter case. */
const IGNORES_CASE: readonly ShowSubject['kind'][] = ['status', 'variables', 'columns', 'fullColumns', 'config'];
const naturalOrder = new Intl.Collator('en', { numeric: true });

export function show(session: Session, { subject, like, where, orderBy, limit }: StatementOf<'show'>): RowSet {
  const { columns: names, rows: cells, likeColumn } = listingOf(session, subject);
  const context = session.bindingContext();
  const columns = names.map((name) => context.environment.columns.create(name, STRING));
  const clause = {
    name: 'SHOW statement',
    context,
    scope: new Scope(columns.map((column) => ({ name: column.name, expr: column }))),
  };
  const compile = (expression: Expression, type = STRING) => {
    const expr = castTo(bindExpression(expression, clause), type);
    return (row: readonly (string | null)[]) => evaluate(expr, (column: Column) => row[columns.indexOf(column)]!);
  };

  let rows = cells.map((row) => row.map((cell) => (cell === undefined ? null : String(cell))));
  const fold = (text: string): string => (IGNORES_CASE.includes(subject.kind) ? text.toLowerCase() : text);
  if (like !== undefined)
    rows = rows.filter((row) => matchesLike(fold(row[Math.max(0, names.indexOf(likeColumn ?? ''))] ?? ''), fold(like)));
  if (where) rows = rows.filter(compile(where, BOOLEAN));
  for (const { expression, descending } of orderBy.toReversed()) {
    const key = compile(expression);
    rows.sort((a, b) => naturalOrder.compare(String(key(a) ?? ''), String(key(b) ?? '')) * (descending ? -1 : 1));
  }
  return { columns, rows: limit ? rows.slice(limit.offset, limit.offset + limit.count) : rows };
}
