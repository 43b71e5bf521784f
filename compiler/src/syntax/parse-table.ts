/** CREATE TABLE. */
import type { Span, Statement, TableName } from './ast.ts';
import type {
  ColumnDefinition,
  DistributionClause,
  DistributionSpans,
  RollupDefinition,
  TableDefinition,
  TableModel,
  TableSpans,
} from './ast-definitions.ts';
import { parseColumn, parseIndex } from './parse-column.ts';
import { atQuery } from './parse-expression.ts';
import { parsePartitioning } from './parse-partition.ts';
import { NO_PROPERTIES, optionalProperties, parsePropertyClause } from './parse-properties.ts';
import { parseQuery } from './parse-query.ts';
import type { Parser } from './parser.ts';

/** Some clauses of a table's definition, and where they stand. */
interface Part<Fields extends keyof TableDefinition, Spans extends keyof TableSpans> {
  readonly definition: Pick<TableDefinition, Fields>;
  readonly spans: Pick<TableSpans, Spans>;
}

/** Also gives the span of what `parse` took, which is undefined if it took nothing. */
export function spanned<T>(parser: Parser, parse: () => T): [T, Span | undefined] {
  const { start } = parser.peek();
  const result = parse();
  return [result, parser.peek().start === start ? undefined : parser.spanFrom(start)];
}

export function parseCreatedName(parser: Parser): { ifNotExists: boolean; table: TableName; nameSpan: Span } {
  const ifNotExists = parser.accept('IF NOT EXISTS') !== undefined;
  const { start } = parser.peek();
  return { ifNotExists, table: parser.tableName(), nameSpan: parser.spanFrom(start) };
}

function parseColumnsAndIndexes(parser: Parser): Part<'columns' | 'indexes', 'columns'> {
  const columns: ColumnDefinition[] = [];
  const indexes: string[] = [];
  const spans: TableSpans['columns'][number][] = [];
  parser.expect('(');
  do {
    parser.refuse('PRIMARY KEY', 'FOREIGN KEY', 'UNIQUE KEY', 'CONSTRAINT');
    const { start, end } = parser.peek();
    if (parser.at('INDEX')) {
      parseIndex(parser);
      indexes.push(parser.textFrom(start));
    } else {
      if (indexes.length > 0) parser.dorisRefuses('the indexes must come after all the columns');
      columns.push(parseColumn(parser));
      spans.push({ name: { start, end }, definition: parser.spanFrom(start) });
    }
  } while (parser.accept(',') && !parser.at(')'));
  parser.expect(')');
  return { definition: { columns, indexes }, spans: { columns: spans } };
}

export function parseDistribution(
  parser: Parser,
): { clause: DistributionClause; spans: DistributionSpans } | undefined {
  const { start } = parser.peek();
  if (!parser.accept('DISTRIBUTED')) return undefined;
  parser.expect('BY');
  const methodStart = parser.peek().start;
  const columns = parser.expect('HASH', 'RANDOM') === 'HASH' ? parser.nameList() : [];
  const method = parser.spanFrom(methodStart);
  const [buckets, bucketCount] = parser.accept('BUCKETS')
    ? spanned(parser, () => (parser.accept('AUTO') ? ('auto' as const) : parser.wholeNumber()))
    : [];
  return { clause: { columns, buckets }, spans: { clause: parser.spanFrom(start), method, bucketCount } };
}

export function parseRollup(parser: Parser): RollupDefinition {
  const rollup = {
    name: parser.name('a rollup name'),
    columns: parser.nameList(),
    keyColumns: parser.accept('DUPLICATE KEY') && parser.nameList(),
  };
  // Neither what a rollup is built from nor how it is stored changes what it holds.
  if (parser.skip('FROM')) parser.name('a rollup name');
  optionalProperties(parser);
  return rollup;
}

/** DISTRIBUTED BY, ROLLUP and PROPERTIES, which end a table's definition and a materialized view's. */
export function parseLayout(
  parser: Parser,
): Part<
  'distribution' | 'rollups' | 'properties',
  'distribution' | 'properties' | 'beforeDistribution' | 'beforeProperties'
