/** The bucket keys that each table could have: those that the queries have a use for, and that spread its rows. */
import { getOrCreate, uniqueBy } from '#shared/collections';
import { canShareGroup } from '#shared/values/bucket-hash';
import { bucketRowsOf, type Flaw, type KeyProfile, largestOverMean, type SpreadRules } from '../measure/spread.ts';
import { columnId, joinedColumns } from '../plan/assumed-statistics.ts';
import type { PlanSummary, ScanSummary } from '../plan/summary.ts';
import type { TableFacts } from '../workload/tables.ts';

const MAX_KEY_COLUMNS = 3;
const MAX_SPARE_KEYS = 8;
const BUCKETS_PER_BACKEND = 4;
/** For a table without a count of its own: roughly a gigabyte in each tablet. */
const ROWS_PER_TABLET = 20_000_000;
/** A present key is given up for its spread alone only on more evidence than a new one is refused on. */
const MIN_ROWS_TO_CONDEMN = 1000;
const MAX_TOLERATED_OVER_MEAN = 2;

/** Positions of columns; empty for RANDOM. */
export type Key = readonly number[];

export interface KeyOption {
  readonly key: Key;
  /** Left out when the spread is not judged. */
  readonly profile?: KeyProfile;
  /** The nearest to the table's present count at which the key spreads its rows. */
  readonly bucketCount: number;
}

export interface RefusedKey {
  readonly table: TableFacts;
  readonly key: Key;
  readonly flaw: Flaw;
  readonly profile: KeyProfile;
}

export interface KeyKnowledge {
  readonly rules: SpreadRules;
  readonly isMeasured: boolean;
  rowsOf(table: TableFacts): number;
  profileOf(table: TableFacts, key: Key): Promise<KeyProfile>;
}

export const isPresentKey = (table: TableFacts, key: Key): boolean => key.join() === table.bucketColumns.join();
const subsetsOf = <T>(items: readonly T[], size: number): T[][] =>
  size === 0
    ? [[]]
    : items.flatMap((item, at) => subsetsOf(items.slice(at + 1), size - 1).map((rest) => [item, ...rest]));

export class KeyFinder {
  /** By table id. The present key is first, if it may stay. */
  readonly options = new Map<string, KeyOption[]>();
  readonly refused: RefusedKey[] = [];
  /** The tables whose present layout does not spread the load. */
  readonly overloaded = new Set<TableFacts>();
  readonly #tables: ReadonlyMap<string, TableFacts>;
  readonly #knowledge: KeyKnowledge;
  readonly #judged = new Map<string, Promise<KeyOption | undefined>>();

  constructor(tables: readonly TableFacts[], knowledge: KeyKnowledge) {
    this.#tables = new Map(tables.map((table) => [table.id, table]));
    this.#knowledge = knowledge;
  }

  async find(plans: readonly PlanSummary[]): Promise<void> {
    const scans = plans.flatMap((plan) => plan.scans);
    const read = uniqueBy(scans, (scan) => scan.table).map((scan) => this.#tableOf(scan));
    for (const table of read) await this.#offerPresent(table);
    // Composite keys list their columns in one order everywhere, or they would pair crosswise.
    const ranks = new Map(joinedColumns(plans).flatMap((set, rank) => set.map((column) => [columnId(column), rank])));
    for (const plan of plans) for (const [a, b] of subsetsOf(plan.scans, 2)) await this.#offerForJoin(a!, b!, ranks);
    if (this.#knowledge.isMeasured) for (const scan of scans) await this.#offerForRest(scan);
    for (const table of read) if (this.options.get(table.id)!.length === 0) await this.#offerSpare(table);
  }

  /** The user's count says how large the real table is, which a sample does not. */
  preferredBucketCount(table: TableFacts): number {
    const { rules, rowsOf } = this.#knowledge;
    const { backendCount } = rules;
    if (!table.isAutoBucketed && table.bucketCount >= backendCount) return table.bucketCount;
    if (rules.isNegligible(rowsOf(table))) return backendCount;
    const tablets = rowsOf(table) / Math.max(1, table.partitions.length) / ROWS_PER_TABLET;
    return (
      backendCount *
      Math.min(Math.max(BUCKETS_PER_BACKEND, Math.ceil(tablets / backendCount)), Math.floor(4096 / backendCount))
    );
  }

  #tableOf({ table }: ScanSummary): TableFacts {
    return this.#tables.get(table)!;
  }

  /** A negligible table's present key can be there twice: with its few buckets, and with one for each backend. */
  #add(table: TableFacts, option: KeyOption): void {
    if (!this.#offered(table, option.key)) this.options.get(table.id)!.push(option);
  }

  #offered(table: TableFacts, key: Key): KeyOption | undefined {
    const { backendCount } = this.#knowledge.rules;
    return this.options.get(table.id)!.find((one) => one.key.join() === key.join() && one.bucketCount >= backendCount);
  }

