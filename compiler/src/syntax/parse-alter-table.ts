/** ALTER TABLE, and the statements on indexes, which are other ways to write it. */
import type { Statement, TableName } from './ast.ts';
import type { ColumnPosition, ConstraintDefinition, TableChange } from './ast-definitions.ts';
import { parseColumn, parseIndex, parseIndexBody } from './parse-column.ts';
import { parsePartitionOrSeries, parsePartitionSpec } from './parse-partition.ts';
import { optionalProperties, parseProperties } from './parse-properties.ts';
import { parseSetStatistics } from './parse-statistics.ts';
import { parseDistribution, parseRollup } from './parse-table.ts';
import type { Parser } from './parser.ts';

/** Clauses for the tables of other catalogs, such as Iceberg's. */
const FOREIGN_CLAUSES = [
  'EXECUTE',
  'CREATE',
  'DROP BRANCH',
  'DROP TAG',
  'REPLACE BRANCH',
  'REPLACE TAG',
  'ADD PARTITION KEY',
  'DROP PARTITION KEY',
  'REPLACE PARTITION KEY',
];

const has = (parser: Parser, phrase: string): boolean => parser.accept(phrase) !== undefined;
const rollupAfter = (parser: Parser, ...words: string[]): string | undefined =>
  parser.skip(...words) && parser.name('a rollup name');
export const altering = (table: TableName, ...changes: TableChange[]): Statement => ({
  kind: 'alterTable',
  table,
  changes,
});

function parsePosition(parser: Parser): ColumnPosition | undefined {
  const word = parser.accept('FIRST', 'AFTER');
  return word === 'FIRST' ? 'first' : word && { after: parser.name('a column name') };
}

/** The properties of such a change tune the job that carries it out. */
function withJobProperties(parser: Parser, change: TableChange): TableChange {
  optionalProperties(parser);
  return change;
}

function parseAddPartition(parser: Parser, isTemporary: boolean): TableChange {
  parser.skip('PARTITIONS');
  const partition = parsePartitionOrSeries(parser);
  const { clause: distribution, spans } = parseDistribution(parser) ?? {};
  const later = parser.at('(') ? parseProperties(parser).properties : optionalProperties(parser);
  const properties = new Map([...partition.properties, ...later]);
  return { kind: 'addPartition', partition: { ...partition, properties }, distribution, spans, isTemporary };
}

function parseDropPartition(parser: Parser, isTemporary: boolean): TableChange {
  return {
    kind: 'dropPartition',
    ifExists: parser.skip('IF EXISTS') !== undefined,
    name: parser.name('a partition name'),
    isForced: has(parser, 'FORCE'),
    isTemporary,
  };
}

function parseModifyPartitions(parser: Parser, isTemporary: boolean): TableChange {
  const names = parsePartitionSpec(parser);
  parser.expect('SET');
  return { kind: 'modifyPartitions', names, isTemporary, properties: parseProperties(parser).properties };
}

function parseConstraint(parser: Parser): ConstraintDefinition {
  const phrase = parser.expect('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY');
  const columns = parser.nameList();
  if (phrase !== 'FOREIGN KEY') return { kind: phrase === 'UNIQUE' ? 'unique' : 'primaryKey', columns };
  parser.expect('REFERENCES');
  return { kind: 'foreignKey', columns, referenced: parser.tableName(), referencedColumns: parser.nameList() };
}

function parseAdd(parser: Parser): TableChange | TableChange[] {
  if (parser.at('INDEX')) return { kind: 'addIndex', index: parseIndex(parser) };
  if (parser.at('PARTITIONS') || parser.at('FROM')) return parseAddPartition(parser, false);
  switch (parser.expect('COLUMN', 'TEMPORARY', 'ROLLUP', 'CONSTRAINT')) {
    case 'COLUMN':
      return withJobProperties(parser, {
        kind: 'addColumns',
        columns: parser.at('(')
          ? parser.parenthesized(() => parser.list(() => parseColumn(parser)))
          : [parseColumn(parser)],
        position: parsePosition(parser),
        rollup: rollupAfter(parser, 'TO', 'IN'),
      });
    case 'TEMPORARY':
      return parseAddPartition(parser, true);
    case 'ROLLUP':
      return parser.list(() => ({ kind: 'addRollup', rollup: parseRollup(parser) }));
    case 'CONSTRAINT':
      return { kind: 'addConstraint', name: parser.name('a constraint name'), constraint: parseConstraint(parser) };
  }
}

function parseDrop(parser: Parser): TableChange | TableChange[] {
  switch (parser.expect('COLUMN', 'INDEX', 'ROLLUP', 'CONSTRAINT', 'TEMPORARY')) {
    case 'COLUMN':
      return withJobProperties(parser, {
        kind: 'dropColumn',
        name: parser.name('a column name'),
        rollup: rollupAfter(parser, 'FROM'),
      });
    case 'INDEX':
      return { kind: 'dropIndex', ifExists: has(parser, 'IF EXISTS'), name: parser.name('an index name') };
    case 'ROLLUP':
      return parser.list(() =>
        withJobProperties(parser, { kind: 'dropRollup', name: parser.name('a rollup name'), ifExists: false }),
      );
    case 'CONSTRAINT':
      return { kind: 'dropConstraint', name: parser.name('a constraint name') };
    case 'TEMPORARY':
      parser.expect('PARTITION');
      return parseDropPartition(parser, true);
  }
}

function parseModifyColumn(parser: Parser): TableChange {
  if (parser.peek(1).key === 'COMMENT') {
    const name = parser.name('a column name');
    parser.advance();
    return { kind: 'commentColumn', name, comment: parser.string() };
  }
  const change = { kind: 'modifyColumn', column: parseColumn(parser), position: parsePosition(parser) } as const;
  parser.refuse('FROM');
  return withJobProperties(parser, change);
}

