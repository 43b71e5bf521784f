/** The bucket map of a table in no group. It is fetched only while it is shown, since a catalog may have thousands. */
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { BackendState, TableMap } from '#fe/console/protocol';
import { call } from '../common/api.ts';
import { useIsOffline } from '../common/live.ts';
import { Choice } from '../common/parts.tsx';
import { BucketMap } from './bucket-map.tsx';

const REFRESH_MS = 1000;

export function TableBuckets({ tableId, backends }: { tableId: number; backends: readonly BackendState[] }): VNode {
  const [map, setMap] = useState<TableMap>();
  const [picked, setPicked] = useState<number>();
  const isOffline = useIsOffline();
  useEffect(() => {
    const stopped = new AbortController();
    const refresh = async (): Promise<void> => {
      if (isOffline || stopped.signal.aborted) return;
      // The live state says so if the FE or the table has gone.
      await call('tableMap', { tableId, partitionId: picked }, stopped.signal).then(setMap, () => {});
      setTimeout(refresh, REFRESH_MS);
    };
    void refresh();
    return () => stopped.abort();
  }, [tableId, picked, isOffline]);

  if (!map) return <p class="muted">Its buckets are not known yet.</p>;
  if (map.partitionId === undefined) return <p class="muted">It has no partition, and so no buckets.</p>;
  return (
    <>
      {map.partitions.length > 1 && (
        <Choice
          label="Partition"
          value={map.partitionId}
          options={map.partitions.map(({ id, name }) => [id, name])}
          onChange={setPicked}
        />
      )}
      <BucketMap key={map.partitionId} buckets={map.buckets} backends={backends} />
    </>
  );
}
