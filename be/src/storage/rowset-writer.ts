/** Sorts buffered rows and encodes them as a rowset file. */
import { encodeSchemaHeader } from '#shared/arrow/messages';
import { sumOf } from '#shared/collections';
import type { TableSink } from '#shared/plan/load';
import { requireLibrary } from '#shared/require-library';
import {
  INT,
  integerBits,
  isExact,
  isText,
  Lane,
  laneOf,
  SMALLINT,
  type SqlType,
  TINYINT,
  type Value,
} from '#shared/types';
import { type EncodedBatch, encodeBatch } from '../engine/arrow-codec.ts';
import type { ColumnStore } from '../engine/column-store.ts';
import { codeColumn } from '../engine/dictionary-coding.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { ascending, lastOfEachKey, reverseEachKey, sortedRows } from '../engine/sorting.ts';
import { boundsOf } from '../engine/values.ts';
import { chunksOf, gather, gatherValues, type Selection, type Vector, vectorOf } from '../engine/vector.ts';
import { arrowField, HIDDEN_KEY, ID_KEY, MAGIC, toZoneValue, ZONES_KEY, type Zone } from './rowset-format.ts';

const { MetadataVersion }: typeof import('apache-arrow/enum') = requireLibrary('apache-arrow/enum');
const { FileBlock, Footer }: typeof import('apache-arrow/ipc/metadata/file') = requireLibrary(
  'apache-arrow/ipc/metadata/file',
);
const { Schema }: typeof import('apache-arrow/schema') = requireLibrary('apache-arrow/schema');
type FileBlock = InstanceType<typeof FileBlock>;
type Schema = InstanceType<typeof Schema>;

const MAX_DICTIONARY_ENTRIES = 32_767;
const MAX_ZONE_TEXT_LENGTH = 64;
const END_OF_STREAM = Uint8Array.of(255, 255, 255, 255, 0, 0, 0, 0);

interface Dictionary {
  readonly entries: ColumnStore;
  readonly codes: Vector;
}

/** Undefined as soon as more than half of the values so far are distinct. */
function tryDictionary(scope: Scope, scratch: Arena, vector: Vector, count: number): Dictionary | undefined {
  if (!isText(vector.type)) return undefined;
  const coded = codeColumn(scope, scratch, vector, count, (rows) => Math.min(MAX_DICTIONARY_ENTRIES, rows / 2));
  if (!coded) return undefined;
  const { entries, codes } = coded;
  return { entries, codes: vectorOf(entries.count <= 127 ? TINYINT : SMALLINT, codes, vector.nulls) };
}

/** Reading is mostly copying, so integers take no more bytes than the file's largest needs. */
function narrowestType(arena: Arena, vector: Vector, count: number): SqlType {
  const { type, lane } = vector;
  if (!isExact(type) || (lane !== Lane.int32 && lane !== Lane.int64)) return type;
  const { min, max } = boundsOf(arena, vector, count);
  const fits = (value: Value, bits: number): boolean => value === null || BigInt.asIntN(bits, BigInt(value)) === value;
  return (
    [TINYINT, SMALLINT, INT].find((narrow) => fits(min, integerBits(narrow)) && fits(max, integerBits(narrow))) ?? type
  );
}

function gatherAs(arena: Arena, type: SqlType, vector: Vector, selection: Selection): Vector {
  if (laneOf(type) === vector.lane) return { ...gather(arena, vector, selection), type };
  const values = arena.allocate(selection.count * 4);
  arena.kernels.gatherIntegers(8, vector.values, selection.rows, selection.count, Lane.int32, values);
  return vectorOf(type, values, vector.nulls && gatherValues(arena, 1, vector.nulls, selection));
}

function zoneOf(arena: Arena, vector: Vector, count: number): Zone {
  const { min, max } = boundsOf(arena, vector, count);
  if (min === null || max === null) return [];
  return String(min).length + String(max).length > 2 * MAX_ZONE_TEXT_LENGTH
    ? null
    : [toZoneValue(min), toZoneValue(max)];
}

