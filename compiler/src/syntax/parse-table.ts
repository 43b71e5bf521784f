/** The clauses of CREATE TABLE and ALTER TABLE. */
import { unsupported } from '#shared/errors';
import type { Properties } from './ast.ts';
import type {
  Aggregation,
  BoundText,
  ColumnDefault,
  ColumnDefinition,
  DistributionClause,
  IndexDefinition,
  PartitionDefinition,
  PartitionSeries,
  PartitionValues,
  TableChange,
  TableDefinition,
  TableModel,
} from './ast-definitions.ts';
import { parseType } from './parse-type.ts';
import type { Parser } from './parser.ts';

const NO_PROPERTIES: Properties = new Map();

/** A quoted string, or a number with its sign. */
function parseValueText(parser: Parser): string {
  const sign = parser.skip('-', '+') ?? '';
  if (parser.peek().kind === 'number') return sign + parser.advance().text;
  return parser.skip('TRUE', 'FALSE')?.toLowerCase() ?? parser.string('a quoted value');
}

function parseDefault(parser: Parser): ColumnDefault | undefined {
  if (parser.accept('NULL')) return undefined;
  if (!parser.accept('CURRENT_TIMESTAMP', 'CURRENT_DATE')) return { kind: 'text', text: parseValueText(parser) };
  if (parser.at('(')) parser.parenthesized(() => parser.at(')') || parser.wholeNumber());
  return { kind: 'now' };
}

function parseColumn(parser: Parser): ColumnDefinition {
  let column: ColumnDefinition = { name: parser.name('a column name'), type: parseType(parser), isNullable: true };
  for (;;) {
    parser.refuse(
      'AUTO_INCREMENT',
      'ON UPDATE',
      'GENERATED ALWAYS',
      'HLL_UNION',
      'BITMAP_UNION',
      'QUANTILE_UNION',
      'GENERIC',
      'PRIMARY KEY',
      'KEY',
    );
    if (parser.at('AS')) throw unsupported('generated columns');
    const aggregation = parser.skip('SUM', 'MIN', 'MAX', 'REPLACE', 'REPLACE_IF_NOT_NULL');
    const nullability = aggregation ? undefined : parser.accept('NOT NULL', 'NULL');
    if (aggregation) column = { ...column, aggregation: aggregation.toLowerCase() as Aggregation };
    else if (nullability) column = { ...column, isNullable: nullability === 'NULL' };
    else if (parser.accept('DEFAULT')) column = { ...column, default: parseDefault(parser) };
    else if (parser.accept('COMMENT')) column = { ...column, comment: parser.string() };
    else if (!parser.skip('NONE')) return column;
  }
}

export function parseIndex(parser: Parser): IndexDefinition {
  const { start } = parser.advance();
  parser.skip('IF NOT EXISTS');
  const [name, columns] = [parser.name(), parser.nameList()];
  const method = parser.accept('USING') ? parser.anyName('a kind of index').toUpperCase() : 'INVERTED';
  if (parser.accept('PROPERTIES')) parser.properties();
  const comment = parser.accept('COMMENT') ? parser.string() : '';
  return { name, columns, method, comment, text: parser.textFrom(start) };
}

export function parseColumnsAndIndexes(parser: Parser): Pick<TableDefinition, 'columns' | 'indexes'> {
  const columns: ColumnDefinition[] = [];
  const indexes: string[] = [];
  parser.expect('(');
  do {
    parser.refuse('PRIMARY KEY', 'FOREIGN KEY', 'UNIQUE KEY', 'CONSTRAINT');
    if (parser.at('INDEX')) indexes.push(parseIndex(parser).text);
    else columns.push(parseColumn(parser));
  } while (parser.accept(',') && !parser.at(')'));
  parser.expect(')');
  return { columns, indexes };
}

function parseBound(parser: Parser): BoundText {
  if (parser.accept('MAXVALUE')) return { isMax: true };
  return parser.skip('NULL', 'MIN_VALUE') ? null : parseValueText(parser);
}

function parseBounds(parser: Parser): BoundText[] {
  return parser.at('(') ? parser.parenthesized(() => parser.list(() => parseBound(parser))) : [parseBound(parser)];
}

function parsePartitionValues(parser: Parser): PartitionValues {
  parser.expect('VALUES');
  const form = parser.expect('LESS THAN', 'IN', '[');
  if (form === 'LESS THAN') return { kind: 'lessThan', upper: parseBounds(parser) };
  if (form === 'IN') return { kind: 'in', keys: parser.parenthesized(() => parser.list(() => parseBounds(parser))) };
  const lower = parseBounds(parser);
  parser.expect(',');
  const upper = parseBounds(parser);
  parser.expect(')');
  return { kind: 'between', lower, upper };
}

