/** Turns the typed columns of a Parquet or Arrow file into batches of text, which the sink converts like any other. */
import { open } from 'node:fs/promises';
import { range } from '#shared/collections';
import { ColoError, messageOf, refused } from '#shared/errors';
import { NOT_UTF8, NOT_UTF8_CAUSE, withoutNanoseconds } from '#shared/files/cell-text';
import {
  type ColumnarFormat,
  columnarReader,
  type FileColumn,
  type FilePart,
  foreignTypeError,
  type PartOptions,
} from '#shared/files/columnar';
import { deleteSignError, hiddenColumnError, isDeleteSign, keepsRow } from '#shared/files/hidden-columns';
import type { LoadNode } from '#shared/plan/nodes';
import { INT, STRING } from '#shared/types';
import { Batch } from '../engine/batch.ts';
import { writeValues } from '../engine/values.ts';
import { selectFlagged, vectorOf } from '../engine/vector.ts';
import type { Batches, Operation } from '../exec/context.ts';
import { strayHiddenNames } from './hidden-fields.ts';
import { batchRowsFor } from './record-reader.ts';

/** For each field, the file's column of that name in any letter case. */
function matchColumns<T extends FileColumn>(
  format: ColumnarFormat,
  names: readonly string[],
  columns: readonly T[],
): (T | undefined)[] {
  const matches = names.map((name) => {
    const [match, other] = columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
    if (other) throw refused(`The file has two columns for \`${name}\`: ${match!.name} and ${other.name}`);
    if (match?.foreignType) throw foreignTypeError(format, match);
    return match;
  });
  if (matches.some(Boolean)) return matches;
  const found = columns.map((column) => column.name).join(', ');
  throw refused(`The file has none of the columns ${names.join(', ')}; it has ${found}`);
}

/** The file's delete sign, if it has one that is no field of the load. Any other hidden column is refused. */
function strayDeleteSign<T extends FileColumn>(names: readonly string[], columns: readonly T[]): T | undefined {
  const hidden = strayHiddenNames(
    columns.map((column) => column.name),
    names,
  );
  const other = hidden.find((name) => !isDeleteSign(name));
  if (other) throw hiddenColumnError(other, 'the file');
  return columns.find((column) => hidden.includes(column.name));
}

/** The line number of a row is its position in the file, from 1. A part may have a delete sign after its fields. */
async function* toBatches(node: LoadNode, { context, arena }: Operation, parts: AsyncIterable<FilePart>): Batches {
  const { output, missing } = node;
  const log = context.badRows;
  const batchRows = batchRowsFor(missing.length);
  let firstLine = 1;
  for await (const { rowCount, picked, columns } of parts) {
    const readSign = columns[missing.length];
    for (let row = 0; readSign && row < rowCount; row++) {
      const sign = readSign(row);
      if (sign === NOT_UTF8 || !keepsRow(sign)) throw deleteSignError(`line ${firstLine + row}`);
    }
    for (let start = 0; start < rowCount; start += batchRows) {
      await context.checkpoint();
      arena.reset();
      const rows = range(Math.min(batchRows, rowCount - start));
      const isBad = new Uint8Array(rows.length);
      const fields = columns.slice(0, missing.length).map((read, field) => {
        const isTimestamp = picked[field]?.type.kind === 'datetime';
        const texts = rows.map((row) => {
          const cell = read ? read(start + row) : missing[field]!;
          if (cell !== NOT_UTF8) return isTimestamp && cell !== null ? withoutNanoseconds(cell) : cell;
          const column = output[field + 1]!.name;
          if (!isBad[row]) log.add(() => ({ line: firstLine + row, column, cause: NOT_UTF8_CAUSE }));
          isBad[row] = 1;
          return null;
        });
        return writeValues(arena, STRING, texts);
      });
      const vectors = [vectorOf(INT, arena.copyInInts(rows.map((row) => firstLine + row))), ...fields];
      const good = selectFlagged(arena, arena.copyIn(isBad), rows.length, 0);
      firstLine += rows.length;
      log.readRows += rows.length;
      yield Batch.of(rows.length, output, (index) => vectors[index]!).select(arena, good);
    }
  }
}

export async function* readColumnar(
  node: LoadNode,
  operation: Operation,
  format: ColumnarFormat,
  path: string,
): Batches {
  const names = node.output.slice(1).map((column) => column.name);
  const pick: PartOptions['pick'] = (columns) => [
    ...matchColumns(format, names, columns),
    node.hasNamedFields ? undefined : strayDeleteSign(names, columns),
  ];
  const reader = await columnarReader(format);
  const file = await open(path);
  try {
    yield* toBatches(node, operation, reader.readParts(file, { pick, needsEndMarker: true }));
  } catch (error) {
    if (error instanceof ColoError) throw error;
    throw refused(`The body cannot be read as ${format}: ${messageOf(error)}`);
  } finally {
    await file.close();
  }
}