function assemble(schema: Schema, dictionaries: readonly EncodedBatch[], blocks: readonly EncodedBatch[]): Uint8Array {
  const parts = [MAGIC, new Uint8Array(2), encodeSchemaHeader(schema)];
  let offset = sumOf(parts, (part) => part.length);
  const place = ({ bytes, headerBytes }: EncodedBatch): FileBlock => {
    parts.push(bytes);
    offset += bytes.length;
    return new FileBlock(headerBytes, bytes.length - headerBytes, offset - bytes.length);
  };
  const dictionaryBlocks = dictionaries.map(place);
  const footer = Footer.encode(new Footer(schema, MetadataVersion.V5, blocks.map(place), dictionaryBlocks));
  parts.push(END_OF_STREAM, footer, new Uint8Array(Int32Array.of(footer.length).buffer), MAGIC);

  // Not Buffer.concat: a small result would share a pool and could not be transferred.
  const file = Buffer.allocUnsafeSlow(sumOf(parts, (part) => part.length));
  offset = 0;
  for (const part of parts) {
    file.set(part, offset);
    offset += part.length;
  }
  return file;
}

export function encodeRowset(
  scope: Scope,
  store: ColumnStore,
  table: Pick<TableSink, 'columns' | 'keyCount' | 'keepsLastPerKey' | 'storesLatestFirst' | 'sequenceColumn'>,
): { bytes: Uint8Array; rows: number } {
  const [arena, scratch] = [new Arena(scope), new Arena(scope)];
  const vectors = store.vectors();
  const keys = vectors.slice(0, table.keyCount);
  const sequence = table.sequenceColumn === undefined ? [] : [vectors[table.sequenceColumn]!];
  let order = sortedRows(scope, arena, [...keys, ...sequence].map(ascending), store.count);
  // The sort is stable, so of rows that tie the latest is last.
  if (table.keepsLastPerKey) order = lastOfEachKey(arena, keys, order);
  if (table.storesLatestFirst) reverseEachKey(arena, keys, order);

  const dictionaries = vectors.map((vector) => tryDictionary(scope, scratch, vector, store.count));
  const storedTypes = vectors.map(
    (vector, index) => dictionaries[index]?.codes.type ?? narrowestType(scratch, vector, store.count),
  );
  const zones: Zone[][] = [];
  const blocks = [...chunksOf(order)].map((rows) => {
    scratch.reset();
    const stored = vectors.map((vector, index) =>
      gatherAs(scratch, storedTypes[index]!, dictionaries[index]?.codes ?? vector, rows),
    );
    zones.push(
      vectors.map((vector, index) => {
        // Text in other than the first column is in no order, and its range would rule out nothing.
        if (vector.lane === Lane.text)
          return index === 0 && isText(vector.type) ? zoneOf(scratch, gather(scratch, vector, rows), rows.count) : null;
        return zoneOf(scratch, stored[index]!, rows.count);
      }),
    );
    return encodeBatch(scratch, stored, rows.count);
  });

  const fields = table.columns.map(({ name, type }, index) => arrowField(name, type, index, storedTypes[index]!));
  for (const [index, { id, isHidden }] of table.columns.entries())
    fields[index]!.metadata.set(isHidden ? HIDDEN_KEY : ID_KEY, isHidden ? '' : String(id));
  const dictionaryBatches = dictionaries.flatMap((dictionary, index) =>
    dictionary
      ? [encodeBatch(scratch, dictionary.entries.vectors(), dictionary.entries.count, { dictionaryId: index })]
      : [],
  );
  const schema = new Schema(fields, new Map([[ZONES_KEY, JSON.stringify(zones)]]));
  return { bytes: assemble(schema, dictionaryBatches, blocks), rows: order.count };
}
