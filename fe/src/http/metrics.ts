import { split } from '#shared/collections';
import type { Metric } from '#shared/process/metrics';
import type { Services } from '../statements/services.ts';

const by = (label: string, values: Readonly<Record<string, number>>): Metric['value'] =>
  Object.entries(values).map(([key, value]) => [{ [label]: key }, value]);

export function frontendMetrics({ catalog, coordinator, history, membership, sessions }: Services): Metric[] {
  const { succeeded, failed, timeMs } = history.totals;
  const alive = membership.aliveIds().length;
  const [stable, unstable] = split([...catalog.groups.values()], (group) => membership.health(group).isStable);
  return [
    { name: 'colo_queries_total', help: 'SELECTs and INSERTs', value: by('outcome', { succeeded, failed }) },
    { name: 'colo_query_seconds_total', help: 'Wall time of the queries that succeeded', value: timeMs / 1000 },
    {
      name: 'colo_joins_total',
      help: 'Joins in the queries that succeeded',
      value: by('strategy', history.joinCounts),
    },
    { name: 'colo_queued_queries', help: 'Queries that wait their turn', value: coordinator.admission.waitingCount },
    { name: 'colo_connections', help: 'Open SQL sessions', value: sessions.size },
    {
      name: 'colo_backends',
      help: 'Backends of the cluster',
      value: by('state', { alive, dead: catalog.knownBackends().length - alive }),
    },
    {
      name: 'colo_groups',
      help: 'Colocation groups',
      value: by('state', { stable: stable.length, unstable: unstable.length }),
    },
  ];
}
