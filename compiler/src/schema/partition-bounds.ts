/** The bounds of partitions: from DDL, against each other, and back to DDL. */
import { refused } from '#shared/errors';
import type { PartitionBounds, RangeBound } from '#shared/plan/load';
import { compareBounds, isMaxBound, type PartitionIndex } from '#shared/plan/partitions';
import { exactMin, isExact, isTemporal, type SqlType, type Value } from '#shared/types';
import { MIN_DAY, microsOfDays } from '#shared/values/calendar';
import { formatValue, quoteString } from '#shared/values/format';
import type { BoundText, PartitionValues } from '../syntax/ast-definitions.ts';
import { valueOfText } from './columns.ts';
import type { Partition, TableColumn } from './model.ts';
import type { TableSchema } from './table-schema.ts';

export const partitionColumnsOf = (schema: TableSchema): TableColumn[] =>
  schema.partitionColumns.map((position) => schema.columns[position]!);

/** How Doris writes an open lower end. */
function lowestValue(type: SqlType): NonNullable<Value> {
  if (isTemporal(type)) return type.kind === 'date' ? MIN_DAY : microsOfDays(MIN_DAY);
  return isExact(type) ? exactMin(type) : type.kind === 'boolean' ? false : '';
}

export function readBound(texts: readonly BoundText[], columns: readonly TableColumn[]): RangeBound[] {
  if (texts.length > columns.length)
    throw refused(`A partition has ${texts.length} values for ${columns.length} partition columns`);
  return texts.map((text, index) =>
    typeof text === 'string' ? valueOfText(text, columns[index]!, 'The partition value') : text,
  );
}

export function resolveBounds(schema: TableSchema, values: PartitionValues, others: PartitionIndex): PartitionBounds {
  const columns = partitionColumnsOf(schema);
  if (schema.partitionKind === 'all') {
    if (values.kind !== 'default') throw refused('The table is not partitioned');
    return { kind: 'all' };
  }
  if ((values.kind === 'in' || values.kind === 'default') !== (schema.partitionKind === 'list')) {
    throw refused(
      schema.partitionKind === 'list'
        ? 'A LIST partition needs VALUES IN'
        : 'A RANGE partition needs VALUES LESS THAN or VALUES [lower, upper)',
    );
  }
  if (values.kind === 'default') return { kind: 'all' };
  if (values.kind === 'in') {
    const keys = values.keys.map((texts) => readBound(texts, columns));
    if (keys.some((key) => key.length !== columns.length || key.some(isMaxBound)))
      throw refused('Each key of a LIST partition needs one value for every partition column');
    return { kind: 'list', keys: keys as Value[][] };
  }
  const readRangeBound = (texts: readonly BoundText[]): RangeBound[] =>
    readBound(texts, columns).map((value, index) => (value === lowestValue(columns[index]!.type) ? null : value));
  const upper = readRangeBound(values.upper);
  if (values.kind === 'between') return { kind: 'range', lower: readRangeBound(values.lower), upper };
  // LESS THAN starts where the nearest partition below it ends.
  return { kind: 'range', lower: others.endBelow(upper), upper };
}

export function inRangeOrder(partitions: readonly Partition[]): Partition[] {
  return partitions.toSorted((a, b) =>
    a.bounds.kind === 'range' && b.bounds.kind === 'range'
      ? compareBounds(a.bounds.lower, b.bounds.lower)
      : Number(a.isNotional ?? false) - Number(b.isNotional ?? false),
  );
}

/** A value of an opaque type is held as the text that it was written with. */
const boundText = (value: NonNullable<Value>, type: SqlType): string =>
  type.kind === 'opaque' ? String(value) : formatValue(value, type);

/** A range bound's values as text, one per partition column. */
export function boundTexts(schema: TableSchema, bound: readonly RangeBound[]): (string | { readonly isMax: true })[] {
  return partitionColumnsOf(schema).map(({ type }, index) => {
    const value = bound[index];
    return isMaxBound(value) ? value : boundText((value as Value) ?? lowestValue(type), type);
  });
}

/** What follows VALUES in a partition's DDL. */
export function boundsToSql(schema: TableSchema, bounds: PartitionBounds): string {
  const columns = partitionColumnsOf(schema);
  if (bounds.kind === 'all') return '';
  if (bounds.kind === 'range') {
    const quoted = (text: string, index: number): string =>
      quoteString(text, isTemporal(columns[index]!.type) ? "'" : '"');
    const tuple = (bound: readonly RangeBound[]): string =>
      `(${boundTexts(schema, bound)
        .map((text, index) => (typeof text === 'string' ? quoted(text, index) : 'MAXVALUE'))
        .join(', ')})`;
    return `[${tuple(bounds.lower)}, ${tuple(bounds.upper)})`;
  }
  const keys = bounds.keys.map((key) =>
    key.map((value, index) => (value === null ? 'NULL' : quoteString(boundText(value, columns[index]!.type), '"'))),
  );
  return `IN (${keys.map((key) => (columns.length === 1 ? key[0] : `(${key.join(', ')})`)).join(', ')})`;
}
