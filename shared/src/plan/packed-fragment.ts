/**
 * A fragment as it travels to the drivers: without what only the FE reads, and in V8's own format. That is encoded once
 * for all backends, and takes a fraction of msgpackr's time for a tree of many small objects that is read once.
 */
import { deserialize, serialize } from 'node:v8';
import { columnsOf, idsOf } from './expr.ts';
import type { Fragment } from './fragments.ts';
import type { PlanNode, ScanNode } from './nodes.ts';
import { mapInputs } from './tree.ts';

/** The same scan, of a table that has only the columns that it reads. */
function narrowed(scan: ScanNode): ScanNode {
  const {
    kind,
    id,
    tableId,
    output,
    predicates,
    uniqueKeyCount,
    sequence,
    keepsDeleted,
    readsPending,
    runtimeFilters,
  } = scan;
  const readIds = idsOf([...output, ...columnsOf(predicates), ...(runtimeFilters ?? []).map(({ column }) => column)]);
  const isRead = (_: unknown, position: number): boolean =>
    position < (uniqueKeyCount ?? 0) || position === sequence?.position || readIds.has(scan.columns[position]!.id);
  const [columns, stored] = [scan.columns.filter(isRead), scan.stored.filter(isRead)];
  return {
    ...{ kind, id, tableId, output, predicates, uniqueKeyCount, keepsDeleted, readsPending, runtimeFilters },
    columns,
    stored,
    hiddenCount: columns.length - stored.length,
    sequence:
      sequence?.position === undefined
        ? sequence
        : { type: sequence.type, position: columns.indexOf(scan.columns[sequence.position]!) },
    notNullIds: [],
    partitionIds: [],
  };
}

function forDrivers(node: PlanNode): PlanNode {
  if (node.kind === 'scan') return narrowed(node);
  const copy = mapInputs(node, forDrivers);
  return copy.kind === 'join' ? { ...copy, refusal: undefined } : copy;
}

export const packFragment = (fragment: Fragment): Uint8Array =>
  serialize({ ...fragment, root: forDrivers(fragment.root) });

export const unpackFragment = (packed: Uint8Array): Fragment => deserialize(packed);
