/** Parquet and Arrow files that the server can read as they are, which is several times faster than their rows as CSV. */
import { isExact, isText, type SqlType, sameType, scaleOf } from '#shared/types';
import { quoteName } from '#shared/values/format';
import type { PlannedFile } from './body.ts';
import type { Column } from './columns.ts';
import type { LoadOptions } from './options.ts';

/** Whether every value of the file's type goes into the column unchanged, unless it is too long or too large. */
function keepsValues(from: SqlType, to: SqlType): boolean {
  if (isText(from)) return isText(to);
  if (from.kind === 'datetime') return to.kind === 'datetime' && from.scale <= to.scale;
  return sameType(from, to) || (isExact(from) && isExact(to) && scaleOf(from) <= scaleOf(to));
}

/** The headers for a load that fails on any bad row. Undefined if a value could need more than the server does. */
export function headersToSendAsItIs(
  { source, targets }: PlannedFile,
  table: readonly Column[],
  { null: nulls, label }: LoadOptions,
): Record<string, string> | undefined {
  const isPlain = targets.every((target, index) => {
    if (typeof target === 'string') return target === 'ignored';
    const { name, type } = source.fields[index]!;
    return name === target.name && table.includes(target) && !target.family && type && keepsValues(type, target.type);
  });
  const lacksClock = table.some((column) => column.defaultsToNow && !targets.includes(column));
  if (!source.stored || nulls || !isPlain || lacksClock) return undefined;
  return {
    format: source.stored.format,
    strict_mode: 'true',
    timezone: '+00:00',
    columns: targets.flatMap((target) => (typeof target === 'string' ? [] : quoteName(target.name))).join(),
    ...(label === undefined ? {} : { label }),
  };
}
