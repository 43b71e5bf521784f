/** Doris's rules for one column: its type against its default, its aggregation and its role in the table. */
import { refused } from '#shared/errors';
import {
  familyOf,
  fitsExact,
  isNested,
  isNumeric,
  isSketch,
  isTemporal,
  memberTypes,
  type SqlType,
  STRING,
  scaleOf,
  typeName,
  type Value,
} from '#shared/types';
import { convertValue } from '#shared/values/convert';
import type { ColumnDefinition } from '../syntax/ast-definitions.ts';
import { nextToken } from '../syntax/lexer.ts';
import { SKETCH_FAMILIES } from '../syntax/parse-column.ts';
import { canBeKeyType, isInstant } from './column-types.ts';
import type { Aggregation, ColumnShape, TableColumn, TableModel } from './model.ts';
import { checkName, sameName } from './names.ts';

/** The one family of types that each of these aggregations takes. */
const MERGED_FAMILIES: Partial<Record<Aggregation, string>> = {
  hll_union: 'hll',
  bitmap_union: 'bitmap',
  quantile_union: 'quantile_state',
  generic: 'agg_state',
};
const FAMILIES_WITHOUT_DEFAULT = ['map', 'struct', 'json', 'variant'];
/** A column of these defaults to the empty set, whether or not it says so. */
const SET_FAMILIES = ['bitmap', 'hll'];

/** Reads a value written in DDL, such as a default or a partition's bound. That of an opaque type stays text. */
export function valueOfText(text: string, { name, type }: ColumnShape, what: string): NonNullable<Value> {
  const value =
    type.kind === 'opaque' || (isSketch(type) && text === '') ? text : convertValue(text, STRING, type, true);
  if (value === undefined || ('length' in type && Buffer.byteLength(text) > type.length)) {
    throw refused(`${what} '${text}' is not a valid ${typeName(type).toUpperCase()} for column ${name}`);
  }
  return value;
}

function checkAggregation({ name, type, aggregation }: ColumnShape): void {
  if (!aggregation || aggregation.startsWith('replace')) return;
  const [family, merged] = [familyOf(type), MERGED_FAMILIES[aggregation]];
  if (aggregation === 'sum' && !isNumeric(type) && family !== 'decimal256')
    throw refused(`SUM needs a number, but column ${name} is ${typeName(type)}`);
  if (merged ? family !== merged : family !== undefined && !canBeKeyType(type))
    throw refused(
      `Column ${name} cannot have ${aggregation.toUpperCase()}, because it is ${typeName(type).toUpperCase()}`,
    );
}

function checkDefault(column: ColumnShape): void {
  const { name, type, default: fallback } = column;
  if (fallback?.kind === 'text') valueOfText(fallback.text, column, 'The default');
  if (fallback?.kind === 'now' && !isTemporal(type) && !isInstant(type))
    throw refused(`Column ${name} must be a DATE or DATETIME to default to the current time`);
  if (fallback && FAMILIES_WITHOUT_DEFAULT.includes(familyOf(type) ?? ''))
    throw refused(`Column ${name} is ${typeName(type).toUpperCase()}, so it can default only to NULL`);
  if (column.isSetOnUpdate && fallback?.kind !== 'now')
    throw refused(`Column ${name} has ON UPDATE CURRENT_TIMESTAMP, so it must also default to the current time`);
  if (column.generatedBy !== undefined && (fallback || column.autoIncrementFrom !== undefined))
    throw refused(`Column ${name} is generated, so it cannot have a default or AUTO_INCREMENT`);
}

/** The catalog's column for a definition. Fields are copied by name, so that nothing of the syntax reaches a journal. */
export function resolveColumn(definition: ColumnDefinition, id: number): TableColumn {
  const { name, type, isNullable, aggregation, comment, generatedBy, autoIncrementFrom, isSetOnUpdate } = definition;
  const family = familyOf(type) ?? '';
  const fallback =
    definition.default ?? (SET_FAMILIES.includes(family) ? ({ kind: 'text', text: '' } as const) : undefined);
  const column = {
    id,
    name,
    type,
    isNullable,
    aggregation,
    default: fallback,
    comment,
    generatedBy,
    autoIncrementFrom,
    isSetOnUpdate,
  };
  checkName(name, 'column');
  if (isNullable && SKETCH_FAMILIES.includes(family))
    throw refused(`Column ${name} is ${family.toUpperCase()}, so it must be NOT NULL`);
  checkDefault(column);
  checkAggregation(column);
  return column;
}

