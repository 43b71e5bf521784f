/** One layout against another: which queries gain and lose, and what the change costs. */
import { migrationCautions, migrationStatements } from '#compiler/schema/migration';
import { sumOf } from '#shared/collections';
import { counted } from '#shared/values/format';
import { NOISE_SHARE } from '../advise/advice.ts';
import { bytesToChange, changeOf } from '../advise/change-costs.ts';
import type { Changes } from '../advise/worth.ts';
import { labelOf } from '../estimate/basis.ts';
import type { Study } from '../measure/study.ts';
import { migrationText } from '../report/advice-text.ts';
import { UNNAMED_DATABASE } from '../workload/workload.ts';
import { figureOf } from './figures.ts';
import type { ChangeCost, LayoutComparison, LayoutPicture, QueryChange, QueryPicture, TableChange } from './model.ts';

/** The framing of a few rows. */
const NOISE_BYTES = 1024;

const colocatedCount = ({ joins }: QueryPicture): number =>
  joins.filter(({ verdict }) => verdict === 'colocated').length;

/** The bytes decide. Where they stay, the colocated joins do. Skipping buckets is a gain of another kind. */
function queryChange(old: QueryPicture, now: QueryPicture, prunable: ReadonlySet<string>): QueryChange {
  const before = { bytesBefore: old.bytes, joinsBefore: old.joins.map(({ verdict }) => verdict) };
  if (!old.bytes || !now.bytes)
    return {
      ...before,
      verdict: old.bytes ? 'loses' : now.bytes ? 'gains' : 'same',
      remarks: old.bytes ? ['has no plan any more'] : [],
    };
  const saved = old.bytes.value - now.bytes.value;
  const [had, has] = [colocatedCount(old), colocatedCount(now)];
  const gain = Math.abs(saved) > Math.max(NOISE_BYTES, old.bytes.value * NOISE_SHARE) ? saved : has - had;
  const unpruned = old.prunedTables.filter((name) => !now.prunedTables.includes(name) && prunable.has(name));
  const pruned = now.prunedTables.filter((name) => !old.prunedTables.includes(name) && prunable.has(name));
  const [gains, loses] = [gain > 0 || pruned.length > 0, gain < 0 || unpruned.length > 0];
  const remarks = [
    has !== had && `has ${counted(has, 'colocated join')}, ${has > had ? 'up' : 'down'} from ${had}`,
    unpruned.length > 0 && `reads every bucket of ${unpruned.join(', ')}, where it skipped some`,
    pruned.length > 0 && `skips buckets of ${pruned.join(', ')}, where it read all`,
  ];
  return {
    ...before,
    verdict: gains && loses ? 'mixed' : gains ? 'gains' : loses ? 'loses' : 'same',
    remarks: remarks.filter((remark) => remark !== false),
  };
}

export function costOf(before: Study, changes: Changes): ChangeCost {
  const costs = [...changes].map(([table, layout]) => bytesToChange(before, table, layout));
  const label = labelOf([...changes.keys()].flatMap((table) => before.planner.sizeOf(table).guesses));
  return {
    rewritten: figureOf(
      sumOf(costs, ({ rewritten }) => rewritten),
      label,
    ),
    moved: figureOf(
      sumOf(costs, ({ moved }) => moved),
      label,
    ),
  };
}

/** A key that moves fewer bytes may still be the worse one, if it piles the rows into a few buckets. */
function cautionsOn({ before, after }: TableChange): string[] {
  const { columns } = after.layout;
  const isUnknown = typeof after.histogram === 'string' && after.rows.value > 0 && columns.length > 0;
  return [
    ...after.warnings.filter((warning) => !before.warnings.includes(warning)),
    ...(isUnknown && columns.join() !== before.layout.columns.join()
      ? [`nothing tells how evenly (${columns.join(', ')}) spreads ${after.name}: give its ndv and hot_values, or data`]
      : []),
  ];
}

/** `changes` has tables of `studied`, whose picture is `before`. */
export function compareLayouts(
  studied: Study,
  changes: Changes,
  before: LayoutPicture,
  after: LayoutPicture,
): LayoutComparison {
  const tablesAfter = new Map(after.tables.map((table) => [table.id, table]));
  const pairs = before.tables.map((table): TableChange => ({ before: table, after: tablesAfter.get(table.id)! }));
  const changedIds = new Set([...changes.keys()].map(({ id }) => id));
  // One bucket is read whole under any key.
  const prunable = new Set(
    pairs.flatMap((pair) =>
      Math.min(pair.before.layout.buckets, pair.after.layout.buckets) > 1 ? pair.after.name : [],
    ),
  );
  const layoutChanges = [...changes].map(([table, layout]) => changeOf(studied, table, layout));
  const cautions = [...pairs.flatMap(cautionsOn), ...migrationCautions(layoutChanges)];
  const migration = migrationStatements(studied.workload.schema.catalog, layoutChanges, UNNAMED_DATABASE);
  return {
    ...{ backendsBefore: before.backends, bytesBefore: before.bytes, cautions },
    edgesBefore: before.edges.map(({ id, bytes }) => ({ id, bytes })),
    queries: after.queries.map((query, index) => queryChange(before.queries[index]!, query, prunable)),
    tables: pairs.filter((pair) => changedIds.has(pair.after.id)),
    cost: costOf(studied, changes),
    migrationSql: migrationText({ migration, cautions }),
  };
}
