/** CREATE, DROP, ALTER and RECOVER. */
import { unsupported } from '#shared/errors';
import type { Statement } from './ast.ts';
import { atQuery } from './parse-expression.ts';
import { parseQuery } from './parse-query.ts';
import { parseColumnsAndIndexes, parseTableChange, parseTableClauses } from './parse-table.ts';
import type { Parser } from './parser.ts';

const has = (parser: Parser, phrase: string): boolean => parser.accept(phrase) !== undefined;

export function parseCreate(parser: Parser): Statement {
  if (parser.accept('DATABASE', 'SCHEMA')) {
    const statement = {
      kind: 'createDatabase',
      ifNotExists: has(parser, 'IF NOT EXISTS'),
      name: parser.name('a database name'),
    } as const;
    if (parser.at('PROPERTIES')) throw unsupported('PROPERTIES of a database');
    return statement;
  }
  const view = parser.accept('VIEW', 'OR REPLACE VIEW');
  if (view) return parseView(parser, view !== 'VIEW');
  if (!parser.accept('TABLE')) parser.refuseRest('CREATE');

  const created = { ifNotExists: has(parser, 'IF NOT EXISTS'), table: parser.tableName() };
  if (parser.accept('LIKE')) return { kind: 'createTableLike', ...created, source: parser.tableName() };
  const hasNamesOnly = parser.at('(') && [',', ')'].includes(parser.peek(2).key);
  if (parser.at('(') && !hasNamesOnly) {
    return {
      kind: 'createTable',
      ...created,
      definition: { ...parseColumnsAndIndexes(parser), ...parseTableClauses(parser) },
    };
  }
  const columnNames = hasNamesOnly ? parser.nameList() : undefined;
  const definition = { columns: [], indexes: [], ...parseTableClauses(parser) };
  if (!atQuery(parser)) parser.expect('AS');
  return { kind: 'createTableAs', ...created, columnNames, definition, query: parseQuery(parser) };
}

function parseView(parser: Parser, replaces: boolean): Statement {
  const created = { ifNotExists: has(parser, 'IF NOT EXISTS'), table: parser.tableName() };
  const commented = (name: string): string => {
    if (parser.skip('COMMENT')) parser.string();
    return name;
  };
  const columnNames = parser.at('(')
    ? parser.parenthesized(() => parser.list(() => commented(parser.name())))
    : undefined;
  commented('');
  parser.expect('AS');
  const { start } = parser.peek();
  return {
    kind: 'createView',
    ...created,
    replaces,
    columnNames,
    query: parseQuery(parser),
    text: parser.textFrom(start),
  };
}

export function parseDrop(parser: Parser): Statement {
  if (parser.skip('CATALOG RECYCLE BIN')) {
    parser.expect('WHERE');
    const idName = parser.string("'DbId', 'TableId' or 'PartitionId'");
    parser.expect('=');
    return { kind: 'eraseRecycled', idName, id: parser.wholeNumber() };
  }
  const what = parser.accept('DATABASE', 'SCHEMA', 'TABLE', 'VIEW') ?? parser.refuseRest('DROP');
  const ifExists = has(parser, 'IF EXISTS');
  if (what === 'DATABASE' || what === 'SCHEMA')
    return { kind: 'dropDatabase', ifExists, name: parser.name('a database name'), isForced: has(parser, 'FORCE') };
  return {
    kind: what === 'TABLE' ? 'dropTable' : 'dropView',
    ifExists,
    table: parser.tableName(),
    isForced: has(parser, 'FORCE'),
  };
}

export function parseAlter(parser: Parser): Statement {
  if (parser.accept('TABLE')) {
    const statement = { kind: 'alterTable', table: parser.tableName(), change: parseTableChange(parser) } as const;
    if (parser.at(',')) throw unsupported('several changes in one ALTER TABLE');
    return statement;
  }
  if (parser.accept('VIEW')) return parseView(parser, true);
  if (parser.accept('COLOCATE GROUP')) {
    const group = parser.tableName();
    parser.expect('SET');
    return { kind: 'alterGroup', group, properties: parser.properties() };
  }
  if (!parser.accept('SYSTEM')) parser.refuseRest('ALTER');
  const phrase =
    parser.accept('ADD BACKEND', 'DROP BACKEND', 'DROPP BACKEND', 'DECOMMISSION BACKEND') ??
    parser.refuseRest('ALTER SYSTEM');
  const action = phrase.split(' ')[0]!.toLowerCase() as 'add' | 'drop' | 'dropp' | 'decommission';
  return { kind: 'alterSystem', action, backends: parser.list(() => parser.string()) };
}

export function parseRecover(parser: Parser): Statement {
  const what = parser.expect('DATABASE', 'TABLE', 'PARTITION').toLowerCase() as 'database' | 'table' | 'partition';
  const named = what === 'table' ? parser.tableName() : { name: parser.name() };
  const id = parser.peek().kind === 'number' ? parser.wholeNumber() : undefined;
  const newName = parser.accept('AS') && parser.name();
  if (what !== 'partition') return { kind: 'recover', what, target: named, id, newName };
  parser.expect('FROM');
  return { kind: 'recover', what, target: parser.tableName(), partition: named.name, id, newName };
}
