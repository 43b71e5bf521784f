/** The bucket keys that each table could have: those that the queries have a use for, and that spread its rows. */
import { MAX_TOLERATED_SKEW } from '#compiler/schema/layout-advice';
import { getOrCreate, minBy, uniqueBy } from '#shared/collections';
import { canShareGroup } from '#shared/values/bucket-hash';
import { atWorst, type Flaw, type KeyProfile, skewByChance, skewOf } from '../measure/spread.ts';
import type { Study } from '../measure/study.ts';
import { columnId, joinedColumns } from '../plan/assumed-statistics.ts';
import type { ScanSummary } from '../plan/summary.ts';
import type { TableFacts } from '../workload/tables.ts';
import { leastBucketCount, neededRecount, preferredBucketCount } from './count-options.ts';

const MAX_KEY_COLUMNS = 3;
const MAX_SPARE_KEYS = 8;
/** A present key is given up for its spread alone only on more evidence than a new one is refused on. */
const MIN_ROWS_TO_CONDEMN = 1000;
/** Skew slows every scan and load, so a new key must do better than what `colo check` only just lets pass. */
const MAX_NEW_OVER_MEAN = 1.3;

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

export const isPresentKey = (table: TableFacts, key: Key): boolean => key.join() === table.bucketColumns.join();
const subsetsOf = <T>(items: readonly T[], size: number): T[][] =>
  size === 0
    ? [[]]
    : items.flatMap((item, at) => subsetsOf(items.slice(at + 1), size - 1).map((rest) => [item, ...rest]));

/** A value is not hot if all are as frequent. */
const unevenFlawOf = ({ hottest: [hottest], rows, distinct }: KeyProfile, bucketCount: number): Flaw =>
  hottest && hottest.rows > (2 * rows) / distinct && (hottest.rows / rows) * bucketCount > MAX_NEW_OVER_MEAN - 1
    ? 'skew'
    : 'few-values';

export class KeyFinder {
  /** By table id. The present key is first, if it may stay. */
  readonly options = new Map<string, KeyOption[]>();
  readonly refused: RefusedKey[] = [];
  /** The tables whose present layout does not spread the load, each with the reason. */
  readonly overloaded = new Map<TableFacts, string>();
  readonly #tables: ReadonlyMap<string, TableFacts>;
  readonly #study: Study;
  readonly #judged = new Map<string, Promise<KeyOption | undefined>>();

  constructor(studied: Study) {
    this.#tables = new Map(studied.tables.map((table) => [table.id, table]));
    this.#study = studied;
  }

  /** `uses` is by query. */
  async find(uses: readonly (readonly ScanSummary[])[]): Promise<void> {
    const scans = uses.flat();
    const read = uniqueBy(scans, (scan) => scan.table).map((scan) => this.#tableOf(scan));
    for (const table of read) await this.#offerPresent(table);
    // Composite keys list their columns in one order everywhere, or they would pair crosswise.
    const ranks = new Map(joinedColumns(uses).flatMap((set, rank) => set.map((column) => [columnId(column), rank])));
    for (const own of uses) for (const [a, b] of subsetsOf(own, 2)) await this.#offerForJoin(a!, b!, ranks);
    for (const own of uses) {
      const largest = minBy(own, ({ table: id }) => -this.#study.planner.knownOf({ id }).rows);
      for (const scan of own) await this.#offerForRest(scan, scan.table === largest!.table);
    }
    for (const table of read) if (this.options.get(table.id)!.length === 0) await this.#offerSpare(table);
  }

  #isNegligible(table: TableFacts): boolean {
    return this.#study.rules.isNegligible(this.#study.planner.knownOf(table).rows);
  }

  #hasStatistics(table: TableFacts, positions: readonly number[]): boolean {
    const { columns, isGuessed } = this.#study.planner.knownOf(table);
    return !isGuessed && positions.every((at) => columns[at]?.distinct !== undefined && !columns[at].isGuessed);
  }

