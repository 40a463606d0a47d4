\i test/support/regress.sql

CREATE TABLE usage (id int PRIMARY KEY, customer int, day date, units int);
CREATE TABLE customers (customer int PRIMARY KEY, region text);
INSERT INTO customers VALUES (0, 'north'), (1, 'south'), (2, 'south');
INSERT INTO usage SELECT n, n % 3, current_date - n % 4 * 10, n FROM generate_series(1, 12) n;

-- Each rollup is judged by the same query over plain views, which reach down to the base tables.
CREATE SCHEMA judge_views;
CREATE FUNCTION stack(name text, query text, OUT strategy text) LANGUAGE plpgsql SET search_path = public AS $$
BEGIN
    strategy := judge.define(name, query);
    SET LOCAL search_path = judge_views, public;
    EXECUTE format('CREATE VIEW %I AS %s', name, query);
    UPDATE judge.definitions d SET query = format('TABLE judge_views.%I', d.name) WHERE d.name = stack.name;
END $$;
CREATE VIEW states AS
SELECT name, state, pending_changes, lag > '0' AS lags,
       coalesce(difference(name || '_live', 'TABLE judge_views.' || name), 'right') AS live
FROM rollup.status ORDER BY name::text;

SELECT stack('daily', 'SELECT customer, day, sum(units) AS units FROM usage GROUP BY 1, 2');
SELECT stack('regions', 'SELECT region, sum(units) AS units FROM daily JOIN customers USING (customer) GROUP BY 1');
SELECT stack('ranked', 'SELECT customer, day, rank() OVER (PARTITION BY customer ORDER BY units) FROM daily');
SELECT stack('recent', 'SELECT customer, sum(units) FROM daily WHERE day > current_date - 15 GROUP BY 1');
SELECT stack('shares', 'SELECT customer, day, rank, units FROM ranked JOIN daily USING (customer, day)');
SELECT name, source, depth FROM rollup.dependencies ORDER BY name::text, depth, source::text;

-- State, lag and the live view look through to the base tables.
UPDATE customers SET region = 'west' WHERE customer = 2;
TABLE states;
UPDATE usage SET units = -units WHERE id > 9;
TABLE states;

-- Without its upstream, a refresh has nothing to do. With it, both sides of the diamond move, and no sibling does.
SELECT method FROM rollup.refresh('shares', 'incremental', upstream => false);
SELECT method FROM rollup.refresh('shares', 'incremental');
TABLE states;
SELECT * FROM settle();

-- One side of the diamond is ahead of the other.
DELETE FROM usage WHERE id < 3;
SELECT method FROM rollup.refresh('daily', 'incremental');
INSERT INTO usage VALUES (20, 1, current_date, 100);
TABLE states;
SELECT * FROM settle('shares');

-- A truncation is a rebuild only for the rollup that reads the table.
TRUNCATE usage;
INSERT INTO usage VALUES (1, 1, current_date, 7);
TABLE states;
SELECT * FROM settle();

BEGIN;
INSERT INTO usage VALUES (2, 0, current_date, 8);
SELECT region, units FROM regions_live ORDER BY 1;
ROLLBACK;

SELECT rollup.create('daily', 'SELECT customer, day, units FROM shares', replace => true);
SELECT rollup.create('daily', 'TABLE daily', replace => true);

SELECT rollup.drop('ranked');
SET client_min_messages = warning;
SELECT rollup.drop('ranked', cascade => true);
UPDATE usage SET units = 9;
SELECT * FROM settle();
SELECT rollup.drop('daily', cascade => true);
SELECT count(*) AS hidden FROM pg_class WHERE relnamespace = 'rollup_data'::regnamespace;
DROP SCHEMA judge_views CASCADE;
