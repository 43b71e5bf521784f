/** The calls that are written out: the everyday ones, and those whose arguments cannot be found from their types. */

/** By the name of the function: Colo's SQL, and then DuckDB's where that differs. A name may have several. */
type Calls = readonly (readonly [name: string, sql: string, peerSql?: string])[];

const same = (names: string, args: string): Calls => names.split(' ').map((name) => [name, `${name}(${args})`]);
const infix = (names: string, a: string, b: string): Calls =>
  names.split(' ').map((name) => [name, `${a} ${name} ${b}`]);
const cast = (column: string, type: string, peerSql?: string): Calls[number] => [
  '$cast',
  `cast(${column} AS ${type})`,
  peerSql,
];

/** DuckDB's call has the same meaning as each of these, so a different answer is an error. */
export const EVERYDAY: Calls = [
  ...infix('= != < <= > >= + - * / % & |', 'b', 'n'),
  ['*', 'm * n'],
  ['%', 'x % 7'],
  ['$div', 'b DIV n', 'b // n'],
  ['<=>', 'maybe <=> i', 'maybe IS NOT DISTINCT FROM i'],
  ['$in', 'n IN (1, 5, 7)'],
  ['$and', 'flag AND i > 0'],
  ['$or', 'flag OR i > 0'],
  ['$not', 'NOT flag'],
  ['isnull', 'maybe IS NULL'],
  ['$case', 'CASE WHEN n < 3 THEN i WHEN n < 9 THEN g ELSE 0 END'],
  ['if', 'if(flag, x, y)'],
  ...same('coalesce nullif', 'maybe, i'),
  ...same('greatest least', 'i, g'),
  ['negative', '-i'],
  ...same('abs sign', 'i'),
  ...same('floor ceil round sqrt ln log10', 'x + 1'),
  ['round', 'round(y * x, 2)'],
  ['round', 'round(m, 1)'],
  ['truncate', 'truncate(m, 1)', 'trunc(m, 1)'],
  ['exp', 'exp(y)'],
  ['pow', 'pow(x, y)'],
  cast('x', 'BIGINT', 'trunc(x)::BIGINT'),
  cast('x', 'DECIMAL(12, 3)'),
  cast('x', 'STRING'),
  cast('m', 'INT', 'trunc(m)::INT'),
  cast('m', 'DOUBLE'),
  cast('m', 'STRING'),
  cast('b', 'STRING'),
  cast('t', 'STRING'),
  cast('d', 'STRING'),
  cast('t', 'DATE'),
  cast('digits', 'BIGINT'),
  cast('digits', 'DOUBLE'),
  cast('stamp', 'DATETIME'),
  ...same('year quarter month day hour minute second dayofyear weekofyear dayname monthname last_day', 't'),
  ['dayofweek', 'dayofweek(t)', 'dayofweek(t) + 1'],
  ['weekday', 'weekday(d)', 'isodow(d) - 1'],
  ...['month', 'week', 'hour'].map(
    (unit) => ['date_trunc', `date_trunc(t, '${unit}')`, `date_trunc('${unit}', t)`] as const,
  ),
  ['minute_floor', 'minute_floor(t, 5)', 'time_bucket(INTERVAL 5 MINUTE, t)'],
  ['days_add', 'date_add(d, INTERVAL n DAY)', 'd + n'],
  ['days_sub', 't - INTERVAL 7 DAY'],
  ['hours_add', 't + INTERVAL 8 HOUR'],
  ['months_add', 't + INTERVAL 1 MONTH'],
  ['datediff', 'datediff(t, u)', 't::DATE - u::DATE'],
  ['seconds_diff', 'timestampdiff(SECOND, u, t)', "date_sub('second', u, t)"],
  ['years_diff', 'timestampdiff(YEAR, u, t)', "date_sub('year', u, t)"],
  ['date_format', "date_format(t, '%Y-%m-%d %H:%i:%s')", "strftime(t, '%Y-%m-%d %H:%M:%S')"],
  ['date_format', "date_format(t, '%b %Y')", "strftime(t, '%b %Y')"],
  ['str_to_date', "str_to_date(stamp, '%Y-%m-%d %H:%i:%s')", "strptime(stamp, '%Y-%m-%d %H:%M:%S')"],
  ['unix_timestamp', 'unix_timestamp(t)', 'epoch(t)'],
  ['from_unixtime', 'from_unixtime(b)', 'make_timestamp(b * 1000000)::STRING'],
  ...same('length lower upper trim reverse md5', 's'),
  ['char_length', 'char_length(s)', 'length(s)'],
  ['concat', "concat(s, '/', digits)"],
  ['concat_ws', "concat_ws('/', s, maybe)"],
  ['substring', 'substring(s, n, 5)'],
  ...same('left right', 's, 14'),
  ...same('lpad rpad', "digits, 12, '0'"),
  ['replace', "replace(s, 'Site', 'host-')"],
  ['split_part', "split_part(s, '@', 2)"],
  ['instr', "instr(s, '@')"],
  ['starts_with', "starts_with(s, 'User-1')"],
  ['like', "s LIKE '%12%Site_'"],
  ['like', "s LIKE '%12%Site%'"],
  ['regexp', "s REGEXP '[0-9]{2}7@Site[1-4]+'", "regexp_matches(s, '[0-9]{2}7@Site[1-4]+')"],
  ['regexp_extract', "regexp_extract(s, '@([A-Za-z]+[0-9]+)', 1)"],
  ['regexp_replace', "regexp_replace(s, '[0-9]+', '#')", "regexp_replace(s, '[0-9]+', '#', 'g')"],
];

