// Stands between a client and the FE, and keeps every byte that the client sends.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** With `cutAfterBytes`, a connection is closed once the server has sent that much on it. */
export async function recordingProxy(port, { cutAfterBytes = Number.POSITIVE_INFINITY } = {}) {
  const chunks = [];
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    client.on('data', (chunk) => chunks.push(chunk));
    upstream.on('data', () => upstream.bytesRead > cutAfterBytes && upstream.destroy());
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('error', () => {}).on('close', () => to.end());
      from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, sent: () => Buffer.concat(chunks).toString() };
}
