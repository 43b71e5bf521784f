/** SHOW statements. */
import type { ShowSubject, Statement } from './ast.ts';
import { parseExpression, parseOrderBy } from './parse-expression.ts';
import { parsePartitionSpec } from './parse-partition.ts';
import { parseLimit } from './parse-query.ts';
import type { Parser } from './parser.ts';

const PLAIN_SUBJECTS = {
  DATABASES: 'databases',
  SCHEMAS: 'databases',
  BACKENDS: 'backends',
  FRONTENDS: 'frontends',
  WARNINGS: 'warnings',
  ERRORS: 'errors',
  CATALOGS: 'catalogs',
  PROCESSLIST: 'processlist',
  'FULL PROCESSLIST': 'processlist',
  'FRONTEND CONFIG': 'config',
  'CATALOG RECYCLE BIN': 'recycleBin',
  TRASH: 'trash',
  ENGINES: 'engines',
  CHARSET: 'charsets',
  'CHARACTER SET': 'charsets',
  COLLATION: 'collations',
  PLUGINS: 'plugins',
  STATUS: 'status',
  'SESSION STATUS': 'status',
  'GLOBAL STATUS': 'globalStatus',
  'STORAGE ENGINES': 'engines',
} as const;

const DATABASE_SUBJECTS = {
  TABLES: 'tables',
  'FULL TABLES': 'fullTables',
  VIEWS: 'viewNames',
  'TABLE STATUS': 'tableStatus',
  'ALTER TABLE COLUMN': 'columnJobs',
  'ALTER TABLE ROLLUP': 'rollupJobs',
  'ALTER TABLE MATERIALIZED VIEW': 'rollupJobs',
  'BUILD INDEX': 'indexJobs',
  'DYNAMIC PARTITION TABLES': 'dynamicTables',
  TRIGGERS: 'programs',
  'FULL TRIGGERS': 'programs',
  EVENTS: 'programs',
  'PROCEDURE STATUS': 'programs',
  'FUNCTION STATUS': 'programs',
} as const;

const TABLE_SUBJECTS = {
  COLUMNS: 'columns',
  FIELDS: 'columns',
  'FULL COLUMNS': 'fullColumns',
  'FULL FIELDS': 'fullColumns',
  INDEX: 'indexes',
  INDEXES: 'indexes',
  KEYS: 'indexes',
  TABLETS: 'tablets',
  PARTITIONS: 'partitions',
  'TEMPORARY PARTITIONS': 'temporaryPartitions',
  VIEW: 'views',
  'DATA SKEW': 'dataSkew',
  'REPLICA STATUS': 'replicaStatus',
  'REPLICA DISTRIBUTION': 'replicaDistribution',
} as const;

const FIGURE_SUBJECTS = {
  'TABLE STATS': 'tableStatistics',
  'COLUMN STATS': 'columnStatistics',
  'COLUMN CACHED STATS': 'columnStatistics',
  'CONSTRAINTS FROM': 'constraints',
} as const;

function skipOneOf<Kind>(parser: Parser, subjects: Readonly<Record<string, Kind>>): Kind | undefined {
  const phrase = parser.skip(...Object.keys(subjects));
  return phrase === undefined ? undefined : subjects[phrase];
}

/** Statements of Doris's that start as one of Colo's does. */
const LOOKALIKES = [
  'TRASH ON',
  'DATA TYPES',
  'DATA ALL',
  'FRONTENDS DISKS',
  'TABLETS BELONG',
  'INDEX STATS',
  'INDEX ANALYZER',
  'INDEX TOKENIZER',
  'DATABASES FROM',
  'SCHEMAS FROM',
];

function parseSubject(parser: Parser): ShowSubject | undefined {
  if (parser.skip('DATABASES FROM INTERNAL', 'SCHEMAS FROM INTERNAL')) return { kind: 'databases' };
  if (LOOKALIKES.some((phrase) => parser.at(phrase))) return undefined;
  const figures = skipOneOf(parser, FIGURE_SUBJECTS);
  if (figures) {
    const table = parser.tableName();
    const columns = figures === 'columnStatistics' && parser.at('(') ? parser.nameList() : undefined;
    if (parsePartitionSpec(parser) || parser.at('(')) parser.lacks('statistics by partition');
    return { kind: figures, table, columns: parser.at('(') ? parser.nameList() : columns };
  }
  const plain = skipOneOf(parser, PLAIN_SUBJECTS);
  if (plain) return { kind: plain };
  const ofDatabase = skipOneOf(parser, DATABASE_SUBJECTS);
  if (ofDatabase) return { kind: ofDatabase, database: parser.accept('FROM', 'IN') && parser.databaseName() };
  const ofTable = skipOneOf(parser, TABLE_SUBJECTS);
  if (ofTable) {
    parser.expect('FROM', 'IN');
    const table = parser.tableName();
    const database = parser.skip('FROM', 'IN') ? parser.databaseName() : table.database;
    return { kind: ofTable, table: { ...table, database }, partitions: parser.partitionNames() };
  }
  const variables = parser.skip('VARIABLES', 'SESSION VARIABLES', 'GLOBAL VARIABLES');
  if (variables) return { kind: 'variables', isGlobal: variables.startsWith('GLOBAL') };
  if (parser.skip('DATA')) return { kind: 'data', of: parser.accept('FROM') && parser.tableName() };
  if (parser.at('CREATE MATERIALIZED VIEW') && parser.peek(4).key === 'ON') {
    parser.skip('CREATE MATERIALIZED VIEW');
    return { kind: 'createRollup', name: parser.name(), table: parser.expect('ON') && parser.tableName() };
  }
  if (parser.skip('PROC')) return { kind: 'proc', path: parser.string() };
  if (parser.skip('CREATE TABLE', 'CREATE VIEW')) return { kind: 'createTable', table: parser.tableName() };
  if (parser.skip('CREATE DATABASE', 'CREATE SCHEMA'))
    return { kind: 'createDatabase', database: parser.name('a database name') };
  if (parser.peek().kind !== 'word') throw parser.fail('what to show, such as TABLES');
  return undefined;
}

/** What follows the word SHOW. */
export function parseShow(parser: Parser): Statement {
  const subject = parseSubject(parser);
  if (!subject)
    return parser.otherStatement(
      `SHOW ${parser.peek().key} ${parser.peek(1).kind === 'word' ? parser.peek(1).key : ''}`.trim(),
    );
  const like = parser.accept('LIKE') && parser.string();
  const where = parser.accept('WHERE') && parseExpression(parser);
  return { kind: 'show', subject, like, where, orderBy: parseOrderBy(parser), limit: parseLimit(parser) };
}
