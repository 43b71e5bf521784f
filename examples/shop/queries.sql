-- Revenue by day, on every dashboard.
-- weight: 100
-- expect: colocate
-- max-shuffle-bytes: 100 KB
SELECT o.ordered_on, sum(i.amount) AS revenue
FROM orders o JOIN order_items i ON i.order_id = o.order_id
WHERE o.status != 'cancelled'
GROUP BY o.ordered_on;

-- Orders by country, once an hour.
SELECT c.country, count(*) AS orders
FROM orders o JOIN customers c ON c.customer_id = o.customer_id
GROUP BY c.country;

-- One item, looked up by support.
SELECT * FROM order_items WHERE item_id = 4711;
