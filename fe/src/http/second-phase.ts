/**
 * `_stream_load_2pc`: commits or aborts a load that was sent with `two_phase_commit`.
 *
 * Connectors repeat these requests after a failure, and tell from the wording of the answer that the first one got
 * through. So the words about a transaction's state are Doris's.
 */
import { refused, toColoError } from '#shared/errors';
import { isAuthorized } from '#shared/net/access';
import { ACCESS_DENIED, type HttpReply, type SecondPhaseRequest } from '#shared/net/http';
import { type LabelHolder, labelEdit } from '../coordinator/labels.ts';
import type { Services } from '../statements/services.ts';
import { NO_HINTS } from '../statements/session.ts';
import { loadSession } from './load-session.ts';

type Find = () => LabelHolder;

function finder({ labels }: Services, databaseId: number, headers: SecondPhaseRequest['headers']): Find {
  const [id, label] = [headers.get('txn_id'), headers.get('label')];
  if (id ? !/^\d{1,16}$/.test(id) : !label) throw refused('The header txn_id must be a number, unless label is given');
  return () => {
    const holder = id ? labels.findTransaction(databaseId, Number(id)) : labels.find(databaseId, label!);
    if (!holder) throw refused(id ? `transaction [${id}] not found` : `transaction not found, label=${label}`);
    return holder;
  };
}

function checkPrecommitted({ state, transactionId = 0 }: LabelHolder, operation: string): void {
  const transaction = `transaction [${transactionId}]`;
  if (state === 'PREPARE') throw refused(`${transaction} is still loading, not pre-committed`);
  if (state === 'ABORTED') throw refused(`${transaction} is already aborted`);
  if (state === 'VISIBLE')
    throw refused(
      `${transaction} is already ${operation === 'commit' ? 'visible, not pre-committed.' : 'VISIBLE, could not abort.'}`,
    );
}

async function commit(services: Services, databaseId: number, find: Find): Promise<void> {
  const { catalog, transactions } = services;
  checkPrecommitted(find(), 'commit');
  const { label, transactionId } = find();
  const session = loadSession(catalog, catalog.pendingWrites.get(transactionId!)!.twoPhase!.timeZone);
  const along = () => [labelEdit(databaseId, label, transactionId)];
  try {
    await session.during('Stream Load', NO_HINTS, () =>
      transactions.commit(transactionId!, { ...session.limits('insert_timeout'), session: session.state, along }),
    );
  } catch (error) {
    // Another request may have ended it meanwhile.
    checkPrecommitted(find(), 'commit');
    throw error;
  }
}

async function abort({ labels, transactions }: Services, databaseId: number, find: Find): Promise<void> {
  const { cancel } = find();
  await cancel?.();
  const holder = find();
  if (cancel && holder.state === 'ABORTED') return;
  checkPrecommitted(holder, 'abort');
  transactions.abort(holder.transactionId!);
  labels.noteFailure(databaseId, holder.label, holder.transactionId);
}

export async function secondPhase(services: Services, { database, headers }: SecondPhaseRequest): Promise<HttpReply> {
  if (!isAuthorized(headers.get('authorization')))
    return { status: 401, reply: { status: 'FAILED', msg: ACCESS_DENIED } };
  const operation = headers.get('txn_operation');
  try {
    if (operation !== 'commit' && operation !== 'abort')
      throw refused('The header txn_operation must be commit or abort');
    await services.membership.returned;
    const databaseId = services.catalog.database(database).id;
    const find = finder(services, databaseId, headers);
    const { transactionId } = find();
    await (operation === 'commit' ? commit : abort)(services, databaseId, find);
    return {
      status: 200,
      reply: { status: 'Success', msg: `transaction [${transactionId}] ${operation} successfully.` },
    };
  } catch (error) {
    return { status: 200, reply: { status: 'ANALYSIS_ERROR', msg: toColoError(error).message } };
  }
}
