// What a backend reads to test its files' checksums, by the kernel's own count.
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { range, sumOf } from '#shared/collections';
import { table, withCluster } from '../support/cluster.ts';

const MAX_PIECE_BYTES = 256 * 1024;

/** The bytes that a process has read, and the calls that it took. */
function readsOf(pid) {
  const io = readFileSync(`/proc/${pid}/io`, 'utf8');
  return ['rchar', 'syscr'].map((name) => Number(new RegExp(`${name}: (\\d+)`).exec(io)[1]));
}

test.skipIf(!existsSync('/proc/self/io'))('a file is tested in small pieces, and by only one of the threads', () =>
  withCluster({ backends: 1, threads: 2, config: { disable_auto_compaction: true } }, async (cluster) => {
    const db = await cluster.fresh();
    await db.run(table('t', 'k INT, v STRING', { buckets: 1 }), table('small', 'k INT', { buckets: 2 }));
    await db.load('small', range(400).join('\n'));
    await db.query("INSERT INTO t SELECT k, concat(k, repeat('x', 100000)) FROM small");
    const fileBytes = sumOf(await db.query('SHOW TABLETS FROM t'), (tablet) => Number(tablet.LocalDataSize));
    expect(fileBytes).toBeGreaterThan(40e6);

    const [{ pid }] = cluster.backends;
    const before = readsOf(pid);
    expect(await db.value('SELECT max(k) FROM t')).toBe('399');
    const calls = readsOf(pid)[1] - before[1];
    // Queries that run together go to different threads.
    const sessions = await Promise.all(range(4).map(() => cluster.connect(db.name)));
    for (const _ of range(5)) await Promise.all(sessions.map((session) => session.query('SELECT max(k) FROM t')));
    const bytes = readsOf(pid)[0] - before[0];
    expect(calls).toBeGreaterThan(fileBytes / MAX_PIECE_BYTES);
    expect(bytes / fileBytes).toBeCloseTo(1, 0);
  }),
);
