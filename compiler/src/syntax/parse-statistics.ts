/** ANALYZE, SET STATS and DROP STATS. */
import type { Statement, TableName } from './ast.ts';
import { parsePartitionSpec } from './parse-partition.ts';
import { optionalProperties, parseProperties } from './parse-properties.ts';
import type { Parser } from './parser.ts';

const optionalNames = (parser: Parser): string[] | undefined => (parser.at('(') ? parser.nameList() : undefined);

function parseOption(parser: Parser): [string, string] {
  const flag = parser.accept('SYNC', 'INCREMENTAL', 'FULL', 'SQL', 'HISTOGRAM');
  if (flag) return [flag.toLowerCase(), ''];
  const name = parser.expect('SAMPLE ROWS', 'SAMPLE PERCENT', 'BUCKETS', 'PERIOD', 'CRON');
  return [name.toLowerCase(), name === 'CRON' ? parser.string() : String(parser.wholeNumber())];
}

/** What follows the word ANALYZE. */
export function parseAnalyze(parser: Parser): Statement {
  const target =
    parser.expect('TABLE', 'DATABASE') === 'DATABASE'
      ? ({ kind: 'database', name: parser.databaseName() } as const)
      : ({
          kind: 'table',
          table: parser.tableName(),
          partitions: parsePartitionSpec(parser),
          columns: optionalNames(parser),
        } as const);
  const options = new Map<string, string>();
  while (parser.accept('WITH')) options.set(...parseOption(parser));
  return { kind: 'analyze', target, options, properties: optionalProperties(parser) };
}

/** What follows the table's name in an ALTER TABLE, if it sets statistics. */
export function parseSetStatistics(parser: Parser, table: TableName): Statement | undefined {
  const isOfColumn = parser.at('INDEX') || (parser.at('MODIFY COLUMN') && parser.peek(3).key === 'SET');
  if (!isOfColumn && !parser.at('SET STATS')) return undefined;
  const index = parser.skip('INDEX') && parser.name('an index name');
  const column = isOfColumn ? parser.expect('MODIFY COLUMN') && parser.anyName('a column name') : undefined;
  parser.expect('SET STATS');
  const { properties } = parseProperties(parser);
  return { kind: 'setStatistics', table, column, index, properties, partitions: parsePartitionSpec(parser) };
}

/** What follows DROP STATS. */
export function parseDropStatistics(parser: Parser): Statement {
  return {
    kind: 'dropStatistics',
    table: parser.tableName(),
    columns: optionalNames(parser),
    partitions: parsePartitionSpec(parser),
  };
}
