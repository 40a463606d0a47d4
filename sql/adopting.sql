-- A materialized view becomes a rollup, and all that hangs on it stays.
\i test/support/regress.sql

CREATE ROLE regress_owner;
CREATE ROLE regress_clerk;
CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10), (2, 20), (NULL, 5);
GRANT SELECT ON usage TO regress_owner;
\set totals 'SELECT customer, sum(units), avg(units) FROM usage GROUP BY 1'

CREATE MATERIALIZED VIEW totals (who) WITH (fillfactor = 70) AS :totals;
ALTER MATERIALIZED VIEW totals OWNER TO regress_owner;
ALTER MATERIALIZED VIEW totals RENAME sum TO "All units";
CREATE UNIQUE INDEX by_who ON totals (who);
COMMENT ON MATERIALIZED VIEW totals IS 'kept';
COMMENT ON COLUMN totals.who IS 'kept too';
GRANT SELECT (who) ON totals TO regress_clerk;
CREATE VIEW large AS SELECT * FROM totals WHERE "All units" > 10;
CREATE MATERIALIZED VIEW copied AS TABLE totals;
CREATE FUNCTION all_totals() RETURNS SETOF totals BEGIN ATOMIC SELECT * FROM totals; END;
SELECT define('grand', 'SELECT sum("All units") FROM large');
PREPARE counted AS SELECT count(*) FROM totals;
EXECUTE counted;
INSERT INTO usage VALUES (3, 30);
DELETE FROM usage WHERE customer = 2;

-- Bad input changes nothing.
SELECT rollup.adopt('usage', 'manual');
SELECT rollup.adopt('grand', 'manual');
SELECT rollup.adopt(NULL);
SELECT rollup.adopt('totals', 'often');
SELECT rollup.adopt('totals', 'manual');
GRANT TRIGGER ON usage TO regress_owner;
CREATE TABLE totals_live ();
SELECT rollup.adopt('totals', 'manual');
DROP TABLE totals_live;
SELECT rollup.adopt('totals', 'manual') FROM totals;
SET ROLE regress_clerk;
SELECT rollup.adopt('totals', 'manual');
RESET ROLE;
BEGIN;
SELECT rollup.adopt('totals', 'manual');
ROLLBACK;
SELECT matviewname FROM pg_matviews ORDER BY 1;

SELECT rollup.adopt('totals', 'manual');
INSERT INTO definitions VALUES ('totals', :'totals');
SELECT relname, relkind, relowner::regrole, reloptions, obj_description(oid), col_description(oid, 1)
FROM pg_class WHERE relname IN ('totals', 'totals_live', 'by_who') ORDER BY 1;
SELECT has_column_privilege('regress_clerk', 'totals', 'who', 'SELECT');
DELETE FROM totals;
SELECT name, strategy FROM rollup.status ORDER BY name::text;
SELECT method FROM rollup.refresh('grand');

INSERT INTO usage VALUES (4, 40), (1, 1);
SELECT * FROM settle('totals');
SELECT * FROM settle('grand');
REFRESH MATERIALIZED VIEW copied;
SELECT (SELECT count(*) FROM large) AS large, (SELECT count(*) FROM copied) AS copied, (SELECT count(*) FROM all_totals()) AS listed;
EXECUTE counted;

-- One that was never filled is filled now.
CREATE MATERIALIZED VIEW ends (n) AS SELECT min(units) FROM usage UNION ALL SELECT max(units) FROM usage WITH NO DATA;
SELECT rollup.adopt('ends', 'manual');
TABLE ends ORDER BY n;

-- Another role's rollup must be able to follow, and begins to at its next refresh.
SET client_min_messages = warning;
CREATE MATERIALIZED VIEW calls AS SELECT customer, count(*) FROM usage GROUP BY 1;
SELECT define('busy', 'SELECT customer FROM calls WHERE count > 1');
ALTER TABLE calls OWNER TO regress_owner;
ALTER TABLE busy OWNER TO regress_clerk;
GRANT CREATE ON SCHEMA public TO regress_owner;
SET ROLE regress_owner;
GRANT SELECT ON calls TO regress_clerk;
SELECT rollup.adopt('calls', 'manual');
GRANT TRIGGER ON calls TO regress_clerk;
SELECT rollup.adopt('calls', 'manual');
RESET ROLE;
INSERT INTO usage VALUES (3, 3);
TABLE busy_live ORDER BY 1;
SELECT method FROM rollup.refresh('busy');
INSERT INTO usage VALUES (4, 4);
SELECT method FROM rollup.refresh('busy', 'incremental');
TABLE busy ORDER BY 1;

-- A view may read a rollup that reads it, but a rollup may not.
SELECT rollup.create('head', 'SELECT 1 AS n', 'manual');
CREATE MATERIALIZED VIEW tail AS TABLE head;
SELECT rollup.create('head', 'TABLE tail', 'manual', replace => true);
SELECT rollup.adopt('tail', 'manual');

SET client_min_messages = error;
DROP OWNED BY regress_owner, regress_clerk CASCADE;
DROP ROLE regress_owner, regress_clerk;
