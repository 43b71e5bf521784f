// Calls of every registered function on extreme arguments.
import { AGGREGATE_NAMES } from '#compiler/bind/aggregates';
import { SESSION_FUNCTIONS } from '#compiler/bind/session-functions';
import { WINDOW_NAMES } from '#compiler/bind/windows';
import { AGGREGATE_FUNCTIONS, findAggregate } from '#shared/aggregates/registry';
import { range } from '#shared/collections';
import { SCALAR_FUNCTIONS } from '#shared/functions/registry';
import {
  arrayType,
  BIGINT,
  BOOLEAN,
  DATETIME,
  DOUBLE,
  decimalType,
  isFloating,
  isInteger,
  isTemporal,
  isText,
  mapType,
  STRING,
} from '#shared/types';

const VALUES = {
  text: [
    "repeat('a', 16777216)",
    "repeat(',', 16000000)",
    "repeat('🙂', 8000000)",
    "repeat('ΐ ', 8000000)",
    "repeat('9', 16000000)",
    "repeat('%a', 8000000)",
    "repeat('\\\\0', 1000000)",
    "repeat('%W%r', 16000)",
    "repeat('a', 400000)",
    "concat(repeat('a', 100000), 'b', repeat('a', 100000))",
    "concat('%', repeat('a_', 100000), 'b%')",
    "repeat('a{1000}', 1300)",
    "repeat('(a?){100}', 100)",
    "repeat('\\\\pL', 30000)",
    "concat(repeat('9', 1000), 'e999')",
    "'(a*){500}[bc]'",
    "'a*b|a'",
    "'a'",
    "','",
    "''",
  ],
  integer: [
    '0',
    '1',
    '-1',
    '400',
    '16777216',
    '2147483647',
    '-2147483648',
    '9223372036854775807',
    '-9223372036854775808',
  ],
  wide: [
    '170141183460469231731687303715884105727',
    '-170141183460469231731687303715884105727',
    `${'9'.repeat(38)}.`,
    `0.${'0'.repeat(37)}1`,
    `-${'9'.repeat(19)}.${'9'.repeat(19)}`,
  ],
  double: ['1.7976931348623157e308', '-1.7976931348623157e308', '5e-324', '0e0', 'cast(3.4e38 AS FLOAT)'],
  moment: ["DATE '0000-01-01'", "DATE '9999-12-31'", "TIMESTAMP '9999-12-31 23:59:59.999999'"],
  time: ['sec_to_time(-9999999)', 'sec_to_time(0.000001)'],
  other: ['TRUE', 'FALSE', 'NULL'],
};
const ALL_VALUES = Object.values(VALUES).flat();
const TYPES = [STRING, STRING, BIGINT, decimalType(38, 19), DOUBLE, DATETIME, BOOLEAN];
/** By the kind of their type. Each is given only where that kind is asked for. */
const COMPLEX_VALUES = {
  array: [
    'array_range(1000000)',
    "array_repeat(repeat('9', 4000), 4000)",
    'array_repeat(NULL, 1000000)',
    '[]',
    '[1e308, 1e308]',
  ],
  map: ["str_to_map(array_join(array_range(300000), ','))", "map(1, repeat('a', 16000000))", '{}'],
  json: [
    'to_json(array_range(280000))',
    "json_parse(concat(repeat('[', 100), repeat(']', 100)))",
    `'{"a": [1]}'`,
    "repeat('[', 16000000)",
  ],
  bitmap: ['bitmap_from_array(array_range(1000000))', "to_bitmap('18446744073709551615')", 'bitmap_empty()'],
  varbinary: ["to_binary(repeat('ff', 8000000))", "X''"],
  hll: ["hll_hash(repeat('a', 16000000))", 'hll_empty()'],
};
const NESTED_TYPES = [arrayType(BIGINT), arrayType(BIGINT), mapType(STRING, STRING), BIGINT];
const TYPE_NAMES =
  'BOOLEAN TINYINT BIGINT LARGEINT FLOAT DOUBLE DECIMAL(38,0) DECIMAL(38,38) DATE DATETIME(6) TIME CHAR(9) STRING';

