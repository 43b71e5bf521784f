/**
 * What the throwaway cluster runs in place of Doris DDL that Colo refuses and that has no bearing on buckets. Each
 * change is reported, and none reaches the schema that `advise` writes.
 */
import { replicasIn } from '#client/connection/sql-client';
import { withReplicas } from '#client/dump/definitions';
import {
  clauseAt,
  closing,
  findProperty,
  removeProperty,
  setProperty,
  type TableStatement,
  tableProperties,
} from './clauses.ts';
import { automaticValuesOf, replacement, textColumnsOf } from './column-stand-ins.ts';
import { asTableStatement, replicaAllocations } from './schema.ts';
import { after, type Edit, edited, parseScript, type Statement, unquoted } from './script.ts';

const SIDE_STATEMENT =
  /^(ANALYZE|GRANT|REVOKE|(CREATE|DROP|BUILD) (INDEX|MATERIALIZED VIEW|ROUTINE LOAD|USER|ROLE|WORKLOAD|RESOURCE|STORAGE))\b/;
const SIDE_ALTERATION = /^(ADD|DROP) (INDEX|ROLLUP|CONSTRAINT)\b/;

export interface StandIn {
  readonly statement: TableStatement;
  readonly change: string;
}

function reread(original: TableStatement, sql: string): TableStatement {
  const { file, line } = original;
  return { ...asTableStatement(parseScript(file, sql)[0]!, 'CREATE TABLE')!, line };
}

const changed = (create: TableStatement, edits: readonly Edit[]): TableStatement =>
  reread(create, edited(create.sql, edits, create.tokens[0]!.start));

/** Undefined if there is no part to edit. */
function standInFor(create: TableStatement, parts: readonly { edit: Edit }[], change: string): StandIn | undefined {
  const edits = parts.map(({ edit }) => edit);
  return edits.length > 0 ? { statement: changed(create, edits), change } : undefined;
}

/** Statements that change neither a table's rows nor their places. */
export function isBesideThePoint(statement: Statement): boolean {
  const next = asTableStatement(statement, 'ALTER TABLE')?.table.next;
  const words = statement.tokens.slice(next).map(({ key }) => key);
  return (next === undefined ? SIDE_STATEMENT : SIDE_ALTERATION).test(words.slice(0, 3).join(' '));
}

export function withTextColumns(create: TableStatement): StandIn | undefined {
  const columns = textColumnsOf(create);
  return standInFor(
    create,
    columns,
    `holds ${columns.map(({ name, kind }) => `${name} (${kind})`).join(', ')} as text here, which no query may compute with`,
  );
}

export function withoutAutomaticValues(create: TableStatement): StandIn | undefined {
  const columns = automaticValuesOf(create);
  return standInFor(
    create,
    columns,
    `lacks ${columns.map(({ name, phrase }) => `${phrase} on ${name}`).join(' and ')} here, so any data must have the values`,
  );
}

/** A rollup has its table's buckets, and the other two clauses only sort the rows of one. */
export function withoutOtherOrders(create: TableStatement): StandIn | undefined {
  const { tokens } = create;
  const clauses = ['CLUSTER BY', 'ORDER BY', 'ROLLUP'].flatMap((phrase) => {
    const at = clauseAt(create, phrase.split(' ')[0]!);
    const open = at && after(tokens, `${phrase} (`, at);
    const last = open && tokens[closing(tokens, open - 1)];
    return last ? { phrase, edit: replacement(create, tokens[at]!, last, '') } : [];
  });
  return standInFor(create, clauses, `lacks its ${clauses.map(({ phrase }) => phrase).join(' and ')} here`);
}

export function withFewerReplicas(create: TableStatement, backendCount: number): StandIn | undefined {
  const allocations = replicaAllocations(create);
  const isTagged = allocations.some((allocation) => /tag\.location\.(?!default:\d+$)/.test(allocation));
  const wanted = Math.max(...allocations.map(replicasIn));
  if ((wanted <= backendCount && !isTagged) || clauseAt(create, 'LIKE') !== undefined) return undefined;
  const count = Math.min(wanted, backendCount);
  const isStated = tableProperties(create).some(({ key }) => unquoted(key).startsWith('replication_'));
  const stated = isStated ? create : changed(create, [setProperty(create, 'replication_num', '3')]);
  return {
    statement: reread(create, withReplicas(stated.sql, count)),
    change: `has ${count} of its ${wanted} replicas here${isTagged ? ', without resource tags' : ''}`,
  };
}

/** Two partitions that take every row, because Doris treats a table with only one in another way. */
export function withFixedPartitions(create: TableStatement): StandIn | undefined {
  const { tokens } = create;
  const first = clauseAt(create, 'AUTO', 'PARTITION');
  const at = clauseAt(create, 'PARTITION');
  const switchName = 'dynamic_partition.enable';
  const isDynamic =
    tableProperties(create).some(({ key }) => unquoted(key).startsWith('dynamic_partition.')) &&
    !/false/i.test(findProperty(create, switchName)?.value.text ?? '');
  if (first === undefined || at === undefined || (first === at && !isDynamic) || tokens[at + 3]?.key !== '(')
    return undefined;
  const columnsEnd = closing(tokens, at + 3);
  const last = tokens[columnsEnd + 1]?.key === '(' ? closing(tokens, columnsEnd + 1) : columnsEnd;
  const column = tokens[tokens[at + 5]?.key === '(' ? at + 6 : at + 4];
  if (last < 0 || !column) return undefined;
  const halves = `PARTITION earlier VALUES LESS THAN ('20000101'), PARTITION later VALUES LESS THAN MAXVALUE`;
  const text = tokens[at + 2]!.key === 'RANGE' ? `PARTITION BY RANGE(${column.text}) (${halves})` : '';
  return {
    statement: changed(create, [
      { start: tokens[first]!.start, end: tokens[last]!.end, text },
      ...(isDynamic ? [setProperty(create, switchName, 'false')] : []),
    ]),
    change: `has ${text ? 'two fixed partitions' : 'one partition'} here, because Colo makes none by itself`,
  };
}

/** `refusal` is the cluster's answer to the statement. */
export function withoutRefusedProperty(create: TableStatement, refusal: string): StandIn | undefined {
  const [, name] = /the table property "([^"]+)"/.exec(refusal) ?? [];
  // A property about buckets cannot be left out without changing where rows go.
  const edits =
    name === undefined || /coloc|bucket|distribut|hash|replica/i.test(name) ? [] : removeProperty(create, name);
  return edits.length === 0
    ? undefined
    : { statement: changed(create, edits), change: `lacks the property "${name}" here, which Colo does not support` };
}
