/**
 * Holds each proposed change against its cost, and takes back those that do not pay. The search weighs keys alone, and
 * does not see that a group makes other tables move or change their bucket count.
 */
import { groupBy, mergeClasses, sumOf } from '#shared/collections';
import { isSameLayout, type Layout, layoutOf, type TableFacts, type TableKey } from '../workload/tables.ts';
import { assumedOf, bytesToChange, costPerRun, groupKey, positionsOf } from './change-costs.ts';
import type { CostModel, LayoutOf } from './cost-model.ts';
import type { Trial } from './trial.ts';

const MAX_PASSES = 3;
/** Of what the queries on a table move. To save less is not worth the work of a change, however small the table is. */
export const LEAST_GAIN = 0.01;

/** Only the tables that get another layout. */
export type Changes = ReadonlyMap<TableFacts, Layout>;

export const changesAmong = (layouts: ReadonlyMap<TableFacts, Layout>): Changes =>
  new Map([...layouts].filter(([table, layout]) => !isSameLayout(layout, layoutOf(table))));

const without = (changes: Changes, tables: readonly TableFacts[]): Changes =>
  new Map([...changes].filter(([table]) => !tables.includes(table)));

/** Changes that touch one group, before or after, are made together. */
export function bundlesOf(changes: Changes): TableFacts[][] {
  const memberships = [...changes].flatMap(([table, layout]) =>
    [table.group, layout.group].map((group) => ({ table, group: groupKey(table, group) ?? table })),
  );
  const byGroup = [...groupBy(memberships, ({ group }) => group).values()];
  return mergeClasses(
    byGroup.map((own) => own.map(({ table }) => table)),
    ({ id }) => id,
  );
}

export class Worth {
  readonly #before: Trial;
  readonly #model: CostModel;
  readonly #tables: ReadonlyMap<TableKey, TableFacts>;

  constructor(before: Trial, model: CostModel) {
    this.#before = before;
    this.#model = model;
    this.#tables = new Map(before.tables.map((table) => [table.id, table]));
  }

  layoutsWith(changes: Changes): LayoutOf {
    return (key) => {
      const table = this.#tables.get(key)!;
      return assumedOf(table, changes.get(table) ?? layoutOf(table));
    };
  }

  /** For each run of the workload. */
  costOf(changes: Changes): number {
    return sumOf([...changes], ([table, layout]) => {
      const { rewritten, moved } = bytesToChange(this.#before, table, layout);
      return costPerRun(
        this.#before,
        table,
        positionsOf(table, layout),
        rewritten + (this.#founds(table, changes) ? 0 : moved),
      );
    });
  }

  /** What the queries would move more if those tables alone stayed as they are. */
  async gainOf(
    changes: Changes,
    tables: readonly TableFacts[],
  ): Promise<{ significant: number; bytes: number; share: number }> {
    const keys = tables.map(({ id }) => id);
    const made = await this.#model.total(this.layoutsWith(changes), keys);
    const unmade = await this.#model.total(this.layoutsWith(without(changes, tables)), keys);
    const significant = unmade.significant - made.significant;
    return { significant, bytes: unmade.bytes - made.bytes, share: significant / (unmade.significant || 1) };
  }

  /** The tables in `needed` change whatever that gains. */
  async paying(proposed: Changes, needed: ReadonlyMap<TableFacts, unknown>): Promise<Changes> {
    let changes = proposed;
    for (let pass = 0, count = Infinity; pass < MAX_PASSES && changes.size < count; pass++) {
      count = changes.size;
      for (const tables of [...bundlesOf(changes), ...[...changes.keys()].map((table) => [table])]) {
        const rest = without(changes, tables);
        if (rest.size === changes.size || tables.some((table) => needed.has(table)) || !this.#areValid(rest)) continue;
        const { significant, share, bytes } = await this.gainOf(changes, tables);
        // The search lets off small broadcasts, which can add up to more than it has saved.
        const pays = bytes > 0 && share >= LEAST_GAIN && significant > this.costOf(changes) - this.costOf(rest);
        if (!pays) changes = rest;
      }
    }
    return changes;
  }

  /** A new group takes its backends from its largest table, so that one stays where it is if it has one partition. */
  #founds(table: TableFacts, changes: Changes): boolean {
    const group = groupKey(table, changes.get(table)!.group);
    const rowsOf = (one: TableFacts): number => this.#before.planner.knownOf(one).rows;
    const isOutranked = (other: TableFacts): boolean =>
      groupKey(other, other.group) === group ||
      (groupKey(other, changes.get(other)?.group) === group && rowsOf(other) > rowsOf(table));
    return table.partitions.length === 1 && !this.#before.tables.some(isOutranked);
  }

  /** A table that stays cannot stay in a group that takes another shape. */
  #areValid(changes: Changes): boolean {
    const shapes = new Map<string | undefined, string>();
    return this.#before.tables.every((table) => {
      const layout = changes.get(table) ?? layoutOf(table);
      const group = groupKey(table, layout.group);
      const shape = `${layout.buckets} ${positionsOf(table, layout).map((at) => table.columns[at]!.type.kind)}`;
      if (group !== undefined && !shapes.has(group)) shapes.set(group, shape);
      return group === undefined || shapes.get(group) === shape;
    });
  }
}
