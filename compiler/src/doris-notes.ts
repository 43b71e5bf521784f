/** For EXPLAIN under Colo's own profile: a note on each join that Doris would treat differently. */
import { type ColumnId, columnsOf } from '#shared/plan/expr';
import type { JoinNode, PlanNode } from '#shared/plan/nodes';
import { STRATEGY_NAMES } from '#shared/plan/strategies';
import { mapInputs, nodesOf } from '#shared/plan/tree';
import { type Bound, type CompileInput, planStatement } from './compile.ts';
import { cutFragments } from './physical/fragments.ts';
import type { DistributedPlan } from './physical/planner.ts';
import { DORIS_PROFILE } from './search/doris/profile.ts';

/** The stored column that a column is, under whatever name. Its id is the same in every plan of one bound statement. */
function storedId(root: PlanNode, id: ColumnId): ColumnId {
  for (const node of nodesOf(root)) {
    const source = node.kind === 'project' ? node.exprs[node.output.findIndex((one) => one.id === id)] : undefined;
    if (source?.kind === 'column' && source.id !== id) return storedId(node, source.id);
  }
  return id;
}

const scansColumn = (root: PlanNode, id: ColumnId): boolean =>
  nodesOf(root).some((node) => node.kind === 'scan' && node.columns.some((column) => column.id === id));

function noteOn(join: JoinNode, doris: PlanNode): string | undefined {
  const [key] = join.keys;
  const [a, b] = key ? columnsOf([key.left, key.right]).map(({ id }) => storedId(join, id)) : [];
  if (a === undefined || b === undefined || !scansColumn(join.left, a) || !scansColumn(join.right, b)) return undefined;
  const twin = nodesOf(doris).find(
    (node) =>
      node.kind === 'join' && [node.left, node.right].every((side) => scansColumn(side, a) !== scansColumn(side, b)),
  );
  if (twin?.kind !== 'join')
    return "no join of these two tables; SET colo_planner = 'doris' shows what it does instead";
  const strategy = twin.keys.length > 0 ? twin.strategy : undefined;
  if (strategy === join.strategy) return undefined;
  const name = strategy ? STRATEGY_NAMES[strategy] : 'a nested loop';
  return join.strategy === 'colocate' && twin.refusal ? `${name}, because ${twin.refusal.message}` : name;
}

export function withDorisNotes(plan: DistributedPlan, bound: Bound, input: CompileInput): DistributedPlan {
  const { planner, forcedStrategy } = bound.settings;
  const hasJoin = nodesOf(plan.root).some(({ kind }) => kind === 'join');
  if (planner === 'doris' || forcedStrategy || bound.write?.rewrite || !hasJoin) return plan;
  const doris = planStatement(bound, { ...input, profile: DORIS_PROFILE }).root;
  const noted = (node: PlanNode): PlanNode =>
    mapInputs(node.kind === 'join' ? { ...node, dorisNote: noteOn(node, doris) } : node, noted);
  const root = noted(plan.root);
  return { ...plan, root, fragments: cutFragments(root, plan.fragments[0]!.sink) };
}
