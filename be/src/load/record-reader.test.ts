import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { INT, STRING } from '#shared/types';
import { Memory, Scope } from '../engine/memory.ts';
import { MemoryBudget } from '../engine/memory-budget.ts';
import { readValues } from '../engine/values.ts';
import { BadRowLog } from './bad-rows.ts';
import { csvScanner } from './csv-scanner.ts';
import { jsonScanner } from './json-scanner.ts';
import { RecordReader } from './record-reader.ts';

const NAMES = ['a', 'Bé', 'a_rather_long_name'];
const MISSING = [null, 'a default of some length', null];
const COLUMNS = ['line', ...NAMES].map((name, id) => ({ kind: 'column', id, name, type: id === 0 ? INT : STRING }));
const RUNS = { seed: 20_240_229, numRuns: 400 };
const memory = new Memory();

const json = (layout) => ({ kind: 'json', layout });
const csv = (separator = ',', delimiter = '\n', rest = {}) => ({
  kind: 'csv',
  columnSeparator: Buffer.from(separator),
  lineDelimiter: Buffer.from(delimiter),
  enclose: 34,
  escape: 92,
  trimDoubleQuotes: false,
  skipLines: 0,
  ...rest,
});

/** Feeds the body in chunks of the given sizes, over and over. */
function read(format, body, sizes = [Infinity]) {
  const bytes = Buffer.from(body);
  const scope = new Scope(memory, new MemoryBudget(2 ** 30));
  const log = new BadRowLog();
  const scanner = format.kind === 'csv' ? csvScanner(scope, format, NAMES) : jsonScanner(scope, format, NAMES, MISSING);
  const reader = new RecordReader(scope, COLUMNS, scanner, log);
  const [rows, lines] = [[], []];
  const feed = (chunk) => {
    for (const batch of reader.read(chunk)) {
      const [numbers, ...fields] = batch.columns(COLUMNS).map((vector) => readValues(memory, vector, batch.count));
      lines.push(...numbers.map(Number));
      rows.push(...numbers.map((_, row) => fields.map((values) => values[row])));
    }
  };
  try {
    for (let start = 0, turn = 0; start < bytes.length; start += sizes[turn++ % sizes.length])
      feed(bytes.subarray(start, start + sizes[turn % sizes.length]));
    feed(null);
    return { rows, lines, bad: log.listed.map(({ line, cause }) => `${line}: ${cause}`) };
  } catch (error) {
    if (error.kind === undefined) throw error;
    return { failure: error.message };
  } finally {
    scope.dispose();
  }
}

const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const textOf = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((chosen) => chosen.join(''));
const text = textOf([...'ab ,|"\\/\n\r\t\b\f\0{]Né中😀', 'a longer run of text'], 8);
const rows = fc.array(fc.tuple(...NAMES.map(() => fc.option(text))));
const escapeAll = (source) =>
  source.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

describe('wherever the body is cut', () => {
  test('CSV gives the rows that were written', () => {
    const separators = fc.constantFrom([',', '\n'], ['\t', '\r\n'], ['||', '|\n'], ['<-a long separator->', '\x02']);
    const field = (value) =>
      value === null
        ? '\\N'
        : /^[ab é]*$/.test(value)
          ? value
          : `"${value.replaceAll('\\', '\\\\').replaceAll('"', '""')}"`;
    const property = fc.property(
      rows,
      separators,
      fc.boolean(),
      sizes,
      (rows, [separator, delimiter], isEnded, sizes) => {
        const lines = [NAMES, ...rows].map((row) => row.map(field).join(separator));
        const body = `\ufeff${lines.join(delimiter)}${isEnded ? delimiter : ''}`;
        const format = csv(separator, delimiter, { skipLines: 1 });
        expect(read(format, body, sizes)).toEqual({ rows, bad: [], lines: read(format, body).lines });
      },
    );
    fc.assert(property, RUNS);
  });

  test.each(['lines', 'objects', 'array'])('JSON as %s gives the rows that were written', (layout) => {
    const property = fc.property(rows, fc.jsonValue(), fc.boolean(), sizes, (rows, other, isEscaped, sizes) => {
      const objects = rows.map(([a, b, c]) => ({ A_rather_LONG_name: c, other, a, bé: b }));
      const indent = layout === 'lines' ? 0 : 2;
      const written = (layout === 'array' ? [objects] : objects).map((value) => JSON.stringify(value, null, indent));
      const body = isEscaped ? escapeAll(written.join('\r\n')) : written.join('\n');
      expect(read(json(layout), body, sizes)).toEqual({ rows, bad: [], lines: read(json(layout), body).lines });
    });
    fc.assert(property, RUNS);
  });

  test.each([
    csv(),
    csv('||', '|\n', { skipLines: 2, trimDoubleQuotes: true }),
    json('lines'),
    json('objects'),
    json('array'),
  ])('garbage has one outcome (format %#)', (format) => {
    const pieces = [
      ...'{}[]",:|\\\n\r 1-e.\0',
      '{"a":',
      '[{"a":1}',
      '\\u',
      '\\ud83d',
      'null',
      'tru',
      '\\N',
      '\xff',
      '\xc3',
    ];
    const bodies = fc.oneof(
      fc.uint8Array({ maxLength: 200, size: 'max' }),
      textOf(pieces, 40).map((body) => Buffer.from(body, 'latin1')),
    );
    const property = fc.property(bodies, sizes, (body, sizes) => {
      expect(read(format, body, sizes)).toEqual(read(format, body));
    });
    fc.assert(property, { ...RUNS, numRuns: 1500 });
  });
});

