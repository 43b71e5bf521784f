/** The routes that the design tools plan through. They run no query and change nothing. */
import { setImmediate } from 'node:timers/promises';
import { Hono } from 'hono';
import { planStatement } from '#compiler/compile';
import { canBucketBy, livePartitions, type Table, tabletTotal } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { storedRows } from '#compiler/statistics/loaded';
import { parseStatements } from '#compiler/syntax/parse-statement';
import type { AssumedLayout, PlanRequest, TableFacts } from '#shared/design';
import { messageOf, refused } from '#shared/errors';
import type { Services } from '../statements/services.ts';
import { Session } from '../statements/session.ts';
import { PlanReader } from './plan-reader.ts';
import { idOf, WhatIfCatalog } from './what-if.ts';

function factsOf(catalog: CatalogState, table: Table): TableFacts {
  const { name, bucketColumns, bucketCount, isAutoBucketed, partitionColumns } = table;
  return {
    ...{ name, bucketColumns, bucketCount, isAutoBucketed, partitionColumns },
    id: idOf(catalog, table),
    database: catalog.databases.get(table.databaseId)!.name,
    columns: table.columns.map((column, at) => ({
      name: column.name,
      type: column.type,
      canBucket: canBucketBy(table, at),
    })),
    uniqueKeyCount: table.model === 'duplicate' ? undefined : table.keyCount,
    group: catalog.groupOf(table)?.name,
    partitions: livePartitions(table).map((partition) => ({
      name: partition.name,
      replicaCount: partition.replicaCount,
      bucketRows: partition.tablets.map((tablet) => tabletTotal([tablet], 'rows')),
    })),
    rows: storedRows(table),
  };
}

function sessionAfter(services: Services, setup: readonly string[]): Session {
  const session = new Session(services.catalog, 0, 'root', '');
  for (const { statement } of setup.flatMap((sql) => parseStatements(sql))) {
    if (statement.kind === 'use') session.use(statement.database);
    else if (statement.kind === 'set' && statement.assignments.every(({ scope }) => scope !== 'global'))
      session.assign(statement.assignments);
    else throw refused('Only USE, and SET without GLOBAL, can come before a query');
  }
  return session;
}

type Planner = (layout?: Readonly<Record<string, AssumedLayout>>) => PlanReader;

/** Binds the query once, for any number of plans. */
function plannerFor(
  services: Services,
  catalog: WhatIfCatalog,
  { setup, sql }: PlanRequest['queries'][number],
): Promise<Planner> {
  const session = sessionAfter(services, setup);
  const [parsed] = parseStatements(sql);
  if (parsed?.statement.kind !== 'query') throw refused('The statement is not a query');
  const { statement, text, hints } = parsed;
  return session.during(text, hints, async () => {
    const bound = session.bind(statement);
    const real = services.coordinator.clusterShape(services.membership.view());
    return (layout) => {
      for (const [id, assumed] of Object.entries(layout ?? {})) catalog.assume(id, assumed);
      const cluster = layout ? { ...real, instabilityOf: undefined } : real;
      return new PlanReader(planStatement(bound, { schema: catalog, cluster }).fragments, catalog);
    };
  });
}

export function designRoutes(services: Services): Hono {
  const { catalog, membership } = services;
  const backendCount = (): number => Math.max(1, membership.aliveIds().length);
  const whatIf = ({ sizes }: PlanRequest): WhatIfCatalog => new WhatIfCatalog(catalog, sizes, backendCount());
  return new Hono()
    .post('/tables', (context) => {
      const relations = catalog.liveDatabases().flatMap(({ id }) => catalog.relationsOf(id));
      return context.json(relations.flatMap((one) => (one.kind === 'table' ? [factsOf(catalog, one)] : [])));
    })
    .post('/plans', async (context) => {
      const request = await context.req.json<PlanRequest>();
      const assumed = whatIf(request);
      const answers = [];
      for (const query of request.queries) {
        try {
          answers.push((await plannerFor(services, assumed, query))().summary(backendCount()));
        } catch (error) {
          answers.push({ error: messageOf(error) });
        }
        // Heartbeats must get through.
        await setImmediate();
      }
      return context.json(answers);
    })
    .post('/costs', async (context) => {
      const request = await context.req.json<PlanRequest>();
      const assumed = whatIf(request);
      const costs: number[] = [];
      for (const query of request.queries) {
        const plan = await plannerFor(services, assumed, query);
        for (const layout of query.layouts ?? []) {
          costs.push(plan(layout).estimatedBytes(backendCount()));
          await setImmediate();
        }
      }
      return context.json(costs);
    });
}
