/** Session variables. Each of Doris's is honoured, or has no effect and says so, or refuses a value that would change answers. */
import { ColoError, unsupported } from '#shared/errors';
import { type Literal, literal } from '#shared/plan/expr';
import { PLANNER_NAMES, STRATEGY_SETTINGS } from '#shared/plan/strategies';
import { COLO_VERSION } from '#shared/process/version';
import { BIGINT, BOOLEAN, DOUBLE, STRING, type Value } from '#shared/types';
import { DEFAULT_LOCALE, standardLocaleName } from '#shared/values/calendar-names';
import { formatValue } from '#shared/values/format';
import { standardZoneName } from '#shared/values/time-zone';
import { MYSQL_VERSION } from '../bind/session-functions.ts';
import type { CatalogState } from '../schema/state.ts';
import { INERT, type Initial, UNCHANGEABLE } from './doris-variables.ts';

export const MAX_PACKET_BYTES = 64 * 1024 * 1024;
export const CHARSET = 'utf8mb4';
export const COLLATION = 'utf8mb4_0900_bin';
export const COLLATION_ID = 309;

interface Variable {
  readonly initial: Initial;
  /** Normalises a value, or gives undefined for one that is not allowed. */
  readonly read: (text: string) => Value | undefined;
  readonly allowed?: string;
  /** Set when it only tunes Doris, and has no effect here. */
  readonly isInert?: boolean;
}

const SIZE_UNITS = ['', 'k', 'm', 'g', 't'];

const flag = (initial: boolean): Variable => ({
  initial,
  allowed: 'true or false',
  read: (text) => (/^(1|on|true)$/i.test(text) ? true : /^(0|off|false)$/i.test(text) ? false : undefined),
});

const count = (initial: number | bigint, least = 0n): Variable => ({
  initial: BigInt(initial),
  allowed: `a whole number of at least ${least}`,
  read: (text) => {
    const [, digits, unit = ''] = /^(\d{1,20})\s*([kmgt]?)b?$/i.exec(text) ?? [];
    const value = digits === undefined ? -1n : BigInt(digits) * 1024n ** BigInt(SIZE_UNITS.indexOf(unit.toLowerCase()));
    return value < least ? undefined : value < 2n ** 63n ? value : 2n ** 63n - 1n;
  },
});

const fraction = (initial: number): Variable => ({
  initial,
  allowed: 'a number of at least 0',
  read: (text) => (/^\d*\.?\d+(e[-+]?\d{1,2})?$/i.test(text) ? Number(text) : undefined),
});

const oneOf = (initial: string, ...others: string[]): Variable => ({
  initial,
  allowed: [initial, ...others].map((option) => `'${option}'`).join(', '),
  read: (text) => [initial, ...others].find((option) => option.toLowerCase() === text.toLowerCase()),
});

const anyText = (initial: string): Variable => ({ initial, read: (text) => text });
const fixed = (initial: bigint | string): Variable => ({
  initial,
  allowed: `'${initial}'`,
  read: (text) => (text === String(initial) ? initial : undefined),
});
const inert = (variable: Variable): Variable => ({ ...variable, isInert: true });
/** Text is always UTF-8. Clients that name Latin-1 by default send and show their terminal's bytes unchanged. */
const characterSet = oneOf(CHARSET, 'utf8', 'utf8mb3', 'binary', 'ascii', 'latin1', '');

/** The modes that have an effect in Doris, and those that stand for others, by their bits. */
const MODE_BITS: Readonly<Record<string, bigint>> = {
  PIPES_AS_CONCAT: 1n << 1n,
  ONLY_FULL_GROUP_BY: 1n << 5n,
  ANSI: 1n << 18n,
  NO_BACKSLASH_ESCAPES: 1n << 20n,
};
const ANSI_MODES = ['PIPES_AS_CONCAT', 'ANSI_QUOTES', 'IGNORE_SPACE', 'ONLY_FULL_GROUP_BY', 'ANSI', 'REAL_AS_FLOAT'];

