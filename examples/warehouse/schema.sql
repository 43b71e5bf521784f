-- A small warehouse for a video site. Every table about viewers is bucketed by viewer_id in one group, so the daily
-- job joins and writes without moving a row, and each new day's partition lands beside the others.
CREATE DATABASE videos;
USE videos;

-- Changes arrive out of order. The sequence column makes the latest one win.
CREATE TABLE viewers (
  viewer_id BIGINT NOT NULL,
  plan VARCHAR(10) NOT NULL,
  changed_at DATETIME NOT NULL
)
UNIQUE KEY(viewer_id)
DISTRIBUTED BY HASH(viewer_id) BUCKETS 6
PROPERTIES ("replication_num" = "1", "colocate_with" = "by_viewer", "function_column.sequence_col" = "changed_at");

CREATE TABLE plays (
  day DATE NOT NULL,
  viewer_id BIGINT NOT NULL,
  seconds INT NOT NULL,
  genres ARRAY<VARCHAR(10)>,
  client JSON
)
DUPLICATE KEY(day, viewer_id)
AUTO PARTITION BY RANGE (date_trunc(day, 'day')) ()
DISTRIBUTED BY HASH(viewer_id) BUCKETS 6
PROPERTIES ("replication_num" = "1", "colocate_with" = "by_viewer");

CREATE TABLE viewer_days (
  day DATE NOT NULL,
  viewer_id BIGINT NOT NULL,
  plan VARCHAR(10) NOT NULL,
  seconds BIGINT NOT NULL
)
DUPLICATE KEY(day, viewer_id)
AUTO PARTITION BY RANGE (date_trunc(day, 'day')) ()
DISTRIBUTED BY HASH(viewer_id) BUCKETS 6
PROPERTIES ("replication_num" = "1", "colocate_with" = "by_viewer");

-- Bitmaps merge, so the audience of any span of days can be counted exactly.
CREATE TABLE audiences (
  day DATE NOT NULL,
  genre VARCHAR(10) NOT NULL,
  viewers BITMAP BITMAP_UNION
)
AGGREGATE KEY(day, genre)
DISTRIBUTED BY HASH(genre) BUCKETS 3
PROPERTIES ("replication_num" = "1");