const isUnstored = (type: SqlType): boolean =>
  type.kind === 'time' || type.kind === 'varbinary' || (isNested(type) && memberTypes(type).some(isUnstored));

/** Checks a column as a key or a value of a table that Doris stores itself. */
export function checkRole({ name, type, aggregation }: ColumnShape, model: TableModel, isKey: boolean): void {
  if (isUnstored(type))
    throw refused(`Column ${name} cannot be ${typeName(type).toUpperCase()}, which only a query's values can be`);
  if (isKey && !canBeKeyType(type))
    throw refused(`Key column ${name} cannot be ${typeName(type).toUpperCase()}: use DECIMAL or VARCHAR`);
  if (aggregation && (isKey || model !== 'aggregate'))
    throw refused(
      `Column ${name} cannot have ${aggregation.toUpperCase()}: only the value columns of an AGGREGATE table do`,
    );
  if (!aggregation && !isKey && model === 'aggregate')
    throw refused(`Value column ${name} of an AGGREGATE table needs SUM, MIN, MAX, REPLACE or REPLACE_IF_NOT_NULL`);
}

/** Those of the columns that some SQL text names. A word before a bracket is a function. */
export function columnsNamedIn(text: string, columns: readonly TableColumn[]): TableColumn[] {
  const names: string[] = [];
  for (let token = nextToken(text, 0); token.kind !== 'end'; ) {
    const next = nextToken(text, token.end);
    if ((token.kind === 'word' || token.kind === 'name') && next.key !== '(') names.push(token.text);
    token = next;
  }
  return columns.filter((column) => names.some((name) => sameName(name, column.name)));
}

export function checkGeneratedColumns(columns: readonly TableColumn[]): void {
  for (const [position, { name, generatedBy, aggregation }] of columns.entries()) {
    if (generatedBy === undefined) continue;
    if (aggregation && !aggregation.startsWith('replace'))
      throw refused(`The generated column ${name} must be a key, or have REPLACE or REPLACE_IF_NOT_NULL`);
    for (const source of columnsNamedIn(generatedBy, columns)) {
      if (source.autoIncrementFrom !== undefined)
        throw refused(`The generated column ${name} cannot read ${source.name}, which has AUTO_INCREMENT`);
      if (source.generatedBy !== undefined && columns.indexOf(source) >= position)
        throw refused(
          `The generated column ${name} can read only the generated columns before it, and ${source.name} is not one`,
        );
    }
  }
}

export function checkAutoIncrement(columns: readonly TableColumn[], model: TableModel): void {
  const [column, second] = columns.filter(({ autoIncrementFrom }) => autoIncrementFrom !== undefined);
  if (!column) return;
  const { name, type, isNullable, autoIncrementFrom } = column;
  if (second) throw refused(`Only one column can have AUTO_INCREMENT, not both ${name} and ${second.name}`);
  if (type.kind !== 'bigint' || isNullable || column.default)
    throw refused(`Column ${name} has AUTO_INCREMENT, so it must be a BIGINT NOT NULL without a default`);
  if (!fitsExact(autoIncrementFrom!, type)) throw refused(`Column ${name} cannot start at more than a BIGINT holds`);
  if (model === 'aggregate') throw refused('Only a DUPLICATE or UNIQUE table can have an AUTO_INCREMENT column');
}

/** The digits of a second in a default of the current time. Earlier releases recorded none, and used the column's. */
export function defaultScale({ type, default: fallback }: ColumnShape): number {
  return Math.min((fallback?.kind === 'now' ? fallback.scale : undefined) ?? Infinity, scaleOf(type));
}
