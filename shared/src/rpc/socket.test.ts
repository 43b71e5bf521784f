import { once } from 'node:events';
import { expect, test } from 'vitest';
import { range, seededRandom } from '../collections.ts';
import { createRpcServer } from './server.ts';
import { connect, RpcSocket } from './socket.ts';

test('payloads of any size stay whole after the buffers that carried them are freed', async () => {
  const received = [];
  const handlers = { keep: (body, payload) => void received.push({ body, payload }) };
  const server = createRpcServer((webSocket, { socket }) => new RpcSocket(webSocket, socket, handlers, true));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { rpc } = await connect('127.0.0.1', server.address().port, {});

  const random = seededRandom(1);
  const lengths = range(200).map(() => Math.floor(2 ** (random() * 19)));
  const bytesOf = (index) => Buffer.alloc(lengths[index], `${index},`);
  const given = lengths.map((_, index) => bytesOf(index));
  await Promise.all(
    given.map((payload, index) => rpc.call('keep', bytesOf(index), { payload, freesPayload: index % 2 === 0 })),
  );
  rpc.close('done');
  server.close();

  const isWhole = (bytes, index) => bytesOf(index).equals(bytes);
  expect(received.map(({ body, payload }, index) => isWhole(body, index) && isWhole(payload, index))).toEqual(
    lengths.map(() => true),
  );
  expect(given.map((payload) => payload.length === 0)).toEqual(
    lengths.map((length, index) => index % 2 === 0 && length >= 32 * 1024),
  );
});
