/** How a colocated join's time and memory grow with its tables, and with its buckets. */
import { ClickData, clickSchema, JOIN_QUERY, loadCsv } from '#cli/demo/click-data';
import { inspect, querying, type SuiteOptions, settle, withBench } from './bench.ts';
import { inTurns } from './measure.ts';
import { forgetPeak, peakResidentBytes } from './processes.ts';
import type { Report, Result } from './report.ts';

const BUCKETS = 8;

export function scale({ rows, rounds, config }: SuiteOptions & { rows: number }): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client, cluster, endpoint } = bench;
    const sizes = [
      { clicks: rows, buckets: BUCKETS },
      { clicks: rows * 10, buckets: BUCKETS },
      { clicks: rows * 10, buckets: BUCKETS * 10 },
    ].map((size, index) => ({ ...size, data: new ClickData(size.clicks), database: `size${index}` }));
    for (const { clicks, buckets, data, database } of sizes) {
      console.error(`Loading ${clicks} clicks into ${buckets} buckets`);
      for (const sql of [`CREATE DATABASE ${database}`, `USE ${database}`, ...clickSchema(1, buckets)])
        await client.query(sql);
      await loadCsv(endpoint, database, 'user_live', data.users());
      await loadCsv(endpoint, database, 'click', data.clicks());
      await settle(bench);
    }

    const contestants = sizes.map(({ clicks, data, database }) => ({
      ...querying(bench, JOIN_QUERY, [[String(clicks), String(data.totalPoints())]]),
      prepare: () => client.query(`USE ${database}`),
    }));
    const turns = await inTurns(contestants, rounds);
    const results: Result[] = [];
    for (const [index, { clicks, buckets }] of sizes.entries()) {
      await contestants[index]!.prepare();
      // An idle backend hands its memory back meanwhile.
      await settle(bench);
      for (const { pid } of cluster.backends) forgetPeak(pid);
      const { queryMemoryBytes } = await inspect(bench, JOIN_QUERY);
      const backendPeakBytes = Math.max(...cluster.backends.map(({ pid }) => peakResidentBytes(pid)));
      const { timing, cpuMs } = turns[index]!;
      const figures = { cpuMs, queryMemoryBytes, backendPeakBytes };
      results.push({ case: 'the click join', contestant: `${clicks} clicks, ${buckets} buckets`, timing, figures });
    }
    const notes = ['Both kinds of memory are peaks on one BE: what the query held, and the whole resident process.'];
    return { title: 'A colocated join with ten times the rows', results, notes };
  });
}
