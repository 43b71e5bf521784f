/** The FE's settings. Names without `colo_` are Doris's; the timers' defaults are shorter than there. */
import { refused } from '#shared/errors';

interface Setting<T> {
  readonly initial: T;
  readonly comment: string;
  readonly least?: number;
}

const number = (initial: number, comment: string, least = 0): Setting<number> => ({ initial, comment, least });
const flag = (initial: boolean, comment: string): Setting<boolean> => ({ initial, comment });

export const SETTINGS = {
  catalog_trash_expire_second: number(
    86_400,
    'How long a dropped database, table or partition stays in the recycle bin',
  ),
  colocate_group_relocate_delay_second: number(60, 'How long a dead backend keeps its buckets'),
  disable_colocate_balance: flag(false, "Stops both relocation and balancing of groups' buckets"),
  disable_colocate_balance_between_groups: flag(false, 'Stops evening out bucket counts across groups'),
  disable_tablet_scheduler: flag(false, 'Stops copying replicas to the backends that lack them'),
  disable_auto_compaction: flag(false, 'Stops merging rowsets'),
  dynamic_partition_check_interval_seconds: number(600, 'How often dynamic and retained partitions are checked', 0.05),
  dynamic_partition_enable: flag(true, 'Whether those checks are made'),
  max_auto_partition_num: number(2000, 'The most partitions that writes may bring a table to', 1),
  max_dynamic_partition_num: number(500, 'The most dynamic partitions that a statement may ask for', 1),
  max_same_name_catalog_trash_num: number(3, 'How many partitions of one name the recycle bin keeps after ten minutes'),
  heartbeat_interval_second: number(1, 'How often a backend reports', 0.05),
  max_backend_heartbeat_failure_tolerance_count: number(
    5,
    'Missed heartbeats until a connected backend counts as dead',
    2,
  ),
  qe_max_connection: number(1024, 'The most MySQL connections at once', 1),
  streaming_label_keep_max_second: number(3 * 86_400, 'How long the label of a finished load is remembered'),
  streaming_load_max_mb: number(102_400, 'The most data in one Stream Load, once decompressed', 1),
  tablet_checker_interval_ms: number(1000, 'How often placement, replicas and rowsets are checked', 10),
  trash_file_expire_time_sec: number(
    86_400,
    "How long a file that the catalog does not know stays in a backend's trash",
  ),
  colo_accept_older_catalog: flag(
    false,
    'Lets the FE run on an older copy of its catalog than the backends know, without the changes since',
  ),
  colo_group_balance_delay_second: number(20, 'How long balancing across groups waits after one is created or removed'),
  colo_partition_clock_ahead_second: number(0, 'How far the clock of dynamic and retained partitions runs ahead'),
  colo_stream_load_redirect: flag(
    true,
    'Whether Stream Load redirects to a backend; if not, the FE passes the body on',
  ),
  colo_link_mbps: number(0, 'Paces all that each backend sends, in megabits a second; 0 for no limit'),
  colo_link_latency_ms: number(0, 'Delays all that each backend sends'),
  colo_max_running_queries: number(8, 'The most SELECTs and INSERTs that run at once; others wait their turn', 1),
  colo_max_queued_queries: number(512, 'The most that wait; one more is refused'),
  colo_queue_timeout_ms: number(300_000, 'How long one may wait before it is refused'),
} as const;

export type ConfigValues = { [Key in keyof typeof SETTINGS]: (typeof SETTINGS)[Key]['initial'] };

export function defaultConfig(): ConfigValues {
  return Object.fromEntries(Object.entries(SETTINGS).map(([key, setting]) => [key, setting.initial])) as ConfigValues;
}

export function setConfig(config: ConfigValues, key: string, text: string): void {
  if (!Object.hasOwn(SETTINGS, key))
    throw refused(`Config '${key}' does not exist; SHOW FRONTEND CONFIG lists those that do`);
  const { initial, least = 0 }: Setting<number | boolean> = SETTINGS[key as keyof ConfigValues];
  const isFlag = typeof initial === 'boolean';
  if (isFlag ? !/^(true|false)$/i.test(text) : !/^\d+(\.\d+)?$/.test(text) || Number(text) < least) {
    throw refused(
      `Config '${key}' must be ${isFlag ? 'true or false' : `a number of at least ${least}`}, not '${text}'`,
    );
  }
  Object.assign(config, { [key]: isFlag ? text.toLowerCase() === 'true' : Number(text) });
}

/** A delay that a timer can hold. */
export const timerMs = (ms: number): number => Math.min(ms, 2 ** 31 - 1);
