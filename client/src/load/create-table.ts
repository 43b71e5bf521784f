/** The CREATE TABLE of `--create`. Where the flags are silent, it follows the colocation group that it joins. */

import { refused } from '#shared/errors';
import { canBeKey, isVariableText, type SqlType, typeName } from '#shared/types';
import { isGlobalGroupName } from '#shared/values/bucket-hash';
import { quoteName, quoteString, unquoteName } from '#shared/values/format';
import type { SqlClient } from '../connection/sql-client.ts';
import { replicasIn } from '../connection/sql-client.ts';
import { createSqlOf, describeTable, listed, nameFinder, sqlName, typeNamed } from './columns.ts';
import { type NewColumn, textType } from './infer-columns.ts';
import type { CreateOptions, TableName } from './options.ts';

const DEFAULT_BUCKETS = 10;
const DEFAULT_REPLICAS = 3;

interface GroupLayout {
  readonly buckets: number;
  readonly replicas: number;
  readonly keyTypes: readonly SqlType[];
}

/** SHOW PROC names a database's groups by its id, which no statement gives, so those are read off a member table. */
async function findGroup(client: SqlClient, database: string, group: string): Promise<GroupLayout | undefined> {
  if (isGlobalGroupName(group)) {
    const row = (await client.query("SHOW PROC '/colocation_group'")).find(({ GroupName }) => GroupName === group);
    const keyTypes = row?.DistCols?.split(/,\s*(?=[a-z])/i).map(typeNamed) ?? [];
    return row && { buckets: Number(row.BucketsNum), replicas: replicasIn(row.ReplicaAllocation!), keyTypes };
  }
  for (const table of await client.firstCells(`SHOW TABLES FROM ${quoteName(database)}`)) {
    const ddl = await createSqlOf(client, { database, table });
    const distribution = /^DISTRIBUTED BY HASH\((.*)\) BUCKETS (\d+)/m.exec(ddl);
    if (!distribution || !ddl.includes(`"colocate_with" = ${quoteString(group, '"')}`)) continue;
    const find = nameFinder(await describeTable(client, { database, table }));
    const keys = [...distribution[1]!.matchAll(/`(?:[^`]|``)+`/g)].map(([key]) => unquoteName(key));
    return {
      buckets: Number(distribution[2]),
      replicas: replicasIn(/"replication_allocation" = "(.*?)"/.exec(ddl)?.[1] ?? ''),
      keyTypes: keys.map((key) => find(key)!.type),
    };
  }
  return undefined;
}

async function defaultReplicas(client: SqlClient): Promise<number> {
  const backends = await client.query('SHOW BACKENDS');
  const usable = backends.filter((row) => row.Alive === 'true' && row.SystemDecommissioned !== 'true');
  return Math.max(1, Math.min(DEFAULT_REPLICAS, usable.length));
}

function bucketColumns(columns: readonly NewColumn[], options: CreateOptions, group?: GroupLayout): NewColumn[] {
  const find = nameFinder(columns);
  const named = options.distributedBy?.map((name) => {
    if (!find(name)) throw refused(`--distributed-by names ${quoteName(name)}, but the columns are ${listed(columns)}`);
    return find(name)!;
  });
  return named ?? columns.filter(({ type }) => canBeKey(type)).slice(0, group?.keyTypes.length ?? 1);
}

export async function createTableSql(
  client: SqlClient,
  name: TableName,
  inferred: readonly NewColumn[],
  options: CreateOptions,
): Promise<string> {
  const { colocateWith } = options;
  const group = colocateWith === undefined ? undefined : await findGroup(client, name.database, colocateWith);
  const keys = bucketColumns(inferred, options, group);
  const columns = inferred.map((column): NewColumn => {
    const wanted = group?.keyTypes[keys.indexOf(column)];
    if (!wanted || column.givenType) return column;
    return { ...column, type: isVariableText(wanted) ? textType(column.maxBytes) : wanted };
  });
  const sortKey = columns.find(({ type }) => canBeKey(type));
  const definitions = columns
    .toSorted((a, b) => Number(b === sortKey) - Number(a === sortKey))
    .map(
      (column) =>
        `  ${quoteName(column.name)} ${column.givenType ?? (column.type.kind === 'string' ? 'STRING' : typeName(column.type).toUpperCase())}`,
    );
  const replicas = options.replicas ?? group?.replicas ?? (await defaultReplicas(client));
  const colocation = colocateWith === undefined ? '' : `, "colocate_with" = ${quoteString(colocateWith, '"')}`;
  const withoutKeys = sortKey ? '' : ', "enable_duplicate_without_keys_by_default" = "true"';
  const distribution = keys.length > 0 ? `HASH(${listed(keys)})` : 'RANDOM';
  return [
    `CREATE TABLE ${sqlName(name)} (\n${definitions.join(',\n')}\n)`,
    ...(sortKey ? [`DUPLICATE KEY(${quoteName(sortKey.name)})`] : []),
    `DISTRIBUTED BY ${distribution} BUCKETS ${options.buckets ?? group?.buckets ?? DEFAULT_BUCKETS}`,
    `PROPERTIES ("replication_num" = "${replicas}"${colocation}${withoutKeys})`,
  ].join('\n');
}
