/** Checks the columns, keys and distribution of a CREATE TABLE against Doris's rules. */
import { storedBytes } from '#shared/arrow/messages';
import { ColoError, refused } from '#shared/errors';
import {
  canBeKey,
  isFloating,
  isNumeric,
  isTemporal,
  isText,
  type SqlType,
  STRING,
  typeName,
  type Value,
} from '#shared/types';
import { convertValue } from '#shared/values/convert';
import type { ColumnDefinition, DistributionClause, TableDefinition, TableModel } from '../syntax/ast-definitions.ts';
import type { Table } from './model.ts';
import { WITHOUT_KEYS } from './properties.ts';

const MAX_COLUMNS = 2048;
const MAX_BUCKETS = 4096;
const MAX_NAME_LENGTH = 256;
const DEFAULT_BUCKET_COUNT = 10;
const DEFAULT_KEY_COLUMNS = 3;
const DEFAULT_KEY_BYTES = 36;

export type TableSchema = Pick<
  Table,
  | 'columns'
  | 'model'
  | 'keyCount'
  | 'partitionKind'
  | 'partitionColumns'
  | 'bucketColumns'
  | 'bucketCount'
  | 'isAutoBucketed'
  | 'comment'
  | 'indexes'
>;

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export function checkName(name: string, what: string): void {
  if (name === '' || name.length > MAX_NAME_LENGTH || /\p{Cc}/u.test(name)) {
    throw refused(
      `A ${what} name must have from 1 to the limit of ${MAX_NAME_LENGTH} characters, none of them a control character`,
    );
  }
}

export function checkDistinctNames(names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) throw new ColoError('duplicateColumn', `Duplicate column name '${name}'`);
    seen.add(name.toLowerCase());
  }
}

export function positionsOf(columns: readonly ColumnDefinition[], names: readonly string[], clause: string): number[] {
  checkDistinctNames(names);
  return names.map((name) => {
    const position = columns.findIndex((column) => sameName(column.name, name));
    if (position < 0) throw new ColoError('unknownColumn', `Unknown column '${name}' in '${clause}'`);
    return position;
  });
}

/** Reads a value written in DDL, such as a default or a partition's bound. */
export function valueOfText(text: string, { name, type }: ColumnDefinition, what: string): NonNullable<Value> {
  const value = convertValue(text, STRING, type, true);
  if (value === undefined || ('length' in type && Buffer.byteLength(text) > type.length)) {
    throw refused(`${what} '${text}' is not a valid ${typeName(type).toUpperCase()} for column ${name}`);
  }
  return value;
}

function checkColumn(column: ColumnDefinition): void {
  checkName(column.name, 'column');
  if (column.default?.kind === 'text') valueOfText(column.default.text, column, 'The default');
  if (column.default?.kind === 'now' && !isTemporal(column.type))
    throw refused(`Column ${column.name} must be a DATE or DATETIME to default to the current time`);
  if (column.aggregation === 'sum' && !isNumeric(column.type))
    throw refused(`SUM needs a number, but column ${column.name} is ${typeName(column.type)}`);
}

/** Doris's choice when no key is given: a short prefix of the columns. */
function defaultKeyCount(columns: readonly ColumnDefinition[]): number {
  let [count, bytes] = [0, 0];
  for (const { type } of columns.slice(0, DEFAULT_KEY_COLUMNS)) {
    bytes += 'length' in type ? type.length : Math.max(1, storedBytes(type));
    if (!canBeKey(type) || (bytes > DEFAULT_KEY_BYTES && !isText(type))) break;
    count++;
    if (type.kind === 'varchar' || bytes > DEFAULT_KEY_BYTES) break;
  }
  if (count === 0)
    throw refused(`The first column, ${columns[0]!.name}, becomes the key, so it cannot be FLOAT, DOUBLE or STRING`);
  return count;
}

