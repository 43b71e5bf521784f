/**
 * The built-in functions of Doris that the engine lacks, by family and by the type of their result.
 *
 * A call of one is planned as an opaque call. Its arguments are not checked. Where the result's type takes more than
 * a line to state, it is `unknown`.
 */
import { commonTypeOf } from '#shared/functions/definition';
import {
  arrayType,
  BIGINT,
  BITMAP,
  BOOLEAN,
  DATE,
  DATETIME,
  DATETIME_MICROS,
  DOUBLE,
  FLOAT,
  familyOf,
  HLL,
  INT,
  isNested,
  isOpaque,
  isTemporal,
  JSON_TYPE,
  LARGEINT,
  mapType,
  memberTypes,
  opaqueType,
  SMALLINT,
  type SqlType,
  STRING,
  TIME,
  TINYINT,
  typeName,
  UNKNOWN_TYPE,
  VARBINARY,
} from '#shared/types';

type Result = SqlType | ((args: readonly SqlType[]) => SqlType);
type Listing = readonly (readonly [Result, string])[];

export interface DorisFunction {
  readonly family: 'scalar' | 'aggregate';
  readonly resultOf: (args: readonly SqlType[]) => SqlType;
  readonly isVolatile: boolean;
}

const arrayOf = (type: SqlType = UNKNOWN_TYPE): SqlType =>
  isOpaque(type)
    ? { ...opaqueType('array', typeName(arrayType(type))), members: [{ name: 'element', type }] }
    : arrayType(type);

function mapOf(key: SqlType = UNKNOWN_TYPE, value: SqlType = UNKNOWN_TYPE): SqlType {
  if (!isOpaque(key) && !isOpaque(value)) return mapType(key, value);
  const members = [
    { name: 'key', type: key },
    { name: 'value', type: value },
  ];
  return { ...opaqueType('map', typeName(mapType(key, value))), members };
}

/** An array's element, or by its position a map's key or value. */
export function memberOf(type: SqlType = UNKNOWN_TYPE, position = 0): SqlType {
  if (isNested(type)) return memberTypes(type)[position] ?? UNKNOWN_TYPE;
  return (isOpaque(type) && type.members?.[position]?.type) || UNKNOWN_TYPE;
}

const first: Result = ([type = UNKNOWN_TYPE]) => type;
/** A lambda may come before the array. */
const firstArray = (types: readonly SqlType[]): SqlType =>
  types.find((type) => familyOf(type) === 'array') ?? UNKNOWN_TYPE;

function subscripted([type = UNKNOWN_TYPE]: readonly SqlType[]): SqlType {
  if (familyOf(type) === 'variant') return type;
  return familyOf(type) === 'struct' ? UNKNOWN_TYPE : memberOf(type, familyOf(type) === 'map' ? 1 : 0);
}

const QUANTILE_STATE = opaqueType('quantile_state');
const AGG_STATE = opaqueType('agg_state');

