/** The statistics of each table at its full size, from the rows that are loaded. */
import { groupBy } from '#shared/collections';
import { isComplex, isNested, isText, type SqlType } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { type ColumnKnowledge, isScaled, type TableKnowledge } from '../estimate/knowledge.ts';
import { joinedColumns, type StatisticsByTable, type TableColumn } from '../plan/assumed-statistics.ts';
import type { PlanSummary } from '../plan/summary.ts';
import { type TableFacts, type TableKey, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';
import { figuresAtFullSize } from './full-size.ts';
import { measureColumn, measureWidths } from './loaded-statistics.ts';

/** Of a column's values, or of its rows: as good as all. */
const NEARLY_ALL = 0.9;
/** In a larger share of its rows, a table would have most keys that others refer to by chance alone. */
const MAX_SHARE_TO_TELL = 0.5;

export interface LoadedTable {
  readonly table: TableFacts;
  /** The positions that the cluster only keeps a place for. */
  readonly lacked: ReadonlyMap<number, unknown>;
}

/** Counts the columns that place rows and those that `read` has. Of the others only the widths matter. */
async function countTable(
  connection: Connection,
  { table, lacked }: LoadedTable,
  read: readonly number[],
): Promise<TableKnowledge> {
  const { rows: sampleRows, notedRows: rows = sampleRows, noted } = table;
  const usable = sampleRows > 0 ? [...table.columns.keys()].filter((position) => !lacked.has(position)) : [];
  const typeAt = (position: number): SqlType => table.columns[position]!.type;
  const wanted = new Set(
    [...read, ...table.bucketColumns, ...table.partitionColumns].filter((at) => !isComplex(typeAt(at))),
  );
  const columns: (ColumnKnowledge | undefined)[] = table.columns.map(() => undefined);
  for (const position of usable.filter((one) => wanted.has(one))) {
    const figures = await measureColumn(connection, table, position);
    const isSampledBy = noted.sampledBy.join().toLowerCase() === table.columns[position]!.name.toLowerCase();
    columns[position] = figuresAtFullSize(figures, sampleRows, rows, isSampledBy && rows > sampleRows);
  }
  const hasWidth = (type: SqlType): boolean => isText(type) || isNested(type) || type.kind === 'json';
  const texts = usable.filter((position) => !wanted.has(position) && hasWidth(typeAt(position)));
  for (const [position, bytes] of await measureWidths(connection, table, texts))
    columns[position] = { bytes: (bytes * rows) / sampleRows };
  return { rows, columns, sampleRows };
}

/**
 * A sample that keeps joins alive has all rows of a few keys, so that no value is rare and the key seems to have no more.
 * It shows in that the sample of the key's own table has all those values. The column then has that table's share.
 */
async function mendSampledKeys(
  connection: Connection,
  joined: readonly TableColumn[],
  tables: ReadonlyMap<TableKey, TableFacts>,
  statistics: Map<TableKey, TableKnowledge>,
): Promise<void> {
  const counted = joined.filter(({ table, position }) => statistics.get(table)?.columns[position]?.distinct);
  const distinctOf = ({ table, position }: TableColumn): number => statistics.get(table)!.columns[position]!.distinct!;
  const sqlOf = ({ table, position }: TableColumn): string =>
    `SELECT ${quoteName(tables.get(table)!.columns[position]!.name)} AS v FROM ${tableSql(tables.get(table)!)}`;
  const [owner] = counted
    .filter((column) => distinctOf(column) >= statistics.get(column.table)!.rows * NEARLY_ALL)
    .sort((a, b) => distinctOf(b) - distinctOf(a));
  const { rows, sampleRows } = (owner && statistics.get(owner.table)) ?? { rows: 0 };
  if (!owner || !(sampleRows! < rows * MAX_SHARE_TO_TELL)) return;
  for (const column of counted.filter((one) => one !== owner && isScaled(statistics.get(one.table)!))) {
    const [row] = await connection.query(
      `SELECT count(*) AS d, count(o.v) AS found FROM (SELECT DISTINCT v FROM (${sqlOf(column)}) t WHERE v IS NOT NULL) c
      LEFT JOIN (SELECT DISTINCT v FROM (${sqlOf(owner)}) t) o ON c.v = o.v`,
    );
    if (Number(row!.found) < Number(row!.d) * NEARLY_ALL) continue;
    const known = statistics.get(column.table)!;
    const distinct = Math.round(
      Math.min(known.rows, Math.max(distinctOf(column), (Number(row!.found) * rows) / sampleRows!)),
    );
    const columns = known.columns.with(column.position, { ...known.columns[column.position], distinct });
    statistics.set(column.table, { ...known, columns });
  }
}

export async function sampleStatistics(
  connection: Connection,
  loaded: readonly LoadedTable[],
  plans: readonly PlanSummary[],
): Promise<StatisticsByTable> {
  const scans = groupBy(
    plans.flatMap((plan) => plan.scans),
    (scan) => scan.table,
  );
  const statistics = new Map<TableKey, TableKnowledge>();
  for (const one of loaded)
    statistics.set(
      one.table.id,
      await countTable(connection, one, scans.get(one.table.id)?.flatMap(({ read }) => read) ?? []),
    );
  const tables = new Map(loaded.map(({ table }) => [table.id, table]));
  for (const joined of joinedColumns(plans.map((plan) => plan.scans)))
    await mendSampledKeys(connection, joined, tables, statistics);
  return statistics;
}