function valueFor(dice, type, takesAnyType) {
  if (type.kind in COMPLEX_VALUES) return dice.pick(COMPLEX_VALUES[type.kind]);
  if (takesAnyType && dice.chance(0.1)) return dice.pick(ALL_VALUES);
  if (isText(type)) return dice.pick(VALUES.text);
  if (type.kind === 'time') return dice.pick(VALUES.time);
  if (isTemporal(type)) return dice.pick(VALUES.moment);
  if (isFloating(type)) return dice.pick(VALUES.double);
  if (type.kind === 'boolean') return dice.pick(VALUES.other);
  return dice.pick(isInteger(type) && type.kind !== 'largeint' ? VALUES.integer : VALUES.wide);
}

/** How SQL reaches the functions that it cannot call by name. */
const SYNTAX = {
  $in: ([a, ...list]) => `${a} IN (${list})`,
  like: ([a, b]) => `${a} LIKE ${b}`,
  regexp: ([a, b]) => `${a} REGEXP ${b}`,
  $and: (args) => args.join(' AND '),
  $or: (args) => args.join(' OR '),
  $not: ([a]) => `NOT ${a}`,
  $div: ([a, b]) => `${a} DIV ${b}`,
  $case: ([a, b = a, c = a]) => `CASE ${a} WHEN ${b} THEN ${c} ELSE ${a} END`,
  $number_key: ([a], dice) => `${a} < ${dice.pick(VALUES.wide)}`,
  $row_key: ([a, b = a]) => `(SELECT count(DISTINCT ${a}, ${b}) FROM extreme)`,
  $single_row: ([a]) => `(SELECT ${a} FROM one)`,
  $cast: ([a], dice) => `cast(${a} AS ${dice.pick(TYPE_NAMES.split(' '))})`,
  $exact_cast: ([a]) => `(SELECT sum(${a}) FROM extreme)`,
  $array_reverse: ([a]) => `reverse(${a})`,
  named_struct: ([a]) => `named_struct('a', ${a})`,
  struct_element: ([a]) => `struct_element(struct(${a}), 1)`,
  // An INSERT converts by it.
  $try_cast: ([a]) => a,
};

function argumentsFor(dice, entry) {
  for (const attempt of range(400)) {
    const types = dice.times(0, dice.chance(0.1) ? 12 : 4, () => dice.pick(attempt < 200 ? TYPES : NESTED_TYPES));
    const signature = entry.resolve(types, []);
    const isUsable = types.length > 0 ? signature?.args.every(Boolean) : signature && !(entry.names[0] in SYNTAX);
    if (!isUsable) continue;
    const takesAnyType = TYPES.every((type) =>
      entry.resolve(
        types.map(() => type),
        [],
      ),
    );
    return signature.args.map((type) => valueFor(dice, type, takesAnyType));
  }
  return [dice.pick(ALL_VALUES)];
}

function scalarCall(dice, entry, args) {
  const [name] = entry.names;
  if (name in SYNTAX) return SYNTAX[name](args, dice);
  if (name.startsWith('$')) throw new Error(`Add the SQL that reaches ${name}`);
  if (/^\w/.test(name)) return `${name}(${args})`;
  return `${args[0]} ${name} ${args[1]}`;
}

/** The same value in every row, as a column: shared by the rows, or for text now and then made anew for each. */
function asColumn(dice, value) {
  const isMadePerRow = value.startsWith('repeat') && dice.chance(0.3);
  return isMadePerRow ? value.replace(/\)$/, ' + k - k)') : `if(k >= 0, ${value}, NULL)`;
}

/** Chance would seldom find arguments that these take. */
const EVENT_ARGUMENTS = {
  retention: () => ['k > 1', 'k > 2'],
  window_funnel: (time) => ['9223372036854775807', "'default'", time, 'k >= 0', 'k < 0'],
  sequence_match: (time) => ["repeat('(?1).*', 150)", time, 'k % 60 = 0', 'k >= 0'],
  sequence_count: (time) => ["'(?1).*(?1)(?t>0)(?2)'", time, 'k >= 0', 'k < 0'],
};

