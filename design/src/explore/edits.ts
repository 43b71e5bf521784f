/** Holds the layouts that a user has chosen to Doris's rules, and says in the user's terms which one they break. */
import { groupBy } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { typeName } from '#shared/types';
import { canShareGroup } from '#shared/values/bucket-hash';
import { counted } from '#shared/values/format';
import { groupKey, positionsOf } from '../advise/change-costs.ts';
import type { Changes } from '../advise/worth.ts';
import { isSameLayout, type Layout, layoutOf, replicaCountOf, type TableFacts } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import type { DesignEdits } from './requests.ts';

interface Member {
  readonly table: TableFacts;
  readonly layout: Layout;
}

function checkKey({ table, layout: { columns, group } }: Member): void {
  const unfit = columns.find((name) => !table.columns.some((column) => column.name === name && column.canBucket));
  if (unfit !== undefined) throw refused(`${table.name} cannot be bucketed by ${unfit}`);
  if (new Set(columns).size < columns.length) throw refused(`The key of ${table.name} has a column twice`);
  if (columns.length === 0 && group !== undefined)
    throw refused(`${table.name} needs a key to be in group ${group}. Choose a key, or no group.`);
}

const keyColumnsOf = ({ table, layout }: Member): TableFacts['columns'] =>
  positionsOf(table, layout).map((position) => table.columns[position]!);

/** Why two tables cannot be in one group, if they cannot. */
function mismatchOf(one: Member, other: Member): string | undefined {
  const [own, others] = [keyColumnsOf(one), keyColumnsOf(other)];
  const keyText = (columns: typeof own): string =>
    columns.map(({ name, type }) => `${name} ${typeName(type)}`).join(', ');
  if (own.length !== others.length || own.some(({ type }, index) => !canShareGroup(type, others[index]!.type)))
    return `its key (${keyText(own)}) does not have the types of (${keyText(others)})`;
  if (one.layout.buckets !== other.layout.buckets)
    return `it has ${one.layout.buckets} buckets, and not ${other.layout.buckets}`;
  return one.table.replicaAllocation === other.table.replicaAllocation
    ? undefined
    : 'their replicas differ, which only the text of the schema can change';
}

/** The edits that change anything. Throws if Doris would refuse them. */
export function changesOf(tables: readonly TableFacts[], { layouts }: DesignEdits): Changes {
  const ids = new Set(tables.map(({ id }) => id));
  const unknown = Object.keys(layouts).find((id) => !ids.has(id));
  if (unknown !== undefined) throw refused(`The schema has no table ${unknown}, which your changes are of`);
  const members = tables.map((table) => ({ table, layout: layouts[table.id] ?? layoutOf(table) }));
  const isChanged = ({ table, layout }: Member): boolean =>
    table.id in layouts && (table.isAutoBucketed || !isSameLayout(layout, layoutOf(table)));
  // A misfit is told of the table that has got another key or group, and not of one that only follows a bucket count.
  const followsOnly = ({ table, layout }: Member): number =>
    Number(isSameLayout({ ...layout, buckets: table.bucketCount }, layoutOf(table)));
  const changed = members.filter(isChanged);
  changed.forEach(checkKey);
  const groups = groupBy(members, ({ table, layout }) => groupKey(table, layout.group));
  for (const member of changed
    .filter(({ layout }) => layout.group !== undefined)
    .sort((a, b) => followsOnly(a) - followsOnly(b))) {
    const { table, layout } = member;
    for (const other of groups.get(groupKey(table, layout.group))!) {
      const mismatch = mismatchOf(member, other);
      if (mismatch)
        throw refused(
          `${table.name} cannot be in group ${layout.group} with ${other.table.name}: ${mismatch}. Change one of them, or choose another group or none.`,
        );
    }
  }
  return new Map(changed.map(({ table, layout }) => [table, layout]));
}

/** Throws if a table that the present backends can hold would have more replicas than there are backends. */
export function checkBackends({ schema, backendCount: presentCount }: Workload, backendCount: number): void {
  for (const { id, name } of schema.tables) {
    const count = replicaCountOf(schema.tableAt(id));
    if (count > backendCount && count <= presentCount)
      throw refused(`${name} has ${count} replicas, which ${counted(backendCount, 'backend')} could not hold.`);
  }
}

/** No query is bound to a number of backends, so they need not be read again. */
export const withBackends = (workload: Workload, backendCount: number): Workload => ({
  ...workload,
  backendCount,
  withLayouts: (changes) => withBackends(workload.withLayouts(changes), backendCount),
});

export function withChanges(workload: Workload, changes: Changes): Workload {
  if (changes.size === 0) return workload;
  try {
    return workload.withLayouts(new Map([...changes].map(([{ id }, layout]) => [id, layout])));
  } catch (error) {
    if (!(error instanceof ColoError)) throw error;
    throw refused(`This layout cannot be made. Its migration, added to the end of the schema, fails: ${error.message}`);
  }
}
