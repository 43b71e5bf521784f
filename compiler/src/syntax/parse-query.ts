/** Queries: WITH, set operations, SELECT and VALUES. */
import { refused, unsupported } from '#shared/errors';
import type {
  CommonTable,
  CountedQuery,
  Expression,
  NamedExpression,
  OrderItem,
  Query,
  QueryBody,
  Select,
  SelectItem,
  SetOperation,
  Star,
  Values,
} from './ast.ts';
import { atQuery, parseExpression, parseOrderBy } from './parse-expression.ts';
import { parseHints } from './parse-hints.ts';
import { parseAlias, parseFrom } from './parse-relation.ts';
import type { Parser } from './parser.ts';

const SET_OPERATORS = ['UNION', 'EXCEPT', 'MINUS', 'INTERSECT'];
/** Each set is one more copy of every row. */
const MAX_GROUPING_SETS = 4096;

type Ordering = Pick<Query, 'orderBy' | 'limit'>;

/** What the terms of one query have shown about its ORDER BY and LIMIT. */
interface Terms {
  /** Some SELECT without parentheses has its own. Then, as in Doris, so has the last. */
  areOrdered: boolean;
  /** Those after the last SELECT, where they are the whole query's. */
  last?: Ordering;
}

export function parseCommonTables(parser: Parser): CommonTable[] {
  if (!parser.skip('WITH')) return [];
  const mayRecurse = parser.atName(1) && parser.skip('RECURSIVE') !== undefined;
  return parser.list(() => {
    const name = parser.name();
    const columnNames = parser.at('(') ? parser.nameList() : undefined;
    parser.expect('AS');
    return { name, columnNames, mayRecurse, ...parser.parenthesized(() => parseCountedQuery(parser)) };
  });
}

export function parseQuery(parser: Parser): Query {
  const { start } = parser.peek();
  return parser.nested(() => parseQueryAfter(parser, parseCommonTables(parser), start));
}

/** The rest of a query whose WITH has been read. */
export function parseQueryAfter(parser: Parser, commonTables: readonly CommonTable[], start: number): Query {
  const terms: Terms = { areOrdered: false };
  const body = parseSetOperation(parser, ['UNION', 'EXCEPT', 'MINUS'], () =>
    parseSetOperation(parser, ['INTERSECT'], () => parseTerm(parser, terms)),
  );
  const ordering = terms.last ?? parseOrdering(parser);
  if (!parser.at('INTO OUTFILE')) parser.refuse('INTO', 'FOR UPDATE', 'FETCH');
  return { kind: 'query', with: commonTables, body, ...ordering, span: parser.spanFrom(start) };
}

const parseOrdering = (parser: Parser): Ordering => ({ orderBy: parseOrderBy(parser), limit: parseLimit(parser) });

