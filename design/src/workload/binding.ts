/** Binds a statement as far as Doris would, and collects what Colo's engine could not run. */
import { type Bound, bindStatement, type Plannable } from '#compiler/compile';
import type { Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import type { Hints, ParsedStatement, Statement } from '#compiler/syntax/ast';
import { uniqueBy } from '#shared/collections';
import type { ColoError } from '#shared/errors';
import { nodesOf } from '#shared/plan/tree';
import { afterSet, type Session } from './session.ts';

export interface Binding {
  readonly bound: Bound;
  /** Each once. */
  readonly gaps: readonly ColoError[];
  /** Why each variable of a SET_VAR hint that has no effect here was left out. */
  readonly refusedHints: readonly ColoError[];
}

export function bindIn(session: Session, schema: CatalogState, statement: Plannable, hints: Hints): Binding {
  const [gaps, refusedHints]: [ColoError[], ColoError[]] = [[], []];
  const hinted = { assignments: hints.variables, text: '' };
  const { database, variables } = afterSet(session, schema, hinted, (error) => refusedHints.push(error));
  const bound = bindStatement(
    { statement, hints: { ...hints, variables: [] } },
    { schema, database, variables, onGap: (gap) => void gaps.push(gap) },
  );
  return { bound, gaps: uniqueBy(gaps, ({ message }) => message), refusedHints };
}

/** The part of a statement that reads rows and writes none, if that is a query by itself. */
export function readingSqlOf({ statement, text, span }: ParsedStatement): string | undefined {
  if (statement.kind === 'query') return text;
  const subject = statement.kind === 'explain' ? statement.subject : statement;
  const query = subject.kind === 'insert' ? subject.source : subject.kind === 'createTableAs' ? subject.query : subject;
  return query.kind === 'query' && query.span
    ? text.slice(query.span.start - span.start, query.span.end - span.start)
    : undefined;
}

export const tablesReadBy = ({ logical }: Bound, schema: CatalogState): Table[] =>
  nodesOf(logical).flatMap((node) => (node.kind === 'scan' ? schema.tables.get(node.tableId)! : []));

/** The first words of a statement, by which a warning names its kind. */
export function statementName(statement: Statement, text: string): string {
  if (statement.kind === 'other') return statement.name;
  const [verb = '', noun = ''] = text.toUpperCase().split(/[^A-Z]+/, 2);
  return ['CREATE', 'DROP', 'ALTER', 'ADMIN'].includes(verb) ? `${verb} ${noun}` : verb;
}
