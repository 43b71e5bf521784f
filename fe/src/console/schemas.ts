/** What the editor offers: the names to complete, and examples written for the tables that there are. */

import { namesAt, type Table } from '#compiler/schema/model';
import type { CatalogState } from '#compiler/schema/state';
import { distinctCount, storedRows } from '#compiler/statistics/loaded';
import { Parser } from '#compiler/syntax/parser';
import { groupBy, minBy } from '#shared/collections';
import { quoteName } from '#shared/values/format';
import type { DatabaseSchema, Example } from './protocol.ts';

const MAX_EXAMPLE_GROUPS = 5;

/** A name, quoted only if it must be. */
export const written = (name: string): string =>
  /^[a-z]\w*$/i.test(name) && new Parser(name).atName() ? name : quoteName(name);

/** A condition that misses colocation, and still matches few more rows than `keys` would. */
function nearMiss(keys: readonly (readonly [string, string])[], b: Table): [how: string, condition: string] {
  const isSelective = (position: number): boolean =>
    b.statistics.length > 0 && distinctCount(b.statistics[position]!.sketch) >= storedRows(b) / 2;
  const alone = keys.length > 1 ? keys[b.bucketColumns.findIndex(isSelective)] : undefined;
  if (alone) return ['on part of their key', alone.join(' = ')];
  const [first, ...others] = keys;
  const hidden = first!.map((column) => `concat(${column}, '')`);
  return ['through an expression', [hidden, ...others].map((pair) => pair.join(' = ')).join(' AND ')];
}

type Pair = readonly [Table, Table];

/** The largest table meets the smallest other that has rows, which is the likeliest to have each key once. */
function pairOf(members: readonly Table[]): Pair {
  const [largest, ...others] = members.toSorted((a, b) => storedRows(b) - storedRows(a));
  return [largest!, others.findLast((table) => storedRows(table) > 0) ?? others.at(-1)!];
}

const emptyTablesOf = (pair: Pair): string[] => pair.flatMap((table) => (storedRows(table) > 0 ? [] : table.name));

function pairExamples(pair: Pair): Example[] {
  const [a, b] = pair;
  const [left, right] = [a, b].map((table) => namesAt(table, table.bucketColumns).map(written));
  const keys = left!.map((name, index) => [`a.${name}`, `b.${right![index]}`] as const);
  const onBuckets = keys.map((pair) => pair.join(' = ')).join(' AND ');
  const join = (how: string, condition: string, outputs = 'count(*)', rest = ''): Example => ({
    title: `Join ${a.name} and ${b.name} ${how}`,
    sql: `SELECT ${outputs}\nFROM ${written(a.name)} a\nJOIN ${written(b.name)} b ON ${condition}${rest}`,
    isJoin: true,
    emptyTables: emptyTablesOf(pair),
  });
  const grouped = ({ name }: { name: string }): Example =>
    join(`and group by ${name}`, onBuckets, `a.${written(name)}, count(*)`, '\nGROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10');
  const other = a.columns.find((_, position) => !a.bucketColumns.includes(position));
  return [join('on their bucket columns', onBuckets), join(...nearMiss(keys, b)), ...(other ? [grouped(other)] : [])];
}

function examplesFor(tables: readonly Table[]): Example[] {
  const groups = groupBy(tables, (table) => table.groupId);
  groups.delete(undefined);
  const pairs = [...groups.values()]
    .filter((members) => members.length > 1)
    .map(pairOf)
    .sort((a, b) => emptyTablesOf(a).length - emptyTablesOf(b).length)
    .slice(0, MAX_EXAMPLE_GROUPS);
  const largest = minBy(tables, (table) => -storedRows(table));
  if (!largest) return [];
  return [
    ...pairs.flatMap(pairExamples),
    { title: `Some rows of ${largest.name}`, sql: `SELECT * FROM ${written(largest.name)} LIMIT 100`, isJoin: false },
    { title: `Skew of ${largest.name}`, sql: `SHOW DATA SKEW FROM ${written(largest.name)}`, isJoin: false },
  ];
}

export function databaseSchemas(catalog: CatalogState): DatabaseSchema[] {
  return catalog.liveDatabases().map(({ id, name }) => {
    const relations = catalog.relationsOf(id);
    const tables = relations.filter((relation) => relation.kind === 'table');
    const columns = relations.map((relation) => [
      relation.name,
      relation.kind === 'view' ? relation.columnNames : relation.columns.map((column) => column.name),
    ]);
    return { id, name, tables: Object.fromEntries(columns), examples: examplesFor(tables) };
  });
}
