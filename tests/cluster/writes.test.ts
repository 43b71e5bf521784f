// Writes that change rows: where their bytes go, what they do side by side, and what a restart leaves of them.
import { expect, test } from 'vitest';
import { deferred, range } from '#shared/collections';
import { table, useCluster } from '../support/cluster.ts';
import { secondPhase } from '../support/connectors.ts';

const cluster = useCluster({
  config: { tablet_checker_interval_ms: 50, heartbeat_interval_second: 0.2, colocate_group_relocate_delay_second: 0 },
});

const unique = (name, columns, options = {}) =>
  table(name, columns, { clauses: `UNIQUE KEY(${columns.split(' ')[0]})`, ...options });
const storedRows = async (db, name) =>
  (await db.query(`SHOW TABLETS FROM ${name}`)).reduce((total, tablet) => total + Number(tablet.RowCount), 0);
const numbers = (count) => `numbers("number" = "${count}")`;

test('a write between colocated tables sends no row to another backend', async () => {
  const db = await cluster.fresh();
  const layout = { group: 'g', buckets: 6, replicas: 2 };
  await db.run(
    unique('target', 'k INT, a INT, b INT', layout),
    table('near', 'k INT, a INT', layout),
    table('far', 'k INT, a INT', { by: 'a' }),
    `INSERT INTO near SELECT number, number % 7 FROM ${numbers(3000)}`,
    'INSERT INTO far SELECT * FROM near',
  );
  const writesFrom = (source) => [
    `INSERT INTO target SELECT k, a, 1 FROM ${source}`,
    `INSERT OVERWRITE TABLE target SELECT k, a, 2 FROM ${source}`,
    `UPDATE target t SET b = t.b + s.a FROM ${source} s WHERE t.k = s.k`,
    `INSERT /*+ SET_VAR(enable_unique_key_partial_update = true) */ INTO target (k, a) SELECT k, -a FROM ${source}`,
    `MERGE INTO target t USING ${source} s ON t.k = s.k WHEN MATCHED AND s.a = 1 THEN UPDATE SET b = 0
     WHEN NOT MATCHED THEN INSERT VALUES (s.k, 0, 0)`,
    `DELETE FROM target t USING ${source} s WHERE t.k = s.k AND s.a > 1`,
  ];
  for (const source of ['near', 'far']) {
    for (const sql of writesFrom(source)) {
      await db.query(sql);
      expect((await db.counters()).shuffle_bytes > 0, sql).toBe(source === 'far');
    }
    expect(await db.lines('SELECT a, b, count(*) FROM target GROUP BY a, b ORDER BY a')).toEqual([
      '-1 | 0 | 429',
      '0 | 2 | 429',
    ]);
  }
});

test('updates and partial updates side by side lose nothing', async () => {
  const db = await cluster.fresh();
  await db.run(unique('t', 'k INT, n INT, a INT, b INT'), `INSERT INTO t SELECT number, 0, 0, 0 FROM ${numbers(20)}`);
  const rounds = range(1, 6);
  const update = async () => {
    const own = await cluster.connect(db.name);
    for (const _ of rounds) await own.query('UPDATE t SET n = n + 1');
  };
  const load = async (column) => {
    for (const round of rounds) {
      const body = range(20).map((k) => `${k}\t${round}\n`);
      expect((await db.load('t', body, { partial_columns: 'true', columns: `k,${column}` })).Message).toBe('OK');
    }
  };
  await Promise.all([update(), update(), load('a'), load('b')]);
  expect(await db.lines('SELECT n, a, b, count(*) FROM t GROUP BY n, a, b')).toEqual(['10 | 5 | 5 | 20']);
});

test('a row that is inserted while an UPDATE or an overwrite reads the table is not lost', async () => {
  const db = await cluster.fresh();
  const other = await cluster.connect(db.name);
  await db.run(unique('t', 'k INT, v INT', { buckets: 1 }), 'INSERT INTO t VALUES (1, 1), (2, 2)');
  const during = async (sql, insert) => {
    const outcome = db.query(sql).then(
      () => 'done',
      (error) => error.message,
    );
    await expect.poll(async () => (await other.query('SHOW PROCESSLIST')).some(({ Info }) => Info === sql)).toBe(true);
    await other.query(insert);
    return outcome;
  };
  const slow = `(SELECT count(*) FROM ${numbers(300_000)} WHERE md5(number) <> '') > 0`;
  expect(await during(`UPDATE t SET v = v + 10 WHERE ${slow}`, 'INSERT INTO t VALUES (1, 100)')).toBe('done');
  expect(await db.lines('SELECT * FROM t ORDER BY k')).toEqual(['1 | 100', '2 | 12']);
  // It is refused, unless it ended before the other write did.
  expect(await during(`INSERT OVERWRITE TABLE t SELECT * FROM t WHERE ${slow}`, 'INSERT INTO t VALUES (3, 3)')).toMatch(
    /was written meanwhile|^done$/,
  );
  expect(await db.value('SELECT count(*) FROM t')).toBe('3');
});

