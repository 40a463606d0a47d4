-- Groups expire only if no open group downstream would change, and queries on the source never miss them.
\i test/support/regress.sql

CREATE TABLE usage (customer int, day int, units int);
INSERT INTO usage SELECT n % 3, n % 30, n FROM generate_series(1, 300) n;
SELECT define('daily', 'SELECT customer, day, sum(units) AS units, count(DISTINCT units) FROM usage GROUP BY 1, 2');
SELECT rollup.create('tens', 'SELECT day / 10 AS ten, sum(units) FROM daily GROUP BY 1', 'manual');
SELECT rollup.create('recent', 'SELECT max(day) FROM daily', 'manual');
SELECT rollup.create('in_full', 'SELECT day / 20 AS twenty, sum(units) FROM daily TABLESAMPLE system (100) GROUP BY 1', 'manual');

SELECT rollup.expire('daily', 'day < 10');
SELECT rollup.seal('tens', 'ten = 0');
SELECT rollup.expire('daily', 'day < 10');
SELECT rollup.seal('in_full', 'twenty = 0');

-- A reader of the live view counts too, though it captures nothing.
CREATE VIEW current AS SELECT day, units FROM daily_live;
SELECT rollup.create('via_live', 'SELECT day / 5 AS five, sum(units) FROM current GROUP BY 1', 'manual');
SELECT rollup.seal('via_live', 'five = 0');
SELECT rollup.expire('daily', 'day < 6');
SELECT rollup.expire('daily', 'day < 5');
SELECT rollup.drop('via_live');

-- What is pending for a reader anyway does not count, and it is not refreshed.
INSERT INTO usage VALUES (1, 25, 1), (1, 31, 1);
SELECT rollup.expire('daily', 'day < 11');
SELECT rollup.expire('daily', 'day < 10');
SELECT name, state FROM rollup.status ORDER BY name::text;
SELECT count(*) FROM rollup.status, rollup.refresh(name);
TABLE tens ORDER BY 1;

-- A sealed total whose rows are all gone differs from the query, but nothing in it is late.
SELECT count(*) AS differ, (SELECT count(*) FROM rollup.late('tens', with_rows => true)) AS late FROM rollup.late('tens');

-- By force the rows leave the open groups as any others do.
SELECT rollup.expire('daily', 'day < 12', force => true);
SELECT difference('tens_live', 'SELECT 0, 14250 UNION ALL SELECT day / 10, sum(units) FROM usage WHERE day >= 12 GROUP BY 1');

-- A group also changes where its row does not show it yet. These are kept by deltas, and by the query.
SELECT define('by_day', 'SELECT customer, day, count(*) AS calls FROM usage GROUP BY 1, 2');
CREATE FUNCTION can_expire(query text, seal text = 'false') RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL client_min_messages = error;
    PERFORM rollup.seal(rollup.create('reader', query, 'manual'), seal);
    PERFORM rollup.expire('by_day', 'day < 5');
    RAISE division_by_zero;
EXCEPTION
    WHEN division_by_zero THEN RETURN true;
    WHEN object_not_in_prerequisite_state THEN RETURN false;
END $$;
SELECT query, can_expire(format(query, 'by_day')) AS open, can_expire(format(query, 'by_day_live')) AS open_live,
       can_expire(format(query, 'by_day'), seal) AS sealed, can_expire(format(query, 'by_day_live'), seal) AS sealed_live
FROM (VALUES ('SELECT day / 10 AS ten, greatest(sum(calls) - 500, 0) FROM %s GROUP BY 1', 'ten = 0'),
             ('SELECT sum(calls), day / 10 AS ten FROM %s GROUP BY 2 HAVING sum(calls) > 500', 'ten = 0'),
             ('SELECT ten + 1 AS next, sum(calls) > 500 FROM (SELECT day / 10 AS ten, calls FROM %s) s GROUP BY ten', 'next = 1'),
             ('SELECT sum(calls) > 500 FROM %s', 'true'),
             ('SELECT customer, max(day) + 1 FROM %s GROUP BY 1', 'true')) cases (query, seal);
CREATE TABLE plans AS SELECT n AS customer, 500 + n AS included FROM generate_series(0, 2) n;
SELECT seal, can_expire($$
    SELECT ten, included, greatest(calls - included, 0)
    FROM (SELECT customer, day / 10 AS ten, sum(calls) AS calls FROM by_day GROUP BY 1, 2) totals JOIN plans USING (customer)
    $$, seal) FROM unnest('{ten = 1, ten = 0, included > 0}'::text[]) seal;

-- Only the owner may, and the predicate follows the rules of a seal.
CREATE ROLE regress_clerk;
GRANT ALL ON daily TO regress_clerk;
SET ROLE regress_clerk;
SELECT rollup.expire('daily', 'true', true);
SELECT rollup.retain('daily', NULL);
RESET ROLE;
DROP OWNED BY regress_clerk;
DROP ROLE regress_clerk;
SELECT rollup.expire('daily', 'units > 1');
SELECT rollup.expire('daily', '1 / (day - 20) = 1', true);
SELECT rollup.expire('daily', 'day = 20', NULL);
SELECT predicate, kind FROM rollup.seals WHERE name = 'daily'::regclass;

-- The rewrite reads from the source what the stages have given up, also in a plan from before.
\i test/support/rewrite.sql
PREPARE report AS SELECT customer, sum(units), count(DISTINCT units) FROM usage GROUP BY 1;
CREATE FUNCTION reports() RETURNS TABLE (answered_from text, query text) LANGUAGE sql AS $$
    SELECT * FROM answer('EXECUTE report', 'SELECT day, sum(units) FROM usage GROUP BY 1',
                         'SELECT DISTINCT day, units FROM usage') $$;
SELECT * FROM reports();
SELECT rollup.expire('daily', 'customer = 2 AND day < 20', true);
DELETE FROM usage WHERE units % 7 = 0;
SELECT * FROM reports();
SELECT count(rollup.expire('daily', format('customer = %s AND day = 22', n), true)) FROM generate_series(1, 40) n;
SELECT * FROM reports();
