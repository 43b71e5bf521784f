import type { Logger } from '#shared/process/log';
import type { FrontendPorts } from '#shared/process/node';
import type { Catalog } from './catalog/catalog.ts';
import type { ConfigValues } from './cluster/config.ts';
import type { Membership } from './cluster/membership.ts';
import type { Coordinator } from './coordinator/coordinator.ts';
import type { Labels } from './coordinator/labels.ts';
import type { History } from './statements/history.ts';
import type { Session } from './statements/session.ts';

/** The long-lived parts of an FE. */
export interface Services {
  readonly catalog: Catalog;
  readonly config: ConfigValues;
  readonly membership: Membership;
  readonly coordinator: Coordinator;
  readonly labels: Labels;
  readonly history: History;
  readonly log: Logger;
  /** By connection id. */
  readonly sessions: Map<number, Session>;
  nextSessionId: number;
  readonly host: string;
  readonly hasLauncher: boolean;
  ports: FrontendPorts;
}
