/** ANALYZE: counts each column's figures exactly, finds its hot values, and keeps both in the catalog. */
import { withAnalyzed } from '#compiler/ddl/statistics';
import type { RecordedColumn, Table, TableColumn } from '#compiler/schema/model';
import { positionsOf } from '#compiler/schema/names';
import { put } from '#compiler/schema/state';
import { columnFiguresSql, frequentValuesSql } from '#compiler/statistics/collect';
import { isHot } from '#compiler/statistics/hot-values';
import { dataVersionOf } from '#compiler/statistics/recorded';
import type { StatementOf } from '#compiler/syntax/ast';
import { parseCountedQuery } from '#compiler/syntax/parse-query';
import { parseFragment } from '#compiler/syntax/parse-statement';
import { unsupported } from '#shared/errors';
import { isComplex } from '#shared/types';
import { formatValue, quoteName } from '#shared/values/format';
import { readFrame } from '../coordinator/frame-values.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

/** Every row is read, and the statement returns when that is done, whichever of these it asks for. */
const HONOURED_OPTIONS = ['sync', 'full', 'sample rows', 'sample percent'];
/** As in Doris, only this much of a long text is kept as a bound. */
const MAX_BOUND_LENGTH = 1024;
/** Doris rounds a hot value's share to two places, which would lose those below 0.5%. */
const SHARE_DIGITS = 4;

/** The query must have a LIMIT, or the session's `sql_select_limit` would apply. */
async function textRowsOf(
  { coordinator }: QueryServices,
  session: Session,
  sql: string,
): Promise<(string | undefined)[][]> {
  const { query } = parseFragment(sql, parseCountedQuery);
  const limits = session.limits('insert_timeout');
  let rows: (string | undefined)[][] = [];
  await coordinator.admission.run(limits.signal, () =>
    coordinator.withRetries((view) => {
      rows = [];
      const bound = session.bind(query);
      const types = bound.logical.output.map(({ type }) => type);
      const onFrame = async (frame: Uint8Array): Promise<void> => {
        const { rows: rowCount, columns } = readFrame(frame, types);
        for (let row = 0; row < rowCount; row++)
          rows.push(
            columns.map(({ isNull, value }, at) => (isNull(row) ? undefined : formatValue(value(row), types[at]!))),
          );
      };
      return coordinator.execute(coordinator.plan(bound, view), view, { ...limits, onFrame });
    }),
  );
  return rows;
}

async function collect(
  services: QueryServices,
  session: Session,
  table: Table,
  column: TableColumn,
): Promise<RecordedColumn> {
  const name = [services.catalog.databases.get(table.databaseId)!.name, table.name].map(quoteName).join('.');
  const [figures = []] = await textRowsOf(services, session, `${columnFiguresSql(name, column)} LIMIT 1`);
  const [total, distinct, nulls, min, max, bytes, most] = figures.map((cell) => cell?.slice(0, MAX_BOUND_LENGTH));
  const rows = Number(total);
  // In a table of a few rows, a value that occurs once would pass for hot.
  const isHotCount = (count: string | undefined): boolean =>
    Number(count) > 1 && isHot(Number(count) / rows, Number(distinct));
  const frequent = isHotCount(most) ? await textRowsOf(services, session, frequentValuesSql(name, column.name)) : [];
  return {
    ...{ rows, distinct: Number(distinct), nulls: Number(nulls), min, max },
    bytes: bytes === undefined ? undefined : Number(bytes),
    hotValues: frequent.flatMap(([value = '', count]) =>
      isHotCount(count) && value.length <= MAX_BOUND_LENGTH
        ? { value, share: Number((Number(count) / rows).toPrecision(SHARE_DIGITS)) }
        : [],
    ),
    atMs: Date.now(),
  };
}

export async function analyze(
  services: QueryServices,
  session: Session,
  { target, options, properties }: StatementOf<'analyze'>,
): Promise<void> {
  const { catalog } = services;
  const lacking = [...options.keys()].find((option) => !HONOURED_OPTIONS.includes(option));
  if (lacking) throw unsupported(`ANALYZE ... WITH ${lacking.toUpperCase()}`);
  if (properties.size > 0) throw unsupported('ANALYZE ... PROPERTIES');
  if (target.kind === 'table' && target.partitions) throw unsupported('statistics by partition');
  const tables =
    target.kind === 'table'
      ? [session.table(target.table)]
      : catalog.relationsOf(catalog.database(target.name).id).filter((relation) => relation.kind === 'table');
  for (const table of tables) {
    const names = target.kind === 'table' ? target.columns : undefined;
    const columns = names
      ? positionsOf(table.columns, names, 'ANALYZE').map((at) => table.columns[at]!)
      : table.columns;
    const found = new Map<number, RecordedColumn>();
    // As in Doris, only numbers, times and text have statistics.
    for (const column of columns.filter(({ type }) => !isComplex(type)))
      found.set(column.id, await collect(services, session, table, column));
    const now = catalog.tables.get(table.id);
    if (now && dataVersionOf(now) === dataVersionOf(table)) catalog.commit([put(withAnalyzed(now, found))]);
    else session.warnings.push(`${table.name} changed while it was analyzed, so it keeps the statistics of its loads`);
    if (table.injected) session.warnings.push(`${table.name} has figures from SET STATS, which win until DROP STATS`);
  }
}
