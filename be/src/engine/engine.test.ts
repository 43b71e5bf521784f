// The kernels against the functions' own definitions, and the structures built on them against plain JavaScript.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '#shared/collections';
import { UNITS } from '#shared/functions/dates';
import { findFunction } from '#shared/functions/registry';
import { literal } from '#shared/plan/expr';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DATETIME_MICROS,
  DOUBLE,
  decimalType,
  exactMax,
  exactMin,
  FLOAT,
  INT,
  STRING,
  sameType,
  TINYINT,
} from '#shared/types';
import { MAX_DAY, MIN_DAY, microsOfDays } from '#shared/values/calendar';
import { convertValue } from '#shared/values/convert';
import { compareValues, formatValue } from '#shared/values/format';
import {
  expectSameAsDefinition,
  inScope,
  memory,
  outcome,
  presentValues,
  rowsOf,
  TYPES,
  values,
} from '../../../tests/support/kernels.ts';
import { Batch } from './batch.ts';
import { Evaluator } from './evaluator.ts';
import { FUNCTION_KERNELS } from './function-kernels.ts';
import { KeyTable } from './key-table.ts';
import { NESTED_KERNELS } from './nested-functions.ts';
import { CodeMemo, oncePerRun } from './repeats.ts';
import { sortedRows } from './sorting.ts';
import { readValues, writeValues } from './values.ts';
import { CodedVector, Dictionary } from './vector.ts';

fc.configureGlobal({ seed: 1, numRuns: 300 });

const scalarKernels = [...FUNCTION_KERNELS.keys()].filter(
  (name) => !NESTED_KERNELS.some(([own]) => own === name) && !name.startsWith('json_'),
);

test.each([...scalarKernels, '$and', '$or', '$not', 'isnull', 'if', 'coalesce'])(
  '%s computes what its definition does',
  (name) => {
    const resolve = (types) => findFunction(name).resolve(types, []);
    // Result types rely on the arguments' types before their casts, so the values come from those.
    const asArguments = (types, row) =>
      row.map((value, index) =>
        value === null ? null : (convertValue(value, types[index], resolve(types).args[index]) ?? null),
      );
    const calls = fc
      .array(fc.constantFrom(...TYPES), { minLength: 1, maxLength: 3 })
      .filter((types) => resolve(types) && (types.length === 2 || !/^[<>=!]/.test(name)))
      .chain((types) =>
        fc.tuple(
          fc.constant(resolve(types)),
          rowsOf(types).map((rows) => rows.map((row) => asArguments(types, row))),
          fc.boolean(),
        ),
      );
    fc.assert(
      fc.property(calls, ([signature, rows, hasConstants]) => {
        const constants = hasConstants ? [...rows[0]] : [];
        delete constants[0];
        expectSameAsDefinition(name, signature, rows, constants);
      }),
      { numRuns: 100 },
    );
  },
);

const pieces = (all, maxLength) => fc.array(fc.constantFrom(...all), { maxLength }).map((parts) => parts.join(''));
const between = (min, max) => fc.integer({ min, max }).map(BigInt);
const words = pieces(['a', 'b', 'Z', ' ', '7', ',', '\n', '北', 'é', 'K', '\u212a', '🙂', 'ab,Ab ab,ab AB'], 9);
const needles = pieces(['a', 'b', ',', ' ', '北'], 2);
const shortDoubles = fc
  .tuple(fc.oneof(fc.integer({ min: -2000, max: 2000 }), fc.integer(), fc.maxSafeInteger()), fc.nat(17))
  .map(([digits, scale]) => Number(`${digits}e-${scale}`) + 0);
/** Days around the ends of months, and of the calendar. */
const edgeDays = fc.oneof(
  fc.integer({ min: 19_700, max: 19_850 }),
  fc.nat(450).map((days) => MIN_DAY + days),
  fc.nat(40).map((days) => MAX_DAY - days),
);
const edgeTimes = fc
  .tuple(edgeDays, fc.constantFrom(0n, 1n, 43_200_500_000n, 86_399_999_999n))
  .map(([days, time]) => microsOfDays(days) + time);
