/** Views, and materialized views of both kinds. */
import type { Query, Statement } from './ast.ts';
import type { PartitionClause, Refresh, TableDefinition } from './ast-definitions.ts';
import { altering } from './parse-alter-table.ts';
import { atQuery } from './parse-expression.ts';
import { parsePartitionKey } from './parse-partition.ts';
import { optionalProperties, parseProperties } from './parse-properties.ts';
import { parseQuery } from './parse-query.ts';
import { parseCreatedName, parseLayout, spanned } from './parse-table.ts';
import type { Parser } from './parser.ts';

const optionalComment = (parser: Parser): string | undefined => parser.skip('COMMENT') && parser.string();
const atAnyQuery = (parser: Parser): boolean =>
  atQuery(parser) || (parser.at('(') && (atQuery(parser, 1) || parser.peek(1).key === '('));

function parseColumnNames(parser: Parser): { columnNames?: string[]; columnComments?: (string | undefined)[] } {
  if (!parser.at('(') || atAnyQuery(parser)) return {};
  const columns = parser.parenthesized(() =>
    parser.list(() => ({ name: parser.name(), comment: optionalComment(parser) })),
  );
  return { columnNames: columns.map(({ name }) => name), columnComments: columns.map(({ comment }) => comment) };
}

function parseBody(parser: Parser): { query: Query; text: string } {
  if (!atAnyQuery(parser)) parser.expect('AS');
  const { start } = parser.peek();
  return { query: parseQuery(parser), text: parser.textFrom(start) };
}

/** What follows the word VIEW. */
export function parseView(parser: Parser, verb: 'create' | 'replace' | 'alter'): Statement {
  const { ifNotExists, table } = parseCreatedName(parser);
  const [replaces, isAlteration] = [verb !== 'create', verb === 'alter'];
  if (isAlteration && parser.accept('MODIFY COMMENT')) return { kind: 'commentView', table, comment: parser.string() };
  if (replaces && ifNotExists) parser.dorisRefuses('IF NOT EXISTS cannot go with replacing a view');
  const head = {
    ifNotExists,
    table,
    replaces,
    isAlteration,
    ...parseColumnNames(parser),
    comment: optionalComment(parser),
  };
  return { kind: 'createView', ...head, ...parseBody(parser) };
}

function parseTrigger(parser: Parser): string | undefined {
  const { start } = parser.peek();
  if (!parser.accept('ON')) return undefined;
  if (parser.expect('MANUAL', 'COMMIT', 'SCHEDULE') === 'SCHEDULE') {
    parser.expect('EVERY');
    parser.wholeNumber();
    parser.anyName('a unit of time');
    if (parser.accept('STARTS')) parser.string();
  }
  return parser.textFrom(start);
}

const parseRefresh = (parser: Parser): Refresh =>
  parser.accept('REFRESH') ? { method: parser.accept('COMPLETE', 'AUTO'), trigger: parseTrigger(parser) } : {};

/** The view's partitions follow those of a table that it reads, so none are listed. */
function parseFollowedPartitions(parser: Parser): PartitionClause | undefined {
  if (!parser.accept('PARTITION BY')) return undefined;
  return {
    kind: 'range',
    isAutomatic: true,
    keys: [parser.parenthesized(() => parsePartitionKey(parser))],
    partitions: [],
  };
}

/** What follows CREATE MATERIALIZED VIEW. As in Doris, it is asynchronous if it has a clause that only that kind can use. */
export function parseMaterializedView(parser: Parser, start: number): Statement {
  const { nameSpan, ...created } = parseCreatedName(parser);
  const { columnNames } = parseColumnNames(parser);
  const refresh = { build: parser.accept('BUILD IMMEDIATE', 'BUILD DEFERRED'), ...parseRefresh(parser) };
  const [keyColumns, keySpan] = spanned(parser, () => parser.accept('DUPLICATE KEY', 'KEY') && parser.nameList());
  const comment = optionalComment(parser);
  const [partitioning, partitionSpan] = spanned(parser, () => parseFollowedPartitions(parser));
  const layout = parseLayout(parser);
  const body = parseBody(parser);
  const isAsync = [columnNames, keyColumns, layout.definition.distribution, ...Object.values(refresh)].some(Boolean);
  if (!isAsync) return { kind: 'createSyncView', ...created, ...body };
  parser.lacks('CREATE MATERIALIZED VIEW of the asynchronous kind');
  const definition: TableDefinition = {
    columns: [],
    indexes: [],
    keys: keyColumns && { model: 'duplicate', columns: keyColumns },
    comment,
    partitioning,
    ...layout.definition,
  };
  const spans = {
    statement: parser.spanFrom(start),
    name: nameSpan,
    columns: [],
    keys: keySpan,
    partitioning: partitionSpan,
    ...layout.spans,
  };
  return { kind: 'createAsyncView', ...created, columnNames, definition, refresh, ...body, spans };
}

/** What follows ALTER MATERIALIZED VIEW. */
export function parseAlterMaterializedView(parser: Parser): Statement {
  parser.lacks('ALTER MATERIALIZED VIEW');
  const table = parser.tableName();
  const { start } = parser.peek();
  if (parser.at('REFRESH')) return altering(table, { kind: 'setRefresh', refresh: parseRefresh(parser) });
  const verb = parser.expect('RENAME', 'SET', 'REPLACE WITH MATERIALIZED VIEW');
  if (verb === 'SET') return altering(table, { kind: 'setProperties', ...parseProperties(parser, start) });
  const name = parser.name('a view name');
  if (verb === 'RENAME') return altering(table, { kind: 'rename', name });
  return altering(table, {
    kind: 'replaceTable',
    name,
    properties: optionalProperties(parser),
    isForced: true,
    isOfViews: true,
  });
}

/** What follows DROP MATERIALIZED VIEW. A synchronous one is named with its table. */
export function parseDropMaterializedView(parser: Parser): Statement {
  const ifExists = parser.accept('IF EXISTS') !== undefined;
  const view = parser.tableName();
  if (!parser.accept('ON')) return { kind: 'dropAsyncView', table: view, ifExists, isForced: false };
  return altering(parser.tableName(), { kind: 'dropRollup', name: view.name, ifExists });
}
