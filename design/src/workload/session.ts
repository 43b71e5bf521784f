/** What the USE and SET statements of a file leave in force. */
import { describeExpr } from '#compiler/explain/describe-expr';
import type { CatalogState } from '#compiler/schema/state';
import { assign, type Variables } from '#compiler/session/state';
import { findVariable, variableLiteral } from '#compiler/session/variables';
import type { Assignment } from '#compiler/syntax/ast';
import { ColoError } from '#shared/errors';
import type { PlannerName } from '#shared/plan/strategies';
import { quoteName } from '#shared/values/format';

export interface Session {
  readonly database: string;
  /** What `colo_planner` is until one of `settings` changes it. */
  readonly planner: PlannerName;
  readonly variables: Variables;
  /** The SET statements that give a new connection those variables. */
  readonly settings: readonly string[];
}

export const newSession = (database: string, planner: PlannerName = 'colo'): Session => ({
  database,
  planner,
  variables: { system: new Map([['colo_planner', planner]]), user: new Map() },
  settings: [],
});
export const useSql = (database: string): string => `USE ${quoteName(database)}`;
/** The statements that bring a new connection to the session's state. */
export const setupOf = ({ database, planner, settings }: Session): string[] => [
  useSql(database),
  `SET colo_planner = '${planner}'`,
  ...settings,
];

/** Never GLOBAL, so that one file's setting cannot reach another's queries on a cluster. */
function assignmentSql({ scope, name }: Assignment, { system, user }: Variables): string {
  if (scope === 'user') return `SET @${quoteName(name)} = ${describeExpr(user.get(name)!)}`;
  const known = findVariable(name).name;
  return `SET ${known} = ${describeExpr(variableLiteral(system.get(known)!))}`;
}

/** Makes each assignment that Colo can make, and reports the others. `text` is the statement as written. */
export function afterSet(
  session: Session,
  schema: CatalogState,
  { assignments, text }: { readonly assignments: readonly Assignment[]; readonly text: string },
  onRefused: (error: ColoError) => void,
): Session {
  let { variables } = session;
  const made: string[] = [];
  for (const assignment of assignments) {
    try {
      ({ variables } = assign({ schema, database: session.database, variables }, [assignment]));
      made.push(assignmentSql(assignment, variables));
    } catch (error) {
      if (!(error instanceof ColoError)) throw error;
      onRefused(error);
    }
  }
  const runsAsWritten = made.length === assignments.length && assignments.every(({ scope }) => scope !== 'global');
  return { ...session, variables, settings: [...session.settings, ...(runsAsWritten ? [text] : made)] };
}
