/** Questions that a server may refuse, for want of a privilege or because its release lacks the statement. */
import type { SqlClient, TextRow } from './sql-client.ts';

export interface Answer {
  /** Empty after a refusal. */
  readonly rows: readonly TextRow[];
  readonly refusal?: string;
}

/** The server's own message. Undefined for any other failure, such as a lost connection. */
export const refusalIn = (error: unknown): string | undefined =>
  error instanceof Error && 'sqlMessage' in error && !('fatal' in error) ? error.message : undefined;

export async function ask(client: SqlClient, sql: string): Promise<Answer> {
  try {
    return { rows: await client.query(sql) };
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal === undefined) throw error;
    return { rows: [], refusal };
  }
}

export async function isColo(client: SqlClient): Promise<boolean> {
  const { rows } = await ask(client, 'SELECT @@version_comment AS product');
  return rows[0]?.product?.startsWith('Colo ') ?? false;
}

/** Undefined for what a server prints when it does not know: NULL, nothing, N/A or -1. */
export function countIn(cell: string | null | undefined): number | undefined {
  const count = Number(cell || NaN);
  return Number.isFinite(count) && count >= 0 ? Math.round(count) : undefined;
}
