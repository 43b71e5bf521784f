/** ALTER TABLE on a cluster. Nearly every change is one of the catalog alone; one of a column's type rewrites the rows. */

import { retypedColumns } from '#compiler/schema/column-types';
import type { Table } from '#compiler/schema/model';
import type { Edit } from '#compiler/schema/state';
import type { StatementOf } from '#compiler/syntax/ast';
import { refused, unsupported } from '#shared/errors';
import { isNested } from '#shared/types';
import { unlessAborted } from '../coordinator/rewrite-locks.ts';
import { Conversion } from '../maintenance/convert-rowsets.ts';
import { definitionEdits, isRemoval } from './definitions.ts';
import type { QueryServices } from './services.ts';
import type { Session } from './session.ts';

type Alteration = StatementOf<'alterTable'>;

interface Planned {
  readonly edits: readonly Edit[];
  readonly before: Table;
  /** Set if the rows must be written again: the table as the edits leave it. */
  readonly retyped?: Table;
}

/** By the catalog as it is now. The session gets the warnings of only the latest call. */
function plan(services: QueryServices, session: Session, statement: Alteration, earlier: readonly string[]): Planned {
  session.warnings = [...earlier];
  const [edits, before] = [definitionEdits(services, session, statement), session.table(statement.table)];
  const tables = edits.flatMap((edit) => (edit.op === 'put' && edit.entity.kind === 'table' ? edit.entity : []));
  const after = tables.find(({ id }) => id === before.id);
  const retyped = after ? retypedColumns(before, after) : [];
  const nested = retyped.find(({ type }) => isNested(type));
  if (nested) throw unsupported(`adding a field to a STRUCT, as in column ${nested.name}`);
  return { edits, before, retyped: retyped.length > 0 ? after : undefined };
}

export async function alterTable(services: QueryServices, session: Session, statement: Alteration): Promise<void> {
  const { catalog, coordinator } = services;
  const earlier = session.warnings;
  const first = plan(services, session, statement, earlier);
  if (!first.retyped) return catalog.commit(first.edits, isRemoval(statement) ? 'removal' : 'change');

  const { id, name, columns } = first.before;
  const limits = session.limits('insert_timeout');
  const replan = (): Required<Planned> => {
    const { edits, before, retyped } = plan(services, session, statement, earlier);
    if (!retyped || before.id !== id || before.columns !== columns)
      throw refused(`Nothing was changed: another statement has changed the columns of table ${name} meanwhile`);
    return { edits, before, retyped };
  };
  const rewrite = async (): Promise<void> => {
    await unlessAborted(coordinator.writesEnded(id), limits.signal);
    const conversion = new Conversion(services, replan().retyped);
    try {
      await conversion.run(limits);
      const { edits, retyped } = replan();
      const others = edits.filter((edit) => edit.op !== 'put' || edit.entity !== retyped);
      catalog.commit([...others, ...conversion.edits(retyped)]);
    } finally {
      conversion.release();
    }
  };
  await coordinator.rewriteLocks.holding(id, () => coordinator.writeGates.closing(id, rewrite), limits.signal);
}
