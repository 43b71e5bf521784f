/** The `queries.sql` of a capture: the logged queries that can be planned on its schema, the most frequent first. */
import { readQueries } from '#design/workload/queries';
import { describeLog, logWithin, parseLog, type QueryLog } from '#design/workload/query-log';
import { Schema } from '#design/workload/schema';
import { groupBy } from '#shared/collections';
import { counted, excerpt } from '#shared/values/format';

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
  const { queries } = readQueries(schema, [], false, 'doris', log);
  const planned = queries.filter(({ failure }) => !failure);

  const bySettings = groupBy(planned, ({ session }) => session.settings.map((sql) => `${sql};\n`).join(''));
  const paragraphs = [...bySettings].flatMap(([settings, own]) => {
    const texts = own.map(({ weight, sql }) => `-- weight: ${weight}\n${sql};\n`);
    return settings === '' ? texts : [settings, ...texts, settings.replace(/= '[^']*'/g, '= DEFAULT')];
  });
  const skips = queries.flatMap(({ failure, weight, sql }) =>
    failure ? `  ${failure.message} (${counted(weight, 'run')}): ${excerpt(sql.replace(/\s+/g, ' '))}` : [],
  );
  const unnamed = skips.splice(MAX_NAMED_SKIPS).length;
  return {
    text: paragraphs.join('\n'),
    count: planned.length,
    report: [
      `From ${log.name}: ${describeLog(log)}`,
      ...skips,
      ...(unnamed > 0 ? [`  ${unnamed} more are skipped`] : []),
    ],
  };
}
