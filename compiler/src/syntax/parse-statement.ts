/** The parser's entry point: SQL text to statements. */
import { unsupported } from '#shared/errors';
import type { Assignment, Expression, Insert, ParsedStatement, Statement } from './ast.ts';
import { parseAlter, parseCreate, parseDrop, parseRecover } from './parse-definition.ts';
import { atQuery, parseExpression, parseVariable, stringLiteral } from './parse-expression.ts';
import { parseHints, parseQuery, parseTableReference } from './parse-query.ts';
import { parseShow } from './parse-show.ts';
import { Parser, type ParserOptions } from './parser.ts';

/** Statements of Doris or MySQL that Colo lacks. Any other first word is a syntax error. */
const UNSUPPORTED_STATEMENTS =
  `UPDATE REPLACE MERGE GRANT REVOKE LOAD EXPORT BACKUP RESTORE ANALYZE REFRESH LOCK UNLOCK CALL PREPARE EXECUTE
  DEALLOCATE SAVEPOINT SWITCH PAUSE RESUME STOP INSTALL UNINSTALL BUILD CLEAN COPY FLUSH HELP UNSET`.split(/\s+/);

export function parseStatements(sql: string, options?: ParserOptions): ParsedStatement[] {
  const parser = new Parser(sql, options);
  const statements: ParsedStatement[] = [];
  for (;;) {
    while (parser.skip(';'));
    const { kind, start } = parser.peek();
    if (kind === 'end') return statements;
    parser.hintedVariables = [];
    parser.keepsJoinOrder = false;
    const statement = parseStatement(parser);
    if (parser.peek().kind !== 'end' && !parser.at(';')) throw parser.fail('the end of the statement');
    statements.push({
      statement,
      text: parser.textFrom(start),
      hints: { variables: parser.hintedVariables, keepsJoinOrder: parser.keepsJoinOrder },
    });
  }
}

/** Parses all of `text`, such as a header of a load, with one of the parser's parts. */
export function parseFragment<T>(text: string, parse: (parser: Parser) => T): T {
  const parser = new Parser(text);
  const result = parse(parser);
  if (parser.peek().kind !== 'end') throw parser.fail('the end of the text');
  return result;
}

const atAnyQuery = (parser: Parser): boolean => atQuery(parser) || parser.at('(');

function parseStatement(parser: Parser): Statement {
  if (atAnyQuery(parser)) return parseQuery(parser);
  if (UNSUPPORTED_STATEMENTS.includes(parser.peek().key)) throw unsupported(`the ${parser.peek().key} statement`);
  if (parser.skip('INSERT')) return parseInsert(parser);
  if (parser.skip('SHOW', 'ADMIN SHOW')) return parseShow(parser);
  if (parser.skip('EXPLAIN', 'DESCRIBE', 'DESC')) return parseExplain(parser);
  if (parser.skip('CREATE')) return parseCreate(parser);
  if (parser.skip('DROP')) return parseDrop(parser);
  if (parser.skip('ALTER')) return parseAlter(parser);
  if (parser.skip('RECOVER')) return parseRecover(parser);
  if (parser.skip('SET')) return { kind: 'set', assignments: parser.list(() => parseAssignment(parser)).flat() };
  if (parser.skip('USE')) return { kind: 'use', database: parser.databaseName() };
  if (parser.skip('TRUNCATE TABLE', 'TRUNCATE'))
    return { kind: 'truncate', table: parser.tableName(), partitions: parser.partitionNames() };
  if (parser.skip('DELETE')) {
    parser.expect('FROM');
    const from = parseTableReference(parser);
    if (parser.at('USING')) throw unsupported('DELETE ... USING');
    parser.expect('WHERE');
    const where = parseExpression(parser);
    if (parser.at('ORDER') || parser.at('LIMIT')) parser.refuseRest('DELETE ...');
    return { kind: 'delete', from, where };
  }
  if (parser.skip('RENAME TABLE')) {
    const table = parser.tableName();
    parser.expect('TO');
    return { kind: 'alterTable', table, change: { kind: 'rename', name: parser.name('a table name') } };
  }
  return parseAdministration(parser);
}

