/**
 * Carries out a fix that a join's verdict has offered, and runs its query again.
 *
 * The statements run only if the planner offers exactly them at that moment, and fixes take turns, so none is applied
 * twice. If one fails, the tables that the fix has made are removed. No table of the user's is ever dropped.
 */
import { setTimeout } from 'node:timers/promises';
import type { Plannable } from '#compiler/compile';
import type { Table } from '#compiler/schema/model';
import { erase } from '#compiler/schema/recycle-bin';
import type { ParsedStatement, Statement } from '#compiler/syntax/ast';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { messageOf, refused } from '#shared/errors';
import type { Fix, Refusal } from '#shared/plan/nodes';
import { joinsOf } from '../statements/history.ts';
import type { Services } from '../statements/services.ts';
import type { FixOutcome, SqlReply } from './protocol.ts';
import { isSetUp, runStatement } from './run-script.ts';
import type { ConsoleSession } from './session.ts';

/** How long the next run waits for buckets to move into their group. After that, its verdict says to wait. */
const STABILITY_PATIENCE_MS = 10_000;
const STABILITY_CHECK_MS = 100;

function plannableOf(statement: Statement): Plannable {
  switch (statement.kind) {
    case 'explain':
      return statement.subject;
    case 'createTableAs':
      return statement.query;
    case 'query':
    case 'insert':
    case 'update':
    case 'merge':
    case 'delete':
    case 'deleteUsing':
      return statement;
    default:
      throw refused('A fix needs the statement that it was offered for');
  }
}

export class Fixes {
  readonly #services: Services;
  #last: Promise<unknown> = Promise.resolve();

  constructor(services: Services) {
    this.#services = services;
  }

  /** `sql` is the statement that the fix was offered for, after its SET statements. Only a SELECT is run again. */
  async apply(session: ConsoleSession, sql: string, statements: unknown): Promise<SqlReply> {
    const setUp = parseStatements(sql);
    const subject = setUp.pop();
    if (!subject || !setUp.every(isSetUp) || !Array.isArray(statements) || statements.length === 0)
      throw refused('A fix needs its statements, and the one statement that it was offered for');
    for (const statement of setUp) await session.execute(statement);

    const turn = this.#last.then(async (): Promise<FixOutcome> => {
      const offered = (await this.#refusalsOf(session, subject)).map((refusal) => refusal.fix());
      const fix = offered.find((one) => JSON.stringify(one.statements) === JSON.stringify(statements));
      return fix ? this.#carryOut(session, fix) : { kind: 'outdated' };
    });
    this.#last = turn.catch(() => {});
    const outcome = await turn;

    const isApplied = outcome.kind === 'applied';
    if (subject.statement.kind !== 'query' || session.isStopped || (isApplied && outcome.fix.needsQueryChange))
      return { results: [], statementCount: 0, fix: outcome };
    if (isApplied) await this.#untilStable(session, subject);
    return { results: [await runStatement(session, subject)], statementCount: 1, fix: outcome };
  }

  #refusalsOf(session: ConsoleSession, { statement, text, hints }: ParsedStatement): Promise<Refusal[]> {
    const { coordinator, membership } = this.#services;
    return session.during(text, hints, async () => {
      const plan = coordinator.plan(session.bind(plannableOf(statement)), membership.view());
      return joinsOf(plan).flatMap(({ refusal }) => refusal ?? []);
    });
  }

  async #untilStable(session: ConsoleSession, query: ParsedStatement): Promise<void> {
    const endMs = performance.now() + STABILITY_PATIENCE_MS;
    while (!session.isStopped && performance.now() < endMs) {
      // A query that can no longer be planned says why when it runs.
      const refusals = await this.#refusalsOf(session, query).catch(() => []);
      if (!refusals.some(({ cause }) => cause === 'unstable')) return;
      await setTimeout(STABILITY_CHECK_MS);
    }
  }

  async #carryOut(session: ConsoleSession, fix: Fix): Promise<FixOutcome> {
    const { catalog } = this.#services;
    const madeIds: number[] = [];
    /** The user's tables that the fix alters, as they were. */
    const originals = new Map<number, Table>();
    for (const parsed of parseStatements(fix.statements.join('\n'))) {
      const { statement, text } = parsed;
      try {
        if (statement.kind === 'alterTable') {
          const table = session.table(statement.table);
          if (!madeIds.includes(table.id) && !originals.has(table.id)) originals.set(table.id, table);
          // A swap is several quick statements, and must not be left halfway.
          await session.executeEvenIfStopped(parsed);
        } else {
          await session.execute(parsed);
        }
        if (statement.kind === 'createTable' || statement.kind === 'createTableAs')
          madeIds.push(session.table(statement.table).id);
      } catch (error) {
        const successorOf = ({ databaseId, name }: Table) => catalog.findRelation(databaseId, name);
        // A copy that has taken a table's name holds the user's rows by now.
        const keptIds = [...originals.values()].map((table) => successorOf(table)?.id);
        const leftovers = madeIds.filter((id) => !keptIds.includes(id)).flatMap((id) => catalog.tables.get(id) ?? []);
        if (leftovers.length > 0)
          catalog.commit(
            erase(
              catalog,
              leftovers.map(({ id, databaseId }) => ({ databaseId, tableId: id })),
            ),
            'removal',
          );
        const changed = [...originals.values()].filter(
          (table) => successorOf(table)?.id !== table.id || catalog.tables.get(table.id)?.groupId !== table.groupId,
        );
        return {
          kind: 'failed',
          wasCancelled: session.isStopped,
          statement: text,
          error: messageOf(error),
          removed: leftovers.filter(({ droppedAtMs }) => droppedAtMs === undefined).map(({ name }) => name),
          changed: changed.map(({ name }) => name),
        };
      }
    }
    return { kind: 'applied', fix };
  }
}
