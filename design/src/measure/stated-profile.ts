/** How a key's values lie, as far as the statistics and the table's partitions tell. */
import { valuesPerPartition } from '#compiler/schema/layout-advice';
import { namesAt, type Table } from '#compiler/schema/model';
import { mayFollowPartitions, valuesIfFollowing } from '#compiler/statistics/partition-followers';
import type { Value } from '#shared/types';
import { bucketHash } from '#shared/values/bucket-hash';
import { formatValue } from '#shared/values/format';
import type { TableKnowledge } from '../estimate/knowledge.ts';
import type { TableSize } from '../estimate/sizes.ts';
import type { KeyProfile } from './spread.ts';

interface FrequentKey {
  readonly values: readonly Value[];
  readonly share: number;
}

export function statedProfile(
  table: Table,
  key: readonly number[],
  known: TableKnowledge,
  size: TableSize,
): KeyProfile {
  const { rows } = known;
  const figures = key.map((position) => known.columns[position] ?? {});
  const types = key.map((position) => table.columns[position]!.type);
  const distincts = figures.map(({ distinct }) => distinct || rows);
  const product = (factors: readonly number[]): number => factors.reduce((a, b) => a * b, 1);
  const distinct = Math.min(rows, product(distincts));
  const rowsPerPartition = rows / size.filledCount;
  const inPartition = key.map((position, index) => {
    const isSharedOut = position === table.partitionColumns[0] && !figures[index]!.isGuessed;
    return Math.min(
      valuesPerPartition(table, position),
      Math.ceil(distincts[index]! / (isSharedOut ? size.filledCount : 1)),
    );
  });
  const followers = key.filter(
    (position) => size.filledCount > 1 && mayFollowPartitions(table, position, known.columns),
  );
  const ifFollowing = product(
    key.map((position, index) =>
      followers.includes(position)
        ? Math.min(inPartition[index]!, valuesIfFollowing(table, position, distincts[index]!, size.filledCount))
        : inPartition[index]!,
    ),
  );
  const distinctPerPartition = Math.min(distinct, product(inPartition));
  const frequent = figures.reduce<FrequentKey[]>(
    (heads, { hotValues = [], nulls }) =>
      [...hotValues, ...(nulls ? [{ value: null, share: nulls / rows }] : [])].flatMap(({ value, share }) =>
        heads.map((head) => ({ values: [...head.values, value], share: head.share * share })),
      ),
    [{ values: [], share: 1 }],
  );
  const hottest = frequent.sort((a, b) => b.share - a.share);
  return {
    ...{ rows, distinct, rowsPerPartition, countedRows: rows },
    leastDistinct: Math.max(1, ...figures.map((one) => (one.isGuessed ? 0 : (one.distinct ?? 0)))),
    distinctPerPartition,
    ...(ifFollowing < distinctPerPartition && {
      ifFollowing: {
        condition: `if ${namesAt(table, followers).join(' and ')} moves with the partition column ${namesAt(table, table.partitionColumns)[0]}, which a sample would show`,
        distinctPerPartition: ifFollowing,
      },
    }),
    mostPerPartition: product(key.map((position) => valuesPerPartition(table, position))),
    isGuessed: known.isGuessed === true || figures.some((one) => one.isGuessed || one.distinct === undefined),
    nullRows: Math.max(0, ...figures.map(({ nulls = 0 }) => nulls)),
    hottest: hottest.map(({ values, share }) => ({
      values: values.map((value, index) => (value === null ? null : formatValue(value, types[index]!))),
      rows: Math.round(rows * share),
    })),
    hashes: hottest.map(({ values, share }) => ({ hash: bucketHash(values, types), rows: rows * share })),
  };
}