> {
  const beforeDistribution = parser.spanFrom(0).end;
  const distribution = parseDistribution(parser);
  const rollups = parser.skip('ROLLUP') && parser.parenthesized(() => parser.list(() => parseRollup(parser)));
  const beforeProperties = parser.spanFrom(0).end;
  const list = parsePropertyClause(parser);
  return {
    definition: { distribution: distribution?.clause, rollups, properties: list?.properties ?? NO_PROPERTIES },
    spans: { distribution: distribution?.spans, properties: list?.spans, beforeDistribution, beforeProperties },
  };
}

function parseEngine(parser: Parser): string | undefined {
  if (!parser.accept('ENGINE')) return undefined;
  if (!parser.skip('=')) parser.dorisRefuses('ENGINE needs an =');
  const engine = parser.anyName('an engine').toLowerCase();
  if (engine !== 'olap') parser.lacks(`ENGINE = ${engine.toUpperCase()}`);
  return engine;
}

function parseKeys(parser: Parser): TableDefinition['keys'] {
  parser.refuse('PRIMARY KEY');
  const phrase = parser.accept('DUPLICATE KEY', 'UNIQUE KEY', 'AGGREGATE KEY');
  return phrase && { model: phrase.replace(' KEY', '').toLowerCase() as TableModel, columns: parser.nameList() };
}

function parseSortColumns(parser: Parser): string[] | undefined {
  return parser.skip('CLUSTER BY', 'ORDER BY') && parser.nameList();
}

function parseBrokerProperties(parser: Parser): TableDefinition['brokerProperties'] {
  if (!parser.at('BROKER PROPERTIES')) return undefined;
  parser.lacks(`${parser.advance().key} PROPERTIES`);
  return optionalProperties(parser);
}

function parseCopiedRollups(parser: Parser): string[] | 'all' {
  if (!parser.skip('WITH ROLLUP')) return [];
  return parser.at('(') ? parser.nameList() : 'all';
}

/** What follows the word TABLE. `start` is that of the statement. */
export function parseCreateTable(
  parser: Parser,
  start: number,
  modifier: 'TEMPORARY' | 'EXTERNAL' | undefined,
): Statement {
  const { nameSpan: name, ...created } = parseCreatedName(parser);
  const isTemporary = modifier === 'TEMPORARY';
  if (parser.accept('LIKE')) {
    const [source, rollups] = [parser.tableName(), parseCopiedRollups(parser)];
    return {
      kind: 'createTableLike',
      ...created,
      source,
      rollups,
      isTemporary,
      spans: { statement: parser.spanFrom(start), name },
    };
  }
  const hasList = parser.at('(') && !atQuery(parser, 1) && parser.peek(1).key !== '(';
  const columnNames = hasList && [',', ')'].includes(parser.peek(2).key) ? parser.nameList() : undefined;
  const body = hasList && !columnNames ? parseColumnsAndIndexes(parser) : undefined;
  const engine = parseEngine(parser);
  const [keys, keySpan] = spanned(parser, () => parseKeys(parser));
  const sortColumns = parseSortColumns(parser);
  const comment = parser.accept('COMMENT') && parser.string();
  const [partitioning, partitionSpan] = spanned(parser, () => parsePartitioning(parser));
  const layout = parseLayout(parser);
  const definition: TableDefinition = {
    ...(body?.definition ?? { columns: [], indexes: [] }),
    isTemporary,
    isExternal: modifier === 'EXTERNAL',
    engine,
    keys,
    sortColumns,
    comment,
    partitioning,
    ...layout.definition,
    brokerProperties: parseBrokerProperties(parser),
  };
  const spans = (): TableSpans => ({
    statement: parser.spanFrom(start),
    name,
    columns: body?.spans.columns ?? [],
    keys: keySpan,
    partitioning: partitionSpan,
    ...layout.spans,
  });
  if (body) return { kind: 'createTable', ...created, definition, spans: spans() };
  if (!atQuery(parser) && !parser.at('(')) parser.expect('AS');
  return { kind: 'createTableAs', ...created, columnNames, definition, query: parseQuery(parser), spans: spans() };
}
