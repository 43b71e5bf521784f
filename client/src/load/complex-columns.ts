/** How the values of ARRAY, MAP, STRUCT, JSON, BITMAP and HLL columns stand in a file, in SQL that Doris has too. */
import { quoteName } from '#shared/values/format';

const FAMILIES = ['array', 'map', 'struct', 'json', 'bitmap', 'hll'] as const;
export type Family = (typeof FAMILIES)[number];

/** A server answers a SELECT of a sketch with NULL, and loads one only through a function. */
const SKETCH_FUNCTIONS: Partial<
  Record<Family, { readonly toText: string; readonly fromText: string; readonly empty: string }>
> = {
  bitmap: { toText: 'bitmap_to_string', fromText: 'bitmap_from_string', empty: '' },
  hll: { toText: 'hll_to_base64', fromText: 'hll_from_base64', empty: 'AA==' },
};

/** Of a type as DESC prints it. Undefined for a number, a time or text. */
export const familyNamed = (type: string): Family | undefined =>
  FAMILIES.find((family) => type.toLowerCase().startsWith(family));

export const isNestedFamily = (family?: Family): boolean =>
  family === 'array' || family === 'map' || family === 'struct';

/** The entries of Stream Load's `columns` header that turn the fields of these columns into sketches. NULL becomes an empty one. */
export function sketchMappings(columns: readonly { readonly name: string; readonly family?: Family }[]): string[] {
  return columns.flatMap(({ name, family }) => {
    const functions = family && SKETCH_FUNCTIONS[family];
    return functions
      ? `${quoteName(name)}=${functions.fromText}(ifnull(${quoteName(name)}, '${functions.empty}'))`
      : [];
  });
}

/** The same shape, with text in place of every number and time, since JSON would round a DOUBLE. */
function withTextMembers(type: string): string {
  return type.replace(/\([\d\s,]*\)/g, '').replace(/([^<>,:]+)(:?)/g, (_, word: string, colon: string) => {
    return colon ? `${quoteName(word.trim())}:` : (familyNamed(word.trim()) ?? 'string');
  });
}

/** What to select for a column's text. A nested value comes as JSON, because its own text escapes nothing. */
export function textSql(name: string, type: string): string {
  const [column, family] = [quoteName(name), familyNamed(type)];
  if (isNestedFamily(family)) return `to_json(CAST(${column} AS ${withTextMembers(type)}))`;
  const functions = family && SKETCH_FUNCTIONS[family];
  return functions ? `${functions.toText}(${column})` : column;
}
