/** What `colo check` says of how one table's rows lie in its buckets. */
import { minBy, sumOf } from '#shared/collections';
import { formatCount } from '#shared/values/format';
import { type Label, labelOf, MEASURED } from '../estimate/basis.ts';
import { isScaled } from '../estimate/knowledge.ts';
import { keyText, percent } from '../measure/format.ts';
import {
  atWorst,
  bucketRowsOf,
  emptyCount,
  histogramOf,
  isSkewed,
  type KeyProfile,
  largestOverMean,
  type SpreadRules,
  skewByChance,
  skewOf,
} from '../measure/spread.ts';
import type { Study } from '../measure/study.ts';
import type { TableFacts } from '../workload/tables.ts';

/** Of the loaded rows. */
interface LoadedSpread {
  readonly rows: number;
  /** Rows by bucket number, over all partitions. */
  readonly histogram: readonly number[];
  readonly largestOverMean: number;
  readonly emptyBuckets: number;
}

export interface Skew extends Label {
  /** At full size, and within a partition: the largest tablet over the mean. */
  readonly ratio: number;
  /** Whether it is more than chance, in a table that is large enough to matter. */
  readonly isTelling: boolean;
}

export interface TableSkew extends Partial<LoadedSpread> {
  /** The rest is for the full size. These four are left out for RANDOM distribution, and the last three for a guess. */
  readonly skew?: Skew;
  readonly distinctKeys?: number;
  readonly hottestKeys?: KeyProfile['hottest'];
  readonly nullShare?: number;
  readonly suggestedBuckets?: number;
  readonly warnings: readonly string[];
}

const rounded = (ratio: number): number => Number(ratio.toFixed(3));

/** The nearest count that leaves no bucket empty and none overfull, or else the one that comes closest. */
function betterCount(profile: KeyProfile, bucketCount: number, rules: SpreadRules): number | undefined {
  const counts = rules.countsNear(bucketCount, profile.distinct).filter((count) => count !== bucketCount);
  const isEven = (count: number): boolean =>
    emptyCount(bucketRowsOf(profile, count)) === 0 && !rules.flawsOf(profile, count).includes('skew');
  return counts.find(isEven) ?? minBy(counts, (count) => largestOverMean(bucketRowsOf(profile, count)));
}

const largestPartition = ({ partitions }: TableFacts): TableFacts['partitions'][number] | undefined =>
  partitions.length > 1 ? minBy(partitions, ({ bucketRows }) => -sumOf(bucketRows, Number)) : undefined;

