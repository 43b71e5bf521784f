// All of TPC-H, from the folder in COLO_TPCH_DIR. scripts/generate-tpch makes one.
import { beforeAll, describe, expect, test } from 'vitest';
import { differenceFrom, loadTpch, tpchQueries } from '../../dist/bench/tpch-data.js';
import { PLANNINGS, useSharedCluster } from '../support/cluster.ts';

const dir = process.env.COLO_TPCH_DIR;

describe.skipIf(!dir)('TPC-H', () => {
  const cluster = useSharedCluster();
  const queries = dir ? tpchQueries(dir) : [];
  let db;

  beforeAll(async () => {
    db = await cluster.fresh();
    await loadTpch(db.client, db.endpoint, db.name, dir);
  });

  test.each(queries)('$name gives the reference answer under every strategy', async ({ sql, answer }) => {
    for (const planning of PLANNINGS) {
      await db.query(planning);
      expect(differenceFrom(answer(), await db.cells(sql)), planning).toBeUndefined();
    }
  });

  test('lineitem joins orders locally in Q4 and Q12', async () => {
    for (const number of [4, 12]) expect(await db.joins(queries[number - 1].sql)).toEqual(['COLOCATE']);
  });
});
