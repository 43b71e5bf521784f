import type { CatalogState } from '../schema/state.ts';

/** The FE's settings that bear on where buckets belong. */
export interface PlacementConfig {
  readonly colocate_group_relocate_delay_second: number;
  readonly disable_colocate_balance: boolean;
  readonly disable_colocate_balance_between_groups: boolean;
}

/** All that repair and balance may know. They read it and return what to do; they have no clock and no sockets. */
export interface ClusterView<Config extends PlacementConfig = PlacementConfig> {
  readonly state: CatalogState;
  readonly config: Config;
  readonly nowMs: number;
  /** Undefined for a backend that is alive. */
  deadSinceMs(backendId: number): number | undefined;
}

export const isAlive = (view: ClusterView, backendId: number): boolean => view.deadSinceMs(backendId) === undefined;

/** The backends that may be given buckets. */
export function availableBackends(view: ClusterView): number[] {
  return [...view.state.backends.values()]
    .filter(({ id, state }) => state === 'active' && isAlive(view, id))
    .map(({ id }) => id);
}

/** Why a backend's buckets must move elsewhere, or undefined if it may keep them. */
export function evictionCause(view: ClusterView, backendId: number): string | undefined {
  const { state } = view.state.backends.get(backendId)!;
  if (state !== 'active') return state === 'dropped' ? 'was dropped' : 'is being decommissioned';
  const deadSinceMs = view.deadSinceMs(backendId);
  const isOverdue =
    deadSinceMs !== undefined && view.nowMs - deadSinceMs >= view.config.colocate_group_relocate_delay_second * 1000;
  return isOverdue ? 'is dead' : undefined;
}

/** Differs between any two views of a catalog in which repair or balance could judge one tablet differently. */
export function conditionsOf(view: ClusterView): string {
  const { state, config } = view;
  let stamp = `${config.colocate_group_relocate_delay_second} ${config.disable_colocate_balance}`;
  for (const { id, state: use } of state.backends.values()) {
    const isUp = isAlive(view, id);
    stamp += isUp && use === 'active' ? ` ${id}` : ` ${id} ${isUp} ${evictionCause(view, id)}`;
  }
  return stamp;
}
