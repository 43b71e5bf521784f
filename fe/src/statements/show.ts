/** SHOW: finds the listing, then applies LIKE, WHERE, ORDER BY and LIMIT to it. */

import { bindExpression } from '#compiler/bind/bind-expression';
import type { RowSet } from '#compiler/bind/environment';
import { Scope } from '#compiler/bind/scope';
import { boundedEvaluator } from '#compiler/logical/evaluate';
import { castTo, makeCall } from '#compiler/logical/expressions';
import { SYSTEM_DATABASE, systemRows } from '#compiler/session/information-schema';
import type { Expression, ShowSubject, StatementOf } from '#compiler/syntax/ast';
import { type Column, literal } from '#shared/plan/expr';
import { BOOLEAN, STRING } from '#shared/types';
import { statusRows } from './counters.ts';
import { byName, type Listing, listing, textRows } from './listing.ts';
import type { Services } from './services.ts';
import type { Session } from './session.ts';
import { showBackends, showConfig, showFrontends, showProc, showRecycleBin, showTrash } from './show-cluster.ts';
import { describe, describeAll, showColumns } from './show-columns.ts';
import { showDatabase } from './show-database.ts';
import { showCreate, showCreateRollup, showIndexes, showViews } from './show-definitions.ts';
import { showColumnStatistics, showConstraints, showTableStatistics } from './show-statistics.ts';
import { showTable } from './show-table.ts';
import { showColumnJobs, showData, showDynamicTables, showIndexJobs, showRollupJobs } from './show-upkeep.ts';

function showProcesses({ sessions }: Services): Listing {
  const rows = [...sessions.values()].map(({ id, user, remoteAddress, database, running }) => {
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

function listingOf(services: Services, session: Session, subject: ShowSubject): Listing {
  const rowsOf = (systemTable: string) => textRows(systemRows(systemTable, session.bindingContext()));
  switch (subject.kind) {
    case 'databases':
      return listing(
        'Database',
        byName([{ name: SYSTEM_DATABASE }, ...services.catalog.liveDatabases()]).map(({ name }) => [name]),
      );
    case 'tableStatistics':
      return showTableStatistics(session.table(subject.table));
    case 'columnStatistics':
      return showColumnStatistics(session.table(subject.table), subject.columns);
    case 'constraints':
      return showConstraints(services.catalog, session.table(subject.table));
    case 'describe':
      return describe(session, subject.table);
    case 'describeAll':
      return describeAll(session, session.table(subject.table));
    case 'columns':
    case 'fullColumns':
      return showColumns(session, subject.table, subject.kind === 'fullColumns');
    case 'createTable':
      return showCreate(session, subject.table);
    case 'createRollup':
      return showCreateRollup(session.table(subject.table), subject.name);
    case 'views':
      return showViews(session, session.table(subject.table));
    case 'indexes':
      return showIndexes(session, subject.table);
    case 'columnJobs':
      return showColumnJobs(session, subject.database);
    case 'rollupJobs':
      return showRollupJobs(session, subject.database);
    case 'indexJobs':
      return showIndexJobs(session, subject.database);
    case 'dynamicTables':
      return showDynamicTables(services, session, subject.database);
    case 'data':
      return showData(session, subject.of);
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
    case 'trash':
      return showTrash(services);
    case 'processlist':
      return showProcesses(services);
    case 'status':
      return listing('Variable_name Value', statusRows(session.lastQuery));
    case 'globalStatus':
      return listing('Variable_name Value', [
        ['Threads_connected', services.sessions.size],
        ['Uptime', Math.floor(process.uptime())],
      ]);
    case 'warnings':
    case 'errors':
      return listing('Level Code Message', [
        ...(subject.kind === 'warnings' ? session.warnings : []).map((message) => ['Warning', 1105, message]),
        ...(session.error ? [['Error', session.error.mysqlCode, session.error.message]] : []),
      ]);
    case 'variables': {
      // As in Doris, those that have been changed come first.
      const rows = rowsOf(subject.isGlobal ? 'global_variables' : 'session_variables');
      return listing(
        'Variable_name Value Default_Value Changed',
        rows.toSorted((a, b) => Number(b[3]) - Number(a[3])),
      );
    }
    case 'engines':
      return listing('Engine Support Comment Transactions XA Savepoints', rowsOf('engines'));
    case 'charsets':
      return {
        columns: ['Charset', 'Description', 'Default collation', 'Maxlen'],
        rows: rowsOf('character_sets').map(([name, collation, description, most]) => [
          name,
          description,
          collation,
          most,
        ]),
      };
    case 'collations':
      return listing('Collation Charset Id Default Compiled Sortlen', rowsOf('collations'));
    case 'catalogs':
      return listing('CatalogId CatalogName Type IsCurrent', [[0, 'internal', 'internal', 'Yes']], 'CatalogName');
    case 'plugins':
      return listing('Name Status Type Library License', []);
    default:
      return 'table' in subject ? showTable(services, session, subject) : showDatabase(session, subject);
  }
}

/** Subjects whose names are matched in any letter case. */
const IGNORES_CASE: readonly ShowSubject['kind'][] = [
  'status',
  'globalStatus',
  'variables',
  'columns',
  'fullColumns',
  'config',
];
const naturalOrder = new Intl.Collator('en', { numeric: true });

export function show(
  services: Services,
  session: Session,
  { subject, like, where, orderBy, limit }: StatementOf<'show'>,
): RowSet {
  const { columns: names, rows: cells, likeColumn } = listingOf(services, session, subject);
  const context = session.bindingContext();
  const columns = names.map((name) => context.environment.columns.create(name, STRING));
  const clause = {
    name: 'SHOW statement',
    context,
    scope: new Scope(columns.map((column) => ({ name: column.name, expr: column }))),
  };
  const evaluate = boundedEvaluator('SHOW');
  const compile = (expression: Expression, type = STRING) => {
    const expr = castTo(bindExpression(expression, clause), type);
    return (row: readonly (string | null)[]) => evaluate(expr, (column: Column) => row[columns.indexOf(column)]!);
  };

  let rows = cells.map((row) => row.map((cell) => (cell === undefined ? null : String(cell))));
  const fold = (text: string): string => (IGNORES_CASE.includes(subject.kind) ? text.toLowerCase() : text);
  if (like !== undefined) {
    const [listed, pattern] = [columns[Math.max(0, names.indexOf(likeColumn ?? ''))]!, literal(fold(like), STRING)];
    const test = makeCall('like', listed, pattern);
    rows = rows.filter((row) => evaluate(test, () => fold(row[columns.indexOf(listed)] ?? '')));
  }
  if (where) rows = rows.filter(compile(where, BOOLEAN));
  for (const { expression, descending } of orderBy.toReversed()) {
    const key = compile(expression);
    rows.sort((a, b) => naturalOrder.compare(String(key(a) ?? ''), String(key(b) ?? '')) * (descending ? -1 : 1));
  }
  return { columns, rows: limit ? rows.slice(limit.offset, limit.offset + limit.count) : rows };
}
