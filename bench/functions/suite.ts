/** Times every function, aggregate and window over one table, against DuckDB. */
import type { DuckDBConnection } from '@duckdb/node-api';
import { formatCount } from '#shared/values/format';
import { type Bench, type Rows, type SuiteOptions, withBench } from '../bench.ts';
import { duckRows, openDuckDb, PEER_NOTE } from '../duckdb.ts';
import { inTurns } from '../measure.ts';
import type { Report, Result } from '../report.ts';
import { allCases, type Case, type Kind } from './cases.ts';
import { loadSample, ROWS_PER_GROUP } from './sample.ts';

/** DuckDB's time counts as at least this, and as this where it has no such function. */
const FLOOR_MS = 20;
const TARGET_RATIO = 5;
const CHECKED_ROWS = 500;
const RELATIVE_TOLERANCE = 1e-9;
const WINDOW = 'OVER (PARTITION BY g ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)';

/** A value `v` for each `k`. */
function valuesSql(kind: Kind, call: string, where = ''): string {
  if (kind === 'aggregate') return `SELECT g AS k, ${call} AS v FROM sample ${where} GROUP BY g`;
  return `SELECT id AS k, ${call} ${kind === 'window' ? WINDOW : ''} AS v FROM sample ${where}`;
}

const someValuesSql = (kind: Kind, call: string): string =>
  valuesSql(
    kind,
    call,
    kind === 'scalar' ? `WHERE id < ${CHECKED_ROWS}` : `WHERE g < ${CHECKED_ROWS / ROWS_PER_GROUP}`,
  );
const totalSql = (total: string, values: string): string => `SELECT ${total}(v) FROM (${values}) all_values`;

/** The two sides print truth values, doubles and midnights differently. */
function isSameCell(own: string | null, peer: string | null): boolean {
  if (own === null || peer === null) return own === peer;
  const plain = (text: string): string => ({ true: '1', false: '0' })[text] ?? text.replace(/ 00:00:00$/, '');
  const [a, b] = [plain(own), plain(peer)];
  return (
    a === b || (a !== '' && b !== '' && Math.abs(Number(a) - Number(b)) <= RELATIVE_TOLERANCE * Math.abs(Number(b)))
  );
}

function differenceOf(own: Rows, peer: Rows): string | undefined {
  if (own.length !== peer.length) return `${own.length} rows against ${peer.length}`;
  const row = own.findIndex((cells, index) => !isSameCell(cells[1]!, peer[index]![1]!));
  return row < 0 ? undefined : `${own[row]![1]} against ${peer[row]![1]}`;
}

async function race(
  { client }: Bench,
  duck: DuckDBConnection,
  { kind, name, candidates, peerSql }: Case,
  rounds: number,
): Promise<Result> {
  const rowsOf = async (sql: string): Promise<Rows> => (await client.query(sql)).map(Object.values);
  let [call, problem]: (string | undefined)[] = [];
  for (const candidate of candidates()) {
    problem = await rowsOf(totalSql('count', someValuesSql(kind, candidate))).then(
      (rows) => (rows[0]![0] === '0' ? `${candidate} is always NULL` : undefined),
      (error: Error) => `${candidate}: ${error.message}`,
    );
    if (problem) continue;
    call = candidate;
    break;
  }
  if (!call) throw new Error(`No arguments were found, so add a call to OTHER_CALLS (${problem})`);

  // Where no peer is written out, DuckDB's function of the same name is one if it gives the same answers.
  const peerCall = peerSql ?? call;
  const own = await rowsOf(`${someValuesSql(kind, call)} ORDER BY k`);
  const difference = await duckRows(duck, `${someValuesSql(kind, peerCall)} ORDER BY k`).then(
    (rows) => differenceOf(own, rows),
    (error: Error) => error.message,
  );
  if (difference && peerSql) throw new Error(`${call} differs from DuckDB's answer: ${difference}`);

  // DuckDB can count some values without computing them, and Colo has no greatest BITMAP or JSON.
  const hasGreatest = !difference && (await rowsOf(totalSql('max', someValuesSql(kind, call))).catch(() => false));
  const total = hasGreatest ? 'max' : 'count';
  const [sql, peer] = [totalSql(total, valuesSql(kind, call)), totalSql(total, valuesSql(kind, peerCall))];
  const contestants = [{ run: () => client.query(sql) }, ...(difference ? [] : [{ run: () => duckRows(duck, peer) }])];
  const [coloMs, duckdbMs] = (await inTurns(contestants, rounds, 0)).map(({ timing }) => timing.medianMs);
  const ratio = coloMs! / Math.max(FLOOR_MS, duckdbMs ?? 0);
  return {
    case: kind === 'scalar' ? call : `${call} ${kind === 'window' ? 'OVER' : 'GROUP BY'}`,
    contestant: 'Colo',
    figures: { function: name, everyday: peerSql && 'yes', coloMs, duckdbMs, ratio },
  };
}

export function functions({
  rows,
  rounds,
  only,
  everyday,
  config,
}: SuiteOptions & { rows: number; only?: RegExp; everyday?: boolean }): Promise<Report> {
  const cases = allCases().filter(
    ({ kind, name, peerSql }) => (peerSql || !everyday) && (!only || only.test(name) || only.test(`${kind}s`)),
  );
  return withBench({ config }, async (bench) => {
    const duck = await openDuckDb();
    await loadSample(bench, duck, rows);
    await bench.client.query("SET time_zone = '+00:00'");
    const [results, failures]: [Result[], string[]] = [[], []];
    for (const one of cases) {
      console.error(one.name);
      await race(bench, duck, one, rounds).then(
        (result) => results.push(result),
        (error: Error) => failures.push(`FAILED ${one.name}: ${error.message}`),
      );
    }
    if (failures.length > 0) process.exitCode = 1;

    const ratioOf = ({ figures }: Result): number => Number(figures!.ratio);
    const usual = results.filter(({ figures }) => figures!.everyday);
    return {
      title: `Functions over ${formatCount(rows)} rows, against DuckDB, the worst first`,
      results: results.sort((a, b) => ratioOf(b) - ratioOf(a)),
      charted: 'ratio',
      notes: [
        `${usual.filter((result) => ratioOf(result) <= TARGET_RATIO).length} of ${usual.length} everyday cases are within ${TARGET_RATIO} times DuckDB's time.`,
        `The ratio counts DuckDB's time as at least ${FLOOR_MS} ms. Groups and partitions have about ${ROWS_PER_GROUP} rows. A time includes that of the arguments.`,
        PEER_NOTE,
        `Wherever DuckDB has a time, its answers for about ${CHECKED_ROWS} rows equalled Colo's.`,
        ...failures,
      ],
    };
  });
}
