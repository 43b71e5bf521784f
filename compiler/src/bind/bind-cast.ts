/** CAST and TRY_CAST as a statement writes them. */
import { refused } from '#shared/errors';
import { type Expr, literal } from '#shared/plan/expr';
import { INT, isFloating, isText, type SqlType, typeName } from '#shared/types';
import { castCanFail, dorisAllowsCast } from '../logical/cast-rules.ts';
import { castTo, makeCall } from '../logical/expressions.ts';
import { dorisWouldRefuse } from '../syntax/doris-refusals.ts';
import type { Environment } from './environment.ts';

/** A cast to CHAR(n) or VARCHAR(n) cuts the text to n characters. */
export function bindCast(operand: Expr, type: SqlType, isTry: boolean, { settings, notes }: Environment): Expr {
  const isStrict = settings.isStrictCast === true;
  if (!dorisAllowsCast(operand.type, type, isStrict)) {
    const cast = `cast of ${typeName(operand.type).toUpperCase()} to ${typeName(type).toUpperCase()}`;
    if (isStrict || isTry || operand.type.kind === 'time' || type.kind === 'time') throw refused(`There is no ${cast}`);
    notes.warnings.push(dorisWouldRefuse(`it has no ${cast}`));
  }
  const fails = isStrict && !isTry && castCanFail(operand.type, type);
  const own = isText(operand.type) && isFloating(type) ? { ...settings, refusesNonFinite: true } : settings;
  const converted = castTo(operand, type, fails ? '$exact_cast' : '$cast', own);
  if (!('length' in type) || (isText(operand.type) && 'length' in operand.type && operand.type.length <= type.length))
    return converted;
  return { ...makeCall('left', converted, literal(BigInt(type.length), INT)), type };
}
