\i test/support/regress.sql

CREATE TABLE usage (at timestamptz, customer int, units numeric);
INSERT INTO usage VALUES ('2024-01-01 20:00', 1, 37.5), ('2024-01-02 20:00', 1, 2);
CREATE PROCEDURE migrate(outputs text, keys text DEFAULT '1') LANGUAGE sql AS $$
    SELECT rollup.create('daily', format('SELECT %s FROM usage GROUP BY %s', outputs, keys), 'manual', replace => true)
$$;
\set day 'date_trunc(''day'', at) AS day'

CALL migrate(:'day' || ', sum(units) AS units');
SELECT rollup.seal('daily', $$ day < '2024-01-02' $$);
DELETE FROM usage WHERE at < '2024-01-02';

-- The sealed row keeps its value, and has NULL in the new column. The days stay those of the first time zone.
SET TimeZone = 'Asia/Tokyo';
CALL migrate(:'day' || ', count(*) AS calls, sum(units * 100) AS units');
SET TimeZone = 'UTC';
TABLE daily ORDER BY 1;
INSERT INTO usage VALUES ('2024-01-01 21:00', 1, 1), ('2024-01-02 21:00', 1, 1);
TABLE daily_live ORDER BY 1;

-- A type may change as long as no sealed value does.
CALL migrate(:'day' || ', count(*) AS calls, sum(units)::int AS units');
CALL migrate(:'day' || ', count(*) AS calls, sum(units)::numeric(10, 1) AS units');

-- The keys may not.
\set VERBOSITY terse
CALL migrate(:'day' || ', customer, sum(units) AS units', '1, 2');
CALL migrate('date_trunc(''month'', at) AS day, sum(units) AS units');
CALL migrate('sum(units) AS units', '()');

-- Nor does a failure cost a row.
CALL migrate(:'day' || ', sum(1 / (units - 1)) AS units');
SELECT version, (SELECT count(*) FROM rollup.verify(name)) AS problems FROM rollup.status;
TABLE daily ORDER BY 1;
