import type { ResultColumn } from '#compiler/bind/environment';
import type { SqlType, Value } from '#shared/types';
import { formatValue } from '#shared/values/format';
import { readFrame } from '../coordinator/frame-values.ts';
import type { ResultWriter } from '../statements/session.ts';

export type TextRow = (string | null)[];

const textOf = (value: Value, type: SqlType): string | null => (value === null ? null : formatValue(value, type));

/** Counts a result's rows, and hands them on as a MySQL client would see them until `take` returns false. */
export class TextRows implements ResultWriter {
  columns: readonly ResultColumn[] | undefined;
  count = 0;
  readonly #take: (row: TextRow) => boolean;
  #wantsMore = true;

  constructor(take: (row: TextRow) => boolean) {
    this.#take = take;
  }

  begin(columns: readonly ResultColumn[]): void {
    this.columns = columns;
  }

  async rows(rows: readonly (readonly Value[])[]): Promise<void> {
    this.#add(rows.length, (row, column) => rows[row]![column]!);
  }

  async frame(frame: Uint8Array): Promise<void> {
    const { rows, columns } = readFrame(
      frame,
      this.columns!.map(({ type }) => type),
    );
    this.#add(rows, (row, column) => (columns[column]!.isNull(row) ? null : columns[column]!.value(row)));
  }

  #add(count: number, valueAt: (row: number, column: number) => Value): void {
    for (let row = 0; row < count && this.#wantsMore; row++)
      this.#wantsMore = this.#take(this.columns!.map(({ type }, column) => textOf(valueAt(row, column), type)));
    this.count += count;
  }
}
