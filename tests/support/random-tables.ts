// Random tables: the same rows for Colo, in a random layout and table model, and for DuckDB.

const small = (dice) => String(dice.between(-1, 5));

/** Few distinct values each, so that keys repeat and match, and some buckets stay empty. */
export const KEY_TYPES = [
  { ddl: 'INT', family: 'number', value: small },
  { ddl: 'SMALLINT', family: 'number', value: small },
  {
    ddl: 'BIGINT',
    family: 'number',
    value: (dice) =>
      dice.chance(0.7) ? small(dice) : dice.pick(['9007199254740992', '9007199254740993', '4294967297']),
  },
  { ddl: 'DECIMAL(9,2)', family: 'number', value: (dice) => dice.pick([small(dice), '1.50', '-0.01']) },
  {
    ddl: 'DECIMAL(27,3)',
    family: 'number',
    value: (dice) => dice.pick([small(dice), '1.5', '100000000000000000000.001']),
  },
  {
    ddl: 'VARCHAR(40)',
    family: 'text',
    value: (dice) =>
      `'${dice.pick(['', 'a', 'A', 'a ', 'ab', '北京', 'a key of over twelve bytes', 'a key of over twelve bytez'])}'`,
  },
  {
    ddl: 'DATE',
    family: 'time',
    value: (dice) => `DATE '${dice.pick(['1969-12-31', '1970-01-01', '2024-02-29', '2024-03-01'])}'`,
  },
  {
    ddl: 'DATETIME',
    family: 'time',
    value: (dice) =>
      `TIMESTAMP '${dice.pick(['1969-12-31', '2024-02-29', '2024-03-01'])} ${dice.pick(['00:00:00', '23:59:59'])}'`,
  },
];

const PARTITIONINGS = [
  '',
  '',
  "PARTITION BY RANGE(p) (PARTITION p0 VALUES LESS THAN ('1'), PARTITION p1 VALUES LESS THAN ('3'), PARTITION p2 VALUES LESS THAN MAXVALUE)",
  "PARTITION BY LIST(p) (PARTITION p0 VALUES IN ('0', '3', NULL), PARTITION p1 VALUES IN ('1', '2'))",
];

/** What a table of each model shows of the rows that it was given. */
function visibleRows(model, rows) {
  if (model === 'DUPLICATE') return rows;
  const byKey = new Map();
  for (const row of rows) {
    const key = row
      .slice(0, 4)
      .map((cell) => (cell === '1.5' ? '1.50' : cell))
      .join();
    const earlier = model === 'AGGREGATE' ? (byKey.get(key)?.[4] ?? 'NULL') : 'NULL';
    byKey.set(key, row.with(4, earlier === 'NULL' ? row[4] : String(Number(earlier) + (Number(row[4]) || 0))));
  }
  return [...byKey.values()];
}