describe('JSON', () => {
  test('a damaged value is taken exactly when JSON.parse takes it', () => {
    const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...'{}[]",:\\0-+e.u \t'));
    const property = fc.property(fc.json({ maxDepth: 3 }), damage, (value, [place, removed, inserted]) => {
      const at = place % value.length;
      const line = `{"other":${value.slice(0, at)}${inserted}${value.slice(at + removed)},"Bé":1}`;
      let isValid = true;
      try {
        JSON.parse(line);
      } catch {
        isValid = false;
      }
      expect(read(json('lines'), line).rows.length).toBe(Number(isValid));
    });
    fc.assert(property, { ...RUNS, numRuns: 4000 });
  });

  test('numbers keep their digits, nested values their text, and missing keys get their default', () => {
    const body =
      '{"a":12345678901234567890.10,"Bé":{"x": [1, "\\n}"]}} {"a":true,"a_rather_long_name":false}{"\\u0061":"\\/","Bé":null}';
    expect(read(json('objects'), body).rows).toEqual([
      ['12345678901234567890.10', '{"x": [1, "\\n}"]}', null],
      ['1', MISSING[1], '0'],
      ['/', null, null],
    ]);
  });

  test('a value may be nested to any depth', () => {
    const deep = `${'[{"k":'.repeat(100_000)}1${'}]'.repeat(100_000)}`;
    expect(read(json('lines'), `{"a":${deep}}`).rows[0][0] === deep).toBe(true);
  });

  test('by line, each faulty line is one bad row', () => {
    const lines = [
      '{"a":1',
      '{"a":01}',
      '{"a":1} x',
      '7',
      '[{"a":1}]',
      '{"z":1}',
      '{}',
      '{"a":1,"A":2}',
      '{"a":"\\ud83d"}',
      '',
      '{"a":2}',
    ];
    const causes = [
      /^1: .*cut short/,
      /^2: .*malformed/,
      /^3: .*malformed/,
      /^4: expected a JSON object/,
      /^5: .*strip_outer_array/,
      /^6: .*none of the keys/,
      /^7: .*none of the keys/,
      /^8: .*two keys/,
      /^9: .*surrogate/,
    ];
    expect(read(json('lines'), lines.join('\n'))).toEqual({
      rows: [['2', MISSING[1], null]],
      lines: [11],
      bad: causes.map((cause) => expect.stringMatching(cause)),
    });
  });

  test('an array fails wherever it is cut off', () => {
    const body = '[ {"a":"\\ud83d\\ude00", "Bé":[true]} , {"a":-1.5e3} ]';
    for (let length = 1; length < body.length; length++)
      expect(read(json('array'), body.slice(0, length)).failure).toMatch(/cut short/);
  });

  test.each([
    ['array', '[{"a":1},\n]', /line 2: expected a JSON object/],
    ['array', '[{"a":1}\n\n{"a":2}]', /line 3: .*malformed/],
    ['array', '{"a":1}', /expected a JSON array/],
    ['objects', '[{"a":1}]', /set strip_outer_array/],
    ['objects', '{"a":1,\n"Bé":NaN}', /line 2: .*malformed/],
  ])('as %s, %j fails', (layout, body, message) => {
    expect(read(json(layout), body).failure).toMatch(message);
  });
});

describe('CSV', () => {
  test('skipped lines include blank ones, but a header is the first line with text', () => {
    const expected = [['1', '2', '3']];
    expect(read(csv(',', '\n', { skipLines: 3 }), 'title\n\nx,y,z\n1,2,3\n').rows).toEqual(expected);
    expect(read(csv(',', '\n', { skipLines: 1, header: 'checked' }), '\nx,y,z\n1,2,3\n').rows).toEqual(expected);
  });

  test('line numbers count the line breaks inside quotes', () => {
    expect(read(csv(), '"x\ny",2,3\n\n1,2\n"1"x,2,3\n1,2,3')).toMatchObject({
      lines: [1, 6],
      bad: ['4: expected 3 columns separated by ",", found 2', '5: text follows a closing quote'],
    });
  });

  test.each([
    ['x,y,z\n1,2,3\n"1,2,3\n1,2,3\n', /line 3: a quoted field is never closed/],
    ['"x,y,z\n1,2,3\n', /line 1: a quoted field is never closed/],
    ['x,y,z\r1,2,3\r', /line_delimiter:\\r/],
    ['"Bé",a,a_rather_long_name\n1,2,3\n', /set columns:Bé,a,a_rather_long_name/],
    [Buffer.from('\ufeffx,y,z\n1,2,3', 'utf16le'), /UTF-16/],
  ])('a body that would lose or swap values fails (%#)', (body, message) => {
    expect(read(csv(',', '\n', { skipLines: 1, header: 'checked' }), body).failure).toMatch(message);
  });
});
