import { BufferRegion, DictionaryBatch, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { expect, test } from 'vitest';
import { encapsulate, readHeader, writeHeader } from './batch-header.ts';

test.each([
  { rows: 3, bodyBytes: 2 ** 33 + 8, nodes: [3, 1], buffers: [0, 1, 8, 2 ** 33] },
  { rows: 0, bodyBytes: 0, nodes: [], buffers: [] },
  { rows: 2, bodyBytes: 16, dictionaryId: 0, nodes: [2, 0], buffers: [0, 0, 0, 12] },
  { rows: 0, bodyBytes: 0, dictionaryId: 7, nodes: [0, 0], buffers: [0, 0, 0, 0] },
])('the library reads a header that is written here, and the other way round: %j', (header) => {
  const { rows, bodyBytes, dictionaryId, nodes, buffers } = header;
  const message = Message.decode(writeHeader(header).subarray(8));
  const read = message.header();
  expect({
    rows: read.length,
    bodyBytes: message.bodyLength,
    dictionaryId: read.id,
    nodes: read.nodes.flatMap(({ length, nullCount }) => [length, nullCount]),
    buffers: read.buffers.flatMap(({ offset, length }) => [offset, length]),
  }).toEqual(header);

  const inPairs = (numbers, Pair) => numbers.flatMap((one, at) => (at % 2 ? [] : new Pair(one, numbers[at + 1])));
  const batch = new RecordBatch(rows, inPairs(nodes, FieldNode), inPairs(buffers, BufferRegion), null);
  const body = dictionaryId === undefined ? batch : new DictionaryBatch(batch, dictionaryId);
  expect(readHeader(encapsulate(Message.from(body, bodyBytes)))).toMatchObject(header);
});
