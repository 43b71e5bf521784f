/** Checks the columns, keys and distribution of a CREATE TABLE against Doris's rules. */
import { storedBytes } from '#shared/arrow/messages';
import { refused } from '#shared/errors';
import { isInteger, isTemporal, isText, type SqlType, typeName } from '#shared/types';
import type { DistributionClause, PartitionClause, TableDefinition } from '../syntax/ast-definitions.ts';
import { canBeBucketType, canBeKeyType, isInstant, OPAQUE_KEY_BYTES } from './column-types.ts';
import { checkAutoIncrement, checkGeneratedColumns, checkRole, resolveColumn } from './columns.ts';
import { sequenceOf } from './hidden-columns.ts';
import type { ColumnShape, Table, TableColumn, TableModel } from './model.ts';
import { checkDistinctNames, idsOfNames, positionsOf } from './names.ts';
import { TIME_UNITS } from './periods.ts';
import { SEQUENCE_COLUMN, SEQUENCE_TYPE, WITHOUT_KEYS } from './properties.ts';

const MAX_COLUMNS = 2048;
const MAX_BUCKETS = 4096;
const DEFAULT_BUCKET_COUNT = 10;
const DEFAULT_KEY_COLUMNS = 3;
const DEFAULT_KEY_BYTES = 36;

export type TableSchema = Pick<
  Table,
  | 'columns'
  | 'nextColumnId'
  | 'model'
  | 'keyCount'
  | 'partitionKind'
  | 'partitionColumns'
  | 'bucketColumns'
  | 'bucketCount'
  | 'isAutoBucketed'
  | 'comment'
  | 'indexes'
  | 'automaticPartitioning'
  | 'sortColumnIds'
>;

export function checkColumnCount(count: number): void {
  if (count < 1 || count > MAX_COLUMNS)
    throw refused(`A table must have from 1 to the limit of ${MAX_COLUMNS} columns, not ${count}`);
}

export function resolveColumns({ columns }: TableDefinition): TableColumn[] {
  checkColumnCount(columns.length);
  checkDistinctNames(columns.map((column) => column.name));
  return columns.map(resolveColumn);
}

