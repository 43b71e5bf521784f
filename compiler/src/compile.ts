/**
 * The compiler's entry point. It needs no process and does no I/O: a schema, statistics and a cluster's shape go in,
 * and a plan comes out. The FE, the design tools and the plan tests all call it.
 *
 * One SELECT passes through `syntax/` (`parseStatements`), `bind/` (`bindQuery`), `logical/` (the profile's rules),
 * `search/` (the profile's search) and `physical/` (`planQuery`), and `explain/` prints what comes out.
 */
import type { PlanNode } from '#shared/plan/nodes';
import { type SessionSettings, writeSettings } from '#shared/values/convert';
import { asMarkingDelete, bindDelete } from './bind/bind-delete.ts';
import { bindInsert } from './bind/bind-insert.ts';
import { bindQuery } from './bind/bind-query.ts';
import { bindRowChange } from './bind/bind-update.ts';
import type { Context, Notes } from './bind/environment.ts';
import type { BoundWrite } from './bind/written-rows.ts';
import type { Columns } from './logical/builders.ts';
import {
  type DistributedPlan,
  planQuery,
  planWrite,
  queryTree,
  type WriteTarget,
  writeTree,
} from './physical/planner.ts';
import { writeSink } from './physical/table-sink.ts';
import type { Group } from './schema/model.ts';
import { COLO_PROFILE } from './search/colo-profile.ts';
import { DORIS_PROFILE } from './search/doris/profile.ts';
import type { PlannerInput, PlannerSettings, Profile } from './search/planning.ts';
import { plannerSettings } from './session/planner-settings.ts';
import { bindingContext, type SessionState, variableOf, withHints } from './session/state.ts';
import { catalogStatistics } from './statistics/recorded.ts';
import type { Statistics } from './statistics/statistics.ts';
import type { Hints, Query, Statement, Write } from './syntax/ast.ts';

export interface ClusterShape {
  /** Those that are alive. */
  readonly backends: number;
  /** Worker threads, over all of them. */
  readonly threads: number;
  /** Why a group is unstable, if it is. Without it, all are stable. */
  readonly instabilityOf?: (group: Group) => string | undefined;
  /** A write leaves out the replicas of dead backends. Without it, all are alive. */
  readonly isAlive?: (backendId: number) => boolean;
}

export interface CompileInput extends SessionState {
  readonly cluster: ClusterShape;
  /** Without them, what the schema records. */
  readonly statistics?: Statistics;
  /** Without it, the one that `colo_planner` names. */
  readonly profile?: Profile;
}

/** A statement that has a plan. */
export type Plannable = Query | Write;

export const isPlannable = (statement: Statement): statement is Plannable =>
  ['query', 'insert', 'delete', 'update', 'deleteUsing', 'merge'].includes(statement.kind);

export interface Hinted {
  readonly statement: Plannable;
  readonly hints?: Hints;
}

/** It depends on the tables' columns and partitions alone, so it can be planned again for other keys or sizes. */
export interface Bound {
  /** The result's rows, or those that are written. */
  readonly logical: PlanNode;
  readonly write?: BoundWrite;
  readonly columns: Columns;
  readonly settings: PlannerSettings;
  readonly notes?: Readonly<Notes>;
  /** By which a write converts its values. */
  readonly conversion?: SessionSettings;
}

export interface Compiled extends Bound {
  readonly plan: DistributedPlan;
}

function bindLimitedQuery(query: Query, context: Context, state: SessionState): PlanNode {
  const names = query.orderBy.length > 0 ? ['sql_select_limit', 'default_order_by_limit'] : ['sql_select_limit'];
  const count = Math.min(...names.map((name) => Number(variableOf(state, name))).filter((limit) => limit >= 0));
  const isLimited = !query.limit && count < Number.MAX_SAFE_INTEGER;
  return bindQuery(isLimited ? { ...query, limit: { count, offset: 0 } } : query, context);
}

function bindWrite(statement: Write, context: Context): BoundWrite {
  if (statement.kind === 'insert') return bindInsert(statement, context);
  if (statement.kind !== 'delete') return bindRowChange(statement, context);
  const marking = asMarkingDelete(statement, context);
  return marking ? bindRowChange(marking, context) : bindDelete(statement, context);
}

export function bindStatement({ statement, hints }: Hinted, session: SessionState): Bound {
  const state = hints ? withHints(session, hints) : session;
  const context = bindingContext(state);
  const write = statement.kind === 'query' ? undefined : bindWrite(statement, context);
  const logical = write?.rows ?? bindLimitedQuery(statement as Query, context, state);
  const { columns, notes } = context.environment;
  const settings = plannerSettings(state, hints?.keepsJoinOrder || notes.followsLeading);
  // Doris marks deleted rows where Colo rewrites their tablets, so it has no such plan to follow.
  return {
    logical,
    write,
    columns,
    notes,
    conversion: { ...writeSettings(context.environment.settings), cutsFractions: write?.isLenient },
    settings: write?.rewrite ? { ...settings, planner: 'colo' } : settings,
  };
}

export function plannerInput(
  { schema, cluster, statistics = catalogStatistics, profile }: CompileInput,
  { columns, settings, notes }: Pick<Bound, 'columns' | 'settings' | 'notes'>,
): PlannerInput {
  return {
    catalog: schema,
    statistics,
    profile: profile ?? (settings.planner === 'doris' ? DORIS_PROFILE : COLO_PROFILE),
    columns,
    fromLists: notes?.fromLists ?? [],
    settings,
    backendCount: Math.max(1, cluster.backends),
    threadCount: Math.max(1, cluster.threads),
    instabilityOf: cluster.instabilityOf ?? (() => undefined),
    isAlive: cluster.isAlive ?? (() => true),
  };
}

/** The schema may lay the table out in another way than the one that the statement was bound in. */
function targetIn({ schema }: CompileInput, write: BoundWrite): Omit<WriteTarget, 'sink'> {
  const table = schema.tables.get(write.table.id)!;
  const partitionIds = new Set(write.partitions.map(({ id }) => id));
  const partitions = table.partitions.filter(({ id }) => partitionIds.has(id));
  return { table, partitions, isRewrite: write.rewrite !== undefined };
}

export function planStatement(bound: Bound, input: CompileInput): DistributedPlan {
  const { logical, write } = bound;
  if (!write) return planQuery(logical, plannerInput(input, bound));
  const target = targetIn(input, write);
  const sink = {
    ...writeSink(input.cluster.isAlive ?? (() => true), { ...write, ...target }),
    settings: bound.conversion,
  };
  return planWrite(logical, plannerInput(input, bound), { ...target, sink });
}

/** The same plan as `planStatement` gives, as a tree alone. It lists no tablets, so it cannot be run. */
export function planTree(bound: Bound, input: CompileInput): PlanNode {
  const { logical, write } = bound;
  const planner = plannerInput(input, bound);
  return write ? writeTree(logical, planner, targetIn(input, write), write.sources).root : queryTree(logical, planner);
}

export function compile(statement: Hinted, input: CompileInput): Compiled {
  const bound = bindStatement(statement, input);
  return { ...bound, plan: planStatement(bound, input) };
}
