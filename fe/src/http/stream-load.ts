/** Plans, runs and commits a Stream Load. Its body stays on the backend that received it. */
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Bound } from '#compiler/compile';
import type { Table } from '#compiler/schema/model';
import type { Edit } from '#compiler/schema/state';
import { plannerSettings } from '#compiler/session/planner-settings';
import { deferred } from '#shared/collections';
import { ColoError, toColoError } from '#shared/errors';
import { isAuthorized } from '#shared/net/access';
import type { HttpReply } from '#shared/net/http';
import { describeBadRow, summarizeBadRows, type WriteReport } from '#shared/plan/load';
import type { StreamLoadRequest } from '#shared/rpc/api';
import { writeSettings } from '#shared/values/convert';
import { commitEdits } from '../coordinator/commit.ts';
import type { LabelHolder } from '../coordinator/labels.ts';
import type { RunResult } from '../coordinator/query-run.ts';
import type { Services } from '../statements/services.ts';
import { NO_HINTS, type Session } from '../statements/session.ts';
import { type BodySource, bindLoad } from './bind-load.ts';
import { LoadClock } from './load-clock.ts';
import { type LoadOptions, readLoadOptions } from './load-options.ts';
import { loadSession } from './load-session.ts';

const MAX_ERROR_LOG_BYTES = 32 * 1024 * 1024;
const JOB_STATUSES = { PREPARE: 'RUNNING', PRECOMMITTED: 'PRECOMMITTED', VISIBLE: 'FINISHED' } as const;

/** One request, and how far it got, for its reply. */
interface Load {
  readonly backendId: number;
  readonly transactionId: number;
  readonly label: string;
  readonly clock: LoadClock;
  write?: WriteReport;
}

function bind(session: Session, table: Table, options: LoadOptions, source: BodySource): Bound {
  const context = session.bindingContext();
  const { columns, settings } = context.environment;
  const write = bindLoad(table, options, source, context);
  return {
    logical: write.rows,
    write,
    columns,
    conversion: { ...writeSettings(settings), cutsFractions: true },
    settings: { ...plannerSettings(session.state), planner: 'colo' },
  };
}

/** Flink's sink reads the id out of the message, to abort what an earlier run has left. */
function labelTakenReply({ label, state, transactionId }: LabelHolder): HttpReply['reply'] | undefined {
  if (state === 'ABORTED') return undefined;
  const holder = transactionId === undefined ? '' : `, relate to txn [${transactionId}], status [${state}]`;
  return {
    Status: 'Label Already Exists',
    ExistingJobStatus: JOB_STATUSES[state],
    Message: `Label [${label}] has already been used${holder}`,
  };
}

