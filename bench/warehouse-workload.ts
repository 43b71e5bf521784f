/** A seeded schema and queries in the shape of a large warehouse: a third of its tables have a partition for each day. */
import { memoize } from 'es-toolkit/function/memoize';
import { range, seededRandom } from '#shared/collections';

export interface WarehouseShape {
  readonly tables: number;
  readonly queries: number;
  /** Daily partitions follow from a rule. `listed` also names each with its size, as `colo capture` does. */
  readonly partitions: 'dynamic' | 'listed';
}

const BUCKET_COUNTS = [32, 64, 128, 200, 400];
const [FEWEST_DAYS, MOST_DAYS] = [365, 1100];
/** Tables come in threes: daily facts, the entities that they refer to, and a small lookup table. */
const TABLES_PER_SUBJECT = 3;
const ROW_BYTES = 40;

const dayText = memoize((daysAgo: number): string =>
  new Date(Date.UTC(2026, 0, 1 - daysAgo)).toISOString().slice(0, 10),
);
const partitionName = (daysAgo: number): string => `p${dayText(daysAgo).replaceAll('-', '')}`;

function subjectSql(subject: number, { partitions }: WarehouseShape, below: (count: number) => number): string[] {
  const buckets = BUCKET_COUNTS[below(BUCKET_COUNTS.length)]!;
  const days = range(FEWEST_DAYS + below(MOST_DAYS - FEWEST_DAYS + 1)).reverse();
  const dayRows = buckets * 1000 * (1 + below(500));
  const isListed = partitions === 'listed';
  const properties = ['"replication_num" = "3"', ...(subject % 2 === 0 ? [`"colocate_with" = "g${subject}"`] : [])];
  const rule = Object.entries({ time_unit: 'DAY', start: 2 - days.length, end: 1, prefix: 'p', buckets }).map(
    ([key, value]) => `"dynamic_partition.${key}" = "${value}"`,
  );
  const sizes = days.map((day) => `-- partition-size: ${partitionName(day)} ${dayRows} rows ${dayRows * ROW_BYTES} B`);
  const listed = days.map(
    (day) => `PARTITION ${partitionName(day)} VALUES [('${dayText(day)}'), ('${dayText(day - 1)}'))`,
  );
  const sizeNotes = (rows: number): string => `-- rows: ${rows}\n-- bytes: ${rows * ROW_BYTES}`;
  return [
    `${[sizeNotes(dayRows * days.length), ...(isListed ? sizes : [])].join('\n')}
CREATE TABLE fact${subject} (day DATE NOT NULL, entity_id BIGINT, kind_id INT, amount DECIMAL(12, 2), note VARCHAR(40))
DUPLICATE KEY(day, entity_id) PARTITION BY RANGE(day) (${isListed ? listed.join(',\n') : ''})
DISTRIBUTED BY HASH(entity_id) BUCKETS ${buckets} PROPERTIES (${[...properties, ...rule].join(', ')});`,
    `${sizeNotes(dayRows * 2)}
CREATE TABLE entity${subject} (id BIGINT, region VARCHAR(20), name VARCHAR(40)) UNIQUE KEY(id)
DISTRIBUTED BY HASH(id) BUCKETS ${buckets} PROPERTIES (${properties.join(', ')});`,
    `${sizeNotes(1000)}
CREATE TABLE kind${subject} (id INT, name VARCHAR(40)) UNIQUE KEY(id)
DISTRIBUTED BY HASH(id) BUCKETS 4 PROPERTIES ("replication_num" = "3");`,
  ];
}

/** Each reads all days, some days or one key of a fact table, and joins up to three more tables. A tenth of them write. */
function querySql(subjectCount: number, below: (count: number) => number): string {
  const [own, other, firstDay] = [below(subjectCount), below(subjectCount), below(FEWEST_DAYS)];
  const filters = [
    'f.amount > 0',
    `f.day = '${dayText(firstDay)}'`,
    `f.day BETWEEN '${dayText(firstDay)}' AND '${dayText(firstDay - 30)}'`,
    `f.day >= '${dayText(firstDay)}'`,
    `f.entity_id = ${below(1e6)}`,
  ];
  const joins = [
    `JOIN entity${own} e ON e.id = f.entity_id`,
    `JOIN kind${own} k ON k.id = f.kind_id`,
    `JOIN fact${other} o ON o.entity_id = f.entity_id AND o.day = f.day`,
  ];
  const source = `FROM fact${own} f ${joins.slice(0, 1 + below(joins.length)).join(' ')} WHERE ${filters[below(filters.length)]}`;
  return below(10) === 0
    ? `INSERT INTO fact${other} SELECT f.day, e.id, f.kind_id, f.amount, e.name ${source};`
    : `SELECT e.region, sum(f.amount) ${source} GROUP BY e.region;`;
}

export function warehouseWorkload(shape: WarehouseShape): { schema: string; queries: string } {
  const random = seededRandom(1);
  const below = (count: number): number => Math.floor(random() * count);
  const tables = range(Math.ceil(shape.tables / TABLES_PER_SUBJECT)).flatMap((one) => subjectSql(one, shape, below));
  const wholeSubjects = Math.floor(shape.tables / TABLES_PER_SUBJECT);
  return {
    schema: `${tables.slice(0, shape.tables).join('\n')}\n`,
    queries: `${range(shape.queries)
      .map(() => querySql(wholeSubjects, below))
      .join('\n')}\n`,
  };
}
