/**
 * What every branch of an OR demands of a column. Doris adds it beside the OR, and so counts it first (OrToIn and
 * AddMinMax): `(a = 1 AND b < 5) OR (a = 2 AND b < 9)` gains `a IN (1, 2)` and `b < 9`.
 */
import { minBy } from '#shared/collections';
import { type Call, type Column, columnsOf, type Expr, isCall, type Literal } from '#shared/plan/expr';
import { distinctColumns } from '../../logical/builders.ts';
import { conjunctsOf, distinctExprs } from '../../logical/expressions.ts';
import { isScalable, positionOf } from './estimate.ts';

const isOn = (column: Column, test: Expr, ...names: string[]): test is Call => {
  const [subject, ...values] = isCall(test, ...names) ? test.args : [];
  const areLiterals = values.every((value) => value.kind === 'literal' && value.value !== null);
  return subject?.kind === 'column' && subject.id === column.id && areLiterals;
};

function boundsOn(column: Column, branches: readonly (readonly Expr[])[]): Expr[] {
  const inEvery = (...names: string[]): Call[] => {
    const tests = branches.flatMap((branch) => branch.find((test) => isOn(column, test, ...names)) ?? []);
    return tests.length === branches.length ? tests : [];
  };
  const lists = inEvery('=', '$in');
  if (lists.length > 0)
    return [
      { ...lists[0]!, name: '$in', args: [column, ...distinctExprs(lists.flatMap(({ args }) => args.slice(1)))] },
    ];
  if (!isScalable(column.type)) return [];
  const boundOf = ({ args }: Call): number => positionOf((args[1] as Literal).value!, args[1]!.type);
  return [minBy(inEvery('>', '>='), boundOf), minBy(inEvery('<', '<='), (test) => -boundOf(test))].flatMap(
    (test) => test ?? [],
  );
}

export function boundsOfOr(conjunct: Expr): Expr[] {
  if (!isCall(conjunct, '$or')) return [];
  const branches = conjunct.args.map(conjunctsOf);
  return distinctColumns(columnsOf(branches[0]!)).flatMap((column) => boundsOn(column, branches));
}
