// A data folder that release 0.1.0 wrote. It is never written again: every later version must open it as it is.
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
