/** The FE's memory while a large result goes out, to a client that reads and to one that stalls. */
import { strictEqual } from 'node:assert';
import { setTimeout as delay } from 'node:timers/promises';
import { ClickData, clickSchema, JOIN_CLAUSE, loadCsv } from '#cli/demo/click-data';
import { type SuiteOptions, settle, withBench } from './bench.ts';
import { forgetPeak, peakResidentBytes, residentBytes } from './processes.ts';
import type { Report, Result } from './report.ts';

const STALL_MS = 10_000;

export function results({ rows, config }: SuiteOptions & { rows: number }): Promise<Report> {
  return withBench({ config }, async (bench) => {
    const { client, cluster, endpoint, database } = bench;
    const data = new ClickData(rows * 5);
    for (const ddl of clickSchema(1)) await client.query(ddl);
    await loadCsv(endpoint, database, 'user_live', data.users());
    await loadCsv(endpoint, database, 'click', data.clicks());
    await settle(bench);

    const fetch = async (limit: number, stallMs: number): Promise<Result> => {
      forgetPeak(cluster.frontendPid);
      const [frontendBeforeBytes, startMs] = [residentBytes(cluster.frontendPid), performance.now()];
      let [count, resultBytes] = [0, 0];
      for await (const cells of client.rawRows(`SELECT c.*, u.name, u.points ${JOIN_CLAUSE} LIMIT ${limit}`)) {
        if (count++ === 0) await delay(stallMs);
        for (const cell of cells) resultBytes += cell!.length;
      }
      strictEqual(count, limit);
      const frontendPeakBytes = peakResidentBytes(cluster.frontendPid);
      const figures = { ms: performance.now() - startMs, resultBytes, frontendBeforeBytes, frontendPeakBytes };
      return {
        case: `${limit} rows`,
        contestant: stallMs > 0 ? `stalls for ${stallMs / 1000} s` : 'reads at once',
        figures,
      };
    };
    const measured: Result[] = [];
    for (const limit of [Math.ceil(rows / 5), rows, rows * 5])
      measured.push(await fetch(limit, 0), await fetch(limit, STALL_MS));
    const notes = ["One run each, in this order. Memory is the FE's resident size."];
    return {
      title: "The FE's memory while joined rows go out",
      results: measured,
      notes,
      charted: 'frontendPeakBytes',
    };
  });
}
