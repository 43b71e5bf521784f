// Entries of Doris's audit log, and rows of its table, with the fields that Doris writes and in its order.

/** Each column of the table, with its name in the log file and a usual value. */
const FIELDS = [
  ['query_id', 'QueryId', '6f1c0e2b9a7d4c31-9b2e5d7a0c4f8e16'],
  ['time', 'Timestamp', '2026-01-05 10:00:00.000'],
  ['client_ip', 'Client', '127.0.0.1:50412'],
  ['user', 'User', 'report'],
  ['frontend_ip', 'FeIp', '127.0.0.1'],
  ['catalog', 'Ctl', 'internal'],
  ['db', 'Db', 'shop'],
  ['state', 'State', 'EOF'],
  ['error_code', 'ErrorCode', '0'],
  ['error_message', 'ErrorMessage', ''],
  ['query_time', 'Time(ms)', '41'],
  ['cpu_time_ms', 'CpuTimeMS', '12'],
  ['peak_memory_bytes', 'PeakMemoryBytes', '81920'],
  ['scan_bytes', 'ScanBytes', '4096'],
  ['scan_rows', 'ScanRows', '100'],
  ['return_rows', 'ReturnRows', '10'],
  ['shuffle_send_rows', 'ShuffleSendRows', '-1'],
  ['shuffle_send_bytes', 'ShuffleSendBytes', '-1'],
  ['spill_write_bytes_from_local_storage', 'SpillWriteBytesToLocalStorage', '0'],
  ['spill_read_bytes_from_local_storage', 'SpillReadBytesFromLocalStorage', '0'],
  ['scan_bytes_from_local_storage', 'ScanBytesFromLocalStorage', '0'],
  ['scan_bytes_from_remote_storage', 'ScanBytesFromRemoteStorage', '0'],
  ['parse_time_ms', 'ParseTimeMs', '1'],
  ['plan_times_ms', 'PlanTimesMs', '{"plan":4,"garbage_collect":0}'],
  ['get_meta_times_ms', 'GetMetaTimesMs', '{}'],
  ['schedule_times_ms', 'ScheduleTimesMs', '{}'],
  ['hit_sql_cache', 'HitSqlCache', '0'],
  ['handled_in_fe', 'isHandledInFe', '0'],
  ['queried_tables_and_views', 'queriedTablesAndViews', '["internal.shop.users","internal.shop.orders"]'],
  ['chosen_m_views', 'chosenMViews', '[]'],
  ['changed_variables', 'ChangedVariables', '{}'],
  ['sql_mode', 'SqlMode', 'ONLY_FULL_GROUP_BY'],
  ['stmt_type', 'StmtType', 'SELECT'],
  ['stmt_id', 'StmtId', '77'],
  ['sql_hash', 'SqlHash', '0b4f1c7e55d24a8e9c3b6f2d1a7e8c90'],
  ['sql_digest', 'SqlDigest', ''],
  ['is_query', 'IsQuery', '1'],
  ['is_nereids', 'IsNereids', '1'],
  ['is_internal', 'IsInternal', '0'],
  ['workload_group', 'WorkloadGroup', 'normal'],
  ['compute_group', 'ComputeGroupName', 'UNKNOWN'],
  ['stmt', 'Stmt', ''],
];

export const AUDIT_TABLE_COLUMNS = FIELDS.map(([column]) => column);

export const auditRow = (entry) =>
  Object.fromEntries(FIELDS.map(([column, , usual]) => [column, String(entry[column] ?? usual)]));

export function auditLine(entry, module = 'query') {
  const row = auditRow(entry);
  row.stmt = row.stmt.replaceAll('\n', '\\n').replaceAll('\r', '\\r');
  const fields = FIELDS.map(
    ([column, name]) => `|${name}=${column.startsWith('is_') ? row[column] === '1' : row[column]}`,
  );
  return `2026-01-05 10:00:00,123 [${module}] ${fields.join('')}\n`;
}
