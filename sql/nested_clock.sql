-- A comparison with the clock moves with no write at all, and reads only the rows that crossed the boundary.
\i test/support/regress.sql

CREATE TABLE events (id int PRIMARY KEY, kind int, at timestamptz, pinned boolean DEFAULT false);
CREATE INDEX ON events (at);
CREATE TABLE kinds (kind int PRIMARY KEY, label text);
INSERT INTO kinds VALUES (0, 'even'), (1, 'odd');
INSERT INTO events
SELECT n, n % 2, now() - (n % 2 * 40 + 10) * interval '1 day' + n * interval '1 second', n % 100 = 1
FROM generate_series(1, 10000) n;
ANALYZE events, kinds;

-- The clock stands still in a transaction, so these rows are inside however long it takes, and outside once it ends.
BEGIN;
INSERT INTO events
SELECT n, n % 2, now() - interval '30 days' + interval '1 microsecond', n = 10001 FROM generate_series(10001, 10004) n;
SELECT define('plain', $$ SELECT kind, count(*) FROM events WHERE at > now() - interval '30 days' GROUP BY 1 $$);
SELECT define('either', $$
    SELECT kind, count(*) FROM events WHERE pinned OR current_timestamp - interval '30 days' < at GROUP BY 1 $$);
SELECT define('filtered', $$
    SELECT kind, count(*) FILTER (WHERE at > now() - interval '30 days') AS month,
           count(*) FILTER (WHERE at BETWEEN now() - interval '90 days' AND now()) AS quarter
    FROM events GROUP BY 1 $$);
SELECT define('joined', $$
    SELECT label, count(id) FROM kinds k LEFT JOIN events e ON e.kind = k.kind AND at > now() - interval '30 days'
    GROUP BY 1 $$);
SELECT define('aged', $$ SELECT kind, count(*) FROM events WHERE now() - at < interval '1 month' GROUP BY 1 $$);
SELECT define('expired', $$ SELECT id FROM events WHERE at <= now() - interval '30 days' AND id > 9990 $$);
COMMIT;

SELECT * FROM plain ORDER BY 1;
SELECT * FROM plain_live ORDER BY 1;
SELECT name, reads(format('TABLE %s_live', name), 'events') BETWEEN 1 AND 30 AS few FROM definitions ORDER BY 1;
SELECT * FROM settle();

-- Nothing has crossed since.
SELECT * FROM settle();

-- Rows that cross and change between the same two refreshes count once.
BEGIN;
INSERT INTO events
SELECT n, n % 2, now() - interval '30 days' + interval '1 microsecond' FROM generate_series(10005, 10008) n;
SELECT * FROM settle();
COMMIT;
DELETE FROM events WHERE id = 10005;
UPDATE events SET kind = 1, pinned = true WHERE id = 10006;
UPDATE events SET at = now() WHERE id IN (10002, 10007);
SELECT * FROM settle();

-- Any other use of the clock changes every row.
SELECT define('ages', 'SELECT id, now() - at AS age FROM events WHERE id = 1');
