import type { DesignSource } from '#fe/console/design/protocol';

const table = (name: string, rows: string, columns: string, key: string, buckets: number, group?: string): string =>
  `-- rows: ${rows}
CREATE TABLE ${name} (${columns})
DISTRIBUTED BY HASH(${key}) BUCKETS ${buckets}${group ? ` PROPERTIES ("colocate_with" = "${group}")` : ''};
`;

/** Each table is bucketed by its own id, which is the usual mistake. */
const SCHEMA = [
  table('customers', '5M', 'customer_id BIGINT, name VARCHAR(40), country VARCHAR(2)', 'customer_id', 6),
  table('orders', '400M', 'order_id BIGINT, customer_id BIGINT, ordered_on DATE', 'order_id', 24, 'sales'),
  table('order_items', '1200M', 'item_id BIGINT, order_id BIGINT, amount DECIMAL(10, 2)', 'item_id', 24, 'sales'),
].join('\n');

const QUERIES = `-- weight: 100
SELECT o.ordered_on, sum(i.amount) FROM orders o JOIN order_items i ON i.order_id = o.order_id GROUP BY 1;

SELECT c.country, count(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id GROUP BY 1;

SELECT * FROM order_items WHERE item_id = 4711;
`;

export const EXAMPLE: DesignSource = {
  schema: [{ name: 'schema.sql', text: SCHEMA }],
  queries: [{ name: 'queries.sql', text: QUERIES }],
  backends: undefined,
};
