/** The CREATE statements of a server's current database. One that it will not show does not stop the others. */
import { refused } from '#shared/errors';
import { BIGINT, fitsExact } from '#shared/types';
import { quoteName } from '#shared/values/format';
import { ask } from '../connection/ask.ts';
import type { SqlClient } from '../connection/sql-client.ts';
import { statementsOf } from '../connection/statements.ts';
import { hiddenColumnsIn, WITH_DELETED_KEYS } from '../load/hidden-columns.ts';
import type { Definition } from './definitions.ts';

export interface LeftOut {
  readonly name: string;
  readonly reason: string;
}

async function readDefinition(
  client: SqlClient,
  name: string,
  listed: Definition['kind'],
): Promise<Definition | LeftOut> {
  const show = async (kind: Definition['kind']) => ({
    kind,
    ...(await ask(client, `SHOW CREATE ${kind} ${quoteName(name)}`)),
  });
  const first = await show(listed);
  // Doris lists an asynchronous materialized view as a table, and refuses to show it as one.
  const { kind, rows } = first.refusal !== undefined && listed === 'TABLE' ? await show('MATERIALIZED VIEW') : first;
  const text = Object.values(rows[0] ?? {})[1];
  if (!text) return { name, reason: first.refusal ?? 'the server shows no definition' };
  const [statement, ...more] = statementsOf(text);
  if (!statement || more.length > 0) throw refused(`The server's definition of ${name} is not one statement: ${text}`);
  return { name, kind, sql: statement.sql.trim() };
}

export async function readDefinitions(
  client: SqlClient,
  database: string,
  only?: readonly string[],
): Promise<{ definitions: Definition[]; leftOut: LeftOut[] }> {
  const relations = (await client.query('SHOW FULL TABLES')).map((row) => ({
    name: Object.values(row)[0]!,
    kind: row.Table_type === 'VIEW' ? ('VIEW' as const) : ('TABLE' as const),
  }));
  const unknown = only?.find((wanted) => !relations.some(({ name }) => name === wanted));
  if (unknown !== undefined) throw refused(`Database ${database} has no table ${quoteName(unknown)}`);
  const [definitions, leftOut]: [Definition[], LeftOut[]] = [[], []];
  for (const { name, kind } of relations) {
    if (only && !only.includes(name)) continue;
    const read = await readDefinition(client, name, kind);
    if ('sql' in read) definitions.push(read);
    else if (only) throw refused(`${name}: ${read.reason}; leave it out of --tables`);
    else leftOut.push(read);
  }
  return { definitions, leftOut };
}

/** The table's statement, with AUTO_INCREMENT starting after its rows. A copy would otherwise give their numbers again. */
export async function withNextNumber(client: SqlClient, { name, sql }: Definition): Promise<string> {
  const match = /^(\s*(`(?:[^`]|``)+`) bigint NOT NULL AUTO_INCREMENT\()(\d+)/im.exec(sql);
  if (!match) return sql;
  const [whole, head, column, start] = match;
  // The sequence of a deleted key would hold off a new row that got its number.
  const hint = hiddenColumnsIn(sql).sequenceName ? WITH_DELETED_KEYS : '';
  const [largest] = await client.firstCells(`SELECT ${hint}max(${column}) FROM ${quoteName(name)}`);
  const next = BigInt(largest ?? -1) + 1n;
  if (next <= BigInt(start!) || !fitsExact(next, BIGINT)) return sql;
  return `${sql.slice(0, match.index)}${head}${next}${sql.slice(match.index + whole.length)}`;
}