const MOMENTS = [
  [DATE, edgeDays],
  [DATETIME_MICROS, edgeTimes],
  [DATETIME_MICROS, presentValues(DATETIME_MICROS)],
];
const datePatterns = pieces([...'YymcdeHkisfTrMWpj%'].map((code) => `%${code}`).concat('-', '年', '%'), 4);
const atoms = fc.constantFrom(
  ...String.raw`a b . .* , 北 🙂 K \d \w \s [^a] [a-é] \pL \b \B ^ $ (?m:^) (?m:$) (?i:k) (?-s:.) (?:)`.split(' '),
);
const { regExps } = fc.letrec((tie) => ({
  regExps: fc.oneof(
    { maxDepth: 4 },
    atoms,
    fc.tuple(tie('regExps'), fc.constantFrom('', '', '|'), tie('regExps')).map((parts) => parts.join('')),
    fc
      .tuple(tie('regExps'), fc.constantFrom('', '*', '+', '?', '*?', '+?', '{1,2}'))
      .map(([inner, repeat]) => `(${inner})${repeat}`),
  ),
}));
const TEXTS = [[STRING, words]];
const kernelsLike = (pattern) => [...FUNCTION_KERNELS.keys()].filter((name) => pattern.test(name));

// Chance would seldom give the literals that these kernels ask for. Each case is the kinds of the column, then the literals.
test.each(
  [
    [
      ['floor', 'ceil', 'truncate', 'round', 'round_bankers'],
      [
        [DOUBLE, shortDoubles],
        [INT, between(-600, 600)],
        [decimalType(9, 3), between(-3000, 3000)],
      ],
      [INT, between(-3, 4)],
    ],
    [kernelsLike(/s_(add|sub)$/), MOMENTS, [BIGINT, between(-14, 14)]],
    [kernelsLike(/s_diff$/), [MOMENTS[1]], [DATETIME_MICROS, edgeTimes]],
    [kernelsLike(/_(floor|ceil)$/), MOMENTS, [INT, between(0, 7)]],
    [['date_trunc'], MOMENTS, [STRING, fc.constantFrom(...UNITS, 'MONTH')]],
    [['date_format'], MOMENTS, [STRING, datePatterns]],
    [
      ['from_unixtime'],
      [[BIGINT, fc.oneof(between(-9, 2e9), between(253_402_200_000, 253_402_400_000))]],
      [STRING, datePatterns],
    ],
    [['unix_timestamp'], MOMENTS],
    [
      ['str_to_date'],
      [
        [
          STRING,
          fc
            .tuple(
              fc.constantFrom('0000-02-29', '2023-02-29', '2024-02-29', '2024-12-31', '2024-1-2'),
              fc.constantFrom('', ' 23:59:58', ' 24:00:00'),
            )
            .map((parts) => parts.join('')),
        ],
      ],
      [STRING, fc.constantFrom('%Y-%m-%d', '%Y-%d-%m', '%Y-%m-%d %T', '%Y-%m-%d %s:%i:%H')],
    ],
    [
      ['lower', 'upper', 'reverse', 'trim', 'ltrim', 'rtrim', 'md5', 'char_length'],
      [...TEXTS, [STRING, fc.nat(200).map((length) => 'xY'.repeat(100).slice(0, length))]],
    ],
    [['substring'], TEXTS, [INT, between(-9, 9)], [INT, between(-1, 20)]],
    [['substring', 'left', 'right'], TEXTS, [INT, between(-9, 9)]],
    [['lpad', 'rpad'], TEXTS, [INT, between(-1, 40)], [STRING, needles]],
    [['instr', 'starts_with', 'ends_with'], TEXTS, [STRING, needles]],
    [['replace', 'concat_ws'], TEXTS, [STRING, needles], [STRING, words]],
    [['split_part', 'substring_index'], TEXTS, [STRING, needles], [INT, between(-1, 4)]],
    [['like'], TEXTS, [STRING, pieces(['%', '%', '_', '_', 'a', 'b', '北', '🙂'], 6)]],
    [kernelsLike(/hash|crc32/), TEXTS],
    [['regexp'], TEXTS, [STRING, regExps]],
    [['regexp_extract', 'regexp_extract_or_null'], TEXTS, [STRING, regExps], [BIGINT, between(0, 2)]],
    [
      ['regexp_replace', 'regexp_replace_one'],
      TEXTS,
      [STRING, regExps],
      [STRING, pieces(['-', '北', '\\0', '\\1', '\\'], 2)],
    ],
  ].map(([names, columns, ...literals]) => ({ names, first: names[0], columns, literals })),
)('$first and its kin compute what their definitions do on everyday arguments', ({ names, columns, literals }) => {
  const calls = fc.constantFrom(...columns).chain(([type, cells]) =>
    fc.record({
      name: fc.constantFrom(...names),
      types: fc.constant([type, ...literals.map(([own]) => own)]),
      rows: fc.array(fc.tuple(fc.option(cells, { freq: 9 })), { minLength: 1, maxLength: 3 }),
      given: fc.tuple(...literals.map(([, own]) => own)),
      timeZone: fc.constantFrom('UTC', '+08:00', '-03:30', 'Europe/Paris'),
    }),
  );
  fc.assert(
    fc.property(calls, ({ name, types, rows, given, timeZone }) => {
      const resolved = findFunction(name).resolve(types, [undefined, ...given]);
      const cast = rows.map(([value]) => [value === null ? null : convertValue(value, types[0], resolved.args[0])]);
      const constants = Object.fromEntries(given.map((value, index) => [index + 1, value]));
      expectSameAsDefinition(name, { ...resolved, settings: { timeZone } }, cast, constants);
    }),
  );
});

