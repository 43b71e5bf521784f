// Rowset files, written and read back: whole blocks, and the rows that filters leave of them.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { tableFromIPC } from 'apache-arrow';
import { afterAll, expect, test } from 'vitest';
import { range, seededRandom } from '#shared/collections';
import { BIGINT, BOOLEAN, DATE, DOUBLE, decimalType, FLOAT, INT, LARGEINT, STRING, typeName } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { ColumnStore } from '../engine/column-store.ts';
import { Arena, Memory, Scope } from '../engine/memory.ts';
import { MemoryBudget } from '../engine/memory-budget.ts';
import { readValues, writeValues } from '../engine/values.ts';
import { rowsetPath } from './rowset-names.ts';
import { RowsetReader } from './rowset-reader.ts';
import { encodeRowset } from './rowset-writer.ts';
import { VerifiedFiles } from './verified-files.ts';

const ROWS = 8192 + 77;
const folder = { rowsetDir: mkdtempSync(join(tmpdir(), 'colo-rowsets-')), verifiedFiles: new VerifiedFiles().slots };
afterAll(() => rmSync(folder.rowsetDir, { recursive: true }));

const between = (min, max) => (row) => (row === 1 ? min : row === 2 ? max : min + (BigInt(row) % (max - min)));
const CASES = [
  [INT, 'Int8', between(-128n, 127n)],
  [INT, 'Int16', between(0n, 128n)],
  [INT, 'Int32', between(-32769n, 0n)],
  [BIGINT, 'Int8', between(-128n, 127n)],
  [BIGINT, 'Int16', between(-32768n, 32767n)],
  [BIGINT, 'Int32', between(-(2n ** 31n), 2n ** 31n - 1n)],
  [BIGINT, 'Int64', between(0n, 2n ** 31n)],
  [BIGINT, 'Int64', between(-(2n ** 63n), 0n)],
  [BIGINT, 'Int8', () => null],
  [decimalType(15, 2), 'Int16', between(-129n, 99n)],
  [decimalType(38, 2), 'Decimal[38e+2]', between(-5n, 5n)],
  [LARGEINT, 'FixedSizeBinary[16]', between(-5n, 2n ** 100n)],
  [DATE, 'Date32<DAY>', (row) => row - 50],
  [DOUBLE, 'Float64', (row) => row / 3],
  [FLOAT, 'Float32', (row) => row / 4],
  [BOOLEAN, 'Bool', (row) => row % 3 === 0],
  [STRING, 'Utf8', (row) => `${'北'.repeat(row % 7)}${row}`],
  [STRING, 'Dictionary<Int8, Utf8>', (row) => 'a'.repeat(row % 20)],
  [STRING, 'Dictionary<Int16, Utf8>', (row) => String(row % 300)],
].flatMap(([type, stored, valueAt]) =>
  [false, true].map((hasNulls) => [typeName(type), stored, hasNulls, type, valueAt]),
);

let tabletId = 0;

test.each(CASES)(
  '%s is stored as %s, and any rows of it read back (NULLs: %s)',
  (_, stored, hasNulls, type, valueAt) => {
    const scope = new Scope(new Memory(), new MemoryBudget(2 ** 30));
    const arena = new Arena(scope);
    const values = range(ROWS).map((row) => (hasNulls && row % 5 === 0 ? null : valueAt(row)));
    const store = new ColumnStore(scope, [INT, type]);
    store.append([writeValues(arena, INT, range(ROWS).map(BigInt)), writeValues(arena, type, values)], ROWS);
    const columns = [INT, type].map((own, id) => ({ id, name: `c${id}`, type: own }));
    const { bytes, rows } = encodeRowset(scope, store, { columns, keyCount: 1 });
    expect(String(tableFromIPC(bytes).schema.fields[1].type)).toBe(stored);

    writeFileSync(rowsetPath(folder.rowsetDir, ++tabletId, 'r'), bytes);
    const file = { id: 'r', rows, bytes: bytes.length, checksum: crc32(bytes) };
    const reader = new RowsetReader(scope, folder, tabletId, file, { types: [INT, type], stored: columns });
    const random = seededRandom(1);
    const selectionOf = (kept) => ({ rows: arena.copyInInts(kept), count: kept.length });
    const valuesOf = (batch) => readValues(scope.memory, batch.column(columns[1]), batch.count);
    for (const block of reader.blocks) {
      const count = block.layout.rows;
      const own = values.slice(block.firstRow, block.firstRow + count);
      const load = (into, _column, selection) => reader.read(into, block, 1, selection);
      const whole = () => new Batch(count, () => load(arena), load);
      expect(valuesOf(whole())).toEqual(own);
      for (const kept of [[], [0], [count - 1], [7, 8, 9], range(count).filter(() => random() < 0.2)]) {
        const select = () => whole().select(arena, selectionOf(kept));
        expect(valuesOf(select())).toEqual(kept.map((row) => own[row]));
        const odd = range(kept.length).filter((index) => index % 2 === 1);
        expect(valuesOf(select().select(arena, selectionOf(odd)))).toEqual(odd.map((index) => own[kept[index]]));
      }
    }
    reader.close();
  },
);
