/** SELECT, joins and set operations. */
import { refused, unsupported } from '#shared/errors';
import type { JoinKind } from '#shared/plan/nodes';
import type {
  CommonTable,
  CountedQuery,
  JoinClause,
  Query,
  QueryBody,
  Relation,
  Select,
  SelectItem,
  SetOperation,
  TableReference,
} from './ast.ts';
import { atQuery, parseExpression, parseOrderBy } from './parse-expression.ts';
import { Parser } from './parser.ts';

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

export function parseQuery(parser: Parser): Query {
  return parser.nested(() => {
    parser.refuse('WITH RECURSIVE');
    const commonTables = parser.skip('WITH') ? parser.list(() => parseCommonTable(parser)) : [];
    const body = parseSetOperation(parser, ['UNION', 'EXCEPT', 'MINUS'], () =>
      parseSetOperation(parser, ['INTERSECT'], () => parseQueryTerm(parser)),
    );
    const query: Query = {
      kind: 'query',
      with: commonTables,
      body,
      orderBy: parseOrderBy(parser),
      limit: parseLimit(parser),
    };
    parser.refuse('INTO OUTFILE', 'INTO', 'FOR UPDATE', 'FETCH');
    return query;
  });
}

export function parseLimit(parser: Parser): Query['limit'] {
  if (!parser.accept('LIMIT'))
    return parser.skip('OFFSET') && { offset: parser.wholeNumber(), count: Number.MAX_SAFE_INTEGER };
  const first = parser.wholeNumber();
  if (parser.accept(',')) return { offset: first, count: parser.wholeNumber() };
  return { count: first, offset: parser.accept('OFFSET') ? parser.wholeNumber() : 0 };
}

function parseCommonTable(parser: Parser): CommonTable {
  const name = parser.name();
  const columnNames = parser.at('(') ? parser.nameList() : undefined;
  parser.expect('AS');
  return { name, columnNames, ...parser.parenthesized(() => parseCountedQuery(parser)) };
}

export function parseCountedQuery(parser: Parser): CountedQuery {
  const tokensBefore = parser.tokenCount;
  return { query: parseQuery(parser), tokenCount: parser.tokenCount - tokensBefore };
}

function parseSetOperation(parser: Parser, words: readonly string[], parseInput: () => QueryBody): QueryBody {
  return parser.nested((deepen) => {
    let body = parseInput();
    let open: { kind: 'setOperation'; operator: SetOperation['operator']; inputs: QueryBody[] } | undefined;
    for (let word = parser.skip(...words); word; word = parser.skip(...words)) {
      const isAll = parser.accept('ALL', 'DISTINCT') === 'ALL';
      if (isAll && word !== 'UNION') throw unsupported(`${word} ALL`);
      const operator =
        word === 'UNION' ? (isAll ? 'union all' : 'union') : word === 'INTERSECT' ? 'intersect' : 'except';
      if (open?.operator !== operator || word !== 'UNION') {
        deepen();
        open = { kind: 'setOperation', operator, inputs: [body] };
        body = open;
      }
      open.inputs.push(parseInput());
    }
    return body;
  });
}

function parseQueryTerm(parser: Parser): QueryBody {
  return parser.at('(') ? parser.parenthesized(() => parseQuery(parser)) : parseSelect(parser);
}

/** Hint comments after SELECT or INSERT. */
export function parseHints(parser: Parser): void {
  while (parser.peek().kind === 'hint') {
    const { start, end } = parser.advance();
    const inner = new Parser(parser.sql.slice(0, end - 2), undefined, start + 3);
    while (inner.peek().kind !== 'end') {
      if (inner.accept('ORDERED')) parser.keepsJoinOrder = true;
      else if (inner.accept('SET_VAR')) inner.parenthesized(() => inner.list(() => parseHintedVariable(parser, inner)));
      else if (!inner.skip(',')) throw unsupported(`the hint ${inner.peek().text.toUpperCase()}`);
    }
  }
}

function parseHintedVariable(parser: Parser, inner: Parser): void {
  const name = (inner.peek().kind === 'string' ? inner.string() : inner.name('a variable')).toLowerCase();
  inner.expect('=');
  parser.hintedVariables.push({ scope: 'session', name, value: parseExpression(inner) });
}

function parseSelect(parser: Parser): Select {
  parser.expect('SELECT');
  parseHints(parser);
  const isDistinct = parser.skip('DISTINCT', 'ALL') === 'DISTINCT';
  const items = parser.list(() => parseSelectItem(parser));
  const outerTables = parser.joinedTables;
  parser.joinedTables = 0;
  const from = parser.accept('FROM') && !parser.skip('DUAL') ? parseFrom(parser) : undefined;
  parser.joinedTables = outerTables;
  const where = parser.accept('WHERE') && parseExpression(parser);
  let groupBy: Select['groupBy'] = [];
  if (parser.accept('GROUP')) {
    parser.expect('BY');
    parser.refuse('ROLLUP', 'CUBE', 'GROUPING SETS');
    groupBy = parser.list(() => parseExpression(parser));
    parser.refuse('WITH ROLLUP');
  }
  const having = parser.accept('HAVING') && parseExpression(parser);
  parser.refuse('QUALIFY', 'WINDOW');
  return { kind: 'select', isDistinct, items, from, where, groupBy, having };
}

