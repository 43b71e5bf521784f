import { withRecorded } from '#compiler/statistics/recorded';
import { parseScript } from '#compiler/syntax/script';
import { isFloating } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { isScaled } from '../estimate/knowledge.ts';
import { assumedStatistics, type StatisticsByTable } from '../plan/assumed-statistics.ts';
import type { PlanSummary } from '../plan/summary.ts';
import { bindIn, tablesReadBy } from '../workload/binding.ts';
import { abortAt, type Finding, warningAt } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';
import { setupOf } from '../workload/session.ts';
import { type TableFacts, type TableKey, tableSql } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import { Answer } from './answers.ts';
import type { MeasuringCluster } from './cluster.ts';
import { setStatisticsSql } from './full-size.ts';
import { measureProfile } from './key-profile.ts';
import { tabletRowsOf, withBucketRows } from './loaded-statistics.ts';
import { RunnableSchema } from './runnable-schema.ts';
import type { SampleCounts } from './sample-counts.ts';
import { type LoadedTable, sampleStatistics } from './sample-statistics.ts';
import type { KeyProfile } from './spread.ts';

export interface Run {
  readonly shuffleBytes: number;
  readonly answer: Answer;
}

/** A query as the cluster can run it, or else why it cannot. */
export type Runnable =
  | { readonly obstacle: string }
  | {
      readonly obstacle?: undefined;
      run(...moreSetup: string[]): Promise<Run>;
      /** By the cluster's own plan, which is the one that is measured. */
      joinStrategies(): Promise<string[]>;
    };

export class Sample {
  readonly tables: readonly TableFacts[];
  readonly warnings: readonly Finding[];
  /** Those of `warnings` that bear on the statistics too, and not only on what a query is measured to move. */
  readonly dataWarnings: readonly Finding[];
  readonly #cluster: MeasuringCluster;
  readonly #workload: Workload;
  readonly #runnable: RunnableSchema;
  /** Why each of these tables lacks rows that it should have. */
  readonly #unfilled: ReadonlyMap<TableKey, string>;

  private constructor(
    cluster: MeasuringCluster,
    workload: Workload,
    runnable: RunnableSchema,
    loaded: { tables: TableFacts[]; warnings: Finding[]; unfilled: Map<TableKey, string> },
  ) {
    this.#cluster = cluster;
    this.#workload = workload;
    this.#runnable = runnable;
    this.tables = loaded.tables;
    this.dataWarnings = loaded.warnings;
    this.warnings = [...runnable.warnings, ...loaded.warnings];
    this.#unfilled = loaded.unfilled;
  }

  /** Empties the cluster, runs the schema and loads the data. An earlier sample on that cluster is then of no use. */
  static async load(cluster: MeasuringCluster, workload: Workload): Promise<Sample> {
    const { schema } = workload;
    const runnable = new RunnableSchema(workload);
    await cluster.connected([], async (connection) => {
      for (const { Database: name } of await connection.query('SHOW DATABASES'))
        if (name !== 'information_schema') await connection.query(`DROP DATABASE ${quoteName(name!)} FORCE`);
      // A partition that the sample leaves empty has rows at full size.
      await connection.query('SET GLOBAL disable_empty_partition_prune = true');
      for (const step of runnable.steps)
        await connection.query(step.sql).catch((error) => step.mayFail || abortAt(step, error));
    });
    const files = await cluster.load(schema.tables, {
      mayLackFiles: schema.insertions.length > 0,
      isLoaded: ({ id }) => !runnable.absent.has(id),
    });
    // ALTER TABLE in a schema leaves a group unstable until its tablets have moved.
    await cluster.waitUntilStable();

    const tables: TableFacts[] = [];
    const unfilled = new Map(runnable.absent);
    const warnings = [
      ...files.unusedFiles.map((file) =>
        warningAt({ file, line: 1 }, 'no table has this name, so the file was not loaded'),
      ),
    ];
    await cluster.connected([], async (connection) => {
      for (const defined of schema.tables) {
        const { id, name } = defined;
        if (runnable.absent.has(id)) {
          tables.push({ ...defined, columns: defined.columns.map((one) => ({ ...one, canBucket: false })) });
          continue;
        }
        const lacked = runnable.lackedColumns(id);
        const columns = defined.columns.map((one, at) => (lacked.has(at) ? { ...one, canBucket: false } : one));
        const table = await withBucketRows(connection, { ...defined, columns });
        tables.push(table);
        const hasFiles = files.tablesWithFiles.has(defined);
        const cause = runnable.whyUnfilled(id, hasFiles);
        if (cause !== undefined) unfilled.set(id, `${name} lacks its rows here: ${cause}`);
        else if (table.rows === 0 && !hasFiles)
          warnings.push(
            warningAt(
              schema.sourceOf(id),
              `${name} has no file in ${files.folder}, so it is empty${table.notedRows ? ' here' : ''}`,
            ),
          );
      }
    });
    return new Sample(cluster, workload, runnable, { tables, warnings, unfilled });
  }

