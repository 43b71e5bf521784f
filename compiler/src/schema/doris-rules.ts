/**
 * Rules of Doris's that a Colo cluster does not enforce. A statement that breaks one gets a warning.
 *
 * Where a table can be described within the rules and stay the same, `asDorisTakesIt` does that for printing. Its names
 * and its partition columns cannot.
 */

import { refused } from '#shared/errors';
import { isInteger, isTemporal, isText, type SqlType, typeName } from '#shared/types';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import { isInstant } from './column-types.ts';
import type { DdlContext } from './ddl-context.ts';
import { indexProblem } from './index-rules.ts';
import { indexOfText, indexTextForDoris } from './index-sql.ts';
import type { Table, TableColumn } from './model.ts';
import { MAX_DORIS_NAME_LENGTH } from './names.ts';
import { MERGE_ON_WRITE, WITHOUT_KEYS } from './properties.ts';

/** For a database and a partition, with `enable_unicode_name_support` at its default. */
const PLAIN_NAME = /^\p{L}[\p{L}\d_-]*$/u;

export function warnOfRefusals(
  { warn }: Pick<DdlContext, 'warn'>,
  problems: readonly (string | false | undefined)[],
): void {
  for (const problem of problems) if (problem) warn(dorisWouldRefuse(problem), 'dorisRefusal');
}

/** For a rule that a cluster holds a statement to. A design tool goes on, and reports it. */
export function refuseAsDoris(context: DdlContext, problems: readonly (string | false | undefined)[]): void {
  const problem = problems.find(Boolean);
  if (problem) context.onGap(refused(problem.charAt(0).toUpperCase() + problem.slice(1)));
  warnOfRefusals(context, [problem]);
}

export function nameProblem(name: string, what: 'table' | 'database' | 'partition'): string | undefined {
  if (name.length > MAX_DORIS_NAME_LENGTH)
    return `the ${what} name ${name} has more than ${MAX_DORIS_NAME_LENGTH} characters`;
  if (what === 'table') return name.endsWith(' ') ? `the table name '${name}' ends in a space` : undefined;
  if (what === 'partition' && name.startsWith('placeholder_'))
    return `the partition name ${name} starts with placeholder_`;
  return PLAIN_NAME.test(name)
    ? undefined
    : `the ${what} name ${name} must start with a letter, and have only letters, digits, _ and -`;
}

const neverKeepsOld = ({ aggregation, isNullable }: TableColumn): boolean =>
  aggregation === 'replace_if_not_null' && !isNullable;

export function columnProblem(column: TableColumn): string | undefined {
  if (/^__doris_/i.test(column.name)) return `the column name ${column.name} starts with __DORIS_`;
  return neverKeepsOld(column)
    ? `column ${column.name} is NOT NULL, so it needs REPLACE in place of REPLACE_IF_NOT_NULL`
    : undefined;
}

export function partitionProblems({ partitionKind, partitionColumns, columns, viewSource }: Table): string[] {
  const isOrdered = (type: SqlType): boolean => isInteger(type) || isTemporal(type) || isInstant(type);
  const fits = (type: SqlType): boolean =>
    isOrdered(type) || (partitionKind === 'list' && (isText(type) || type.kind === 'boolean'));
  // A view's partitions are of whatever kind its table's are.
  return (viewSource ? [] : partitionColumns)
    .map((position) => columns[position]!)
    .filter(({ type }) => !fits(type))
    .map(
      ({ name, type }) =>
        `column ${name} is ${typeName(type).toUpperCase()}, which cannot have ${partitionKind.toUpperCase()} partitions`,
    );
}

/** Why the table cannot have each of these properties, none of which changes an answer. */
function misplacedProperties({ model, keyCount, isAutoBucketed, properties }: Table): Map<string, string> {
  const isOn = (key: string): boolean => properties.get(key)?.toLowerCase() === 'true';
  const mergesOnWrite = model === 'unique' && (isOn(MERGE_ON_WRITE) || !properties.has(MERGE_ON_WRITE));
  const rules: [key: string, isBroken: boolean, need: string][] = [
    [MERGE_ON_WRITE, model !== 'unique', 'a UNIQUE table'],
    ['enable_unique_key_skip_bitmap_column', !mergesOnWrite, 'a UNIQUE table with merge-on-write'],
    ['store_row_column', model === 'aggregate' && isOn('store_row_column'), 'a DUPLICATE or UNIQUE table'],
    ['estimate_partition_size', !isAutoBucketed && !isOn('_auto_bucket'), 'BUCKETS AUTO'],
    [WITHOUT_KEYS, keyCount > 0 && isOn(WITHOUT_KEYS), 'a table without a key'],
  ];
  return new Map(
    rules.flatMap(([key, isBroken, need]) =>
      isBroken && properties.has(key) ? [[key, `the property "${key}" needs ${need}`]] : [],
    ),
  );
}

const indexProblemAt = (table: Table, position: number): string | undefined =>
  indexProblem({ ...table, indexes: table.indexes.slice(0, position) }, indexOfText(table.indexes[position]!));

/** Of a table that has just been created, apart from the names of its partitions. */
export const tableProblems = (table: Table): (string | undefined)[] => [
  nameProblem(table.name, 'table'),
  ...table.columns.map(columnProblem),
  ...partitionProblems(table),
  ...misplacedProperties(table).values(),
  ...table.indexes.map((_, position) => indexProblemAt(table, position)),
];

export function asDorisTakesIt(table: Table): Table {
  if (table.external) return table;
  const misplaced = misplacedProperties(table);
  return {
    ...table,
    columns: table.columns.map((column) => (neverKeepsOld(column) ? { ...column, aggregation: 'replace' } : column)),
    indexes: table.indexes.filter((_, position) => !indexProblemAt(table, position)).map(indexTextForDoris),
    properties: new Map([...table.properties].filter(([key]) => !misplaced.has(key))),
  };
}
