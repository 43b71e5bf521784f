/** The names and initial values of Doris's session variables that Colo does not act on. A value's type is the variable's. */

export type Initial = boolean | bigint | number | string;

/** Any other value would change an answer in Doris, so it is refused. */
export const UNCHANGEABLE: Readonly<Record<string, Initial>> = {
  block_encryption_mode: '',
  check_overflow_for_decimal: true,
  decimal_overflow_scale: 6n,
  drop_table_if_ctas_failed: true,
  dry_run_query: false,
  enable_decimal256: false,
  enable_extended_regex: false,
  enable_insert_value_auto_cast: true,
  enable_text_validate_utf8: true,
  return_object_data_as_binary: false,
  serde_dialect: 'doris',
  show_column_comment_in_describe: false,
  skip_bad_tablet: false,
  skip_delete_bitmap: false,
  skip_delete_predicate: false,
  skip_missing_version: false,
  skip_storage_engine_merge: false,
  sql_dialect: 'doris',
};

const all = (initial: Initial, names: string): Record<string, Initial> =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, initial]));

/** These tune Doris's engine, or parts of Doris that Colo refuses by name. They can be set, to no effect. */
export const INERT: Readonly<Record<string, Initial>> = {
  ...all(
    false,
    `allow_modify_materialized_view_data bypass_workload_group check_orc_init_sargs_success debug_skip_fold_constant
    default_variant_enable_typed_paths_to_sparse delete_without_partition describe_extend_variant_column
    disable_file_cache disable_streaming_preaggregations
    dump_heap_profile_when_mem_limit_exceeded enable_add_index_for_new_data enable_agg_state
    enable_analyze_complex_type_column enable_bushy_tree enable_cbo_statistics enable_compress_materialize
    enable_cost_based_join_reorder enable_dml_materialized_view_rewrite_when_base_table_unawareness
    enable_dphyp_optimizer enable_dphyp_trace enable_explain_none enable_expr_trace enable_file_cache
    enable_fold_nondeterministic_fn enable_force_spill enable_function_pushdown enable_fuzzy_blockable_task
    enable_hbo_info_collection enable_hbo_nonstrict_matching_mode enable_hbo_optimization enable_hive_sql_cache
    enable_jdbc_oracle_null_predicate_push_down enable_left_zig_zag enable_materialized_view_nest_rewrite
    enable_multi_cluster_sync_load enable_nereids_trace enable_odbc_transcation enable_ordered_scan_range_locations
    enable_parallel_outfile enable_partition_analyze enable_prefer_cached_rowset enable_prepared_stmt_audit_log
    enable_pushdown_minmax_on_unique enable_pushdown_string_minmax enable_shared_scan
    enable_single_distinct_column_opt enable_single_replica_insert enable_spill enable_strong_consistency_read
    enable_variant_access_in_original_planner enable_variant_flatten_nested
    fallback_other_replica_when_fixed_corrupt fe_debug force_jni_scanner force_sample_analyze force_to_local_shuffle
    group_by_and_having_use_alias_first ignore_iceberg_dangling_delete ignore_runtime_filter_error
    inverted_index_compatible_read jdbc_clickhouse_query_final keep_carriage_return
    materialized_view_rewrite_enable_contain_external_table plan_nereids_dump prefer_udf_over_builtin profiling
    query_cache_force_refresh read_csv_empty_line_as_null read_hive_json_in_one_column
    retry_origin_sql_on_convert_fail runtime_filter_wait_infinitely show_full_dbname_in_info_schema_db
    show_user_default_role skip_checking_acid_version_file skip_prune_predicate
    topn_lazy_materialization_using_index trace_nereids trim_tailing_spaces_for_external_table_query
    truncate_char_or_varchar_columns use_consistent_hash_for_external_scan
    use_one_phase_agg_for_group_concat_with_order use_rf_default use_serial_exchange use_v2_rollup
    use_v3_storage_format`,
  ),
  ...all(
    true,
    `disable_inverted_index_v1_for_variant
    enable_adaptive_pipeline_task_serial_read_on_limit enable_aggregate_cse enable_audit_plugin enable_auto_analyze
    enable_auto_analyze_internal_catalog enable_binary_search_filtering_partitions enable_common_expr_pushdown
    enable_common_expr_pushdown_for_inverted_index enable_condition_cache enable_cooldown_replica_affinity
    enable_count_on_index_pushdown enable_count_push_down_for_external_table enable_distinct_streaming_aggregation
    enable_dml_materialized_view_rewrite enable_eliminate_sort_node enable_es_parallel_scroll
    enable_ext_func_pred_pushdown enable_external_table_batch_mode enable_fallback_on_missing_inverted_index
    enable_fast_analyze_into_values enable_group_commit_full_prepare enable_infer_predicate enable_init_join_order
    enable_inverted_index_query enable_inverted_index_query_cache enable_inverted_index_searcher_cache
    enable_jdbc_cast_predicate_push_down enable_local_exchange enable_local_merge_sort
    enable_match_without_inverted_index enable_materialized_view_rewrite enable_materialized_view_union_rewrite
    enable_memtable_on_sink_node enable_nereids_dml_with_pipeline enable_new_shuffle_hash_method
    enable_no_need_read_data_opt enable_orc_filter_by_min_max enable_orc_lazy_materialization enable_page_cache
    enable_parallel_result_sink enable_parallel_scan enable_parquet_filter_by_bloom_filter
    enable_parquet_filter_by_min_max enable_parquet_lazy_materialization enable_partition_topn
    enable_phrase_query_sequential_opt enable_projection enable_prune_nested_column enable_push_down_no_group_agg
    enable_reserve_memory enable_rewrite_element_at_to_slot enable_runtime_filter_partition_prune
    enable_schema_scan_from_master_fe enable_segment_cache enable_server_side_prepared_statement
    enable_share_hash_table_for_broadcast_join enable_shared_exchange_sink_buffer enable_short_circuit_query
    enable_short_circuit_query_access_column_store enable_snapshot_point_query enable_strict_consistency_dml
    enable_sync_mv_cost_based_rewrite enable_sync_runtime_filter_size enable_two_phase_read_opt
    enable_unicode_name_support enable_use_hybrid_sort expand_runtime_filter_by_inner_join extract_wide_range_expr
    fetch_all_fe_for_system_table fetch_hive_row_count_sync forward_to_master hive_orc_use_column_names
    hive_parquet_use_column_names hnsw_bounded_queue hnsw_check_relative_distance ignore_storage_data_distribution
    nereids_star_schema_support optimize_index_scan_parallelism
    rewrite_count_distinct_to_bitmap_hll runtime_filter_prune_for_external sql_notes`,
  ),
  ...all(
    0n,
    `agg_phase cloud_partition_version_cache_ttl_ms cloud_table_version_cache_ttl_ms
    default_variant_max_subcolumns_count default_variant_sparse_hash_shard_count file_split_size
    huge_table_auto_analyze_interval_in_millis huge_table_lower_bound_size_in_bytes
    iceberg_write_target_file_size_bytes min_scan_scheduler_concurrency
    parallel_scan_max_scanners_count skew_rewrite_join_salt_explode_factor sort_phase_num`,
  ),
  ...all(
    '',
    `cloud_cluster default_ai_resource detail_shape_nodes disable_nereids_expression_rules enable_nereids_rules
    enable_sql_convertor_features force_sort_algorithm ignore_runtime_filter_ids ignore_shape_nodes resource_group
    session_context shuffled_agg_node_ids workload_group`,
  ),
  ...all(
    1n,
    `data_queue_max_blocks ivf_nprobe min_file_scanners_concurrency min_scanners_concurrency nth_optimized_plan
    profile_level query_slot_count send_batch_parallelism`,
  ),
  ...all(
    1000n,
    `dphyper_limit fetch_splits_max_wait_time_ms inverted_index_conjunction_opt_threshold join_order_time_limit
    materialized_view_rewrite_duration_threshold_ms minimum_operator_memory_required_kb
    partition_topn_pre_partition_rows`,
  ),
  ...all(
    1024n,
    `max_pushdown_conditions_per_column num_files_in_batch_mode num_partitions_in_batch_mode
    partition_topn_max_partitions skew_rewrite_agg_bucket_num topn_lazy_materialization_threshold`,
  ),
  ...all(
    -1n,
    `auto_profile_threshold_ms cpu_resource_limit external_table_analyze_part_num query_freshness_tolerance_ms
    spill_revocable_memory_high_watermark_percent use_fix_replica`,
  ),
  ...all(
    10n,
    `cache_sorted_partition_interval_second hot_value_collect_count in_list_value_count_threshold
    partition_pruning_expand_threshold runtime_filters_max_num`,
  ),
  ...all(
    10000n,
    `adaptive_pipeline_task_serial_read_on_limit create_table_partition_max_num
    default_variant_max_sparse_column_statistics_size limit_rows_for_single_instance`,
  ),
  ...all(
    67108864n,
    `full_sort_max_buffered_bytes max_file_split_size runtime_bloom_filter_max_size
    runtime_filter_max_build_row_count`,
  ),
  ...all(
    32n,
    `hnsw_ef_search parallel_prepare_threshold spill_aggregation_partition_count spill_hash_join_partition_count`,
  ),
  ...all(
    2n,
    `load_stream_per_node parallel_sync_analyze_task_num rewrite_or_to_in_predicate_threshold
    runtime_filter_jump_threshold`,
  ),
  ...all(
    8388608n,
    `merge_io_read_slice_size_bytes orc_once_max_read_bytes orc_tiny_stripe_threshold_bytes spill_sort_batch_bytes`,
  ),
  analyze_timeout: 43200n,
  auto_analyze_end_time: '23:59:59',
  auto_analyze_start_time: '00:00:00',
  auto_analyze_table_width_threshold: 300n,
  auto_broadcast_join_threshold: 0.8,
  broker_load_batch_size: 16352n,
  cache_hot_spot_insert_timeout_second: 300n,
  cbo_cpu_weight: 1,
  cbo_mem_weight: 1,
  cbo_net_weight: 1.5,
  default_rowset_type: 'beta',
  default_storage_engine: 'olap',
  default_tmp_storage_engine: 'olap',
  dml_plan_retry_times: 3n,
  enable_visitor_rewriter_depth_threshold: 100n,
  event_scheduler: 'OFF',
  exchange_multi_blocks_byte_size: 262144n,
  external_table_auto_analyze_interval_in_millis: 86400000n,
  fetch_remote_schema_timeout_seconds: 120n,
  file_cache_base_path: 'random',
  filter_cost_factor: 0.0001,
  fragment_transmission_compression_codec: 'none',
  generate_stats_factor: 5n,
  global_partition_topn_threshold: 100,
  group_commit: 'off_mode',
  group_concat_max_len: 2147483646n,
  hbo_rfsafe_threshold: 0.5,
  hbo_row_matching_threshold: 0.1,
  hbo_skew_ratio_threshold: 5n,
  hive_text_compression: 'plain',
  hot_value_threshold: 0.1,
  huge_table_default_sample_rows: 4194304n,
  ignore_split_type: 'NONE',
  insert_visible_timeout_ms: 60000n,
  inverted_index_max_expansions: 50n,
  inverted_index_skip_threshold: 50n,
  left_semi_or_anti_probe_factor: 0.05,
  local_exchange_free_blocks_limit: 4n,
  low_memory_mode_buffer_limit: 33554432n,
  materialized_view_relation_mapping_max_count: 8n,
  materialized_view_rewrite_success_candidate_num: 3n,
  max_column_reader_num: 20000n,
  max_fetch_remote_schema_tablet_count: 512n,
  max_file_scanners_concurrency: 16n,
  max_initial_file_split_num: 200n,
  max_initial_file_split_size: 33554432n,
  max_instance_num: 64n,
  max_join_number_of_reorder: 63n,
  max_msg_size_of_result_receiver: 104857600n,
  max_prepared_stmt_count: 100000n,
  max_scan_key_num: 48n,
  nereids_cbo_penalty_factor: 0.7,
  nereids_timeout_second: 30n,
  nereids_trace_event_mode: 'all',
  orc_max_merge_distance_bytes: 1048576n,
  parallel_exchange_instance_num: 100n,
  parallel_scan_min_rows_per_scanner: 2097152n,
  partition_sample_count: 30n,
  partition_sample_row_count: 3000000000n,
  pre_materialized_view_rewrite_strategy: 'TRY_IN_RBO',
  prefer_join_method: 'broadcast',
  query_cache_entry_max_bytes: 5242880n,
  query_cache_entry_max_rows: 500000n,
  rpc_verbose_profile_max_instance_count: 5n,
  runtime_bloom_filter_min_size: 1048576n,
  runtime_bloom_filter_size: 2097152n,
  runtime_filter_max_in_num: 40960n,
  scan_queue_mem_limit: 4n,
  skew_value_threshold: 10,
  spill_min_revocable_mem: 33554432n,
  spill_sort_mem_limit: 134217728n,
  spill_streaming_agg_mem_limit: 268435456n,
  sql_convertor_config: '{}',
  stats_insert_merge_item_count: 200n,
  storage_engine: 'olap',
  table_stats_health_threshold: 90n,
  topn_filter_ratio: 0.5,
};
