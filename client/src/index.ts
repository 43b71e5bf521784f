/** The library, for users' own test suites. Everything here is a promise to them; nothing else is exported. */
import type { Cluster, ClusterOptions } from './library/api.ts';
import { start } from './library/cluster.ts';

export type { Counters } from './connection/counters.ts';
export type * from './library/api.ts';

/** Starts an FE and its BEs as separate processes, on free loopback ports and in a temporary folder. */
export function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  return start(options);
}
