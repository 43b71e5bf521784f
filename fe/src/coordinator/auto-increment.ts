/** Hands out AUTO_INCREMENT numbers. The journal has a bound on those handed out, so none comes again after a restart. */
import { ColoError } from '#shared/errors';
import { BIGINT, fitsExact } from '#shared/types';
import type { Catalog } from '../catalog/catalog.ts';
import { writtenTable } from './commit.ts';

/** How many numbers one journal record reserves ahead. A restart skips what is left of them. */
const RESERVED_AHEAD = 100_000n;

export class AutoIncrement {
  readonly #catalog: Catalog;
  /** By table id. */
  readonly #next = new Map<number, bigint>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** The first of `count` numbers in a row. */
  take(tableId: number, count: number): bigint {
    const { name, columns, numbersReservedUntil } = writtenTable(this.#catalog, tableId);
    const start = columns.find((column) => column.autoIncrementFrom !== undefined)?.autoIncrementFrom ?? 1n;
    const first = this.#next.get(tableId) ?? numbersReservedUntil ?? start;
    const end = first + BigInt(count);
    if (!fitsExact(end - 1n, BIGINT))
      throw new ColoError('outOfRange', `Table ${name} has run out of AUTO_INCREMENT numbers`);
    if (end > (numbersReservedUntil ?? first))
      this.#catalog.commit([{ op: 'reserveNumbers', tableId, until: end + RESERVED_AHEAD }]);
    this.#next.set(tableId, end);
    return first;
  }
}
