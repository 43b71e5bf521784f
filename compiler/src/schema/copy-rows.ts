/** The SQL that fills a table's copy, and the SQL that fails unless the copy is complete. */
import { range, uniqueBy } from '#shared/collections';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import { isMaxBound } from '#shared/plan/partitions';
import { isExact, isInteger, isTemporal, isText, STRING, type Value } from '#shared/types';
import { convertValue } from '#shared/values/convert';
import { compareValues, formatValue, quoteName, quoteString } from '#shared/values/format';
import { sequenceOf } from './hidden-columns.ts';
import { listedPartitions, type Table, type TableColumn } from './model.ts';
import { HISTORY_COUNT, SEQUENCE_TYPE } from './properties.ts';

/** Not measured: a guess at what is worth a transaction of its own. */
const ROWS_PER_INSERT = 50_000_000;
/** Keeps a migration short enough to read in EXPLAIN. */
const MAX_INSERTS = 12;
const PRESENT = '@colo_present';

/** A table and its copy, each with its name as SQL. */
export interface CopyPair {
  readonly table: Table;
  readonly tableSql: string;
  readonly copy: Table;
  readonly copySql: string;
}

/** Values of the first partition column, as SQL and in order, at which one INSERT ends and the next begins. */
interface Cuts {
  readonly setup: readonly string[];
  readonly values: readonly string[];
}

/** The places that divide `length` items into at most `parts` runs of about one size. */
function evenCuts(length: number, parts: number): number[] {
  const runs = Math.min(parts, length);
  return range(1, Math.max(1, runs)).map((run) => Math.floor((run * length) / runs));
}

function cutsAtListed(table: Table, { type }: TableColumn, parts: number): Cuts {
  const firstValues = listedPartitions(table).flatMap(({ bounds }) =>
    bounds.kind === 'range' ? [bounds.lower[0]] : bounds.kind === 'list' ? [bounds.keys[0]![0]] : [],
  );
  const starts = uniqueBy(
    firstValues.flatMap((value) => (isMaxBound(value) ? [] : [(value ?? null) as Value])),
    (value) => value,
  ).sort(compareValues);
  const values = evenCuts(starts.length, parts).map((index) => formatValue(starts[index]!, type));
  return { setup: [], values: isExact(type) ? values : values.map((text) => quoteString(text)) };
}

/** Evenly between the bounds that statistics state, for partitions that the schema does not list. */
function cutsAtStated({ injected }: Table, { id, type }: TableColumn, parts: number): Cuts | undefined {
  const { min, max } = injected?.columns.get(id) ?? {};
  if (min === undefined || max === undefined || !(isInteger(type) || isTemporal(type))) return undefined;
  const [first, last] = [min, max].map((text) => BigInt(convertValue(text, STRING, type, true) ?? 0)) as [
    bigint,
    bigint,
  ];
  const places = new Set(range(1, parts).map((run) => first + ((last - first + 1n) * BigInt(run)) / BigInt(parts)));
  places.delete(first);
  const values = [...places].map((place) =>
    isInteger(type) ? String(place) : quoteString(formatValue(type.kind === 'date' ? Number(place) : place, type)),
  );
  return values.length > 0 ? { setup: [], values } : undefined;
}

/** The clock is read once, since the statements may run for longer than a period. */
function cutsByClock({ partitionRule, properties }: Table, { type }: TableColumn, parts: number): Cuts | undefined {
  if (!partitionRule?.unit) return undefined;
  const { unit, assumedCount } = partitionRule;
  const historyCount = Number(properties.get(HISTORY_COUNT));
  const periodCount = historyCount > 0 ? historyCount : assumedCount;
  const [step, stepUnit] = unit === 'quarter' ? [3, 'MONTH'] : [1, unit.toUpperCase()];
  const times = evenCuts(periodCount, parts).map(
    (index) => `date_sub(${PRESENT}, INTERVAL ${(periodCount - index) * step} ${stepUnit})`,
  );
  return {
    setup: [`SET ${PRESENT} = date_trunc(now(), '${unit}');`],
    // A dynamic rule reads an integer as the digits of a date.
    values: isTemporal(type) ? times : times.map((time) => `CAST(date_format(${time}, '%Y%m%d') AS BIGINT)`),
  };
}

