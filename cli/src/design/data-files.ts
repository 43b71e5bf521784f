/** Which files of a `--data` folder hold which table's rows. */
import { join, sep } from 'node:path';
import { dataFileName } from '#client/dump/folder';
import type { TableName } from '#design/measure/cluster';
import { getOrCreate } from '#shared/collections';
import { refused } from '#shared/errors';
import { filesIn } from './files.ts';

const NOT_DATA = /\.(sql|md|ya?ml|xml|crc|deleted)$|(^|[/\\])(README|LICENSE|_SUCCESS)$/i;

/** How well a file's path names a table: 0 for not at all. `orders.csv`, `orders-2.csv`, `shop.orders.csv`, `orders/a.csv`. */
function fitOf(path: string, { database, name }: TableName): number {
  if (path === dataFileName(name)) return Infinity;
  const stems = [name, `${database}.${name}`, database + sep + name];
  const fits = stems.map((stem) => {
    const isNamed =
      path.toLowerCase().startsWith(stem.toLowerCase()) &&
      /^($|[./\\]|[-_ ](part)?[-_]?\d)/i.test(path.slice(stem.length));
    return isNamed ? 2 * stem.length + Number(path.startsWith(stem)) : 0;
  });
  return Math.max(...fits);
}

export function matchDataFiles<Table extends TableName>(
  dir: string,
  tables: readonly Table[],
): { byTable: Map<Table, string[]>; unused: string[] } {
  const byTable = new Map<Table, string[]>();
  const unused: string[] = [];
  for (const path of filesIn(dir).filter((name) => !NOT_DATA.test(name))) {
    const best = Math.max(...tables.map((table) => fitOf(path, table)));
    const [table, rival] = tables.filter((one) => best > 0 && fitOf(path, one) === best);
    if (rival) throw refused(`${join(dir, path)} could be the data of two tables; call it ${rival.database}.${path}`);
    (table ? getOrCreate(byTable, table, () => []) : unused).push(join(dir, path));
  }
  return { byTable, unused };
}
