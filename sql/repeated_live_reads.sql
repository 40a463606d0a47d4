-- A session reuses what its earlier reads of a live view worked out, for as long as that is right.
\i test/support/regress.sql

CREATE TABLE usage (customer int, kind text, amount int);
INSERT INTO usage SELECT n % 5, 'k' || n % 3, n FROM generate_series(1, 60) n;
SELECT define('totals', 'SELECT customer, kind, count(*), sum(amount) FROM usage GROUP BY 1, 2');
SELECT define('peaks', 'SELECT customer, kind, max(amount), string_agg(kind, '''') FROM usage GROUP BY 1, 2');

-- Reads each rollup under each condition often enough for its patch to be kept.
CREATE FUNCTION verdict() RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(min(name || ': ' || difference(format('(SELECT * FROM %s_live WHERE %s)', name, condition),
                                                   format('SELECT * FROM (%s) q WHERE %s', query, condition))), 'right')
    FROM definitions, generate_series(1, 6),
         unnest(ARRAY['customer = 1', 'customer = 9::bigint', 'customer = 1 AND kind > ''k0''', '2 = customer',
                      'customer = 1 AND kind IS NULL', 'customer = (SELECT NULL::int)']) condition $$;
SELECT verdict();

-- Groups come, change and go.
INSERT INTO usage VALUES (1, 'k0', 100), (9, 'new', 1), (1, NULL, 2), (NULL, 'k1', 3), (1, repeat('long', 900), 4);
DELETE FROM usage WHERE customer = 2 AND kind = 'k1';
SELECT verdict();
UPDATE usage SET customer = 2 WHERE customer = 9;
SELECT verdict();

-- What is rolled back is not remembered.
BEGIN;
INSERT INTO usage VALUES (1, 'k2', 1000);
SELECT verdict();
ROLLBACK;
SELECT verdict();
BEGIN;
SELECT count(rollup.refresh(name)) FROM definitions;
SELECT verdict();
ROLLBACK;
SELECT verdict();

-- The stored rows move, and then take the changes.
VACUUM FULL totals, peaks;
SELECT verdict();
SELECT name, live, method, stored FROM settle();
SELECT verdict();
TRUNCATE usage;
INSERT INTO usage VALUES (1, 'k1', 7);
SELECT verdict();
SELECT count(rollup.refresh(name)) FROM definitions;
SELECT verdict();

-- One look-up finds that the changes are another customer's. A scan that starts again does not ask that each time.
INSERT INTO usage VALUES (0, 'k0', 1);
SELECT starts, way(format('SELECT (SELECT sum(sum) FROM totals_live WHERE customer = n) FROM generate_series(1, %s) n', starts))
FROM generate_series(1, 2) starts;
