/** The parser's entry point: SQL text to statements. */
import { unsupported } from '#shared/errors';
import type { Assignment, Explain, Expression, ParsedStatement, Query, Statement, Write } from './ast.ts';
import { parseBuildIndex } from './parse-alter-table.ts';
import { parseAlter, parseCreate, parseDrop, parseRecover } from './parse-definition.ts';
import { atQuery, parseExpression, parseVariable, stringLiteral } from './parse-expression.ts';
import { parseProperties } from './parse-properties.ts';
import { parseCommonTables, parseQueryAfter } from './parse-query.ts';
import { parseShow } from './parse-show.ts';
import { parseAnalyze } from './parse-statistics.ts';
import { parseWrite } from './parse-write.ts';
import { Parser, type ParserOptions } from './parser.ts';

/** The first words of Doris's statements that bear on no plan and that Colo lacks. */
const OTHER_STATEMENTS =
  `GRANT REVOKE LOAD EXPORT BACKUP RESTORE REFRESH CALL SWITCH PAUSE RESUME STOP INSTALL UNINSTALL
  CLEAN COPY HELP WARM PLAN`.split(/\s+/);
/** Those that only MySQL has. Any other first word is a syntax error. */
const MYSQL_STATEMENTS = ['REPLACE', 'PREPARE', 'EXECUTE', 'DEALLOCATE', 'SAVEPOINT', 'FLUSH'];

const DEFINING_WORDS = ['CREATE', 'ALTER', 'DROP', 'RENAME', 'TRUNCATE', 'RECOVER'];

const PLAN_TYPES: Readonly<Record<string, Explain['planType']>> = {
  PARSED: 'parsed',
  ANALYZED: 'analyzed',
  REWRITTEN: 'rewritten',
  LOGICAL: 'rewritten',
  OPTIMIZED: 'optimized',
  PHYSICAL: 'optimized',
  SHAPE: 'shape',
  MEMO: 'memo',
  DISTRIBUTED: 'distributed',
  ALL: 'all',
};

/** Throws at the first statement that cannot be read. `parseScript` goes on instead. */
export function parseStatements(sql: string, options?: ParserOptions): ParsedStatement[] {
  const parser = new Parser(sql, options);
  const statements: ParsedStatement[] = [];
  for (;;) {
    while (parser.skip(';'));
    parser.checkNoHints();
    if (parser.peek().kind === 'end') return statements;
    statements.push(parseWholeStatement(parser));
  }
}

/** Reads one statement, up to its semicolon. */
export function parseWholeStatement(parser: Parser): ParsedStatement {
  const { start, key } = parser.peek();
  parser.dorisRefusals = [];
  parser.hintedVariables = [];
  parser.keepsJoinOrder = false;
  const statement = parseStatement(parser);
  if (!parser.atStatementEnd()) throw parser.fail('the end of the statement');
  parser.checkNoHints();
  return {
    statement,
    text: parser.textFrom(start),
    span: parser.spanFrom(start),
    hints: { variables: parser.hintedVariables, keepsJoinOrder: parser.keepsJoinOrder },
    dorisRefusals: parser.dorisRefusals.filter(({ isOfQuery }) => isOfQuery || DEFINING_WORDS.includes(key)),
  };
}

/** Parses all of `text`, such as a header of a load, with one of the parser's parts. */
export function parseFragment<T>(text: string, parse: (parser: Parser) => T, options?: ParserOptions): T {
  const parser = new Parser(text, options);
  const result = parse(parser);
  if (parser.peek().kind !== 'end') throw parser.fail('the end of the text');
  parser.checkNoHints();
  return result;
}

const atQueryOrWrite = (parser: Parser): boolean =>
  atQuery(parser) || ['(', 'INSERT', 'UPDATE', 'DELETE', 'MERGE'].includes(parser.peek().key);

function parseQueryOrWrite(parser: Parser): Query | Write {
  const { start } = parser.peek();
  const commonTables = parseCommonTables(parser);
  const write = parseWrite(parser, commonTables);
  if (write) return write;
  const query = parser.nested(() => parseQueryAfter(parser, commonTables, start));
  if (parser.skip('INTO OUTFILE')) {
    // Where the rows go bears on nothing before them.
    parser.lacks('INTO OUTFILE');
    parser.string('the path of a file');
    if (parser.accept('FORMAT AS')) parser.anyName('a format');
    if (parser.accept('PROPERTIES')) parseProperties(parser);
  }
  return query;
}