test.each([STRING, INT, FLOAT, decimalType(9, 2), decimalType(38, 10)])(
  'doubles of few digits are cast to $kind as their definition says',
  (to) => {
    fc.assert(
      fc.property(fc.array(fc.tuple(shortDoubles), { minLength: 1, maxLength: 3 }), (rows) =>
        expectSameAsDefinition('$cast', { args: [DOUBLE], result: to }, rows),
      ),
    );
  },
);

test('results that are kept for repeated arguments are those of the definition, and take bounded memory', () => {
  const column = { kind: 'column', id: 0, name: 'c', type: INT };
  const call = { kind: 'call', name: 'repeat', args: [literal('ab', STRING), column], type: STRING };
  const bits = { kind: 'call', name: 'bitnot', args: [column], type: INT };
  const BATCH = 4096;
  inScope((scope, arena, budget) => {
    const evaluator = new Evaluator(scope);
    const check = (expr, numberOf, expectedOf) => {
      arena.reset();
      const numbers = range(BATCH).map((row) => (row % 7 === 0 ? null : numberOf(row)));
      const vector = writeValues(
        arena,
        INT,
        numbers.map((number) => (number === null ? null : BigInt(number))),
      );
      const results = readValues(memory, evaluator.evaluate(arena, expr, new Batch(BATCH, () => vector)), BATCH);
      expect(results.every((result, row) => result === (numbers[row] === null ? null : expectedOf(numbers[row])))).toBe(
        true,
      );
    };
    for (const most of [5, 40, 20])
      check(
        call,
        (row) => row % most,
        (count) => 'ab'.repeat(count),
      );
    for (const batch of range(150))
      check(
        bits,
        (row) => (batch * BATCH + row) >> 2,
        (number) => BigInt(~number),
      );
    expect(budget.usedBytes).toBeLessThan(3 * 2 ** 20);
  });
});

test('integers at the ends of their types are written in full', () => {
  for (const type of [TINYINT, INT, BIGINT]) {
    const rows = [exactMin(type), exactMax(type), 0n, -1n, null].map((value) => [value]);
    expectSameAsDefinition('$cast', { args: [type], result: STRING }, rows);
  }
});

test.each(TYPES)('casts from $kind compute what their definition does', (from) => {
  for (const to of TYPES.filter((type) => !sameType(type, from))) {
    fc.assert(
      fc.property(rowsOf([from]), (rows) => expectSameAsDefinition('$cast', { args: [from], result: to }, rows)),
      { numRuns: 40 },
    );
  }
});

test.each(TYPES)('text is parsed as $kind exactly as its definition says', (to) => {
  const printed = fc
    .constantFrom(to, to, ...TYPES)
    .chain((type) => presentValues(type).map((value) => formatValue(value, type)));
  const edited = fc
    .tuple(printed, fc.nat(30), fc.constantFrom('', '0', '9', '.', '-', ' ', 'e', ':'))
    .map(([all, at, piece]) => all.slice(0, at) + piece + all.slice(at + 1));
  const texts = fc.array(
    fc
      .oneof(printed, edited, fc.constantFrom('true', 'false', 'falsy', '-', '.', '2023-02-29'))
      .filter((all) => all.isWellFormed()),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(texts, fc.constantFrom('$try_cast', '$cast'), fc.boolean(), (all, name, isStrictCast) =>
      expectSameAsDefinition(
        name,
        { args: [STRING], result: to, settings: { isStrictCast } },
        all.map((one) => [one]),
      ),
    ),
  );
});

