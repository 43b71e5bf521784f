// Data folders that releases wrote. They are never written again: every later version must open them as they are.
import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withCluster } from '../support/cluster.ts';
import { temporaryDir } from '../support/processes.ts';

const fixture = (name) => new URL(`../fixtures/format-1-full/${name}`, import.meta.url);
const { asWritten, afterChanges } = JSON.parse(readFileSync(fixture('expected.json'), 'utf8'));

/** The recycle bin and the labels must not expire, however old the folder gets. */
const config = {
  catalog_trash_expire_second: 1e12,
  streaming_label_keep_max_second: 1e12,
  disable_auto_compaction: true,
  disable_colocate_balance: true,
  tablet_checker_interval_ms: 100,
};

/** A listing may have gained columns at its end. */
async function expectAnswers(db, answers) {
  for (const [sql, expected] of Object.entries(answers)) {
    const rows = (await db.cells(sql)).map((row) => row.slice(0, expected[0]?.length));
    expect(rows, sql).toEqual(expected);
  }
}

async function expectLabelsKept(db) {
  for (const label of ['in_snapshot', 'after_snapshot'])
    expect((await db.error(`INSERT INTO folded WITH LABEL ${label} (k) VALUES (9)`)).message).toContain('been used');
}

async function backendStates(db) {
  const backends = await db.query('SHOW BACKENDS');
  return backends.map((row) => `${row.BackendId} alive=${row.Alive} leaving=${row.SystemDecommissioned}`);
}

test('a format 1 folder with every kind of object opens whole, and takes writes, repair and a restart', async () => {
  const dataDir = temporaryDir();
  cpSync(fixture('data'), dataDir, { recursive: true });
  await withCluster({ dataDir, config }, async (cluster) => {
    const db = await cluster.connect('kept');
    await expectAnswers(db, asWritten);
    await expectLabelsKept(db);
    // 10004 was dropped, and 10005 was announced but never came.
    expect(await backendStates(db)).toEqual([
      '10001 alive=true leaving=false',
      '10002 alive=true leaving=false',
      '10003 alive=true leaving=true',
      '10005 alive=false leaving=false',
      '10095 alive=true leaving=false',
    ]);
    expect((await db.groups()).map(({ GroupName }) => GroupName.replace(/^\d+_/, '')).sort()).toEqual([
      '__global__g',
      'all_types',
      'everywhere',
      'joined_later',
      'only_dropped',
    ]);

    await db.run(
      ...readFileSync(fixture('3-after-opening.sql'), 'utf8')
        .trim()
        .split(/;\r?\n/),
    );
    await expectAnswers(db, afterChanges);

    await db.run(
      'ADMIN SET FRONTEND CONFIG ("disable_auto_compaction" = "false")',
      'ADMIN SET FRONTEND CONFIG ("disable_colocate_balance" = "false")',
    );
    for (const table of ['every_type', 'every_key', 'folded', 'replicated']) {
      const uncompacted = async () => (await db.query(`SHOW TABLETS FROM ${table}`)).filter((t) => t.VersionCount > 1);
      await expect.poll(uncompacted).toEqual([]);
    }
    await expect.poll(() => backendStates(db)).not.toContain('10003 alive=true leaving=true');
    await db.waitUntilStable();
    await expectAnswers(db, afterChanges);
  });

  await withCluster({ dataDir, config }, async (cluster) => {
    const db = await cluster.connect('kept');
    await expectAnswers(db, afterChanges);
    await expectLabelsKept(db);
    expect(await db.joins('SELECT 1 FROM folded JOIN binned.member USING (k)')).toEqual(['COLOCATE']);
  });
});

test('a format 2 folder opens whole, with its nested values, changed columns, hidden columns and partition rules', async () => {
  const dataDir = temporaryDir();
  cpSync(new URL('../fixtures/format-2/data', import.meta.url), dataDir, { recursive: true });
  await withCluster({ dataDir, backends: 1, config }, async (cluster) => {
    const db = await cluster.connect('kept');
    await db.run(
      // A new setting has the dynamic partitions checked at once, whichever year it is by now.
      'ADMIN SET FRONTEND CONFIG ("dynamic_partition_enable" = "true")',
      'INSERT INTO latest (k, v, seq) VALUES (2, 0, 5), (3, 3, 1)',
      "INSERT INTO monthly VALUES (2, '2024-03-01')",
      'INSERT INTO yearly VALUES (curdate())',
      "INSERT INTO sketches VALUES (0, to_bitmap(0), hll_hash('x'))",
      'ALTER TABLE monthly REPLACE PARTITION (p20240101000000) WITH TEMPORARY PARTITION (fresh)',
    );
    for (const [sql, lines] of Object.entries({
      'SELECT * FROM nested ORDER BY k': [
        '1 | ["a", null] | {1:["2024-02-29"]} | {"x":1.50, "y":1} | {"p":[1,null]}',
        '2 | NULL | NULL | NULL | NULL',
      ],
      'SELECT k, bitmap_count(b), bitmap_max(b), round(hll_cardinality(h), -2) FROM sketches WHERE k > 0 ORDER BY k': [
        '1 | 300 | 1797 | 300',
        '2 | 0 | NULL | 0',
      ],
      'SELECT bitmap_count(b) FROM sketches WHERE k = 0': ['301'],
      'SELECT * FROM changed ORDER BY k': ['1 | 2024-01-01 | 10 | old', '2 | 2025-01-01 | 20 | new'],
      'SELECT * FROM starred WHERE k = 1': ['1 | 10 | old'],
      'SELECT day FROM monthly JOIN nested USING (k) ORDER BY day': ['2024-01-31', '2024-02-06', '2024-03-01'],
      'SELECT k FROM listed PARTITION (rest)': ['5'],
      'SELECT k, id >= 102, twice FROM latest ORDER BY k': ['1 | 0 | 2', '3 | 1 | 6'],
      'SELECT v FROM hidden': ['1'],
    }))
      expect(await db.lines(sql), sql).toEqual(lines);
    const parts = (await db.query('DESC changed ALL')).map(({ IndexName }) => IndexName).filter(Boolean);
    expect(parts).toEqual(['changed', 'by_since', 'totals']);
    await db.run(
      'ALTER TABLE monthly DROP PARTITION p20240201000000 FORCE',
      'RECOVER PARTITION p20240201000000 FROM monthly',
    );
    expect(await db.lines('SELECT day FROM monthly PARTITION (p20240201000000)')).toEqual(['2024-02-05']);
  });
});
