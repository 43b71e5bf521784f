/**
 * The FE's background work. Each round asks the pure planners what should change, and carries it out: empties the
 * recycle bin, moves buckets, copies and trims replicas, merges rowsets and collects files that nothing refers to.
 */
import { ColoError, messageOf } from '#shared/errors';
import { tabletPlaces } from '../catalog/model.ts';
import { binEntries, erase } from '../catalog/recycle-bin.ts';
import { put } from '../catalog/state.ts';
import { mergeRowsets } from '../coordinator/rewrites.ts';
import type { Services } from '../services.ts';
import { planPlacement } from './balance.ts';
import { planMerges } from './compaction.ts';
import { timerMs } from './config.ts';
import { type Copy, forgetHolder, isInUse, planCopies, planTrims, recordCopy } from './repair.ts';

const MAX_COPIES_AT_ONCE = 4;
/** After a change, the next round comes this soon rather than at the regular time. */
const PROMPT_ROUND_MS = 50;
const RETRY_AFTER_MS = 3000;
const RETRY_OPTIONAL_AFTER_MS = 3_600_000;
const IDLE_COLLECTION_MS = 5000;
const IDLE_BEFORE_MERGE_MS = 1000;
/** Balancing across groups waits for a pause in DDL, as Doris's 20 s check does, unless a backend has just joined. */
const QUIET_GROUPS_MS = 20_000;

export class Maintenance {
  readonly #services: Services;
  /** By target and rowset. */
  readonly #copies = new Map<string, Copy>();
  readonly #collecting = new Set<number>();
  readonly #collected = new Map<number, { readonly atMs: number; readonly stamp: string }>();
  /** Jobs that have failed lately, and when to try them again. */
  readonly #postponed = new Map<string, number>();
  #isMerging = false;
  #groupIds = '';
  #groupsChangedAtMs = Date.now();
  #promptRound: NodeJS.Timeout | undefined;

