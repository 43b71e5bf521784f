/** PARTITION BY, and the partitions that CREATE TABLE and ALTER TABLE define or name. */
import { refused } from '#shared/errors';
import type { Properties } from './ast.ts';
import type {
  BoundText,
  PartitionClause,
  PartitionDefinition,
  PartitionKey,
  PartitionSeries,
  PartitionValues,
} from './ast-definitions.ts';
import { parseValueText } from './parse-column.ts';
import { parseExpression } from './parse-expression.ts';
import { NO_PROPERTIES, parseProperties } from './parse-properties.ts';
import type { Parser } from './parser.ts';

const ownProperties = (parser: Parser): Properties =>
  parser.at('(') ? parseProperties(parser).properties : NO_PROPERTIES;

function parseBound(parser: Parser): BoundText {
  if (parser.accept('MAXVALUE')) return { isMax: true };
  if (parser.at('MIN_VALUE')) parser.dorisRefuses('write the lowest value in place of MIN_VALUE');
  return parser.skip('NULL', 'MIN_VALUE') ? null : parseValueText(parser, /^-?\d+$/);
}

function parseBounds(parser: Parser): BoundText[] {
  return parser.at('(') ? parser.parenthesized(() => parser.list(() => parseBound(parser))) : [parseBound(parser)];
}

function parseRangeEnd(parser: Parser, mayBeBareMax = false): BoundText[] {
  if (!parser.at('(') && !(mayBeBareMax && parser.at('MAXVALUE')))
    parser.dorisRefuses("a partition's bound needs brackets");
  return parseBounds(parser);
}

const atDefaultPartitionEnd = (parser: Parser): boolean =>
  parser.peek().kind === 'end' ||
  [',', ')', ';', 'DISTRIBUTED', 'PROPERTIES'].includes(parser.peek().key) ||
  (parser.at('(') && parser.peek(2).key === '=');

function parsePartitionValues(parser: Parser): PartitionValues {
  if (atDefaultPartitionEnd(parser)) return { kind: 'default' };
  // A list of keys needs no words before it.
  const form = parser.at('(') ? 'IN' : parser.expect('VALUES') && parser.expect('LESS THAN', 'IN', '[');
  if (form === 'LESS THAN') return { kind: 'lessThan', upper: parseRangeEnd(parser, true) };
  if (form === 'IN') return { kind: 'in', keys: parser.parenthesized(() => parser.list(() => parseBounds(parser))) };
  const lower = parseRangeEnd(parser);
  parser.expect(',');
  const upper = parseRangeEnd(parser);
  parser.expect(')');
  return { kind: 'between', lower, upper };
}

function parseSeries(parser: Parser): PartitionSeries {
  const from = parser.parenthesized(() => parseBound(parser));
  parser.expect('TO');
  const to = parser.parenthesized(() => parseBound(parser));
  parser.expect('INTERVAL');
  const step = parser.wholeNumber();
  const unit = parser.accept('YEAR', 'MONTH', 'WEEK', 'DAY', 'HOUR')?.toLowerCase();
  return { kind: 'series', from, to, step, unit, properties: ownProperties(parser) };
}

export function parsePartitionOrSeries(parser: Parser): PartitionDefinition | PartitionSeries {
  if (parser.expect('PARTITION', 'FROM') === 'FROM') return parseSeries(parser);
  return {
    kind: 'one',
    ifNotExists: parser.skip('IF NOT EXISTS') !== undefined,
    name: parser.name('a partition name'),
    values: parsePartitionValues(parser),
    properties: ownProperties(parser),
  };
}

export function parsePartitionKey(parser: Parser): PartitionKey {
  if (parser.peek(1).key !== '(') return { column: parser.name() };
  const call = parseExpression(parser);
  const column = call.kind === 'call' ? call.args.find((arg) => arg.kind === 'name')?.parts.at(-1) : undefined;
  if (call.kind !== 'call' || column === undefined)
    throw refused('A partition key must be a column, or a function of one');
  return { column, call };
}

export function parsePartitioning(parser: Parser): PartitionClause | undefined {
  const isMarkedAutomatic = parser.at('AUTO PARTITION');
  if (isMarkedAutomatic) parser.advance();
  if (!parser.accept('PARTITION BY')) return undefined;
  const kind = !parser.at('(') && parser.expect('RANGE', 'LIST') === 'RANGE' ? 'range' : 'list';
  const keys = parser.parenthesized(() => parser.list(() => parsePartitionKey(parser)));
  return {
    kind,
    isAutomatic: isMarkedAutomatic || keys.some(({ call }) => call),
    keys,
    partitions: parser.parenthesized(() => (parser.at(')') ? [] : parser.list(() => parsePartitionOrSeries(parser)))),
  };
}

/** `[TEMPORARY] PARTITION p`, or `PARTITION[S] (p, q)`. Undefined if none comes next, or for `(*)`. */
export function parsePartitionSpec(parser: Parser): string[] | undefined {
  parser.skip('TEMPORARY');
  if (!parser.accept('PARTITION', 'PARTITIONS') || parser.skip('( * )')) return undefined;
  return parser.at('(') ? parser.nameList() : [parser.name('a partition name')];
}
