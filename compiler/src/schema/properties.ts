/** Table properties: the few that Colo acts on, those that only tune Doris's storage, and the rest, which are gaps. */
import { sumOf } from '#shared/collections';
import { refused, unsupported } from '#shared/errors';
import { quoteString } from '#shared/values/format';
import type { Properties } from '../syntax/ast.ts';
import type { GapHandler } from '../syntax/gaps.ts';
import type { Table } from './model.ts';

export const DEFAULT_REPLICA_COUNT = 3;
export const SEQUENCE_COLUMN = 'function_column.sequence_col';
export const SEQUENCE_TYPE = 'function_column.sequence_type';
export const MERGE_ON_WRITE = 'enable_unique_key_merge_on_write';
export const HISTORY_COUNT = 'dynamic_partition.history_partition_num';
export const DYNAMIC_BUCKETS = 'dynamic_partition.buckets';
/** Doris's way to write that no dynamic partition is ever dropped. */
export const NO_START = -(2 ** 31);
export const RETENTION_COUNT = 'partition.retention_count';
/** They belong to BUCKETS AUTO, and Doris refuses them with a fixed count. */
export const AUTO_BUCKET_PROPERTIES = ['_auto_bucket', 'estimate_partition_size'];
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

/** A name that Doris lacks and that speaks of placement is likely a slip, and to pass over it would give wrong verdicts. */
const ABOUT_PLACEMENT = /coloc|bucket|distribut|hash_(?!shard)|replica/;

export interface Replicas {
  readonly replicaCount: number;
  readonly taggedAllocation?: string;
}

export interface TableProperties {
  readonly replicas?: Replicas;
  /** Empty for no group. */
  readonly groupName?: string;
  /** To be stored and shown again. */
  readonly kept: Map<string, string>;
  /** The keys among those kept that have no effect. */
  readonly inert: readonly string[];
}

function replicaCountOf(text: string): number {
  if (!(/^\d+$/.test(text.trim()) && Number(text) >= 1))
    throw refused(`The replica count must be a whole number of at least 1, not "${text}"`);
  return Number(text);
}

function readAllocation(allocation: string, onGap: GapHandler): Replicas {
  const parts = allocation.split(',').map((part) => /^\s*tag\.location\.([\w-]+)\s*:\s*(\d+)\s*$/.exec(part));
  const tags = parts.flatMap((part) => (part ? { tag: part[1]!, count: Number(part[2]) } : []));
  const total = String(sumOf(tags, ({ count }) => count));
  if (parts.length === 1 && tags[0]?.tag === 'default') return { replicaCount: replicaCountOf(total) };
  const gap = unsupported(
    `the replication_allocation "${allocation}": every backend has the tag default, so write "tag.location.default: N"`,
  );
  if (tags.length < parts.length) throw gap;
  onGap(gap);
  const taggedAllocation = tags
    .map(({ tag, count }) => `tag.location.${tag}: ${count}`)
    .sort()
    .join(', ');
  return { replicaCount: replicaCountOf(total), taggedAllocation };
}

/** Reads `replication_num` or `replication_allocation`, after the first of the prefixes that it is written with. */
export function readReplicas(
  properties: Properties,
  onGap: GapHandler,
  prefixes = ['', 'default.'],
): Replicas | undefined {
  const [number, allocation] = ['replication_num', 'replication_allocation'].map((key) =>
    prefixes.map((prefix) => properties.get(prefix + key)).find((value) => value !== undefined),
  );
  if (number !== undefined && allocation !== undefined)
    throw refused('Give replication_num or replication_allocation, not both');
  if (allocation !== undefined) return readAllocation(allocation, onGap);
  return number === undefined ? undefined : { replicaCount: replicaCountOf(number) };
}

export function readTableProperties(properties: Properties, onGap: GapHandler): TableProperties {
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
    } else if ([WITHOUT_KEYS, RETENTION_COUNT, SEQUENCE_COLUMN, SEQUENCE_TYPE].includes(key)) {
      // The table's schema acts on it.
    } else if (STORAGE_TUNING.has(key) || STORAGE_TUNING_PREFIXES.some((prefix) => key.startsWith(prefix))) {
      inert.push(key);
    } else if (INERT_VALUES.has(key)) {
      if (value.toLowerCase() === INERT_VALUES.get(key)) inert.push(key);
      else onGap(unsupported(`the table property "${key}" = "${value}"`));
    } else if (key.startsWith('dynamic_partition.')) {
      if (isDynamicOff) inert.push(key);
    } else {
      const gap = unsupported(`the table property "${key}"`);
      if (ABOUT_PLACEMENT.test(key) && key !== 'distribution_type') throw gap;
      onGap(gap);
    }
  }
  return {
    replicas: readReplicas(properties, onGap),
    groupName: properties.get('colocate_with')?.trim(),
    kept,
    inert,
  };
}

export const dynamicSetting = ({ properties }: Pick<Table, 'properties'>, name: string): string | undefined =>
  properties.get(`dynamic_partition.${name}`);

export const replicaAllocation = (replicaCount: number): string => `tag.location.default: ${replicaCount}`;
export const allocationOf = ({
  replicaCount,
  taggedAllocation,
}: Pick<Table, 'replicaCount' | 'taggedAllocation'>): string => taggedAllocation ?? replicaAllocation(replicaCount);

export const propertyListSql = (properties: Iterable<readonly [string, string]>): string[] =>
  [...properties].map((pair) => pair.map((text) => quoteString(text, '"')).join(' = '));
