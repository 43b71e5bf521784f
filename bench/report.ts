/** What a suite found, as a table on stdout and as files. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { formatBytes } from '#shared/values/format';
import { formatTable } from '#shared/values/text-table';
import type { Timing } from './measure.ts';

export interface Result {
  readonly case: string;
  readonly contestant: string;
  readonly timing?: Timing;
  /** Further columns. A name that ends in `Bytes` is printed as a size. */
  readonly figures?: Readonly<Record<string, number | string | undefined>>;
}

export interface Report {
  readonly title: string;
  /** Within a case, times are also given as multiples of the first contestant's. */
  readonly results: readonly Result[];
  readonly notes: readonly string[];
  /** The figure to chart in place of time. */
  readonly charted?: string;
}

export const baselineOf = (results: readonly Result[], result: Result): Timing | undefined =>
  results.find((other) => other.case === result.case)!.timing;

export const inWords = (name: string): string => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

export function describeFigure(name: string, value: number | string | undefined): string {
  if (typeof value !== 'number') return value ?? '';
  if (Number.isNaN(value)) return '';
  return name.endsWith('Bytes') ? formatBytes(value) : value.toFixed(Math.abs(value) < 10 && value % 1 !== 0 ? 1 : 0);
}

function tableOf({ results }: Report): string {
  const names = [
    ...new Set(
      results.flatMap(({ figures = {} }) => Object.keys(figures).filter((name) => figures[name] !== undefined)),
    ),
  ];
  const isTimed = results.some(({ timing }) => timing);
  const headings = ['case', 'contestant', ...(isTimed ? ['median ms (range)', '× first'] : []), ...names.map(inWords)];
  const rows = results.map((result, index) => {
    const { timing, figures } = result;
    const ms = (value: number): string => describeFigure('', value);
    const times = timing
      ? [
          `${ms(timing.medianMs)} (${ms(timing.minMs)}-${ms(timing.maxMs)})`,
          (timing.medianMs / baselineOf(results, result)!.medianMs).toFixed(2),
        ]
      : ['', ''];
    return [
      results[index - 1]?.case === result.case ? '' : result.case,
      result.contestant,
      ...(isTimed ? times : []),
      ...names.map((name) => describeFigure(name, figures?.[name])),
    ];
  });
  return formatTable(
    headings.map((name, index) => ({ name, isNumber: index > 1 })),
    rows,
  );
}

/** Writes NAME.txt, NAME.json and NAME.svg. */
export async function publish(name: string, dir: string, report: Report): Promise<void> {
  const machine = `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`;
  const text = [report.title, machine, tableOf(report), ...report.notes].join('\n');
  console.log(text);
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, `${name}.txt`), `${text}\n`);
  writeFileSync(join(dir, `${name}.json`), `${JSON.stringify({ machine, ...report }, null, 2)}\n`);
  writeFileSync(join(dir, `${name}.svg`), await (await import('./chart.ts')).chartOf(report));
  console.error(`Wrote ${join(dir, name)}.txt, .json and .svg`);
}
