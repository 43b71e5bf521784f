/** A fix from the throwaway cluster, as it applies to the user's own. */

import { replicasIn } from '#client/connection/sql-client';
import type { TableFacts } from '#shared/design';
import type { Fix } from '#shared/plan/nodes';
import { typeName } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { clauseAt, closing, findProperty, type TableStatement } from './clauses.ts';
import { UNNAMED_DATABASE } from './inputs.ts';
import { asTableStatement, layoutEdits, replicaAllocations, type Schema, type TableText } from './schema.ts';
import { edited, parseScript, type Statement, unquoted } from './script.ts';

const oneLine = (tokens: Statement['tokens']): string =>
  tokens.map(({ text, start }, at) => (at > 0 && tokens[at - 1]!.end < start ? ` ${text}` : text)).join('');

/** The user's definition with the name and layout of `copy`. Undefined if the copy differs in more than those. */
function ownCopy(copy: TableStatement, table: TableFacts, { definition, alterations }: TableText): string | undefined {
  const copiedReplicas = replicasIn(replicaAllocations(copy)[0]!);
  const isAlike =
    table.columns.every(({ name, type }) => copy.sql.includes(`${quoteName(name)} ${typeName(type)} `)) &&
    table.partitions.every((partition) => partition.replicaCount === copiedReplicas);
  if (!isAlike || alterations.length > 0) return undefined;
  const { tokens } = copy;
  const open = clauseAt(copy, 'DISTRIBUTED')! + 3;
  const close = closing(tokens, open);
  const edits = layoutEdits(definition, {
    columns: tokens.slice(open + 1, close).flatMap((token) => (token.key === ',' ? [] : unquoted(token))),
    buckets: Number(tokens[close + 2]!.text),
    group: unquoted(findProperty(copy, 'colocate_with')!.value),
  });
  const [own] = parseScript(definition.file, edited(definition.sql, edits, definition.tokens[0]!.start));
  return `${oneLine(tokens.slice(0, copy.table.next))} ${oneLine(own!.tokens.slice(definition.table.next))};`;
}

/** A copy of one of the `standIns` would lack what the real table has, so it is made from the user's own text. */
export function portableFix({ advice, statements }: Fix, schema: Schema, standIns: readonly TableFacts[]): Fix {
  const portable: string[] = [];
  for (const [at, sql] of statements.entries()) {
    const table = standIns.find(({ database, name }) =>
      statements[at + 1]?.endsWith(` FROM ${quoteName(database)}.${quoteName(name)};`),
    );
    const own = table
      ? ownCopy(asTableStatement(parseScript('', sql)[0]!, 'CREATE TABLE')!, table, schema.tables.get(table.id)!)
      : sql;
    if (own === undefined)
      return {
        advice: `${advice}; no DDL is printed, because ${table!.name} differs here from its definition`,
        statements: [],
      };
    portable.push(own.replaceAll(`${quoteName(UNNAMED_DATABASE)}.`, ''));
  }
  return { advice, statements: portable };
}
