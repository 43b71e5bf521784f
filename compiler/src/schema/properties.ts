/** Table properties: the few that Colo acts on, those that only tune Doris's storage, and the rest, refused. */
import { refused, unsupported } from '#shared/errors';
import type { Properties } from '../syntax/ast.ts';

export const DEFAULT_REPLICA_COUNT = 3;
export const WITHOUT_KEYS = 'enable_duplicate_without_keys_by_default';

/** No answer depends on these. */
const STORAGE_TUNING = new Set(
  `bloom_filter_columns bloom_filter_fpp compaction_policy compression deprecated_variant_enable_flatten_nested
  disable_auto_compaction disable_storage_row_cache enable_mow_light_delete
  enable_single_replica_compaction enable_unique_key_merge_on_write enable_unique_key_skip_bitmap_column
  estimate_partition_size file_cache_ttl_seconds group_commit_data_bytes group_commit_interval_ms group_commit_mode
  in_memory inverted_index_storage_format is_being_synced light_schema_change persistent row_store_columns
  row_store_page_size skip_write_index_on_load storage_cooldown_time storage_dict_page_size storage_format
  storage_medium storage_page_size storage_policy storage_vault_id storage_vault_name store_row_column
  variant_enable_flatten_nested auto_analyze_policy vertical_compaction_num_columns_per_group
  data_base_time_ms schema_version short_key tablet_type version_info`.split(/\s+/),
);
const STORAGE_TUNING_PREFIXES = ['binlog.', 'time_series_compaction_', 'data_sort.'];
/** Each with the one value that asks for nothing. */
const INERT_VALUES: ReadonlyMap<string, string> = new Map([
  ['_auto_bucket', 'false'],
  ['mutable', 'true'],
  ['storage_type', 'column'],
]);

export interface TableProperties {
  readonly replicaCount?: number;
  /** Empty for no group. */
  readonly groupName?: string;
  /** To be stored and shown again. */
  readonly kept: Map<string, string>;
  /** The keys among those kept that have no effect. */
  readonly inert: readonly string[];
}

export function readReplicaCount(properties: Properties): number | undefined {
  const [number, allocation] = ['replication_num', 'replication_allocation'].map(
    (key) => properties.get(key) ?? properties.get(`default.${key}`),
  );
  if (number !== undefined && allocation !== undefined)
    throw refused('Give replication_num or replication_allocation, not both');
  let text = number;
  if (allocation !== undefined) {
    const [, tag, count] = /^\s*tag\.location\.(\w+)\s*:\s*(\d+)\s*$/.exec(allocation) ?? [];
    if (tag !== 'default')
      throw unsupported(
        `the replication_allocation "${allocation}": every backend has the tag default, so write "tag.location.default: N"`,
      );
    text = count;
  }
  if (text !== undefined && !(/^\d+$/.test(text.trim()) && Number(text) >= 1))
    throw refused(`The replica count must be a whole number of at least 1, not "${text}"`);
  return text === undefined ? undefined : Number(text);
}

export function readTableProperties(properties: Properties): TableProperties {
  const kept = new Map<string, string>();
  const inert: string[] = [];
  // Doris takes dynamic partitioning to be on once any of its properties is given.
  const isDynamicOff = properties.get('dynamic_partition.enable')?.toLowerCase() === 'false';
  for (const [key, value] of properties) {
    if (key === 'colocate_with' || /^(default\.)?replication_(num|allocation)$/.test(key)) continue;
    kept.set(key, value);
    if (key === 'min_load_replica_num') {
      if (!/^(-1|[1-9]\d*)$/.test(value))
        throw refused(`min_load_replica_num must be -1 or a positive whole number, not "${value}"`);
    } else if (key === WITHOUT_KEYS) {
      // The table's schema acts on it.
    } else if (STORAGE_TUNING.has(key) || STORAGE_TUNING_PREFIXES.some((prefix) => key.startsWith(prefix))) {
      inert.push(key);
    } else if (INERT_VALUES.has(key)) {
      if (value.toLowerCase() !== INERT_VALUES.get(key)) throw unsupported(`the table property "${key}" = "${value}"`);
      inert.push(key);
    } else if (key.startsWith('dynamic_partition.')) {
      if (!isDynamicOff)
        throw unsupported(
          `dynamic partitions ("${key}"): set "dynamic_partition.enable" = "false" and list the partitions`,
        );
      inert.push(key);
    } else {
      throw unsupported(`the table property "${key}"`);
    }
  }
  return {
    replicaCount: readReplicaCount(properties),
    groupName: properties.get('colocate_with')?.trim(),
    kept,
    inert,
  };
}

export const replicaAllocation = (replicaCount: number): string => `tag.location.default: ${replicaCount}`;