const SCALARS: Listing = [
  [
    STRING,
    `aes_decrypt aes_encrypt ai_classify ai_extract ai_fixgrammar ai_generate ai_mask ai_sentiment ai_summarize
    ai_translate append_trailing_char_if_absent array_join auto_partition_name bin bitmap_to_base64
    bitmap_to_string char compress conv convert_to cut_ipv6 cut_to_first_significant_subdomain
    decode_as_varchar digital_masking domain domain_without_www export_set extract_url_parameter
    first_significant_subdomain format format_number format_round from_base64 from_binary from_hex get_format
    get_json_string hll_to_base64 inet6_aton inet6_ntoa inet_ntoa insert int_to_uuid ipv4_num_to_string
    ipv6_num_to_string ipv6_string_to_num ipv6_string_to_num_or_default ipv6_string_to_num_or_null
    json_extract_string json_quote json_type json_unquote jsonb_extract_string jsonb_type last_query_id ltrim_in
    make_set mask mask_first_n mask_last_n money_format overlay parse_url password protocol
    quantile_state_to_base64 quote random_bytes regexp_extract_all regexp_extract_or_null regexp_replace_one
    replace_empty rtrim_in sha sm3 sm3sum sm4_decrypt sm4_encrypt soundex st_asbinary st_astext st_aswkt
    st_circle st_geometryfromtext st_geometryfromwkb st_geomfromtext st_geomfromwkb st_linefromtext
    st_linestringfromtext st_point st_polyfromtext st_polygon st_polygonfromtext sub_replace time_format
    to_base64_binary to_iso8601 tokenize top_level_domain translate trim_in uncompress unhex unhex_null
    unicode_normalize url_decode url_encode uuid variant_type xpath_string`,
  ],
  [
    BOOLEAN,
    `ai_filter array_contains array_contains_all array_match_all array_match_any arrays_overlap bitmap_contains
    bitmap_has_all bitmap_has_any esquery hassubstr ignore is_ip_address_in_range is_ipv4 is_ipv4_compat
    is_ipv4_mapped is_ipv4_string is_ipv6 is_ipv6_string is_uuid isinf isnan json_contains json_exists_path
    json_extract_bool json_extract_isnull jsonb_exists_path jsonb_extract_bool jsonb_extract_isnull
    map_contains_entry map_contains_key map_contains_value match_all match_any match_phrase match_phrase_edge
    match_phrase_prefix match_regexp multi_match search signbit sleep st_contains st_disjoint st_intersects
    st_touches xor`,
  ],
  [TINYINT, 'bit_test bit_test_all dow hour_from_unixtime minute_from_unixtime multi_match_any second_from_unixtime'],
  [SMALLINT, 'bit_count century doy encode_as_smallint year_of_week yow'],
  [
    INT,
    `count_substrings encode_as_int field get_json_int interval json_extract_int json_length json_valid
    jsonb_extract_int jsonb_valid microsecond_from_unixtime murmur_hash3_32 regexp_count time_to_sec xxhash_32`,
  ],
  [
    BIGINT,
    `array_count array_first_index array_last_index array_position array_size bit_shift_left bit_shift_right
    bitmap_and_count bitmap_and_not_count bitmap_andnot_count bitmap_count bitmap_max bitmap_min bitmap_or_count
    bitmap_xor_count cardinality countequal encode_as_bigint factorial get_json_bigint hll_cardinality inet_aton
    ipv4_string_to_num ipv4_string_to_num_or_default ipv4_string_to_num_or_null json_extract_bigint json_hash
    jsonb_extract_bigint jsonb_hash map_size microsecond_timestamp millisecond_timestamp milliseconds_diff
    murmur_hash3_64 murmur_hash3_64_v2 period_add period_diff second_timestamp size to_seconds width_bucket
    xxhash3_64 xxhash_64`,
  ],
  [
    LARGEINT,
    'encode_as_largeint json_extract_largeint jsonb_extract_largeint parse_data_size uuid_numeric uuid_to_int',
  ],
  [
    FLOAT,
    `ai_similarity cosine_distance inner_product inner_product_approximate l1_distance l2_distance
    l2_distance_approximate score`,
  ],
  [
    DOUBLE,
    `acosh asinh atanh cosh cot csc dexp dlog1 dlog10 dpow dsqrt even fmod fpow get_json_double
    json_extract_double jsonb_extract_double months_between ngram_search normal_cdf quantile_percent sec sinh
    st_angle st_angle_sphere st_area_square_km st_area_square_meters st_azimuth st_distance_sphere st_x st_y
    tanh`,
  ],
  [DATE, 'datev2 from_iso8601_date next_day to_datev2'],
  [DATETIME_MICROS, 'from_microsecond from_millisecond from_second milliseconds_add milliseconds_sub'],
  [
    ([type]) => (type?.kind === 'datetime' ? type : DATETIME),
    'convert_tz hour_ceil hour_floor minute_ceil minute_floor second_ceil second_floor',
  ],
  [
    ([type]) => (type && isTemporal(type) ? type : DATETIME),
    `date_ceil date_floor day_ceil day_floor month_ceil month_floor quarter_ceil quarter_floor week_ceil
    week_floor year_ceil year_floor`,
  ],
  [TIME, 'maketime sec_to_time time timediff'],
  [
    BITMAP,
    `bitmap_and bitmap_and_not bitmap_andnot bitmap_empty bitmap_from_array bitmap_from_base64 bitmap_from_string
    bitmap_hash bitmap_hash64 bitmap_not bitmap_or bitmap_remove bitmap_subset_in_range bitmap_subset_limit
    bitmap_xor sub_bitmap to_bitmap to_bitmap_with_check`,
  ],
  [HLL, 'hll_empty hll_from_base64 hll_hash'],
  [QUANTILE_STATE, 'quantile_state_empty quantile_state_from_base64 to_quantile_state'],
  [
    JSON_TYPE,
    `json_array json_array_ignore_null json_extract json_extract_no_quotes json_insert json_object json_parse
    json_parse_error_to_null json_parse_error_to_value json_remove json_replace json_search json_set jsonb_array
    jsonb_array_ignore_null jsonb_extract jsonb_insert jsonb_object jsonb_parse jsonb_parse_error_to_null
    jsonb_parse_error_to_value jsonb_replace jsonb_set normalize_json_numbers_to_double
    normalize_jsonb_numbers_to_double sort_json_object_keys sort_jsonb_object_keys strip_null_value to_json`,
  ],
  [opaqueType('ipv4'), 'to_ipv4 to_ipv4_or_default to_ipv4_or_null'],
  [opaqueType('ipv6'), 'ipv4_to_ipv6 ipv6_from_uint128_string_or_null to_ipv6 to_ipv6_or_default to_ipv6_or_null'],
  [VARBINARY, 'from_base64_binary sub_binary to_binary to_hex'],
  [opaqueType('struct'), 'dict_get_many ipv4_cidr_to_range ipv6_cidr_to_range named_struct struct'],
  [first, 'add_time deduplicate_map non_nullable nullable positive sub_time'],
  [
    firstArray,
    `array_append array_apply array_compact array_concat array_distinct array_except array_filter array_intersect
    array_popback array_popfront array_pushback array_pushfront array_remove array_reverse_sort array_shuffle
    array_slice array_sort array_sortby array_union shuffle`,
  ],
  [(types) => memberOf(firstArray(types)), 'array_first array_last array_max array_min'],
  [([type]) => memberOf(type), 'array_flatten'],
  [subscripted, 'element_at struct_element'],
  [(types) => arrayOf(commonTypeOf(types)), 'array'],
  [([type]) => arrayOf(type), 'array_range array_repeat sequence'],
  [(types) => arrayOf(types[1]), 'array_with_constant'],
  [([type]) => arrayOf(memberOf(type)), 'map_keys'],
  [([type]) => arrayOf(memberOf(type, 1)), 'map_values'],
  [arrayOf(STRING), 'json_keys jsonb_keys regexp_split_to_array split split_by_char split_by_regexp split_by_string'],
  [arrayOf(BIGINT), 'array_enumerate array_enumerate_uniq bitmap_to_array'],
  [arrayOf(INT), 'multi_search_all_positions'],
  [arrayOf(BOOLEAN), 'array_exists'],
  [arrayOf(), 'array_cum_sum array_difference array_map array_reverse_split array_split array_zip embed map_entries'],
  [([key, value]) => mapOf(key, value), 'map'],
  [mapOf(STRING, STRING), 'str_to_map'],
  [UNKNOWN_TYPE, 'array_avg array_product array_sum dceil dfloor dict_get dround gcd lcm round_bankers uniform'],
];

