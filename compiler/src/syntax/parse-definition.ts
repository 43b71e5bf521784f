/** CREATE, DROP, ALTER and RECOVER. An object that bears on no plan, such as a user or a job, is passed over. */
import type { Statement, StatementOf } from './ast.ts';
import { parseAlterTable, parseCreateIndex, parseDropIndex } from './parse-alter-table.ts';
import { parseProperties, parsePropertyClause, volumeBytes } from './parse-properties.ts';
import { parseDropStatistics } from './parse-statistics.ts';
import { parseCreateTable } from './parse-table.ts';
import {
  parseAlterMaterializedView,
  parseDropMaterializedView,
  parseMaterializedView,
  parseView,
} from './parse-view.ts';
import type { Parser } from './parser.ts';

const has = (parser: Parser, phrase: string): boolean => parser.accept(phrase) !== undefined;

function parseCreateDatabase(parser: Parser): Statement {
  const named = { ifNotExists: has(parser, 'IF NOT EXISTS'), name: parser.databaseName() };
  if (!parser.at('PROPERTIES')) return { kind: 'createDatabase', ...named };
  return { kind: 'createDatabase', ...named, properties: parsePropertyClause(parser)?.properties };
}

export function parseCreate(parser: Parser): Statement {
  const { start } = parser.advance();
  if (parser.accept('DATABASE', 'SCHEMA')) return parseCreateDatabase(parser);
  const view = parser.accept('VIEW', 'OR REPLACE VIEW');
  if (view) return parseView(parser, view === 'VIEW' ? 'create' : 'replace');
  if (parser.accept('TABLE')) return parseCreateTable(parser, start, undefined);
  if (parser.skip('MATERIALIZED VIEW')) return parseMaterializedView(parser, start);
  if (parser.skip('INDEX')) return parseCreateIndex(parser);
  const phrase = parser.skip('TEMPORARY TABLE', 'EXTERNAL TABLE');
  if (!phrase) return parser.otherStatementAfter('CREATE');
  parser.lacks(`CREATE ${phrase}`);
  return parseCreateTable(parser, start, phrase === 'TEMPORARY TABLE' ? 'TEMPORARY' : 'EXTERNAL');
}

export function parseDrop(parser: Parser): Statement {
  if (parser.skip('CATALOG RECYCLE BIN')) {
    parser.expect('WHERE');
    const idName = parser.string("'DbId', 'TableId' or 'PartitionId'");
    parser.expect('=');
    return { kind: 'eraseRecycled', idName, id: parser.wholeNumber() };
  }
  if (parser.skip('MATERIALIZED VIEW')) return parseDropMaterializedView(parser);
  if (parser.skip('INDEX')) return parseDropIndex(parser);
  if (parser.skip('STATS')) return parseDropStatistics(parser);
  if (parser.at('TEMPORARY TABLE')) parser.lacks(`DROP ${parser.advance().key} TABLE`);
  const what = parser.accept('DATABASE', 'SCHEMA', 'TABLE', 'VIEW');
  if (!what) return parser.otherStatementAfter('DROP');
  const ifExists = has(parser, 'IF EXISTS');
  if (what === 'DATABASE' || what === 'SCHEMA')
    return { kind: 'dropDatabase', ifExists, name: parser.databaseName(), isForced: has(parser, 'FORCE') };
  return {
    kind: what === 'TABLE' ? 'dropTable' : 'dropView',
    ifExists,
    table: parser.tableName(),
    isForced: has(parser, 'FORCE'),
  };
}

function parseQuota(parser: Parser): StatementOf<'alterDatabase'>['quota'] {
  parser.expect('SET');
  const of = parser.expect('DATA', 'REPLICA', 'TRANSACTION').toLowerCase() as 'data' | 'replica' | 'transaction';
  parser.expect('QUOTA');
  const amount = of === 'data' ? volumeBytes(parser.peek().text) : parser.wholeNumber();
  if (amount === undefined) throw parser.fail('a size such as 100G');
  if (of === 'data') parser.advance();
  return { of, amount };
}

function parseAlterDatabase(parser: Parser): Statement {
  const name = parser.name('a database name');
  if (parser.at('SET') && parser.peek(2).key === 'QUOTA')
    return { kind: 'alterDatabase', name, quota: parseQuota(parser) };
  if (parser.expect('RENAME', 'SET PROPERTIES') === 'RENAME')
    return { kind: 'alterDatabase', name, newName: parser.name('a database name') };
  return { kind: 'alterDatabase', name, properties: parseProperties(parser).properties };
}

export function parseAlter(parser: Parser): Statement {
  if (parser.accept('TABLE')) return parseAlterTable(parser);
  if (parser.accept('VIEW')) return parseView(parser, 'alter');
  if (parser.skip('MATERIALIZED VIEW')) return parseAlterMaterializedView(parser);
  if (parser.skip('DATABASE')) return parseAlterDatabase(parser);
  if (parser.accept('COLOCATE GROUP')) {
    const group = parser.tableName();
    parser.expect('SET');
    return { kind: 'alterGroup', group, properties: parseProperties(parser).properties };
  }
  if (!parser.accept('SYSTEM')) return parser.otherStatementAfter('ALTER');
  const phrase = parser.accept('ADD BACKEND', 'DROP BACKEND', 'DROPP BACKEND', 'DECOMMISSION BACKEND');
  if (!phrase) return parser.otherStatementAfter('ALTER SYSTEM');
  const action = phrase.split(' ')[0]!.toLowerCase() as 'add' | 'drop' | 'dropp' | 'decommission';
  const backends = parser.list(() => parser.string());
  if (parser.at('PROPERTIES')) return parser.otherStatement(`ALTER SYSTEM ${phrase} ... PROPERTIES`);
  return { kind: 'alterSystem', action, backends };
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
