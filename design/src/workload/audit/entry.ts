/** One run of a statement, as Doris's audit log or its `audit_log` table records it. */

/** The columns of `audit_log` that are read. Only `stmt` is needed: an export or an older release may lack the others. */
export const AUDIT_COLUMNS = [
  'time',
  'catalog',
  'db',
  'state',
  'changed_variables',
  'stmt_type',
  'is_internal',
  'stmt',
] as const;

export type AuditEntry = { readonly [Column in (typeof AUDIT_COLUMNS)[number]]?: string };

/** Without `entry`, the line could not be read. */
export interface AuditRecord {
  readonly line: number;
  readonly entry?: AuditEntry;
}

/** Makes entries of rows whose columns have these names, in lower case. */
export function entryReader(names: readonly string[]): (cells: readonly (string | null | undefined)[]) => AuditEntry {
  const positions = AUDIT_COLUMNS.map((column) => [column, names.indexOf(column)] as const);
  return (cells) => Object.fromEntries(positions.map(([column, at]) => [column, cells[at] ?? undefined]));
}

/** Takes a text line by line. Null ends it. */
export interface LineReader {
  read(text: string | null, line: number): AuditRecord | undefined;
}

/** The variables that can change which rows a join moves. The others would only split one query into many. */
export const PLAN_VARIABLES = [
  'broadcast_hashtable_mem_limit_percentage',
  'broadcast_right_table_scale_factor',
  'broadcast_row_count_limit',
  'disable_colocate_plan',
  'disable_join_reorder',
  'disable_nereids_rules',
  'enable_bucket_shuffle_join',
  'enable_cte_materialize',
  'enable_nereids_distribute_planner',
  'enable_stats',
  'inline_cte_referenced_threshold',
  'max_join_number_bushy_tree',
  'max_table_count_use_cascades_join_reorder',
  'parallel_pipeline_task_num',
];
const PLAN_SETTING = new RegExp(String.raw`"(?:experimental_)?(${PLAN_VARIABLES.join('|')})": ?"([\w.,+ -]*)"`, 'g');

/** Those that the session had changed, as in `disable_join_reorder = 'true', enable_stats = 'false'`. */
export const planSettingsOf = ({ changed_variables: changed = '' }: AuditEntry): string =>
  [...changed.matchAll(PLAN_SETTING)]
    .map(([, name, value]) => `${name} = '${value}'`)
    .sort()
    .join(', ');
