/** One SELECT by each join strategy, in turns. */

import { crc32 } from 'node:zlib';
import type { ParsedStatement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { sumOf } from '#shared/collections';
import { ColoError, refused } from '#shared/errors';
import { STRATEGY_SETTINGS } from '#shared/plan/strategies';
import { incompleteMessage } from '../statements/counters.ts';
import { joinsOf } from '../statements/history.ts';
import type { Services } from '../statements/services.ts';
import type { ResultWriter } from '../statements/session.ts';
import { joinVerdicts } from './join-verdicts.ts';
import { flowsOf, joinExchangeIds } from './plan-graph.ts';
import type { Comparison, Probe, Trial } from './protocol.ts';
import { runContext } from './run-context.ts';
import { cut, isSetUp } from './run-script.ts';
import { type ConsoleSession, DISCARD_ROWS, type Outcome } from './session.ts';
import { type TextRow, TextRows } from './text-rows.ts';

const MAX_ROUNDS = 5;
/** No further round starts after this. */
const PATIENCE_MS = 3000;
const MAX_PROBED_CELL_LENGTH = 100;

type MeasuredRun = NonNullable<Outcome['run']>;

/** Hands `work` the script's query, after the USE and SET statements before it. Nothing that writes is ever repeated. */
async function withQuery<T>(
  session: ConsoleSession,
  sql: string,
  skipsOthers: boolean,
  work: (query: ParsedStatement, skippedCount: number) => Promise<T>,
): Promise<T> {
  const statements = parseStatements(sql);
  const position = statements.findLastIndex(({ statement }) => statement.kind === 'query');
  const setUp = statements.slice(0, position).filter(isSetUp);
  const skippedCount = statements.length - setUp.length - 1;
  if (position < 0 || (skippedCount > 0 && !skipsOthers))
    throw refused(`This needs one SELECT${skipsOthers ? '' : '. Only USE and SET for the session may come before it'}`);
  try {
    for (const statement of setUp) await session.execute(statement);
    return await work(statements[position]!, skippedCount);
  } catch (error) {
    const isMissing = error instanceof ColoError && ['unknownDatabase', 'unknownTable'].includes(error.kind);
    if (!isMissing || skippedCount === 0) throw error;
    throw refused(
      `${error.message}. Only the script's last SELECT runs here, so run the script on the Query page first`,
    );
  }
}

async function measure(
  session: ConsoleSession,
  query: ParsedStatement,
  writer: ResultWriter,
  isListed = false,
): Promise<MeasuredRun> {
  const { run } = await session.execute(query, writer, isListed);
  if (!run) throw refused('The query reads no table');
  return run;
}

export function probe(session: ConsoleSession, sql: string, skipsOthers: boolean): Promise<Probe> {
  return withQuery(session, sql, skipsOthers, async (query) => {
    let firstRow: TextRow | undefined;
    const writer = new TextRows((row) => {
      firstRow = row.map((cell) => cell && cut(cell, MAX_PROBED_CELL_LENGTH));
      return false;
    });
    const { summary } = await measure(session, query, writer);
    return { ...summary, columnNames: writer.columns!.map(({ name }) => name), firstRow, rowCount: writer.count };
  });
}

/** The untimed first run. Its checksum does not depend on the order of the rows. */
async function warmUp(session: ConsoleSession, query: ParsedStatement) {
  let checksum = 0;
  const writer = new TextRows((row) => {
    checksum = (checksum + crc32(JSON.stringify(row))) % 2 ** 48;
    return true;
  });
  const run = await measure(session, query, writer);
  return { run, rowCount: writer.count, checksum };
}

function trialOf(setting: string, runs: readonly MeasuredRun[]): Trial {
  const { plan, report, summary } = runs.toSorted((a, b) => a.summary.timeMs - b.summary.timeMs)[runs.length >> 1]!;
  const shuffled = report.traffic.filter(({ kind }) => kind === 'shuffle');
  const joinExchanges = joinsOf(plan).flatMap(joinExchangeIds);
  const joinBytes = sumOf(shuffled, ({ exchangeId, bytes }) => (joinExchanges.includes(exchangeId!) ? bytes : 0));
  return { ...summary, setting, joinBytes, flows: flowsOf(shuffled) };
}

async function compareQuery(
  { catalog, config, membership }: Services,
  session: ConsoleSession,
  query: ParsedStatement,
  skippedStatementCount: number,
): Promise<Comparison> {
  const entrants: (Awaited<ReturnType<typeof warmUp>> & { setting: string; timed: MeasuredRun[] })[] = [];
  const skipped: { setting: string; reason: string }[] = [];
  const mixOf = ({ summary }: MeasuredRun): string => summary.strategies.toSorted().join();

  for (const setting of STRATEGY_SETTINGS) {
    await session.set('colo_join_strategy', setting);
    try {
      const first = await warmUp(session, query);
      const { strategies } = first.run.summary;
      if (strategies.length === 0) throw refused('The query has no join, so every strategy would run it alike');
      if (setting !== 'auto' && !strategies.includes(setting))
        skipped.push({ setting, reason: 'The planner can use it for no join of this query, or a hint overrides it.' });
      else if (!entrants.some(({ run }) => mixOf(run) === mixOf(first.run)))
        entrants.push({ ...first, setting, timed: [] });
    } catch (error) {
      // A broadcast may pass the memory limit where the planner's own choice does not.
      if (setting === 'auto' || !(error instanceof ColoError) || error.kind === 'interrupted') throw error;
      skipped.push({ setting, reason: error.message });
    }
  }

  const startMs = performance.now();
  let rounds = 0;
  do {
    for (const { setting, timed } of entrants) {
      await session.set('colo_join_strategy', setting);
      const run = await measure(session, query, DISCARD_ROWS, rounds === 0);
      if (run.report.incomplete) throw refused(`${incompleteMessage(run.report.incomplete)}. Compare again`);
      timed.push(run);
    }
  } while (++rounds < MAX_ROUNDS && performance.now() - startMs < PATIENCE_MS);

  const { run, rowCount, checksum } = entrants[0]!;
  const joins = joinVerdicts(run, catalog, session.backendCount);
  return {
    trials: entrants.map(({ setting, timed }) => trialOf(setting, timed)),
    skipped,
    joins,
    context: runContext(catalog, run, joins),
    skippedStatementCount,
    rounds,
    rowCount,
    areAnswersEqual: entrants.every((other) => other.rowCount === rowCount && other.checksum === checksum),
    backendIds: membership.aliveIds(),
    linkMbps: config.colo_link_mbps,
    linkLatencyMs: config.colo_link_latency_ms,
  };
}

export function compare(
  services: Services,
  session: ConsoleSession,
  sql: string,
  skipsOthers: boolean,
): Promise<Comparison> {
  return withQuery(session, sql, skipsOthers, (query, skippedCount) =>
    compareQuery(services, session, query, skippedCount),
  );
}
