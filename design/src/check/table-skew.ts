/** What `colo check` says of how one table's rows lie in its buckets. */
import { minBy, sumOf } from '#shared/collections';
import { counted, formatCount } from '#shared/values/format';
import { keyText, percent } from '../measure/format.ts';
import {
  bucketRowsOf,
  emptyCount,
  histogramOf,
  isSkewed,
  type KeyProfile,
  largestOverMean,
  type SpreadRules,
} from '../measure/spread.ts';
import type { TableFacts } from '../workload/tables.ts';

export interface TableSkew {
  readonly rows: number;
  /** Rows by bucket number, over all partitions. */
  readonly histogram: readonly number[];
  readonly largestOverMean: number;
  readonly emptyBuckets: number;
  /** These are left out for RANDOM distribution. */
  readonly distinctKeys?: number;
  readonly hottestKeys?: KeyProfile['hottest'];
  readonly nullShare?: number;
  readonly suggestedBuckets?: number;
  readonly warnings: readonly string[];
}

/** The nearest count that leaves no bucket empty and none overfull, or else the one that comes closest. */
function betterCount(profile: KeyProfile, bucketCount: number, rules: SpreadRules): number | undefined {
  const counts = rules.countsNear(bucketCount, profile.distinct).filter((count) => count !== bucketCount);
  const isEven = (count: number): boolean =>
    emptyCount(bucketRowsOf(profile, count)) === 0 && !rules.flawsOf(profile, count).includes('skew');
  return counts.find(isEven) ?? minBy(counts, (count) => largestOverMean(bucketRowsOf(profile, count)));
}

function judge(
  table: TableFacts,
  profile: KeyProfile,
  rules: SpreadRules,
): Pick<TableSkew, 'warnings' | 'suggestedBuckets'> {
  const histogram = histogramOf(table);
  const count = histogram.length;
  const key = `(${table.bucketColumns.map((position) => table.columns[position]!.name).join(', ')})`;
  if (count < rules.backendCount && !rules.isNegligible(profile.rows))
    return {
      warnings: [`has ${counted(count, 'bucket')} for ${rules.backendCount} backends, so some of them get no work`],
    };

  const flaws = count > 1 ? rules.flawsOf(profile, count) : [];
  const [hottest] = profile.hottest;
  const isHot = hottest!.rows > profile.rows / count / 2 && hottest!.rows > (2 * profile.rows) / profile.distinct;
  const isCountToBlame = flaws.includes('crc-pattern') || (flaws.join() === 'skew' && !isHot);
  const suggestedBuckets = isCountToBlame ? betterCount(profile, count, rules) : undefined;
  const better = suggestedBuckets === undefined ? undefined : bucketRowsOf(profile, suggestedBuckets);
  const cure = better
    ? `use BUCKETS ${better.length}, which fills ${better.length - emptyCount(better)} with the largest at ${largestOverMean(better).toFixed(2)} times the mean`
    : 'choose another key, or add a column to it';
  const wouldFewerDo = !rules.flawsOf(profile, rules.backendCount).includes('few-values');
  const warnings: string[] = [];
  if (flaws.includes('few-values'))
    warnings.push(
      `has a key with too few values: ${key} has ${formatCount(profile.distinctPerPartition)}${profile.distinctPerPartition < profile.distinct ? ' in each partition' : ''} for ${count} buckets; ${wouldFewerDo ? 'use fewer buckets, ' : ''}choose another key, or add a column to it`,
    );
  if (flaws.includes('crc-pattern'))
    warnings.push(
      `meets a pattern of CRC32: the ${formatCount(profile.distinct)} values of ${key} fill only ${count - emptyCount(histogram)} of ${count} buckets; ${cure}`,
    );
  if (flaws.includes('skew') && (isHot || warnings.length === 0)) {
    const cause = isHot
      ? `, and the key ${keyText(hottest!.values)} has ${percent(hottest!.rows / profile.rows)} of the rows`
      : '';
    warnings.push(
      `is skewed: the largest bucket is ${largestOverMean(histogram).toFixed(2)} times the mean${cause}; ${cure}`,
    );
  }
  const largest = minBy(table.partitions, ({ bucketRows }) => -sumOf(bucketRows, Number))!;
  if (warnings.length === 0 && table.partitions.length > 1 && isSkewed(largest.bucketRows))
    warnings.push(
      `is skewed within its partitions: in ${largest.name} the largest bucket is ${largestOverMean(largest.bucketRows).toFixed(2)} times the mean; ${cure}`,
    );
  return { warnings, suggestedBuckets };
}

/** `profile` is left out for RANDOM distribution. */
export function tableSkew(table: TableFacts, profile: KeyProfile | undefined, rules: SpreadRules): TableSkew {
  const histogram = histogramOf(table);
  const counts = {
    rows: table.rows,
    histogram,
    largestOverMean: Number(largestOverMean(histogram).toFixed(3)),
    emptyBuckets: emptyCount(histogram),
  };
  if (!profile || profile.rows === 0) return { ...counts, warnings: [] };
  const { warnings, suggestedBuckets } = judge(table, profile, rules);
  return {
    ...counts,
    distinctKeys: profile.distinct,
    hottestKeys: profile.hottest,
    nullShare: profile.nullRows / profile.rows,
    suggestedBuckets,
    warnings: warnings.map((warning) => `${table.name} ${warning}`),
  };
}