  #judge(table: TableFacts, key: Key): Promise<KeyOption | undefined> {
    return getOrCreate(this.#judged, `${table.id} ${key}`, async () => {
      if (new Set(key).size < key.length || !key.every((position) => table.columns[position]!.canBucket))
        return undefined;
      const { rules } = this.#knowledge;
      const profile = await this.#knowledge.profileOf(table, key);
      const preferredCount = this.preferredBucketCount(table);
      const bucketCount = rules
        .countsNear(preferredCount, profile.distinct)
        .find((count) => rules.flawsOf(profile, count).length === 0);
      if (bucketCount !== undefined) return { key, profile, bucketCount };
      this.refused.push({ table, key, profile, flaw: rules.flawsOf(profile, preferredCount)[0]! });
      return undefined;
    });
  }

  async #offerPresent(table: TableFacts): Promise<void> {
    const { rules, isMeasured } = this.#knowledge;
    const { bucketColumns: key, bucketCount } = table;
    const rows = this.#knowledge.rowsOf(table);
    const isIdle = bucketCount < rules.backendCount && !rules.isNegligible(rows);
    const isJudged = key.length > 0 && isMeasured && rows >= MIN_ROWS_TO_CONDEMN && !rules.isNegligible(rows);
    const profile = isJudged ? await this.#knowledge.profileOf(table, key) : undefined;
    const count = isIdle || table.isAutoBucketed ? this.preferredBucketCount(table) : bucketCount;
    const isTolerable =
      !profile ||
      rules.flawsOf(profile, count).length === 0 ||
      (profile.distinctPerPartition >= count &&
        !rules.flawsOf(profile, count).includes('crc-pattern') &&
        largestOverMean(bucketRowsOf(profile, count)) <= MAX_TOLERATED_OVER_MEAN);
    if (isIdle || !isTolerable) this.overloaded.add(table);
    const option = isTolerable ? { key, profile, bucketCount: count } : await this.#judge(table, key);
    this.options.set(table.id, option ? [option] : []);
  }

  /** The shortest keys that both tables can share; and each table's present key, as the other would need it. */
  async #offerForJoin(a: ScanSummary, b: ScanSummary, ranks: ReadonlyMap<string, number>): Promise<void> {
    const tables = [this.#tableOf(a), this.#tableOf(b)];
    const rankOf = ([position]: number[]): number => ranks.get(columnId({ table: a.table, position: position! }))!;
    const pairs = a.joined
      .flatMap((one) => b.joined.filter(({ link }) => link === one.link).map((other) => [one.position, other.position]))
      .filter((pair) => {
        const [first, second] = tables.map((table, side) => table.columns[pair[side]!]!);
        return first!.canBucket && second!.canBucket && canShareGroup(first!.type, second!.type);
      })
      .sort((one, other) => rankOf(one) - rankOf(other));
    const offer = async (chosen: readonly number[][]): Promise<boolean> => {
      let isShared = true;
      for (const [side, table] of tables.entries()) {
        const key = chosen.map((pair) => pair[side]!);
        const option = this.#offered(table, key) ?? (await this.#judge(table, key));
        if (option) this.#add(table, option);
        else isShared = false;
      }
      return isShared;
    };
    if (pairs.length === 0) return;
    for (const [side, { bucketColumns }] of tables.entries()) {
      const covering = bucketColumns.flatMap((position) => pairs.filter((pair) => pair[side] === position).slice(0, 1));
      if (covering.length > 0 && covering.length === bucketColumns.length) await offer(covering);
    }
    // Without data nothing tells which column alone would do.
    let isShared = false;
    for (
      let size = 1;
      this.#knowledge.isMeasured && !isShared && size < Math.min(pairs.length, MAX_KEY_COLUMNS);
      size++
    )
      for (const subset of subsetsOf(pairs, size)) isShared = (await offer(subset)) || isShared;
    if (!isShared) await offer(pairs);
  }

  /** A key that only this side of a join can have still saves half a shuffle, and one within a GROUP BY saves all. */
  async #offerForRest(scan: ScanSummary): Promise<void> {
    const table = this.#tableOf(scan);
    if (this.#knowledge.rules.isNegligible(this.#knowledge.rowsOf(table))) return;
    for (const columns of [scan.joined.map(({ position }) => position), ...scan.grouped]) {
      const isServed = ({ key }: KeyOption): boolean =>
        key.length > 0 && key.every((position) => columns.includes(position));
      const leading = columns.filter((position) => table.columns[position]!.canBucket).slice(0, MAX_KEY_COLUMNS);
      if (leading.length > 0 && !this.options.get(table.id)!.some(isServed))
        await this.#offerFirst(table, [...leading.map((position) => [position]), leading]);
    }
  }

  /** For a table whose present key must go, when no query cares what takes its place. */
  async #offerSpare(table: TableFacts): Promise<void> {
    const usable = [...table.columns.keys()].filter((position) => table.columns[position]!.canBucket);
    const singles = usable.slice(0, MAX_SPARE_KEYS).map((position) => [position]);
    const refusedCount = this.refused.length;
    await this.#offerFirst(table, table.uniqueKeyCount === undefined ? singles : [...singles, usable]);
    this.refused.length = refusedCount;
    if (this.options.get(table.id)!.length > 0) return;
    const key = table.uniqueKeyCount === undefined ? [] : usable;
    this.#add(table, { key, bucketCount: this.preferredBucketCount(table) });
  }

  async #offerFirst(table: TableFacts, keys: readonly Key[]): Promise<void> {
    for (const key of keys) {
      const option = await this.#judge(table, key);
      if (option) return this.#add(table, option);
    }
  }
}
