/**
 * Once a top-N has its rows, the first key of the last of them rules out most others. The sort tests that bound before it
 * stores a row, and so does the scan that the key comes from, which can then skip blocks and leave columns unread.
 */
import { type Column, type Expr, literal } from '#shared/plan/expr';
import { tracksBuildRows } from '#shared/plan/join-kinds';
import type { PlanNode, SortKey, SortNode } from '#shared/plan/nodes';
import { BOOLEAN, isComplex, textLength, type Value } from '#shared/types';

/** Each new bound is a constant that the evaluator keeps. */
const MAX_BOUND_LENGTH = 256;

const test = (name: string, ...args: Expr[]): Expr => ({ kind: 'call', name, args, type: BOOLEAN });

/** The scan and its column that give `column` unchanged, if dropping a row there only drops the rows made of it. */
function sourceOf(node: PlanNode, column: Column): { readonly scanId: number; readonly column: Column } | undefined {
  const position = node.output.findIndex(({ id }) => id === column.id);
  if (position < 0) return undefined;
  if (node.kind === 'scan') return { scanId: node.id!, column };
  if (node.kind === 'filter') return sourceOf(node.input, column);
  if (node.kind === 'join') return tracksBuildRows(node.joinKind) ? undefined : sourceOf(node.left, column);
  const expr = node.kind === 'project' ? node.exprs[position] : undefined;
  return node.kind === 'project' && expr?.kind === 'column' ? sourceOf(node.input, expr) : undefined;
}

export class TopBound {
  /** What a row must pass to be among the leading ones: at the sort, and at the scan. */
  predicates: readonly Expr[] = [];
  scanPredicates: readonly Expr[] = [];
  readonly source: ReturnType<typeof sourceOf>;
  readonly #keys: readonly SortKey[];

  constructor({ input, keys, limit }: SortNode) {
    this.#keys = keys;
    this.source = limit === undefined ? undefined : keys[0] && sourceOf(input, keys[0].column);
  }

  /** `value` is the first key of the last leading row. */
  tighten(value: Value): void {
    const { column, descending, nullsFirst } = this.#keys[0]!;
    if (isComplex(column.type) || textLength(value) > MAX_BOUND_LENGTH || (value === null && !nullsFirst)) return;
    // A row that ties may still win on a later key.
    const comparison = `${descending ? '>' : '<'}${this.#keys.length > 1 ? '=' : ''}`;
    const boundOn = (key: Column): Expr => {
      if (value === null) return test('isnull', key);
      const isBefore = test(comparison, key, literal(value, column.type));
      return nullsFirst ? test('$or', isBefore, test('isnull', key)) : isBefore;
    };
    this.predicates = [boundOn(column)];
    if (this.source) this.scanPredicates = [boundOn(this.source.column)];
  }
}
