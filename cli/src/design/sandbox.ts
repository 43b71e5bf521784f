/** A throwaway cluster with the user's schema and data in it. */
import { statSync } from 'node:fs';
import { type Endpoint, replicasIn, SqlClient } from '#client/connection/sql-client';
import { instability, outwait } from '#client/connection/waiting';
import { DEFAULT_BACKEND_COUNT, withThrowawayCluster } from '#client/launcher/launcher';
import { loadFiles } from '#client/load/job';
import { refusedAt } from '#client/load/source';
import { DESIGN_PATH, type PlanRequest, type PlanSummary, type TableFacts } from '#shared/design';
import { messageOf, refused } from '#shared/errors';
import { basicAuthorization } from '#shared/net/access';
import type { Fix } from '#shared/plan/nodes';
import { counted, quoteName } from '#shared/values/format';
import { Answer } from './answers.ts';
import type { TableStatement } from './clauses.ts';
import { type Finding, type Inputs, matchDataFiles, type Query } from './inputs.ts';
import { portableFix } from './portable-fix.ts';
import { asCreateDatabase, asTableStatement, replicaAllocations, type Schema } from './schema.ts';
import { locateError, type Place, type Statement } from './script.ts';
import {
  isBesideThePoint,
  type StandIn,
  withFewerReplicas,
  withFixedPartitions,
  withoutAutomaticValues,
  withoutOtherOrders,
  withoutRefusedProperty,
  withTextColumns,
} from './stand-ins.ts';
import { TextGuard } from './text-guard.ts';

const STABLE_TIMEOUT_MS = 120_000;
const MAX_BACKENDS_FOR_REPLICAS = 8;
/** `fetch` gives up on a reply after five minutes, and the FE takes a body of a megabyte. */
const MAX_REQUEST_LENGTH = 200_000;

export interface Built {
  readonly tables: readonly TableFacts[];
  readonly warnings: readonly Finding[];
}

export interface Run {
  readonly shuffleBytes: number;
  readonly answer: Answer;
}

type Warn = (place: Place, message: string) => void;

function failAt(place: Place, error: unknown): never {
  const { file, line, message } = locateError(place, error);
  throw refusedAt(file, line, message);
}

export class Sandbox {
  readonly backendCount: number;
  readonly #endpoint: Endpoint;
  readonly #inputs: Inputs;
  /** The definitions that were not run as they are written, and the tables that came of them. */
  readonly #changedDefinitions = new Set<Statement['tokens']>();
  #standIns: readonly TableFacts[] = [];
  readonly #textGuard: TextGuard;

  constructor(endpoint: Endpoint, backendCount: number, inputs: Inputs) {
    this.#endpoint = endpoint;
    this.backendCount = backendCount;
    this.#inputs = inputs;
    this.#textGuard = new TextGuard(inputs.schema);
  }

