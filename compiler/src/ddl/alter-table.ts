/** ALTER TABLE: which changes may go together, and which rule carries out each. */
import { refused } from '#shared/errors';
import { defaultOf } from '../bind/written-rows.ts';
import { withJob } from '../schema/alter-jobs.ts';
import { changeColumns } from '../schema/column-ddl.ts';
import { statisticsFor } from '../schema/column-statistics.ts';
import { retypedColumns } from '../schema/column-types.ts';
import { addConstraint, dropConstraint } from '../schema/constraints.ts';
import { columnProblem, nameProblem, refuseAsDoris, warnOfRefusals } from '../schema/doris-rules.ts';
import { changeIndexes } from '../schema/index-ddl.ts';
import { positionOfId, type Table, type TableColumn } from '../schema/model.ts';
import { changePartitions } from '../schema/partition-ddl.ts';
import { type Edit, put } from '../schema/state.ts';
import { checkNameIsFree } from '../schema/table-ddl.ts';
import { enableFeature, modifyDistribution, renamed, replaceTable, setProperties } from '../schema/table-settings.ts';
import { storedRows } from '../statistics/loaded.ts';
import type { TableChange } from '../syntax/ast-definitions.ts';
import { type DefinitionContext, tableOf } from './context.ts';
import { pinViewColumns } from './views.ts';

/** Doris takes several changes in one statement only if they are of one family. The other kinds stand alone. */
const FAMILIES: Partial<Record<TableChange['kind'], string>> = {
  addColumns: 'schema',
  dropColumn: 'schema',
  modifyColumn: 'schema',
  orderColumns: 'schema',
  addIndex: 'schema',
  dropIndex: 'schema',
  commentColumn: 'comments',
  addRollup: 'new rollups',
  dropRollup: 'old rollups',
  dropPartition: 'old partitions',
};

/** These may also change a group or another table. */
type WideChange = TableChange & { readonly kind: 'setProperties' | 'replaceTable' | 'dropConstraint' };

function changeTable(context: DefinitionContext, table: Table, change: Exclude<TableChange, WideChange>): Table {
  switch (change.kind) {
    case 'addColumns':
    case 'dropColumn':
    case 'modifyColumn':
    case 'renameColumn':
    case 'commentColumn':
    case 'orderColumns':
      if (table.viewSource)
        throw refused(`${table.name} is a materialized view, so its columns are those of its query`);
      return changeColumns(table, change);
    case 'addPartition':
    case 'dropPartition':
    case 'renamePartition':
    case 'modifyPartitions':
    case 'replacePartitions':
      return changePartitions(context, table, change);
    case 'addIndex':
    case 'dropIndex':
    case 'buildIndex':
    case 'addRollup':
    case 'dropRollup':
    case 'renameRollup':
      return changeIndexes(context, table, change);
    case 'rename':
      checkNameIsFree(context.state, table.databaseId, change.name);
      warnOfRefusals(context, [nameProblem(change.name, 'table')]);
      return renamed(table, change.name);
    case 'modifyDistribution':
      return modifyDistribution(context, table, change.distribution);
    case 'comment':
      return { ...table, comment: change.comment };
    case 'enableFeature':
      return enableFeature(table, change.feature, change.properties);
    case 'modifyEngine':
      if (!table.external) throw refused(`Table ${table.name} is not external, so its engine cannot change`);
      return {
        ...table,
        external: { engine: change.engine },
        properties: new Map([...table.properties, ...change.properties]),
      };
    case 'setRefresh': {
      if (!table.viewSource) throw refused(`${table.name} is not a materialized view`);
      const { build, method, trigger } = table.viewSource.refresh;
      const refresh = { build, method: change.refresh.method ?? method, trigger: change.refresh.trigger ?? trigger };
      return { ...table, viewSource: { ...table.viewSource, refresh } };
    }
    case 'addConstraint':
      return addConstraint(table, change.name, change.constraint, (name) => tableOf(context, name));
  }
}

/** Gives each new column its value in the rows that are there, and has the statistics follow the columns. */
function withColumnsSettled(context: DefinitionContext, before: Table, table: Table): Table {
  const settle = (column: TableColumn): TableColumn => {
    const old = before.columns[positionOfId(before, column.id)];
    if (old?.name !== column.name) refuseAsDoris(context, [columnProblem(column)]);
    return old || !column.default ? column : { ...column, fill: defaultOf(column, context.bindingContext()).value };
  };
  const columns = table.columns.map(settle);
  const statistics = statisticsFor(columns, before.columns, before.statistics, storedRows(before));
  // Recorded bounds are text of the old type.
  const retypedIds = retypedColumns(before, table).map(({ id }) => id);
  const kept = <Figures>(byId: ReadonlyMap<number, Figures>): Map<number, Figures> =>
    new Map([...byId].filter(([id]) => !retypedIds.includes(id)));
  const { injected, analyzed } = table;
  return {
    ...table,
    ...{ columns, statistics },
    injected: injected && { ...injected, columns: kept(injected.columns) },
    analyzed: analyzed && { ...analyzed, columns: kept(analyzed.columns) },
  };
}

export function alterTable(context: DefinitionContext, table: Table, changes: readonly TableChange[]): Edit[] {
  const families = new Set(changes.map(({ kind }) => FAMILIES[kind]));
  if (changes.length > 1 && (families.size > 1 || families.has(undefined)))
    throw refused('These changes cannot go in one ALTER TABLE: give each a statement of its own');
  let changed = table;
  for (const change of changes) {
    if (change.kind === 'setProperties') return setProperties(context, table, change.properties);
    if (change.kind === 'dropConstraint') return dropConstraint(context.state, table, change.name);
    if (change.kind === 'replaceTable') {
      const replacement = tableOf(context, {
        database: context.state.databases.get(table.databaseId)?.name,
        name: change.name,
      });
      return replaceTable(context, table, replacement, change);
    }
    changed = changeTable(context, changed, change);
    if (change.kind === 'addRollup') changed = withJob(context, changed, 'rollup', change.rollup.name);
    if (change.kind === 'buildIndex') changed = withJob(context, changed, 'buildIndex', change.name);
  }
  if (families.has('schema') && changed !== table) changed = withJob(context, changed, 'column');
  if (changed.columns === table.columns) return changed === table ? [] : [put(changed)];
  return [...pinViewColumns(context), put(withColumnsSettled(context, table, changed))];
}
