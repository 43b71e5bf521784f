/** A schema in memory on which a server's definitions are tried, so that what is captured is text that the tools accept. */
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import type { Table } from '#compiler/schema/model';
import { ColoError } from '#shared/errors';
import { quoteName } from '#shared/values/format';
import type { StatedColumn } from '#shared/values/stated-column';
import { columnStatisticsSql } from './statistics-sql.ts';

export class TrialSchema {
  /** The statements that a captured schema starts with. */
  readonly opening: string;
  readonly #offline: OfflineSchema;

  constructor(database: string) {
    this.opening = `CREATE DATABASE IF NOT EXISTS ${quoteName(database)};\nUSE ${quoteName(database)};`;
    this.#offline = new OfflineSchema({
      database,
      backendCount: 1,
      allowsMissingReplicas: true,
      leavesUnplaced: true,
      nowMs: Date.now(),
      onGap: () => {},
    });
  }

  table(name: string): Table {
    return this.#offline.table(name);
  }

  /** Applies a statement, or gives the reason why it is refused. */
  refusalOf(sql: string): string | undefined {
    try {
      this.#offline.run(sql);
      return undefined;
    } catch (error) {
      if (error instanceof ColoError) return error.message;
      throw error;
    }
  }

  /** A bound such as Infinity, or one from before the column changed its type, need not cost the other figures. */
  statisticsSql(table: string, columns: readonly StatedColumn[]): string[] {
    return columns.flatMap((column) => {
      const ways = [column, { ...column, min: undefined, max: undefined }].map((one) =>
        columnStatisticsSql(table, one),
      );
      return ways.find((sql) => this.refusalOf(sql) === undefined) ?? [];
    });
  }
}