function parseAlias(parser: Parser): string | undefined {
  const isExplicit = parser.skip('AS');
  if (parser.peek().kind === 'string') return parser.string();
  if (isExplicit) return parser.anyName('an alias');
  return parser.atName() && !(parser.at('OFFSET') && parser.peek(1).kind === 'number') ? parser.name() : undefined;
}

function parseSelectItem(parser: Parser): SelectItem {
  let distance = 0;
  while (parser.peek(distance + 1).key === '.') distance += 2;
  if (parser.peek(distance).key === '*') {
    const qualifier: string[] = [];
    while (!parser.skip('*')) {
      qualifier.push(parser.anyName());
      parser.expect('.');
    }
    const except = parser.at('EXCEPT (') && !atQuery(parser, 2) && parser.advance() ? parser.nameList() : [];
    return { kind: 'star', qualifier, except };
  }
  const { start } = parser.peek();
  const expression = parseExpression(parser);
  return { kind: 'expression', expression, text: parser.textFrom(start), alias: parseAlias(parser) };
}

/** A comma binds less tightly than JOIN. */
function parseFrom(parser: Parser): Relation {
  return parser.nested((deepen) => {
    let left = parseJoins(parser);
    while (parser.accept(',')) {
      deepen();
      left = { kind: 'join', joinKind: 'inner', left, right: parseJoins(parser) };
    }
    return left;
  });
}

function parseJoins(parser: Parser): Relation {
  return parser.nested((deepen) => {
    let left = parseRelation(parser);
    for (;;) {
      parser.refuse('NATURAL', 'STRAIGHT_JOIN', 'LATERAL VIEW', 'TABLESAMPLE', 'ASOF');
      const phrase = parser.skip(...Object.keys(JOIN_KINDS));
      if (!(phrase ? parser.expect('JOIN') : parser.accept('JOIN'))) return left;
      deepen();
      const joinKind = phrase ? JOIN_KINDS[phrase]! : 'inner';
      const hint = parseJoinHint(parser);
      const right = parseRelation(parser);
      const word = joinKind === 'inner' ? parser.accept('ON', 'USING') : parser.expect('ON', 'USING');
      left = {
        kind: 'join',
        joinKind,
        left,
        right,
        hint,
        on: word === 'ON' ? parseExpression(parser) : undefined,
        using: word === 'USING' ? parser.nameList() : undefined,
      };
    }
  });
}

function parseJoinHint(parser: Parser): JoinClause['hint'] {
  let hint: string;
  if (parser.peek().kind === 'hint') {
    hint = parser.advance().text.trim().toLowerCase();
  } else if (parser.skip('[')) {
    hint = parser.anyName('BROADCAST or SHUFFLE').toLowerCase();
    parser.expect(']');
  } else {
    return undefined;
  }
  if (hint !== 'broadcast' && hint !== 'shuffle') throw unsupported(`the join hint [${hint}]`);
  return hint;
}

function parseRelation(parser: Parser): Relation {
  parser.refuse('LATERAL');
  if (parser.at('(') && !startsDerivedTable(parser)) return parser.parenthesized(() => parseFrom(parser));
  if (++parser.joinedTables > MAX_JOINED_TABLES)
    throw refused(`A FROM clause cannot join more than the limit of ${MAX_JOINED_TABLES} tables`);
  if (!parser.at('(')) return parseTableReference(parser);
  const query = parser.parenthesized(() => parseQuery(parser));
  const alias = parseAlias(parser);
  return {
    kind: 'derived',
    query,
    alias,
    columnNames: alias !== undefined && parser.at('(') ? parser.nameList() : undefined,
  };
}

/** Tells `((SELECT ..) UNION ..)` from `((SELECT ..) a JOIN ..)` by what follows the inner parentheses. */
function startsDerivedTable(parser: Parser): boolean {
  let opened = 0;
  while (parser.peek(opened).key === '(' && opened < 64) opened++;
  if (!atQuery(parser, opened)) return false;
  for (let distance = opened, depth = opened; opened > 1 && parser.peek(distance).kind !== 'end'; distance++) {
    const { key } = parser.peek(distance);
    depth += key === '(' ? 1 : key === ')' ? -1 : 0;
    if (depth === 1)
      return ['UNION', 'EXCEPT', 'MINUS', 'INTERSECT', 'ORDER', 'LIMIT', ')'].includes(parser.peek(distance + 1).key);
  }
  return true;
}

export function parseTableReference(parser: Parser): TableReference {
  const { start } = parser.peek();
  const table = parser.tableName();
  if (parser.at('(')) throw unsupported(`the table function ${table.name}()`);
  const partitions = parser.partitionNames();
  const tabletIds = parser.skip('TABLET') && parser.parenthesized(() => parser.list(() => parser.wholeNumber()));
  return { kind: 'table', table, start, partitions, tabletIds, alias: parseAlias(parser) };
}
