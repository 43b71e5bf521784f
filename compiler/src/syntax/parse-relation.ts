/** FROM: tables, derived tables, table functions, lateral views and joins. */
import { refused, unsupported } from '#shared/errors';
import type { JoinKind } from '#shared/plan/nodes';
import type { LateralView, Relation, TableReference } from './ast.ts';
import { atParenthesizedQuery, parseExpression } from './parse-expression.ts';
import { parseJoinHint } from './parse-hints.ts';
import { parseProperties } from './parse-properties.ts';
import { parseQuery } from './parse-query.ts';
import type { Parser } from './parser.ts';

/** Ordering joins costs more than their number. */
const MAX_JOINED_TABLES = 256;

const JOIN_KINDS: Readonly<Record<string, JoinKind>> = {
  INNER: 'inner',
  CROSS: 'inner',
  'LEFT OUTER': 'left',
  'LEFT SEMI': 'leftSemi',
  'LEFT ANTI': 'leftAnti',
  LEFT: 'left',
  'RIGHT OUTER': 'right',
  'RIGHT SEMI': 'rightSemi',
  'RIGHT ANTI': 'rightAnti',
  RIGHT: 'right',
  'FULL OUTER': 'full',
  FULL: 'full',
  SEMI: 'leftSemi',
  ANTI: 'leftAnti',
};

/** Names that are not reserved, and that start a clause here or in other databases. */
const CLAUSE_WORDS = ['QUALIFY', 'WINDOW', 'FETCH', 'ASOF', 'STRAIGHT_JOIN', 'INSERT'];

export function parseAlias(parser: Parser): string | undefined {
  const isExplicit = parser.skip('AS');
  if (parser.peek().kind === 'string') return parser.string();
  if (isExplicit) return parser.anyName('an alias');
  if (CLAUSE_WORDS.includes(parser.peek().key) && !parser.atLastWordOfItem()) return undefined;
  return parser.atName() && !(parser.at('OFFSET') && parser.peek(1).kind === 'number') ? parser.name() : undefined;
}

/** What follows the word FROM. Its tables are counted apart from those of any query around it. */
export function parseFrom(parser: Parser): Relation {
  const outerTables = parser.joinedTables;
  parser.joinedTables = 0;
  const from = parseRelations(parser);
  parser.joinedTables = outerTables;
  return from;
}

/** A comma binds less tightly than JOIN. */
function parseRelations(parser: Parser): Relation {
  const { start } = parser.peek();
  return parser.nested((deepen) => {
    let left = parseJoins(parser);
    while (parser.accept(',')) {
      deepen();
      left = { kind: 'join', joinKind: 'inner', left, right: parseJoins(parser), span: parser.spanFrom(start) };
    }
    return left;
  });
}

function parseJoins(parser: Parser): Relation {
  const { start } = parser.peek();
  return parser.nested((deepen) => {
    let left = parseRelation(parser);
    for (;;) {
      parser.refuse('NATURAL', 'STRAIGHT_JOIN', 'ASOF');
      const phrase = parser.skip(...Object.keys(JOIN_KINDS));
      if (!(phrase ? parser.expect('JOIN') : parser.accept('JOIN'))) return left;
      deepen();
      const joinKind = phrase ? JOIN_KINDS[phrase]! : 'inner';
      const hint = parseJoinHint(parser);
      const right = parseRelation(parser);
      const word = joinKind === 'inner' ? parser.accept('ON', 'USING') : parser.expect('ON', 'USING');
      if (word && phrase === 'CROSS') parser.dorisRefusesQuery(`a CROSS JOIN takes no ${word}, so write JOIN`);
      left = {
        kind: 'join',
        joinKind,
        left,
        right,
        ...hint,
        on: word === 'ON' ? parseExpression(parser) : undefined,
        using: word === 'USING' ? parser.nameList() : undefined,
        span: parser.spanFrom(start),
      };
    }
  });
}

/** One input of a join. */
export function parseRelation(parser: Parser): Relation {
  const { start } = parser.peek();
  parser.refuse('LATERAL');
  if (parser.at('(') && !atParenthesizedQuery(parser)) return parser.parenthesized(() => parseRelations(parser));
  if (++parser.joinedTables > MAX_JOINED_TABLES)
    throw refused(`A FROM clause cannot join more than the limit of ${MAX_JOINED_TABLES} tables`);
  const source = parser.at('(')
    ? parseDerivedTable(parser)
    : parser.peek(1).key === '(' && parser.atName()
      ? parseTableFunction(parser)
      : parseTableReference(parser);
  if (!parser.at('LATERAL VIEW')) return source;
  return parser.nested((deepen) => {
    let relation = source;
    while (parser.skip('LATERAL VIEW')) {
      deepen();
      relation = { ...parseLateralView(parser, relation), span: parser.spanFrom(start) };
    }
    return relation;
  });
}

