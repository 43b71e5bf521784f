// Damaged input gets an error: never a crash, a hang or a heap past its cap. COLO_FUZZ_SCALE multiplies the inputs.
import { once } from 'node:events';
import { connect } from 'node:net';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { range, seededRandom } from '#shared/collections';
import { clusterAuthorization } from '#shared/net/access';
import { encode } from '#shared/rpc/codec';
import { COMMANDS, ENVELOPES, LOGIN, mutatedBytes, PREPARED_SQL, packet, pick, sqlMutator } from '../fuzz/inputs.js';
import { CASE_FILES, recordsOf } from '../support/cases.js';
import { useCluster } from '../support/cluster.ts';
import { start } from '../support/processes.ts';

const SEED = Number(process.env.COLO_FUZZ_SEED ?? 1);
const SCALE = Number(process.env.COLO_FUZZ_SCALE ?? 1);
const HEAP_MEGABYTES = 200;
const timeout = 120_000 * SCALE;
// For every process that this file starts.
process.env.NODE_OPTIONS = `--max-old-space-size=${HEAP_MEGABYTES}`;

test.each(['sql', 'mysql', 'rpc', 'be-csv', 'be-json', 'cli-csv', 'cli-json'])('%s', { timeout }, async (target) => {
  const runner = fileURLToPath(new URL('../fuzz/run.js', import.meta.url));
  const { status, stdout, stderr } = await start(process.execPath, [runner, target, SEED, 3000 * SCALE]).ended;
  expect(status, stderr).toBe(0);
  const { accepted, refused, peakMegabytes } = JSON.parse(stdout);
  expect(Math.min(accepted, refused)).toBeGreaterThan(30);
  expect(peakMegabytes).toBeLessThan(2 * HEAP_MEGABYTES);
});

describe('a running cluster', { timeout }, () => {
  const cluster = useCluster();

  async function expectUnharmed() {
    const db = await cluster.connect();
    expect((await db.query('SHOW BACKENDS')).map((backend) => backend.Alive)).toEqual(['true', 'true', 'true']);
    expect(await db.value('SELECT count(*) FROM (SELECT 1 UNION SELECT 2) t')).toBe('2');
  }

  test('plans and runs damaged queries, or says what is wrong with them', async () => {
    const random = seededRandom(SEED);
    for (let round = 0; round < 2 * SCALE; round++) {
      const db = await cluster.fresh();
      const records = recordsOf(pick(random, CASE_FILES)).filter(({ words }) => words[1] !== 'error');
      const mutatedSql = sqlMutator(
        random,
        records.map(({ sql }) => sql),
      );
      await db.query('SET query_timeout = 5');
      for (const { words, sql } of records) {
        if (words[0] === 'statement') await db.query(sql);
        for (const damaged of words[0] === 'statement' ? [] : range(20).map(() => mutatedSql(sql))) {
          const error = await db.cells(damaged).then(
            () => undefined,
            (error) => error,
          );
          expect.soft(error?.message ?? '', damaged).not.toMatch(/Internal error|was lost/);
          expect(error?.fatal, damaged).toBeFalsy();
        }
      }
      await db.query(`DROP DATABASE ${db.name} FORCE`);
    }
    await expectUnharmed();
  });

  test('answers damaged MySQL packets, or hangs up', async () => {
    const random = seededRandom(SEED);
    for (let index = 0; index < 300 * SCALE; index++) {
      const commands = range(5).map(() => packet(mutatedBytes(random, pick(random, COMMANDS))));
      const stream = Buffer.concat([packet(LOGIN, 1), packet(Buffer.from(`\x16${PREPARED_SQL}`)), ...commands]);
      const isFramed = random() < 0.8;
      const socket = connect(cluster.ports.queryPort, cluster.host).on('error', () => {});
      let received = '';
      socket.on('data', (chunk) => {
        received += chunk.toString('latin1');
      });
      // Twice, because a damaged change of user takes the first for its password.
      if (isFramed) socket.write(Buffer.concat([stream, packet([1]), packet([1])]));
      else socket.end(mutatedBytes(random, stream));
      await new Promise((resolve) => socket.on('close', resolve));
      expect(received, stream.toString('hex')).not.toContain('Internal error');
    }
    await expectUnharmed();
  });

  test('survives damaged messages on its RPC ports', async () => {
    const random = seededRandom(SEED);
    const [{ BrpcPort }] = await (await cluster.connect()).query('SHOW BACKENDS');
    for (let index = 0; index < 300 * SCALE; index++) {
      const socket = new WebSocket(`ws://${cluster.host}:${index % 2 ? BrpcPort : cluster.ports.rpcPort}/rpc`, {
        headers: { authorization: clusterAuthorization() },
      });
      await once(socket, 'open');
      for (const _ of range(3)) socket.send(mutatedBytes(random, encode(pick(random, ENVELOPES))));
      await new Promise((resolve) => socket.on('error', resolve).on('close', resolve).close());
    }
    await expectUnharmed();
  });
});
