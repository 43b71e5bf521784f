import { expect, test } from 'vitest';
import { livePartitions, type Table } from '../schema/model.ts';
import { withScheduledPartitions } from '../schema/scheduled-partitions.ts';
import { put } from '../schema/state.ts';
import { parseStatements } from '../syntax/parse-statement.ts';
import { applyDefinition, isDefinition } from './apply-definition.ts';
import { OfflineSchema } from './offline-schema.ts';

/** A table with dynamic partitions on a catalog whose clock the test sets. */
function created(at: string, settings: Record<string, string | number>, type = 'DATE') {
  const schema = new OfflineSchema({ backendCount: 3, database: 'db' });
  const contextAt = (time: string) => ({
    ...schema.context(),
    isRunning: true,
    nowMs: Date.parse(time),
    maxDynamicPartitions: 500,
  });
  const properties = Object.entries({ prefix: 'p', end: 1, ...settings }).map(
    ([key, value]) => `"dynamic_partition.${key}" = "${value}"`,
  );
  const sql = `CREATE TABLE t (at ${type}, k INT) PARTITION BY RANGE (at) () DISTRIBUTED BY HASH(k) BUCKETS 4
    PROPERTIES ("replication_num" = "2", "colocate_with" = "g", ${properties.join()})`;
  for (const { statement } of parseStatements(sql))
    if (isDefinition(statement)) schema.state.commit(applyDefinition(statement, contextAt(at)));
  const tableAt = (time: string): Table => {
    schema.state.commit([put(withScheduledPartitions(contextAt(time), schema.table('t')))]);
    return schema.table('t');
  };
  return {
    schema,
    tableAt,
    namesAt: (time = at) =>
      livePartitions(tableAt(time))
        .map(({ name }) => name)
        .join(' '),
  };
}

test.each([
  [{ time_unit: 'DAY' }, 'DATE', 'p20241231 p20250101'],
  [{ time_unit: 'DAY', time_zone: 'Asia/Shanghai' }, 'INT', 'p20250101 p20250102'],
  [
    { time_unit: 'HOUR', start: -9, create_history_partition: 'true', history_partition_num: 1 },
    'DATETIME',
    'p2024123121 p2024123122 p2024123123',
  ],
  [{ time_unit: 'WEEK' }, 'DATE', 'p2024_53 p2025_02'],
  [{ time_unit: 'WEEK', start_day_of_week: 3 }, 'DATE', 'p2024_52 p2025_01'],
  [{ time_unit: 'MONTH', start_day_of_month: 28 }, 'DATE', 'p202412 p202501'],
  [{ time_unit: 'YEAR', start: -1, create_history_partition: 'true' }, 'DATE', 'p2023 p2024 p2025'],
])('%o on %s starts with %s', (settings, type, names) => {
  expect(created('2024-12-31T22:30Z', settings, type).namesAt()).toBe(names);
});

test('partitions come and go with the days, on the backends of the group, and reserved ones stay', () => {
  const reserved = { reserved_history_periods: '[2024-02-29,2024-02-29]' };
  const { schema, namesAt, tableAt } = created('2024-02-28', { time_unit: 'DAY', start: -1, ...reserved });
  expect(namesAt('2024-02-29')).toBe('p20240228 p20240229 p20240301');
  // The days on which nothing ran are not made up for.
  expect(namesAt('2024-03-05')).toBe('p20240229 p20240305 p20240306');
  const table = tableAt('2024-03-05T23:59Z');
  expect(table.partitions.filter(({ droppedAtMs }) => droppedAtMs).map(({ name }) => name)).toEqual([
    'p20240228',
    'p20240301',
  ]);
  for (const { tablets } of table.partitions)
    expect(tablets.map(({ backendIds }) => backendIds)).toEqual(schema.state.groupOf(table)?.sequence);
});

test.each([
  [{ time_unit: 'DAY', start: -600, create_history_partition: 'true' }, /Too many/],
  [{ time_unit: 'DAY', buckets: 3 }, /expected bucket count/],
  [{ time_unit: 'DAY', prefix: '1' }, /prefix/],
  [{ time_unit: 'DAY', time_zone: 'Mars/Base' }, /unknown time zone/],
  [{ time_unit: 'DAY', reserved_history_periods: '[2024-02-02,2024-02-01]' }, /reserved_history_periods/],
  [{}, /time_unit/],
])('%o is refused', (settings, message) => {
  expect(() => created('2024-01-01', settings)).toThrow(message);
});
