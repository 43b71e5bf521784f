/** ALTER COLOCATE GROUP. Where the new replicas go is the caller's choice, since a cluster weighs its backends' disks. */
import { refused } from '#shared/errors';
import { isGlobalGroupName } from '#shared/values/bucket-hash';
import { resequence } from '../schema/groups.ts';
import { GLOBAL_DATABASE_ID, type Group } from '../schema/model.ts';
import { Placer } from '../schema/placement.ts';
import { readReplicas } from '../schema/properties.ts';
import type { Edit } from '../schema/state.ts';
import type { StatementOf } from '../syntax/ast.ts';
import { type DefinitionContext, databaseOf } from './context.ts';

type ChooseSequence = (group: Group, replicaCount: number) => Group['sequence'];

export function alterGroup(
  { group: name, properties }: StatementOf<'alterGroup'>,
  context: DefinitionContext,
  choose?: ChooseSequence,
): Edit[] {
  const isGlobal = isGlobalGroupName(name.name);
  if (isGlobal && name.database !== undefined)
    throw refused(`The global group ${name.name} belongs to no database: leave out ${name.database}`);
  const group = context.state.findGroup(isGlobal ? GLOBAL_DATABASE_ID : databaseOf(context, name).id, name.name);
  if (!group) throw refused(`Unknown colocation group '${name.name}'`);
  const replicas = readReplicas(properties, context.onGap);
  if (!replicas || properties.size !== 1)
    throw refused('ALTER COLOCATE GROUP takes one property: replication_num or replication_allocation');
  const { replicaCount, taggedAllocation } = replicas;
  const placer = new Placer(context);
  placer.checkCanPlace(replicaCount);
  const sequence = choose?.(group, replicaCount) ?? placer.sequence(group.sequence.length, replicaCount);
  return resequence(context.state, { ...group, taggedAllocation }, sequence, choose ? undefined : replicaCount);
}
