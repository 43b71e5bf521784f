// Random tables with ARRAY, MAP, STRUCT, JSON and TIME values, and random queries and writes over them.
// Where the dialects differ, the text has both as «Colo's¦DuckDB's».

const WORDS = ['', 'a', 'b', 'a, b', '北京', 'a word of over twelve bytes'];
const COMPLEX_COLUMNS = ['nums', 'grid', 'counts', 'point', 'doc'];
const COLUMNS = `k INT, p INT, v INT, nums «ARRAY<INT>¦INT[]», grid «ARRAY<ARRAY<STRING>>¦VARCHAR[][]»,
  counts «MAP<STRING, INT>¦MAP(VARCHAR, INT)», point «STRUCT<x: INT, tag: STRING>¦STRUCT(x INT, tag VARCHAR)», doc JSON,
  seen DATETIME`;
const PARTITIONS = [0, 1, 2];
const TABLE_NAMES = ['t0', 't1', 't2'];

function randomRow(dice, key, partition) {
  const orNull = (value) => (dice.chance(0.12) ? 'NULL' : value);
  const number = () => orNull(String(dice.between(-1, 4)));
  const word = () => orNull(`'${dice.pick(WORDS)}'`);
  const entries = dice
    .shuffled(WORDS)
    .slice(0, dice.between(0, 3))
    .map((name) => `'${name}': ${number()}`);
  const doc = dice.pick([
    { n: dice.between(0, 3), w: dice.pick(WORDS) },
    { list: [1, null, { n: 2 }] },
    [],
    [true, 1.5],
  ]);
  const [x, tag] = [number(), word()];
  const cells = [
    number(),
    `[${dice.times(0, 4, number)}]`,
    `[${dice.times(0, 2, () => orNull(`[${dice.times(0, 2, word)}]`))}]`,
    `«¦MAP »{${entries}}`,
    `«named_struct('x', ${x}, 'tag', ${tag})¦{'x': ${x}, 'tag': ${tag}}»`,
    `'${JSON.stringify(doc)}'`,
    `'2024-03-0${dice.between(1, 2)} ${dice.pick(['00:00:01', '09:30:00', '23:59:59'])}'`,
  ];
  return `(${[key, partition, ...cells.map(orNull)]})`;
}

/** Rows of distinct keys, so that a UNIQUE table shows them all. */
function randomRows(dice, partitions = PARTITIONS) {
  const keys = dice.shuffled([0, 1, 2, 3, 4, 5].flatMap((key) => partitions.map((partition) => [key, partition])));
  return keys.slice(0, dice.between(1, 12)).map(([key, partition]) => randomRow(dice, key, partition));
}

/** Three UNIQUE tables with the key (k, p). The first two are colocated. */
export function complexTables(dice) {
  const groupBuckets = dice.pick([1, 3, 4]);
  return TABLE_NAMES.flatMap((name, index) => {
    const partitions = PARTITIONS.map((value) => `PARTITION p${value} VALUES IN ('${value}')`);
    const layout = `UNIQUE KEY(k, p) PARTITION BY LIST(p) (${partitions})
      DISTRIBUTED BY HASH(k) BUCKETS ${index < 2 ? groupBuckets : 2}
      PROPERTIES ("replication_num" = "2", "colocate_with" = "${index < 2 ? 'g' : ''}")`;
    return [
      `CREATE «¦OR REPLACE »TABLE ${name} (${COLUMNS}) «${layout}¦»`,
      `INSERT INTO ${name} VALUES ${randomRows(dice)}`,
    ];
  });
}

/** DuckDB prints nested values in a way of its own, so it is asked for JSON. */
const shown = (value) => `«${value}¦to_json(${value})»`;

export const wholeTable = (name) => `SELECT k, p, v, ${COMPLEX_COLUMNS.map(shown)}, seen FROM ${name}`;

/** A number that is read out of a complex value. */
const numberIn = (dice, alias) =>
  dice.pick([
    `${alias}.nums[${dice.pick([1, 2, -1])}]`,
    `«size¦len»(${alias}.${dice.pick(['nums', 'grid'])})`,
    `«array_max¦list_max»(${alias}.nums)`,
    `«size(array_filter(e -> e > 1, ${alias}.nums))¦len(list_filter(${alias}.nums, lambda e: e > 1))»`,
    `${alias}.counts['${dice.pick(WORDS)}']`,
    `«struct_element(${alias}.point, 'x')¦${alias}.point.x»`,
    `«json_extract_int(${alias}.doc, '$.n')¦CAST(${alias}.doc ->> '$.n' AS INT)»`,
    `hour(CAST(${alias}.seen AS TIME))`,
  ]);

