/** What a session's variables and a statement's hints ask of the planner. */
import type { PlannerName } from '#shared/plan/strategies';
import type { DorisSettings } from '../logical/doris/settings.ts';
import type { PlannerSettings } from '../search/planning.ts';
import { isSet, type SessionState, variableOf } from './state.ts';

/** Doris's `exec_mem_limit`. Colo's own default is far lower, as its backends share one machine. */
const DORIS_MEMORY_LIMIT = 100_147_483_648;
/** With `parallel_pipeline_task_num` at 0, Doris takes half of a backend's cores. This supposes 16 of them. */
const USUAL_PARALLELISM = 8;

function dorisSettings(state: SessionState): DorisSettings {
  const number = (name: string): number => Number(variableOf(state, name));
  const memoryLimitBytes = isSet(state, 'exec_mem_limit') ? number('exec_mem_limit') : DORIS_MEMORY_LIMIT;
  return {
    usesDistributePlanner: variableOf(state, 'enable_nereids_distribute_planner') === true,
    usesColumnStatistics: variableOf(state, 'enable_stats') === true,
    parallelism: number('parallel_pipeline_task_num') || USUAL_PARALLELISM,
    testBackends: number('be_number_for_test') > 0 ? number('be_number_for_test') : undefined,
    maxBroadcastRows: number('broadcast_row_count_limit'),
    maxBroadcastBytes: memoryLimitBytes * number('broadcast_hashtable_mem_limit_percentage'),
    broadcastScale: number('broadcast_right_table_scale_factor'),
    maxBushyInputs: number('max_join_number_bushy_tree'),
    maxExploredJoins: number('max_table_count_use_cascades_join_reorder'),
    maxMemoSize: number('memo_max_group_expression_size'),
    maxInlinedUses: variableOf(state, 'enable_cte_materialize') ? number('inline_cte_referenced_threshold') : Infinity,
    distinctStrategy: (['auto', 'sets', 'split'] as const)[number('multi_distinct_strategy')] ?? 'auto',
    maxLeadingGroups: variableOf(state, 'push_topn_to_agg') ? number('topn_opt_limit_threshold') : 0,
    disabledRules: new Set(String(variableOf(state, 'disable_nereids_rules')).split(',')),
  };
}

export function plannerSettings(state: SessionState, keepsJoinOrder = false): PlannerSettings {
  const variable = (name: string) => variableOf(state, name);
  const strategy = variable('colo_join_strategy') as PlannerSettings['forcedStrategy'] | 'auto';
  return {
    planner: variable('colo_planner') as PlannerName,
    doris: dorisSettings(state),
    forcedStrategy: strategy === 'auto' ? undefined : strategy,
    allowsColocate: !variable('disable_colocate_plan'),
    allowsBucketShuffle: variable('enable_bucket_shuffle_join') === true,
    keepsJoinOrder: keepsJoinOrder || variable('disable_join_reorder') === true,
    prunesEmptyPartitions: !variable('disable_empty_partition_prune'),
    runtimeFilters: String(variable('runtime_filter_mode')).toLowerCase() as PlannerSettings['runtimeFilters'],
    memoryLimitBytes: Number(variable('exec_mem_limit')),
  };
}