/** Doris's choice when no key is given: a short prefix of the columns. */
export function defaultKeyCount(columns: readonly ColumnShape[]): number {
  let [count, bytes] = [0, 0];
  for (const { type } of columns.slice(0, DEFAULT_KEY_COLUMNS)) {
    bytes +=
      'length' in type
        ? type.length
        : type.kind === 'opaque'
          ? (OPAQUE_KEY_BYTES.get(type.family) ?? 0)
          : Math.max(1, storedBytes(type));
    if (!canBeKeyType(type) || (bytes > DEFAULT_KEY_BYTES && !isText(type))) break;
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
  for (const [position, column] of columns.entries()) checkRole(column, model, position < keyCount);
  return { model, keyCount };
}

export function bucketCountOf(distribution: DistributionClause | undefined, otherwise = DEFAULT_BUCKET_COUNT): number {
  const count = typeof distribution?.buckets === 'number' ? distribution.buckets : otherwise;
  if (count < 1 || count > MAX_BUCKETS)
    throw refused(`The number of buckets must be from 1 to the limit of ${MAX_BUCKETS}, not ${count}`);
  return count;
}

export function checkCanBeRandom({ model, columns }: Pick<Table, 'model' | 'columns'>): void {
  if (model === 'unique' || columns.some((column) => column.aggregation?.startsWith('replace'))) {
    throw refused(
      'A table whose rows replace earlier ones by key cannot have RANDOM distribution: add DISTRIBUTED BY HASH with key columns',
    );
  }
}

/** The sequence column decides which of two rows with one key is kept. */
export function checkSequence(
  { model, columns }: Pick<Table, 'model' | 'columns'>,
  properties: Table['properties'],
): void {
  const [name, typeText] = [properties.get(SEQUENCE_COLUMN), properties.get(SEQUENCE_TYPE)];
  if (name === undefined && typeText === undefined) return;
  if (model !== 'unique') throw refused('Only a UNIQUE table can have a sequence column');
  if (name !== undefined && typeText !== undefined)
    throw refused(`Give "${SEQUENCE_COLUMN}" or "${SEQUENCE_TYPE}", not both`);
  const { type } = sequenceOf({ model, columns, properties })!;
  if (!isInteger(type) && !isTemporal(type) && !isInstant(type))
    throw refused(
      `The sequence column${name ? ` ${name}` : ''} must be an integer or a date, not ${typeName(type).toUpperCase()}`,
    );
}

function resolveSortColumns(
  { sortColumns, properties }: TableDefinition,
  columns: readonly TableColumn[],
  model: TableModel,
): number[] | undefined {
  if (!sortColumns) return undefined;
  if (model !== 'unique' || properties.get('enable_unique_key_merge_on_write')?.toLowerCase() === 'false')
    throw refused('Only a UNIQUE table with merge-on-write can be sorted by other than its key');
  const ids = idsOfNames(columns, sortColumns, 'CLUSTER BY');
  const unsortable = columns.find(({ id, type }) => ids.includes(id) && !canBeKeyType(type));
  if (unsortable)
    throw refused(`Rows cannot be sorted by ${unsortable.name}, which is ${typeName(unsortable.type).toUpperCase()}`);
  return ids;
}

function resolveAutomatic(
  { kind, isAutomatic, keys }: PartitionClause,
  [column]: readonly TableColumn[],
  isView: boolean,
): Table['automaticPartitioning'] {
  if (!isAutomatic) return undefined;
  const { call } = keys[0]!;
  if (keys.every((key) => !key.call) && (kind === 'list' || isView)) return {};
  const unitText = call?.args.find((arg) => arg.kind === 'literal')?.value;
  const unit = TIME_UNITS.find((name) => name === String(unitText).toLowerCase());
  if (kind === 'list') throw refused('A LIST partition key must be a column');
  if (
    keys.length > 1 ||
    call?.name !== 'date_trunc' ||
    !unit ||
    !(isTemporal(column!.type) || isInstant(column!.type) || isView)
  )
    throw refused(
      "Automatic RANGE partitions need one key of the form date_trunc(column, 'unit'), on a DATE or DATETIME",
    );
  if (column!.isNullable && !isView)
    throw refused(`Column ${column!.name} must be NOT NULL for automatic RANGE partitions`);
  return { unit };
}

/** `isView` is set for an asynchronous materialized view, whose partitions follow another table's. */
export function resolveSchema(definition: TableDefinition, isView: boolean): TableSchema {
  const { distribution, partitioning, comment, indexes } = definition;
  const columns = resolveColumns(definition);
  const { model, keyCount } = resolveKeys(definition);
  checkGeneratedColumns(columns);
  checkAutoIncrement(columns, model);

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
  const bucketColumns = placing(distribution?.columns ?? [], 'bucket', canBeBucketType);
  const partitionColumns = placing(partitioning?.keys.map(({ column }) => column) ?? [], 'partition', canBeKeyType);
  if (bucketColumns.length === 0) checkCanBeRandom({ model, columns });
  if (partitioning?.isAutomatic && partitioning.kind === 'list' && distribution?.buckets === 'auto')
    throw refused('A table with automatic LIST partitions cannot have BUCKETS AUTO');
  return {
    columns,
    nextColumnId: columns.length,
    model,
    keyCount,
    partitionKind: partitioning?.kind ?? 'all',
    partitionColumns,
    bucketColumns,
    bucketCount: bucketCountOf(distribution),
    isAutoBucketed: distribution === undefined || distribution.buckets === 'auto',
    comment,
    indexes,
    automaticPartitioning:
      partitioning &&
      resolveAutomatic(
        partitioning,
        partitionColumns.map((position) => columns[position]!),
        isView,
      ),
    sortColumnIds: resolveSortColumns(definition, columns, model),
  };
}