/** What follows the word PARTITION. */
function parsePartition(parser: Parser): PartitionDefinition {
  const ifNotExists = parser.skip('IF NOT EXISTS') !== undefined;
  const name = parser.name('a partition name');
  if (parser.at(',') || parser.at(')')) throw unsupported('a default partition, without VALUES');
  const values = parsePartitionValues(parser);
  return { kind: 'one', name, ifNotExists, values, properties: parser.at('(') ? parser.properties() : NO_PROPERTIES };
}

function parsePartitionOrSeries(parser: Parser): PartitionDefinition | PartitionSeries {
  if (parser.expect('PARTITION', 'FROM') === 'PARTITION') return parsePartition(parser);
  const from = parser.parenthesized(() => parseBound(parser));
  parser.expect('TO');
  const to = parser.parenthesized(() => parseBound(parser));
  parser.expect('INTERVAL');
  return {
    kind: 'series',
    from,
    to,
    step: parser.wholeNumber(),
    unit: parser.accept('YEAR', 'MONTH', 'WEEK', 'DAY', 'HOUR')?.toLowerCase(),
  };
}

function parsePartitioning(parser: Parser): TableDefinition['partitioning'] {
  parser.refuse('AUTO PARTITION');
  if (!parser.accept('PARTITION BY')) return undefined;
  const kind = parser.expect('RANGE', 'LIST') === 'RANGE' ? 'range' : 'list';
  if (parser.peek(2).key === '(') throw unsupported('partitioning by an expression');
  const columns = parser.nameList();
  return {
    kind,
    columns,
    partitions: parser.parenthesized(() => (parser.at(')') ? [] : parser.list(() => parsePartitionOrSeries(parser)))),
  };
}

function parseDistribution(parser: Parser): DistributionClause | undefined {
  if (!parser.accept('DISTRIBUTED')) return undefined;
  parser.expect('BY');
  const columns = parser.expect('HASH', 'RANDOM') === 'HASH' ? parser.nameList() : [];
  return { columns, buckets: parser.accept('BUCKETS') && (parser.accept('AUTO') ? 'auto' : parser.wholeNumber()) };
}

/** Everything after the column list. */
export function parseTableClauses(parser: Parser): Omit<TableDefinition, 'columns' | 'indexes'> {
  const hasEngine = parser.accept('ENGINE') !== undefined;
  if (hasEngine) {
    parser.skip('=');
    const engine = parser.anyName('an engine').toUpperCase();
    if (engine !== 'OLAP') throw unsupported(`ENGINE = ${engine}`);
  }
  parser.refuse('PRIMARY KEY');
  const model = parser.accept('DUPLICATE KEY', 'UNIQUE KEY', 'AGGREGATE KEY')?.replace(' KEY', '').toLowerCase() as
    | TableModel
    | undefined;
  const keys = model && { model, columns: parser.nameList() };
  parser.refuse('CLUSTER BY', 'ORDER BY');
  const comment = parser.accept('COMMENT') && parser.string();
  const partitioning = parsePartitioning(parser);
  const distribution = parseDistribution(parser);
  parser.refuse('ROLLUP');
  return {
    hasEngine,
    keys,
    comment,
    partitioning,
    distribution,
    properties: parser.accept('PROPERTIES') ? parser.properties() : NO_PROPERTIES,
  };
}

export function parseTableChange(parser: Parser): TableChange {
  if (parser.accept('SET')) return { kind: 'setProperties', properties: parser.properties() };
  if (parser.accept('ADD PARTITION')) {
    const partition = parsePartition(parser);
    const distribution = parseDistribution(parser);
    const properties = parser.accept('PROPERTIES') || parser.at('(') ? parser.properties() : NO_PROPERTIES;
    return {
      kind: 'addPartition',
      partition: { ...partition, properties: new Map([...partition.properties, ...properties]) },
      distribution,
    };
  }
  if (parser.accept('DROP PARTITION')) {
    const ifExists = parser.skip('IF EXISTS') !== undefined;
    return {
      kind: 'dropPartition',
      ifExists,
      name: parser.name('a partition name'),
      isForced: parser.accept('FORCE') !== undefined,
    };
  }
  if (parser.skip('RENAME PARTITION')) return { kind: 'renamePartition', from: parser.name(), to: parser.name() };
  if (!parser.at('RENAME COLUMN') && !parser.at('RENAME ROLLUP') && parser.accept('RENAME')) {
    if (parser.peek(1).kind !== 'end') parser.skip('TO', 'AS');
    return { kind: 'rename', name: parser.name('a table name') };
  }
  if (['ADD', 'DROP', 'MODIFY', 'RENAME', 'REPLACE', 'ORDER', 'ENABLE'].includes(parser.peek().key)) {
    throw unsupported(`ALTER TABLE ... ${parser.peek().key} ${parser.peek(1).text.toUpperCase()}`);
  }
  throw parser.fail();
}