const VOLATILE = ['array_shuffle', 'shuffle', 'random_bytes', 'sleep', 'uniform', 'uuid', 'uuid_numeric'];

const AGGREGATES: Listing = [
  [STRING, 'ai_agg'],
  [
    BIGINT,
    `bitmap_union_count bitmap_union_int hll_union_agg intersect_count orthogonal_bitmap_expr_calculate_count
    orthogonal_bitmap_intersect_count orthogonal_bitmap_union_count`,
  ],
  [
    BITMAP,
    `bitmap_agg bitmap_intersect bitmap_union group_bitmap_xor orthogonal_bitmap_expr_calculate
    orthogonal_bitmap_intersect`,
  ],
  [HLL, 'hll_raw_agg hll_union'],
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
    [arrayOf(), 'foreach'],
  ]),
]);

/** `isOwnAggregate` knows the aggregates that the engine has. */
export function findDorisFunction(name: string, isOwnAggregate: (name: string) => boolean): DorisFunction | undefined {
  const [, stem = '', suffix = ''] = /^(.+)_([a-z]+)$/.exec(name) ?? [];
  const isCombined = isOwnAggregate(stem) || BY_NAME.get(stem)?.family === 'aggregate';
  return BY_NAME.get(name) ?? (isCombined ? COMBINATORS.get(suffix) : undefined);
}
