/** From a key for each table to whole layouts: which tables share a group, its name, and its bucket count. */
import { groupNameFor } from '#compiler/schema/layout-advice';
import { groupBy, mergeClasses, minBy, split, sumOf } from '#shared/collections';
import { typeName } from '#shared/types';
import { GLOBAL_GROUP_PREFIX } from '#shared/values/bucket-hash';
import { formatCount } from '#shared/values/format';
import { countRange, MAX_TABLETS_PER_BACKEND, tabletCountOf } from '../estimate/bucket-counts.ts';
import { bucketRowsOf, largestOverMean } from '../measure/spread.ts';
import type { ScanSummary } from '../plan/summary.ts';
import { type Layout, replicaCountOf, type TableFacts } from '../workload/tables.ts';
import { groupKey } from './change-costs.ts';
import { hasUseFor } from './cost-model.ts';
import { leastBucketCount } from './count-options.ts';
import { isPresentKey, type KeyOption } from './key-options.ts';
import type { Trial } from './trial.ts';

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
  uses: readonly (readonly ScanSummary[])[],
): Member[][] {
  const byId = new Map(members.map((member) => [member.table.id, member]));
  const joined = uses.flatMap((scans) => {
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
    return group === undefined ? member : groupKey(member.table, group);
  });
  return mergeClasses([...joined, ...kept.values()], ({ table }) => table.id);
}

const staysAsItIs = ({ table, key, bucketCount }: Member): boolean =>
  isPresentKey(table, key) && bucketCount === table.bucketCount && !table.isAutoBucketed;

/** Whether so many buckets would give the backends more tablets than they can look after, and more than they have. */
function isTooManyFor({ workload, planner }: Trial, { table }: Member, bucketCount: number): boolean {
  const [definition, size] = [workload.schema.tableAt(table.id), planner.sizeOf(table)];
  const tabletCount = size.partitionCount * bucketCount;
  const perBackend = (tabletCount * replicaCountOf(definition)) / workload.backendCount;
  return perBackend > MAX_TABLETS_PER_BACKEND && tabletCount > tabletCountOf(definition, size);
}

/** Whether following the largest table to its new count would cut each of many partitions into tiny tablets. */
function wouldBeShredded({ workload, planner }: Trial, { table, bucketCount }: Member, largest: Member): boolean {
  const size = planner.sizeOf(table);
  const most = Math.max(bucketCount, countRange(size, workload.backendCount).most);
  return size.isStated && size.partitionCount > 1 && largest.bucketCount > most;
}

/** The count that saves the largest rebuild, or the nearest one that suits all. `set` has the largest table first. */
function bucketCountOf(set: readonly Member[], before: Trial): number {
  const { rules } = before;
  const [largest] = set as [Member];
  if (set.every(({ bucketCount }) => bucketCount === largest.bucketCount)) return largest.bucketCount;
  const least = Math.max(rules.backendCount, ...set.map(({ table }) => leastBucketCount(before, table)));
  const isUsable = (count: number): boolean => count >= least && !set.some((one) => isTooManyFor(before, one, count));
  const staying = set.find((one) => staysAsItIs(one) && (one === largest || one.bucketCount >= largest.bucketCount));
  const preferredCount = [staying ?? largest, ...set].map((one) => one.bucketCount).find(isUsable) ?? least;
  const profiles = set.flatMap(({ profile }) => (profile && !rules.isNegligible(profile.rows) ? [profile] : []));
  const counts = rules
    .countsNear(preferredCount, Math.min(...profiles.map(({ distinct }) => distinct)))
    .filter((count) => count >= least);
  return (
    counts.find((count) => profiles.every((profile) => rules.knownFlawsOf(profile, count).length === 0)) ??
    minBy(counts, (count) =>
      sumOf(profiles, (profile) => profile.rows * largestOverMean(bucketRowsOf(profile, count))),
    )!
  );
}

export interface Grouping {
  readonly layouts: ReadonlyMap<TableFacts, Layout>;
  /** Why a table is left out of the group that its key would put it in. */
  readonly ungrouped: readonly string[];
}

/** `members` has every table of the schema. Those in `resized` must not keep their bucket count. */
export function layoutsFor(
  members: readonly Member[],
  before: Trial,
  resized: ReadonlyMap<TableFacts, unknown>,
): Grouping {
  const { planner, workload } = before;
  const uses = before.runs.map(({ plan }) => plan.uses);
  const scans = groupBy(uses.flat(), (scan) => scan.table);
  const shapeOf = (member: Member) => groupShape(member, workload.backendCount);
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
  const ungrouped: string[] = [];
  const sets = setsOf(shapeOf, members, uses).flatMap((unsorted) => {
    const sorted = unsorted.toSorted((a, b) => planner.knownOf(b.table).rows - planner.knownOf(a.table).rows);
    const [idle, set] = split(sorted, (one) => !scans.has(one.table.id) && wouldBeShredded(before, one, sorted[0]!));
    for (const { table } of idle)
      ungrouped.push(`${table.name} is read by no query, and is too small for the new bucket count of its group`);
    const count = bucketCountOf(set, before);
    const [crowded, rest] = split(
      set,
      (one) => set.length > 1 && keptGroup(one) === undefined && isTooManyFor(before, one, count),
    );
    for (const { table } of crowded) {
      const tablets = formatCount(planner.sizeOf(table).partitionCount * count);
      ungrouped.push(
        `${table.name} would need the group's ${count} buckets in each partition, which makes ${tablets} tablets`,
      );
    }
    return [{ set: rest, mayGroup: true }, ...[...crowded, ...idle].map((one) => ({ set: [one], mayGroup: false }))];
  });
  const layouts = sets.flatMap(({ set, mayGroup }) => {
    const [largest] = set;
    if (!largest) return [];
    const group = mayGroup ? groupOf(set) : undefined;
    const { table, key } = largest;
    const staysAuto = table.isAutoBucketed && group === undefined && isPresentKey(table, key) && !resized.has(table);
    const buckets = staysAuto ? table.bucketCount : bucketCountOf(set, before);
    return set.map((member) => [member.table, { columns: namesOf(member), buckets, group }] as const);
  });
  return { layouts: new Map(layouts), ungrouped };
}
