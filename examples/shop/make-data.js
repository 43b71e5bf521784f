// Writes the shop's sample data, the same every time: node examples/shop/make-data.js DIR
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [CUSTOMERS, ORDERS, ITEMS] = [5000, 40_000, 120_000];
const COUNTRIES = ['US', 'US', 'US', 'DE', 'FR', 'JP', 'BR'];
const STATUSES = ['shipped', 'shipped', 'shipped', 'open', 'cancelled'];
const dir = process.argv[2] ?? 'shop-data';

let seed = 1;
function upTo(most) {
  seed = (seed * 48_271) % 2_147_483_647;
  return 1 + (seed % most);
}
const oneOf = (values) => values[upTo(values.length) - 1];
const day = () => new Date(Date.UTC(2024, 0, upTo(90))).toISOString().slice(0, 10);

function write(table, header, count, cellsOf) {
  const rows = Array.from({ length: count }, (_, index) => cellsOf(index + 1).join(','));
  writeFileSync(join(dir, `${table}.csv`), `${[header, ...rows].join('\n')}\n`);
}

mkdirSync(dir, { recursive: true });
write('customers', 'customer_id,name,country', CUSTOMERS, (id) => [id, `customer ${id}`, oneOf(COUNTRIES)]);
write('orders', 'order_id,customer_id,ordered_on,status', ORDERS, (id) => [
  id,
  upTo(CUSTOMERS),
  day(),
  oneOf(STATUSES),
]);
write('order_items', 'item_id,order_id,product_id,amount', ITEMS, (id) => [
  id,
  upTo(ORDERS),
  upTo(800),
  (upTo(20_000) / 100).toFixed(2),
]);
