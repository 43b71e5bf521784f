/** Runs one parsed statement in a session. */

import type { ParsedStatement, Statement, StatementOf } from '#compiler/syntax/ast';
import { ColoError, refused, unsupported } from '#shared/errors';
import { alterSystem, cleanLabel, cleanTrash, setFrontendConfig } from './administration.ts';
import { alterTable } from './alter-table.ts';
import { analyze } from './analyze.ts';
import { FAILED_COUNTERS, setsCounters } from './counters.ts';
import { createTableAs, definitionEdits, isRemoval } from './definitions.ts';
import { deleteRows } from './delete.ts';
import { changeRows, insert } from './insert.ts';
import { explain, select } from './select.ts';
import type { Services } from './services.ts';
import type { ResultWriter, Session } from './session.ts';
import { show } from './show.ts';

function kill(
  { sessions }: Pick<Services, 'sessions'>,
  session: Session,
  { connectionId, isQueryOnly }: StatementOf<'kill'>,
): void {
  const victim = sessions.get(connectionId);
  if (!victim) throw new ColoError('unknownConnection', `Unknown thread id: ${connectionId}`);
  victim.cancel(`it was killed by connection ${session.id}`);
  if (!isQueryOnly) victim.disconnect();
}

/** Every write commits by itself. */
function transact(session: Session, { action }: StatementOf<'transaction'>): void {
  const hasWritten = session.transaction?.hasWritten;
  session.transaction = action === 'begin' ? { hasWritten: false } : undefined;
  if (action === 'rollback' && hasWritten)
    throw refused('ROLLBACK cannot undo the writes of this transaction: Colo commits each statement by itself');
}

function wrote(session: Session, rows: number): number {
  if (session.transaction || !session.variable('autocommit')) session.transaction = { hasWritten: true };
  return rows;
}

async function dispatch(
  services: Services,
  session: Session,
  statement: Statement,
  writer: ResultWriter,
): Promise<unknown> {
  switch (statement.kind) {
    case 'query':
      return services.history.track(session, () => select(services, session, statement, writer));
    case 'explain':
      return explain(services, session, statement, writer);
    case 'show': {
      const { columns, rows } = show(services, session, statement);
      writer.begin(columns);
      return writer.rows(rows);
    }
    case 'insert':
      return wrote(session, (await insert(services, session, statement)).write.acceptedRows);
    case 'delete':
      return wrote(session, await deleteRows(services, session, statement));
    case 'createTableAs':
      return wrote(session, await createTableAs(services, session, statement));
    case 'alterTable':
      return alterTable(services, session, statement);
    case 'use':
      return session.use(statement.database);
    case 'set':
      return session.assign(statement.assignments);
    case 'transaction':
      return transact(session, statement);
    case 'kill':
      return kill(services, session, statement);
    case 'alterSystem':
      return alterSystem(services, statement);
    case 'setConfig':
      return setFrontendConfig(services, statement);
    case 'cleanLabel':
      return cleanLabel(services, statement);
    case 'cleanTrash':
      return cleanTrash(services, statement);
    case 'update':
    case 'merge':
    case 'deleteUsing':
      return wrote(session, (await changeRows(services, session, statement)).write.acceptedRows);
    case 'analyze':
      return analyze(services, session, statement);
    case 'other':
      throw unsupported(statement.name);
    default:
      services.catalog.commit(
        definitionEdits(services, session, statement),
        isRemoval(statement) ? 'removal' : 'change',
      );
      return statement.kind === 'truncate' && wrote(session, 0);
  }
}

/** Returns the number of affected rows. A statement with a result has called `writer.begin` by then. */
export async function execute(
  services: Services,
  session: Session,
  { statement, text, hints, dorisRefusals, parameters }: ParsedStatement,
  writer: ResultWriter,
): Promise<number> {
  const { catalog, membership } = services;
  await membership.returned;
  if (statement.kind !== 'show' || !['warnings', 'errors'].includes(statement.subject.kind)) session.resetDiagnostics();
  for (const message of new Set(dorisRefusals.map((refusal) => refusal.message))) session.warnings.push(message);
  try {
    const affectedRows = await session.during(
      text,
      hints,
      () => dispatch(services, session, statement, writer),
      parameters,
    );
    if (catalog.staleness && session.warnings.length === 0) session.warnings.push(catalog.staleness.message);
    return typeof affectedRows === 'number' ? affectedRows : 0;
  } catch (error) {
    if (setsCounters(statement)) session.lastQuery = FAILED_COUNTERS;
    // An old catalog reaches no backend and commits nothing. That is then the cause of whatever fails.
    throw catalog.staleness ?? error;
  }
}