/** Every table has the keys a, b and c, the partition column p and the value v. */
export function randomTables(dice) {
  const [first, second] = [dice.pick(KEY_TYPES), dice.pick(KEY_TYPES)];
  const usualTypes = { a: first, b: dice.chance(0.6) ? first : second, c: first };
  const group = {
    keys: dice.pick([['a'], ['a'], ['a', 'b']]),
    buckets: dice.pick([1, 2, 3, 5, 8]),
    replicas: dice.between(1, 3),
  };

  return dice.times(2, 4, (index) => {
    const name = `t${index}`;
    const groupName = dice.pick(['g', 'g', 'g', 'g', 'other', undefined]);
    const related = (type) => dice.pick(KEY_TYPES.filter(({ family }) => family === type.family));
    const types = {
      ...usualTypes,
      c: dice.chance(0.3) ? related(first) : first,
      ...(groupName ? {} : { a: related(first) }),
    };
    const layout = groupName
      ? group
      : { keys: dice.pick([['a'], ['c'], ['b', 'a'], []]), buckets: dice.between(1, 7), replicas: dice.between(1, 3) };
    const keys =
      types.a === types.b && layout.keys.length === 2 && dice.chance(0.2) ? layout.keys.toReversed() : layout.keys;
    const model = dice.pick(['DUPLICATE', 'DUPLICATE', 'AGGREGATE', keys.length > 0 ? 'UNIQUE' : 'DUPLICATE']);
    const columns = `a ${types.a.ddl}, b ${types.b.ddl}, c ${types.c.ddl}, p INT, v INT`;

    const orNull = (value) => (dice.chance(0.12) ? 'NULL' : value);
    const newRow = () =>
      [
        types.a.value(dice),
        types.b.value(dice),
        types.c.value(dice),
        String(dice.between(0, 3)),
        String(dice.between(-9, 30)),
      ].map(orNull);
    const loads = dice.times(dice.chance(0.08) ? 0 : 1, 3, () => dice.times(1, 8, newRow));
    const insert = (rows) =>
      rows.length === 0 ? [] : [`INSERT INTO ${name} VALUES ${rows.map((row) => `(${row.join(', ')})`).join(', ')}`];
    return {
      name,
      types,
      colo: [
        `CREATE TABLE ${name} (${columns}${model === 'AGGREGATE' ? ' SUM' : ''}) ${model} KEY(a, b, c, p) ${dice.pick(PARTITIONINGS)}
        DISTRIBUTED BY ${keys.length > 0 ? `HASH(${keys})` : 'RANDOM'} BUCKETS ${layout.buckets}
        PROPERTIES ("replication_num" = "${layout.replicas}", "colocate_with" = "${groupName ?? ''}")`,
        ...loads.flatMap(insert),
      ],
      duck: [
        `CREATE OR REPLACE TABLE ${name} (${columns})`,
        ...visibleRows(model, loads.flat()).flatMap((row) => insert([row])),
      ],
    };
  });
}

const LARGE_ROWS = 24_000;

/** Tables of the same columns whose buckets span several batches. Keys that repeat come in runs and get dictionaries. */
export function largeTables(dice, rowsPerKey) {
  const key = () => dice.between(0, LARGE_ROWS / rowsPerKey);
  const number = { ddl: 'BIGINT', family: 'number', value: () => String(key()) };
  const text = { ddl: 'VARCHAR(40)', family: 'text', value: () => `'key of some length ${key()}'` };
  const columns = 'a BIGINT, b VARCHAR(40), c BIGINT, p INT, v INT';
  const newRow = () => {
    const a = key();
    const row = [
      a,
      `'key of some length ${dice.chance(0.8) ? a : key()}'`,
      key(),
      dice.between(0, 3),
      dice.between(-9, 30),
    ];
    return row.map((cell) => (dice.chance(0.0005) ? 'NULL' : String(cell)));
  };
  return ['DUPLICATE', 'UNIQUE', 'AGGREGATE'].map((model, index) => {
    const name = `t${index}`;
    const loads = dice.times(2, 2, () => dice.times(LARGE_ROWS / 2, LARGE_ROWS / 2, newRow));
    loads.push(loads[0].slice(0, 500));
    const insert = (rows) => `INSERT INTO ${name} VALUES ${rows.map((row) => `(${row})`)}`;
    const ddl = `CREATE TABLE ${name} (${columns}${model === 'AGGREGATE' ? ' SUM' : ''}) ${model} KEY(a, b, c, p)
      DISTRIBUTED BY HASH(a) BUCKETS ${index === 2 ? 1 : 2} PROPERTIES ("colocate_with" = "${index === 2 ? '' : 'g'}")`;
    const duck = [`CREATE OR REPLACE TABLE ${name} (${columns})`, insert(visibleRows(model, loads.flat()))];
    return { name, types: { a: number, b: text, c: number }, colo: [ddl, ...loads.map(insert)], duck };
  });
}
