import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CsvScanner } from './csv-scanner.ts';
import { JsonKeys, JsonScanner } from './json-scanner.ts';

const SETTINGS = { seed: 4, numRuns: 300 };
const text = fc.string({ unit: fc.constantFrom(...'a,"\n\r\\ {}[]:é😀'), maxLength: 6 });
const cuts = fc.array(fc.nat(200), { maxLength: 30 });

function scanInPieces(scanner, whole, positions) {
  const bounds = [0, ...positions.toSorted((a, b) => a - b), Number.POSITIVE_INFINITY];
  const pieces = bounds.slice(1).map((end, index) => whole.slice(bounds[index], end));
  return [...pieces, null].flatMap((piece) => scanner.scan(piece));
}

test('CSV gives the rows that were written, wherever it is cut', () => {
  const field = (cell) => (cell === null ? '\\N' : /^[aé]*$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
  const rows = fc.array(fc.tuple(fc.constant('a'), fc.option(text), text));
  const property = fc.property(rows, fc.constantFrom('\n', '\r\n', '\r'), cuts, (written, lineEnd, positions) => {
    const csv = written.map((cells) => cells.map(field).join(',')).join(lineEnd);
    const scanner = () => new CsvScanner('f', { separator: ',', quote: '"', trim: 'none' });
    const read = scanInPieces(scanner(), csv, positions);
    expect(read.map((row) => row.cells)).toEqual(written);
    expect(read).toEqual(scanInPieces(scanner(), csv, []));
  });
  fc.assert(property, SETTINGS);
});

test('JSON gives the rows that were written, wherever it is cut', () => {
  const rows = fc.array(fc.tuple(fc.option(text), fc.bigInt(), fc.array(text, { maxLength: 2 })));
  const property = fc.property(
    rows,
    fc.constantFrom('lines', 'array', 'sequence'),
    cuts,
    (written, shape, positions) => {
      const objects = written.map(([a, b, c]) => `{"a": ${JSON.stringify(a)},"b":${b} ,"c":${JSON.stringify(c)}}`);
      const json = shape === 'array' ? `[${objects.join(',\r\n')}]` : objects.join('\r\n');
      expect(scanInPieces(new JsonScanner('f', shape, new JsonKeys()), json, positions)).toEqual(
        written.map(([a, b, c], index) => ({
          line: index + 1,
          cells: [a, { text: String(b) }, { text: JSON.stringify(c) }],
        })),
      );
    },
  );
  fc.assert(property, SETTINGS);
});

test('an escape character protects a quote and itself', () => {
  const scanner = new CsvScanner('f', { separator: ',', quote: '"', escape: '\\', trim: 'none' });
  expect(scanInPieces(scanner, String.raw`"a\"b\\","c\d"`, [3])[0].cells).toEqual(['a"b\\', 'c\\d']);
});

test('a record of several megabytes is read whole, and so are those after it', () => {
  const long = 'x'.repeat(5_000_000);
  const positions = Array.from({ length: 80 }, (_, index) => index * 65_536);
  const csv = new CsvScanner('f', { separator: ',', quote: '"', trim: 'none' });
  const json = new JsonScanner('f', 'lines', new JsonKeys());
  for (const rows of [
    scanInPieces(csv, `"${long}"\nend`, positions),
    scanInPieces(json, `{"a": "${long}"}\n{"a": "end"}`, positions),
  ])
    expect(rows.map(({ line, cells }) => `${line}: ${cells[0].length}`)).toEqual(['1: 5000000', '2: 3']);
});
