/** Plans, runs and commits a Stream Load. Its body stays on the backend that received it. */
import { randomInt, randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { bindExpression } from '#compiler/bind/bind-expression';
import { Scope } from '#compiler/bind/scope';
import { defaultOf } from '#compiler/bind/written-rows';
import type { ClusterView } from '#compiler/cluster/view';
import { plannerInput } from '#compiler/compile';
import { filterOf, projectOf } from '#compiler/logical/builders';
import { anyOf, castTo, makeCall } from '#compiler/logical/expressions';
import { type DistributedPlan, planWrite } from '#compiler/physical/planner';
import { tableSink } from '#compiler/physical/table-sink';
import { makesPartitions } from '#compiler/schema/automatic-partitions';
import type { Table } from '#compiler/schema/model';
import { checkDistinctNames, positionsOf, sameName } from '#compiler/schema/names';
import { findPartitions } from '#compiler/schema/partition-ddl';
import { COLO_PROFILE } from '#compiler/search/colo-profile';
import { plannerSettings } from '#compiler/session/planner-settings';
import { ColoError, refused, toColoError } from '#shared/errors';
import { hiddenColumnError, isDeleteSign, isHiddenName } from '#shared/files/hidden-columns';
import { isAuthorized } from '#shared/net/access';
import type { Column, Expr } from '#shared/plan/expr';
import { describeBadRow, summarizeBadRows, type TableSink, type WriteReport } from '#shared/plan/load';
import type { PlanNode } from '#shared/plan/nodes';
import type { FrontendApi, StreamLoadRequest } from '#shared/rpc/api';
import { BOOLEAN, INT, isSketch, STRING } from '#shared/types';
import { commitEdits } from '../coordinator/commit.ts';
import type { Services } from '../statements/services.ts';
import { NO_HINTS, Session } from '../statements/session.ts';
import { LoadClock } from './load-clock.ts';
import { type ColumnMapping, type LoadOptions, readLoadOptions } from './load-options.ts';

type Reply = ReturnType<FrontendApi['streamLoad']>;

const MAX_ERROR_LOG_BYTES = 32 * 1024 * 1024;

/** Gives the name of the field with Doris's delete sign, whose values only the backend sees. */
function checkHiddenColumns(table: Table, mappings: readonly ColumnMapping[]): string | undefined {
  const hidden = mappings.filter(
    ({ name }) => isHiddenName(name) && !table.columns.some((column) => sameName(column.name, name)),
  );
  const other = hidden.find(({ name, expression }) => expression || !isDeleteSign(name));
  if (other) throw hiddenColumnError(other.name, 'the header columns');
  return hidden[0]?.name;
}

function toSingleTablet(sink: TableSink): TableSink {
  if (sink.bucketColumns.length > 0)
    throw refused('The header load_to_single_tablet needs a table that is DISTRIBUTED BY RANDOM');
  const partitions = sink.partitions.map(({ bounds, tablets }) => ({
    bounds,
    tablets: [tablets[randomInt(tablets.length)]!],
  }));
  return { ...sink, partitions };
}

function planLoad(
  { config, coordinator }: Services,
  session: Session,
  view: ClusterView,
  table: Table,
  options: LoadOptions,
  bodyId: number,
): DistributedPlan {
  const context = session.bindingContext();
  const { columns } = context.environment;
  const mappings: readonly ColumnMapping[] = options.columns ?? [];
  const deleteSignName = checkHiddenColumns(table, mappings);
  const named = mappings.filter((mapping) => !mapping.expression).map((mapping) => mapping.name);
  const derived = mappings.filter((mapping) => mapping.expression);
  // With derived columns only, the file has the table's columns, as in Doris.
  const fieldNames = named.length > 0 ? named : table.columns.map((column) => column.name);
  checkDistinctNames(fieldNames);
  if (derived.length === 0 && !table.columns.some((column) => fieldNames.some((name) => sameName(name, column.name))))
    throw refused(`The header columns names no column of the table \`${table.name}\``);
  const lineColumn = columns.create('line', INT);
  const fields = fieldNames.map((name) => columns.create(name, STRING));

  const fieldScope = new Scope(fields.map((field) => ({ name: field.name, expr: field })));
  const derivedAt = positionsOf(
    table.columns,
    derived.map((mapping) => mapping.name),
    'columns header',
  );
  const exprs = table.columns.map((column, position): Expr => {
    const { expression } = derived[derivedAt.indexOf(position)] ?? {};
    if (expression) return bindExpression(expression, { name: 'columns header', context, scope: fieldScope });
    return fields.find((field) => sameName(field.name, column.name)) ?? defaultOf(column, context);
  });
  const sources = exprs.map((expr, position): Column => columns.create(table.columns[position]!.name, expr.type));
  // A key that a JSON object or a Parquet file lacks gets the column's default.
  const missing = fields.map((field) => {
    const column = table.columns.find(({ name }) => sameName(name, field.name));
    const fallback = column?.default && !isSketch(column.type) ? castTo(defaultOf(column, context), STRING) : undefined;
    return fallback?.kind === 'literal' ? (fallback.value as string) : null;
  });
  const maxBytes = config.streaming_load_max_mb * 1024 * 1024;
  const body: PlanNode = {
    kind: 'load',
    bodyId,
    maxBytes,
    format: options.format,
    missing,
    hasNamedFields: named.length > 0,
    deleteSign: fields.find((field) => field.name === deleteSignName),
    output: [lineColumn, ...fields],
  };
  let rows: PlanNode = projectOf(body, [lineColumn, ...sources], [lineColumn, ...exprs]);

  if (options.where) {
    const converted = sources.map((source, position) => ({
      name: source.name,
      expr: castTo(source, table.columns[position]!.type, '$try_cast'),
    }));
    const condition = castTo(
      bindExpression(options.where, { name: 'where header', context, scope: new Scope(converted) }),
      BOOLEAN,
    );
    // In strict mode a value that does not convert is a bad row, and must not slip away as an unselected one.
    const isBad = options.isStrict
      ? converted.map(({ expr }, position) =>
          makeCall('$and', makeCall('isnull', expr), makeCall('$not', makeCall('isnull', sources[position]!))),
        )
      : [];
    rows = filterOf(rows, [anyOf([condition, ...isBad])]);
  }
  const partitions = findPartitions(
    table,
    options.temporaryPartitions ?? options.partitions,
    !!options.temporaryPartitions,
  );
  const cluster = coordinator.clusterShape(view);
  const input = plannerInput(
    { ...session.state, cluster, profile: COLO_PROFILE },
    { columns, settings: plannerSettings(session.state) },
  );
  const sink = {
    ...tableSink(cluster.isAlive, table, partitions, sources),
    makesPartitions: makesPartitions(table, options.temporaryPartitions ?? options.partitions),
    lineColumn,
    isStrict: options.isStrict,
  };
  return planWrite(rows, input, {
    table,
    partitions,
    sink: options.isToSingleTablet ? toSingleTablet(sink) : sink,
  });
}

export class StreamLoads {
  readonly #services: Services;
  readonly #errorLogs = new LRUCache<string, string>({
    maxSize: MAX_ERROR_LOG_BYTES,
    sizeCalculation: (log) => log.length,
  });
  #nextTransactionId = Date.now();

  constructor(services: Services) {
    this.#services = services;
  }

  errorLog(id: string): string | undefined {
    return this.#errorLogs.get(id);
  }

  async run(backendId: number, request: StreamLoadRequest): Promise<Reply> {
    const { headers } = request;
    if (!isAuthorized(headers.get('authorization')))
      return { status: 401, reply: { Status: 'Fail', Message: 'Access denied: wrong user or password' } };
    const progress: Progress = { clock: new LoadClock() };
    const head = {
      TxnId: this.#nextTransactionId++,
      Label: headers.get('label') || randomUUID(),
      Comment: headers.get('comment') ?? '',
      TwoPhaseCommit: 'false',
    };
    const outcome = await this.#load(backendId, request, head.Label, progress).catch((error) => ({
      Status: 'Fail',
      Message: toColoError(error).message,
    }));

    const { write, clock } = progress;
    const { readRows = 0, acceptedRows = 0, badRowCount = 0 } = write ?? {};
    const counts = {
      NumberTotalRows: readRows,
      NumberLoadedRows: outcome.Status === 'Success' ? acceptedRows : 0,
      NumberFilteredRows: badRowCount,
      NumberUnselectedRows: readRows - acceptedRows - badRowCount,
    };
    const host = headers.get('x-forwarded-host') ?? headers.get('host');
    const errors: Reply['reply'] =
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

  async #load(
    backendId: number,
    { database, table: name, headers, bodyId }: StreamLoadRequest,
    label: string,
    progress: Progress,
  ): Promise<Reply['reply']> {
    const { catalog, coordinator, labels, membership } = this.#services;
    const { clock } = progress;
    const session = new Session(catalog, 0, 'root', '');
    clock.enter('plan');
    const options = readLoadOptions(headers);
    clock.enter('begin');
    const table = session.table({ database, name });
    const existing = labels.statusOf(table.databaseId, label);
    if (existing)
      return {
        Status: 'Label Already Exists',
        ExistingJobStatus: existing,
        Message: `Label [${label}] has already been used`,
      };

    clock.enter('plan');
    const view = membership.view();
    const plan = { ...planLoad(this.#services, session, view, table, options, bodyId), rootHosts: [[backendId]] };
    clock.enter('begin');
    await labels.using(table.databaseId, label, (labelEdits) =>
      session.during('Stream Load', NO_HINTS, () => {
        clock.enter('write');
        const { signal, memoryLimitBytes } = session.limits('timeout', options.timeoutSeconds);
        const commit = ({ write }: { write: WriteReport }): void => {
          progress.write = write;
          if (write.badRowCount > options.maxFilterRatio * (write.acceptedRows + write.badRowCount)) {
            throw new ColoError(
              'rowsRejected',
              `[DATA_QUALITY_ERROR] too many filtered rows: ${summarizeBadRows(write, 'line')}`,
            );
          }
          clock.enter('commit');
          catalog.commit([...commitEdits(catalog, { tableId: table.id, write }), ...labelEdits()]);
        };
        return coordinator.execute(plan, view, {
          signal,
          memoryLimitBytes: options.memoryLimitBytes ?? memoryLimitBytes,
          commit,
        });
      }),
    );
    return { Status: 'Success', Message: 'OK' };
  }
}

/** How far a load got, for its reply. */
interface Progress {
  readonly clock: LoadClock;
  write?: WriteReport;
}
