/** A table's size by the server's own records, which costs no scan. */
import { sumOf } from '#shared/collections';
import { quoteName } from '#shared/values/format';
import { ask, countIn } from '../connection/ask.ts';
import type { SqlClient, TextRow } from '../connection/sql-client.ts';

export interface PartitionSize {
  readonly name: string;
  /** Doris does not know them until a backend has reported, about a minute after a load. */
  readonly rows?: number;
  /** Of one replica. */
  readonly bytes?: number;
  readonly buckets?: number;
}

export interface TableSize {
  readonly rows?: number;
  readonly bytes?: number;
  /** Empty for a table that is not partitioned. */
  readonly partitions: readonly PartitionSize[];
}

const UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];

/** A size such as `1.250 GB`. Zero has no unit, and the FE's locale may make the point a comma. */
function bytesIn(text: string | null | undefined): number | undefined {
  const [, digits, unit = 'B'] = /^(\d+(?:[.,]\d+)?) ?([KMGT]?B)?$/.exec(text?.trim() ?? '') ?? [];
  return digits === undefined ? undefined : Number(digits.replace(',', '.')) * 1024 ** UNITS.indexOf(unit);
}

export class SizeReader {
  readonly #client: SqlClient;
  readonly #isColo: boolean;
  #statuses: readonly TextRow[] | undefined;

  constructor(client: SqlClient, isColo: boolean) {
    this.#client = client;
    this.#isColo = isColo;
  }

  async sizeOf(table: string): Promise<TableSize> {
    const { rows: listed } = await ask(this.#client, `SHOW PARTITIONS FROM ${quoteName(table)}`);
    const partitions = listed.map((row) => this.#partitionOf(row));
    const total = (figure: 'rows' | 'bytes'): number | undefined =>
      partitions.some((partition) => partition[figure] !== undefined)
        ? sumOf(partitions, (partition) => partition[figure] ?? 0)
        : undefined;
    const rows = listed.some((row) => 'RowCount' in row) ? total('rows') : await this.#statusRows(table);
    return { rows, bytes: total('bytes'), partitions: listed[0]?.PartitionKey ? partitions : [] };
  }

  #partitionOf(row: TextRow): PartitionSize {
    const rows = countIn(row.RowCount);
    const shown = bytesIn(row.DataSize);
    // Doris adds up all replicas, and leaves out what has moved to remote storage.
    const replicas = this.#isColo ? 1 : countIn(row.ReplicationNum) || 1;
    const bytes = shown === undefined || (shown === 0 && rows !== 0) ? undefined : Math.round(shown / replicas);
    return { name: row.PartitionName ?? '', rows, bytes, buckets: countIn(row.Buckets) };
  }

  /** For a release whose SHOW PARTITIONS has no rows. Here 0 also stands for "not reported". */
  async #statusRows(table: string): Promise<number | undefined> {
    this.#statuses ??= (await ask(this.#client, 'SHOW TABLE STATUS')).rows;
    return countIn(this.#statuses.find(({ Name }) => Name === table)?.Rows) || undefined;
  }
}
