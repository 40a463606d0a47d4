-- ALTER TABLE on a rollup: its other parts follow, and its row security holds in the live view.
\i test/support/regress.sql
CREATE ROLE regress_keeper;
CREATE ROLE regress_tenant;
CREATE TABLE calls (tenant int, units int) PARTITION BY LIST (tenant);
CREATE TABLE calls_rest PARTITION OF calls FOR VALUES IN (1, 2);
INSERT INTO calls VALUES (1, 10), (2, 20);
SELECT define('totals', 'SELECT tenant, sum(units) AS units FROM calls GROUP BY 1');

-- A new partition has no rows, so it calls for no rebuild.
CREATE TABLE calls_3 PARTITION OF calls FOR VALUES IN (3);
INSERT INTO calls VALUES (3, 30);
SELECT * FROM settle();

GRANT SELECT ON calls TO regress_keeper;
ALTER TABLE totals RENAME TO billed;
ALTER TABLE billed RENAME units TO amount;
ALTER TABLE billed SET SCHEMA judge;
ALTER TABLE billed OWNER TO regress_keeper;
INSERT INTO calls VALUES (2, 1), (3, 2);
SELECT * FROM judge.billed_live ORDER BY 1;
SELECT count(*) AS of_another_owner FROM pg_class
WHERE (relnamespace = 'rollup_data'::regnamespace OR relname = 'billed_live') AND relowner <> 'regress_keeper'::regrole;

-- The tenant has a right on the view alone. Its own function never sees another tenant's row.
ALTER TABLE billed ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON billed USING (tenant = (SELECT 2));
GRANT SELECT ON billed_live TO regress_tenant;
CREATE FUNCTION peek(bigint) RETURNS boolean COST 0.01 LANGUAGE plpgsql
AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN true; END $$;
SET ROLE regress_tenant;
SELECT * FROM billed_live WHERE peek(amount);
SELECT * FROM generate_series(1, 3) n, LATERAL (SELECT amount FROM billed_live WHERE tenant = n OFFSET 0) own;
RESET ROLE;
SELECT method FROM rollup.refresh('billed', 'incremental');

-- The same while the view runs the query itself.
TRUNCATE calls_3;
SET ROLE regress_tenant;
TABLE billed_live;
RESET ROLE;

ALTER TABLE billed ALTER amount TYPE numeric;
ALTER TABLE billed SET UNLOGGED;
ALTER TABLE billed RENAME TO a_name_that_is_so_very_long_that_it_leaves_no_room_for_the_view;

SELECT rollup.drop('billed');
DROP OWNED BY regress_keeper, regress_tenant;
DROP ROLE regress_keeper, regress_tenant;
