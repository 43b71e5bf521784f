/**
 * A gap is something that Doris accepts and Colo's engine cannot run: a type, a function, a clause or a statement.
 *
 * The parser, the binder and the DDL rules report each gap to their caller and go on. A cluster refuses the statement
 * at the first one. A design tool collects them, since a plan needs no engine.
 */
import type { ColoError } from '#shared/errors';

/** Takes the error that a cluster answers with. */
export type GapHandler = (gap: ColoError) => void;

export const refuseGap: GapHandler = (gap) => {
  throw gap;
};
