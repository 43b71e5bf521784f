/** A running cluster's database and history as the text of a schema and queries, like that of `colo capture`. */
import { refused } from '#shared/errors';
import { counted } from '#shared/values/format';
import { type PartitionedSize, sizeNotes } from '#shared/values/sql-notes';
import type { StatedColumn } from '#shared/values/stated-column';
import { mapInSteps, type OnStep } from '../plan/progress.ts';
import { type HistoryRun, tallyRun } from '../workload/audit/colo-history.ts';
import { QueryTally } from '../workload/audit/tally.ts';
import { captureQueries } from '../workload/captured-queries.ts';
import { tableKey } from '../workload/tables.ts';
import { TrialSchema } from '../workload/trial-schema.ts';
import type { TakenDatabase } from './requests.ts';

const MAX_NAMED = 5;

export interface RelationFacts {
  readonly name: string;
  /** Its CREATE statement, and those that add to it. */
  readonly statements: readonly string[];
  /** Left out for a view. */
  readonly table?: {
    readonly size: PartitionedSize;
    readonly columns: readonly StatedColumn[];
    readonly hasHotValues: boolean;
    /** Left out if SET STATS has given it another size than it has. */
    readonly bucketRows?: readonly number[];
  };
}

export interface DatabaseFacts {
  readonly database: string;
  /** Those that are alive. */
  readonly backends: number;
  readonly deadBackends: number;
  readonly relations: readonly RelationFacts[];
  /** Newest first, so that a query's latest run is its example. */
  readonly history: readonly HistoryRun[];
}

interface Pending {
  readonly name: string;
  readonly sql: string;
  readonly table?: RelationFacts['table'];
  refusal?: string;
}

function paragraphOf(schema: TrialSchema, { name, sql, table }: Pending): string {
  if (!table) return sql;
  const statistics = schema.statisticsSql(name, table.columns).map((statement) => `${statement};`);
  return [...sizeNotes(table.size), sql, ...statistics].join('\n');
}

/** A view or a foreign key may need something that comes after it, so what is refused is tried again. */
async function schemaTextOf(
  { database, relations }: DatabaseFacts,
  onStep: OnStep,
): Promise<{ text: string; leftOut: Pending[] }> {
  const schema = new TrialSchema(database);
  const paragraphs = [schema.opening];
  let pending: Pending[] = [
    ...relations.map(({ name, statements, table }) => ({ name, sql: statements[0]!, table })),
    ...relations.flatMap(({ name, statements }) =>
      statements.slice(1).map((sql) => ({ name: `a part of ${name}`, sql })),
    ),
  ];
  for (let count = Infinity; pending.length > 0 && pending.length < count; ) {
    count = pending.length;
    const tried = await mapInSteps('Writing the schema', pending, onStep, (one) => {
      const refusal = schema.refusalOf(one.sql);
      if (refusal === undefined) paragraphs.push(paragraphOf(schema, one));
      return { ...one, refusal };
    });
    pending = tried.filter(({ refusal }) => refusal !== undefined);
  }
  return { text: `${paragraphs.join('\n\n')}\n`, leftOut: pending };
}

function tablesNote(
  relations: readonly RelationFacts[],
  applies: (table: NonNullable<RelationFacts['table']>) => boolean,
  text: string,
): string[] {
  const names = relations.flatMap(({ name, table }) => (table && applies(table) ? name : []));
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return names.length > 0 ? [`${text}: ${names.slice(0, MAX_NAMED).join(', ')}${more}`] : [];
}

export async function takeDatabase(facts: DatabaseFacts, onStep: OnStep): Promise<TakenDatabase> {
  const { database, backends, deadBackends, relations, history } = facts;
  if (!relations.some(({ table }) => table)) throw refused(`Database ${database} has no tables`);
  const { text, leftOut } = await schemaTextOf(facts, onStep);
  await onStep({ name: 'Reading the History' });
  const tally = new QueryTally('the History');
  for (const run of history) tallyRun(tally, run);
  const queries = captureQueries(text, database, tally.log);
  const buckets = relations.flatMap(({ name, table }) =>
    table?.bucketRows ? [[tableKey(database, name), table.bucketRows] as const] : [],
  );
  return {
    source: {
      schema: [{ name: 'schema.sql', text }],
      queries: [{ name: 'queries.sql', text: queries.text }],
      backends: backends || undefined,
      storedBuckets: Object.fromEntries(buckets),
    },
    notes: [
      ...(deadBackends > 0 ? [`Backends leaves out ${counted(deadBackends, 'dead backend')} of the cluster.`] : []),
      ...(queries.count > 0 ? [] : [`The History has no query that can be planned on ${database}.`]),
      ...(history.length > 0 ? queries.report : []),
      ...leftOut.map(({ name, refusal }) => `Left out ${name}: ${refusal}`),
      ...tablesNote(
        relations,
        ({ size }) => size.rows === 0,
        'These have no rows, so their joins move nothing until you change their notes',
      ),
      ...tablesNote(
        relations,
        ({ size, hasHotValues }) => size.rows !== 0 && !hasHotValues,
        'Run ANALYZE TABLE and take the database again, or another key of these will show no hot values',
      ),
    ],
  };
}