function judge(
  table: TableFacts,
  profile: KeyProfile,
  histogram: readonly number[],
  rules: SpreadRules,
  isWhole: boolean,
): Pick<TableSkew, 'warnings' | 'suggestedBuckets'> {
  const count = histogram.length;
  const key = `(${table.bucketColumns.map((position) => table.columns[position]!.name).join(', ')})`;
  const flaws = count > 1 ? rules.knownFlawsOf(profile, count) : [];
  const [hottest] = profile.hottest;
  const isHot =
    hottest && hottest.rows > profile.rows / count / 2 && hottest.rows > (2 * profile.rows) / profile.distinct;
  const isCountToBlame = flaws.includes('crc-pattern') || (flaws.join() === 'skew' && !isHot);
  const suggestedBuckets = isCountToBlame ? betterCount(profile, count, rules) : undefined;
  const better = suggestedBuckets === undefined ? undefined : bucketRowsOf(profile, suggestedBuckets);
  const cure = better
    ? `use BUCKETS ${better.length}, which fills ${better.length - emptyCount(better)} with the largest at ${largestOverMean(better).toFixed(2)} times the mean`
    : 'choose another key, or add a column to it';
  const wouldFewerDo = !rules.knownFlawsOf(profile, rules.backendCount).includes('few-values');
  const values = profile.isGuessed ? profile.mostPerPartition : profile.distinctPerPartition;
  const warnings: string[] = [];
  if (flaws.includes('few-values'))
    warnings.push(
      `has a key with too few values: ${key} has ${formatCount(values)}${values < profile.distinct ? ' in each partition' : ''} for ${count} buckets; ${wouldFewerDo ? 'use fewer buckets, ' : ''}choose another key, or add a column to it`,
    );
  else if (profile.ifFollowing && count > 1 && rules.flawsOf(atWorst(profile), count).includes('few-values'))
    warnings.push(
      `may have a key with too few values: ${key} has ${formatCount(profile.ifFollowing.distinctPerPartition)} in each partition for ${count} buckets, ${profile.ifFollowing.condition}`,
    );
  if (flaws.includes('crc-pattern'))
    warnings.push(
      `meets a pattern of CRC32: the ${formatCount(profile.distinct)} values of ${key} fill only ${count - emptyCount(histogram)} of ${count} buckets; ${cure}`,
    );
  if (flaws.includes('skew') && (isHot || warnings.length === 0)) {
    const cause = isHot
      ? `, and the key ${keyText(hottest.values)} has ${percent(hottest.rows / profile.rows)} of the rows`
      : '';
    warnings.push(
      `is skewed: the largest bucket is ${isWhole ? '' : 'forecast at '}${largestOverMean(histogram).toFixed(2)} times the mean${cause}; ${cure}`,
    );
  }
  const largest = isWhole ? largestPartition(table) : undefined;
  if (warnings.length === 0 && largest && isSkewed(largest.bucketRows))
    warnings.push(
      `is skewed within its partitions: in ${largest.name} the largest bucket is ${largestOverMean(largest.bucketRows).toFixed(2)} times the mean; ${cure}`,
    );
  return { warnings, suggestedBuckets };
}

function loadedSpread(table: TableFacts): LoadedSpread {
  const histogram = histogramOf(table);
  return {
    rows: table.rows,
    histogram,
    largestOverMean: rounded(largestOverMean(histogram)),
    emptyBuckets: emptyCount(histogram),
  };
}

export async function tableSkew(studied: Study, table: TableFacts): Promise<TableSkew> {
  const { sample, planner, rules } = studied;
  const { bucketColumns: key, name } = table;
  const loaded = sample && loadedSpread(table);
  const profile = key.length > 0 ? await studied.profileOf(table, key) : undefined;
  if (!profile || profile.rows === 0) return { ...loaded, warnings: [] };

  const isWhole = loaded !== undefined && !isScaled(planner.knownOf(table));
  const histogram = isWhole ? loaded.histogram : bucketRowsOf(profile, table.bucketCount);
  const inPartition = (isWhole && largestPartition(table)?.bucketRows) || [];
  const ratio = Math.max(skewOf(profile, histogram.length), isSkewed(inPartition) ? largestOverMean(inPartition) : 1);
  const guesses = key.map(
    (at) => ({ statistic: 'ndv and hot_values', table: name, column: table.columns[at]!.name }) as const,
  );
  // Without data, only a table that matters is judged: a small one's key has few values as a matter of course.
  const isJudged = isWhole || !rules.isNegligible(profile.rows);
  const { warnings, suggestedBuckets } = isJudged
    ? judge(table, profile, histogram, rules, isWhole)
    : { warnings: [], suggestedBuckets: undefined };
  return {
    ...loaded,
    skew: {
      ratio: rounded(ratio),
      isTelling: !rules.isNegligible(profile.rows) && ratio > skewByChance(histogram.length, profile.countedRows),
      ...(isWhole ? MEASURED : labelOf(profile.isGuessed ? guesses : [])),
    },
    ...(!profile.isGuessed && {
      distinctKeys: profile.distinct,
      hottestKeys: profile.hottest,
      nullShare: profile.nullRows / profile.rows,
    }),
    suggestedBuckets,
    warnings: warnings.map((warning) => `${name} ${warning}`),
  };
}
