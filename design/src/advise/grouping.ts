/** From a key for each table to whole layouts: which tables share a group, its name, and its bucket count. */
import { groupNameFor } from '#compiler/schema/layout-advice';
import { groupBy, mergeClasses, minBy, sumOf } from '#shared/collections';
import { typeName } from '#shared/types';
import { GLOBAL_GROUP_PREFIX, isGlobalGroupName } from '#shared/values/bucket-hash';
import { bucketRowsOf, largestOverMean } from '../measure/spread.ts';
import type { PlanSummary } from '../plan/summary.ts';
import type { Layout, TableFacts } from '../workload/tables.ts';
import { hasUseFor } from './cost-model.ts';
import { isPresentKey, type KeyKnowledge, type KeyOption } from './key-options.ts';

export interface Member extends KeyOption {
  readonly table: TableFacts;
}

/** Equal for two tables exactly when Doris lets them share a group. Undefined for one that can be in none. */
export function groupShape({ table, key, bucketCount }: Member, backendCount: number): string | undefined {
  if (key.length === 0 || table.replicaAllocation === undefined) return undefined;
  const types = key
    .map((position) => table.columns[position]!.type)
    .map((type) => (type.kind === 'varchar' ? type.kind : typeName(type)));
  // Counts can be made to agree, unless one is kept low on purpose.
  return `${types} ${table.replicaAllocation} ${Math.min(bucketCount, backendCount)}`;
}

const keptGroup = ({ table, key }: Member): string | undefined => (isPresentKey(table, key) ? table.group : undefined);

/** Tables that a query joins on their keys belong together, and so do those that keep their key and had one group. */
function setsOf(
  shapeOf: (member: Member) => string | undefined,
  members: readonly Member[],
  plans: readonly PlanSummary[],
): Member[][] {
  const byId = new Map(members.map((member) => [member.table.id, member]));
  const joined = plans.flatMap(({ scans }) => {
    const byKey = groupBy(scans, (scan) => {
      const member = byId.get(scan.table)!;
      const links = member.key.map((at) => scan.joined.find(({ position }) => position === at)?.link);
      const shape = shapeOf(member);
      return shape === undefined || links.includes(undefined) ? scan : `${shape} ${links}`;
    });
    return [...byKey.values()].map((own) => own.map((scan) => byId.get(scan.table)!));
  });
  const kept = groupBy(members, (member) => {
    const group = keptGroup(member);
    return group === undefined ? member : `${isGlobalGroupName(group) ? '' : member.table.database} ${group}`;
  });
  return mergeClasses([...joined, ...kept.values()], ({ table }) => table.id);
}

/** The largest table's count, or the nearest one that suits all. */
function bucketCountOf(set: readonly Member[], { rules, rowsOf }: KeyKnowledge): number {
  const largest = minBy(set, ({ table }) => -rowsOf(table))!;
  if (set.every(({ bucketCount }) => bucketCount === largest.bucketCount)) return largest.bucketCount;
  const preferredCount =
    largest.bucketCount >= rules.backendCount ? largest.bucketCount : Math.max(...set.map((one) => one.bucketCount));
  const profiles = set.flatMap(({ table, profile }) =>
    profile && !rules.isNegligible(rowsOf(table)) ? [profile] : [],
  );
  const counts = rules.countsNear(preferredCount, Math.min(...profiles.map(({ distinct }) => distinct)));
  return (
    counts.find((count) => profiles.every((profile) => rules.flawsOf(profile, count).length === 0)) ??
    minBy(counts, (count) =>
      sumOf(profiles, (profile) => profile.rows * largestOverMean(bucketRowsOf(profile, count))),
    )!
  );
}

/** `members` has every table of the schema. */
export function layoutsFor(
  members: readonly Member[],
  plans: readonly PlanSummary[],
  knowledge: KeyKnowledge,
): Map<TableFacts, Layout> {
  const scans = groupBy(
    plans.flatMap((plan) => plan.scans),
    (scan) => scan.table,
  );
  const shapeOf = (member: Member) => groupShape(member, knowledge.rules.backendCount);
  const takenNames = new Set(members.map(({ table }) => table.group));
  const namesOf = ({ table, key }: Member): string[] => key.map((position) => table.columns[position]!.name);
  const groupOf = (set: readonly Member[]): string | undefined => {
    const [largest] = set as [Member];
    const prefix = set.some(({ table }) => table.database !== largest.table.database) ? GLOBAL_GROUP_PREFIX : '';
    const kept = set.map(keptGroup).find((name) => name?.startsWith(prefix));
    // Outside a group, the buckets of different partitions do not lie together.
    const needsOwn =
      largest.table.partitions.length > 1 &&
      shapeOf(largest) !== undefined &&
      scans.get(largest.table.id)?.some((scan) => hasUseFor(scan, largest.key));
    if (kept !== undefined || (set.length === 1 && !needsOwn)) return kept;
    const short = prefix + groupNameFor(namesOf(largest));
    const long = prefix + groupNameFor([largest.table.name, ...namesOf(largest)]);
    let name = takenNames.has(short) ? long : short;
    for (let number = 2; takenNames.has(name); number++) name = `${long}_${number}`;
    takenNames.add(name);
    return name;
  };
  return new Map(
    setsOf(shapeOf, members, plans).flatMap((unsorted) => {
      const set = unsorted.toSorted((a, b) => knowledge.rowsOf(b.table) - knowledge.rowsOf(a.table));
      const group = groupOf(set);
      const [{ table, key }] = set as [Member];
      const staysAuto = table.isAutoBucketed && group === undefined && isPresentKey(table, key);
      const buckets = staysAuto ? table.bucketCount : bucketCountOf(set, knowledge);
      return set.map((member) => [member.table, { columns: namesOf(member), buckets, group }] as const);
    }),
  );
}