function parseModify(parser: Parser): TableChange {
  if (parser.at('PARTITION') || parser.at('TEMPORARY')) return parseModifyPartitions(parser, parser.at('TEMPORARY'));
  switch (parser.expect('COLUMN', 'DISTRIBUTION', 'COMMENT', 'ENGINE')) {
    case 'COLUMN':
      return parseModifyColumn(parser);
    case 'DISTRIBUTION': {
      const { clause: distribution, spans } = parseDistribution(parser) ?? {};
      return { kind: 'modifyDistribution', distribution, spans };
    }
    case 'COMMENT':
      return { kind: 'comment', comment: parser.string() };
    case 'ENGINE':
      parser.lacks('ALTER TABLE ... MODIFY ENGINE');
      parser.expect('TO');
      return {
        kind: 'modifyEngine',
        engine: parser.anyName('an engine').toLowerCase(),
        properties: optionalProperties(parser),
      };
  }
}

function parseReplace(parser: Parser): TableChange {
  const names = parsePartitionSpec(parser) ?? [];
  parser.expect('WITH');
  const temporaryNames = parsePartitionSpec(parser) ?? [];
  return {
    kind: 'replacePartitions',
    names,
    temporaryNames,
    isForced: has(parser, 'FORCE'),
    properties: optionalProperties(parser),
  };
}

/** The clauses that their first word does not tell apart, and SET. */
function parsePhrasedClause(parser: Parser): TableChange | undefined {
  const { start } = parser.peek();
  if (parser.accept('SET')) return { kind: 'setProperties', ...parseProperties(parser, start) };
  if (parser.at('ADD PARTITION')) {
    parser.advance();
    return parseAddPartition(parser, false);
  }
  if (parser.accept('DROP PARTITION')) return parseDropPartition(parser, false);
  if (parser.skip('REPLACE WITH TABLE'))
    return {
      kind: 'replaceTable',
      name: parser.name('a table name'),
      properties: optionalProperties(parser),
      isForced: has(parser, 'FORCE'),
    };
  if (parser.skip('RENAME PARTITION')) return { kind: 'renamePartition', from: parser.name(), to: parser.name() };
  if (parser.at('RENAME COLUMN') || parser.at('RENAME ROLLUP') || !parser.accept('RENAME')) return undefined;
  const filler = parser.peek(1).kind !== 'end' && parser.skip('TO', 'AS');
  if (filler) parser.dorisRefuses(`write RENAME without ${filler}`);
  return { kind: 'rename', name: parser.name('a table name') };
}

function parseClause(parser: Parser): TableChange | TableChange[] {
  const phrased = parsePhrasedClause(parser);
  if (phrased) return phrased;
  const verb = parser.expect('ADD', 'DROP', 'MODIFY', 'RENAME', 'REPLACE', 'ORDER', 'ENABLE');
  switch (verb) {
    case 'ADD':
      return parseAdd(parser);
    case 'DROP':
      return parseDrop(parser);
    case 'MODIFY':
      return parseModify(parser);
    case 'REPLACE':
      return parseReplace(parser);
    case 'RENAME':
      return {
        kind: parser.advance().key === 'COLUMN' ? 'renameColumn' : 'renameRollup',
        from: parser.name(),
        to: parser.name(),
      };
    case 'ORDER':
      parser.expect('BY');
      return withJobProperties(parser, {
        kind: 'orderColumns',
        names: parser.nameList(),
        rollup: rollupAfter(parser, 'FROM'),
      });
    case 'ENABLE': {
      parser.expect('FEATURE');
      const feature = parser.string('the name of a feature').toLowerCase();
      parser.skip('WITH');
      return { kind: 'enableFeature', feature, properties: optionalProperties(parser) };
    }
  }
}

/** What follows ALTER TABLE. */
export function parseAlterTable(parser: Parser): Statement {
  const table = parser.tableName();
  const statistics = parseSetStatistics(parser, table);
  if (statistics) return statistics;
  const foreign = FOREIGN_CLAUSES.find((phrase) => parser.at(phrase));
  if (foreign) return parser.otherStatement(`ALTER TABLE ... ${foreign}`);
  const changes = [parseClause(parser)].flat();
  while (parser.skip(',')) changes.push(...[parseClause(parser)].flat());
  // The partition stays, without its rows in one rollup.
  if (changes.at(-1)?.kind === 'dropPartition' && parser.at('FROM INDEX'))
    return parser.otherStatement('ALTER TABLE ... DROP PARTITION ... FROM INDEX');
  return { kind: 'alterTable', table, changes };
}

const tableAfterOn = (parser: Parser): TableName => {
  parser.expect('ON');
  return parser.tableName();
};

/** What follows CREATE INDEX. */
export function parseCreateIndex(parser: Parser): Statement {
  const named = { ifNotExists: has(parser, 'IF NOT EXISTS'), name: parser.name('an index name') };
  return altering(tableAfterOn(parser), { kind: 'addIndex', index: { ...named, ...parseIndexBody(parser) } });
}

/** What follows DROP INDEX. */
export function parseDropIndex(parser: Parser): Statement {
  const change = { kind: 'dropIndex', ifExists: has(parser, 'IF EXISTS'), name: parser.name('an index name') } as const;
  return altering(tableAfterOn(parser), change);
}

/** What follows BUILD INDEX. */
export function parseBuildIndex(parser: Parser): Statement {
  const name = parser.at('ON') ? undefined : parser.name('an index name');
  const table = tableAfterOn(parser);
  parsePartitionSpec(parser);
  return altering(table, { kind: 'buildIndex', name });
}
