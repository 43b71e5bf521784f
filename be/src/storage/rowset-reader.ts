/**
 * Reads rowset files. Column buffers go straight from the operating system's page cache into the kernels' memory,
 * so Colo keeps no cache of data, only of each file's index.
 */
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { FileBlock } from 'apache-arrow/ipc/metadata/file';
import { LRUCache } from 'lru-cache';
import { type BatchLayout, decodeBatchHeader } from '#shared/arrow/messages';
import { getOrCreate } from '#shared/collections';
import { ColoError, messageOf, systemCodeOf } from '#shared/errors';
import type { RowsetFile } from '#shared/plan/load';
import type { StoredColumn } from '#shared/plan/nodes';
import type { ValueRange } from '#shared/plan/ranges';
import { requireLibrary } from '#shared/require-library';
import { INT, type SqlType, type Value } from '#shared/types';
import type { Pointer } from '../engine/kernels.ts';
import { Arena, type Scope } from '../engine/memory.ts';
import { writeValues } from '../engine/values.ts';
import { CodedVector, Dictionary, type Selection, type Vector } from '../engine/vector.ts';
import {
  fixedWidthOf,
  fromZoneValue,
  HIDDEN_KEY,
  ID_KEY,
  MAGIC,
  typeOfShape,
  ZONES_KEY,
  type Zone,
} from './rowset-format.ts';
import { rowsetPath } from './rowset-names.ts';
import { type ByteSource, readColumn, readSelected } from './stored-column.ts';
import { VerifiedFiles } from './verified-files.ts';

const { Footer }: typeof import('apache-arrow/ipc/metadata/file') = requireLibrary('apache-arrow/ipc/metadata/file');
const { DataType }: typeof import('apache-arrow/type') = requireLibrary('apache-arrow/type');

export interface Block {
  readonly firstRow: number;
  readonly layout: BatchLayout;
  /** By field. */
  readonly zones: readonly Zone[];
  /** Those of the zones that have been asked for. */
  readonly ranges: (ValueRange | undefined)[];
}

/** The columns of a table as it is now, whatever it had when a file was written. */
export interface ReadColumns {
  readonly types: readonly SqlType[];
  readonly stored: readonly StoredColumn[];
}

interface RowsetIndex {
  readonly blocks: readonly Block[];
  /** By the id of its column. A column that is newer than the file has none. */
  readonly fields: ReadonlyMap<number, number>;
  /** By field. */
  readonly dictionaries: ReadonlyMap<number, BatchLayout>;
  /** By field: see `FieldFormat`. That of a dictionary is its codes'. */
  readonly widths: readonly (number | undefined)[];
  /** The position of each hidden column that the file has, by name. */
  readonly hidden: ReadonlyMap<string, number>;
}

/** Sized in columns of blocks, each some 400 bytes. */
const indexes = new LRUCache<string, RowsetIndex>({
  maxSize: 250_000,
  sizeCalculation: ({ blocks }) => 1 + blocks.length * (blocks[0]?.zones.length ?? 0),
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
function readIndex(descriptor: number, fileBytes: number): RowsetIndex {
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

  const dictionaries = new Map<number, BatchLayout>();
  footer.schema.fields.forEach(({ type }, position) => {
    if (DataType.isDictionary(type))
      dictionaries.set(position, layoutOf(footer.getDictionaryBatch(dictionaries.size)!, []));
  });

  const zones = JSON.parse(footer.schema.metadata.get(ZONES_KEY)!) as Zone[][];
  const storedTypes = footer.schema.fields.map(({ type }) => typeOfShape(type));
  const fields = new Map(
    footer.schema.fields.flatMap(({ metadata }, field) =>
      metadata.has(HIDDEN_KEY) ? [] : [[Number(metadata.get(ID_KEY) ?? field), field]],
    ),
  );
  const hidden = new Map(
    footer.schema.fields.flatMap(({ name, metadata }, position) =>
      metadata.has(HIDDEN_KEY) ? [[name, position]] : [],
    ),
  );
  let rows = 0;
  const blocks = [...footer.recordBatches()].map((fileBlock, index) => {
    const layout = layoutOf(fileBlock, storedTypes);
    rows += layout.rows;
    return { firstRow: rows - layout.rows, layout, zones: zones[index]!, ranges: [] };
  });
  return { blocks, fields, dictionaries, hidden, widths: footer.schema.fields.map(({ type }) => fixedWidthOf(type)) };
}

export interface RowsetFolder {
  readonly rowsetDir: string;
  /** The slots of the process's `VerifiedFiles`. */
  readonly verifiedFiles: BigUint64Array;
}

export class RowsetReader implements ByteSource {
  readonly #scope: Scope;
  readonly #columns: ReadColumns;
  readonly #descriptor: number;
  readonly #index: RowsetIndex;
  /** By position. */
  readonly #fields: readonly (number | undefined)[];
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
    this.#fields = columns.stored.map(({ id }) => this.#index.fields.get(id));
    this.#scope = scope.child();
  }

  get blocks(): readonly Block[] {
    return this.#index.blocks;
  }

  rangeOf({ layout, zones, ranges }: Block, position: number): ValueRange | undefined {
    const field = this.#fields[position];
    if (field === undefined) return undefined;
    ranges[field] ??= rangeOf(zones[field]!, this.#columns.types[position]!, layout.columns[field]!.nullCount);
    return ranges[field];
  }

  /** The vector is valid until `arena` is reset or the reader is closed. Selected rows must be in order. */
  read(arena: Arena, { layout }: Block, position: number, selection?: Selection): Vector {
    const type = this.#columns.types[position]!;
    const field = this.#fields[position];
    const count = selection?.count ?? layout.rows;
    if (field === undefined)
      return writeValues(arena, type, new Array<Value>(count).fill(this.#columns.stored[position]!.fill ?? null));
    const coded = this.#index.dictionaries.get(field);
    const stored = this.#decode(arena, coded ? INT : type, layout, field, selection);
    if (!coded) return stored;
    const dictionary = getOrCreate(this.#dictionaries, position, () => {
      const lasting = new Arena(this.#scope);
      return new Dictionary(
        lasting,
        readColumn(lasting, this, { type, width: undefined }, coded.columns[0]!),
        coded.rows,
      );
    });
    return new CodedVector(arena, type, { dictionary, codes: stored.values }, stored.nulls, count);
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
    const cached = indexes.get(version);
    if (cached) return cached;
    new VerifiedFiles(verifiedFiles).once(version, () => {
      if (Number(size) !== rowset.bytes || checksumOf(this.#descriptor) !== rowset.checksum)
        throw this.#damaged('fails its checksum');
    });
    const index = readIndex(this.#descriptor, rowset.bytes);
    indexes.set(version, index);
    return index;
  }

  #decode(arena: Arena, type: SqlType, layout: BatchLayout, field: number, selection?: Selection): Vector {
    const format = { type, width: this.#index.widths[field] };
    const column = layout.columns[field]!;
    return selection ? readSelected(arena, this, format, column, selection) : readColumn(arena, this, format, column);
  }

  fetch(arena: Arena, offset: number, length: number): Pointer {
    const pointer = arena.allocate(length);
    if (readSync(this.#descriptor, arena.memory.bytes, pointer, length, offset) !== length)
      throw this.#damaged('is cut short');
    return pointer;
  }
}
