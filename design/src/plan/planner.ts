/** The design tools' only way to a plan. This is where the compiler gets its statistics and cluster. */
import { type ClusterShape, planTree } from '#compiler/compile';
import type { Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { withRecorded } from '#compiler/statistics/recorded';
import { type Statistics, scaled } from '#compiler/statistics/statistics';
import { getOrCreate } from '#shared/collections';
import { assert, ColoError } from '#shared/errors';
import { counted } from '#shared/values/format';
import { rebuildBucketCount } from '../estimate/bucket-counts.ts';
import type { CountedSample, TableKnowledge } from '../estimate/knowledge.ts';
import { notedPartitionRows, sizeOf, type TableSize } from '../estimate/sizes.ts';
import type { Finding } from '../workload/findings.ts';
import { failureOf, type Query } from '../workload/queries.ts';
import type { Schema } from '../workload/schema.ts';
import type { TableFacts, TableKey } from '../workload/tables.ts';
import type { Workload } from '../workload/workload.ts';
import type { StatisticsByTable } from './assumed-statistics.ts';
import { PlanReader } from './plan-reader.ts';
import { mapInSteps, type OnStep } from './progress.ts';
import { type PlanSummary, summarize } from './summary.ts';
import { type AssumedLayouts, WhatIfCatalog } from './what-if.ts';

/** A size that is known to within this factor is as well known as most are when a layout is chosen. */
const SIZE_DOUBT = 3;

export type Planned =
  | { readonly plan: PlanSummary; readonly failure?: undefined }
  | { readonly failure: Finding; readonly plan?: undefined };

export const plansIn = (planned: readonly Planned[]): PlanSummary[] => planned.flatMap(({ plan }) => plan ?? []);

export interface PlannerOptions {
  /** Without a cluster to ask, a backend counts as one thread, so that no verdict depends on the machine. */
  readonly cluster?: Partial<ClusterShape>;
  /** A table's number holds only in its own schema, and one sample serves several. */
  readonly sample?: { in(schema: Schema): CountedSample };
}

/** What the schema states wins over what was counted or assumed. */
function withStated(table: Table, { noted }: TableFacts, others: TableKnowledge): TableKnowledge {
  const known = { ...others, ...withRecorded(table, others) };
  const partitionRows = notedPartitionRows(table, noted, known.rows);
  return partitionRows ? { ...known, partitionRows, tabletRows: undefined } : known;
}

export class Planner {
  #planned: readonly Planned[] | undefined;
  readonly #workload: Workload;
  readonly #cluster: ClusterShape;
  readonly #sample: CountedSample | undefined;
  readonly #known: StatisticsByTable;
  readonly #sizes = new Map<TableKey, TableSize>();
  /** By id, for the tables that query files create: the rows that are estimated to be written to them. */
  readonly #written = new Map<number, TableKnowledge>();
  readonly #whatIfs = new Map<CatalogState, WhatIfCatalog>();

  constructor(workload: Workload, statistics: StatisticsByTable, { cluster, sample }: PlannerOptions = {}) {
    const { schema, backendCount } = workload;
    const backends = cluster?.backends ?? backendCount;
    this.#workload = workload;
    this.#cluster = { ...cluster, backends, threads: cluster?.threads ?? backends };
    this.#sample = sample?.in(schema);
    this.#known = new Map(
      schema.tables.map((facts) => {
        const table = schema.tableAt(facts.id);
        const known = withStated(table, facts, statistics.get(facts.id)!);
        const size = sizeOf(table, facts.noted, known, facts.notedRows !== undefined);
        this.#sizes.set(facts.id, size);
        const count = size.isStated ? rebuildBucketCount(table, size, backendCount) : undefined;
        return [facts.id, { ...known, rebuildBucketCount: count }];
      }),
    );
  }

  /** By query, for the layout that the schema has. */
  get planned(): readonly Planned[] {
    this.#planned ??= this.#workload.queries.map((query) => this.planOf(query));
    return this.#planned;
  }

  /** The same as `planned`, a query at a time. */
  async planAll(onStep?: OnStep, name = 'Planning the queries'): Promise<readonly Planned[]> {
    this.#planned ??= await mapInSteps(name, this.#workload.queries, onStep, (query) => this.planOf(query));
    return this.#planned;
  }

  knownOf({ id }: Pick<TableFacts, 'id'>): TableKnowledge {
    return this.#known.get(id)!;
  }

  sizeOf({ id }: TableFacts): TableSize {
    return this.#sizes.get(id)!;
  }

  /** The plan that a query which has one would have under other layouts of the tables that it reads or writes. */
  planUnder(query: Query, layouts: AssumedLayouts): PlanReader {
    const catalog = getOrCreate(
      this.#whatIfs,
      query.catalog,
      () => new WhatIfCatalog(query.catalog, this.#statistics, this.#cluster.backends),
    );
    for (const [key, layout] of layouts) catalog.assume(this.#workload.schema.tableAt(key).id, layout);
    return this.#plan(query, catalog, catalog.statistics);
  }

  /** Why the count of colocated joins is in doubt, if it is. Mostly it would change with one table's size. */
  closeCallOf(query: Query, { joins, scans, mostJoinsInRow }: PlanSummary): string | undefined {
    const mayBeColocated = joins.some(({ cause }) => [undefined, 'cheaper-order', 'moved'].includes(cause));
    if (joins.length < 2 || !mayBeColocated || query.bound?.settings.planner !== 'doris') return undefined;
    const { keepsJoinOrder, doris } = query.bound.settings;
    if (mostJoinsInRow > doris.maxExploredJoins && !keepsJoinOrder)
      return `Doris orders more than ${doris.maxExploredJoins} joins by a search that Colo only comes near`;
    const count = joins.filter(({ cause }) => cause === undefined).length;
    for (const key of new Set(scans.map(({ table }) => table))) {
      const { id, name } = this.#workload.schema.tableAt(key);
      for (const [factor, word] of [
        [SIZE_DOUBT, 'larger'],
        [1 / SIZE_DOUBT, 'smaller'],
      ] as const) {
        const resized = scaled(this.#known.get(key)!, factor);
        const { nodes } = this.#plan(query, query.catalog, (table) =>
          table.id === id ? resized : this.#statistics(table),
        );
        const other = nodes.filter((node) => node.kind === 'join' && !node.refusal).length;
        if (other !== count)
          return `if ${name} were three times ${word}, Doris would colocate ${counted(other, 'join')}, not ${count}`;
      }
    }
    return undefined;
  }

  /** By its name, in whichever database has the largest table of that name. */
  readonly rowsOf = (name: string): number =>
    Math.max(
      0,
      ...this.#workload.schema.tables.flatMap((one) => (one.name === name ? this.#known.get(one.id)!.rows : [])),
    );

  readonly #statistics = (table: Table): TableKnowledge => {
    const key = this.#workload.schema.keyOf(table);
    return key === undefined ? (this.#written.get(table.id) ?? { rows: 0, columns: [] }) : this.#known.get(key)!;
  };

  #plan({ bound }: Query, schema: CatalogState, statistics: Statistics): PlanReader {
    assert(bound, 'only a query that is bound is planned');
    const root = planTree(bound, { schema, statistics, cluster: this.#cluster });
    return new PlanReader(root, schema, { of: statistics, sample: this.#sample }, this.#cluster.backends);
  }

  /** A query that reads a table which a query file fills must come after the one that fills it. */
  planOf(query: Query): Planned {
    if (query.failure) return { failure: query.failure };
    try {
      const reader = this.#plan(query, query.catalog, this.#statistics);
      const write = query.bound?.write;
      if (write && this.#workload.schema.keyOf(write.table) === undefined) {
        const estimated = reader.nodes.findLast(({ estimatedRows }) => estimatedRows !== undefined)?.estimatedRows ?? 0;
        const rows = Math.max(estimated, this.#written.get(write.table.id)?.rows ?? 0);
        this.#written.set(write.table.id, { rows, columns: [], isGuessed: true });
      }
      return { plan: summarize(reader, (table) => this.#workload.schema.keyOf(table), write) };
    } catch (error) {
      if (!(error instanceof ColoError)) throw error;
      return { failure: failureOf(query, error) };
    }
  }
}