  /** The tables that have rows here, or are empty and not said to be larger. */
  get loaded(): LoadedTable[] {
    return this.tables
      .filter(({ id, rows, notedRows }) => !this.#unfilled.has(id) && (rows > 0 || !notedRows))
      .map((table) => ({ table, lacked: this.#runnable.lackedColumns(table.id) }));
  }

  /**
   * Counts the columns that `plans` read, and has the cluster plan with the result. A table that lacks its rows here has
   * the figures that are assumed without data. `earlier` is for the same rows in another layout, and saves counting.
   */
  statistics(plans: readonly PlanSummary[], earlier?: StatisticsByTable): Promise<StatisticsByTable> {
    return this.#cluster.connected([], async (connection) => {
      const known =
        earlier ??
        new Map([
          ...assumedStatistics(this.tables, plans),
          ...(await sampleStatistics(connection, this.loaded, plans)),
        ]);
      const statistics = new Map(known);
      for (const table of this.tables.filter(({ id }) => !this.#runnable.absent.has(id))) {
        const [own, real] = [known.get(table.id)!, this.#workload.schema.tableAt(table.id)];
        if (!isScaled(own)) statistics.set(table.id, { ...own, tabletRows: tabletRowsOf(real, table) });
        // The cluster must plan with these figures too, and not with its own sketches, to run the plan that is judged.
        const counted = table.columns.flatMap(({ name }, at) =>
          own.columns[at]?.distinct === undefined ? [] : quoteName(name),
        );
        const analysis = counted.length > 0 ? [`ANALYZE TABLE ${tableSql(table)} (${counted.join(', ')})`] : [];
        const lacked = this.#runnable.lackedColumns(table.id);
        const { rows, columns } = withRecorded(real, own);
        const stated = { rows, columns: columns.map((one, at) => (lacked.has(at) ? undefined : one)) };
        for (const sql of isScaled(own) ? setStatisticsSql(table, stated) : analysis) await connection.query(sql);
      }
      return statistics;
    });
  }

  count(counts: SampleCounts): Promise<void> {
    return this.#cluster.connected([], (connection) => counts.count(connection));
  }

  /** Undefined for a table that lacks its rows here. */
  async profileOf(table: TableFacts, key: readonly number[], stated: KeyProfile): Promise<KeyProfile | undefined> {
    if (this.#unfilled.has(table.id) || (table.rows === 0 && stated.rows > 0)) return undefined;
    const definition = this.#workload.schema.tableAt(table.id);
    return this.#cluster.connected([], (connection) => measureProfile(connection, { table, definition, key }, stated));
  }

  /** Only the part of a statement that reads is ever run. */
  prepare({ readingSql: sql, session, catalog }: Query, plan: PlanSummary): Runnable {
    const [read] = parseScript(sql ?? '').statements;
    if (sql === undefined || !read || read.error || read.parsed.statement.kind !== 'query')
      return { obstacle: 'it writes rows and has no query that could be run apart from that' };
    // It is bound by itself, since what Colo lacks may be in the part of the statement that is not run.
    const { bound, gaps, refusedHints } = bindIn(session, catalog, read.parsed.statement, read.parsed.hints);
    const [gap] = [...read.gaps, ...gaps, ...refusedHints];
    const made = tablesReadBy(bound, catalog).find((table) => this.#workload.schema.keyOf(table) === undefined);
    const obstacle =
      gap?.message ??
      (made && `it reads ${made.name}, which a query file creates`) ??
      plan.scans.flatMap((scan) => this.#obstacleIn(scan) ?? [])[0];
    if (obstacle !== undefined) return { obstacle };

    const floating = bound.logical.output.map(({ type }) => isFloating(type));
    return {
      run: (...moreSetup) =>
        this.#cluster.connected([...setupOf(session), ...moreSetup], async (connection) => {
          const answer = new Answer(floating);
          return { answer, shuffleBytes: await connection.measure(sql, (cells) => answer.add(cells)) };
        }),
      joinStrategies: () => this.#cluster.connected(setupOf(session), (connection) => connection.joinStrategies(sql)),
    };
  }

  /** What the cluster holds in place of a column does not compare, sort or add up as the real one does. */
  #obstacleIn({ table, computed }: PlanSummary['scans'][number]): string | undefined {
    const lacked = this.#runnable.lackedColumns(table);
    return this.#unfilled.get(table) ?? computed.flatMap((position) => lacked.get(position) ?? [])[0];
  }
}
