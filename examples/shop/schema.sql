-- A small shop with a typical mistake: each table is bucketed by its own id. Orders and their items are in one
-- colocation group, but they join on order_id, and order_items is not bucketed by that.
CREATE DATABASE shop;
USE shop;

-- rows: 5000
CREATE TABLE customers (
  customer_id BIGINT NOT NULL,
  name VARCHAR(40) NOT NULL,
  country VARCHAR(2) NOT NULL
)
UNIQUE KEY(customer_id)
DISTRIBUTED BY HASH(customer_id) BUCKETS 6
PROPERTIES ("replication_num" = "1");

-- rows: 40000
CREATE TABLE orders (
  order_id BIGINT NOT NULL,
  customer_id BIGINT NOT NULL,
  ordered_on DATE NOT NULL,
  status VARCHAR(10) NOT NULL
)
DUPLICATE KEY(order_id)
DISTRIBUTED BY HASH(order_id) BUCKETS 12
PROPERTIES ("replication_num" = "1", "colocate_with" = "sales");

-- rows: 120000
CREATE TABLE order_items (
  item_id BIGINT NOT NULL,
  order_id BIGINT NOT NULL,
  product_id INT NOT NULL,
  amount DECIMAL(10,2) NOT NULL
)
DUPLICATE KEY(item_id)
DISTRIBUTED BY HASH(item_id) BUCKETS 12
PROPERTIES ("replication_num" = "1", "colocate_with" = "sales");
