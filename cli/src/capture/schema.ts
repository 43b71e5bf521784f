/** The `schema.sql` of a capture. Each statement is tried on a schema in memory, so the design tools accept the file. */

import type { SqlClient } from '#client/connection/sql-client';
import { type Definition, portableViews } from '#client/dump/definitions';
import { leftOutRemark, sizeNotes } from '#client/dump/notes';
import { type Constraint, constraintSql, readConstraints } from '#client/dump/server-constraints';
import { type LeftOut, readDefinitions } from '#client/dump/server-definitions';
import { SizeReader, type TableSize } from '#client/dump/server-sizes';
import { readStatistics, type TableStatistics } from '#client/dump/server-statistics';
import { effectiveBucketCount } from '#compiler/schema/model';
import { rowCountSql } from '#design/workload/statistics-sql';
import { TrialSchema } from '#design/workload/trial-schema';
import { split } from '#shared/collections';
import { refused } from '#shared/errors';
import { isComplex, isOpaque } from '#shared/types';
import { counted, formatCount } from '#shared/values/format';
import { statisticsGap } from './statistics.ts';

export interface CapturedSchema {
  readonly text: string;
  readonly definitions: readonly Definition[];
  readonly leftOut: readonly LeftOut[];
  /** The tables that should be analyzed, each with the reason. */
  readonly unanalyzed: readonly LeftOut[];
  readonly caveats: readonly string[];
}

class SchemaCapture implements CapturedSchema {
  readonly definitions: Definition[] = [];
  readonly leftOut: LeftOut[] = [];
  readonly unanalyzed: LeftOut[] = [];
  readonly caveats: string[] = [];
  readonly #client: SqlClient;
  readonly #database: string;
  readonly #isColo: boolean;
  readonly #sizes: SizeReader;
  readonly #trial: TrialSchema;
  readonly #paragraphs: string[] = [];
  readonly #constraints: Constraint[] = [];

  constructor(client: SqlClient, database: string, isColo: boolean) {
    this.#client = client;
    this.#database = database;
    this.#isColo = isColo;
    this.#sizes = new SizeReader(client, isColo);
    this.#trial = new TrialSchema(database);
  }

  get text(): string {
    const head = [...this.leftOut.map(leftOutRemark), this.#trial.opening].join('\n');
    return `${[head, ...this.#paragraphs].join('\n\n')}\n`;
  }

  async run(only: readonly string[] | undefined): Promise<void> {
    const { definitions, leftOut } = await readDefinitions(this.#client, this.#database, only);
    this.leftOut.push(...leftOut);
    const [tables, views] = split(definitions, ({ kind }) => kind === 'TABLE');
    for (const definition of [...tables, ...portableViews(views, this.#database, () => {})]) {
      if (!this.#accepts(definition.name, definition.sql)) continue;
      this.definitions.push(definition);
      this.#paragraphs.push(definition.kind === 'VIEW' ? `${definition.sql};` : await this.#withFacts(definition));
    }
    // A foreign key needs its primary key first.
    const constraints = split(this.#constraints, ({ parent }) => !parent)
      .flat()
      .filter((constraint) => this.#accepts(`the constraint ${constraint.name}`, constraintSql(constraint)));
    if (constraints.length > 0) this.#paragraphs.push(constraints.map((one) => `${constraintSql(one)};`).join('\n'));
  }

  #accepts(name: string, sql: string): boolean {
    const refusal = this.#trial.refusalOf(sql);
    if (refusal !== undefined) this.leftOut.push({ name, reason: `Colo cannot use it: ${refusal}` });
    return refusal === undefined;
  }

  async #withFacts({ name, sql }: Definition): Promise<string> {
    const size = await this.#sizes.sizeOf(name);
    const shown = await readStatistics(this.#client, name);
    this.#constraints.push(...(await readConstraints(this.#client, this.#database, name)));
    // Figures from when the table was empty say nothing of it now.
    const statistics = { ...shown, columns: shown.columns.filter(({ rows }) => rows > 0) };
    const { injectedRows } = statistics;
    const rows = injectedRows ?? size.rows ?? statistics.columns[0]?.rows;
    this.#review(name, size, statistics, rows);
    // The bytes on disk are not those of the rows that were stated.
    const isStated = injectedRows !== undefined && injectedRows !== size.rows;
    const planned = effectiveBucketCount(this.#trial.table(name));
    const partitions = size.partitions.map(({ buckets, ...partition }) => ({
      ...partition,
      otherBucketCount: buckets === planned ? undefined : buckets,
    }));
    const notes = sizeNotes(isStated ? { rows, partitions: [] } : { ...size, rows, partitions });
    return [...notes, ...[sql, ...this.#statisticsSql(name, statistics, rows)].map((text) => `${text};`)].join('\n');
  }

  #statisticsSql(table: string, { columns }: TableStatistics, rows: number | undefined): string[] {
    const statements = this.#trial.statisticsSql(table, columns);
    // The last row_count is the table's, and the table may have grown since its columns were analyzed.
    const hasGrown = rows !== undefined && columns.some((column) => column.rows !== rows);
    return hasGrown ? [...statements, rowCountSql(table, rows)] : statements;
  }

  #review(name: string, size: TableSize, statistics: TableStatistics, rows: number | undefined): void {
    const table = this.#trial.table(name);
    const columnNames = table.columns.flatMap(({ name, type }) => (isOpaque(type) || isComplex(type) ? [] : name));
    const reason = statisticsGap(statistics, size, columnNames, this.#isColo);
    if (reason !== undefined) this.unanalyzed.push({ name, reason });

    const caveat = (text: string): void => void this.caveats.push(`${name}: ${text}`);
    const unreported = size.partitions.filter((partition) => partition.rows === undefined).length;
    if (statistics.injectedRows !== undefined)
      caveat(`SET STATS has given it ${formatCount(statistics.injectedRows)} rows, which the server plans with`);
    else if (rows === undefined) caveat('the server does not know its rows; write a note -- rows: N above it');
    else if (unreported > 0) caveat(`the server does not know the rows of ${counted(unreported, 'partition')}`);
    const counts = [...new Set(size.partitions.flatMap(({ buckets }) => buckets ?? []))].sort((a, b) => a - b);
    const planned = effectiveBucketCount(table);
    if (counts.some((count) => count !== planned))
      caveat(`its partitions have ${counts.join(' or ')} buckets, but its definition gives each ${planned}`);
  }
}

export async function captureSchema(
  client: SqlClient,
  database: string,
  isColo: boolean,
  only?: readonly string[],
): Promise<CapturedSchema> {
  const capture = new SchemaCapture(client, database, isColo);
  await capture.run(only);
  if (!capture.definitions.some(({ kind }) => kind === 'TABLE'))
    throw refused(
      [
        `Database ${database} has no table to capture`,
        ...capture.leftOut.map(({ name, reason }) => `${name}: ${reason}`),
      ].join('\n'),
    );
  return capture;
}
