/** SHOW TABLE STATS, SHOW COLUMN STATS and SHOW CONSTRAINTS. They list what the planner uses. */
import { constraintsOf } from '#compiler/schema/constraints';
import { type Constraint, livePartitions, namesOfIds, type RecordedColumn, type Table } from '#compiler/schema/model';
import { positionsOf } from '#compiler/schema/names';
import type { CatalogState } from '#compiler/schema/state';
import { typeBytes } from '#compiler/statistics/doris/estimate';
import { analyzedColumns, catalogStatistics } from '#compiler/statistics/recorded';
import { isText, type SqlType, type Value } from '#shared/types';
import { formatTimestampMs } from '#shared/values/calendar';
import { formatValue } from '#shared/values/format';
import { type Listing, listing } from './listing.ts';

const writtenAtMs = (table: Table): number =>
  livePartitions(table).reduce((latest, { versionAtMs }) => Math.max(latest, versionAtMs), table.createdAtMs);
/** Doris keeps counts as doubles, and prints them so. */
const asDouble = (count: number): string => (Number.isInteger(count) ? count.toFixed(1) : String(count));

/** As Doris shows them, which is not as SET STATS takes them. */
const hotValuesCell = (recorded: RecordedColumn | null | undefined, type: SqlType): string | undefined =>
  recorded?.hotValues?.map(({ value, share }) => `${isText(type) ? `'${value}'` : value}:${share}`).join(';') ||
  undefined;

export function showTableStatistics(table: Table): Listing {
  const { rows, columns } = catalogStatistics(table);
  const recorded = [...(table.injected?.columns.values() ?? []), ...analyzedColumns(table).values()];
  const times = recorded.flatMap((column) => column?.atMs ?? []);
  const names = table.columns.filter((_, position) => columns[position]).map(({ name }) => name);
  return listing(
    `updated_rows query_times row_count updated_time columns trigger new_partition user_inject enable_auto_analyze
    last_analyze_time`,
    [
      [
        ...[undefined, undefined, Math.round(rows), formatTimestampMs(writtenAtMs(table)), `[${names.join(', ')}]`],
        ...[times.length > 0 ? 'MANUAL' : 'SYSTEM', false, table.injected !== undefined, true],
        formatTimestampMs(Math.max(writtenAtMs(table), ...times)),
      ],
    ],
  );
}

export function showColumnStatistics(table: Table, names: readonly string[] | undefined): Listing {
  const { rows, columns } = catalogStatistics(table);
  const analyzed = analyzedColumns(table);
  const positions = names ? positionsOf(table.columns, names, 'SHOW COLUMN STATS') : [...table.columns.keys()];
  return listing(
    `column_name index_name count ndv num_null data_size avg_size_byte min max method type trigger query_times
    updated_time update_rows last_analyze_row_count last_analyze_version hot_values`,
    positions.flatMap((position) => {
      const [{ id, name, type }, figures] = [table.columns[position]!, columns[position]];
      if (!figures) return [];
      const stated = table.injected?.columns.get(id);
      const recorded = stated ?? analyzed.get(id);
      const count = recorded?.rows ?? rows;
      const bytes = stated
        ? (stated.bytes ?? 0)
        : isText(type)
          ? (recorded?.bytes ?? figures.bytes ?? 0)
          : count * typeBytes(type);
      const bound = (value: Value | undefined = null): string => {
        if (value === null) return 'N/A';
        return isText(type) || type.kind.startsWith('date')
          ? `'${formatValue(value, type).replaceAll("'", "''")}'`
          : formatValue(value, type);
      };
      const counts = [
        count,
        Math.round(figures.distinct ?? 0),
        figures.nulls ?? 0,
        bytes,
        count > 0 ? bytes / count : 0,
      ];
      const how = stated ? ['N/A', 'N/A', 'N/A'] : ['FULL', 'FUNDAMENTALS', recorded ? 'MANUAL' : 'SYSTEM'];
      const time = formatTimestampMs(recorded?.atMs ?? writtenAtMs(table));
      const untracked = [undefined, undefined, undefined];
      return [
        [
          name,
          table.name,
          ...counts.map(asDouble),
          bound(figures.min),
          bound(figures.max),
          ...how,
          undefined,
          time,
          ...untracked,
          hotValuesCell(recorded, type),
        ],
      ];
    }),
  );
}

export function showConstraints(catalog: CatalogState, table: Table): Listing {
  const describe = (constraint: Constraint): [type: string, definition: string] => {
    const type = { primaryKey: 'PRIMARY KEY', unique: 'UNIQUE', foreignKey: 'FOREIGN KEY' }[constraint.kind];
    const own = `${type} (${namesOfIds(table, constraint.columnIds).join(', ')})`;
    if (constraint.kind !== 'foreignKey') return [type, own];
    const other = catalog.tables.get(constraint.referencedTableId)!;
    const name = `${catalog.databases.get(other.databaseId)!.name}.${other.name}`;
    return [type, `${own} REFERENCES ${name} (${namesOfIds(other, constraint.referencedColumnIds).join(', ')})`];
  };
  return listing(
    'Name Type Definition',
    constraintsOf(catalog, table).map((constraint) => [constraint.name, ...describe(constraint)]),
  );
}
