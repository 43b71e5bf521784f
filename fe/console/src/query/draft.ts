import { useState } from 'preact/hooks';
import type { DatabaseSchema } from '#fe/console/protocol';

const STORAGE_KEY = 'colo.draft';

export const SAMPLE_SCRIPT = `CREATE DATABASE sample;
USE sample;
CREATE TABLE users (user_id BIGINT, name VARCHAR(32)) UNIQUE KEY(user_id)
DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ("replication_num" = "1", "colocate_with" = "by_user");
CREATE TABLE orders (user_id BIGINT, amount DECIMAL(9, 2))
DISTRIBUTED BY HASH(user_id) BUCKETS 8 PROPERTIES ("replication_num" = "1", "colocate_with" = "by_user");
INSERT INTO users VALUES (1, 'one'), (2, 'two'), (3, 'three'), (4, 'four');
INSERT INTO orders VALUES (1, 9.90), (1, 25.00), (2, 4.50), (3, 12.00), (4, 7.25);
SELECT u.user_id, sum(o.amount) FROM orders o JOIN users u ON o.user_id = u.user_id GROUP BY u.user_id;`;

interface Edits {
  readonly sql?: string;
  readonly database?: string;
}

/** The editor's contents, which Query, Compare and Drill share. */
export interface Draft extends Edits {
  readonly sql: string;
  edit(changes: Edits): void;
  /** Shows `sql` on the Query page, without running it. */
  open(sql: string, database?: string): void;
}

/** Until it is edited, it is the first example of a join. It outlasts a reload of its tab. */
export function useDraft(databases: readonly DatabaseSchema[]): Draft {
  const [edits, setEdits] = useState<Edits>(() => JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '{}'));
  const schema =
    databases.find(({ name }) => name === edits.database) ??
    databases.find(({ examples }) => examples[0]?.isJoin) ??
    databases[0];
  const edit = (changes: Edits): void =>
    setEdits((old) => {
      const merged = { database: schema?.name, ...old, ...changes };
      try {
        sessionStorage.setItem(STORAGE_KEY, JSON.stringify(merged));
      } catch {
        // A script beyond the browser's quota is kept only in the page.
      }
      return merged;
    });
  return {
    sql: edits.sql ?? schema?.examples[0]?.sql ?? '',
    database: schema?.name,
    edit,
    open: (sql, database = schema?.name) => {
      edit({ sql, database });
      location.hash = '#query';
    },
  };
}