function readSqlMode(text: string): string {
  const modes = (text.toUpperCase().match(/[^,\s]+/g) ?? [])
    .flatMap((mode) =>
      /^\d{1,19}$/.test(mode) ? Object.keys(MODE_BITS).filter((name) => BigInt(mode) & MODE_BITS[name]!) : mode,
    )
    .flatMap((mode) => (mode === 'ANSI' ? ANSI_MODES : mode));
  if (modes.includes('NO_BACKSLASH_ESCAPES')) throw unsupported('the sql_mode NO_BACKSLASH_ESCAPES');
  return [...new Set(modes)].join(',');
}

const integer = (initial: bigint): Variable => ({
  initial,
  allowed: 'a whole number',
  read: (text) => (/^-\d{1,18}$/.test(text) ? BigInt(text) : count(0).read(text)),
});

function ofType(initial: Initial): Variable {
  if (typeof initial === 'boolean') return flag(initial);
  if (typeof initial === 'string') return anyText(initial);
  if (typeof initial === 'bigint') return integer(initial);
  return {
    initial,
    allowed: 'a number',
    read: (text) => (Number.isFinite(Number(text || 'none')) ? Number(text) : undefined),
  };
}

function unchangeable(name: string, initial: Initial): Variable {
  const { read, ...variable } = ofType(initial);
  return {
    ...variable,
    read: (text) => {
      const value = read(text);
      if (value === undefined || String(value).toLowerCase() === String(initial).toLowerCase()) return value;
      throw unsupported(`a value of ${name} other than '${initial}'`);
    },
  };
}

const readRuleNames = (text: string): string => (text.toUpperCase().match(/[^,\s]+/g) ?? []).join();