function parseAdministration(parser: Parser): Statement {
  const word = parser.skip('BEGIN', 'START TRANSACTION', 'COMMIT', 'ROLLBACK');
  if (word) {
    parser.skip('WORK', 'READ WRITE');
    if (parser.peek().kind === 'word') parser.refuseRest(`${word} ...`);
    return { kind: 'transaction', action: word === 'COMMIT' ? 'commit' : word === 'ROLLBACK' ? 'rollback' : 'begin' };
  }
  if (parser.skip('SYNC')) return { kind: 'set', assignments: [] };
  if (parser.skip('KILL'))
    return {
      kind: 'kill',
      isQueryOnly: parser.accept('QUERY', 'CONNECTION') === 'QUERY',
      connectionId: parser.wholeNumber(),
    };
  if (parser.skip('ADMIN SET FRONTEND CONFIG', 'ADMIN SET ALL FRONTENDS CONFIG'))
    return { kind: 'setConfig', properties: parser.properties() };
  if (parser.skip('ADMIN CLEAN TRASH'))
    return {
      kind: 'cleanTrash',
      backends: parser.skip('ON') ? parser.parenthesized(() => parser.list(() => parser.string())) : undefined,
    };
  if (parser.skip('CANCEL DECOMMISSION BACKEND'))
    return { kind: 'alterSystem', action: 'cancelDecommission', backends: parser.list(() => parser.string()) };
  const verb = parser.skip('ADMIN', 'CANCEL');
  if (verb) parser.refuseRest(verb);
  throw parser.fail('a statement such as SELECT, INSERT, CREATE or SHOW');
}

function parseExplain(parser: Parser): Statement {
  const isAnalyzed = parser.skip('ANALYZE', 'VERBOSE') === 'ANALYZE';
  if (parser.skip('INSERT')) return { kind: 'explain', isAnalyzed, subject: parseInsert(parser) };
  if (atAnyQuery(parser)) return { kind: 'explain', isAnalyzed, subject: parseQuery(parser) };
  if (parser.peek(1).key === 'ALL') throw unsupported('DESC ... ALL');
  if (!parser.atName() || parser.peek(1).kind === 'word') parser.refuseRest('EXPLAIN');
  return { kind: 'show', subject: { kind: 'columns', table: parser.tableName() }, orderBy: [] };
}

function parseInsert(parser: Parser): Insert {
  parseHints(parser);
  if (parser.at('OVERWRITE') || parser.at('IGNORE')) parser.refuseRest('INSERT');
  parser.expect('INTO');
  const table = parser.tableName();
  const partitions = parser.partitionNames();
  const label = parser.skip('WITH LABEL') && parser.name('a label');
  const columns = parser.at('(') && !atQuery(parser, 1) && parser.peek(1).key !== '(' ? parser.nameList() : undefined;
  if (!parser.accept('VALUES') && !parser.skip('VALUE'))
    return { kind: 'insert', table, partitions, label, columns, source: parseQuery(parser) };
  const rows = parser.list(() => parser.parenthesized(() => parser.list(() => parseExpression(parser))));
  parser.refuse('ON DUPLICATE KEY UPDATE');
  return { kind: 'insert', table, partitions, label, columns, source: { kind: 'values', rows } };
}

function parseAssignment(parser: Parser): Assignment[] {
  const word = (): Expression => stringLiteral(parser.peek().kind === 'string' ? parser.string() : parser.anyName());
  if (parser.skip('NAMES', 'CHARACTER SET', 'CHARSET')) {
    const value = word();
    const collation: Assignment[] = parser.accept('COLLATE')
      ? [{ scope: 'session', name: 'collation_connection', value: word() }]
      : [];
    return [
      ...['client', 'connection', 'results'].map(
        (use): Assignment => ({ scope: 'session', name: `character_set_${use}`, value }),
      ),
      ...collation,
    ];
  }
  parser.refuse('PASSWORD', 'PROPERTY');
  const isGlobal = !parser.at('@@') && parser.skip('GLOBAL', 'SESSION', 'LOCAL') === 'GLOBAL';
  if (parser.skip('TRANSACTION ISOLATION LEVEL')) {
    const level = parser.expect('READ COMMITTED', 'READ UNCOMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
    return [{ scope: 'session', name: 'transaction_isolation', value: stringLiteral(level.replace(' ', '-')) }];
  }
  if (parser.skip('TRANSACTION READ WRITE')) return [];
  parser.refuse('TRANSACTION READ ONLY');
  const target =
    parser.at('@@') || parser.at('@')
      ? parseVariable(parser)
      : ({ scope: isGlobal ? 'global' : 'session', name: parser.name('a variable').toLowerCase() } as const);
  parser.expect('=', ':=');
  return [{ ...target, value: parser.at('ON') ? word() : parseExpression(parser) }];
}
