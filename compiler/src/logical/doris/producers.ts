import type { Column, ColumnId } from '#shared/plan/expr';
import type { PlanNode, SharedReadNode } from '#shared/plan/nodes';
import type { Columns } from '../builders.ts';
import type { Part } from '../share.ts';

export interface Use {
  readonly plan: PlanNode;
  /** By the id of each of the input's columns, this use's own. */
  readonly own: ReadonlyMap<ColumnId, Column>;
}

const NAMES = { or: 'a side of a join on OR', distinct: 'the input of DISTINCT aggregates' };

/** The inputs that rewrites compute once and read several times. */
export class Producers {
  readonly columns: Columns;
  /** Each comes before those that read it. */
  readonly parts: Part[] = [];

  constructor(columns: Columns) {
    this.columns = columns;
  }

  /** Each call of the result is one more use of the input. */
  add(input: PlanNode, madeFor: NonNullable<SharedReadNode['madeFor']>): () => Use {
    const sharedId = this.columns.sharedId();
    this.parts.push({ sharedId, plan: input });
    return () => {
      const own = new Map(input.output.map(({ id, name, type }) => [id, this.columns.create(name, type)]));
      const output = input.output.map(({ id }) => own.get(id)!);
      return { plan: { kind: 'sharedRead', sharedId, name: NAMES[madeFor], madeFor, columns: output, output }, own };
    };
  }
}
