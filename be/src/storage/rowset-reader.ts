/**
 * Reads rowset files. Column buffers go straight from the operating system's page cache into the kernels' memory,
 * so Colo keeps no cache of data, only of each file's index.
 */
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { FileBlock } from 'apache-arrow/ipc/metadata/file';
import { LRUCache } from 'lru-cache';
import { type BatchLayout, decodeBatchHeader, type Region } from '#shared/arrow/messages';
import { getOrCreate } from '#shared/collections';
import { ColoError, messageOf, systemCodeOf } from '#shared/errors';
import type { RowsetFile } from '#shared/plan/load';
import type { StoredColumn } from '#shared/plan/nodes';
import type { ValueRange } from '#shared/plan/ranges';
import { requireLibrary } from '#shared/require-library';
import { SMALLINT, type SqlType, TINYINT, type Value } from '#shared/types';
import { decodeColumn } from '../engine/arrow-codec.ts';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import { CodedVector, Dictionary, type Vector } from '../engine/vector.ts';
import { fromZoneValue, HIDDEN_KEY, ID_KEY, MAGIC, typeOfShape, ZONES_KEY, type Zone } from './rowset-format.ts';
import { rowsetPath } from './rowset-names.ts';
import { VerifiedFiles } from './verified-files.ts';

const { Footer }: typeof import('apache-arrow/ipc/metadata/file') = requireLibrary('apache-arrow/ipc/metadata/file');
const { DataType }: typeof import('apache-arrow/type') = requireLibrary('apache-arrow/type');

export interface Block {
  readonly firstRow: number;
  readonly layout: BatchLayout;
  readonly ranges: readonly (ValueRange | undefined)[];
}

/** The columns of a table as it is now, whatever it had when a file was written. */
export interface ReadColumns {
  readonly types: readonly SqlType[];
  readonly stored: readonly StoredColumn[];
}

interface RowsetIndex {
  /** Their ranges are those of the columns that are read. */
  readonly blocks: readonly Block[];
  /** The field of each column that is read, or -1 if the column is newer than the file. */
  readonly fields: readonly number[];
  /** By field. */
  readonly dictionaries: ReadonlyMap<number, { readonly layout: BatchLayout; readonly codeType: SqlType }>;
  /** The position of each hidden column that the file has, by name. */
  readonly hidden: ReadonlyMap<string, number>;
}

/** Sized in columns of blocks, each some 400 bytes. */
const indexes = new LRUCache<string, RowsetIndex>({
  maxSize: 250_000,
  sizeCalculation: ({ blocks }) => 1 + blocks.length * (blocks[0]?.ranges.length ?? 0),
});

/** A thread tests one file at a time, through this one buffer. */
const checksumBuffer = Buffer.allocUnsafeSlow(256 * 1024);

function checksumOf(descriptor: number): number {
  let checksum = 0;
  for (let offset = 0; ; ) {
    const length = readSync(descriptor, checksumBuffer, 0, checksumBuffer.length, offset);
    if (length === 0) return checksum;
    checksum = crc32(checksumBuffer.subarray(0, length), checksum);
    offset += length;
  }
}

function rangeOf(zone: Zone, type: SqlType, nullCount: number): ValueRange | undefined {
  if (zone === null) return undefined;
  if (zone.length === 0) return { mayBeNull: true, isAllNull: true };
  return { min: fromZoneValue(zone[0], type), max: fromZoneValue(zone[1], type), mayBeNull: nullCount > 0 };
}

/** Reads only the footer and the batches' headers. */
function readIndex(descriptor: number, fileBytes: number, { types, stored }: ReadColumns): RowsetIndex {
  const bytesAt = (offset: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length);
    readSync(descriptor, bytes, 0, length, offset);
    return bytes;
  };
  const footerEnd = fileBytes - MAGIC.length - 4;
  const footerBytes = bytesAt(footerEnd, 4).readInt32LE();
  const footer = Footer.decode(bytesAt(footerEnd - footerBytes, footerBytes));
  const layoutOf = ({ offset, metaDataLength }: FileBlock, storedTypes: SqlType[]): BatchLayout =>
    decodeBatchHeader(bytesAt(offset, metaDataLength), storedTypes, offset);

  const dictionaries = new Map<number, { layout: BatchLayout; codeType: SqlType }>();
  footer.schema.fields.forEach(({ type }, position) => {
    if (!DataType.isDictionary(type)) return;
    const layout = layoutOf(footer.getDictionaryBatch(dictionaries.size)!, []);
    dictionaries.set(position, { layout, codeType: type.indices.bitWidth === 8 ? TINYINT : SMALLINT });
  });

  const zones = JSON.parse(footer.schema.metadata.get(ZONES_KEY)!) as Zone[][];
  const storedTypes = footer.schema.fields.map(({ type }) => typeOfShape(type));
  const fieldsById = new Map(
    footer.schema.fields.flatMap(({ metadata }, field) =>
      metadata.has(HIDDEN_KEY) ? [] : [[Number(metadata.get(ID_KEY) ?? field), field]],
    ),
  );
  const fields = stored.map(({ id }) => fieldsById.get(id) ?? -1);
  const hidden = new Map(
    footer.schema.fields.flatMap(({ name, metadata }, position) =>
      metadata.has(HIDDEN_KEY) ? [[name, position]] : [],
    ),
  );
  let rows = 0;
  const blocks = [...footer.recordBatches()].map((fileBlock, index) => {
    const layout = layoutOf(fileBlock, storedTypes);
    rows += layout.rows;
    const ranges = fields.map((field, position) =>
      field < 0 ? undefined : rangeOf(zones[index]![field]!, types[position]!, layout.columns[field]!.nullCount),
    );
    return { firstRow: rows - layout.rows, layout, ranges };
  });
  return { blocks, fields, dictionaries, hidden };
}

