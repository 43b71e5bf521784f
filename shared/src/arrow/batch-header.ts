/**
 * The header of an Arrow record batch or dictionary batch, as plain numbers.
 *
 * The library takes about 100 µs to encode or decode one, which is most of what a small frame costs. So it encodes one
 * header of each shape, and copies of that get their numbers written in.
 */
import { getOrCreate, range } from '../collections.ts';
import { assert } from '../errors.ts';
import { requireLibrary } from '../require-library.ts';

const {
  BufferRegion,
  DictionaryBatch,
  FieldNode,
  Message,
  RecordBatch,
}: typeof import('apache-arrow/ipc/metadata/message') = requireLibrary('apache-arrow/ipc/metadata/message');

const CONTINUATION = 0xffffffff;
const PREFIX_BYTES = 8;
const WORD = 2 ** 32;
/** The numbers of the fields, from Arrow's Message.fbs. */
const MESSAGE = { headerType: 1, header: 2, bodyLength: 3 };
const BATCH = { length: 0, nodes: 1, buffers: 2 };
const DICTIONARY = { id: 0, data: 1 };
const HEADER_TYPE = { dictionary: 2, batch: 3 };

export interface BatchHeader {
  readonly rows: number;
  readonly bodyBytes: number;
  readonly dictionaryId?: number;
  /** The rows and the NULLs of each column, in turn. */
  readonly nodes: readonly number[];
  /** The offset and the length of each buffer, in turn. */
  readonly buffers: readonly number[];
}

export const alignTo8 = (bytes: number): number => Math.ceil(bytes / 8) * 8;

export function encapsulate(message: InstanceType<typeof Message>): Uint8Array {
  const metadata = Message.encode(message);
  const header = Buffer.alloc(PREFIX_BYTES + alignTo8(metadata.length));
  header.writeUInt32LE(CONTINUATION, 0);
  header.writeUInt32LE(header.length - PREFIX_BYTES, 4);
  header.set(metadata, PREFIX_BYTES);
  return header;
}

/** Where each number lies. A FlatBuffer leaves out a field that is zero, and its position is then 0. */
function positionsIn(view: DataView): { readonly [Name in keyof BatchHeader]: number } {
  const field = (table: number, index: number): number => {
    const [vtable, entry] = [table - view.getInt32(table, true), 4 + 2 * index];
    const offset = entry < view.getUint16(vtable, true) ? view.getUint16(vtable + entry, true) : 0;
    return offset && table + offset;
  };
  const follow = (position: number): number => position + view.getUint32(position, true);
  const message = follow(PREFIX_BYTES);
  const [type, header] = [view.getUint8(field(message, MESSAGE.headerType)), follow(field(message, MESSAGE.header))];
  assert(type === HEADER_TYPE.batch || type === HEADER_TYPE.dictionary, 'an Arrow message is a batch');
  const batch = type === HEADER_TYPE.batch ? header : follow(field(header, DICTIONARY.data));
  return {
    rows: field(batch, BATCH.length),
    bodyBytes: field(message, MESSAGE.bodyLength),
    dictionaryId: batch === header ? undefined : field(header, DICTIONARY.id),
    nodes: follow(field(batch, BATCH.nodes)),
    buffers: follow(field(batch, BATCH.buffers)),
  };
}

export function readHeader(bytes: Uint8Array): BatchHeader & { readonly headerBytes: number } {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const at = positionsIn(view);
  const number = (position: number): number =>
    position && view.getUint32(position, true) + view.getUint32(position + 4, true) * WORD;
  const pairs = (vector: number): number[] => {
    const numbers: number[] = [];
    for (let index = 0, count = view.getUint32(vector, true) * 2; index < count; index++)
      numbers.push(number(vector + 4 + index * 8));
    return numbers;
  };
  return {
    headerBytes: PREFIX_BYTES + view.getUint32(4, true),
    rows: number(at.rows),
    bodyBytes: number(at.bodyBytes),
    dictionaryId: at.dictionaryId && number(at.dictionaryId),
    nodes: pairs(at.nodes),
    buffers: pairs(at.buffers),
  };
}

const templates = new Map<string, Uint8Array>();
const MAX_TEMPLATES = 256;

function templateFor({ nodes, buffers, dictionaryId }: BatchHeader): Uint8Array {
  if (templates.size > MAX_TEMPLATES) templates.clear();
  return getOrCreate(templates, `${nodes.length} ${buffers.length} ${dictionaryId === undefined}`, () => {
    const batch = new RecordBatch(
      1,
      range(nodes.length / 2).map(() => new FieldNode(0, 0)),
      range(buffers.length / 2).map(() => new BufferRegion(0, 0)),
      null,
    );
    return encapsulate(Message.from(dictionaryId === undefined ? batch : new DictionaryBatch(batch, 1), 1));
  });
}

export function writeHeader(header: BatchHeader): Uint8Array {
  const bytes = Buffer.from(templateFor(header));
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const at = positionsIn(view);
  const write = (position: number, number: number): void => {
    view.setUint32(position, number % WORD, true);
    view.setUint32(position + 4, number / WORD, true);
  };
  write(at.rows, header.rows);
  write(at.bodyBytes, header.bodyBytes);
  if (at.dictionaryId) write(at.dictionaryId, header.dictionaryId!);
  for (const name of ['nodes', 'buffers'] as const)
    for (let index = 0; index < header[name].length; index++) write(at[name] + 4 + index * 8, header[name][index]!);
  return bytes;
}
