/**
 * The second step of a partial update. The first has stored its rows as pending rowsets, in the tablets of their keys.
 * This one joins them to the table's visible rows for the columns that they lack, and writes whole rows.
 */
import { type Column, type Expr, literal } from '#shared/plan/expr';
import { DELETE_SIGN, HIDDEN_SEQUENCE } from '#shared/plan/hidden-columns';
import type { JoinNode, ScanNode } from '#shared/plan/nodes';
import { BOOLEAN } from '#shared/types';
import { joinOf, projectOf } from '../logical/builders.ts';
import { allOf, FALSE, makeCall } from '../logical/expressions.ts';
import type { PartialUpdate, Partition, Table } from '../schema/model.ts';
import { scanOf } from './bind-relation.ts';
import type { Context } from './environment.ts';
import { withDeletedRows, withHiddenColumns } from './hidden-fields.ts';
import { type BoundWrite, defaultOf, isOptional, writtenRows } from './written-rows.ts';

const hiddenIn = (scan: ScanNode, name: string): Column | undefined =>
  scan.columns.slice(scan.columns.length - (scan.hiddenCount ?? 0)).find((column) => column.name === name);

/** Why a key that the table lacks is a bad row, if it is. */
function newKeyProblem(table: Table, { columnIds, refusesNewKeys }: PartialUpdate): string | undefined {
  if (refusesNewKeys) return 'the key is new, and partial_update_new_key_behavior is ERROR';
  const needed = table.columns.find((column) => !columnIds.includes(column.id) && !isOptional(column));
  return needed && `the key is new, and column ${needed.name} is NOT NULL and has no default`;
}

/** `partitions` are those that have pending rowsets. The result is a physical plan, for `planWithinTablets`. */
export function bindPartialMerge(
  table: Table,
  partitions: readonly Partition[],
  partial: PartialUpdate,
  context: Context,
): BoundWrite {
  const { columns } = context.environment;
  const partitionIds = partitions.map(({ id }) => id);
  const scan = (): ScanNode => withDeletedRows(withHiddenColumns(scanOf(table, columns, partitionIds), table, columns));
  const [stored, pending] = [scan(), { ...scan(), readsPending: true }];
  const keys = stored.columns
    .slice(0, table.keyCount)
    .map((left, position) => ({ left, right: pending.columns[position]!, nullSafe: true }));
  // The pending rows are the build side.
  const joined: JoinNode = { ...joinOf('right', stored, pending, []), keys, strategy: 'colocate' };

  const deleteSign = hiddenIn(pending, DELETE_SIGN)!;
  const exists = makeCall('<=>', hiddenIn(stored, DELETE_SIGN)!, FALSE);
  const values = table.columns.map((column, position): Expr => {
    if (partial.columnIds.includes(column.id)) return pending.columns[position]!;
    const old = stored.columns[position]!;
    const fresh = isOptional(column) ? defaultOf(column, context) : literal(null, column.type);
    // A deleted key keeps its sequence, or the new row would lose to the one that deleted it.
    return position === stored.sequence?.position
      ? makeCall('$case', makeCall('isnull', hiddenIn(stored, DELETE_SIGN)!), fresh, old)
      : makeCall('$case', exists, old, fresh);
  });
  const hiddenSequence = hiddenIn(partial.hasHiddenSequence ? pending : stored, HIDDEN_SEQUENCE);

  const flag = columns.create('is_new', BOOLEAN);
  const isNew = allOf([makeCall('$not', exists), makeCall('$not', deleteSign)]);
  const flagged = projectOf(joined, [...joined.output, flag], [...joined.output, isNew]);
  const cause = newKeyProblem(table, partial);
  return {
    ...writtenRows(flagged, table, { values, deleteSign, hiddenSequence }, context, [flag]),
    table,
    partitions,
    rejection: cause === undefined ? undefined : { flag, cause },
  };
}
