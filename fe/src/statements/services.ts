import type { Logger } from '#shared/process/log';
import type { FrontendPorts } from '#shared/process/node';
import type { Catalog } from '../catalog/catalog.ts';
import type { ConfigValues } from '../cluster/config.ts';
import type { Membership } from '../cluster/membership.ts';
import type { PartitionScheduler } from '../cluster/partition-scheduler.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';
import type { Labels } from '../coordinator/labels.ts';
import type { Transactions } from '../coordinator/transactions.ts';
import type { History } from './history.ts';
import type { Session } from './session.ts';

/** The long-lived parts of an FE. A function names those that it uses, with `Pick`. */
export interface Services {
  readonly catalog: Catalog;
  readonly config: ConfigValues;
  readonly membership: Membership;
  readonly coordinator: Coordinator;
  readonly partitionScheduler: PartitionScheduler;
  readonly labels: Labels;
  readonly transactions: Transactions;
  readonly history: History;
  readonly log: Logger;
  /** By connection id. */
  readonly sessions: Map<number, Session>;
  nextSessionId: number;
  readonly host: string;
  readonly hasLauncher: boolean;
  ports: FrontendPorts;
}

/** What running a query or a write takes. */
export type QueryServices = Pick<
  Services,
  'catalog' | 'coordinator' | 'history' | 'labels' | 'membership' | 'transactions'
>;