export function parseLimit(parser: Parser): Query['limit'] {
  if (!parser.accept('LIMIT'))
    return parser.skip('OFFSET') && { offset: parser.wholeNumber(), count: Number.MAX_SAFE_INTEGER };
  const first = parser.wholeNumber();
  if (parser.accept(',')) return { offset: first, count: parser.wholeNumber() };
  return { count: first, offset: parser.accept('OFFSET') ? parser.wholeNumber() : 0 };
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

function parseTerm(parser: Parser, terms: Terms): QueryBody {
  if (parser.at('(')) return parser.parenthesized(() => parseQuery(parser));
  if (parser.skip('VALUES')) return parseValues(parser);
  const { start } = parser.peek();
  const select = parseSelect(parser);
  const ordering = parseOrdering(parser);
  if (ordering.orderBy.length === 0 && !ordering.limit) return select;
  terms.areOrdered ||= [...SET_OPERATORS, 'ORDER', 'LIMIT'].includes(parser.peek().key);
  if (terms.areOrdered) return { kind: 'query', with: [], body: select, ...ordering, span: parser.spanFrom(start) };
  terms.last = ordering;
  return select;
}

/** What follows the word VALUES. */
export function parseValues(parser: Parser): Values {
  const names: (string | undefined)[] = [];
  let isFirstRow = true;
  const cell = (): Expression => {
    const value = parseExpression(parser);
    // Without AS, an alias would hide a missing comma.
    const alias = parser.peek().key === 'AS' ? parseAlias(parser) : undefined;
    if (isFirstRow) names.push(alias);
    return value;
  };
  const cells = (): Expression[] => (parser.at(')') ? [] : parser.list(cell));
  const rows = parser.list(() => {
    const row = parser.parenthesized(cells);
    isFirstRow = false;
    return row;
  });
  return { kind: 'values', rows, names };
}

function parseSelect(parser: Parser): Select {
  const { start } = parser.peek();
  parser.expect('SELECT');
  const hints = parseHints(parser);
  const isDistinct = parser.skip('DISTINCT', 'ALL') === 'DISTINCT';
  const items = parser.list(() => {
    for (const hint of parseHints(parser)) hints.push(hint);
    return parseSelectItem(parser);
  });
  const from = parser.accept('FROM') && !parser.skip('DUAL') ? parseFrom(parser) : undefined;
  const where = parser.accept('WHERE') && parseExpression(parser);
  const grouping = parser.accept('GROUP') ? parseGrouping(parser) : { groupBy: [] };
  const having = parser.accept('HAVING') && parseExpression(parser);
  const qualify = parser.skip('QUALIFY') && parseExpression(parser);
  parser.refuse('WINDOW');
  return {
    kind: 'select',
    hints,
    isDistinct,
    items,
    from,
    where,
    ...grouping,
    having,
    qualify,
    span: parser.spanFrom(start),
  };
}

function checkSetCount(count: number): number {
  if (count > MAX_GROUPING_SETS)
    throw refused(`GROUP BY cannot have more than the limit of ${MAX_GROUPING_SETS} grouping sets`);
  return count;
}

/** All of the positions, then all but the last, and so on down to none. */
function rollup(positions: readonly number[]): number[][] {
  return Array.from({ length: checkSetCount(positions.length + 1) }, (_, dropped) =>
    positions.slice(0, positions.length - dropped),
  );
}

function cube(positions: readonly number[]): number[][] {
  return Array.from({ length: checkSetCount(2 ** positions.length) }, (_, dropped) =>
    positions.filter((_, index) => (dropped >> (positions.length - 1 - index)) % 2 === 0),
  );
}

function parseGrouping(parser: Parser): Pick<Select, 'groupBy' | 'groupingSets' | 'groupOrder'> {
  parser.expect('BY');
  const groupBy: Expression[] = [];
  const set = (): number[] =>
    parser.parenthesized(() => (parser.at(')') ? [] : parser.list(() => groupBy.push(parseExpression(parser)) - 1)));
  if (parser.skip('GROUPING SETS')) {
    const groupingSets = parser.parenthesized(() => parser.list(set));
    checkSetCount(groupingSets.length);
    return { groupBy, groupingSets };
  }
  const form = parser.peek(1).key === '(' ? parser.skip('ROLLUP', 'CUBE') : undefined;
  if (form) return { groupBy, groupingSets: (form === 'CUBE' ? cube : rollup)(set()) };

  let isOrdered = false;
  const order = parser.list((): OrderItem => {
    const expression = parseExpression(parser);
    const direction = parser.skip('ASC', 'DESC');
    groupBy.push(expression);
    isOrdered ||= direction !== undefined;
    return { expression, descending: direction === 'DESC', nullsFirst: direction !== 'DESC' };
  });
  return {
    groupBy,
    groupingSets: parser.skip('WITH ROLLUP') && rollup([...groupBy.keys()]),
    groupOrder: isOrdered ? order : undefined,
  };
}

function parseNamedExpression(parser: Parser): NamedExpression {
  const { start } = parser.peek();
  const expression = parseExpression(parser);
  return {
    kind: 'expression',
    expression,
    text: parser.textFrom(start),
    alias: parseAlias(parser),
    span: parser.spanFrom(start),
  };
}

function parseStar(parser: Parser): Star {
  const { start } = parser.peek();
  const qualifier: string[] = [];
  while (!parser.skip('*')) {
    qualifier.push(parser.anyName());
    parser.expect('.');
  }
  const replacements = (): NamedExpression[] | undefined => {
    if (!parser.at('REPLACE (')) return undefined;
    parser.advance();
    return parser.parenthesized(() =>
      parser.list(() => {
        const item = parseNamedExpression(parser);
        if (item.alias === undefined) throw parser.fail('AS and the column to replace');
        return item;
      }),
    );
  };
  const before = replacements();
  const hasExcept = parser.at('EXCEPT (') && !atQuery(parser, 2) && parser.peek(2).key !== '(' && parser.skip('EXCEPT');
  const except = hasExcept ? parser.nameList() : [];
  return { kind: 'star', qualifier, except, replace: before ?? replacements(), span: parser.spanFrom(start) };
}

function parseSelectItem(parser: Parser): SelectItem {
  let distance = 0;
  while (parser.peek(distance + 1).key === '.' && parser.peek(distance).kind !== 'symbol') distance += 2;
  return parser.peek(distance).key === '*' ? parseStar(parser) : parseNamedExpression(parser);
}
