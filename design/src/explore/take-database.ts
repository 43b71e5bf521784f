/**
 * A running cluster's database and history as the text of a schema and queries, like that of `colo capture`.
 * Each statement is tried on a schema in memory, so that the design tools accept the text.
 */
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import { ColoError, refused } from '#shared/errors';
import { quoteName } from '#shared/values/format';
import { type PartitionedSize, sizeNotes } from '#shared/values/sql-notes';
import { mapInSteps, type OnStep } from '../plan/progress.ts';
import { QueryTally } from '../workload/audit/tally.ts';
import { captureQueries } from '../workload/captured-queries.ts';
import { columnStatisticsSql, type StatedColumn } from '../workload/statistics-sql.ts';
import { tableKey } from '../workload/tables.ts';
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
  readonly backends: number;
  readonly relations: readonly RelationFacts[];
  /** Newest first, so that a query's latest run is its example. */
  readonly history: readonly {
    readonly sql: string;
    readonly database?: string;
    readonly isCut: boolean;
    readonly hasFailed: boolean;
  }[];
}

interface Pending {
  readonly name: string;
  readonly sql: string;
  readonly table?: RelationFacts['table'];
  refusal?: string;
}

class SchemaText {
  readonly paragraphs: string[];
  readonly #offline: OfflineSchema;

  constructor(database: string) {
    this.paragraphs = [`CREATE DATABASE IF NOT EXISTS ${quoteName(database)};\nUSE ${quoteName(database)};`];
    this.#offline = new OfflineSchema({
      ...{ database, backendCount: 1, allowsMissingReplicas: true, leavesUnplaced: true },
      ...{ nowMs: Date.now(), onGap: () => {} },
    });
  }

  /** Gives the reason if the statement is refused. */
  add({ name, sql, table }: Pending): string | undefined {
    const refusal = this.#refusalOf(sql);
    if (refusal !== undefined) return refusal;
    const statistics = (table?.columns ?? []).flatMap((column) => {
      // A bound such as Infinity need not cost the other figures.
      const ways = [column, { ...column, min: undefined, max: undefined }].map(
        (one) => `${columnStatisticsSql(name, one)};`,
      );
      return ways.find((way) => this.#refusalOf(way) === undefined) ?? [];
    });
    this.paragraphs.push([...(table ? sizeNotes(table.size) : []), sql, ...statistics].join('\n'));
    return undefined;
  }

  #refusalOf(sql: string): string | undefined {
    try {
      return void this.#offline.run(sql);
    } catch (error) {
      if (error instanceof ColoError) return error.message;
      throw error;
    }
  }
}

/** A view or a foreign key may need something that comes after it, so what is refused is tried again. */
async function schemaTextOf(
  { database, relations }: DatabaseFacts,
  onStep: OnStep,
): Promise<{ text: string; leftOut: Pending[] }> {
  const schema = new SchemaText(database);
  let pending: Pending[] = [
    ...relations.map(({ name, statements, table }) => ({ name, sql: statements[0]!, table })),
    ...relations.flatMap(({ name, statements }) =>
      statements.slice(1).map((sql) => ({ name: `a part of ${name}`, sql })),
    ),
  ];
  for (let count = Infinity; pending.length > 0 && pending.length < count; ) {
    count = pending.length;
    const tried = await mapInSteps('Writing the schema', pending, onStep, (one) => ({
      ...one,
      refusal: schema.add(one),
    }));
    pending = tried.filter(({ refusal }) => refusal !== undefined);
  }
  return { text: `${schema.paragraphs.join('\n\n')}\n`, leftOut: pending };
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
  const { database, backends, relations, history } = facts;
  if (!relations.some(({ table }) => table)) throw refused(`Database ${database} has no tables`);
  const { text, leftOut } = await schemaTextOf(facts, onStep);
  await onStep({ name: 'Reading the History' });
  const tally = new QueryTally('the History');
  for (const [index, { sql, database: db, isCut, hasFailed }] of history.entries())
    tally.add('history', {
      line: index + 1,
      entry: isCut ? undefined : { stmt: sql, db, state: hasFailed ? 'ERR' : 'OK' },
    });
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
      ...(queries.count > 0 ? [] : [`The History has no query that can be planned on ${database}. Write some here.`]),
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
