/** The rewrites of Doris's that change which joins there are, or what can be colocated, in the order of its Rewriter. */
import { withUniqueColumns } from '../replace-columns.ts';
import { RULES, type Rule } from '../rules.ts';
import { dropConstantKeys, dropUnusedPadding, outerToAnti, relaxFilteredMarks } from './join-kinds.ts';
import { orderListedTables, sinkSemiJoins } from './join-shapes.ts';
import { aggregateByForeignKeys, dropIdleJoins } from './key-constraints.ts';
import { pushLimitsIntoAggregates, pushLimitsIntoJoins } from './limits.ts';
import { dropRenames, flattenJoins } from './projections.ts';
import { subqueriesToWindows } from './subquery-windows.ts';
import { pullJoinsAboveUnions } from './union-joins.ts';

export const CONSTANT_KEY_RULE = 'ELIMINATE_CONST_JOIN_CONDITION';

const unlessOrdered =
  (rule: Rule): Rule =>
  (plan, context) =>
    context.settings.keepsJoinOrder ? plan : rule(plan, context);

/** `name` is Doris's, for `disable_nereids_rules`. */
const unlessDisabled =
  (name: string, rule: Rule): Rule =>
  (plan, context) =>
    context.settings.doris.disabledRules.has(name) ? plan : rule(plan, context);

const flatten: Rule = (plan, { columns }) => flattenJoins(plan, columns);

export const DORIS_RULES: readonly Rule[] = [
  (plan, { columns }) => withUniqueColumns(plan, columns),
  unlessDisabled('AGG_SCALAR_SUBQUERY_TO_WINDOW_FUNCTION', subqueriesToWindows),
  relaxFilteredMarks,
  dropRenames,
  RULES.pushDown,
  unlessDisabled('INFER_JOIN_NOT_NULL', (plan) => dropUnusedPadding(plan)),
  outerToAnti,
  unlessOrdered(orderListedTables),
  flatten,
  unlessOrdered(sinkSemiJoins),
  RULES.pruneColumns,
  (plan, { catalog }) => dropIdleJoins(plan, catalog),
  unlessDisabled('PUSH_DOWN_AGG_THROUGH_JOIN_ON_PKFK', (plan, { catalog }) => aggregateByForeignKeys(plan, catalog)),
  flatten,
  unlessDisabled('PULL_UP_JOIN_FROM_UNION_ALL', (plan, { columns }) => pullJoinsAboveUnions(plan, columns)),
  flatten,
  unlessDisabled(CONSTANT_KEY_RULE, dropConstantKeys),
  (plan, { settings }) => pushLimitsIntoAggregates(plan, settings.doris.maxLeadingGroups),
  pushLimitsIntoJoins,
  RULES.pruneColumns,
  RULES.pruneTablets,
];
