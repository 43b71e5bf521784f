/** What the editor offers: the names to complete, and examples written for the tables that there are. */
import { groupBy, minBy } from '#shared/collections';
import { quoteName } from '#shared/values/format';
import { namesAt, type Table } from '../catalog/model.ts';
import type { CatalogState } from '../catalog/state.ts';
import { storedRows } from '../planner/estimates.ts';
import { Parser } from '../sql/parser.ts';
import type { DatabaseSchema, Example } from './protocol.ts';

const MAX_EXAMPLE_GROUPS = 5;

/** A name, quoted only if it must be. */
const written = (name: string): string =>
  /^[a-z]\w*$/i.test(name) && new Parser(name).atName() ? name : quoteName(name);

function joinOnBuckets(a: Table, b: Table, keyOf = (column: string): string => column): string {
  const [left, right] = [a, b].map((table) => namesAt(table, table.bucketColumns).map(written));
  const keys = left!.map((name, index) => `${keyOf(`a.${name}`)} = ${keyOf(`b.${right![index]}`)}`);
  return `FROM ${written(a.name)} a\nJOIN ${written(b.name)} b ON ${keys.join(' AND ')}`;
}

/** The largest table meets the smallest other, which is the likeliest to have each key once. */
function groupExamples(members: readonly Table[]): Example[] {
  const bySize = members.toSorted((a, b) => storedRows(b) - storedRows(a));
  const [a, b] = [bySize[0]!, bySize.at(-1)!];
  const pair = `${a.name} and ${b.name}`;
  const other = a.columns.find((_, position) => !a.bucketColumns.includes(position));
  const hidden = joinOnBuckets(a, b, (column) => `CAST(${column} AS STRING)`);
  const joins = [
    [`Join ${pair} on their bucket columns`, `SELECT count(*)\n${joinOnBuckets(a, b)}`],
    other && [
      `Join ${pair}, then group by ${other.name}`,
      `SELECT a.${written(other.name)}, count(*) AS n\n${joinOnBuckets(a, b)}\nGROUP BY 1\nORDER BY n DESC, 1\nLIMIT 10`,
    ],
    [`Join ${pair} through casts`, `SELECT count(*)\n${hidden}`],
  ];
  return joins.flatMap((join) => (join ? [{ title: join[0]!, sql: join[1]!, isJoin: true }] : []));
}

function examplesFor(tables: readonly Table[]): Example[] {
  const groups = groupBy(tables, (table) => table.groupId);
  groups.delete(undefined);
  const pairs = [...groups.values()].filter((members) => members.length > 1).slice(0, MAX_EXAMPLE_GROUPS);
  const largest = minBy(tables, (table) => -storedRows(table));
  if (!largest) return [];
  return [
    ...pairs.flatMap(groupExamples),
    { title: `Some rows of ${largest.name}`, sql: `SELECT * FROM ${written(largest.name)} LIMIT 100`, isJoin: false },
    { title: `Skew of ${largest.name}`, sql: `SHOW DATA SKEW FROM ${written(largest.name)}`, isJoin: false },
  ];
}

/** In a UNIQUE table, a row that is written again replaces itself. */
export function harmlessWrite(catalog: CatalogState, tables: readonly Table[]): string | undefined {
  const table = tables.find((own) => own.model === 'unique' && own.droppedAtMs === undefined && storedRows(own) > 0);
  if (!table) return undefined;
  const name = [catalog.databases.get(table.databaseId)!.name, table.name].map(written).join('.');
  return `INSERT INTO ${name} SELECT * FROM ${name} LIMIT 1`;
}

export function databaseSchemas(catalog: CatalogState): DatabaseSchema[] {
  return catalog.liveDatabases().map(({ id, name }) => {
    const relations = catalog.relationsOf(id);
    const tables = relations.filter((relation) => relation.kind === 'table');
    const columns = relations.map((relation) => [
      relation.name,
      relation.kind === 'view' ? relation.columnNames : relation.columns.map((column) => column.name),
    ]);
    return { name, tables: Object.fromEntries(columns), examples: examplesFor(tables) };
  });
}
