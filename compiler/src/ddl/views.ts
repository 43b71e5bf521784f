/** CREATE VIEW and ALTER VIEW. */
import { ColoError, refused } from '#shared/errors';
import type { Column } from '#shared/plan/expr';
import { bindView } from '../bind/bind-relation.ts';
import { nameProblem, warnOfRefusals } from '../schema/doris-rules.ts';
import type { View } from '../schema/model.ts';
import { checkDistinctNames } from '../schema/names.ts';
import { type Edit, put } from '../schema/state.ts';
import { checkNameIsFree } from '../schema/table-ddl.ts';
import type { StatementOf } from '../syntax/ast.ts';
import { type DefinitionContext, databaseOf } from './context.ts';
import { storedNames } from './query-columns.ts';

const starNames = ({ text }: View, output: readonly Column[]): string[] | undefined =>
  text.includes('*') ? output.map(({ name }) => name) : undefined;

export function defineView(context: DefinitionContext, statement: StatementOf<'createView'>): Edit[] {
  const { state } = context;
  const database = databaseOf(context, statement.table);
  const existing = state.findRelation(database.id, statement.table.name);
  if (existing && statement.ifNotExists) return [];
  const replaced = statement.replaces && existing?.kind === 'view' ? existing : undefined;
  if (!replaced) checkNameIsFree(state, database.id, statement.table.name);
  warnOfRefusals(context, [
    nameProblem(statement.table.name, 'table'),
    statement.isAlteration && !replaced && `there is no view ${statement.table.name} to alter`,
  ]);
  const id = replaced?.id ?? state.allocateId();
  const view: View = {
    kind: 'view',
    id,
    databaseId: database.id,
    name: statement.table.name,
    columnNames: [],
    columnComments: statement.columnComments,
    comment: statement.comment ?? (statement.isAlteration ? replaced?.comment : undefined),
    text: statement.text,
    defaultDatabase: context.database,
  };
  const { output } = bindView(view, context.bindingContext());
  const ownNames = output.map((column) => column.name);
  const isAmbiguous = new Set(ownNames.map((name) => name.toLowerCase())).size < ownNames.length;
  const columnNames = statement.columnNames ?? (isAmbiguous ? storedNames(statement.query, output) : ownNames);
  if (columnNames.length !== output.length)
    throw refused(`The view's query has ${output.length} columns, but ${columnNames.length} names are given`);
  checkDistinctNames(columnNames);
  return [put({ ...view, columnNames, queryColumnNames: starNames(view, output) })];
}

/** A view of format 1 has no `queryColumnNames`. It gets them before any table's columns first change. */
export function pinViewColumns(context: DefinitionContext): Edit[] {
  const unpinned = [...context.state.views.values()].filter(
    (view) => !view.queryColumnNames && view.text.includes('*'),
  );
  return unpinned.flatMap((view) => {
    try {
      return put({ ...view, queryColumnNames: starNames(view, bindView(view, context.bindingContext()).output) });
    } catch (error) {
      // A view whose table is gone has no columns to keep.
      if (error instanceof ColoError) return [];
      throw error;
    }
  });
}
