/** What Doris's connectors ask an FE around their loads: a table's schema, the backends, a label's state, and DDL. */
import { type Context, Hono } from 'hono';
import { resolveRelation, resolveTable } from '#compiler/bind/bind-relation';
import type { ColumnShape, Table } from '#compiler/schema/model';
import { relationColumns } from '#compiler/session/information-schema';
import { bindingContext } from '#compiler/session/state';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError, refused } from '#shared/errors';
import { mayBeRebound } from '#shared/net/access';
import { isFloating, isInteger, type SqlType } from '#shared/types';
import { type TextRow, TextRows } from '../console/text-rows.ts';
import { execute } from '../statements/execute.ts';
import type { Services } from '../statements/services.ts';
import { Session } from '../statements/session.ts';
import { aggregationText, KEYS_TYPES } from '../statements/show-columns.ts';
import { success } from './colocate-routes.ts';

const DEFAULT_ROW_LIMIT = 1000;
const MAX_ROW_LIMIT = 10_000;
const MAX_RESULT_LENGTH = 16 * 1024 * 1024;

/** The name by which Doris knows the type inside. */
function primitiveName(type: SqlType): string {
  if (type.kind === 'decimal') return `DECIMAL${type.precision <= 9 ? 32 : type.precision <= 18 ? 64 : 128}`;
  return `${type.kind.toUpperCase()}${['date', 'datetime', 'time'].includes(type.kind) ? 'V2' : ''}`;
}

function describeColumn(table: Table | undefined, column: ColumnShape, position: number): Record<string, string> {
  const { name, type, isNullable, comment = '' } = column;
  const isKey = position < (table?.keyCount ?? 0);
  return {
    name,
    type: primitiveName(type),
    ...(type.kind === 'decimal' && { precision: String(type.precision), scale: String(type.scale) }),
    comment,
    aggregation_type: aggregationText(table, { ...column, isKey }),
    is_nullable: isNullable ? 'Yes' : 'No',
    is_key: isKey ? 'Yes' : 'No',
  };
}

function schemaOf({ catalog }: Services, database: string, name: string): object {
  const relation = resolveRelation(catalog, { database, name }, undefined);
  const table = relation.kind === 'table' ? relation : undefined;
  const columns = relationColumns(relation, bindingContext({ schema: catalog }));
  return {
    status: 200,
    keysType: table && KEYS_TYPES[table.model],
    properties: columns.map((column, position) => describeColumn(table, column, position)),
  };
}

async function bodyOf({ req }: Context): Promise<Record<string, unknown>> {
  const body: unknown = await req.json().catch(() => undefined);
  if (typeof body !== 'object' || body === null) throw refused('The body must be a JSON object');
  return body as Record<string, unknown>;
}

/** A number that JSON would round stays text. */
function cellOf(text: string | null, type: SqlType): string | number | boolean | null {
  if (text !== null && type.kind === 'boolean') return text === '1';
  const isExact = isFloating(type)
    ? Number.isFinite(Number(text))
    : isInteger(type) && Number.isSafeInteger(Number(text));
  return text !== null && isExact ? Number(text) : text;
}

async function runStatement(services: Services, context: Context, database: string): Promise<object> {
  // A web page whose name has been pointed at this address would pass for the same origin.
  if (context.req.header('origin') !== undefined && mayBeRebound(context.req.header('host')))
    throw refused('A browser must reach this route by IP address or as localhost, unless COLO_PASSWORD is set');
  const { stmt, limit } = await bodyOf(context);
  const [statement, second] = typeof stmt === 'string' ? parseStatements(stmt) : [];
  if (!statement || second) throw refused('The body must have one statement, as in {"stmt": "SELECT 1"}');
  const maxRows = typeof limit === 'number' && limit >= 1 ? Math.min(limit, MAX_ROW_LIMIT) : DEFAULT_ROW_LIMIT;
  const session = new Session(services.catalog, services.nextSessionId++, 'root', '');
  session.use(database);
  context.req.raw.signal.addEventListener('abort', () => session.cancel('its client has gone'));

  const rows: TextRow[] = [];
  let length = 0;
  const writer = new TextRows((row) => {
    length += row.join().length;
    return rows.push(row) < maxRows && length <= MAX_RESULT_LENGTH;
  });
  const startMs = Date.now();
  await execute(services, session, statement, writer);
  if (length > MAX_RESULT_LENGTH) throw refused('The result is too large for this route: use a MySQL client');
  const [{ columns }, time] = [writer, Date.now() - startMs];
  if (!columns) return { type: 'exec_status', status: {}, time };
  return {
    type: 'result_set',
    meta: columns.map(({ name, type }) => ({ name, type: type.kind.toUpperCase() })),
    data: rows.map((row) => row.map((cell, index) => cellOf(cell, columns[index]!.type))),
    time,
  };
}

/** As in Doris, a request that is understood and refused has the HTTP status 200 and the `code` 1. */
const answering =
  (answer: (context: Context, params: Record<string, string>) => unknown) =>
  async (context: Context): Promise<Response> => {
    try {
      return success(context, await answer(context, context.req.param()));
    } catch (error) {
      if (!(error instanceof ColoError)) throw error;
      return context.json({ msg: 'Error', code: 1, data: error.message, count: 0 });
    }
  };

export function connectorRoutes(services: Services): Hono {
  const { catalog, labels, membership } = services;
  const schema = answering((_, { database, table }) => schemaOf(services, database!, table!));
  const backends = answering(async ({ req }) => {
    await membership.returned;
    const aliveIds = membership.aliveIds();
    const all = catalog
      .knownBackends()
      .map(({ id, host, httpPort }) => ({ ip: host, http_port: httpPort, is_alive: aliveIds.includes(id) }));
    return { backends: req.query('is_alive')?.toLowerCase() === 'true' ? all.filter((one) => one.is_alive) : all };
  });
  const loadState = answering(
    ({ req }, { database }) =>
      labels.find(catalog.database(database!).id, req.query('label') ?? '')?.state ?? 'UNKNOWN',
  );
  // Flink's sink asks before it adds or drops a column. The ALTER TABLE that follows says whether that one is allowed.
  const canChange = answering((_, { database, table }) => {
    resolveTable(catalog, { database, name: table! }, undefined);
    return null;
  });
  return new Hono()
    .get('/backends', backends)
    .get('/:database/get_load_state', loadState)
    .get('/:database/:table/_schema', schema)
    .get('/internal/:database/:table/_schema', schema)
    .get('/enable_light_schema_change/:database/:table', canChange)
    .post(
      '/query/:namespace{default_cluster|internal}/:database',
      answering((context, { database }) => runStatement(services, context, database!)),
    );
}
