/** A number by which a page can tell that some view has another definition. */
import { crc32 } from 'node:zlib';
import type { View } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { sumOf } from '#shared/collections';

/** A view is replaced when it changes, so its text is hashed once, and not at every poll or write. */
const stamps = new WeakMap<View, number>();

function stampOf(view: View): number {
  if (!stamps.has(view)) stamps.set(view, crc32(JSON.stringify([view.id, view.name, view.columnNames, view.text])));
  return stamps.get(view)!;
}

export const viewStampOf = ({ views }: Pick<CatalogState, 'views'>): number => sumOf([...views.values()], stampOf);