export const VARIABLES: ReadonlyMap<string, Variable> = new Map(
  Object.entries({
    ...Object.fromEntries(Object.entries(INERT).map(([name, initial]) => [name, inert(ofType(initial))])),
    ...Object.fromEntries(Object.entries(UNCHANGEABLE).map(([name, initial]) => [name, unchangeable(name, initial)])),

    colo_join_strategy: oneOf(...STRATEGY_SETTINGS),
    colo_planner: oneOf(...PLANNER_NAMES),
    cte_max_recursion_depth: count(100),
    default_order_by_limit: integer(-1n),
    allow_partition_column_nullable: flag(true),
    disable_colocate_plan: flag(false),
    disable_empty_partition_prune: flag(false),
    disable_join_reorder: flag(false),
    enable_auto_create_when_overwrite: flag(false),
    enable_bucket_shuffle_join: flag(true),
    enable_insert_strict: flag(true),
    enable_unique_key_partial_update: flag(false),
    enable_strict_cast: flag(false),
    exec_mem_limit: count(2 ** 31, 1n),
    insert_max_filter_ratio: fraction(1),
    insert_timeout: count(14_400, 1n),
    partial_update_new_key_behavior: oneOf('APPEND', 'ERROR'),
    max_execution_time: count(900_000, 1000n),
    query_timeout: count(900, 1n),
    require_sequence_in_insert: flag(true),
    runtime_filter_mode: oneOf('GLOBAL', 'LOCAL', 'OFF'),
    show_hidden_columns: flag(false),
    use_max_length_of_varchar_in_ctas: flag(true),
    skip_delete_sign: flag(false),
    sql_select_limit: integer(2n ** 63n - 1n),

    // These steer Doris's profile alone.
    be_number_for_test: { ...count(-1), read: (text) => (text === '-1' ? -1n : count(-1).read(text)) },
    broadcast_hashtable_mem_limit_percentage: fraction(0.2),
    broadcast_right_table_scale_factor: fraction(0),
    broadcast_row_count_limit: fraction(30_000_000),
    disable_nereids_rules: { initial: '', read: readRuleNames },
    enable_cte_materialize: flag(true),
    enable_nereids_distribute_planner: flag(true),
    enable_stats: flag(true),
    inline_cte_referenced_threshold: count(1),
    max_join_number_bushy_tree: count(8),
    max_table_count_use_cascades_join_reorder: count(10),
    memo_max_group_expression_size: count(10_000),
    multi_distinct_strategy: count(0),
    parallel_pipeline_task_num: count(0),
    push_topn_to_agg: flag(true),
    topn_opt_limit_threshold: count(1024),

    batch_size: inert(count(4064)),
    dump_nereids_memo: inert(flag(false)),
    enable_fallback_to_original_planner: inert(flag(false)),
    enable_fold_constant_by_be: inert(flag(false)),
    enable_local_shuffle: inert(flag(true)),
    enable_nereids_dml: inert(flag(true)),
    enable_nereids_planner: inert(flag(true)),
    enable_nereids_timeout: inert(flag(true)),
    enable_pipeline_engine: inert(flag(true)),
    enable_pipeline_x_engine: inert(flag(true)),
    enable_profile: inert(flag(false)),
    enable_query_cache: inert(flag(false)),
    enable_runtime_filter_prune: inert(flag(true)),
    enable_sql_cache: inert(flag(false)),
    enable_vectorized_engine: inert(flag(true)),
    enable_virtual_slot_for_cse: inert(flag(false)),
    forbid_unknown_col_stats: inert(flag(false)),
    parallel_fragment_exec_instance_num: inert(count(8)),
    runtime_filter_type: inert(anyText('IN_OR_BLOOM_FILTER,MIN_MAX')),
    runtime_filter_wait_time_ms: inert(count(1000)),

    // What clients read or set when they connect.
    auto_increment_increment: count(1),
    autocommit: flag(true),
    character_set_client: characterSet,
    character_set_connection: characterSet,
    character_set_database: characterSet,
    character_set_results: characterSet,
    character_set_server: characterSet,
    collation_connection: anyText(COLLATION),
    collation_database: fixed(COLLATION),
    collation_server: fixed(COLLATION),
    div_precision_increment: fixed(4n),
    foreign_key_checks: flag(true),
    have_query_cache: fixed('NO'),
    init_connect: anyText(''),
    interactive_timeout: count(28_800),
    license: fixed('Apache License, Version 2.0'),
    lower_case_table_names: fixed(0n),
    max_allowed_packet: fixed(BigInt(MAX_PACKET_BYTES)),
    net_buffer_length: count(16_384),
    net_read_timeout: count(600),
    net_write_timeout: count(600),
    performance_schema: flag(false),
    query_cache_size: count(0),
    query_cache_type: anyText('OFF'),
    session_track_system_variables: anyText(''),
    sql_auto_is_null: flag(false),
    sql_mode: { initial: 'ONLY_FULL_GROUP_BY', read: readSqlMode },
    sql_quote_show_create: flag(true),
    sql_safe_updates: flag(false),
    system_time_zone: fixed('UTC'),
    lc_time_names: { initial: DEFAULT_LOCALE, allowed: "a locale such as 'de_DE'", read: standardLocaleName },
    time_zone: {
      initial: 'UTC',
      allowed: "an offset such as '+08:00' or a name such as 'Asia/Shanghai'",
      read: standardZoneName,
    },
    transaction_isolation: anyText('READ-COMMITTED'),
    transaction_read_only: inert(flag(false)),
    unique_checks: flag(true),
    version: fixed(MYSQL_VERSION),
    version_comment: fixed(`Colo ${COLO_VERSION}`),
    wait_timeout: count(28_800, 1n),
  } satisfies Record<string, Variable>),
);

const OLD_NAMES: ReadonlyMap<string, string> = new Map([
  ['tx_isolation', 'transaction_isolation'],
  ['tx_read_only', 'transaction_read_only'],
]);

export function findVariable(written: string): Variable & { readonly name: string } {
  const name = OLD_NAMES.get(written) ?? written.replace(/^experimental_/, '');
  const variable = VARIABLES.get(name);
  if (!variable) throw new ColoError('unknownVariable', `Unknown system variable '${written}'`);
  return { ...variable, name };
}

export function initialValue(schema: CatalogState, written: string): Value {
  const { name, initial } = findVariable(written);
  return schema.variableDefaults.get(name) ?? initial;
}

export function readVariable(name: string, { value, type }: Literal): Value {
  const text = value === null ? '' : formatValue(value, type);
  const { read, allowed } = findVariable(name);
  const result = read(text);
  if (result === undefined)
    throw new ColoError(
      'wrongVariableValue',
      `Variable '${name}' can't be set to the value of '${text}'; it takes ${allowed}`,
    );
  return result;
}

export const variableLiteral = (value: Value): Literal =>
  literal(
    value,
    typeof value === 'boolean'
      ? BOOLEAN
      : typeof value === 'bigint'
        ? BIGINT
        : typeof value === 'number'
          ? DOUBLE
          : STRING,
  );
