/** Which of a plan's columns are a table's own, unchanged. */
import type { Column } from '#shared/plan/expr';
import type { PlanNode } from '#shared/plan/nodes';
import { definitionsOf, hasColumn } from './builders.ts';

export interface Origin {
  /** Whether the table's column may be NULL, or an outer join pads it. */
  readonly isNullable: boolean;
}

/** Undefined for a column that is computed. */
export function originOf(plan: PlanNode, column: Column): Origin | undefined {
  switch (plan.kind) {
    case 'scan':
      return { isNullable: !plan.notNullIds.includes(column.id) };
    case 'project': {
      const source = definitionsOf(plan).get(column.id) ?? column;
      return source.kind === 'column' ? originOf(plan.input, source) : undefined;
    }
    case 'join': {
      const isLeft = hasColumn(plan.left, column);
      const side = isLeft ? plan.left : plan.right;
      const origin = hasColumn(side, column) ? originOf(side, column) : undefined;
      const isPadded = plan.joinKind === 'full' || plan.joinKind === (isLeft ? 'right' : 'left');
      return origin && { isNullable: origin.isNullable || isPadded };
    }
    case 'aggregate': {
      const aggregate = plan.aggregates.find((one) => one.column.id === column.id);
      if (!aggregate) return originOf(plan.input, column);
      return aggregate.foldedTable !== undefined && aggregate.arg ? originOf(plan.input, aggregate.arg) : undefined;
    }
    case 'filter':
    case 'sort':
    case 'limit':
    case 'window':
      return hasColumn(plan.input, column) ? originOf(plan.input, column) : undefined;
    default:
      return undefined;
  }
}