function parseDerivedTable(parser: Parser): Relation {
  const { start } = parser.peek();
  const query = parser.parenthesized(() => parseQuery(parser));
  const alias = parseAlias(parser);
  const columnNames = alias !== undefined && parser.at('(') ? parser.nameList() : undefined;
  if (alias === undefined) parser.dorisRefusesQuery('a derived table needs an alias');
  if (columnNames) parser.dorisRefusesQuery("name a derived table's columns in its select list, not after its alias");
  return { kind: 'derived', query, alias, columnNames, span: parser.spanFrom(start) };
}

function parseTableFunction(parser: Parser): Relation {
  const { start, text } = parser.advance();
  const gap = unsupported(`the table function ${text}()`);
  // Those of Doris take nothing but properties.
  if (parser.peek(1).key !== ')' && parser.peek(2).key !== '=') throw gap;
  if (text.toLowerCase() !== 'numbers') parser.onGap(gap);
  const properties = parseProperties(parser).properties;
  return {
    kind: 'tableFunction',
    name: text.toLowerCase(),
    properties,
    alias: parseAlias(parser),
    span: parser.spanFrom(start),
  };
}

function parseLateralView(parser: Parser, input: Relation): LateralView {
  const { start } = parser.peek();
  const name = parser.name('a function').toLowerCase();
  const args = parser.parenthesized(() => (parser.at(')') ? [] : parser.list(() => parseExpression(parser))));
  const generator = { kind: 'call', name, args, span: parser.spanFrom(start) } as const;
  const alias = parser.name('an alias');
  parser.expect('AS');
  const columnNames = [parser.name('a column name')];
  // As in Doris, a name after a comma is one more column, unless it can only be a table.
  while (
    parser.at(',') &&
    ['word', 'name'].includes(parser.peek(1).kind) &&
    !['.', '(', 'AS'].includes(parser.peek(2).key)
  ) {
    parser.advance();
    columnNames.push(parser.name('a column name'));
  }
  return { kind: 'lateralView', input, generator, alias, columnNames };
}

/** `[TEMPORARY] PARTITION (p, q)`, if it comes next. */
export function parsePartitions(parser: Parser): Pick<TableReference, 'partitions' | 'isTemporary'> {
  if (!parser.at('TEMPORARY PARTITION') && !parser.at('TEMPORARY PARTITIONS'))
    return { partitions: parser.partitionNames() };
  parser.advance();
  return { partitions: parser.partitionNames(), isTemporary: true };
}

/** `@branch(b)` and the like, which pick a version of an external table. */
export function skipScanParameters(parser: Parser): void {
  if (!parser.skip('@')) return;
  parser.lacks(`the scan parameter @${parser.anyName()}`);
  if (parser.peek(1).key === ')' || parser.peek(2).key === '=') parseProperties(parser);
  else parser.nameList();
}

function skipSnapshot(parser: Parser): void {
  const phrase = parser.skip('FOR VERSION AS OF', 'FOR TIME AS OF');
  if (!phrase) return;
  parser.lacks(phrase);
  if (parser.peek().kind === 'number') parser.wholeNumber();
  else parser.string();
}

function parseIndex(parser: Parser): string | undefined {
  // Without a name after it, the word is an alias.
  if (!parser.at('INDEX') || !parser.atName(1)) return undefined;
  parser.advance();
  return parser.name();
}

function parseSample(parser: Parser): TableReference['sample'] {
  if (!parser.skip('TABLESAMPLE')) return undefined;
  parser.lacks('TABLESAMPLE');
  const sample = parser.parenthesized((): TableReference['sample'] =>
    parser.at(')')
      ? undefined
      : { size: parser.wholeNumber(), unit: parser.expect('PERCENT', 'ROWS') === 'ROWS' ? 'rows' : 'percent' },
  );
  if (parser.skip('REPEATABLE')) parser.wholeNumber();
  return sample;
}

export function parseTableReference(parser: Parser): TableReference {
  const { start } = parser.peek();
  const table = parser.tableName();
  const nameSpan = parser.spanFrom(start);
  skipScanParameters(parser);
  const index = parseIndex(parser);
  skipSnapshot(parser);
  const partitions = parsePartitions(parser);
  const tabletIds = parser.skip('TABLET') && parser.parenthesized(() => parser.list(() => parser.wholeNumber()));
  const alias = parseAlias(parser);
  const sample = parseSample(parser);
  if (parser.skip('[')) {
    parser.lacks(`the table hint [${parser.list(() => parser.name()).join(', ')}]`);
    parser.expect(']');
  }
  return {
    kind: 'table',
    table,
    nameSpan,
    index,
    ...partitions,
    tabletIds,
    alias,
    sample,
    span: parser.spanFrom(start),
  };
}