function parseStatement(parser: Parser): Statement {
  if (atQueryOrWrite(parser)) return parseQueryOrWrite(parser);
  const { key } = parser.peek();
  if (MYSQL_STATEMENTS.includes(key)) throw unsupported(`the ${key} statement`);
  // There is no other catalog to switch from, and none whose metadata is cached.
  if (parser.skip('SWITCH INTERNAL', 'REFRESH CATALOG INTERNAL')) return { kind: 'set', assignments: [] };
  if (OTHER_STATEMENTS.includes(key) && !parser.at('CLEAN LABEL'))
    return parser.otherStatement(key, `the ${key} statement`);
  if (parser.skip('SHOW', 'ADMIN SHOW')) return parseShow(parser);
  if (parser.skip('EXPLAIN', 'DESCRIBE', 'DESC')) return parseExplain(parser);
  if (parser.skip('ANALYZE')) return parseAnalyze(parser);
  if (parser.skip('BUILD INDEX')) return parseBuildIndex(parser);
  if (parser.at('CREATE')) return parseCreate(parser);
  if (parser.skip('DROP')) return parseDrop(parser);
  if (parser.skip('ALTER')) return parseAlter(parser);
  if (parser.skip('RECOVER')) return parseRecover(parser);
  if (parser.skip('SET')) return parseSet(parser);
  if (parser.skip('UNSET')) return parseUnset(parser);
  if (parser.skip('USE')) {
    const database = parser.at('@') ? '' : parser.databaseName();
    return parser.at('@') ? parser.otherStatement('USE', 'USE with a compute group') : { kind: 'use', database };
  }
  if (parser.skip('TRUNCATE')) {
    if (!parser.skip('TABLE')) parser.dorisRefuses('write TRUNCATE TABLE');
    const statement = { kind: 'truncate', table: parser.tableName(), partitions: parser.partitionNames() } as const;
    return { ...statement, isForced: parser.skip('FORCE') !== undefined };
  }
  if (parser.skip('RENAME TABLE')) {
    parser.dorisRefuses('write ALTER TABLE ... RENAME in place of RENAME TABLE');
    const table = parser.tableName();
    parser.expect('TO');
    return { kind: 'alterTable', table, changes: [{ kind: 'rename', name: parser.name('a table name') }] };
  }
  return parseAdministration(parser);
}

/** Doris reads the locks that `mysqldump` asks for, and takes none. */
function parseLocks(parser: Parser): Statement {
  const modes = ['READ LOCAL', 'READ', 'LOW_PRIORITY WRITE', 'WRITE'];
  parser.list(() => {
    parser.tableName();
    if (parser.accept('AS')) parser.name('an alias');
    parser.expect(...modes);
  });
  return { kind: 'set', assignments: [] };
}

function parseAdministration(parser: Parser): Statement {
  const word = parser.skip('BEGIN', 'START TRANSACTION', 'COMMIT', 'ROLLBACK');
  if (word) {
    parser.skip('WORK', 'READ WRITE');
    if (parser.peek().kind === 'word') return parser.otherStatement(word, `${word} ... ${parser.peek().key}`);
    return { kind: 'transaction', action: word === 'COMMIT' ? 'commit' : word === 'ROLLBACK' ? 'rollback' : 'begin' };
  }
  if (parser.skip('LOCK TABLES')) return parseLocks(parser);
  if (parser.skip('SYNC', 'UNLOCK TABLES')) return { kind: 'set', assignments: [] };
  if (parser.at('KILL ANALYZE')) return parser.otherStatement('KILL ANALYZE');
  if (parser.at('KILL QUERY') && parser.peek(2).kind === 'string')
    return parser.otherStatement('KILL QUERY', "KILL QUERY with a query's id");
  if (parser.skip('KILL'))
    return {
      kind: 'kill',
      isQueryOnly: parser.accept('QUERY', 'CONNECTION') === 'QUERY',
      connectionId: parser.wholeNumber(),
    };
  if (parser.skip('ADMIN SET FRONTEND CONFIG', 'ADMIN SET ALL FRONTENDS CONFIG'))
    return { kind: 'setConfig', properties: parseProperties(parser).properties };
  if (parser.skip('CLEAN LABEL')) {
    const label = parser.at('FROM') || parser.at('IN') ? undefined : parser.name('a label');
    parser.expect('FROM', 'IN');
    return { kind: 'cleanLabel', label, database: parser.name('a database name') };
  }
  if (parser.skip('ADMIN CLEAN TRASH'))
    return {
      kind: 'cleanTrash',
      backends: parser.skip('ON') ? parser.parenthesized(() => parser.list(() => parser.string())) : undefined,
    };
  if (parser.skip('CANCEL DECOMMISSION BACKEND'))
    return { kind: 'alterSystem', action: 'cancelDecommission', backends: parser.list(() => parser.string()) };
  const verb = parser.skip('ADMIN', 'CANCEL');
  if (verb) return parser.otherStatementAfter(verb);
  throw parser.fail('a statement such as SELECT, INSERT, CREATE or SHOW');
}

