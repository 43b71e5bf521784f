/**
 * What the estimates would like to know of the loaded rows. They cannot wait for a query, so each question is noted when
 * it is first asked, and has its answer once `count` has run.
 */
import { describeExprWith } from '#compiler/explain/describe-expr';
import { anyOf, rewrite } from '#compiler/logical/expressions';
import type { Table } from '#compiler/schema/model';
import type { ColumnFigures } from '#compiler/statistics/statistics';
import { chunk } from '#shared/collections';
import { columnsOf, type Expr, hasOpaqueCall, isCall, isVolatile } from '#shared/plan/expr';
import type { ScanNode } from '#shared/plan/nodes';
import { quoteName } from '#shared/values/format';
import type { CountedSample, ScanCounts, ScannedColumn } from '../estimate/knowledge.ts';
import type { Schema } from '../workload/schema.ts';
import { type TableKey, tableSql } from '../workload/tables.ts';
import type { Connection } from './cluster.ts';
import { valueIn } from './loaded-statistics.ts';
import type { LoadedTable } from './sample-statistics.ts';

/** EXPLAIN's printer cuts a longer list short. */
const MAX_PRINTED_OPTIONS = 20;
/** The filters that matter for joins are on dimensions, and counting a large table's columns for each would be slow. */
const MAX_ROWS_FOR_BOUNDS = 2_000_000;

const withShortLists = (predicate: Expr): Expr =>
  rewrite(predicate, (part) =>
    isCall(part, '$in') && part.args.length > MAX_PRINTED_OPTIONS
      ? anyOf(
          chunk(part.args.slice(1), MAX_PRINTED_OPTIONS).map((some) => ({ ...part, args: [part.args[0]!, ...some] })),
        )
      : undefined,
  );

const nameOf = ({ table, position }: Omit<ScannedColumn, 'scan'>): string => quoteName(table.columns[position]!.name);

export class SampleCounts {
  readonly #tables: ReadonlyMap<TableKey, LoadedTable>;
  readonly #answers = new Map<string, ScanCounts | number | undefined>();
  readonly #open = new Map<string, (connection: Connection) => Promise<ScanCounts | number>>();

  constructor(loaded: readonly LoadedTable[]) {
    this.#tables = new Map(loaded.map((one) => [one.table.id, one]));
  }

  in(schema: Schema): CountedSample {
    // Only a table of the schema has a sample.
    const keyOf = (table: Table): TableKey => schema.keyOf(table)!;
    return {
      scanCounts: (table, scan) => this.#scanCounts(keyOf(table), table, scan),
      combinations: (table, scan, positions) => {
        const from = this.#fromSql(keyOf(table), table, scan);
        const names = [...new Set(positions)].map((position) => nameOf({ table, position }));
        return from === undefined ? undefined : this.#askCount(`(SELECT DISTINCT ${names.join(', ')} FROM ${from}) t`);
      },
      referringRows: (reference, key) => {
        const facts = this.#fromSql(keyOf(reference.table), reference.table, { ...reference.scan, predicates: [] });
        const dimension = this.#fromSql(keyOf(key.table), key.table, key.scan);
        if (facts === undefined || dimension === undefined) return undefined;
        return this.#askCount(`${facts} WHERE ${nameOf(reference)} IN (SELECT ${nameOf(key)} FROM ${dimension})`);
      },
    };
  }

  #scanCounts(key: TableKey, definition: Table, scan: ScanNode): ScanCounts | undefined {
    const from = this.#fromSql(key, definition, scan);
    if (from === undefined) return undefined;
    return this.#ask(from, async (connection) => {
      const { table, lacked } = this.#tables.get(key)!;
      const isWhole = (table.notedRows ?? table.rows) === table.rows && table.rows <= MAX_ROWS_FOR_BOUNDS;
      const positions = isWhole ? scan.output.map(({ id }) => scan.columns.findIndex((one) => one.id === id)) : [];
      const [total] = await connection.query(`SELECT count(*) AS n FROM ${from}`);
      const columns = new Map<number, ColumnFigures>();
      for (const position of positions.filter((one) => one >= 0 && one < table.columns.length && !lacked.has(one))) {
        const { name, type } = table.columns[position]!;
        const [row] = await connection.query(
          `SELECT count(v) AS d, min(v) AS min, max(v) AS max FROM (SELECT DISTINCT ${quoteName(name)} AS v FROM ${from}) t`,
        );
        columns.set(position, { distinct: Number(row!.d), min: valueIn(row!.min, type), max: valueIn(row!.max, type) });
      }
      return { rows: Number(total!.n), columns };
    });
  }

  #askCount(from: string): number | undefined {
    const sql = `SELECT count(*) AS n FROM ${from}`;
    return this.#ask(sql, async (connection) => Number((await connection.query(sql))[0]!.n));
  }

  /** A question that the cluster cannot answer is left to the statistics. */
  async count(connection: Connection): Promise<void> {
    for (const [key, question] of this.#open) this.#answers.set(key, await question(connection).catch(() => undefined));
    this.#open.clear();
  }

  #ask<T extends ScanCounts | number>(key: string, question: (connection: Connection) => Promise<T>): T | undefined {
    if (!this.#answers.has(key) && !this.#open.has(key)) this.#open.set(key, question);
    return this.#answers.get(key) as T | undefined;
  }

  /** The table with the scan's predicates, if the cluster can apply them as Doris would. */
  #fromSql(key: TableKey, definition: Table, { columns, predicates }: ScanNode): string | undefined {
    const loaded = this.#tables.get(key);
    const positionOf = new Map(columns.map(({ id }, position) => [id, position]));
    const isLacked = columnsOf(predicates).some(({ id }) => loaded?.lacked.has(positionOf.get(id)!));
    if (!loaded || isLacked || predicates.some((one) => hasOpaqueCall(one) || isVolatile(one))) return undefined;
    const conditions = predicates.map((predicate) =>
      describeExprWith(withShortLists(predicate), ({ id, name }) =>
        quoteName(definition.columns[positionOf.get(id)!]?.name ?? name),
      ),
    );
    return tableSql(loaded.table) + (conditions.length > 0 ? ` WHERE (${conditions.toSorted().join(') AND (')})` : '');
  }
}
