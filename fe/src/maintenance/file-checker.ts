/** Asks each backend what files it has, and carries out what `planFiles` makes of the answer. */

import { adoptFiles, forgetHolder, isInUse } from '#compiler/cluster/repair';
import type { Rowset } from '#compiler/schema/model';
import { put } from '#compiler/schema/state';
import { sumOf } from '#shared/collections';
import { messageOf } from '#shared/errors';
import type { Logger } from '#shared/process/log';
import type { Catalog } from '../catalog/catalog.ts';
import { lackingIds, listedRowsets, planFiles, type Sighting } from '../cluster/file-plan.ts';
import type { BackendSocket, Membership } from '../cluster/membership.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';

const IDLE_CHECK_MS = 5000;
/**
 * A check compares every rowset of the catalog with every file of a backend, so the pause after it grows with both and
 * with the number of backends. In `npm run bench -- catalog` this keeps all checks together near 1% of a core.
 */
const PAUSE_MS_PER_ENTRY = 0.2;

interface Findings {
  /** They hold only for as long as this connection does. */
  readonly socket: BackendSocket;
  readonly checksums: ReadonlyMap<string, number | undefined>;
  readonly lackingIds: Set<string>;
}

interface Dependencies {
  readonly catalog: Catalog;
  readonly coordinator: Coordinator;
  readonly membership: Membership;
  readonly log: Logger;
}

export class FileChecker {
  readonly #dependencies: Dependencies;
  readonly #isBeingCopied: (rowsetId: string) => boolean;
  readonly #rowsetIdsAtStart: ReadonlySet<string>;
  readonly #running = new Map<number, Promise<void>>();
  /** The state of the cluster at a backend's last check that left nothing to do. */
  readonly #settled = new Map<number, { readonly atMs: number; readonly stamp: string }>();
  readonly #pausedUntilMs = new Map<number, number>();
  readonly #findings = new Map<number, Findings>();

  constructor(dependencies: Dependencies, isBeingCopied: (rowsetId: string) => boolean) {
    this.#dependencies = dependencies;
    this.#isBeingCopied = isBeingCopied;
    this.#rowsetIdsAtStart = new Set(listedRowsets(dependencies.catalog).map(({ id }) => id));
  }

  isChecking(backendId: number): boolean {
    return this.#running.has(backendId);
  }

  isDue(backendId: number): boolean {
    const last = this.#settled.get(backendId);
    const isFresh = last?.stamp === this.#stamp(backendId) && Date.now() - last.atMs < IDLE_CHECK_MS;
    return !isFresh && !this.isChecking(backendId) && Date.now() >= (this.#pausedUntilMs.get(backendId) ?? 0);
  }

  /** Never rejects: a failure is logged, and a later check starts afresh. */
  async check(backendId: number): Promise<void> {
    while (this.#running.has(backendId)) await this.#running.get(backendId);
    this.#settled.set(backendId, { stamp: this.#stamp(backendId), atMs: Date.now() });
    const checking = this.#reconcile(backendId)
      .catch((error) => this.#dependencies.log.warn({ backendId }, `the check of files failed: ${messageOf(error)}`))
      .finally(() => this.#running.delete(backendId));
    this.#running.set(backendId, checking);
    await checking;
  }

  #stamp(backendId: number): string {
    const { catalog, coordinator, membership } = this.#dependencies;
    return `${catalog.revision} ${coordinator.endedQueries} ${membership.status(backendId)!.registration.startedAtMs}`;
  }

  #sighting(backendId: number, { id, checksum }: Rowset): Sighting {
    const findings = this.#findings.get(backendId);
    if (!findings || findings.socket.isClosed) return 'unknown';
    if (findings.lackingIds.has(id)) return 'lacking';
    return findings.checksums.get(id) === checksum ? 'good' : 'unknown';
  }

  /**
   * No other catalog can list a rowset that this process wrote. An older one may still count in a newer catalog than
   * this, until every backend has come back and none knows of one.
   */
  #isRetired(rowsetId: string): boolean {
    const { coordinator, membership } = this.#dependencies;
    return coordinator.hasWritten(rowsetId) || (this.#rowsetIdsAtStart.has(rowsetId) && membership.haveAllReturned);
  }

  async #reconcile(backendId: number): Promise<void> {
    const { catalog, coordinator, membership, log } = this.#dependencies;
    const status = membership.status(backendId)!;
    const { socket } = status;
    const isDrained = (): boolean =>
      catalog.backends.get(backendId)!.state === 'decommissioning' &&
      !isInUse(catalog, backendId) &&
      !coordinator.isBusy(backendId);
    const wasDrained = isDrained();
    const rowsets = listedRowsets(catalog);
    const expectedIds = new Set(rowsets.flatMap(({ id, holders }) => (holders.includes(backendId) ? id : [])));

    const inventory = await socket.call('listRowsets', undefined);
    const entryCount = rowsets.length + inventory.files.length + inventory.trash.length;
    this.#pausedUntilMs.set(backendId, Date.now() + entryCount * membership.aliveIds().length * PAUSE_MS_PER_ENTRY);
    status.trashBytes = sumOf(inventory.trash, ({ bytes }) => bytes);
    const lacking = lackingIds(membership.view(), inventory, expectedIds);
    const checksums = new Map(inventory.files.map(({ rowsetId, checksum }) => [rowsetId, checksum]));
    this.#findings.set(backendId, { socket, checksums, lackingIds: lacking });
    const { wanted, isUndecided, ...removals } = planFiles(membership.view(), backendId, inventory, {
      isInUse: (rowsetId) => coordinator.isUsing(rowsetId) || this.#isBeingCopied(rowsetId),
      isRetired: (rowsetId) => this.#isRetired(rowsetId),
      sighting: (id, rowset) => this.#sighting(id, rowset),
    });

    const { deleted, trashed, purged } = removals;
    const hasRemovals = deleted.length + trashed.length + purged.length > 0;
    if (isUndecided || hasRemovals) this.#settled.delete(backendId);
    // Until the others have had their say, this catalog may yet turn out to be an old one.
    if (hasRemovals && membership.hasWaitedForBackends) {
      if (trashed.length > 0) log.info({ backendId, count: trashed.length }, 'moving unknown files to the trash');
      await socket.call('removeRowsets', removals).catch((error) => log.warn({ backendId }, messageOf(error)));
    }

    if (wanted.length > 0) {
      const recoveredIds = new Set(await socket.call('recoverRowsets', wanted));
      for (const id of recoveredIds) lacking.delete(id);
      const isLacking = (id: number, rowset: Rowset): boolean => this.#sighting(id, rowset) === 'lacking';
      catalog.commit(adoptFiles(catalog, backendId, recoveredIds, isLacking), 'upkeep');
    }
    if (lacking.size > 0)
      catalog.commit(
        forgetHolder(catalog, backendId, ({ id }) => lacking.has(id)),
        'upkeep',
      );

    if (wasDrained && isDrained() && inventory.files.length === 0) {
      catalog.commit([put({ ...catalog.backends.get(backendId)!, state: 'dropped' })], 'upkeep');
      socket.close('it has been decommissioned');
    }
  }
}