export class StreamLoads {
  readonly #services: Services;
  readonly #errorLogs = new LRUCache<string, string>({
    maxSize: MAX_ERROR_LOG_BYTES,
    sizeCalculation: (log) => log.length,
  });

  constructor(services: Services) {
    this.#services = services;
  }

  errorLog(id: string): string | undefined {
    return this.#errorLogs.get(id);
  }

  async run(backendId: number, request: StreamLoadRequest): Promise<HttpReply> {
    const { headers } = request;
    if (!isAuthorized(headers.get('authorization')))
      return { status: 401, reply: { Status: 'Fail', Message: 'Access denied: wrong user or password' } };
    const load: Load = {
      backendId,
      transactionId: this.#services.transactions.nextId(),
      label: headers.get('label') || randomUUID(),
      clock: new LoadClock(),
    };
    const head = {
      TxnId: load.transactionId,
      Label: load.label,
      Comment: headers.get('comment') ?? '',
      TwoPhaseCommit: String(headers.get('two_phase_commit')?.toLowerCase() === 'true'),
    };
    const outcome = await this.#load(request, load).catch((error) => ({
      Status: 'Fail',
      Message: toColoError(error).message,
    }));

    const { write, clock } = load;
    const { readRows = 0, acceptedRows = 0, badRowCount = 0 } = write ?? {};
    const counts = {
      NumberTotalRows: readRows,
      NumberLoadedRows: outcome.Status === 'Success' ? acceptedRows : 0,
      NumberFilteredRows: badRowCount,
      NumberUnselectedRows: readRows - acceptedRows - badRowCount,
    };
    const host = headers.get('x-forwarded-host') ?? headers.get('host');
    const errors: HttpReply['reply'] =
      write && badRowCount > 0
        ? { ErrorURL: `http://${host}/api/_load_error_log?file=${this.#keepErrorLog(write)}` }
        : {};
    return { status: 200, reply: { ...head, ...outcome, ...counts, ...clock.times(), ...errors } };
  }

  #keepErrorLog({ badRows, badRowCount }: WriteReport): string {
    const id = randomUUID();
    const byLine = [...badRows].sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
    const more = badRowCount > badRows.length ? [`and ${badRowCount - badRows.length} more bad rows`] : [];
    this.#errorLogs.set(id, `${[...byLine.map((row) => describeBadRow(row)), ...more].join('\n')}\n`);
    return id;
  }

  async #load({ database, table: name, headers, bodyId }: StreamLoadRequest, load: Load): Promise<HttpReply['reply']> {
    const { catalog, config, coordinator, labels, transactions } = this.#services;
    const { clock, label, transactionId } = load;
    clock.enter('plan');
    const options = readLoadOptions(headers);
    const session = loadSession(catalog, options.timeZone);
    clock.enter('begin');
    const { id } = session.table({ database, name });
    // The plan below must be made in the very tick in which the gate is seen open.
    while (coordinator.writeGates.isClosed(id)) await coordinator.writeGates.opened(id);
    const table = session.table({ database, name });
    const holder = labels.find(table.databaseId, label);
    const taken = holder && labelTakenReply(holder);
    if (taken) return taken;

    clock.enter('plan');
    const bound = bind(session, table, options, { bodyId, maxBytes: config.streaming_load_max_mb * 1024 * 1024 });
    const ended = deferred();
    const cancel = (): Promise<void> => {
      session.cancel('its transaction was aborted');
      return ended.promise;
    };
    const write = (labelEdits: () => Edit[]): Promise<void> =>
      session.during('Stream Load', NO_HINTS, () => this.#write(session, bound, options, load, labelEdits));
    try {
      await labels.using(table.databaseId, label, write, { transactionId, cancel });
    } finally {
      transactions.abandon(transactionId);
      ended.resolve();
    }
    return { Status: 'Success', Message: 'OK' };
  }

  async #write(session: Session, bound: Bound, options: LoadOptions, load: Load, along: () => Edit[]): Promise<void> {
    const { catalog, coordinator, membership, transactions } = this.#services;
    const { clock, label, transactionId: id } = load;
    const { table, partial } = bound.write!;
    const view = membership.view();
    const plan = { ...coordinator.plan(bound, view), rootHosts: [[load.backendId]] };
    const { timeoutSeconds, timeZone } = options;
    const twoPhase = options.isTwoPhase
      ? { label, expiresAtMs: Date.now() + timeoutSeconds * 1000, timeZone }
      : undefined;
    const { signal, memoryLimitBytes } = session.limits('timeout', timeoutSeconds);
    const limits = { signal, memoryLimitBytes: options.memoryLimitBytes ?? memoryLimitBytes };

    const commit = ({ write }: RunResult): void => {
      load.write = write;
      if (write.badRowCount > options.maxFilterRatio * (write.acceptedRows + write.badRowCount)) {
        throw new ColoError(
          'rowsRejected',
          `[DATA_QUALITY_ERROR] too many filtered rows: ${summarizeBadRows(write, 'line')}`,
        );
      }
      clock.enter('commit');
      if (partial || twoPhase)
        transactions.prepare({ id, databaseId: table.databaseId, tableId: table.id, partial, twoPhase }, write);
      else catalog.commit([...commitEdits(catalog, { tableId: table.id, write }), ...along()]);
    };
    clock.enter('write');
    await coordinator.execute(plan, view, { ...limits, commit });
    if (partial && !twoPhase) await transactions.commit(id, { ...limits, session: session.state, along });
  }
}
