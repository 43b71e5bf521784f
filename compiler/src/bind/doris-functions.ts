import {
  arrayType,
  BIGINT,
  BOOLEAN,
  DOUBLE,
  FLOAT,
  INT,
  isNested,
  isOpaque,
  memberTypes,
  opaqueType,
  type SqlType,
  STRING,
  TINYINT,
  UNKNOWN_TYPE,
} from '#shared/types';

type Result = SqlType | ((args: readonly SqlType[]) => SqlType);
type Listing = readonly (readonly [Result, string])[];

export interface DorisFunction {
  readonly family: 'scalar' | 'aggregate';
  readonly resultOf: (args: readonly SqlType[]) => SqlType;
  readonly isVolatile: boolean;
}

/** An array's element, or by its position a map's key or value. */
export function memberOf(type: SqlType = UNKNOWN_TYPE, position = 0): SqlType {
  if (isNested(type)) return memberTypes(type)[position] ?? UNKNOWN_TYPE;
  return (isOpaque(type) && type.members?.[position]?.type) || UNKNOWN_TYPE;
}

const QUANTILE_STATE = opaqueType('quantile_state');
const AGG_STATE = opaqueType('agg_state');

const SCALARS: Listing = [
  [
    STRING,
    `aes_decrypt aes_encrypt ai_classify ai_extract ai_fixgrammar ai_generate ai_mask ai_sentiment ai_summarize
    ai_translate auto_partition_name compress convert_to cut_ipv6 inet6_aton inet6_ntoa inet_ntoa
    ipv4_num_to_string ipv6_num_to_string ipv6_string_to_num ipv6_string_to_num_or_default
    ipv6_string_to_num_or_null last_query_id quantile_state_to_base64 sm4_decrypt sm4_encrypt
    st_asbinary st_astext st_aswkt st_circle st_geometryfromtext st_geometryfromwkb st_geomfromtext
    st_geomfromwkb st_linefromtext st_linestringfromtext st_point st_polyfromtext st_polygon st_polygonfromtext
    tokenize uncompress variant_type xpath_string`,
  ],
  [
    BOOLEAN,
    `ai_filter esquery is_ip_address_in_range is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv4_string is_ipv6
    is_ipv6_string match_all match_any match_phrase match_phrase_edge match_phrase_prefix match_regexp
    multi_match search sleep st_contains st_disjoint st_intersects st_touches`,
  ],
  [TINYINT, 'multi_match_any'],
  [
    BIGINT,
    'inet_aton ipv4_string_to_num ipv4_string_to_num_or_default ipv4_string_to_num_or_null json_hash jsonb_hash',
  ],
  [FLOAT, 'ai_similarity score'],
  [
    DOUBLE,
    `quantile_percent st_angle st_angle_sphere st_area_square_km st_area_square_meters st_azimuth
    st_distance_sphere st_x st_y`,
  ],
  [QUANTILE_STATE, 'quantile_state_empty quantile_state_from_base64 to_quantile_state'],
  [opaqueType('ipv4'), 'to_ipv4 to_ipv4_or_default to_ipv4_or_null'],
  [opaqueType('ipv6'), 'ipv4_to_ipv6 ipv6_from_uint128_string_or_null to_ipv6 to_ipv6_or_default to_ipv6_or_null'],
  [opaqueType('struct'), 'dict_get_many ipv4_cidr_to_range ipv6_cidr_to_range'],
  [arrayType(INT), 'multi_search_all_positions'],
  [arrayType(FLOAT), 'embed'],
  [UNKNOWN_TYPE, 'dict_get uniform'],
];

const VOLATILE = ['sleep', 'uniform'];

const AGGREGATES: Listing = [
  [STRING, 'ai_agg'],
  [QUANTILE_STATE, 'quantile_union'],
];

/** The functions that stand in FROM. */
export const TABLE_FUNCTIONS: readonly string[] =
  `backends catalogs file frontends frontends_disks group_commit hdfs http http_stream hudi_meta iceberg_meta
    jobs local mv_infos numbers paimon_meta parquet_bloom_probe parquet_file_metadata parquet_kv_metadata
    parquet_meta partition_values partitions query s3 tasks`.split(/\s+/);

function entriesOf(family: DorisFunction['family'], listing: Listing): [string, DorisFunction][] {
  return listing.flatMap(([result, names]) => {
    const resultOf = typeof result === 'function' ? result : (): SqlType => result;
    return names
      .split(/\s+/)
      .map((name): [string, DorisFunction] => [name, { family, resultOf, isVolatile: VOLATILE.includes(name) }]);
  });
}

const BY_NAME = new Map([...entriesOf('scalar', SCALARS), ...entriesOf('aggregate', AGGREGATES)]);

/** Any aggregate's name with one of these after it is a function too. */
const COMBINATORS = new Map([
  ...entriesOf('scalar', [[AGG_STATE, 'state']]),
  ...entriesOf('aggregate', [
    [AGG_STATE, 'union'],
    [UNKNOWN_TYPE, 'merge'],
    [opaqueType('array'), 'foreach'],
  ]),
]);

/** `isOwnAggregate` knows the aggregates that the engine has. */
export function findDorisFunction(name: string, isOwnAggregate: (name: string) => boolean): DorisFunction | undefined {
  const [, stem = '', suffix = ''] = /^(.+)_([a-z]+)$/.exec(name) ?? [];
  const isCombined = isOwnAggregate(stem) || BY_NAME.get(stem)?.family === 'aggregate';
  return BY_NAME.get(name) ?? (isCombined ? COMBINATORS.get(suffix) : undefined);
}
