-- Made-up rows: 1,000 viewers, of whom every fourth has upgraded, and 30,000 plays over three days.
INSERT INTO viewers SELECT number, 'premium', '2026-02-01 09:00:00' FROM numbers("number" = "1000") WHERE number % 4 = 0;

-- These changes are older, so they undo no upgrade although they come later.
INSERT INTO viewers SELECT number, 'free', '2026-01-01 09:00:00' FROM numbers("number" = "1000");

INSERT INTO plays
SELECT
  date_add(DATE '2026-03-01', INTERVAL number DIV 10000 DAY),
  number % 600 + 200 * (number DIV 10000),
  number % 100,
  if(number % 2 = 0, ['drama', 'crime'], ['comedy']),
  json_object('device', if(number % 5 = 0, 'tv', 'phone'))
FROM numbers("number" = "30000");
