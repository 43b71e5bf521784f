/** What `sql_mode` changes in how a query is bound. A view must mean the same to every reader, whatever the reader's mode. */
import { unsupported } from '#shared/errors';
import type { Context } from './environment.ts';

const hasMode = ({ environment }: Context, mode: string): boolean =>
  String(environment.variable('session', 'sql_mode').value).split(',').includes(mode);

/** A view that is not yet in the catalog is being created. */
function isInStoredView({ environment, viewIds }: Context): boolean {
  return viewIds.length > 0 && environment.catalog.views.has(viewIds.at(-1)!);
}

/** Whether a column that is neither grouped nor aggregated stands for any of its group's values. */
export const allowsUngrouped = (context: Context): boolean =>
  isInStoredView(context) || !hasMode(context, 'ONLY_FULL_GROUP_BY');

/** Whether `||` is `concat`, and not OR. */
export function joinsWithPipes(context: Context): boolean {
  if (!hasMode(context, 'PIPES_AS_CONCAT')) return false;
  if (context.viewIds.length > 0)
    throw unsupported('|| in a view under the sql_mode PIPES_AS_CONCAT; write concat or OR');
  return true;
}
