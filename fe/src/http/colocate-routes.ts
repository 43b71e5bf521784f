/** Doris's `/api/colocate` routes. */
import { type Context, Hono } from 'hono';
import { availableBackends } from '#compiler/cluster/view';
import { resequence } from '#compiler/schema/groups';
import type { Group } from '#compiler/schema/model';
import { refused } from '#shared/errors';
import type { Services } from '../statements/services.ts';
import { showGroups } from '../statements/show-cluster.ts';

export const success = (context: Context, data: unknown = null): Response =>
  context.json({ msg: 'success', code: 0, data, count: 0 });

function checkSequence(body: unknown, group: Group, usableIds: readonly number[]): asserts body is number[][] {
  if (!Array.isArray(body) || body.length !== group.sequence.length)
    throw refused(
      `The body must be a JSON array with one array of backend ids for each of the ${group.sequence.length} buckets`,
    );
  body.forEach((ids: unknown, bucket) => {
    if (!Array.isArray(ids) || ids.length !== group.replicaCount || new Set(ids).size !== ids.length)
      throw refused(`Bucket ${bucket} needs ${group.replicaCount} different backend ids`);
    const unusable = ids.findIndex((id) => !usableIds.includes(id) && !group.sequence[bucket]!.includes(id));
    if (unusable >= 0)
      throw refused(
        `Backend ${JSON.stringify(ids[unusable])} of bucket ${bucket} does not exist, is dead or is being decommissioned`,
      );
  });
}

export function colocateRoutes(services: Services): Hono {
  const { catalog, membership } = services;
  const groupOf = ({ req }: Context): Group => {
    const group = catalog.groups.get(Number(req.query('group_id')));
    if (!group || String(group.databaseId) !== req.query('db_id'))
      throw refused(`No group has db_id ${req.query('db_id')} and group_id ${req.query('group_id')}`);
    return group;
  };
  const mark = (isStable: boolean) => (context: Context) => {
    membership.mark(groupOf(context), isStable);
    return success(context);
  };
  const idsOf = (groups: readonly Group[]) => groups.map((group) => ({ dbId: group.databaseId, grpId: group.id }));

  return new Hono()
    .get('/', (context) => {
      const groups = [...catalog.groups.values()];
      const infos = showGroups(services).rows.map((row) => row.map(String));
      return success(context, {
        infos,
        unstableGroupIds: idsOf(groups.filter((group) => !membership.health(group).isStable)),
        allGroupIds: idsOf(groups),
      });
    })
    .post('/group_stable', mark(false))
    .delete('/group_stable', mark(true))
    .post('/bucketseq', async (context) => {
      const body: unknown = await context.req.json().catch(() => undefined);
      const group = groupOf(context);
      checkSequence(body, group, availableBackends(membership.view()));
      catalog.commit(resequence(catalog, group, body));
      return success(context);
    });
}
