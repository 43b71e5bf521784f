/** The catalog keeps each index as the text of its clause. This reads and writes that text. */

import { quoteName, quoteString } from '#shared/values/format';
import type { IndexDefinition } from '../syntax/ast-definitions.ts';
import { INDEX_METHODS, parseIndex } from '../syntax/parse-column.ts';
import { parseFragment } from '../syntax/parse-statement.ts';
import { propertyListSql } from './properties.ts';

export const indexOfText = (text: string): IndexDefinition => parseFragment(text, parseIndex);

export function indexSql({ name, columns, method, properties, comment }: IndexDefinition): string {
  return [
    `INDEX ${quoteName(name)} (${columns.map(quoteName).join(', ')}) USING ${method}`,
    ...(properties.size > 0 ? [`PROPERTIES (${propertyListSql(properties).join(', ')})`] : []),
    ...(comment ? [`COMMENT ${quoteString(comment)}`] : []),
  ].join(' ');
}

/** As it was written, unless Doris would refuse that. */
export const indexTextForDoris = (text: string): string =>
  parseFragment(text, (parser) => {
    const index = parseIndex(parser);
    if (parser.dorisRefusals.length === 0) return text;
    return indexSql({ ...index, method: INDEX_METHODS.includes(index.method) ? index.method : 'INVERTED' });
  });
