/** A table with its size, and the histogram of its buckets as far as that is known. */
import { MAX_EVEN_SKEW } from '#compiler/schema/layout-advice';
import { chunk, sumOf } from '#shared/collections';
import { typeName } from '#shared/types';
import { counted } from '#shared/values/format';
import { groupKey } from '../advise/change-costs.ts';
import type { CheckedTable } from '../check/check.ts';
import { guessesText, labelOf, MEASURED } from '../estimate/basis.ts';
import { isScaled } from '../estimate/knowledge.ts';
import { keyText, percent } from '../measure/format.ts';
import { bucketRowsOf, emptyCount, isSkewed, largestOverMean } from '../measure/spread.ts';
import type { Study } from '../measure/study.ts';
import { layoutText } from '../report/lines.ts';
import type { TableFacts, TableKey } from '../workload/tables.ts';
import { figureOf } from './figures.ts';
import type { Histogram, TablePicture } from './model.ts';

const MAX_BARS = 128;
const MAX_HOT_KEYS = 3;

/** The rows in each bucket, for tables that a running cluster has in this very layout. */
export type StoredBuckets = ReadonlyMap<TableKey, readonly number[]>;

function barsOf(buckets: readonly number[]): Pick<Histogram, 'bars' | 'bucketsPerBar' | 'mean'> {
  const bucketsPerBar = Math.ceil(buckets.length / MAX_BARS);
  return {
    bars: chunk([...buckets], bucketsPerBar).map((some) => Math.round(Math.max(...some))),
    bucketsPerBar,
    mean: sumOf(buckets, Number) / buckets.length,
  };
}

function remarksOn(buckets: readonly number[], { hottestKeys = [], size }: CheckedTable): string[] {
  const hot = hottestKeys
    .filter(({ rows }) => rows > 1 && rows > size.rows / buckets.length / 10)
    .slice(0, MAX_HOT_KEYS);
  const keys = hot.map(({ values, rows }) => `${keyText(values)} (${percent(rows / size.rows)})`);
  return [
    ...(emptyCount(buckets) > 0 ? [counted(emptyCount(buckets), 'empty bucket')] : []),
    ...(keys.length > 0 ? [`hottest: ${keys.join(', ')}`] : []),
  ];
}

/** A guess gets no histogram, because even bars would say that there is no skew. */
async function histogramOf(
  studied: Study,
  table: TableFacts,
  checked: CheckedTable,
  stored: readonly number[] | undefined,
): Promise<Histogram | string> {
  const { skew, size, histogram: loaded } = checked;
  if (size.rows === 0) return 'It has no rows.';
  const measured = stored ?? (isScaled(studied.planner.knownOf(table)) ? undefined : loaded);
  if (measured) {
    const ratio = largestOverMean(measured);
    const isUneven = table.bucketColumns.length > 0 && isSkewed(measured);
    return {
      ...MEASURED,
      ...barsOf(measured),
      largestOverMean: ratio,
      isSkewed: isUneven,
      remarks: remarksOn(measured, checked),
    };
  }
  if (!skew) return 'It has no key, so each load chooses its buckets.';
  if (skew.settledBy) return `Its skew is not known. Give ${guessesText(skew.settledBy)}, or data.`;
  const expected = bucketRowsOf(await studied.profileOf(table, table.bucketColumns), size.buckets);
  return {
    ...{ basis: skew.basis, ...barsOf(expected), largestOverMean: Math.max(skew.ratio, largestOverMean(expected)) },
    isSkewed: skew.isTelling && skew.ratio > MAX_EVEN_SKEW,
    // Statistics that nobody has searched for hot values look like those of an even key.
    remarks: [
      ...remarksOn(expected, checked),
      ...(studied.sample || checked.hottestKeys?.length ? [] : ['the statistics name no hot value']),
    ],
  };
}

/** `checked` is in the order of the study's tables. */
export function tablePictures(
  studied: Study,
  checked: readonly CheckedTable[],
  stored?: StoredBuckets,
): Promise<TablePicture[]> {
  const hasDatabases = new Set(studied.tables.map(({ database }) => database)).size > 1;
  return Promise.all(
    studied.tables.map(async (table, index): Promise<TablePicture> => {
      const { id, database, name, group } = table;
      const { size, columns, findings } = checked[index]!;
      const known = studied.planner.knownOf(table);
      const rowsLabel =
        stored?.has(id) || !isScaled(known)
          ? MEASURED
          : labelOf(known.isGuessed ? [{ statistic: 'row_count', table: name }] : []);
      return {
        ...{ id, database, name: hasDatabases ? `${database}.${name}` : name },
        layout: { columns, buckets: size.buckets, group },
        distribution: layoutText({ columns, buckets: size.buckets, isAutoBucketed: size.isAutoBucketed }),
        groupId: groupKey(table, group),
        keyColumns: table.columns.flatMap((one) => (one.canBucket ? { name: one.name, type: typeName(one.type) } : [])),
        rows: figureOf(size.rows, rowsLabel),
        bytes: figureOf(size.bytes, size),
        tabletBytes: figureOf(size.tabletBytes, size),
        histogram: await histogramOf(studied, table, checked[index]!, stored?.get(id)),
        warnings: findings.map(({ message }) => message),
      };
    }),
  );
}