function cutsOf({ table, copy }: CopyPair, column: TableColumn | undefined, rows: number): Cuts | undefined {
  const parts = Math.min(MAX_INSERTS, Math.floor(rows / ROWS_PER_INSERT));
  if (!column || parts < 2 || !(isExact(column.type) || isTemporal(column.type) || isText(column.type)))
    return undefined;
  const listed = cutsAtListed(table, column, parts);
  if (listed.values.length > 0) return listed;
  // The rows of a dynamic table move on with the clock, and its stated bounds do not.
  const stated = table.partitionRule?.kind === 'dynamic' ? undefined : cutsAtStated(table, column, parts);
  return stated ?? cutsByClock(copy, column, parts);
}

/** Doris takes no value for a generated column. */
function copiedColumns({ columns, properties }: Table): string[] {
  const stored = columns.filter(({ generatedBy }) => generatedBy === undefined).map(({ name }) => name);
  return [...stored, ...(properties.has(SEQUENCE_TYPE) ? [HIDDEN_SEQUENCE] : [])];
}

const listSql = (names: readonly string[]): string => names.map(quoteName).join(', ');

/** A deleted key keeps its sequence. Without that, a late row with a lower one would bring the key back in the copy. */
export function deletedKeyStatements({ table, tableSql, copySql }: CopyPair): string[] {
  if (!sequenceOf(table)) return [];
  const columns = listSql([...copiedColumns(table), DELETE_SIGN]);
  return [
    `INSERT INTO ${copySql} (${columns}) SELECT /*+ SET_VAR(show_hidden_columns = true) */ ${columns} FROM ${tableSql} WHERE ${quoteName(DELETE_SIGN)} = 1;`,
  ];
}

/**
 * A large table goes in runs of partitions. They are chosen by value and not by name, and the first and last run are
 * open, so every row is copied once even if the table has gained or lost partitions since its schema was written.
 */
export function insertStatements(pair: CopyPair, rows: number): string[] {
  const { table, tableSql, copySql } = pair;
  const names = copiedColumns(table);
  const isAll = names.join() === table.columns.map(({ name }) => name).join();
  const columns = isAll ? undefined : listSql(names);
  const insert = `INSERT INTO ${copySql}${columns ? ` (${columns})` : ''} SELECT ${columns ?? '*'} FROM ${tableSql}`;
  const column = table.columns[table.partitionColumns[0] ?? -1];
  const cuts = cutsOf(pair, column, rows);
  if (!column || !cuts) return [`${insert};`];
  const name = quoteName(column.name);
  const conditions = [
    `${name} < ${cuts.values[0]}${column.isNullable ? ` OR ${name} IS NULL` : ''}`,
    ...cuts.values.map((value, index) => {
      const next = cuts.values[index + 1];
      return `${name} >= ${value}${next === undefined ? '' : ` AND ${name} < ${next}`}`;
    }),
  ];
  return [...cuts.setup, ...conditions.map((condition) => `${insert} WHERE ${condition};`)];
}

/** Aggregates that must be equal for a table and its copy. */
function measuresOf({ table, copy }: CopyPair): string[] {
  const ofColumns = table.columns.flatMap(({ name, type, aggregation }, position) => {
    // An INSERT that ran twice doubles a sum and adds no row.
    if (aggregation === 'sum' && isExact(type)) return `sum(${quoteName(name)})`;
    // A value that does not convert to a new type may become NULL.
    return type === copy.columns[position]!.type ? [] : `count(${quoteName(name)})`;
  });
  return ['count(*)', ...ofColumns];
}

/** A query of one row and column, which fails if the copy cannot take the table's place. */
export function completenessQuery(pair: CopyPair): string {
  const measures = measuresOf(pair);
  const counters = pair.copy.columns.filter(({ autoIncrementFrom }) => autoIncrementFrom !== undefined);
  const selected = [...measures, ...counters.map(({ name }) => `max(${quoteName(name)})`)];
  const figures = (from: string): string =>
    `(SELECT ${selected.map((sql, index) => `${sql} m${index}`).join(', ')} FROM ${from})`;
  const demand = (condition: string, failure: string): string => `assert_true(${condition}, ${quoteString(failure)})`;
  const demands = [
    demand(
      measures.map((_, index) => `a.m${index} <=> b.m${index}`).join(' AND '),
      `${pair.copy.name} differs from ${pair.table.name}`,
    ),
    ...counters.map(({ name, autoIncrementFrom }, index) =>
      demand(
        `coalesce(b.m${measures.length + index}, 0) < ${autoIncrementFrom}`,
        `AUTO_INCREMENT must start above every ${name}`,
      ),
    ),
  ];
  return `SELECT ${demands.join(' AND ')} AS is_complete FROM ${figures(pair.tableSql)} a, ${figures(pair.copySql)} b`;
}