function resolveKeys({ columns, keys, properties }: TableDefinition): { model: TableModel; keyCount: number } {
  const firstAggregated = columns.findIndex((column) => column.aggregation);
  const model = keys?.model ?? (firstAggregated >= 0 ? 'aggregate' : 'duplicate');
  const isWithoutKeys = properties.get(WITHOUT_KEYS)?.toLowerCase() === 'true';
  if (isWithoutKeys && !keys && model === 'duplicate') return { model, keyCount: 0 };
  const keyCount = keys?.columns.length ?? (firstAggregated >= 0 ? firstAggregated : defaultKeyCount(columns));
  if (keyCount === 0) throw refused('An AGGREGATE table needs a key column before its aggregated columns');
  positionsOf(columns, keys?.columns ?? [], 'the key').forEach((position, index) => {
    if (position !== index) {
      throw refused(
        `Key columns must be the table's first columns, in order: key column ${index + 1} is ${columns[position]!.name}, but the table has ${columns[index]!.name} there`,
      );
    }
  });
  columns.forEach(({ name, type, aggregation }, position) => {
    const isKey = position < keyCount;
    if (isKey && !canBeKey(type))
      throw refused(`Key column ${name} cannot be ${typeName(type).toUpperCase()}: use DECIMAL or VARCHAR`);
    if (aggregation && (isKey || model !== 'aggregate'))
      throw refused(
        `Column ${name} cannot have ${aggregation.toUpperCase()}: only the value columns of an AGGREGATE table do`,
      );
    if (!aggregation && !isKey && model === 'aggregate')
      throw refused(`Value column ${name} of an AGGREGATE table needs SUM, MIN, MAX, REPLACE or REPLACE_IF_NOT_NULL`);
  });
  return { model, keyCount };
}

export function bucketCountOf(distribution: DistributionClause | undefined, otherwise = DEFAULT_BUCKET_COUNT): number {
  const count = typeof distribution?.buckets === 'number' ? distribution.buckets : otherwise;
  if (count < 1 || count > MAX_BUCKETS)
    throw refused(`The number of buckets must be from 1 to the limit of ${MAX_BUCKETS}, not ${count}`);
  return count;
}

export function resolveSchema(definition: TableDefinition): TableSchema {
  const { columns, distribution, partitioning, comment, indexes } = definition;
  if (columns.length < 1 || columns.length > MAX_COLUMNS)
    throw refused(`A table must have from 1 to the limit of ${MAX_COLUMNS} columns, not ${columns.length}`);
  checkDistinctNames(columns.map((column) => column.name));
  for (const column of columns) checkColumn(column);
  const { model, keyCount } = resolveKeys(definition);

  const placing = (names: readonly string[], role: string, isAllowed: (type: SqlType) => boolean): number[] =>
    positionsOf(columns, names, `the ${role} columns`).map((position) => {
      const { name, type } = columns[position]!;
      if (!isAllowed(type))
        throw refused(`Column ${name} cannot be a ${role} column, because it is ${typeName(type).toUpperCase()}`);
      if (model !== 'duplicate' && position >= keyCount) {
        throw refused(
          `The ${role} column ${name} must be a key column: a ${model.toUpperCase()} table needs all rows of a key in one tablet`,
        );
      }
      return position;
    });
  const bucketColumns = placing(distribution?.columns ?? [], 'bucket', (type) => !isFloating(type));
  const partitionColumns = placing(partitioning?.columns ?? [], 'partition', canBeKey);
  if (
    bucketColumns.length === 0 &&
    (model === 'unique' || columns.some((column) => column.aggregation?.startsWith('replace')))
  ) {
    throw refused(
      'A table whose rows replace earlier ones by key cannot have RANDOM distribution: add DISTRIBUTED BY HASH with key columns',
    );
  }
  return {
    columns,
    model,
    keyCount,
    partitionKind: partitioning?.kind ?? 'all',
    partitionColumns,
    bucketColumns,
    bucketCount: bucketCountOf(distribution),
    isAutoBucketed: distribution === undefined || distribution.buckets === 'auto',
    comment,
    indexes,
  };
}
