/** Stand-ins for columns that Colo refuses. A query may carry such a column along, but never compute with it. */
import { countLineFeeds } from '#client/load/source';
import { clauseAt, closing, type TableStatement } from './clauses.ts';
import { after, type Edit, type Token, unquoted } from './script.ts';

/** These may be key columns, which a STRING cannot. */
const SHORT_TYPE = /^(IPV[46]|DATEV1|DATETIMEV1|DECIMALV2)$/;
const LONG_TYPE = /^(ARRAY|MAP|STRUCT|JSONB?|VARIANT|BITMAP|HLL|QUANTILE_STATE|AGG_STATE|VARBINARY)$/;
const AGGREGATION = /^(SUM|MIN|MAX|REPLACE|REPLACE_IF_NOT_NULL|(HLL|BITMAP|QUANTILE)_UNION|GENERIC)$/;

export interface TextColumn {
  readonly name: string;
  /** What it really is, such as `JSON`. */
  readonly kind: string;
  readonly edit: Edit;
}

/** The tokens of each column, without those in angle brackets, as of `MAP<INT, INT>`. */
function columnsOf({ tokens, table }: TableStatement): Token[][] {
  if (tokens[table.next]?.key !== '(') return [];
  const columns: Token[][] = [[]];
  let angles = 0;
  for (const token of tokens.slice(table.next + 1, closing(tokens, table.next))) {
    const key = token.depth === 1 ? token.key : '';
    if (key === '>') angles--;
    if (key === ',' && angles === 0) columns.push([]);
    else if (angles === 0) columns.at(-1)!.push(token);
    if (key === '<') angles++;
  }
  return columns.filter((column) => column.length > 1 && column[0]!.key !== 'INDEX');
}

/** The names in the first brackets of a clause. */
function namesIn(create: TableStatement, clause: string): string[] {
  const { tokens } = create;
  const at = clauseAt(create, clause) ?? Infinity;
  const open = tokens.findIndex(({ key }, index) => index > at && index <= at + 3 && key === '(');
  return open < 0 ? [] : tokens.slice(open, closing(tokens, open)).map((token) => unquoted(token).toLowerCase());
}

/** It keeps the line breaks, so that an error further down has the right line. */
export function replacement({ sql, tokens }: TableStatement, first: Token, last: Token, text: string): Edit {
  const old = sql.slice(first.start - tokens[0]!.start, last.end - tokens[0]!.start);
  return { start: first.start, end: last.end, text: text + '\n'.repeat(countLineFeeds(old)) };
}

/** The columns that become text. One that decides where a row goes does not, and so the table is refused. */
export function textColumnsOf(create: TableStatement): TextColumn[] {
  const placing = [...namesIn(create, 'DISTRIBUTED'), ...namesIn(create, 'PARTITION')];
  return columnsOf(create).flatMap(([first, ...rest]) => {
    const [name, type] = [unquoted(first!), rest[0]!.key];
    const words = rest.flatMap(({ key, depth }) => (depth === 1 ? key : []));
    const isGenerated = words.includes('AS');
    const isWide = type.startsWith('DECIMAL') && rest[1]?.key === '(' && Number(rest[2]?.text) > 38;
    if (!isGenerated && !isWide && !SHORT_TYPE.test(type) && !LONG_TYPE.test(type)) return [];
    // A file need not have a generated column, and rows would then be merged by a key of NULLs.
    if ([...placing, ...(isGenerated ? namesIn(create, 'KEY') : [])].includes(name.toLowerCase())) return [];
    const aggregation = words.find((word) => AGGREGATION.test(word))?.replace(/^(?!REPLACE).*/, 'MAX') ?? '';
    const edit = replacement(
      create,
      rest[0]!,
      rest.at(-1)!,
      `${LONG_TYPE.test(type) ? 'STRING' : 'VARCHAR'} ${aggregation}`,
    );
    return { name, kind: isGenerated ? 'generated' : isWide ? `${type}(${rest[2]!.text})` : type, edit };
  });
}

/** Takes out AUTO_INCREMENT and ON UPDATE. A counter becomes NOT NULL, so that a row without its number is refused. */
export function automaticValuesOf(create: TableStatement): { name: string; phrase: string; edit: Edit }[] {
  return columnsOf(create).flatMap((column) =>
    Object.entries({ AUTO_INCREMENT: 'NOT NULL', 'ON UPDATE CURRENT_TIMESTAMP': '' }).flatMap(([phrase, text]) => {
      const at = column.findIndex((_, index) => index > 1 && after(column, phrase, index) !== undefined);
      if (at < 0) return [];
      const next = after(column, phrase, at)!;
      const last = column[next]?.key === '(' ? closing(column, next) : next - 1;
      return { name: unquoted(column[0]!), phrase, edit: replacement(create, column[at]!, column.at(last)!, text) };
    }),
  );
}
