/** SHOW statements about the tables of a database as time goes by: their jobs, their rules and their sizes. */
import { type AlterJob, livePartitions, type Table, tabletTotal, undroppedPartitions } from '#compiler/schema/model';
import { isDynamicOn, isDynamicProperty } from '#compiler/schema/partition-rule';
import { dynamicSetting, NO_START, replicaAllocation } from '#compiler/schema/properties';
import type { TableName } from '#compiler/syntax/ast-query';
import { sumOf } from '#shared/collections';
import { formatTimestampMs } from '#shared/values/calendar';
import { byName, type Cell, dataSize, type Listing, listing } from './listing.ts';
import type { Services } from './services.ts';
import type { Session } from './session.ts';
import { type Replica, replicasOf } from './show-table.ts';

const TIMEOUT_SECONDS = 2_592_000;
const [NO_DATA_QUOTA, NO_REPLICA_QUOTA] = [2 ** 63, 2 ** 30];
const WEEKDAYS = ['MONDAY', 'TUESDAY', 'WEDNESDAY', 'THURSDAY', 'FRIDAY', 'SATURDAY', 'SUNDAY'];

const tablesOf = (session: Session, database: string | undefined): Table[] =>
  byName(session.state.schema.relationsOf(session.databaseOf({ database }).id).filter((one) => one.kind === 'table'));

function jobsOf(
  session: Session,
  database: string | undefined,
  kind: AlterJob['kind'],
): (AlterJob & { table: Table; time: string })[] {
  return tablesOf(session, database)
    .flatMap((table) => (table.jobs ?? []).map((job) => ({ ...job, table, time: formatTimestampMs(job.atMs) })))
    .filter((job) => job.kind === kind)
    .sort((a, b) => a.id - b.id);
}

export function showColumnJobs(session: Session, database: string | undefined): Listing {
  return listing(
    `JobId TableName CreateTime FinishTime IndexName IndexId OriginIndexId SchemaVersion TransactionId State Msg Progress
    Timeout`,
    jobsOf(session, database, 'column').map(({ id, table, time }) => [
      ...[id, table.name, time, time, table.name, table.id, table.id, '', -1],
      ...['FINISHED', '', undefined, TIMEOUT_SECONDS],
    ]),
  );
}

export function showRollupJobs(session: Session, database: string | undefined): Listing {
  return listing(
    'JobId TableName CreateTime FinishTime BaseIndexName RollupIndexName RollupId TransactionId State Msg Progress Timeout',
    jobsOf(session, database, 'rollup').map(({ id, table, time, name }) => [
      ...[id, table.name, time, time, table.name, name, id, -1],
      ...['FINISHED', 'Kept, not built', undefined, TIMEOUT_SECONDS],
    ]),
  );
}

export function showIndexJobs(session: Session, database: string | undefined): Listing {
  return listing(
    'JobId TableName PartitionName AlterInvertedIndexes CreateTime FinishTime TransactionId State Msg Progress',
    jobsOf(session, database, 'buildIndex').map(({ id, table, time, name = '' }) => [
      ...[id, table.name, '', name, time, time, -1],
      ...['FINISHED', 'Kept, not built', undefined],
    ]),
  );
}

function startOf(table: Table, unit: string | undefined): string {
  if (unit === 'WEEK') return WEEKDAYS[Number(dynamicSetting(table, 'start_day_of_week') ?? 1) - 1] ?? 'NULL';
  if (unit !== 'MONTH') return 'NULL';
  const day = Number(dynamicSetting(table, 'start_day_of_month') ?? 1);
  return `${day}${(day < 10 || day > 20 ? [undefined, 'st', 'nd', 'rd'][day % 10] : undefined) ?? 'th'}`;
}

export function showDynamicTables(
  { partitionScheduler }: Services,
  session: Session,
  database: string | undefined,
): Listing {
  const tables = tablesOf(session, database).filter(({ properties }) => [...properties.keys()].some(isDynamicProperty));
  const timeText = (atMs: number | undefined): string => (atMs === undefined ? 'N/A' : formatTimestampMs(atMs));
  return listing(
    `TableName Enable TimeUnit Start End Prefix Buckets ReplicationNum ReplicaAllocation StartOf LastUpdateTime
    LastSchedulerTime State LastCreatePartitionMsg LastDropPartitionMsg ReservedHistoryPeriods`,
    tables.map((table) => {
      const setting = (name: string): string | undefined => dynamicSetting(table, name);
      const [unit, check] = [setting('time_unit')?.toUpperCase(), partitionScheduler.lastCheck(table.id)];
      const { replicaCount } = table.partitionRule ?? table;
      return [
        ...[table.name, isDynamicOn(table), unit, setting('start') ?? NO_START, setting('end'), setting('prefix')],
        ...[
          setting('buckets') ?? table.bucketCount,
          replicaCount,
          replicaAllocation(replicaCount),
          startOf(table, unit),
        ],
        ...[timeText(check?.changedAtMs), timeText(check?.checkedAtMs), check?.failure ? 'ERROR' : 'NORMAL'],
        ...[check?.failure ?? 'N/A', 'N/A', setting('reserved_history_periods') ?? 'NULL'],
      ];
    }),
  );
}

/** Doris gives zero no unit. */
const sizeText = (bytes: number): string => (bytes === 0 ? '0.000 ' : dataSize(bytes));

const replicasIn = (tables: readonly Table[]): Replica[] =>
  tables.flatMap((table) => replicasOf(table, undroppedPartitions(table)));

/** Sizes count every replica, and rows one of each. */
export function showData(session: Session, name: TableName | undefined): Listing {
  const totals = (tables: readonly Table[]): Cell[] => {
    const replicas = replicasIn(tables);
    return [sizeText(sumOf(replicas, ({ bytes }) => bytes)), replicas.length];
  };
  if (!name) {
    const tables = tablesOf(session, undefined);
    const { data = NO_DATA_QUOTA, replica = NO_REPLICA_QUOTA } = session.databaseOf({}).quotas ?? {};
    const used = replicasIn(tables);
    const freeBytes = Math.max(0, data - sumOf(used, ({ bytes }) => bytes));
    return listing('TableName Size ReplicaCount RemoteSize', [
      ...tables.map((table) => [table.name, ...totals([table]), sizeText(0)]),
      ['Total', ...totals(tables), sizeText(0)],
      ['Quota', sizeText(data), replica, ''],
      ['Left', sizeText(freeBytes), Math.max(0, replica - used.length), ''],
    ]);
  }
  const table = session.table(name);
  const rowCount = sumOf(livePartitions(table), ({ tablets }) => tabletTotal(tablets, 'rows'));
  return listing('TableName IndexName Size ReplicaCount RowCount RemoteSize', [
    [table.name, table.name, ...totals([table]), rowCount, sizeText(0)],
    ['', 'Total', ...totals([table]), '', sizeText(0)],
  ]);
}
