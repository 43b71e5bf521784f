/** Counts the bucket replicas of each backend, recounting only the partitions and groups that changed since it was last asked. */
import { getOrCreate } from '#shared/collections';
import type { Entity, Group, Partition } from './model.ts';

export function countReplicas(sequence: Group['sequence']): Map<number, number> {
  const counts = new Map<number, number>();
  for (const backendIds of sequence) for (const id of backendIds) counts.set(id, (counts.get(id) ?? 0) + 1);
  return counts;
}

const countsByPartition = new WeakMap<Partition['tablets'], ReadonlyMap<number, number>>();

function countReplicasOf(entity: Entity | undefined): Map<number, number> {
  if (entity?.kind === 'group') return countReplicas(entity.sequence);
  const counts = new Map<number, number>();
  if (entity?.kind !== 'table' || entity.groupId !== undefined) return counts;
  for (const { tablets } of entity.partitions) {
    const own = getOrCreate(countsByPartition, tablets, () => countReplicas(tablets.map((one) => one.backendIds)));
    for (const [id, count] of own) counts.set(id, (counts.get(id) ?? 0) + count);
  }
  return counts;
}

export class BucketLoads {
  readonly #totals = new Map<number, number>();
  /** What each entity adds to the totals, by its id. */
  readonly #shares = new Map<number, ReadonlyMap<number, number>>();
  readonly #changed = new Map<number, Entity | undefined>();

  /** `entity` is undefined for one that was removed. */
  replace(id: number, entity: Entity | undefined): void {
    this.#changed.set(id, entity);
  }

  current(): ReadonlyMap<number, number> {
    for (const [id, entity] of this.#changed) {
      const share = countReplicasOf(entity);
      this.#add(this.#shares.get(id) ?? new Map(), -1);
      this.#add(share, 1);
      if (share.size > 0) this.#shares.set(id, share);
      else this.#shares.delete(id);
    }
    this.#changed.clear();
    return this.#totals;
  }

  #add(share: ReadonlyMap<number, number>, sign: 1 | -1): void {
    for (const [id, count] of share) this.#totals.set(id, (this.#totals.get(id) ?? 0) + sign * count);
  }
}
