/** Writes a session's running statement as a script that a new session can run in the same way. */
import { type SessionState, variableOf } from '#compiler/session/state';
import { findVariable } from '#compiler/session/variables';
import type { Expression } from '#compiler/syntax/ast';
import { nextToken, type Token } from '#compiler/syntax/lexer';
import { numberLiteral } from '#compiler/syntax/parse-expression';
import { sumOf } from '#shared/collections';
import { isComplex, isExact, isText, type SqlType, sameType, textLength, typeName, type Value } from '#shared/types';
import { formatValue, quoteName, quoteString } from '#shared/values/format';
import type { Replay } from './history-entry.ts';
import type { Session } from './session.ts';

/** The two that a replay has fields for, and what clients set when they connect, which bears on no answer or plan. */
const LEFT_OUT =
  /^(colo_join_strategy|colo_planner|autocommit|(wait|interactive)_timeout|(character_set|collation|net|session_track|transaction)_\w+)$/;

interface Constant {
  readonly value: Value;
  readonly type: SqlType;
}

function constantSql({ value, type }: Constant): string {
  if (value === null) return 'NULL';
  if (type.kind === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (type.kind === 'varbinary') return `X'${Buffer.from(value as string, 'latin1').toString('hex')}'`;
  const text = formatValue(value, type);
  if (isText(type)) return quoteString(text);
  const plain = isExact(type) ? numberLiteral(text) : undefined;
  // After a minus, the sign of a negative number would start a comment.
  if (plain?.kind === 'literal' && sameType(plain.type, type)) return text.startsWith('-') ? `(${text})` : text;
  return `CAST(${quoteString(text)} AS ${typeName(type).toUpperCase()})`;
}

function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  for (let token = nextToken(text, 0); token.kind !== 'end'; token = nextToken(text, token.end)) tokens.push(token);
  return tokens;
}

function withParameters(text: string, parameters: readonly Constant[]): string {
  if (parameters.length === 0) return text;
  const marks = tokensOf(text).filter(({ key }) => key === '?');
  const gapAt = (offset: number): string => (/\w/.test(text[offset] ?? '') ? ' ' : '');
  const parts = marks.map(
    ({ start, end }, index) =>
      text.slice(marks[index - 1]?.end ?? 0, start) + gapAt(start - 1) + constantSql(parameters[index]!) + gapAt(end),
  );
  return parts.join('') + text.slice(marks.at(-1)!.end);
}

/** Those that the text names. */
function userVariables({ variables }: SessionState, text: string): [name: string, value: Constant][] {
  if (!variables?.user.size || !text.includes('@')) return [];
  const names = new Set(
    tokensOf(text).flatMap(({ text }, index, tokens) => (tokens[index - 1]?.key === '@' ? text.toLowerCase() : [])),
  );
  return [...variables.user].filter(([name]) => names.has(name));
}

/** For those whose value is not a new session's. */
function systemSettings({ schema, variables }: SessionState): string[] {
  return [...(variables?.system ?? [])]
    .filter(
      ([name, value]) => !LEFT_OUT.test(name) && !findVariable(name).isInert && value !== variableOf({ schema }, name),
    )
    .map(([name, value]) => `SET ${name} = ${typeof value === 'string' ? quoteString(value) : value};\n`);
}

function scriptOf(
  state: SessionState,
  text: string,
  parameters: readonly Expression[],
  maxLength: number,
): string | undefined {
  if (text.length > maxLength) return undefined;
  const variables = userVariables(state, text);
  const literals = parameters.filter((parameter) => parameter.kind === 'literal');
  const constants = [...literals, ...variables.map(([, constant]) => constant)];
  if (constants.some(({ type }) => isComplex(type)) || sumOf(constants, ({ value }) => textLength(value)) > maxLength)
    return undefined;
  const assignments = variables.map(
    ([name, constant]) => `SET @${/^[a-z_]\w*$/.test(name) ? name : quoteName(name)} = ${constantSql(constant)};\n`,
  );
  return [...systemSettings(state), ...assignments, withParameters(text, literals)].join('');
}

/** `maxLength` bounds the statement's text, and that of its values together. */
export function replayOf({ state, running }: Session, maxLength: number): Replay {
  return {
    sql: scriptOf(state, running!.text, running!.parameters, maxLength),
    database: state.database,
    strategy: String(variableOf(state, 'colo_join_strategy')),
    planner: String(variableOf(state, 'colo_planner')),
  };
}
