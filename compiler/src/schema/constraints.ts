/** Primary, unique and foreign keys that a table declares for the planner. */
import { refused } from '#shared/errors';
import type { TableName } from '../syntax/ast.ts';
import type { ConstraintDefinition } from '../syntax/ast-definitions.ts';
import { type Constraint, positionOfId, type Table } from './model.ts';
import { idsOfNames } from './names.ts';
import { type CatalogState, type Edit, put } from './state.ts';

const sameIds = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((id) => b.includes(id));

const hasPrimaryKey = (table: Table, columnIds: readonly number[]): boolean =>
  (table.constraints ?? []).some(
    (constraint) => constraint.kind === 'primaryKey' && sameIds(constraint.columnIds, columnIds),
  );

/** Without the foreign keys whose table or columns have been dropped since. */
export function constraintsOf(state: CatalogState, table: Table): Constraint[] {
  return (table.constraints ?? []).filter((constraint) => {
    if (constraint.kind !== 'foreignKey') return true;
    const referenced = state.tables.get(constraint.referencedTableId);
    return (
      referenced !== undefined &&
      referenced.droppedAtMs === undefined &&
      constraint.referencedColumnIds.every((id) => positionOfId(referenced, id) >= 0)
    );
  });
}

export function addConstraint(
  table: Table,
  name: string,
  definition: ConstraintDefinition,
  findTable: (name: TableName) => Table,
): Table {
  const constraints = table.constraints ?? [];
  const adding = (constraint: Constraint): Table => ({ ...table, constraints: [...constraints, constraint] });
  if (constraints.some((other) => other.name === name))
    throw refused(`Table ${table.name} already has a constraint '${name}'`);
  const columnIds = idsOfNames(table.columns, definition.columns, `constraint ${name}`);
  if (definition.kind !== 'foreignKey') {
    const twin = constraints.find((other) => other.kind === definition.kind && sameIds(other.columnIds, columnIds));
    if (twin) throw refused(`Table ${table.name} already has this constraint, as '${twin.name}'`);
    return adding({ kind: definition.kind, name, columnIds });
  }
  const referenced = findTable(definition.referenced);
  const referencedColumnIds = idsOfNames(referenced.columns, definition.referencedColumns, `constraint ${name}`);
  if (referencedColumnIds.length !== columnIds.length)
    throw refused(`Constraint ${name} has ${columnIds.length} columns, but refers to ${referencedColumnIds.length}`);
  if (!hasPrimaryKey(referenced, referencedColumnIds))
    throw refused(`Constraint ${name} must refer to a primary key of ${referenced.name}: add that constraint first`);
  return adding({ kind: 'foreignKey', name, columnIds, referencedTableId: referenced.id, referencedColumnIds });
}

/** A primary key takes with it the foreign keys that refer to it. */
export function dropConstraint(state: CatalogState, table: Table, name: string): Edit[] {
  const dropped = table.constraints?.find((constraint) => constraint.name === name);
  if (!dropped) throw refused(`Table ${table.name} has no constraint '${name}'`);
  const goes = (constraint: Constraint): boolean =>
    constraint === dropped ||
    (dropped.kind === 'primaryKey' &&
      constraint.kind === 'foreignKey' &&
      constraint.referencedTableId === table.id &&
      sameIds(constraint.referencedColumnIds, dropped.columnIds));
  return [...state.tables.values()]
    .filter(({ constraints }) => constraints?.some(goes))
    .map((one) => put({ ...one, constraints: one.constraints?.filter((constraint) => !goes(constraint)) }));
}
