/** What the FE and a design process send each other. */
import type { DesignApi } from './protocol.ts';

export interface Task {
  readonly name: keyof DesignApi;
  readonly request: object;
}

export type ToWorker = Task | 'cancel';

export interface FromWorker {
  /** A `DesignEvent`. It is text already, so that the FE has nothing to do with a large result but pass it on. */
  readonly line: string;
  readonly isLast: boolean;
}