  #tableOf({ table }: ScanSummary): TableFacts {
    return this.#tables.get(table)!;
  }

  /** A table's present key can be there twice: with its few buckets, and with at least one for each backend. */
  #add(table: TableFacts, option: KeyOption): void {
    if (!this.#offered(table, option.key, option.bucketCount)) this.options.get(table.id)!.push(option);
  }

  #offered(table: TableFacts, key: Key, bucketCount = Infinity): KeyOption | undefined {
    const { backendCount } = this.#study.rules;
    const isAlike = (count: number): boolean => Math.min(count, backendCount) === Math.min(bucketCount, backendCount);
    return this.options.get(table.id)!.find((one) => one.key.join() === key.join() && isAlike(one.bucketCount));
  }

  /** `onlyCount` is that of a table which would stay as it is, with fewer buckets than there are backends. */
  #judge(table: TableFacts, key: Key, onlyCount?: number): Promise<KeyOption | undefined> {
    return getOrCreate(this.#judged, `${table.id} ${key} ${onlyCount}`, async () => {
      if (new Set(key).size < key.length || !key.every((position) => table.columns[position]!.canBucket))
        return undefined;
      const { rules } = this.#study;
      const profile = atWorst(await this.#study.profileOf(table, key));
      const preferredCount = onlyCount ?? preferredBucketCount(this.#study, table);
      const counts = onlyCount === undefined ? rules.countsNear(preferredCount, profile.distinct) : [onlyCount];
      const isEven = (count: number): boolean =>
        profile.isGuessed ||
        skewOf(profile, count) <= Math.max(MAX_NEW_OVER_MEAN, skewByChance(count, profile.countedRows));
      const least = leastBucketCount(this.#study, table);
      // Fewer buckets would only hide a hot value.
      const isHot = unevenFlawOf(profile, preferredCount) === 'skew' && !isEven(preferredCount);
      const bucketCount = counts.find(
        (count) => !isHot && count >= least && rules.flawsOf(profile, count).length === 0 && isEven(count),
      );
      if (bucketCount !== undefined) return { key, profile, bucketCount };
      if (onlyCount === undefined)
        this.refused.push({
          table,
          key,
          profile,
          flaw: rules.flawsOf(profile, preferredCount)[0] ?? unevenFlawOf(profile, preferredCount),
        });
      return undefined;
    });
  }

  async #offerPresent(table: TableFacts): Promise<void> {
    const { rules, planner } = this.#study;
    const { bucketColumns: key } = table;
    const recount = neededRecount(this.#study, table);
    const isJudged = key.length > 0 && planner.knownOf(table).rows >= MIN_ROWS_TO_CONDEMN && !this.#isNegligible(table);
    const profile = isJudged ? await this.#study.profileOf(table, key) : undefined;
    const count =
      recount?.bucketCount ?? (table.isAutoBucketed ? preferredBucketCount(this.#study, table) : table.bucketCount);
    const flaws = profile && count > 1 ? rules.knownFlawsOf(profile, count) : [];
    const isTolerable =
      flaws.length === 0 ||
      (profile!.distinctPerPartition >= count &&
        !flaws.includes('crc-pattern') &&
        skewOf(profile!, count) <= MAX_TOLERATED_SKEW);
    if (!isTolerable) this.overloaded.set(table, 'its present key does not spread the rows');
    else if (recount) this.overloaded.set(table, recount.reason);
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
    const offer = async (chosen: readonly number[][], onlyCount?: number): Promise<boolean> => {
      let isShared = true;
      for (const [side, table] of tables.entries()) {
        const key = chosen.map((pair) => pair[side]!);
        const option = this.#offered(table, key, onlyCount) ?? (await this.#judge(table, key, onlyCount));
        if (option) this.#add(table, option);
        else isShared = false;
      }
      return isShared;
    };
    if (pairs.length === 0) return;
    for (const [side, table] of tables.entries()) {
      const { bucketColumns, bucketCount } = table;
      const covering = bucketColumns.flatMap((position) => pairs.filter((pair) => pair[side] === position).slice(0, 1));
      if (covering.length === 0 || covering.length < bucketColumns.length) continue;
      await offer(covering);
      // A smaller table may take a larger one's buckets, if they are nearly enough, so that the larger need not be rebuilt.
      const [own, other] = [table, tables[1 - side]!].map((one) => this.#study.planner.sizeOf(one));
      const { backendCount } = this.#study.rules;
      const isNearlyEnough = bucketCount < backendCount && bucketCount * 2 > backendCount;
      if (
        isNearlyEnough &&
        own!.isStated &&
        own!.bytes >= other!.bytes &&
        this.#offered(table, bucketColumns, bucketCount)
      )
        await offer(covering, bucketCount);
    }
    // Without statistics nothing tells which column alone would do.
    const isKnown = tables.every((table, side) =>
      this.#hasStatistics(
        table,
        pairs.map((pair) => pair[side]!),
      ),
    );
    let isShared = false;
    for (let size = 1; isKnown && !isShared && size < Math.min(pairs.length, MAX_KEY_COLUMNS); size++)
      for (const subset of subsetsOf(pairs, size)) isShared = (await offer(subset)) || isShared;
    if (!isShared) await offer(pairs);
  }

  /**
   * A key that only this side of a join can have still saves half a shuffle, and one within a GROUP BY saves all. But a
   * dimension does not give up its key for an attribute that a report happens to group by.
   */
  async #offerForRest(scan: ScanSummary, isLargest: boolean): Promise<void> {
    const table = this.#tableOf(scan);
    if (this.#isNegligible(table)) return;
    for (const columns of [scan.joined.map(({ position }) => position), ...(isLargest ? scan.grouped : [])]) {
      const isServed = ({ key }: KeyOption): boolean =>
        key.length > 0 && key.every((position) => columns.includes(position));
      const leading = columns
        .filter((at) => table.columns[at]!.canBucket && this.#hasStatistics(table, [at]))
        .slice(0, MAX_KEY_COLUMNS);
      if (leading.length > 0 && !this.options.get(table.id)!.some(isServed))
        await this.#offerFirst(table, [...leading.map((position) => [position]), leading]);
    }
  }

  /** For a table whose present key must go, when no query cares what takes its place. */
  async #offerSpare(table: TableFacts): Promise<void> {
    const usable = [...table.columns.keys()].filter((position) => table.columns[position]!.canBucket);
    const singles = usable.slice(0, MAX_SPARE_KEYS).map((position) => [position]);
    await this.#offerFirst(table, table.uniqueKeyCount === undefined ? singles : [...singles, usable]);
    if (this.options.get(table.id)!.length > 0) return;
    const key = table.uniqueKeyCount === undefined ? [] : usable;
    this.#add(table, { key, bucketCount: preferredBucketCount(this.#study, table) });
  }

  /** No join is waiting for these keys, so the report need not say why one is refused. */
  async #offerFirst(table: TableFacts, keys: readonly Key[]): Promise<void> {
    const refusedCount = this.refused.length;
    let option: KeyOption | undefined;
    for (const key of keys) option ??= await this.#judge(table, key);
    this.refused.length = refusedCount;
    if (option) this.#add(table, option);
  }
}
