import type { LiveState } from '#fe/console/protocol';
import { joinExamplesOf } from '../common/examples.ts';
import { useTabState } from '../common/hooks.ts';

const STORAGE_KEY = 'colo.draft';
const MAX_REPLACED = 10;
/** With three, a drill can stop a backend and still read and write. */
const SAMPLE_REPLICAS = 3;

/** As a database: none is chosen. */
export const NO_DATABASE = '';

const sampleScript = (replicas: number): string => `CREATE DATABASE sample;
USE sample;
CREATE TABLE users (user_id BIGINT, name VARCHAR(32)) UNIQUE KEY(user_id)
DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ("replication_num" = "${replicas}", "colocate_with" = "by_user");
CREATE TABLE orders (user_id BIGINT, amount DECIMAL(9, 2))
DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ("replication_num" = "${replicas}", "colocate_with" = "by_user");
INSERT INTO users VALUES (1, 'one'), (2, 'two'), (3, 'three'), (4, 'four');
INSERT INTO orders VALUES (1, 9.90), (1, 25.00), (2, 4.50), (3, 12.00), (4, 7.25);
SELECT u.user_id, sum(o.amount) FROM orders o JOIN users u ON o.user_id = u.user_id GROUP BY u.user_id;`;

/** All that decides what a run does. */
export interface Inputs {
  readonly sql: string;
  readonly database?: string;
  /** The value of `colo_join_strategy`. */
  readonly strategy: string;
  /** The value of `colo_planner`. */
  readonly planner: string;
}

interface Edits extends Partial<Inputs> {
  /** Whether the user has typed in it. Only then is there something to lose. */
  readonly isTyped?: boolean;
}

interface Stored extends Edits {
  /** The drafts that others have taken the place of, the latest last. */
  readonly replaced?: readonly Edits[];
}

/** The editor's contents, which Query, Compare and Drill share. */
export interface Draft extends Inputs {
  /** A script that creates two colocated tables on this cluster. */
  readonly sample: string;
  /** The text that `restore` would bring back. */
  readonly replacedSql?: string;
  edit(changes: Edits): void;
  /** Takes over what a run of `sql` has changed, unless the editor has gone on to another text. */
  follow(sql: string, changes: Edits): void;
  /** Puts another text in the editor, and keeps what the user had typed. */
  replace(changes: Edits & Pick<Inputs, 'sql'>): void;
  /** Shows `sql` on the Query page, without running it. */
  open(sql: string, database?: string, settings?: Edits): void;
  restore(): void;
  forgetReplaced(): void;
}

const worthKeeping = (edits: Edits): Edits[] => (edits.isTyped && edits.sql?.trim() ? [edits] : []);

/**
 * Until it is edited, it is the first example of a join. It outlasts a reload of its tab. Its database stays chosen when
 * it is dropped, so that its statements never run in another.
 */
export function useDraft({ databases, planner, cluster }: LiveState): Draft {
  const [stored, update] = useTabState<Stored>(STORAGE_KEY, {});
  const database = stored.database ?? joinExamplesOf(databases)[0]?.database ?? databases[0]?.name;
  const example = databases.find(({ name }) => name === database)?.examples.find(({ isJoin }) => isJoin);
  const aliveCount = cluster.backends.filter(({ state }) => state === 'alive').length;
  const replace: Draft['replace'] = (changes) =>
    update(({ replaced = [], ...old }) => ({
      database,
      ...old,
      ...changes,
      isTyped: false,
      replaced: [...replaced, ...worthKeeping(old)].slice(-MAX_REPLACED),
    }));
  return {
    sql: stored.sql ?? example?.sql ?? '',
    database: database || undefined,
    strategy: stored.strategy ?? 'auto',
    planner: stored.planner ?? planner,
    sample: sampleScript(Math.max(1, Math.min(SAMPLE_REPLICAS, aliveCount))),
    replacedSql: stored.replaced?.at(-1)?.sql,
    edit: (changes) => update((old) => ({ database, ...old, ...changes })),
    follow: (sql, changes) => update((old) => (old.sql === sql ? { ...old, ...changes } : old)),
    replace,
    open: (sql, chosen = database, settings = {}) => {
      replace({ ...settings, sql, database: chosen });
      location.hash = '#query';
    },
    restore: () =>
      update(({ replaced = [], ...old }) => ({
        ...replaced.at(-1),
        replaced: [...worthKeeping(old), ...replaced.slice(0, -1)],
      })),
    forgetReplaced: () => update((old) => ({ ...old, replaced: old.replaced?.slice(0, -1) })),
  };
}

export const inputsOf = ({ sql, database, strategy, planner }: Inputs): Inputs => ({
  sql,
  database,
  strategy,
  planner,
});
