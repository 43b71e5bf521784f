/**
 * How long copies take. Each backend sends and receives at the copy rate, both at once, and is never idle while it has
 * work. A bucket is many tablets, so it is read evenly from the live backends that have it.
 */
import { getOrCreate, sumOf } from '#shared/collections';
import type { Movement } from './simulated-cluster.ts';

/** Bytes by backend id. */
type Volumes = Map<number, number>;

export interface Traffic {
  readonly sent: ReadonlyMap<number, number>;
  readonly received: ReadonlyMap<number, number>;
}

export const bytesMovedBy = ({ standIn, copies }: Movement): number => copies.length * standIn.bucketBytes;

/** Whether the movement is a sample of what its partitions do, each of which has backends of its own. */
export const isSampled = ({ standIn }: Pick<Movement, 'standIn'>): boolean =>
  !standIn.group && standIn.partitionCount > 1;

export function trafficOf(movements: readonly Movement[]): Traffic {
  const sent: Volumes = new Map();
  const received: Volumes = new Map();
  const add = (volumes: Volumes, id: number, bytes: number): void =>
    void volumes.set(id, getOrCreate(volumes, id, () => 0) + bytes);
  // A sampled copy stands for many that go to various backends, so its own size would make one look too busy.
  const sampled = movements.filter(isSampled);
  const meanBytes = sumOf(sampled, bytesMovedBy) / sumOf(sampled, ({ copies }) => copies.length);
  for (const movement of movements) {
    const bytes = isSampled(movement) ? meanBytes : movement.standIn.bucketBytes;
    for (const { sources, to } of movement.copies) {
      add(received, to, bytes);
      for (const id of sources) add(sent, id, bytes / sources.length);
    }
  }
  return { sent, received };
}

/** Until the backends that `own` uses have done all of `traffic`, which includes it. */
export function secondsFor(own: Traffic, traffic: Traffic, copyMbps: number): number {
  let mostBytes = 0;
  for (const direction of ['sent', 'received'] as const)
    for (const id of own[direction].keys()) mostBytes = Math.max(mostBytes, traffic[direction].get(id)!);
  return (mostBytes * 8) / (copyMbps * 1e6);
}
