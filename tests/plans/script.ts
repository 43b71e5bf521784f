// The state of one .plan file, and the text of a plan.
import { compile } from '#compiler/compile';
import { OfflineSchema } from '#compiler/ddl/offline-schema';
import { describeExpr } from '#compiler/explain/describe-expr';
import { joinName } from '#compiler/explain/explain';
import { livePartitions } from '#compiler/schema/model';
import { assign } from '#compiler/session/state';
import { withRecorded } from '#compiler/statistics/recorded';
import { parseStatements } from '#compiler/syntax/parse-statement';
import { ColoError } from '#shared/errors';
import { inputsOf } from '#shared/plan/tree';
import { STRING } from '#shared/types';
import { convertValue } from '#shared/values/convert';

const NOW_MS = Date.UTC(2025, 0, 15);
const namesOf = (exprs) => exprs.map((expr) => describeExpr(expr).replace(/\[#\d+\]/g, '')).join(', ');

function describeScan(node, schema) {
  const table = schema.tables.get(node.tableId);
  const read = table.partitions.filter(({ id }) => node.partitionIds.includes(id));
  const share = (what, part, whole) => (part < whole ? [`${what}=${part}/${whole}`] : []);
  return [
    table.name,
    ...(node.predicates.length > 0 ? [`where ${namesOf(node.predicates)}`] : []),
    ...share('partitions', read.length, livePartitions(table).length),
    ...share('tablets', node.slotTablets.flat().length, read.flatMap(({ tablets }) => tablets).length),
  ];
}

function detailsOf(node, schema) {
  switch (node.kind) {
    case 'scan':
      return describeScan(node, schema);
    case 'join':
      return [
        joinName(node).replace(' JOIN', '').toLowerCase(),
        node.strategy ?? 'gathered',
        ...(node.refusal ? [`(${node.refusal.cause})`] : []),
      ];
    case 'exchange':
      return [node.routing.kind, ...(node.routing.keys ? [`by ${namesOf(node.routing.keys)}`] : [])];
    case 'aggregate':
      return [node.phase, ...(node.groups.length > 0 ? [`by ${namesOf(node.groups)}`] : [])];
    case 'filter':
      return [namesOf(node.predicates)];
    default:
      return [];
  }
}

function linesOf(node, schema) {
  const below = inputsOf(node).flatMap((input) => linesOf(input, schema));
  if (node.kind === 'project') return below;
  const rows = node.estimatedRows === undefined ? [] : [`~${Math.round(node.estimatedRows)}`];
  return [[node.kind, ...detailsOf(node, schema), ...rows].join(' '), ...below.map((line) => `  ${line}`)];
}

export class PlanScript {
  #offline = new OfflineSchema({ backendCount: 3, database: 'test', nowMs: NOW_MS, onGap: () => {} });
  #backends = 3;
  #variables;
  #statistics = new Map();
  #unstable = new Set();

  apply(text) {
    if (/^(statistics|backends|(un)?stable) /.test(text)) {
      for (const line of text.split('\n')) this.#direct(...line.trim().split(/\s+/));
      return;
    }
    for (const { statement } of parseStatements(text, { onGap: () => {} })) {
      if (statement.kind === 'set') this.#variables = assign(this.#session(), statement.assignments).variables;
      else if (!this.#offline.apply(statement)) throw new Error(`No line ---- follows: ${text}`);
    }
  }

  plan(sql) {
    const gaps = new Set();
    const onGap = ({ message }) => gaps.add(`cannot run: ${message}`);
    const instabilityOf = ({ name }) => (this.#unstable.has(name) ? 'the test says so' : undefined);
    try {
      const { plan, notes } = compile(parseStatements(sql, { onGap })[0], {
        ...this.#session(),
        onGap,
        cluster: { backends: this.#backends, threads: this.#backends, instabilityOf },
        statistics: (table) => withRecorded(table, this.#statistics.get(table.id) ?? { rows: 1000, columns: [] }),
      });
      return [...linesOf(plan.root, this.#offline.state), ...gaps, ...notes.warnings.map((text) => `warning: ${text}`)];
    } catch (error) {
      if (!(error instanceof ColoError)) throw error;
      return [`error: ${error.message}`];
    }
  }

  #session() {
    const { state: schema, database } = this.#offline;
    return { schema, database, variables: this.#variables, nowMs: NOW_MS };
  }

  #direct(word, subject, ...figures) {
    if (word === 'backends') this.#backends = Number(subject);
    else if (word === 'unstable') this.#unstable.add(subject);
    else if (word === 'stable') this.#unstable.delete(subject);
    else if (word === 'statistics') this.#state(this.#offline.table(subject), figures);
    else throw new Error(`Unknown directive ${word}`);
  }

  #state(table, figures) {
    const stated = new Map(figures.map((figure) => figure.split('=')));
    const columns = table.columns.map(({ name, type }) => {
      if (!stated.has(name)) return undefined;
      const [distinct, ...ends] = stated.get(name).split(':');
      const [min, max] = ends.map((text) => convertValue(text, STRING, type, true));
      return { distinct: Number(distinct), nulls: 0, min, max };
    });
    this.#statistics.set(table.id, { rows: Number(stated.get('rows')), columns });
  }
}