  constructor(services: Services) {
    this.#services = services;
    services.catalog.onCommit = () => this.wake();
    services.membership.onChange = () => this.wake();
    void services.membership.returned.then(() => this.#scheduleCheck());
  }

  wake(): void {
    this.#promptRound ??= setTimeout(() => this.#round(false), PROMPT_ROUND_MS).unref();
  }

  #scheduleCheck(): void {
    const check = (): void => {
      this.#round(true);
      this.#scheduleCheck();
    };
    setTimeout(check, timerMs(this.#services.config.tablet_checker_interval_ms)).unref();
  }

  #round(isRegular: boolean): void {
    const { catalog, membership, coordinator, log } = this.#services;
    clearTimeout(this.#promptRound);
    this.#promptRound = undefined;
    for (const [job, untilMs] of this.#postponed) if (untilMs <= Date.now()) this.#postponed.delete(job);
    try {
      if (isRegular) {
        this.#expire();
        catalog.commit(planPlacement(membership.view(), this.#mayBalanceAcrossGroups()));
        for (const backendId of membership.aliveIds()) this.#collect(backendId);
      }
      catalog.commit(planTrims(membership.view(), (tablet) => coordinator.isAwaitingWrite(tablet)));
      this.#startCopies();
      void this.#merge();
    } catch (error) {
      log.error(`maintenance failed: ${messageOf(error)}`);
    }
  }

  #mayBalanceAcrossGroups(): boolean {
    const groupIds = [...this.#services.catalog.groups.keys()].join();
    if (groupIds !== this.#groupIds) [this.#groupIds, this.#groupsChangedAtMs] = [groupIds, Date.now()];
    return (
      this.#services.membership.joinedAtMs > this.#groupsChangedAtMs ||
      Date.now() - this.#groupsChangedAtMs > QUIET_GROUPS_MS
    );
  }

  #expire(): void {
    const { catalog, config } = this.#services;
    const expired = binEntries(catalog).filter(
      (entry) => Date.now() - entry.droppedAtMs >= config.catalog_trash_expire_second * 1000,
    );
    if (expired.length > 0) catalog.commit(erase(catalog, expired));
    const beforeMs = Date.now() - config.streaming_label_keep_max_second * 1000;
    const [oldest] = catalog.labels.values();
    if (oldest && oldest.atMs < beforeMs) catalog.commit([{ op: 'forgetLabels', beforeMs }]);
  }

  #postpone(job: string, error: unknown, delayMs = RETRY_AFTER_MS): void {
    this.#postponed.set(job, Date.now() + delayMs);
    this.#services.log.warn(`${job} failed: ${messageOf(error)}`);
  }

  #startCopies(): void {
    for (const copy of planCopies(this.#services.membership.view())) {
      if (this.#copies.size >= MAX_COPIES_AT_ONCE) return;
      const job = `the copy of rowset ${copy.rowset.id} to backend ${copy.to}`;
      // A collection under way may be about to delete this very file.
      if (this.#copies.has(job) || this.#postponed.has(job) || this.#collecting.has(copy.to)) continue;
      this.#copies.set(job, copy);
      this.#copy(copy)
        .catch((error) => this.#postpone(job, error))
        .finally(() => {
          this.#copies.delete(job);
          this.#startCopies();
        });
    }
  }

  async #copy(copy: Copy): Promise<void> {
    const { catalog, membership } = this.#services;
    const { tabletId, rowset, from, to } = copy;
    try {
      const bytes = await membership
        .socket(to)
        .call('copyRowset', { tabletId, rowset, sourceId: from, source: catalog.backends.get(from)! });
      membership.status(to)!.copiedBytes += bytes;
      catalog.commit(recordCopy(catalog, copy));
    } catch (error) {
      if (error instanceof ColoError && error.kind === 'badReplica')
        catalog.commit(forgetHolder(catalog, from, ({ id }) => id === rowset.id));
      throw error;
    }
  }

  async #merge(): Promise<void> {
    if (this.#isMerging || this.#services.config.disable_auto_compaction) return;
    this.#isMerging = true;
    for (const merge of planMerges(this.#services.membership.view())) {
      if (merge.isOptional && this.#services.coordinator.idleMs < IDLE_BEFORE_MERGE_MS) break;
      const job = `the ${merge.isOptional ? 'idle ' : ''}compaction of tablet ${merge.tablet.id}`;
      const delayMs = merge.isOptional ? RETRY_OPTIONAL_AFTER_MS : RETRY_AFTER_MS;
      if (!this.#postponed.has(job))
        await mergeRowsets(this.#services, merge).catch((error) => this.#postpone(job, error, delayMs));
    }
    this.#isMerging = false;
  }

  /** The checksum of each rowset that the catalog has on a backend. */
  #heldBy(backendId: number): Map<string, number> {
    const tablets = [...this.#services.catalog.tables.values()].flatMap((table) =>
      tabletPlaces(table).map((place) => place.tablet),
    );
    const rowsets = tablets.flatMap((tablet) => tablet.rowsets.filter(({ holders }) => holders.includes(backendId)));
    return new Map(rowsets.map(({ id, checksum }) => [id, checksum]));
  }

  #collect(backendId: number): void {
    const { catalog, coordinator, membership, log } = this.#services;
    const stamp = `${catalog.revision} ${coordinator.endedQueries} ${membership.status(backendId)!.registration.startedAtMs}`;
    const last = this.#collected.get(backendId);
    if (this.#collecting.has(backendId) || (last?.stamp === stamp && Date.now() - last.atMs < IDLE_COLLECTION_MS))
      return;
    this.#collecting.add(backendId);
    this.#collected.set(backendId, { stamp, atMs: Date.now() });
    this.#reconcile(backendId)
      .catch((error) => log.warn(`the check of backend ${backendId}'s files failed: ${messageOf(error)}`))
      .finally(() => {
        this.#collecting.delete(backendId);
        this.wake();
      });
  }

  /** Compares a backend's files with the catalog: deletes the unknown ones and repairs the missing and damaged ones. */
  async #reconcile(backendId: number): Promise<void> {
    const { catalog, coordinator, membership } = this.#services;
    const socket = membership.socket(backendId);
    const isDrained = (): boolean =>
      catalog.backends.get(backendId)!.state === 'decommissioning' &&
      !isInUse(catalog, backendId) &&
      !coordinator.isBusy(backendId);
    const wasDrained = isDrained();
    // Only a file that was recorded before the listing began can be called missing.
    const missing = this.#heldBy(backendId);
    const files = await socket.call('listRowsets', undefined);
    for (const { rowsetId, checksum } of files)
      if (checksum === undefined || checksum === missing.get(rowsetId)) missing.delete(rowsetId);
    if (missing.size > 0) catalog.commit(forgetHolder(catalog, backendId, ({ id }) => missing.has(id)));

    const kept = new Set(this.#heldBy(backendId).keys());
    for (const { rowset } of this.#copies.values()) kept.add(rowset.id);
    const garbage = files.filter(({ rowsetId }) => !kept.has(rowsetId) && !coordinator.isUsing(rowsetId));
    if (garbage.length > 0) await socket.call('removeRowsets', garbage);

    if (wasDrained && isDrained() && garbage.length === files.length) {
      catalog.commit([put({ ...catalog.backends.get(backendId)!, state: 'dropped' })]);
      socket.close('it has been decommissioned');
    }
  }
}
