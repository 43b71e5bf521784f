/** What the FE knows of one database, as plain data for a design process. It reads no rows. */
import { setImmediate } from 'node:timers/promises';
import {
  effectiveBucketCount,
  livePartitions,
  type Partition,
  type Table,
  tabletTotal,
  type View,
} from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { tableScript } from '#compiler/schema/table-sql';
import { partitionTotal } from '#compiler/schema/tablet-search';
import { typeBytes } from '#compiler/statistics/doris/estimate';
import { analyzedColumns, catalogStatistics } from '#compiler/statistics/recorded';
import type { DatabaseFacts, RelationFacts } from '#design/explore/take-database';
import { isText, type Value } from '#shared/types';
import { formatValue, quoteName } from '#shared/values/format';
import type { StatedColumn } from '#shared/values/stated-column';
import type { Services } from '../../statements/services.ts';

function statedColumns(table: Table): StatedColumn[] {
  const { rows, columns } = catalogStatistics(table);
  const rounded = (figure: number | undefined): number | undefined => figure && Math.round(figure);
  return table.columns.flatMap(({ name, type }, position) => {
    const figures = columns[position];
    if (!figures || rows === 0) return [];
    const text = (value: Value | undefined = null): string | undefined =>
      value === null ? undefined : formatValue(value, type);
    return {
      ...{ name, rows: Math.round(rows), distinct: rounded(figures.distinct), nulls: rounded(figures.nulls) },
      ...{ min: text(figures.min), max: text(figures.max) },
      bytes: rounded(isText(type) ? figures.bytes : rows * typeBytes(type)),
      hotValues: (figures.hotValues ?? []).map(({ value, share }) => ({ value: formatValue(value, type), share })),
    };
  });
}

const sizeOf = (partitions: readonly Partition[]): { rows: number; bytes: number } => ({
  rows: partitionTotal(partitions, 'rows'),
  bytes: partitionTotal(partitions, 'bytes'),
});

/** By bucket number, over all partitions. */
function bucketRowsOf(partitions: readonly Partition[]): number[] {
  const buckets: number[] = [];
  for (const { tablets } of partitions)
    for (const [bucket, tablet] of tablets.entries())
      buckets[bucket] = (buckets[bucket] ?? 0) + tabletTotal([tablet], 'rows');
  return buckets;
}

function tableFacts(catalog: CatalogState, table: Table): RelationFacts {
  const partitions = livePartitions(table);
  const [stored, rows] = [sizeOf(partitions), Math.round(catalogStatistics(table).rows)];
  // The bytes on disk are not those of the rows that SET STATS has stated.
  const isAsStored = rows === stored.rows;
  const listed = (table.partitionKind === 'all' ? [] : partitions).map((one) => ({
    name: one.name,
    ...sizeOf([one]),
    otherBucketCount: one.tablets.length === effectiveBucketCount(table) ? undefined : one.tablets.length,
  }));
  return {
    name: table.name,
    statements: tableScript(catalog, table),
    table: {
      size: isAsStored ? { ...stored, partitions: listed } : { rows, partitions: [] },
      columns: statedColumns(table),
      hasHotValues: table.injected !== undefined || analyzedColumns(table).size > 0,
      bucketRows: isAsStored && rows > 0 ? bucketRowsOf(partitions) : undefined,
    },
  };
}

/** One whose names mean another database's tables is read there, so that it is refused and not given other tables. */
function viewFacts({ name, columnNames, text, defaultDatabase }: View, database: string): RelationFacts {
  const create = `CREATE VIEW ${quoteName(name)} (${columnNames.map(quoteName).join(', ')}) AS ${text};`;
  const isElsewhere = defaultDatabase !== undefined && defaultDatabase !== database;
  return { name, statements: [isElsewhere ? `USE ${quoteName(defaultDatabase)};\n${create}` : create] };
}

export async function databaseFacts(
  { catalog, membership, history }: Pick<Services, 'catalog' | 'membership' | 'history'>,
  name: string,
): Promise<DatabaseFacts> {
  const { id, name: database } = catalog.database(name);
  const relations: RelationFacts[] = [];
  for (const listed of catalog.relationsOf(id)) {
    // Other clients get their turn between two tables, and may drop or alter the next one.
    await setImmediate();
    const relation = listed.kind === 'view' ? catalog.views.get(listed.id) : catalog.tables.get(listed.id);
    if (relation?.kind === 'view') relations.push(viewFacts(relation, database));
    else if (relation && relation.droppedAtMs === undefined) relations.push(tableFacts(catalog, relation));
  }
  return {
    ...{ database, relations, backends: membership.aliveIds().length },
    deadBackends: catalog.knownBackends().length - membership.aliveIds().length,
    history: history.entries.toReversed(),
  };
}