test('sorting is stable and orders every type, NULLs and directions', () => {
  const keys = fc.array(
    fc.record({ type: fc.constantFrom(...TYPES), descending: fc.boolean(), nullsFirst: fc.boolean() }),
    { minLength: 1, maxLength: 3 },
  );
  fc.assert(
    fc.property(
      keys.chain((all) =>
        fc.tuple(
          fc.constant(all),
          rowsOf(
            all.map(({ type }) => type),
            200,
          ),
        ),
      ),
      ([all, rows]) => {
        const order = inScope((scope, arena) => {
          const sortKeys = all.map((key, index) => ({
            ...key,
            vector: writeValues(
              arena,
              key.type,
              rows.map((row) => row[index]),
            ),
          }));
          const sorted = sortedRows(scope, arena, sortKeys, rows.length);
          return [...memory.ints(sorted.rows, rows.length)];
        });
        const byKey = (a, b, { descending, nullsFirst }) =>
          compareValues(a, b) * ((a === null || b === null ? !nullsFirst : descending) ? -1 : 1);
        expect(order).toEqual(
          range(rows.length).sort((a, b) =>
            all.reduce((result, key, index) => result || byKey(rows[a][index], rows[b][index], key), 0),
          ),
        );
      },
    ),
    { numRuns: 150 },
  );
});

test('a key table tells apart keys whose hashes collide', () => {
  // Among 400,000 keys, some 18 pairs share a 32-bit hash.
  const count = 400_000;
  inScope((scope, arena) => {
    const table = new KeyTable(scope, [STRING]);
    const keys = [
      writeValues(
        arena,
        STRING,
        range(count).map((n) => `a long key, number ${n}`),
      ),
    ];
    const others = [
      writeValues(
        arena,
        STRING,
        range(count).map((n) => `another key, number ${n}`),
      ),
    ];
    const idsAt = (pointer) => memory.ints(pointer, count).slice();
    const added = idsAt(table.add(arena, keys, count));
    expect([table.size, new Set(added).size]).toEqual([count, count]);
    expect(added.some((id, row) => id !== row)).toBe(true);
    expect(idsAt(table.find(arena, keys, count)).every((id, row) => id === added[row])).toBe(true);
    expect(new Set(idsAt(table.find(arena, others, count)))).toEqual(new Set([-1]));
  });
});

test.each([
  ['a counter with gaps', true, (n) => n * 100n],
  ['ids over all 64 bits', true, (n) => BigInt.asIntN(64, n * 0x5851f42d4c957f2dn)],
  ['a counter and one far id', false, (n) => (n === 7n ? 2n ** 60n : n)],
  ['ids that repeat', false, (n) => (n / 6n) * 1000n],
])('a large key table of %s keeps its slots in order: %s', (_, isOrdered, keyOf) => {
  const count = 300_000;
  inScope((scope, arena) => {
    const keys = range(count).map((n) => keyOf(BigInt(n)));
    expect(new KeyTable(scope, [BIGINT]).prepareFor([writeValues(arena, BIGINT, keys)], count)).toBe(isOrdered);
  });
});

test.each([INT, BIGINT])('a key table finds dense keys of $kind by their value', (type) => {
  const near = (base) =>
    fc.array(fc.option(between(0, 200).map((step) => base + step)), { minLength: 1, maxLength: 40 });
  const cases = fc.constantFrom(exactMin(type), -100n, exactMax(type) - 200n).chain((base) =>
    fc.tuple(
      near(base).map((keys) => [base + 100n, ...keys]),
      near(base),
    ),
  );
  fc.assert(
    fc.property(cases, ([keys, others]) =>
      inScope((scope, arena) => {
        const [table, added] = [new KeyTable(scope, [type]), [writeValues(arena, type, keys)]];
        table.prepareFor(added, keys.length);
        expect(table.dense).toBeDefined();
        table.add(arena, added, keys.length);
        const sought = [...keys, ...others, exactMin(type), exactMax(type)];
        const ids = table.find(arena, [writeValues(arena, type, sought)], sought.length);
        expect([...memory.ints(ids, sought.length)]).toEqual(sought.map((key) => [...new Set(keys)].indexOf(key)));
      }),
    ),
  );
});

test.each([INT, BIGINT])('comparisons of $kind are right in every position of a batch', (type) => {
  fc.assert(
    fc.property(fc.constantFrom('=', '!=', '<', '<=', '>', '>='), rowsOf([type, type], 40), (name, rows) => {
      const signature = { args: [type, type], result: BOOLEAN };
      expectSameAsDefinition(name, signature, [...rows, [rows[0][0], rows[0][0]]]);
      expectSameAsDefinition(name, signature, rows, { 1: rows[0][0] });
    }),
  );
});

/** The ids must be equal exactly where the rows are. */
function expectNumbering(pointer, rows) {
  const ids = [...memory.ints(pointer, rows.length)];
  const texts = rows.map((row) => row.map((value) => `${typeof value} ${value}`).join('|'));
  expect(ids.map((id) => ids.indexOf(id))).toEqual(texts.map((one) => texts.indexOf(one)));
}

