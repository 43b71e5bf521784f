/**
 * The FE's background work. Each round asks the pure planners what should change, and carries it out: empties the
 * recycle bin, moves buckets, copies and trims replicas, merges rowsets and has the backends' files checked.
 */

import { planPlacement } from '#compiler/cluster/balance';
import { type Copy, dueCopies, forgetHolder, isDue, planTrims, recordCopies } from '#compiler/cluster/repair';
import { conditionsOf } from '#compiler/cluster/view';
import { type BinEntry, binEntries, erase, surplusPartitions } from '#compiler/schema/recycle-bin';
import { ColoError, messageOf } from '#shared/errors';
import type { Logger } from '#shared/process/log';
import type { Catalog } from '../catalog/catalog.ts';
import { planMerges } from '../cluster/compaction.ts';
import { type ConfigValues, timerMs } from '../cluster/config.ts';
import type { Membership } from '../cluster/membership.ts';
import type { PartitionScheduler } from '../cluster/partition-scheduler.ts';
import type { Coordinator } from '../coordinator/coordinator.ts';
import type { Transactions } from '../coordinator/transactions.ts';
import { FileChecker } from './file-checker.ts';
import { mergeRowsets } from './merge-rowsets.ts';

const MAX_COPIES_AT_ONCE = 4;
/** After a change, the next round comes this soon rather than at the regular time. */
const PROMPT_ROUND_MS = 50;
const RETRY_AFTER_MS = 3000;
const RETRY_RARELY_AFTER_MS = 3_600_000;
const SURPLUS_KEPT_MS = 600_000;
const IDLE_BEFORE_MERGE_MS = 1000;

interface Services {
  readonly catalog: Catalog;
  readonly config: ConfigValues;
  readonly membership: Membership;
  readonly coordinator: Coordinator;
  readonly partitionScheduler: PartitionScheduler;
  readonly transactions: Transactions;
  readonly log: Logger;
}

export class Maintenance {
  readonly #services: Services;
  /** By target and rowset. */
  readonly #copies = new Map<string, Copy>();
  readonly #files: FileChecker;
  /** Jobs that have failed lately, and when to try them again. */
  readonly #postponed = new Map<string, number>();
  readonly #mergingTableIds = new Set<number>();
  /** The rest of the latest round's plan. */
  #waitingCopies: Iterator<Copy, undefined> | undefined;
  /** All that placement depended on when it last found nothing to move. */
  #placedUnder = '';
  #isMerging = false;
  #groupIds = '';
  #groupsChangedAtMs = Date.now();
  #promptRound: NodeJS.Timeout | undefined;

  constructor(services: Services) {
    this.#services = services;
    this.#files = new FileChecker(services, (id) => [...this.#copies.values()].some(({ rowset }) => rowset.id === id));
    services.catalog.onCommit(() => this.wake());
    services.membership.onChange = () => this.wake();
    void services.membership.returned.then(() => {
      this.wake();
      this.#scheduleCheck();
    });
  }

  wake(): void {
    this.#promptRound ??= setTimeout(() => this.#round(false), PROMPT_ROUND_MS).unref();
  }