export function complexQuery(dice) {
  const alias = () => dice.pick(['a', 'b']);
  const column = (names = COMPLEX_COLUMNS) => `${alias()}.${dice.pick(names)}`;
  const source = () => {
    const [name, other] = [dice.pick(TABLE_NAMES), dice.pick(TABLE_NAMES)];
    return dice.pick([
      name,
      name,
      `(SELECT * FROM ${name} UNION ALL SELECT * FROM ${other})`,
      `(SELECT * FROM ${name} ORDER BY p DESC, k LIMIT 5)`,
      `(SELECT * FROM ${name} QUALIFY row_number() OVER (PARTITION BY v ORDER BY k, p) = 1)`,
    ]);
  };
  const on = dice.pick([
    'a.k = b.k',
    'a.k = b.k AND a.p = b.p',
    'a.v = b.k',
    `${numberIn(dice, 'a')} = ${numberIn(dice, 'b')}`,
    'CAST(a.seen AS TIME) = CAST(b.seen AS TIME) AND a.p = b.p',
  ]);
  const where = dice.pick(['', '', `WHERE ${numberIn(dice, alias())} < 3`, `WHERE ${column()} IS NOT NULL`]);
  const from = `FROM ${source()} a ${dice.pick(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${source()} b ON ${on} ${where}`;
  const [group, time] = [column(['nums', 'grid']), `CAST(${column(['seen'])} AS TIME)`];
  const exploded = `(SELECT a.k, b.nums, b.point ${from}) j«  LATERAL VIEW explode(nums) x AS e¦, unnest(nums) x(e)»`;
  return dice.pick([
    `SELECT a.k, ${dice.times(1, 4, () => shown(column()))}, ${numberIn(dice, alias())}, ${time} ${from}`,
    `SELECT ${shown(group)}, count(*), max(${numberIn(dice, alias())}) ${from} GROUP BY ${group}`,
    `SELECT ${time}, «bitmap_count(bitmap_agg(b.k))¦count(DISTINCT b.k)», «hll_union_agg(hll_hash(a.k))¦count(DISTINCT a.k)» ${from} GROUP BY 1`,
    `SELECT a.p, «array_sort(array_agg(b.v))¦to_json(list(b.v ORDER BY b.v NULLS FIRST))», min(${time}) ${from} GROUP BY a.p`,
    `SELECT k, e, ${shown('point')} FROM ${exploded}`,
    `SELECT e, count(DISTINCT k), «bitmap_union_int(k)¦count(DISTINCT k)» FROM ${exploded} GROUP BY e`,
    `SELECT a.k, b.p, ${shown(`lag(${column()}) OVER (PARTITION BY a.p ORDER BY a.k, b.k, b.p)`)}
      FROM t0 a JOIN ${dice.pick(TABLE_NAMES)} b ON a.k = b.k`,
  ]);
}

/** A write, and the table that it changes. No row of the target meets two rows that would give it different values. */
export function complexWrite(dice) {
  const [target, other] = dice.shuffled(TABLE_NAMES);
  const partition = dice.pick(PARTITIONS);
  const test = (alias) => `coalesce(${numberIn(dice, alias)}, 0) ${dice.pick(['<', '>', '<>'])} ${dice.between(0, 2)}`;
  const changes = dice
    .shuffled(COMPLEX_COLUMNS)
    .slice(0, 2)
    .map((name) => `${name} = o.${name}`);
  const match = dice.pick([`o.k = ${target}.k AND o.p = ${target}.p`, `o.k = ${target}.v AND o.p = ${partition}`]);
  const rows = `SELECT * FROM ${other} WHERE ${test(other)}`;
  const sql = dice.pick([
    `«INSERT OVERWRITE TABLE¦TRUNCATE ${target}; INSERT INTO» ${target} ${rows}`,
    `«INSERT OVERWRITE TABLE ${target} PARTITION (p${partition})¦DELETE FROM ${target} WHERE p = ${partition}; INSERT INTO ${target}»
      VALUES ${randomRows(dice, [partition])}`,
    `«¦DELETE FROM ${target} WHERE (k, p) IN (SELECT k, p FROM (${rows})); »INSERT INTO ${target} ${rows}`,
    `UPDATE ${target} SET ${changes}, v = ${numberIn(dice, 'o')} FROM ${other} o WHERE ${match} AND ${test(target)}`,
    `UPDATE ${target} SET v = ${numberIn(dice, target)}, nums = [k, v] WHERE ${test(target)}`,
    `DELETE FROM ${target} USING ${other} o WHERE ${match} AND ${test('o')}`,
  ]);
  return { target, sql };
}
