/**
 * Indexes, rollups and synchronous materialized views. None changes an answer or where rows go, so a cluster keeps
 * their definitions and builds nothing.
 */
import { refused } from '#shared/errors';
import type { IndexChange, RollupDefinition } from '../syntax/ast-definitions.ts';
import type { DdlContext } from './ddl-context.ts';
import { refuseAsDoris } from './doris-rules.ts';
import { indexProblem, rollupProblem } from './index-rules.ts';
import { indexOfText, indexSql } from './index-sql.ts';
import type { Rollup, Table } from './model.ts';
import { checkName, idsOfNames, positionsOf, sameName } from './names.ts';

export const rollupsOf = (table: Table): readonly Rollup[] => table.rollups ?? [];

export function findRollup(table: Table, name: string): Rollup {
  const rollup = rollupsOf(table).find((candidate) => candidate.name === name);
  if (!rollup) throw refused(`Table ${table.name} has no rollup or materialized view '${name}'`);
  return rollup;
}

export const replacingRollup = (table: Table, old: Rollup, ...replacements: Rollup[]): Table => ({
  ...table,
  rollups: rollupsOf(table).flatMap((rollup) => (rollup === old ? replacements : rollup)),
});

function checkRollupNameIsFree(table: Table, name: string): void {
  checkName(name, 'rollup');
  if (name === table.name || rollupsOf(table).some((rollup) => rollup.name === name))
    throw refused(`Table ${table.name} already has a rollup or materialized view '${name}'`);
}

export function warnOfUnbuilt({ warn }: DdlContext, what: string): void {
  warn(`${what} is kept and shown, but Colo does not build it, so it makes no query faster`);
}

export function withRollup(context: DdlContext, table: Table, rollup: Rollup): Table {
  checkRollupNameIsFree(table, rollup.name);
  warnOfUnbuilt(context, `The ${rollup.query === undefined ? 'rollup' : 'materialized view'} ${rollup.name}`);
  return { ...table, rollups: [...rollupsOf(table), rollup] };
}

export function addRollup(context: DdlContext, table: Table, { name, columns, keyColumns }: RollupDefinition): Table {
  const idsOf = (names: readonly string[]): number[] => idsOfNames(table.columns, names, `rollup ${name}`);
  const rollup = { name, columnIds: idsOf(columns), keyColumnIds: keyColumns && idsOf(keyColumns) };
  refuseAsDoris(context, [rollupProblem(table, rollup)]);
  return withRollup(context, table, rollup);
}

export function changeIndexes(context: DdlContext, table: Table, change: IndexChange): Table {
  const findIndex = (name: string): string | undefined =>
    table.indexes.find((text) => sameName(indexOfText(text).name, name));
  const unknownIndex = (name: string): Error => refused(`Table ${table.name} has no index '${name}'`);
  switch (change.kind) {
    case 'addIndex': {
      const { index } = change;
      positionsOf(table.columns, index.columns, `index ${index.name}`);
      if (findIndex(index.name) !== undefined) {
        if (index.ifNotExists) return table;
        throw refused(`Table ${table.name} already has an index '${index.name}'`);
      }
      refuseAsDoris(context, [indexProblem(table, index)]);
      warnOfUnbuilt(context, `The index ${index.name}`);
      return { ...table, indexes: [...table.indexes, indexSql(index)] };
    }
    case 'dropIndex': {
      const dropped = findIndex(change.name);
      if (dropped === undefined && !change.ifExists) throw unknownIndex(change.name);
      return { ...table, indexes: table.indexes.filter((text) => text !== dropped) };
    }
    case 'buildIndex':
      if (change.name !== undefined && findIndex(change.name) === undefined) throw unknownIndex(change.name);
      warnOfUnbuilt(context, change.name === undefined ? 'Each index' : `The index ${change.name}`);
      return table;
    case 'addRollup':
      return addRollup(context, table, change.rollup);
    case 'dropRollup':
      if (change.ifExists && !rollupsOf(table).some(({ name }) => name === change.name)) return table;
      return replacingRollup(table, findRollup(table, change.name));
    case 'renameRollup': {
      const rollup = findRollup(table, change.from);
      checkRollupNameIsFree(table, change.to);
      return replacingRollup(table, rollup, { ...rollup, name: change.to });
    }
  }
}
