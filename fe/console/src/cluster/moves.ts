import { useEffect, useRef, useState } from 'preact/hooks';
import type { BucketState, ReplicaState } from '#fe/console/protocol';

export interface Move {
  readonly bucket: number;
  readonly from: number;
  readonly to: number;
}

/** A small bucket moves faster than the eye, so its arrow stays this long. */
const LINGER_MS = 6000;

const idsWhere = ({ replicas }: BucketState, test: (state: ReplicaState['state']) => boolean): number[] =>
  replicas.flatMap(({ backendId, state }) => (test(state) ? [backendId] : []));

const paired = (bucket: number, sources: readonly number[], targets: readonly number[]): Move[] =>
  targets.slice(0, sources.length).map((to, index) => ({ bucket, from: sources[index]!, to }));

function movesBetween(before: readonly BucketState[], after: readonly BucketState[]): Move[] {
  return after.flatMap((state, bucket) => {
    const [old, now] = [before[bucket] ?? state, state].map((own) => idsWhere(own, (kind) => kind !== 'leaving'));
    return paired(
      bucket,
      old!.filter((id) => !now!.includes(id)),
      now!.filter((id) => !old!.includes(id)),
    );
  });
}

/** The moves that are under way, and those that have just been made. */
export function useMoves(buckets: readonly BucketState[]): Move[] {
  const previous = useRef(buckets);
  const [recent, setRecent] = useState<Move[]>([]);
  useEffect(() => {
    const seen = movesBetween(previous.current, buckets);
    previous.current = buckets;
    if (seen.length === 0) return;
    setRecent((moves) => [...moves, ...seen]);
    setTimeout(() => setRecent((moves) => moves.filter((move) => !seen.includes(move))), LINGER_MS);
  }, [buckets]);
  const underWay = buckets.flatMap((state, bucket) =>
    paired(
      bucket,
      idsWhere(state, (kind) => kind === 'leaving'),
      idsWhere(state, (kind) => kind === 'incomplete'),
    ),
  );
  return [...new Map([...underWay, ...recent].map((move) => [`${move.bucket} ${move.to}`, move])).values()];
}
