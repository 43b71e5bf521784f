/** The `queries.sql` of a capture: the logged queries that can be planned on its schema, the most frequent first. */

import { groupBy } from '#shared/collections';
import { counted, excerpt } from '#shared/values/format';
import { readQueries } from './queries.ts';
import { describeLog, logWithin, parseLog, type QueryLog } from './query-log.ts';
import { Schema } from './schema.ts';

export interface CapturedQueries {
  /** Empty if no query is left. */
  readonly text: string;
  readonly count: number;
  readonly report: readonly string[];
}

const MAX_NAMED_SKIPS = 10;

export function captureQueries(schemaText: string, database: string, wholeLog: QueryLog): CapturedQueries {
  const schema = new Schema({ name: 'schema.sql', text: schemaText }, database);
  const log = logWithin(schema.catalog, database, parseLog(wholeLog));
  const { queries, warnings } = readQueries(schema, [], false, 'doris', log);

  const bySettings = groupBy(queries, ({ session }) => session.settings.map((sql) => `${sql};\n`).join(''));
  const paragraphs = [...bySettings].flatMap(([settings, own]) => {
    const texts = own.map(({ weight, sql }) => `-- weight: ${weight}\n${sql};\n`);
    return settings === '' ? texts : [settings, ...texts, settings.replace(/= '[^']*'/g, '= DEFAULT')];
  });
  const plannedLines = new Set(queries.map(({ line }) => line));
  const skipped = log.queries.filter(({ line }) => !plannedLines.has(line));
  const skips = skipped.slice(0, MAX_NAMED_SKIPS).map(({ line, count, sql }) => {
    const cause = warnings.findLast((warning) => warning.line === line)?.message;
    return `  ${cause} (${counted(count, 'run')}): ${excerpt(sql.replace(/\s+/g, ' '))}`;
  });
  const unnamed = skipped.length - skips.length;
  return {
    text: paragraphs.join('\n'),
    count: queries.length,
    report: [
      `From ${log.name}: ${describeLog(log)}`,
      ...skips,
      ...(unnamed > 0 ? [`  ${unnamed} more are skipped`] : []),
    ],
  };
}