test('compaction keeps versions and sequences, and drops a deleted key only if no sequence needs it', async () => {
  const db = await cluster.fresh();
  const ordered = unique('ordered', 'k INT, v INT', { buckets: 1 }).replace(
    'PROPERTIES (',
    'PROPERTIES ("function_column.sequence_type" = "int", ',
  );
  await db.run(ordered, unique('plain', 'k INT, v INT', { buckets: 1 }));
  // Eight rowsets start a merge at once.
  for (const turn of range(8)) {
    const [k, isDeleted] = turn === 7 ? [0, 1] : [turn % 2, 0];
    await db.run(
      `INSERT INTO plain (k, v, __DORIS_DELETE_SIGN__) VALUES (${k}, ${turn}, ${isDeleted})`,
      `INSERT INTO ordered (k, v, __DORIS_DELETE_SIGN__, __DORIS_SEQUENCE_COL__)
       VALUES (${k}, ${turn}, ${isDeleted}, ${isDeleted ? 50 : 10 - turn})`,
    );
  }
  await expect.poll(async () => [await storedRows(db, 'plain'), await storedRows(db, 'ordered')]).toEqual([1, 2]);
  await db.query('INSERT INTO ordered (k, v, __DORIS_SEQUENCE_COL__) VALUES (0, 99, 49), (1, 99, 8)');
  expect(await db.lines('SELECT k, v, __DORIS_VERSION_COL__ FROM plain')).toEqual(['1 | 5 | 7']);
  expect(await db.lines('SELECT k, v, __DORIS_VERSION_COL__ FROM ordered')).toEqual(['1 | 1 | 3']);
});

test('an abort ends a load that is still running, and frees its label', async () => {
  const db = await cluster.fresh();
  await db.query(table('t', 'k INT'));
  const [started, released] = [deferred(), deferred()];
  const headers = { label: 'open', two_phase_commit: 'true' };
  const body = async function* () {
    yield '1\n';
    started.resolve();
    await released.promise;
  };
  const first = db.load('t', body, headers);
  await started.promise;
  expect(await db.load('t', '', headers)).toMatchObject({ ExistingJobStatus: 'RUNNING' });
  expect((await secondPhase(db, 'abort', { label: 'open' })).status).toBe('Success');
  expect(await db.load('t', '2\n', { label: 'open' })).toMatchObject({ Status: 'Success' });
  released.resolve();
  expect((await first).Message).toMatch(/its transaction was aborted/);
  expect(await db.lines('SELECT * FROM t')).toEqual(['2']);
});

test('numbers and loads of two phases outlive a kill of the FE and a move of their buckets', async () => {
  let db = await cluster.fresh();
  const layout = { group: 'moved', buckets: 3 };
  await db.run(
    unique('t', 'k INT, id BIGINT NOT NULL AUTO_INCREMENT, v INT', layout),
    table('source', 'k INT', layout),
    `INSERT INTO source SELECT number FROM ${numbers(30_000)}`,
    'INSERT INTO t (k, v) SELECT k, 0 FROM source',
  );
  const prepare = async (label, body, headers) =>
    (await db.load('t', body, { label, two_phase_commit: 'true', ...headers })).TxnId;
  const rows = (from) => range(from, from + 30).map((k) => `${k}\t1\n`);
  const whole = await prepare('whole', rows(30_000), { columns: 'k,v' });
  const partial = await prepare('partial', rows(0), { columns: 'k,v', partial_columns: 'true' });
  const expired = await prepare('expired', rows(40_000), { columns: 'k,v', timeout: '1' });
  const totals = 'SELECT count(*), count(DISTINCT id), sum(v) FROM t';
  expect(await db.lines(totals)).toEqual(['30000 | 30000 | 0']);

  await cluster.restartFrontend('SIGKILL');
  db = await cluster.connect(db.name);
  const [groupId, sequence] = [(await db.group('t')).GroupId.split('.'), await db.sequence('t')];
  const moved = [...sequence.slice(1), sequence[0]];
  await expect.poll(async () => (await db.group('t')).IsStable).toBe('true');
  const { host, httpPort } = cluster.endpoint;
  await fetch(`http://${host}:${httpPort}/api/colocate/bucketseq?db_id=${groupId[0]}&group_id=${groupId[1]}`, {
    method: 'POST',
    body: JSON.stringify(moved),
  });
  await expect
    .poll(async () => (await db.query('SHOW TABLETS FROM t')).map(({ BackendId }) => [Number(BackendId)]))
    .toEqual(moved);

  for (const id of [whole, partial]) expect((await secondPhase(db, 'commit', { txn_id: id })).status).toBe('Success');
  await db.query('INSERT INTO t (k, v) VALUES (-1, 0)');
  expect(await db.lines(totals)).toEqual(['30031 | 30031 | 60']);
  expect(await db.value('SELECT max(id) FROM t WHERE k BETWEEN 0 AND 29999')).toBe('30000');
  await expect.poll(async () => (await db.load('t', '', { label: 'expired' })).Status).toBe('Success');
  expect((await secondPhase(db, 'commit', { txn_id: expired })).msg).toMatch(/not found/);
});