export const EVERYDAY_AGGREGATES: Calls = [
  ...same('count sum avg min max median', 'x'),
  ['stddev_samp', 'stddev_samp(x)', 'coalesce(stddev_samp(x), 0)'],
  ['count', 'count(DISTINCT i)'],
  ['count', 'count(DISTINCT i, n)', 'count(DISTINCT (i, n))'],
  ...same('count_if bool_or', 'flag'),
  ...same('max_by min_by', 'i, id'),
];

/** Each is followed by OVER. */
export const EVERYDAY_WINDOWS: Calls = [
  ...same('row_number rank dense_rank', ''),
  ...same('lag lead first_value last_value sum avg max', 'x'),
  ['ntile', 'ntile(3)'],
];

const JSON_TEXT = `concat('{"a": ', i, ', "b": ["', s, '"]}')`;
const URL = "concat('https://', replace(s, '@', '.'), '/p?a=', n)";

/** Values for a parameter of each kind, with the likeliest first. */
export const VALUES: Readonly<Record<string, readonly string[]>> = {
  integer: ['i', 'n', '2', '200000 + 100 * n + n', '256'],
  number: ['y', 'x', '0.5'],
  text: ['s', "'Site'", 'digits', 'stamp', JSON_TEXT, "'$.b'", URL],
  moment: ['t', 'u'],
  date: ['d'],
  time: ['time(t)'],
  boolean: ['flag', 'TRUE', 'id >= 0'],
  array: ['array(n, i, g)', 'array(flag, TRUE, FALSE)', 'array(array(n), array(i))', '[0.5]'],
  map: ['map(n, i, 0, g)'],
  json: [`json_parse(${JSON_TEXT})`],
  bitmap: ['to_bitmap(g)'],
  hll: ['hll_hash(g)'],
  varbinary: ['to_binary(hex(s))'],
};

/** Null for a function that only other calls reach. */
export const OTHER_CALLS: Readonly<Record<string, string | null>> = {
  $try_cast: null,
  $exact_cast: null,
  $single_row: null,
  $row_key: null,
  $number_key: 'digits < cast(b AS LARGEINT)',
  $array_reverse: 'reverse(array(n, i, g))',
  '^': 'b ^ i',
  named_struct: "named_struct('a', i)",
  struct_element: 'struct_element(struct(i, n), 1)',
  array_apply: "array_apply(array(n, i, g), '>', 5)",
  bitmap_from_base64: 'bitmap_from_base64(bitmap_to_base64(to_bitmap(g)))',
  hll_from_base64: 'hll_from_base64(hll_to_base64(hll_hash(g)))',
  json_search: `json_search(${JSON_TEXT}, 'one', '%Site%')`,
  parse_data_size: "parse_data_size(concat(digits, 'kB'))",
  parse_url: `parse_url(${URL}, 'HOST')`,
  unicode_normalize: "unicode_normalize(s, 'NFC')",
  uuid_to_int: 'uuid_to_int(md5(s))',
  char: 'char(64 + n)',
  auto_partition_name: "auto_partition_name('list', s)",
  day_hour_add: "t + INTERVAL '1 2' DAY_HOUR",
  day_second_add: "t + INTERVAL '1 2:3:4' DAY_SECOND",
  minute_second_add: "t + INTERVAL '1:2' MINUTE_SECOND",
  second_microsecond_add: "t + INTERVAL '1.2' SECOND_MICROSECOND",
  next_day: "next_day(d, 'Monday')",
  get_format: "get_format(DATE, if(flag, 'ISO', 'USA'))",
  from_iso8601_date: 'from_iso8601_date(left(stamp, 10))',
  convert_tz: "convert_tz(t, 'UTC', 'Europe/Paris')",
  window_funnel: "window_funnel(3600, 'default', t, flag, n > 6)",
  sequence_match: "sequence_match('(?1).*(?2)', t, flag, n > 6)",
  sequence_count: "sequence_count('(?1).*(?2)', t, flag, n > 6)",
  nth_value: 'nth_value(x, 2)',
  percent_rank: 'percent_rank()',
  cume_dist: 'cume_dist()',
};
