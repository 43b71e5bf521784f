/** The latest position of the catalog that this backend has been told of. An FE that lacks it is out of date. */
import { constants, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { CatalogPosition } from '#shared/rpc/api';

/** The file is overwritten in place, within one sector: that is cheap enough for every commit, and needs no free space. */
const FILE_BYTES = 128;

export class PositionFile {
  position: CatalogPosition | undefined;
  readonly #path: string;
  #descriptor: number | undefined;

  constructor(dataDir: string) {
    this.#path = join(dataDir, 'position');
    try {
      this.position = JSON.parse(readFileSync(this.#path, 'utf8')) ?? undefined;
    } catch {
      // Without one, the trash still keeps the files that an older catalog does not know.
    }
  }

  write(position: CatalogPosition | undefined): void {
    if (JSON.stringify(position) === JSON.stringify(this.position)) return;
    this.position = position;
    this.#descriptor ??= openSync(this.#path, constants.O_WRONLY | constants.O_CREAT);
    writeSync(this.#descriptor, `${JSON.stringify(position ?? null).padEnd(FILE_BYTES - 1)}\n`, 0);
  }
}
