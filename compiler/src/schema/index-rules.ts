/** Which indexes and rollups Doris lets a table have. Each function gives the first objection, if there is one. */

import { familyOf, isComplex, isText, type SqlType, typeName } from '#shared/types';
import type { IndexDefinition } from '../syntax/ast-definitions.ts';
import { canBeKeyType } from './column-types.ts';
import { indexOfText } from './index-sql.ts';
import { positionOfId, type Rollup, type Table, type TableColumn } from './model.ts';
import { sameName } from './names.ts';

const MAX_INDEX_NAME_LENGTH = 64;
const TEXT_PARSERS = ['none', 'standard', 'unicode', 'english', 'chinese', 'icu', 'basic', 'ik', ''];
/** The least and the most of each property that an NGRAM_BF index may have. */
const NGRAM_LIMITS: ReadonlyMap<string, readonly [number, number]> = new Map([
  ['gram_size', [1, 255]],
  ['bf_size', [64, 65_535]],
]);

const parserOf = ({ properties }: IndexDefinition): string =>
  properties.get('parser') ?? properties.get('analyzer') ?? 'none';
const splitsText = (index: IndexDefinition): boolean => parserOf(index) !== 'none';
const mayHoldText = (type: SqlType): boolean => isText(type) || familyOf(type) === 'variant';

function canIndex(type: SqlType, method: string): boolean {
  if (method === 'ANN') return type.kind === 'array' && type.element.kind === 'float';
  if (method === 'NGRAM_BF') return isText(type);
  return !isComplex(type.kind === 'array' ? type.element : type);
}

function settingProblem(index: IndexDefinition, { name, type }: TableColumn): string | undefined {
  if (index.method === 'NGRAM_BF') {
    const isWrong = ([key, value]: [string, string]): boolean => {
      const [least, most] = NGRAM_LIMITS.get(key) ?? [Infinity, 0];
      return !(/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most);
    };
    return [...index.properties].some(isWrong)
      ? `index ${index.name} takes only "gram_size" from 1 to 255 and "bf_size" from 64 to 65535`
      : undefined;
  }
  const parser = index.properties.get('parser') ?? 'none';
  if (!TEXT_PARSERS.includes(parser)) return `index ${index.name} has the unknown parser "${parser}"`;
  return parser === 'none' || mayHoldText(type)
    ? undefined
    : `index ${index.name} has a parser, but ${name} is not text`;
}

/** For an index that is to join those that the table has. */
export function indexProblem(table: Table, index: IndexDefinition): string | undefined {
  const { name, method } = index;
  const others = table.indexes.map(indexOfText);
  if (others.some((other) => sameName(other.name, name))) return `two indexes have the name ${name}`;
  const indexable = table.model === 'aggregate' ? table.columns.slice(0, table.keyCount) : table.columns;
  const misfit = index.columns.find((named) => !indexable.some((column) => sameName(column.name, named)));
  if (misfit)
    return `index ${name} is on ${misfit}, which is not a ${table.model === 'aggregate' ? 'key ' : ''}column of the table`;
  if (index.columns.length > 1) return `index ${name} must be on one column`;
  if (name.length > MAX_INDEX_NAME_LENGTH)
    return `the index name ${name} has more than ${MAX_INDEX_NAME_LENGTH} characters`;

  const column = indexable.find((one) => sameName(one.name, index.columns[0]!))!;
  if (!canIndex(column.type, method))
    return `index ${name} cannot be on ${column.name}, which is ${typeName(column.type).toUpperCase()}`;
  const isTwin = (other: IndexDefinition): boolean =>
    other.method === method && sameName(other.columns.join(), column.name) && splitsText(other) === splitsText(index);
  // The indexes of a VARIANT may each cover other fields.
  if (familyOf(column.type) !== 'variant' && others.some(isTwin))
    return `column ${column.name} has an index like ${name} already`;
  return settingProblem(index, column);
}

export function rollupProblem(table: Table, { name, columnIds, keyColumnIds }: Rollup): string | undefined {
  const positions = columnIds.map((id) => positionOfId(table, id));
  const keyCount = positions.filter((position) => position < table.keyCount).length;
  const followsKey = positions.slice(0, table.keyCount).every((position, index) => position === index);
  if (table.model === 'duplicate') {
    if (keyColumnIds?.some((id, index) => id !== columnIds[index]))
      return `the key of rollup ${name} must be its first columns`;
    if (!canBeKeyType(table.columns[positions[0]!]!.type)) return `the first column of rollup ${name} cannot be a key`;
    return followsKey && table.keyCount > 0
      ? `rollup ${name} is in the table's own order, and so of no use`
      : undefined;
  }
  if (keyCount === 0 || positions.slice(0, keyCount).some((position) => position >= table.keyCount))
    return `rollup ${name} must start with key columns, and have none after a value column`;
  const replacesByKey =
    table.model === 'unique' ||
    positions.some((position) => table.columns[position]!.aggregation?.startsWith('replace'));
  if (replacesByKey && keyCount < table.keyCount)
    return `rollup ${name} must have every key column, because rows replace each other by key`;
  return followsKey && keyCount === table.keyCount
    ? `rollup ${name} has the table's own key, and so is of no use`
    : undefined;
}
