// Vitest's global set-up: one cluster for all the files that call `useSharedCluster`.
import { LocalCluster } from '../../dist/client/src/launcher/launcher.js';

export default async function setUp(project) {
  // One file's groups must not make another's move, which would leave them unstable for a moment.
  const config = [['disable_colocate_balance_between_groups', 'true']];
  const cluster = await new LocalCluster({ threads: 2, config, logLevel: 'error' }).start();
  project.provide('sharedEndpoint', cluster.endpoint);
  return () => cluster.stop();
}