test('runs of equal keys are numbered once each', () => {
  const cases = fc
    .array(fc.constantFrom(...TYPES), { minLength: 1, maxLength: 2 })
    .chain((types) =>
      fc.tuple(fc.constant(types), rowsOf(types, 8), fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 9 })),
    );
  let shortened = 0;
  fc.assert(
    fc.property(cases, ([types, distinct, lengths]) => {
      const rows = range(200).flatMap((run) =>
        Array(lengths[run % lengths.length]).fill(distinct[run % distinct.length]),
      );
      inScope((scope, arena) => {
        const table = new KeyTable(scope, types);
        const keys = types.map((type, index) =>
          writeValues(
            arena,
            type,
            rows.map((row) => row[index]),
          ),
        );
        const ids = oncePerRun(arena, keys, rows.length, (some, count) => {
          shortened += Number(count < rows.length);
          return table.add(arena, some, count, arena.filled(count, 0));
        });
        expectNumbering(ids, rows);
      });
    }),
    { numRuns: 100 },
  );
  expect(shortened).toBeGreaterThan(40);
});

test('a table of small integers tells them from large ones and NULL with the same hash', () => {
  inScope((scope, arena) => {
    const table = new KeyTable(scope, [BIGINT]);
    const vector = (numbers) => [writeValues(arena, BIGINT, numbers)];
    const wordOf = (value) => {
      const [{ lane, values, nulls }] = vector([value]);
      const words = arena.allocate(4);
      arena.kernels.foldColumn(lane, values, nulls, 1, words);
      return BigInt(memory.ints(words, 1)[0]);
    };
    const odd = [2n ** 40n + 5n, null];
    const twins = odd.map(wordOf);
    const idsOf = (pointer) => [...memory.ints(pointer, 2)];
    expect(idsOf(table.add(arena, vector(twins), 2))).toEqual([0, 1]);
    expect(idsOf(table.find(arena, vector(odd), 2))).toEqual([-1, -1]);

    const other = new KeyTable(scope, [BIGINT]);
    other.add(arena, vector(odd), 2);
    expect(idsOf(other.find(arena, vector(twins), 2))).toEqual([-1, -1]);
    expect(idsOf(other.add(arena, vector(twins), 2))).toEqual([2, 3]);
  });
});

function coded(arena, entries, codes) {
  const dictionary = new Dictionary(arena, writeValues(arena, STRING, entries), entries.length);
  const { nulls } = writeValues(
    arena,
    STRING,
    codes.map((code) => entries[code]),
  );
  return new CodedVector(arena, STRING, { dictionary, codes: arena.copyInInts(codes) }, nulls, codes.length);
}

test('coded text groups like plain text, across dictionaries', () => {
  const dictionaries = fc.uniqueArray(values(STRING), { minLength: 1, maxLength: 5 });
  const batches = fc.array(
    fc.tuple(dictionaries, dictionaries, fc.array(fc.nat(99), { minLength: 1, maxLength: 30 })),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(batches, (all) =>
      inScope((scope, arena) => {
        const [table, memo] = [new KeyTable(scope, [STRING, STRING]), new CodeMemo(scope)];
        for (const [first, second, picks] of all) {
          const keys = [first, second].map((entries) =>
            coded(
              arena,
              entries,
              picks.map((pick) => pick % entries.length),
            ),
          );
          const ids = memo.oncePerCode(arena, keys, picks.length, (some, count) => table.add(arena, some, count));
          const plain = keys.map((key) => writeValues(arena, STRING, readValues(memory, key, picks.length)));
          const found = table.find(arena, plain, picks.length);
          expect([...memory.ints(ids, picks.length)]).toEqual([...memory.ints(found, picks.length)]);
        }
      }),
    ),
    { numRuns: 100 },
  );
});

test('a dictionary entry that no row has cannot fail an expression', () => {
  const column = { kind: 'column', id: 0, name: 'c', type: STRING };
  const number = { kind: 'call', name: '$try_cast', args: [column], type: BIGINT };
  const square = { kind: 'call', name: '*', args: [number, number], type: BIGINT };
  const squares = (codes) =>
    inScope((scope, arena) => {
      const batch = new Batch(codes.length, () => coded(arena, ['3', null, '9000000000'], codes));
      return outcome(() => readValues(memory, new Evaluator(scope).evaluate(arena, square, batch), codes.length));
    });
  expect(squares([0, 1, 0])).toEqual([9n, null, 9n]);
  expect(squares([0, 2])).toBe('error: outOfRange');
});
