/** What the rules for tables may look at on a running cluster. */
import { availableBackends, type ClusterView } from '#compiler/cluster/view';
import type { DdlContext } from '#compiler/schema/ddl-context';
import { refuseGap } from '#compiler/syntax/gaps';
import type { ConfigValues } from './config.ts';

export function clusterDdlContext(view: ClusterView<ConfigValues>, warn: DdlContext['warn'] = () => {}): DdlContext {
  return {
    state: view.state,
    availableIds: availableBackends(view),
    isRunning: true,
    nowMs: view.nowMs,
    ruleTimeMs: view.nowMs + view.config.colo_partition_clock_ahead_second * 1000,
    maxDynamicPartitions: view.config.max_dynamic_partition_num,
    warn,
    onGap: refuseGap,
  };
}