  async connected<T>(setup: readonly string[], work: (client: SqlClient) => Promise<T>): Promise<T> {
    const client = await SqlClient.connect(this.#endpoint);
    try {
      for (const sql of setup) await client.query(sql);
      return await work(client);
    } finally {
      client.close();
    }
  }

  /** Empties the cluster, runs the schema and loads the data. */
  build(schema: Schema): Promise<Built> {
    return this.connected([], async (client) => {
      const warnings: Finding[] = [];
      const warn: Warn = ({ file, line }, message) => void warnings.push({ severity: 'warning', file, line, message });
      for (const name of await client.firstCells('SHOW DATABASES'))
        if (name !== 'information_schema') await client.query(`DROP DATABASE ${quoteName(name)} FORCE`);
      for (const name of new Set([schema.firstDatabase, ...schema.databases]))
        await client.query(`CREATE DATABASE ${quoteName(name)}`);
      await client.query(`USE ${quoteName(schema.firstDatabase)}`);
      for (const statement of schema.statements)
        await this.#define(client, statement, warn).catch((error) => failAt(statement, error));
      for (const view of this.#inputs.views)
        await this.connected(view.setup, (own) => own.query(view.sql)).catch((error) => failAt(view, error));
      const created = await this.#ask<TableFacts[]>('tables', {});
      const stray = created.find(({ id }) => !schema.tables.has(id));
      if (stray) throw refused(`${schema.file} has no CREATE TABLE under the name ${stray.name}`);
      this.#standIns = created.filter(({ id }) =>
        this.#changedDefinitions.has(schema.tables.get(id)!.definition.tokens),
      );
      await this.#load(client, schema, created, warn);
      // ALTER TABLE in a schema leaves a group unstable until its tablets have moved.
      await outwait(() => instability(client), STABLE_TIMEOUT_MS);
      const tables = await this.#ask<TableFacts[]>('tables', {});
      return { tables: tables.map((table) => this.#textGuard.withoutTextKeys(table)), warnings };
    });
  }

  async plans(queries: readonly Query[], sizes: PlanRequest['sizes']): Promise<(PlanSummary | { error: string })[]> {
    const request = { sizes, queries: queries.map(({ setup, sql }) => ({ setup, sql })) };
    const plans = await this.#askInParts<PlanSummary | { error: string }>('plans', request);
    return plans.map((plan) => ('error' in plan ? plan : (this.#textGuard.misreadingIn(plan) ?? plan)));
  }

  /** The estimated shuffle bytes of each query under each of its layouts, in order. */
  costs(request: PlanRequest): Promise<number[]> {
    return this.#askInParts('costs', request);
  }

  run({ setup, sql }: Query, { isFloating }: PlanSummary, ...moreSetup: string[]): Promise<Run> {
    return this.connected([...setup, ...moreSetup], async (client) => {
      const answer = new Answer(isFloating);
      for await (const cells of client.rawRows(sql)) answer.add(cells);
      const shuffleBytes = (await client.counters()).shuffle_bytes!;
      // Fewer backends move fewer bytes, and a single one moves none.
      const dead = (await client.query('SHOW BACKENDS')).find(({ Alive }) => Alive !== 'true');
      if (dead)
        throw refused(`Backend ${dead.BackendId} is down, so the bytes would not be those of the whole cluster`);
      return { answer, shuffleBytes };
    });
  }

  portable(fix: Fix): Fix {
    return portableFix(fix, this.#inputs.schema, this.#standIns);
  }

  async #define(client: SqlClient, statement: Statement, warn: Warn): Promise<void> {
    const database = asCreateDatabase(statement)?.table;
    if (database) {
      if (statement.tokens[database.next])
        warn(statement, `the properties of database ${database.name} are left out here`);
      return void (await client.query(`CREATE DATABASE IF NOT EXISTS ${quoteName(database.name)}`));
    }
    if (isBesideThePoint(statement))
      return warn(statement, 'the statement is left out here, because Colo does not support it');
    this.#textGuard.follow(statement);
    const written = asTableStatement(statement, 'CREATE TABLE');
    if (!written) return void (await client.query(statement.sql));
    let create: TableStatement = written;
    const adopt = (standIn: StandIn | undefined): boolean => {
      if (!standIn) return false;
      warn(statement, `${create.table.name} ${standIn.change}`);
      this.#changedDefinitions.add(statement.tokens);
      create = standIn.statement;
      return true;
    };
    for (const standIn of [withTextColumns, withoutAutomaticValues, withoutOtherOrders, withFixedPartitions])
      adopt(standIn(create));
    adopt(withFewerReplicas(create, this.backendCount));
    for (;;) {
      try {
        return void (await client.query(create.sql));
      } catch (error) {
        if (!adopt(withoutRefusedProperty(create, messageOf(error)))) throw error;
      }
    }
  }

  async #load(client: SqlClient, schema: Schema, tables: readonly TableFacts[], warn: Warn): Promise<void> {
    const { dataDir } = this.#inputs;
    if (dataDir === undefined) return;
    const { byTable, unused } = matchDataFiles(dataDir, tables);
    for (const file of unused) warn({ file, line: 1 }, 'no table has this name, so the file was not loaded');
    for (const table of tables) {
      const paths = byTable.get(table)?.filter((path) => statSync(path).size > 0);
      if (!paths && table.rows === 0)
        warn(schema.tables.get(table.id)!.create, `${table.name} has no file in ${dataDir}, so it is empty`);
      if (!paths?.length) continue;
      const name = { database: table.database, table: table.name };
      const options = { ...this.#endpoint, maxFilterRatio: 0 };
      // What was detected is worth saying once.
      const note = schema === this.#inputs.schema ? console.error : () => {};
      await loadFiles(client, name, paths, options, { note }).catch((error) => {
        const hint = '\nThose flags belong to `colo load`: load the file with it, and give --data a `colo dump`.';
        throw refused(messageOf(error) + (/ --[a-z]/.test(messageOf(error)) ? hint : ''));
      });
    }
  }

  async #askInParts<T>(route: string, { sizes, queries }: PlanRequest): Promise<T[]> {
    const answers: T[] = [];
    for (let from = 0; from < queries.length; ) {
      let [to, length] = [from, 0];
      while (to < queries.length && length < MAX_REQUEST_LENGTH) length += JSON.stringify(queries[to++]).length;
      answers.push(...(await this.#ask<T[]>(route, { sizes, queries: queries.slice(from, to) })));
      from = to;
    }
    return answers;
  }

  async #ask<T>(route: string, body: unknown): Promise<T> {
    const { host, httpPort, user } = this.#endpoint;
    const response = await fetch(`http://${host}:${httpPort}${DESIGN_PATH}/${route}`, {
      method: 'POST',
      // An idle connection could be closed under the next request.
      headers: {
        connection: 'close',
        authorization: basicAuthorization(user),
      },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw refused(`The planner refused a request: ${await response.text()}`);
    return (await response.json()) as T;
  }
}

/** Without a count, the cluster has three backends, or as many as the schema has replicas. */
export async function withSandbox<T>(
  inputs: Inputs,
  askedBackends: number | undefined,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const replicas = [...inputs.schema.tables.values()].flatMap(({ definition }) => replicaAllocations(definition));
  const backends =
    askedBackends ?? Math.min(MAX_BACKENDS_FOR_REPLICAS, Math.max(DEFAULT_BACKEND_COUNT, ...replicas.map(replicasIn)));
  console.error(`Starting one FE and ${counted(backends, 'BE')}`);
  return withThrowawayCluster({ backends }, ({ endpoint }) => work(new Sandbox(endpoint, backends, inputs)));
}