/** What follows EXPLAIN, DESCRIBE or DESC. */
function parseExplain(parser: Parser): Statement {
  const isTable = parser.atName() && (parser.peek(1).kind === 'end' || [';', '.'].includes(parser.peek(1).key));
  if (!isTable && parser.atName() && parser.peek(1).key === 'ALL') return parseDescribe(parser);
  if (isTable) return parseDescribe(parser);

  const isAnalyzed = parser.skip('ANALYZE') !== undefined;
  const typeWord = parser.skip(...Object.keys(PLAN_TYPES));
  const levelWord = parser.skip('VERBOSE', 'TREE', 'GRAPH', 'PLAN', 'DUMP');
  const processWord = parser.skip('PROCESS');
  const lacking =
    (typeWord === 'SHAPE' && !isAnalyzed ? undefined : typeWord) ??
    (levelWord === 'VERBOSE' || (levelWord === 'PLAN' && typeWord === 'SHAPE') ? undefined : levelWord) ??
    processWord;
  if (lacking) parser.lacks(`EXPLAIN ${lacking}`);
  if (['FUNCTION', 'DICTIONARY', 'WARM'].includes(parser.peek().key)) return parser.otherStatementAfter('EXPLAIN');
  if (!atQueryOrWrite(parser)) {
    if (parser.atName() && /^(TEMPORARY|PARTITIONS?)$/.test(parser.peek(1).key))
      return parser.otherStatement('DESC', 'DESC ... PARTITION');
    if (!parser.atName() || parser.peek(1).kind === 'word') parser.refuseRest('EXPLAIN');
    return parseDescribe(parser);
  }
  return {
    kind: 'explain',
    isAnalyzed,
    planType: typeWord === undefined ? undefined : PLAN_TYPES[typeWord],
    level: levelWord?.toLowerCase() as Explain['level'],
    showsProcess: processWord !== undefined,
    subject: parseQueryOrWrite(parser),
  };
}

function parseDescribe(parser: Parser): Statement {
  const table = parser.tableName();
  const option = parser.skip('PARTITION', 'PARTITIONS', 'TEMPORARY');
  if (option) return parser.otherStatement('DESC', `DESC ... ${option}`);
  return { kind: 'show', subject: { kind: parser.skip('ALL') ? 'describeAll' : 'describe', table }, orderBy: [] };
}

function parseSet(parser: Parser): Statement {
  const other = parser.skip('PASSWORD', 'PROPERTY', 'LDAP_ADMIN_PASSWORD');
  if (other) return parser.otherStatement(`SET ${other}`, other);
  if (parser.peek(1).key === 'AS') return parser.otherStatement('SET DEFAULT STORAGE VAULT');
  return { kind: 'set', assignments: parser.list(() => parseAssignment(parser)).flat() };
}

function parseUnset(parser: Parser): Statement {
  if (parser.at('DEFAULT')) return parser.otherStatement('UNSET DEFAULT STORAGE VAULT');
  const scope = parser.skip('GLOBAL', 'SESSION', 'LOCAL') === 'GLOBAL' ? 'global' : 'session';
  parser.expect('VARIABLE');
  const name = parser.accept('ALL') ? '*' : parser.name('a variable').toLowerCase();
  return { kind: 'set', assignments: [{ scope, name, value: { kind: 'default' }, isUnset: true }] };
}

/** As in Doris, an access mode does nothing. */
function parseTransactionModes(parser: Parser): Assignment[] {
  const modes = parser.list((): Assignment[] => {
    if (parser.expect('ISOLATION LEVEL', 'READ ONLY', 'READ WRITE') !== 'ISOLATION LEVEL') return [];
    const level = parser.expect('READ COMMITTED', 'READ UNCOMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
    return [{ scope: 'session', name: 'transaction_isolation', value: stringLiteral(level.replace(' ', '-')) }];
  });
  return modes.flat();
}

function parseAssignment(parser: Parser): Assignment[] {
  const word = (): Expression => stringLiteral(parser.peek().kind === 'string' ? parser.string() : parser.anyName());
  if (parser.skip('NAMES', 'CHARACTER SET', 'CHAR SET', 'CHARSET')) {
    const value: Expression = parser.skip('DEFAULT') ? { kind: 'default' } : word();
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
  if (parser.skip('TRANSACTION')) return parseTransactionModes(parser);
  const target =
    parser.at('@@') || parser.at('@')
      ? parseVariable(parser)
      : ({ scope: isGlobal ? 'global' : 'session', name: parser.name('a variable').toLowerCase() } as const);
  parser.expect('=', ':=');
  return [{ ...target, value: parser.at('ON') || parser.at('ALL') ? word() : parseExpression(parser) }];
}
