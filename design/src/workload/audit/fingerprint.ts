/**
 * A statement's fingerprint: a text that is the same for statements that differ only in literals, in the length of IN
 * lists, in comments, in spacing and in the case of keywords.
 *
 *   select a from t where k in (1, -2) group by 1   gives   SELECT A FROM t WHERE K IN ( # ) GROUP BY 1
 *
 * A literal stays where it bears on the plan: a position after GROUP BY or ORDER BY, a type's size, a unit of time,
 * LIMIT 0, and both sides of a comparison such as 1 = 0. Text and numbers stay apart, since they are cast differently.
 */
import { nextToken, type Token } from '#compiler/syntax/lexer';

export type Fingerprint =
  | { readonly kind: 'planned'; readonly text: string }
  /** `other` reads no table: SHOW, SET, INSERT ... VALUES and the like. `garbled` is not one statement. */
  | { readonly kind: 'other' | 'parameters' | 'garbled' };

const words = (text: string): ReadonlySet<string> => new Set(text.split(' '));

const FIRST_WORDS = words('SELECT WITH ( INSERT UPDATE DELETE MERGE CREATE');
const CLAUSES = words('SELECT FROM JOIN ON WHERE GROUP HAVING QUALIFY ORDER LIMIT UNION INTERSECT EXCEPT MINUS SET');
const SIZED_TYPES = words('DECIMAL DECIMALV2 DECIMALV3 NUMERIC CHAR VARCHAR DATETIME DATETIMEV2');
const COMPARISONS = words('= == <> != < <= > >= <=>');
const BEFORE_SIGN = new Set([...COMPARISONS, ...words('( , + - * / BETWEEN AND OR WHEN THEN ELSE INTERVAL SELECT')]);
const BEFORE_POSITION = words('BY , (');
const BEFORE_TABLE = words('FROM JOIN INTO TABLE UPDATE , .');
const TIME_UNIT = /^(?:year|quarter|month|week|day|hour|minute|second)$/i;

/** What one pair of parentheses holds. */
interface Level {
  readonly openedBy: string;
  clause: string;
}

const isLiteral = ({ kind }: Token): boolean => kind === 'number' || kind === 'string';

class Shape {
  readonly parts: string[] = [];
  readonly #outer: Level[] = [];
  #level: Level = { openedBy: '', clause: 'FROM' };
  /** The last literal, and where it is in `parts`. */
  #literal: { readonly at: number; readonly text: string } | undefined;

  get isInParentheses(): boolean {
    return this.#outer.length > 0;
  }

  add(token: Token): void {
    const { kind, key, text } = token;
    const previous = this.parts.at(-1) ?? '';
    if (isLiteral(token)) {
      this.#addLiteral(token);
      return;
    }
    // Each run of a job has a label of its own.
    if (previous === 'LABEL' && this.parts.at(-2) === 'WITH' && key !== 'AS' && key !== '(') {
      this.parts.push('#');
      return;
    }
    if (key === '(') {
      this.#outer.push(this.#level);
      // GROUP BY (1) and ROLLUP (1, 2) hold positions, and a function's arguments do not.
      const inherits = BEFORE_POSITION.has(previous) || ['ROLLUP', 'CUBE', 'SETS', 'FROM', 'JOIN'].includes(previous);
      this.#level = { openedBy: previous, clause: inherits ? this.#level.clause : '' };
    } else if (key === ')') {
      this.#level = this.#outer.pop() ?? this.#level;
    } else if (CLAUSES.has(key)) {
      this.#level.clause = key;
    }
    // The case of a table's name matters to Doris.
    const isTable = ['FROM', 'JOIN'].includes(this.#level.clause) && BEFORE_TABLE.has(previous);
    if (kind === 'hint') this.parts.push(`/*+${text.trim().replace(/\s+/g, ' ')}*/`);
    else this.parts.push(kind === 'name' ? `\`${text}\`` : isTable ? text : key);
  }

  #addLiteral({ kind, text: value }: Token): void {
    const { parts } = this;
    const { openedBy, clause } = this.#level;
    if (parts.at(-1) === '-' && BEFORE_SIGN.has(parts.at(-2) ?? '')) parts.pop();
    if (kind === 'string' && (parts.at(-1) === 'DATE' || parts.at(-1) === 'TIMESTAMP')) parts.pop();
    const previous = parts.at(-1) ?? '';
    const [text, blank] = kind === 'string' ? [`'${value}'`, "''"] : [value, '#'];
    const other = this.#literal?.at === parts.length - 2 ? this.#literal : undefined;
    if (other && openedBy === 'IN' && previous === ',' && parts[other.at] === blank) {
      parts.pop();
      return;
    }
    const isConstantTest =
      other !== undefined &&
      COMPARISONS.has(previous) &&
      ['WHERE', 'ON', 'HAVING', 'AND', 'OR', 'NOT', '('].includes(parts[other.at - 1] ?? '');
    if (isConstantTest) parts[other.at] = other.text;
    const bearsOnPlan =
      kind === 'string'
        ? TIME_UNIT.test(value) && openedBy !== 'IN' && (previous === ',' || previous === '(')
        : SIZED_TYPES.has(openedBy) ||
          ((clause === 'GROUP' || clause === 'ORDER') && BEFORE_POSITION.has(previous)) ||
          (previous === 'LIMIT' && value === '0');
    this.#literal = { at: parts.length, text };
    parts.push(isConstantTest || bearsOnPlan ? text : blank);
  }
}

/** Throws a syntax error if a quote or a comment is never closed. */
export function fingerprintOf(sql: string): Fingerprint {
  let token = nextToken(sql, 0);
  const first = token.key;
  if (!FIRST_WORDS.has(first)) return { kind: /^[A-Z]+$/.test(first) ? 'other' : 'garbled' };
  if (first === 'CREATE' && nextToken(sql, token.end).key !== 'TABLE') return { kind: 'other' };
  const shape = new Shape();
  let [hasQuery, hasEnded] = [false, false];
  for (; token.kind !== 'end'; token = nextToken(sql, token.end)) {
    const { key } = token;
    if (key === '?') return { kind: 'parameters' };
    if (hasEnded && key !== ';') return { kind: 'garbled' };
    // The rows that follow may be megabytes long, and no two are alike.
    const isValues = key === 'VALUES' && first === 'INSERT' && !hasQuery && !shape.isInParentheses;
    if (isValues) return { kind: 'other' };
    hasQuery ||= key === 'SELECT';
    hasEnded = key === ';';
    if (!hasEnded) shape.add(token);
  }
  return first === 'CREATE' && !hasQuery ? { kind: 'other' } : { kind: 'planned', text: shape.parts.join(' ') };
}
