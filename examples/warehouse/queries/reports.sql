SELECT plan, count(DISTINCT viewer_id) AS viewers, sum(seconds) AS seconds FROM viewer_days GROUP BY plan ORDER BY plan;

SELECT genre, bitmap_union_count(viewers) AS reached, intersect_count(viewers, day, '2026-03-01', '2026-03-03') AS returned
FROM audiences GROUP BY genre ORDER BY genre;

-- expect: colocate
SELECT json_extract_string(p.client, '$.device') AS device, count(*) AS premium_plays
FROM plays p JOIN viewers v ON v.viewer_id = p.viewer_id
WHERE v.plan = 'premium'
GROUP BY device ORDER BY device;