  async checkFiles(backendId: number): Promise<void> {
    await this.#files.check(backendId);
    this.wake();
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
    if (!membership.hasWaitedForBackends || catalog.staleness) return;
    for (const [job, untilMs] of this.#postponed) if (untilMs <= Date.now()) this.#postponed.delete(job);
    try {
      if (isRegular) {
        // First, since it frees space when the journal cannot be written.
        for (const backendId of membership.aliveIds())
          if (this.#files.isDue(backendId)) void this.checkFiles(backendId);
        this.#expire();
        this.#services.partitionScheduler.tick(membership.view());
        this.#place();
      }
      catalog.commit(
        planTrims(membership.view(), (tablet) => coordinator.isAwaitingWrite(tablet)),
        'upkeep',
      );
      this.#waitingCopies = dueCopies(membership.view());
      this.#startCopies();
      void this.#mergeAll();
    } catch (error) {
      log.error(`maintenance failed: ${messageOf(error)}`);
    }
  }

  #place(): void {
    const { catalog, config, membership } = this.#services;
    const view = membership.view();
    const mayBalanceAcross = this.#mayBalanceAcrossGroups();
    const inputs = `${catalog.revision} ${conditionsOf(view)} ${mayBalanceAcross} ${config.disable_colocate_balance_between_groups}`;
    if (inputs === this.#placedUnder) return;
    const moves = planPlacement(view, mayBalanceAcross);
    if (moves.length === 0) this.#placedUnder = inputs;
    catalog.commit(moves, 'upkeep');
  }

  /** It waits for a pause in DDL, as Doris's 20 s check does, unless a backend has just joined. */
  #mayBalanceAcrossGroups(): boolean {
    const groupIds = [...this.#services.catalog.groups.keys()].join();
    if (groupIds !== this.#groupIds) [this.#groupIds, this.#groupsChangedAtMs] = [groupIds, Date.now()];
    return (
      this.#services.membership.joinedAtMs > this.#groupsChangedAtMs ||
      Date.now() - this.#groupsChangedAtMs > this.#services.config.colo_group_balance_delay_second * 1000
    );
  }

  #expire(): void {
    const { catalog, config, transactions } = this.#services;
    transactions.expire();
    const entries = binEntries(catalog);
    const olderThan = (ageMs: number) => (entry: BinEntry) => Date.now() - entry.droppedAtMs >= ageMs;
    const expired = [
      ...entries.filter(olderThan(config.catalog_trash_expire_second * 1000)),
      ...surplusPartitions(entries, config.max_same_name_catalog_trash_num).filter(olderThan(SURPLUS_KEPT_MS)),
    ];
    if (expired.length > 0) catalog.commit(erase(catalog, expired), 'removal');
    const beforeMs = Date.now() - config.streaming_label_keep_max_second * 1000;
    const [oldest] = catalog.labels.values();
    if (oldest && oldest.atMs < beforeMs) catalog.commit([{ op: 'forgetLabels', beforeMs }], 'upkeep');
  }

  #postpone(job: string, error: unknown, delayMs = RETRY_AFTER_MS): void {
    this.#postponed.set(job, Date.now() + delayMs);
    this.#services.log.warn(`${job} failed: ${messageOf(error)}`);
  }

  #startCopies(): void {
    if (this.#services.config.disable_tablet_scheduler) return;
    const view = this.#services.membership.view();
    while (this.#copies.size < MAX_COPIES_AT_ONCE) {
      const copy = this.#waitingCopies?.next().value;
      if (!copy) return;
      const job = `the copy of rowset ${copy.rowset.id} to backend ${copy.to}`;
      // A check under way may be about to delete this very file.
      if (this.#copies.has(job) || this.#postponed.has(job) || this.#files.isChecking(copy.to)) continue;
      if (!isDue(view, copy)) continue;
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
      catalog.commit(recordCopies(catalog, [copy]), 'upkeep');
    } catch (error) {
      if (error instanceof ColoError && error.kind === 'badReplica')
        catalog.commit(
          forgetHolder(catalog, from, ({ id }) => id === rowset.id),
          'upkeep',
        );
      throw error;
    }
  }

  /** One merge at a time, but for those that wait for a DELETE: nothing else waits for them. */
  async #mergeAll(): Promise<void> {
    const { config, coordinator, membership } = this.#services;
    if (this.#isMerging || config.disable_auto_compaction) return;
    this.#isMerging = true;
    for (const merge of planMerges(membership.view())) {
      const tableId = merge.table.id;
      if (merge.isOptional && coordinator.idleMs < IDLE_BEFORE_MERGE_MS) break;
      const job = `the ${merge.isOptional ? 'idle ' : ''}compaction of tablet ${merge.tablet.id}`;
      if (this.#postponed.has(job) || this.#mergingTableIds.has(tableId)) continue;
      const mustWait = coordinator.rewriteLocks.isHeld(tableId);
      this.#mergingTableIds.add(tableId);
      const merging = mergeRowsets(this.#services, merge)
        .catch((error) => {
          const isHarmful = error instanceof ColoError && error.kind === 'endsBackends';
          this.#postpone(job, error, merge.isOptional || isHarmful ? RETRY_RARELY_AFTER_MS : RETRY_AFTER_MS);
        })
        .finally(() => this.#mergingTableIds.delete(tableId));
      if (!mustWait) await merging;
    }
    this.#isMerging = false;
  }
}