export interface RowsetFolder {
  readonly rowsetDir: string;
  /** The slots of the process's `VerifiedFiles`. */
  readonly verifiedFiles: BigUint64Array;
}

export class RowsetReader {
  readonly #scope: Scope;
  readonly #columns: ReadColumns;
  readonly #descriptor: number;
  readonly #index: RowsetIndex;
  readonly #dictionaries = new Map<number, Dictionary>();
  readonly #damaged: (cause: string) => ColoError;

  /** The checksum is tested when the process first opens the file, and again whenever the file has changed. */
  constructor(scope: Scope, folder: RowsetFolder, tabletId: number, rowset: RowsetFile, columns: ReadColumns) {
    this.#columns = columns;
    this.#damaged = (cause) =>
      new ColoError('badReplica', `Rowset ${rowset.id} of tablet ${tabletId} ${cause}`, {
        tabletId,
        rowsetId: rowset.id,
      });
    const path = rowsetPath(folder.rowsetDir, tabletId, rowset.id);
    try {
      this.#descriptor = openSync(path, 'r');
    } catch (error) {
      throw systemCodeOf(error) === 'ENOENT' ? this.#damaged('is missing') : error;
    }
    try {
      this.#index = this.#verifiedIndex(path, rowset, folder);
    } catch (error) {
      closeSync(this.#descriptor);
      throw error instanceof ColoError ? error : this.#damaged(`cannot be read: ${messageOf(error)}`);
    }
    this.#scope = scope.child();
  }

  get blocks(): readonly Block[] {
    return this.#index.blocks;
  }

  /** The vector is valid until `arena` is reset or the reader is closed. */
  read(arena: Arena, { layout }: Block, position: number): Vector {
    const [type, field] = [this.#columns.types[position]!, this.#index.fields[position]!];
    if (field < 0)
      return writeValues(arena, type, new Array<Value>(layout.rows).fill(this.#columns.stored[position]!.fill ?? null));
    const coded = this.#index.dictionaries.get(field);
    const stored = this.#decode(arena, coded?.codeType ?? type, layout, field);
    if (!coded) return stored;
    const dictionary = getOrCreate(this.#dictionaries, position, () => {
      const lasting = new Arena(this.#scope);
      return new Dictionary(lasting, this.#decode(lasting, type, coded.layout, 0), coded.layout.rows);
    });
    return new CodedVector(arena, type, { dictionary, codes: stored.values }, stored.nulls, layout.rows);
  }

  /** Undefined if the file does not store that hidden column. */
  readHidden(arena: Arena, { layout }: Block, name: string, type: SqlType): Vector | undefined {
    const position = this.#index.hidden.get(name);
    return position === undefined ? undefined : this.#decode(arena, type, layout, position);
  }

  close(): void {
    closeSync(this.#descriptor);
    this.#scope.dispose();
  }

  #verifiedIndex(path: string, rowset: RowsetFile, { verifiedFiles }: RowsetFolder): RowsetIndex {
    const { ino, ctimeNs, size } = fstatSync(this.#descriptor, { bigint: true });
    const version = `${path}:${ino}:${ctimeNs}:${size}`;
    const key = `${version}:${this.#columns.stored.map(({ id }) => id)}`;
    const cached = indexes.get(key);
    if (cached) return cached;
    new VerifiedFiles(verifiedFiles).once(version, () => {
      if (Number(size) !== rowset.bytes || checksumOf(this.#descriptor) !== rowset.checksum)
        throw this.#damaged('fails its checksum');
    });
    const index = readIndex(this.#descriptor, rowset.bytes, this.#columns);
    indexes.set(key, index);
    return index;
  }

  #decode(arena: Arena, type: SqlType, layout: BatchLayout, position: number): Vector {
    return decodeColumn(arena, type, layout.columns[position]!, layout.rows, ({ offset, length }: Region): Pointer => {
      const pointer = arena.allocate(length);
      if (readSync(this.#descriptor, arena.memory.slice(pointer, length), 0, length, offset) !== length)
        throw this.#damaged('is cut short');
      return pointer;
    });
  }
}
