/** The edges of the graph: all joins of the workload, gathered by the two tables that they bring together. */
import { groupBy, sumOf } from '#shared/collections';
import { weakestLabel } from '../estimate/basis.ts';
import { conditionKey } from '../plan/summary.ts';
import { placeText } from '../workload/findings.ts';
import type { Query } from '../workload/queries.ts';
import { figureOf } from './figures.ts';
import type { Edge, Figure, JoinCase, JoinVerdict, NamedTable } from './model.ts';
import { type JoinRecord, joinPicture, type QueryRecord } from './queries.ts';

const WORST_FIRST: readonly JoinVerdict[] = ['moves', 'small', 'colocated'];

interface Use {
  readonly query: Query;
  readonly join: JoinRecord;
}

const weighted = ({ query, join }: Use): number => query.weight * join.forecast.bytes;
const bytesOf = (uses: readonly Use[]): Figure =>
  figureOf(sumOf(uses, weighted), weakestLabel(uses.map(({ join }) => join.forecast)));

function caseOf(uses: readonly Use[]): JoinCase {
  const sorted = uses.toSorted((a, b) => weighted(b) - weighted(a));
  const { join } = sorted[0]!;
  const fix = join.fix();
  return {
    ...joinPicture(join),
    bytes: bytesOf(uses),
    places: [...new Set(sorted.map(({ query }) => placeText(query)))],
    isDirect: join.ends.isDirect,
    reason: join.summary.reason,
    fix: fix && {
      advice: fix.advice,
      sql: fix.statements.join('\n'),
      rewrites: fix.rewrites && figureOf(fix.rewrites.bytes, fix.rewrites),
    },
  };
}

/** The dearest first. `names` has the tables of the schema; a query file may have made others. */
export function edgesOf(records: readonly QueryRecord[], names: ReadonlyMap<string, string>): Edge[] {
  const uses = records.flatMap(({ query, joins }) => joins.map((join) => ({ query, join })));
  const endsOf = ({ join }: Use): Edge['ends'] => {
    const named = join.ends.tables.map(({ id, name }): NamedTable => ({ id, name: names.get(id) ?? name }));
    const [first, second] = named.sort((a, b) => (a.id < b.id ? -1 : 1));
    return [first!, second!];
  };
  const caseKey = ({ join: { summary, verdict } }: Use): string =>
    JSON.stringify([conditionKey(summary), summary.strategy, verdict, verdict === 'moves' && summary.reason]);
  const edges = [
    ...groupBy(uses, (use) =>
      endsOf(use)
        .map(({ id }) => id)
        .join(),
    ),
  ].map(
    ([id, own]): Edge => ({
      ...{ id, ends: endsOf(own[0]!), bytes: bytesOf(own) },
      weight: sumOf(own, ({ query }) => query.weight),
      cases: [...groupBy(own, caseKey).values()]
        .map(caseOf)
        .sort(
          (a, b) => WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict) || b.bytes.value - a.bytes.value,
        ),
    }),
  );
  return edges.sort((a, b) => b.bytes.value - a.bytes.value);
}
