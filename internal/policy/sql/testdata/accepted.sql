SELECT id, total FROM orders LIMIT 10
select ID from Orders limit 50;
SELECT o.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.total DESC NULLS LAST LIMIT 5 OFFSET 1
SELECT id FROM orders FETCH FIRST 3 ROWS ONLY
SELECT id FROM orders LIMIT 0
SELECT count(*), sum(total), round(avg(total), 2) FROM orders LIMIT 1
SELECT status, count(*) AS n FROM orders GROUP BY status HAVING count(*) > 0 ORDER BY n LIMIT 9
SELECT date_trunc('month', placed) AS month, count(*) FILTER (WHERE total > 5) FROM orders GROUP BY 1 ORDER BY month LIMIT 9
SELECT status, grouping(status) FROM orders GROUP BY ROLLUP (status) LIMIT 9
SELECT DISTINCT status FROM orders LIMIT 9
SELECT DISTINCT ON (s) status AS s, id FROM orders ORDER BY s, id LIMIT 9
SELECT total AS card FROM orders ORDER BY card LIMIT 9
SELECT id, rank() OVER (PARTITION BY status ORDER BY total), sum(total) OVER w FROM orders WINDOW w AS (ORDER BY id ROWS 1 PRECEDING) LIMIT 9
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders LIMIT 1
WITH big AS (SELECT id, total FROM orders WHERE total > 10), n(k) AS (SELECT count(*) FROM big) SELECT big.*, k FROM big, n LIMIT 9
WITH total AS (SELECT sum(total) AS total FROM orders) SELECT total FROM total LIMIT 1
SELECT * FROM (SELECT id, lower(status), total::text FROM orders) s WHERE lower <> '' AND s.total <> '' LIMIT 9
SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id) AND id IN (SELECT customer_id FROM orders) LIMIT 9
SELECT c.name, o.total FROM customers c LEFT JOIN LATERAL (SELECT total FROM orders WHERE customer_id = c.id LIMIT 1) o ON true LIMIT 9
SELECT name FROM orders JOIN customers USING (id) LIMIT 9
SELECT id FROM orders UNION ALL SELECT id FROM customers ORDER BY id LIMIT 9
SELECT column1 FROM (VALUES (1), (2)) v LIMIT 2
SELECT sku, stock.count FROM shop.stock LIMIT 9
SELECT CASE WHEN total BETWEEN 1 AND 9 THEN 'small' ELSE coalesce(status, '') END, nullif(id, 0), greatest(id, -1) FROM orders LIMIT 9
SELECT id FROM orders WHERE status LIKE 'p!%' ESCAPE '!' OR status SIMILAR TO 'p%' OR status ~* '^\w' OR status = ANY (ARRAY['a']) OR status IS NULL LIMIT 9
SELECT extract(year FROM placed), placed AT TIME ZONE 'UTC', current_date - interval '1 day', trim(status), total::numeric(9,1), (ARRAY[id])[1] FROM orders LIMIT 9
SELECT '订单 -- O''Brien', E'a\x3bb', $$/*$$ LIMIT 1
