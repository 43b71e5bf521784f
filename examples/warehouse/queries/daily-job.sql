-- Both statements can be run again: the first replaces the days that it writes, and bitmaps ignore repeats.
SET enable_auto_create_when_overwrite = true;

-- expect: colocate
INSERT OVERWRITE TABLE viewer_days PARTITION (*)
SELECT p.day, p.viewer_id, v.plan, sum(p.seconds)
FROM plays p JOIN viewers v ON v.viewer_id = p.viewer_id
WHERE p.day >= '2026-03-01'
GROUP BY p.day, p.viewer_id, v.plan;

INSERT INTO audiences
SELECT day, genre, bitmap_agg(viewer_id)
FROM plays LATERAL VIEW explode(genres) g AS genre
WHERE day >= '2026-03-01'
GROUP BY day, genre;
