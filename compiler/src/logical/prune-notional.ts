/**
 * Finds the partitions of a rule that a scan's predicates can match (see `schema/partition-rule.ts`).
 *
 * Every period that the predicates name is taken to exist, so the result is the same on any day. Where the predicates are
 * not understood, all partitions match: reading a single one makes a table eligible for more joins, and must never be a guess.
 */
import { getOrCreate } from '#shared/collections';
import { type Column, type Expr, isCall } from '#shared/plan/expr';
import { PartitionIndex } from '#shared/plan/partitions';
import type { Value } from '#shared/types';
import { microsOfDays } from '#shared/values/calendar';
import { valueOfText } from '../schema/columns.ts';
import { listedPartitions, type PartitionRule, type Table } from '../schema/model.ts';
import { type Periods, periodOf, periodStart, timeOf, timeText } from '../schema/periods.ts';

/** Ranges that are longer, or lists with more keys, count as unbounded. */
const MAX_ENUMERATED = 10_000;

/** Both ends belong to it. One that is left out is open. */
interface TimeSpan {
  readonly first?: bigint;
  readonly last?: bigint;
}

const ANY_TIME: readonly TimeSpan[] = [{}];

/** The literals that a call compares the column with, if that is all that it does. */
function comparedValues(predicate: Expr, column: Column): Value[] | undefined {
  if (predicate.kind !== 'call') return undefined;
  const [subject, ...items] = predicate.args;
  const values = items.flatMap((item) => (item.kind === 'literal' ? [item.value] : []));
  return subject?.kind === 'column' && subject.id === column.id && values.length === items.length ? values : undefined;
}

function intersect(left: readonly TimeSpan[], right: readonly TimeSpan[]): readonly TimeSpan[] {
  if (left.length * right.length > MAX_ENUMERATED) return left;
  return left.flatMap((a) =>
    right.flatMap((b): TimeSpan[] => {
      const first = a.first === undefined || (b.first !== undefined && b.first > a.first) ? b.first : a.first;
      const last = a.last === undefined || (b.last !== undefined && b.last < a.last) ? b.last : a.last;
      return first !== undefined && last !== undefined && first > last ? [] : [{ first, last }];
    }),
  );
}

/** Spans that hold the time of every row that satisfies all the predicates. */
function spansOf(predicates: readonly Expr[], column: Column): readonly TimeSpan[] {
  const { type } = column;
  // The least difference between two values.
  const step = type.kind === 'datetime' ? 10n ** BigInt(6 - type.scale) : microsOfDays(1);
  const spansOfOne = (predicate: Expr): readonly TimeSpan[] => {
    if (isCall(predicate, '$and')) return spansOf(predicate.args, column);
    if (isCall(predicate, '$or')) return predicate.args.flatMap(spansOfOne);
    const times = comparedValues(predicate, column)?.map((value) => timeOf(value, type));
    const [time] = times ?? [];
    if (!times || time === undefined || times.includes(undefined) || predicate.kind !== 'call') return ANY_TIME;
    if (['=', '<=>', '$in'].includes(predicate.name)) return times.map((one) => ({ first: one, last: one }));
    const bounds: Record<string, TimeSpan> = {
      '<': { last: time - step },
      '<=': { last: time },
      '>': { first: time + step },
      '>=': { first: time },
    };
    return [bounds[predicate.name] ?? {}];
  };
  return predicates.map(spansOfOne).reduce(intersect, ANY_TIME);
}

function matchingPeriods(
  table: Table,
  periods: Periods,
  column: Column,
  predicates: readonly Expr[],
  listed: PartitionIndex,
): number[] | undefined {
  const touched = new Set<number>();
  for (const { first, last } of spansOf(predicates, column)) {
    if (first === undefined || last === undefined) return undefined;
    const [from, to] = [periodOf(first, periods), periodOf(last, periods)];
    if (touched.size + to - from > MAX_ENUMERATED) return undefined;
    for (let period = from; period <= to; period++) touched.add(period);
  }
  const definition = table.columns[table.partitionColumns[0]!]!;
  const isListed = (period: number): boolean =>
    listed.find([valueOfText(timeText(periodStart(period, periods), column.type), definition, 'The bound')]) !==
    undefined;
  return listedPartitions(table).length === 0 ? [...touched] : [...touched].filter((period) => !isListed(period));
}

/** The only values that a predicate leaves the column, if it names them. */
function namedValues(predicate: Expr, column: Column): Value[] | undefined {
  if (isCall(predicate, '$or')) {
    const lists = predicate.args.map((arg) => namedValues(arg, column));
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  }
  const values = comparedValues(predicate, column);
  return isCall(predicate, 'isnull') ? values && [null] : isCall(predicate, '=', '<=>', '$in') ? values : undefined;
}

function matchingKeys(
  columns: readonly Column[],
  predicates: readonly Expr[],
  listed: PartitionIndex,
): Value[][] | undefined {
  let keys: Value[][] = [[]];
  for (const column of columns) {
    const lists = predicates.flatMap((predicate) =>
      [namedValues(predicate, column)].filter((list) => list !== undefined),
    );
    const values = lists[0]?.filter((value) => lists.every((list) => list.includes(value)));
    if (!values || keys.length * values.length > MAX_ENUMERATED) return undefined;
    keys = keys.flatMap((key) => [...new Set(values)].map((value) => [...key, value]));
  }
  return keys.filter((key) => listed.find(key) === undefined);
}

/** SHOW CREATE TABLE lists every partition that a rule has made, which are too many to index for each plan. */
const indexes = new WeakMap<Table['partitions'], PartitionIndex>();
const indexOf = (partitions: Table['partitions']): PartitionIndex =>
  getOrCreate(indexes, partitions, () => new PartitionIndex(partitions.map(({ bounds }) => bounds)));

/**
 * A name for each partition that can match, or nothing if all can. `columns` are the scan's for the table's partition
 * columns. What a listed partition holds does not count.
 */
export function notionalMatches(
  table: Table,
  { unit, offsetDays }: PartitionRule,
  columns: readonly Column[],
  predicates: readonly Expr[],
): string[] | undefined {
  const listed = indexOf(listedPartitions(table));
  const matches = unit
    ? matchingPeriods(table, { unit, offsetDays }, columns[0]!, predicates, listed)
    : matchingKeys(columns, predicates, listed);
  return matches?.map(String);
}
