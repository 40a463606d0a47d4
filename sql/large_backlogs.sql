-- A live read with very many changes pending takes the cheaper way, and keeps within work_mem.
\i test/support/regress.sql

-- The rollups are made while the source is small, so the choice rests on sizes and not on timings.
CREATE TABLE usage (id int, customer int, kind int, units int) WITH (autovacuum_enabled = off);
CREATE INDEX ON usage (customer);
SELECT define('by_both', 'SELECT customer, kind, sum(units) FROM usage GROUP BY 1, 2');
INSERT INTO usage SELECT id, id / 50, id % 50, 1 FROM generate_series(1, 60000) id;
ANALYZE usage;

-- The condition leaves every group.
SELECT way('TABLE by_both_live'), way('SELECT * FROM by_both_live WHERE kind >= 0');
-- An index of the source finds the rows, and no index finds the changes.
SELECT way('SELECT * FROM by_both_live WHERE customer = 7');
-- The query reads the whole source, and few of the changes need to be applied.
SELECT way('SELECT * FROM by_both_live WHERE kind = 7');
SELECT * FROM settle();

-- The ids of 9,000 replaced rows do not fit in 64 kB.
DELETE FROM usage WHERE id <= 8500;
UPDATE usage SET units = 2 WHERE id BETWEEN 8501 AND 9000;
SET work_mem = '64kB';
SELECT way('TABLE by_both_live'), difference('by_both_live', query) FROM definitions;
SELECT count(*), sum(sum) FROM by_both_live WHERE kind < 49;
-- The scan starts three times.
SELECT wanted, (SELECT sum(sum) FROM by_both_live WHERE customer = wanted) FROM unnest('{3, 175, 500}'::int[]) wanted;
RESET work_mem;
SELECT * FROM settle();
