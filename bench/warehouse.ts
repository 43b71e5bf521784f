/** The time and memory that the design tools take for a warehouse of a thousand tables. No cluster is started. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { COLO } from './bench.ts';
import { inTurns } from './measure.ts';
import type { Report, Result } from './report.ts';
import { warehouseWorkload } from './warehouse-workload.ts';

interface WarehouseOptions {
  readonly tables: number;
  readonly backends: number;
  readonly rounds: number;
  readonly out: string;
  readonly only?: RegExp;
}

/** Loaded into the command, since only a process itself can tell its peak memory as it ends. */
const REPORT_USAGE = `data:text/javascript,import { writeFileSync } from 'node:fs';
  process.on('exit', () => writeFileSync(process.env.COLO_USAGE_FILE, JSON.stringify(process.resourceUsage())));`;

export async function warehouse({ tables, backends, rounds, out, only }: WarehouseOptions): Promise<Report> {
  const commands = [
    ['forecast'],
    ['forecast', '--to-backends', String(backends + Math.ceil(backends / 10))],
    ['forecast', '--to-backends', String(Math.ceil(backends / 2))],
    ['forecast', '--lose', '1'],
    ['check'],
  ];
  const results: Result[] = [];
  for (const partitions of ['dynamic', 'listed'] as const) {
    const dir = join(out, `warehouse-${partitions}`);
    const [schema, queries, usageFile] = [join(dir, 'schema.sql'), join(dir, 'queries.sql'), join(dir, 'usage.json')];
    const workload = warehouseWorkload({ tables, queries: tables, partitions });
    mkdirSync(dir, { recursive: true });
    writeFileSync(schema, workload.schema);
    writeFileSync(queries, workload.queries);
    for (const command of commands) {
      const named = { case: `${partitions} partitions`, contestant: command.join(' ') };
      if (only && !only.test(`${named.case} ${named.contestant}`)) continue;
      console.error(`Running ${named.contestant} with ${named.case}`);
      const flags = ['--schema', schema, '--queries', queries, '--backends', String(backends)];
      const run = async (): Promise<unknown> =>
        execFileSync(process.execPath, ['--import', REPORT_USAGE, COLO, ...command, ...flags], {
          env: { ...process.env, COLO_USAGE_FILE: usageFile },
          stdio: ['ignore', 'ignore', 'inherit'],
        });
      const [turns] = await inTurns([{ run }], rounds, 0);
      const usage: NodeJS.ResourceUsage = JSON.parse(readFileSync(usageFile, 'utf8'));
      const figures = { cpuMs: (usage.userCPUTime + usage.systemCPUTime) / 1000, peakBytes: usage.maxRSS * 1024 };
      results.push({ ...named, timing: turns!.timing, figures });
    }
  }
  const notes = [`Processor time and peak memory are those of the last round. The inputs are kept in ${out}.`];
  return { title: `${tables} tables and ${tables} queries on ${backends} backends`, results, notes };
}