const FRAMES = [
  '',
  'ROWS BETWEEN 2147483647 PRECEDING AND 2147483647 FOLLOWING',
  'ROWS BETWEEN 4000 PRECEDING AND 1 PRECEDING',
];

/** Statements over `extreme (k)`, which has a full batch of rows, `one (k)`, which has one, and the empty `sink (k, v)`. */
export function extremeStatements(dice) {
  const column = (value) => `(${asColumn(dice, value)})`;
  const anyColumn = () => column(dice.pick(ALL_VALUES));
  const consumed = (call, from = dice.pick(['extreme', 'one'])) =>
    `SELECT count(v) FROM (SELECT ${call} v FROM ${from}) t`;
  const scalars = SCALAR_FUNCTIONS.map((entry) => {
    const [name] = entry.names;
    const constant = scalarCall(
      dice,
      entry,
      argumentsFor(dice, entry).map((value) => `(${value})`),
    );
    const overColumns = scalarCall(dice, entry, argumentsFor(dice, entry).map(column));
    const statements =
      name === '$try_cast'
        ? [`INSERT INTO sink VALUES (1, ${constant})`, `INSERT INTO sink SELECT k, ${overColumns} FROM extreme`]
        : [`SELECT (${constant}) IS NULL`, `SET @v = (${constant}) IS NULL`, consumed(overColumns)];
    // There are too many functions to run each in every way. A larger scale comes to the other ways.
    return { name, sql: dice.chance(0.5) ? statements.at(-1) : dice.pick(statements) };
  });
  const registered = AGGREGATE_FUNCTIONS.filter(({ names }) => AGGREGATE_NAMES.includes(names[0])).map((entry) => {
    const [name] = entry.names;
    const values =
      EVENT_ARGUMENTS[name]?.(`cast(${dice.pick(VALUES.moment)} AS DATETIME)`) ?? argumentsFor(dice, entry);
    const args = values.map((value, position) => (entry.constantArgs?.includes(position) ? value : column(value)));
    const use = dice.pick(['', '', `OVER (ORDER BY ${anyColumn()} ${dice.pick(FRAMES)})`]);
    const from = use ? 'extreme' : `extreme ${dice.pick(['', 'GROUP BY k', 'GROUP BY s'])}`;
    return { name, sql: consumed(`${name}(${dice.pick(['', 'DISTINCT '])}${args}) ${use}`, from) };
  });
  const aggregates = AGGREGATE_NAMES.filter((name) => !findAggregate(name)).flatMap((name) =>
    [
      `SELECT ${name}(${dice.pick(ALL_VALUES)}) IS NULL`,
      consumed(`${name}(${dice.pick(['', 'DISTINCT '])}${anyColumn()})`, `extreme ${dice.pick(['', 'GROUP BY k'])}`),
      consumed(`${name}(${anyColumn()}) OVER (ORDER BY ${anyColumn()} ${dice.pick(FRAMES)})`),
    ].map((sql) => ({ name, sql })),
  );
  const windows = WINDOW_NAMES.map((name) => {
    const count = dice.pick(VALUES.integer);
    const shift = [anyColumn(), count, anyColumn()];
    const args = {
      ntile: count,
      nth_value: [anyColumn(), count],
      lag: shift,
      lead: shift,
      first_value: anyColumn(),
      last_value: anyColumn(),
    }[name];
    return { name, sql: consumed(`${name}(${args ?? ''}) OVER (PARTITION BY ${anyColumn()} ORDER BY ${anyColumn()})`) };
  });
  const ofSession = [...SESSION_FUNCTIONS.keys()].map((name) => ({
    name,
    sql: `SELECT ${name}(${dice.pick(['', dice.pick(ALL_VALUES)])})`,
  }));
  return [...scalars, ...registered, ...aggregates, ...windows, ...ofSession];
}
