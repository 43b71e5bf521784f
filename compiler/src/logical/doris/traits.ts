/** What Doris knows of a plan's rows without looking at them (its DataTrait). It trusts constraints, and checks none. */
import { type Column, type Expr, idsOf, isCall, type Literal } from '#shared/plan/expr';
import { emitsLeft, emitsRight, keepsUnmatchedLeft, keepsUnmatchedRight } from '#shared/plan/join-kinds';
import type { JoinNode, PlanNode, ScanNode } from '#shared/plan/nodes';
import type { CatalogState } from '../../schema/state.ts';
import { definitionsOf, hasColumn } from '../builders.ts';

/** The pairs that a join's plain equalities make, each with the column of `side` first. */
export function equalPairs({ conditions }: JoinNode, side: PlanNode): [own: Column, other: Column][] {
  return conditions.flatMap((condition): [Column, Column][] => {
    const [a, b] = isCall(condition, '=') ? condition.args : [];
    if (a?.kind !== 'column' || b?.kind !== 'column' || hasColumn(side, a) === hasColumn(side, b)) return [];
    return [hasColumn(side, a) ? [a, b] : [b, a]];
  });
}

/** A scan's columns for some of its table's, which are given by id. */
export function scanColumns(scan: ScanNode, columnIds: readonly number[], catalog: CatalogState): Column[] {
  const { columns } = catalog.tables.get(scan.tableId)!;
  return columnIds.map((id) => scan.columns[columns.findIndex((column) => column.id === id)]!);
}

function uniqueKeysOf(scan: ScanNode, catalog: CatalogState): (readonly Column[])[] {
  const { constraints = [], model, keyCount } = catalog.tables.get(scan.tableId)!;
  return [
    ...(model === 'unique' ? [scan.columns.slice(0, keyCount)] : []),
    ...constraints.flatMap(({ kind, columnIds }) =>
      kind === 'foreignKey' ? [] : [scanColumns(scan, columnIds, catalog)],
    ),
  ];
}

/** Whether no two rows agree on all of `columns`, NULLs aside. */
export function isUniqueOn(plan: PlanNode, columns: readonly Column[], catalog: CatalogState): boolean {
  const ids = idsOf(columns);
  const covers = (key: readonly Column[]): boolean => key.every(({ id }) => ids.has(id));
  switch (plan.kind) {
    case 'scan':
      return uniqueKeysOf(plan, catalog).some(covers);
    case 'aggregate':
      return covers(plan.groups);
    case 'project': {
      const definitions = definitionsOf(plan);
      const sources = columns.flatMap(({ id }) => definitions.get(id) ?? []).filter((expr) => expr.kind === 'column');
      return isUniqueOn(plan.input, sources, catalog);
    }
    case 'filter':
    case 'sort':
    case 'limit':
    case 'window':
      return isUniqueOn(plan.input, columns, catalog);
    case 'join': {
      const { joinKind, left, right } = plan;
      if (!emitsLeft(joinKind) || !emitsRight(joinKind))
        return isUniqueOn(emitsLeft(joinKind) ? left : right, columns, catalog);
      const matchesOnce = (side: PlanNode): boolean =>
        isUniqueOn(
          side,
          equalPairs(plan, side).map(([own]) => own),
          catalog,
        );
      return (
        (!keepsUnmatchedRight(joinKind) && isUniqueOn(left, columns, catalog) && matchesOnce(right)) ||
        (!keepsUnmatchedLeft(joinKind) && isUniqueOn(right, columns, catalog) && matchesOnce(left))
      );
    }
    default:
      return false;
  }
}

export function constantIn(predicates: readonly Expr[], { id }: Column): Literal | undefined {
  for (const predicate of predicates) {
    const [subject, value] = isCall(predicate, '=') ? predicate.args : [];
    if (subject?.kind === 'column' && subject.id === id && value?.kind === 'literal') return value;
  }
  return undefined;
}

/** The one value that a column has in every row, if a filter or a select list has given it one. */
export function constantOf(plan: PlanNode, column: Column): Literal | undefined {
  switch (plan.kind) {
    case 'scan':
      return constantIn(plan.predicates, column);
    case 'filter':
      return constantIn(plan.predicates, column) ?? constantOf(plan.input, column);
    case 'project': {
      const source = definitionsOf(plan).get(column.id);
      return source?.kind === 'column'
        ? constantOf(plan.input, source)
        : source?.kind === 'literal'
          ? source
          : undefined;
    }
    case 'aggregate':
    case 'sort':
    case 'limit':
    case 'window':
      return hasColumn(plan.input, column) ? constantOf(plan.input, column) : undefined;
    case 'join':
      if (hasColumn(plan.left, column))
        return keepsUnmatchedRight(plan.joinKind) ? undefined : constantOf(plan.left, column);
      return keepsUnmatchedLeft(plan.joinKind) ? undefined : constantOf(plan.right, column);
    default:
      return undefined;
  }
}
