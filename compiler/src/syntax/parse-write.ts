/** INSERT, UPDATE, DELETE and MERGE. */
import type { ColumnAssignment, CommonTable, Insert, Merge, MergeAction, Update, Write } from './ast.ts';
import { atQuery, parseExpression } from './parse-expression.ts';
import { parseHints } from './parse-hints.ts';
import { parseQuery, parseValues } from './parse-query.ts';
import {
  parseFrom,
  parsePartitions,
  parseRelation,
  parseTableReference,
  skipScanParameters,
} from './parse-relation.ts';
import type { Parser } from './parser.ts';

/** The write that comes next, if one does. */
export function parseWrite(parser: Parser, commonTables: readonly CommonTable[]): Write | undefined {
  const verb = parser.skip('INSERT', 'UPDATE', 'DELETE', 'MERGE');
  if (!verb) return undefined;
  if (verb === 'INSERT') return parseInsert(parser, commonTables);
  if (verb === 'DELETE') return parseDelete(parser, commonTables);
  return verb === 'UPDATE' ? parseUpdate(parser, commonTables) : parseMerge(parser, commonTables);
}

function parseInsertedPartitions(parser: Parser): Pick<Insert, 'partitions' | 'isTemporary' | 'detectsPartitions'> {
  if (parser.skip('PARTITION ( * )', 'PARTITIONS ( * )')) return { detectsPartitions: true };
  if (!parser.at('PARTITION (') || parser.peek(3).key !== '=') return parsePartitions(parser);
  parser.lacks('PARTITION (column = value)');
  parser.advance();
  parser.parenthesized(() => parser.list(() => parseExpression(parser)));
  return {};
}

function parseInsert(parser: Parser, commonTables: readonly CommonTable[]): Insert {
  parseHints(parser);
  if (parser.at('IGNORE')) parser.refuseRest('INSERT');
  const isOverwrite = parser.skip('OVERWRITE') !== undefined;
  parser.expect(isOverwrite ? 'TABLE' : 'INTO');
  const table = parser.tableName();
  skipScanParameters(parser);
  const partitions = parseInsertedPartitions(parser);
  const label = parser.skip('WITH LABEL') && parser.name('a label');
  const columns = parser.at('(') && !atQuery(parser, 1) && parser.peek(1).key !== '(' ? parser.nameList() : undefined;
  if (parser.skip('[')) {
    // Doris no longer acts on these hints.
    parser.list(() => parser.name());
    parser.expect(']');
  }
  const body = parser.accept('VALUES') || parser.skip('VALUE') ? parseValues(parser) : parseQuery(parser);
  parser.refuse('ON DUPLICATE KEY UPDATE');
  const source: Insert['source'] =
    commonTables.length > 0 && body.kind === 'query' ? { kind: 'query', with: commonTables, body, orderBy: [] } : body;
  return { kind: 'insert', table, ...partitions, label, columns, source, isOverwrite };
}

function parseAssignments(parser: Parser): ColumnAssignment[] {
  parser.expect('SET');
  return parser.list(() => {
    const column = [parser.name('a column name')];
    while (parser.skip('.')) column.push(parser.anyName());
    parser.expect('=');
    return { column, value: parseExpression(parser) };
  });
}

function parseUpdate(parser: Parser, commonTables: readonly CommonTable[]): Update {
  const target = parseTableReference(parser);
  const assignments = parseAssignments(parser);
  const from = parser.accept('FROM') && parseFrom(parser);
  const where = parser.accept('WHERE') && parseExpression(parser);
  return { kind: 'update', with: commonTables, target, assignments, from, where };
}

function parseDelete(parser: Parser, commonTables: readonly CommonTable[]): Write {
  parser.expect('FROM');
  const target = parseTableReference(parser);
  const using = parser.skip('USING') && parseFrom(parser);
  const where = parser.atStatementEnd() ? undefined : parser.expect('WHERE') && parseExpression(parser);
  if (parser.at('ORDER') || parser.at('LIMIT')) parser.refuseRest('DELETE ...');
  if (where && !using && commonTables.length === 0) return { kind: 'delete', from: target, where };
  return { kind: 'deleteUsing', with: commonTables, target, using, where };
}

function parseMergeAction(parser: Parser): MergeAction {
  const isMatched = parser.expect('MATCHED', 'NOT MATCHED') === 'MATCHED';
  const condition = parser.accept('AND') && parseExpression(parser);
  parser.expect('THEN');
  const verb = isMatched ? parser.expect('UPDATE', 'DELETE') : parser.expect('INSERT');
  if (verb === 'DELETE') return { kind: 'delete', condition };
  if (verb === 'UPDATE') return { kind: 'update', condition, assignments: parseAssignments(parser) };
  const columns = parser.at('(') ? parser.nameList() : undefined;
  parser.expect('VALUES');
  return {
    kind: 'insert',
    condition,
    columns,
    values: parser.parenthesized(() => parser.list(() => parseExpression(parser))),
  };
}

function parseMerge(parser: Parser, commonTables: readonly CommonTable[]): Merge {
  parser.expect('INTO');
  const target = parseTableReference(parser);
  parser.expect('USING');
  const source = parseRelation(parser);
  parser.expect('ON');
  const on = parseExpression(parser);
  const actions: MergeAction[] = [];
  parser.expect('WHEN');
  do actions.push(parseMergeAction(parser));
  while (parser.accept('WHEN'));
  return { kind: 'merge', with: commonTables, target, source, on, actions };
}
